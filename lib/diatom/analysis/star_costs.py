"""The difference in rating between reviews with and without an opinion, by regression."""

import numpy as np
import pandas as pd
from scipy import stats

from diatom.analysis import shares
from diatom.analysis.inference import Observations
from diatom.analysis.opinions import OTHER, POLARITIES, Opinions
from diatom.corpus.arrays import membership

#: Stars are given for an opinion that this many rated reviews hold, and as many do not.
MIN_RATED_COUNT = 10
COLUMNS = ["stars", "stars_low", "stars_high"]
_ALPHA = 0.05  # the probability that any interval of one polarity misses its true value
_MIN_CLUSTER_COUNT = 3  # effective users, and effective texts, on each side of an opinion


def estimate_star_costs(opinions: Opinions) -> pd.DataFrame:
    """Return aspect, polarity, and COLUMNS: the stars, with simultaneous 95% intervals.

    A complaint's stars are the difference in rating between reviews of one item with and without
    it, whose other complaints are the same. Praise has its own regression.
    """
    reviews, sample = opinions.corpus.reviews, opinions.sample
    ratings = np.full(len(sample), np.nan)
    if "rating" in reviews:
        ratings = reviews["rating"].to_numpy(float, na_value=np.nan)[sample.index]
    is_rated = ~np.isnan(ratings) & sample["readable"].to_numpy(bool)
    # A verdict on the whole is the rating in words. Without an aspect of its own it is in "other".
    excluded = opinions.overall_aspect if opinions.overall_aspect in opinions.aspects else OTHER
    aspects = [aspect for aspect in opinions.aspects if aspect != excluded]
    parts = []
    for polarity in POLARITIES:
        keys = pd.MultiIndex.from_product([aspects, [polarity]], names=["aspect", "polarity"])
        part = pd.DataFrame(np.nan, keys, COLUMNS)
        if aspects and is_rated.sum() >= 2 * MIN_RATED_COUNT + len(keys):
            observations = shares.build_observations(opinions, keys).select_rows(is_rated)
            if np.ptp(ratings[is_rated]):
                part[:] = _estimate_intervals(observations, ratings[is_rated])
        parts.append(part)
    return pd.concat(parts).reset_index()


def _estimate_intervals(observations: Observations, ratings: np.ndarray) -> np.ndarray:
    """Return each outcome's coefficient and Bonferroni t-interval, with shape (K, 3)."""
    coefficients, variances = _fit_regression(observations, ratings)
    counts, cluster_counts = observations.values.sum(axis=0), _count_clusters(observations)
    is_supported = np.minimum(counts, len(ratings) - counts) >= MIN_RATED_COUNT
    coefficients[~(is_supported & (cluster_counts >= _MIN_CLUSTER_COUNT))] = np.nan
    tail = _ALPHA / 2 / max(np.isfinite(coefficients).sum(), 1)
    margins = stats.t.isf(tail, (cluster_counts - 1).clip(min=1)) * np.sqrt(variances)
    return np.column_stack([coefficients, coefficients - margins, coefficients + margins])


def _fit_regression(
    observations: Observations, ratings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted least squares with item fixed effects. Return coefficients and their variances.

    A coefficient is NaN if its column is collinear with others. A variance is the largest of the
    cluster-robust, HC3 and homoskedastic estimates: the first two are 0 if the few reviews with
    a rare complaint happen to have one rating.
    """
    weights, strata = observations.test_weights, observations.strata
    by_stratum = membership(strata).astype(float) * weights
    stratum_weights = by_stratum.sum(axis=1)
    design = observations.values.toarray()
    design -= (by_stratum @ design / stratum_weights[:, None])[strata]
    ratings = ratings - (by_stratum @ ratings / stratum_weights)[strata]
    gram = (design.T * weights) @ design
    inverse = np.linalg.pinv(np.where(abs(gram) > 1e-9, gram, 0), rtol=1e-10, hermitian=True)
    influence = design @ inverse * weights[:, None]  # (N, K): d(coefficient) / d(rating)
    coefficients = ratings @ influence
    leverage = np.einsum("nk,nk->n", influence, design) + weights / stratum_weights[strata]
    residuals = ratings - design @ coefficients
    residual_variance = weights @ residuals**2 / max(weights @ (1 - leverage), 1e-9)
    variances = [residual_variance * np.einsum("nk,nk->k", influence, influence)]
    influence *= (residuals / (1 - leverage).clip(min=1e-6))[:, None]
    variances.append(np.einsum("nk,nk->k", influence, influence))
    if terms := observations.clusterings:
        squares = [sign * ((membership(ids) @ influence) ** 2).sum(axis=0) for sign, ids in terms]
        variances.append(np.sum(squares, axis=0))
    coefficients[~np.isclose(np.diag(inverse @ gram), 1)] = np.nan
    return coefficients, np.max(variances, axis=0)


def _count_clusters(observations: Observations) -> np.ndarray:
    """Return Kish's effective number of clusters (K,) with or without an outcome: the smallest."""
    weights, counts = observations.test_weights, []
    for _, ids in [(1, np.arange(len(weights))), *observations.clusterings]:
        by_cluster = membership(ids).astype(float) * weights
        totals, with_outcome = by_cluster.sum(axis=1), by_cluster @ observations.values
        sums, squares = with_outcome.sum(axis=0), with_outcome.power(2).sum(axis=0)
        other_squares = totals @ totals - 2 * totals @ with_outcome + squares
        counts.append(sums**2 / squares.clip(min=1e-9))
        counts.append((totals.sum() - sums) ** 2 / other_squares.clip(min=1e-9))
    return np.min(counts, axis=0)
