"""Token lists, packed into two arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from typing import Self

import numpy as np
from scipy import sparse

from diatom.corpus.arrays import ragged_take

_PART = 50_000  # texts counted at a time, which bounds the scratch arrays
_PACKED = 1000  # texts numbered at a time
_REMEMBERED = 3  # vocabularies: a model reads its own, and one or two for classifiers


class Numbering(dict[str, int]):
    """Gives each new word the next number."""

    def __missing__(self, word: str) -> int:
        number = self[word] = len(self)
        return number


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text n is `words[i] for i in ids[offsets[n]:offsets[n + 1]]`."""

    words: list[str]
    ids: np.ndarray
    offsets: np.ndarray
    #: Each word's place in the last few vocabularies, shared with all that is taken from this.
    _places: list[tuple[list[str], np.ndarray]] = field(default_factory=list, repr=False)

    @classmethod
    def pack(cls, token_lists: Iterable[Sequence[str]]) -> Self:
        return cls.numbered(token_lists, Numbering())

    @classmethod
    def numbered(cls, token_lists: Iterable[Sequence[str]], index: Numbering) -> Self:
        """From texts whose words get their numbers from `index` as they are read."""
        remaining, ids, lengths = iter(token_lists), [np.zeros(0, np.int32)], [0]
        while part := list(islice(remaining, _PACKED)):
            ids.append(np.fromiter(map(index.__getitem__, chain.from_iterable(part)), np.int32))
            lengths += map(len, part)
        return cls(list(index), np.concatenate(ids), np.cumsum(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lists(self) -> list[list[str]]:
        flat = np.array(self.words, dtype=object)[self.ids].tolist()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]

    def take(self, rows: np.ndarray) -> Self:
        """The texts at the positions `rows`."""
        at, offsets = ragged_take(self.offsets, rows)
        return replace(self, ids=self.ids[at], offsets=offsets)

    def parts(self, size: int) -> Iterator[Self]:
        """The texts, `size` at a time."""
        for first in range(0, len(self), size):
            offsets = self.offsets[first : first + size + 1]
            yield replace(
                self, ids=self.ids[offsets[0] : offsets[-1]], offsets=offsets - offsets[0]
            )

    def halves(self) -> tuple[Self, Self]:
        """Each text's first, third, fifth... tokens, and the others."""
        lengths = np.diff(self.offsets)
        odd = (np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], lengths)) % 2 == 1
        before = np.concatenate([[0], np.cumsum(lengths // 2)])
        return (
            replace(self, ids=self.ids[~odd], offsets=self.offsets - before),
            replace(self, ids=self.ids[odd], offsets=before),
        )

    def restricted(self, vocabulary: list[str]) -> Self:
        """Only the tokens in `vocabulary`, numbered by their place in it."""
        if vocabulary is self.words:
            return self
        ids = self._places_in(vocabulary)[self.ids]
        kept = np.flatnonzero(ids >= 0)
        return type(self)(vocabulary, ids[kept], np.searchsorted(kept, self.offsets))

    def counts(self, vocabulary: list[str]) -> sparse.csr_array:
        """Texts by `vocabulary`; other words are left out."""
        if len(self) > _PART:
            return sparse.vstack([part.counts(vocabulary) for part in self.parts(_PART)], "csr")
        kept = self.restricted(vocabulary)
        offsets = kept.offsets.astype(np.int32 if len(kept.ids) < 2**31 else np.int64)
        entries = np.ones(len(kept.ids), np.float32), kept.ids, offsets
        # Transposing twice sorts each row in linear time.
        counts = sparse.csr_array(entries, shape=(len(self), len(vocabulary))).tocsc().tocsr()
        counts.sum_duplicates()
        return counts

    def _places_in(self, vocabulary: list[str]) -> np.ndarray:
        for known, places in self._places:
            if known == vocabulary:
                return places
        position = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
        places = np.array([position.get(word, -1) for word in self.words], np.int32)
        self._places[:] = [(list(vocabulary), places), *self._places][:_REMEMBERED]
        return places
