"""Ratings as people write them, their scale, and the labels that follow from them."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from diatom.corpus.column_names import list_name_keys
from diatom.corpus.labels import Labels, is_gap, label_key
from diatom.corpus.merging import SourceName, format_row_location
from diatom.errors import DiatomError

_RATING = re.compile(
    r"(?:rat(?:ed|ing):? *)?(?P<value>[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d\d?)?)\s*"
    r"(?:(?:stars? )?(?:/|out of|of)\s*(?P<top>\d+)(?:[.,]0)?|(?P<percent>%))?"
    r"\s*(?:stars?(?: rating)?|bubbles|★|\*)?"
)
# A number beside its description, as surveys write the ends of a scale: "10 - Extremely likely".
_DESCRIBED = re.compile(
    r"(\d\d?) ?(?:[-–=:] ?[^\W\d][^\d,.]{1,24}|\([^\d()]{2,24}\))"
    r"|[^\d,.]{2,24}(?: [-–] |\()(\d\d?)\)?"
)
_NUMBER_WORDS = {word: n for n, word in enumerate(("one", "two", "three", "four", "five"), 1)}
_UNRATED = ("none", "unrated", "not rated", "no rating", "star_rating_unspecified")
#: The keys of a column of Net Promoter Scores, and of the question that gives them.
NPS_NAME = re.compile(r"(q\d+)?(nps|netpromoter)(score|rating|value)?")
NPS_QUESTION = re.compile(r"\w*(howlikely|likelihood)\w*recommend(?!\w*group$)\w*")
_STATED = re.compile(
    r"(?<![\d.])(?P<low>-\d|[01]) *(?:-|–|to|\.\.+) *\+?(?P<high>100|\d\d?)(?!\d)"
    r"|(?:/|out[ _]of)[ _]*(?P<top>100|\d\d?)(?!\d)",
    re.IGNORECASE,
)
#: The highest negative and the lowest positive rating of the usual scales, by their top.
_THRESHOLDS = {5: (2, 4), 10: (4, 7), 100: (40, 70)}
_NPS_THRESHOLDS = (6, 9)  # the highest detractor and the lowest promoter
_END_SHARE = 0.4  # of any other scale, this much at each end is negative or positive
_STRAY_SHARE = 0.05  # fewer ratings than this above five stars may be slips
_ENOUGH = 30  # with this many ratings, the top of a scale is expected to be in use
_SOME = 5  # and with this many, some rating in the upper half of it
_OPTION = "the highest negative and the lowest positive rating with the option rating_thresholds"


class Scale(NamedTuple):
    low: float
    top: float
    is_nps: bool = False

    def thresholds(self) -> tuple[float, float]:
        if self.is_nps:
            return _NPS_THRESHOLDS
        if self.low >= 0 and self.top in _THRESHOLDS:
            return _THRESHOLDS[int(self.top)]
        end = round(_END_SHARE * (self.top - self.low), 6)
        if self.top - self.low <= 1:
            return self.low + end, self.top - end
        return math.floor(self.low + end), math.ceil(self.top - end)


class Ratings(NamedTuple):
    """A number or NaN for each review, and the scale if the header or the cells state it.

    unread: the cells that are neither a rating nor a gap.
    """

    values: pd.Series
    stated: Scale | None
    unread: pd.Series


def parse_cell(cell: str) -> tuple[float, int | None] | None:
    """The value and the stated top of a rating such as 4,0, 8/10, 4 stars, FOUR or ★★★★☆."""
    text = label_key(cell).replace("\ufe0f", "").replace("⭐", "★").replace("−", "-")
    if re.fullmatch("★+☆*", text):
        return text.count("★"), len(text) if "☆" in text else 5 if len(text) <= 5 else 10
    if star_count := _NUMBER_WORDS.get(re.sub("[ _]stars?$", "", text)):
        return star_count, 5
    if not (match := _RATING.fullmatch(text)):
        described = _DESCRIBED.fullmatch(text)
        return (float(described[1] or described[2]), None) if described else None
    top = 100 if match["percent"] else int(match["top"]) if match["top"] else None
    return float(match["value"].replace(",", ".")), top


def parse(cells: pd.Series, column: str, name: str) -> Ratings:
    """The ratings in the column called `column` of the table `name`."""
    values: dict[str, float] = {}
    tops, low, words = set(), 1, []
    for cell in cells.dropna().unique():
        if is_gap(cell) or label_key(cell) in _UNRATED:
            continue
        if not (found := parse_cell(cell)):
            words.append(cell)
            continue
        values[cell], top = found
        if top:
            tops.add(top)
            low = low if values[cell] else 0
    stars = [value for cell, value in values.items() if re.fullmatch(r"(?i)[\d.,]+ ?stars?", cell)]
    if tops and stars and max(stars) <= 5:
        tops.add(5)
    if len(tops) > 1:
        scales = " and ".join(f"out of {top}" for top in sorted(tops))
        raise DiatomError(f"{name} mixes ratings {scales}. Put them on one scale.")
    stated = Scale(low, tops.pop()) if tops else None
    if (header := _STATED.search(column)) and not stated:
        stated = Scale(int(header["low"] or 1), int(header["high"] or header["top"]))
    if _is_nps(column, stated, list(values.values())):
        stated = Scale(0, 10, is_nps=True)
    return Ratings(cells.map(values).astype(float), stated, cells[cells.isin(words)])


def _is_nps(column: str, stated: Scale | None, values: list[float]) -> bool:
    """Return whether the column holds Net Promoter Scores. Their question has other scales too."""
    keys = list_name_keys(column)
    if stated and stated.top != 10:
        return False
    if any(map(NPS_NAME.fullmatch, keys)):
        return True
    return any(map(NPS_QUESTION.fullmatch, keys)) and bool(stated or max(values, default=0) > 7)


def check_unread(ratings: Ratings, has_thresholds: bool, name: str, notes: list[str]) -> None:
    """Refuse cells that are no number. With thresholds of the user's, a few count as unrated."""
    values, stated, unread = ratings
    if unread.empty:
        return
    location = format_row_location(name, unread.index[0])
    cause = f"{location}: the rating {unread.iloc[0][:40]!r} is not a number"
    if not _are_few(unread, values):
        remedy = "do without ratings with the option columns, as in rating="
    elif has_thresholds:
        notes.append(f"{cause}. Such reviews are taken as unrated ({len(unread):,} of them).")
        return
    else:
        own = "{:g},{:g}".format(*stated.thresholds()) if stated else suggested_thresholds(values)
        remedy = f"leave such reviews unrated, and give {_OPTION}, as in {own}"
    raise DiatomError(f"{cause}. Write it as 4, 4.5 or 8/10, or empty the cell. Or {remedy}.")


def are_stars(cells: pd.Series, column: str) -> bool:
    """Whether a column of a doubtful name, such as score, holds neither votes nor chances."""
    try:
        values, stated, unread = parse(cells, column, "")
    except DiatomError:
        return False
    if not _are_few(unread, values):
        return False
    values = values.dropna()
    if stated and stated.is_nps:
        return bool(len(values)) and values.between(0, 10).mean() > 1 - _STRAY_SHARE
    if stated and (values.max() > 1 or stated.top == 5):
        return True
    if not (values.min() >= 0 and 1 < values.max() <= 10) or (values < 1).mean() >= 0.25:
        return False
    # Counts of votes pile up at the bottom, and thin out from there.
    top = 5 if values.max() <= 5 else 10
    thins_out = values.median() <= 2 and (values > 0.7 * top).mean() < 2 * _STRAY_SHARE
    return not (thins_out and (top == 10 or values.min() == 0))


def without_zeros(ratings: Ratings, name: str, notes: list[str]) -> Ratings:
    """Where stars start at 1, sites write 0 for a review that has none."""
    values, stated, _ = ratings
    is_zero = values == 0
    if stated:
        starts_at_one = stated.low == 1 and stated.top < 10
    else:
        starts_at_one = values.min() == 0 and 1 < values.max() <= 5 and not _is_short(values, 4)
    if not (starts_at_one and is_zero.any()):
        return ratings
    low, high = (stated or Scale(1, 5)).thresholds()
    notes.append(
        f"{name}: a rating of 0 is taken as no rating ({is_zero.sum():,} of them). Count it as "
        f"negative with the option rating_thresholds, as in {low:g},{high:g}."
    )
    return ratings._replace(values=values.mask(is_zero))


def to_labels(ratings: Ratings, thresholds: Sequence[float] | None, name: str) -> Labels:
    """Negative up to the first threshold, positive from the second, and neutral between."""
    if thresholds is None:
        _check_tables_share_scale(ratings.values, name)
        scale = _scale(ratings, name)
        thresholds, source = scale.thresholds(), f"ratings out of {scale.top:g}"
        source = "Net Promoter Scores from 0 to 10" if scale.is_nps else source
    elif len(thresholds) != 2 or thresholds[0] >= thresholds[1]:
        raise DiatomError(
            "rating_thresholds takes the highest negative rating and then the lowest positive "
            f"one, as in 2,4; it was given {list(thresholds)}."
        )
    else:
        source = "ratings"
    low, high = thresholds
    values = pd.Series(None, ratings.values.index, dtype=object)
    values[ratings.values.notna()] = "neutral"
    values[ratings.values <= low] = "negative"
    values[ratings.values >= high] = "positive"
    valence = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
    rule = (
        f"Labels come from {source}: {low:g} or less is negative, {high:g} or more is positive, "
        "and anything between is neutral."
    )
    return Labels(values, {c: v for c, v in valence.items() if (values == c).any()}, rule)


def suggested_thresholds(values: pd.Series) -> str:
    """The option's value for ratings on a scale of their own."""
    low, top = values.min(), values.max()
    if values.nunique() == 2 and top <= 1:
        return f"{low:g},{top:g}"
    if low == top == 1:  # nothing but complaints
        top = 5
    if low >= 0:
        top = 100 if 50 < top <= 100 else max(top, 1)
    return "{:g},{:g}".format(*Scale(min(low, 1 if top > 1 else 0), top).thresholds())


def _check_tables_share_scale(values: pd.Series, name: str) -> None:
    """Raise if one file or sheet has five stars and another has ten points."""
    if not isinstance(name, SourceName):
        return
    table_indices = pd.Index(name.first_row_indices).searchsorted(values.index, "right") - 1
    by_table = values.groupby(table_indices)
    maxima = by_table.max()[by_table.count() >= _ENOUGH]
    if maxima.min() <= 5 and maxima.max() > 7:
        raise DiatomError(
            f"The ratings of {name.table_names[maxima.idxmin()]} stop at {maxima.min():g}, and "
            f"those of {name.table_names[maxima.idxmax()]} reach {maxima.max():g}. Put them on one "
            f"scale. If they are on one, give {_OPTION}, as in {suggested_thresholds(values)}."
        )


def _are_few(odd: pd.Series, values: pd.Series) -> bool:
    return len(odd) <= max(_STRAY_SHARE * values.count(), values.count() >= 10)


def _is_short(values: pd.Series, top: int) -> bool:
    """Whether the ratings stop at `top`, though there are enough to reach a higher one."""
    return values.max() <= top and values.count() >= _ENOUGH


def _may_be_a_shorter_scale(values: pd.Series) -> bool:
    """Whether ratings from 1 up have no positive one among five stars, or many have no 5."""
    stops_early = (values.max() <= 3 and values.count() >= _SOME) or _is_short(values, 4)
    return values.min() >= 1 and values.max() > 1 and stops_early


def _scale(ratings: Ratings, name: str) -> Scale:
    values, stated, _ = ratings
    for scale in [stated] if stated else [Scale(1, 5), Scale(0, 10)]:
        outside = values[(values < min(scale.low, 0)) | (values > scale.top)]
        fills_the_scale = outside[outside.between(6, 10)].nunique() > 3
        if len(outside) and (stated or (_are_few(outside, values) and not fills_the_scale)):
            low, high = scale.thresholds()
            raise DiatomError(
                f"{format_row_location(name, outside.index[0])}: the rating {outside.iloc[0]:g} is "
                f"outside the scale of the others, {scale.low:g} to {scale.top:g}. Correct it. Or "
                f"keep it, and give {_OPTION}, as in {low:g},{high:g}."
            )
        if scale.top == 5 and not stated and outside.empty and _may_be_a_shorter_scale(values):
            raise DiatomError(
                f"{name}: the ratings stop at {values.max():g}, which may be the best on their "
                "scale, or not. If they are out of five stars, the thresholds are 2,4. Give "
                f"{_OPTION}, as in {suggested_thresholds(values)}."
            )
        is_other = _is_short(values, 7) if scale.top == 10 else values.min() == 0
        if stated or (outside.empty and values.max() > 1 and not is_other):
            return scale
        if outside.empty:
            break
    raise DiatomError(
        f"{name}: ratings from {values.min():g} to {values.max():g} are neither five stars nor "
        f"ten points. Give {_OPTION}, as in {suggested_thresholds(values)}."
    )
