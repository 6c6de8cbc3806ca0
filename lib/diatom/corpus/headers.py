"""Which rows of a text file or a sheet are the header."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, islice, zip_longest
from typing import Any

from diatom.corpus.column_names import normalize_name
from diatom.corpus.privacy import mask_contacts
from diatom.errors import DiatomError

HEADER_SEARCH = 30  # a title may stand on this many lines above the header
#: A number, a date in figures or a time: what a column holds, and is seldom called.
FIGURES = re.compile(r"[-+(]?\d[-+\d.,:/%) TZe]*")
_IMPORT_ID = re.compile(r'\{\s*"ImportId"\s*:')  # the last header row of Qualtrics
_ANSWER_TYPES = ("Response", "Open-Ended Response")  # in the second header row of SurveyMonkey
MAX_HEADER_ROW_COUNT = 3


class Rank(IntEnum):
    """How surely a column's name shows the table that is wanted."""

    UNKNOWN = 0
    OPTIONAL = 1  # names a role that may be missing; the ranks above name a required one
    GUESS = 2
    FALLBACK = 3
    NAME = 4
    CHOSEN = 5


#: Gives the rank of a cell, taken as a column's name.
Known = Callable[[object], Rank]


@dataclass(frozen=True)
class Line:
    """A row near the top, as a candidate for the header.

    width: the cells up to the last filled one. names: how many of them are known names.
    surest: the name with the highest rank, which is `rank`.
    """

    number: int
    cells: Sequence[str]
    width: int
    names: int
    rank: Rank
    surest: str
    has_figures: bool

    @classmethod
    def of(cls, number: int, cells: Sequence[str], known: Known) -> Line:
        filled = {at: text for at, cell in enumerate(cells) if (text := cell.strip())}
        ranks = {text: known(text) for text in filled.values()}
        surest = max(ranks, key=ranks.__getitem__, default="")
        return cls(
            number,
            cells,
            width=max(filled, default=-1) + 1,
            names=sum(map(bool, ranks.values())),
            rank=ranks.get(surest, Rank.UNKNOWN),
            surest=surest,
            has_figures=any(map(FIGURES.fullmatch, ranks)),
        )


class TwoHeadersError(DiatomError):
    """`column` is a name in the likelier of two lines. Choosing it settles which is the header."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


def replaces(later: Line, header: Line, rows_fit: bool, name: str) -> bool:
    """Whether `header`, at first the top line, is only a title above `later`.

    That takes better names in `later`, and some other sign that it is no row of data.
    `rows_fit` says that the rows below `later` have its number of cells.
    """
    if (header.rank == Rank.CHOSEN) != (later.rank == Rank.CHOSEN):
        return later.rank == Rank.CHOSEN
    names_the_table = header.rank > Rank.OPTIONAL
    if later.names < 1 + later.has_figures or (names_the_table and not rows_fit):
        return False
    if names_the_table and later.width == 1 and later.number > header.number + 1:
        return False  # a review of one word, such as "Review"
    if names_the_table and header.names > 1 and later.number > header.number + 1:
        return False  # the header of a second table, pasted below the rows of the first
    is_better = (later.names, later.rank) > (header.names, header.rank)
    stands_out = later.width != header.width or later.names >= min(2, later.width)
    if is_better and (stands_out or header.has_figures):
        return True
    is_wider = later.names == header.names and later.width > header.width
    if later.rank > Rank.OPTIONAL and (is_wider or (is_better and not names_the_table)):
        raise TwoHeadersError(
            f"{name}: lines {header.number} and {later.number} could each be the header. Delete "
            "any lines above the header.",
            (header if names_the_table else later).surest,
        )
    return False


def title_note(titles: Sequence[Line], name: str) -> list[str]:
    """What to tell the reader of the lines above the header."""
    if not titles:
        return []
    lines = "line" if len(titles) == 1 else f"{len(titles)} lines"
    return [f"{name}: left out the {lines} above the header, from {format_row(titles[0].cells)}."]


def count_header_rows(rows: Sequence[Sequence[Any]]) -> int:
    """Return how many of `rows`, which start at a header, belong to that header.

    Survey tools write further rows with the questions, the answer types or internal ids.
    """
    header, *below = ([str(cell).strip() for cell in row] for row in rows[:MAX_HEADER_ROW_COUNT])
    for row_count, row in enumerate(below, 2):
        if 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in row) > len(list_filled_cells(row)):
            return row_count
    if not below or len(header) < 2:
        return 1
    second = below[0]
    pairs = [tuple(map(normalize_name, pair)) for pair in zip(header, second, strict=False)]
    is_repeat = {name for name, _ in pairs} == {name for _, name in pairs}
    restated_count = sum(upper == lower != "" for upper, lower in pairs)
    has_answer_type = _ANSWER_TYPES[1] in second or (_ANSWER_TYPES[0] in second and not second[0])
    has_no_respondent = not second[0] and pairs[0][0] == "respondentid"
    is_restated = restated_count > 1 and not is_repeat and not any(map(FIGURES.fullmatch, second))
    return 2 if has_answer_type or has_no_respondent or is_restated else 1


def merge_header_rows(
    rows: Iterator[list[Any]], known: Known
) -> tuple[list[list[Any]], list[str], Iterator[list[Any]]]:
    """Split `rows` into the header's rows, the column names that they give, and the other rows."""
    head = list(islice(rows, MAX_HEADER_ROW_COUNT))
    header_rows = head[: count_header_rows(head)]
    rows, names = chain(head[len(header_rows) :], rows), head[0]
    if len(header_rows) > 1:
        names, question = [], ""
        for upper, lower in zip_longest(*header_rows[:2], fillvalue=""):
            upper, lower = str(upper).strip(), str(lower).strip()
            question = upper or question  # it spans the columns of its options
            if lower in ("", *_ANSWER_TYPES) or _IMPORT_ID.match(lower):
                names.append(upper)
            elif normalize_name(lower) == normalize_name(upper) or _is_question_code(upper, known):
                is_restated = normalize_name(lower) == normalize_name(upper)
                names.append(lower if is_restated else f"{lower} ({upper})")
            else:
                names.append(upper if known(upper) and " " not in upper else f"{question} {lower}")
    return header_rows, names, rows


def _is_question_code(name: str, known: Known) -> bool:
    return bool(name) and " " not in name and not known(name)


def list_filled_cells(row: Iterable[Any]) -> list[str]:
    return [text for cell in row if (text := str(cell).strip().lstrip("\ufeff"))]


def format_row(row: Iterable[Any]) -> str:
    return repr(mask_contacts(", ".join(list_filled_cells(row)))[:60])
