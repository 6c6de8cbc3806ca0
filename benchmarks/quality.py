"""The default model beside its peers: `quality.py DATA [--parts words,models,departures]`.

DATA has a folder for each corpus, with reviews.parquet and perhaps plots.parquet. Every fit's
result is kept, so a run that is stopped goes on where it was.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import table
from sklearn.preprocessing import normalize
from word_lists import ENCODER_PEERS, OURS, PLAIN_PEERS, STUDIES, Study, halves, remembered, tables

from diatom import Corpus, Diatom, metrics, storage
from diatom.corpus.arrays import membership
from diatom.experiments.scoring import Scorer
from diatom.models.baselines.controls import ReselectedLda
from diatom.models.baselines.svm import TfidfSvm

N_TOPICS = 50
LEFT_OUT = 0.2
ALL_WORDS = 50_000  # as many as the default model reads sentiment from
MEASURES = {
    "by_item": "Accuracy, split by item",
    "balanced_by_item": "The same, balanced",
    "accuracy": "Accuracy, split by review",
    "balanced_accuracy": "The same, balanced ",
    "npmi_held_out": "Held-out NPMI",
    "c_v": "C_V, training text",
    "uniqueness": "Uniqueness",
    "perplexity": "Perplexity",
    "naming": "Item named from 25 shares",
    "stability": "Stability across seeds",
    "resampled": "Stability across samples of reviews",
    "leak": "Leak",
    "leak_held_out": "Leak, dev and test reviews",
    "probe": "Probe on the opinion shares",
}
DEPARTURES: dict[str, dict[str, Any]] = {
    OURS: {},
    "Without the words' plot scores": {"lean_weight": 0.0},
    "Without the plots": {"plot_weight": 0.0},
    "Without the warm start": {"warm_start": False},
    "Without the coherence term": {"coherence_weight": 0.0},
    "Without the overlap term": {"orthogonality_weight": 0.0},
    "Without the adversary": {"adversary_weight": 0.0},
    "Without sentiment in the prior": {"sentiment_weight": 0.0},
    "Without the word evidence": {"word_evidence": False},
}


def word_table(study: Study, models: list[str], seeds: int) -> dict[str, str]:
    """For each model, its mean held-out NPMI, share of distinct words and share of thin topics."""
    test, rows = study.corpus.packed.take(study.corpus.rows("test")), []
    for model in models:
        for seed in range(seeds):
            for name, lists in study.lists(model, seed).items():
                distinct = len({word for words in lists for word in words}) / np.size(lists)
                npmi, thin = metrics.review_npmi(lists, test), metrics.thin(lists, test)
                rows.append((name, npmi.mean(), distinct, thin.mean()))
    means = pd.DataFrame(rows).groupby(0, sort=False).mean()
    return {
        name: f"{npmi:.3f} ({new:.2f}, {thin:.0%})" for name, npmi, new, thin in means.itertuples()
    }


class Judge:
    """Scores whole models on one corpus under the usual split."""

    def __init__(self, folder: Path, cache: Path) -> None:
        self.corpus = Corpus.read(*tables(folder), split_by="paper")
        self.name, self.cache = folder.name, cache
        self.scorer = Scorer(self.corpus)
        self.train, self.test = self.corpus.rows("train"), self.corpus.rows("test")

    @cached_property
    def by_item(self) -> Corpus:
        return self.corpus.resplit("item")

    def mean(self, work: Callable[..., dict[str, Any]], seeds: int, **settings: Any) -> pd.Series:
        """The mean scores that `work` gives under each seed, and the stability of its topics."""
        version = Diatom.version if work.__name__.startswith("diatom") else None
        fits = pd.DataFrame(
            remembered(
                self.cache,
                f"model-{self.name}-{work.__name__}",
                (self.corpus.fingerprint, Scorer.version, version, seed, settings),
                partial(work, seed, **settings),
            )
            for seed in range(seeds)
        )
        if "words" in fits and seeds > 1:
            words = fits["words"]
            fits["stability"] = [
                metrics.stability(w, words.drop(n)).mean() for n, w in words.items()
            ]
        return fits.mean(numeric_only=True)

    def diatom(self, seed: int, **settings: Any) -> dict[str, Any]:
        corpus = self.corpus
        model = Diatom(**halves(N_TOPICS), seed=seed, **settings).fit(corpus)
        shares, is_plot = model.transform(corpus).to_numpy(), np.array(model.blocks_) == "plot"
        opinion, labels = normalize(shares[:, ~is_plot], "l1"), corpus.label_ids
        parts = [part[rows] for rows in (self.train, self.test) for part in (opinion, labels)]
        return self.scorer.scores(model) | {
            "probe": metrics.probe_accuracy(*parts),
            "naming": self.naming(shares[:, is_plot]),
            "leak_held_out": self.scorer.leak(model, corpus.rows("dev", "test")),
            "words": model.topics()["words"].tolist(),
        }

    def diatom_resampled(self, seed: int) -> dict[str, Any]:
        """The topics when a fifth of the training reviews, drawn by the seed, is left out."""
        reviews = self.corpus.reviews
        left_out = np.random.default_rng(seed).random(len(reviews)) < LEFT_OUT
        fewer = replace(
            self.corpus, reviews=reviews.assign(split=reviews["split"].mask(left_out, "test"))
        )
        return {
            "words": Diatom(**halves(N_TOPICS), seed=seed).fit(fewer).topics()["words"].tolist()
        }

    def diatom_by_item(self, seed: int) -> dict[str, float]:
        return _accuracies(Diatom(**halves(N_TOPICS), seed=seed), self.by_item, "by_item")

    def lda(self, seed: int) -> dict[str, Any]:
        model = ReselectedLda(n_topics=N_TOPICS, seed=seed).fit(self.corpus)
        small = replace(model, n_topics=N_TOPICS // 2).fit(self.corpus)
        scores = self.scorer.scores(model)
        return {name: scores[name] for name in MEASURES if name in scores} | {
            "naming": self.naming(small.transform(self.corpus).to_numpy()),
            "words": model.topics()["words"].tolist(),
        }

    def svm(self, seed: int) -> dict[str, float]:
        scores = {}
        for name, corpus in (("accuracy", self.corpus), ("by_item", self.by_item)):
            train = corpus.packed.take(corpus.rows("train"))
            n_texts = np.bincount(train.counts(train.words).indices)
            common = np.argsort(-n_texts, kind="stable")[:ALL_WORDS]
            words = [train.words[at] for at in common if n_texts[at] > 1]
            scores |= _accuracies(TfidfSvm(seed=seed), replace(corpus, vocabulary=words), name)
        return scores

    def item_majority(self, seed: int) -> dict[str, float]:
        scores = {}
        for name, corpus in (("accuracy", self.corpus), ("by_item", self.by_item)):
            train, test = (corpus.reviews.iloc[corpus.rows(part)] for part in ("train", "test"))
            guesses = metrics.item_majority(train["item_id"], train["label"], test["item_id"])
            scores |= _both_accuracies(test["label"], guesses, name)
        return scores

    def naming(self, shares: np.ndarray) -> float:
        """How often a test review is nearest to the mean of its own item's training reviews."""
        roots, items = np.sqrt(normalize(shares, "l1")), self.corpus.item_ids
        centres = normalize(membership(items[self.train], items.max() + 1) @ roots[self.train])
        return float(np.mean((roots[self.test] @ centres.T).argmax(axis=1) == items[self.test]))


def _accuracies(model: Any, corpus: Corpus, name: str) -> dict[str, float]:
    test = corpus.rows("test")
    predicted = model.fit(corpus).predict(corpus.packed.take(test))
    return _both_accuracies(corpus.reviews["label"].iloc[test], predicted, name)


def _both_accuracies(truth: pd.Series, predicted: np.ndarray, name: str) -> dict[str, float]:
    balanced = metrics.balanced_accuracy(truth, predicted)
    return {name: metrics.accuracy(truth, predicted), f"balanced_{name}": balanced}


def _show(title: str, columns: dict[str, pd.Series]) -> None:
    scores = pd.DataFrame(columns).reindex(MEASURES).dropna(how="all").rename(MEASURES)
    cells = scores.map(lambda v: "" if np.isnan(v) else f"{v:.1f}" if v > 1 else f"{v:.3f}")
    table([title, *cells.columns], cells.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)

    def listed(flag: str, default: str, meaning: str) -> None:
        parser.add_argument(flag, type=lambda s: s.split(","), default=default, help=meaning)

    parser.add_argument("data", type=Path)
    listed("--parts", "words,models,departures", "the tables to print")
    listed("--studies", ",".join(STUDIES), "for the words")
    listed("--peers", ",".join(PLAIN_PEERS), f"for the words; also {', '.join(ENCODER_PEERS)}")
    listed("--corpora", "imdb,hotels", "for the models, and the first for the departures")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers-python", help="the interpreter of the encoder peers' environment")
    parser.add_argument("--cache", type=Path, default=storage.cache_dir("quality"))
    args = parser.parse_args()
    if set(args.peers) & set(ENCODER_PEERS) and not args.peers_python:
        parser.error(f"{', '.join(ENCODER_PEERS)} need --peers-python.")
    print(f"Means of {args.seeds} seeds.")
    if "words" in args.parts:
        studies = (Study(name, args.data, args.cache, args.peers_python) for name in args.studies)
        cells = pd.DataFrame(
            {s.name: word_table(s, [OURS, *args.peers], args.seeds) for s in studies}
        )
        table(["NPMI (distinct, thin)", *cells.columns], cells.itertuples())
    for name in args.corpora if "models" in args.parts else ():
        judge, seeds = Judge(args.data / name, args.cache), args.seeds
        ours = pd.concat(judge.mean(work, seeds) for work in (judge.diatom, judge.diatom_by_item))
        ours["resampled"] = judge.mean(judge.diatom_resampled, seeds).get("stability")
        columns = {
            OURS: ours,
            "LDA re-selected": judge.mean(judge.lda, seeds),
            "SVM": judge.mean(judge.svm, seeds),
            "Item's majority": judge.mean(judge.item_majority, 1),
        }
        _show(name, columns)
    if "departures" in args.parts:
        judge = Judge(args.data / args.corpora[0], args.cache)
        _show(
            "",
            {name: judge.mean(judge.diatom, args.seeds, **off) for name, off in DEPARTURES.items()},
        )


if __name__ == "__main__":
    main()
