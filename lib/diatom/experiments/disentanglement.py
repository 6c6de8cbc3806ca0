"""How well fits keep plot apart from opinion: the scores behind the paper's Figures 3 and 4."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from diatom.experiments.labelling import Labeller

_NEIGHBOURS = 3  # few enough to stay within a block of a small model


def with_labels(results: pd.DataFrame, labeller: Labeller) -> pd.DataFrame:
    """`results` with the scores of `Labeller.scores`, and the rate that was `asked` for.

    separation: the share of opinion topics in the opinion block, less that in the plot block.
    labeller_accuracy: on topics of known kind, that of the kind which is more often misread.
    Each score is there twice: by `labeller`, and as NAME_paper by the paper's method.
    """
    methods, rows = {"": labeller, "_paper": replace(labeller, method="paper")}, {}
    for at, columns in results["topics"].dropna().items():
        topics = pd.DataFrame(columns)
        rows[at] = {"asked": (topics["block"] == "opinion").mean() or np.nan}
        for suffix, method in methods.items():
            scores = method.scores(topics)
            scores["separation"] = scores["opinion_purity"] + scores["plot_purity"] - 1
            rows[at] |= {name + suffix: value for name, value in scores.items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    for suffix, method in methods.items():
        right = method.accuracy()
        table[f"labeller_accuracy{suffix}"] = min(right["plot"], right["opinion"])
    return results.join(table)


def clustering(topics: pd.DataFrame) -> float:
    """How far above chance the nearest on a map of `topics` (x, y, block) share a topic's block."""
    blocks, points = topics["block"].to_numpy(object), topics[["x", "y"]]
    distances = cdist(points, points)
    np.fill_diagonal(distances, -1)  # a topic comes first among its own neighbours, and is dropped
    same = blocks[distances.argsort(axis=1)[:, 1:]] == blocks[:, None]
    return float(same[:, :_NEIGHBOURS].mean() - same.mean())
