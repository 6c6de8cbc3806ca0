"""The files that a directory or a glob pattern stands for."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from diatom.errors import DiatomError
from diatom.storage.files import PathLike
from diatom.storage.results import is_output

# Files of the operating system or of Office, which are never input.
_HIDDEN_PREFIXES = (".", "~$", "__MACOSX")


def is_glob_pattern(path: PathLike) -> bool:
    """Return whether `path` has a wildcard and is not the name of an existing file."""
    return bool(re.search(r"[*?[]", str(path))) and not Path(path).expanduser().exists()


def expand_glob_pattern(pattern: PathLike) -> list[Path]:
    """Return the files that match `pattern`, in natural order. Raise if there is none.

    A wildcard for directories may also match an output directory, whose results are excluded.
    """
    path = Path(pattern).expanduser()
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not (files := sort_naturally(m for m in matches if m.is_file() and is_visible(m))):
        raise DiatomError(f"No file matches the pattern {pattern}. Check the path.")
    return exclude_outputs(files) if is_glob_pattern(path.parent) or path.name == "**" else files


def list_visible_files(directory: Path) -> list[Path]:
    """Return the files under `directory`, in natural order, except under hidden names."""
    files = []
    for parent, directory_names, file_names in directory.walk():
        directory_names[:] = [name for name in directory_names if is_visible(parent / name)]
        files += [parent / name for name in file_names]
    return sort_naturally(file for file in files if file.is_file() and is_visible(file))


def exclude_outputs(files: list[Path]) -> list[Path]:
    """Return the `files` that are not the kit's results, or all of them if every one is."""
    return [file for file in files if not is_output(file)] or files


def is_visible(path: Path) -> bool:
    return not path.name.startswith(_HIDDEN_PREFIXES)


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort `paths` so that page2 precedes page10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
