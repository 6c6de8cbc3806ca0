"""Sentence tags for a fitted topic model: Positive, Negative, Plot or None."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from diatom import storage
from diatom.corpus import Corpus
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError, suggest
from diatom.models.opinions import version_1
from diatom.models.opinions.clauses import clause_table
from diatom.models.opinions.features import Features, read
from diatom.models.opinions.parts import in_parts, joined
from diatom.models.opinions.polarity import Polarity, settled
from diatom.models.opinions.readers import Reader, check_name
from diatom.models.opinions.teaching import Correction, Labelled, cross_validate, teach
from diatom.models.opinions.training import TrainingText
from diatom.models.opinions.weights import FAVOURS, JUDGES, STORY, TAGS, chances, decide
from diatom.models.prefixes import prefix_of
from diatom.models.state import learnt
from diatom.models.topic_model import TINY, TopicModel

_UNREAD = 6.0  # the log-odds against story and opinion, for a text with nothing to read
_FEWEST = 20  # labelled sentences
_NO_PLOTS = (
    "There were no plots to learn from, so only sentences that plainly retell a story are tagged "
    "Plot. Other description is tagged None."
)
_NO_SIGNS = (
    "No sentence is tagged Positive or Negative. In this language that takes the pretrained "
    "reader, or reviews of both kinds with labels or ratings. Opinions are tagged None."
)


@dataclass(frozen=True)
class Taught:
    """What labelled sentences have corrected."""

    correction: Correction
    scores: dict[str, Any]  # cross-validated; see `tagger_scores_`
    encoder: str | None
    labels: list[str]  # those that the sentences had
    notes: list[str]  # about where the sentences came from
    words: list[str] = field(default_factory=list)  # theirs, so that none is taken for foreign
    prefix: str = ""  # that went before each of them for the encoder


@dataclass(frozen=True)
class Tagger:
    has_plots: bool  # whether there were plots to learn from
    has_signs: bool  # and whether it can tell praise from a complaint
    polarity: Polarity | None = None  # None until first needed
    taught: Taught | None = None
    notes: list[str] = field(default_factory=list)  # about the reader
    is_version_1: bool = False  # until it is taught or fitted again


@dataclass(kw_only=True, eq=False)
class SentenceTagging(TopicModel):
    """Gives a topic model a tagger, which is trained when it is first used or saved.

    Most fits never tag. So `fit` only sets aside the training reviews and plots to learn from;
    they are dropped afterwards, and never saved.

    reader: what reads the sentences, as for `OpinionMiner`: auto, pretrained or words.
    """

    reader: str = "auto"

    tagger_: Tagger | None = learnt()
    _training_text: TrainingText | None = field(default=None, init=False, repr=False)

    def tag_sentences(self, texts: Iterable[str]) -> pd.DataFrame:
        """A row for each sentence: text_index, start, end, sentence, label, confidence, topic.

        label: Positive or Negative (it judges the item), Plot (it tells the story), or None (it
            does neither). A sentence is read with its neighbours in the same text.
        confidence: the tagger's probability for that label. A text in another language than the
            reader's is not read: its sentences are None, with no confidence.
        topic: the sentence's main topic, from the plot block for Plot and from the opinion block
            for Positive and Negative; missing if it has no word of the vocabulary.
        """
        table = joined(in_parts(self._tag, texts))
        if table["confidence"].isna().any():
            self._polarity().warn_of_unread()
        return table

    def remove_plot(self, texts: Iterable[str]) -> list[str]:
        """Each text without its Plot sentences. The rest is left as it was written."""
        listed = as_texts(texts)
        return without_plot(listed, self.tag_sentences(listed))

    def teach_tagger(
        self, sentences: pd.DataFrame, encoder: storage.PathLike | None = None
    ) -> dict[str, Any]:
        """Correct the tagger with labelled sentences (text, label), and return `tagger_scores_`.

        They replace any that were given before.
        encoder: a sentence encoder's name or folder. The tagger then reads its vectors too, which
            is slower, and helps where the labels are many.
        """
        texts, labels = _checked(sentences)
        name = None if encoder is None else str(encoder)
        odds = self._text_odds(texts, np.zeros(len(texts), bool))
        words = read(texts)
        found = Features.of(words, self.tokenizer_.language)
        given = Labelled(found, _vectors(texts, name), odds, labels)
        copies = pd.factorize(np.array([" ".join(listed) for listed in words.lists()], object))
        scores = {"sentences": len(texts)} | cross_validate(given, copies[0])
        correction, notes = teach(given, np.arange(len(texts))), sentences.attrs.get("notes", [])
        kinds = sorted(set(labels.tolist()))
        taught = Taught(correction, scores, name, kinds, list(notes), sorted(words.words))
        taught = replace(taught, prefix=prefix_of(name)) if name else taught
        assert self.tagger_ is not None
        self.tagger_ = replace(self.tagger_, taught=taught, is_version_1=False)
        return scores

    @property
    def tagger_scores_(self) -> dict[str, Any]:
        """The cross-validated scores on the labelled sentences; empty if none were given.

        sentences, macro_f1, accuracy and opinion_accuracy, and the three scores again as
        untaught_NAME, for the tagger as it was without those labels.
        """
        return self.tagger_.taught.scores if self.tagger_ and self.tagger_.taught else {}

    @property
    def tagger_notes_(self) -> list[str]:
        """What a reader of the tags or of their scores should be told, in sentences."""
        if self.tagger_ is None:
            return []
        self._polarity()
        tagger = self.tagger_
        labels, notes = (tagger.taught.labels, tagger.taught.notes) if tagger.taught else ([], [])
        no_plots = not tagger.has_plots and "Plot" not in labels
        no_signs = not tagger.has_signs and not {"Positive", "Negative"} <= set(labels)
        plots, signs = version_1.NOTES if tagger.is_version_1 else (_NO_PLOTS, _NO_SIGNS)
        return [plots] * no_plots + [signs] * no_signs + tagger.notes + notes

    def fit_tagger(self, corpus: Corpus) -> Self:
        """Train the tagger afresh on `corpus`, forgetting any labelled sentences."""
        self._set_aside(corpus)
        self._polarity()
        return self

    def drop_tagger(self) -> Self:
        """Do without a tagger, so that saving or pickling this model is quick."""
        self.tagger_ = self._training_text = None
        return self

    def save(self, folder: storage.PathLike) -> None:
        if self.tagger_:
            self._polarity()
        super().save(folder)

    def _describe(self, corpus: Corpus) -> None:
        super()._describe(corpus)
        self._set_aside(corpus)

    def _set_aside(self, corpus: Corpus) -> None:
        self._training_text = text = TrainingText.of(corpus)
        self.tagger_ = Tagger(has_plots=len(text.plots) > 0, has_signs=text.signed)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_name(self.reader)

    def _polarity(self) -> Polarity:
        """The untaught tagger, which is learnt now if it has not been."""
        if self.tagger_ is None:
            raise DiatomError("This model was kept without a tagger. Call fit_tagger(corpus).")
        if (text := self._training_text) is not None:
            reader, notes = Reader.choose(self.reader, text.language)
            has_signs, polarity = text.signed or reader.knows_polarity, Polarity.fit(text, reader)
            self.tagger_ = replace(
                self.tagger_, has_signs=has_signs, polarity=polarity, notes=notes
            )
            self._training_text = None
        assert self.tagger_.polarity is not None
        return self.tagger_.polarity

    def _unreadable(self, texts: list[str]) -> np.ndarray:
        taught = self.tagger_.taught.words if self.tagger_ and self.tagger_.taught else []
        return self._polarity().unreadable(texts, self.vocabulary_ + taught)

    def _clauses(self, texts: list[str]) -> pd.DataFrame:
        return clause_table(texts, self.tokenizer_.language)

    def _sentence_odds(self, clauses: pd.DataFrame) -> np.ndarray:
        """Untaught, for the sentences of a `clause_table`."""
        polarity = self._polarity()
        odds = polarity.by_sentence(clauses, polarity.judge(clauses["clause"]).odds)
        texts = clauses.drop_duplicates("sentence_index")["text_index"].to_numpy()
        return settled(odds + polarity.context(odds, texts))

    def _favours(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each short text, the log-odds that it is in favour, and the chance that it judges."""
        parts = in_parts(lambda part: self._text_odds(part, self._unreadable(part)), texts)
        odds = np.vstack([found for _, found in parts])
        return odds[:, FAVOURS], expit(-odds[:, STORY]) * expit(odds[:, JUDGES])

    def _text_odds(self, texts: list[str], unread: np.ndarray) -> np.ndarray:
        """Untaught, with each text taken for one sentence."""
        clauses = self._clauses(texts)
        clauses["sentence_index"] = clauses["text_index"]
        clauses = clauses[~unread[clauses["text_index"]]]
        odds = np.tile([-_UNREAD, -_UNREAD, 0], (len(texts), 1))
        odds[clauses["text_index"].unique()] = self._sentence_odds(clauses)
        return odds

    def _tag(self, texts: list[str]) -> pd.DataFrame:
        table, unread = self.tokenizer_.sentence_table(texts), self._unreadable(texts)
        is_read = ~unread[table["text_index"]]
        labels, confidence = decide(self._chances(texts, table, unread))
        table["label"] = pd.Series(np.where(is_read, labels, "None"), dtype=str)
        table["confidence"] = np.where(is_read, confidence, np.nan)
        return table.assign(topic=self._main_topics(table["sentence"].tolist(), table["label"]))

    def _chances(self, texts: list[str], table: pd.DataFrame, unread: np.ndarray) -> np.ndarray:
        """The sentences in `table` by TAGS."""
        assert self.tagger_ is not None
        taught, sentences, sources = (
            self.tagger_.taught,
            table["sentence"].tolist(),
            table["text_index"].to_numpy(),
        )
        if taught or self.tagger_.is_version_1:
            found = Features.of(read(sentences), self.tokenizer_.language)
            vectors = _vectors(sentences, *((taught.encoder, taught.prefix) if taught else ()))
        if self.tagger_.is_version_1:
            weights = taught.correction.weights if taught else self._polarity().words
            return version_1.tag_chances(weights, found, vectors, sources)
        clauses, odds = self._clauses(texts), np.zeros((len(table), 3))
        odds[~unread[sources]] = self._sentence_odds(clauses[~unread[clauses["text_index"]]])
        return chances(taught.correction.odds(odds, found, vectors) if taught else odds)

    def _topic_given_word(self) -> np.ndarray:
        """Vocabulary by topics."""
        joint = self.topic_words_.T * self.prevalence_ + TINY
        return joint / joint.sum(axis=1, keepdims=True)

    def _main_topics(self, sentences: list[str], labels: pd.Series) -> pd.Series:
        counts = self.tokenizer_(sentences).counts(self.vocabulary_)
        wrong = labels.map({"Plot": "opinion", "Positive": "plot", "Negative": "plot"})
        shares = counts @ self._topic_given_word()
        shares[wrong.to_numpy(object)[:, None] == np.array(self.blocks_, object)] = 0
        names = pd.Series(np.array(self.topic_names_)[shares.argmax(axis=1)], dtype=str)
        return names.where(shares.any(axis=1))


def without_plot(texts: list[str], tags: pd.DataFrame) -> list[str]:
    """`texts` less the sentences that `tags` marks as Plot."""
    kept = list(texts)
    has_plot = tags["text_index"].isin(tags["text_index"][tags["label"] == "Plot"])
    rows = tags.loc[has_plot, ["text_index", "start", "end", "label"]].to_numpy().tolist()
    for index, sentences in groupby(rows, key=itemgetter(0)):
        text, gap, last = texts[index], "", 0
        pieces: list[str] = []
        for _, start, end, label in sentences:
            # Of the gaps around what is cut, the widest stays, so paragraphs do.
            gap = max(text[last:start], gap, key=lambda gap: len(gap.strip(" ")))
            last = end
            if label != "Plot":
                pieces += [gap, text[start:end]]
                gap = ""
        kept[index] = "".join(pieces[1:])
    return kept


def _checked(sentences: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    if not isinstance(sentences, pd.DataFrame) or not {"text", "label"} <= set(sentences):
        raise DiatomError(
            "Give a DataFrame with the columns text and label. "
            "diatom.annotation.sentences.read_sentences makes one from a round or a file."
        )
    if gaps := int(sentences["label"].isna().sum()):
        raise DiatomError(
            f"{gaps:,} of the sentences have no label. pandas reads the label None as a gap: "
            "read the file with diatom.annotation.sentences.read_sentences."
        )
    labels = np.array(sentences["label"].tolist(), str)
    for label in sorted(set(labels.tolist()) - set(TAGS)):
        raise DiatomError(f"A sentence cannot be labelled {label!r}. {suggest(label, TAGS)}")
    if len(labels) < _FEWEST or len(set(labels)) < 2:
        raise DiatomError(
            f"The tagger needs at least {_FEWEST} labelled sentences, of two kinds or more; it was "
            f"given {len(labels)} of {len(set(labels))}. Label some more."
        )
    return as_texts(sentences["text"]), labels


def _vectors(
    sentences: list[str], encoder: str | None = None, prefix: str | None = None
) -> np.ndarray:
    if encoder is None:
        return np.zeros((len(sentences), 0))
    from diatom.models.embedding import embed

    return embed(sentences, encoder, prefix)
