"""Agreement between annotators. What is undefined is NaN, never 0 or 1.

`votes` is a table of sentences by annotators, with a label in a cell or a gap.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

_RESAMPLES = 1000  # the usual number for a 95% bootstrap interval
_FEWEST = 10  # a bootstrap of fewer sentences gives an interval that is far too narrow


def cohen_kappa(first: Sequence[str], second: Sequence[str]) -> float:
    """Cohen's kappa. It is undefined if both gave one and the same label throughout."""
    votes = pd.DataFrame({"first": list(first), "second": list(second)})
    return float(_Tally(votes).scores()[-2])


def krippendorff_alpha(votes: pd.DataFrame) -> float:
    """Krippendorff's alpha for nominal labels, over the sentences with two or more votes."""
    return float(_Tally(votes).scores()[-1])


def pairwise_agreement(votes: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables, each with a 95% interval (low, high) from a bootstrap of the sentences.

    The pairs that share sentences: annotator_a, annotator_b, n, kappa, low, high, observed.
    The summary: a value for each of min_kappa, mean_kappa, max_kappa and alpha. Pairs count
    equally, as in the paper, and those with no kappa are left out. The minimum and the maximum
    carry their pair's interval. There is no interval on under ten sentences, or where every
    resample gives the same figure.
    """
    tally = _Tally(votes)
    size, rng = len(tally.counts), np.random.default_rng(seed)
    samples = [
        tally.scores(np.bincount(rng.integers(size, size=size), minlength=size))
        for _ in range(_RESAMPLES if size else 0)
    ]
    scores, tables = tally.scores(), tally.tables(np.ones(size))
    shared = tables.sum(axis=(1, 2)).astype(int)
    low, high = pd.DataFrame(samples or [scores]).quantile([0.025, 0.975]).to_numpy()
    found = pd.DataFrame({"value": scores, "low": low, "high": high})
    found.loc[np.isclose(low, high) | (np.append(shared, [size] * 2) < _FEWEST), "low":] = np.nan

    pairs = pd.DataFrame(tally.pairs, columns=["annotator_a", "annotator_b"]).assign(n=shared)
    pairs = pairs.join(found.rename(columns={"value": "kappa"}))
    pairs["observed"] = np.einsum("pll->p", tables) / shared
    ranked = pairs["kappa"].dropna().sort_values().index.tolist() or [-1]
    summary = found.reindex([ranked[0], len(pairs), ranked[-1], len(pairs) + 1])
    return pairs, summary.set_axis(["min_kappa", "mean_kappa", "max_kappa", "alpha"])


def confusion(votes: pd.DataFrame) -> pd.DataFrame:
    """Labels by labels: the pairs of votes on one sentence, each pair counted in both orders."""
    tally = _Tally(votes)
    table = tally.tables(np.ones(len(tally.counts))).sum(axis=0)
    return pd.DataFrame(table + table.T, tally.labels, tally.labels).astype(int)


def label_agreement(votes: pd.DataFrame) -> pd.DataFrame:
    """A row for each label: votes, specific and alpha, on the sentences with two or more votes.

    specific: given that one annotator chose the label, how often another did too.
    alpha: Krippendorff's, for this label against all the others.
    """
    table, shared = confusion(votes), votes[votes.notna().sum(axis=1) > 1]
    rows = [
        {
            "votes": shared.eq(label).sum().sum(),
            "specific": table.loc[label, label] / table[label].sum(),
            "alpha": krippendorff_alpha(shared.eq(label).astype(object).where(shared.notna())),
        }
        for label in table
    ]
    return pd.DataFrame(rows, table.index.rename("label"), ["votes", "specific", "alpha"])


class _Tally:
    """What each sentence adds to every count, so that a resample is one matrix product."""

    def __init__(self, votes: pd.DataFrame) -> None:
        cells = votes[votes.notna().sum(axis=1) > 1].to_numpy(object)
        codes, self.labels = pd.factorize(cells.ravel(), sort=True)
        codes, width = codes.reshape(cells.shape), len(self.labels)
        self.counts = (codes[:, :, None] == np.arange(width)).sum(axis=1)  # sentences by labels
        self.pairs: list[tuple[str, str]] = []
        slots, sentences = [np.zeros(0, int)], [np.zeros(0, int)]
        for a, b in combinations(range(votes.shape[1]), 2):
            if len(both := np.flatnonzero((codes[:, a] >= 0) & (codes[:, b] >= 0))):
                slots.append((len(self.pairs) * width + codes[both, a]) * width + codes[both, b])
                sentences.append(both)
                self.pairs.append((votes.columns[a], votes.columns[b]))
        at = np.concatenate(slots), np.concatenate(sentences)
        shape = len(self.pairs) * width**2, len(codes)
        self._cells = sparse.csr_array((np.ones(len(at[0])), at), shape)
        cast = self.counts.sum(axis=1)
        self._unlike = (cast**2 - (self.counts**2).sum(axis=1)) / (cast - 1)

    def tables(self, weights: np.ndarray) -> np.ndarray:
        """Pairs by the first one's label by the second one's."""
        return (self._cells @ weights).reshape(len(self.pairs), len(self.labels), len(self.labels))

    def scores(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Each pair's kappa, then their mean, then alpha, with the sentences so weighted."""
        weights = np.ones(len(self.counts)) if weights is None else weights
        tables, totals = self.tables(weights), weights @ self.counts
        n, by_chance = tables.sum(axis=(1, 2)), (tables.sum(axis=1) * tables.sum(axis=2)).sum(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            kappas = (n * np.einsum("pll->p", tables) - by_chance) / (n**2 - by_chance)
            mean = np.nansum(kappas) / np.isfinite(kappas).sum()
            expected = (totals.sum() ** 2 - totals @ totals) / (totals.sum() - 1)
            return np.append(kappas, [mean, 1 - weights @ self._unlike / expected])
