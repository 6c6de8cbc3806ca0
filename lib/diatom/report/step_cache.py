"""What each step of a report wrote, so that the next run can skip the steps that it repeats."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from diatom import storage
from diatom.errors import DiatomError
from diatom.report import records

FORMAT_VERSION = 1
_FOLDER = ".steps"


class StepCache:
    """Steps are taken in order: `take` each one, and `record` it if it had to be run.

    A step's key covers the code, its notebook, the settings, files and models of its
    `records.Record`, and every step before it. Its files are taken from `earlier` only if they are
    unmodified.
    """

    def __init__(self, earlier: Path, staging: Path, versions: str) -> None:
        self.earlier, self.staging = earlier, staging
        self.key = storage.compute_key(versions, storage.compute_code_key())
        self.steps: dict[str, Any] = {}
        self.held: dict[str, Any] = {}
        self.files: dict[str, str] = {}
        self.language = "en"
        with suppress(DiatomError):  # without a record that can be read, every step is run
            self.held = storage.read_json(self._file(earlier), "steps", FORMAT_VERSION)["steps"]
        (staging / _FOLDER).mkdir()

    def take(
        self, notebook: Path, parameters: Mapping[str, Any], writes: list[str]
    ) -> dict[str, Any] | None:
        """Copy the step's files and return what `record` was given, or None if it must be run."""
        # A grid has a cache of its own, and must be free to try a failed fit again.
        is_grid = "workers" in parameters
        self.language = parameters.get("language", self.language)
        inputs = is_grid or [
            list(records.compute_file_keys(self.staging, parameters.values(), writes).values()),
            records.resolve_models(parameters, self.language),
        ]
        self.key = storage.compute_key(self.key, storage.digest(notebook), parameters, inputs)
        step = None if is_grid else self.held.get(self.key)
        sources = {n: self._find(n, stamp) for n, stamp in step["files"].items()} if step else {}
        if step is None or None in sources.values():
            self.held = {}
            return None
        for name, source in sources.items():
            (self.staging / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).unlink(missing_ok=True)
            shutil.copy2(str(source), self.staging / name)
        self.record(step["page"])
        return step["page"]

    def record(self, page: dict[str, Any]) -> None:
        before, self.files = self.files, self._stamps()
        written = {name: stamp for name, stamp in self.files.items() if before.get(name) != stamp}
        self.steps[self.key] = {"files": written, "page": page}
        for name, stamp in written.items():
            # A later step may replace the file, whose content is then kept under this link.
            with suppress(OSError):
                (self.staging / _FOLDER / storage.compute_key(name, stamp)).hardlink_to(
                    self.staging / name
                )

    def close(self) -> None:
        for name, stamp in self.files.items():
            (self.staging / _FOLDER / storage.compute_key(name, stamp)).unlink(missing_ok=True)
        storage.write_json(self._file(self.staging), "steps", FORMAT_VERSION, {"steps": self.steps})

    def _find(self, name: str, stamp: str) -> Path | None:
        if not (self.earlier / name).resolve().is_relative_to(self.earlier.resolve()):
            return None
        places = self.earlier / name, self.earlier / _FOLDER / storage.compute_key(name, stamp)
        return next((file for file in places if file.is_file() and _stamp(file) == stamp), None)

    def _stamps(self) -> dict[str, str]:
        names = (name for name in storage.files_under(self.staging) if not name.startswith(_FOLDER))
        return {name: _stamp(self.staging / name) for name in names}

    @staticmethod
    def _file(folder: Path) -> Path:
        return folder / _FOLDER / "steps.json"


def _stamp(file: Path) -> str:
    return f"{file.stat().st_size} {file.stat().st_mtime_ns}"
