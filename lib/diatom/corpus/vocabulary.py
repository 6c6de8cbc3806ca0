"""Learning a corpus's terms from its training reviews."""

import heapq
from typing import NamedTuple

import numpy as np
import pandas as pd

from diatom.corpus.language import is_foreign
from diatom.corpus.tokenizer import Tokenizer
from diatom.corpus.tokens import Tokens

# A word is foreign if its count in foreign reviews exceeds this multiple of its count in the rest.
_MAX_FOREIGN_COUNT_RATIO = 0.5
# If this fraction of the training reviews seems foreign, the cause is the corpus's own jargon.
_MAX_FOREIGN_FRACTION = 0.5
# The length limit is the larger of 10 median reviews and 2% of all the text, within this range.
_MIN_LENGTH_RATIO, _MAX_TEXT_FRACTION, _LENGTH_LIMIT_RANGE = 10, 0.02, (5_000, 100_000)


class Terms(NamedTuple):
    """The fields of `Corpus` that depend on its training reviews."""

    tokenizer: Tokenizer
    packed: Tokens
    capitals: np.ndarray
    foreign: np.ndarray
    vocabulary: list[str]


def learn_terms(
    tokenizer: Tokenizer, texts: pd.Series, training_rows: np.ndarray, vocabulary_size: int
) -> Terms:
    """Tokenize `texts` by the rules learnt from those at `training_rows` that are not foreign."""
    foreign = np.zeros(len(texts), bool)
    if not tokenizer.pretokenized:
        foreign = is_foreign(texts, tokenizer.language)
        foreign &= foreign[training_rows].sum() < _MAX_FOREIGN_FRACTION * len(training_rows)
    native_rows = training_rows[~foreign[training_rows]]
    tokenizer, packed, capitals = tokenizer.learn(texts, native_rows)
    counts, foreign_counts = (
        np.bincount(packed.take(rows).ids, minlength=len(packed.words))
        for rows in (native_rows, training_rows[foreign[training_rows]])
    )
    # A short or a mixed review is not detected as foreign, so its language's words are excluded.
    counts[foreign_counts > _MAX_FOREIGN_COUNT_RATIO * counts] = 0
    keys = ((-n, word) for n, word in zip(counts.tolist(), packed.words, strict=True) if n)
    vocabulary = [word for _, word in heapq.nsmallest(vocabulary_size, keys)]
    return Terms(tokenizer, packed, capitals, foreign, vocabulary)


def compute_length_limit(distinct_texts: pd.Series) -> int:
    """Return `Corpus.length_limit` for a corpus with these `distinct_texts`."""
    lengths = distinct_texts.str.len().to_numpy()
    lengths = lengths[lengths > 0]
    median = np.quantile(lengths, 0.5, method="lower") if len(lengths) else 0
    limit = median * max(_MIN_LENGTH_RATIO, _MAX_TEXT_FRACTION * len(lengths))
    return int(np.clip(limit, *_LENGTH_LIMIT_RANGE))
