"""The share of reviews that hold an opinion, with its interval.

The reviews are taken as a sample of what people might write, so a share has an interval even
where every review was read.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from diatom.analysis.inference import MIN_REVIEW_COUNT, Observations
from diatom.analysis.opinions import POLARITIES, Opinions
from diatom.analysis.units import get_units
from diatom.corpus import Corpus
from diatom.corpus.arrays import membership

_Z = 1.96  # intervals are at 95%


def build_keys(opinions: Opinions) -> pd.MultiIndex:
    """Return every combination of aspect and polarity."""
    return pd.MultiIndex.from_product([opinions.aspects, POLARITIES], names=["aspect", "polarity"])


def build_point_keys(opinions: Opinions) -> pd.MultiIndex:
    """Return every combination of aspect, polarity and point that occurs."""
    table = opinions.table.loc[opinions.table["point"] != "", ["aspect", "polarity", "point"]]
    return pd.MultiIndex.from_frame(table.drop_duplicates())


def build_observations(opinions: Opinions, keys: pd.Index) -> Observations:
    """Return the reviews that were read, with a 1 for each of `keys` that a review holds.

    The names of `keys` are columns of `opinions.table`. The units are indexed by corpus row.
    """
    table, sample = opinions.table, opinions.sample
    key_ids = keys.get_indexer(table.set_index(list(keys.names)).index) if len(table) else []
    by_review = membership(sample.index.get_indexer(table["row"]), len(sample))
    values = (by_review @ membership(np.asarray(key_ids, int), len(keys)).T).sign()
    return Observations(values.tocsr().astype(float), sample.join(get_units(opinions.corpus)))


def count_effective_reviews(corpus: Corpus, rows: ArrayLike, values: ArrayLike) -> float:
    """Return how many independent reviews the mean of `values`, one for each of `rows`, is worth.

    Use it in place of the number of rows in a standard error, such as that of an accuracy.
    """
    units = get_units(corpus).iloc[rows].assign(weight=1.0, readable=True)
    # The rows of one review are a cluster, however short its text.
    units["is_stock_phrase"] &= ~units["review_row"].duplicated(keep=False)
    observations = Observations.from_scores(np.asarray(values, float), units)
    return observations.compute_effective_sizes(membership(np.zeros(len(units), int))).item()


def build_members(corpus: Corpus, cell_ids: np.ndarray, cell_count: int) -> sparse.csr_array:
    """Return an indicator array of cells by corpus rows, which has each review once per cell.

    cell_ids: each row's cell, such as its month, or -1. A review with several rows is in the cell
        of each.
    """
    by_review = membership(get_units(corpus)["review_row"], len(corpus))
    return (membership(cell_ids, cell_count) @ by_review.T).sign().tocsr().astype(float)


def tabulate_shares(
    observations: Observations,
    keys: pd.Index,
    members: sparse.csr_array,
    min_review_count: int = MIN_REVIEW_COUNT,
) -> pd.DataFrame:
    """Return a row for each cell of `members` and each key, with Wilson's interval for the share.

    reviews: of all the cell's reviews, which are `total`. reviews_read, total_read: the same
    among those that were read. estimated: whether that is only some of them. too_few: whether
    fewer than `min_review_count` are readable.
    """
    sampled = members[:, observations.units.index]
    share, size = observations.compute_means(sampled), observations.compute_effective_sizes(sampled)
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    margin = _Z * np.sqrt(share * (1 - share) / size + (_Z / size / 2) ** 2) / (1 + _Z**2 / size)
    total, total_read = members.sum(axis=1)[:, None], sampled.sum(axis=1)[:, None]
    reviews_read = (sampled @ observations.values).toarray()
    readable_counts = sampled @ observations.units["readable"].to_numpy(float)
    columns = {
        "reviews": np.maximum((share * total).round(), reviews_read),
        "share": share,
        "share_low": (centre - margin).clip(0, share),
        "share_high": (centre + margin).clip(share, 1),
        "estimated": total_read < total,
        "reviews_read": reviews_read.astype(int),
        "total": total.astype(int),
        "total_read": total_read.astype(int),
        "too_few": readable_counts[:, None] < min_review_count,
    }
    table = keys.to_frame(index=False).iloc[np.tile(np.arange(len(keys)), len(share))]
    flat = {name: np.broadcast_to(values, share.shape).ravel() for name, values in columns.items()}
    return table.reset_index(drop=True).assign(**flat).astype({"reviews": "Int64"})


def tabulate_rows(
    opinions: Opinions, keys: pd.Index, mask: np.ndarray | None = None
) -> pd.DataFrame:
    """Return `tabulate_shares` for one cell: the corpus rows in `mask`, by default all."""
    cell_ids = np.zeros(len(opinions.corpus), int) if mask is None else np.where(mask, 0, -1)
    members = build_members(opinions.corpus, cell_ids, 1)
    return tabulate_shares(build_observations(opinions, keys), keys, members)


def tabulate_pairs(opinions: Opinions, keys: pd.Index, masks: np.ndarray) -> pd.DataFrame:
    """Return a row for each key, with its share of the corpus rows in its own row of `masks`."""
    is_counted = get_units(opinions.corpus)["is_counted"].to_numpy()
    members = sparse.csr_array(masks & is_counted, dtype=float)
    table = tabulate_shares(build_observations(opinions, keys), keys, members)
    return table.iloc[:: len(keys) + 1].drop(columns="too_few").reset_index(drop=True)
