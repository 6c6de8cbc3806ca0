"""Expanding a path, a directory or a glob pattern into table files."""

from collections.abc import Sequence
from pathlib import Path

from diatom.errors import DiatomError
from diatom.storage import PathLike, patterns

_COMPRESSION_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".snappy", ".tar"}
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers")
_TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".zip"),
    *(*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, *UNSUPPORTED_SUFFIXES),
}


def get_format_suffix(path: Path) -> str:
    """Return the last suffix of `path` that is not a compression: ".csv" for "a.CSV.gz"."""
    suffixes = (suffix.lower() for suffix in reversed(path.suffixes))
    return next((suffix for suffix in suffixes if suffix not in _COMPRESSION_SUFFIXES), "")


def expand_path(entry: PathLike, notes: list[str]) -> list[Path]:
    """Return the table files that `entry` names, in natural order, and note any that are skipped.

    A Parquet dataset counts as one file.
    """
    path = Path(entry).expanduser()
    if patterns.is_glob_pattern(path):
        return select_table_files(patterns.expand_glob_pattern(path), path.name, notes)
    if not path.is_dir() or _is_parquet_dataset(path):
        return [path]
    files = patterns.exclude_outputs(patterns.list_visible_files(path))
    top_files = [file for file in files if file.parent == path]
    if not any(get_format_suffix(file) in _TABLE_SUFFIXES for file in top_files):
        return select_table_files(files, path.resolve().name, notes)
    if subdirectories := {path / f.relative_to(path).parts[0] for f in files if f.parent != path}:
        notes.append(
            f"{path.resolve().name}: left out the subdirectories "
            f"{format_names(sorted(subdirectories))}. A pattern such as **/*.csv includes them."
        )
    return select_table_files(top_files, path.resolve().name, notes)


def select_table_files(files: list[Path], source_name: str, notes: list[str]) -> list[Path]:
    """Return the `files` with a table's suffix, or all of them if none has one."""
    if not files:
        raise DiatomError(f"{source_name} contains no files. Check the path.")
    tables = [file for file in files if get_format_suffix(file) in _TABLE_SUFFIXES] or files
    if skipped := sorted(set(files) - set(tables)):
        notes.append(f"{source_name}: left out {format_names(skipped)}, not named as tables are.")
    return tables


def format_names(paths: Sequence[Path], max_count: int = 3) -> str:
    names = ", ".join(path.name for path in paths[:max_count])
    return f"{names} and {len(paths) - max_count:,} more" if len(paths) > max_count else names


def _is_parquet_dataset(directory: Path) -> bool:
    is_partitioned = any(directory.glob("*=*/**/*.parquet"))
    return is_partitioned or get_format_suffix(directory) in PARQUET_SUFFIXES
