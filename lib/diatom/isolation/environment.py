"""A pinned virtual environment that uv installs into the user's cache on first use."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diatom import storage
from diatom.errors import DiatomError

_MAX_CAUSE_LENGTH = 200  # characters of uv's stderr in an error message


@dataclass(frozen=True)
class IsolatedEnvironment:
    """An environment whose directory is keyed by the content of `requirements_path`.

    name: the software, as messages name it.
    python: an interpreter's path, or a version that uv finds on this machine or else downloads.
    """

    name: str
    requirements_path: Path
    python: str

    def install(self) -> Path:
        """Install the environment unless it is installed, and return its interpreter's path."""
        parent = storage.cache_dir("environments")
        directory = parent / storage.digest(self.requirements_path)[:12]
        interpreter = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        marker = directory / "installed"
        with storage.lock(parent):
            if not (marker.exists() and interpreter.exists()):
                print(f"Installing {self.name}. This happens once.", file=sys.stderr)
                self._run_uv("venv", "--clear", "--no-project", "--python", self.python, directory)
                self._run_uv(
                    "pip", "install", "--python", interpreter, "-r", self.requirements_path
                )
                marker.touch()
        return interpreter

    def start_script(self, script: Path, *arguments: str, **options: Any) -> subprocess.Popen[Any]:
        """Start `script` with pipes for stdin and stdout. `options` are passed to `Popen`."""
        command: list[str | Path] = [self.install(), "-I", script, *arguments]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)

    def _run_uv(self, *arguments: str | Path) -> None:
        from uv import find_uv_bin

        # PYTHONPATH and PYTHONWARNINGS would reach the builds of source distributions.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        # A pyenv shim runs only the selected version, so uv cannot otherwise find an installed one.
        variables |= {"PYENV_VERSION": self.python, "UV_DEFAULT_INDEX": get_package_index()}
        process = subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            cwd=storage.cache_dir("environments"),  # not the user's project, with its uv settings
            env=variables,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            cause = " ".join(process.stderr.split())[:_MAX_CAUSE_LENGTH]
            raise DiatomError(
                f"{self.name} could not be installed ({cause}). It needs the network once, and "
                f"Python {self.python}, which uv downloads unless it is on the PATH."
            )


def get_package_index() -> str:
    """Return the URL of the index that is configured for uv or pip, or else PyPI's."""
    urls = map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    return next(filter(None, urls), "https://pypi.org/simple")
