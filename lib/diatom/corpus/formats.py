"""CSV, TSV, JSON, Parquet and Excel as people save them, turned into DataFrames."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle

from diatom.corpus import delimited, json_tables, parquet_tables, paths
from diatom.corpus.files import EncodingError, check_columns, lines, opened
from diatom.corpus.headers import HEADER_SEARCH, Known, merge_header_rows
from diatom.corpus.row_filter import filter_data_rows
from diatom.errors import DiatomError
from diatom.storage import PathLike

#: Text as Arrow holds it, which takes less room than Python strings.
TEXT = pd.StringDtype("pyarrow", na_value=float("nan"))
_PART, _PART_CELLS = 10_000, 1_000_000  # rows, and cells, held as Python objects at a time
_LONGEST_HEADER = 100_000  # characters of a line that the search for the header looks at
# Short rows are filled up to the header. A table may come to this many cells, and this many more
# for each that the file holds.
_CELLS, _CELLS_PER_HELD = 5_000_000, 20


def frames(
    source: PathLike, known: Known, encoding: str, notes: list[str], size: int | None = None
) -> Iterator[pd.DataFrame]:
    """The file's rows, `size` at a time or all at once. `notes` gains what was left out.

    A workbook gives a frame for each sheet that holds the table. If there are several, each has
    its title in `attrs["sheet"]`.
    """
    with opened(source, encoding) as path:
        suffix = paths.get_format_suffix(path)
        if suffix in paths.UNSUPPORTED_SUFFIXES:
            raise DiatomError(f"{path.name} is in a format that is not read. Save it as .xlsx.")
        if suffix in paths.PARQUET_SUFFIXES or path.is_dir():
            yield from parquet_tables.frames(path, size)
        elif suffix in paths.WORKBOOK_SUFFIXES:
            from diatom.corpus import workbooks

            with get_handle(path, "rb", compression="infer", is_text=False) as file:
                sheets = workbooks.read_sheets(file.handle, known, path.name, notes)
            for title, rows in sheets.items():
                [frame] = _under_header(rows, known, path.name, notes, None)
                frame.attrs["sheet"] = title if len(sheets) > 1 else ""
                yield frame
        else:
            yield from _read_text(path, known, encoding, notes, size)


def _read_text(
    path: Path, known: Known, encoding: str, notes: list[str], size: int | None
) -> Iterator[pd.DataFrame]:
    starts = islice(lines(path, encoding), HEADER_SEARCH)
    head = "".join(line.rstrip("\r\n")[:_LONGEST_HEADER] + "\n" for line in starts)
    if "\0" in head[:4]:
        raise EncodingError.from_bytes(path.name, encoding, head[:4].encode())
    if json_tables.OPENING.match(head):
        records = json_tables.records(lines(path, encoding), known, path.name)
        yield from _gathered(records, None, path.name, size)
        return
    layout = delimited.find_layout(head, known, path.name, notes)

    def rows(quoted: bool) -> Iterator[list[str]]:
        return delimited.rows(lines(path, encoding), layout, quoted, path.name, notes)

    try:
        if size and layout.may_be_unquoted:  # a part cannot be taken back, so look ahead
            deque(rows(quoted=True), maxlen=0)
        yield from _under_header(rows(quoted=True), known, path.name, notes, size)
    except delimited.QuoteError:
        if not layout.may_be_unquoted:
            raise
        yield from _under_header(rows(quoted=False), known, path.name, notes, size)


def _under_header(
    rows: Iterator[list[Any]], known: Known, name: str, notes: list[str], size: int | None
) -> Iterator[pd.DataFrame]:
    header_rows, header, rows = merge_header_rows(rows, known)
    check_columns(len(header), name)
    if len(header_rows) > 1:
        notes.append(f"{name}: read the first {len(header_rows)} rows as the header.")
    return _gathered(filter_data_rows(header_rows, rows, known, name, notes), header, name, size)


def _gathered(
    rows: Iterator[Any], header: list[str] | None, name: str, size: int | None
) -> Iterator[pd.DataFrame]:
    """Frames of `size` rows, or one of them all. The first is there even if it is empty.

    The rows are lists under a `header`, or else records.
    """
    fields: set[str] = set()
    n_rows = n_held = 0

    def frame(batch: list[Any]) -> pd.DataFrame:
        nonlocal n_rows, n_held
        n_rows, n_held = n_rows + len(batch), n_held + sum(map(len, batch))
        fields.update(*batch if header is None else ())
        check_columns(n_columns := len(header or fields), name)
        if n_rows * n_columns > _CELLS + _CELLS_PER_HELD * n_held:
            raise DiatomError(
                f"{name} has {n_columns:,} columns, and its rows leave nearly all of them out. "
                "Delete the columns that you do not need."
            )
        if header is not None:
            batch = [row + [None] * (n_columns - len(row)) for row in batch]
        table = pd.DataFrame(batch, dtype=object)
        if header is not None:
            table = table.reindex(columns=range(n_columns)).set_axis(header, axis=1)
        for at, (_, column) in enumerate(list(table.items())):
            if pd.api.types.infer_dtype(column) == "string":
                with suppress(UnicodeError):
                    table.isetitem(at, column.astype(TEXT))
        return table

    length = size or min(_PART, _PART_CELLS // max(len(header or ()), 1))
    batches = iter(lambda: list(islice(rows, length)), [])
    parts = map(frame, chain([next(batches, [])], batches))
    yield from parts if size else [pd.concat(parts, ignore_index=True)]
