"""The values of a grouping column, and the comparison of each with the others."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.analysis import inference, shares
from diatom.analysis.inference import MIN_REVIEW_COUNT, Observations
from diatom.corpus import Corpus
from diatom.corpus.arrays import membership

#: The label of the pooled rare values of a column.
REST = "the rest"
# A column keeps its most frequent values, and further ones that are large enough to test.
_MIN_VALUE_COUNT, _MAX_VALUE_COUNT = 12, 250
_MIN_ATTRIBUTE_AGREEMENT = 0.99  # of reviews with their item's usual value, in an item attribute


class Groups(NamedTuple):
    """labels: one for each row of `members`, an indicator array of groups by corpus rows."""

    labels: np.ndarray
    members: sparse.csr_array


def build_value_groups(corpus: Corpus, column: str) -> Groups:
    """Return a group for each value of `column` that a review has, most frequent first."""
    cell_ids, values = pd.factorize(corpus.reviews[column])
    labels = np.array([f"{v:g}" if isinstance(v, float) else str(v) for v in values], object)
    members = shares.build_members(corpus, cell_ids, len(values))
    sizes = members.sum(axis=1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return Groups(labels[order], members[order])


def pool_rare_values(groups: Groups) -> Groups:
    """Return `groups` with its rare values, if there are several, pooled as REST."""
    testable_count = (groups.members.sum(axis=1) >= MIN_REVIEW_COUNT).sum()
    kept_count = int(np.clip(testable_count, _MIN_VALUE_COUNT, _MAX_VALUE_COUNT))
    if len(groups.labels) <= kept_count + 1:
        return groups
    label = REST
    while label in groups.labels:
        label = f"({label})"
    pooling = membership(np.arange(len(groups.labels)).clip(max=kept_count))
    return Groups(np.append(groups.labels[:kept_count], label), (pooling @ groups.members).sign())


def compare_groups(observations: Observations, keys: pd.Index, groups: Groups) -> pd.DataFrame:
    """Return a row for each group and key, tested against the reviews with another value.

    within_items: whether the test is stratified by item. It cannot be if each item has one value.
    mix_p_value: the p-value of a difference that the mix of items explains.
    """
    table = shares.tabulate_shares(observations, keys, groups.members)
    table.insert(0, "value", np.repeat(groups.labels, len(keys)))
    has_value = groups.members.sum(axis=0)[observations.units.index] > 0
    observations = observations.select_rows(has_value)
    sampled = groups.members[:, observations.units.index]
    table.insert(table.shape[1] - 1, "share_rest", observations.compute_rest_means(sampled).ravel())
    pooled = stratified = observations.compare_with_rest(sampled, MIN_REVIEW_COUNT)
    if within_items := _varies_within_items(observations, sampled):
        masks = (sampled[[index]].toarray()[0] > 0 for index in range(len(groups.labels)))
        stratified = observations.compare((mask, ~mask) for mask in masks)
    mix_z = inference.attribute_to_item_mix(pooled, stratified)
    return table.assign(
        p_value=inference.compute_p_values(stratified.z).ravel(),
        mix_p_value=inference.compute_p_values(mix_z).ravel(),
        within_items=within_items,
    )


def _varies_within_items(observations: Observations, members: sparse.csr_array) -> bool:
    """Return whether there are several strata, and the column is no item attribute, as brand is."""
    strata = observations.strata
    if not strata.any():
        return False
    is_item = (observations.units["item_key"].groupby(strata).nunique() == 1).to_numpy()
    modal_counts = (members @ membership(strata).T).max(axis=0).toarray()[is_item]
    return bool(modal_counts.sum() < _MIN_ATTRIBUTE_AGREEMENT * np.bincount(strata)[is_item].sum())
