"""A connection to Dask, for the grid's fits and for reading opinions."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster

from diatom.errors import DiatomError, describe

_CONNECT_SECONDS = 15  # enough for a busy scheduler, and a wrong address is soon reported
_LOCAL = {
    # The default hands memory back to the system so eagerly that each training step faults it in.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    # These feed a dashboard that we do not show, and take 4% of the cores.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


@contextmanager
def connect(scheduler: str, workers: int = 1) -> Iterator[Client]:
    """A client of `scheduler`, or else of new `workers` that only this machine can reach."""
    with ExitStack() as stack:
        address: Any = scheduler
        if not scheduler:
            stack.enter_context(dask.config.set(_LOCAL))
            address = stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                    memory_limit=None,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DiatomError(
                f"No Dask scheduler answers at {scheduler} ({describe(error)}). Check the "
                "address, or leave it out to work on this machine."
            ) from error
        stack.enter_context(client)
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join the scheduler.")
        yield client
