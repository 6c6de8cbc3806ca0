"""The claims of Esmaeili et al. (2019), each as strong as the paper puts it and no more.

The paper numbers its four findings. Our default is not its model, and is only compared with others.
"""

import pandas as pd

from diatom.experiments.catalog import RANDOM, VALTA, VALTA_PAPER
from diatom.experiments.claims import SEEDS, Claim, Test, beats, comparisons
from diatom.experiments.paired import ALPHA
from diatom.experiments.valta_plan import (
    MAJORITY_LABEL,
    SHUFFLED_GENRES,
    VALTA_TUNED,
    VRLDA_TUNED,
)

_BASELINES = "lda local-lda nvdm prodlda"  # the paper's, beside VRLDA


def _only_biases(results: pd.DataFrame) -> str:
    """Rating models differ in how they match users to items. Where matrix factorisation finds
    nothing to match, all that they can do is tie."""
    test = comparisons(results, [Test("mse", "mf", "bias")]).iloc[0]
    if test["pairs"] < SEEDS:
        return f"it needs ratings, the biases, and {SEEDS} seeds of matrix factorisation"
    if test["p_for"] >= ALPHA:
        return "matrix factorisation does not beat the biases, so these ratings show no tastes"
    return ""


def _no_labels_by_aspect(_: pd.DataFrame) -> str:
    return "genres do not say in which aspect two items are alike"


def _claims(valta: str, vrlda: str, subject: str) -> list[Claim]:
    rivals = f"{_BASELINES} {vrlda}"
    return [
        Claim(
            "Finding 1",
            f"{subject} disentangles a review's aspects without supervision",
            [Test(score, valta, MAJORITY_LABEL) for score in ("accuracy", "macro_f1")],
            RANDOM,
        ),
        Claim(
            "Finding 1",
            f"{subject} tells a sentence's aspect more accurately than Local-LDA",
            beats("accuracy", valta, "local-lda"),
            RANDOM,
        ),
        Claim(
            "Finding 2",
            f"{subject} is more coherent than the baselines in sentences",
            beats("npmi_sentence", valta, rivals),
            RANDOM,
        ),
        Claim(
            "Finding 2",
            f"{subject} is more coherent than the baselines in reviews",
            beats("npmi_review", valta, rivals),
            RANDOM,
        ),
        Claim(
            "Finding 3",
            f"{subject} can compare items and users by aspect",
            beats("genre_accuracy", valta, SHUFFLED_GENRES),
            RANDOM,
            obstacle=_no_labels_by_aspect,
        ),
        Claim(
            "Finding 4",
            f"{subject} predicts ratings best (the paper excepts one data set)",
            beats("mse", valta, f"mf hft {vrlda}"),
            "bias",
            obstacle=_only_biases,
        ),
    ]


#: Each claim gets two chances, so all of them are corrected together.
MODEL = [
    *_claims(VALTA_PAPER, "vrlda", "As published, VALTA"),
    *_claims(VALTA_TUNED, VRLDA_TUNED, "At the rate chosen on dev, VALTA"),
]
_RIVALS = f"{_BASELINES} kmeans {VRLDA_TUNED} vrlda-repaired {VALTA_TUNED}"
#: Our default against every model that sees no label, and against the rating models.
DEFAULT = [
    *(
        test
        for score in ("accuracy", "npmi_sentence", "npmi_review", "genre_accuracy")
        for test in beats(score, VALTA, _RIVALS)
    ),
    *beats("mse", VALTA, f"bias mf hft vrlda-repaired {VALTA_TUNED}"),
]
