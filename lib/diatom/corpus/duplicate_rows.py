"""Finding rows that repeat an earlier row in every column, as overlapping pages of a scrape do."""

import re

import numpy as np
import pandas as pd

from diatom.corpus.column_names import PERSON_WORDS
from diatom.corpus.tables import Table

_AUTHOR_KEY = re.compile(rf"({PERSON_WORDS})(id|name|nickname|displayname)?|(nick|profile)name")
_FORMAT_DIFFERENCES = re.compile(r"\r|(?<=\d)(?:\.0+|[ T]00:00:00)$")
_OPENING_LENGTH = 20  # characters of a text that select the rows to compare in full
_INDEX_KEY = re.compile(r"(unnamed\d+|index)?")  # the row number that pandas writes


def find_duplicate_rows(table: Table) -> np.ndarray:
    """Return a mask of the rows that are copies of an earlier review.

    Equal rows are one review only if they have a review id, or an author and a date. Otherwise
    they may be two people's "Great", which stay two reviews.
    """
    rows, columns = table.rows, table.used + table.unused
    is_identified = np.zeros(len(rows), bool)
    if "date" in rows:
        authors = [c.values for c in columns if c.is_usable and _AUTHOR_KEY.fullmatch(c.key)]
        for author_ids in [*authors, *([rows["user_id"]] if "user_id" in rows else [])]:
            is_identified |= author_ids.notna().to_numpy() & rows["date"].notna().to_numpy()
    if "review_id" in table.columns:
        is_identified |= rows["review_id"].notna().to_numpy()
    is_duplicate = np.zeros(len(rows), bool)
    if is_identified.any():
        opening = rows["text"].str.slice(0, _OPENING_LENGTH).str.strip()
        identity = rows.filter(["review_id", "user_id"]).assign(opening=opening)
        indices = np.flatnonzero(is_identified & identity.duplicated(keep=False).to_numpy())
        compared = (c for c in columns if not (c.is_synthetic or _INDEX_KEY.fullmatch(c.key)))
        cells = [_normalize_cells(column.cells.iloc[indices]) for column in compared]
        is_duplicate[indices] = pd.DataFrame(dict(enumerate(cells))).duplicated()
    return is_duplicate


def _normalize_cells(cells: pd.Series) -> np.ndarray:
    """Return `cells` as text, without the differences between a CSV file and a workbook."""
    texts = cells.astype(object).where(cells.notna(), "").map(str).astype(object)
    return texts.map(lambda text: _FORMAT_DIFFERENCES.sub("", text.strip())).to_numpy()


def number_repeated_ids(rows: pd.DataFrame) -> pd.Series:
    """Return the review ids, with " (2)" and so on after those of a review's further rows.

    Such rows differ only in a column such as a tag. An id of two different reviews stays repeated.
    """
    ids = rows["review_id"]
    if ids.is_unique:
        return ids
    columns = list(rows.columns.intersection(["review_id", "text", "user_id", "date", "rating"]))
    numbers = rows.groupby(columns, dropna=False, sort=False).cumcount() + 1
    return ids.mask(numbers > 1, ids.astype(str) + " (" + numbers.astype(str) + ")")


def strip_id_numbers(reviews: pd.DataFrame) -> pd.Series:
    """Return the review ids as they were before `number_repeated_ids`."""
    return reviews["review_id"].str.replace(r" \(\d+\)$", "", regex=True)
