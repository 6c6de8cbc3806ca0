"""LDA by collapsed Gibbs sampling, with tomotopy: the strong classical baseline."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from diatom import progress
from diatom.corpus import Corpus
from diatom.models.base import training_rows
from diatom.models.baselines.mixture import MixtureModel, word_lists


@dataclass(kw_only=True, eq=False)
class GibbsLda(MixtureModel):
    """tomotopy's sampler at its own defaults, which re-estimate each topic's alpha as it goes.

    workers: the sampler's threads. Only with 1 does a seed give the same model each time.
    """

    version = 1
    sweeps: int = 500
    alpha: float = 0.1
    eta: float = 0.01
    workers: int = 1

    def _fit(self, corpus: Corpus) -> None:
        self._sample(corpus)

    def _sampler(self, corpus: Corpus, rows: np.ndarray, **options: Any) -> Any:
        """A tomotopy model that holds the reviews at `rows`."""
        import tomotopy

        sampler = tomotopy.LDAModel(**options)
        for words in word_lists(corpus, rows):
            sampler.add_doc(words)
        return sampler

    def _sample(self, corpus: Corpus) -> Any:
        options = {"k": self.n_topics, "alpha": self.alpha, "eta": self.eta, "seed": self.seed}
        sampler = self._sampler(corpus, training_rows(corpus), **options)
        with progress.bar("Sampling", self.sweeps, "sweep") as bar:
            sampler.train(
                self.sweeps, self.workers, callback=lambda _, n, __: bar.update(n - bar.n)
            )
        position = {word: at for at, word in enumerate(sampler.used_vocabs)}
        order = [position[word] for word in self.vocabulary_]
        topics = np.array([sampler.get_topic_word_dist(k) for k in range(self.n_topics)])
        self.topic_words_, self.alpha_ = topics[:, order], np.array(sampler.alpha)
        return sampler
