"""The models that DIATOM and VALTA are compared with, one a file."""
