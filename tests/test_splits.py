"""The default split, time zones and very long reviews, from `Corpus.read`."""

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import cli
from diatom.corpus import dates
from diatom.experiments import plan


@pytest.fixture(scope="module")
def reviews():
    return planted.tables()[0].drop(columns="user_id")


def count_parts_per_item(corpus):
    return corpus.reviews.groupby("item_id")["split"].nunique()


def test_default_split_is_by_item(reviews):
    corpus = diatom.Corpus.read(reviews)
    assert corpus.origin["split_by"] == "item"
    assert count_parts_per_item(corpus).max() == 1
    assert set(corpus.reviews["split"]) == {"train", "dev", "test"}


def test_short_shared_texts_do_not_prevent_split_by_item(reviews):
    texts = reviews["text"].mask(reviews.groupby("item_id").cumcount() == 0, "Great!")
    corpus = diatom.Corpus.read(reviews.assign(text=texts))
    assert corpus.origin["split_by"] == "item"
    assert count_parts_per_item(corpus).max() == 1


def test_text_posted_for_every_item_moves_to_training(reviews):
    is_spam = reviews.groupby("item_id").cumcount() == 0
    texts = reviews["text"].mask(is_spam, "Visit my shop for the best prices on every film.")
    corpus = diatom.Corpus.read(reviews.assign(text=texts))
    assert corpus.origin["split_by"] == "item"
    assert set(corpus.reviews["split"][is_spam]) == {"train"}
    assert corpus.reviews[~is_spam].groupby("item_id")["split"].nunique().max() == 1


@pytest.mark.parametrize(
    "assign_items",
    [lambda index: index % 3, lambda index: np.where(index < 30, index, -1)],
    ids=["three items", "one dominant item"],
)
def test_default_split_falls_back_to_review(reviews, assign_items):
    corpus = diatom.Corpus.read(reviews.assign(item_id=assign_items(reviews.index)))
    assert corpus.origin["split_by"] == "review"
    assert len(corpus.rows("test")) == 60


def test_users_and_ratings_keep_training_reviews_for_every_item():
    reviews = planted.tables()[0]
    assert count_parts_per_item(diatom.Corpus.read(reviews)).min() == 3
    assert diatom.Corpus.read(reviews, split_by="auto").origin["split_by"] == "item"


def test_reproductions_keep_split_and_cache_key(reviews, tmp_path):
    expected = diatom.Corpus.read(reviews, split_by="review", split_seed=3).fingerprint
    assert diatom.Corpus.read(reviews, split_by="paper", split_seed=3).fingerprint == expected
    diatom.Corpus.read(reviews, split_seed=3).save(tmp_path)
    corpus = diatom.Corpus.load(tmp_path)
    assert corpus.fingerprint != expected
    assert plan.corpora(corpus)[plan.MAIN].fingerprint == expected
    for explicit in (diatom.Corpus.read(reviews, split_by="item"), corpus.resplit("item")):
        assert explicit.with_paper_split() is explicit
    for command in ("reproduce", "reproduce-valta", "aspects"):
        assert cli.parser().parse_args([command]).split_by == "paper"


def test_one_instant_in_several_zones_has_one_date():
    cells = [
        "2024-03-31T23:30:00-08:00",
        "2024-04-01T07:30:00Z",
        "2024-04-01 07:30:00.123+00:00",
        "2024-04-01 13:00 +0530",
        "2024-04-01 16:30:00+09",
        "Sun, 31 Mar 2024 23:30:00 PST",
        "Apr 1, 2024 9:30 AM CEST",
        "Mon Apr 01 2024 00:30:00 GMT-0700 (Pacific Daylight Time)",
        "2024/03/31 11:30:00 PM GMT-8",
        "07:30-2024-04-01",
        pd.Timestamp("2024-04-01 16:30", tz="Asia/Tokyo"),
    ]
    parsed = dates.parse(pd.Series(cells).map(str)).values
    assert parsed.tolist() == [pd.Timestamp("2024-04-01 07:30")] * len(cells)


def test_very_long_review_does_not_change_vocabulary(reviews):
    reviews = reviews[:300].assign(split="train")
    words = ["".join(letters) for letters in np.random.default_rng(0).choice([*"bdgkz"], (500, 7))]
    long_review = pd.DataFrame({"text": [" ".join(words * 1200)], "split": "train"})
    expected = diatom.Corpus.read(reviews, vocabulary_size=50)
    corpus = diatom.Corpus.read(pd.concat([reviews, long_review]), vocabulary_size=50)
    assert corpus.vocabulary == expected.vocabulary
    assert len(corpus.reviews["text"].iloc[-1]) > 4_000_000 > corpus.length_limit
