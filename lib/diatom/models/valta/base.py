"""What both forms of VALTA offer once fitted: aspects, profiles and ratings."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr

from diatom.corpus import Corpus, Tokens
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError, suggest
from diatom.models.base import Texts
from diatom.models.nn.bags import Bags
from diatom.models.nn.model import NeuralModel
from diatom.models.state import learnt
from diatom.models.valta import ratings
from diatom.models.valta import sentences as aspect_text
from diatom.models.valta.profiles import Profiles
from diatom.models.valta.ratings import Scale
from diatom.models.valta.sentences import (
    ROLES,
    Owners,
    Sentences,
    as_ids,
    find_user_indices,
    positions,
)

_COLLAPSED = 0.05  # in nats; a working fit has above 1, and a collapsed one about 0.001
_ENOUGH_SENTENCES = 3  # on an aspect, for an item to be compared on it
_SENTENCES_PER_TOPIC = 30  # with fewer, topics are repeats or noise
_CHUNK = 20_000  # sentences read at a time, which bounds the scratch arrays


class CollapseWarning(UserWarning):
    """The fit found no aspects, and what it says of them means nothing."""


@dataclass(kw_only=True, eq=False)
class AspectModel(NeuralModel):
    """A subclass implements `_fit_profiles`, `_encode` and `_terms`, beside a neural model's own.

    Its network has `aspect_logits(bags)`, `topic_logits(bags)` and `topic_words()`.

    n_aspects (A): the number of aspects. They are numbered from 0.
    n_topics (K): the number of topics within each aspect.

    information_: what a sentence tells about its aspect, in nats.
    collapsed_: whether the fit failed to tell sentences apart. `notes_` then says so in words.
    """

    n_aspects: int = 10
    n_topics: int = 3

    information_: float = learnt()
    collapsed_: bool = learnt()
    scale_: Scale | None = learnt()
    # Each of these is by role: "item" or "user".
    ids_: dict[str, list[str]] = learnt()
    profiles_: dict[str, Profiles] = learnt()
    rating_inputs_: dict[str, Any] = learnt()  # the `Rows` that `_terms` reads; a subclass types it

    @property
    def aspect_names_(self) -> list[str]:
        return [f"aspect_{number}" for number in range(self.n_aspects)]

    @property
    def blocks_(self) -> list[str]:
        return [name for name in self.aspect_names_ for _ in range(self.n_topics)]

    @property
    def predicts_ratings_(self) -> bool:
        return self.scale_ is not None

    def ids(self, role: str = "item") -> list[str]:
        """The items, or the users, that have a profile."""
        if role not in ROLES:
            raise DiatomError(f"There are no profiles of {role!r}. {suggest(role, ROLES)}")
        return self.ids_[role]

    def topics(self, top_n: int = 10) -> pd.DataFrame:
        """A row for each topic: topic, block (its aspect's name), aspect, words, weights,
        prevalence (among the training sentences) and share (of its aspect)."""
        table = super().topics(top_n).drop(columns="polarity")
        table.insert(2, "aspect", table.index // self.n_topics)
        whole = table.groupby("aspect")["prevalence"].transform("sum")
        return table.assign(share=table["prevalence"] / whole.clip(lower=1e-30))

    def aspects(self, top_n: int = 10) -> pd.DataFrame:
        """A row for each aspect: aspect, words (of its topics together) and prevalence."""
        use = np.maximum(self.prevalence_, 1e-12).reshape(self.n_aspects, -1)
        whole = use.sum(axis=1)
        merged = np.einsum("ak,akv->av", use, self.topic_words_.reshape(*use.shape, -1))
        words = np.array(self.vocabulary_, object)[self._top_words(merged / whole[:, None], top_n)]
        return pd.DataFrame(
            {"aspect": np.arange(self.n_aspects), "words": words.tolist(), "prevalence": whole}
        )

    def predict_aspects(self, sentences: Iterable[str]) -> np.ndarray:
        """An aspect's number for each sentence; the commonest if it has no vocabulary word."""
        self._warn_if_collapsed()
        texts = as_texts(sentences)
        counts = self.tokenizer_(texts).counts(self.vocabulary_)
        return self._read(texts, counts).sum(axis=2).argmax(axis=1)

    def sentence_aspects(self, texts: Iterable[str] | Corpus) -> pd.DataFrame:
        """A row for each sentence of `texts`: text_index, start, end, sentence, aspect, topic,
        confidence (in the aspect), topic_confidence and n_words.

        A sentence with no vocabulary word has no aspect and no topic.
        """
        self._warn_if_collapsed()
        table, tokens = aspect_text.split(texts, self.tokenizer_)
        counts = tokens.counts(self.vocabulary_)
        joint = self._read(table["sentence"].tolist(), counts)
        n_words = counts.sum(axis=1).astype(int)
        aspect = joint.sum(axis=2).argmax(axis=1)
        within = joint[np.arange(len(joint)), aspect]
        names = np.array(self.topic_names_, object)
        found = pd.DataFrame(
            {
                "aspect": pd.array(aspect, "Int64"),
                "topic": names[aspect * self.n_topics + within.argmax(axis=1)],
                "confidence": within.sum(axis=1),
                "topic_confidence": within.max(axis=1),
            }
        )
        return table.join(found[n_words > 0]).assign(n_words=n_words)

    def predict(self, texts: Texts) -> np.ndarray:
        raise DiatomError("VALTA does not predict sentiment. Try predict_ratings, or Diatom.")

    def profiles(self, role: str = "item") -> pd.DataFrame:
        """A row for each item (or user) and aspect, from training reviews alone.

        Beside the id and the aspect: reviews, sentences (on this aspect), importance (lambda,
        which adds up to 1 over the aspects), topic_1... (psi, which adds up to 1 in a row) and,
        with ratings, effect: what the aspect adds to a rating by an unknown user (or item).
        """
        self._warn_if_collapsed()
        ids = self.ids(role)
        known, stranger = np.arange(len(ids)), np.full(len(ids), -1)
        profile = self.profiles_[role].take(known)
        table = pd.DataFrame(
            {
                f"{role}_id": np.repeat(np.array(ids, object), self.n_aspects),
                "aspect": np.tile(np.arange(self.n_aspects), len(ids)),
                "reviews": profile.reviews.repeat(self.n_aspects).astype(int),
                "sentences": profile.sentences.ravel(),
                "importance": profile.importance.ravel(),
            }
        )
        for topic in range(self.n_topics):
            table[f"topic_{topic + 1}"] = profile.topics[:, :, topic].ravel()
        if self.predicts_ratings_:
            pairs = (known, stranger) if role == "item" else (stranger, known)
            table["effect"] = self._pair_terms(*pairs)[:, :-2].ravel()
        return table

    def with_items(self, item_ids: Iterable[Any], texts: Iterable[str]) -> Self:
        """A copy that also knows new items from their reviews, with no refitting and no ratings.

        `texts[n]` is a review of `item_ids[n]`.
        """
        cells, reviews = pd.Series(as_ids(item_ids), dtype=object), as_texts(texts)
        if len(cells) != len(reviews):
            raise DiatomError(f"There are {len(cells)} item ids but {len(reviews)} texts.")
        owners = Owners.group(cells, np.ones(len(cells), bool))
        for name in sorted(set(owners.ids).intersection(self.ids())):
            raise DiatomError(f"The model already knows the item {name!r}. Give it a new id.")
        profiles, inputs = self._encode("item", self._sentences(reviews), owners)
        model = copy(self)
        model.ids_ = self.ids_ | {"item": self.ids() + owners.ids}
        model.profiles_ = self.profiles_ | {"item": self.profiles_["item"].extended(profiles)}
        inputs = self.rating_inputs_["item"].extended(inputs)
        model.rating_inputs_ = self.rating_inputs_ | {"item": inputs}
        return model

    def similar_items(self, item_id: Any, aspect: int, top_n: int = 5) -> pd.DataFrame:
        """The items whose topics within `aspect` are most like this one's: item_id, similarity."""
        near = self.nearest_items([item_id], aspect, top_n)
        return near[["similar_id", "similarity"]].rename(columns={"similar_id": "item_id"})

    def nearest_items(self, item_ids: Iterable[Any], aspect: int, top_n: int = 5) -> pd.DataFrame:
        """`similar_items` for many items at once: item_id, aspect, similar_id and similarity.

        similarity is 1 less the Hellinger distance. An item with fewer than three sentences on
        the aspect is never offered, because its profile there is mostly the corpus's average.
        """
        self._warn_if_collapsed()
        if aspect not in range(self.n_aspects):
            raise DiatomError(f"aspect must be from 0 to {self.n_aspects - 1}, not {aspect!r}.")
        known, asked, rows = self.ids(), as_ids(item_ids), []
        roots = np.sqrt(self.profiles_["item"].topics[:-1, aspect], dtype=float)
        offered = np.flatnonzero(self.profiles_["item"].sentences[:-1, aspect] >= _ENOUGH_SENTENCES)
        for name, at in zip(asked, positions(known, asked), strict=True):
            if at < 0:
                raise DiatomError(
                    f"The model knows no item {name!r}. Check the id against ids(), or add the "
                    "item from its reviews with with_items."
                )
            others = offered[offered != at]
            apart = np.linalg.norm(roots[others] - roots[at], axis=1) / np.sqrt(2)
            nearest = np.argsort(apart, kind="stable")[:top_n]
            rows += [(name, aspect, known[others[n]], 1 - apart[n]) for n in nearest]
        return pd.DataFrame(rows, columns=["item_id", "aspect", "similar_id", "similarity"])

    def predict_ratings(self, user_ids: Iterable[Any], item_ids: Iterable[Any]) -> np.ndarray:
        """One rating for each pair. An id that the model does not know is an average one."""
        return self.explain_ratings(user_ids, item_ids)["rating"].to_numpy()

    def explain_ratings(self, user_ids: Iterable[Any], item_ids: Iterable[Any]) -> pd.DataFrame:
        """A row for each pair: mean, aspect_0..., item, user and limit, which add up to rating.

        item, user: what belongs to no aspect. limit: what keeps the rating on the scale.
        """
        if not (scale := self.scale_):
            raise DiatomError(
                "This model cannot predict ratings: its training reviews had none. Fit it on "
                "reviews with a rating column."
            )
        users, items = (
            find_user_indices(self.ids("user"), user_ids),
            positions(self.ids(), item_ids),
        )
        if len(users) != len(items):
            raise DiatomError(f"There are {len(users)} user ids but {len(items)} item ids.")
        terms = self._pair_terms(items, users)
        table = pd.DataFrame(terms, columns=[*self.aspect_names_, *ROLES], dtype=float)
        table.insert(0, "mean", scale.mean)
        total = table.sum(axis=1)
        rating = total.clip(scale.low, scale.high)
        return table.assign(limit=rating - total, rating=rating)

    def _fit_profiles(self, corpus: Corpus, sentences: Sentences, owners: list[Owners]) -> None:
        """Set `profiles_` and `rating_inputs_`."""
        raise NotImplementedError

    def _encode(self, role: str, sentences: Sentences, owners: Owners) -> tuple[Profiles, Any]:
        """The owners' profiles and rating inputs, from their words alone."""
        raise NotImplementedError

    def _terms(self, item: Any, user: Any) -> np.ndarray:
        """Pairs by what is added to the mean rating: by each aspect, the item and the user."""
        raise NotImplementedError

    def _pair_terms(self, items: np.ndarray, users: np.ndarray) -> np.ndarray:
        inputs = self.rating_inputs_
        return self._terms(inputs["item"].take(items), inputs["user"].take(users))

    def _fit(self, corpus: Corpus) -> None:
        owners = [Owners.read(corpus, role) for role in ROLES]
        self.valence_, self.notes_ = {}, []  # it reads no sentiment
        self.ids_ = {role: found.ids for role, found in zip(ROLES, owners, strict=True)}
        self.scale_, self.profiles_, self.rating_inputs_ = ratings.scale(corpus), {}, {}
        for role in ROLES:
            if not self.ids(role):
                self.notes_.append(f"The reviews have no {role} ids, so {role}s get no profiles.")
        if not self.predicts_ratings_:
            self.notes_.append("The reviews have no ratings, so none can be predicted.")
        super()._fit(corpus)
        sentences = self._sentences(corpus)
        train = sentences.take(corpus.rows("train")).counts
        if train.shape[0] < _SENTENCES_PER_TOPIC * len(self.blocks_):
            self.notes_.append(
                f"{train.shape[0]:,} training sentences cannot support {len(self.blocks_)} topics: "
                "many will be repeats or noise. Ask for fewer aspects, or gather more reviews."
            )
        frequency = np.maximum(train.sum(axis=0), 1)
        self.word_frequency_ = frequency / frequency.sum()
        self.polarity_ = np.full(len(self.blocks_), np.nan)
        joint = self._posterior(train)
        self.prevalence_ = joint.mean(axis=0, dtype=float).ravel()
        self._check_collapse(joint.sum(axis=2) if self.n_aspects > 1 else joint[:, 0])
        self._fit_profiles(corpus, sentences, owners)

    def _describe(self, corpus: Corpus) -> None:
        self._warn_if_collapsed()

    def _check_collapse(self, chances: np.ndarray) -> None:
        """A collapsed fit still uses every aspect under argmax, so information is what counts."""
        overall = entr(chances.mean(axis=0, dtype=float)).sum()
        information = max(float(overall - entr(chances).sum(axis=1).mean(dtype=float)), 0.0)
        self.information_, self.collapsed_ = information, False
        if information < _COLLAPSED and len(self.blocks_) > 1:
            self._collapse(f"a sentence tells only {information:.3f} nats about its aspect")

    def _collapse(self, cause: str) -> None:
        self.collapsed_ = True
        self.notes_.insert(
            0,
            f"The fit collapsed: {cause}, so its aspects and topics mean nothing. Use the default "
            "model and settings, with more reviews or fewer aspects.",
        )

    def _warn_if_collapsed(self) -> None:
        if self.collapsed_:
            warnings.warn(self.notes_[0], CollapseWarning, stacklevel=3)

    def _sentences(self, texts: list[str] | Corpus) -> Sentences:
        return Sentences.of(texts, self.tokenizer_, self.vocabulary_)

    def _read(self, sentences: list[str], counts: sparse.csr_array) -> np.ndarray:
        """`_posterior`, for sentences whose text is at hand as well as their counts."""
        return self._posterior(counts)

    def _posterior(self, counts: sparse.csr_array) -> np.ndarray:
        """Sentences by aspects by topics."""
        joint = np.empty((counts.shape[0], self.n_aspects, self.n_topics), np.float32)
        for start in range(0, len(joint), _CHUNK):
            bags = Bags.of(counts[start : start + _CHUNK])
            aspects = self.network_.aspect_logits(bags).softmax(dim=1)
            within = self.network_.topic_logits(bags).softmax(dim=2)
            joint[start : start + _CHUNK] = (aspects[:, :, None] * within).numpy()
        if (empty := np.diff(counts.indptr) == 0).any():
            joint[empty] = self.prevalence_.reshape(joint.shape[1:])
        return joint

    def _mentions(self, sentences: Sentences) -> np.ndarray:
        """Reviews by aspects by topics: the expected number of sentences."""
        joint = self._posterior(sentences.counts).reshape(-1, len(self.blocks_))
        return sentences.by_review(joint).reshape(-1, self.n_aspects, self.n_topics)

    def _all_shares(self, texts: Texts) -> np.ndarray:
        """The mean over each text's sentences. `Tokens` have no sentence breaks left, so each of
        their texts is read as one sentence."""
        if isinstance(texts, Tokens):
            return super()._all_shares(texts)
        sentences = self._sentences(texts if isinstance(texts, Corpus) else as_texts(texts))
        sums = self._mentions(sentences).reshape(-1, len(self.blocks_))
        sums[np.diff(sentences.offsets) == 0] = self.prevalence_
        return sums / sums.sum(axis=1, keepdims=True)

    def _shares(self, tokens: Tokens) -> np.ndarray:
        return self._posterior(tokens.counts(self.vocabulary_)).reshape(len(tokens), -1)

    def _word_probabilities(self, tokens: Tokens) -> np.ndarray:
        return self._shares(tokens) @ self.topic_words_
