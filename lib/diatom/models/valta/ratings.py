"""Ratings in closed form: user and item biases, and the head that VALTA puts on top of them."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from diatom.corpus import Corpus
from diatom.models.valta.profiles import Rows
from diatom.models.valta.sentences import Owners

_STRENGTHS = (1, 2, 4, 6, 9, 13, 20, 40)  # tried for each side; see `Biases`
_PENALTIES = (3e3, 1e2, 1e3, 1e4, 1e5)  # without dev ratings, the first is taken
_SWEEPS = 10  # of alternating between the items' biases and the users'
_WORD_DAMPING, _WORD_STEPS = 1.5, 50  # LSQR's ridge penalty, and a bound on its time


@dataclass(frozen=True)
class Scale:
    """Of the training ratings."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class HeadInputs(Rows):
    """What the head reads of an item or a user. All but `bias` are means over their reviews, less
    the corpus's mean."""

    bias: np.ndarray  # (N,)
    top: np.ndarray  # (N,) of getting, or giving, the highest rating
    opinion: np.ndarray  # (N, A) of the stars that the words on each aspect imply
    mentions: np.ndarray  # (N, A, K) of each topic's share


def ratings_of(corpus: Corpus, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the reviews in `part` that have a rating, and those ratings."""
    rows = corpus.rows(part)
    if "rating" not in corpus.reviews:
        return rows[:0], np.zeros(0)
    ratings = corpus.reviews["rating"].to_numpy(float)[rows]
    return rows[~np.isnan(ratings)], ratings[~np.isnan(ratings)]


def scale(corpus: Corpus) -> Scale | None:
    _, ratings = ratings_of(corpus, "train")
    if not len(ratings):
        return None
    return Scale(float(ratings.mean()), float(ratings.min()), float(ratings.max()))


@dataclass(frozen=True)
class Biases:
    """rating = mean + b_i + b_u, by ridge regression. Each field is a pair: items, then users.

    strengths: how many average ratings each bias is diluted with, chosen by leave-one-out error.
    values: a bias for each owner, and 0 for a stranger.
    left_out: for each training rating, its owners' biases had it not been seen.
    """

    strengths: tuple[float, float]
    values: list[np.ndarray]
    left_out: list[np.ndarray]

    @classmethod
    def fit(cls, corpus: Corpus, owners: list[Owners]) -> Self:
        rows, ratings = ratings_of(corpus, "train")
        centred = ratings - ratings.mean()
        fits = (cls._solve(centred, rows, owners, pair) for pair in product(_STRENGTHS, repeat=2))
        return min(fits, key=lambda fit: np.mean((centred - sum(fit.left_out)) ** 2))

    @classmethod
    def _solve(
        cls, y: np.ndarray, rows: np.ndarray, owners: list[Owners], strengths: tuple[float, ...]
    ) -> Self:
        of = [o.of[rows] % (len(o.ids) + 1) for o in owners]
        values = [np.zeros(len(o.ids) + 1) for o in owners]
        sizes = [np.bincount(of[side], minlength=len(values[side])) for side in (0, 1)]
        weight = [1 / (sizes[side] + strengths[side]) for side in (0, 1)]
        weight[0][-1] = weight[1][-1] = 0
        for side in (0, 1) * _SWEEPS:
            rest = y - values[1 - side][of[1 - side]]
            values[side] = weight[side] * np.bincount(of[side], rest, len(values[side]))
        # Removing one rating moves its two biases most, so the others are held where they are.
        a, b = weight[0][of[0]], weight[1][of[1]]
        error = (y - values[0][of[0]] - values[1][of[1]]) / (1 - a - b + a * b)
        moved = a * (1 - b) * error, b * (1 - a) * error
        left_out = [values[side][of[side]] - moved[side] for side in (0, 1)]
        return cls((strengths[0], strengths[1]), values, left_out)


def word_effects(corpus: Corpus) -> np.ndarray:
    """Ridge weights w: a review's rating is about the mean + counts @ w / sqrt(its length)."""
    rows, ratings = ratings_of(corpus, "train")
    counts = corpus.counts[rows]
    scaled = sparse.diags_array(np.maximum(counts.sum(axis=1), 1) ** -0.5) @ counts
    return lsqr(scaled, ratings - ratings.mean(), damp=_WORD_DAMPING, iter_lim=_WORD_STEPS)[0]


def features(item: HeadInputs, user: HeadInputs) -> tuple[np.ndarray, np.ndarray]:
    """What the head reads of each pair, and whose term each column joins.

    A column joins an aspect's, by number, or else the item's (-2) or the user's (-1).
    """
    n_pairs, n_aspects, n_topics = item.mentions.shape
    aspects = np.arange(n_aspects)
    columns = [
        ((item.mentions * user.mentions).sum(axis=2), aspects),
        ((item.bias * user.bias)[:, None], [-1]),
    ]
    for side, term in ((item, -2), (user, -1)):
        columns += [
            (side.opinion, aspects),
            (side.mentions.reshape(n_pairs, n_aspects * n_topics), aspects.repeat(n_topics)),
            (np.column_stack([side.bias, side.top]), [term, term]),
        ]
    return np.hstack([c for c, _ in columns]), np.concatenate([term for _, term in columns])


def fit_head(
    train: np.ndarray, errors: np.ndarray, dev: np.ndarray, dev_errors: np.ndarray
) -> np.ndarray:
    """Ridge weights from `features` to the errors of the biases, with the penalty best on dev."""
    spread = np.maximum(np.sqrt(np.mean(train**2, axis=0)), 1e-6)
    scaled = train / spread
    gram, target = scaled.T @ scaled, scaled.T @ errors
    fits = (np.linalg.solve(gram + p * np.eye(len(gram)), target) / spread for p in _PENALTIES)
    return min(fits, key=lambda weights: np.sum((dev @ weights - dev_errors) ** 2))


def terms(item: HeadInputs, user: HeadInputs, weights: np.ndarray) -> np.ndarray:
    """Pairs by terms: each aspect's, then the item's and the user's.

    The part of a bias that the reviews' words account for is moved to the aspects they speak of.
    """
    values, term = features(item, user)
    found = (values * weights) @ np.eye(item.opinion.shape[1] + 2)[term]
    for side, own in ((item, -2), (user, -1)):
        found[:, :-2] += side.opinion
        found[:, own] += side.bias - side.opinion.sum(axis=1)
    return found
