"""Tables of reviews, from the public sources' original downloads."""

from diatom.corpus.sources.aspects import beer_advocate, yelp
from diatom.corpus.sources.mobo import amazon, goodreads, imdb

__all__ = ["amazon", "beer_advocate", "goodreads", "imdb", "yelp"]
