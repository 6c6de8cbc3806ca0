"""Findings in tables whose rows are not independent reviews."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import diatom
import planted_opinions as truth
from diatom.analysis import changes, findings, groups, items, sampling, shares, trends
from diatom.analysis.opinions import Opinions
from simulated_reviews import add_reviews, build_opinions, simulate_reviews

KEY = ["aspect", "polarity"]


def count_findings(opinions):
    tables = [
        trends.rises(opinions),
        changes.detect_change_points(opinions),
        changes.detect_rating_changes(opinions).query("significant"),
        findings.segments(opinions).query("significant"),
        items.by_aspect(opinions, items.overview(opinions.corpus)).query("significant"),
        findings.ranking(opinions).query("stars_high < 0"),
    ]
    return sum(map(len, tables))


@pytest.mark.parametrize("text", ["", None, " \n", "N/A"])
def test_rows_without_text_are_in_no_denominator(text):
    reviews = simulate_reviews(500)
    padded = build_opinions(add_reviews(reviews, 500, month=2, text=text, country="north"))
    expected = build_opinions(reviews)
    for tabulate in (findings.ranking, findings.segments, trends.over_time):
        pd.testing.assert_frame_equal(tabulate(padded), tabulate(expected))
    assert items.summarise(padded)["reviews"].sum() == 500
    assert count_findings(padded) == 0
    assert "Rows without text: 500." in " ".join(padded.notes())
    assert sampling.draw(padded.corpus, 100).index.max() < 500


@pytest.mark.parametrize("dropped", [[], ["date"]], ids=["dates", "no dates"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_review_counts_once_overall_and_once_in_each_tag(dropped, is_shuffled):
    rng, reviews = np.random.default_rng(0), simulate_reviews(166).drop(columns=dropped)
    reviews.loc[:19, ["text", "battery", "screen", "price"]] = "Good", False, False, False
    tags = [rng.permutation([*"abcdef"])[: 1 + 5 * has] for has in reviews["battery"]]
    tags[:20] = [[*"abcdef"]] * 20
    exploded = reviews.assign(tag=tags).explode("tag")
    opinions = build_opinions(exploded.sample(frac=1, random_state=0) if is_shuffled else exploded)
    columns = ["reviews", "total", "share", "share_low", "share_high"]
    actual, expected = (
        findings.ranking(some).set_index(KEY)[columns].sort_index()
        for some in (opinions, build_opinions(reviews))
    )
    pd.testing.assert_frame_equal(actual, expected)
    segments = findings.segments(opinions).query("aspect == 'screen' and polarity == 'negative'")
    by_tag = segments.query("column == 'tag'").set_index("value")
    assert by_tag["total"].to_dict() == exploded["tag"].value_counts().to_dict()
    assert by_tag["reviews"].to_dict() == exploded.groupby("tag")["screen"].sum().to_dict()
    assert segments.query("column == 'country'")["total"].sum() == 166


@pytest.mark.parametrize("by", [["country", "tag"], ["country"]], ids=["tag kept", "tag dropped"])
def test_reviews_repeated_for_six_tags_give_no_finding(by):
    reviews = simulate_reviews(166)
    reviews.loc[:19, "text"] = "Good"
    opinions = build_opinions(pd.concat([reviews.assign(tag=tag) for tag in "abcdef"]), by=by)
    assert opinions.review_count == 166
    assert count_findings(opinions) == 0


@pytest.mark.parametrize("by", [["country", "tag"], ["country"]], ids=["tag kept", "tag dropped"])
def test_repeated_review_id_identifies_rows_of_one_review(by):
    reviews = simulate_reviews(60).drop(columns="date").assign(text="Good phone")
    reviews = reviews.assign(review_id=[f"r{n}" for n in range(60)], tag=[["a", "b"], ["b"]] * 30)
    opinions = build_opinions(reviews.explode("tag"), by=by)
    assert opinions.corpus.reviews["review_id"][:3].tolist() == ["r0", "r0 (2)", "r1"]
    assert opinions.review_count == 60
    totals = findings.segments(opinions).query("column == 'tag'").set_index("value")["total"]
    assert totals.to_dict() == ({"a": 30, "b": 60} if "tag" in by else {})


def test_effective_review_count_allows_for_users():
    corpus = build_opinions(simulate_reviews(200, reviews_per_user=10)).corpus
    rows = np.arange(200)
    assert shares.count_effective_reviews(corpus, rows, rows // 10 % 3 - 5) == pytest.approx(20)
    assert shares.count_effective_reviews(corpus, rows, rows % 2) == pytest.approx(200)


def test_equal_short_texts_are_separate_reviews():
    reviews = add_reviews(simulate_reviews(200), 60, month=3, text="Good", date="2024-03-01")
    assert build_opinions(reviews).review_count == 260


@pytest.mark.parametrize(
    "shared",
    [{"user_id": "one user"}, {"text": "The battery died within a week."}, {"text": "Dead!"}],
    ids=["user", "text", "short text"],
)
def test_forty_complaints_from_one_source_give_no_finding(shared):
    reviews = simulate_reviews(960).assign(user_id=lambda table: table.index.astype(str))
    burst = {"month": 8, "battery": True, "country": "north", "item_id": "item1", "rating": 1}
    independent = add_reviews(reviews, 40, **burst, user_id=[f"new{n}" for n in range(40)])
    assert trends.rises(build_opinions(independent))["aspect"].tolist() == ["battery"]
    independent.loc[960:, list(shared)] = list(shared.values())
    assert count_findings(build_opinions(independent)) == 0


def test_placeholder_user_id_is_not_one_user():
    reviews = add_reviews(simulate_reviews(960), 60, month=8, battery=True)
    reviews["user_id"] = np.where(reviews.index % 10, "Anonymous", reviews.index.astype(str))
    assert trends.rises(build_opinions(reviews))["aspect"].tolist() == ["battery"]


def test_users_with_ten_reviews_give_no_false_gap():
    false_run_count, covered = 0, []
    for seed in range(30):
        opinions = build_opinions(simulate_reviews(1000, seed, reviews_per_user=10))
        false_run_count += findings.segments(opinions)["significant"].any()
        ranking = findings.ranking(opinions).query("polarity == 'negative' and rank.notna()")
        covered += list((ranking["share_low"] < 0.2) & (ranking["share_high"] > 0.2))
    assert false_run_count <= 1
    assert np.mean(covered) >= 0.9


@pytest.fixture(scope="module")
def shifted_reviews():
    """item0 has more complaints and lower ratings, and is mostly reviewed late or in the north."""
    rng, reviews = np.random.default_rng(1), simulate_reviews(2000)
    probability = np.where(reviews["date"] >= "2024-08-01", 0.6, 0.1)
    is_worse = rng.random(2000) < probability * np.where(reviews["country"] == "north", 1.5, 0.6)
    return reviews.assign(
        item_id=np.where(is_worse, "item0", "item1"),
        battery=rng.random(2000) < np.where(is_worse, 0.7, 0.1),
        rating=(reviews["rating"] - 2 * is_worse).clip(lower=1),
        brand=np.where(is_worse, "x", "y"),
    )


def test_changed_item_mix_is_reported_and_is_no_rise(shifted_reviews):
    opinions = build_opinions(shifted_reviews)
    assert trends.rises(opinions).empty and changes.detect_change_points(opinions).empty
    (shift,) = trends.detect_mix_shifts(opinions).itertuples()
    assert (shift.aspect, shift.period, shift.mix_item) == ("battery", "2024-08", "item0")
    assert shift.mix_item_share > 4 * shift.mix_item_share_before
    assert changes.detect_rating_changes(opinions)["item_mix"].tolist() == [True]
    segments = findings.segments(opinions, ["country"])
    assert not segments["significant"].any()
    assert set(segments.query("item_mix")["aspect"]) == {"battery"}
    assert findings.ranking(opinions).query("stars_high < 0").empty


def test_item_attribute_is_compared_across_items(shifted_reviews):
    segments = findings.segments(build_opinions(shifted_reviews, by=["brand"]))
    assert not segments["within_items"].any()
    assert segments.query("significant")["aspect"].tolist() == ["battery", "battery"]


def test_items_with_one_review_do_not_hide_rise():
    reviews = add_reviews(simulate_reviews(960), 60, month=8, battery=True)
    opinions = build_opinions(reviews.assign(item_id=reviews.index.astype(str)))
    assert trends.rises(opinions)["aspect"].tolist() == ["battery"]


@pytest.mark.parametrize("date", [{}, {"date": "2024-08-15"}], ids=["spread", "one day"])
def test_copies_of_unrelated_review_do_not_hide_rise(date):
    reviews = add_reviews(simulate_reviews(960), 45, month=8, battery=True)
    text = "I bought this for my niece, who lives abroad, and it arrived in the week that I chose."
    rises = trends.rises(build_opinions(add_reviews(reviews, 20, month=8, text=text, **date)))
    assert rises[["aspect", "period"]].to_numpy().tolist() == [["battery", "2024-08"]]


def test_closed_form_agrees_with_general_comparison():
    reviews = simulate_reviews(600, reviews_per_user=6)
    opinions = build_opinions(add_reviews(reviews, 30, month=1, text="Copied.", battery=True))
    observations = shares.build_observations(opinions, shares.build_keys(opinions))
    members = groups.build_value_groups(opinions.corpus, "country").members
    members = members[:, opinions.sample.index]
    contrasts = [(mask, ~mask) for mask in members.toarray() > 0]
    expected = observations.compare(contrasts, stratify=False)
    np.testing.assert_allclose(observations.compare_with_rest(members, 20), expected, atol=0.02)


def test_shuffled_ratings_cost_no_stars():
    opinions = truth.known(diatom.Corpus.read(truth.tables(600)[0]), truth.tables(600)[1])
    rng, reviews, false_run_count = np.random.default_rng(0), opinions.corpus.reviews, 0
    for _ in range(60):
        shuffled = reviews.assign(rating=rng.permutation(reviews["rating"]))
        ranking = findings.ranking(
            replace(opinions, corpus=replace(opinions.corpus, reviews=shuffled))
        )
        false_run_count += len(ranking.query("polarity == 'negative' and stars_high < 0")) > 0
    assert false_run_count <= 3


@pytest.mark.xfail(reason="The opinion classifier learns polarity from the ratings.")
def test_shuffled_ratings_cost_no_stars_when_miner_is_fitted_on_them():
    rng, reviews = np.random.default_rng(0), truth.tables(1500)[0]
    # Rare words let a classifier that learns from ratings memorise them.
    words = ["".join(letters) for letters in rng.choice([*"bdgklmaeiou"], (600, 7))]
    nouns = [seeds[0] for seeds in truth.SEEDS.values()]
    reviews["text"] += [f" The {rng.choice(nouns)} is {rng.choice(words)}." for _ in range(1500)]
    corpus = diatom.Corpus.read(reviews.assign(rating=rng.permutation(reviews["rating"])))
    opinions = Opinions.read(diatom.OpinionMiner(aspects=truth.SEEDS).fit(corpus), corpus)
    complaints = findings.ranking(opinions).query("polarity == 'negative' and stars.notna()")
    assert len(complaints) == 4
    assert (complaints["stars_high"] > 0).all()


def test_rare_complaint_with_one_rating_has_wide_interval():
    reviews = simulate_reviews(500).assign(item_id="item0", price=lambda table: table.index < 10)
    reviews.loc[:9, "rating"] = 3
    row = findings.ranking(build_opinions(reviews)).set_index(KEY).loc["price", "negative"]
    assert row["stars_high"] - row["stars_low"] > 2


def test_very_long_review_dominates_neither_opinions_nor_sample():
    reviews = truth.tables(300)[0]
    miner = diatom.OpinionMiner(aspects=truth.SEEDS).fit(diatom.Corpus.read(reviews))
    reviews.loc[0, "text"] = " ".join(f"The battery number {n} is awful." for n in range(150_000))
    corpus = diatom.Corpus.read(reviews)
    assert len(reviews["text"][0]) > 5_000_000
    opinions = Opinions.read(miner, corpus)
    assert opinions.table["end"].max() <= corpus.length_limit == 5000
    assert 0 < (opinions.table["row"] == 0).mean() < 0.35
    assert "over 5,000 characters: 1." in " ".join(opinions.notes())
    assert sampling.compute_sample_size(corpus, 1000) == 300


def test_simulation_with_all_faults_controls_false_discoveries():
    path = Path(__file__).parents[1] / "benchmarks/false_discoveries.py"
    simulation = runpy.run_path(str(path))
    scenario = simulation["Scenario"](has_dependence=True, has_effects=True)
    scores = simulation["run_scenario"](scenario, 6).drop("Interval")
    assert scores["false_discovery_rate"].mean() <= 0.02
    assert (scores["power"] > 0).all()
