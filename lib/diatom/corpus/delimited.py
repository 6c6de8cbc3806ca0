"""CSV and its kin: any of four separators, with or without a title above the header."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from diatom.corpus.files import LONGEST_TEXT, check_columns
from diatom.corpus.headers import FIGURES, Known, Line, count_header_rows, replaces, title_note
from diatom.errors import DiatomError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_MOST_SEPARATORS = 1_000_000  # in a line; each becomes an object before the row can be judged
# A row ends at the first line break outside quotes, whichever the separator is.
_ROW = re.compile(r'(?:(?<![^,;\t|\r\n]) *"(?:[^"]|"")*+(?:"|\Z)|[^\r\n])*+(?:\r\n?|\n|\Z)')
_MIN_STRAY_ROW_COUNT = 10  # a cell with fewer lines that each look like a row may be a list
_MAX_COUNTED_LINES = 50  # with this many quoted lines, a file uses quoting
_LINE_END = re.compile(r"\r\n?|\n")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))


class QuoteError(DiatomError):
    """The file does not follow the rules of quoting."""


class Layout(NamedTuple):
    """skip: the number of lines above the header.

    width: the number of columns up to the last one that is filled in the first rows.
    """

    separator: str
    skip: int
    width: int

    @property
    def may_be_unquoted(self) -> bool:
        """Tab-separated files and plain lists are often written with no quoting at all."""
        return self.separator in ("\t", _NO_SEPARATOR)


def find_layout(head: str, known: Known, name: str, notes: list[str]) -> Layout:
    """The layout of a file that starts with `head`."""
    splits: list[dict[str, Line]] = []  # each row, under each separator
    number = 1
    for text in _ROW.findall(head):
        if text.strip(_SEPARATORS + ' "\r\n'):
            splits.append({s: Line.of(number, _cells(text, s), known) for s in _SEPARATORS})
        number += len(_LINE_END.findall(text))
    if not splits:
        return Layout(",", 0, 0)
    separator, top = _likeliest(splits[0]), 0
    for at, split in enumerate(splits[1:], 1):
        header = splits[top][separator]
        if count_header_rows([row[separator].cells for row in splits[top:]]) > 1:
            break
        is_like_a_row = len(split[separator].cells) == len(header.cells) > 1
        own = separator if is_like_a_row else _likeliest(split)
        later = split[own]
        fits = [len(row[own].cells) in (len(later.cells), later.width) for row in splits[at + 1 :]]
        if replaces(later, header, 2 * sum(fits) > len(fits), name):
            separator, top = own, at
    header = splits[top][separator]
    notes += title_note([split[separator] for split in splits[:top]], name)
    width = min(max(split[separator].width for split in splits[top:]), len(header.cells))
    return Layout(separator if len(header.cells) > 1 else _NO_SEPARATOR, header.number - 1, width)


def rows(
    lines: Iterator[str], layout: Layout, quoted: bool, name: str, notes: list[str]
) -> Iterator[list[str]]:
    """The header, and then each row that is not blank, cut after the last column in use."""
    separator, skip, width = layout
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    quote_check = _StrayQuoteCheck(separator, name)
    reader = csv.reader(
        quote_check.observe_lines(_bounded(islice(lines, skip, None), separator, name)),
        delimiter=separator,
        quoting=quoting,
        skipinitialspace=True,
        strict=True,
    )
    line, unnamed_count = skip + 1, 0
    try:
        header = next(reader, [])
        width = max([width, *(index + 1 for index, cell in enumerate(header) if cell.strip())])
        yield header[:width]
        line, quote_check.quoted_line_count = skip + reader.line_num, 0
        for row_number, row in enumerate(reader, 1):
            if len(row) > width and "".join(row[width:]).strip():
                if "".join(row[len(header) :]).strip():
                    raise DiatomError(
                        f"{name}, line {skip + reader.line_num}: {len(row)} cells under a header "
                        f"of {len(header)}. Put text that holds {separator!r} in double quotes."
                    )
                unnamed_count += 1
            if skip + reader.line_num > line + 1:
                if separator == "\t" and _holds_rows(row, len(header)):
                    raise csv.Error("whole rows stand between two quotes")
                quote_check.observe_multiline_row(row, row_number, line + 1)
            # In a one-column file, "" is an empty review and not a blank row.
            if "".join(row).strip() or len(row) == len(header) == 1:
                yield row[:width]
            line = skip + reader.line_num
        quote_check.raise_if_stray()
        if unnamed_count:
            notes.append(
                f"{name}: left out the cells with no column name ({unnamed_count:,} rows)."
            )
    except csv.Error as error:
        if "field limit" in str(error):
            raise DiatomError(
                f"{name}, line {line + 1}: a cell runs past {LONGEST_TEXT:,} characters. Look for "
                "a quote that is not closed, or shorten the text."
            ) from error
        raise QuoteError(
            f"{name}, line {line + 1}: a quote is not closed, or text follows it ({error}). Put "
            'the whole cell in double quotes, and write a quote inside it as "".'
        ) from error


class _StrayQuoteCheck:
    """Detects rows of an unquoted file that two stray quotes have joined into one cell."""

    def __init__(self, separator: str, name: str) -> None:
        self.separator, self.name = separator, name
        self.quoted_line_count = 0  # lines on which a cell starts with a quote
        self.messages: list[str] = []
        self._find_opening_quote = re.compile(rf'(?:^|{re.escape(separator)}) *"').search

    def observe_lines(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            if self.quoted_line_count < _MAX_COUNTED_LINES and '"' in line:
                self.quoted_line_count += bool(self._find_opening_quote(line))
            yield line

    def observe_multiline_row(self, row: list[str], row_number: int, line_number: int) -> None:
        """Record `row` if each of its lines is a complete row when its quotes are ignored."""
        lines = [line.split(self.separator) for line in _LINE_END.split(self.separator.join(row))]
        if not all(len(cells) == len(row) and any(cells) for cells in lines):
            return
        shapes = {tuple(bool(FIGURES.fullmatch(cell.strip())) for cell in cells) for cells in lines}
        has_numeric_column = any(map(all, zip(*shapes, strict=True)))
        message = (
            f"{self.name}: rows {row_number:,} to {row_number + len(lines) - 1:,} (lines "
            f"{line_number:,} to {line_number + len(lines) - 1:,}) stand between two quotes, so "
            "they would be read as one review. Put every text in double quotes, and write a quote "
            'inside it as "".'
        )
        if has_numeric_column and len(lines) >= _MIN_STRAY_ROW_COUNT:
            raise DiatomError(message)
        if has_numeric_column or len(lines) >= _MIN_STRAY_ROW_COUNT:
            self.messages.append(message)

    def raise_if_stray(self) -> None:
        """Weaker evidence counts only in a file that quotes no other cell."""
        if self.messages and self.quoted_line_count <= min(
            len(self.messages), _MAX_COUNTED_LINES - 1
        ):
            raise DiatomError(self.messages[0])


def _cells(text: str, separator: str) -> list[str]:
    one_line = _LINE_END.sub(" ", text.rstrip("\r\n"))
    return next(csv.reader([one_line], delimiter=separator, skipinitialspace=True))


def _likeliest(split: dict[str, Line]) -> str:
    return max(split, key=lambda separator: (split[separator].names, len(split[separator].cells)))


def _bounded(lines: Iterator[str], separator: str, name: str) -> Iterator[str]:
    for line in lines:
        if len(line) > _MOST_SEPARATORS and (count := line.count(separator)) > _MOST_SEPARATORS:
            check_columns(count + 1, name)
        yield line


def _holds_rows(row: Sequence[str], n_columns: int) -> bool:
    """Whether a quoted cell has just the tabs that would make each of its lines a whole row."""
    for at, cell in enumerate(row):
        tabs = [line.count("\t") for line in cell.split("\n")]
        if tabs == [n_columns - 1 - at, *[n_columns - 1] * (len(tabs) - 2), at]:
            return True
    return False
