"""What VALTA keeps about each item and each user."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays with a row for each of the same things. Of items or users, the last is a stranger."""

    def take(self, at: np.ndarray) -> Self:
        return self.map(lambda rows: rows[at])

    def float32(self) -> Self:
        return self.map(lambda rows: rows.astype(np.float32))

    def extended(self, new: Self) -> Self:
        """With the rows of `new`, less its stranger, put before this one's stranger."""
        return self.map(lambda rows, more: np.insert(rows, -1, more[:-1], axis=0), new)

    def map(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        """`change` applied to each array, and to the arrays of that name in `others`."""
        names = (field.name for field in fields(self))
        return type(self)(*(change(*(getattr(r, n) for r in (self, *others))) for n in names))


@dataclass(frozen=True, eq=False)
class Profiles(Rows):
    """What a reader is shown. Shapes: N ids and a stranger, A aspects, K topics."""

    reviews: np.ndarray  # (N,) the number of training reviews
    sentences: np.ndarray  # (N, A) the expected number on each aspect
    importance: np.ndarray  # (N, A) the paper's lambda
    topics: np.ndarray  # (N, A, K) the paper's psi
