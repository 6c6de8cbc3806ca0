"""Invented reviews of phones, with a planted rise, gap between groups and cost in stars."""

import numpy as np
import pandas as pd

from diatom.analysis.opinions import Opinions

SEEDS = {
    "battery": ["battery", "charger"],
    "screen": ["screen", "display"],
    "delivery": ["delivery", "courier"],
    "price": ["price", "cost"],
}
COSTS = {"battery": -1.5, "screen": -0.7, "delivery": 0.0, "price": -0.3}
RISE_FROM = "2024-09"  # of complaints about the battery
WORDS = {
    "negative": ["terrible", "awful", "horrible", "really bad"],
    "positive": ["excellent", "great", "wonderful", "really good"],
}
OPENINGS = ["Bought in spring.", "😀 <b>Mine</b> is blue.", "=1+1 years now.", "For my niece."]


def tables(n_reviews=3000, seed=0):
    """The reviews, and the opinions in them as the miner would give them.

    Complaints about delivery are commoner in the North, and come with those about the battery
    though they cost nothing. phone0 has a poor screen.
    """
    rng, reviews, opinions = np.random.default_rng(seed), [], []
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=n_reviews), "D")
    for row, day in enumerate(days):
        region, item = rng.choice(["North", "South", "West"]), min(rng.geometric(0.25) - 1, 11)
        battery = rng.random() < (0.3 if day >= pd.Timestamp(RISE_FROM) else 0.1)
        chances = {
            "battery": battery,
            "screen": 0.45 if item == 0 else 0.1,
            "delivery": 0.05 + 0.25 * (region == "North") + 0.05 * battery,
            "price": 0.1,
        }
        text, rating = str(rng.choice(OPENINGS)), 4 + rng.normal(0, 0.25)
        for aspect, chance in chances.items():
            complains = rng.random() < chance
            if complains or rng.random() < 0.25:
                sign = "negative" if complains else "positive"
                clause = f"The {rng.choice(SEEDS[aspect])} is {rng.choice(WORDS[sign])}."
                start, text = len(text) + 1, f"{text} {clause}"
                opinions.append((row, start, len(text), clause, aspect, sign, 0.9, ""))
                rating += COSTS[aspect] * complains
        stars = np.clip(np.floor(rating + rng.random()), 1, 5)  # rounded without bias
        reviews.append((f"r{row}", f"phone{item}", text, stars, day, region, f"p{row}@example.org"))
    columns = ["review_id", "item_id", "text", "rating", "date", "region", "email"]
    said = ["row", "start", "end", "clause", "aspect", "polarity", "confidence", "point"]
    return pd.DataFrame(reviews, columns=columns), pd.DataFrame(opinions, columns=said)


def known(corpus, table, weights=None):
    """`Opinions` that a perfect reader finds in the reviews that `weights` has, or in all."""
    weights = pd.Series(1.0, range(len(corpus))) if weights is None else weights
    sample = pd.DataFrame({"weight": weights, "readable": True})
    table = table[table["row"].isin(sample.index)].reset_index(drop=True)
    return Opinions(corpus, table, sample, [*SEEDS, "overall", "other"], "a test")
