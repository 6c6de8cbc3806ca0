"""Train, dev and test: a function of the data and the split's own seed, never of a model's."""

import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.errors import DiatomError, suggest

PARTS = ("train", "dev", "test")
OPTIONS = ("auto", "paper", "review", "item")
_MIN_PART_RATIOS = np.array([0.75, 0.25, 0.25])  # of a part's share, in a usable split by item
_MIN_SHARED_LENGTH = 30  # characters; reviewers of different items write shorter texts by chance
_MAX_MOVED_FRACTION = 0.1  # of the held-out rows, which move to training for their copied text
_PART = 20_000  # texts copied at a time
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def text_hashes(texts: pd.Series) -> np.ndarray:
    """One number for all the texts that differ only in case, spacing or Unicode form."""
    parts = (texts.iloc[at : at + _PART].tolist() for at in range(0, len(texts), _PART))
    plain = (np.array([_plain(text) for text in part], object) for part in parts)
    return np.concatenate([pd.util.hash_array(part, categorize=False) for part in plain])


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def given_split(cells: pd.Series, name: str) -> np.ndarray:
    parts = cells.fillna("").str.casefold().map(_SPELLINGS)
    if parts.isna().any():
        row = int(np.argmax(parts.isna()))
        raise DiatomError(
            f"{name}, row {row + 1}: the split {cells.iloc[row] or ''!r} is not train, dev or "
            "test. Correct it, or make a new split with the option split_by, as in review."
        )
    return parts.to_numpy(object)


def choose_split(
    reviews: pd.DataFrame, split_by: str, shares: Sequence[float], seed: int, source_name: str
) -> tuple[np.ndarray, str]:
    """Return each review's part, and the method that `split_by` resolves to.

    `split_by` is as in `Corpus.read`. The method is "column", "item" or "review".
    """
    if split_by not in OPTIONS:
        raise DiatomError(f"split_by cannot be {split_by!r}. {suggest(split_by, OPTIONS)}")
    if split_by in ("auto", "paper") and "split" in reviews:
        return given_split(reviews["split"], source_name), "column"
    if split_by == "auto" and "item_id" in reviews and reviews["item_id"].nunique() > 1:
        # A text such as "Great", or spam, joins all the items into one group unless it is ignored.
        for min_shared_length in (0, _MIN_SHARED_LENGTH, sys.maxsize):
            with suppress(DiatomError):  # too few groups of items
                parts = make_split(reviews, "item", shares, seed, min_shared_length)
                if min_shared_length > _MIN_SHARED_LENGTH:
                    is_leaked = _find_leaked_rows(parts, reviews["text"])
                    if is_leaked.sum() > _MAX_MOVED_FRACTION * (parts != "train").sum():
                        break
                    parts[is_leaked] = "train"
                if _is_usable(parts, reviews, shares):
                    return parts, "item"
    method = "item" if split_by == "item" else "review"
    return make_split(reviews, method, shares, seed), method


def _find_leaked_rows(parts: np.ndarray, texts: pd.Series) -> np.ndarray:
    """Return a mask of the held-out rows whose long text is also in another part."""
    part_counts = pd.Series(pd.factorize(parts)[0]).groupby(text_hashes(texts)).transform("nunique")
    is_long = texts.str.len().to_numpy() >= _MIN_SHARED_LENGTH
    return (part_counts.to_numpy() > 1) & is_long & (parts != "train")


def _is_usable(parts: np.ndarray, reviews: pd.DataFrame, shares: Sequence[float]) -> bool:
    """Return whether no part is far below its share, and training has every label."""
    actual_shares = np.array([np.mean(parts == part) for part in PARTS])
    labels = reviews.get("label", pd.Series(np.nan, reviews.index))
    has_labels = labels[parts == "train"].nunique() == labels.nunique()
    return has_labels and bool((actual_shares >= _MIN_PART_RATIOS * shares).all())


def make_split(
    reviews: pd.DataFrame, by: str, shares: Sequence[float], seed: int, min_shared_length: int = 0
) -> np.ndarray:
    """Deal the reviews into the three parts, keeping identical texts together.

    By review, each item's reviews spread over the parts, as in the paper. By item, they stay
    in one, and items that share a text of `min_shared_length` characters or more stay together.
    """
    if by not in ("review", "item"):
        raise DiatomError(f"split_by cannot be {by!r}. {suggest(by, ['review', 'item'])}")
    if len(shares) != 3 or min(shares) < 0 or shares[0] <= 0 or not np.isclose(sum(shares), 1):
        raise DiatomError(f"split_shares must be three shares that add up to 1, not {shares}.")
    if by == "item" and "item_id" not in reviews:
        raise DiatomError("A split by item needs an item_id column, and the reviews have none.")
    group, hashes = pd.factorize(text_hashes(reviews["text"]), sort=True)
    items = reviews.get("item_id", pd.Series(None, reviews.index, object))
    item = pd.factorize(items, sort=True)[0]
    if by == "item":
        from scipy.sparse.csgraph import connected_components

        # Items that share a text go together. Blank reviews hold nothing that could leak.
        blank = ~reviews["text"].str.contains(r"\S").to_numpy(bool)
        blank |= (reviews["text"].str.len() < min_shared_length).to_numpy(bool)
        node = np.where(item >= 0, len(hashes) + item, group)
        size = int(max(node.max() + 1, len(hashes)))
        links = sparse.coo_array(
            (np.ones((~blank).sum()), (node[~blank], group[~blank])), (size,) * 2
        )
        group = pd.factorize(connected_components(links, directed=False)[1][node], sort=True)[0]
    sizes = np.bincount(group)
    stratum = sizes if by == "item" else pd.Series(item).groupby(group).min().to_numpy()
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), stratum))
    held_share = shares[1] + shares[2]
    # A group that would fill most of the held-out parts alone stays in training.
    order = order[sizes[order] <= max(1, held_share * len(reviews))]
    held = order[_every(len(order), held_share)]
    part = np.zeros(len(sizes), int)
    part[held] = 1 + _every(len(held), shares[2] / (held_share or 1))
    if by == "item" and held_share and len(held) < 2:
        raise DiatomError(
            f"The reviews form only {len(sizes)} groups that share no item and no text, too few "
            "for a split by item. Split by review."
        )
    return np.array(PARTS, object)[part[group]]


def _every(n: int, share: float) -> np.ndarray:
    """A mask that picks `share` of `n` positions at even steps."""
    return np.diff(np.floor(np.arange(n + 1) * share + 0.5 + 1e-9)) > 0
