"""The papers' experiments as lists of jobs, for whatever the corpus allows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.experiments import catalog
from diatom.experiments.catalog import DEFAULT, MODELS, PAPER
from diatom.experiments.jobs import BY_ITEM, CONTROL, MAIN, Job
from diatom.experiments.outside import from_class
from diatom.experiments.outside_files import from_files
from diatom.experiments.scoring import Scorer
from diatom.models.baselines.outside import Outside

Settings = Mapping[str, Mapping[str, Any]]  # for each model, the best of a search
OPINION_SHARES = (0.2, 0.8)  # asked of DIATOM for Figure 3, besides a half
QUICK_REVIEWS, QUICK_SIZES, QUICK_SEEDS = 2000, [10, 20], 2  # of a run that only shows the tables
_BRIEF_TRAINING = {"epochs": 5, "sweeps": 50, "passes": 2}
_LONGER = 4  # times the training, to see whether a model had converged


def corpora(corpus: Corpus) -> dict[str, Corpus]:
    """The corpus in the paper's split, and split by item too if it has labels and enough items."""
    corpus = corpus.with_paper_split()
    if len(corpus.classes) > 1 and corpus.origin["split_by"] != "item":
        try:
            return {MAIN: corpus, BY_ITEM: corpus.resplit("item")}
        except DiatomError:
            pass
    return {MAIN: corpus}


def comparison(
    data: dict[str, Corpus],
    names: Sequence[str],
    sizes: Sequence[int],
    seeds: int,
    other_seeds: int = 0,
    tuned: Settings | None = None,
) -> list[Job]:
    """Tables 2 and 3, and Figures 3 and 4, for the kit's models. Seed 0 of everything comes first.

    A variant, a model that is judged on accuracy alone, and any on the split by item has one size.
    other_seeds: fewer seeds for the sizes but that one; 0 for as many.
    """
    _check(sizes, seeds)
    size, labelled, jobs = catalog.main_size(sizes), len(data[MAIN].classes) > 1, []
    wanted = [name for name in names if labelled or MODELS[name].topics]
    if names and not wanted:
        raise DiatomError(
            "An SVM needs two classes of label, and there are none. Add a topic model."
        )
    for seed in range(seeds):
        for name in wanted:
            entry, settings = MODELS[name], _tuned(name, tuned)
            all_sizes = entry.topics and not entry.variant and seed < (other_seeds or seeds)
            for n_topics in sorted(set(sizes)) if all_sizes else [size]:
                jobs.append(_job(name, n_topics, seed, **settings))
            if entry.predicts and not entry.variant and BY_ITEM in data:
                jobs.append(_job(name, size, seed, BY_ITEM, **settings))
    return jobs


def own_models(
    data: dict[str, Corpus], sources: Iterable[str], sizes: Sequence[int], seeds: int
) -> list[Job]:
    """The jobs of a user's classes and of other tools' files, as `catalog.divided` names them.

    Files have the seeds that they state, and stand at the size nearest to theirs.
    """
    _check(sizes, seeds)
    jobs, taken = [], set(MODELS)
    for source in sources:
        path = Path(source).expanduser()
        entrant = from_files(path, data[MAIN]) if path.exists() else from_class(source)
        name = entrant.name + " (yours)" * (entrant.name in MODELS)
        if name in taken:
            raise DiatomError(f"Two of your models are called {name}. Rename one of them.")
        taken.add(name)
        places = [(n_topics, MAIN) for n_topics in sorted(set(sizes))]
        if entrant.n_topics:
            places = [(catalog.main_size(sizes, entrant.n_topics), MAIN)]
        elif BY_ITEM in data:
            places.append((catalog.main_size(sizes), BY_ITEM))
        for seed, (n_topics, split) in product(entrant.seeds or range(seeds), places):
            model = Outside(code=entrant.code, n_topics=n_topics, seed=seed or 0)
            row = {"model": name, "n_topics": n_topics, "seed": seed, "experiment": split}
            jobs.append(Job(model, row, split, accuracy_only=split == BY_ITEM))
    return jobs


def control(
    names: Iterable[str], sizes: Sequence[int], seeds: int, tuned: Settings | None = None
) -> list[Job]:
    """DIATOM with few and with many opinion topics: does its output follow what is asked?"""
    size = catalog.main_size(sizes)
    return [
        _job(name, size, seed, CONTROL, f"{name}:{share}", **_tuned(name, tuned, share))
        for seed in range(seeds)
        for name in names
        for share in OPINION_SHARES
        if name in (PAPER, DEFAULT)
    ]


def majority(data: dict[str, Corpus]) -> pd.DataFrame:
    """Rows of results for the `catalog.GUESSES`, which read no text."""
    return pd.DataFrame(
        {"model": name, "experiment": split, "status": "ok", **scores}
        for split, corpus in data.items()
        for name in catalog.GUESSES
        if (scores := Scorer(corpus).item_majority(by_item=name == catalog.MAJORITY))
    )


def ablations(corpus: Corpus, size: int, seeds: int, **settings: Any) -> list[Job]:
    """Table 5: the published model, and the same without each part that this corpus exercises."""
    _check([size], seeds)
    idle = set() if len(corpus.classes) > 1 else {"sentiment_weight", "adversary_weight"}
    if not (corpus.plot_ids[corpus.rows("train")] >= 0).any():
        idle.add("plot_weight")
    changes: dict[str, dict[str, Any]] = {PAPER: {}}
    changes |= {name: change for name, (_, change) in catalog.ABLATIONS.items()}
    if {"sentiment_weight", "plot_weight"} <= idle:  # with no classifier there is nothing to stage
        idle.add("classifier_from")
    return [
        _job(PAPER, size, seed, label=name, **dict[str, Any](settings | change)).with_settings(
            seed=seed + seeds * (name == catalog.OTHER_SEEDS)
        )
        for seed in range(seeds)
        for name, change in changes.items()
        if not idle & change.keys()
    ]


def longer(job: Job) -> Job:
    """`job` with four times its epochs, sweeps or passes."""
    own = job.model.settings()
    return job.with_settings(**{n: _LONGER * own[n] for n in _BRIEF_TRAINING if own.get(n)})


def brief(jobs: Iterable[Job]) -> list[Job]:
    """The jobs with so little training that they show the tables, and support no verdict."""
    return [job.with_settings(**_BRIEF_TRAINING) for job in jobs]


def _tuned(name: str, tuned: Settings | None, opinion_share: float = 0.5) -> dict[str, Any]:
    """A search's settings for the model, under those that make it a variant."""
    found = dict((tuned or {}).get(MODELS[name].kind, {})) | dict(MODELS[name].settings)
    return found | {"opinion_share": opinion_share}


def _check(sizes: Sequence[int], seeds: int) -> None:
    if min(sizes, default=0) < 2:
        raise DiatomError(f"topics takes numbers from 2, as in 25,50, not {list(sizes)}.")
    if seeds < 1:
        raise DiatomError(f"seeds must be at least 1, not {seeds}.")


def _job(
    name: str,
    size: int,
    seed: int,
    experiment: str = MAIN,
    label: str = "",
    **settings: Any,
) -> Job:
    row = {"model": label or name, "n_topics": size if MODELS[name].layout else None, "seed": seed}
    return Job(
        catalog.make(name, size, seed, **settings),
        row | {"experiment": experiment},
        BY_ITEM if experiment == BY_ITEM else MAIN,
        accuracy_only=experiment == BY_ITEM,
    )
