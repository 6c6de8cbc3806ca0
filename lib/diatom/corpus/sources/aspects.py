"""The VALTA paper's sources, from the original downloads: Yelp and BeerAdvocate.

Each loader returns one table for `Corpus.read`, which with its `name` and `genre` columns is also
a table of items. With `top_items`, only that many items are kept, the most reviewed. The files
are streamed, so memory holds the result and a little for each item.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from diatom.corpus.files import lines
from diatom.corpus.sources.selection import check_top_items, most_reviewed
from diatom.corpus.sources.streams import records
from diatom.errors import DiatomError
from diatom.storage import PathLike

Record = dict[str, Any]
_TABS = re.compile(r" *\t\s*")  # BeerAdvocate has them for line breaks
_YELP = "(?:yelp_academic_dataset_)?"  # how the names of the files in its archive start


def yelp(
    reviews: PathLike,
    businesses: PathLike,
    top_items: int | None = None,
    category: str = "Restaurants",
) -> pd.DataFrame:
    """Yelp's reviews of the businesses in `category` ("" for all).

    Either file may be the whole download: its zip, the tar inside that, or its folder.

    A business's genre is the commonest of its other categories, such as Pizza, that less than a
    fifth of the businesses have: broader ones, such as Food, tell little.
    """
    names, listed = {}, {}
    for record in records(businesses, ["categories"], "Yelp businesses", _YELP + "business.json"):
        given = record.get("categories") or []
        kinds = [kind.strip() for kind in (given.split(",") if isinstance(given, str) else given)]
        if not category or category.casefold() in map(str.casefold, kinds):
            business = record.get("business_id")
            names[business], listed[business] = record.get("name"), kinds
    if not listed:
        raise DiatomError(
            f"{Path(businesses).name} has no business in the category {category!r}. Give one of "
            "Yelp's categories, such as Restaurants."
        )
    uses = Counter(chain.from_iterable(listed.values()))

    def fitness(kind: str) -> tuple[bool, bool, int, str]:
        is_narrow = uses[kind] < len(listed) / 5
        rank = uses[kind] if is_narrow else -uses[kind]
        return kind.casefold() != category.casefold(), is_narrow, rank, kind

    genres = {business: max(kinds, key=fitness, default=None) for business, kinds in listed.items()}

    def read() -> Iterator[Record]:
        for record in records(reviews, ["review_id"], "Yelp reviews", _YELP + "review.json"):
            if (business := record.get("business_id")) in listed:
                yield {
                    "review_id": record.get("review_id"),
                    "user_id": record.get("user_id"),
                    "item_id": business,
                    "rating": record.get("stars"),
                    "text": record.get("text") or "",
                    "name": names[business],
                    "genre": genres[business],
                }

    return _table(read, top_items, reviews)


def beer_advocate(reviews: PathLike, top_items: int | None = None) -> pd.DataFrame:
    """BeerAdvocate, as blocks of `key: value` lines or as a Python literal a line.

    The rating is the overall one, and the genre is the beer's style.
    """

    def read() -> Iterator[Record]:
        with closing(lines(reviews)) as start:
            literals = next(filter(str.strip, start), "").lstrip().startswith("{")
        found = records(reviews, ["beer/beerId"], "BeerAdvocate") if literals else _blocks(reviews)
        for record in found:
            if item := str(record.get("beer/beerId") or ""):  # the download has empty records
                yield {
                    "user_id": record.get("review/profileName") or record.get("user/profileName"),
                    "item_id": item,
                    "rating": record.get("review/overall") or None,
                    "text": _TABS.sub("\n", record.get("review/text") or "").strip(),
                    "name": record.get("beer/name"),
                    "genre": record.get("beer/style"),
                }

    return _table(read, top_items, reviews)


def _blocks(path: PathLike) -> Iterator[Record]:
    """A record ends at a blank line, or where a key comes again."""
    record: Record = {}
    for number, line in enumerate(chain(lines(path), [""]), 1):
        key, colon, value = (part.strip() for part in line.partition(":"))
        is_field = colon and key.startswith(("beer/", "review/", "user/"))
        if record and (not line.strip() or (is_field and key in record)):
            yield record
            record = {}
        if is_field:
            record[key] = value
        elif line.strip() and "review/text" in record:
            record["review/text"] += "\n" + line.strip()
        elif line.strip():
            raise DiatomError(
                f"{Path(path).name}, line {number}: this is not a field of BeerAdvocate, such as "
                "beer/beerId: 1. Give the file as it was downloaded."
            )


def _table(
    read: Callable[[], Iterable[Record]], top_items: int | None, path: PathLike
) -> pd.DataFrame:
    check_top_items(top_items)
    chosen = read()
    if top_items:
        kept = most_reviewed(Counter(review["item_id"] for review in read()), top_items)
        chosen = (review for review in chosen if review["item_id"] in kept)
    if (table := pd.DataFrame(chosen)).empty:
        raise DiatomError(
            f"{Path(path).name} holds no review of the items asked for. Give the files of one "
            "release, as they were downloaded."
        )
    return table
