"""What a corpus's own words say, learnt from its reviews' labels and its plots.

Each question is answered by naive Bayes, which carries over from whole reviews to single
sentences better than a fitted classifier does. The constants were chosen on development sentences.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from diatom.corpus import Corpus
from diatom.models.opinions.features import NEGATED, PAIR, STEM, Features, read, split
from diatom.models.opinions.weights import Weights, beside

_REVIEW_TEXT, _PLOT_TEXT = 20_000_000, 10_000_000  # characters; they bound time and memory
_LONGEST = 6000  # the characters read of one text
_ROUNDS = 4
_RARE = 30  # a word in fewer sentences than this is rare
_IDLE = 1.0  # without this floor, a remark that says nothing of the label would drift to Plot
_LIKENESS = 2.0  # the lasting weight of how like the plots a sentence is, so that no round drifts
_FEWEST_USES = 3  # of a feature that gets a weight
_FACTS = 0.3  # bare facts, such as who made a film and when, lie between story and opinion
_WORDY = 0.1  # retelling takes words, so each counts a little towards it
# These turn each question's score into log-odds.
_SCALE, _BIAS = (2.5, 3.0, 3.5), (-0.3, -0.25, -0.3)
_latest: dict[str, Weights] = {}  # by corpus; a report's tagger and its miner learn the same


@dataclass(frozen=True, eq=False)
class TrainingText:
    """What a tagger learns from. valence: from -1 to 1 for each review, and 0 if not known."""

    reviews: pd.Series
    valence: np.ndarray
    plots: pd.Series
    language: str
    fingerprint: str  # of the corpus

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        rows = corpus.rows("train")
        texts, plots = corpus.reviews["text"], corpus.plots["plot"]
        rows = rows[_sample(texts.str.len().to_numpy()[rows], _REVIEW_TEXT)]
        valence = corpus.review_valence[rows]
        plots = plots.iloc[_sample(plots.str.len().to_numpy(int), _PLOT_TEXT)]
        language = corpus.tokenizer.language
        return cls(texts.iloc[rows], np.nan_to_num(valence), plots, language, corpus.fingerprint)

    @property
    def signed(self) -> bool:
        return bool((self.valence > 0).any() and (self.valence < 0).any())


def learn(given: TrainingText) -> Weights:
    """A question that the corpus cannot answer, for want of plots or of labels, gets zeros."""
    if (weights := _latest.get(given.fingerprint)) is None:
        weights = _learnt(given)
        _latest.clear()
        _latest[given.fingerprint] = weights
    return weights


def _learnt(given: TrainingText) -> Weights:
    is_teachable = given.signed or len(given.plots)
    texts = (text[:_LONGEST] for text in (*given.reviews, *given.plots) if is_teachable)
    sentences, source = split(read(texts))
    text = _Text(Features.of(sentences, given.language, min_count=_FEWEST_USES), source, given)
    story, tells, unseen = np.zeros(len(source)), np.zeros(len(text.uses)), np.zeros(3)
    if len(given.plots):
        story, tells = text.find_story()
    favours = text.favours(1 - story)
    judges = text.judges(1 - story, favours) if given.signed else favours
    if len(given.plots):
        # Most rare words in a plot are its own names and props, and say little about another.
        is_word, rarity = text.found.is_word, _RARE / (text.uses + _RARE)
        usual = rarity[is_word] @ text.uses[is_word] / max(text.uses[is_word].sum(), 1)
        tells = tells - (rarity - usual) * is_word
        judges = judges - _FACTS * tells
        tells = tells + _WORDY * is_word
        unseen = np.array([usual - 1 + _WORDY, _FACTS * (1 - usual), 0])
    return Weights(
        keys=text.found.keys,
        table=(np.column_stack([tells, judges, favours]) * _SCALE).astype(np.float32),
        unseen=unseen * _SCALE,
        dense=np.zeros((0, 3)),
        bias=np.array(_BIAS) * [len(given.plots) > 0, given.signed, given.signed],
    )


class _Text:
    """The sentences of the reviews, followed by those of the plots."""

    def __init__(self, found: Features, source: np.ndarray, given: TrainingText) -> None:
        self.found, self.damped, self.source, self.given = found, found.damped, source, given
        self.in_plot = source >= len(given.reviews)
        self.uses = found.matrix.sum(axis=0)

    def find_story(self) -> tuple[np.ndarray, np.ndarray]:
        """The chance that each sentence tells the story, and the weights that say so.

        Reviews retell plots too, so they are no clean sample of opinion. So each round learns from
        the sentences as they are now sorted, and sorts them again.
        """
        # Words such as "film" are never in a plot, and must not outweigh the rest of a sentence.
        by_word = self.ratio(self.in_plot, ~self.in_plot).clip(-1, 1) * self.found.is_word
        likeness = odds = self.damped @ by_word
        strength = np.ones(len(odds))
        if self.given.signed:
            strength = 2 * np.abs(self.damped @ self.favours(strength))
        # The opening of a plot or a review sums the story up; the rest follows it scene by scene.
        place = np.arange(len(odds)) - np.searchsorted(self.source, self.source)
        telling = np.where(self.in_plot, 4, 6) / (place + 4)
        for _ in range(_ROUNDS):
            # A story is told in runs of sentences, which seldom give the review's label away.
            run = beside(odds.clip(-1, 1), self.source)
            odds = 2.5 * (odds + run / 2) - 0.75 * strength + 0.25
            story = np.where(self.in_plot, 1, expit(odds + _LIKENESS * likeness))
            weights = self.ratio(story * telling, (1 - story) * (strength.clip(max=2) + _IDLE))
            odds = self.damped @ weights
        return story, weights

    def favours(self, opinion: np.ndarray) -> np.ndarray:
        """Weights for the sign of a review, read from its sentences as far as they are opinion."""
        valence, at = self.given.valence, np.flatnonzero(~self.in_plot)
        if not self.given.signed:
            return np.zeros(len(self.uses), np.float32)
        entries = opinion[at].astype(np.float32), (self.source[at], at)
        reviews = sparse.csr_array(entries, (len(valence), len(opinion))) @ self.found.matrix
        reviews.data = reviews.data.clip(max=1)
        # A word says more about the verdict in a short review than in a long one.
        vote = valence * np.sqrt(400 / (np.diff(reviews.indptr) + 50))
        counts = reviews.T @ np.column_stack([vote, -vote]).clip(min=0).astype(np.float32)
        return self._once(log_ratio(counts, counts.sum(axis=0), 2))

    def judges(self, opinion: np.ndarray, favours: np.ndarray) -> np.ndarray:
        """Weights that tell the sentences that give a review's label away from the idle ones."""
        strength = np.abs(self.damped @ favours)
        sure, idle = (strength / 2).clip(max=1), (1 - 2 * strength).clip(min=0)
        first = self.ratio(opinion * sure, opinion * idle, smoothing=3)
        judging = expit(3 * (self.damped @ first) + 2 * strength)
        return self.ratio(opinion * judging, opinion * (1 - judging), smoothing=3)

    def ratio(self, yes: np.ndarray, no: np.ndarray, smoothing: float = 1) -> np.ndarray:
        """Weights that tell two weighted sets of sentences apart, with negation disregarded."""
        counts = self.found.matrix.T @ np.column_stack([yes, no]).astype(np.float32)
        totals, plain = counts.sum(axis=0), self.found.halves[1]
        negated = np.flatnonzero((self.found.kinds == NEGATED) & (plain >= 0))
        counts[plain[negated]] += counts[negated]
        counts[negated] = counts[plain[negated]]
        return self._once(log_ratio(counts, totals, smoothing))

    def _once(self, weights: np.ndarray) -> np.ndarray:
        """Discount stems and pairs for what their words have said already."""
        kinds, padded = self.found.kinds, np.append(weights, 0)
        said = sum(padded[half] for half in self.found.halves) * self.uses / (self.uses + 10)
        choices = [0.65 * (weights - 0.7 * said), 0.3 * weights]
        return np.select([kinds == PAIR, kinds == STEM], choices, weights).astype(np.float32)


def log_ratio(counts: np.ndarray, totals: np.ndarray, smoothing: float) -> np.ndarray:
    """Naive Bayes weights, from each feature's counts in two classes and those classes' sizes."""
    totals = totals + 1e-6
    rates = np.log(counts / totals + 2 * smoothing / totals.sum())
    return rates[:, 0] - rates[:, 1]


def _sample(lengths: np.ndarray, budget: int) -> np.ndarray:
    """The positions of texts that are not empty: all of them, or a fixed draw within `budget`."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(lengths))
    return np.sort(order[np.cumsum(lengths[order].clip(max=_LONGEST)) <= budget])
