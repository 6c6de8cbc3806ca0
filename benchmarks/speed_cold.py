"""The kit as users meet it: each side of each row in a new process, with every core to use."""

import json
import shutil
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inputs
import pandas as pd
from common import Cost, child, table

from diatom import Corpus, Diatom
from diatom.isolation import gensim_client

_HERE = Path(__file__).parent
_REPEATS = 3  # of work that takes under a minute, whose median counts
_COLUMNS = ["item_id", "text", "rating", "date", "store"]  # and not the hotels' aspect ratings
_SMALL, _LARGE, _MILLION = 2_500, 12_000, 1_000_000
_READERS = ("pretrained", "words")
Row = tuple[str, str, str, str]  # the work, ours, what it is set against, and the figure


@dataclass(frozen=True)
class Cold:
    """data: a folder for each corpus. peers_python: that of an environment with BERTopic."""

    data: Path
    peers_python: Path | None
    scratch: Path

    def table(self, names: list[str]) -> None:
        # What is made once on a machine is not timed: downloads, machine code, the readers' heads.
        for reader in _READERS:
            self._run(self._file("instruments", 300), "--reader", reader)
        rows = (row for name in names for row in getattr(self, name)())
        table(["Work", "Ours", "Against", "Figure"], rows)

    def report(self) -> Iterator[Row]:
        for name in ("hotels", "apps"):
            file, against, peer = self._file(name), "not run", None
            if self.peers_python:
                timing = child(self.peers_python, _HERE / "report_peer.py", file).output
                topics, tones = map(float, timing.split()[-2:])
                against, peer = f"BERTopic {topics:.0f} s, DistilBERT {tones:.0f} s", topics + tones
            for options in ([], ["--read-all"], ["--reader", "words"]):
                ours = self._run(file, *options).seconds
                work = " ".join([f"A file to a report, {name}", *options])
                yield work, f"{ours:.0f} s", against, f"{peer / ours:.1f}x" if peer else ""

    def reading(self) -> Iterator[Row]:
        files = [self.data / f"imdb/{name}.parquet" for name in ("reviews", "plots")]
        ours, theirs = (_first_call(work, *files) for work in ("read", "spacy_loop"))
        yield _compared("`Corpus.read`", ours, "a spaCy loop", theirs)

    def coherence(self) -> Iterator[Row]:
        corpus, file = Corpus.read(self._file("hotels")), self.scratch / "topics.json"
        topics = Diatom(n_plot_topics=25, n_opinion_topics=25).fit(corpus).topics()["words"]
        texts = corpus.packed.take(corpus.rows("train")).lists()
        file.write_text(json.dumps([topics.tolist(), texts]), "utf-8")
        python = gensim_client.ENVIRONMENT.install()
        theirs, cores = min(
            (_first_call("gensim_coherence", file, n, python=python), n) for n in (1, 2)
        )
        yield _compared("C_V and NPMI", _first_call("coherence", file), f"gensim/{cores}", theirs)

    def fitting(self) -> Iterator[Row]:
        for size in (_SMALL, _LARGE):
            file, work = self._file("hotels", size), f"`Diatom().fit`, {size:,} reviews"
            theirs, cores = min((_first_call("tomotopy_lda", file, n), n) for n in (1, 2))
            yield _compared(work, _first_call("fit", file), f"tomotopy/{cores}", theirs)

    def overhead(self) -> Iterator[Row]:
        for reader in _READERS:
            whole, work = self._whole_and_work("", reader)
            outside = f"{1 - work / whole:.0%}"
            yield f"Outside the work, {reader}", f"{whole:.1f} s", f"{work:.1f} s", outside
        for reader in _READERS:
            whole, work = self._whole_and_work(self._file("hotels", _SMALL), reader)
            name = f"`diatom run` on {_SMALL:,} reviews, over the work, {reader}"
            yield name, f"{whole:.1f} s", f"{work:.1f} s", f"{whole / work:.2f}x"

    def agreement(self) -> Iterator[Row]:
        command = "diatom", "annotate", "agreement", "example", "--out", self.scratch / "agreement"
        yield "`annotate agreement`", f"{_median(lambda: child(*command).seconds):.1f} s", "", ""

    def grid(self) -> Iterator[Row]:
        imdb, folder = self.data / "imdb", self.scratch / "corpus"
        Corpus.read(imdb / "reviews.parquet", imdb / "plots.parquet").sample(200).save(folder)
        _first_call("grid", folder, self.scratch / "compiled", 1, repeats=1)
        Corpus.read(imdb / "reviews.parquet", imdb / "plots.parquet").save(folder)
        one, two = (
            _first_call("grid", folder, self.scratch / str(n), n, repeats=1) for n in (1, 2)
        )
        yield _compared("The grid on two workers", two, "one worker", one)

    def million(self) -> Iterator[Row]:
        short, costs = pd.read_csv(self._file("apps")), []
        for size in (_MILLION // 10, _MILLION):
            inputs.write_varied(short, self.scratch / "many.csv", size)
            costs.append(cost := self._run(self.scratch / "many.csv", "--read-all", weighed=True))
            growth = f"{cost.seconds / costs[0].seconds:.1f}x a tenth's time" * (len(costs) > 1)
            work = f"{size:,} short reviews, --read-all"
            yield work, f"{cost.seconds:.0f} s, {cost.gigabytes:.1f} GB", "", growth

    def _file(self, name: str, size: int | None = None) -> Path:
        reviews = pd.read_parquet(self.data / name / "reviews.parquet").filter(_COLUMNS)
        reviews = reviews.sample(size, random_state=0) if size else reviews
        reviews.to_csv(file := self.scratch / f"{name}-{len(reviews)}.csv", index=False)
        return file

    def _run(self, file: Path | str, *options: str, weighed: bool = False) -> Cost:
        shutil.rmtree(out := self.scratch / "report", ignore_errors=True)
        return child("diatom", "run", *[file] * bool(file), *options, "--out", out, weighed=weighed)

    def _whole_and_work(self, file: Path | str, reader: str) -> tuple[float, float]:
        """The command, and the same tables in a warm process. With no file, the built-in corpus."""
        warm = "python", _HERE / "in_python.py", "run", file, "", self.scratch / "work", "--warm"
        whole = _median(lambda: self._run(file, "--reader", reader).seconds)
        return whole, _median(lambda: float(child(*warm, DIATOM_READER=reader).output))


ROWS = ["reading", "coherence", "fitting", "agreement", "overhead", "grid", "report", "million"]


def _first_call(
    *words: Any, repeats: int = _REPEATS, python: str | Path = "python"
) -> tuple[float, float]:
    """The seconds of the call, and of its imports."""
    runs = (child(python, _HERE / "first_call.py", *words).output for _ in range(repeats))
    call, imports = zip(*(map(float, output.split()) for output in runs), strict=True)
    return statistics.median(call), statistics.median(imports)


def _median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(_REPEATS))


def _compared(work: str, ours: tuple[float, float], peer: str, theirs: tuple[float, float]) -> Row:
    ratios = f"{theirs[0] / ours[0]:.2f}x ({sum(theirs) / sum(ours):.2f}x with imports)"
    return work, f"{ours[0]:.2f} s", f"{peer} {theirs[0]:.2f} s", ratios
