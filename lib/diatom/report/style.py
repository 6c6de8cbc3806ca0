"""The one palette, safe for colour-blind readers: plot is blue and opinion is red."""

import textwrap
import unicodedata
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOT = "#2166ac"
OPINION = "#b2182b"
GREY = "#767c85"
INK = "#1d232b"
BLOCKS = {"plot": PLOT, "opinion": OPINION}

# Sentiment has a pair of its own, so that it is never taken for a block.
POSITIVE = "#00836b"
NEGATIVE = "#c77700"
SIGNS = {"negative": NEGATIVE, "positive": POSITIVE}
SIGN_NAMES = {"negative": "Complaints", "positive": "Praise"}
TAGS = {"Positive": POSITIVE, "Negative": NEGATIVE, "Plot": PLOT, "None": GREY}

#: For series that are neither plot nor opinion (Paul Tol's muted colours).
PALETTE = ["#332288", "#44aa99", "#ddaa33", "#aa4499", "#117733", "#88ccee", "#999933", GREY]
#: For heat maps.
SEQUENTIAL = "Purples"
#: In inches: the width of a page's column.
WIDTH = 9.0
_LONGEST_LABEL = 28  # characters; a longer one would squeeze its figure


def apply() -> None:
    """Set matplotlib's defaults. Text is never read as a formula, so `$x$` stays as it is."""
    import matplotlib as mpl
    from cycler import cycler

    # seaborn first draws a heat map with its whole labels, before `tidy_heat_map` cuts them.
    warnings.filterwarnings("ignore", "constrained_layout not applied", module="seaborn")
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.edgecolor": "#c3c8cf",
            "axes.grid": True,
            "axes.labelcolor": INK,
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 11,
            "axes.titleweight": "bold",
            "figure.constrained_layout.h_pad": 0.06,
            "figure.constrained_layout.w_pad": 0.08,
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",
            "figure.figsize": (WIDTH, 3.6),
            "font.size": 10,
            "grid.color": "#eceef1",
            "legend.frameon": False,
            "text.color": INK,
            "text.parse_math": False,
            "xtick.color": "#555c66",
            "ytick.color": "#555c66",
        }
    )


def compute_share_ticks(max_share: float) -> list[float]:
    """Return evenly spaced round shares from 0 to at least `max_share`, which may be NaN."""
    from matplotlib.ticker import MaxNLocator

    upper_limit = min(max_share, 1) if max_share > 0 else 1
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, upper_limit)
    return [float(tick) for tick in ticks]


def wrap_text(text: str, column_count: int) -> list[str]:
    """Return `text` as lines of `column_count` columns. An East Asian character takes two."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return textwrap.wrap(text, max(1, column_count * len(text) // max(len(text) + wide_count, 1)))


def wrap_label(label: str, column_count: int = _LONGEST_LABEL, line_count: int = 2) -> str:
    """Return `label` on at most `line_count` lines, with an ellipsis if it needs more."""
    lines = wrap_text(label, column_count)
    return "\n".join(lines[:line_count]) + ("…" if len(lines) > line_count else "")


def log_x(axis: Axes) -> None:
    """A logarithmic x-axis in plain numbers. matplotlib's own labels for one are formulas."""
    axis.set_xscale("log")
    axis.xaxis.set_major_formatter("{x:g}")
    axis.xaxis.set_minor_formatter("")


def tidy_heat_map(axis: Axes, title: str = "") -> None:
    """Give a heat map a title and labels that fit, and take away its grid and its axes' names."""
    for side, turn, line_count in ((axis.xaxis, 40, 1), (axis.yaxis, 0, 2)):
        if names := [label.get_text() for label in side.get_ticklabels()]:
            short = [wrap_label(name, line_count=line_count) for name in names]
            side.set_ticklabels(short, rotation=turn, ha="right", rotation_mode="anchor")
    axis.set(title=title, xlabel="", ylabel="")
    axis.tick_params(length=0, labelsize=8)
    axis.grid(False)
