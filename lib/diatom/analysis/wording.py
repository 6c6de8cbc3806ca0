"""Numbers and users' texts, as they stand in a sentence."""

import re
import textwrap
from collections.abc import Iterable

from diatom.corpus.text import normalise

_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)


def count(number: int, noun: str) -> str:
    """As in "1 review" and "2,000 reviews"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], at_most: int = 5) -> str:
    """As in "a, b, c and 7 more"."""
    listed = list(names)
    more = f" and {len(listed) - at_most:,} more" if len(listed) > at_most else ""
    return ", ".join(listed[:at_most]) + more


def with_line_breaks(text: str) -> str:
    """Scraped reviews write a line break as <br />."""
    return _LINE_BREAK.sub("\n", text)


def excerpt(text: str, length: int) -> str:
    """The opening of `text`, on one line."""
    line = " ".join(normalise(text[: 3 * length]).split())
    return line if len(line) <= length else textwrap.wrap(line, length)[0] + " …"
