"""What reviewers complain about and praise, what it goes with in stars, and who says it."""

import numpy as np
import pandas as pd

from diatom.analysis import groups, multiple_testing, shares, star_costs
from diatom.analysis.opinions import Opinions


def ranking(opinions: Opinions) -> pd.DataFrame:
    """The rows of findings.csv: each aspect and sign, with its share, stars and points.

    Complaints come first, the commonest first. "other" and "overall" follow, and have no rank.
    stars_overall is stars times share: the opinion's part in the mean rating.
    """
    keys = shares.build_keys(opinions)
    table = shares.tabulate_rows(opinions, keys).drop(columns="too_few")
    table = table.join(
        star_costs.estimate_star_costs(opinions).set_index(keys.names), on=keys.names
    )
    table["stars_overall"] = table["stars"] * table["share"]
    named = table["aspect"].map(opinions.is_named).astype(bool)
    by_sign = table[named].groupby("polarity")["share"]
    table["rank"] = by_sign.rank(method="first", ascending=False).astype("Int64")
    table["too_few"] = table["reviews_read"] < star_costs.MIN_RATED_COUNT
    said = points(opinions).groupby(keys.names)["point"].agg(" | ".join).rename("points")
    table = table.join(said, on=keys.names).fillna({"points": ""})
    first = [
        "aspect",
        "polarity",
        "reviews",
        "share",
        "share_low",
        "share_high",
        *star_costs.COLUMNS,
    ]
    table = table[[*first, *table.columns.drop(first)]]
    return table.sort_values(["polarity", "rank"], kind="stable", ignore_index=True)


def points(opinions: Opinions) -> pd.DataFrame:
    """The rows of points.csv: the distinct things said within each aspect, commonest first."""
    table = shares.tabulate_rows(opinions, shares.build_point_keys(opinions))
    table = table.drop(columns="too_few")
    order = {"by": ["polarity", "share"], "ascending": [True, False]}
    return table.sort_values(**order, kind="stable", ignore_index=True)


def segments(opinions: Opinions, columns: list[str] | None = None) -> pd.DataFrame:
    """The rows of segments.csv: each value of each grouping column, against its other values.

    significant: reviews of the same items differ by more than chance, given all the rows.
    item_mix: share and share_rest differ only because the groups review different items.
    """
    corpus, keys = opinions.corpus, shares.build_keys(opinions)
    observations = shares.build_observations(opinions, keys)
    empty = groups.Groups(
        np.zeros(0, object), shares.build_members(corpus, np.full(len(corpus), -1), 0)
    )
    groups_by_column = {
        column: groups.pool_rare_values(groups.build_value_groups(corpus, column))
        for column in (corpus.origin["groups"] if columns is None else columns)
    }
    parts = {
        column: groups.compare_groups(observations, keys, values)
        for column, values in (groups_by_column or {"": empty}).items()
    }
    table = pd.concat(parts, names=["column"]).reset_index("column").reset_index(drop=True)
    table["significant"] = multiple_testing.is_significant(table["p_value"])
    table["item_mix"] = (
        multiple_testing.is_significant(table.pop("mix_p_value")) & ~table["significant"]
    )
    return table
