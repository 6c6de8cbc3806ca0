"""Each neural model's search for its settings, on dev only, with one aim and one budget for all."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from diatom.corpus import Corpus
from diatom.errors import DiatomError, suggest
from diatom.experiments import catalog
from diatom.experiments.catalog import PAPER, RANDOM
from diatom.experiments.grid import Grid
from diatom.experiments.jobs import Job
from diatom.models.diatom.paper import BATCH_NORMS

Space = dict[str, BaseDistribution]
_ROUND = 4  # trials of each model that are drawn at once, and so can run side by side
_AT_RANDOM = 12  # trials; the later ones are drawn near those that did well
_FINALISTS, _FINAL_SEEDS = 3, 3  # the trials that are fitted again, and the seeds that each gets


def _log(low: float, high: float) -> FloatDistribution:
    return FloatDistribution(low, high, log=True)


_BASELINE: Space = {"learning_rate": _log(0.0005, 0.05), "dropout": FloatDistribution(0, 0.6)}
#: DIATOM's first two ranges are its appendix's, and its weights reach those of the authors' code.
#: Every weight stays above 0, so every loss term stays active.
SPACES: dict[str, Space] = {
    "nvdm": _BASELINE,
    "gsm": _BASELINE | {"diversity_weight": _log(0.01, 100)},
    "ntm": _BASELINE | {"coherence_weight": _log(0.01, 100)},
    "prodlda": _BASELINE | {"alpha": _log(0.01, 5)},
    "scholar": _BASELINE | {"alpha": _log(0.01, 5), "sentiment_weight": _log(1, 1000)},
    PAPER: {
        "learning_rate": _log(0.001, 0.5),
        "dropout": FloatDistribution(0, 0.6),
        "sentiment_weight": _log(1, 1000),
        "adversary_weight": _log(1, 256_000),
        "orthogonality_weight": _log(0.001, 10),
        "plot_weight": _log(0.1, 1000),
        "classifier_from": FloatDistribution(0.02, 0.3),
        "adversary_from": FloatDistribution(0.3, 0.6),
        "batch_norm": CategoricalDistribution(BATCH_NORMS),
        "momentum": CategoricalDistribution((0.9, 0.99)),
    },
}
#: Every model's first trial, as far as it has these settings: mild weights and a usual rate.
FIRST_TRIAL: dict[str, Any] = {
    **{"learning_rate": 0.003, "dropout": 0.1, "alpha": 1.0, "momentum": 0.99},
    **{"sentiment_weight": 10.0, "adversary_weight": 10.0, "plot_weight": 1.0},
    **{"diversity_weight": 0.1, "coherence_weight": 1.0, "orthogonality_weight": 0.01},
    **{"classifier_from": 0.1, "adversary_from": 0.35, "batch_norm": "fading"},
}


def spaces(names: Iterable[str], highest: Mapping[str, Any]) -> dict[str, Space]:
    """The `SPACES` of those of `names` that have one, with the upper ends in `highest`."""
    found = {name: dict(SPACES[name]) for name in names if name in SPACES}
    for setting, given in highest.items():
        ranges = {
            name: old
            for name, space in found.items()
            if isinstance(old := space.get(setting), FloatDistribution)
        }
        if not ranges:
            known = {setting for space in found.values() for setting in space}
            raise DiatomError(f"The search has no range {setting!r}. {suggest(setting, known)}")
        for name, old in ranges.items():
            if not (high := float(pd.to_numeric(given, errors="coerce"))) > old.low:
                raise DiatomError(
                    f"The highest {setting} must be a number above {old.low:g}, not {given!r}."
                )
            found[name][setting] = FloatDistribution(old.low, high, log=old.log)
    return found


def anchors(corpus: Corpus, n_topics: int, seed: int) -> list[Job]:
    """The fits whose scores on dev are the ends of the scales in `attainment`."""
    if not len(corpus.rows("dev")):
        raise DiatomError("The search scores on dev reviews, and the split has none. Add some.")
    names = [RANDOM, "gibbs-lda", *(["svm-tfidf"] if len(corpus.classes) > 1 else [])]
    return [Job(catalog.make(name, n_topics, seed), {"model": name}, part="dev") for name in names]


def attainment(trials: pd.DataFrame, anchored: pd.DataFrame, n_classes: int) -> pd.Series:
    """The mean of a trial's scores, each on a scale from 0 for chance to 1 for a good peer.

    The peer is Gibbs LDA for C_V, held-out NPMI and uniqueness, and an SVM for accuracy. A leak
    counts from 0 at 1 to 1 at 0.5. `anchored` has the results of `anchors`.
    """
    ends = anchored.set_index("model")
    for name, error in ends.loc[ends["error"] != "", "error"].items():
        raise DiatomError(f"{catalog.title(str(name))} sets the search's aim, and failed. {error}")
    chance = ends.loc[RANDOM, ["c_v", "npmi_held_out"]].to_dict()
    chance |= {"uniqueness": 0, "accuracy": 1 / max(n_classes, 1), "leak": 1}
    good = ends.loc["gibbs-lda"].to_dict() | {"accuracy": ends["accuracy"].max(), "leak": 0.5}
    # On a corpus where the peer is no better than chance, the score has no scale.
    scaled = {
        score: (trials[score] - zero) / (good[score] - zero)
        for score, zero in chance.items()
        if score == "leak" or good[score] > zero
    }
    return pd.DataFrame(scaled, trials.index).mean(axis=1)


def search(
    corpus: Corpus,
    grid: Grid,
    among: Mapping[str, Space],
    n_trials: int,
    anchored: pd.DataFrame,
    *,
    n_topics: int = 50,
    seed: int = 0,
    adjust: Callable[[list[Job]], list[Job]] = list,
) -> pd.DataFrame:
    """A row for each fit of each model, best first: trial, settings, scores on dev, `attainment`.

    Optuna's TPE draws the settings. The best of many trials is partly luck, so a model's three best
    are fitted under two more seeds, and the mean attainment of the three fits, `final`, ranks them.
    `adjust` may change the jobs, such as their epochs.
    """
    if n_trials < 1:
        raise DiatomError(f"The search needs at least 1 trial, not {n_trials}.")

    def run(trials: Iterable[tuple[str, int]], seeds: Iterable[int]) -> pd.DataFrame:
        jobs = [
            _job(name, studies[name].trials[number], n_topics, each)
            for (name, number), each in product(trials, seeds)
        ]
        fits = grid.run(adjust(jobs), corpus)
        return fits.assign(attainment=attainment(fits, anchored, len(corpus.classes)))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    studies = {name: _study(space, seed) for name, space in among.items()}
    rounds = []
    for done in range(0, n_trials, _ROUND):
        asked = [
            (name, study.ask(dict(among[name])).number)
            for name, study in studies.items()
            for _ in range(min(_ROUND, n_trials - done))
        ]
        rounds.append(run(asked, [seed]))
        for (name, number), value in zip(asked, rounds[-1]["attainment"].fillna(0), strict=True):
            studies[name].tell(number, value)
    ranked = pd.concat(rounds).sort_values("attainment", ascending=False, kind="stable")
    finalists = ranked.groupby("model").head(_FINALISTS)[["model", "trial"]].to_numpy()
    table = pd.concat([ranked, run(finalists, range(seed + 1, seed + _FINAL_SEEDS))])
    table = table.reset_index(drop=True)
    trials = table["attainment"].fillna(0).groupby([table["model"], table["trial"]])
    table["final"] = trials.transform("mean").where(trials.transform("size") > 1)
    table = table.sort_values("final", ascending=False, kind="stable")
    return table.sort_values("model", key=_in_order, kind="stable", ignore_index=True)


def best(trials: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For each model in a search's results, the settings of its best trial."""
    ranked = trials[trials["final"] > 0].sort_values("final", ascending=False, kind="stable")
    return {
        row["model"]: {setting: row[setting] for setting in SPACES[row["model"]]}
        for row in ranked.drop_duplicates("model").to_dict("records")
    }


def read_best(source: str) -> dict[str, dict[str, Any]]:
    """`best`, of the search.csv that a search wrote. An empty path gives no settings."""
    trials = pd.read_csv(source) if source else pd.DataFrame(columns=["model", "final"])
    names = set(trials.get("model", []))
    wanted = {"model", "final", *(n for name in names & SPACES.keys() for n in SPACES[name])}
    if names - SPACES.keys() or wanted - set(trials):
        raise DiatomError(f"{source} is not a search.csv of this version. Run the search again.")
    return best(trials)


def _in_order(names: pd.Series) -> pd.Series:
    return names.map(list(SPACES).index)


def _study(space: Space, seed: int) -> optuna.Study:
    sampler = optuna.samplers.TPESampler(n_startup_trials=_AT_RANDOM, seed=seed)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    highest = {name: span.high for name, span in space.items() if hasattr(span, "high")}
    first = {name: FIRST_TRIAL[name] for name in space}
    study.enqueue_trial(first | {name: min(first[name], high) for name, high in highest.items()})
    return study


def _job(name: str, trial: optuna.trial.FrozenTrial, n_topics: int, seed: int) -> Job:
    drawn: dict[str, Any] = {
        setting: float(f"{value:.2g}") if isinstance(value, float) else value
        for setting, value in trial.params.items()
    }
    row = {"model": name, "trial": trial.number, "seed": seed, **drawn}
    return Job(catalog.make(name, n_topics, seed, **drawn), row, part="dev")
