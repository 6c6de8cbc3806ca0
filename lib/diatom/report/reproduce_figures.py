"""The figure of scores that several notebooks draw from a grid's results, and saving a figure."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from diatom import storage
from diatom.experiments import catalog
from diatom.report import figures, show, style
from diatom.report.reproduce import SCORE_NAMES

COLOURS = {catalog.PAPER: style.PALETTE[0], catalog.DEFAULT: style.PALETTE[1]}
_MAX_COLUMN_COUNT = 3  # beside the models' names, narrower panels have overlapping tick labels
_DPI = 160  # sharp at the width of a printed page


def dots(fits: pd.DataFrame, scores: list[str]) -> Figure:
    """A panel for each score, a row for each model, and a dot for each seed."""
    scores = [score for score in scores if fits[score].notna().any()] or scores[:1]
    names = list(fits["model"].unique())
    row_count = math.ceil(len(scores) / _MAX_COLUMN_COUNT)
    shape = (row_count, math.ceil(len(scores) / row_count))
    size = (style.WIDTH, row_count * (0.9 + 0.3 * len(names)))
    figure, axes = plt.subplots(*shape, sharey=True, squeeze=False, figsize=size)
    for axis in axes.flat[len(scores) :]:
        axis.remove()
    for axis, score in zip(axes.flat, scores, strict=False):
        for at, name in enumerate(names):
            values = fits.loc[fits["model"] == name, score].dropna()
            colour = COLOURS.get(name, style.GREY)
            axis.plot(values, [at] * len(values), "o", color=colour, alpha=0.55, markersize=5)
            axis.plot(values.mean(), at, "|", color=style.INK, markersize=13)
        axis.set_title(SCORE_NAMES[score])
        axis.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes[0, 0].set_yticks(range(len(names)), map(catalog.title, names))
    axes[0, 0].set_ylim(len(names) - 0.5, -0.5)
    keys = [
        figures.make_marker_key(f"{catalog.title(name)}, one seed", color, alpha=0.55)
        for name, color in COLOURS.items()
        if name in names
    ]
    if set(names) - set(COLOURS):
        keys.append(figures.make_marker_key("Another model, one seed", style.GREY, alpha=0.55))
    figures.add_legend(figure, [*keys, figures.make_marker_key("Mean", style.INK, "|", ms=13)])
    figures.set_title(figure, "Scores by model")
    return figure


def show_figure(figure: Figure, caption: str, folder: Path, name: str, index: bool = False) -> None:
    """Show `figure`, and save it under `folder` as figures/`name`.png."""
    with storage.replace_result(folder / "figures" / f"{name}.png") as scratch:
        figure.savefig(scratch, dpi=_DPI)
    show.figure(figure, caption, index=index)
