"""Writing results so that neither a crash nor a second run loses anything.

A folder's list, .diatom-files.json, has the hash of each file that the kit wrote there. Only a file
that still has its hash is ever replaced or removed.
"""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from diatom.errors import DiatomError
from diatom.storage.files import (
    UNFINISHED,
    PathLike,
    checksums,
    digest,
    files_under,
    flush,
    lock,
    read_json,
    replace_file,
    write_json,
)

#: The kind of directory whose files the kit writes as input for a later run.
SOURCE_KIND = "source"
_LIST, _LIST_VERSION = ".diatom-files.json", 2
_DEEPEST = 3  # folders between a list and its file, as in other_seeds/1/model.json
_READY = "diatom-finished"  # a set of files that is committed, and on its way into place
_HIDDEN_STAGING, _HIDDEN_READY = ".diatom-staging", ".diatom-ready"  # beside a version 1 list


@contextmanager
def replace_result(path: PathLike, keeper: Path | None = None) -> Iterator[Path]:
    """`replace_file` for a file that a user may own or edit, which is then refused.

    keeper: a folder elsewhere whose list has the file, to leave no list beside it.
    """
    target = Path(path).absolute()
    folder, name = (keeper, str(target)) if keeper else _listing(target)
    if UNFINISHED in target.parts:  # `replace_folder` checks and lists it
        with replace_file(target) as scratch:
            yield scratch
        return
    with lock(folder):
        for left in target.parent.glob(f"{UNFINISHED}-{'?' * 8}-{glob.escape(target.name)}"):
            left.unlink()
        with replace_file(target) as scratch:
            yield scratch
            _check(folder, [name])
        record(folder, [name])


@contextmanager
def replace_folder(
    folder: PathLike, kind: str, writes: Iterable[str] = (), accepted: Mapping[str, str] = {}
) -> Iterator[Path]:
    """Yield an empty folder whose files replace the kit's in `folder` if the block succeeds.

    One rename commits the whole set. If the process dies while the files then move into place,
    the next reader or writer finishes the move. Files that the kit did not write are left alone.

    writes: patterns of the files to come, so that one in their way is refused before the work.
    accepted: the hashes of edited files that may be replaced, as the block carries their edits on.
    """
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise DiatomError(f"{target} is a file. Give a folder for the {kind}.")
    with lock(target):
        _recover(target)
        held = _list(target)
        if held["files"] and held["kind"] != kind:
            raise DiatomError(f"{target} holds a {held['kind']}. Give the {kind} its own folder.")
        _check(target, [*held["files"], *_matches(target, writes)], accepted)
        staging = target / UNFINISHED
        staging.mkdir()
        try:
            yield staging
            hashes = checksums(staging)
            _check(target, [*held["files"], *hashes], accepted)
            write_json(staging / _LIST, "files", _LIST_VERSION, {"kind": kind, "files": hashes})
            for name in hashes:
                flush(staging / name)
            staging.rename(target / _READY)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _recover(target)


@contextmanager
def open_folder(folder: PathLike) -> Iterator[Path]:
    """Yield a folder that `replace_folder` wrote, whole and safe from writers."""
    if not (path := Path(folder)).is_dir():
        yield path
        return
    with lock(path):
        _recover(path)
        yield path


def destination(folder: Path) -> Path:
    """Where files written in `folder` end up: elsewhere, if `replace_folder` yielded it."""
    return folder.parent if folder.name == UNFINISHED else folder


def check_results(folder: Path, writes: Iterable[str], accepted: Mapping[str, str] = {}) -> None:
    """Refuse now what `replace_result` or a `save` would refuse later, by patterns of names."""
    for name in _matches(folder, writes):
        if not _has_hash(folder / name, accepted.get(name)):
            _check_folders(folder, name)
            keeper, listed = _listing((folder / name).absolute())
            _check(keeper, [listed])


def remove_results(folder: Path, pattern: str) -> list[str]:
    """Remove the kit's unchanged files that match `pattern`, and return their names."""
    with lock(folder):
        files = [file for file in folder.absolute().glob(pattern) if file.is_file()]
        files = [file for file in files if is_unchanged(*_listing(file))]
        for file in files:
            _remove(file, folder.absolute())
    return [file.relative_to(folder.absolute()).as_posix() for file in files]


def adopt_results(output_directory: Path, names: Iterable[str]) -> None:
    """List the files `names` as the kit's own, unless `replace_folder` is going to list them."""
    if destination(output_directory) == output_directory:
        with lock(output_directory):
            record(output_directory, names)


def record(folder: Path, names: Iterable[str]) -> None:
    """List these files in `folder`, whose lock is held, as the kit's own as they are now."""
    held = _list(folder)
    files = held["files"] | {name: digest(folder / name) for name in names}
    write_json(folder / _LIST, "files", _LIST_VERSION, {"kind": held["kind"], "files": files})


def listed(folder: Path) -> list[str]:
    """The files that the kit wrote in `folder`, with the list itself."""
    return [*_list(folder)["files"], _LIST]


def is_unchanged(folder: Path, name: str) -> bool:
    """Whether the list in `folder` has this file as it is now."""
    return _has_hash(folder / name, _list(folder)["files"].get(name))


def is_output(file: Path) -> bool:
    """Return whether the kit wrote `file` as a result, even if it has been edited since."""
    if {UNFINISHED, _READY} & set(file.parts):
        return True
    manifest_directory, name = _listing(file.absolute())
    manifest = _list(manifest_directory)
    return name in manifest["files"] and manifest["kind"] != SOURCE_KIND


def _list(folder: Path) -> dict[str, Any]:
    if not (folder / _LIST).exists():
        return {"kind": "set of notebooks' results", "files": {}}
    held = read_json(folder / _LIST, "files", _LIST_VERSION)
    return held if held["format_version"] > 1 else held | {"files": _hashed(folder, held["files"])}


def _hashed(folder: Path, names: list[str]) -> dict[str, str | None]:
    """Hashes for a version 1 list, which has only names. A file that may have changed gets none.

    The list was written last, so a newer file has changed. So has one whose size differs from the
    record of a report's steps, which tells even in a copy of the folder.
    """
    written, steps = (folder / _LIST).stat(), folder / ".steps/steps.json"
    sizes: dict[str, int] = {}
    for step in read_json(steps, "steps", 1)["steps"].values() if steps.exists() else ():
        sizes |= {name: int(stamp.split()[0]) for name, stamp in step["files"].items()}
    found = {name: (folder / name).stat() for name in names if (folder / name).is_file()}
    return {
        name: digest(folder / name)
        if now.st_mtime_ns <= written.st_mtime_ns and now.st_size == sizes.get(name, now.st_size)
        else None
        for name, now in found.items()
    }


def _listing(file: Path) -> tuple[Path, str]:
    """The outermost folder whose list has `file`, or else its own, and the file's name there."""
    for folder in reversed(file.parents[:_DEEPEST]):
        if (name := file.relative_to(folder).as_posix()) in _list(folder)["files"]:
            return folder, name
    return file.parent, file.name


def _matches(folder: Path, patterns: Iterable[str]) -> list[str]:
    """Each pattern, which may be a plain name, and the names in `folder` that fit it."""
    fits = {pattern: folder.glob(pattern) for pattern in patterns}
    return [*fits, *(p.relative_to(folder).as_posix() for paths in fits.values() for p in paths)]


def _has_hash(file: Path, *hashes: str | None) -> bool:
    return any(hashes) and file.is_file() and digest(file) in hashes


def _check(folder: Path, names: Iterable[str], accepted: Mapping[str, str] = {}) -> None:
    """Refuse if writing one of `names` would lose something of the user's, or cannot be done."""
    hashes = _list(folder)["files"]
    for name in sorted(set(names)):
        _check_folders(folder, name)
        file = folder / name
        if file.name == _LIST or not os.path.lexists(file):
            continue
        if not _has_hash(file, hashes.get(name), accepted.get(name)):
            fault = "has changed since diatom-kit wrote it"
            if name not in hashes:
                fault = "was not written by diatom-kit, as far as it has a record"
            raise DiatomError(
                f"{file} {fault}, so it will not be overwritten. Move or delete it, or choose "
                "another folder."
            )


def _check_folders(folder: Path, name: str) -> None:
    for parent in Path(name).parents:
        if os.path.lexists(place := folder / parent) and not place.is_dir():
            raise DiatomError(
                f"{place} is a file, where a folder of that name is needed. Move it, or choose "
                "another folder."
            )


def _remove(file: Path, folder: Path) -> None:
    """Remove a file inside `folder`, and the folders between them that this empties."""
    if file.resolve().is_relative_to(folder.resolve()):
        file.unlink(missing_ok=True)
        with suppress(OSError):  # it stops at the first that holds something
            for parent in file.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def _recover(folder: Path) -> None:
    """Move a committed set of files into place, and clear away any that was never committed."""
    for ready in (folder / _HIDDEN_READY, folder / _READY):
        if (ready / _LIST).exists():
            coming = set(read_json(ready / _LIST, "files", _LIST_VERSION)["files"])
            for name, known in _list(folder)["files"].items():
                if name not in coming and _has_hash(folder / name, known):
                    _remove(folder / name, folder)
            for name in sorted(files_under(ready), key=lambda name: name == _LIST):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).replace(folder / name)
    for name in (UNFINISHED, _READY, _HIDDEN_STAGING, _HIDDEN_READY):
        shutil.rmtree(folder / name, ignore_errors=True)
