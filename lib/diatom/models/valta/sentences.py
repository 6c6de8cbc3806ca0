"""Reviews as the aspect models read them: sentence by sentence, and pooled by user and by item."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.corpus import Corpus, Tokenizer, Tokens
from diatom.corpus.arrays import membership, ragged_take
from diatom.corpus.privacy import compute_pseudonym
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError

ROLES = ("item", "user")
_SPLIT: WeakKeyDictionary[Corpus, tuple[pd.DataFrame, Tokens]] = WeakKeyDictionary()


def split(texts: Iterable[str] | Corpus, tokenizer: Tokenizer) -> tuple[pd.DataFrame, Tokens]:
    """`Tokenizer.sentence_table` and each sentence's tokens. A corpus is split only once."""
    if not isinstance(texts, Corpus):
        table = tokenizer.sentence_table(as_texts(texts))
        return table, tokenizer(table["sentence"].tolist())
    if texts.tokenizer != tokenizer:
        return split(texts.reviews["text"], tokenizer)
    if texts not in _SPLIT:
        _SPLIT[texts] = split(texts.reviews["text"], tokenizer)
    return _SPLIT[texts]


@dataclass(frozen=True)
class Sentences:
    """The sentences that have a vocabulary word. Review n has `offsets[n]` to `offsets[n + 1]`."""

    counts: sparse.csr_array
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: list[str] | Corpus, tokenizer: Tokenizer, vocabulary: list[str]) -> Self:
        table, tokens = split(texts, tokenizer)
        counts = tokens.counts(vocabulary)
        kept = np.flatnonzero(np.diff(counts.indptr))
        reviews = table["text_index"].to_numpy()[kept]
        return cls(counts[kept], np.searchsorted(reviews, np.arange(len(texts) + 1)))

    @property
    def reviews(self) -> np.ndarray:
        """Each sentence's review."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def take(self, rows: np.ndarray) -> Self:
        """The sentences of the reviews at `rows`."""
        at, offsets = ragged_take(self.offsets, rows)
        return type(self)(self.counts[at], offsets)

    def joined(self) -> Self:
        """The same reviews, each as one sentence."""
        has_words = np.diff(self.offsets) > 0
        counts = self.by_review(self.counts)[has_words].astype(self.counts.dtype)
        return type(self)(counts, np.append(0, np.cumsum(has_words)))

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of those reviews' sentences, and each one's place in `rows`."""
        at, offsets = ragged_take(self.offsets, rows)
        return at, np.repeat(np.arange(len(rows)), np.diff(offsets))

    def by_review(self, values: Any) -> Any:
        """The sum of each review's rows of a sentences-by-anything array."""
        return membership(self.reviews, len(self.offsets) - 1) @ values


@dataclass(frozen=True)
class Owners:
    """A corpus's users, or its items. Whatever is pooled for them comes from training reviews.

    ids: those that have a training review. of: each review's position in `ids`, or -1.
    members: owners by reviews. It has one more row, which is empty, so that -1 is a stranger.
    """

    ids: list[str]
    of: np.ndarray
    is_train: np.ndarray
    members: sparse.csr_array

    @classmethod
    def read(cls, corpus: Corpus, role: str) -> Self:
        cells = corpus.reviews.get(f"{role}_id", pd.Series(None, corpus.reviews.index, object))
        return cls.group(cells, (corpus.reviews["split"] == "train").to_numpy())

    @classmethod
    def group(cls, cells: pd.Series, is_train: np.ndarray) -> Self:
        ids = sorted(cells[is_train].dropna().unique())
        of = pd.Index(ids, dtype=object).get_indexer(cells)
        return cls(ids, of, is_train, membership(np.where(is_train, of, -1), len(ids) + 1))

    @property
    def sizes(self) -> np.ndarray:
        return self.members.sum(axis=1)

    def others(self, values: np.ndarray) -> np.ndarray:
        """For each review, the sum of `values` over its owner's other training reviews."""
        own = (self.is_train & (self.of >= 0))[:, None]
        return (self.members @ values)[self.of] - own * values


def as_ids(ids: Iterable[Any]) -> list[str | None]:
    """Ids as a corpus spells them, so that 7, 7.0 and "7" are one id."""
    if not pd.api.types.is_list_like(ids):
        raise DiatomError(f"Give a list or a column of ids, not the one value {ids!r}.")
    whole = (int(i) if isinstance(i, float) and i.is_integer() else i for i in ids)
    return [None if pd.isna(i) else str(i).strip() for i in whole]


def positions(known: list[str], ids: Iterable[Any]) -> np.ndarray:
    """Where each of `ids` stands in `known`, or -1."""
    return pd.Index(known, dtype=object).get_indexer(pd.Index(as_ids(ids), dtype=object))


def find_user_indices(known: list[str], user_ids: Iterable[Any]) -> np.ndarray:
    """`positions` for users, where either side may have the original id or its pseudonym."""
    ids = as_ids(user_ids)
    indices = positions(known, ids)
    if len(unmatched := np.flatnonzero(indices < 0)):
        by_pseudonym = {compute_pseudonym(user_id): index for index, user_id in enumerate(known)}
        pseudonyms = (compute_pseudonym(ids[index] or "") for index in unmatched)
        indices[unmatched] = [by_pseudonym.get(pseudonym, -1) for pseudonym in pseudonyms]
    return indices
