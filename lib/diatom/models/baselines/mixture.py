"""What the LDA family shares: a text is a mixture of topics under a Dirichlet prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from diatom.compiling import compiled
from diatom.corpus import Corpus, Tokens
from diatom.models.state import learnt
from diatom.models.topic_model import TopicModel

_MAX_STEPS = 50  # of EM for one text, as in gensim
_SETTLED = 0.002  # the share of a text's tokens that may still move between two steps


@dataclass(kw_only=True, eq=False)
class MixtureModel(TopicModel):
    """A subclass's `_fit` also sets `alpha_`, the prior's weight on each topic.

    New texts are read by one deterministic rule, so a saved model needs no sampler and a text
    gets the same shares alone as in a batch.
    """

    n_topics: int = 50

    alpha_: np.ndarray = learnt()

    def _shares(self, tokens: Tokens) -> np.ndarray:
        return fold_in(tokens.counts(self.vocabulary_), self.topic_words_, self.alpha_)


def word_numbers(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vocabulary position of each token at `rows`, and the offsets that bound each review."""
    counts = corpus.counts[rows]
    repeats = counts.data.astype(np.int64)
    return np.repeat(counts.indices, repeats), np.append(0, np.cumsum(repeats))[counts.indptr]


def word_lists(corpus: Corpus, rows: np.ndarray) -> Iterator[list[str]]:
    """The reviews at `rows`, cut to the vocabulary."""
    numbers, offsets = word_numbers(corpus, rows)
    words = np.array(corpus.vocabulary, object)
    return (words[numbers[start:end]].tolist() for start, end in pairwise(offsets.tolist()))


def fold_in(counts: sparse.csr_array, topic_words: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Each text's expected shares, by EM with the topics held fixed."""
    by_word = np.ascontiguousarray(topic_words.T, np.float32)
    return _fold_in(counts.indptr, counts.indices, counts.data, by_word, alpha.astype(np.float32))


@compiled(fastmath=True, nogil=True)
def _fold_in(
    offsets: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    by_word: np.ndarray,
    alpha: np.ndarray,
) -> np.ndarray:
    n_topics = len(alpha)
    shares = np.empty((len(offsets) - 1, n_topics), np.float32)
    gradient = np.empty(n_topics, np.float32)
    for text in range(len(shares)):
        mine, length = shares[text], counts[offsets[text] : offsets[text + 1]].sum()
        mine[:] = alpha + length / n_topics
        for _ in range(_MAX_STEPS):
            gradient[:] = 0
            for at in range(offsets[text], offsets[text + 1]):
                chances, total = by_word[words[at]], np.float32(1e-30)
                for k in range(n_topics):
                    total += mine[k] * chances[k]
                scale = counts[at] / total
                for k in range(n_topics):
                    gradient[k] += scale * chances[k]
            moved = 0.0
            for k in range(n_topics):
                updated = alpha[k] + mine[k] * gradient[k]
                moved += abs(updated - mine[k])
                mine[k] = updated
            if moved <= 2 * _SETTLED * length:
                break
        mine /= mine.sum()
    return shares
