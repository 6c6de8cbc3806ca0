"""Runs many jobs, in this process or on Dask, and resumes from the cache."""

import sys
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from diatom import storage
from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.experiments.cache import Cache, fit_key, scores_key
from diatom.experiments.jobs import MAIN, Job, Result, versions, work
from diatom.experiments.scoring import Scorer
from diatom.models import Model

Data = Corpus | Scorer  # a plain corpus gets the standard scores
#: The results' last columns, which say how each fit was made.
PROVENANCE = ["seconds", "cpu_seconds", "commit", "cached", "fit", "error"]


@dataclass(frozen=True)
class Grid:
    """Where jobs run, and where their results are kept.

    scheduler: the address of a running Dask scheduler. Its workers need this version of
        diatom-kit, and no access to this machine's files.
    workers: without a scheduler, the number of local processes; 0 is one for each core, and with
        1 the jobs run in this process.
    cache: a folder on this machine, by default in the user's cache.
    device: where the neural models train: "cpu", "cuda", or "auto" for CUDA where there is one.
    """

    scheduler: str = ""
    workers: int = 0
    cache: storage.PathLike = ""
    device: str = "auto"

    def run(self, jobs: Sequence[Job], data: Data | Mapping[str, Data]) -> pd.DataFrame:
        """A row for each job, in order: its `row`, then status, the scores, and how it was made.

        status is "ok", "collapsed", or "failed" with the reason in `error`. A failure is not
        cached, so the next run tries again. `cached` marks a fit that was not made in this run,
        and `fit` is its key for `fitted`.
        """
        if self.workers < 0:
            raise DiatomError(f"workers must be 0 (one for each core) or more, not {self.workers}.")
        if self.device != "auto":
            if not self.scheduler:  # whose workers may have a GPU where this machine has none
                from diatom.models.nn.trainer import pick_device

                pick_device(self.device)
            jobs = [job.with_settings(device=self.device) for job in jobs]
        named = data if isinstance(data, Mapping) else {MAIN: data}
        scorers = {name: Scorer(d) if isinstance(d, Corpus) else d for name, d in named.items()}
        cache = Cache(self.cache)
        results = [Result(scores=cache.scores(scores_key(job, scorers[job.data]))) for job in jobs]
        keys = [fit_key(job, scorers[job.data].corpus) for job in jobs]
        waiting = {at: jobs[at] for at, result in enumerate(results) if result.scores is None}
        progress = _Progress(len(waiting))
        with progress.bar, closing(self._results(waiting, keys, scorers)) as finished:
            for at, result in finished:
                cache.keep(jobs[at], scorers[jobs[at].data], result)
                results[at] = replace(result, fitted=None)  # models outgrow the memory
                progress.tell(jobs[at], result.error)
        table = pd.DataFrame(
            _row(job, key, scorers[job.data], result, cache)
            for job, key, result in zip(jobs, keys, results, strict=True)
        )
        return table.astype({name: "Int64" for name in ("n_topics", "seed") if name in table})

    def fitted(self, key: str) -> Model | None:
        """The model behind a row of the results, by its `fit`; None if the cache has lost it."""
        return Cache(self.cache).fitted(key)

    def _results(
        self, jobs: Mapping[int, Job], keys: Sequence[str], scorers: Mapping[str, Scorer]
    ) -> Generator[tuple[int, Result]]:
        """Each job's place and result. A job that repeats a fit waits, to find it cached."""
        first = {keys[at]: at for at in reversed(list(jobs))}
        for repeats in (False, True):
            batch = {at: job for at, job in jobs.items() if (first[keys[at]] != at) == repeats}
            yield from self._batch(batch, keys, scorers)

    def _batch(
        self, jobs: Mapping[int, Job], keys: Sequence[str], scorers: Mapping[str, Scorer]
    ) -> Generator[tuple[int, Result]]:
        used = {job.data: scorers[job.data] for job in jobs.values()}
        tasks = ((at, job, self.fitted(keys[at])) for at, job in jobs.items())
        if jobs and (self.scheduler or (self.workers != 1 and len(jobs) > 1)):
            from dask.system import CPU_COUNT

            from diatom.experiments import cluster
            from diatom.scheduler import connect

            with connect(self.scheduler, min(self.workers or CPU_COUNT, len(jobs))) as client:
                yield from cluster.results(client, tasks, used)
        else:
            for at, job, fitted in tasks:
                yield at, work(job, used[job.data], fitted, versions(job, used[job.data]))


def _row(job: Job, key: str, scorer: Scorer, result: Result, cache: Cache) -> dict[str, Any]:
    return {
        **job.row,
        "status": "failed" if result.error else "ok",
        **dict.fromkeys([*scorer.columns, "seconds", "cpu_seconds"], float("nan")),
        **(result.scores or {}),
        **(cache.scores(key) or {}),
        "cached": not (result.making or result.error),
        "fit": key,
        "error": result.error,
    }


class _Progress:
    """A bar where there is a terminal or a notebook to draw it in, and otherwise a line a fit."""

    def __init__(self, total: int) -> None:
        self.total, self.count, self.began = total, 0, time.monotonic()
        hidden = None if total else True
        self.bar = tqdm(desc="Fitting", total=total, unit="fit", smoothing=0, disable=hidden)

    def tell(self, job: Job, error: str) -> None:
        self.count += 1
        self.bar.update()
        if self.bar.disable or error:
            left = (time.monotonic() - self.began) * (self.total / self.count - 1)
            news = f"failed: {error}" if error else "done"
            line = f"{self.count}/{self.total} ({tqdm.format_interval(left)} left) {job}: {news}"
            tqdm.write(line, file=sys.__stderr__)
