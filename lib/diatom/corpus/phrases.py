"""Pairs of words that are one term, such as battery life: learning them, and finding them."""

from collections.abc import Sequence

import numpy as np

from diatom.corpus import english
from diatom.corpus.tokens import Numbering, Tokens
from diatom.corpus.usage import Usage

JOINER = "_"
_FEWEST_TEXTS = 5
_RAREST = 1 / 2000  # of the texts
_LEAST_NPMI = 0.5  # normalised pointwise mutual information: 0 is chance, 1 is never apart
_ADJECTIVE_NPMI = 0.6  # an adjective also has its usual nouns: reasonable price, slight haze
_LEAST_SHARE = 0.2  # of the uses of the rarer word


def learn_phrases(usage: Usage, words: Sequence[str], language: str) -> tuple[str, ...]:
    """The phrases, the most tightly bound first.

    words: for each of the pieces, the word that it would be in a phrase, or "" if it cannot be.
    """
    index = Numbering({"": 0})
    ids = np.array([index[word] for word in words], np.int32)[usage.pieces.ids]
    names, uses = list(index), np.bincount(ids, minlength=len(index))
    fewest = max(_FEWEST_TEXTS, _RAREST * len(usage.pieces))
    is_common = np.append(False, uses[1:] >= fewest)[ids]
    at = _adjacent(is_common, usage.pieces)
    pairs, pair_ids, together = np.unique(
        ids[at].astype(np.int64) * len(names) + ids[at + 1], return_inverse=True, return_counts=True
    )
    first, second = np.divmod(pairs, len(names))
    chance = together / max(len(ids), 1)
    npmi = np.log(together / uses[first] * len(ids) / uses[second]) / -np.log(chance)
    is_bound = (npmi >= _LEAST_NPMI) & (together >= fewest) & (first != second)
    is_bound &= together >= _LEAST_SHARE * np.minimum(uses[first], uses[second])

    # One reviewer's favourite pair is not a phrase, so each text counts once.
    kept = is_bound[pair_ids]
    rows = np.searchsorted(usage.pieces.offsets, at[kept], "right")
    in_texts = np.unique(rows * len(pairs) + pair_ids[kept]) % max(len(pairs), 1)
    chosen = np.flatnonzero(np.bincount(in_texts, minlength=len(pairs)) >= fewest)
    ranked = sorted((-round(npmi[n], 6), names[first[n]], names[second[n]]) for n in chosen)
    return tuple(
        a + JOINER + b
        for score, a, b in ranked
        if language != "en" or _is_compound(a, b, -score, usage.names)
    )


def _is_compound(first: str, second: str, npmi: float, names: set[str]) -> bool:
    """Whether an English pair names a thing, unlike great movie and highly recommend."""
    if first in names and second in names:
        return True
    words = english.dictionary()
    if first in words.adjectives:
        can_lead = npmi >= _ADJECTIVE_NPMI
    else:
        can_lead = first in words.nouns or first not in words
    is_adverb = second in words.adverbs and first not in names  # come back, but Union Square
    can_end = (second in words.nouns and not is_adverb) or second not in words
    return can_lead and can_end and english.opinion_words().isdisjoint([first, second])


class PhraseFinder:
    def __init__(self, phrases: Sequence[str]) -> None:
        self.phrases, self.members = phrases, Numbering({"": 0})
        pairs = [[self.members[word] for word in phrase.split(JOINER)] for phrase in phrases]
        codes = np.array([a * len(self.members) + b for a, b in pairs], np.int64)
        self._ranks = np.argsort(codes)
        self._codes = codes[self._ranks]

    def __call__(self, pieces: Tokens, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each phrase starts, and which it is. Of two that overlap, the tighter wins.

        members: for each of `pieces.words`, its number in `self.members`, or 0.
        """
        ids = members[pieces.ids]
        at = _adjacent(ids > 0, pieces)
        codes = ids[at].astype(np.int64) * len(self.members) + ids[at + 1]
        places = np.minimum(np.searchsorted(self._codes, codes), len(self._codes) - 1)
        is_phrase = self._codes[places] == codes
        at, ranks = at[is_phrase], self._ranks[places[is_phrase]]
        overlap = np.flatnonzero(np.diff(at) == 1)
        losers = overlap + (ranks[overlap] <= ranks[overlap + 1])
        return np.delete(at, losers), np.delete(ranks, losers)


def _adjacent(is_chosen: np.ndarray, pieces: Tokens) -> np.ndarray:
    """Where two chosen pieces stand together in one text."""
    can_end = np.append(is_chosen, False)
    can_end[pieces.offsets] = False
    return np.flatnonzero(is_chosen & can_end[1:])
