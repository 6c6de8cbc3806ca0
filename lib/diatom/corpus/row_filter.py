"""Removing the rows below a header that are not data, and realigning pasted tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from diatom.corpus.column_names import MAX_NAME_LENGTH
from diatom.corpus.headers import FIGURES, Known, Rank, format_row, list_filled_cells
from diatom.corpus.merging import list_column_keys
from diatom.errors import DiatomError

_MAX_USUAL_NAME_LENGTH = 25
_FENCE = re.compile(r"`{3,}\w*|:?-{2,}:?")  # of a Markdown block, or under a table's header
_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|count|(?P<mean>average|avg|mean|median))"
    r"(?: (?:of )?(?:rows|records|reviews|count|ratings?|score|stars))?"
    r"[:.]? *(?P<number>\d[\d.,]*)? *(?:rows|records|reviews)?",
    re.IGNORECASE,
)


def filter_data_rows(
    header_rows: Sequence[Sequence[Any]],
    rows: Iterable[list[Any]],
    known: Known,
    name: str,
    notes: list[str],
) -> Iterator[list[Any]]:
    """Yield `rows` without repeated headers, units, Markdown's rules and trailing totals."""
    column_count = len(list_filled_cells(header_rows[0]))
    fence_count = 0
    totals: list[list[Any]] = []
    if column_count > 1:
        rows = _align_pasted_tables(header_rows, rows, known, name, notes)
    for index, row in enumerate(rows):
        first = next((text for cell in row if (text := str(cell).strip(" \ufeff"))), "")
        if index == 0 and first and column_count > 1 and _is_units(row):
            notes.append(f"{name}: left out {format_row(row)} under the header, as a row of units.")
        elif _FENCE.fullmatch(first) and _is_fence(list_filled_cells(row)):
            fence_count += 1
        elif (summary := _SUMMARY.fullmatch(first)) and _is_total(summary, row, column_count):
            totals.append(row)
        else:
            yield from totals  # they were not at the end after all
            totals.clear()
            yield row
    if fence_count:
        notes.append(f"{name}: left out the rows that are Markdown's rules ({fence_count:,}).")
    for row in totals:
        notes.append(f"{name}: left out {format_row(row)} at the end, as a row of totals.")


def _align_pasted_tables(
    header_rows: Sequence[Sequence[Any]],
    rows: Iterable[list[Any]],
    known: Known,
    name: str,
    notes: list[str],
) -> Iterator[list[Any]]:
    """Drop each later header, and reorder the rows below it to the first header's columns."""
    header_keys = list_column_keys(header_rows[0])
    named_keys = {key for key in header_keys if key[0]}
    continuation_rows = [sorted(list_filled_cells(row)) for row in header_rows[1:]]
    source_indices: list[int | None] = []
    header_count = skip_count = 0
    for row in rows:
        if skip_count and sorted(list_filled_cells(row)) in continuation_rows:
            skip_count -= 1
            continue
        skip_count = 0
        if _is_header(row, named_keys, known):
            indices = {key: index for index, key in enumerate(list_column_keys(row))}
            unknown = [row[i] for key, i in indices.items() if key[0] and key not in named_keys]
            if unknown:
                raise DiatomError(
                    f"{name}: a second header, {format_row(row)}, has the column {unknown[0]!r}, "
                    "which the first header lacks. Give the tables as separate files."
                )
            is_same_order = list(indices) == header_keys
            source_indices = [] if is_same_order else list(map(indices.get, header_keys))
            header_count, skip_count = header_count + 1, len(header_rows) - 1
        elif source_indices:
            yield [row[i] if i is not None and i < len(row) else "" for i in source_indices]
        else:
            yield row
    if header_count:
        notes.append(
            f"{name}: left out the rows that repeat the header ({header_count:,}), and matched the "
            "columns below each by name."
        )


def _is_header(row: list[Any], named_keys: set[tuple[str, int]], known: Known) -> bool:
    """Return whether `row` mostly repeats the header's names, or consists of usual names."""
    for cell in row:  # most rows fail at once, on a number, a date or a long text
        if type(cell) is not str or len(cell) > MAX_NAME_LENGTH or FIGURES.fullmatch(cell):
            return False
    if len(cells := list_filled_cells(row)) < 2:
        return False
    if len(named_keys.intersection(list_column_keys(cells))) >= max(2, len(cells) / 2):
        return True
    is_short = max(map(len, cells)) <= _MAX_USUAL_NAME_LENGTH and len(set(cells)) == len(cells)
    return is_short and all(map(known, cells)) and max(map(known, cells)) > Rank.GUESS


def _is_fence(cells: list[str]) -> bool:
    # A lone --- may be someone's whole review.
    return all(map(_FENCE.fullmatch, cells)) and (len(cells) > 1 or cells[0].startswith("`"))


def _is_units(row: list[Any]) -> bool:
    """Only dashes, or remarks such as (1-5). One alone at the start may be a review: [deleted]."""
    cells = list_filled_cells(row)
    is_remarks = all(re.fullmatch(r"\([^()]{1,20}\)|\[[^][]{1,20}\]|-", cell) for cell in cells)
    return is_remarks and (len(cells) > 1 or not str(row[0]).strip())


def _is_total(summary: re.Match[str], row: list[Any], n_columns: int) -> bool:
    others = list_filled_cells(row)[1:]
    if others:
        return all(re.fullmatch(r"[-+]?[\d.,]+%?|=.+", cell) for cell in others)
    return bool(summary["number"]) or (n_columns > 1 and not summary["mean"])
