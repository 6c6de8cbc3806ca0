"""Joining a review's title, body, pros and cons into one text in which each keeps its side."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from diatom.corpus.columns import Column
from diatom.corpus.formats import TEXT
from diatom.corpus.roles import REVIEW_ROLES

#: The roles that make up a review's text, in order.
TEXT_ROLES = ("title", "text", "pros", "cons")
_HEADINGS = {"pros": "Pros: ", "cons": "Cons: "}
# What a site or a reviewer writes in a field that has no content.
_EMPTY = r"n/?a|nan|null|there are no comments available for this review"
_NO_ANSWER = (
    r"(?:no (?:positive|negative|pro|con|comment|complaint)s?|nil|none|nothing)"
    r"(?:,? (?:really|at all|so far|much|in particular|to (?:report|add|say|mention)"
    r"|yet|(?:that )?(?:i can think of|comes to mind)))?"
)
_PLACEHOLDERS = {
    role: re.compile(rf"\W*(?:{pattern})\W*|[\s./?–—-]*", re.IGNORECASE)
    for role, pattern in {
        "title": rf"{_EMPTY}|(?:one|two|three|four|five) stars?",
        "text": _EMPTY,
        "pros": rf"{_EMPTY}|{_NO_ANSWER}",
        "cons": rf"{_EMPTY}|{_NO_ANSWER}",
    }.items()
}
_MAX_PLACEHOLDER_LENGTH = 60


def join_text_fields(columns_by_role: Mapping[str, Sequence[Column]]) -> pd.Series:
    """Return the text of each review, from the columns of its `TEXT_ROLES`."""
    fields = [(role, column) for role in TEXT_ROLES for column in columns_by_role.get(role, ())]
    if len(fields) == 1:
        role, column = fields[0]
        # A form's only question, such as "What could we improve?", gets answers of either side.
        if role == "text" or REVIEW_ROLES[role].step(column.key) != 0:
            return column.texts
    roles = [_infer_side(column) or role if role == "text" else role for role, column in fields]
    rows = zip(*(column.texts.tolist() for _, column in fields), strict=True)
    return pd.Series([_join_row(roles, cells) for cells in rows], dtype=TEXT)


def _infer_side(column: Column) -> str | None:
    """Return the role of a column of pros or cons that the user named as part of the text."""
    return next(
        (role for role in _HEADINGS if REVIEW_ROLES[role].step(column.key) is not None), None
    )


def _join_row(roles: Sequence[str], cells: Sequence[str]) -> str:
    parts = [
        (role, text)
        for role, cell in zip(roles, cells, strict=True)
        if len(text := cell.strip()) > _MAX_PLACEHOLDER_LENGTH
        or not _PLACEHOLDERS[role].fullmatch(text)
    ]
    parts.sort(key=lambda part: part[0] in _HEADINGS)  # a heading holds until the next one
    if len(parts) > 1 and parts[0][0] == "title" and _is_excerpt(parts[0][1], parts[1][1]):
        del parts[0]
    joined, previous_role = "", ""
    for role, text in parts:
        line = _HEADINGS.get(role, "") + text
        # After one newline, a lower-case letter would continue the previous sentence.
        is_paragraph = role == previous_role == "text" or line[0].islower()
        joined += ("\n\n" if is_paragraph else "\n") * bool(joined) + line
        previous_role = role
    return joined


def _is_excerpt(title: str, body: str) -> bool:
    """Return whether `title` is the start of `body`, as sites generate a missing title."""
    stem = title.rstrip("…. ")
    ends_at_boundary = not body[len(stem) : len(stem) + 1].isalnum()
    return body.startswith(stem) and (ends_at_boundary or title.endswith(("…", "...")))
