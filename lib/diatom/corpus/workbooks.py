"""Excel workbooks: the sheets that hold the table, with their cells as they are shown."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from typing import IO, Any, NamedTuple

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

# openpyxl's public readers fill in every cell up to the last one, or do not see merged cells.
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from diatom.corpus.column_names import normalize_name
from diatom.corpus.files import check_columns
from diatom.corpus.headers import (
    FIGURES,
    HEADER_SEARCH,
    Known,
    Line,
    Rank,
    TwoHeadersError,
    count_header_rows,
    replaces,
    title_note,
)
from diatom.errors import DiatomError

#: The filled cells, by row and then by column.
Cells = dict[int, dict[int, Any]]
_FORMAT_PART = re.compile(r'0|"[^"]*"|\\.|[- ]')  # a digit's place, or text shown as it is


class Sheet(NamedTuple):
    """titles: the lines above the header. columns: the header's names, by column number."""

    title: str
    cells: Cells
    titles: list[Line]
    header: Line
    columns: dict[int, str]


def read_sheets(
    file: IO[bytes], known: Known, name: str, notes: list[str]
) -> dict[str, Iterator[list[Any]]]:
    """Return the header and the rows of each sheet that holds the table, by its title."""
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        filled = {sheet.title: cells for sheet in book.worksheets if (cells := _cells(sheet))}
    sheets = [_sheet(title, cells, known, name) for title, cells in filled.items()]
    if not sheets:
        return {"": iter([[]])}
    selected = {sheet.title: sheet for sheet in _select_sheets(sheets, known, name)}
    if len(sheets) > 1:
        skipped = " or ".join(repr(sheet.title) for sheet in sheets if sheet.title not in selected)
        notes.append(
            f"{name}: read the sheet{'s' * (len(selected) > 1)} {', '.join(map(repr, selected))}"
            f"{skipped and ', and not '}{skipped}."
        )
    return {title: _iter_rows(sheet, name, notes) for title, sheet in selected.items()}


def _iter_rows(sheet: Sheet, name: str, notes: list[str]) -> Iterator[list[Any]]:
    notes += title_note(sheet.titles, name)
    yield list(sheet.columns.values())
    last, strays = max(sheet.columns), 0
    for number, row in sheet.cells.items():
        if number > sheet.header.number:
            strays += sum(column > last for column in row)
            if min(row) <= last:
                end = max(row)
                yield [row.get(column, "") for column in sheet.columns if column <= end]
    if strays:
        notes.append(f"{name}: left out the cells to the right of the header ({strays:,}).")


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> dict[str, Any]:
        """A program that saves the review "=) great" makes it a formula that has no result."""
        cell = super().parse_cell(element)
        if cell["value"] is None and cell["data_type"] == "n":
            formula = element.findtext(FORMULA_TAG)
            cell["value"] = formula and f"={formula}"
        return cell


def _cells(sheet: Any) -> Cells:
    @cache
    def number_format(style: int) -> str:
        return ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format

    book, cells = sheet.parent, Cells()
    with sheet._get_source() as source:
        parser = _Parser(source, sheet._shared_strings, True, book.epoch, book._date_formats)
        for number, row in parser.parse():
            for cell in row:
                if isinstance(value := cell["value"], str):
                    value = value.replace("_x000D_", "\r")  # as Excel writes a carriage return
                elif type(value) is int and cell["style_id"]:
                    value = _padded(value, number_format(cell["style_id"]))
                if value not in (None, "") and cell["data_type"] != "e":
                    cells.setdefault(number, {})[cell["column"]] = value
    numbers = sorted(cells)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        if (value := cells.get(merged.min_row, {}).get(merged.min_col)) is not None:
            below = (bisect_right(numbers, edge) for edge in (merged.min_row, merged.max_row))
            for number in numbers[slice(*below)]:
                cells[number][merged.min_col] = value
    return {number: cells[number] for number in numbers}


def _padded(value: int, number_format: str) -> int | str:
    """7 as the format 000 or "A-"000 shows it. Other formats leave a number as it is."""
    parts = _FORMAT_PART.findall(number_format)
    places = parts.count("0")
    if value < 0 or places < 2 or "".join(parts) != number_format:
        return value
    digits = str(value).zfill(places)
    spare = len(digits) - places + 1
    filling = iter([digits[:spare], *digits[spare:]])
    return "".join(next(filling) if part == "0" else part.strip('"\\') for part in parts)


def _sheet(title: str, cells: Cells, known: Known, name: str) -> Sheet:
    head = dict(islice(cells.items(), HEADER_SEARCH))
    used = sorted(set().union(*head.values()))
    check_columns(len(used), name)
    lines = [
        Line.of(number, [str(row.get(column, "")) for column in used], known)
        for number, row in head.items()
    ]
    top = 0
    for at, later in enumerate(lines[1:], 1):
        if count_header_rows([line.cells for line in lines[top:]]) > 1:
            break
        if replaces(later, lines[top], at + 1 < len(lines), name):
            top = at
    header_lines = lines[top : top + count_header_rows([line.cells for line in lines[top:]])]
    numbers = sorted(set().union(*(cells[line.number] for line in header_lines)))
    columns = {number: str(cells[lines[top].number].get(number, "")) for number in numbers}
    return Sheet(title, cells, lines[:top], lines[top], columns)


def _select_sheets(sheets: list[Sheet], known: Known, name: str) -> list[Sheet]:
    """Return the sheets of the table: those with its header, or with its required column."""

    def get_column_keys(sheet: Sheet) -> frozenset[str]:
        return frozenset(map(normalize_name, sheet.columns.values()))

    def rank(sheet: Sheet) -> Rank:
        """That of its best name above words: Reviews in a summary heads a count."""
        below = len(sheet.titles) + 1
        head = list(islice(sheet.cells.values(), below, below + HEADER_SEARCH))
        worded = (
            known(column)
            for at, column in sheet.columns.items()
            if any(at in row and not FIGURES.fullmatch(str(row[at])) for row in head)
        )
        return max(worded, default=min(sheet.header.rank, Rank.OPTIONAL))

    ranks = [rank(sheet) for sheet in sheets]
    enough = Rank.CHOSEN if Rank.CHOSEN in ranks else min(max(ranks), Rank.FALLBACK)
    tables = [sheet for sheet, found in zip(sheets, ranks, strict=True) if found >= enough]
    headers = set(map(get_column_keys, tables))
    required_keys = {normalize_name(sheet.header.surest) for sheet in tables}
    if len(headers) == 1 or (enough > Rank.OPTIONAL and len(required_keys) == 1):
        return [sheet for sheet in sheets if get_column_keys(sheet) in headers]
    message = (
        f"{name}: the sheets {' and '.join(repr(sheet.title) for sheet in tables)} could each be "
        "the table. Give them the same header, or save the one you mean as a file of its own."
    )
    first, *others = tables
    shared = {column.casefold() for other in others for column in other.columns.values()}
    if enough > Rank.OPTIONAL and first.header.surest.casefold() not in shared:
        raise TwoHeadersError(message, first.header.surest)
    raise DiatomError(message)
