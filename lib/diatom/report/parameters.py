"""A notebook's parameters: what its cell declares, and whether given values fit."""

import ast
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Self, get_args, get_origin

from diatom.errors import DiatomError, suggest

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {int: "a whole number", float: "a number", str: "text", bool: "True or False"}
_COMMENT = re.compile(
    r"(?P<help>.*?)(?: \((?:at least (?P<least>\d+)|one of (?P<choices>.+)|"
    r"(?P<path>a path)(?:, or (?P<words>.+))?)\))?(?:; (?:0|-1|empty) for (?P<default>.*))?"
)


@dataclass(frozen=True)
class Parameter:
    """A line of a parameters cell. Its comment is the help, of which two endings are read.

    One is a rule in brackets: (at least 1), (one of imdb, snippets), (a path), or (a path, or
    builtin), whose `words` stand in for a path. The other, as in "; 0 for half", says what a
    default of 0, -1 or empty means.
    """

    kind: Any
    default: Any
    help: str = ""
    default_means: str = ""
    least: int | None = None
    choices: tuple[str, ...] = ()
    is_path: bool = False
    words: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: Any, default: Any, comment: str) -> Self:
        parts: Any = _COMMENT.fullmatch(comment)
        return cls(
            kind,
            default,
            help=parts["help"],
            default_means=parts["default"] or "",
            least=int(parts["least"]) if parts["least"] else None,
            choices=tuple(parts["choices"].split(", ")) if parts["choices"] else (),
            is_path=bool(parts["path"]),
            words=tuple(re.findall(r"\b(?!or\b)\w+", parts["words"] or "")),
        )

    def check_rule(self, name: str, value: Any) -> None:
        """Refuse a number below the least, or a choice that is not offered."""
        if value is None or (self.default_means and value in (0, -1, "")):
            return
        for entry in value if isinstance(value, list) else [value]:
            if self.least is not None and entry < self.least:
                raise DiatomError(f"The parameter {name} is at least {self.least}, not {entry}.")
            if self.choices and entry not in self.choices:
                hint = suggest(entry, self.choices)
                raise DiatomError(f"The parameter {name} cannot be {entry!r}. {hint}")


def declared(cell: str) -> dict[str, Parameter]:
    """The parameters in a cell's source, written as `name: type = literal  # comment`.

    A type is int, float, str, bool, a list of one of them or dict[str, str], perhaps `| None`.
    """
    found, lines = {}, cell.encode().splitlines()
    for node in ast.parse(cell).body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
            kind, default = eval(ast.unparse(node.annotation), {}), _default(node)
            comment = lines[(node.end_lineno or node.lineno) - 1][node.end_col_offset :]
            found[node.target.id] = Parameter.of(kind, default, comment.decode().strip(" #"))
    return found


def writes(cell: str) -> list[str]:
    """The files that a cell's lines such as `# Writes: a.csv, tables/b.*` announce."""
    return ", ".join(re.findall(r"^# Writes: (.*)", cell, re.MULTILINE)).replace(",", " ").split()


def checked(known: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` values in their declared types.

    A list may be text, as in "25,50" or "[25, 50]", and a dict as in "text=Body,label=".
    """
    values = {}
    for name, value in given.items():
        if name not in known:
            raise DiatomError(f"There is no parameter {name!r}. {suggest(name, known)}")
        if known[name].is_path and get_origin(known[name].kind) is list and _is_one_path(value):
            value = [value]
        try:
            values[name] = _convert(value, known[name].kind)
        except ValueError:
            raise DiatomError(
                f"The parameter {name} takes {_describe(known[name].kind)}, not {value!r}."
            ) from None
    return values


def _is_one_path(value: Any) -> bool:
    """Return whether `value` is the path of an existing file, whose commas separate nothing."""
    return isinstance(value, str) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111


def _default(line: Any) -> Any:
    """None, if a user has put an expression such as Path("a.csv") in the place of the literal."""
    with suppress(ValueError):
        return ast.literal_eval(line.value)
    return None


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) is UnionType:
        return None if value is None else _convert(value, _required(kind))
    if get_origin(kind) is list:
        return [_convert(entry, get_args(kind)[0]) for entry in _entries(value)]
    if get_origin(kind) is dict:
        return {str(key): "" if text is None else str(text) for key, text in _pairs(value).items()}
    if kind is bool and str(value).lower() in _TRUTH:
        return _TRUTH[str(value).lower()]
    if kind is bool or value is None or isinstance(value, bool | list | tuple | dict):
        raise ValueError
    return kind(str(value))


def _literal(value: Any, opening: str) -> Any:
    if isinstance(value, str) and value.strip().startswith(tuple(opening)):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(value.strip())
    return value


def _entries(value: Any) -> list[Any]:
    value = _literal(value, "[(")
    if isinstance(value, str):
        return [entry.strip() for entry in value.strip(" []").split(",") if entry.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _pairs(value: Any) -> dict[Any, Any]:
    value = _literal(value, "{")
    if isinstance(value, dict):
        return value
    # A comma starts a new pair only where a key follows, so a value may hold commas.
    pairs = [pair.split("=", 1) for pair in re.split(r",(?=\s*\w+\s*=)", str(value)) if pair]
    return {key.strip(): entry.strip() for key, entry in pairs}


def _required(kind: Any) -> Any:
    return next(option for option in get_args(kind) if option is not NoneType)


def _describe(kind: Any) -> str:
    if get_origin(kind) is UnionType:
        return f"{_describe(_required(kind))} or None"
    if get_origin(kind) is list:
        return f"a list with commas between its entries, each {_describe(get_args(kind)[0])}"
    return _KINDS.get(kind, "pairs such as text=Body,label=Verdict")
