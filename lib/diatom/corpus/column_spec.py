"""Assigning a table's columns to roles, by name and by content."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from diatom.corpus import ratings
from diatom.corpus.column_names import MAX_NAME_LENGTH, list_name_keys, normalize_name
from diatom.corpus.columns import Column, Role, is_question, named
from diatom.corpus.headers import FIGURES, Known, Rank
from diatom.corpus.labels import strength
from diatom.errors import DiatomError

_MOST_RATED = 0.8  # with this share of ratings, a column is no prose, whatever its name
_MOST_SHOWN = 12  # columns listed in a message
_QUESTION_CODE = re.compile(r" \(Q\w+\)$")


@dataclass(frozen=True)
class ColumnSpec:
    """The roles to fill, and the user's `chosen` column (or None) for some of them.

    `option` is what messages call that choice. A caller with no such option gives a `hint`.
    """

    roles: Mapping[str, Role]
    chosen: Mapping[str, str | None] = field(default_factory=dict)
    option: str = "columns"
    hint: str = ""

    def remedy(self, role: str, column: str, verb: str = "Name one") -> str:
        return self.hint or f"{verb} with the option {self.option}, as in {role}={column}."

    @property
    def required_role(self) -> str:
        return next(role for role, spec in self.roles.items() if spec.required)

    @cached_property
    def known(self) -> Known:
        """Ranks a name, to find the header."""
        chosen = {
            normalize_name(part): Rank.CHOSEN if self.roles[role].required else Rank.OPTIONAL
            for role, name in self.chosen.items()
            if name
            for part in (name, *name.split("+"))
        }

        @lru_cache(maxsize=2**12)
        def rank_key(key: str) -> Rank:
            ranks = [chosen.get(key, Rank.UNKNOWN)]
            for role in self.roles.values():
                step = role.step(key)
                if role.replaces:  # its other names, such as "positive", are also values
                    ranks.append(Rank.NAME if step == 0 else Rank.UNKNOWN)
                elif step is not None:
                    ranked = {0: Rank.NAME, 1: Rank.FALLBACK}.get(step, Rank.GUESS)
                    ranks.append(ranked if role.required else Rank.OPTIONAL)
            return max(ranks) if key else Rank.UNKNOWN

        return lambda cell: max(map(rank_key, list_name_keys(str(cell)[:MAX_NAME_LENGTH])))

    def assign(self, columns: list[Column], source: str) -> dict[str, list[Column]]:
        """Return the columns for each role that has any."""
        found = {role: named(name, columns, source) for role, name in self.chosen.items() if name}
        has_header = self._has_header(columns)
        has_tokens = any(column.has_tokens for column in columns)
        for role, spec in sorted(self.roles.items(), key=lambda pair: _get_search_order(pair[1])):
            if any(self.roles[other].replaces == role for other in found):
                spec = replace(spec, required=False)
            is_excluded = spec.part_of and (spec.part_of in self.chosen or has_tokens)
            if role not in self.chosen and not is_excluded:
                taken = [column for group in found.values() for column in group]
                free = [column for column in columns if column not in taken]
                if len(matches := _find_matches(spec, free, found, has_header)) > 1:
                    raise DiatomError(self._describe_ambiguity(role, matches, source))
                if matches := matches or _find_components(spec, free):
                    found[role] = matches
            if spec.required and role not in found:
                raise DiatomError(self._missing(role, columns, source))
        return {role: found[role] for role in self.roles if role in found}

    def find_required_candidates(self, columns: list[Column]) -> list[Column]:
        """Return the columns that could fill the required role, or a role that replaces it."""
        has_header, required_role = self._has_header(columns), self.required_role
        specs = (s for role, s in self.roles.items() if required_role in (role, s.replaces))
        return [column for s in specs for column in _find_matches(s, columns, {}, has_header)]

    def _has_header(self, columns: list[Column]) -> bool:
        """A header with no known name may be a first review, which may also ask a question."""
        names = [column.name for column in columns]
        has_values = any(FIGURES.fullmatch(name) or strength(name) is not None for name in names)
        is_survey = (len(names) > 1 and not has_values) or any(map(_QUESTION_CODE.search, names))
        return any(map(self.known, names)) or (is_survey and any(map(is_question, names)))

    def _describe_ambiguity(self, role: str, matches: list[Column], source: str) -> str:
        both = " and ".join(repr(column.name) for column in matches[:_MOST_SHOWN])
        cause = f"{source}: the columns {both} could each be the {role}."
        best = max(matches, key=lambda column: column.mean_words)
        if sum(column.name == best.name for column in matches) > 1:
            return f"{cause} Rename one of them."
        is_flat = all(column.is_flat for column in matches)
        if is_flat and np.sum([c.values.notna() for c in matches], axis=0).max() == 1:
            joined = "+".join(column.name for column in matches)
            return f"{cause} No row has both. {self.remedy(role, joined, 'Join them')}"
        if role == "text" and not self.hint:
            cause += " Names joined by + are read as one text."
        return f"{cause} {self.remedy(role, best.name)}"

    def _missing(self, role: str, columns: list[Column], source: str) -> str:
        shown = ", ".join(repr(column.name[:40]) for column in columns[:_MOST_SHOWN]) or "none"
        cause = f"{source} has no column for the {role} (its columns: {shown})."
        best = max(columns, key=lambda column: column.mean_words, default=None)
        is_data = not any(self.known(column.name) for column in columns) and any(
            FIGURES.fullmatch(column.name) or re.search(r"\w \w.*[.!]$", column.name)
            for column in columns
        )
        if self.hint or (best and best.name and not is_data):
            return f"{cause} {self.remedy(role, best.name if best else '')}"
        return f"{cause} Add a first line that names the columns, and call one {role}."


def _get_search_order(spec: Role) -> int:
    """Roles that can replace the text are found before it, and its other parts after the item."""
    return 0 if spec.replaces else 2 if spec.part_of else 1


def _find_matches(
    role: Role, columns: list[Column], found: Mapping[str, list[Column]], has_header: bool
) -> list[Column]:
    item = next(iter(found.get("item_id", ())), None)
    fallback: list[Column] = []
    for candidates in _iter_candidates(role, columns, role.unless not in found, has_header):
        accepted = [column for column in candidates if role.accepts(column, item)]
        if preferred := [column for column in accepted if role.prefers(column, item)]:
            return preferred
        fallback = fallback or accepted
    return fallback


def _iter_candidates(
    role: Role, columns: list[Column], may_guess: bool, has_header: bool
) -> Iterator[list[Column]]:
    """Yield the columns that each of the role's steps finds."""
    by_step: dict[tuple[int, int], list[Column]] = {}
    for column in columns:
        for depth, key in enumerate(list_name_keys(column.name)):
            if (step := role.step(key)) is not None:
                by_step.setdefault((depth, step), []).append(column)
                break
    names = by_step.get((0, 0), [])
    for (depth, step), matches in sorted(by_step.items()):
        is_guess = step > 1 or depth > 0
        if is_guess and not may_guess:
            continue
        if matches is not names or role.required or role.resembles or role.part_of:
            matches = [column for column in matches if column.is_flat and role.fits(column)]
        if is_guess and len(matches) > 1 and not (role.required or role.resembles):
            return
        yield matches
    if role.resembles and has_header:
        yield [column for column in names if column.share(ratings.parse_cell) < _MOST_RATED]
        yield [column for column in columns if role.resembles(column)]
    if role.required:
        yield names
        last = [
            c for c in columns if role.last_resort(c) and (has_header or not is_question(c.name))
        ]
        for matches in (*(by_step[position] for position in sorted(by_step)), last):
            yield [column for column in matches if column.share(FIGURES.fullmatch) < 1]


def _find_components(role: Role, columns: list[Column]) -> list[Column]:
    components = []
    for pattern in role.components:
        matches = [column for column in columns if re.fullmatch(pattern, column.key)]
        if len(matches) != 1 or not matches[0].is_usable:
            break
        components += matches
    return components if len(components) > 1 else []
