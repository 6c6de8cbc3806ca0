"""A user's tables, checked and put in the shape that a corpus holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from diatom.corpus import dates, extras, labels, privacy, ratings
from diatom.corpus.column_names import normalize_name
from diatom.corpus.duplicate_rows import find_duplicate_rows, number_repeated_ids
from diatom.corpus.groups import select_groups
from diatom.corpus.merging import format_row_location
from diatom.corpus.review_dates import convert_dates, parse_export_date
from diatom.corpus.roles import ITEM_ROLES, PLOT_ROLES, REVIEW_ROLES, holds_numbers
from diatom.corpus.tables import Source, Table, read_table
from diatom.errors import DiatomError, suggest


@dataclass(frozen=True)
class Reviews:
    """rows: the roles and the `groups`. has_tokens: the texts were token lists.

    column_uses: what became of each input column. The other fields are as in `Table`.
    """

    rows: pd.DataFrame
    columns: dict[str, str]
    name: str
    labels: labels.Labels
    groups: list[str]
    notes: list[str]
    has_tokens: bool
    column_uses: list[dict[str, str]]


def review_ids(rows: pd.DataFrame, before: int = 0) -> pd.Series:
    """Each row's own id, or else one from its place in the file, after `before` earlier rows."""
    numbers = pd.Series(np.arange(1, len(rows) + 1) + before, rows.index).astype(str)
    if "review_id" not in rows:
        return numbers
    return privacy.pseudonymize_email_addresses(rows["review_id"]).fillna("row-" + numbers)


def read_reviews(
    source: Source,
    columns: Mapping[str, str | None] | None = None,
    rating_thresholds: Sequence[float] | None = None,
    label_order: Sequence[str] | None = None,
    encoding: str = "utf-8-sig",
    date_order: str | None = None,
    by: str | Sequence[str] | None = None,
    export_date: str | datetime | None = None,
) -> Reviews:
    """The options are those of `Corpus.read`."""
    if date_order and date_order not in dates.ORDERS:
        raise DiatomError(f"date_order cannot be {date_order!r}. {suggest('', dates.ORDERS)}")
    columns, roles, export_date = columns or {}, REVIEW_ROLES, parse_export_date(export_date)
    if rating_thresholds is not None:  # the scale is then the user's own
        roles = roles | {"rating": replace(roles["rating"], fits=holds_numbers)}
    table = read_table(source, roles, columns, encoding)
    rows = table.rows
    for role in ("item_id", "item_name", "user_id", "rating", "label", "date"):
        if role in rows and labels.is_blank(rows[role]):
            del rows[role], table.columns[role]
    is_duplicate = find_duplicate_rows(table)
    rows["review_id"] = review_ids(rows)
    if "label" not in columns and label_order is None and _holds_categories(table):
        _release_role(table, "label")
    found = _label(table, rating_thresholds, label_order)
    if "date" in rows:
        convert_dates(table, date_order, export_date, is_required="date" in columns)
    if "user_id" in rows:
        rows["user_id"] = privacy.pseudonymize_user_ids(rows["user_id"])
    if "item_id" in rows and "item_name" not in columns and (names := extras.item_name(table)):
        rows["item_name"], table.columns["item_name"] = names.values, names.name
        table.unused.remove(names)
        table.used.append(names)
    groups = select_groups(table, [by] if isinstance(by, str) else by)
    notes = table.notes + extras.notes(table, columns.keys())
    if by is None:
        notes += extras.list_group_notes(table, groups)
    for name, column in groups.items():
        if name not in rows:
            rows[name] = labels.one_spelling(column.values)
    if is_duplicate.any():
        rows = rows[~is_duplicate]
        notes.append(
            f"{table.name}: left out the rows that repeat an earlier row in every column "
            f"({is_duplicate.sum():,}), so each review counts once."
        )
    rows["review_id"] = number_repeated_ids(rows)
    _check_review_ids(rows["review_id"], table.name)
    rows = rows.drop(columns="reply", errors="ignore").reset_index(drop=True)
    has_tokens = any(column.has_tokens for column in table.used)
    column_uses = extras.describe_columns(table, groups)
    notes = list(map(privacy.mask_contacts, dict.fromkeys(notes)))
    return Reviews(
        rows, table.columns, str(table.name), found, list(groups), notes, has_tokens, column_uses
    )


def _check_review_ids(ids: pd.Series, source_name: str) -> None:
    if len(repeated := ids[ids.duplicated()]):
        raise DiatomError(
            f"{format_row_location(source_name, repeated.index[0])}: the review id "
            f"{repeated.iloc[0]!r} is used twice. Make the ids distinct, or "
            "have the rows numbered with the option columns, as in review_id=."
        )


def _holds_categories(table: Table) -> bool:
    """Return whether a column called label, beside ratings, has classes that name no sentiment."""
    if "rating" not in table.rows or normalize_name(table.columns.get("label", "")) != "label":
        return False
    counts = table.rows["label"].value_counts()
    counts = counts[[not labels.is_gap(label) for label in counts.index]]
    is_sentiment = [labels.is_number(c) or labels.strength(c) is not None for c in counts.index]
    return 2 * counts[is_sentiment].sum() < counts.sum()


def _release_role(table: Table, role: str) -> None:
    """Move the column of `role` to the unused columns."""
    name = table.columns.pop(role)
    del table.rows[role]
    column = next(column for column in table.used if column.name == name)
    table.used.remove(column)
    table.unused.append(column)


def _label(
    table: Table, thresholds: Sequence[float] | None, order: Sequence[str] | None
) -> labels.Labels:
    """Turn the ratings into numbers, and give the rows their labels."""
    rows, rated = table.rows, None
    if "rating" in rows:
        rated = ratings.parse(rows["rating"], table.columns["rating"], table.name)
        ratings.check_unread(rated, thresholds is not None, table.name, table.notes)
        if thresholds is None:
            rated = ratings.without_zeros(rated, table.name, table.notes)
        rows["rating"] = rated.values
    if "label" in rows and thresholds is None:
        column = table.columns["label"]
        found = labels.from_column(rows["label"], rows.get("rating"), order, column, table.name)
    elif rated and rated.values.notna().any():
        found = ratings.to_labels(rated, thresholds, table.name)
    elif thresholds is not None:
        raise DiatomError(f"rating_thresholds needs a rating column, and {table.name} has none.")
    else:
        return labels.Labels(pd.Series(), {}, "There are no labels and no ratings.")
    rows["label"] = found.values
    return found


def read_items(source: Source, encoding: str = "utf-8-sig") -> pd.DataFrame:
    """Each item's title and genre, by id, from a table in which an item may have many rows."""
    hint = "Call the columns item_id, name and genre."
    table = read_table(source, ITEM_ROLES, encoding=encoding, hint=hint)
    if len(table.columns) < 2:
        raise DiatomError(f"{table.name} has no column called name or genre. Add one.")
    if "genre" in table.rows:
        table.rows["genre"] = labels.one_spelling(table.rows["genre"])
    by_item = table.rows.groupby("item_id")
    # What differs between an item's rows, as a review's own title does, is not the item's.
    return by_item.first().where(by_item.nunique() == 1).reindex(columns=["title", "genre"])


def read_plots(
    source: Source, columns: Mapping[str, str | None], encoding: str, item_column: str = ""
) -> Table:
    """A row for each item, and one for each plot that names no item.

    `item_column` is the reviews' name for the item, which the plots may use too.
    """
    roles = dict(PLOT_ROLES)
    if item_column and roles["title"].step(normalize_name(item_column)) is None:
        roles["item_id"] = replace(
            roles["item_id"], guesses=[re.escape(normalize_name(item_column))]
        )
    table = read_table(source, roles, columns, encoding, option="plot_columns")
    rows = table.rows.reindex(columns=list(PLOT_ROLES)).astype(object)
    if "item_id" not in table.columns:
        rows["item_id"] = rows["title"]
    # Several summaries of one item are read as one long plot.
    named = rows["item_id"].notna()
    item = np.where(named, pd.factorize(rows["item_id"])[0], len(rows) + np.arange(len(rows)))
    merged = rows.groupby(item).agg(
        {
            "item_id": "first",
            "title": "first",
            "plot": lambda plots: "\n".join(dict.fromkeys(plots)),
        }
    )
    return replace(table, name=str(table.name), rows=merged.reset_index(drop=True))
