"""The reviews behind every count: one page, and the script files that it loads as it needs them.

A page opened from file:// may load scripts, though it may not fetch data. Each file calls
`evidence(name, data)`. A list has the reviews of one aspect and sign, or of one topic, with what
they can be filtered by. A part has the texts of some reviews.

A page that Jupyter serves may load nothing else, so there the page holds these files itself.
"""

import json
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatom import storage
from diatom.analysis import examples, groups
from diatom.analysis.opinions import Opinions
from diatom.corpus import Corpus
from diatom.report import markup

FOLDER, PAGE = "evidence", "reviews.html"
_PART = 300_000  # characters in a part; a screen of reviews loads twenty parts at most
_BESIDE_TEXT = 60  # characters that a review takes besides its text
_MOST_PARTS = 300  # that a page may hold itself; a browser is slow to open more
_FILTERS = ("aspect", "polarity", "point", "item_id", "column", "value", "first_day", "last_day")


def link(row: dict[str, Any], folder: str = FOLDER) -> str:
    """The address of the reviews that a row of a table of findings counts."""
    return f"{folder}/{PAGE}#{urlencode({name: row[name] for name in _FILTERS if name in row})}"


@dataclass(frozen=True)
class Evidence:
    """alone: there is no report around the page, which is opened from a notebook."""

    opinions: Opinions
    alone: bool = False

    def save(self, folder: storage.PathLike) -> None:
        """Write the page and its files."""
        opinions = self.opinions
        groups_by_kind = opinions.table.sort_values("start").groupby(["aspect", "polarity"])
        about = {
            "kinds": [kind for kind, _ in groups_by_kind],
            "aspects": opinions.aspects,
            "total": opinions.review_count,
        }
        lists = [table[["row", "start", "end", "point"]] for _, table in groups_by_kind]
        write_page(folder, opinions.corpus, opinions.sample.index, lists, about, self.alone)


def write_page(
    output_directory: storage.PathLike,
    corpus: Corpus,
    rows: ArrayLike,
    lists: list[pd.DataFrame],
    about: dict[str, Any],
    alone: bool,
) -> None:
    """Write the page for the reviews at `rows`. It holds no user's id, and no unused column.

    lists: tables with a `row` column. One of opinions also has start, end and point. One of a
        topic has share, and keeps its order.
    about: the entries of the page's `about` object that describe the lists, and `total`.
    """
    # In random order, so that the first screen is a fair sample of what it is drawn from.
    shuffled = pd.Index(np.random.default_rng(0).permutation(np.asarray(rows)))
    reviews = corpus.reviews.iloc[shuffled]
    titles = examples.item_titles(corpus)
    encoded = {name: _encode_groups(corpus, name, shuffled) for name in corpus.origin["groups"]}
    facets = {f"by {column}": values.codes for column, values in encoded.items()}
    facets["item"] = corpus.item_ids[shuffled]
    if "date" in reviews:
        facets["day"], days = pd.factorize(reviews["date"].to_numpy("datetime64[D]"))
    sizes = (reviews["text"].str.len() + _BESIDE_TEXT).cumsum().to_numpy() // _PART
    starts = np.flatnonzero(np.diff(sizes, prepend=-1)).tolist()
    with storage.replace_folder(output_directory, "folder of evidence") as out:
        held: dict[str, Any] = {}
        write = held.__setitem__ if alone and len(starts) <= _MOST_PARTS else partial(_write, out)
        for index, entries in enumerate(lists):
            table = entries.assign(review=shuffled.get_indexer(entries["row"])).drop(columns="row")
            point_names = []
            if "point" in table:
                table = table.sort_values("review", kind="stable")
                table["point"], point_names = pd.factorize(table["point"])
            columns = {name: cells[table["review"]] for name, cells in facets.items()}
            write(f"list-{index}", _lists(dict(table) | columns) | {"points": list(point_names)})
        write("list-all", _lists(facets))
        shown = reviews.filter(["review_id", "text", "rating", "label"]).astype(object)
        shown = shown.where(shown.notna(), None)
        for index, (first, last) in enumerate(pairwise([*starts, len(shown)])):
            write(f"part-{index}", shown.iloc[first:last].to_dict("list"))
        about = {
            "kinds": [],
            "aspects": [],
            "topics": [],
            "starts": starts,
            "read": len(shuffled),
            "ids": titles.index.tolist(),
            "titles": titles.tolist(),
            "days": np.datetime_as_string(days).tolist() if "day" in facets else [],
            "groups": {column: values.texts for column, values in encoded.items()},
            "groupLabels": {column: values.labels for column, values in encoded.items()},
        } | about
        page = markup.render("reviews.html", about=about, held=held, alone=alone)
        (out / PAGE).write_text(page, "utf-8")


class _EncodedGroups(NamedTuple):
    """codes: an id for each review's set of values. By code: the values as text, and the labels
    under which segments.csv counts them."""

    codes: np.ndarray
    texts: list[str]
    labels: list[list[str]]


def _encode_groups(corpus: Corpus, column: str, rows: pd.Index) -> _EncodedGroups:
    values = groups.build_value_groups(corpus, column)
    pooled_labels = groups.pool_rare_values(values).labels
    by_review = values.members[:, rows].T.tocsr()
    by_review.sort_indices()
    indices, offsets = by_review.indices.tolist(), by_review.indptr.tolist()
    codes, sets = pd.factorize(
        pd.Series([tuple(indices[a:b]) for a, b in pairwise(offsets)], dtype=object)
    )
    texts = [", ".join(values.labels[list(ids)]) for ids in sets]
    labels = [[pooled_labels[min(i, len(pooled_labels) - 1)] for i in ids] for ids in sets]
    return _EncodedGroups(codes, texts, labels)


def _lists(columns: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: cells.tolist() for name, cells in columns.items()}


def _write(folder: Path, name: str, data: Any) -> None:
    # Browsers parse a string of JSON several times as fast as the same data written as code.
    text = json.dumps(
        json.dumps(data, separators=(",", ":"), ensure_ascii=False), ensure_ascii=False
    )
    (folder / f"{name}.js").write_text(f'evidence("{name}",JSON.parse({text}))\n', "utf-8")
