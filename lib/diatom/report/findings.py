"""The tables of `analysis.findings` and `analysis.trends` as HTML, in which a count is a link."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from diatom.analysis.opinions import OTHER, OVERALL, is_named
from diatom.analysis.wording import count
from diatom.report import evidence, markup

_HEADINGS = {"negative": "Complaints", "positive": "Praise"}


def ranking(
    table: pd.DataFrame, points: pd.DataFrame, top: int | None = None, n_points: int = 8
) -> Markup:
    """Complaints and praise side by side: `top` aspects with their points, then the unranked."""
    said = {kind: _records(own[:n_points]) for kind, own in points.groupby(["aspect", "polarity"])}
    table, columns = table[table["reviews_read"] > 0], []
    for polarity, heading in _HEADINGS.items():
        own = table[table["polarity"] == polarity]
        ranked, rest = own[own["rank"].notna()], own[own["rank"].isna()]
        rest = rest.sort_values("aspect", key=lambda names: names != OTHER)
        more = len(ranked) - len(ranked[:top])
        columns.append((heading, polarity, _records(ranked[:top]), more, _records(rest)))
    widest = table.loc[table["rank"].notna(), "share_high"].max()
    return markup.render(
        "ranking.html", columns=columns, points=said, widest=widest, other=OTHER, is_brief=bool(top)
    )


def costs(table: pd.DataFrame) -> Markup:
    """Rows of the ranking, with their stars."""
    return markup.render("costs.html", rows=_records(table))


def differences(table: pd.DataFrame, where: pd.Series, usual: pd.Series, usual_name: str) -> Markup:
    """Rows of rises, segments or items as a list, each beside the `usual` share.

    where: each row's period, group or item, in words.
    """
    rows = _records(table.assign(where=where, usual=usual))
    return markup.render("differences.html", rows=rows, usual_name=usual_name)


def render_comparison(
    table: pd.DataFrame, before_label: str, after_label: str, top: int | None = None
) -> Markup:
    """Render rows of changes.csv: each polarity's `top` largest shares, and every marked change."""
    table = table[table["share"] + table["share_before"] > 0]
    table = table.sort_values(["polarity", "share"], ascending=[True, False], kind="stable")
    is_top = table.groupby("polarity").cumcount() < (top or len(table))
    rows = _records(table[is_top | table["significant"] | table["item_mix"]])
    labels = {"before_label": before_label, "after_label": after_label}
    return markup.render("comparison.html", rows=rows, **labels)


def describe_rating_change(row: pd.Series, when: str) -> tuple[str, str]:
    """Return a headline and a detail for a row of rating_changes.csv."""
    means = f"from {row['rating_before']:.2f} to {row['rating']:.2f} {when}"
    verb = "rose" if row["rating"] > row["rating_before"] else "fell"
    before = count(row["reviews_before"], "review")
    sizes = f"The means are of {before} before and {row['reviews']:,} after."
    if row["significant"]:
        return f"The mean rating {verb} {means}.", sizes
    if row["item_mix"]:
        return f"The mean rating {verb} {means}, as the mix of items changed.", (
            f"No change shows within the items. {sizes}"
        )
    return f"The mean rating went {means}, which chance may explain.", sizes


def clearest(
    table: pd.DataFrame, number: int, per: str, overall_aspect: str = OVERALL
) -> pd.DataFrame:
    """The significant rows of named aspects that lie furthest above the rest, a few `per` value."""
    named = table["aspect"].map(lambda aspect: is_named(aspect, overall_aspect)).astype(bool)
    marked = table[table["significant"] & named]
    marked = marked.assign(gap=marked["share_low"] - marked["share_rest"])
    marked = marked[marked["share"] > marked["share_rest"]].sort_values("gap", ascending=False)
    return marked.groupby(per).head(max(2, number // max(marked[per].nunique(), 1)))[:number]


def grid(
    table: pd.DataFrame, across: str, order: pd.DataFrame, folder: str = evidence.FOLDER
) -> Markup:
    """Aspects by the values of the column `across`, for each sign. Each share opens its reviews.

    order: the ranking, whose rows give the aspects' order. folder: where the evidence is.
    """
    heads = _records(table.drop_duplicates(across).drop(columns=["aspect", "polarity"]), folder)
    cells = {kind: _records(own, folder) for kind, own in table.groupby(["aspect", "polarity"])}
    found = order[order["reviews_read"] > 0]
    parts = [
        (heading, sign, [(a, cells[a, sign]) for a in found["aspect"][found["polarity"] == sign]])
        for sign, heading in _HEADINGS.items()
    ]
    return markup.render("grid.html", heads=heads, across=across, parts=parts)


def _records(table: pd.DataFrame, folder: str = evidence.FOLDER) -> list[dict[str, Any]]:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [row | {"link": evidence.link(row, folder)} for row in rows]
