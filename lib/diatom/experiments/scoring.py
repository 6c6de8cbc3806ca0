"""The standard scores of a fitted model on a corpus, as a whole and topic by topic."""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatom import metrics
from diatom.analysis.units import get_counted_rows
from diatom.corpus import Corpus, Tokens
from diatom.errors import DiatomError
from diatom.metrics.topics import Topics
from diatom.models import Model, TopicModel
from diatom.models.baselines.outside import Outside

TOP_N = 10  # a topic is scored on this many words, as in both papers
#: Models rank their words by different rules, so each is also scored under this one.
COMMON_RELEVANCE = 0.3
#: "accuracy_cases" holds what "accuracy" is the mean of: a value for each test case.
CASES = "_cases"
_WORD_SCORES = ["npmi_held_out", "c_v", "npmi", "c_v_held_out", "uniqueness"]
_RANDOM_LISTS = 100  # enough for their mean to vary little
_LEAK_ROWS = 50_000  # more reviews only make the leak's probe slower
_DUPLICATE = 0.6  # the share of its words that a topic has in common with a more used one
_UNUSED = 0.1  # its prevalence, as a share of its block's mean
_NAME = 0.75  # a word that has a capital this often is a name
_MOSTLY = 0.5  # a topic is "mostly" what more than half of its words, or of its reviews, are
_FEW_REVIEWS = 3  # most of a sound topic's pairs of words meet in at least this many
# So many names are a list, and they belong together if their mean NPMI by review is this high.
_NAME_LIST, _RELATED_NAMES = 3, 0.2
_TOP_REVIEWS = 5  # a topic's peak share is the mean of this many, so that no one review sets it
_TYPICAL = 1 / 3  # a review with this much of the peak share is one of the topic's own


def with_cases(score: str, cases: ArrayLike) -> dict[str, Any]:
    """The mean of `cases`, and the cases themselves, which the paired tests read."""
    values = np.asarray(cases)
    return {score: float(values.mean()), score + CASES: values.tolist()}


def reranked_topics(model: TopicModel, relevance: float = COMMON_RELEVANCE) -> pd.DataFrame:
    """`model.topics()` under another ranking of words, by default the one common to all models."""
    common = copy(model)
    common.relevance, common.chosen_words_ = relevance, None
    return common.topics(TOP_N)


def stability(results: pd.DataFrame) -> pd.Series:
    """For each fit in a grid's results, how far its topics recur under the other seeds."""
    found = pd.Series(np.nan, results.index)
    with_topics = results.dropna(subset="topics")
    for _, fits in with_topics.groupby(["model", "n_topics", "experiment"]):
        lists = fits["topics"].map(lambda topics: topics["words"])
        for at in lists.index if len(lists) > 1 else ():
            found[at] = metrics.stability(lists[at], lists.drop(at)).mean()
    return found


@dataclass(eq=False)
class Scorer:
    """Scores models on one corpus, reading its text only once.

    version: raise it when `measure` changes, and the grid scores its cached fits again.
    columns: those that the grid's results have even where no fit fills them.
    """

    version: ClassVar[int] = 4
    columns: ClassVar[tuple[str, ...]] = (
        *("c_v", "npmi", "uniqueness", "accuracy", "c_v_held_out", "c_v_reranked"),
        *("uniqueness_reranked", "perplexity", "leak", "npmi_held_out", "topics"),
    )
    corpus: Corpus

    @property
    def inputs(self) -> list[str]:
        """What the scores depend on besides the fit and the corpus, for the cache's key."""
        return []

    @cached_property
    def train_text(self) -> metrics.Reference:
        return metrics.Reference(self.corpus.packed.take(self.corpus.rows("train")))

    @cached_property
    def held_out_text(self) -> metrics.Reference | None:
        rows = self.corpus.rows("dev", "test")
        return metrics.Reference(self.corpus.packed.take(rows)) if len(rows) else None

    def scores(self, model: Model, part: str = "test") -> dict[str, float]:
        """The scores by name; NaN if undefined. docs/reference.md defines them.

        Of the word lists: npmi_held_out, with npmi_random beside it for random words, c_v, npmi,
        c_v_held_out and uniqueness. Of the model: perplexity, leak, accuracy, balanced_accuracy,
        and accuracy_item_majority for a guess from the item alone.

        Perplexity and accuracy are measured on `part`. With "dev", for tuning, no score reads
        a test review.
        """
        found = self._accuracy(model, part)
        if isinstance(model, TopicModel):
            found |= self._topic_scores(model, part)
            found["npmi_random"] = self._random_npmi(part)
        if self.corpus.item_ids.max() >= 0:
            found["accuracy_item_majority"] = self.item_majority(part).get("accuracy", np.nan)
        names = (
            *(*_WORD_SCORES, "npmi_random", "perplexity", "accuracy", "balanced_accuracy"),
            *("accuracy_item_majority", "leak"),
        )
        return {name: found.get(name, np.nan) for name in names}

    def measure(self, model: Model, part: str, accuracy_only: bool) -> dict[str, Any]:
        """What the grid keeps of a fit, as plain JSON: its scores, their cases, and its topics."""
        found = self._accuracy(model, part)
        if isinstance(model, Outside) and not accuracy_only:
            topics = {"topics": model.topics().to_dict("list"), "notes": " ".join(model.notes_)}
            return found | self._topic_scores(model, part) | topics
        if accuracy_only or not isinstance(model, TopicModel):
            return found
        reranked = reranked_topics(model)
        return {
            **found,
            **self._topic_scores(model, part),
            "c_v_reranked": float(metrics.coherence(reranked, self.train_text).mean()),
            "npmi_held_out_reranked": self._held_out_npmi(reranked, self._unseen(part)),
            "uniqueness_reranked": float(metrics.uniqueness(reranked).mean()),
            "topics": model.topics(TOP_N)[["topic", "block", "words", "weights"]].to_dict("list"),
        }

    def leak(self, model: TopicModel | Outside, rows: np.ndarray) -> float:
        """The leak among the positive and the negative reviews at `rows`."""
        corpus, is_plot = self.corpus, np.array(model.blocks_) == "plot"
        if not is_plot.any() or len(corpus.classes) < 2:
            return np.nan
        valence = np.array(list(corpus.valence.values()), float)
        if np.isnan(valence).any():  # the order is unknown, which an AUC of two classes survives
            valence = np.array([-1, 1] if len(valence) == 2 else [0] * len(valence))
        sign = np.append(np.sign(valence), 0)[corpus.label_ids]
        rows = rows[sign[rows] != 0]
        if len(rows) > _LEAK_ROWS:  # whole items, so that pairs remain
            order = np.lexsort((np.random.default_rng(0).random(len(rows)), corpus.item_ids[rows]))
            rows = rows[order[:_LEAK_ROWS]]
        if not isinstance(model, Outside):
            shares = model.transform(corpus.packed.take(rows)).to_numpy()
        elif model.shares_ is not None:
            shares = model.shares_[rows]
        else:
            return np.nan
        items = corpus.reviews["item_id"].iloc[rows] if "item_id" in corpus.reviews else None
        return metrics.leak(shares[:, is_plot], sign[rows] > 0, items)

    def select_labelled_rows(self, part: str) -> np.ndarray:
        """Return the rows of `part` that accuracy is measured on: each labelled review once.

        A row without text is not a review.
        """
        rows = np.intersect1d(self.corpus.rows(part), get_counted_rows(self.corpus))
        return rows[self.corpus.label_ids[rows] >= 0]

    def item_majority(self, part: str = "test", by_item: bool = True) -> dict[str, Any]:
        """The accuracy, with its cases, of giving a review its item's commonest training label.

        Without `by_item`, every review gets the commonest label of all.
        """
        labels, items = self.corpus.label_ids, self.corpus.item_ids * by_item
        train, rows = map(self.select_labelled_rows, ("train", part))
        if not len(train) or not len(rows):
            return {}
        # A review of no known item is looked up under a name that no training review has.
        guesses = metrics.item_majority(
            items[train], labels[train], items[rows] - (items[rows] < 0)
        )
        return with_cases("accuracy", guesses == labels[rows])

    def topics(
        self,
        model: TopicModel,
        shares: pd.DataFrame | None = None,
        other_seeds: Iterable[TopicModel] = (),
    ) -> pd.DataFrame:
        """`model.topics()` with each topic's scores, and `flags`: a list of warnings in words.

        `shares` is `model.transform(corpus)`, if already at hand. With the same model fitted
        under `other_seeds`, there is also a stability column.
        """
        table = self._word_scores(model.topics(TOP_N), "test")
        if others := [other.topics(TOP_N) for other in other_seeds]:
            table["stability"] = metrics.stability(table, others)
        shares = model.transform(self.corpus) if shares is None else shares
        table["flags"] = [self._flags(table, at, shares.iloc[:, at]) for at in table.index]
        for flags, found in zip(table["flags"], self._weaknesses(table), strict=True):
            flags[:0] = found
        return table

    def _accuracy(self, model: Model, part: str) -> dict[str, Any]:
        corpus, rows = self.corpus, self.select_labelled_rows(part)
        if len(rows):
            truth = corpus.reviews["label"].iloc[rows].to_numpy(object)
            with suppress(DiatomError):  # an unsupervised model predicts nothing
                predicted = self._predicted(model, rows)
                balanced = metrics.balanced_accuracy(truth, predicted)
                return with_cases("accuracy", predicted == truth) | {"balanced_accuracy": balanced}
        return {}

    def _predicted(self, model: Model, rows: np.ndarray) -> np.ndarray:
        if isinstance(model, Outside) and model.predicted_ is not None:
            return np.array(model.classes_, object)[model.predicted_[rows]]
        return model.predict(self.corpus.packed.take(rows))

    def _unseen(self, part: str) -> Tokens:
        """The held-out reviews, each text once, without those that training has too."""
        train = self.corpus.rows("train")
        held_out = self.corpus.rows("dev", part)
        is_repeat = self.corpus.repeats_among(np.concatenate([train, held_out]))[len(train) :]
        return self.corpus.packed.take(held_out[~is_repeat])

    def _random_npmi(self, part: str) -> float:
        rng, words = np.random.default_rng(0), self.corpus.vocabulary
        size = min(TOP_N, len(words))
        draws = (rng.choice(len(words), size, replace=False) for _ in range(_RANDOM_LISTS))
        lists = [[words[at] for at in draw] for draw in draws]
        return self._held_out_npmi(lists, self._unseen(part))

    @staticmethod
    def _held_out_npmi(topics: Topics, unseen: Tokens) -> float:
        return float(metrics.review_npmi(topics, unseen).mean()) if len(unseen) else np.nan

    def _topic_scores(self, model: TopicModel | Outside, part: str) -> dict[str, float]:
        corpus, table = self.corpus, self._word_scores(model.topics(TOP_N), part)
        if isinstance(model, Outside):
            perplexity = model.perplexity_ or np.nan
        else:
            perplexity = metrics.perplexity(model.completion(corpus.packed.take(corpus.rows(part))))
        return table[_WORD_SCORES].mean().to_dict() | {
            "perplexity": perplexity,
            "leak": self.leak(model, corpus.rows("train", "dev", part)),
        }

    def _word_scores(self, table: pd.DataFrame, part: str) -> pd.DataFrame:
        held_out = self.held_out_text
        if part == "dev":
            dev = self.corpus.packed.take(self.corpus.rows("dev"))
            held_out = metrics.Reference(dev) if len(dev) else None
        unseen = self._unseen(part)
        return table.assign(
            npmi_held_out=metrics.review_npmi(table, unseen) if len(unseen) else np.nan,
            c_v=metrics.coherence(table, self.train_text),
            npmi=metrics.coherence(table, self.train_text, "npmi"),
            c_v_held_out=metrics.coherence(table, held_out) if held_out else np.nan,
            uniqueness=metrics.uniqueness(table),
        )

    @cached_property
    def _names(self) -> set[str]:
        corpus = self.corpus
        return set(np.array(corpus.vocabulary, object)[corpus.capital_share >= _NAME])

    def _weaknesses(self, table: pd.DataFrame) -> list[list[str]]:
        """For each topic, whether it rests on few reviews, and whether it glues names together."""
        distinct = self.corpus.packed.take(np.flatnonzero(~self.corpus.repeats))
        is_thin = metrics.thin(table, distinct, _FEW_REVIEWS)
        names = [[word for word in words if word in self._names] for words in table["words"]]
        lists = [at for at, found in enumerate(names) if len(found) >= _NAME_LIST]
        is_glued = np.zeros(len(table), bool)
        is_glued[lists] = (
            metrics.review_npmi([names[at] for at in lists], distinct) < _RELATED_NAMES
        )
        return [
            ["few reviews"] * few + ["unrelated names"] * glued
            for few, glued in zip(is_thin.tolist(), is_glued.tolist(), strict=True)
        ]

    @cached_property
    def _item_shares(self) -> np.ndarray:
        """Each item's share of the reviews that have words."""
        items = self.corpus.item_ids[~self.corpus.reviews["empty"].to_numpy()]
        return np.bincount(items[items >= 0], minlength=1) / len(items)

    def _flags(self, table: pd.DataFrame, at: int, shares: pd.Series) -> list[str]:
        topic, flags = table.loc[at], []
        words = set(topic["words"])
        by_use = table.sort_values("prevalence", ascending=False, kind="stable")
        for other in by_use.loc[:at][:-1].itertuples():
            if len(words.intersection(other.words)) >= _DUPLICATE * len(words):
                flags.append(f"duplicate of {other.topic}")
                break
        block = table[table["block"] == topic["block"]]
        if topic["prevalence"] < _UNUSED * block["prevalence"].mean():
            flags.append("unused")
        if len(words & self._names) > _MOSTLY * len(words):
            flags.append("mostly names")
        shares = shares[~self.corpus.reviews["empty"].to_numpy()]
        peak = shares.nlargest(_TOP_REVIEWS).mean()
        items = self.corpus.item_ids[shares.index[shares >= _TYPICAL * peak]]
        usual = self._item_shares
        here = np.bincount(items[items >= 0], minlength=len(usual)) / len(items)
        if (
            here - usual > _MOSTLY * (1 - usual)
        ).any():  # most of the way from its usual share to all
            flags.append("mostly one item")
        return flags
