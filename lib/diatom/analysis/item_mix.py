"""Separating a change within items from a change in which items are reviewed."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from diatom.analysis import examples, inference, multiple_testing
from diatom.analysis.inference import Contrast, Observations
from diatom.corpus import Corpus

COLUMNS = ["mix_item", "mix_item_share", "mix_item_share_before"]


class Scan(NamedTuple):
    """The tests of C alternative contrasts for each of K outcomes.

    z, p_values, is_selected: (C, K). is_item_mix: (K,), whether an outcome differs only through
    the mix of items. Its columns then hold the unstratified test.
    """

    z: np.ndarray
    p_values: np.ndarray
    is_selected: np.ndarray
    is_item_mix: np.ndarray


def scan_contrasts(
    observations: Observations,
    build_contrasts: Callable[[], Iterable[Contrast]],
    *,
    increases_only: bool = False,
) -> Scan:
    """Test the contrasts within items, and find the differences that the item mix explains."""
    stratified = pooled = observations.compare(build_contrasts())
    if observations.strata.any():
        pooled = observations.compare(build_contrasts(), stratify=False)
    scores = [stratified.z, inference.attribute_to_item_mix(pooled, stratified)]
    p_values = [inference.compute_p_values(z, increases_only=increases_only) for z in scores]
    selections = list(map(multiple_testing.select_candidates, p_values))
    is_item_mix = selections[1].any(axis=0) & ~selections[0].any(axis=0)
    z, p_value, is_selected = (
        np.where(is_item_mix, mixed, within) for within, mixed in (scores, p_values, selections)
    )
    return Scan(z, p_value, is_selected, is_item_mix)


def identify_item(
    corpus: Corpus, observations: Observations, outcome_index: int, contrast: Contrast
) -> tuple[str, float, float]:
    """Return COLUMNS: the title of the item whose share of the reviews best explains a difference,
    its share of the contrast's group, and its share of the reference."""
    weights, outcome = observations.weights, observations.values[:, [outcome_index]].toarray()[:, 0]
    item_ids = corpus.item_ids[observations.units.index] + 1  # 0 is no item
    group, reference = (weights * mask / (weights @ mask) for mask in contrast)
    group_shares, reference_shares = np.bincount(item_ids, group), np.bincount(item_ids, reference)
    both = pd.Series(group + reference)
    means = (both * outcome).groupby(item_ids).sum() / both.groupby(item_ids).sum()
    excess = means.reindex(range(len(group_shares))).to_numpy() - reference @ outcome
    effects = (group_shares - reference_shares) * excess * np.sign((group - reference) @ outcome)
    index = int(np.nanargmax(effects))
    titles = ["Reviews that name no item", *examples.item_titles(corpus)]
    return titles[index], group_shares[index], reference_shares[index]
