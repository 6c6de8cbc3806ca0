"""The errors that a user can act on."""

import json
import os
import re
import sysconfig
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

_LONGEST_ERROR = 300  # characters, so that a failure fits in a table's cell
_OPTION = re.compile(r"\b([Tt]he) option (\w+)(?:, as in (.+?)(?=\.(?:\s|$)))?")
_FLAG = re.compile(r"--[\w-]+ \S+, or in Python ")
_NUMBERS = re.compile(r"-?[\d.]+(,-?[\d.]+)+")


class DiatomError(ValueError):
    """A problem with the input or the settings. The message is one line: cause, then remedy."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the message alone, unless DIATOM_DEBUG is set."""
        if os.environ.get("DIATOM_DEBUG"):
            return "".join(traceback.format_exception(self)).splitlines()
        return [f"{type(self).__name__}: {in_python(str(self))}"]


class DivergedError(DiatomError):
    """Training ran away, so there is no model."""


def describe(error: BaseException) -> str:
    """One line, which ends with the place in the user's own code, if that has a part in it."""
    text = " ".join(str(error).split())[:_LONGEST_ERROR]
    if isinstance(error, DiatomError):
        return text
    libraries = (
        str(Path(__file__).parent),
        *map(sysconfig.get_path, ("stdlib", "purelib")),
        "<",
    )
    own = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(libraries)
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {text}{place}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `name`, or else lists them all."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def in_python(message: str) -> str:
    """`message` for someone who sets parameters, and types no flags.

    "the option columns, as in text=Body" becomes
    'the parameter columns, as in columns={"text": "Body"}'.
    """

    def reworded(found: re.Match[str]) -> str:
        the, name, example = found.groups()
        shown = f", as in {name}={_as_literal(example)}" if example else ""
        return f"{the} parameter {name}{shown}"

    return _OPTION.sub(reworded, _FLAG.sub("", message))


def _as_literal(typed: str) -> str:
    """A flag's value, as Python writes it."""
    if _NUMBERS.fullmatch(typed):
        return f"[{typed.replace(',', ', ')}]"
    key, is_pair, value = typed.partition("=")
    literal = {key: value} if is_pair else typed.split(",") if "," in typed else typed
    return json.dumps(literal, ensure_ascii=False)
