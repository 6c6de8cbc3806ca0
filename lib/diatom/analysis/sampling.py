"""Which reviews to read when there is no time for all, and how many each one stands for."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatom.analysis.units import get_counted_rows
from diatom.corpus import Corpus
from diatom.models.opinions.clauses import clause_table

#: The distinct clauses that the pretrained reader gets: under a minute of two cores.
CLAUSES = 30_000
#: The reviews that an item is topped up to at least. Fewer would rank its aspects by luck.
PER_ITEM = 10
_FOR_ITEMS = 1 / 3  # of the sample; the rest is drawn evenly, which serves the overall shares best
_PART = 200  # reviews cut into clauses at a time
_COMPLETE_SENTENCES = re.compile(r".*[.!?。\n]", re.DOTALL)


def get_truncated_texts(corpus: Corpus, rows: ArrayLike) -> pd.Series:
    """Return the texts at `rows`, each cut at a sentence end within `corpus.length_limit`."""
    limit = corpus.length_limit

    def truncate(text: str) -> str:
        match = _COMPLETE_SENTENCES.match(text, limit // 2, limit)
        return text[: match.end() if match else limit]

    texts = corpus.reviews["text"].iloc[rows]
    is_too_long = texts.str.len() > limit
    return texts.mask(is_too_long, texts[is_too_long].map(truncate)) if is_too_long.any() else texts


def compute_sample_size(corpus: Corpus, max_clause_count: int = CLAUSES, seed: int = 0) -> int:
    """Return the number of randomly sampled reviews at which the count of distinct clauses first
    exceeds `max_clause_count`, or the number of reviews if it never does."""
    order, clauses = np.random.default_rng(seed).permutation(get_counted_rows(corpus)), set()
    for start in range(0, len(order), _PART):
        texts = get_truncated_texts(corpus, order[start : start + _PART])
        table = clause_table(texts, corpus.tokenizer.language)
        for index, clause in zip(table["text_index"], table["clause"], strict=True):
            clauses.add(clause)
            if len(clauses) > max_clause_count:
                return start + index + 1
    return len(order)


def draw(
    corpus: Corpus, size: int, per_item: int = PER_ITEM, first: tuple[str, ...] = (), seed: int = 0
) -> pd.Series:
    """A random sample of about `size` reviews and no more: each one's weight, by its row.

    Every review has a chance, and its weight is 1 over that chance. Items that an even draw would
    leave with few reviews get more: the ids in `first`, then the most reviewed.
    """
    counted_rows = get_counted_rows(corpus)
    if size >= len(counted_rows):
        return pd.Series(1.0, counted_rows)
    rng, items = np.random.default_rng(seed), corpus.item_ids[counted_rows] + 1  # 0 is no item
    sizes = np.bincount(items)
    is_first = np.zeros(len(sizes), bool)
    if first:
        is_first[items[corpus.reviews["item_id"].iloc[counted_rows].isin(first)]] = True
    chances = (_quotas(sizes, size, per_item, is_first) / sizes.clip(min=1))[items]
    # Even steps through the reviews, shuffled within each item, meet every quota to within one.
    order = np.lexsort((rng.random(len(items)), rng.permutation(len(sizes))[items]))
    steps = np.floor(rng.random() + np.append(0, np.cumsum(chances[order])))
    rows = np.sort(order[np.diff(steps) > 0])
    return pd.Series(1 / chances[rows], counted_rows[rows])


def _quotas(sizes: np.ndarray, size: int, per_item: int, is_first: np.ndarray) -> np.ndarray:
    """The expected number of reviews to draw of each item. They add up to `size`."""
    even = sizes * size * (1 - _FOR_ITEMS) / sizes.sum()
    spare, named = size * _FOR_ITEMS, np.arange(len(sizes)) > 0

    def top_up(floor: int) -> np.ndarray:
        return (np.minimum(sizes, floor) - even).clip(min=0) * named

    floor = per_item
    while floor < sizes.max() and floor < size and top_up(floor + 1).sum() <= spare:
        floor += 1
    extra, order = top_up(floor), np.lexsort((-sizes, ~is_first))
    extra[order[np.cumsum(extra[order]) > spare]] = 0
    quotas = even + extra
    room = sizes - quotas
    return quotas + room * (size - quotas.sum()) / room.sum()
