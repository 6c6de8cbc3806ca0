"""Texts read a part at a time, so that memory stays bounded: here, on each core, or on Dask."""

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import chain, islice, starmap
from typing import Any

import pandas as pd

from diatom import progress
from diatom.corpus.texts import as_column, as_text
from diatom.errors import DiatomError, describe

type Work[T] = Callable[[list[str]], T]

_PART = 400_000  # characters
_LEAST = 20  # characters that a text counts as, so that a part of empty texts ends too
_WORTH_PROCESSES = 8  # parts; with fewer, starting them takes longer than it saves
_AHEAD = 2  # parts given out for each worker, so that none waits for its next
_held: Any = None  # in one of this machine's workers, the work


def in_parts[T](
    work: Work[T], texts: Iterable[Any], *, processes: bool = False, scheduler: str = ""
) -> Iterator[tuple[int, T]]:
    """The position of each part's first text, and what `work` gives for the part, in order.

    There is always a part, though it may be empty. processes: `work` keeps to one core by itself,
    so many parts are shared among processes. scheduler: the address of a Dask scheduler.
    """
    cells = as_column(texts)
    counted, parts = partial(_counted, work), _cut(cells)
    if scheduler:
        results = _on_dask(counted, parts, scheduler)
    else:
        results = _on_each_core(counted, parts) if processes else map(counted, parts)
    with progress.bar("Reading", len(cells) if isinstance(cells, Sized) else None, "text") as bar:
        first = 0
        for size, result in results:
            bar.update(size)
            yield first, result
            first += size


def joined(tables: Iterable[tuple[int, pd.DataFrame]]) -> pd.DataFrame:
    """The parts' tables as one, whose text_index counts through all the texts."""
    return pd.concat(starmap(shifted, tables), ignore_index=True)


def shifted(first: int, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(text_index=table["text_index"] + first)


def _counted[T](work: Work[T], part: list[str]) -> tuple[int, T]:
    return len(part), work(part)


def _cut(cells: Iterable[Any]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for text in map(as_text, cells):
        if size >= _PART:
            yield part
            part, size = [], 0
        part.append(text)
        size += max(len(text), _LEAST)
    yield part


def _ahead[T](futures: Iterable[T], workers: int) -> Iterator[T]:
    """`futures`, each once a few later ones have been started too."""
    waiting: deque[T] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > _AHEAD * workers:
            yield waiting.popleft()
    yield from waiting


def _on_each_core[T](work: Work[T], parts: Iterator[list[str]]) -> Iterator[T]:
    opening = list(islice(parts, _WORTH_PROCESSES))
    if len(opening) < _WORTH_PROCESSES or (cores := _cores()) == 1:
        yield from map(work, chain(opening, parts))
        return
    from loky import ProcessPoolExecutor  # whose workers do not run the user's script again

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    pool = ProcessPoolExecutor(cores, initializer=_hold, initargs=(work,), env=one_thread)
    try:
        for future in _ahead((pool.submit(_do, part) for part in chain(opening, parts)), cores):
            yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _cores() -> int:
    """Those that this process may use. A worker of Dask or of joblib is held to its share."""
    from multiprocessing import current_process

    from loky import cpu_count

    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if current_process().daemon:  # which may start no process
        return 1
    return min(cpu_count(), max(int(allowed), 1)) if allowed.isdecimal() else cpu_count()


def _hold(work: Work[Any]) -> None:
    global _held
    _held = work


def _do(part: list[str]) -> Any:
    return _held(part)


def _on_dask[T](work: Work[T], parts: Iterator[list[str]], scheduler: str) -> Iterator[T]:
    from diatom.scheduler import connect

    with connect(scheduler) as client:
        # As a task, the model is sent once, and Dask makes it again if it is lost with a worker.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its size
            held = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        futures = (client.submit(_call, held, pickle.dumps(part), pure=False) for part in parts)
        for future in _ahead(futures, max(sum(client.nthreads().values()), 1)):
            try:
                result = future.result()
            except Exception as error:
                raise DiatomError(
                    f"The cluster could not read the reviews ({describe(error)}). Its scheduler "
                    "and its workers need this version of diatom-kit, and 1 GB for each thread."
                ) from error
            yield result


def _call[T](work: Work[T], part: bytes) -> T:
    """The texts come packed, or Dask would look at each one for the name of a task."""
    return work(pickle.loads(part))
