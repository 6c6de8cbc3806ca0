"""The joint sentiment-topic model (Lin and He 2009), by a compiled collapsed Gibbs sampler."""

from dataclasses import dataclass

import numpy as np

from diatom.compiling import compiled
from diatom.corpus import Corpus, Tokens
from diatom.errors import DiatomError
from diatom.models.base import training_rows
from diatom.models.baselines.mixture import MixtureModel, fold_in, word_numbers
from diatom.models.classifying import Classifying
from diatom.models.state import learnt

_BURN_IN = 50  # sweeps before alpha is first re-estimated
_LANES = 32  # the compiler vectorises a sum only in blocks of this many


@dataclass(kw_only=True, eq=False)
class Jst(Classifying, MixtureModel):
    """Each token draws a sentiment class, then one of that class's topics, then its word.

    n_topics: in all, dealt evenly among the classes. Without classes the model is plain LDA.
    alpha: where each topic's prior starts. As in tomotopy, it is re-estimated along the way.
    gamma: the prior's weight on each class of a review.
    label_weight: what the prior adds to the review's own label, for each of its tokens.
    """

    version = 1
    sweeps: int = 300
    alpha: float = 0.1
    eta: float = 0.01
    gamma: float = 1.0
    label_weight: float = 10.0

    topic_classes_: np.ndarray = learnt()  # each topic's position in `classes_`

    def _fit(self, corpus: Corpus) -> None:
        n_classes, rows = max(1, len(self.classes_)), training_rows(corpus)
        if self.n_topics < n_classes:
            raise DiatomError(f"JST needs a topic for each class: set n_topics to {n_classes}.")
        words, offsets = word_numbers(corpus, rows)
        own = self._label_ids(corpus)[rows, None] == np.arange(n_classes)
        prior = self.gamma + self.label_weight * own * np.diff(offsets)[:, None]
        sizes = np.diff(np.arange(n_classes + 1) * self.n_topics // n_classes)
        real = np.arange(-(-sizes.max() // _LANES) * _LANES) < sizes[:, None]
        alpha = (self.alpha * real).astype(np.float32)
        counts = _sample(
            words, offsets, prior.astype(np.float32), alpha, np.float32(self.eta),
            len(self.vocabulary_), self.sweeps, np.random.default_rng(self.seed),
        )  # fmt: skip
        smoothed = counts[:, real].T + self.eta
        self.topic_words_ = smoothed / smoothed.sum(axis=1, keepdims=True)
        self.alpha_, self.topic_classes_ = alpha[real], np.nonzero(real)[0]

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        """The log-likelihood of each text under each class's own topics."""
        counts, scores = tokens.counts(self.vocabulary_), []
        for mine in self.topic_classes_ == np.arange(len(self.classes_))[:, None]:
            topics = self.topic_words_[mine]
            chances = fold_in(counts, topics, self.alpha_[mine]) @ topics
            scores.append((counts * np.log(chances)).sum(axis=1))
        return np.column_stack(scores)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _sample(
    words: np.ndarray,
    offsets: np.ndarray,
    prior: np.ndarray,
    alpha: np.ndarray,
    eta: np.float32,
    n_words: int,
    sweeps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Words by classes by topics: the last sweep's counts.

    `alpha` is classes by topics, padded with zeros, and is updated in place.
    """
    n_classes, width = alpha.shape
    n_real = (alpha > 0).sum(axis=1)
    by_word = np.zeros((n_words, n_classes, width), np.float32)
    size = np.full(alpha.shape, n_words * eta, np.float64)
    classes, topics = np.empty(len(words), np.uint8), np.empty(len(words), np.uint16)
    for text in range(len(offsets) - 1):
        ladder = np.cumsum(prior[text])
        for at in range(offsets[text], offsets[text + 1]):
            classes[at] = np.searchsorted(ladder[:-1], rng.random() * ladder[-1])
            topics[at] = rng.random() * n_real[classes[at]]
            by_word[words[at], classes[at], topics[at]] += 1
            size[classes[at], topics[at]] += 1
    in_text, weight = np.empty_like(alpha), np.empty_like(alpha)
    in_class, mass, scale = np.empty((3, n_classes), np.float32)

    def move(word: np.uint32, c: int, k: int, change: np.float32) -> None:
        by_word[word, c, k] += change
        size[c, k] += change
        in_text[c, k] += change
        in_class[c] += change
        weight[c, k] = (in_text[c, k] + alpha[c, k]) / size[c, k]

    for sweep in range(sweeps):
        class_alpha = alpha.sum(axis=1)
        # The two sums of Minka's fixed-point update, whose digamma differences are harmonic sums.
        above, below = np.full(alpha.shape, 1e-3), np.full((n_classes, 1), 1e-3)
        for text in range(len(offsets) - 1):
            in_text[:], in_class[:] = 0, 0
            for at in range(offsets[text], offsets[text + 1]):
                c, k = int(np.int64(classes[at])), int(np.int64(topics[at]))
                above[c, k] += 1 / (in_text[c, k] + alpha[c, k])
                below[c, 0] += 1 / (in_class[c] + class_alpha[c])
                in_text[c, k] += 1
                in_class[c] += 1
            for c in range(n_classes):
                for k in range(width):
                    weight[c, k] = (in_text[c, k] + alpha[c, k]) / size[c, k]
            for at in range(offsets[text], offsets[text + 1]):
                word, total = np.uint32(words[at]), np.float32(0)
                move(word, classes[at], topics[at], np.float32(-1))
                for c in range(n_classes):
                    within = np.float32(0)
                    for k in range(width):
                        within += weight[c, k] * (by_word[word, c, k] + eta)
                    scale[c] = (in_class[c] + prior[text, c]) / (in_class[c] + class_alpha[c])
                    mass[c] = scale[c] * within
                    total += mass[c]
                left = np.float32(rng.random()) * total
                for c in range(n_classes):
                    if left < mass[c] or c == n_classes - 1:
                        break
                    left -= mass[c]
                left /= scale[c]
                for k in range(n_real[c]):
                    left -= weight[c, k] * (by_word[word, c, k] + eta)
                    if left < 0:
                        break
                classes[at], topics[at] = c, k
                move(word, classes[at], topics[at], np.float32(1))
        if sweep >= _BURN_IN:
            alpha[:] = np.maximum(alpha * above / below, 1e-5) * (alpha > 0)
    return by_word
