"""Streams over the public sources' files. Nothing is unpacked to disk, and nothing is executed."""

import ast
import json
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from diatom.corpus.files import LONGEST_TEXT, check_line, lines, opened
from diatom.errors import DiatomError
from diatom.storage import PathLike

_TARS = (".tar", ".tar.gz", ".tgz")


def records(
    path: PathLike, needs: Iterable[str], what: str, member: str = ""
) -> Iterator[dict[str, Any]]:
    """The records of a file with a JSON object, or a Python literal, on each line.

    The first must have one of the fields `needs`, or the file is not `what` it should be. If `path`
    may be a whole download, `member` is the pattern of the file's name in it.
    """
    name, checked = Path(path).name, False
    for number, line in enumerate(_lines(path, member), 1):
        if not line.strip():
            continue
        if not isinstance(record := _parse(line), dict):
            raise DiatomError(
                f"{name}, line {number}: this is not a record of {what}. Give the file as it was "
                "downloaded, or download it again."
            )
        if not checked and not record.keys() & set(needs):
            raise DiatomError(
                f"{name} is not {what}: its records have no {' or '.join(needs)}. Check the files "
                "and their order."
            )
        checked = True
        yield record


def members(path: PathLike, pattern: str) -> Iterator[tuple[re.Match[str], str]]:
    """The match and the text of each file in a folder, tar or zip whose name ends in `pattern`."""
    wanted = re.compile(rf"(?:^|/){pattern}$")
    with opened(path) as source:
        for name, file in _files(source, wanted):
            with file:
                content = file.read(LONGEST_TEXT + 1)
            if len(content) > LONGEST_TEXT:
                raise DiatomError(
                    f"{source.name}: {name} is over {LONGEST_TEXT:,} bytes. Give the download."
                )
            if match := wanted.search(name):
                yield match, content.decode("utf-8-sig")


def _lines(path: PathLike, member: str) -> Iterator[str]:
    """The lines of a file, or of the one called `member` in a folder or an archive."""
    with opened(path) as source:
        if member and (source.is_dir() or source.name.lower().endswith((".zip", *_TARS))):
            for name, file in _files(source, re.compile(rf"(?:^|/){member}$")):
                with file:
                    while line := file.readline(LONGEST_TEXT + 1):
                        check_line(line, LONGEST_TEXT, name)
                        yield line.decode("utf-8-sig")
                return
    yield from lines(path, longest=LONGEST_TEXT)


def _files(source: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, IO[bytes]]]:
    if source.is_dir():
        for file in sorted(source.rglob("*")):
            if wanted.search(file.as_posix()):
                yield file.as_posix(), file.open("rb")
    elif source.suffix.lower() == ".zip":
        with zipfile.ZipFile(source) as zipped:
            for name in zipped.namelist():
                if wanted.search(name):
                    yield name, zipped.open(name)
                elif name.lower().endswith(_TARS) and not Path(name).name.startswith("."):
                    with zipped.open(name) as tar:
                        yield from _tar_files(tar, wanted)
    else:
        with source.open("rb") as tar:
            yield from _tar_files(tar, wanted)


def _tar_files(tar: IO[bytes], wanted: re.Pattern[str]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=tar, mode="r|*") as archive:
        for entry in archive:
            is_wanted = entry.isfile() and wanted.search(entry.name)
            if is_wanted and (file := archive.extractfile(entry)):
                yield entry.name, file


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError, RecursionError:
        try:
            return ast.literal_eval(line.strip())
        except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
            return None
