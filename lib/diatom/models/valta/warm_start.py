"""VALTA's warm start: the corpus's own word vectors, clustered into aspects and topics."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from threadpoolctl import threadpool_limits

from diatom.corpus.arrays import membership, unit_rows
from diatom.models.opinions.word_vectors import centred

_SAMPLE = 4000  # sentences clustered for one aspect's topics
_COMMON = 2000  # only the commonest words are clustered: rare ones would form aspects of noise
_GROUP = 2  # the weight of what a sentence's item says, against the sentence's own words
_FREQUENCY_POWER = 0.75  # tempers the commonest words, as in word2vec
_UNLIKELY = 0.01  # a chance under this is as good as none
_RIDGE = 2.0  # keeps a rare word's weights small
_ASPECT_RESTARTS, _TOPIC_RESTARTS = 20, 5  # of k-means; everything else rests on the aspects


def clustered(counts: sparse.csr_array, words: np.ndarray, n_aspects: int, seed: int) -> np.ndarray:
    """A vector for each aspect, the most used first, from the `term_vectors` of `words`."""
    weights = counts.sum(axis=0) ** _FREQUENCY_POWER * np.linalg.norm(words, axis=1)
    points = unit_rows(words[:_COMMON])
    centres = _cluster(points, weights[:_COMMON], n_aspects, seed, _ASPECT_RESTARTS)
    use = np.bincount((counts @ words @ centres.T).argmax(axis=1), minlength=n_aspects)
    return centres[np.argsort(-use, kind="stable")]


def imitated(counts: sparse.csr_array, chances: np.ndarray) -> np.ndarray:
    """Words by aspects: weights whose sum over a sentence gives about the logs of its `chances`."""
    targets = np.log(chances + _UNLIKELY)
    targets -= targets.mean(axis=1, keepdims=True)
    return np.column_stack([lsqr(counts, column, damp=_RIDGE)[0] for column in targets.T])


def topics(
    counts: sparse.csr_array,
    vectors: np.ndarray,
    aspect: np.ndarray,
    groups: np.ndarray,
    n_topics: int,
    seed: int,
) -> np.ndarray:
    """A topic for each sentence, within its `aspect`.

    A topic should tell items apart, so a sentence is clustered together with what all the
    sentences of its group (its item, or else its review) say on the same aspect.
    """
    frequency = counts.sum(axis=0)
    words = centred(vectors, frequency) * np.log(2 * counts.shape[0] / (frequency + 1))[:, None]
    rng, topic = np.random.default_rng(seed), np.zeros(len(aspect), int)
    for number in np.unique(aspect):
        at = np.flatnonzero(aspect == number)
        own = unit_rows(counts[at] @ words)
        own -= own.mean(axis=0)
        members = membership(groups[at], groups.max() + 1)
        shared = members @ own / (members.sum(axis=1)[:, None] + 1)
        points = unit_rows(own + _GROUP * shared[groups[at]])
        sample = rng.permutation(points)[:_SAMPLE]
        centres = _cluster(sample, np.ones(len(sample)), n_topics, seed, _TOPIC_RESTARTS)
        topic[at] = (points @ centres.T).argmax(axis=1)
    return topic


def _cluster(
    points: np.ndarray, weights: np.ndarray, size: int, seed: int, restarts: int
) -> np.ndarray:
    """`size` centres of length 1. Those that too few points leave unfilled are zero."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    found = min(size, len(points))
    means = KMeans(found, init="random", n_init=restarts, max_iter=40, random_state=seed)
    # With several threads, the order of KMeans' sums would differ between runs.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # unused aspects are reported later
        centres = means.fit(points, sample_weight=weights).cluster_centers_
    return np.pad(unit_rows(centres), ((0, size - found), (0, 0)))
