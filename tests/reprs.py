"""Finds Python reprs in a report's pages. conftest.py applies it to every report."""

import re

from markupsafe import Markup

_HIDDEN = re.compile(r'<(script|style)\b.*?</\1>|<pre class="code">.*?</pre>', re.DOTALL)
_REPR = re.compile(
    r"\b[A-Z]\w+\(\w+=|\bnp\.\w+\(|\b(?:array|tensor|Index)\(\[|\b(?:\w*Path|Timestamp)\('"
    r"| at 0x[0-9a-f]+|\bdtype[:=]|\{'\w+': |\['\w+'[,\]]|<NA>|<Axes|<Figure"
)


def find_reprs(page):
    """Return the reprs in the visible output of a `pages.Page`, each with its context."""
    outputs = [html for kind, html in page.blocks if kind == "output"] + page.findings
    texts = [Markup(_HIDDEN.sub("", html)).striptags() for html in outputs]
    return [
        text[max(match.start() - 30, 0) : match.end() + 30]
        for text in [*texts, *page.record.values()]
        for match in _REPR.finditer(text)
    ]
