"""The tables and the curves of VALTA's comparison, from a grid's results."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diatom.experiments.catalog import ASPECT_MODELS
from diatom.experiments.grid import Grid
from diatom.report import reproduce, style

_SWEEP_SCORES = ["dev_loss", "information", "accuracy", "npmi_sentence", "npmi_review", "mse"]
_PANELS = {"loss": "Training loss", "dev": "Dev loss"}
_PANELS |= {"kl_aspects": "KL of the aspects", "kl_topics": "KL of the topics"}
_OPENING = 0.05  # the share of the epochs left out, whose steep fall would flatten the rest


def show_scores(
    results: pd.DataFrame, scores: list[str], caption: str, folder: Path, name: str
) -> None:
    """Show and save models by `scores`, with the number of each one's fits that collapsed."""
    cells = reproduce.summaries(results, scores, count_seeds=False)
    cells = cells[cells[scores[0]].notna()] if scores[0] in results else cells.iloc[:0]
    counts = (results["status"] == "collapsed").groupby(results["model"]).agg(["sum", "size"])
    counts = counts[counts["sum"] > 0].astype(str)
    cells["collapsed fits"] = (counts["sum"] + " of " + counts["size"]).reindex(cells.index)
    table = reproduce.titled(cells, ASPECT_MODELS)
    reproduce.show_table(table, f"{caption} {reproduce.SPREAD}", folder, name, index=True)


def sweep_table(sweep: pd.DataFrame, rates: Mapping[str, float]) -> pd.DataFrame:
    """A row for each fit of the sweep. `rates` are the chosen ones."""
    is_chosen = sweep["learning_rate"] == sweep["model"].map(rates)
    table = pd.DataFrame(
        {
            "model": sweep["model"].map(_family),
            "learning rate": sweep["learning_rate"].map("{:g}".format),
            "chosen": is_chosen.map({True: "yes", False: ""}),
            "status": sweep["status"],
        }
    )
    scores = sweep.reindex(columns=_SWEEP_SCORES).dropna(axis=1, how="all").round(3)
    return table.join(scores.rename(columns=reproduce.SCORE_NAMES))


def curves(sweep: pd.DataFrame, grid: Grid) -> Figure:
    """A row of panels for each model of the sweep, and a line for each learning rate."""
    names, rates = list(sweep["model"].unique()), list(sweep["learning_rate"].unique())
    size = style.WIDTH, 0.8 + 2.1 * len(names)
    figure, panels = plt.subplots(len(names), len(_PANELS), squeeze=False, figsize=size)
    lines = {}
    for row, name in zip(panels, names, strict=True):
        row[0].set_ylabel(f"{_family(name)}, in nats a review")
        fits = sweep[sweep["model"] == name]
        histories = {
            rate: _history(model.history_)
            for rate, key in zip(fits["learning_rate"], fits["fit"], strict=True)
            if (model := grid.fitted(key))  # a fit that diverged has none
        }
        for panel, (column, title) in zip(row, _PANELS.items(), strict=True):
            for rate, history in histories.items():
                colour = style.PALETTE[rates.index(rate)]
                later = history[column].iloc[int(_OPENING * len(history)) :]
                (lines[rate],) = panel.plot(later, color=colour)
            panel.set(title=title, xlim=0)
            _cut_spikes(panel)
    labels = [f"Learning rate {rate:g}" for rate in lines]
    figure.legend(lines.values(), labels, loc="outside upper left", ncols=len(rates))
    figure.supxlabel("Epoch", fontsize="medium")
    return figure


def _cut_spikes(panel: Axes) -> None:
    """Let a passing spike run off the top, or it would flatten every line."""
    lines = [pd.Series(line.get_ydata()) for line in panel.lines]
    usual = pd.Series(
        [v for y in lines for v in (y.min(), y.iloc[0], y.iloc[-1], y.quantile(0.75))]
    )
    low, span = usual.min(), usual.max() - usual.min()
    if span > 0 and panel.get_ylim()[1] > low + 3 * span:
        panel.set_ylim(low - 0.1 * span, low + 1.5 * span)


def _history(history: pd.DataFrame) -> pd.DataFrame:
    history = history.set_index("epoch")
    terms = history.drop(columns=["stage", "dev"], errors="ignore")
    return history.assign(loss=terms.sum(axis=1)).reindex(columns=list(_PANELS))


def _family(name: str) -> str:
    return ASPECT_MODELS[name].title.partition(",")[0]
