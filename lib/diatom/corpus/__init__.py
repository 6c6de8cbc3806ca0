"""From files to reviews, plots, tokens, counts and splits."""

from diatom.corpus.corpus import Corpus
from diatom.corpus.tokenizer import Tokenizer
from diatom.corpus.tokens import Tokens

__all__ = ["Corpus", "Tokenizer", "Tokens"]
