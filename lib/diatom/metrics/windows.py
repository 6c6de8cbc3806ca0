"""Topic coherence from exact counts of sliding windows (Röder, Both and Hinneburg 2015)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from diatom.corpus import Tokens
from diatom.errors import DiatomError, suggest
from diatom.metrics.topics import Topics, tokenised, word_lists

WINDOWS = {"c_v": 110, "npmi": 10}  # in tokens, as in the paper
_LARGE = 10_000_000  # tokens, past which only the latest topic's runs are kept
_GROUP, _BITS = 8, 4  # two groups of words are counted at a time, and these bits number them
_EPSILON = 1e-12  # the paper's, for two words that never meet


class Reference:
    """A text to score topics against. Keep one to score many models without reading it again."""

    def __init__(self, token_lists: Iterable[Sequence[str]] | Tokens) -> None:
        tokens = token_lists
        if not isinstance(tokens, Tokens):
            tokens = Tokens.pack(tokenised(tokens))
        if not len(tokens):
            raise DiatomError("Coherence needs a reference text, and no documents were given.")
        for word in (word for word in tokens.words if not isinstance(word, str)):
            raise DiatomError(f"The reference's tokens must be words, and not {word!r:.60}.")
        self._tokens = tokens
        self._ids = {word: at for at, word in enumerate(tokens.words)}
        self._runs: dict[tuple[str, int], np.ndarray] = {}
        self._firsts: dict[int, np.ndarray] = {}

    def npmi(self, words: Sequence[str], window: int) -> np.ndarray:
        """NPMI between each two of `words`; 0 for a word that the text lacks."""
        self._find_runs(words, window)
        runs, joint = [self._runs[word, window] for word in words], np.zeros((len(words),) * 2)
        groups = np.array_split(np.arange(len(words)), max(-(-len(words) // _GROUP), 2))
        for both in map(np.concatenate, combinations(groups, 2)):
            joint[np.ix_(both, both)] = _shared_windows([runs[at] for at in both])
        joint /= self._firsts[window][-1]
        chance = np.outer(joint.diagonal(), joint.diagonal())
        npmi = np.log((joint + _EPSILON) / np.where(chance, chance, 1)) / -np.log(joint + _EPSILON)
        # Words that fill every window give 0/0, whose limit is 1.
        return np.where(chance == 0, 0, np.where(joint == 1, 1, npmi))

    @cached_property
    def _places(self) -> sparse.csc_array:
        """Documents by words, with an entry for each token: its place in its document."""
        ids, offsets = self._tokens.ids, self._tokens.offsets
        at = np.arange(len(ids), dtype=np.uint32)
        at -= np.repeat(offsets[:-1].astype(np.uint32), np.diff(offsets))
        return sparse.csr_array((at, ids, offsets), (len(self._tokens), len(self._ids))).tocsc()

    def _find_runs(self, words: Sequence[str], window: int) -> None:
        """Number all the windows, and remember for each word the runs of those that hold it."""
        if len(self._tokens.ids) > _LARGE:
            self._runs.clear()
        if window not in self._firsts:
            n_windows = np.maximum(np.diff(self._tokens.offsets) - window + 1, 1)
            self._firsts[window] = np.append(0, np.cumsum(n_windows))
        firsts, places = self._firsts[window], self._places
        for word in (word for word in words if (word, window) not in self._runs):
            number = self._ids.get(word)
            own = slice(0) if number is None else slice(*places.indptr[number : number + 2])
            documents, at = places.indices[own], places.data[own].astype(np.int64)
            starts = firsts[documents] + np.maximum(at - window + 1, 0)
            ends = np.minimum(firsts[documents] + at + 1, firsts[documents + 1])
            apart = np.flatnonzero(starts[1:] > ends[:-1])  # both rise from token to token
            edges = starts[:1], starts[apart + 1], ends[apart], ends[-1:]
            self._runs[word, window] = np.concatenate(edges)


def coherence(
    topics: Topics,
    token_lists: Iterable[Sequence[str]] | Tokens | Reference,
    measure: str = "c_v",
) -> np.ndarray:
    """One score for each topic, from all of the words given for it (usually its top 10).

    c_v: the mean cosine between each word's vector of NPMIs and the sum of those vectors, in
    windows of 110 tokens. npmi: the mean over pairs of words, in windows of 10. A shorter
    document is one window. A word that the text lacks counts as unrelated to all the others.
    """
    if measure not in WINDOWS:
        raise DiatomError(f"There is no measure {measure!r}. {suggest(measure, WINDOWS)}")
    reference = token_lists if isinstance(token_lists, Reference) else Reference(token_lists)
    scores = []
    for words in word_lists(topics):
        npmi = reference.npmi(words, WINDOWS[measure])
        if measure == "npmi":
            values = npmi[np.triu_indices(len(words), 1)]
        else:
            whole = npmi.sum(axis=0)
            lengths = np.linalg.norm(npmi, axis=1) * np.linalg.norm(whole)
            values = npmi @ whole / np.where(lengths, lengths, 1)
        scores.append(values.mean() if len(values) else 0.0)
    return np.array(scores)


def _shared_windows(edges: list[np.ndarray]) -> np.ndarray:
    """Words by words, for twice `_GROUP` of them at most: the windows that hold both.

    edges: for each word, where its runs of windows start and end. Between two edges of any of the
    words, every window holds the same set of them, which is a bit for each.
    """
    events = np.sort(np.concatenate([at << _BITS | word for word, at in enumerate(edges)]))
    sets = np.bitwise_xor.accumulate(1 << (events[:-1] & (2**_BITS - 1)))
    n_windows = np.bincount(sets, np.diff(events >> _BITS))
    seen = np.flatnonzero(n_windows)
    holds = seen >> np.arange(len(edges))[:, None] & 1
    return holds * n_windows[seen] @ holds.T
