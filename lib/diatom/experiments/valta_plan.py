"""The VALTA paper's experiments as lists of jobs: the comparison, and a sweep of learning rates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.experiments import catalog, plan
from diatom.experiments.catalog import ASPECT_MODELS, VALTA_PAPER
from diatom.experiments.jobs import MAIN, Job

CAT, MAJORITY_LABEL, SHUFFLED_GENRES = "cat", "majority-label", "shuffled-genres"
#: The published models at the learning rate that is chosen on dev.
VALTA_TUNED, VRLDA_TUNED = TUNED = "valta-tuned", "vrlda-tuned"
SWEEP = "sweep"  # the experiment that its rows belong to
RATES = (0.001, 0.003, 0.01)  # the first is the paper's: Adam's default
_BRIEF_SENTENCES = 2000  # that k-means embeds in a quick run
_LEAST_REVIEWS = 2  # a word of one review says nothing about any other


def supported(corpus: Corpus) -> Corpus:
    """`corpus` without the vocabulary words that only one training review has."""
    reviews_of = corpus.counts[corpus.rows("train")].sign().sum(axis=0)
    kept = np.flatnonzero(reviews_of >= _LEAST_REVIEWS)
    if not len(kept):
        raise DiatomError("No word occurs in two training reviews. Gather more reviews.")
    empty = np.diff(corpus.counts[:, kept].indptr) == 0
    vocabulary = [corpus.vocabulary[at] for at in kept]
    return replace(corpus, vocabulary=vocabulary, reviews=corpus.reviews.assign(empty=empty))


@dataclass(frozen=True)
class Plan:
    """A flat model gets as many topics as VALTA has in all.

    n_topics: within each aspect. aspect_names: for CAt.
    """

    n_aspects: int
    n_topics: int
    seeds: int
    paper_epochs: int
    aspect_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        counts = {"aspects": self.n_aspects, "topics": self.n_topics, "seeds": self.seeds}
        for what, number in counts.items():
            if number < 1:
                raise DiatomError(f"{what} must be at least 1, not {number}.")

    def sweep(self, names: Iterable[str]) -> list[Job]:
        """Seed 0 at each learning rate, for those of `names` that take the rate chosen on dev."""
        tuned = [name for name in names if name in TUNED]
        return [self._job(name, 0, SWEEP, learning_rate=rate) for name in tuned for rate in RATES]

    def comparison(self, names: Sequence[str], rates: Mapping[str, float]) -> list[Job]:
        """Seed 0 of everything comes first. `rates` is from `chosen_rates`."""
        settings: dict[str, dict[str, Any]] = {n: {"learning_rate": r} for n, r in rates.items()}
        settings[CAT] = {"aspect_names": list(self.aspect_names)}
        return [
            self._job(name, seed, MAIN, **settings.get(name, {}))
            for seed in range(self.seeds)
            for name in names
            if ASPECT_MODELS[name].kind and (ASPECT_MODELS[name].seeded or seed == 0)
        ]

    def _job(self, name: str, seed: int, experiment: str, **settings: Any) -> Job:
        entry, size = ASPECT_MODELS[name], self.n_aspects * self.n_topics
        row = {"model": name, "n_topics": size if entry.layout else None, "seed": seed}
        model = catalog.make(
            name, size, seed, among=ASPECT_MODELS, n_aspects=self.n_aspects, **settings
        )
        if entry.kind == VALTA_PAPER:
            model.epochs, row["learning_rate"] = self.paper_epochs, model.learning_rate
        return Job(model, row | {"experiment": experiment})


def brief(jobs: Iterable[Job]) -> list[Job]:
    """The jobs of a quick run; see `plan.brief`."""
    return [job.with_settings(n_sentences=_BRIEF_SENTENCES) for job in plan.brief(jobs)]


def joined(*results: pd.DataFrame) -> pd.DataFrame:
    """Several tables of results as one. Any but one may be empty."""
    table = pd.concat([part for part in results if len(part)], ignore_index=True)
    return table.astype({"n_topics": "Int64"})


def chosen_rates(sweep: pd.DataFrame) -> dict[str, float]:
    """For each model of the sweep's results, the rate with the lowest last dev loss.

    A fit that has not collapsed comes before any that has. A model with no dev loss is left out,
    and so keeps the paper's rate.
    """
    fits = sweep.reindex(columns=["model", "learning_rate", "status", "dev_loss"]).dropna()
    fits = fits.assign(collapsed=fits["status"] == "collapsed")
    best = fits.sort_values(["collapsed", "dev_loss"]).drop_duplicates("model")
    return dict(zip(best["model"], best["learning_rate"], strict=True))
