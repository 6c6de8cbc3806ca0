"""What the benchmarks share: a clock, a child process's cost, and Markdown tables."""

import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

_WATCH = 0.2  # seconds between two looks at the memory


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the peak resident memory of the process and its children together
    output: str


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def child(*command: Any, may_fail: bool = False, weighed: bool = False, **variables: str) -> Cost:
    """Run a program of this environment, such as python or diatom, or one by its whole path.

    Its memory is only watched if it is `weighed`, since that takes a little of a core.
    """
    words = [str(Path(sys.executable).parent / command[0]), *map(str, command[1:])]
    peak, has_ended, began = 0, threading.Event(), time.perf_counter()
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = psutil.Popen(words, env=os.environ | variables, **pipes)

    def watch() -> None:
        nonlocal peak
        while weighed and not has_ended.wait(_WATCH):
            with suppress(psutil.Error):  # one of them has just ended
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    output, errors = process.communicate()
    has_ended.set()
    if process.returncode and not may_fail:
        raise RuntimeError(errors[-2000:])
    return Cost(time.perf_counter() - began, peak / 1e9, output)


def table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print each row as soon as it is measured."""
    names = list(header)
    print("", _line(names), "|---" * len(names) + "|", sep="\n")
    for row in rows:
        print(_line(row), flush=True)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    return f"{os.cpu_count()} cores of {processor}, Python {platform.python_version()}"


def _line(cells: Iterable[Any]) -> str:
    texts = (f"{c:.3f}" if isinstance(c, float) else "" if c is None else str(c) for c in cells)
    return f"| {' | '.join(texts)} |"
