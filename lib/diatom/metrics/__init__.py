"""Scores, as plain functions of arrays and token lists."""

from diatom.metrics.agreement import (
    cohen_kappa,
    confusion,
    krippendorff_alpha,
    label_agreement,
    pairwise_agreement,
)
from diatom.metrics.disentanglement import disentanglement_rate, purity
from diatom.metrics.prediction import (
    accuracy,
    balanced_accuracy,
    item_majority,
    leak,
    perplexity,
    probe_accuracy,
)
from diatom.metrics.reviews import review_npmi, thin
from diatom.metrics.topics import plot_log_odds, stability, uniqueness
from diatom.metrics.windows import Reference, coherence

__all__ = [
    "Reference",
    "accuracy",
    "balanced_accuracy",
    "cohen_kappa",
    "coherence",
    "confusion",
    "disentanglement_rate",
    "item_majority",
    "krippendorff_alpha",
    "label_agreement",
    "leak",
    "pairwise_agreement",
    "perplexity",
    "plot_log_odds",
    "probe_accuracy",
    "purity",
    "review_npmi",
    "stability",
    "thin",
    "uniqueness",
]
