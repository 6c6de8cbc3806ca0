"""DIATOM: `paper` is the published model, and `model` our default. They share only `base`."""
