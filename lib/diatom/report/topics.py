"""A model's topics as a reader meets them: the leading ones, cards and a map."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from diatom.analysis.wording import excerpt
from diatom.metrics.disentanglement import OPINION_LABELS
from diatom.report import figures, markup, style

_HEADINGS = {
    "positive": "Topics of praise",
    "negative": "Topics of criticism",
    "mixed": "Topics of mixed tone",
    "opinion": "How reviewers judge",
    "plot": "What the stories are about",
    "subject": "What reviewers describe",
}
# The room that a label takes on the map, as shares of its width and height.
_LETTER, _LINE = 0.007, 0.032
_POINTS_PER_PIXEL = 0.65  # of a dot's diameter, from the page's map to the saved one
_MAP_CAPTION = (
    "Neighbours use similar words. Point at a dot to read it, or click it for its card. "
    "Empty space is squeezed, and the directions mean nothing."
)


def highlights(leading: dict[str, pd.DataFrame], first_block: str = "plot") -> Markup:
    """The topics of `analysis.topics.leading`, side by side. See `dataset.first_block`."""
    headings = _HEADINGS | {"plot": _HEADINGS[first_block]}
    columns = [(headings[kind], kind, part.to_dict("records")) for kind, part in leading.items()]
    return markup.render("highlights.html", columns=columns)


def cards(topics: pd.DataFrame, reviews: pd.DataFrame, block: str) -> Markup:
    """A card for each topic of `block`, the most used first."""
    chosen = topics[topics["block"] == block].sort_values("prevalence", ascending=False)
    by_topic = {topic: part.to_dict("records") for topic, part in reviews.groupby("topic")}
    return markup.render("cards.html", topics=chosen.to_dict("records"), reviews=by_topic)


def topic_map(topics: pd.DataFrame, points: np.ndarray, first_block: str = "plot") -> Markup:
    """The paper's Figure 4. Hovering over a dot tells its topic, and a click opens its card."""
    dots = topics.assign(x=0.03 + 0.86 * points[:, 0], y=0.05 + 0.9 * points[:, 1])
    max_prevalence = dots["prevalence"].max()
    dots["size"] = _compute_dot_size(dots["prevalence"], max_prevalence)
    records = dots.sort_values("prevalence", ascending=False).to_dict("records")
    taken = [(dot["x"] - _LETTER, dot["x"] + _LETTER, dot["y"]) for dot in records]
    for dot in records:
        label = dot["name"].partition(",")[0][:22]
        left = dot["x"] + 1.5 * _LETTER
        right = left + _LETTER * len(label)
        free = not any(a < right and left < b and abs(y - dot["y"]) < _LINE for a, b, y in taken)
        dot["label"] = label if free and right < 1 else ""
        if dot["label"]:
            taken.append((left, right, dot["y"]))
    size_keys = {
        f"{share:.1%} of the text": _compute_dot_size(share, max_prevalence)
        for share in (max_prevalence / 10, max_prevalence)
    }
    view = markup.render("map.html", dots=records, first_block=first_block, size_keys=size_keys)
    figure = _draw_map(pd.DataFrame(records), first_block, size_keys)
    return figures.render_figure(figure, _MAP_CAPTION, interactive_view=view)


def _compute_dot_size(prevalence: Any, max_prevalence: float) -> Any:
    """Return the diameter in pixels of the dot for `prevalence`, a number or a Series."""
    return 8 + 14 * np.sqrt(prevalence / max_prevalence)


def _draw_map(dots: pd.DataFrame, first_block: str, size_keys: dict[str, float]) -> Figure:
    figure = Figure(figsize=(style.WIDTH, 4.6))
    axis = figure.add_subplot(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], frame_on=False)
    diameters = _POINTS_PER_PIXEL * dots["size"]
    axis.scatter(dots["x"], dots["y"], diameters**2, dots["block"].map(style.BLOCKS), linewidths=0)
    for x, y, label, diameter in zip(dots["x"], dots["y"], dots["label"], diameters, strict=True):
        offset = (diameter / 2 + 2, 0)
        axis.annotate(label, (x, y), offset, textcoords="offset points", va="center", size=7.5)
    keys = [
        figures.make_marker_key(f"{first_block.capitalize()} topic", style.PLOT),
        figures.make_marker_key("Opinion topic", style.OPINION),
    ]
    for label, size in size_keys.items():
        keys.append(figures.make_marker_key(label, style.GREY, ms=_POINTS_PER_PIXEL * size, mew=0))
    figures.add_legend(figure, keys)
    figures.set_title(figure, "Topics by the similarity of their words")
    return figure


def labelled_cards(labelled: pd.DataFrame) -> Markup:
    """The paper's Table 4: each topic with its label and its nearest sentences."""
    unlike = labelled["label"].isin(OPINION_LABELS).map({True: "plot", False: "opinion"})
    topics = labelled.assign(strays=labelled["block"] == unlike).to_dict("records")
    return markup.render("labelled.html", topics=topics, excerpt=excerpt)


def aspect_cards(topics: pd.DataFrame) -> Markup:
    """A card for each of VALTA's aspects, which holds its topics."""
    groups = topics.groupby("aspect_name", sort=False)
    aspects = [(name, part["prevalence"].sum(), part.to_dict("records")) for name, part in groups]
    return markup.render("tree.html", aspects=aspects)
