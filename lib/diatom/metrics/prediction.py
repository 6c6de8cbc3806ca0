"""Scores for what can be predicted from a model's output: labels, items and unseen words."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatom.errors import DiatomError

_FOLDS = 5  # scikit-learn's default


def accuracy(truth: Any, predicted: Any) -> float:
    """The share of right labels among the rows that have one; NaN if none has."""
    truth, predicted = np.asarray(truth, object), np.asarray(predicted, object)
    if len(truth) != len(predicted):
        raise DiatomError(f"There are {len(truth)} labels but {len(predicted)} predictions.")
    known = pd.notna(truth)
    return float(np.mean(truth[known] == predicted[known])) if known.any() else np.nan


def balanced_accuracy(truth: Any, predicted: Any) -> float:
    """The mean of each class's own accuracy, so that guessing the commonest class earns nothing."""
    truth, predicted = np.asarray(truth, object), np.asarray(predicted, object)
    if np.isnan(accuracy(truth, predicted)):
        return np.nan
    known = pd.notna(truth)
    return float(pd.Series(truth[known] == predicted[known]).groupby(truth[known]).mean().mean())


def item_majority(train_items: Any, train_labels: Any, items: Any) -> np.ndarray:
    """A guess at each review's label that reads no text: its item's commonest training label.

    A tie, or an item without training labels, goes to the commonest label of all.
    """
    known = pd.DataFrame({"item": np.asarray(train_items), "label": np.asarray(train_labels)})
    order = known["label"].value_counts().index
    if order.empty:
        raise DiatomError("An item's majority needs training labels, and there are none.")
    votes = pd.crosstab(known["item"], known["label"]).reindex(columns=order)
    return np.asarray(order, object)[
        votes.reindex(np.asarray(items)).fillna(0).to_numpy().argmax(1)
    ]


def perplexity(log_probabilities: ArrayLike) -> float:
    """From the log-probability given to each unseen token. Lower is better."""
    values = np.asarray(log_probabilities, float)
    return float(np.exp(-values.mean())) if values.size else np.nan


def probe_accuracy(
    train_shares: ArrayLike, train_labels: ArrayLike, shares: ArrayLike, labels: ArrayLike
) -> float:
    """The accuracy of a fresh logistic regression that reads labels from topic shares."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return float(probe.fit(train_shares, train_labels).score(shares, labels))


def leak(plot_shares: ArrayLike, positive: ArrayLike, items: ArrayLike | None = None) -> float:
    """How well the plot block alone tells an item's fans from its critics: 0.5 is not at all.

    Boosted trees read `positive` from the shares (normalised within the block), cross-validated
    by item. The result is the AUC over pairs of a positive and a negative review of one item,
    so what the item itself explains does not count. Without `items` it is the plain AUC. It is
    NaN if there is no such pair, or too little to cross-validate.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import GroupKFold

    shares, positive = np.asarray(plot_shares, float), np.asarray(positive, bool)
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
    alone = -1 - np.arange(len(shares))
    item = np.zeros_like(alone) if items is None else pd.factorize(np.asarray(items, object))[0]
    item = np.where(item < 0, alone, item)
    groups = alone if items is None else item
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        return np.nan
    score = np.zeros(len(shares))
    for train, test in GroupKFold(min(_FOLDS, n_groups)).split(shares, groups=groups):
        if np.bincount(positive[train], minlength=2).min() < 2:
            return np.nan
        trees = HistGradientBoostingClassifier(random_state=0).fit(shares[train], positive[train])
        score[test] = trees.decision_function(shares[test])
    # The Mann-Whitney count of rightly ordered pairs, summed over the items.
    table = pd.DataFrame({"up": positive, "down": ~positive})
    table["rank"] = pd.Series(score).groupby(item).rank() * positive
    sums = table.groupby(item).sum()
    pairs = (sums["up"] * sums["down"]).sum()
    right = (sums["rank"] - sums["up"] * (sums["up"] + 1) / 2).sum()
    return float(right / pairs) if pairs else np.nan
