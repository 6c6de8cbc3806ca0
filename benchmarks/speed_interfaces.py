"""Each feature in a new process, through Python, papermill and the command; and large inputs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import pandas as pd
from common import Cost, child, table, timed

from diatom import Corpus, storage
from diatom.annotation import LABELS
from diatom.annotation.server import Server
from diatom.annotation.workflow import Rounds

SIZES = (2_500, 25_000)
_SCRIPT = Path(__file__).with_name("in_python.py")
_TENTH = 18_300


def interfaces_table(scratch: Path) -> None:
    os.environ["DIATOM_READER"] = "words"
    names = ["Feature", "Rows", "Real work, s", "Python, s", "papermill, s", "Command, s"]
    table(names, (row for size in SIZES for row in _features(scratch / str(size), size)))
    mistakes = (["--help"], ["run", "missing.csv"], ["run", "--topcs", "5"])
    costs = ((" ".join(w), child("diatom", *w, may_fail=True).seconds) for w in mistakes)
    table(["Answer to", "Seconds"], ((f"`diatom {words}`", f"{s:.2f}") for words, s in costs))


def rounds_table(scratch: Path) -> None:
    os.environ["DIATOM_DOCCANO_HOME"] = str(scratch / "doccano")
    os.environ.pop("DOCCANO_URL", None)
    corpus, rounds = Corpus.read(*inputs.write(scratch, 10_000)), Rounds(scratch / "rounds")
    with Server().start(port=0):
        people = [f"annotator{number}" for number in range(15)]
        seconds = timed(lambda: rounds.start(corpus, people, size=6000))[0], timed(rounds.pull)[0]
    row = ["6,000 sentences, 15 annotators", *(f"{s:.0f}" for s in seconds)]
    table(["Round", "start, s", "pull, s"], [row])


def scale_table(scratch: Path) -> None:
    os.environ["DIATOM_READER"] = "words"

    def rows() -> Iterator[list[Any]]:
        for size in (_TENTH, 10 * _TENTH):
            files = inputs.write(scratch, size)
            cost = child("python", _SCRIPT, "fit", *files, scratch, weighed=True)
            yield _row(f"Read and fit {size:,} reviews", cost)
        child("python", _SCRIPT, "run", *inputs.write(scratch, SIZES[0]), scratch)
        for size in (_TENTH, 4 * _TENTH):
            reviews, out = inputs.write(scratch, size)[0], scratch / f"{size}.parquet"
            cost = child("diatom", "tag", scratch / "model", reviews, "--out", out, weighed=True)
            yield _row(f"`diatom tag` on {size:,} reviews", cost)
        cost = child(
            "python", _SCRIPT, "wide", *inputs.write(scratch, SIZES[1]), scratch, weighed=True
        )
        yield _row("Read, fit and score 30,000 words and 200 topics", cost)

    table(["Work", "Seconds", "Peak GB"], rows())


def _features(folder: Path, size: int) -> Iterator[list[Any]]:
    reviews, plots = inputs.write(folder, size)
    votes, rng = folder / "votes.csv", np.random.default_rng(0)
    ids = np.arange(size) // 2
    rows = {"sentence_id": ids, "text": "A sentence.", "label": rng.choice(LABELS, size)}
    pd.DataFrame(rows | {"annotator": (ids + np.arange(size) % 2) % 15}).to_csv(votes, index=False)
    corpus, out, cache = [reviews, "--plots", plots], folder / "out", folder / "out-cache"
    read = ("01_dataset", {"reviews": reviews, "plots": plots})
    grid = {"models": "svm-tfidf", "topics": 50, "seeds": 2, "workers": 1, "cache": cache}
    options = [f"--{name}={value}" for name, value in grid.items()]
    report = ["03_training", "03b_opinions", "04_topics", "04b_findings", "05_items"]
    features: dict[str, tuple[list[Any], list[tuple[str, dict[str, Any]]]]] = {
        "run": (["run", *corpus], [read, *((name, {}) for name in report)]),
        "tag": (["tag", folder / "model", reviews], []),
        "aspects": (["aspects", *corpus], [read, ("11_aspects", {})]),
        "reproduce": (["reproduce", *corpus, *options], [read, ("06_comparison", grid)]),
        "agreement": (
            ["annotate", "agreement", votes],
            [("10b_annotation", {"annotation": votes})],
        ),
    }

    def fresh() -> Path:
        for stale in (out, cache):
            shutil.rmtree(stale, ignore_errors=True)
        return out

    def papermill(name: str, given: dict[str, Any]) -> float:
        words = [word for pair in (given | {"out": out}).items() for word in ("-p", *pair)]
        path = storage.shipped(f"notebooks/{name}.ipynb")
        return child("papermill", path, folder / "done.ipynb", *words).seconds

    for name, (command, notebooks) in features.items():
        source = votes if name == "agreement" else reviews
        python = child("python", _SCRIPT, name, source, plots, folder)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        warm = child("python", _SCRIPT, name, source, plots, folder, "--warm")
        fresh()
        milled = sum(papermill(*notebook) for notebook in notebooks)
        typed = child(
            "diatom", *command, "--out", fresh() / "tags.parquet" if not notebooks else fresh()
        )
        seconds = float(warm.output), python.seconds, milled, typed.seconds
        yield [name, f"{size:,}", *(f"{s:.1f}" if s else "" for s in seconds)]


def _row(work: str, cost: Cost) -> list[str]:
    return [work, f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}"]
