"""Supervised LDA (Blei and McAuliffe 2007), with tomotopy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from diatom.corpus import Corpus, Tokens
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.models.baselines.mixture import word_lists
from diatom.models.classifying import Classifying
from diatom.models.state import learnt


@dataclass(kw_only=True, eq=False)
class Slda(Classifying, GibbsLda):
    """Each class is a linear response, 1 for its reviews and 0 for the rest; the highest wins.

    With two classes one response says it all.
    """

    version = 1
    sweeps: int = 300

    coefficients_: np.ndarray = learnt()  # classes by topics, if there are classes

    def _fit(self, corpus: Corpus) -> None:
        sampler = self._sample(corpus)
        if self.classes_:
            weights = np.array([sampler.get_regression_coef(at) for at in range(sampler.f)])
            self.coefficients_ = np.vstack([1 - weights, weights])[-len(self.classes_) :]

    def _sampler(self, corpus: Corpus, rows: np.ndarray, **options: Any) -> Any:
        import tomotopy

        if not (n_classes := len(self.classes_)):
            return super()._sampler(corpus, rows, **options)
        responses = np.vstack([np.eye(n_classes), np.full(n_classes, np.nan)])  # -1 has no label
        responses = responses[self._label_ids(corpus)[rows], int(n_classes == 2) :]
        sampler = tomotopy.SLDAModel(vars=["l"] * responses.shape[1], **options)
        for words, response in zip(word_lists(corpus, rows), responses.tolist(), strict=True):
            sampler.add_doc(words, y=response)
        return sampler

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        # The responses were fitted to the tokens' topics, without the prior's share.
        alpha = self.alpha_
        lengths = tokens.counts(self.vocabulary_).sum(axis=1)[:, None]
        return (self._shares(tokens) * (lengths + alpha.sum()) - alpha) @ self.coefficients_.T
