"""Our default DIATOM: its settings and the steps of its fit, which docs/models.md explains."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.corpus import Corpus, Tokens
from diatom.errors import DiatomError
from diatom.models.base import Texts, listed, thinned, training_rows
from diatom.models.diatom.adversary import label_residuals
from diatom.models.diatom.base import BlockModel
from diatom.models.diatom.fitting import Evidence, Unseen, fit_mixture
from diatom.models.diatom.mixture import Mixture, normalised
from diatom.models.diatom.plot_scores import describe_words
from diatom.models.diatom.start import BLOCKS, Words, find_start, supported_size, tested_groups
from diatom.models.diatom.version_1 import Reader1
from diatom.models.diatom.word_classifier import WordClassifier, class_chances, words_tell_labels
from diatom.models.diatom.word_lists import choose_lists
from diatom.models.opinions.features import turns
from diatom.models.opinions.parts import in_parts
from diatom.models.opinions.readers import lexicon_scores
from diatom.models.state import learnt

if TYPE_CHECKING:
    from diatom.models.diatom.paper import PaperDiatom

_MOST_GROUPED = 20_000  # reviews show which words go together; more would favour tiny niches
_MOST_DEV = 500  # reviews tell whether the topics still improve
_COPY = 5  # two reviews with just the same words, and at least this many, are one text
_SHORT = 160  # characters; in a longer review the words outweigh a negation
_MILD = 0.4  # a lexicon's score up to this agrees with a neutral label
_SETTLED = 1.5  # the log-odds by which its words settle a short text that has no negation
_USUAL_WEIGHT = 100  # of coherence and of orthogonality
_RELEVANCE = 0.01  # what a nat of a word's relevance is worth to a list, in NPMI
# What it costs a plot topic to list a word of the other block, and a word that judges.
_OTHER_BLOCK, _JUDGING = 0.05, 10


@dataclass(kw_only=True, eq=False)
class Diatom(BlockModel):
    """Our default; `Diatom.paper()` is the model as published. A weight of 0 switches its part off.

    n_plot_topics, n_opinion_topics: the number of topics in each block. None gives as many as the
        reviews support, and `topic_count_` shows why.
    sentiment_weight: how far a review's sentiment steers its opinion topics.
    adversary_weight: how strongly training keeps sentiment out of the plot block.
    orthogonality_weight: how much the topics' word lists avoid each other's words.
    coherence_weight: how much a topic's word list favours words that go together.
    plot_weight: how much the plots count in a word's plot score, which decides its block.
    lean_weight: how sharply a word's plot score confines it to that block.
    classifier_from, adversary_from: the fractions of training after which sentiment steers the
        topics and the adversary starts. With both at 0 there are no stages.
    warm_start: start from groups of words that go together, and not at random.
    word_evidence: read sentiment from the words outside the vocabulary too.
    epochs: the passes over the reviews; None gives 30.
    patience: the epochs without a better dev loss after which the topics stop changing.
    batch_size: the most reviews in one step of the adversary.
    learning_rate: the size of the adversary's first step.
    device: "auto", "cpu" or "cuda". This model needs no GPU, and is always fitted on the CPU.
    """

    version = 2

    n_plot_topics: int | None = None
    n_opinion_topics: int | None = None
    sentiment_weight: float = 5.0
    adversary_weight: float = 200.0
    orthogonality_weight: float = 100.0
    coherence_weight: float = 100.0
    plot_weight: float = 1.0
    lean_weight: float = 6.0
    classifier_from: float = 0.0
    adversary_from: float = 0.2
    warm_start: bool = True
    word_evidence: bool = True
    epochs: int | None = None
    patience: int = 5
    batch_size: int = 10_000
    learning_rate: float = 0.1
    device: str = "auto"
    relevance: float = 0.6

    sizes_: tuple[int, int] = learnt()
    plot_scores_: np.ndarray = learnt()  # for each word; see plot_scores.py
    word_classifier_: WordClassifier | None = learnt(None)
    reads_sentiment_: bool = learnt(True)  # false if the words cannot tell the labels
    tested_groups_: list[dict[str, Any]] | None = learnt(None)  # the rows of `topic_count_`
    mixture_: Mixture = learnt()
    reader_1_: Reader1 | None = learnt(None)  # in its place, in a model from release 0.1

    @staticmethod
    def paper(**settings: Any) -> PaperDiatom:
        """The model as published. `help(diatom.PaperDiatom)` lists its settings."""
        from diatom.models.diatom.paper import PaperDiatom

        return PaperDiatom(**settings)

    @property
    def block_sizes_(self) -> tuple[int, int]:
        return self.sizes_

    @property
    def topic_count_(self) -> pd.DataFrame:
        """Why each block whose size was not given has that size: a row for each group tried.

        Groups of words are found in two thirds of the training reviews, and tested on the rest.
        reviews: those that have two of its words. lift: how many times as often as by chance its
        words meet. verdict: "holds", "repeats others", "too few reviews" or "near chance". A block
        has a topic for each group that holds, and at least three; fewer under 75 reviews.
        """
        columns = ["block", "words", "reviews", "lift", "verdict"]
        return pd.DataFrame(self.tested_groups_, columns=columns)

    def _text_scores(self, texts: Texts) -> np.ndarray:
        """Counts of words cannot see a negation, and a short text may hold few known words. So the
        tagger has its say on a short text, unless the words are clear and a lexicon agrees."""
        valence = np.array([*self.valence_.values()], float)
        has_tagger = self.tagger_ and not self.tagger_.is_version_1
        if isinstance(texts, Tokens) or not (has_tagger and np.nansum(np.abs(valence))):
            return super()._text_scores(texts)
        written = listed(texts)
        scores = super()._text_scores(texts if isinstance(texts, Corpus) else written)
        # What the words say of the leading class, beyond what is said of it with no words at all.
        evidence = scores - self._class_scores(self.tokenizer_([""]))
        lead = evidence[np.arange(len(scores)), scores.argmax(axis=1)] - evidence.min(axis=1)
        short = np.flatnonzero([0 < len(text) <= _SHORT for text in written])
        said, sign = [written[at] for at in short], valence[scores[short].argmax(axis=1)]
        tone = np.concatenate([part for _, part in in_parts(lexicon_scores, said, processes=True)])
        is_settled = np.where(
            sign, (lead[short] >= _SETTLED) & (sign * tone > 0), abs(tone) < _MILD
        )
        if len(asked := short[~is_settled | turns(said, self.tokenizer_.language)]):
            favours, sure = self._favours([written[at] for at in asked])
            scores[asked] += np.outer(favours * sure, valence) / 2
        return scores

    def _check_settings(self) -> None:
        super()._check_settings()
        if str(self.device).partition(":")[0] not in ("auto", "cpu", "cuda"):
            raise DiatomError(f"The device must be auto, cpu or cuda, not {self.device!r}.")

    def _fit(self, corpus: Corpus) -> None:
        labels, rng = self._label_ids(corpus), np.random.default_rng(self.seed)
        distinct = distinct_rows(corpus)
        rows = thinned(distinct, labels)
        self._learn_sentiment(corpus, labels, rows)
        labels, items = np.where(self.reads_sentiment_, labels[rows], -1), corpus.item_ids[rows]
        residuals = np.zeros((len(rows), 0), np.float32)
        if self.reads_sentiment_:
            residuals = label_residuals(labels, items, np.array([*self.valence_.values()], float))
        words = describe_words(corpus, rows, labels, residuals, self.plot_weight)
        self.plot_scores_, counts = words.plot_scores, corpus.counts[rows]
        sample = counts[:: -(-len(rows) // _MOST_GROUPED)]
        self._choose_sizes(sample, words)
        self._note_limits(corpus, len(rows))
        self._note_set_aside(corpus, len(distinct))
        start = find_start(sample, words, self, rng)
        train = Evidence(counts, self._classes(corpus.packed.take(rows)), items, residuals)
        self.mixture_, self.training_log_ = fit_mixture(train, self._dev(corpus), start, self, rng)
        self.topic_words_ = self.mixture_.by_word[:, :-1].T.copy()
        self._choose_lists(sample, words)

    def _learn_sentiment(self, corpus: Corpus, labels: np.ndarray, distinct: np.ndarray) -> None:
        self.reads_sentiment_ = False
        if not self.classes_:
            return
        rows = training_rows(corpus)
        known = thinned(rows[labels[rows] >= 0], labels)
        tokens = corpus.packed.take(known)
        tokens = tokens if self.word_evidence else tokens.restricted(self.vocabulary_)
        self.word_classifier_ = WordClassifier.fit(tokens, labels[known])
        distinct = distinct[labels[distinct] >= 0]
        self.reads_sentiment_ = words_tell_labels(corpus.counts[distinct], labels[distinct])
        if not self.reads_sentiment_:
            self.notes_.append(
                "The reviews' words tell their labels no better than chance, so no topic counts as "
                "praise or criticism. Check the label column, or gather more reviews."
            )

    def _choose_sizes(self, counts: sparse.csr_array, words: Words) -> None:
        sizes, self.tested_groups_ = [self.n_plot_topics or 0, self.n_opinion_topics or 0], []
        for at, block in enumerate(BLOCKS):
            if not sizes[at]:
                groups = list(tested_groups(counts, words, block, self.lean_weight))
                for group in groups:
                    group["words"] = [self.vocabulary_[word] for word in group["words"]]
                self.tested_groups_ += groups
                sizes[at] = supported_size(groups, counts.shape[0])
        self.sizes_ = sizes[0], sizes[1]

    def _note_set_aside(self, corpus: Corpus, n_distinct: int) -> None:
        n_foreign = int(corpus.foreign[corpus.rows("train")].sum())
        n_repeats = int((~corpus.foreign[training_rows(corpus)]).sum()) - n_distinct
        counts = {"repeats": n_repeats, "in another language": n_foreign}
        if found := ", ".join(f"{kind} ({n:,})" for kind, n in counts.items() if n):
            self.notes_.append(
                f"Some training reviews had no say in the topics: {found}. Each keeps its row and "
                "its shares."
            )

    def _dev(self, corpus: Corpus) -> Unseen:
        rows = training_rows(corpus, "dev")
        seen, unseen = corpus.packed.take(rows[:: len(rows) // _MOST_DEV + 1]).halves()
        vocabulary = self.vocabulary_
        return Unseen(seen.counts(vocabulary), self._classes(seen), unseen.counts(vocabulary))

    def _choose_lists(self, counts: sparse.csr_array, words: Words) -> None:
        rarity = -np.log(counts.sum(axis=0) + 1)
        worth = _RELEVANCE * (np.log(self.topic_words_) + (1 - self.relevance) * rarity)
        if self.lean_weight:
            cost = _OTHER_BLOCK * (words.plot_scores < 0) + _JUDGING * words.judges
            worth[: self.sizes_[0]] -= cost
        weights = self.coherence_weight / _USUAL_WEIGHT, self.orthogonality_weight / _USUAL_WEIGHT
        self.chosen_words_ = choose_lists(self.topic_words_, counts.sign(), worth, *weights)

    def _describe(self, corpus: Corpus) -> None:
        super()._describe(corpus)
        if not self.reads_sentiment_:
            self.polarity_[:] = np.nan

    def _log_odds(self, tokens: Tokens) -> np.ndarray | None:
        return self.word_classifier_.log_odds(tokens) if self.word_classifier_ else None

    def _classes(self, tokens: Tokens) -> np.ndarray:
        """Each text's chance of each class; one certain class if sentiment is not to be had."""
        odds = self._log_odds(tokens) if self.reads_sentiment_ else None
        return np.ones((len(tokens), 1), np.float32) if odds is None else class_chances(odds)

    def _shares(self, tokens: Tokens) -> np.ndarray:
        counts = tokens.counts(self.vocabulary_)
        if self.reader_1_:
            return normalised(self.reader_1_.mixture(counts, self._log_odds(tokens))[:, :-1])
        return self.mixture_.shares(counts, self.mixture_.weights(counts, self._classes(tokens)))

    def _word_probabilities(self, tokens: Tokens) -> np.ndarray:
        counts = tokens.counts(self.vocabulary_)
        if self.reader_1_:
            return self.reader_1_.mixture(counts, self._log_odds(tokens)) @ self.reader_1_.topics()
        return self.mixture_.weights(counts, self._classes(tokens)) @ self.mixture_.by_word.T

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        odds = self._log_odds(tokens)
        if self.reader_1_:
            odds = self.reader_1_.log_odds(tokens.counts(self.vocabulary_), odds)
        assert odds is not None
        return np.pad(odds, ((0, 0), (1, 0)))


def distinct_rows(corpus: Corpus) -> np.ndarray:
    """The training reviews that topics are learnt from: no repeat, and no minority language.

    Copies that differ in a name or a number alone are repeats too.
    """
    rows = training_rows(corpus)
    rows = rows[~corpus.foreign[rows]]
    rows = rows[~corpus.repeats_among(rows)]
    counts = corpus.counts[rows]
    keys = counts @ np.random.default_rng(0).random(counts.shape[1])
    return rows[~(pd.Series(keys).duplicated().to_numpy() & (np.diff(counts.indptr) >= _COPY))]
