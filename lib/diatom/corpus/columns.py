"""A table's columns, and the description of a role that a column can have."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus.column_names import MAX_NAME_LENGTH, list_name_keys, normalize_name
from diatom.corpus.files import LONGEST_TEXT
from diatom.corpus.formats import TEXT
from diatom.corpus.headers import FIGURES
from diatom.corpus.merging import format_row_location
from diatom.errors import DiatomError, suggest

NESTED = list | dict | np.ndarray
_SAMPLE = 200  # cells enough to tell what kind of thing a column holds
_QUESTION = re.compile(
    r"(?i)\?|^(?:\w{1,4}[.:)] )?(?:(?:what|why|how|please|describe) \w+ |tell us|your thoughts)"
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column as the file has it. `source` is what messages call the file.

    has_tokens: the cells were token lists, and are now texts with a space between the tokens.
    is_synthetic: the input has no such column. It names each row's file or sheet.
    """

    name: str
    cells: pd.Series
    source: str
    has_tokens: bool = False
    is_synthetic: bool = False

    @property
    def key(self) -> str:
        return normalize_name(self.name)

    @property
    def is_usable(self) -> bool:
        """Whether the column has a name, and single values in some cells."""
        return bool(self.name and self.sample) and self.is_flat

    @cached_property
    def sample(self) -> list[str]:
        """Filled cells from all over the column. Empty if they are not single values."""
        filled = self.cells[self.cells.notna().to_numpy()]
        if isinstance(filled.dtype, pd.StringDtype):
            filled = filled[(filled != "").to_numpy()]
        picked = filled.iloc[:: max(len(filled) // _SAMPLE, 1)].tolist()
        if any(isinstance(cell, NESTED | bytes) for cell in picked):
            return []
        return [text for cell in picked if (text := self._text(cell).strip())]

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the filled cells that pass `test`."""
        return sum(bool(test(cell)) for cell in self.sample) / max(len(self.sample), 1)

    @property
    def mean_words(self) -> float:
        words = sum(len(cell.split()) for cell in self.sample if not FIGURES.fullmatch(cell))
        return words / max(len(self.sample), 1)

    @cached_property
    def is_flat(self) -> bool:
        """Whether each cell is one value, and none is a list or an object."""
        is_mixed = self.cells.dtype == object
        return not (is_mixed and any(isinstance(cell, NESTED | bytes) for cell in self.cells))

    @cached_property
    def texts(self) -> pd.Series:
        """Cells as text, so that the id 007 stays apart from 7, and 7 equals '7'. A gap is ""."""
        if isinstance(self.cells.dtype, pd.StringDtype) or self.cells.dtype.kind == "M":
            texts = pd.Series(self.cells.astype(TEXT).array)
        else:
            texts = pd.Series(list(map(self._text, self.cells.tolist())), dtype=TEXT)
        return texts.fillna("") if texts.hasnans else texts

    @cached_property
    def values(self) -> pd.Series:
        """Cells as text without the spaces around it. A gap is None."""
        cells = [cell.strip() or None for cell in self.texts.tolist()]
        # A column of whole numbers with a gap in it is saved by pandas as 7.0, 8.0.
        if "version" not in self.key and all(re.fullmatch(r"-?\d+\.0", c) for c in cells if c):
            cells = [cell and cell[:-2] for cell in cells]
        return pd.Series(cells, dtype=object)

    def check(self, role: str) -> None:
        """Refuse cells that cannot play `role`."""
        if not self.is_flat:
            cell = next(cell for cell in self.cells if isinstance(cell, NESTED | bytes))
            raise DiatomError(
                f"{self.source}: the column {self.name!r} holds a {type(cell).__name__} where the "
                f"{role} should be. Give one piece of text or one number a cell."
            )
        if (lengths := self.texts.str.len()).max() > LONGEST_TEXT:
            raise DiatomError(
                f"{format_row_location(self.source, lengths.argmax())}: the {role} has "
                f"{lengths.max():,.0f} characters, and the limit is {LONGEST_TEXT:,}. Shorten it, "
                "or split it into several rows."
            )

    @staticmethod
    def _text(cell: Any) -> str:
        if isinstance(cell, str):
            # Half of an emoji, as a cut-off JSON escape leaves, cannot be stored.
            return cell if cell.isascii() else cell.encode(errors="replace").decode()
        if pd.isna(cell):
            return ""
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


type Test = Callable[[Column], bool]
#: A test that also sees the item's column, if there is one.
type ContextTest = Callable[[Column, Column | None], bool]


@dataclass(frozen=True)
class Role:
    """How to know the column for a role. The first of these steps that finds one counts.

    names: the role's own names. Such a column is taken even if it does not pass `fits`, when no
        other column does; but one that holds ratings gives way to one that `resembles`.
    fallbacks: names that may mean something else, so the column must pass `fits`.
    guesses: patterns for a column's `key`, each a step, again with `fits`. Two matches for an
        optional role are no error, and neither is taken.
    resembles: a test for a column of any name.
    last_resort: a weaker such test, used only if nothing else fills a required role.
    components: patterns for columns that fill the role together. The first two are required.

    The steps up to `guesses` are repeated for the ends of nested fields' paths.

    accepts: a column that fails it is never taken. prefers: it is taken only if no other is.
    unless: an earlier role which, once found, makes guessing at this one needless.
    replaces: a required role that is optional once this one is found.
    part_of: a role whose column, if the user names it, turns off the search for this one.
    """

    names: str = ""
    fallbacks: str = ""
    required: bool = False
    guesses: Sequence[str] = ()
    fits: Test = lambda column: True
    resembles: Test | None = None
    last_resort: Test = lambda column: False
    components: Sequence[str] = ()
    accepts: ContextTest = lambda column, item: True
    prefers: ContextTest = lambda column, item: True
    unless: str = ""
    replaces: str = ""
    part_of: str = ""

    def step(self, name: str) -> int | None:
        """The step that matches a column's `key`: 0 for names, 1 for fallbacks, then guesses."""
        listed = [name in _keys(self.names), name in _keys(self.fallbacks)]
        matches = [*listed, *(bool(re.fullmatch(guess, name)) for guess in self.guesses)]
        return matches.index(True) if any(matches) else None


def named(name: str, columns: list[Column], source: str) -> list[Column]:
    """The column that a user calls `name`, or the several of a name such as Title+Body."""
    matches = [column for column in columns if column.name == name]
    if not matches and "+" in name.strip("+"):
        return [column for part in name.split("+") for column in named(part, columns, source)]
    key = normalize_name(name)
    matches = (
        matches
        or [column for column in columns if column.name.lower().endswith(f"({name.lower()})")]
        or [column for column in columns if column.key == key]
        or [column for column in columns if normalize_name(column.name.split(".")[-1]) == key]
        or [column for column in columns if column.key in list_name_keys(name)]
    )
    if not matches:
        names = [column.name for column in columns]
        raise DiatomError(f"{source} has no column {name!r}. {suggest(name, names)}")
    if len(matches) > 1:
        raise DiatomError(f"{source} has {len(matches)} columns called {name!r}. Rename one.")
    return matches


def is_question(name: str) -> bool:
    """Return whether a column's name is a survey question."""
    return bool(_QUESTION.search(name[:MAX_NAME_LENGTH]))


@cache
def _keys(names: str) -> set[str]:
    return set(map(normalize_name, names.split()))
