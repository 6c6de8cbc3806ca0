"""What a notebook shows its reader. Every string is escaped, so a user's text stays text.

Only a `markupsafe.Markup` passes as HTML. What is shown with `index=True`, and every `finding`,
is repeated on the report's index, in order. A notebook that runs by itself has no index and no
pages, so its links and its advice are made to suit JupyterLab.
"""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd
from IPython.display import display
from markupsafe import Markup, escape

from diatom.errors import in_python
from diatom.report import markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MINUS_ZERO = re.compile(r"^-(?=[0.]+%?$)")  # the sign of what rounds to nothing
_EVIDENCE_LINK = re.compile(r'href="(\w*evidence/reviews\.html)')
_ITEM_LINK = re.compile(r'href="items\.html[^"]*')
# JupyterLab's own viewer would drop the link's filter and block the page's script.
_NEW_TAB = 'target="_blank" onclick="event.stopImmediatePropagation()"'
_lone_folder: Path | None = None  # where the running notebook writes, unless it is in a report


def begin(lone_folder: Path | None) -> None:
    """Start a notebook's output, with the styles that a report's pages have built in.

    lone_folder: the folder of a notebook that runs by itself, and None in a report.
    """
    global _lone_folder
    _lone_folder = lone_folder
    _display(Markup("<style>{}</style>").format(markup.render("parts.css")), page=False)


def html(content: Markup, *, index: bool = False, page: bool = True) -> None:
    """Show ready-made HTML. With `page=False`, a report has it on the index alone."""
    if _lone_folder:
        if index and not page:
            return
        home = quote(Path(os.path.relpath(_lone_folder)).as_posix())
        linked = _EVIDENCE_LINK.sub(rf'{_NEW_TAB} href="{home}/\1', str(content))
        content = Markup(_ITEM_LINK.sub('href="05_items.ipynb', linked))
    # The last two classes keep JupyterLab from reading $x$ as a formula.
    wrapped = Markup('<div class="dk tex2jax_ignore mathjax_ignore">{}</div>').format(content)
    _display(wrapped, index=index, page=page)


def say(text: str, *, index: bool = False) -> None:
    """A paragraph."""
    html(Markup("<p>{}</p>").format(_worded(text)), index=index)


def aside(text: str) -> None:
    """A line for whoever runs the notebook, which no page of a report has."""
    html(Markup("<p>{}</p>").format(text), page=False)


def finding(headline: str, detail: str = "") -> None:
    """A conclusion in one sentence, and what backs it. The index leads with these."""
    template = Markup('<p class="finding"><b>{}</b> {}</p>')
    html(template.format(headline, _worded(detail)), index=True)


def note(text: str, *, index: bool = False) -> None:
    """A caution: something that could not be done, or that limits what the results mean."""
    html(Markup('<p class="note">{}</p>').format(_worded(text)), index=index)


def tiles(entries: Iterable[tuple[str, Any, str]], *, index: bool = False) -> None:
    """Headline figures side by side, each as (name, value, what it means)."""
    tile = Markup('<div class="tile"><span>{}</span><b>{}</b><small>{}</small></div>')
    row = Markup().join(tile.format(name, cell(value), text) for name, value, text in entries)
    html(Markup('<div class="tiles">{}</div>').format(row), index=index)


def table(
    frame: pd.DataFrame,
    caption: str = "",
    *,
    formats: Mapping[str, str] | None = None,
    missing: str = "–",
    max_rows: int = 200,
    index: bool = False,
) -> None:
    """A table. A named or non-numeric row index is shown as the first column.

    formats: a format for a column, as in {"share": ".0%"}. Otherwise a float has three decimals,
    and a list is joined with commas. missing: what stands for NaN, such as "undefined".
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[n or " " * at for at, n in enumerate(frame.index.names)])
    specs = [(formats or {}).get(column) for column in frame]
    rows = [
        [cell(value, spec, missing) for value, spec in zip(row, specs, strict=True)]
        for row in frame.head(max_rows).itertuples(index=False)
    ]
    if len(frame) > max_rows:
        caption = f"{caption} The first {max_rows:,} of {len(frame):,} rows.".strip()
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    content = markup.render("table.html", names=frame, rows=rows, numeric=numeric, caption=caption)
    html(content, index=index)


def figure(drawn: Figure, caption: str, *, title: str = "", index: bool = False) -> None:
    """A matplotlib figure, which is then closed. The caption says how to read it.

    `title` is drawn in the figure, so that it is part of the saved SVG and PNG files.
    """
    from diatom.report import figures

    if title:
        figures.set_title(drawn, title)
    html(figures.render_figure(drawn, caption), index=index)


def display_subtitle(text: str) -> None:
    """Display a paragraph, which the index repeats directly under the report's title."""
    say(text)
    _display("", page=False, subtitle=text)


def record(facts: Mapping[str, Any]) -> None:
    """Hand facts such as {"Data hash": ...} to the index's record of the run. Shows nothing."""
    _display("", page=False, record={name: str(value) for name, value in facts.items()})


def cell(value: Any, spec: str | None = None, missing: str = "–") -> Markup:
    """One value as a reader wants it."""
    if pd.api.types.is_list_like(value):
        return Markup(", ").join(cell(entry, spec, missing) for entry in value)
    if pd.isna(value):
        return escape(missing)
    if pd.api.types.is_bool(value):
        return Markup("yes" if value else "no")
    if isinstance(value, numbers.Real):
        usual = "," if isinstance(value, numbers.Integral) else ",.3f"
        return escape(_MINUS_ZERO.sub("", format(value, spec or usual)))
    return escape(value)


def _worded(text: str) -> str:
    return in_python(text) if _lone_folder and not isinstance(text, Markup) else text


def _display(content: str, **role: Any) -> None:
    display({"text/html": str(content)}, raw=True, metadata={"diatom": role})
