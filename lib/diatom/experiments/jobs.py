"""One fit and its scores, as they are made on any machine."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import diatom
from diatom.errors import DiatomError, describe
from diatom.experiments.scoring import Scorer
from diatom.models import Model

MAIN, BY_ITEM, CONTROL = "main", "by item", "control"  # the experiments that a row can belong to
# torch's random state belongs to the process, so a worker with several threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    """An unfitted `model`, and the `row` that names it in the results.

    data: which of the grid's corpora it is fitted on. part: where it is scored, "test" or "dev".
    """

    model: Model
    row: Mapping[str, Any]
    data: str = MAIN
    part: str = "test"
    accuracy_only: bool = False

    def with_settings(self, **settings: Any) -> Job:
        """The same job, with those of the `settings` that its model has."""
        own = self.model.settings()
        changed = {name: value for name, value in settings.items() if name in own}
        return replace(self, model=type(self.model)(**own | changed))

    def __str__(self) -> str:
        named = (
            f"{key} {value}"
            for key, value in self.row.items()
            if key != "model" and value is not None
        )
        return ", ".join([str(self.row["model"]), *named])


@dataclass
class Result:
    """What comes back from `work`. A fit survives a failure to score it.

    fitted, making: if it was fitted anew, the model, and its seconds, cpu_seconds and commit.
    """

    fitted: Model | None = None
    making: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] | None = None
    error: str = ""


def versions(job: Job, scorer: Scorer) -> tuple[str, int, int]:
    """This machine's versions of the kit, of the job's model, and of the scores."""
    return diatom.__version__, job.model.version, scorer.version


def work(job: Job, scorer: Scorer, fitted: Model | None, sent: tuple[str, int, int]) -> Result:
    """Fit, unless `fitted` is given, and score. `sent` is `versions` where the job came from."""
    result = Result()
    try:
        if versions(job, scorer) != sent:
            raise DiatomError("A worker has another version of diatom-kit. Install the same one.")
        with _one_thread():
            if fitted is None:
                wall, cpu = time.perf_counter(), _measure_cpu_seconds()
                result.fitted = fitted = type(job.model)(**job.model.settings()).fit(scorer.corpus)
                # The grid tags no sentences, and saving a DIATOM would train its tagger.
                getattr(fitted, "drop_tagger", lambda: None)()
                result.making = {
                    "seconds": time.perf_counter() - wall,
                    "cpu_seconds": _measure_cpu_seconds() - cpu,
                    "commit": commit(),
                }
            result.scores = scorer.measure(fitted, job.part, job.accuracy_only)
    except Exception as error:  # whatever one fit does, the others go on
        result.error = describe(error)
    return result


@cache
def commit() -> str:
    """The commit of the running code, with "+" if it has been edited; outside git, its release."""

    def git(*arguments: str) -> str:
        here = Path(diatom.__file__).parent
        return subprocess.check_output(
            ["git", "-C", here, *arguments], stderr=subprocess.DEVNULL, text=True
        )

    with suppress(OSError, subprocess.CalledProcessError):
        git("ls-files", "--error-unmatch", "__init__.py")  # not a copy inside a user's repository
        edited = "+" if git("status", "--porcelain", ".") else ""
        return git("rev-parse", "--short=10", "HEAD").strip() + edited
    return diatom.__version__


def _measure_cpu_seconds() -> float:
    """Return the CPU time of this process and its terminated children, such as gensim's worker."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@contextmanager
def _one_thread() -> Iterator[None]:
    """One thread a fit keeps workers off each other's cores, and makes every run add up alike."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        # Dask's workers set this, so torch need not be imported just to be told.
        if "torch" in sys.modules or os.environ.get("OMP_NUM_THREADS") != "1":
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield
