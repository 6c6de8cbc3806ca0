"""What all of a review's words say about its sentiment, the rare ones outside the topics too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from diatom.corpus import Tokens
from diatom.corpus.arrays import inverse_document_frequency, tf_idf
from diatom.models.diatom.mixture import softmax

_MOST_WORDS = 50_000  # bounds the size of a saved model
_LEAST_TEXTS = 2  # a word in one text can only be memorised
_INVERSE_PENALTY = 3  # scikit-learn's C, chosen on dev
_MOST_STEPS, _MEMORY = 100, 8  # of L-BFGS, and the steps that it remembers
_SETTLED = 3e-6  # it stops once a step lowers the loss by less than this share
_SHUFFLES, _MOST_SHUFFLED = 40, 5000  # of the labels, and the reviews that take part
_BEYOND_CHANCE = 4  # standard deviations of the shuffled results, which have a long tail


@dataclass(frozen=True, eq=False)
class WordClassifier:
    """A logistic regression on TF-IDF. scikit-learn's takes longer to import than this to fit."""

    words: list[str]
    idf: np.ndarray
    weights: np.ndarray  # a row for each class after the first; the last column is the intercept

    @classmethod
    def fit(cls, tokens: Tokens, labels: np.ndarray) -> Self:
        counts = tokens.counts(tokens.words)
        n_texts = np.bincount(counts.indices, None, len(tokens.words)).tolist()
        least = min(_LEAST_TEXTS, max(n_texts))
        ranked = sorted((-n, tokens.words[at], at) for at, n in enumerate(n_texts) if n >= least)
        _, words, columns = zip(*ranked[:_MOST_WORDS], strict=True)
        counts = counts[:, list(columns)]
        idf = inverse_document_frequency(counts).astype(np.float32)
        return cls(list(words), idf, _regression(tf_idf(counts, idf), labels))

    def log_odds(self, tokens: Tokens) -> np.ndarray:
        """For each text, of each later class against the first: (B, C - 1)."""
        features = tf_idf(tokens.counts(self.words), self.idf)
        return features @ self.weights[:, :-1].T + self.weights[:, -1]


def class_chances(log_odds: np.ndarray) -> np.ndarray:
    """(B, C - 1) -> (B, C)."""
    return softmax(np.pad(log_odds, ((0, 0), (1, 0))))


def words_tell_labels(counts: sparse.csr_array, labels: np.ndarray) -> bool:
    """Whether two reviews of one class are more alike than with the labels shuffled."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(labels))[:_MOST_SHUFFLED]
    features = tf_idf(counts[rows], inverse_document_frequency(counts).astype(np.float32))
    orders = np.column_stack(
        [labels[rows], *(rng.permutation(labels[rows]) for _ in range(_SHUFFLES))]
    )
    alike = np.zeros(_SHUFFLES + 1)
    for label in np.unique(labels):
        centred = (orders == label).astype(np.float32)
        centred -= centred.mean(axis=0)
        alike += np.square(features.T @ centred).sum(axis=0)
    return bool(alike[0] > alike[1:].mean() + _BEYOND_CHANCE * alike[1:].std())


def _regression(features: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """`WordClassifier.weights`. No class is favoured: the penalty is on the classes' spread."""
    n_odds = int(labels.max())
    truth = np.eye(n_odds + 1, dtype=np.float32)[labels]
    penalty = (np.eye(n_odds) - 1 / (n_odds + 1)) * (2 if n_odds == 1 else 1) / _INVERSE_PENALTY
    centre = features.mean(axis=0)  # with centred features, the intercept is found in few steps
    scale = np.sqrt(features.shape[1])  # and it moves at the pace of the other weights

    def intercept(weights: np.ndarray) -> np.ndarray:
        return weights[-1] / scale - centre @ weights[:-1]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights[:-1].astype(np.float32) + intercept(weights)
        chances, pull = class_chances(odds), weights[:-1] @ penalty
        errors = (chances - truth)[:, 1:].astype(np.float32)
        total = errors.sum(axis=0)
        slope = np.vstack([features.T @ errors - np.outer(centre, total) + pull, total / scale])
        own = np.maximum(chances[np.arange(len(labels)), labels], np.finfo(float).tiny)
        return np.vdot(pull, weights[:-1]) / 2 - np.log(own).sum(), slope

    weights = _minimise(loss, np.zeros((features.shape[1] + 1, n_odds)))
    return np.vstack([weights[:-1], intercept(weights)]).T.astype(np.float32)


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray
) -> np.ndarray:
    """L-BFGS on a convex `loss`, which gives its value and slope. A step that fails is halved."""
    (value, slope), length = loss(point), 1.0
    past: list[tuple[np.ndarray, np.ndarray, float]] = []
    for _ in range(_MOST_STEPS):
        step, shares = -slope, []
        for moved, turned, curvature in reversed(past):
            shares.append(np.vdot(moved, step) / curvature)
            step -= shares[-1] * turned
        step *= past[-1][2] / np.vdot(past[-1][1], past[-1][1]) if past else 1
        for moved, turned, curvature in past:
            step += (shares.pop() - np.vdot(turned, step) / curvature) * moved
        step *= length
        new_value, new_slope = loss(point + step)
        if new_value > value:
            length /= 2
            continue
        point, curvature = point + step, float(np.vdot(step, new_slope - slope))
        if curvature <= 0 or (length == 1 and value - new_value < _SETTLED * value):
            break
        past = [*past, (step, new_slope - slope, curvature)][-_MEMORY:]
        value, slope, length = new_value, new_slope, 1.0
    return point
