"""Story or opinion, and for or against: the one judgement behind tags, opinions and short texts.

Three sources add their log-odds: a head on a reader (head.py), the reader's own tone, and what the
corpus's words have taught (training.py). A sentence is then read with the rest of its review.
The weights were chosen on development sentences; docs/results-opinions.md says which.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from diatom.corpus.arrays import membership
from diatom.corpus.language import is_foreign
from diatom.models.opinions.clauses import is_request, opens_with_contrast, plainly
from diatom.models.opinions.features import Features, read
from diatom.models.opinions.head import (
    COMPLAINT,
    DESCRIPTION,
    OVERALL,
    PRAISE,
    STORY,
    Head,
    head_for,
)
from diatom.models.opinions.readers import Reader
from diatom.models.opinions.training import TrainingText, learn
from diatom.models.opinions.weights import FAVOURS, JUDGES, NEVER, Weights, beside

Triple = tuple[float, float, float]  # for STORY, JUDGES and FAVOURS

_TONE = 0.3  # the weight of the reader's own tone, for FAVOURS
_STRENGTH = 0.4  # for JUDGES, of how strongly a clause is for or against, by the tone and in all
_NOT_STORY = 0.15  # the same, against STORY
_RUN = 0.4  # for JUDGES, of the sentence on either side: opinions come in runs
_LOUDEST = 3.0  # the most log-odds that one sentence lends another
_AFTER_CONTRAST = 2.0  # the weight of the clause after "but", for its sentence's sign
_NO_PLOTS = -1.0  # added to the head's STORY where nothing shows that the items have a story
_MUTE = 0.3  # words that move FAVOURS by less than this have said nothing
_REQUEST = -2.0  # the most log-odds for FAVOURS that a request for a change can have
_MOST = 3.5  # log-odds for FAVOURS from the corpus's words, which also attach to subjects


class LanguageWarning(UserWarning):
    """Some texts were not read, because they are in another language than the reader's."""


@dataclass(frozen=True)
class Blend:
    """How the sources are added up.

    alone: added to JUDGES, divided by the number of sentences: a short review has few asides.
    review, neighbours: for FAVOURS, the weights of the review's other opinions, and of the nearest.
    bar: how sure a clause of a long review must be to count as a finding. It costs about a third
        of the opinions there, and removes most of the false ones.
    """

    head: Triple = (0, 0, 0)
    words: Triple = (1, 1, 1)
    bias: Triple = (0, 0, 0)
    alone: float = 1.0
    review: float = 1.5
    neighbours: float = 0.0
    bar: float = 0.0

    @classmethod
    def of(cls, reader: Reader, has_plots: bool, has_signs: bool) -> Self:
        if reader.classifier:
            blend = cls(head=(0.2, 1.25, 1), words=(0.75, 0, 0.5), bias=(1.5, -4.5, -0.5))
            blend = replace(blend, alone=3.0, review=4.0, neighbours=1.0, bar=5.5)
        elif reader.encoder:
            blend = cls(head=(0.2, 1.25, 2), words=(0.75, 0.3, 1), bias=(1.0, -2.0, -0.5))
            blend = replace(blend, alone=3.0, review=2.0, neighbours=0.5, bar=3.0)
        elif reader.knows_polarity:
            blend = cls(head=(0.2, 0.5, 1), words=(0.75, 0.3, 1.5), bias=(1.5, -2.0, -1.25))
            blend = replace(blend, alone=1.5, review=0.5, bar=2.0)
        else:
            return cls(bias=(0 if has_plots else NEVER, 0 if has_signs else NEVER, 0))
        story, judges, favours = blend.bias
        # The bias of FAVOURS only offsets that of the corpus's words.
        bias = story if has_plots else _NO_PLOTS, judges, favours * has_signs
        return replace(blend, head=blend.head if has_plots else (1, *blend.head[1:]), bias=bias)


class Judged(NamedTuple):
    """For each clause. odds: clauses by STORY, JUDGES and FAVOURS, out of context.

    overall: the log-odds that it speaks of the item as a whole.
    """

    odds: np.ndarray
    overall: np.ndarray


@dataclass(frozen=True, eq=False)
class Polarity:
    """words: what the corpus has taught. head: None if the reader knows no polarity by itself."""

    reader: Reader
    head: Head | None
    words: Weights
    blend: Blend

    @classmethod
    def fit(cls, text: TrainingText, reader: Reader) -> Self:
        head = head_for(reader) if reader.knows_polarity else None
        return cls(reader, head, learn(text), Blend.of(reader, len(text.plots) > 0, text.signed))

    def unreadable(self, texts: Sequence[str], known: list[str]) -> np.ndarray:
        """Whether each text is in a language that the reader lacks. `known` words are its own."""
        is_multilingual = self.reader.encoder and self.reader.language != "en"
        return is_foreign(texts, "xx" if is_multilingual else self.reader.language, known)

    def warn_of_unread(self) -> None:
        warnings.warn(
            f"Texts in another language than {self.reader.language!r} were not read. "
            "Fit a model for their language to read them.",
            LanguageWarning,
            stacklevel=3,
        )

    def judge(self, clauses: pd.Series) -> Judged:
        """Each distinct clause is read once."""
        which, distinct = pd.factorize(np.append(clauses.to_numpy(object), ""))
        distinct = [plainly(clause) for clause in distinct]
        blend, found = self.blend, Features.of(read(distinct), self.reader.language)
        odds = self.words.odds(found, np.zeros((len(distinct), 0))) * blend.words
        overall = np.zeros(len(distinct))
        if self.head is not None:
            odds[:, FAVOURS] = odds[:, FAVOURS].clip(-_MOST, _MOST)
            logits, tone = self.head.answers(self.reader, distinct)
            odds += questions(logits) * blend.head
            odds[:, JUDGES] += _STRENGTH * np.abs(tone)
            odds[:, FAVOURS] += _TONE * tone
            overall = logits[:, OVERALL]
        odds += blend.bias
        is_mute = ~self.reader.understands(distinct)
        if not self.reader.encoder:  # the last clause is the empty one
            is_mute |= np.abs(odds[:, FAVOURS] - odds[which[-1], FAVOURS]) < _MUTE
        asks = np.array([is_request(clause) for clause in distinct])
        odds[asks] = odds[asks].clip([-np.inf, 0, -np.inf], [0, np.inf, _REQUEST])
        is_mute &= ~asks
        odds[is_mute, FAVOURS] = 0
        odds[is_mute, JUDGES] = odds[is_mute, JUDGES].clip(max=-2 * _LOUDEST)
        which = which[:-1]
        return Judged(odds[which], overall[which])

    def meaning(self, clauses: pd.Series) -> np.ndarray | None:
        """The encoder's vector for each clause as `judge` reads it, if there is an encoder."""
        return self.reader.meaning(list(map(plainly, clauses))) if self.reader.encoder else None

    def by_sentence(self, table: pd.DataFrame, odds: np.ndarray) -> np.ndarray:
        """The odds of the sentences of a `clause_table`, from those of its clauses."""
        weights = np.sqrt(table["clause"].str.count(r"\w+").to_numpy(float) + 1)[:, None].repeat(
            3, 1
        )
        contrast = opens_with_contrast(table["clause"], self.reader.language)
        weights[:, FAVOURS] *= np.where(contrast, _AFTER_CONTRAST, 1) * expit(odds[:, JUDGES])
        members = membership(pd.factorize(table["sentence_index"])[0])
        return members @ (weights * odds) / (members @ weights)

    def context(self, sentences: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """What the rest of its text adds to each sentence's odds. `texts` numbers those texts."""
        story, judges, favours = sentences.T
        lean, size = expit(-story) * expit(judges) * np.tanh(favours / 2), np.bincount(texts)[texts]
        others = (np.bincount(texts, lean)[texts] - lean) / (size + 1)
        added = np.zeros_like(sentences)
        added[:, JUDGES] = _RUN * beside(judges.clip(-_LOUDEST, _LOUDEST), texts)
        added[:, JUDGES] += self.blend.alone / size
        added[:, FAVOURS] = self.blend.review * others + self.blend.neighbours * beside(lean, texts)
        return added


def questions(logits: np.ndarray) -> np.ndarray:
    """STORY, JUDGES and FAVOURS from a head's logits for its four classes."""
    opinion = np.logaddexp(logits[:, PRAISE], logits[:, COMPLAINT])
    story = logits[:, STORY] - logsumexp(logits[:, :STORY], axis=1)
    judges = opinion - logits[:, DESCRIPTION]
    return np.column_stack([story, judges, logits[:, PRAISE] - logits[:, COMPLAINT]])


def settled(odds: np.ndarray) -> np.ndarray:
    """`odds`, once the strength of the sign has had its say on the other two questions."""
    return odds + np.abs(odds[:, [FAVOURS]]) * [-_NOT_STORY, _STRENGTH, 0]
