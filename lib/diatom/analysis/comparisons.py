"""Comparing two sets of reviews: before and after a date, or two reports."""

import datetime
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.analysis import changes, item_mix, shares, trends
from diatom.analysis.inference import Observations
from diatom.analysis.opinions import Opinions
from diatom.analysis.units import get_counted_rows, get_units
from diatom.errors import DiatomError


@dataclass(frozen=True, eq=False)
class Comparison:
    """Make one with `from_date` or `from_reports`.

    before, after: the opinions on each side. is_before, is_after: masks of their corpora's rows.
    is_new: the rows of `is_after` that are not also among the earlier reviews. They are tested.
    day_range: the `first_day` and `last_day` of the later side, in a comparison at a date.
    """

    before: Opinions
    after: Opinions
    is_before: np.ndarray
    is_after: np.ndarray
    is_new: np.ndarray
    day_range: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_date(cls, opinions: Opinions, date: str) -> Self:
        """Compare the reviews from the start of `date` onward with those before it."""
        try:
            start = pd.Timestamp(datetime.date.fromisoformat(str(date)))
        except ValueError as error:
            raise DiatomError(f"Cannot parse the date {date!r}. Write it as YYYY-MM-DD.") from error
        review_dates = trends.get_dates(opinions)
        if review_dates.isna().all():
            raise DiatomError(
                f"Cannot compare before and after {date}: the reviews have no dates. Name the "
                "date column with the option columns, as in date=created."
            )
        is_before, is_after = (review_dates < start).to_numpy(), (review_dates >= start).to_numpy()
        if not (is_before.any() and is_after.any()):
            raise DiatomError(
                f"Cannot compare before and after {date}: the reviews are dated from "
                f"{review_dates.min():%Y-%m-%d} to {review_dates.max():%Y-%m-%d}. Give a date "
                "within that range."
            )
        day_range = {"first_day": f"{start:%Y-%m-%d}", "last_day": f"{review_dates.max():%Y-%m-%d}"}
        return cls(opinions, opinions, is_before, is_after, is_after, day_range)

    @classmethod
    def from_reports(cls, before: Opinions, after: Opinions) -> Self:
        """Compare the opinions that one miner read in two corpora, which may overlap."""
        if before.aspects != after.aspects or before.reader != after.reader:
            raise DiatomError(
                "Cannot compare opinions with different aspects or readers. Read both corpora "
                "with the same miner."
            )
        earlier_keys, keys = (_build_identities(opinions) for opinions in (before, after))
        is_new = ~(keys.isin(earlier_keys) & trends.get_dates(after).notna().to_numpy())
        return cls(
            before, after, np.ones(len(earlier_keys), bool), np.ones(len(keys), bool), is_new
        )

    @property
    def overlap_count(self) -> int:
        """The number of later reviews that are also among the earlier ones."""
        return int((self.is_after & ~self.is_new)[get_counted_rows(self.after.corpus)].sum())

    def compare_shares(self) -> pd.DataFrame:
        """Return the rows of changes.csv: each aspect and polarity, the largest change first.

        significant: the share changed within items by more than chance, given all the rows.
        item_mix: it changed only with the mix of items.
        """
        keys = shares.build_keys(self.after)
        table = shares.tabulate_rows(self.after, keys, self.is_after)
        earlier = shares.tabulate_rows(self.before, keys, self.is_before)
        table.insert(4, "share_before", earlier["share"])
        table = table.join(earlier[["reviews", "total"]].add_suffix("_before"))
        table["too_few"] |= earlier["too_few"]
        sides = [
            shares.build_observations(opinions, keys).select_rows(mask[opinions.sample.index])
            for opinions, mask in ((self.before, self.is_before), (self.after, self.is_new))
        ]
        values = sparse.vstack([side.values for side in sides], "csr")
        observations = Observations(values, pd.concat([side.units for side in sides]))
        difference = table["share"] - table["share_before"]
        table = table.assign(
            **_test_sides(observations, len(sides[0].units), difference), **self.day_range
        )
        order = difference.abs().sort_values(ascending=False, kind="stable").index
        return table.loc[order].reset_index(drop=True)

    def compare_ratings(self) -> pd.DataFrame:
        """Return one row with the mean ratings, as in `changes.detect_rating_changes`, or none."""
        before, after = (changes.get_rated_units(side.corpus) for side in (self.before, self.after))
        before, after = before[self.is_before[before.index]], after[self.is_after[after.index]]
        columns = [name for name in changes.RATING_COLUMNS if not name.endswith("_day")]
        if before.empty or after.empty:
            return pd.DataFrame(columns=columns).astype({"significant": bool, "item_mix": bool})
        means = [after["rating"].mean(), before["rating"].mean()]
        units = pd.concat([before, after[self.is_new[after.index]]])
        observations = Observations.from_scores(units["rating"].to_numpy(), units)
        result = _test_sides(observations, len(before), pd.Series([means[0] - means[1]]))
        row = [*means, len(after), len(before), *(values.item() for values in result.values())]
        return pd.DataFrame([row], columns=columns).assign(**self.day_range)


def _build_identities(opinions: Opinions) -> pd.MultiIndex:
    dates = trends.get_dates(opinions).to_numpy("datetime64[s]")
    keys = get_units(opinions.corpus)[["text_key", "user_key", "item_key"]]
    return pd.MultiIndex.from_frame(keys.assign(date=dates))


def _test_sides(
    observations: Observations, before_count: int, reported_difference: pd.Series
) -> dict[str, np.ndarray]:
    """Test the reviews from row `before_count` onward against those before it."""
    is_after = np.arange(len(observations.units)) >= before_count
    scan = item_mix.scan_contrasts(observations, lambda: [(is_after, ~is_after)])
    is_selected = scan.is_selected[0] & (scan.z[0] * reported_difference.to_numpy() > 0)
    return {
        "p_value": scan.p_values[0],
        "significant": is_selected & ~scan.is_item_mix,
        "item_mix": is_selected & scan.is_item_mix,
    }
