"""Records from JSON: one a line, a list, lists inside objects, or any layout of pandas'."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from diatom.corpus.headers import Known, Rank
from diatom.corpus.nested import Record, as_record, expand_records, find_record_list
from diatom.errors import DiatomError

# Between values, a file may have Markdown's fences and comment lines.
_GAP = re.compile(r"(?:[\s\ufeff]|```\w*|(?://|#)[^\r\n]*+)*+")
#: How a JSON file starts.
OPENING = re.compile(_GAP.pattern + r'(?:\{\s*["}]|\[\s*[\[\]{"])')


def records(lines: Iterator[str], known: Known, name: str) -> Iterator[Record]:
    """Records that stand one a line are streamed. Any other layout is held whole."""
    values = _values(lines, name)
    first, *second = islice(values, 2)
    is_wrapped = _unwrapped(first, known, name, not second) is not None

    def iter_top_level_records() -> Iterator[Record]:
        for value in chain([first], second, values):
            entries = _unwrapped(value, known, name, not second) if is_wrapped else None
            yield from (
                as_record(entry, name) for entry in ([value] if entries is None else entries)
            )

    return expand_records(iter_top_level_records(), known, name)


def _values(lines: Iterator[str], name: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    is_first = True
    for number, text in enumerate(lines, 1):
        at = _past_gap(text, 0)
        while at < len(text):
            try:
                value, at = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                # A first value that goes on past its line is indented: take the whole file.
                if is_first and not text[error.pos :].strip() and (rest := "".join(lines)):
                    text += rest
                    continue
                line = number + text.rstrip().count("\n", 0, error.pos)
                raise DiatomError(
                    f"{name}, line {line}: not valid JSON ({error.msg}). Correct it, or export "
                    "the file again."
                ) from error
            yield value
            is_first, at = False, _past_gap(text, at)


def _past_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _unwrapped(value: Any, known: Known, name: str, is_alone: bool) -> list[Any] | None:
    """The records that `value` holds, or None if it is one itself or has nested records.

    Lists of texts are columns only if `value` is alone in its file. Otherwise they are tokens.
    """
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None

    def names_the_table(record: Any) -> bool:
        return isinstance(record, dict) and any(known(field) > Rank.OPTIONAL for field in record)

    if names_the_table({field: c for field, c in value.items() if isinstance(c, str | None)}):
        return None
    if isinstance(data := value.get("data"), list):
        if "schema" in value:  # pandas' "table"
            return data
        if isinstance(value.get("columns"), list) and all(isinstance(row, list) for row in data):
            names = list(map(str, value["columns"]))  # pandas' "split"
            return [dict(zip(names, row, strict=False)) for row in data]
    if find_record_list([value], known, name):
        return None
    if is_alone and all(isinstance(cell, dict) for cell in value.values()):
        if not names_the_table(value) and any(map(names_the_table, value.values())):
            return list(value.values())  # pandas' "index"
        index = dict.fromkeys(chain.from_iterable(value.values()))  # pandas' "columns"
        by_row: dict[str, Record] = {row: {} for row in index}
        for field, cells in value.items():
            for row, cell in cells.items():
                by_row[row][field] = cell
        return list(by_row.values())
    columns = {field: cells for field, cells in value.items() if isinstance(cells, list)}
    if any(known(field) > Rank.OPTIONAL for field in columns):
        if not is_alone or len({len(cells) for cells in columns.values()}) > 1:
            return None
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return None
