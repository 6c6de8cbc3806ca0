"""Which sentences a round takes, and who labels each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import Corpus
from diatom.errors import DiatomError

_LENGTHS = 12, 600  # in characters: between a fragment and a paragraph without stops
_PAIR_SHARE = 100  # the sentences that two annotators should share, for a steady kappa
_TAGGED_REVIEWS = 20_000


def draw(
    corpus: Corpus,
    size: int,
    seed: int = 0,
    used: Iterable[str] = (),
    uncertain: Any = None,
    visited: Iterable[str] = (),
) -> pd.DataFrame:
    """`size` distinct sentences (row, sentence) in random order, none of them a text of `used`.

    Reviews are taken from each rating in turn, and within a rating from each item in turn; a
    review gives a second sentence only once all have given one. With a model as `uncertain`, the
    sentences are instead those that it tags with the least confidence.

    visited: the review_id of each sentence of earlier rounds. Those reviews come last.
    """
    rng, taken = np.random.default_rng(seed), set(map(_key, used))
    order, visits = _spread(corpus.reviews, rng), Counter(visited)
    before = np.array([visits[key] for key in corpus.reviews["review_id"]])
    order = order[np.argsort(before[order], kind="stable")]

    def usable(found: pd.DataFrame) -> pd.DataFrame:
        texts = found["sentence"]
        keys = texts.map(_key)
        fits = texts.str.len().between(*_LENGTHS) & (keys != "") & ~keys.isin(taken)
        return found[fits].loc[~keys[fits].duplicated()]

    if uncertain is not None:
        rows = order[: max(size, _TAGGED_REVIEWS)]
        found = uncertain.tag_sentences(corpus.reviews["text"].iloc[rows])
        found = usable(
            found.assign(row=rows[found["text_index"]]).sort_values("confidence", kind="stable")
        )
    else:
        reviews = size
        while True:  # split no more reviews into sentences than it takes
            reviews *= 2
            found = corpus.sentences(order[:reviews])
            found = usable(found.iloc[rng.permutation(len(found))])
            if found["row"].nunique() >= size or reviews >= len(order):
                break
        turn = found.groupby("row").cumcount() + before[found["row"]]
        found = found.iloc[np.lexsort((np.argsort(order)[found["row"]], turn))]
    if len(found) < size:
        raise DiatomError(
            f"The corpus has {len(found):,} usable sentences that no earlier round has taken, and "
            f"{size:,} were asked for. Ask for fewer."
        )
    return found.iloc[rng.permutation(size)][["row", "sentence"]].reset_index(drop=True)


def assign(size: int, annotators: Sequence[str], votes: int = 2) -> list[list[str]]:
    """`votes` annotators for each of `size` sentences. No two workloads differ by more than one.

    The annotators sit in a ring, and each shares sentences with as many neighbours as still
    leaves a pair enough for a steady kappa.
    """
    count = len(annotators)
    if not 2 <= votes <= count:
        raise DiatomError(
            f"Each sentence needs at least two votes, by different people, and {votes} were asked "
            f"of {count} annotators. Name more annotators, or change the votes."
        )
    reach = count // 2 if votes == 2 else count - votes + 1
    reach = max(1, min(reach, size // (count * _PAIR_SHARE)))
    laps, rest = divmod(size, count)
    seats = [
        [first, *(first + lap % reach + step for step in range(1, votes))]
        for lap in range(laps)
        for first in range(count)
    ]
    seats += [[at * votes + step for step in range(votes)] for at in range(rest)]
    return [[annotators[seat % count] for seat in group] for group in seats]


def _spread(reviews: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """The reviews' positions, so ordered that any first few are spread over ratings and items."""
    rating = reviews["rating"].round() if "rating" in reviews else reviews.get("label", 0)
    table = pd.DataFrame({"rating": rating, "item": reviews.get("item_id", 0)}, reviews.index)
    table = table.reset_index(drop=True).iloc[rng.permutation(len(table))]
    for by in (["item", "rating"], ["item"], ["rating"]):
        table = table.iloc[np.argsort(table.groupby(by, dropna=False).cumcount(), kind="stable")]
    return table.index.to_numpy()


def _key(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
