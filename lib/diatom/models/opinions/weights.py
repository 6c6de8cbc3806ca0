"""Three questions about a sentence, a linear answer to them from its words, and the tags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from diatom.models.opinions.features import Features

TAGS = ("Positive", "Negative", "Plot", "None")
#: Does it tell the story? If not, does it judge? If so, is it in favour?
STORY, JUDGES, FAVOURS = range(3)
NEVER = -30.0  # the bias of a question that could not be learnt


@dataclass(frozen=True, eq=False)
class Weights:
    """What each thing in a sentence adds to the log-odds of the three questions.

    table: a row for each of the features `keys`. unseen: the row for any other word.
    dense: a row for each dimension of the sentence encoder, and none without one.
    """

    keys: np.ndarray
    table: np.ndarray
    unseen: np.ndarray
    dense: np.ndarray
    bias: np.ndarray

    def positions(self, found: Features) -> np.ndarray:
        """The row of `table` for each column of `found`, or -1."""
        return self._index.get_indexer(found.keys)

    def rows(self, found: Features) -> np.ndarray:
        """The weights for each column of `found`."""
        at, rows = self.positions(found), np.outer(found.is_word, self.unseen)
        rows[at >= 0] = self.table[at[at >= 0]]
        return rows

    def odds(self, found: Features, vectors: np.ndarray) -> np.ndarray:
        """Sentences by questions, before any context is taken into account."""
        return found.damped @ self.rows(found) + vectors @ self.dense + self.bias

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)


def chances(odds: np.ndarray) -> np.ndarray:
    """Sentences by TAGS, from their odds for the three questions."""
    story, judges, favours = expit(odds).T
    opinion, neither = (1 - story) * judges, (1 - story) * (1 - judges)
    return np.column_stack([opinion * favours, opinion * (1 - favours), story, neither])


def decide(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's tag and its chance.

    The questions are settled in turn, so that doubt about an opinion's sign cannot make it Plot.
    """
    positive, negative, story, neither = chances.T
    best = np.select([story > 0.5, neither > positive + negative, negative > positive], [2, 3, 1])
    return np.array(TAGS)[best], chances[np.arange(len(best)), best]


def beside(values: np.ndarray, source: np.ndarray) -> np.ndarray:
    """For each sentence, the sum of `values` for the ones before and after it in its text."""
    joined, sums = source[1:] == source[:-1], np.zeros_like(values)
    sums[1:] += joined * values[:-1]
    sums[:-1] += joined * values[1:]
    return sums
