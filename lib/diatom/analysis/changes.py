"""Change points in shares and ratings, and new problems."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from diatom.analysis import item_mix, multiple_testing, shares, trends
from diatom.analysis.inference import Contrast, Observations
from diatom.analysis.opinions import Opinions
from diatom.analysis.units import get_units
from diatom.corpus import Corpus

RATING_COLUMNS = [
    *["first_day", "last_day", "rating", "rating_before", "reviews", "reviews_before"],
    *["p_value", "significant", "item_mix"],
]
_CANDIDATE_COUNT = 24  # dates that are tested, at even quantiles of the reviews' dates
_MAX_DEPTH = 3  # of the binary segmentation of ratings, which finds 7 change points at most
_MAX_NEW_RATIO = 0.2  # a problem is new if its earlier share is at most this much of its later one


class _ChangePoint(NamedTuple):
    outcome_index: int
    day: np.datetime64  # the first day after the change
    p_value: float
    is_item_mix: bool


def detect_change_points(opinions: Opinions) -> pd.DataFrame:
    """Return the rows of change_points.csv: for each aspect and polarity whose share rose or fell
    within items, the day that best separates the reviews. The largest changes come first.

    first_day, last_day: the time after the change, to which `share` refers.
    """
    return _tabulate_change_points(opinions, shares.build_keys(opinions), increases_only=False)


def detect_new_problems(opinions: Opinions) -> pd.DataFrame:
    """Return the rows of new_problems.csv: the points of complaint that were rare or absent before
    a change point. The columns are those of `detect_change_points`, and `point`."""
    keys = shares.build_point_keys(opinions)
    keys = keys[keys.get_level_values("polarity") == "negative"]
    table = _tabulate_change_points(opinions, keys, increases_only=True)
    return table[table["share_before"] <= _MAX_NEW_RATIO * table["share"]].reset_index(drop=True)


def detect_rating_changes(opinions: Opinions) -> pd.DataFrame:
    """Return the rows of rating_changes.csv, in date order, with RATING_COLUMNS.

    rating: the mean from first_day to last_day, which is the day before the next change or the
    last one. rating_before: the mean since the previous change. Every rated review counts, whether
    or not its opinions were read. item_mix: the mean changed only with the mix of items.
    """
    units = get_rated_units(opinions.corpus)
    days = _get_days(opinions)[units.index]
    units, days = units[~np.isnat(days)], days[~np.isnat(days)]
    observations = Observations.from_scores(units["rating"].to_numpy(), units)
    change_points = _segment_ratings(observations, days, depth=0)
    starts = np.array([point.day for point in change_points], days.dtype)
    segment_ids = np.searchsorted(starts, days, "right")
    segments = units["rating"].groupby(segment_ids).agg(["mean", "size"])
    rows = [
        (
            str(point.day),
            str(days[segment_ids == index].max()),
            *segments["mean"][[index, index - 1]],
            *segments["size"][[index, index - 1]],
            point.p_value,
            not point.is_item_mix,
            point.is_item_mix,
        )
        for index, point in enumerate(change_points, 1)
    ]
    table = pd.DataFrame(rows, columns=RATING_COLUMNS)
    return table.astype({"significant": bool, "item_mix": bool})


def get_rated_units(corpus: Corpus) -> pd.DataFrame:
    """Return the units of the reviews that have a rating, with the column `rating`."""
    units = get_units(corpus).assign(rating=corpus.reviews.get("rating", np.nan))
    units = units[units["is_counted"] & units["rating"].notna()]
    return units.astype({"rating": float}).assign(weight=1.0, readable=True)


def _get_days(opinions: Opinions) -> np.ndarray:
    return trends.get_dates(opinions).to_numpy("datetime64[D]")


def _tabulate_change_points(
    opinions: Opinions, keys: pd.MultiIndex, *, increases_only: bool
) -> pd.DataFrame:
    days, observations = _get_days(opinions), shares.build_observations(opinions, keys)
    points = _find_change_points(observations, days[opinions.sample.index], increases_only)
    points = [point for point in points if not point.is_item_mix]
    keys = keys[[point.outcome_index for point in points]]
    starts = np.array([point.day for point in points], days.dtype)
    table = shares.tabulate_pairs(opinions, keys, days >= starts[:, None]).assign(
        first_day=starts.astype(str),
        last_day=str(np.fmax.reduce(days)),
        share_before=shares.tabulate_pairs(opinions, keys, days < starts[:, None])["share"],
        p_value=np.array([point.p_value for point in points], float),
    )
    order = (table["share"] - table["share_before"]).abs().sort_values(ascending=False).index
    return table.loc[order].reset_index(drop=True)


def _segment_ratings(
    observations: Observations, days: np.ndarray, depth: int
) -> list[_ChangePoint]:
    """Return change points in date order, by binary segmentation."""
    points = _find_change_points(observations, days, False) if depth < _MAX_DEPTH else []
    # Each level doubles the number of segments that are tested.
    if not points or points[0].p_value * 2**depth > multiple_testing.FALSE_DISCOVERY_RATE:
        return []
    earlier, later = (
        _segment_ratings(observations.select_rows(mask), days[mask], depth + 1)
        for mask in (days < points[0].day, days >= points[0].day)
    )
    return [*earlier, points[0], *later]


def _find_change_points(
    observations: Observations, days: np.ndarray, increases_only: bool
) -> list[_ChangePoint]:
    """Test a grid of days for each outcome, then refine the best day of each significant one."""
    candidates = _select_quantiles(days)

    def build_contrasts(starts: np.ndarray = candidates) -> Iterator[Contrast]:
        return ((days >= start, days < start) for start in starts)

    scan = item_mix.scan_contrasts(observations, build_contrasts, increases_only=increases_only)
    points = []
    for index in map(int, np.flatnonzero(scan.is_selected.any(axis=0))):
        best = np.where(scan.is_selected[:, index], abs(scan.z[:, index]), 0).argmax()
        is_nearby = abs(np.searchsorted(candidates, days, "right") - best - 0.5) < 1
        starts = np.union1d(_select_quantiles(days[is_nearby]), candidates[best])
        single = replace(observations, values=observations.values[:, [index]])
        z = single.compare(build_contrasts(starts), stratify=not scan.is_item_mix[index]).z[:, 0]
        day = starts[np.nanargmax(z * np.sign(scan.z[best, index]))]
        p_value = min(scan.p_values[best, index] * len(candidates), 1)
        points.append(_ChangePoint(index, day, p_value, bool(scan.is_item_mix[index])))
    return points


def _select_quantiles(days: np.ndarray) -> np.ndarray:
    """Return the distinct `days` but the first, or _CANDIDATE_COUNT of them at even quantiles."""
    days = np.sort(days[~np.isnat(days)])
    if len(distinct := np.unique(days)) <= _CANDIDATE_COUNT + 1:
        return distinct[1:]
    indices = np.arange(1, _CANDIDATE_COUNT + 1) * len(days) // (_CANDIDATE_COUNT + 1)
    return np.unique(days[indices])
