"""Paired differences with an interval, their p-values, and corrections for making many tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05  # a p-value under this goes with a 95% interval that leaves the value out
_NO_SPREAD = 1e-12  # a standard error under this is rounding


@dataclass(frozen=True)
class Difference:
    """The mean of `n` paired differences, its standard `error`, and that error's `freedom`.

    There is no error, and so no evidence, with fewer than two pairs or with no spread among them.
    """

    mean: float
    n: int
    error: float = np.nan
    freedom: float = np.nan

    @classmethod
    def of(cls, differences: ArrayLike, by_case: ArrayLike = ()) -> Self:
        """Student's estimate from `differences`, such as one for each seed. NaNs are left out.

        by_case: the same difference for each test case, such as a review, averaged over the seeds.
        Its spread is added, since a model that no seed changes is still measured on a sample.
        """
        values, cases = np.asarray(differences, float), np.asarray(by_case, float)
        values = values[~np.isnan(values)]
        mean = float(values.mean()) if len(values) else np.nan
        samples = [sample for sample in (values, cases) if len(sample) > 1]
        variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
        if len(values) < 2 or (total := variances.sum()) < _NO_SPREAD**2:
            return cls(mean, len(values))
        sizes = np.array([len(sample) for sample in samples])
        freedom = 1 / np.sum((variances / total) ** 2 / (sizes - 1))  # Welch and Satterthwaite
        return cls(mean, len(values), float(np.sqrt(total)), float(freedom))

    @property
    def interval(self) -> tuple[float, float]:
        half = float(stats.t.ppf(1 - ALPHA / 2, self.freedom) * self.error)
        return self.mean - half, self.mean + half

    def p_for(self, margin: float | None = None) -> float:
        """Small if the difference is above 0 or, with a `margin`, within that of 0."""
        if margin is None:
            return self._p(self.mean)
        return self._p(margin - abs(self.mean))

    def p_against(self, margin: float | None = None) -> float:
        """Small if the difference is below 0 or, with a `margin`, further than that from 0."""
        return self._p(-self.mean if margin is None else abs(self.mean) - margin)

    def _p(self, lead: float) -> float:
        """Twice the one-sided p-value, which puts it on the scale of the 95% interval."""
        if np.isnan(self.error):
            return 1.0
        return min(1.0, 2 * float(stats.t.sf(lead / self.error, self.freedom)))


def at_least(count: int, p_values: Sequence[float]) -> float:
    """The p-value for `count` or more of the effects being real (Benjamini and Heller 2008)."""
    return min(1.0, (len(p_values) - count + 1) * sorted(p_values)[count - 1])


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction, under which any false finding at all has a chance of ALPHA. NaNs stay."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    corrected = np.full(len(values), np.nan)
    corrected[order] = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
