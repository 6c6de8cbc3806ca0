"""Where the kit keeps things, its locks, and how it writes and reads a single file."""

import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from diatom.errors import DiatomError

PathLike = str | os.PathLike[str]

#: Names work in progress. It holds reviews, so it is never hidden: whoever kills it sees the rest.
UNFINISHED = "diatom-unfinished"


def cache_dir(name: str) -> Path:
    """A folder in the user's cache, which the DIATOM_CACHE variable moves."""
    folder = Path(os.environ.get("DIATOM_CACHE") or user_cache_path("diatom-kit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def shipped(relative: str) -> Path:
    """A file or folder from the project's top level, whether in a wheel or a checkout."""
    package = Path(__file__).parents[1]
    root = package / "shipped" if (package / "shipped").is_dir() else package.parents[1]
    return root / relative


@contextmanager
def lock(folder: PathLike) -> Iterator[None]:
    """Hold `folder` against other processes and threads. It is made if missing, for that time.

    The lock is on the folder itself, so it needs no right to write, and no setting can part it.
    """
    path = Path(folder)
    is_new = not path.exists()
    with _held(path):
        try:
            yield
        finally:
            if is_new:
                with suppress(OSError):  # it stays if it holds something
                    path.rmdir()


@contextmanager
def replace_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffixes; it becomes `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f"{UNFINISHED}-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        flush(scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: PathLike, kind: str, version: int, body: Mapping[str, Any]) -> None:
    """Write `body` atomically, under the name and version of its format."""
    content = {"format": f"diatom-{kind}", "format_version": version, **body}
    with replace_file(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Read what `write_json` wrote, refusing a format newer than `version`."""
    file = Path(path)
    if not file.is_file():
        raise DiatomError(f"{file.parent} holds no saved {kind}: {file.name} is missing.")
    with damage_reported(file):
        content = json.loads(file.read_text("utf-8"))
        if content["format"] != f"diatom-{kind}":
            raise DiatomError(f"{file} is a {content['format']} file, not a {kind}.")
        if content["format_version"] > version:
            raise DiatomError(
                f"{file} has format version {content['format_version']}, and this diatom-kit "
                f"reads up to {version}. Upgrade diatom-kit."
            )
    return content


def digest(path: PathLike) -> str:
    """The SHA-256 of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_key(*parts: Any) -> str:
    """Return a short hash of JSON-serializable `parts`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@cache
def compute_code_key() -> str:
    """Return a hash of the library's files, so that no result is reused across changes to them."""
    package = Path(__file__).parents[1]
    names = (name for name in files_under(package) if "__pycache__" not in name)
    return compute_key([(name, digest(package / name)) for name in names])


def files_under(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def checksums(folder: Path) -> dict[str, str]:
    return {name: digest(folder / name) for name in files_under(folder)}


def verify(folder: Path, expected: Mapping[str, str]) -> None:
    """Raise, for `damage_reported`, if a file has changed since `checksums` read it."""
    for name, checksum in expected.items():
        if Path(name).name != name or digest(folder / name) != checksum:
            raise OSError(f"{name} has changed since it was saved")


@contextmanager
def damage_reported(path: PathLike) -> Iterator[None]:
    """Turn any failure to parse one of the kit's own files into a message that names it."""
    try:
        yield
    except DiatomError, MemoryError, ImportError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise DiatomError(
            f"{path} is damaged ({cause}). Restore it from a copy, or make it again."
        ) from error


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":  # which cannot lock a folder
        from filelock import FileLock

        key = compute_key(str(folder.resolve()))
        with FileLock(user_cache_path("diatom-kit") / "locks" / key):
            folder.mkdir(parents=True, exist_ok=True)
            yield
        return
    import fcntl

    while True:  # again, if the last holder removed the folder
        folder.mkdir(parents=True, exist_ok=True)
        try:
            handle = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            if folder.exists() and os.path.samestat(os.fstat(handle), folder.stat()):
                yield
                return
        finally:
            fcntl.flock(handle, fcntl.LOCK_UN)  # a forked child may share the handle
            os.close(handle)
