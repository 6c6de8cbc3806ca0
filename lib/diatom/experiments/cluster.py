"""The grid's jobs on Dask. Everything travels over its connections: no file system is shared."""

import io
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from diatom.errors import DiatomError, describe
from diatom.experiments import outside
from diatom.experiments.jobs import Job, Result, versions, work
from diatom.experiments.scoring import Scorer
from diatom.models import Model


class _Scorers(WorkerPlugin):
    """Sent to the scheduler once, which hands it to every worker, also one that joins later."""

    def __init__(self, scorers: Mapping[str, Scorer]) -> None:
        # `replace` leaves behind what a scorer and its corpus have cached.
        self.scorers = {name: replace(s, corpus=replace(s.corpus)) for name, s in scorers.items()}


def results(
    client: Client, tasks: Iterable[tuple[int, Job, Model | None]], scorers: Mapping[str, Scorer]
) -> Iterator[tuple[int, Result]]:
    """Each task's number and result, as they finish. Dask runs a lost worker's task again."""
    name = f"diatom-{uuid.uuid4().hex}"
    try:
        client.register_plugin(_Scorers(scorers), name=name)
    except Exception as error:
        raise DiatomError(
            f"The cluster could not take the corpus ({describe(error)}). Install this version of "
            "diatom-kit for its scheduler and its workers."
        ) from error
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a cached fit, to be scored
            numbers = {}
            for at, job, fitted in tasks:
                task = (
                    name,
                    job,
                    fitted,
                    versions(job, scorers[job.data]),
                    outside.packed(job.model),
                )
                numbers[client.submit(_work, *task, pure=False, priority=-at)] = at
        for future in as_completed(numbers, loop=client.loop):
            try:
                result = future.result()
            except KilledWorker:
                result = Result(
                    error="Each worker that tried it died, most likely for lack of memory."
                )
            except Exception as error:
                result = Result(error=describe(error))
            yield numbers.pop(future), result
            future.release()
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.unregister_worker_plugin(name)


def _work(
    name: str, job: Job, fitted: Model | None, sent: tuple[str, int, int], code: bytes | None
) -> Result:
    outside.unpack(code)
    plugin: Any = get_worker().plugins[name]
    with redirect_stderr(io.StringIO()):  # the trainer's bar would garble the grid's
        return work(job, plugin.scorers[job.data], fitted, sent)
