"""What the two DIATOMs share: two blocks of topics that can be merged and dropped, and stages."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from diatom.corpus import Corpus, Tokens
from diatom.errors import DiatomError, suggest
from diatom.models.base import Texts
from diatom.models.classifying import ClassifyingByOdds
from diatom.models.diatom.word_lists import most_probable
from diatom.models.opinions.tagger import SentenceTagging
from diatom.models.state import learnt
from diatom.models.topic_model import TINY

_REVIEWS_PER_TOPIC = 10  # with fewer, topics are chance or repeats


@dataclass(kw_only=True, eq=False)
class BlockModel(ClassifyingByOdds, SentenceTagging):
    """A subclass gives the defaults, documents the settings, and implements `block_sizes_`."""

    sentiment_weight: float
    adversary_weight: float
    orthogonality_weight: float
    plot_weight: float
    classifier_from: float
    adversary_from: float

    #: After a merge or a drop: each topic that is left, and the fitted topics that it holds.
    members_: dict[str, list[str]] | None = learnt(None)

    @property
    def block_sizes_(self) -> tuple[int, int]:
        """How many plot topics and opinion topics were fitted."""
        raise NotImplementedError

    @property
    def topic_names_(self) -> list[str]:
        return list(self.members_ or self._fitted_names())

    @property
    def blocks_(self) -> list[str]:
        return [name.partition("_")[0] for name in self.topic_names_]

    def merge_topics(self, names: Iterable[str]) -> Self:
        """Make topics of one block into one, under the first name. It has the sum of their shares.

        This changes the model, as `drop_topics` does, and returns it. Other topics keep their
        names. `predict` and `completion` stay as they were fitted.
        """
        rows = self._positions(names)
        if len(rows) < 2:
            raise DiatomError("Merging needs the names of at least two topics.")
        if len({self.blocks_[row] for row in rows}) > 1:
            raise DiatomError("A plot topic and an opinion topic cannot be merged.")
        others = [row for row in range(len(self.blocks_)) if row not in rows[1:]]
        return self._regroup([rows if row == rows[0] else [row] for row in others])

    def drop_topics(self, names: Iterable[str]) -> Self:
        """Do without these topics. A text's other shares grow in proportion, to add up to 1."""
        rows = self._positions(names)
        kept = [row for row in range(len(self.blocks_)) if row not in rows]
        for block in sorted(set(self.blocks_) - {self.blocks_[row] for row in kept}):
            raise DiatomError(f"The {block} block must keep at least one topic.")
        return self._regroup([[row] for row in kept])

    def stage(self, progress: float) -> str:
        """Sequential unfreezing (appendix A.1): each stage adds to the one before."""
        if progress <= self.classifier_from:
            return "autoencoder"
        return "classifiers" if progress <= self.adversary_from else "adversary"

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.classifier_from <= self.adversary_from < 1:
            raise DiatomError(
                "The stages need classifier_from <= adversary_from < 1, and they are "
                f"{self.classifier_from} and {self.adversary_from}."
            )

    def _note_limits(self, corpus: Corpus, n_reviews: int) -> None:
        if not corpus.plot_counts.nnz:
            self.notes_.append(
                "There are no plots, so the plot block holds whatever reviews describe and do not "
                "judge, such as stories, dishes or features, told apart by the reviews alone."
            )
        if n_reviews < _REVIEWS_PER_TOPIC * len(self.blocks_):
            self.notes_.append(
                f"{n_reviews:,} training reviews are too few for {len(self.blocks_)} topics, many "
                f"of which will be chance or repeats. Allow at least {_REVIEWS_PER_TOPIC} reviews "
                "a topic."
            )

    def _fitted_names(self) -> list[str]:
        sizes = zip(("plot", "opinion"), self.block_sizes_, strict=True)
        return [f"{block}_{number + 1}" for block, size in sizes for number in range(size)]

    def _all_shares(self, texts: Texts) -> np.ndarray:
        if self.members_ is None:
            return super()._all_shares(texts)
        holds = np.array([np.isin(self._fitted_names(), held) for held in self.members_.values()])

        def regrouped(tokens: Tokens) -> np.ndarray:
            shares = self._shares(tokens) @ holds.T + TINY
            return shares / shares.sum(axis=1, keepdims=True)

        none = np.zeros((0, len(holds)), np.float32)
        return np.vstack([none, *map(regrouped, self._chunks(texts))])

    def _positions(self, names: Iterable[str]) -> list[int]:
        known = self.topic_names_
        wanted = list(dict.fromkeys([names] if isinstance(names, str) else names))
        for name in (name for name in wanted if name not in known):
            raise DiatomError(f"There is no topic {name!r}. {suggest(str(name), known)}")
        return [known.index(name) for name in wanted]

    def _regroup(self, groups: list[list[int]]) -> Self:
        """Make a topic of each group of the present ones, weighted by how much each is used."""
        names = self.topic_names_
        members = self.members_ or {name: [name] for name in names}
        holds = np.array([np.isin(range(len(names)), group) for group in groups])
        use = holds * (self.prevalence_ + TINY)
        weights = use / use.sum(axis=1, keepdims=True)
        self.members_ = {
            names[group[0]]: [held for row in group for held in members[names[row]]]
            for group in groups
        }
        self.topic_words_, self.polarity_ = weights @ self.topic_words_, weights @ self.polarity_
        self.prevalence_ = use.sum(axis=1) / use.sum()
        if self.chosen_words_ is not None:
            likely = np.zeros(self.topic_words_.shape, bool)
            np.put_along_axis(likely, most_probable(self.topic_words_), True, axis=1)
            self.chosen_words_ = (holds @ self.chosen_words_) & likely
        return self
