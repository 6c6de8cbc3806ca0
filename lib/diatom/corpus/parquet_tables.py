"""Parquet, as a file or a folder of them, measured before it is unpacked."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle
from pyarrow import compute, dataset, parquet

from diatom.corpus.files import check_columns, unpacked_limit
from diatom.errors import DiatomError

_CELL = 32  # bytes that a cell takes once read, however small it is in the file
_BUFFER = 2**20
_REPEATING = {"PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"}  # store a text only once


def frames(path: Path, size: int | None) -> Iterator[pd.DataFrame]:
    """The rows, `size` at a time or all at once."""
    if path.is_dir():
        folder = dataset.dataset(path, partitioning="hive")
        _check_size(list(map(Path, folder.files)), path.name)
        if size is None:
            yield pd.read_parquet(path, dtype_backend="numpy_nullable")
        else:
            parts = folder.to_batches(batch_size=size, batch_readahead=0, fragment_readahead=0)
            yield from map(_frame, filter(len, parts) if folder.count_rows() else [folder.head(0)])
        return
    _check_size([path], path.name)
    with get_handle(path, "rb", compression="infer", is_text=False) as source:
        if size is None:
            yield pd.read_parquet(source.handle, dtype_backend="numpy_nullable")
        else:
            file = parquet.ParquetFile(source.handle, buffer_size=_BUFFER, pre_buffer=False)
            parts = file.iter_batches(size) if file.metadata.num_rows else [file.read()]
            yield from map(_frame, parts)


def _frame(rows: Any) -> pd.DataFrame:
    return rows.to_pandas(integer_object_nulls=True)


def _check_size(paths: list[Path], name: str) -> None:
    limit, unpacked = unpacked_limit(sum(path.stat().st_size for path in paths)), 0
    for path in paths:
        with get_handle(path, "rb", compression="infer", is_text=False) as source:
            for size in _sizes(source.handle, limit, name):
                if (unpacked := unpacked + size) > limit:
                    raise DiatomError(
                        f"{name} unpacks to over {limit // 2**20:,} MB, the limit for a file of "
                        "its size. If you trust it, save it as CSV, or give it as a DataFrame."
                    )


def _sizes(source: IO[bytes], limit: int, name: str) -> Iterator[int]:
    """Bytes that add up to the unpacked size: what the file declares, then its repeated texts."""
    metadata = parquet.read_metadata(source)
    check_columns(metadata.num_columns, name)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    repeating = []
    for at, group in enumerate(groups):
        for chunk in map(group.column, range(metadata.num_columns)):
            yield _CELL * max(chunk.num_values, group.num_rows)
            if chunk.physical_type.endswith("BYTE_ARRAY") and _REPEATING & set(chunk.encodings):
                repeating.append((at, chunk))
            else:
                yield chunk.total_uncompressed_size
    # One row of a list may repeat a text without end, so those are measured while still packed.
    lists = [column.path for column in metadata.schema if column.max_repetition_level]
    file = parquet.ParquetFile(
        source, metadata=metadata, read_dictionary=lists, buffer_size=_BUFFER, pre_buffer=False
    )
    for at, chunk in repeating:
        if (longest := max(chunk.total_uncompressed_size, 1)) > limit:  # no text exceeds its chunk
            yield longest
        for rows in file.iter_batches(
            min(limit // longest, 2**16), [at], [chunk.path_in_schema], use_threads=False
        ):
            yield sum(map(_bytes, rows.columns))


def _bytes(cells: Any) -> int:
    if pa.types.is_dictionary(cells.type):
        return compute.sum(compute.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_bytes, cells.flatten()))
    return _bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes
