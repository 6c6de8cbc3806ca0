"""Topic coherence by review: whether a topic's words are used by the same reviewers."""

from collections.abc import Iterable, Sequence

import numpy as np

from diatom.corpus import Tokens
from diatom.errors import DiatomError
from diatom.metrics.topics import Topics, tokenised, word_lists

_THIN = 1 / 3  # of a topic's pairs of words

TokenLists = Iterable[Sequence[str]] | Tokens


def review_npmi(topics: Topics, token_lists: TokenLists) -> np.ndarray:
    """For each topic, the mean NPMI of its pairs of words, counted by review.

    Give it reviews that the model has not seen. A pair that never meets counts as -1, so neither
    rare words nor one review's words score well. A topic of one word scores 0.
    """
    scores = []
    for together, n_reviews in _meetings(topics, token_lists):
        first, second = np.triu_indices(len(together), 1)
        joint, alone = together[first, second] / n_reviews, together.diagonal() / n_reviews
        npmi, some = np.where(joint > 0, 1.0, -1.0), (joint > 0) & (joint < 1)
        chance = (alone[first] * alone[second])[some]
        npmi[some] = np.log(joint[some] / chance) / -np.log(joint[some])
        scores.append(npmi.mean() if len(npmi) else 0.0)
    return np.array(scores)


def thin(topics: Topics, token_lists: TokenLists, at_least: int = 1) -> np.ndarray:
    """For each topic, whether under a third of its pairs of words meet in `at_least` reviews."""
    pairs = (met[np.triu_indices(len(met), 1)] for met, _ in _meetings(topics, token_lists))
    return np.array([np.sum(met >= at_least) < _THIN * len(met) for met in pairs], bool)


def _meetings(topics: Topics, token_lists: TokenLists) -> Iterable[tuple[np.ndarray, int]]:
    """For each topic, the reviews that hold both of two of its words, and the reviews in all."""
    lists = word_lists(topics)
    tokens = token_lists if isinstance(token_lists, Tokens) else Tokens.pack(tokenised(token_lists))
    if not len(tokens):
        raise DiatomError("Coherence needs a reference text, and no documents were given.")
    column = {word: at for at, word in enumerate(sorted({w for words in lists for w in words}))}
    present = tokens.counts(list(column)).sign().astype(float).tocsc()
    for words in lists:
        part = present[:, [column[word] for word in words]]
        yield (part.T @ part).toarray(), len(tokens)
