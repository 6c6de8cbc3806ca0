"""Invented reviews with known complaints, and no effect until a test adds one."""

import numpy as np
import pandas as pd

import diatom
from diatom.analysis.opinions import Opinions

ASPECTS = ["battery", "screen", "price"]


def simulate_reviews(review_count, seed=0, reviews_per_user=1):
    """Return reviews with a boolean column for each of ASPECTS, which is true for 20% of them.

    With `reviews_per_user` above 1, each user has a country and a probability of each complaint.
    """
    rng, users = np.random.default_rng(seed), np.arange(review_count) // reviews_per_user
    reviews = pd.DataFrame(
        {
            "text": [f"Review {seed}-{n} of a phone that I bought." for n in range(review_count)],
            "item_id": rng.choice(["item0", "item1", "item2"], review_count),
            "date": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(366, size=review_count), "D"),
            "rating": rng.choice([1, 2, 3, 4, 5], review_count, p=[0.1, 0.1, 0.1, 0.25, 0.45]),
            "country": rng.choice(["north", "south", "west"], review_count)[users],
        }
    )
    for aspect in ASPECTS:
        reviews[aspect] = rng.random(review_count) < rng.beta(0.3, 1.2, review_count)[users]
    return reviews.assign(user_id=users.astype(str)) if reviews_per_user > 1 else reviews


def add_reviews(reviews, review_count, month, **columns):
    """Append reviews in `month` that have no complaint but those in `columns`."""
    added = simulate_reviews(review_count, seed=len(reviews)).assign(
        **dict.fromkeys(ASPECTS, False)
    )
    added["date"] = [pd.Timestamp(2024, month, 1 + n % 28) for n in range(review_count)]
    added = added.assign(**columns).astype({"date": reviews["date"].dtype})
    return pd.concat([reviews, added], ignore_index=True)


def build_opinions(reviews, by=None):
    """Return the complaints in the columns ASPECTS, with points from the column `point`."""
    by = by or list(reviews.columns.intersection(["country", "tag"]))
    corpus = diatom.Corpus.read(
        reviews.drop(columns=ASPECTS),
        by=by,
        lemmatize=False,
        phrases=False,
        rating_thresholds=(2, 4) if "rating" in reviews else None,
    )
    assert len(corpus) == len(reviews)
    rows, aspect_ids = reviews[ASPECTS].to_numpy(bool).nonzero()
    points = reviews["point"].to_numpy()[rows] if "point" in reviews else ""
    table = pd.DataFrame({"row": rows, "start": 0, "end": 4, "clause": "Bad."}).assign(
        aspect=np.array(ASPECTS)[aspect_ids], polarity="negative", confidence=1.0, point=points
    )
    sample = pd.DataFrame({"weight": 1.0, "readable": True}, range(len(corpus)))
    return Opinions(corpus, table, sample, [*ASPECTS, "overall", "other"], "a test")
