"""Where a round's sentences stand, as both notebooks on annotation show it."""

import pandas as pd

from diatom.analysis.wording import count
from diatom.annotation import LABELS
from diatom.annotation.votes import STATUSES


def outcome(labels: pd.DataFrame) -> tuple[str, str]:
    """How many sentences have a final label, and which."""
    sizes = labels["label"].value_counts()
    return (
        f"Labels are decided for {sizes.sum():,} of {count(len(labels), 'sentence')}.",
        ", ".join(f"{label}: {sizes[label]:,}" for label in ordered(sizes.index)),
    )


def statuses(labels: pd.DataFrame) -> pd.DataFrame:
    sizes = labels["status"].value_counts()
    rows = [(name, sizes[name], meaning) for name, meaning in STATUSES.items() if name in sizes]
    return pd.DataFrame(rows, columns=["Status", "Sentences", "Meaning"])


def ordered(labels: pd.Index) -> list[str]:
    """The usual labels first, then any others."""
    return [label for label in LABELS if label in labels] + sorted(set(labels) - set(LABELS))
