"""VALTA (Esmaeili et al. 2019), repaired: aspects of reviews, topics within them, and ratings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import logsumexp

from diatom.corpus import Corpus
from diatom.corpus.arrays import membership
from diatom.models.base import training_rows
from diatom.models.nn.bags import Counts, sent
from diatom.models.nn.model import log_frequency
from diatom.models.opinions.aspects import Aspects
from diatom.models.opinions.readers import Reader, check_name
from diatom.models.opinions.seeds import checked, takes_aspects
from diatom.models.opinions.word_vectors import term_vectors, word_vectors
from diatom.models.state import learnt
from diatom.models.valta import ratings
from diatom.models.valta import warm_start as aspect_start
from diatom.models.valta.base import AspectModel
from diatom.models.valta.network import Batch, ValtaNetwork
from diatom.models.valta.paper import PaperValta
from diatom.models.valta.profiles import Profiles, Rows
from diatom.models.valta.ratings import HeadInputs
from diatom.models.valta.sentences import ROLES, Owners, Sentences, split

_LEAST_STEPS = 200  # enough to refine the warm start
_START_REVIEWS = 30_000  # more would only slow the warm start down
_IMITATED = 10_000  # sentences from which the network's encoder learns the user's aspects
_SHARPNESS = 3.0  # from cosines to the encoder's first logits
_PRIOR_WORDS = 300  # of background, added to each topic at the start
_PRIOR_SENTENCES = 3.0  # average ones, added to what an item or a user says


@dataclass(frozen=True, eq=False)
class Content(Rows):
    """What each review says."""

    opinion: np.ndarray  # (B, A) the stars that its words on each aspect imply
    mentions: np.ndarray  # (B, A, K) each topic's share of its sentences


@takes_aspects
@dataclass(kw_only=True, eq=False)
class Valta(AspectModel):
    """Our default. docs/valta.md lists its departures from `Valta.paper()`.

    aspects: seed words by aspect, as for `OpinionMiner`. Aspect n is then the nth of them.
        Without them, the aspects are found.
    reader: what reads the sentences if there are seed words, as for `OpinionMiner`.
    epochs: the most that it trains for, unless the corpus is too small to give 200 steps in them.
    """

    version = 1
    given_aspects: Any = None
    reader: str = "auto"
    epochs: int = 6
    learning_rate: float = 0.03
    patience: int = 2
    relevance: float = 0.4

    rating_inputs_: dict[str, HeadInputs] = learnt()
    word_effects_: np.ndarray = learnt()  # see `ratings.word_effects`
    mean_review_: Content = learnt()  # of the training reviews
    strengths_: dict[str, float] = learnt()  # by role; see `ratings.Biases`
    head_: np.ndarray | None = learnt()  # see `ratings.fit_head`; None without ratings
    seeded_: Aspects | None = learnt(None)  # the classifier of the user's aspects
    reader_: Reader | None = learnt(None)  # and what it reads with

    @staticmethod
    def paper(**settings: Any) -> PaperValta:
        """The model as published. `help(diatom.PaperValta)` lists its settings."""
        return PaperValta(**settings)

    def aspects(self, top_n: int = 10) -> pd.DataFrame:
        """A row for each aspect: aspect, words, prevalence and, if the user gave them, its name."""
        table = super().aspects(top_n)
        return table if self.seeded_ is None else table.assign(name=self.seeded_.names)

    def _check_settings(self) -> None:
        check_name(self.reader)
        given = checked(self.given_aspects)
        self.n_aspects = len(given) if isinstance(given, dict) else given or self.n_aspects
        self.given_aspects = given if isinstance(given, dict) else None
        super()._check_settings()

    def _n_epochs(self, steps_per_epoch: int) -> int:
        return max(self.epochs, _LEAST_STEPS // steps_per_epoch)

    def _build(self, corpus: Corpus | None) -> ValtaNetwork:
        shape = self.n_aspects, self.n_topics, len(self.vocabulary_)
        if corpus is None:
            names = ("vectors", "centres", "background", "topics")
            return ValtaNetwork(*(torch.tensor(self.network_weights_[n]) for n in names))
        rows = np.random.default_rng(self.seed).permutation(training_rows(corpus))[:_START_REVIEWS]
        sample = self._sentences(corpus).take(rows)
        counts, items = sample.counts, Owners.read(corpus, "item")
        groups = np.where(
            items.of[rows] >= 0, items.of[rows], len(items.ids) + np.arange(len(rows))
        )

        vectors = word_vectors(counts, sample.reviews, self.seed)
        if self.given_aspects is None:
            words = term_vectors(counts, vectors)
            centres = aspect_start.clustered(counts, words, self.n_aspects, self.seed)
        else:
            words, centres = (
                self._seeded_words(corpus),
                np.eye(self.n_aspects, dtype="f") / _SHARPNESS,
            )
        aspect = (counts @ words @ centres.T).argmax(axis=1)
        topic = aspect_start.topics(
            counts, vectors, aspect, groups[sample.reviews], self.n_topics, self.seed
        )

        background = log_frequency(counts)
        seen = membership(aspect * self.n_topics + topic, len(self.blocks_)) @ counts
        prior = min(_PRIOR_WORDS, counts.sum() / len(self.blocks_) / 10) * background.exp()
        topics = (torch.tensor(seen.toarray()) / prior).log1p().reshape(shape)
        start = torch.tensor(words).float(), _SHARPNESS * torch.tensor(centres)
        self.network_ = ValtaNetwork(*start, background, topics).requires_grad_(False)
        network = ValtaNetwork(*(t.clone() for t in (*start, background, topics)))
        network.centres.requires_grad_(self.given_aspects is None)  # or they drift from the seeds
        return network

    def _seeded_words(self, corpus: Corpus) -> np.ndarray:
        """Learn the user's aspects as the miner does, and have the network's encoder follow."""
        self.reader_, notes = Reader.choose(self.reader, self.tokenizer_.language, classifier=None)
        self.seeded_, more = Aspects.fit(corpus, self.reader_, self.given_aspects, self.seed)
        self.notes_ += notes + more
        table, tokens = split(corpus, self.tokenizer_)
        rows = np.flatnonzero(table["text_index"].isin(corpus.rows("train")))
        rows = np.random.default_rng(self.seed).permutation(rows)[:_IMITATED]
        chances = self._seeded_chances(table["sentence"].iloc[rows].tolist())
        return aspect_start.imitated(tokens.take(rows).counts(self.vocabulary_), chances)

    def _read(self, sentences: list[str], counts: sparse.csr_array) -> np.ndarray:
        joint = self._posterior(counts)
        if self.seeded_ is not None:
            joint = joint * self._seeded_chances(sentences)[:, :, None] + 1e-30
            joint /= joint.sum(axis=(1, 2), keepdims=True)
        return joint

    def _seeded_chances(self, sentences: list[str]) -> np.ndarray:
        assert self.seeded_ is not None and self.reader_ is not None
        meaning = self.reader_.read(sentences).meaning if self.reader_.encoder else None
        alone = np.arange(len(sentences))
        # VALTA has no aspect "other", so such a sentence goes to the likeliest of the rest.
        return _normalised(self.seeded_.chances(sentences, meaning, 0 * alone, alone)[0][:, :-1])

    def _batches(self, corpus: Corpus, device: torch.device) -> Callable[[np.ndarray], Batch]:
        # The warm start, which `_build` left as the network, reads the items and the users.
        sentences = self._sentences(corpus)
        mentions = self._mentions(sentences)
        del self.network_
        usual = _normalised(mentions[corpus.rows("train")].sum(axis=0) + 1e-3)
        flat = mentions.reshape(len(corpus), -1)
        others = np.stack([Owners.read(corpus, role).others(flat) for role in ROLES], axis=1)
        others = np.maximum(others, 0).reshape(len(corpus), len(ROLES), *usual.shape)
        lifts = np.log1p(others / (_PRIOR_SENTENCES * usual))
        preferences = torch.tensor(lifts).float().to(device)
        counts = Counts(sentences.counts, device)

        def batch(rows: np.ndarray) -> Batch:
            at, reviews = sentences.locate(rows)
            return Batch(counts[at], sent(reviews, device), preferences[sent(rows, device)])

        return batch

    def _check_held_out(self, dev: sparse.csr_array) -> None:
        """The warm start divides even noise confidently, which only held-out text can show.

        Half of each topic is given to the background, so that overfitting is not taken for noise.
        """
        if self.collapsed_ or not dev.shape[0]:
            return
        lift = np.log((self.topic_words_ / self.word_frequency_ + 1) / 2)
        if logsumexp(dev @ lift.T, axis=1, b=self.prevalence_).mean() <= 0:
            self._collapse("it explains held-out sentences no better than word frequencies do")

    def _fit_profiles(self, corpus: Corpus, sentences: Sentences, owners: list[Owners]) -> None:
        self._check_held_out(sentences.take(corpus.rows("dev")).counts)
        rated = self.predicts_ratings_
        self.word_effects_ = (
            ratings.word_effects(corpus) if rated else np.zeros(len(self.vocabulary_))
        )
        content = self._content(sentences)
        self.mean_review_ = content.take(training_rows(corpus)).map(lambda rows: rows.mean(axis=0))
        biases = ratings.Biases.fit(corpus, owners) if rated else None
        self.strengths_ = dict(zip(ROLES, biases.strengths if biases else (1, 1), strict=True))
        for role, found in zip(ROLES, owners, strict=True):
            profiles, inputs = self._encode(role, sentences, found)
            self.profiles_[role], self.rating_inputs_[role] = profiles.float32(), inputs.float32()
        self.head_ = self._fit_head(corpus, content, owners, biases) if biases else None

    def _fit_head(
        self, corpus: Corpus, content: Content, owners: list[Owners], biases: ratings.Biases
    ) -> np.ndarray:
        """Learn what the biases miss. A pair's own review is left out, as it is for a new pair."""
        assert self.scale_ is not None
        scale, (rows, train) = self.scale_, ratings.ratings_of(corpus, "train")
        dev_rows, dev = ratings.ratings_of(corpus, "dev")
        centred, top = self._centred(content), np.zeros(len(corpus))
        top[rows] = (train == scale.high) - np.mean(train == scale.high)
        left_out, pairs = [], []
        for side, (role, found) in enumerate(zip(ROLES, owners, strict=True)):
            strength = biases.strengths[side]
            own = found.members @ top / (found.sizes + strength)
            inputs = replace(self.rating_inputs_[role], bias=biases.values[side], top=own)
            self.rating_inputs_[role] = inputs = inputs.float32()
            pairs.append(inputs.take(found.of[dev_rows]))
            by_review = top, centred.opinion, centred.mentions
            means = (_mean_of_others(values, found, strength)[rows] for values in by_review)
            left_out.append(HeadInputs(biases.left_out[side], *means))
        return ratings.fit_head(
            ratings.features(*left_out)[0],
            train - scale.mean - sum(biases.left_out),
            ratings.features(*pairs)[0],
            dev - scale.mean - sum(side.bias for side in pairs),
        )

    def _encode(
        self, role: str, sentences: Sentences, owners: Owners
    ) -> tuple[Profiles, HeadInputs]:
        def pooled(values: np.ndarray) -> np.ndarray:
            flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
            return (owners.members @ flat).reshape(-1, *values.shape[1:])

        usual = np.maximum(self.prevalence_.reshape(self.n_aspects, -1), 1e-12)
        mentions = pooled(self._mentions(sentences))
        profiles = Profiles(
            reviews=owners.sizes,
            sentences=mentions.sum(axis=2),
            importance=_normalised((mentions + _PRIOR_SENTENCES * usual).sum(axis=2)),
            topics=_normalised(mentions + _PRIOR_SENTENCES * _normalised(usual)),
        )
        weight = 1 / (owners.sizes + self.strengths_[role])
        means = self._centred(self._content(sentences)).map(lambda v: (pooled(v).T * weight).T)
        bias, top = means.opinion.sum(axis=1), np.zeros(len(weight))
        return profiles, HeadInputs(bias, top, means.opinion, means.mentions)

    def _content(self, sentences: Sentences) -> Content:
        counts = sentences.counts
        joint = self._posterior(counts)
        stars = (counts @ self.word_effects_)[:, None] * joint.sum(axis=2)
        lengths = np.maximum(sentences.by_review(counts.sum(axis=1)), 1)
        shares = sentences.by_review(joint.reshape(-1, len(self.blocks_)))
        shares /= np.maximum(np.diff(sentences.offsets), 1)[:, None]
        return Content(
            opinion=sentences.by_review(stars) / np.sqrt(lengths)[:, None],
            mentions=shares.reshape(-1, *joint.shape[1:]),
        )

    def _centred(self, content: Content) -> Content:
        """`content` less the training mean. A review without words counts as an average one."""
        has_words = content.mentions.any(axis=(1, 2))
        return content.map(lambda rows, mean: ((rows - mean).T * has_words).T, self.mean_review_)

    def _terms(self, item: HeadInputs, user: HeadInputs) -> np.ndarray:
        assert self.head_ is not None
        return ratings.terms(item, user, self.head_)


def _mean_of_others(values: np.ndarray, owners: Owners, strength: float) -> np.ndarray:
    """For each review, the mean of `values` over its owner's other reviews and `strength` zeros."""
    n_others = owners.others(np.ones((len(values), 1)))
    sums = owners.others(values.reshape(len(values), -1))
    return (sums / (n_others + strength)).reshape(values.shape)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)
