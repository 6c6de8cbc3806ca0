"""How topics divide into opinion and plot, given each topic's label."""

from collections.abc import Iterable

import numpy as np

OPINION_LABELS = ("Positive", "Negative")


def disentanglement_rate(labels: Iterable[str]) -> float:
    """The paper's rho: the share of topics labelled Positive or Negative. It ignores the blocks."""
    return _mean([label in OPINION_LABELS for label in labels])


def purity(labels: Iterable[str], blocks: Iterable[str], block: str) -> float:
    """The share of `block`'s topics whose label suits it, or NaN if it has no topics.

    Positive and Negative suit "opinion". Plot and None suit "plot", the paper's plot/neutral.
    """
    ours = (label for label, own in zip(labels, blocks, strict=True) if own == block)
    return _mean([(label in OPINION_LABELS) == (block == "opinion") for label in ours])


def _mean(truths: list[bool]) -> float:
    return float(np.mean(truths)) if truths else np.nan
