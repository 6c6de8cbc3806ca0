"""A second public name for the VALTA paper's loaders, which live in `sources`."""

from diatom.corpus.sources import beer_advocate, yelp

__all__ = ["beer_advocate", "yelp"]
