"""The kernel that a report's notebooks share, so that torch and spaCy are imported once.

It runs this interpreter, whatever kernels the user has installed. Run as a module, this file is
that kernel.
"""

import ctypes
import gc
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

_USUAL = ("diatom.report.notebook", "seaborn")  # what every notebook imports
_YOUNG = 50_000  # new objects between two collections of garbage; Python's 700 suits small work
_LONGEST_SOCKET_FOLDER = 80  # a socket's whole path must fit in about 100 bytes


class _LaterClient(AsyncKernelClient):
    """Of a kernel that is known to run. Jupyter's would wait a fifth of a second for silence."""

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        while True:
            await self.kernel_info(reply=True, timeout=timeout)  # type: ignore[call-arg, misc]
            with suppress(Empty):
                await self.get_iopub_msg(timeout=0.2)  # so its output reaches us too
                return


class Kernel(AsyncKernelManager):
    clients: tuple[Any, ...] = ()

    @property
    def kernel_spec(self) -> KernelSpec:
        # -P keeps a user's random.py, say, in the working folder from hiding a library.
        argv = [sys.executable, "-P", "-m", __name__, "-f", "{connection_file}"]
        return KernelSpec(argv=argv, language="python")

    def client(self, **options: Any) -> Any:
        self.clients += (super().client(**options),)
        self.client_factory = _LaterClient
        return self.clients[-1]

    def forget(self) -> None:
        """Drop the last notebook's names, so that the next one cannot lean on them."""
        code = f"__import__('importlib').import_module({__name__!r})._clear(get_ipython())"
        run_sync(self.clients[-1].execute_interactive)(code, silent=True)
        self.clients[-1].stop_channels()


@contextmanager
def running() -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory(prefix="diatom-") as folder:
        kernel = Kernel(connection_file=str(Path(folder, "kernel.json")))
        if os.name == "posix" and len(folder) < _LONGEST_SOCKET_FOLDER:
            kernel.transport, kernel.ip = "ipc", str(Path(folder, "k"))
        # An IPython folder of its own keeps the user's start-up files out of the results.
        run_sync(kernel.start_kernel)(env=os.environ | {"IPYTHONDIR": folder})
        try:
            yield kernel
        finally:
            for client in kernel.clients:
                client.stop_channels()
            run_sync(kernel.shutdown_kernel)(now=True)


def _clear(shell: Any) -> None:
    """In the kernel: drop a notebook's names, and hand their memory back to the system."""
    import pyarrow

    shell.reset()
    shell.user_ns["__spec__"] = None  # starting a process, as Dask does, reads it
    gc.freeze()  # what is left stays for good, so no later collection need look at it
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps what lies between used blocks
        ctypes.CDLL(None).malloc_trim(0)


def _serve() -> None:
    gc.disable()  # importing makes many objects, and no garbage
    import tqdm.auto
    from ipykernel.kernelapp import IPKernelApp

    class TerminalBar(tqdm.std.tqdm):
        """Drawn where the command was typed, not as a widget in the notebook."""

        def __init__(self, *args: Any, **options: Any) -> None:
            disable = options.get("disable") or None
            super().__init__(*args, **options | {"file": sys.__stderr__, "disable": disable})

    tqdm.auto.tqdm = TerminalBar
    quiet = ["--IPKernelApp.capture_fd_output=False", "--IPKernelApp.log_level=ERROR"]
    app = IPKernelApp.instance()
    app.initialize([*sys.argv[1:], *quiet, "--HistoryManager.enabled=False"])
    for name in _USUAL:  # while the command, on another core, imports papermill
        import_module(name)
    gc.freeze()
    gc.set_threshold(_YOUNG)
    gc.enable()
    app.start()


if __name__ == "__main__":
    _serve()
