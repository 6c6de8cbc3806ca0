"""LDA by online variational Bayes, with gensim: the paper's LDA baseline."""

from dataclasses import dataclass

import numpy as np

from diatom.corpus import Corpus
from diatom.isolation.gensim_client import call_gensim
from diatom.models.base import training_rows
from diatom.models.baselines.mixture import MixtureModel

_LEAST_UPDATES = 30  # gensim updates the topics once a chunk, so a small corpus needs small chunks
_LARGEST_CHUNK = 2000  # gensim's default


@dataclass(kw_only=True, eq=False)
class Lda(MixtureModel):
    """passes: how often the training reviews are read. gensim's own default of 1 is too few."""

    version = 1
    passes: int = 4

    def _fit(self, corpus: Corpus) -> None:
        # Online learning follows the latest chunk, so a file sorted by item must be shuffled.
        rows = np.random.default_rng(self.seed).permutation(training_rows(corpus))
        counts = corpus.counts[rows]
        self.topic_words_, self.alpha_ = call_gensim(
            "fit_lda",
            counts=(counts.data, counts.indices, counts.indptr),
            vocabulary=self.vocabulary_,
            num_topics=self.n_topics,
            chunksize=int(np.clip(len(rows) * self.passes // _LEAST_UPDATES, 1, _LARGEST_CHUNK)),
            passes=self.passes,
            eval_every=None,
            random_state=self.seed,
        )
