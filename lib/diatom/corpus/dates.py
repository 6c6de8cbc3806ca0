"""Dates as sites and spreadsheets write them. The whole column settles day and month."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

#: The order of day, month and year in a date written in figures.
ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
# Offsets from UTC. Ambiguous abbreviations such as IST and BST are omitted; CST is as in RFC 5322.
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6,
    "pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10, "wet": 0, "west": 1, "cet": 1,
    "cest": 2, "eet": 2, "eest": 3, "msk": 3, "hkt": 8, "sgt": 8, "awst": 8, "jst": 9, "kst": 9,
    "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}  # fmt: skip
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?"
    rf"\s*(?:({'|'.join(_ZONE_HOURS)})\b)?"
    r"\s*(?:([-+−])(0?\d|1[0-4])(?::?([0-5]\d))?(?!\d|[-/.]\d))?",
    re.IGNORECASE,
)
_LONGEST = 100  # characters, as in "Reviewed in the United Kingdom on 23 September 2020"
_YEARS = range(1900, 2101)
_PIVOT = 69  # a year of two figures is 1969 to 2068, as in POSIX
_UNIX, _EXCEL = datetime(1970, 1, 1), datetime(1899, 12, 30)
_UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096; smaller and larger numbers are something else
_EXCEL_DAYS = (30_000, 60_000)  # 1982 to 2064
_CLEAR_MAJORITY = 20  # dates that show one order, for each that shows another
_RELATIVE_DATE = re.compile(
    r"(?:\w+ )?(?:(?P<count>\d{1,3}|an?|one) ?(?P<unit>sec|min|h|d|w|mo|y)[a-z]* ago"
    r"|(?P<today>today|just now|a moment ago)|yesterday|last (?P<last>w|mo|y)[a-z]+)",
    re.IGNORECASE,
)
# "A year ago" spans twelve months, so it gives no date.
_UNIT_NAMES = {"sec": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_UNIT_NAMES |= {"mo": "months"}
_RANGE_MARGIN = np.timedelta64(31, "D")


class Dates(NamedTuple):
    """values: datetime64, or None if the order is ambiguous.

    ambiguity: why, as the predicate of a sentence about the column.
    likely_order: the order that a message offers.
    swapped_count: the number of typed cells whose day and month were swapped back.
    """

    values: pd.Series | None
    ambiguity: str = ""
    likely_order: str = "dmy"
    swapped_count: int = 0


def is_date(cell: str) -> bool:
    return any(_day(_split(cell)[0], order) for order in ORDERS)


def is_relative_date(cell: str) -> bool:
    return len(cell) <= _LONGEST and bool(_RELATIVE_DATE.fullmatch(cell))


def parse_relative_dates(cells: pd.Series, export_date: datetime) -> pd.Series:
    """Convert cells such as "2 weeks ago" to datetime64. Any other cell becomes NaT."""
    parsed = {}
    for cell in filter(is_relative_date, cells.unique()):
        match: Any = _RELATIVE_DATE.fullmatch(cell)
        digits = match["count"] or ""
        count = int(digits) if digits.isdigit() else int(not match["today"])
        if unit := _UNIT_NAMES.get((match["unit"] or match["last"] or "d").lower()):
            # The export's time of day is unknown, so a part of a day counts from its end.
            end_of_day = pd.Timestamp(export_date).normalize() + pd.Timedelta(seconds=86_399)
            parsed[cell] = (end_of_day - pd.DateOffset(**{unit: count})).normalize()
    return pd.Series([parsed.get(cell) for cell in cells], cells.index, "datetime64[us]")


def parse(cells: pd.Series, order: str | None = None, is_typed: pd.Series | None = None) -> Dates:
    """A time with a zone is converted to UTC, and any other is as written. A non-date is NaT.

    is_typed: a mask of the cells that a spreadsheet stored as dates and not as text.
    """
    codes, distinct = pd.factorize(cells)
    split = [_split(cell) for cell in distinct]
    day_codes, days = pd.factorize(np.array([day for day, _ in split], object))
    readings = {o: np.array([_day(day, o) for day in days], "datetime64[us]") for o in ORDERS}
    inferred_order, rival_order = (order, None) if order else _infer_order(readings, days)
    found = readings[inferred_order]
    if rival_order:
        differs = found.view(np.int64) != readings[rival_order].view(np.int64)
        fields = "year or the day" if rival_order == "ymd" else "day or the month"
        example = distinct[differs[day_codes].argmax()]
        ambiguity = f"does not show whether the {fields} comes first in {example!r}"
        return Dates(None, ambiguity, "ymd" if rival_order == "ymd" else "dmy")
    times = found[day_codes] + np.array([seconds for _, seconds in split], "timedelta64[s]")
    values = pd.Series(np.append(times, np.datetime64("NaT", "us"))[codes], cells.index)
    depends_on_order = readings["dmy"].view(np.int64) != readings["mdy"].view(np.int64)
    if is_typed is None or not depends_on_order.any():
        return Dates(values)
    if (swapped := _swap_day_and_month(values[is_typed], values[~is_typed])) is None:
        return Dates(values)
    if not order:
        ambiguity = (
            "has dates as text beside cells that a spreadsheet converted, and may have swapped the "
            "day and the month of. It does not show which of the two was written first"
        )
        return Dates(None, ambiguity, inferred_order)
    swapped_count = int((swapped != values[is_typed]).sum())
    return Dates(values.mask(is_typed, swapped), swapped_count=swapped_count)


def _infer_order(readings: dict[str, np.ndarray], days: np.ndarray) -> tuple[str, str | None]:
    """Return the order that the column shows, and a second order if that is as plausible."""

    def count_exclusive(order: str, other: str) -> int:
        return int((~np.isnat(readings[order]) & np.isnat(readings[other])).sum())

    def dominates(order: str, other: str) -> bool:
        return count_exclusive(order, other) > _CLEAR_MAJORITY * count_exclusive(other, order)

    def differ(order: str, other: str) -> np.ndarray:
        return readings[order].view(np.int64) != readings[other].view(np.int64)

    if dominates("ymd", "dmy") and dominates("ymd", "mdy"):
        return "ymd", None
    order = "mdy" if dominates("mdy", "dmy") else "dmy"
    is_affected = differ(order, "ymd") & ~np.isnat(readings["ymd"])
    if is_affected.any() and not dominates(order, "ymd"):
        # Reviews have more distinct days of the month than distinct years.
        affected = pd.DatetimeIndex(readings[order][is_affected]).dropna()
        has_dashes = any(re.fullmatch(r"\s*\d\d-\d\d-\d\d\s*", day) for day in days[is_affected])
        if affected.year.nunique() + has_dashes > affected.day.nunique():
            return order, "ymd"
    if order == "dmy" and differ("dmy", "mdy").any() and not dominates("dmy", "mdy"):
        return order, "mdy"
    return order, None


def _swap_day_and_month(typed: pd.Series, textual: pd.Series) -> pd.Series | None:
    """Return `typed` with day and month swapped, or None if they cannot have been swapped.

    Under the wrong locale, Excel converts just the dates whose day is 12 or less, and swaps them.
    """
    if typed.empty or typed.hasnans or typed.dt.day.max() > 12:
        return None
    fields = {"year": typed.dt.year, "month": typed.dt.day, "day": typed.dt.month}
    time_of_day = typed - typed.dt.normalize()
    swapped = pd.to_datetime(pd.DataFrame(fields)).astype(typed.dtype) + time_of_day
    bounds = textual.min() - _RANGE_MARGIN, textual.max() + _RANGE_MARGIN
    is_plausible = swapped.between(*bounds).sum() >= typed.between(*bounds).sum()
    return swapped if is_plausible and (swapped != typed).any() else None


def _split(cell: str) -> tuple[str, int]:
    """The text of the day, and the seconds since its start, less the zone's offset from UTC."""
    if len(cell) > _LONGEST:
        return "", 0
    if not (clock := _CLOCK.search(cell)):
        return cell, 0
    hour, minute, second, half, zone, sign, offset_hours, offset_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    day = f"{cell[: clock.start()]} {cell[clock.end() :]}"
    offset = 3600 * _ZONE_HOURS.get(zone.lower(), 0)
    if sign:
        offset = 3600 * int(offset_hours) + 60 * int(offset_minutes or 0)
        offset *= 1 if sign == "+" else -1
    return day, 3600 * hours + 60 * int(minute) + int(second or 0) - offset


def _day(text: str, order: str) -> datetime | None:
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    elif re.fullmatch(r"\d{5,}(\.\d+)?", text):
        return _counted(float(text))
    figures = re.findall(r"\d+", text)
    words = re.findall(r"[^\W\d]+", text.casefold())
    if not 0 < len(figures) <= 3:
        return None
    year_first = len(figures[0]) == 4 or (order == "ymd" and len(figures[-1]) != 4)
    if months := [_MONTH[word] for word in words if word in _MONTH]:
        fields = dict(zip("yd" if year_first else "dy", figures, strict=False))
        fields["m"] = str(months[-1])
    elif len(figures) == 3:
        fields = dict(zip("ymd" if year_first else order, figures, strict=True))
    elif len(figures) == 2 and not words and max(map(len, figures)) == 4:
        fields = dict(zip("ym" if year_first else "my", figures, strict=True))
    else:
        return None
    if len(fields.get("y", "")) not in (2, 4) or len(figures) + bool(months) > 3:
        return None
    if (year := int(fields["y"])) < 100:
        year += 1900 if year >= _PIVOT else 2000
    with suppress(ValueError, OverflowError):
        if year in _YEARS:
            return datetime(year, int(fields["m"]), int(fields.get("d", 1)))
    return None


def _counted(number: float) -> datetime | None:
    """Excel's count of days, or Unix time in seconds or any thousandth of them."""
    if _EXCEL_DAYS[0] <= number <= _EXCEL_DAYS[1]:
        return _EXCEL + timedelta(seconds=round(number * 86_400))
    for unit in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= number / unit <= _UNIX_SECONDS[1]:
            return _UNIX + timedelta(seconds=int(number / unit))
    return None
