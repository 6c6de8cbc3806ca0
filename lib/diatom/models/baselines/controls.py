"""Two controls for word lists: what choosing words can do without our model, and chance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from diatom.corpus import Corpus
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.models.baselines.mixture import MixtureModel

_LISTED, _CANDIDATES = 10, 50
_SUPPORT = 5  # a pair that meets in this many reviews counts for half


@dataclass(kw_only=True, eq=False)
class ReselectedLda(GibbsLda):
    """Gibbs LDA, with each topic's ten words chosen for how well they go together."""

    version = 1

    def _fit(self, corpus: Corpus) -> None:
        super()._fit(corpus)
        self.chosen_words_ = reselect(self.topic_words_, corpus.counts[corpus.rows("train")])


@dataclass(kw_only=True, eq=False)
class RandomWords(MixtureModel):
    """Topics whose weights are drawn at random, so that each lists random vocabulary words."""

    version = 1

    def _fit(self, corpus: Corpus) -> None:
        weights = np.random.default_rng(self.seed).random((self.n_topics, len(self.vocabulary_)))
        self.topic_words_ = weights / weights.sum(axis=1, keepdims=True)
        self.alpha_ = np.full(self.n_topics, 1 / self.n_topics)


def reselect(topic_words: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Topics by vocabulary: true for ten words of each topic, given any weights that rank them.

    A topic takes its 50 best words that no earlier one lists, and sheds the one that goes least
    with the others until ten are left. Once the vocabulary runs out, words are used again.
    """
    present, chosen = counts.sign().astype(float).tocsc(), np.zeros(topic_words.shape, bool)
    for topic, weights in enumerate(topic_words):
        taken = chosen.any(axis=0)
        n_free = max(np.count_nonzero(~taken), _LISTED)
        words = np.lexsort((-weights, taken))[: min(_CANDIDATES, n_free)]
        together = (present[:, words].T @ present[:, words]).toarray()
        joint = (together + 1e-9) / (counts.shape[0] + 2e-9)  # never quite 0 or 1
        npmi = np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint)
        pairs = npmi * together / (together + _SUPPORT)
        np.fill_diagonal(pairs, 0)
        kept = np.arange(len(words))
        while len(kept) > _LISTED:
            kept = np.delete(kept, pairs[np.ix_(kept, kept)].sum(axis=1).argmin())
        chosen[topic, words[kept]] = True
    return chosen
