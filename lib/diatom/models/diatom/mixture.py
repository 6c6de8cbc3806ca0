"""Our default DIATOM's account of a review: a mixture of topics and the corpus's word frequencies.

Shapes: B reviews, V words, C classes, K plot topics. T counts the plot topics, then the opinion
topics, and last those frequencies, the background.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from diatom.models.topic_model import TINY

_BLOCK = 4096  # (review, word) entries read at a time, so that their topics stay in the cache
_READING_STEPS = 6  # more would explain a review's own words better, and its unseen words worse
PLOT_SMOOTHING = 2  # times the prior is added to a review's plot credits


class _Block(NamedTuple):
    rows: np.ndarray  # (B,)
    words: np.ndarray  # (B, L), padded
    counts: np.ndarray  # (B, L), 0 in the padding
    filled: np.ndarray  # (B, L)
    entries: np.ndarray  # where the filled cells lie in the sparse array


class Reviews:
    """Word counts, with reviews of like length stacked so that one call multiplies them all."""

    def __init__(self, counts: sparse.csr_array) -> None:
        self.counts, self.lengths, self.blocks = counts, counts.sum(axis=1), []
        sizes = np.diff(counts.indptr)
        waiting = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        while len(waiting):
            width = sizes[waiting[0]]
            rows, waiting = np.split(waiting, [max(_BLOCK // width, 1)])
            filled = np.arange(width) < sizes[rows, None]
            at = (counts.indptr[rows, None] + np.arange(width)) * filled
            block = _Block(rows, counts.indices[at], counts.data[at] * filled, filled, at[filled])
            self.blocks.append(block)

    def even_tokens(self, n_topics: int) -> np.ndarray:
        """(B, T): each review's tokens, shared equally."""
        return np.repeat(self.lengths[:, None] / np.float32(n_topics), n_topics, axis=1)

    def share_out(self, by_word: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The E step: each token goes to the topics by `weights` (B, T) times `by_word` (V, T).

        Returns the tokens (B, T), and each entry's count over the weight of its word.
        """
        tokens, ratios = np.zeros_like(weights), np.empty(self.counts.nnz, np.float32)
        for block in self.blocks:
            chances, mine = by_word.take(block.words, axis=0), weights[block.rows]
            ratio = block.counts / (chances @ mine[:, :, None])[:, :, 0]
            tokens[block.rows] = mine * (ratio[:, None] @ chances)[:, 0]
            ratios[block.entries] = ratio[block.filled]
        return tokens, ratios

    def word_tokens(
        self, by_word: np.ndarray, weights: np.ndarray, ratios: np.ndarray
    ) -> np.ndarray:
        """(V, T): the tokens that `share_out` gave, added up by word."""
        entries = ratios, self.counts.indices, self.counts.indptr
        return by_word * (sparse.csr_array(entries, self.counts.shape).T @ weights)


@dataclass(frozen=True, eq=False)
class Mixture:
    """by_word: (V, T) p(word | topic).
    priors: (C, T) the tokens that each topic has before a review of each class is read. The plot
        topics' are the same in every class.
    plot_credits: (V, K) how much a word counts towards each plot topic; see adversary.py.
    """

    by_word: np.ndarray
    priors: np.ndarray
    plot_credits: np.ndarray

    def weights(self, counts: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
        """(B, T): each review's mixture, given its chances (B, C) of each class."""
        reviews, prior = Reviews(counts), classes @ self.priors
        tokens = reviews.even_tokens(prior.shape[1])
        for _ in range(_READING_STEPS):
            tokens = reviews.share_out(self.by_word, tokens + prior)[0]
        return normalised(tokens + prior)

    def shares(self, counts: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
        """`weights` without the background, and with the plot block divided by its credits."""
        n_plot = self.plot_credits.shape[1]
        credits = counts.sqrt() @ self.plot_credits + PLOT_SMOOTHING * self.priors[0, :n_plot]
        plot = normalised(credits) * weights[:, :n_plot].sum(axis=1, keepdims=True)
        return normalised(np.hstack([plot, weights[:, n_plot:-1]]))


def normalised(values: np.ndarray, axis: int = 1) -> np.ndarray:
    """`values`, scaled to add up to 1 along `axis`."""
    return values / np.maximum(values.sum(axis=axis, keepdims=True), TINY)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along each row. SciPy's takes longer to import than a small fit takes."""
    return normalised(np.exp(scores - scores.max(axis=1, keepdims=True)))
