"""Titles, legends and colour bars for matplotlib figures, and their HTML.

A page holds a figure as SVG whose text is still text. The browser draws it, and converts it to PNG,
so labels in any script use the reader's fonts.
"""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from diatom.report import markup

_PIXELS_PER_INCH = 104
_TITLE_CHARACTERS_PER_INCH = 8
_LINE_HEIGHT_INCHES = 0.28
_MAX_FILE_STEM_LENGTH = 60
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def set_title(figure: Figure, title: str) -> None:
    """Put `title` above `figure`, and increase the figure's height by as much."""
    lines = textwrap.wrap(title, int(_TITLE_CHARACTERS_PER_INCH * figure.get_figwidth()))
    figure.suptitle("\n".join(lines), x=0.009, ha="left", size=12, weight="bold")
    figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT_INCHES * len(lines))


def make_bar_key(label: str, color: str, **properties: Any) -> Artist:
    """Return a legend entry for a bar or a band."""
    return Patch(label=label, facecolor=color, **properties)


def make_line_key(label: str, color: str, **properties: Any) -> Artist:
    """Return a legend entry for a line."""
    return Line2D([], [], label=label, color=color, **properties)


def make_marker_key(label: str, color: str, marker: str = "o", **properties: Any) -> Artist:
    """Return a legend entry for a marker."""
    return make_line_key(label, color, marker=marker, linestyle="", **properties)


def add_legend(figure: Figure, keys: Sequence[Artist], column_count: int = 5) -> None:
    """Put a legend of `keys` below `figure`, and increase the figure's height by as much."""
    figure.legend(handles=keys, loc="outside lower left", ncols=column_count, fontsize=9)
    row_count = -(-len(keys) // column_count)
    figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT_INCHES * row_count)


def add_share_colorbar(axis: Axes, label: str, location: str = "right") -> None:
    """Add a scale in percent to the heat map in `axis`. `location` is a side of `axis`."""
    percent = FuncFormatter(lambda share, _: f"{100 * share:.3g}%")
    colorbar = axis.figure.colorbar(
        axis.collections[0], ax=axis, label=label, location=location, format=percent
    )
    colorbar.ax.tick_params(labelsize=8)


def render_figure(figure: Figure, caption: str, interactive_view: Markup | None = None) -> Markup:
    """Return `figure` as HTML with buttons that save it as SVG and PNG, and close it.

    interactive_view: HTML with the same content, to display in place of the image.
    """
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "diatom"}
    with io.StringIO() as file, mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", metadata={"Date": None})
        svg = _INVALID_XML_CHARACTERS.sub("", file.getvalue())
    plt.close(figure)
    title = figure.get_suptitle() or next(iter(a.get_title("left") for a in figure.axes), "")
    return markup.render(
        "figure.html",
        svg=base64.b64encode(svg.encode()).decode(),
        title=" ".join(title.split()),
        file_stem="-".join(re.findall(r"\w+", title.lower()))[:_MAX_FILE_STEM_LENGTH] or "figure",
        caption=caption,
        width=round(figure.get_figwidth() * _PIXELS_PER_INCH),
        interactive_view=interactive_view,
    )
