"""The tables of a source: a DataFrame, files, directories, archives and sheets, in order."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from diatom.corpus import formats, nested, paths
from diatom.corpus.files import unzipped
from diatom.corpus.headers import Known
from diatom.errors import DiatomError
from diatom.storage import PathLike

type Source = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]


class TablePart(NamedTuple):
    """Rows of one file or sheet.

    is_discovered: the file was found in a directory or an archive, and not named by the user.
    """

    frame: pd.DataFrame
    file_name: str
    sheet_name: str = ""
    is_discovered: bool = False

    @property
    def table_name(self) -> str:
        return f"{self.file_name}, sheet {self.sheet_name!r}" if self.sheet_name else self.file_name


def format_source_name(source: Source) -> str:
    entries = _list_entries(source)
    if any(isinstance(entry, pd.DataFrame) for entry in entries):
        return "the DataFrame" if len(entries) == 1 else f"the {len(entries)} tables"
    return paths.format_names([Path(os.path.abspath(entry)) for entry in entries])  # noqa: PTH100


def iter_table_parts(
    source: Source, known: Known, encoding: str, notes: list[str], row_count: int | None
) -> Iterator[TablePart]:
    """Yield flat frames of at most `row_count` rows, or one for each table if that is None."""
    for part in _iter_nested_parts(source, known, encoding, notes, row_count):
        frame = part.frame
        if any(level is not None and level not in frame.columns for level in frame.index.names):
            frame = frame.reset_index()
        yield part._replace(frame=nested.flatten_frame(frame, known, part.table_name))


def _list_entries(source: Source) -> list[PathLike | pd.DataFrame]:
    is_single = isinstance(source, str | os.PathLike | pd.DataFrame)
    entries = list(source) if isinstance(source, list | tuple) else [source] if is_single else []
    if not entries or not all(isinstance(e, str | os.PathLike | pd.DataFrame) for e in entries):
        raise DiatomError(
            f"Expected a path, a DataFrame or a list of them, and got {source!r:.60}."
        )
    return entries


def _iter_nested_parts(
    source: Source, known: Known, encoding: str, notes: list[str], row_count: int | None
) -> Iterator[TablePart]:
    file_names: set[str] = set()

    def read_file(path: Path, is_discovered: bool) -> Iterator[TablePart]:
        if paths.get_format_suffix(path) == ".zip":
            with unzipped(path) as members:
                for member in paths.select_table_files(members, path.name, notes):
                    yield from read_file(member, is_discovered or len(members) > 1)
            return
        name = path.name if path.name not in file_names else f"{path.parent.name}/{path.name}"
        file_names.add(name)
        for frame in formats.frames(path, known, encoding, notes, row_count):
            yield TablePart(frame, name, frame.attrs.get("sheet", ""), is_discovered)

    visited: set[Path] = set()
    entries = _list_entries(source)
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, pd.DataFrame):
            yield TablePart(entry, "the DataFrame" if len(entries) == 1 else f"DataFrame {number}")
            continue
        files = paths.expand_path(entry, notes)
        for path in files:
            if path.resolve() not in visited:
                visited.add(path.resolve())
                yield from read_file(path, is_discovered=len(files) > 1)
