"""Small array routines that the corpus, the models, the metrics and the reports all need."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


def membership(groups: ArrayLike, n_groups: int | None = None) -> sparse.csr_array:
    """Groups by members, with a 1 for each member's group; -1 is in none.

    Its product with a members-by-anything array adds up the rows of each group.
    """
    groups = np.asarray(groups)
    members = np.flatnonzero(groups >= 0)
    entries = np.ones(len(members), np.float32), (groups[members], members)
    size = groups.max(initial=-1) + 1 if n_groups is None else n_groups
    return sparse.csr_array(entries, shape=(size, len(groups)))


def ragged_take(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pick `rows` of a flat array whose row n runs from `offsets[n]` to `offsets[n + 1]`.

    Returns the positions of those rows' elements, and the offsets that bound the rows among them.
    """
    starts = offsets[:-1][rows]
    lengths = offsets[1:][rows] - starts
    taken = np.concatenate([[0], np.cumsum(lengths)])
    width = np.int32 if max(offsets[-1], taken[-1]) < 2**31 else np.int64  # halves the memory
    at = np.repeat((starts - taken[:-1]).astype(width), lengths)
    at += np.arange(taken[-1], dtype=width)
    return at, taken


def inverse_document_frequency(counts: sparse.csr_array) -> np.ndarray:
    """For each word of a texts-by-words array, smoothed as in scikit-learn."""
    return np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0))) + 1


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Logarithmic counts times `idf`, with each text scaled to length 1."""
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    table = sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)
    table.data /= np.repeat(np.sqrt(table.power(2).sum(axis=1)), np.diff(table.indptr))
    return table


def z_scores(values: np.ndarray) -> np.ndarray:
    """`values` with mean 0 and standard deviation 1; all 0 if they are equal."""
    return (values - values.mean()) / max(values.std(), 1e-6)


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean F1 over the labels in `truth`."""
    from sklearn.metrics import f1_score

    return float(f1_score(truth, predicted, labels=np.unique(truth), average="macro"))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1, in single precision. A row of zeros stays."""
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)).astype(np.float32)
