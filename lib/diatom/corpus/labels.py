"""Sentiment labels from a column: their classes, and which of them are the positive ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise

import numpy as np
import pandas as pd

from diatom.corpus.merging import format_row_location
from diatom.errors import DiatomError

MAX_CLASSES = 20
_GAPS = {"na", "n/a", "nan", "null", "-", "?", "", "#n/a", "#div/0", "#value", "#ref", "#num"}
_GAPS |= {"n.a", "<na>", "\\n", "--", "–", "—"}
_WORDS = {
    -2: "terrible awful",
    -1: "negative neg bad poor rotten false no dislike disliked dissatisfied unsatisfied "
    "unhappy detractor negativ negativo négatif",
    0: "neutral neu mixed average fair ok okay passive neutro neutre",
    1: "positive pos good fresh true yes like liked satisfied recommended happy "
    "promoter positiv positivo positif",
    2: "great",
    3: "excellent",
}
#: How positive each label's name is. Only the sign and the order count.
_STRENGTH = {word: float(level) for level, words in _WORDS.items() for word in words.split()}
_DEGREES = {"very": 2, "extremely": 3, "strongly": 2, "somewhat": 0.5, "slightly": 0.5, "not": -1}
_RARE = 0.01  # a class with this share of the labels, or less, may be a slip
_ALIKE = 0.8  # difflib's ratio for one wrong letter in five
_USUAL_SCALES = {(1, 5), (0, 4), (-2, 2), (1, 10), (0, 10)}  # whose ends may well be rare


@dataclass(frozen=True)
class Labels:
    """A label or None for each review, and how it was reached.

    `valence` maps each class, from the most negative to the most positive, to a number from -1
    to 1, or to None where nothing tells which class is the positive one.
    """

    values: pd.Series
    valence: dict[str, float | None]
    rule: str


def label_key(cell: object) -> str:
    """A label or a rating without its case, its width, extra spaces, or a stop after it."""
    return " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().split()).rstrip(".!")


def is_gap(cell: object) -> bool:
    """Whether a cell says that it is empty, as NA does."""
    return label_key(cell) in _GAPS


def is_blank(cells: pd.Series) -> bool:
    """Whether a column holds nothing but gaps, Python's None among them."""
    return all(is_gap(cell) or label_key(cell) == "none" for cell in cells.dropna().unique())


def one_spelling(cells: pd.Series) -> pd.Series:
    """Cells that have one `label_key`, such as UK and uk, in their commonest spelling."""
    distinct = cells.value_counts().index
    commonest = {label_key(cell): cell for cell in reversed(distinct)}
    return cells.map({cell: commonest[label_key(cell)] for cell in distinct})


def strength(label: str) -> float | None:
    """Above 0 for a name of praise, below for blame, and None for a name that does not tell."""
    degree, _, word = label_key(label).replace("_", " ").rpartition(" ")
    if word not in _STRENGTH or (degree and degree not in _DEGREES):
        return None
    return _STRENGTH[word] * _DEGREES.get(degree, 1)


def misspelt(label: str, others: Sequence[str]) -> str | None:
    """The one of `others` that `label` differs from by a slip of the finger."""
    keys = {label_key(other): other for other in others if abs(len(other) - len(label)) < 2}
    close = get_close_matches(label_key(label), keys, 1, _ALIKE)
    return keys[close[0]] if close else None


def from_column(
    cells: pd.Series, ratings: pd.Series | None, order: Sequence[str] | None, column: str, name: str
) -> Labels:
    """Labels as the user spelled them; spellings that have one `label_key` are one class."""
    distinct = [cell for cell in cells.value_counts().index if not is_gap(cell)]
    spelling = {_class_key(cell): cell for cell in reversed(distinct)}  # the commonest wins
    if order is None and {key for key in spelling if strength(key) is None} == {"none"}:
        del spelling["none"]  # as Python writes a gap
    if len(spelling) > MAX_CLASSES:
        raise DiatomError(
            f"{name}: the column {column!r} has {len(spelling)} different values, too many for "
            "sentiment labels. Name another, or do without it with the option columns, as in "
            "label=."
        )
    rule = f"Labels come from the column {column!r}."
    if order is not None:
        spelling, valence = _in_order(spelling, order)
    values = cells.map({cell: spelling.get(_class_key(cell)) for cell in distinct})
    if order is None:
        valence, reason = _inferred(values, ratings, name)
        rule += reason
    return Labels(values, valence, rule)


def _class_key(cell: object) -> str:
    return re.sub(r"^\+?(-?\d+)(\.0+)?$", r"\1", label_key(cell))


def _in_order(
    spelling: dict[str, str], order: Sequence[str]
) -> tuple[dict[str, str], dict[str, float | None]]:
    """Each key's class, and the classes' valence. An entry such as good+godo is one class."""
    groups = [
        [key] if key in spelling else list(map(_class_key, key.split("+")))
        for key in map(_class_key, order)
    ]
    if sorted(key for group in groups for key in group if key in spelling) != sorted(spelling):
        listed = sorted(spelling.values(), key=lambda label: (strength(label) or 0, label))
        raise DiatomError(
            f"label_order must list each of {', '.join(listed)} once, from the most negative to "
            "the most positive."
        )
    # An entry that the file does not use keeps its place on the scale.
    steps = np.linspace(-1, 1, len(groups)).tolist()
    named = by_name([group[0] for group in groups])
    if len(named) == len(groups) and all(a < b for a, b in pairwise(named.values())):
        steps = list(named.values())
    classes: dict[str, str] = {}
    valence: dict[str, float | None] = {}
    for group, step in zip(groups, steps, strict=True):
        if present := [key for key in group if key in spelling]:
            classes |= dict.fromkeys(present, spelling[present[0]])
            valence[spelling[present[0]]] = step
    return classes, valence


def by_name(classes: Sequence[str]) -> dict[str, float]:
    """The valence of the classes whose names tell it. The strongest on each side gets 1 or -1."""
    known = {label: level for label in classes if (level := strength(label)) is not None}
    low, high = min(known.values(), default=0), max(known.values(), default=0)
    return {
        label: level and level / (high if level > 0 else -low) for label, level in known.items()
    }


def by_number(numbers: dict[str, float]) -> dict[str, float]:
    """The valence of classes that are numbers, of which a higher one is more positive."""
    low, top = min(numbers.values(), default=0), max(numbers.values(), default=0)
    low = min(low, 1) if top == 5 else low  # five stars, of which the lowest may be unused
    return {name: 2 * (number - low) / (top - low or 1) - 1 for name, number in numbers.items()}


def is_number(label: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+(\.\d+)?", label))


def _inferred(
    values: pd.Series, ratings: pd.Series | None, name: str
) -> tuple[dict[str, float | None], str]:
    """The valence of each class, and a sentence on where it comes from."""
    sizes = Counter(values.value_counts().to_dict())
    valence, reason = by_name(list(sizes)), ""
    numbers = {c: float(c) for c in sizes if is_number(c)}
    means = None if ratings is None else ratings.groupby(values).mean()
    _refuse_strays(values, sizes, valence, numbers, means, name)
    if len(numbers) == len(sizes):
        valence, reason = by_number(numbers), " A higher number is taken to be more positive."
    elif len(valence) < len(sizes):
        if means is None or means.isna().any():
            reason = " Nothing tells which is positive, so topics get no polarity: set label_order."
            return dict.fromkeys(sorted(sizes)), reason
        means = means.sort_values(kind="stable")
        steps = np.linspace(-1, 1, len(means))
        if len(known := means[means.index.isin(valence)]) > 1:
            steps = np.interp(means, known, [valence[label] for label in known.index])
            valence = dict(zip(means.index, steps.tolist(), strict=True)) | valence
        else:
            valence = dict(zip(means.index, steps.tolist(), strict=True))
        reason = " Their mean ratings put them in order from negative to positive."
    return dict(sorted(valence.items(), key=lambda pair: (pair[1], label_key(pair[0])))), reason


def _refuse_strays(
    values: pd.Series,
    sizes: Counter[str],
    named: dict[str, float],
    numbers: dict[str, float],
    means: pd.Series | None,
    name: str,
) -> None:
    """A slip must not become a class of its own, which would move the others on the scale."""
    total = sizes.total()
    rare = {c for c, size in sizes.items() if size <= max(_RARE * total, total >= 10)}
    usual = [label for label in sizes if label not in rare]
    meant = {c: near for c in sizes if c not in named and (near := misspelt(c, list(named)))}
    place = named | numbers
    if len(numbers) == len(sizes) and len(usual) > 1:
        low, top = (end(numbers[label] for label in usual) for end in (min, max))
        ends = min(numbers.values()), max(numbers.values())
        is_whole_scale = ends in _USUAL_SCALES and len(sizes) > 3
        slips = {c for c in rare if sizes[c] <= _RARE * total and not low <= numbers[c] <= top}
        strays = set() if is_whole_scale else slips
    elif len(usual) > 1 and set(usual) <= place.keys():
        strays = rare - (named if usual[0] in named else numbers).keys()
    elif len(usual) > 1 and means is not None:
        strays = {label for label in rare - named.keys() if sizes[label] <= _RARE * total}
        place = means.fillna(means.mean()).to_dict()
    else:
        strays = set()
    meant |= {c: near for c in strays - numbers.keys() if (near := misspelt(c, usual))}
    if not (strays := strays | meant.keys()):
        return
    row = int(values.isin(strays).argmax())
    stray = values.iloc[row]
    classes = sorted(sizes.keys() - meant.keys(), key=lambda c: (place.get(c, 0), c))
    order = ",".join("+".join([c, *(s for s in meant if meant[s] == c)]) for c in classes)
    remedy = f"read it as {meant[stray]!r}" if stray in meant else "keep it as a class"
    raise DiatomError(
        f"{format_row_location(name, row)}: the label {stray[:40]!r} is unlike the others "
        f"({sizes[stray]:,} of {total:,} have it). Correct it, or {remedy} with the option "
        f"label_order, as in {order}."
    )
