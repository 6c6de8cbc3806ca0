"""The default DIATOM's adversary, which keeps sentiment out of the plot block.

The published model's is `adversary_loss` in paper.py. Shapes: B reviews, V words, K plot topics.
"""

import numpy as np
from scipy import sparse

_VIEWS = 64  # random views of the plot shares, drawn afresh at each step
_VIEW_SCALE = 2  # wide enough for a view to bend, as a tree's split does
_LEVELS = (0, 1)  # the log shares, against an even share, at which a tree might split
_STEEPNESS = 1.5  # of the soft step at each level
_LEAST_VARIANCE = 1e-4  # a feature that hardly varies must not be magnified
_LEAST_SPREAD = 0.1  # nor the residuals, where nearly every item's reviews agree
_MOMENTUM, _MEMORY = 0.7, 0.95  # Adam's betas: short, for a training of some thirty steps
_RESTRAINT = 1e-4  # the pull of each attention back to 0, which `weight` is set against
_LIMIT = 10  # on the attention, in nats


class Adversary:
    """A linear reader of many features of the plot shares, which tries to spot an item's fans.

    Its best weights are the features' covariances with the label, so it needs no training and
    cannot be outrun. What is trained is `attention` (V, K): the log of how much each word counts
    towards each plot topic.
    """

    def __init__(self, shape: tuple[int, int], weight: float, rng: np.random.Generator) -> None:
        self.weight, self.rng = weight, rng
        self.attention, self._mean, self._square = np.zeros((3, *shape), np.float32)

    def step(
        self,
        roots: sparse.csr_array,
        claims: np.ndarray,
        smoothing: np.ndarray,
        residuals: np.ndarray,
        rate: float,
    ) -> float:
        """One step of Adam on reviews' root counts (B, V), and the weighted loss before it."""
        table = claims * np.exp(self.attention)
        credits = roots @ table + smoothing
        totals = credits.sum(axis=1, keepdims=True)
        loss, slope = predictability(np.log(credits * len(smoothing) / totals), residuals, self.rng)
        slope = slope / credits - slope.sum(axis=1, keepdims=True) / totals
        slope = self.weight * (roots.T @ slope) * table + _RESTRAINT * self.attention
        self._mean += (1 - _MOMENTUM) * (slope - self._mean)
        self._square += (1 - _MEMORY) * (slope**2 - self._square)
        self.attention -= rate * self._mean / (np.sqrt(self._square) + _RESTRAINT**2)
        self.attention.clip(-_LIMIT, _LIMIT, out=self.attention)
        return self.weight * loss


def predictability(
    logs: np.ndarray, residuals: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The features' summed squared correlations with `residuals` (B, R), and its slope in `logs`.

    `logs` (B, K) is 0 at an even share. The features' scales count as constants.
    """
    loss, residuals = 0.0, residuals / np.float32(len(logs))

    def slope_in(features: np.ndarray) -> np.ndarray:
        nonlocal loss
        centred = features - features.mean(axis=0)
        covariance = residuals.T @ centred
        best = covariance / (np.einsum("bf,bf->f", centred, centred) / len(logs) + _LEAST_VARIANCE)
        loss += float((best * covariance).sum())
        return np.dot(residuals, 2 * best)

    roots = np.exp(logs / 2)
    slope = slope_in(roots) * roots / 2
    for level in _LEVELS:
        above = np.tanh(_STEEPNESS * (logs - level))
        slope += slope_in(above) * _STEEPNESS * (1 - above**2)
    ranked = (logs.argsort(axis=1) + np.arange(0, logs.size, logs.shape[1])[:, None]).ravel()
    slope.ravel()[ranked] += slope_in(logs.ravel()[ranked].reshape(logs.shape)).ravel()
    spread = np.sqrt((logs.var(axis=0) + _LEAST_VARIANCE) * logs.shape[1])
    directions = _VIEW_SCALE * rng.standard_normal((logs.shape[1], _VIEWS), np.float32)
    directions /= spread[:, None]
    views = np.tanh(
        (logs - logs.mean(axis=0)) @ directions + rng.standard_normal(_VIEWS, np.float32)
    )
    slope += (slope_in(views) * (1 - views**2)) @ directions.T
    return loss, slope


def label_residuals(labels: np.ndarray, items: np.ndarray, valence: np.ndarray) -> np.ndarray:
    """(B, R): each label less its item's mean, so that the adversary leaves the item alone.

    A label is its class's `valence`, or where that is unknown a column for each class. Reviews
    without an item count as reviews of one item, and those without a label get 0.
    """
    codes = np.eye(len(valence))[:, 1:] if np.isnan(valence).any() else valence[:, None]
    known = labels >= 0
    group, residuals = items[known] + 1, np.zeros((len(labels), codes.shape[1]), np.float32)
    for column, values in enumerate(codes[labels[known]].T):
        gap = values - np.bincount(group, values)[group] / np.bincount(group)[group]
        residuals[known, column] = gap / max(gap.std(), _LEAST_SPREAD)
    return residuals
