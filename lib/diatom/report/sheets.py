"""Result files: tables that open rightly in a spreadsheet, and strict JSON."""

import codecs
import json
import math
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from diatom import storage

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_PLAIN_ID = re.compile(r"[\w.-]+")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDEST_COLUMN = 70  # in characters


def write_csv(table: pd.DataFrame, path: storage.PathLike) -> None:
    """Write `table` atomically, without its row index. A list becomes text joined by commas.

    Text that a spreadsheet would run, such as =1+1, gets an apostrophe before it. In a column
    called id or *_id, an id of letters, digits, dots and dashes is never changed, so that it
    still joins: -a7X stays -a7X.
    """
    write_parts([table], Path(path), ".csv")


def write_parts(
    parts: Iterable[pd.DataFrame], path: Path, suffix: str, keeper: Path | None = None
) -> None:
    """Write a table that comes in parts, atomically, in the format that `suffix` names.

    Until the last part it is held in a file without a name, which not even a kill leaves behind.
    `keeper` is as in `storage.replace_result`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as body:
        WRITERS[suffix](iter(parts), body)
        body.seek(0)
        # Excel takes a file for UTF-8 only with a byte-order mark, which trips some other readers.
        mark = codecs.BOM_UTF8 if suffix == ".csv" and not all(map(bytes.isascii, body)) else b""
        body.seek(0)
        with storage.replace_result(path, keeper) as scratch, scratch.open("wb") as file:
            file.write(mark)
            shutil.copyfileobj(body, file)


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: storage.PathLike) -> None:
    """Write an Excel file, in which text is typed as text: 007 keeps its zeros in any locale."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        if isinstance(value, int | float) and math.isfinite(value):
            return value
        typed = WriteOnlyCell(sheet, _NOT_IN_XML.sub("", as_text(value)))
        typed.data_type = "s"
        return typed if typed.value else None

    book = Workbook(write_only=True)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        rows = [list(table), *table.astype(object).to_numpy().tolist()]
        for at, column in enumerate(zip(*rows[:50], strict=True), 1):
            width = min(max(len(as_text(value)) for value in column), _WIDEST_COLUMN)
            sheet.column_dimensions[get_column_letter(at)].width = width + 2
        for row in rows:
            sheet.append([cell(value) for value in row])
    with storage.replace_result(path) as scratch:
        book.save(scratch)


def write_scores(scores: Mapping[str, Any], path: storage.PathLike) -> None:
    """Write flat JSON that any parser accepts: what is undefined is null, never NaN."""
    plain = json.loads(json.dumps(dict(scores), default=lambda number: number.item()))
    body = {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in plain.items()
    }
    with storage.replace_result(path) as scratch:
        storage.write_json(scratch, "metrics", 1, body)


def _csv(parts: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    for number, table in enumerate(parts):
        names, columns = [_guarded(str(name), _NUMBER) for name in table], []
        for name, (_, column) in zip(names, table.items(), strict=True):
            if pd.api.types.is_numeric_dtype(column):
                columns.append(pa.array(column))
                continue
            harmless = _PLAIN_ID if name == "id" or name.endswith("_id") else _NUMBER
            cells = [_guarded(as_text(value), harmless) or None for value in column.tolist()]
            columns.append(pa.array(cells, pa.string()))
        csv.write_csv(pa.table(columns, names), file, csv.WriteOptions(include_header=not number))


def _json_lines(parts: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    for table in filter(len, parts):
        file.write(table.to_json(orient="records", lines=True).encode())


def _parquet(parts: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    first = next(parts)
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    with parquet.ParquetWriter(file, schema) as writer:
        for table in chain([first], parts):
            writer.write_table(pa.Table.from_pandas(table, schema))


WRITERS = {".csv": _csv, ".jsonl": _json_lines, ".parquet": _parquet}


def as_text(value: Any) -> str:
    """A cell as it is written."""
    if isinstance(value, str):
        return value
    if pd.api.types.is_list_like(value):
        return ", ".join(map(str, value))
    return "" if pd.isna(value) else str(value)


def _guarded(text: str, harmless: re.Pattern[str]) -> str:
    return f"'{text}" if _FORMULA.match(text) and not harmless.fullmatch(text) else text


def unguarded(text: str) -> str:
    """A cell that `write_csv` wrote, as it was before."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
