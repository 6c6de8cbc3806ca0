"""Corpora in the style of MOBO, from the original downloads: reviews whose item has a plot.

Each loader returns the reviews and the plots, for `Corpus.read(*tables)`. With `top_items`, only
that many items are kept, the most reviewed of those with a plot. The large files are streamed,
twice each, so memory holds the result and a count for each item.
"""

import csv
import html
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from diatom.corpus.sources.selection import check_top_items, most_reviewed
from diatom.corpus.sources.streams import members, records
from diatom.corpus.tables import Role, read_table
from diatom.errors import DiatomError
from diatom.storage import PathLike

Tables = tuple[pd.DataFrame, pd.DataFrame]
Review = dict[str, Any]
_ACL_FILE = (
    r"(?P<part>train|test)/"
    r"(?:urls_(?P<listed>pos|neg)|(?P<side>pos|neg)/(?P<n>\d+)_(?P<rating>\d+))\.txt"
)
_MPST_FILE = r"(?:raw/(?P<film>tt\d+)\.txt|id_title_tags\.tsv)"
_MPST_ROLES = {
    "item_id": Role("imdb_id", required=True),
    "title": Role("title"),
    "plot": Role("plot_synopsis", required=True),
}
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,1000}>")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_SPOILER_MARK = re.compile(r"\(view spoiler\)\[|\(hide spoiler\)\]|^\s*\*\* spoiler alert \*\*")
#: GoodReads mixes ISO 639's codes of two letters with both of its kinds of three.
_LANGUAGE_CODES = """af afr, ar ara, bg bul, bn ben, ca cat, cs cze ces, da dan, de ger deu,
    el gre ell, en eng, es spa, et est, eu baq eus, fa per fas pes, fi fin, fr fre fra, ga gle,
    he heb, hi hin, hr hrv scr, hu hun, hy arm hye, id ind, is ice isl, it ita, ja jpn, ko kor,
    la lat, lt lit, lv lav, mk mac mkd, ml mal, mr mar, ms may msa, nb nob nor no, nl dut nld,
    pl pol, pt por, ro rum ron, ru rus, sk slo slk, sl slv, sq alb sqi, sr srp, sv swe, ta tam,
    te tel, th tha, tl tgl fil, tr tur, uk ukr, ur urd, vi vie, zh chi zho"""
_LANGUAGE = {code: line.split()[0] for line in _LANGUAGE_CODES.split(",") for code in line.split()}
_BOOK_CATEGORIES = ("Books", "Buy a Kindle", "Kindle Store", "Audible Audiobooks")
#: In a book's description of 2023, a heading after which the text is not about the story.
_NOT_THE_BLURB = re.compile(
    r"About the Authors?|(Editorial |Amazon\.com )?Reviews?|From (?!the (Back Cover|Inside Flap))"
    r".{1,40}|Excerpt\..*",
    re.IGNORECASE,
)


class Listing(NamedTuple):
    """What reviews call `key`. Several keys, such as a book's editions, may be one item."""

    key: str
    item_id: str
    title: str
    plot: str


def imdb(acl_imdb: PathLike, mpst: PathLike, top_items: int | None = None) -> Tables:
    """aclImdb's labelled reviews (archive or folder), with MPST's plots (its CSV or its folder)."""
    films: dict[tuple[str, str], list[str]] = {}
    found = []
    for name, text in members(acl_imdb, _ACL_FILE):
        if name["listed"]:
            films[name["part"], name["listed"]] = text.splitlines()
        else:
            found.append((name["part"], name["side"], int(name["n"]), int(name["rating"]), text))
    if not found:
        raise DiatomError(f"{Path(acl_imdb).name} holds no train/pos or test/pos. Give aclImdb.")
    reviews = []
    for part, side, number, rating, text in sorted(found):
        address = "".join(films.get((part, side), [])[number : number + 1])
        if not (film := re.search(r"tt\d+", address)):
            raise DiatomError(
                f"{Path(acl_imdb).name}: {part}/urls_{side}.txt names no film for review {number}. "
                "Give the whole download."
            )
        reviews.append(
            {
                "review_id": f"{part}-{side}-{number}",
                "item_id": film[0],
                "text": _LINE_BREAK.sub("\n", text),
                "rating": rating,
                "label": "positive" if side == "pos" else "negative",
            }
        )
    plots = _mpst(mpst)
    return paired(lambda: reviews, lambda: plots, top_items)


def goodreads(
    reviews: PathLike, books: PathLike, top_items: int | None = None, language: str = "en"
) -> Tables:
    """The UCSD GoodReads reviews, or its spoiler file, with the books' descriptions.

    A work's editions are one item. An edition counts if it is in `language`, such as de or ger,
    or does not say.
    """

    def read_reviews() -> Iterator[Review]:
        for record in records(reviews, ["review_text", "review_sentences"], "GoodReads reviews"):
            sentences = (sentence for _, sentence in record.get("review_sentences") or [])
            text = record.get("review_text") or " ".join(sentences)
            yield {
                "review_id": record.get("review_id"),
                "item_id": _text(record.get("book_id")),
                "user_id": record.get("user_id"),
                "text": _SPOILER_MARK.sub("", text).strip(),
                "rating": record.get("rating") or None,  # 0 means unrated
            }

    def read_books() -> Iterator[Listing]:
        for record in records(books, ["work_id"], "GoodReads books"):
            code = record.get("language_code") or language
            if not language or _language(code) == _language(language):
                book, title = _text(record.get("book_id")), _text(record.get("title"))
                work = _text(record.get("work_id")) or f"book-{book}"
                yield Listing(book, work, title, _text(record.get("description")))

    return paired(read_reviews, read_books, top_items)


def amazon(reviews: PathLike, metadata: PathLike, top_items: int | None = None) -> Tables:
    """Amazon reviews of 2014, 2018 or 2023, with the same release's product descriptions."""

    def product(record: dict[str, Any]) -> str:
        return _text(record.get("parent_asin") or record.get("asin"))

    def read_reviews() -> Iterator[Review]:
        for record in records(reviews, ["reviewerID", "user_id"], "Amazon reviews"):
            yield {
                "item_id": product(record),
                "user_id": record.get("reviewerID") or record.get("user_id"),
                "text": record.get("reviewText") or record.get("text") or "",
                "rating": record.get("overall") or record.get("rating"),
            }

    def read_products() -> Iterator[Listing]:
        for record in records(metadata, ["asin", "parent_asin"], "Amazon metadata"):
            title, plot = _text(record.get("title")), _description(record)
            yield Listing(product(record), product(record), title, plot)

    return paired(read_reviews, read_products, top_items)


def paired(
    reviews: Callable[[], Iterable[Review]],
    listings: Callable[[], Iterable[Listing]],
    top_items: int | None,
) -> Tables:
    """The reviews of the items that have a plot, and those plots. Each function starts a pass."""
    check_top_items(top_items)
    per_key = Counter(review["item_id"] for review in reviews())
    item_of: dict[str, str] = {}
    told_by: dict[str, str] = {}  # for each item, its most reviewed key that has a plot
    for key, item, _, plot in listings():
        if key and key in per_key:
            item_of[key] = item
            if plot and (item not in told_by or per_key[key] > per_key[told_by[item]]):
                told_by[item] = key
    sizes: Counter[str] = Counter()
    for key, item in item_of.items():
        sizes[item] += per_key[key]
    kept = most_reviewed({item: sizes[item] for item in told_by}, top_items)
    if not kept:
        raise DiatomError(
            f"None of the {per_key.total():,} reviews is of an item that has a plot. Give the two "
            "files of the same release and category."
        )
    plots = {
        item: (item, title, plot)
        for key, item, title, plot in listings()
        if item in kept and told_by[item] == key and plot
    }
    chosen = (
        review | {"item_id": item_of[review["item_id"]]}
        for review in reviews()
        if item_of.get(review["item_id"]) in kept
    )
    return pd.DataFrame(chosen), pd.DataFrame(plots.values(), columns=["item_id", "title", "plot"])


def _mpst(path: PathLike) -> list[Listing]:
    source = Path(path).expanduser()
    plots = {}
    titles: dict[str, str] = {}
    if source.is_dir() or {".zip", ".tar", ".tgz"} & set(source.suffixes):
        for name, text in members(source, _MPST_FILE):
            if name["film"]:
                plots[name["film"]] = text.strip()
            else:
                rows = csv.reader(io.StringIO(text), delimiter="\t")
                titles |= {row[0]: row[1] for row in rows if len(row) > 1}
    if plots:
        return [Listing(film, film, titles.get(film, ""), plot) for film, plot in plots.items()]
    if source.is_dir():
        raise DiatomError(f"{source.name} holds no raw/tt….txt. Give MPST's folder, or its CSV.")
    rows = read_table(source, _MPST_ROLES, hint="Give MPST's CSV as it was downloaded.").rows
    table = rows.reindex(columns=list(_MPST_ROLES)).fillna("")
    return [Listing(film, film, title, plot) for film, title, plot in table.to_numpy()]


def _language(code: str) -> str:
    """One code for en, eng and en-GB."""
    code = code.casefold().partition("-")[0]
    return _LANGUAGE.get(code, code)


def _description(product: dict[str, Any]) -> str:
    """In 2023 a book's blurb is its `features`, and its description is mostly other matter."""
    description = product.get("description")
    is_book = product.get("main_category") in _BOOK_CATEGORIES or product.get("author")
    is_book = is_book or any(kind in _BOOK_CATEGORIES for kind in product.get("categories") or ())
    if "parent_asin" not in product or not is_book:
        return _text(description)
    paragraphs = description if isinstance(description, list) else [description]
    blurb = takewhile(lambda part: not _NOT_THE_BLURB.fullmatch(_text(part)), paragraphs)
    return _text(product.get("features")) or _text(list(filter(None, blurb)))


def _text(value: Any) -> str:
    """A field as plain text, though it may be missing, a list of paragraphs, or HTML."""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return html.unescape(_TAG.sub(" ", text)).strip()
