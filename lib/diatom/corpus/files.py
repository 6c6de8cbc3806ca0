"""Opening a user's file: compressed or not, within limits, and with a plain message on failure."""

import bz2
import codecs
import gzip
import json
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pandas.io.common import get_handle

from diatom.errors import DiatomError
from diatom.storage import PathLike
from diatom.storage.patterns import sort_naturally

LONGEST_TEXT = 10_000_000  # characters in a review, a plot or any other cell
LONGEST_LINE = 100_000_000  # characters; a JSON array may be all on one line
MOST_COLUMNS = 5_000  # room for a sentence encoder's vector beside each review
# An archive may unpack to this many bytes, and this many more for each of its own. Text packs to
# about a third of its size.
_UNPACKED, _UNPACKED_PER_BYTE = 2**28, 100
# The same for a workbook, which takes far longer to parse, byte for byte.
_WORKBOOK, _WORKBOOK_PER_BYTE = 2**25, 50
_STREAMS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_UNREADABLE = (
    *(OSError, EOFError, ValueError, LookupError, ImportError, RuntimeError, SyntaxError),
    *(zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile),
)
_BYTE_ORDER_MARK_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")


class EncodingError(DiatomError):
    """A file cannot be decoded. `without_option` is the message with no advice on `encoding`."""

    without_option = ""

    @classmethod
    def from_bytes(cls, file_name: str, encoding: str, head: bytes) -> Self:
        """`head` is the start of the bytes that failed to decode."""
        cause = f"{file_name} is not {encoding.removesuffix('-sig')} text."
        remedy = 'Save it as UTF-8 with a byte-order mark ("CSV UTF-8" in Excel)'
        likely = {0: "utf-16-be", 1: "utf-16-le"}.get(head.find(0), "cp1252")
        option = f", or name its encoding with the option encoding, as in {likely}"
        error = cls(f"{cause} {remedy}{option if encoding.lower().startswith('utf') else ''}.")
        error.without_option = f"{cause} {remedy}."
        return error


@contextmanager
def opened(path: PathLike, encoding: str = "utf-8") -> Iterator[Path]:
    """Yield the path of a file or folder that is there. A failure to read it names the file."""
    file = Path(path).expanduser()
    if not file.exists():
        where = "" if file.is_absolute() else f" in {Path.cwd()}"
        raise DiatomError(f"There is no file {file}{where}.")
    if not (file.is_file() or file.is_dir()):
        raise DiatomError(f"{file} is a pipe or a device. Save its content as a file.")
    try:
        if file.is_file():
            _check_unpacked(file, file.stat().st_size, file.stat().st_mtime_ns)
        yield file
    except DiatomError:
        raise
    except UnicodeError as error:
        raise EncodingError.from_bytes(
            file.name, encoding, getattr(error, "object", b"")
        ) from error
    except _UNREADABLE as error:
        cause = " ".join(str(error).split())[:160]
        raise DiatomError(
            f"{file.name} cannot be read ({cause}). Check that it is the right file, and whole."
        ) from error


def lines(
    path: PathLike, encoding: str = "utf-8-sig", longest: int = LONGEST_LINE
) -> Generator[str]:
    """The lines of a text file, compressed or not, each with its own ending.

    A byte-order mark overrides `encoding`. A legacy encoding is given once for all the files of a
    run, so under one, mojibake from a UTF-8 file among them is repaired.
    """
    with opened(path) as file, get_handle(file, "rb", compression="infer", is_text=False) as raw:
        declared = json.detect_encoding(raw.handle.read(4))
    encoding = declared if declared in _BYTE_ORDER_MARK_ENCODINGS else encoding
    with (
        opened(path, encoding) as file,
        get_handle(file, "r", compression="infer", encoding=encoding) as text,
    ):
        is_legacy_encoding = not codecs.lookup(encoding).name.startswith("utf")
        while line := text.handle.readline(longest + 1):
            check_line(line, longest, file.name)
            yield _repair_mojibake(line) if is_legacy_encoding and not line.isascii() else line


def _repair_mojibake(line: str) -> str:
    from ftfy import fix_encoding

    return fix_encoding(line)


def check_line(line: str | bytes, longest: int, name: str) -> None:
    if len(line) > longest:
        raise DiatomError(
            f"{name} has a line of over {longest:,} characters. Give a record a line."
        )


@contextmanager
def unzipped(path: Path) -> Iterator[list[Path]]:
    """A zip's files, hidden ones aside, as scratch files. No path in the zip is followed."""
    with opened(path), zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as scratch:
        files = []
        members = {Path(member): member for member in archive.namelist()}
        for number, member in enumerate(map(members.__getitem__, sort_naturally(members))):
            name = member.replace("\\", "/").rpartition("/")[2]
            if name.lower().endswith((".zip", *_STREAMS)):  # each layer would multiply the limit
                raise DiatomError(f"{path.name} holds another archive, {name}. Unpack it first.")
            if name and not name.startswith((".", "~$")):
                files.append(Path(scratch, str(number), Path(name).name))
                files[-1].parent.mkdir()
                with archive.open(member) as packed, files[-1].open("wb") as plain:
                    shutil.copyfileobj(packed, plain)
        yield files


def check_columns(number: int, name: str) -> None:
    if number > MOST_COLUMNS:
        raise DiatomError(
            f"{name} has {number:,} columns, and the limit is {MOST_COLUMNS:,}. Delete those that "
            "you do not need."
        )


def unpacked_limit(size: int) -> int:
    """The bytes that a packed file of `size` bytes may hold."""
    return _UNPACKED + _UNPACKED_PER_BYTE * size


@lru_cache(maxsize=64)
def _check_unpacked(file: Path, size: int, modified: int) -> None:
    """Refuse an archive that unpacks to far more than any real one, before it is parsed."""
    limit, unpacked, suffix = unpacked_limit(size), 0, file.suffix.lower()
    remedy = "unpack it yourself and give the files in it"
    if suffix in (".xlsx", ".xlsm"):
        limit, remedy = _WORKBOOK + _WORKBOOK_PER_BYTE * size, "save its table as CSV"
    if suffix in _STREAMS:
        with _STREAMS[suffix](file) as stream:
            while unpacked <= limit and (block := stream.read(2**22)):
                unpacked += len(block)
    elif suffix in (".zip", ".xlsx", ".xlsm"):
        with zipfile.ZipFile(file) as archive:  # it reads no member past its declared size
            unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > limit:
        raise DiatomError(
            f"{file.name} unpacks to over {limit // 2**20:,} MB, the limit for an archive of its "
            f"size. If you trust it, {remedy}."
        )
