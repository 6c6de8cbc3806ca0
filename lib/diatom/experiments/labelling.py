"""Labels for any model's topics, from their nearest labelled sentences (the paper's 5.3)."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from diatom import metrics, storage
from diatom.corpus import Corpus, Tokens
from diatom.errors import DiatomError, suggest
from diatom.metrics.disentanglement import OPINION_LABELS
from diatom.metrics.topics import Topics, word_lists
from diatom.models.embedding import DEFAULT_MODEL, embed

METHODS = ("centred", "paper")
_RAREST = 0.1  # a rarer label is weighted as if it had this share, so one sentence cannot win alone
_FEW = 100  # sentences of a label, under which few topics find enough of them
_RUN = 5  # tokens in a row that show a sentence to be part of a text
_CHUNK = 50_000  # reviews searched at a time, which bounds the memory
_HASH_BASE = np.uint64(1_000_003)  # a prime, so that the order of a run's tokens counts


@dataclass(frozen=True, eq=False)
class Labeller:
    """Gives a topic the commonest label among its nearest sentences, by cosine.

    sentences: text and label, as `diatom.annotation.read_sentences` gives them.
    encoder: the name or folder of a sentence-transformers model.
    method: "paper" takes the weighted mean of the top words' vectors. Single words lie closer to
        short verdicts than to stories, so it reads many plot topics as opinion. "centred" embeds
        the words as one phrase, in order of rank, takes the mean sentence from every vector, and
        weights each neighbour by how rare its label is.

    A tie goes to the label of the nearest sentence.
    """

    sentences: pd.DataFrame
    encoder: storage.PathLike = DEFAULT_MODEL
    method: str = "centred"
    neighbours: int = 10

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            hint = suggest(self.method, METHODS)
            raise DiatomError(f"There is no labelling method {self.method!r}. {hint}")
        if not 0 < self.neighbours < len(self.sentences):
            raise DiatomError(
                f"A topic's label comes from its {self.neighbours} nearest sentences, and there "
                f"are {len(self.sentences)} labelled sentences in all. Give more of them."
            )
        if self.sentences["label"].isin(OPINION_LABELS).nunique() < 2:
            raise DiatomError(
                "The labelled sentences are all opinion or all plot, so every topic would be too. "
                "Give some labelled Positive or Negative, and some labelled Plot."
            )

    def label(self, topics: Topics) -> pd.DataFrame:
        """A row for each topic: topic, block, words, label, support, sentences, sentence_labels.

        `topics` is `model.topics()` or lists of words. The sentences are the neighbours, nearest
        first, and support is the share of them that carry the topic's label.
        """
        table = self._table(topics)
        labels, texts = (self.sentences[name].to_numpy(object) for name in ("label", "text"))
        share = self.sentences["label"].value_counts(normalize=True).clip(lower=_RAREST)
        weight = 1 / share if self.method == "centred" else share**0
        similarity = normalize(self._topic_vectors(table) - self._centre) @ self._vectors.T
        nearest = np.argsort(-similarity, axis=1, kind="stable")[:, : self.neighbours]
        tallies = [Counter(row) for row in labels[nearest]]
        won = [max(tally.items(), key=lambda vote: vote[1] * weight[vote[0]]) for tally in tallies]
        return table[["topic", "block", "words"]].assign(
            label=[label for label, _ in won],
            support=[votes / self.neighbours for _, votes in won],
            sentences=texts[nearest].tolist(),
            sentence_labels=labels[nearest].tolist(),
        )

    def scores(self, topics: Topics) -> dict[str, float]:
        """disentanglement_rate, plot_purity and opinion_purity; a missing block's is NaN."""
        table = self.label(topics)
        return {"disentanglement_rate": metrics.disentanglement_rate(table["label"])} | {
            f"{block}_purity": metrics.purity(table["label"], table["block"], block)
            for block in ("plot", "opinion")
        }

    def accuracy(self, known: pd.DataFrame | None = None) -> dict[str, float]:
        """How it does on topics of known kind (words, label), by default `known_topics()`.

        plot, opinion: the share of each kind that is read as that kind. exact: the share of all
        that get their very label.
        """
        known = known_topics() if known is None else known
        blocks = np.where(known["label"].isin(OPINION_LABELS), "opinion", "plot")
        given = self.label(known)["label"].to_numpy()
        right = {block: metrics.purity(given, blocks, block) for block in ("plot", "opinion")}
        return right | {"exact": float(np.mean(given == known["label"].to_numpy()))}

    def caveats(self, corpus: Corpus) -> list[str]:
        """What a reader must know about the scores of a model that was fitted on `corpus`."""
        notes = list(self.sentences.attrs.get("notes", []))
        counts = self.sentences["label"].value_counts()
        if few := [name for name in (*OPINION_LABELS, "Plot") if counts.get(name, 0) < _FEW]:
            notes.append(
                f"There are under {_FEW} sentences labelled {' or '.join(few)}, so the topics' "
                "labels are rough."
            )
        if seen := _found_in(corpus, self.sentences["text"]):
            notes.append(
                f"At least {seen:,} of the {len(self.sentences):,} labelled sentences occur in the "
                "reviews or plots that the model was trained on, so the topics' labels are not an "
                "independent test of it."
            )
        return notes

    @cached_property
    def _centre(self) -> np.ndarray | float:
        if self.method == "paper":
            return 0.0
        return embed(self.sentences["text"], self.encoder).mean(axis=0)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return normalize(embed(self.sentences["text"], self.encoder) - self._centre)

    def _topic_vectors(self, table: pd.DataFrame) -> np.ndarray:
        if self.method == "centred":
            return embed([" ".join(words) for words in table["words"]], self.encoder)
        weights = [np.asarray(row, float) / np.sum(row) for row in table["weights"]]
        vectors = embed(table["words"].explode(), self.encoder) * np.concatenate(weights)[:, None]
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, weights[:-1])]))

    @staticmethod
    def _table(topics: Topics) -> pd.DataFrame:
        lists = word_lists(topics)
        if not lists:
            raise DiatomError("There are no topics to label.")
        given = topics if isinstance(topics, pd.DataFrame) else pd.DataFrame()
        usual = {
            "topic": [f"topic_{number}" for number in range(1, len(lists) + 1)],
            "block": "topic",
            "weights": [[1.0] * len(words) for words in lists],
        }
        table = {name: list(given[name]) if name in given else usual[name] for name in usual}
        return pd.DataFrame(table | {"words": lists})


def known_topics() -> pd.DataFrame:
    """Invented English topics about films and books (words, label), written by a language model."""
    table = pd.read_csv(storage.shipped("annotation/known_topics.csv"))
    return table.assign(words=[words.split() for words in table["words"]])


def _found_in(corpus: Corpus, sentences: pd.Series) -> int:
    """How many of the longer `sentences` have their opening and their ending in training text."""
    long = (tokens for tokens in corpus.tokenize(sentences) if len(tokens) >= _RUN)
    ends = Tokens.pack(tokens[:_RUN] + tokens[-_RUN:] for tokens in long)
    wanted, rows = _runs(ends)[::_RUN], corpus.rows("train")
    found = np.isin(wanted, _runs(corpus.packed_plots))
    for start in range(0, len(rows), _CHUNK):
        runs = pd.Series(_runs(corpus.packed.take(rows[start : start + _CHUNK])))
        found |= np.isin(wanted, runs[runs.isin(wanted)])
    return int(found.reshape(-1, 2).all(axis=1).sum())


def _runs(tokens: Tokens) -> np.ndarray:
    """A hash of the run of tokens that starts at each token."""
    words = pd.util.hash_array(np.array(tokens.words, object))[tokens.ids]
    hashes = np.zeros(max(len(words) - _RUN + 1, 0), np.uint64)
    for offset in range(_RUN):
        hashes = hashes * _HASH_BASE + words[offset : offset + len(hashes)]
    return hashes
