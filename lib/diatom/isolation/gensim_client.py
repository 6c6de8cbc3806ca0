"""Calls the functions of `gensim_worker`, in this process if gensim is installed here."""

import os
import pickle
import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from diatom.errors import DiatomError
from diatom.isolation.environment import IsolatedEnvironment

ENVIRONMENT = IsolatedEnvironment("gensim", Path(__file__).with_name("gensim.txt"), "3.13")
WORKER_PATH = Path(__file__).with_name("gensim_worker.py")
# Protocol 5 pickles arrays through a private NumPy function whose signature varies by version.
_PICKLE_PROTOCOL = 4
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def is_gensim_installed() -> bool:
    return find_spec("gensim") is not None


def call_gensim(function_name: str, **arguments: Any) -> Any:
    """Return `gensim_worker.<function_name>(**arguments)`, computed on one thread.

    The values of `arguments` must be built-in types or NumPy arrays.
    """
    if not is_gensim_installed():
        return _call_in_subprocess(function_name, arguments)
    from threadpoolctl import threadpool_limits

    from diatom.isolation import gensim_worker

    with threadpool_limits(1):
        return getattr(gensim_worker, function_name)(**arguments)


def _call_in_subprocess(function_name: str, arguments: dict[str, Any]) -> Any:
    request = pickle.dumps((function_name, arguments), _PICKLE_PROTOCOL)
    variables = os.environ | dict.fromkeys(_THREAD_VARIABLES, "1")
    with ENVIRONMENT.start_script(WORKER_PATH, stderr=subprocess.PIPE, env=variables) as process:
        try:
            response, stderr = process.communicate(request)
        finally:
            process.kill()  # after an interrupt
    if process.returncode:
        last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line or f"exit status {process.returncode}, most likely out of memory"
        raise DiatomError(f"gensim failed in {function_name} ({cause}).")
    return pickle.loads(response)
