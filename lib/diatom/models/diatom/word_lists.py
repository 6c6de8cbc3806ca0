"""Lists of words that go together: the groups that topics start from, and the lists they end with.

Shapes: V words, T topics. `present` is reviews by words, with a 1 where a review holds a word.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

LISTED = 10  # words in a group or a list
_CANDIDATES = 50  # a topic lists only words among this many of its most probable
# One meeting of two words is often chance, and two common words that never met will meet some day.
_DISCOUNT = 0.7
_SHRINKAGE = 0.6  # reviews added to a pair's meetings and to those expected, against rare pairs
# A pair that is expected n times misses with the chance exp(-this * n), which is nil past `_SURE`.
_MEETING, _SURE = 0.6, 50
_REUSE = 0.3  # in NPMI: what a word loses each time that a group takes it
_REGROWN = 16  # outdated groups that are grown again at a time
_PRICES = (0, *np.geomspace(0.01, 3, 24))  # of a shared word, in NPMI, round by round
# The share of the lists' places that may repeat a word: a word such as "pool" belongs to several
# topics. More may where there are fewer words than places that this many reviews attest.
_SHARED, _SHARED_IF_SCARCE, _ATTESTED = 0.045, 0.145, 20
_DENSE_FROM = 0.02  # the share of filled cells at which a dense product is the quicker
_PART = 2048  # reviews made dense at a time


def meetings(present: sparse.csr_array) -> np.ndarray:
    """(V, V): the reviews that hold both of two words."""
    n_reviews, n_words = present.shape
    if present.nnz <= _DENSE_FROM * n_reviews * n_words:
        return (present.T @ present).toarray()
    together = np.zeros((n_words, n_words), np.float32)
    for first in range(0, n_reviews, _PART):
        part = present[first : first + _PART].toarray()
        together += part.T @ part
    return together


def affinity(together: np.ndarray, n_reviews: int) -> np.ndarray:
    """The NPMI that two words can be expected to have in as many new reviews.

    A pair that rests on few reviews may well not meet there, which counts as -1.
    """
    alone = np.maximum(together.diagonal(), 1)
    chance = np.outer(alone, alone / max(n_reviews, 1))
    expected = np.maximum(together - _DISCOUNT, 0) + np.minimum(chance, 1)
    seen = np.maximum(expected, 1)
    npmi = np.log((seen + _SHRINKAGE) / (chance + _SHRINKAGE)) / np.log((n_reviews + 2) / seen)
    npmi -= np.exp(-_MEETING * np.minimum(expected, _SURE)) * (1 + npmi)
    np.fill_diagonal(npmi, 0)
    return npmi


def tight_groups(pairs: np.ndarray, n_groups: int, given: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Grow a group from every word by the affinities `pairs`, take the tightest, and repeat.

    The `given` groups come first.
    """
    chosen, cost = list(given), np.zeros(len(pairs), np.float32)
    for group in chosen:
        cost[group] += _REUSE

    def grown(seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups = _grow(pairs, seeds, -cost)
        return groups, _merit(pairs, groups, -cost)

    (groups, merit), outdated = grown(np.arange(len(pairs))), np.zeros(len(pairs), bool)
    while len(chosen) < n_groups:
        best = merit.argmax()
        if outdated[best]:  # costs only rise, so the other outdated groups can wait
            again = np.argsort(np.where(outdated, -merit, np.inf), kind="stable")[:_REGROWN]
            (groups[again], merit[again]), outdated[again] = grown(again), False
        else:
            chosen.append(groups[best].copy())
            cost[groups[best]] += _REUSE
            outdated |= np.isin(groups, groups[best]).any(axis=1)
    return np.array(chosen)


def most_probable(topic_words: np.ndarray) -> np.ndarray:
    """The positions of the words that each topic may list."""
    return np.argsort(-topic_words, axis=1, kind="stable")[:, :_CANDIDATES]


def choose_lists(
    topic_words: np.ndarray,
    present: sparse.csr_array,
    worth: np.ndarray,
    coherence: float,
    apartness: float,
) -> np.ndarray:
    """(T, V): true for the words that each topic lists.

    A list makes the most of `coherence` times its mean affinity, plus its words' mean `worth`
    (T, V), less a price for each other list that has the word. The price rises until few enough
    words are shared, so that each ends where it counts most. `apartness` at 2 halves that number.
    """
    candidates, by_word = most_probable(topic_words), present.tocsc()
    pairs = [
        coherence * affinity(meetings(by_word[:, words].tocsr()), present.shape[0])
        for words in candidates
    ]
    places = LISTED * len(candidates)
    is_scarce = np.count_nonzero(np.diff(by_word.indptr) >= _ATTESTED) < places
    allowed = places * (_SHARED_IF_SCARCE if is_scarce else _SHARED)
    lists = []
    for topic, words in enumerate(candidates):
        grown = _grow(pairs[topic], np.arange(len(words)), worth[topic, words])
        lists.append(grown[_merit(pairs[topic], grown, worth[topic, words]).argmax()])
    chosen = np.zeros(topic_words.shape, bool)
    np.put_along_axis(chosen, np.take_along_axis(candidates, np.array(lists), axis=1), True, axis=1)
    uses = chosen.sum(axis=0)
    for price in _PRICES:
        for topic, words in enumerate(candidates):
            uses[words[lists[topic]]] -= 1
            own = worth[topic, words] - price * uses[words]
            lists[topic] = _improved(pairs[topic], lists[topic], own)
            uses[words[lists[topic]]] += 1
            chosen[topic] = False
            chosen[topic, words[lists[topic]]] = True
            if price and apartness * (uses.sum() - np.count_nonzero(uses)) <= allowed:
                return chosen
    return chosen


def _grow(pairs: np.ndarray, seeds: np.ndarray, own: np.ndarray) -> np.ndarray:
    """A group from each seed, adding the word that raises `_merit` most until it is full."""
    members, ties = [seeds], np.zeros((len(seeds), len(pairs)), np.float32)
    half = (own / 2).astype(np.float32)
    for _ in range(1, min(LISTED, len(pairs))):
        ties += pairs[members[-1]]
        ties += half
        ties[np.arange(len(seeds)), members[-1]] = -np.inf
        members.append(ties.argmax(axis=1))
    return np.stack(members, axis=1)


def _merit(pairs: np.ndarray, groups: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each group's mean affinity, plus the mean of what its words are worth on their `own`."""
    size = groups.shape[1]
    ties = pairs[groups[:, :, None], groups[:, None]].sum(axis=(1, 2))
    return ties / max(size * (size - 1), 1) + own[groups].mean(axis=1)


def _improved(pairs: np.ndarray, group: np.ndarray, own: np.ndarray) -> np.ndarray:
    """`group`, with one word swapped at a time for as long as that raises `_merit`."""
    group, scale = group.copy(), 2 / (LISTED - 1)
    for _ in range(2 * LISTED):
        value = scale * pairs[group].sum(axis=0) + own
        gain = value - value[group, None] - scale * pairs[group]
        gain[:, group] = 0
        if gain.max() <= 0:
            break
        place, word = np.unravel_index(gain.argmax(), gain.shape)
        group[place] = word
    return group
