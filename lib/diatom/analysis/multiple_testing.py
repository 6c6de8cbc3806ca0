"""Controlling the false discovery rate of a table of tests."""

import numpy as np
import pandas as pd
from scipy import stats

#: The expected fraction of false results among those that one table marks as significant.
FALSE_DISCOVERY_RATE = 0.01


def is_significant(p_values: pd.Series) -> pd.Series:
    """Return which tests pass the Benjamini-Hochberg rule at FALSE_DISCOVERY_RATE."""
    tested, result = p_values.dropna(), pd.Series(False, p_values.index)
    if len(tested):
        result[tested.index] = stats.false_discovery_control(tested) <= FALSE_DISCOVERY_RATE
    return result


def select_candidates(p_values: np.ndarray) -> np.ndarray:
    """Return which of C overlapping candidates, such as dates, are significant for K outcomes.

    A report lists an outcome once, so the false discovery rate is controlled over outcomes: each
    has the Simes p-value of its candidates (Benjamini and Bogomolov 2014).
    """
    adjusted = np.full(p_values.shape, np.nan)
    for column, is_tested in enumerate(~np.isnan(p_values).T):
        if is_tested.any():
            adjusted[is_tested, column] = stats.false_discovery_control(p_values[is_tested, column])
    smallest = pd.DataFrame(adjusted).min()
    selected_fraction = is_significant(smallest).sum() / max(smallest.count(), 1)
    return (adjusted <= FALSE_DISCOVERY_RATE * selected_fraction) & bool(selected_fraction)
