"""A linear SVM for sentiment, on a text's shares of LDA topics."""

from dataclasses import dataclass

import numpy as np

from diatom.corpus import Corpus, Tokens
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.models.baselines.mixture import fold_in
from diatom.models.baselines.svm import Svm
from diatom.models.state import learnt


@dataclass(kw_only=True, eq=False)
class LdaSvm(Svm):
    """The features are the shares' square roots, which give each text length 1, as TF-IDF does."""

    version = 1
    n_topics: int = 50
    sweeps: int = 200

    topic_words_: np.ndarray = learnt()
    alpha_: np.ndarray = learnt()

    def _prepare(self, corpus: Corpus) -> None:
        lda = GibbsLda(n_topics=self.n_topics, sweeps=self.sweeps, seed=self.seed).fit(corpus)
        self.topic_words_, self.alpha_ = lda.topic_words_, lda.alpha_

    def _features(self, tokens: Tokens) -> np.ndarray:
        counts = tokens.counts(self.vocabulary_)
        return np.sqrt(fold_in(counts, self.topic_words_, self.alpha_))
