"""The VALTA paper's scores of a fitted model: aspects, coherence, genres and ratings."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from diatom import metrics
from diatom.corpus.labels import label_key
from diatom.corpus.tables import Role, Source, read_table
from diatom.errors import DiatomError
from diatom.experiments.catalog import SUPERVISED
from diatom.experiments.jobs import MAIN
from diatom.experiments.scoring import Scorer, reranked_topics, with_cases
from diatom.experiments.valta_plan import CAT, MAJORITY_LABEL, SHUFFLED_GENRES
from diatom.metrics import aspects
from diatom.models import Model, TopicModel
from diatom.models.valta import ratings
from diatom.models.valta import sentences as aspect_text
from diatom.models.valta.base import AspectModel

# The common ranking of words. With a vocabulary as large as the paper's, a lower value fills most
# models' lists with words too rare to meet.
_RELEVANCE = 0.6
_GENRE_ITEMS = 5  # a rarer genre gives its items too few neighbours to find


def read_labelled(source: Source, encoding: str = "utf-8-sig") -> pd.DataFrame:
    """Sentences with an aspect's name each: text, and label in lower case."""
    roles = {"text": Role("text sentence", "", True), "label": Role("label aspect", "", True)}
    hint = "Call the columns text and label."
    rows = read_table(source, roles, encoding=encoding, hint=hint).rows.query("text != ''").dropna()
    return rows.assign(label=rows["label"].map(label_key)).reset_index(drop=True)


@dataclass(eq=False)
class AspectScorer(Scorer):
    """A score that lacks its data is left out.

    dev_sentences, test_sentences: text and label. The first map aspects to labels, and the second
        are scored.
    genres: a genre for each item id.
    """

    version: ClassVar[int] = 2
    columns: ClassVar[tuple[str, ...]] = ("topics",)
    dev_sentences: pd.DataFrame | None = None
    test_sentences: pd.DataFrame | None = None
    genres: pd.Series | None = None

    def __post_init__(self) -> None:
        dev, test = self.dev_sentences, self.test_sentences
        if dev is None and test is None:
            return
        if dev is None or test is None:
            raise DiatomError(
                "Aspects are mapped to labels on dev sentences and scored on test sentences. "
                "Give both, or neither."
            )
        for label in sorted(set(test["label"]) - set(dev["label"])):
            raise DiatomError(
                f"No dev sentence has the test label {label!r}, so no aspect can take it. "
                "Use the same labels in both."
            )

    @property
    def inputs(self) -> list[str]:
        tables = self.dev_sentences, self.test_sentences, self.genre_items
        return ["" if table is None else table.to_csv(lineterminator="\n") for table in tables]

    @cached_property
    def genre_items(self) -> pd.Series:
        """The genres that can be looked for, by item; empty if there are not two."""
        if self.genres is None:
            return pd.Series()
        known = self.genres[self.genres.index.isin(self._items.ids)].dropna().sort_index()
        known = known[known.map(known.value_counts()) >= _GENRE_ITEMS]
        return known if known.nunique() > 1 else known.iloc[:0]

    @cached_property
    def rated(self) -> pd.DataFrame:
        """The test reviews whose rating is to be predicted: user_id, item_id and rating."""
        rows = (
            ratings.ratings_of(self.corpus, "test")[0] if ratings.scale(self.corpus) else range(0)
        )
        return self.corpus.reviews.iloc[rows].reindex(columns=["user_id", "item_id", "rating"])

    def measure(self, model: Model, part: str, accuracy_only: bool) -> dict[str, Any]:
        """Always on the test data. A collapsed fit has that status, and is scored like any other,
        so that no verdict rests on our own threshold for a collapse."""
        found: dict[str, Any] = {}
        if isinstance(model, AspectModel) and model.collapsed_:
            found["status"] = "collapsed"
        if isinstance(model, TopicModel):
            found |= self._aspects(model) | self._coherence(model) | self._genres(model)
        if hasattr(model, "predict_labels") and self.test_sentences is not None:
            found |= self._sentence_scores(model.predict_labels(self.test_sentences["text"]))
        if hasattr(model, "predict_ratings") and len(test := self.rated):
            errors = model.predict_ratings(test["user_id"], test["item_id"]) - test["rating"]
            found |= with_cases("mse", errors**2)
        if isinstance(model, AspectModel):
            found |= {
                "information": model.information_,
                "least_topic_share": float(model.topics()["share"].min()),
                "epochs": len(model.history_),
            }
            if "dev" in model.history_:
                found["dev_loss"] = float(model.history_["dev"].iloc[-1])
        return found

    @property
    def aspect_names(self) -> list[str]:
        """The labels of the dev sentences, the commonest first."""
        dev = self.dev_sentences
        return [] if dev is None else dev["label"].value_counts().index.tolist()

    @property
    def lacking(self) -> dict[str, str]:
        """The models that cannot be scored here, each with the data that it needs."""
        needs: dict[str, str] = {}
        if self.rated.empty:
            needs |= dict.fromkeys(["mean", "bias", "mf", "hft"], "test ratings")
        if self.dev_sentences is None:
            needs |= dict.fromkeys(
                ["kmeans", CAT, SUPERVISED, MAJORITY_LABEL], "labelled sentences"
            )
        if self.genre_items.empty:
            needs[SHUFFLED_GENRES] = "items with genres"
        return needs

    def without_fits(self, names: Iterable[str]) -> pd.DataFrame:
        """Rows like the grid's, for those of `names` that learn nothing from the corpus."""
        scores = {
            SUPERVISED: self._supervised,
            MAJORITY_LABEL: self._majority_label,
            SHUFFLED_GENRES: self._shuffled_genres,
        }
        row = {"n_topics": np.nan, "topics": None, "seed": 0, "experiment": MAIN, "status": "ok"}
        return pd.DataFrame({"model": n} | row | scores[n]() for n in names if n in scores)

    def _supervised(self) -> dict[str, Any]:
        """A linear SVM on the TF-IDF of the dev sentences."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        dev, test = self.dev_sentences, self.test_sentences
        assert dev is not None and test is not None
        svm = make_pipeline(
            TfidfVectorizer(analyzer=list, sublinear_tf=True),
            LinearSVC(class_weight="balanced", random_state=0),
        )
        svm.fit(self.corpus.tokenize(dev["text"]), dev["label"])
        return self._sentence_scores(svm.predict(self.corpus.tokenize(test["text"])))

    def _majority_label(self) -> dict[str, Any]:
        assert self.test_sentences is not None
        return self._sentence_scores(
            np.array(self.aspect_names[:1] * len(self.test_sentences), object)
        )

    def _shuffled_genres(self) -> dict[str, Any]:
        """What any model scores on average, once the items' genres are shuffled."""
        genres = self.genre_items
        return with_cases(
            "genre_accuracy", (genres.map(genres.value_counts()) - 1) / (len(genres) - 1)
        )

    def _sentence_scores(self, predicted: np.ndarray) -> dict[str, Any]:
        """accuracy and macro_f1, of a label for each test sentence."""
        assert self.test_sentences is not None
        truth = self.test_sentences["label"].to_numpy(object)
        f1 = aspects.macro_f1(truth, predicted)
        return with_cases("accuracy", truth == predicted) | {"macro_f1": f1}

    def _aspects(self, model: TopicModel) -> dict[str, Any]:
        dev, test = self.dev_sentences, self.test_sentences
        if dev is None or test is None:
            return {}
        labels = aspects.mapped_labels(_assign(model, dev), dev["label"], _assign(model, test))
        return self._sentence_scores(labels)

    def _coherence(self, model: TopicModel) -> dict[str, Any]:
        """Under one ranking of words for all the models, and under two others as a check."""
        topics = _ranked(model, _RELEVANCE)
        found = {
            "topics": {"words": topics},
            "uniqueness": float(metrics.uniqueness(topics).mean()),
            "npmi_held_out": self._held_out_npmi(topics, self._unseen("test")),
        }
        rankings = {
            "": topics,
            "_own_ranking": _ranked(model, model.relevance),
            "_by_probability": _ranked(model, 1),
        }
        for level, texts in {"sentence": self._train_sentences, "review": self.train_text}.items():
            for ranking, lists in rankings.items():
                found[f"npmi_{level}{ranking}"] = float(aspects.text_npmi(lists, texts).mean())
        return found

    def _genres(self, model: TopicModel) -> dict[str, Any]:
        """An item is its topic weights in VALTA, and the mean of its reviews' in the others."""
        if self.genre_items.empty:
            return {}
        at = aspect_text.positions(self._items.ids, self.genre_items.index)
        if isinstance(model, AspectModel):
            weights = model.profiles().filter(like="topic_").to_numpy()
            shares = weights.reshape(len(self._items.ids), -1)[at]
        else:
            sums = (self._items.members @ model.transform(self.corpus).to_numpy())[at]
            shares = sums / sums.sum(axis=1, keepdims=True)
        right, nmi = aspects.genre_discovery(shares, self.genre_items)
        return with_cases("genre_accuracy", right) | {"genre_nmi": nmi}

    @cached_property
    def _items(self) -> aspect_text.Owners:
        return aspect_text.Owners.read(self.corpus, "item")

    @cached_property
    def _train_sentences(self) -> metrics.Reference:
        table, tokens = aspect_text.split(self.corpus, self.corpus.tokenizer)
        in_train = table["text_index"].isin(self.corpus.rows("train")).to_numpy()
        kept = np.flatnonzero(in_train & (np.diff(tokens.offsets) > 0))
        return metrics.Reference(tokens.take(kept))


def _ranked(model: TopicModel, relevance: float) -> list[list[str]]:
    return reranked_topics(model, relevance)["words"].tolist()


def _assign(model: TopicModel, sentences: pd.DataFrame) -> np.ndarray:
    """Each sentence's aspect or, in a flat model, its strongest topic."""
    if hasattr(model, "predict_aspects") and getattr(model, "n_aspects", None) != 1:
        return model.predict_aspects(sentences["text"])
    return model.transform(model.tokenizer_(sentences["text"])).to_numpy().argmax(axis=1)
