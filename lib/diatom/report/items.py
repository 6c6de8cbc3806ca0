"""The item pages, from the tables of `diatom.analysis.items`."""

import pandas as pd
from markupsafe import Markup

from diatom.analysis.items import KINDS
from diatom.analysis.opinions import OVERALL, is_named
from diatom.analysis.wording import excerpt
from diatom.corpus import Corpus
from diatom.report import evidence, markup

_QUOTED = 5  # aspects of each sign that get a quote on an item's page


def explorer(
    items: pd.DataFrame, found: pd.DataFrame, corpus: Corpus, overall_aspect: str = OVERALL
) -> Markup:
    """The searchable pages. The browser draws only the items on view, so thousands stay quick."""
    aspects = found["aspect"].unique().tolist()
    named = {aspect: is_named(aspect, overall_aspect) for aspect in aspects}
    found = found[(found["reviews_read"] > 0) | found["significant"]]
    found = found.assign(named=found["aspect"].map(named), at=found["aspect"].map(aspects.index))
    found = found.sort_values(["named", "share"], ascending=False, kind="stable")
    found["example"] = found["example"].mask(
        found.groupby(["item", "polarity"]).cumcount() >= _QUOTED, ""
    )
    cells = found[["at", "reviews_read", "share_rest", "significant", "example"]].round(3)
    cells = cells.astype(object).where(cells.notna(), None).to_numpy()
    places = found.groupby(["item", "polarity"]).indices
    plots = corpus.plots.dropna(subset="item_id").set_index("item_id")["plot"]
    shown = items.round(3).astype(object).where(items.notna(), None)
    entries = [
        {
            "id": item["item_id"],
            "title": item["title"],
            "reviews": item["reviews"],
            "read": item["read"],
            "tooFew": item["too_few"],
            "balance": item["balance"],
            "liked": item["share_positive"],
            "rating": item["mean_rating"],
            "plot": excerpt(plots.get(item["item_id"], ""), 300),
            "words": item["story_words"],
        }
        | {
            polarity: {
                "clauses": item[f"{kind}_sentences"] or 0,
                "words": item[f"{kind}_words"],
                "aspects": cells[places.get((number, polarity), [])].tolist(),
            }
            for polarity, kind in KINDS.items()
        }
        for number, item in shown.to_dict("index").items()
    ]
    data = {"items": entries, "aspects": aspects, "named": list(named.values())}
    return markup.render("items.html", data=data, evidence=f"{evidence.FOLDER}/{evidence.PAGE}")


def extremes(items: pd.DataFrame, number: int = 5) -> Markup:
    """The items whose opinions lean most each way, and the most reviewed."""
    items = items[~items["too_few"] & (items.index >= 0)]
    balance = items["balance"]
    columns = [
        ("Most praised", "positive", "praise", balance[balance > 0].nlargest(number)),
        ("Most criticised", "negative", "criticism", balance[balance < 0].nsmallest(number)),
        ("Most reviewed", "mixed", "story", items["reviews"].nlargest(number)),
    ]
    return markup.render(
        "extremes.html",
        columns=[
            (title, tint, kind, items.loc[chosen.index].to_dict("records"))
            for title, tint, kind, chosen in columns
            if len(chosen)
        ],
    )
