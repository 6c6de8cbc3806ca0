"""How a tagger that was saved in format version 1 reads, so that it gives the tags that it gave."""

import numpy as np
from scipy.special import expit

from diatom.models.opinions.features import Features
from diatom.models.opinions.weights import FAVOURS, JUDGES, STORY, Weights, beside, chances

_TONE = 0.4  # the weight, for JUDGES, of how strongly a sentence is for or against
_NEIGHBOUR = 0.2  # the weight of the sentence on either side, for STORY
_REST = 0.6  # the weight of the review's other opinions, for FAVOURS
_LOUDEST = 4.0  # the most log-odds that one sentence lends another
_UNREAD = (0.15, 0.15, 0.2, 0.5)  # the chances for a sentence with no known word
#: For a tagger that had no plots, and one that had no signs.
NOTES = (
    "There were no plots to learn from, so Plot marks the sentences that are written in the words "
    "of the plot topics: what the item is, and not what is thought of it.",
    "No sentence is tagged Positive or Negative: that takes reviews of both kinds, with labels or "
    "ratings that say which is which. Opinions are tagged None.",
)


def tag_chances(
    weights: Weights, found: Features, vectors: np.ndarray, texts: np.ndarray
) -> np.ndarray:
    """Sentences by TAGS. `texts` numbers the text that each sentence is in."""
    odds = weights.odds(found, vectors).astype(float)
    is_read = found.matrix @ (weights.positions(found) >= 0) > 0
    lent = odds.clip(-_LOUDEST, _LOUDEST) * is_read[:, None]
    odds[:, STORY] += _NEIGHBOUR * beside(lent[:, STORY], texts)
    odds[:, JUDGES] += _TONE * np.abs(lent[:, FAVOURS]) + 1 / np.bincount(texts)[texts]
    opinion = expit(-odds[:, STORY]) * is_read
    tone, others = opinion * lent[:, FAVOURS], np.bincount(texts, opinion)[texts] - opinion
    odds[:, FAVOURS] += _REST * (np.bincount(texts, tone)[texts] - tone) / (others + 1)
    return np.where(is_read[:, None], chances(odds), _UNREAD)
