"""What every topic model shares: its topics as a table, and a text's shares of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import Corpus, Tokens
from diatom.corpus.texts import as_texts, index_of
from diatom.errors import DiatomError
from diatom.models.base import Texts, thinned, training_rows
from diatom.models.state import learnt
from diatom.models.transforming import Transforming

TINY = 1e-30  # keeps a logarithm or a division finite, in float32 too


@dataclass(kw_only=True, eq=False)
class TopicModel(Transforming):
    """A subclass also implements `_shares`, and its `_fit` sets `topic_words_`.

    relevance: how a topic's words are ranked. At 1 it is by their probability in the topic, and at
        0 by how much commoner they are there than in the training reviews.

    It is lambda in log p(word | topic) - (1 - lambda) log p(word) (Sievert and Shirley 2014).
    """

    relevance: float = 1.0

    topic_words_: np.ndarray = learnt()  # topics by vocabulary: p(word | topic)
    word_frequency_: np.ndarray = learnt()  # p(word) in the training reviews
    prevalence_: np.ndarray = learnt()  # for each topic; see `topics`
    polarity_: np.ndarray = learnt()  # likewise
    #: Topics by vocabulary, in a model that chooses its lists: true for the words that come first.
    chosen_words_: np.ndarray | None = learnt(None)

    @property
    def blocks_(self) -> list[str]:
        """Each topic's block: "plot", "opinion", or "topic" in a model that has no blocks."""
        return ["topic"] * len(self.topic_words_)

    @property
    def topic_names_(self) -> list[str]:
        blocks = self.blocks_
        return [f"{block}_{blocks[: at + 1].count(block)}" for at, block in enumerate(blocks)]

    def topics(self, top_n: int = 10) -> pd.DataFrame:
        """A row for each topic: topic, block, words, weights, prevalence and polarity.

        weights: p(word | topic) for each listed word. prevalence: the topic's mean share of a
        training review. polarity: from -1 to 1, the mean sentiment of the training reviews,
        weighted by their share of the topic, with the classes given equal weight.
        """
        top = self._top_words(self.topic_words_, top_n, self.chosen_words_)
        return pd.DataFrame(
            {
                "topic": self.topic_names_,
                "block": self.blocks_,
                "words": np.array(self.vocabulary_, object)[top].tolist(),
                "weights": np.take_along_axis(self.topic_words_, top, axis=1).tolist(),
                "prevalence": self.prevalence_,
                "polarity": self.polarity_,
            }
        )

    def transform(self, texts: Texts) -> pd.DataFrame:
        """Each text's share of each topic. A row adds up to 1. A Series keeps its index."""
        self._check_fitted()
        return pd.DataFrame(self._all_shares(texts), index_of(texts), self.topic_names_)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The topics' names, which are the columns of `transform`."""
        self._check_fitted()
        return np.array(self.topic_names_, object)

    def score(self, texts: Texts, y: Any = None) -> float:
        """The mean of `completion`, so higher is better. exp(-score) is the perplexity."""
        if not len(scores := self.completion(texts)):
            raise DiatomError("No text has two known words, so there is nothing to score.")
        return float(scores.mean())

    def to_pyldavis(self, texts: Iterable[str] | Corpus) -> dict[str, Any]:
        """The arguments for pyLDAvis: `pyLDAvis.prepare(**model.to_pyldavis(corpus))`.

        It numbers topics and cannot name them: its topic n is the nth row of `topics()`. Texts
        with no word of the vocabulary are left out.
        """
        texts = texts if isinstance(texts, Corpus) else as_texts(texts)
        counts = [chunk.counts(self.vocabulary_) for chunk in self._chunks(texts)]
        if not any(part.nnz for part in counts):
            raise DiatomError("No text has a word of the model's vocabulary. Give its reviews.")
        lengths = np.concatenate([part.sum(axis=1) for part in counts]).astype(int)
        shares = _distributions(self._all_shares(texts)[lengths > 0])
        return {
            "topic_term_dists": _distributions(self.topic_words_),
            "doc_topic_dists": pd.DataFrame(shares, np.flatnonzero(lengths), self.topic_names_),
            "doc_lengths": lengths[lengths > 0],
            "vocab": list(self.vocabulary_),
            "term_frequency": np.sum([part.sum(axis=0) for part in counts], axis=0, dtype=int),
            "sort_topics": False,
            "mds": _compute_topic_coordinates,
        }

    def completion(self, texts: Texts) -> np.ndarray:
        """The log-probability of every second vocabulary token, given the other tokens."""
        scores = [np.zeros(0)]
        for chunk in self._chunks(texts):
            seen, unseen = chunk.halves()
            counts = unseen.counts(self.vocabulary_).tocoo()
            chances = self._word_probabilities(seen)[counts.coords]
            scores.append(np.repeat(np.log(np.maximum(chances, TINY)), counts.data.astype(int)))
        return np.concatenate(scores)

    def _repr_html_(self) -> str | None:
        if not self.__sklearn_is_fitted__():
            return None
        table = self.topics().drop(columns=["block", "weights"]).dropna(axis=1, how="all")
        table["words"] = table["words"].str.join(", ")
        about = [f"{type(self).__name__} with {len(table)} topics, seed {self.seed}.", *self.notes_]
        return (  # the classes keep JupyterLab from reading $x$ as a formula
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(" ".join(about))}</p>'
            f"{table.to_html(index=False, float_format='{:.3f}'.format)}</div>"
        )

    def _top_words(
        self, distributions: np.ndarray, top_n: int, chosen: np.ndarray | None = None
    ) -> np.ndarray:
        """For each distribution over the vocabulary, the positions of its most relevant words."""
        if top_n < 1:
            raise DiatomError(f"top_n must be at least 1, not {top_n}.")
        score = np.log(np.maximum(distributions, TINY))
        score = score - (1 - self.relevance) * np.log(self.word_frequency_)
        return np.lexsort([-score] if chosen is None else [-score, ~chosen])[:, :top_n]

    def _all_shares(self, texts: Texts) -> np.ndarray:
        none = np.zeros((0, len(self.blocks_)), np.float32)
        return np.vstack([none, *map(self._shares, self._chunks(texts))])

    def _shares(self, tokens: Tokens) -> np.ndarray:
        """Texts by topics."""
        raise NotImplementedError

    def _word_probabilities(self, tokens: Tokens) -> np.ndarray:
        """Texts by vocabulary: what the model expects each text's next word to be."""
        return self._shares(tokens) @ self.topic_words_

    def _describe(self, corpus: Corpus) -> None:
        rows = training_rows(corpus)
        frequency = corpus.counts[rows].sum(axis=0)
        self.word_frequency_ = frequency / frequency.sum()
        rows = thinned(rows, self._label_ids(corpus))
        self._describe_shares(
            self._all_shares(corpus.packed.take(rows)), self._label_ids(corpus)[rows]
        )

    def _describe_shares(self, shares: np.ndarray, labels: np.ndarray) -> None:
        self.prevalence_ = shares.mean(axis=0)
        self.polarity_ = np.full(shares.shape[1], np.nan)
        if self.classes_:
            by_class = np.array(
                [shares[labels == c].mean(axis=0) for c in range(len(self.classes_))]
            )
            valence = np.array(list(self.valence_.values()), float)
            self.polarity_ = valence @ by_class / np.maximum(by_class.sum(axis=0), TINY)


def _distributions(rows: np.ndarray) -> np.ndarray:
    """Rows that add up to 1 in double precision, with no 0 to take a logarithm of."""
    rows = np.maximum(rows.astype(float), TINY)
    return rows / rows.sum(axis=1, keepdims=True)


def _compute_topic_coordinates(topic_words: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Return the principal coordinates of the topics' Jensen-Shannon divergences: (n_topics, 2).

    This is pyLDAvis's default layout. Its own function calls `np.linalg.eig`, which returns
    complex values from NumPy 2.5, and `to_json` then fails.
    """
    from scipy.spatial.distance import pdist, squareform

    # SciPy's distance is the square root of the divergence, and classical MDS needs its square.
    squared = squareform(np.nan_to_num(pdist(topic_words, "jensenshannon"))) ** 4
    centering = np.eye(len(squared)) - 1 / len(squared)
    eigenvalues, eigenvectors = np.linalg.eigh(-centering @ squared @ centering / 2)
    coordinates = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, ::-1]
    return np.pad(coordinates, ((0, 0), (0, 1)))[:, :2]  # one topic has only one eigenvector
