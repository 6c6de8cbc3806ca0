"""Nested records as a flat table: a row for each review, and a column for each field path."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import column_names
from diatom.corpus.column_names import normalize_name
from diatom.corpus.files import check_columns
from diatom.corpus.headers import Known, Rank
from diatom.errors import DiatomError

type Record = dict[str, Any]

_MAX_DEPTH = 5
_SAMPLE_RECORD_COUNT = 1000  # records that determine which field holds the reviews
_MAX_OBJECT_KEY_COUNT = 200  # an object with more keys is a mapping of data, and stays one cell
# Each nested review gets a copy of its container's fields, so their size is bounded.
_MAX_INHERITED_LENGTH, _MAX_INHERITED_CELL_COUNT = 500, 20_000_000
_NAMES_ENTITY = re.compile(
    rf"(?:{column_names.ITEM_WORDS}|{column_names.PERSON_WORDS})(?:id|name|title)?"
    rf"|asin|split|{column_names.CONTAINER_PREFIX}\w+"
)


def expand_records(
    records: Iterator[Record], known: Known, source_name: str, depth: int = 0
) -> Iterator[Record]:
    """Yield `records`, or if they contain lists of reviews, those with their container's fields."""
    sample = list(islice(records, 1))
    fields = [field for record in sample for field in _flatten(record)]
    has_list = any(isinstance(value, list | np.ndarray) for _, value in fields)
    has_text = any(isinstance(value, str) and known(path) > Rank.OPTIONAL for path, value in fields)
    if has_list or not has_text:  # the first container may have no reviews
        sample += islice(records, _SAMPLE_RECORD_COUNT)
    records = chain(sample, records)
    if depth < _MAX_DEPTH and (path := find_record_list(sample, known, source_name)):
        children = (child for record in records for child in _explode(record, path, source_name))
        records = expand_records(children, known, source_name, depth + 1)
    yield from records


def find_record_list(sample: list[Record], known: Known, source_name: str) -> str | None:
    """Return the path of the field whose list holds the rows, or None if `sample` are the rows."""
    lists: dict[str, list[Record]] = {}
    scalar_paths: set[str] = set()
    for record in sample:
        for path, value in _flatten(record):
            if _is_record_list(value):
                lists.setdefault(path, []).extend(value[:10])
            elif isinstance(value, str):
                scalar_paths.add(path)
    lists = {p: rows for p, rows in lists.items() if not re.search(column_names.REPLY_WORDS, p)}
    ranks = {
        path: (max(known(path), Rank.OPTIONAL), _has_required_field(rows, known))
        for path, rows in lists.items()
    }
    is_row = any(
        known(path) > Rank.OPTIONAL or path.startswith(column_names.CONTAINER_PREFIX)
        for path in scalar_paths
    )
    if is_row:  # a review may have a list of comments, but not a list of reviews
        ranks = {p: r for p, r in ranks.items() if r[0] > Rank.OPTIONAL and "review" in p.lower()}
    if not ranks:
        return None
    if (best_rank := max(ranks.values())) == (Rank.OPTIONAL, False):
        is_wrapper = len(sample) == len(lists) == 1 and not any(map(known, sample[0]))
        return next(iter(lists)) if is_wrapper else None
    if len(paths := [path for path, rank in ranks.items() if rank == best_rank]) > 1:
        raise DiatomError(
            f"{source_name}: the lists {' and '.join(map(repr, paths))} could each be the table. "
            "Put all the records in one list."
        )
    return paths[0]


def flatten_frame(frame: pd.DataFrame, known: Known, source_name: str) -> pd.DataFrame:
    """Return `frame` with a row for each nested review, and a column for each nested field."""
    nested_indices = [index for index, (_, cells) in enumerate(frame.items()) if _is_nested(cells)]
    if not nested_indices:
        return frame
    if frame.columns.is_unique:
        frame = frame.rename(columns=str)
        sample = frame.head(_SAMPLE_RECORD_COUNT).to_dict("records")
        if find_record_list(sample, known, source_name):
            records = expand_records(iter(frame.to_dict("records")), known, source_name)
            frame = pd.DataFrame(list(records), dtype=object)
    columns = [_flatten_column(str(name), cells) for name, cells in frame.items()]
    check_columns(sum(part.shape[1] for part in columns), source_name)
    return pd.concat(columns, axis=1) if columns else frame


def _is_nested(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.StringDtype):
        return False
    return any(isinstance(cell, dict) or _is_record_list(cell) for cell in cells)


def _flatten_column(name: str, cells: pd.Series) -> pd.DataFrame:
    if _is_nested(cells):
        # A cell with no object, such as null or "", must not become a column beside the fields.
        rows = [dict(_flatten({name: cell})) if _has_value(cell) else {} for cell in cells]
        if len(set().union(*rows)) <= _MAX_OBJECT_KEY_COUNT:
            return pd.DataFrame(rows, cells.index, dtype=object)
    return cells.to_frame(name)


def _has_value(cell: Any) -> bool:
    return len(cell) > 0 if isinstance(cell, str | dict | list | np.ndarray) else not pd.isna(cell)


def _flatten(record: Record, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for field, value in record.items():
        if _is_union_list(value):
            value = {name: member for entry in value for name, member in entry.items()}
        if isinstance(value, dict) and depth < _MAX_DEPTH and len(value) <= _MAX_OBJECT_KEY_COUNT:
            yield from _flatten(value, f"{prefix}{field}.", depth + 1)
        else:
            yield f"{prefix}{field}", value


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list | np.ndarray) and len(value) > 0 and isinstance(value[0], dict)


def _is_union_list(value: Any) -> bool:
    """Return whether `value` is like [{"userComment": {...}}, {"developerComment": {...}}]."""
    if not _is_record_list(value) or not all(isinstance(e, dict) and len(e) == 1 for e in value):
        return False
    members = {name: member for entry in value for name, member in entry.items()}
    is_objects = all(isinstance(member, dict) for member in members.values())
    return is_objects and len(members) == len(value) and "node" not in members


def _has_required_field(records: list[Record], known: Known) -> bool:
    objects = (record for record in records if isinstance(record, dict))
    return any(known(path) > Rank.OPTIONAL for record in objects for path, _ in _flatten(record))


def _explode(record: Record, list_path: str, source_name: str) -> Iterator[Record]:
    fields = dict(_flatten(record))
    children = fields.pop(list_path, None)
    if not isinstance(children, list | np.ndarray):
        return
    if len(fields) * len(children) > _MAX_INHERITED_CELL_COUNT:
        raise DiatomError(
            f"{source_name}: a record has {len(fields):,} fields beside its {len(children):,} "
            "reviews. Delete the fields that you do not need."
        )
    inherited: Record = {
        _name_inherited_field(path): v[:_MAX_INHERITED_LENGTH] if isinstance(v, str) else v
        for path, v in fields.items()
        if not _is_record_list(v)
    } | {_name_inherited_field(path): [] for path, v in fields.items() if _is_record_list(v)}
    for child in children:
        yield inherited | as_record(child, source_name)


def as_record(value: Any, source_name: str) -> Record:
    if not isinstance(value, str | dict):
        raise DiatomError(
            f"{source_name}: every JSON record must be an object with named fields, or a text."
        )
    return {"text": value} if isinstance(value, str) else value


def _name_inherited_field(path: str) -> str:
    """Prefix `path`, so that a place's rating or title is not taken for the review's."""
    if _NAMES_ENTITY.fullmatch(normalize_name(path)):
        return path
    return f"{column_names.CONTAINER_PREFIX}.{path}"
