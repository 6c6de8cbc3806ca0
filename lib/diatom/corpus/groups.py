"""Choosing the columns by which reviews are grouped.

Only a column of a known harmless kind is a group by default, since a group's values are shown.
"""

import re
from collections.abc import Sequence

from diatom.corpus import labels, roles
from diatom.corpus.column_names import CONTAINER_PREFIX, ITEM_WORDS, list_name_keys
from diatom.corpus.columns import Column, named
from diatom.corpus.privacy import has_contact
from diatom.corpus.tables import Table

# A harmless name consists of these words alone, and has a kind among them. So "Store Name" and
# "Reviewer Country" are harmless, and "Store Manager" and "Blood Type" are not.
_NUMBERED_KINDS = "version|build|release|year|season|edition|store|shop|branch|outlet"
_KINDS = (
    rf"{_NUMBERED_KINDS}|country|territory|storefront|region|state|province|city|location|site|"
    r"market|marketplace|language|lang|locale|platform|device|os|browser|channel|source|"
    r"variation|variant|brand|model|size|colou?r|format|genre|style|category|subcategory|type|"
    r"class|department|division|segment|plan|tier|cabin|route|verified|tags?|topic|theme|labels?|"
    r"quarter|month|priority|operatingsystem"
)
_QUALIFIERS = (
    r"name|code|id|number|no|iso|of|is|the|which|what|did|do|you|your|use|visit|visited|main|"
    r"reviews?|reviewer|user|customer|consumer|author|feedback|ticket|issue|support|purchase|"
    r"buyer|order|sales|payment|delivery|service|subscription|distribution|seat|room|trip|travel|"
    r"travell?er|stay|created|android|ios|attributes|data|meta|metadata|verification|im|"
    rf"usercomment|comments|{CONTAINER_PREFIX}"
)
_HARMLESS_NAME = re.compile(rf"(?:{_KINDS}|{ITEM_WORDS}|{_QUALIFIERS})+")
_KIND_AT_END = re.compile(
    rf"(?:{_KINDS}|{ITEM_WORDS})(?:name|code|id|number|no|iso|purchase|buyer|of\w+|d(?:id|o)you\w+)?$"
)
_MAX_KEY_LENGTH = 50
_LINK_OR_STREET = re.compile(r"^@|https?://|^\d+ \w+ \w")
_MAX_VALUE_COUNT = 250
_SMALL_ROW_COUNT = 20  # too few rows to expect a group's values to repeat
_MAX_MEAN_WORD_COUNT = 5


def select_groups(table: Table, by: Sequence[str] | None) -> dict[str, Column]:
    """Return the columns named in `by`, or else the harmless ones, by their names in the corpus."""
    if by is None:
        columns = list(filter(_is_harmless, list_group_candidates(table)))
    else:
        columns = [c for name in by for c in named(name, table.used + table.unused, table.name)]
    groups = {}
    for column in columns:
        column.check("group")
        is_reserved = column.name in (*roles.STORED_ROLES, "empty")
        is_own_role = table.columns.get(column.name) == column.name
        groups[f"{column.name} group" if is_reserved and not is_own_role else column.name] = column
    return groups


def list_group_candidates(table: Table) -> list[Column]:
    """Return the unused columns whose values could be groups: short, few and repeated."""
    return [column for column in table.unused if column.is_usable and _is_categorical(column)]


def _is_categorical(column: Column) -> bool:
    if column.mean_words > _MAX_MEAN_WORD_COUNT:
        return False
    is_numbered = re.search(_NUMBERED_KINDS, column.key) and _is_harmless_name(column.name)
    if not is_numbered and (roles.holds_numbers(column) or roles.holds_dates(column)):
        return False
    max_count = min(_MAX_VALUE_COUNT, max(column.values.count() // 2, _SMALL_ROW_COUNT))
    values = column.values.dropna().unique()[: 2 * max_count]
    return 1 < sum(not labels.is_gap(value) for value in values) <= max_count


def _is_harmless(column: Column) -> bool:
    values = column.values.dropna().unique()
    return _is_harmless_name(column.name) and not any(
        _LINK_OR_STREET.search(value) or has_contact(value) for value in values
    )


def _is_harmless_name(name: str) -> bool:
    # The second key is that of a path without its value wrapper, as in "version.label".
    key = list_name_keys(name)[name.endswith((".label", ".value")) and " " not in name]
    is_short = len(key) <= _MAX_KEY_LENGTH
    return bool(is_short and _HARMLESS_NAME.fullmatch(key) and _KIND_AT_END.search(key))
