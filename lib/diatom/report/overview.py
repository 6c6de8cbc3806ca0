"""The top of a report's first page: whose reviews they are, and the top complaints and praise."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diatom.analysis import examples, units
from diatom.analysis.opinions import Opinions
from diatom.analysis.wording import count, excerpt
from diatom.corpus import Corpus
from diatom.report import figures, findings, style

ASPECT_COUNT = 5  # of each polarity
POINT_COUNT = 3  # of each aspect
_NAMED_ITEM_COUNT = 3
_MAX_NAME_LENGTH = 50
_EXAMPLE_LENGTH_RANGE = (20, 90)  # characters
_LINE_LENGTH = 52  # characters of a point in one column of the figure
_LINE_HEIGHT_INCHES = 0.19


def describe_reviews(corpus: Corpus) -> str:
    """Return a sentence with the reviews' number, items, authors, dates and source.

    It covers the reviews that a share is computed from: those with text, each once.
    """
    is_counted = units.get_units(corpus)["is_counted"].to_numpy()
    reviews, item_ids = corpus.reviews[is_counted], corpus.item_ids[is_counted]
    parts = [count(len(reviews), "review")]
    titles = examples.item_titles(corpus)
    if len(titles):
        sizes = np.bincount(item_ids[item_ids >= 0], minlength=len(titles))
        largest = titles.iloc[np.argsort(-sizes, kind="stable")[:_NAMED_ITEM_COUNT]]
        separator = "; " if any("," in title for title in largest) else ", "
        names = separator.join(excerpt(title, _MAX_NAME_LENGTH) for title in largest)
        if len(titles) > _NAMED_ITEM_COUNT:
            names = f"{count(len(titles), 'item')} (most reviewed: {names})"
        if unassigned_count := int((item_ids < 0).sum()):
            names += f" ({unassigned_count:,} with no item)"
        parts[0] += f" of {names}"
    if "user_id" in reviews and reviews["user_id"].notna().all():
        parts.append(f"by {count(reviews['user_id'].nunique(), 'reviewer')}")
    dates = reviews["date"].dropna() if "date" in reviews else pd.Series()
    if len(dates):
        first, last = (f"{day.day} {day:%B %Y}" for day in (dates.min(), dates.max()))
        period = f"written on {first}" if first == last else f"written from {first} to {last}"
        undated_count = len(reviews) - len(dates)
        parts.append(period + (f" ({undated_count:,} undated)" if undated_count else ""))
    else:
        parts.append("undated")
    return f"{', '.join(parts)}. Source: {corpus.origin['source']}."


def render_overview(opinions: Opinions, ranking: pd.DataFrame, points: pd.DataFrame) -> Markup:
    """Return the top aspects of each polarity with their largest points, as a savable figure.

    ranking, points: the tables of `analysis.findings`. An aspect with no point shows one clause.
    """
    ranking = ranking.join(_select_examples(opinions), on=["aspect", "polarity"])
    view = findings.ranking(ranking, points, ASPECT_COUNT, POINT_COUNT)
    top = ranking[ranking["rank"].le(ASPECT_COUNT).fillna(False) & (ranking["reviews_read"] > 0)]
    if top.empty:
        return view
    figure = _draw_ranking(top, points, describe_reviews(opinions.corpus))
    return figures.render_figure(figure, "", interactive_view=view)


def _select_examples(opinions: Opinions) -> pd.Series:
    """Return the most trusted clause of each aspect and polarity, preferring a short sentence."""
    texts = opinions.table["clause"]
    is_sentence = texts.str.len().between(*_EXAMPLE_LENGTH_RANGE) & ~texts.str[:1].str.islower()
    table = opinions.table.assign(trust=opinions.trust, is_sentence=is_sentence)
    table = table.sort_values(["is_sentence", "trust"], ascending=False, kind="stable")
    clauses = table.groupby(["aspect", "polarity"])["clause"].first()
    return clauses.map(lambda clause: excerpt(clause, _EXAMPLE_LENGTH_RANGE[1])).rename("example")


def _draw_ranking(top: pd.DataFrame, points: pd.DataFrame, description: str) -> Figure:
    figure = Figure()
    axes = figure.subplots(1, 2, sharey=True)
    ticks = style.compute_share_ticks(top["share_high"].max())
    line_count = 0.0
    for axis, (polarity, heading) in zip(axes, style.SIGN_NAMES.items(), strict=True):
        rows = top[top["polarity"] == polarity]
        line_count = max(line_count, _draw_column(axis, rows, points, ticks[-1]))
        axis.set(title=heading, xlabel="Share of all reviews", xlim=(0, ticks[-1]), yticks=[])
        axis.set_xticks(ticks, [f"{100 * tick:.3g}%" for tick in ticks])
        axis.spines["left"].set_visible(False)
    axes[0].set_ylim(line_count, -0.8)
    source_lines = textwrap.wrap(description, 2 * _LINE_LENGTH + 20)
    figure.set_size_inches(style.WIDTH, 1 + _LINE_HEIGHT_INCHES * (line_count + len(source_lines)))
    keys = [
        figures.make_bar_key(name, style.SIGNS[sign]) for sign, name in style.SIGN_NAMES.items()
    ]
    figures.add_legend(figure, [*keys, figures.make_line_key("95% interval", style.INK)])
    figure.legends[0].set_title("\n".join(source_lines))
    figure.legends[0].get_title().set_fontsize(8.5)
    figure.legends[0].set_alignment("left")
    figures.set_title(figure, "Top complaints and praise")
    return figure


def _draw_column(axis: Axes, rows: pd.DataFrame, points: pd.DataFrame, max_share: float) -> float:
    """Draw the aspects of one polarity, with one unit of y for a line. Return the height used."""
    y = 0.0

    def draw_text(text: str, value: str, line_length: int, **properties: Any) -> None:
        nonlocal y
        properties |= {"va": "center", "in_layout": False}
        axis.text(max_share, y, value, ha="right", **properties)
        for line in style.wrap_text(text, line_length - len(value)):
            axis.text(0, y, line, **properties)
            y += 1

    for _, row in rows.iterrows():
        value = f"{row['share']:.1%} ({_format_count(row)})"
        draw_text(f"{row['rank']}. {row['aspect']}", value, _LINE_LENGTH - 6, weight="bold")
        axis.barh(y, row["share"], height=0.6, color=style.SIGNS[row["polarity"]])
        axis.hlines(y, row["share_low"], row["share_high"], color=style.INK)
        y += 1
        own = points[(points["aspect"] == row["aspect"]) & (points["polarity"] == row["polarity"])]
        for _, point in own[:POINT_COUNT].iterrows():
            draw_text(f"“{point['point']}”", _format_count(point), _LINE_LENGTH + 8, size=8.5)
        if own.empty:
            draw_text(f"For example: “{row['example']}”", "", _LINE_LENGTH + 8, size=8.5)
        y += 0.7
    return y


def _format_count(row: pd.Series) -> str:
    if row["estimated"]:
        return f"about {float(f'{row["reviews"]:.2g}'):,.0f} reviews"
    return count(row["reviews"], "review")
