"""k-means on the vectors of a pretrained sentence encoder: the plain modern way to find aspects."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from diatom.corpus import Corpus
from diatom.corpus.arrays import membership, unit_rows
from diatom.errors import DiatomError
from diatom.models import embedding
from diatom.models.baselines.mixture import MixtureModel
from diatom.models.state import learnt
from diatom.models.valta.sentences import split

_RESTARTS = 3  # of k-means, which keeps its best
_PRIOR_USES = 0.01  # of each word in each cluster, as in Gibbs LDA


@dataclass(kw_only=True, eq=False)
class SentenceClusters(MixtureModel):
    """A topic is a cluster, and its words are those of its sentences.

    `predict_aspects` reads with the encoder. `transform` goes by the topics' words alone.

    n_sentences: the most training sentences that are embedded. Every seed takes the same ones.
    """

    version = 1
    n_topics: int = 30
    n_sentences: int = 15_000
    encoder: str = embedding.DEFAULT_MODEL

    centres_: np.ndarray = learnt()  # topics by dimensions, of length 1

    def predict_aspects(self, sentences: Iterable[str]) -> np.ndarray:
        """The number of each sentence's cluster."""
        return (embedding.embed(sentences, self.encoder) @ self.centres_.T).argmax(axis=1)

    def _fit(self, corpus: Corpus) -> None:
        from sklearn.cluster import KMeans

        table, tokens = split(corpus, self.tokenizer_)
        counts = tokens.counts(self.vocabulary_)
        usable = table["text_index"].isin(corpus.rows("train")) & (np.diff(counts.indptr) > 0)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(usable))[: self.n_sentences]
        if len(rows) < self.n_topics:
            raise DiatomError(
                f"{len(rows)} sentences cannot fill {self.n_topics} clusters. Ask for fewer topics."
            )
        vectors = embedding.embed(table["sentence"].iloc[rows], self.encoder)
        with threadpool_limits(1):  # with several threads, the sums' order would differ by run
            means = KMeans(self.n_topics, n_init=_RESTARTS, random_state=self.seed).fit(vectors)
        self.centres_ = unit_rows(means.cluster_centers_)
        uses = (membership(means.labels_, self.n_topics) @ counts[rows]).toarray() + _PRIOR_USES
        self.topic_words_ = uses / uses.sum(axis=1, keepdims=True)
        self.alpha_ = np.full(self.n_topics, 1 / self.n_topics)
