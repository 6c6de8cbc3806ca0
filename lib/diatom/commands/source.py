"""`diatom source`: tables of reviews and plots, from a public source's original downloads."""

import argparse
from pathlib import Path
from typing import Any

from diatom.commands.options import at_least, existing
from diatom.errors import DiatomError

#: What each source's second file is.
_SECOND = {
    "imdb": "MPST",
    "goodreads": "the books",
    "amazon": "the products' metadata",
    "yelp": "the businesses",
    "beer": "",
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "source",
        help="build tables from the aclImdb, GoodReads, Amazon, Yelp or BeerAdvocate downloads",
        description="Write reviews.parquet and, for a source that has plots, plots.parquet.",
    )
    add = parser.add_argument
    add("name", choices=list(_SECOND))
    add("reviews", type=existing(), metavar="REVIEWS", help="aclImdb, or the file of reviews")
    second = ", ".join(filter(None, _SECOND.values()))
    add("items", nargs="?", type=existing(), metavar="ITEMS", help=f"one of: {second}")
    add("--top-items", type=at_least(1), metavar="N", help="keep the N most reviewed items")
    add("--category", default="Restaurants", help="for yelp; '' for all (default: %(default)s)")
    add("--out", required=True, metavar="DIR", help="the folder for the tables")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if bool(second := _SECOND[args.name]) != bool(args.items):
        raise DiatomError(f"The source {args.name} takes the reviews and {second or 'no more'}.")
    from diatom import storage
    from diatom.corpus import sources

    out = Path(args.out).expanduser()
    tables = ["reviews.parquet", *([] if args.name in ("beer", "yelp") else ["plots.parquet"])]
    with storage.replace_folder(out, storage.SOURCE_KIND, tables) as folder:
        if args.name == "beer":
            reviews = sources.beer_advocate(args.reviews, args.top_items)
        elif args.name == "yelp":
            reviews = sources.yelp(args.reviews, args.items, args.top_items, args.category)
        else:
            reviews, plots = getattr(sources, args.name)(args.reviews, args.items, args.top_items)
            plots.to_parquet(folder / "plots.parquet")
        reviews.to_parquet(folder / "reviews.parquet")
    print(f"{len(reviews):,} reviews of {reviews['item_id'].nunique():,} items are in {out}.")
