"""A Doccano server of the kit's own: on loopback, in its own environment, with lasting data."""

import os
import secrets
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
from platformdirs import user_data_path

from diatom import storage
from diatom.annotation.environments import SERVER_ENVIRONMENT
from diatom.errors import DiatomError

DEFAULT_PORT = 8000
_ROLES = ("web", "worker")
_START_LIMIT = 300  # seconds; the first start compiles Doccano and builds its database
_STOP_LIMIT = 15


class Server:
    """The server whose data is in `home`: DIATOM_DOCCANO_HOME, or else the user's data folder.

    It runs apart from the process that starts it, until `stop`. As a context manager it runs for
    the length of the block.
    """

    def __init__(self, home: storage.PathLike | None = None) -> None:
        usual = os.environ.get("DIATOM_DOCCANO_HOME") or user_data_path("diatom-kit") / "doccano"
        self.home = Path(home or usual).expanduser().resolve()
        self.secrets_file = self.home / "secrets.json"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._state()['port']}"

    def running(self) -> dict[str, psutil.Process]:
        """Those of its two processes, web and worker, that are alive."""
        alive = {}
        for role, pid in self._state()["pids"].items():
            with suppress(psutil.Error):
                # After a restart of the machine, the number may be another program's.
                if (process := psutil.Process(pid)).cmdline()[-3:-1] == [role, str(self.home)]:
                    alive[role] = process
        return alive

    def admin(self) -> tuple[str, str]:
        """The administrator's name and password."""
        held = storage.read_json(self.secrets_file, "secrets", 1)
        return held["username"], held["password"]

    def start(self, port: int | None = None) -> Self:
        """Install Doccano if need be, and start whichever process is not running.

        port: by default the one used last, or 8000. With 0, any free one.
        """
        python = SERVER_ENVIRONMENT.install()
        self.make_home()
        with storage.lock(self.home):
            if not self.secrets_file.exists():
                body = {"username": "admin", "password": new_password()}
                write_private(self.secrets_file, body | {"secret_key": secrets.token_hex(32)})
            alive, last = self.running(), self._state()["port"]
            if "web" in alive and port and port != last:
                raise DiatomError(
                    f"Doccano already runs at {self.url}. Stop it to change its port."
                )
            if "web" not in alive:
                last = _free_port(last if port is None else port)
            try:
                # The worker needs the tables that the web process makes.
                for role in _ROLES:
                    if role not in alive:
                        self._launch(python, role, last)
                    self._wait_for(role)
            except BaseException:
                _end([process for role, process in self.running().items() if role not in alive])
                raise
        return self

    def stop(self) -> bool:
        """Stop both processes, and say whether any was running. The data stays."""
        with storage.lock(self.home):
            alive = list(self.running().values())
            _end(alive)
        return bool(alive)

    def make_home(self) -> None:
        """Make the folder for data and passwords: its owner's alone, and ignored by git."""
        marker = self.home / ".diatom-home"
        if any(self.home.glob("*")) and not marker.exists():
            raise DiatomError(
                f"{self.home} holds other files. Set DIATOM_DOCCANO_HOME to a folder of its own."
            )
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home.chmod(0o700)
        marker.touch()
        (self.home / ".gitignore").write_text("*\n")

    def __enter__(self) -> Self:
        return self if len(self.running()) == len(_ROLES) else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        state = f"at {self.url}" if "web" in self.running() else "stopped"
        return f"Doccano {state}, with its data in {self.home}"

    def _state(self) -> dict[str, Any]:
        file = self.home / "server.json"
        unused = {"port": DEFAULT_PORT, "pids": {}}
        return storage.read_json(file, "server", 1) if file.exists() else unused

    def _launch(self, python: Path, role: str, port: int) -> None:
        script = storage.shipped("annotation/doccano/launch.py")
        (self.home / f"{role}.ready").unlink(missing_ok=True)
        with (self.home / f"{role}.log").open("wb") as log:
            process = psutil.Popen(
                [str(part) for part in (python, "-I", "-u", script, role, self.home, port)],
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        pids = self._state()["pids"] | {role: process.pid}
        storage.write_json(self.home / "server.json", "server", 1, {"port": port, "pids": pids})

    def _wait_for(self, role: str) -> None:
        deadline = time.monotonic() + _START_LIMIT
        while not (self.home / f"{role}.ready").exists():
            time.sleep(0.2)
            if role not in self.running() or time.monotonic() > deadline:
                log = self.home / f"{role}.log"
                cause = log.read_text("utf-8", "replace").strip().rpartition("\n")[2][:200]
                raise DiatomError(f"Doccano did not start ({cause}). See {log}.")


def new_password() -> str:
    return secrets.token_hex(10)


def write_private(path: Path, body: dict[str, Any]) -> None:
    """Write secrets into a server's home, which hides them until the file's own mode is set."""
    storage.write_json(path, "secrets", 1, body)
    path.chmod(0o600)


def _end(processes: list[psutil.Process]) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        deadline = time.monotonic() + _STOP_LIMIT
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.1)


def _is_alive(process: psutil.Process) -> bool:
    """A process that has ended stays listed until its parent, perhaps a notebook, asks for it."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _free_port(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise DiatomError(f"The port {port} is taken or not allowed. Give another port.") from error
