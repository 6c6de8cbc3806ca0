"""Word vectors from a corpus itself, for aspects without a pretrained encoder."""

import numpy as np
from scipy import sparse

from diatom.corpus.arrays import unit_rows

_DIMENSIONS = 64  # enough to tell topics apart within an aspect
_COARSE = 24  # aspects are broad, and later dimensions would split them by cuisine or by tone
_NEIGHBOURS = 0.4  # writers stay on an aspect, so the next sentence counts as weaker context
_COMMON = 2000  # the commonest words, whose mean is the centre: rare ones are mostly noise
_PRIOR_WORDS = 30  # added to a word's company, so that a rare word's is not particular by chance


def word_vectors(counts: sparse.csr_array, reviews: np.ndarray, seed: int) -> np.ndarray:
    """Words by dimensions, coarsest first: the SVD of smoothed positive PMI.

    counts: sentences or clauses by words, in running order. reviews: the review of each.
    """
    from sklearn.utils.extmath import randomized_svd

    present = counts.sign()
    follows = np.flatnonzero(reviews[1:] == reviews[:-1])
    across = present[follows].T @ present[follows + 1]
    pairs = (present.T @ present + _NEIGHBOURS * (across + across.T)).tocoo()
    pairs.data[pairs.row == pairs.col] = 0
    totals = pairs.sum(axis=1)
    expected = totals[pairs.row] * totals[pairs.col] / max(totals.sum(), 1)
    pairs.data = np.maximum(np.log((pairs.data + 1) / (expected + 1)), 0).astype(np.float32)
    pairs.eliminate_zeros()
    size = min(_DIMENSIONS, len(totals))
    left, values, _ = randomized_svd(pairs.tocsr(), size, n_iter=3, random_state=seed)
    return np.pad(left * values, ((0, 0), (0, _DIMENSIONS - size)))


def term_vectors(counts: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Coarse `word_vectors` whose sum stands for a clause. Each is as long as its word's company
    is particular, so that "waiter" outweighs "really"."""
    frequency = counts.sum(axis=0) + 1e-6
    words = centred(vectors[:, :_COARSE], frequency)
    company = counts.T @ (counts @ words) - frequency[:, None] * words
    company /= (counts.T @ counts.sum(axis=1) - frequency + _PRIOR_WORDS)[:, None]
    particular = np.linalg.norm(company - np.average(words, 0, frequency), axis=1) + 1e-6
    return (words * (particular / np.average(particular, weights=frequency))[:, None]).astype("f")


def centred(vectors: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    vectors = unit_rows(vectors)
    return unit_rows(vectors - np.average(vectors[:_COMMON], 0, np.sqrt(frequency[:_COMMON])))
