"""The one place where a user's table is read, and its columns are given their roles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import merging, pretokenized
from diatom.corpus.column_names import normalize_name
from diatom.corpus.column_spec import ColumnSpec
from diatom.corpus.columns import Column, Role
from diatom.corpus.files import EncodingError
from diatom.corpus.headers import Rank, TwoHeadersError
from diatom.corpus.merging import SourceName
from diatom.corpus.table_files import Source, TablePart, format_source_name, iter_table_parts
from diatom.corpus.text_fields import TEXT_ROLES, join_text_fields
from diatom.errors import DiatomError, suggest

__all__ = ["Role", "Source", "Table", "read_parts", "read_table"]

_PROSE = ("text", "plot")  # roles whose cells keep their spaces


@dataclass(frozen=True)
class Table:
    """Rows under their role names, as text, and the name of the column behind each role.

    A gap is None, but in the roles text and plot it is an empty text. The text includes the roles
    that are part of it, such as a title.
    used, unused: the columns that have a role, and the others. all_columns: both, in input order.
    notes: what was left out or guessed, in sentences.
    """

    rows: pd.DataFrame
    columns: dict[str, str]
    name: str
    used: list[Column]
    unused: list[Column]
    notes: list[str]
    all_columns: list[Column]


def read_table(
    source: Source,
    roles: Mapping[str, Role],
    columns: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8-sig",
    option: str = "columns",
    hint: str = "",
    name: str = "",
) -> Table:
    """Read CSV, TSV, JSON, Parquet, Excel or a DataFrame, compressed or not, or several of them.

    `columns` names the column for a role, or turns a role off with None; `option` is what
    messages call that argument. A caller with no such option gives a `hint`, the remedy for a
    missing or doubtful column. `name` is what messages call the table.
    """
    [table] = read_parts(source, roles, columns, encoding, option, hint, name, size=None)
    return table


def read_parts(
    source: Source,
    roles: Mapping[str, Role],
    columns: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8-sig",
    option: str = "columns",
    hint: str = "",
    name: str = "",
    size: int | None = 2000,
) -> Iterator[Table]:
    """`read_table` for a file larger than memory: `size` rows at a time.

    The first part settles the roles. A workbook, a JSON array or a DataFrame is held whole.
    """
    spec = ColumnSpec(roles, columns or {}, option, hint)
    for role in spec.chosen.keys() - roles.keys():
        raise DiatomError(f"{option} has no role {role!r}. {suggest(role, roles)}")
    notes: list[str] = []
    name = name or format_source_name(source)
    parts = _select_parts(_iter_parts(source, spec, encoding, notes, size), spec, notes)
    if size is None:
        batches: Iterator[list[TablePart]] = iter([list(parts)])
    else:
        batches = ([part] for part in parts)
    first_batch = next(batches)
    header = merging.merge_headers(part.frame for part in first_batch)
    column_indices: dict[str, list[int]] = {}
    checked_table_names: set[str] = set()
    for batch in chain([first_batch], batches):
        source_name = _name_source(name, batch)
        frame = merging.align_frames([part.frame for part in batch], header)
        given = _build_columns(frame, source_name, spec) + _build_origin_columns(batch, source_name)
        if not column_indices:
            assigned = spec.assign(given, name)
            column_indices = {role: list(map(given.index, cs)) for role, cs in assigned.items()}
            if frame.empty:
                raise DiatomError(f"{name} has no rows.")
        keys = list(header)
        keys_by_role = {
            role: {keys[index] for index in indices}
            for role, indices in column_indices.items()
            if max(indices) < len(keys)
        }
        assigned = {role: [given[i] for i in indices] for role, indices in column_indices.items()}
        names = {role: "+".join(column.name for column in cs) for role, cs in assigned.items()}
        for part in batch:
            # JSON records need not share their fields, so a table's first part stands for it.
            if part.table_name not in checked_table_names:
                checked_table_names.add(part.table_name)
                _check_role_columns(part, keys_by_role, names, spec, notes)
        used = list(chain.from_iterable(assigned.values()))
        unused = [column for column in given if column not in used]
        yield Table(_build_rows(assigned, spec), names, source_name, used, unused, notes, given)


def _iter_parts(
    source: Source, spec: ColumnSpec, encoding: str, notes: list[str], size: int | None
) -> Iterator[TablePart]:
    try:
        yield from iter_table_parts(source, spec.known, encoding, notes, size)
    except TwoHeadersError as error:
        if spec.hint or spec.required_role in spec.chosen:
            raise
        remedy = spec.remedy(
            spec.required_role, error.column, "Or name a column of the one you mean"
        )
        raise DiatomError(f"{error} {remedy}") from None
    except EncodingError as error:
        if spec.hint or spec.option != "columns":  # the option encoding would apply to the reviews
            raise DiatomError(error.without_option) from None
        raise


def _select_parts(
    parts: Iterable[TablePart], spec: ColumnSpec, notes: list[str]
) -> Iterator[TablePart]:
    """Skip empty tables, and the files of a directory that lack the required columns."""
    skipped: list[TablePart] = []
    accepted_headers: set[frozenset[merging.ColumnKey]] = set()
    for part in parts:
        header = frozenset(merging.list_column_keys(part.frame.columns))
        is_skipped = part.frame.empty or any(part.table_name == p.table_name for p in skipped)
        if part.is_discovered and not is_skipped and header not in accepted_headers:
            is_skipped = not _list_required_candidates(part, spec)
        if not is_skipped:
            accepted_headers.add(header)
            yield part
        elif not any(part.table_name == other.table_name for other in skipped):
            skipped.append(part)
    if not accepted_headers:  # the first table then raises the error that fits it
        yield from skipped[:1]
        return
    for part in skipped:
        if len(part.frame) and frozenset(merging.list_column_keys(part.frame)) in accepted_headers:
            yield part  # its own cells were too few to show the required column
        else:
            cause = "rows" if part.frame.empty else f"column for the {spec.required_role}"
            notes.append(f"{part.table_name} has no {cause}, and is left out.")


def _list_required_candidates(part: TablePart, spec: ColumnSpec) -> list[str]:
    """Return the names of the table's own columns that could fill the required role."""
    columns = _build_columns(part.frame, part.table_name, spec)
    chosen = [column for column in columns if spec.known(column.name) == Rank.CHOSEN]
    return [column.name for column in chosen or spec.find_required_candidates(columns)]


def _check_role_columns(
    part: TablePart,
    keys_by_role: Mapping[str, set[merging.ColumnKey]],
    names: Mapping[str, str],
    spec: ColumnSpec,
    notes: list[str],
) -> None:
    """Raise if `part` lacks the joined table's required column, and note other missing ones."""
    keys = set(merging.list_column_keys(part.frame.columns))
    missing_roles = [role for role, role_keys in keys_by_role.items() if keys.isdisjoint(role_keys)]
    for role in missing_roles:
        has_replacement = any(
            spec.roles[other].replaces == role for other in keys_by_role.keys() - missing_roles
        )
        cause = f"{part.table_name} has no column {names[role]!r}"
        if spec.roles[role].required and not has_replacement:
            remedy = "Give the tables the same column names."
            if not spec.hint and (own_names := _list_required_candidates(part, spec)):
                remedy = spec.remedy(role, f"{names[role]}+{own_names[0]}", "Name both")
            raise DiatomError(f"{cause}, which holds the {role} in the other tables. {remedy}")
        notes.append(f"{cause}, so its rows have no {role}.")


def _name_source(name: str, parts: Sequence[TablePart]) -> str:
    if len(parts) == 1:
        return name
    first_rows = list(accumulate((len(part.frame) for part in parts[:-1]), initial=0))
    return SourceName.from_tables(name, [part.table_name for part in parts], first_rows)


def _build_columns(frame: pd.DataFrame, source_name: str, spec: ColumnSpec) -> list[Column]:
    """Lists become texts: tokens in a column that may be the prose, and lines in pros or cons."""
    columns = []
    for label, cells in frame.items():
        name = str(label).strip()
        key = normalize_name(name)
        may_be_prose = any(
            spec.roles[role].step(key) is not None
            or normalize_name(spec.chosen.get(role) or "") == key
            for role in spec.roles.keys() & _PROSE
        )
        has_tokens = may_be_prose and pretokenized.holds_tokens(cells)
        if has_tokens:
            cells = pretokenized.joined(cells)
        elif cells.dtype == object and any(
            role.replaces and role.step(key) is not None for role in spec.roles.values()
        ):
            cells = cells.map(_join_list_entries)
        columns.append(Column(name, cells, source_name, has_tokens))
    return columns


def _join_list_entries(cell: Any) -> Any:
    is_list = isinstance(cell, list | np.ndarray) and all(isinstance(entry, str) for entry in cell)
    return "\n".join(cell) if is_list else cell


def _build_origin_columns(parts: Sequence[TablePart], source_name: str) -> list[Column]:
    """Return the columns file and sheet, where they vary, for use as an item or a group."""
    names = {"file": [p.file_name for p in parts], "sheet": [p.sheet_name for p in parts]}
    taken = {normalize_name(str(name)) for part in parts for name in part.frame}
    row_counts = [len(part.frame) for part in parts]
    return [
        Column(
            name,
            pd.Series(np.repeat(np.array(values, object), row_counts)),
            source_name,
            is_synthetic=True,
        )
        for name, values in names.items()
        if len(set(values)) > 1 and name not in taken
    ]


def _build_rows(assigned: Mapping[str, list[Column]], spec: ColumnSpec) -> pd.DataFrame:
    for role, columns in assigned.items():
        for column in columns:
            column.check(role)
    is_review_text = any(role.replaces == "text" for role in spec.roles.values())
    cells = {}
    for role in spec.roles:
        if is_review_text and role == "text":
            cells[role] = join_text_fields(assigned)
        elif role in assigned and not (is_review_text and role in TEXT_ROLES):
            cells[role] = _join_columns(assigned[role], role)
    return pd.DataFrame(cells)


def _join_columns(columns: list[Column], role: str) -> pd.Series:
    """Return the cells for `role`. Prose is joined as paragraphs, and a date's parts by spaces."""
    first, *others = columns
    if role in _PROSE:
        texts = first.texts
        for column in others:
            texts = (texts + "\n\n" + column.texts).str.strip()
        return texts
    if not others:
        return first.values
    rows = [list(filter(None, row)) for row in zip(*(c.values for c in columns), strict=True)]
    if role != "date" and max(map(len, rows), default=0) > 1:
        raise DiatomError(
            f"{' and '.join(repr(column.name) for column in columns)} are filled in the same rows, "
            f"so they cannot be joined with +. Name one as the {role}."
        )
    return pd.Series([" ".join(row) or None for row in rows], dtype=object)
