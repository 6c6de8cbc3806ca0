"""Linear SVMs for sentiment, on TF-IDF with or without a sentiment lexicon."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from diatom.corpus import Corpus, Tokens
from diatom.corpus.arrays import inverse_document_frequency, tf_idf
from diatom.models.base import training_rows
from diatom.models.classifying import Classifying
from diatom.models.state import learnt

_COSTS = (0.1, 0.3, 1.0, 3.0)  # the first does best on text, and stands where there is no dev set


def fit_svm(
    corpus: Corpus, labels: np.ndarray, features: Callable[[np.ndarray], Any], seed: int
) -> Any:
    """A linear SVM on the `features` of the training rows, with its cost C chosen on dev."""
    from sklearn.svm import LinearSVC

    def labelled(part: str) -> tuple[Any, np.ndarray]:
        rows = training_rows(corpus, part)
        rows = rows[labels[rows] >= 0]
        return features(rows) if len(rows) else None, labels[rows]

    train, dev = labelled("train"), labelled("dev")
    costs = _COSTS if len(dev[1]) else _COSTS[:1]
    fits = [LinearSVC(C=cost, random_state=seed).fit(*train) for cost in costs]
    return max(fits, key=lambda svm: svm.score(*dev)) if len(dev[1]) else fits[0]


@dataclass(kw_only=True, eq=False)
class Svm(Classifying):
    """A subclass implements `_prepare` and `_features`.

    A corpus without two classes teaches it nothing, and leaves its own state unset.
    """

    coefficients_: np.ndarray = learnt()  # classes by features
    intercepts_: np.ndarray = learnt()
    cost_: float = learnt()

    def _prepare(self, corpus: Corpus) -> None:
        raise NotImplementedError

    def _features(self, tokens: Tokens) -> Any:
        raise NotImplementedError

    def _fit(self, corpus: Corpus) -> None:
        if not self.classes_:
            return
        self._prepare(corpus)
        labels = self._label_ids(corpus)
        best = fit_svm(corpus, labels, lambda at: self._features(corpus.packed.take(at)), self.seed)
        # For two classes there is one row, which scores the second.
        self.coefficients_, self.intercepts_ = (
            np.concatenate([-array, array])[-len(self.classes_) :]
            for array in (best.coef_, best.intercept_)
        )
        self.cost_ = best.C

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        return self._features(tokens) @ self.coefficients_.T + self.intercepts_


@dataclass(kw_only=True, eq=False)
class TfidfSvm(Svm):
    """On the vocabulary that the topic models get, with logarithmic counts."""

    version = 1

    idf_: np.ndarray = learnt()

    def _prepare(self, corpus: Corpus) -> None:
        self.idf_ = inverse_document_frequency(corpus.counts[training_rows(corpus)])

    def _features(self, tokens: Tokens) -> Any:
        return tf_idf(tokens.counts(self.vocabulary_), self.idf_)


@dataclass(kw_only=True, eq=False)
class LexiconSvm(TfidfSvm):
    """Adds a text's positive and negative weight in VADER's lexicon (Hutto and Gilbert 2014).

    The lexicon is English, and reads all of a text's tokens, in the vocabulary or not.
    """

    version = 1

    lexicon_: list[str] = learnt()
    lexicon_weights_: np.ndarray = learnt()  # each word's positive and negative weight

    def _prepare(self, corpus: Corpus) -> None:
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        super()._prepare(corpus)
        lexicon = SentimentIntensityAnalyzer().lexicon
        self.lexicon_ = list(lexicon)
        self.lexicon_weights_ = np.maximum(np.outer(list(lexicon.values()), [1, -1]), 0)
        if corpus.tokenizer.language != "en":
            self.notes_.append("The sentiment lexicon is English, and these reviews are not.")

    def _features(self, tokens: Tokens) -> Any:
        weights = tokens.counts(self.lexicon_) @ self.lexicon_weights_
        per_token = weights / np.maximum(np.diff(tokens.offsets), 1)[:, None]
        return sparse.hstack([super()._features(tokens), sparse.csr_array(per_token)], "csr")
