"""The reviews' columns that have no role: items' names, and an account of the rest."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from diatom.corpus import dates, labels, roles
from diatom.corpus.column_names import REPLY_WORDS
from diatom.corpus.columns import Column
from diatom.corpus.groups import list_group_candidates
from diatom.corpus.headers import FIGURES
from diatom.corpus.tables import Table
from diatom.corpus.text_fields import TEXT_ROLES

_ONE_NAME_EACH = 0.9  # the share of items with a single name, in a column of items' names
_ANSWERS = {"yes", "no", "true", "false"}
_MAX_LISTED_COLUMN_COUNT = 12
_ROLE_DESCRIPTIONS = {
    "review_id": "The review's id",
    "text": "The review's text",
    "title": "The review's title, at the start of its text",
    "pros": "Part of the review's text, under Pros",
    "cons": "Part of the review's text, under Cons",
    "reply": "Left out: a reply, which is not the reviewer's opinion",
    "split": "The split",
    "item_id": "The item",
    "item_name": "The item's name",
    "user_id": "The user's key. A name or an address is stored only as a pseudonym.",
    "rating": "The rating",
    "label": "The sentiment label",
    "date": "The date",
}


def item_name(table: Table) -> Column | None:
    """The column that names the item beside its id, if there is one."""
    item_names = f"{roles.ANY_ITEM_NAME}|{roles.CONTAINER_NAME}"
    for pattern, must_repeat in ((item_names, False), ("itemname|name|title", True)):
        for column in _flat(table.unused):
            if re.fullmatch(pattern, column.key) and roles.holds_words(column):
                pairs = pd.DataFrame({"id": table.rows["item_id"], "name": column.values}).dropna()
                by_item = pairs.groupby("id")["name"]
                # A plain name or title may be the reviewer's: only an item's several rows tell.
                counts = by_item.nunique()[by_item.size() > must_repeat]
                is_distinct = 2 * pairs["name"].nunique() >= pairs["id"].nunique()
                if is_distinct and (counts == 1).mean() >= _ONE_NAME_EACH:
                    return column
    return None


def describe_columns(table: Table, groups: Mapping[str, Column]) -> list[dict[str, str]]:
    """Return each input column's name and what became of it, in input order. No cell is quoted."""
    candidates, descriptions = list_group_candidates(table), []
    item = _get_item_column(table)
    for number, column in enumerate(table.all_columns, 1):
        uses = [
            _ROLE_DESCRIPTIONS[role]
            for role, name in table.columns.items()
            if column in table.used and f"+{column.name}+" in f"+{name}+"
        ]
        if column in groups.values():
            uses.append("A group")
        is_empty = column.is_flat and labels.is_blank(column.values)
        if not uses and not (column.is_synthetic or (is_empty and not column.name)):
            reason = "empty" if is_empty else _explain_omission(column, item, column in candidates)
            uses = [f"Left out: {reason}"]
        if uses:
            descriptions.append(
                {"column": column.name or f"(column {number})", "use": ". ".join(uses)}
            )
    return descriptions


def _explain_omission(column: Column, item: Column | None, is_group_candidate: bool) -> str:
    if not column.is_flat:
        return "lists or objects"
    if column.key in ("label", "sentiment", "polarity") and not is_group_candidate:
        return "the ratings give the labels"
    if re.search(REPLY_WORDS, column.key) and re.search("repl|owner|developer", column.key):
        return "about a reply"
    if is_group_candidate:
        return "not chosen as a group"
    if roles.holds_dates(column) and _looks_like_dates(column):
        return "dates that are not used"
    if roles.holds_numbers(column):
        return "the item's average" if roles.is_item_average(column, item) else "numbers"
    if column.values.nunique() == 1:
        return "the same in every row"
    return "further text" if roles.reads_as_reviews(column) else "too many different values"


def list_group_notes(table: Table, groups: Mapping[str, Column]) -> list[str]:
    """Return a note on the columns that could be groups but are not, with the option for that."""
    candidates = [c for c in list_group_candidates(table) if c not in groups.values()]
    if not (candidates := [c for c in candidates if _repeats(c) and not c.is_synthetic]):
        return []
    names = ", ".join(repr(column.name) for column in candidates[:_MAX_LISTED_COLUMN_COUNT])
    if (more_count := len(candidates) - _MAX_LISTED_COLUMN_COUNT) > 0:
        names += f" and {more_count:,} more"
    example = ",".join(c.name.replace(",", "") for c in [*groups.values(), candidates[0]])
    return [
        f"Not used as groups, since they may be personal and a group's values are shown: {names}. "
        f"Name the groups with the option by, as in {example}."
    ]


def notes(table: Table, settled: Collection[str]) -> list[str]:
    """A sentence for each kind of column that looks useful and is not used.

    The roles in `settled` were the user's own choice.
    """
    has_item, unused = "item_id" in table.columns, _flat(table.unused)
    kinds = {
        "item_id": ("the item", [c for c in unused if _looks_like_items(c, has_item)]),
    }
    if "date" not in table.columns:
        kinds["date"] = ("a date", list(filter(_looks_like_dates, unused)))
    if not {"label", "rating"} & table.columns.keys():
        kinds["label"] = ("sentiment labels", list(filter(_looks_like_labels, unused)))
    found = []
    for role, (what, columns) in kinds.items():
        if columns and role not in settled:
            names = " and ".join(repr(column.name) for column in columns)
            subject = f"column {names} looks" if len(columns) == 1 else f"columns {names} each look"
            found.append(
                f"The {subject} like {what}, and went unused. Name the one you want with the "
                f"option columns, as in {role}={columns[0].name}."
            )
    for column in unused:
        if _looks_like_ratings(column) and "rating" not in {*table.columns, *settled}:
            if roles.is_item_average(column, _get_item_column(table)):
                reason = "it is the same for all the reviews of an item, as an average is"
            elif roles.holds_stars(column):
                reason = "another column is as likely"
            else:
                reason = "it does not clearly hold five stars or ten points"
            found.append(
                f"The column {column.name!r} is not taken for the rating, since {reason}. Take it "
                f"with the option columns, as in rating={column.name}."
            )
        elif _is_outranked_rating(column, table) and "rating" not in settled:
            found.append(
                f"The column {column.name!r} looks like an item's average, so the rating is "
                f"{table.columns['rating']!r}. Change that with the option columns, as in "
                f"rating={column.name}."
            )
        if "text" not in settled and (role := _find_text_role(column)) and role not in settled:
            parts = [table.columns[part] for part in TEXT_ROLES if part in table.columns]
            choice = "+".join([*parts, column.name]) if role == "text" else column.name
            found.append(
                f"The column {column.name!r} is not part of the text. Add it with the option "
                f"columns, as in {role}={choice}."
            )
    return found


def _is_outranked_rating(column: Column, table: Table) -> bool:
    has_rating_name = roles.REVIEW_ROLES["rating"].step(column.key) == 0
    return "rating" in table.columns and has_rating_name and roles.holds_numbers(column)


def _get_item_column(table: Table) -> Column | None:
    return next((c for c in table.used if c.name == table.columns.get("item_id")), None)


def _flat(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.is_usable and not column.is_synthetic]


def _find_text_role(column: Column) -> str:
    """Return the role in the review's text that an unused column may have, or ""."""
    for role in ("pros", "cons", "title"):
        if roles.REVIEW_ROLES[role].step(column.key) is not None and roles.holds_words(column):
            return "" if role == "title" and _repeats(column) else role
    return "text" if roles.reads_as_reviews(column) else ""


def _repeats(column: Column) -> bool:
    return 2 * column.values.nunique() <= column.values.count()


def _looks_like_items(column: Column, has_item: bool) -> bool:
    if re.fullmatch(f"{roles.OTHER_ITEM_ID}|{roles.ANY_ITEM_NAME}", column.key):
        return roles.holds_items(column)
    is_vague = re.fullmatch(
        r"id|title|name|(?!user|review|author|customer|un)\w+(name|id)", column.key
    )
    return bool(is_vague) and not has_item and _repeats(column)


def _is_signs(column: Column) -> bool:
    return set(column.sample) == {"-1", "1"}


def _looks_like_ratings(column: Column) -> bool:
    """It has a rating's name, or it has a text's name, such as reviews, and holds stars."""
    rating, text = (roles.REVIEW_ROLES[role].step(column.key) for role in ("rating", "text"))
    if text is not None:
        return roles.holds_stars(column) if rating is None else roles.holds_numbers(column)
    return rating is not None and not _is_signs(column)


def _looks_like_labels(column: Column) -> bool:
    """Words such as fresh and rotten. A yes or a no may answer any question."""
    words = {labels.label_key(cell) for cell in column.sample if not labels.is_gap(cell)}
    is_verdicts = len(words - _ANSWERS) > 1 and None not in map(labels.strength, words)
    return is_verdicts or _is_signs(column)


def _looks_like_dates(column: Column) -> bool:
    is_named = re.search(r"(?<!up)(?<!candi)date|timestamp", column.key)
    if column.share(lambda cell: FIGURES.fullmatch(cell) and cell.replace(".", "").isdigit()):
        return bool(is_named or "time" in column.key) and roles.holds_dates(column)
    return bool(is_named) or (column.share(dates.is_date) > 0.5 and "version" not in column.key)
