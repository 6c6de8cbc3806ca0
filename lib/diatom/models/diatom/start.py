"""Where fitting starts: how many topics the reviews support, and a first form of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from diatom.models.diatom.mixture import normalised
from diatom.models.diatom.word_lists import LISTED, affinity, meetings, tight_groups
from diatom.models.topic_model import TINY

if TYPE_CHECKING:
    from diatom.models.diatom.model import Diatom

BLOCKS = ("plot", "opinion")
_MOST_WORDS = 2000  # of each block take part, which bounds the words-by-words arrays
_BOOST = 4  # in nats, given to the words of a topic's own group
_MOST_RELATED = 0.8  # keeps a related word's boost below that of the group's own
_NOISE = 0.1  # in nats: the spread that the seed adds to every word of every topic
_ANCHOR = 0.01  # a topic keeps this share of the reviews of its group's words, as a prior
_LEAST_GATE = 1e-6  # so that every word has some chance in every topic
_POLAR_WORDS = 50  # the plainest words of praise, and of criticism, from which a group is made

_MOST_TOPICS = 25  # in a block, unless more are asked for: as many as anyone reads
_HELD_BACK = 3  # one review in this many tests the groups that the others give
_MOST_SHARED = 0.5  # of a group's words may be in earlier groups
_LEAST_REVIEWS = 5  # that are held back must have two of its words
_LEAST_LIFT = 1.15  # how many times as often as by chance its words must meet there
_LEAST_ERRORS = 1.65  # and by how many standard errors: a one-sided test at 5%
_RATE_STEPS = 6  # enough to find a word's rate, unless nearly every review has it
# A block has this many topics in any case, if it has so many reviews for each.
_FEWEST_TOPICS, _REVIEWS_PER_TOPIC = 3, 25


@dataclass(frozen=True)
class Words:
    """What is known of each word before there are topics. See plot_scores.py."""

    plot_scores: np.ndarray
    judges: np.ndarray  # true for a word of praise or criticism
    ties: np.ndarray  # to sentiment within items, in standard errors; above 0 for praise
    say: np.ndarray  # in the plot shares: 0 for a word that judges

    def of_block(self, block: str, lean_weight: float) -> np.ndarray:
        """The positions of the common words that a block's groups are made of."""
        allowed = lean_weight * self.plot_scores * (1 if block == "plot" else -1) >= 0
        return np.flatnonzero(allowed | (allowed.sum() < 2))[:_MOST_WORDS]


@dataclass(frozen=True)
class Start:
    """Each is (V, T), with the background last, but for `say`."""

    by_word: np.ndarray  # p(word | topic)
    gate: np.ndarray  # from 0 to 1, how willing each topic is to take each word
    anchors: np.ndarray  # tokens of its group's words that a topic keeps throughout
    say: np.ndarray  # (V,) as in `Words`


def find_start(
    counts: sparse.csr_array, words: Words, settings: Diatom, rng: np.random.Generator
) -> Start:
    """Topics that are word frequencies, gated by block and raised around a group of words."""
    sizes, present = settings.block_sizes_, counts.sign()
    plot = (1 + np.tanh(settings.lean_weight * words.plot_scores / 2)) / 2
    gate = np.repeat(np.stack([plot, 1 - plot, np.ones_like(plot)], 1), [*sizes, 1], axis=1)
    gate = np.maximum(gate, _LEAST_GATE).astype(np.float32)
    boost, anchors = _NOISE * rng.standard_normal(gate.shape, np.float32), np.zeros_like(gate)
    if settings.warm_start:
        n_reviews = present.sum(axis=0)
        for block, first, size in zip(BLOCKS, (0, sizes[0]), sizes, strict=True):
            mine = words.of_block(block, settings.lean_weight)
            pairs = affinity(meetings(present[:, mine]), present.shape[0])
            poles = _poles(pairs, words.ties[mine]) if block == "opinion" and size > 1 else []
            for topic, group in enumerate(tight_groups(pairs, size, poles), first):
                boost[mine, topic] += _BOOST * _closeness(pairs, group)
                anchors[mine[group], topic] = _ANCHOR * n_reviews[mine[group]]
    boost[:, -1] = 0
    by_word = normalised((counts.sum(axis=0)[:, None] + 1) * gate * np.exp(boost), axis=0)
    return Start(by_word, gate, anchors, words.say)


def tested_groups(
    counts: sparse.csr_array, words: Words, block: str, lean_weight: float
) -> Iterator[dict[str, Any]]:
    """The block's tightest groups, each with the verdict of reviews that had no part in it.

    `lift` is how many times as often as by chance, in reviews of those lengths, its words meet.
    """
    present, mine = counts.sign(), words.of_block(block, lean_weight)
    is_held = np.arange(present.shape[0]) % _HELD_BACK == _HELD_BACK - 1
    found, held = present[~is_held], present[is_held].tocsc()
    lengths, taken = held.sum(axis=1), set[int]()
    pairs = affinity(meetings(found[:, mine]), found.shape[0])
    for group in mine[tight_groups(pairs, _MOST_TOPICS)]:
        seen = held[:, group].toarray()
        met, by_chance = _pairs_in(seen), _pairs_in(_chances(seen, lengths))
        lift, n_reviews = float(met.sum() / max(by_chance.sum(), 1)), int(np.count_nonzero(met))
        is_clear = (met - by_chance).sum() > _LEAST_ERRORS * np.linalg.norm(met - by_chance)
        if len(taken.intersection(group)) > _MOST_SHARED * len(group):
            verdict = "repeats others"
        elif n_reviews < _LEAST_REVIEWS:
            verdict = "too few reviews"
        elif lift < _LEAST_LIFT or not is_clear:
            verdict = "near chance"
        else:
            verdict = "holds"
            taken.update(group.tolist())
        yield {
            "block": block,
            "words": group,
            "reviews": n_reviews,
            "lift": lift,
            "verdict": verdict,
        }


def supported_size(groups: list[dict[str, Any]], n_reviews: int) -> int:
    """A topic for each of a block's tested `groups` that holds, and always a few."""
    fewest = min(max(n_reviews // _REVIEWS_PER_TOPIC, 1), _FEWEST_TOPICS)
    return max(sum(group["verdict"] == "holds" for group in groups), fewest)


def _poles(pairs: np.ndarray, ties: np.ndarray) -> list[np.ndarray]:
    """A group of praise and one of criticism, which looser words than a subject's would not get."""
    groups = []
    for lean in (ties, -ties):
        polar = np.argsort(-lean, kind="stable")[: min(_POLAR_WORDS, np.count_nonzero(lean > 0))]
        if len(polar) >= LISTED:
            groups.append(polar[tight_groups(pairs[np.ix_(polar, polar)], 1)[0]])
    return groups


def _pairs_in(present: np.ndarray) -> np.ndarray:
    """For each review, the pairs of the words that it holds, or is expected to."""
    return (present.sum(axis=1) ** 2 - (present**2).sum(axis=1)) / 2


def _chances(present: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each review's chance of holding each word, if nothing but its length mattered."""
    totals = present.sum(axis=0)
    rates = totals / max(lengths.sum(), 1)
    for _ in range(_RATE_STEPS):
        chances = -np.expm1(-np.outer(lengths, rates))
        rates *= totals / np.maximum(chances.sum(axis=0), TINY)
    return chances


def _closeness(pairs: np.ndarray, group: np.ndarray) -> np.ndarray:
    """From 0 to 1: 1 for the group's own words, and less for those that go with them."""
    ties = np.maximum(pairs[group], 0).mean(axis=0)
    closeness = np.minimum(ties / max(ties[group].mean(), TINY), _MOST_RELATED) ** 2
    closeness[group] = 1
    return closeness
