"""Each aspect over time, and the rises that exceed chance."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from diatom.analysis import item_mix, shares
from diatom.analysis.inference import Contrast
from diatom.analysis.opinions import Opinions
from diatom.analysis.units import get_units
from diatom.corpus.arrays import membership
from diatom.errors import DiatomError, suggest

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_MAX_PERIOD_COUNT = 36  # three years of months; more are hard to read and dilute the tests
_MIN_MEDIAN_SIZE = 50  # reviews read, in the median period
_MAX_SPAN_LENGTH = 4  # periods, of a rise that does not run to the end
_MIN_REMAINING_GAIN = 1 / 3  # a rise has not ended if this much of its gain stays afterwards
_OUTLIER_FRACTION = 0.01  # the share of dates at either end that does not decide the period
_scan_cache: WeakKeyDictionary[Opinions, dict[str, pd.DataFrame]] = WeakKeyDictionary()


def suitable_period(opinions: Opinions) -> str:
    """The shortest of PERIODS that is not too many and mostly has enough reviews.

    Where reviews are scarce, it is the longest that still gives three periods.
    """
    dates, chosen = get_dates(opinions)[opinions.sample.index].dropna(), "day"
    usual = dates[
        dates.between(
            *dates.quantile([_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION], interpolation="nearest")
        )
    ]
    before = None
    is_monthly = len(dates) > 0 and (dates.dt.day == 1).all()  # as from a year and a month
    for name, code in PERIODS.items():
        if is_monthly and name in ("day", "week"):
            continue
        sizes = usual.dt.to_period(code).value_counts()
        if before is not None and len(sizes) < min(before, 3):
            break
        chosen, before = name, len(sizes)
        span = (sizes.index.max() - sizes.index.min()).n + 1 if len(sizes) else 0
        if span <= _MAX_PERIOD_COUNT and not sizes.median() < _MIN_MEDIAN_SIZE:
            break
    return chosen


def over_time(opinions: Opinions, period: str = "") -> pd.DataFrame:
    """The rows of trends.csv: each period, aspect and sign. It has no rows without dates.

    A week is named by its Monday. significant: the period is part of one of the `rises`.
    """
    keys, (period_ids, periods) = shares.build_keys(opinions), _assign_periods(opinions, period)
    members = shares.build_members(opinions.corpus, period_ids, len(periods))
    table = shares.tabulate_shares(shares.build_observations(opinions, keys), keys, members)
    table.insert(0, "period", np.repeat(_format_periods(periods), len(keys)))
    table["first_day"] = np.repeat(_format_days(periods.start_time), len(keys))
    table["last_day"] = np.repeat(_format_days(periods.end_time), len(keys))
    rise = table[keys.names].merge(rises(opinions, period), how="left")
    is_within = table["first_day"].between(
        rise["first_day"].fillna(""), rise["last_day"].fillna("")
    )
    is_higher = (table["share"] > rise["share_before"]) & ~table["too_few"]
    return table.assign(significant=is_within & is_higher)


def rises(opinions: Opinions, period: str = "") -> pd.DataFrame:
    """The rows of rises.csv: for each aspect and sign, its clearest rise, if one exceeds chance.

    Each short run of periods, and each run to the end, is compared with all the time before it,
    within each item. period, last_period: where the rise starts and ends. lasting: it runs to the
    last period. The largest rises come first.
    """
    table = _get_scan(opinions, period)
    columns = ["item_mix", *item_mix.COLUMNS]
    return table[~table["item_mix"]].drop(columns=columns).reset_index(drop=True)


def detect_mix_shifts(opinions: Opinions, period: str = "") -> pd.DataFrame:
    """Return the rows of mix_shifts.csv: shares that rose only because the mix of items changed.

    The columns are those of `rises` and of `item_mix.identify_item`.
    """
    table = _get_scan(opinions, period)
    return table[table["item_mix"]].drop(columns="item_mix").reset_index(drop=True)


def when(rise: pd.Series, period: str) -> str:
    """A row of `rises` in words, as in "since 2024-03" or "in the week of 2024-03-04"."""
    start = f"the week of {rise['period']}" if period == "week" else rise["period"]
    if rise["period"] == rise["last_period"]:
        return f"{'on' if period == 'day' else 'in'} {start}"
    if rise["lasting"]:
        return f"since {start}"
    if period == "week":
        return f"from {rise['first_day']} to {rise['last_day']}"
    return f"from {start} to {rise['last_period']}"


def get_dates(opinions: Opinions) -> pd.Series:
    """Return each corpus row's date, or NaT if it has none or does not represent a review."""
    reviews = opinions.corpus.reviews
    dates = reviews.get("date", pd.Series(pd.NaT, reviews.index, "datetime64[s]"))
    return dates.where(get_units(opinions.corpus)["is_counted"].to_numpy())


def _assign_periods(opinions: Opinions, period: str) -> tuple[np.ndarray, pd.PeriodIndex]:
    """Return each corpus row's index in the periods, or -1, and the periods."""
    if period and period not in PERIODS:
        raise DiatomError(f"There is no period {period!r}. {suggest(period, PERIODS)}")
    code = PERIODS[period or suitable_period(opinions)]
    return pd.factorize(get_dates(opinions).dt.to_period(code), sort=True)


def _get_scan(opinions: Opinions, period: str) -> pd.DataFrame:
    scans, period = _scan_cache.setdefault(opinions, {}), period or suitable_period(opinions)
    if period not in scans:
        scans[period] = _scan_spans(opinions, period)
    return scans[period]


def _scan_spans(opinions: Opinions, period: str) -> pd.DataFrame:
    """Return a row for each key that rose, within items or else through the mix of items."""
    keys, (period_ids, periods) = shares.build_keys(opinions), _assign_periods(opinions, period)
    observations, final = shares.build_observations(opinions, keys), len(periods) - 1
    sampled_ids = period_ids[opinions.sample.index]
    spans = [
        (first, last)
        for first in range(1, final + 1)
        for last in sorted({*range(first, min(first + _MAX_SPAN_LENGTH, final)), final})
    ]

    def select_span(ids: np.ndarray, first: int, last: int) -> np.ndarray:
        return (first <= ids) & (ids <= last)

    def build_contrasts(some_spans: list[tuple[int, int]] = spans) -> Iterator[Contrast]:
        for first, last in some_spans:
            yield select_span(sampled_ids, first, last), select_span(sampled_ids, 0, first - 1)

    result = item_mix.scan_contrasts(observations, build_contrasts, increases_only=True)
    by_period = membership(sampled_ids, len(periods)) * observations.weights
    # Row p has the sums over the periods before p: of the weights, then of each key.
    sums = np.column_stack([by_period.sum(axis=1), (by_period @ observations.values).toarray()])
    sums = np.vstack([np.zeros(sums.shape[1]), sums.cumsum(axis=0)])
    starts, stops = (np.array(spans, int).reshape(-1, 2) + np.array([0, 1])).T
    with np.errstate(invalid="ignore"):
        before, during, after = (
            part[:, 1:] / part[:, :1]
            for part in (sums[starts], sums[stops] - sums[starts], sums[-1] - sums[stops])
        )
    continues = after - before > _MIN_REMAINING_GAIN * (during - before)
    order = np.lexsort((result.p_values, continues, ~result.is_selected), axis=0)
    key_ids = np.flatnonzero(result.is_selected.any(axis=0))
    span_ids = order[0, key_ids] if spans else key_ids
    first, last = starts[span_ids], stops[span_ids] - 1
    masks = select_span(period_ids, first[:, None], last[:, None])
    table = shares.tabulate_pairs(opinions, keys[key_ids], masks)
    table.insert(0, "period", _format_periods(periods)[first])
    table = table.assign(
        last_period=_format_periods(periods)[last],
        lasting=last == final,
        first_day=_format_days(periods.start_time)[first],
        last_day=_format_days(periods.end_time)[last],
        share_before=before[span_ids, key_ids],
        p_value=result.p_values[span_ids, key_ids],
        item_mix=result.is_item_mix[key_ids],
    )
    contrasts = build_contrasts([spans[index] for index in span_ids])
    items = [
        item_mix.identify_item(opinions.corpus, observations, int(key_id), contrast)
        for key_id, contrast in zip(key_ids, contrasts, strict=True)
    ]
    table = table.join(pd.DataFrame(items, columns=item_mix.COLUMNS))
    return table.loc[(table["share"] - table["share_before"]).sort_values(ascending=False).index]


def _format_periods(periods: pd.PeriodIndex) -> np.ndarray:
    return np.array([str(period).partition("/")[0] for period in periods], str)


def _format_days(moments: pd.DatetimeIndex) -> np.ndarray:
    return moments.to_numpy("datetime64[D]").astype(str)
