"""Intervals and two-sample tests for reviews that are weighted, clustered and stratified.

Reviews by one user, and reviews with one text, are clusters. Each statistic is computed as for
independent reviews, with Kish's effective sample size, and is then corrected by its design effect:
the ratio of its two-way cluster-robust variance (Cameron, Gelbach and Miller 2011) to its variance
without clusters. The design effect is at least 1, so without clusters nothing changes.

Shapes: N reviews, K outcomes, C comparisons or cells.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, xlogy

from diatom.analysis.units import MISSING_KEY
from diatom.corpus.arrays import membership

#: A period or a group with fewer readable reviews is not tested.
MIN_REVIEW_COUNT = 20
# The working correlation of one user's reviews. It sets their weights, and so affects power but
# not validity: all of a user's reviews together weigh less than 1 / 0.25 = 4 reviews in a test.
_USER_CORRELATION = 0.25
_BATCH_ELEMENT_COUNT = 1_000_000  # reviews times comparisons in one dense array
_EPSILON = 1e-9

#: Boolean masks with shape (N,): a group of reviews, and the reference that it is compared with.
type Contrast = tuple[np.ndarray, np.ndarray]
#: The terms of a cluster-robust variance: a sign, and consecutive cluster ids with shape (N,).
type Clusterings = list[tuple[int, np.ndarray]]


class Comparison(NamedTuple):
    """Arrays with shape (C, K).

    difference: the group's mean less the reference's, as tested; NaN if they share no stratum.
    z: its signed z-score. It is NaN if either has too few readable reviews, and 0 if the means
        that a report shows differ in the other direction.
    """

    difference: np.ndarray
    z: np.ndarray


@dataclass(frozen=True, eq=False)
class Observations:
    """values: outcomes in [0, 1] with shape (N, K), such as 1 where a review has a complaint.

    units: a row for each review, with the columns of `get_units`, its sampling `weight`, and
        whether it is `readable`.
    """

    values: sparse.csr_array
    units: pd.DataFrame

    @classmethod
    def from_scores(cls, scores: np.ndarray, units: pd.DataFrame) -> Self:
        """Return observations of one outcome: `scores` (N,), such as ratings, scaled to [0, 1]."""
        values = (scores - scores.min()) / (np.ptp(scores) or 1) if len(scores) else scores
        return cls(sparse.csr_array(values[:, None]), units)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.units["weight"].to_numpy(float)

    @cached_property
    def test_weights(self) -> np.ndarray:
        """`weights`, reduced so that no cluster can create a difference, or hide one."""
        user_sizes, text_sizes = (np.bincount(ids)[ids] for ids in (self._users, self._texts))
        return self.weights / (text_sizes + _USER_CORRELATION * (user_sizes - 1))

    @cached_property
    def strata(self) -> np.ndarray:
        """An id for each review's item. Reviews without an item, or alone in theirs, share one."""
        keys = self.units["item_key"]
        is_stratum = keys.duplicated(keep=False) & (keys != MISSING_KEY)
        return pd.factorize(keys.where(is_stratum, MISSING_KEY))[0]

    @cached_property
    def clusterings(self) -> Clusterings:
        return _build_clusterings(self._users, self._texts)

    def select_rows(self, mask: np.ndarray) -> Observations:
        """Return the reviews at which the boolean `mask` (N,) is true."""
        return self if mask.all() else Observations(self.values[mask], self.units[mask])

    def compute_means(self, members: sparse.csr_array) -> np.ndarray:
        """Return the weighted means (C, K) of the cells in the indicator array `members` (C, N)."""
        weighted = members @ sparse.diags_array(self.weights)
        return _divide((weighted @ self.values).toarray(), weighted.sum(axis=1)[:, None]).clip(0, 1)

    def compute_rest_means(self, members: sparse.csr_array) -> np.ndarray:
        """Return the weighted means (C, K) of the reviews outside each cell."""
        weighted = members @ sparse.diags_array(self.weights)
        sums = self.weights @ self.values - (weighted @ self.values).toarray()
        is_whole = members.sum(axis=1) == len(self.units)
        totals = np.where(is_whole, 0, self.weights.sum() - weighted.sum(axis=1))
        return _divide(sums, totals[:, None]).clip(0, 1)

    def compute_effective_sizes(self, members: sparse.csr_array) -> np.ndarray:
        """Return for each mean of `compute_means` the number of independent reviews it is worth."""
        weighted = members @ sparse.diags_array(self.weights)
        sizes = _divide(weighted.sum(axis=1) ** 2, weighted.power(2).sum(axis=1))
        # "Good" from a thousand people is a thousand observations of the share.
        texts = _assign_cluster_ids(self._texts, self.units["is_stock_phrase"].to_numpy())
        clusterings = _build_clusterings(self._users, texts)
        fractions = np.zeros((members.shape[0], 1))
        effects = self._compute_cell_design_effects(members, self.weights, fractions, clusterings)
        return sizes[:, None] / effects

    def compare(self, contrasts: Iterable[Contrast], *, stratify: bool = True) -> Comparison:
        """Test each contrast. With `stratify`, only reviews of the same item are compared."""
        strata = self.strata if stratify else np.zeros(len(self.units), int)
        by_stratum = membership(strata).astype(float)
        results = [Comparison(*np.zeros((2, 0, self.values.shape[1])))]
        batch_size = max(1, _BATCH_ELEMENT_COUNT // max(len(self.units), 1))
        for batch in batched(contrasts, batch_size, strict=False):
            in_group, in_reference = (np.column_stack(masks) for masks in zip(*batch, strict=True))
            variants = [
                self._compare_batch(in_group, in_reference, weights, by_stratum)
                for weights in self._weight_variants
            ]
            counts = [mask[self._is_readable].sum(axis=0) for mask in (in_group, in_reference)]
            sides = [mask.T * self.weights for mask in (in_group, in_reference)]
            means = [_divide(side @ self.values, side.sum(axis=1)[:, None]) for side in sides]
            is_testable = np.minimum(*counts) >= MIN_REVIEW_COUNT
            results.append(_combine_variants(variants, means[0] - means[1], is_testable))
        return Comparison(*map(np.vstack, zip(*results, strict=True)))

    def compare_with_rest(self, members: sparse.csr_array, min_review_count: int) -> Comparison:
        """Test each cell of `members` (C, N) against all other reviews, without strata.

        This is `compare` in closed form, whose time does not grow with C times N.
        """
        variants = []
        for weights in self._weight_variants:
            terms = sparse.hstack([np.c_[weights, weights**2], self.values * weights[:, None]])
            group = (members @ terms).toarray()
            rest = terms.sum(axis=0) - group
            means = [_divide(sums[:, 2:], sums[:, :1]).clip(0, 1) for sums in (group, rest)]
            sizes = [_divide(sums[:, :1] ** 2, sums[:, 1:2]) for sums in (group, rest)]
            fractions = _divide(group[:, :1], np.array(weights.sum()))
            effects = self._compute_cell_design_effects(
                members, weights, fractions, self.clusterings
            )
            z = _compute_g_test_z(means[0], sizes[0], means[1], sizes[1]) / np.sqrt(effects)
            variants.append(Comparison(means[0] - means[1], z))
        counts = members @ self._is_readable.astype(float)
        counts = np.minimum(counts, self._is_readable.sum() - counts)
        reported = self.compute_means(members) - self.compute_rest_means(members)
        return _combine_variants(variants, reported, counts >= max(min_review_count, 1))

    @cached_property
    def _users(self) -> np.ndarray:
        keys = self.units["user_key"].to_numpy()
        return _assign_cluster_ids(keys, keys == MISSING_KEY)

    @cached_property
    def _texts(self) -> np.ndarray:
        return pd.factorize(self.units["text_key"])[0]

    @cached_property
    def _is_binary(self) -> bool:
        return bool((self.values.data == 1).all())

    @cached_property
    def _is_readable(self) -> np.ndarray:
        return self.units["readable"].to_numpy(bool)

    @cached_property
    def _weight_variants(self) -> list[np.ndarray]:
        """A difference must also hold among the readable reviews, or it may be one of language."""
        weights = self.test_weights
        return [weights] if self._is_readable.all() else [weights * self._is_readable, weights]

    def _compare_batch(
        self,
        in_group: np.ndarray,
        in_reference: np.ndarray,
        weights: np.ndarray,
        by_stratum: sparse.csr_array,
    ) -> Comparison:
        """Compare the columns of two (N, C) masks with Mantel-Haenszel weights."""
        group, reference = in_group * weights[:, None], in_reference * weights[:, None]
        fractions = np.nan_to_num(_divide(by_stratum @ group, by_stratum @ (group + reference)))
        fractions = by_stratum.T @ fractions
        # After this, the two sides have the same total weight in every stratum.
        group, reference = group * (1 - fractions), reference * fractions
        total = group.sum(axis=0)[:, None]
        means = [_divide(side.T @ self.values, total).clip(0, 1) for side in (group, reference)]
        sizes = [_divide(total**2, (side**2).sum(axis=0)[:, None]) for side in (group, reference)]

        def pool(outcomes: sparse.csr_array) -> np.ndarray:
            sums = sizes[0] * (group.T @ outcomes) + sizes[1] * (reference.T @ outcomes)
            return _divide(sums, total * (sizes[0] + sizes[1]))

        # The dispersion is 1 for a binary outcome. For a rating it makes the test quasi-binomial.
        mean = (sizes[0] * means[0] + sizes[1] * means[1]) / (sizes[0] + sizes[1])
        mean_square = mean if self._is_binary else pool(self.values.power(2))
        dispersion = _divide(mean_square - mean**2, mean * (1 - mean))
        dispersion = np.nan_to_num(dispersion, nan=1).clip(_EPSILON, 1)
        z = _compute_g_test_z(means[0], sizes[0], means[1], sizes[1]) / np.sqrt(dispersion)
        if self.clusterings:
            coefficients, mean = group - reference, mean.clip(_EPSILON, 1 - _EPSILON)
            variance = _sum_squared_scores(self.values, coefficients, mean)
            covariance = sum(
                sign * term.compute_covariance(coefficients, mean) for sign, term in self._terms
            )
            z /= np.sqrt(_compute_design_effect([variance, variance + covariance]))
        return Comparison(means[0] - means[1], z)

    @cached_property
    def _terms(self) -> list[tuple[int, _ClusterSums]]:
        return [(sign, _ClusterSums(self.values, ids)) for sign, ids in self.clusterings]

    def _compute_cell_design_effects(
        self,
        members: sparse.csr_array,
        weights: np.ndarray,
        fractions: np.ndarray,
        clusterings: Clusterings,
    ) -> np.ndarray:
        """Return the design effects (C, K) of sum((members - fractions) * weights * residuals).

        Residuals are about the mean of all reviews. About a cell's own mean, they would add up to
        0 in a cell with a single user.
        """
        if not clusterings or not weights.any():
            return np.ones((members.shape[0], self.values.shape[1]))
        mean = (weights @ self.values / weights.sum()).clip(_EPSILON, 1 - _EPSILON)
        weighted = sparse.hstack([weights[:, None], self.values * weights[:, None]], "csr")

        def sum_products(
            left: sparse.csr_array, right: sparse.csr_array, by: sparse.csr_array
        ) -> np.ndarray:
            """Sum the products of two residual sums, each given as (weight, weighted values)."""
            weight, other_weight = left[:, :1].toarray(), right[:, :1].toarray()
            mixed = left[:, 1:] * other_weight + right[:, 1:] * weight
            products = (by @ (left[:, 1:] * right[:, 1:])).toarray()
            return (
                products - mean * (by @ mixed).toarray() + mean**2 * (by @ (weight * other_weight))
            )

        cells, rows = members.nonzero()
        variances = []
        for sign, ids in [(1, np.arange(len(weights))), *clusterings]:
            pair_ids, pairs = pd.factorize(cells.astype(np.int64) * len(ids) + ids[rows])
            pair_cells, pair_clusters = np.divmod(pairs, len(ids))
            by_cell = membership(pair_cells, members.shape[0])
            in_cell = membership(pair_ids, len(pairs)) @ weighted[rows]
            variance = sum_products(in_cell, in_cell, by_cell)
            if fractions.any():
                whole = membership(ids) @ weighted
                variance -= 2 * fractions * sum_products(in_cell, whole[pair_clusters], by_cell)
                everywhere = membership(np.zeros(whole.shape[0], int))
                variance += fractions**2 * sum_products(whole, whole, everywhere)
            variances.append(sign * variance)
        return _compute_design_effect(variances)


class _ClusterSums:
    """Sums of `values` (N, K) over the clusters that have several reviews, kept sparse."""

    def __init__(self, values: sparse.csr_array, cluster_ids: np.ndarray) -> None:
        self.rows = np.flatnonzero(np.bincount(cluster_ids)[cluster_ids] > 1)
        self.values, cluster_ids = values[self.rows], pd.factorize(cluster_ids[self.rows])[0]
        entries, outcome_count = self.values.tocoo(), values.shape[1]
        pair_ids, pairs = pd.factorize(cluster_ids[entries.row] * outcome_count + entries.col)
        self.pair_clusters, pair_outcomes = np.divmod(pairs, max(outcome_count, 1))
        shape = len(pairs), len(self.rows)
        self.by_pair = sparse.csr_array((entries.data, (pair_ids, entries.row)), shape=shape)
        self.by_cluster = membership(cluster_ids).astype(float)
        self.by_outcome = membership(pair_outcomes, outcome_count).astype(float)

    def compute_covariance(self, coefficients: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return the sum (C, K) of the products of two different reviews' scores in a cluster."""
        coefficients = coefficients[self.rows]
        sums, totals = self.by_pair @ coefficients, self.by_cluster @ coefficients
        squares = (self.by_outcome @ sums**2).T
        products = (self.by_outcome @ (sums * totals[self.pair_clusters])).T
        variance = squares - 2 * mean * products + mean**2 * (totals**2).sum(axis=0)[:, None]
        return variance - _sum_squared_scores(self.values, coefficients, mean)


def _sum_squared_scores(
    values: sparse.csr_array, coefficients: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Return the sum (C, K) over reviews of the squared score, coefficient * (value - mean)."""
    squares = coefficients.T**2
    first, second = squares @ values, squares @ values.power(2)
    return second - 2 * mean * first + mean**2 * squares.sum(axis=1)[:, None]


def compute_p_values(z: np.ndarray, *, increases_only: bool = False) -> np.ndarray:
    """Return two-sided p-values, or one-sided ones with `increases_only`."""
    return ndtr(-z) if increases_only else 2 * ndtr(-abs(z))


def attribute_to_item_mix(pooled: Comparison, stratified: Comparison) -> np.ndarray:
    """Return `pooled.z`, with 0 where at least half of the difference remains within items."""
    remaining = np.nan_to_num(stratified.difference) * np.sign(pooled.difference)
    return pooled.z * (remaining < abs(pooled.difference) / 2)


def _assign_cluster_ids(keys: np.ndarray, is_singleton: np.ndarray) -> np.ndarray:
    ids = pd.factorize(keys)[0]
    return pd.factorize(np.where(is_singleton, -1 - np.arange(len(ids)), ids))[0]


def _build_clusterings(users: np.ndarray, texts: np.ndarray) -> Clusterings:
    """Return the terms of the two-way variance, or none if every cluster has one review."""
    terms = [(1, ids) for ids in (users, texts) if ids.max(initial=-1) + 1 < len(ids)]
    if len(terms) == 2:
        terms.append((-1, pd.factorize(users * len(texts) + texts)[0]))
    return terms


def _compute_design_effect(variances: list[np.ndarray]) -> np.ndarray:
    """`variances`: the variance without clusters, then the signed cluster-robust terms."""
    return np.fmax(_divide(np.sum(variances[1:], axis=0), variances[0]), 1)


def _combine_variants(
    variants: list[Comparison], reported_difference: np.ndarray, is_testable: np.ndarray
) -> Comparison:
    """Keep the smallest z-score in the direction of `reported_difference`, or else 0."""
    sign = np.sign(reported_difference)
    z = sign * np.min([sign * variant.z for variant in variants], axis=0).clip(min=0)
    return Comparison(variants[0].difference, np.where(is_testable[:, None], z, np.nan))


def _compute_g_test_z(
    share: np.ndarray, size: np.ndarray, other_share: np.ndarray, other_size: np.ndarray
) -> np.ndarray:
    """Return the signed root of the G statistic with Yates's correction, valid for small counts."""
    pooled = (share * size + other_share * other_size) / (size + other_size)
    excess = (share - pooled) * size
    excess = np.sign(excess) * (abs(excess) - 0.5).clip(min=0)
    expected = np.array(
        [pooled * size, (1 - pooled) * size, pooled * other_size, (1 - pooled) * other_size]
    )
    observed = (expected + np.array([excess, -excess, -excess, excess])).clip(min=0)
    statistic = 2 * np.nan_to_num(xlogy(observed, _divide(observed, expected))).sum(axis=0)
    return np.sign(excess) * np.sqrt(statistic.clip(min=0))


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
