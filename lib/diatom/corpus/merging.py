"""Joining the tables of several files or sheets into one, with columns matched by name."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import pandas as pd

from diatom.corpus.column_names import strip_punctuation

#: A column's normalised name, and its occurrence among the table's columns of that name.
type ColumnKey = tuple[str, int]


class SourceName(str):
    """The name of a source in messages, which also maps a row index to its file or sheet."""

    table_names: Sequence[str] = ()
    first_row_indices: Sequence[int] = ()

    @classmethod
    def from_tables(cls, name: str, table_names: Sequence[str], first_rows: Sequence[int]) -> Self:
        source_name = cls(name)
        source_name.table_names, source_name.first_row_indices = table_names, first_rows
        return source_name


def format_row_location(source_name: str, row_index: int) -> str:
    """Return a location such as "may.csv, row 3" for the row of the joined table."""
    if isinstance(source_name, SourceName) and source_name.table_names:
        table_index = bisect_right(source_name.first_row_indices, row_index) - 1
        row_index -= source_name.first_row_indices[table_index]
        return f"{source_name.table_names[table_index]}, row {row_index + 1}"
    return f"{source_name}, row {row_index + 1}"


def list_column_keys(names: Iterable[object]) -> list[ColumnKey]:
    occurrences: Counter[str] = Counter()
    keys = []
    for name in names:
        key = strip_punctuation(str(name))
        keys.append((key, occurrences[key]))
        occurrences[key] += 1
    return keys


def merge_headers(frames: Iterable[pd.DataFrame]) -> dict[ColumnKey, str]:
    """Return the union of the columns of `frames`, each in its first spelling."""
    header: dict[ColumnKey, str] = {}
    for frame in frames:
        for key, name in zip(list_column_keys(frame.columns), frame.columns, strict=True):
            header.setdefault(key, str(name).strip())
    return header


def align_frames(frames: Sequence[pd.DataFrame], header: dict[ColumnKey, str]) -> pd.DataFrame:
    """Concatenate `frames` under `header`. A column that a frame lacks is empty in its rows."""
    indices = {key: index for index, key in enumerate(header)}
    if len(frames) == 1 and list_column_keys(frames[0].columns) == list(header):
        return frames[0].set_axis(list(header.values()), axis=1)
    aligned = []
    for frame in frames:
        keys = list_column_keys(frame.columns)
        positions = [position for position, key in enumerate(keys) if key in indices]
        part = frame.iloc[:, positions].set_axis([indices[keys[p]] for p in positions], axis=1)
        # A missing value would convert integers to floats, which cannot hold a long id.
        is_text = part.dtypes.map(lambda dtype: isinstance(dtype, pd.StringDtype))
        aligned.append(part.astype(dict.fromkeys(part.columns[~is_text.astype(bool)], object)))
    joined = pd.concat(aligned, ignore_index=True).reindex(columns=range(len(header)))
    return joined.set_axis(list(header.values()), axis=1)
