"""The findings' statistics: what is planted is found, and what is shuffled is not."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import diatom
import planted_opinions as truth
from diatom.analysis import findings, inference, items, sampling, star_costs, trends
from diatom.analysis.opinions import Opinions
from diatom.report import aspect_file

KIND = ["aspect", "polarity"]
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def everything():
    reviews, table = truth.tables()
    return truth.known(diatom.Corpus.read(reviews), table)


def sampled(everything, size, seed=0):
    weights = sampling.draw(everything.corpus, size, per_item=40, seed=seed)
    return truth.known(everything.corpus, everything.table, weights)


@pytest.fixture(scope="module", params=["all", "sample", "mined"])
def opinions(request, everything):
    if request.param == "mined":
        miner = diatom.OpinionMiner(aspects=truth.SEEDS).fit(everything.corpus)
        return Opinions.read(miner, everything.corpus)
    return sampled(everything, 1500) if request.param == "sample" else everything


def changed(opinions, **columns):
    corpus = replace(opinions.corpus, reviews=opinions.corpus.reviews.assign(**columns))
    return replace(opinions, corpus=corpus)


def test_a_planted_rise_is_found(opinions):
    assert trends.suitable_period(opinions) == "month"
    rise = trends.rises(opinions).iloc[0]
    assert rise[[*KIND, "lasting"]].tolist() == ["battery", "negative", True]
    assert trends.when(rise, "month") == f"since {truth.RISE_FROM}"
    assert rise[["share_before", "share"]].tolist() == pytest.approx([0.1, 0.3], abs=0.04)
    marked = trends.over_time(opinions).query("significant")
    assert marked[KIND].drop_duplicates().to_numpy().tolist() == [["battery", "negative"]]
    assert marked["period"].tolist() == ["2024-09", "2024-10", "2024-11", "2024-12"]


def test_a_planted_gap_between_groups_and_between_items_is_found(opinions):
    above = "significant and share > share_rest and polarity == 'negative'"
    gaps = findings.segments(opinions).query(above)
    assert gaps[["column", "value", "aspect"]].to_numpy().tolist() == [
        ["region", "North", "delivery"]
    ]
    summary = items.summarise(opinions)
    telling = summary.set_index("item_id")["criticism_words"]["phone0"]
    assert set(telling[:2]) == set(truth.SEEDS["screen"])
    gaps = items.by_aspect(opinions, summary).query(above)
    assert gaps[["item_id", "aspect"]].to_numpy().tolist() == [["phone0", "screen"]]


def test_planted_costs_are_found(opinions):
    table = findings.ranking(opinions).query("polarity == 'negative'").set_index("aspect")
    slack = 0.1 if opinions.reader == "a test" else 0.3  # a misread clause blurs a cost
    for aspect, cost in truth.COSTS.items():
        assert table.loc[aspect, "stars"] == pytest.approx(cost, abs=slack)
    assert table.loc["delivery", "stars_low"] < 0 < table.loc["delivery", "stars_high"]
    assert table["rank"].isna().tolist() == [a not in truth.SEEDS for a in table.index]


def test_shuffled_dates_groups_and_items_give_no_finding(opinions):
    rng, reviews = np.random.default_rng(0), opinions.corpus.reviews
    for _ in range(5):
        columns = {name: rng.permutation(reviews[name]) for name in ("date", "region")}
        if not opinions.is_sample:  # whose weights go by item
            columns["item_id"] = rng.permutation(reviews["item_id"])
        shuffled = changed(opinions, **columns)
        assert trends.rises(shuffled).empty
        assert not trends.over_time(shuffled)["significant"].any()
        assert not findings.segments(shuffled)["significant"].any()
        by_item = items.by_aspect(shuffled, items.overview(shuffled.corpus))
        assert by_item["significant"].any() == opinions.is_sample


def test_a_rise_that_ends_is_not_called_lasting(everything):
    dates = everything.corpus.reviews["date"]
    month = dates.dt.month.map(
        dict(zip(range(1, 13), [1, 2, 3, 4, 9, 10, 11, 12, 5, 6, 7, 8], strict=True))
    )
    moved = changed(everything, date=pd.to_datetime({"year": 2024, "month": month, "day": 15}))
    assert trends.when(trends.rises(moved, "month").iloc[0], "month") == "from 2024-05 to 2024-08"


def test_a_stray_date_neither_sets_the_period_nor_makes_a_rise(everything):
    dates = everything.corpus.reviews["date"].copy()
    dates[:3], dates[3:6] = pd.Timestamp("1970-01-01"), pd.NaT
    table = trends.over_time(changed(everything, date=dates)).drop_duplicates("period")
    assert table["period"][table["too_few"]].tolist() == ["1970-01"]
    assert table["total"].sum() == len(dates) - 3
    assert set(trends.rises(changed(everything, date=dates))["period"]) == {truth.RISE_FROM}


def test_counts_are_of_reviews_and_intervals_are_wilson_s(everything):
    distinct = changed(everything, text=[f"Review {number}." for number in range(3000)])
    twice = replace(distinct, table=pd.concat([everything.table] * 2, ignore_index=True))
    table = findings.ranking(twice).set_index(KIND)
    for kind, found in everything.table.groupby(KIND).size().items():
        interval = stats.binomtest(found, 3000).proportion_ci(method="wilson")
        assert table.loc[kind, "reviews"] == found
        assert table.loc[kind, ["share_low", "share_high"]].tolist() == pytest.approx(
            interval, abs=2e-4
        )
    assert not table["estimated"].any()


def test_a_sample_that_favours_small_items_still_stands_for_all_reviews(everything):
    whole = findings.ranking(everything).set_index(KIND)["share"]["screen", "negative"]
    rows = []
    for seed in range(40):
        some = sampled(everything, 500, seed)
        assert len(some.sample) == 500
        rows.append(findings.ranking(some).set_index(KIND).loc["screen", "negative"])
    table = pd.DataFrame(rows)
    assert table["share"].mean() == pytest.approx(whole, abs=0.01)
    assert ((table["share_low"] < whole) & (whole < table["share_high"])).mean() >= 0.9
    assert table["estimated"].all()
    assert table["reviews"].mean() == pytest.approx(3000 * whole, rel=0.05)
    summary = items.summarise(some)
    assert (summary["read"] >= 40).sum() > (summary["reviews"] * 500 / 3000 >= 40).sum()
    assert (summary["praise_reviews"] > summary["read"])[:3].all()


def test_the_budget_counts_a_repeated_clause_once(everything):
    assert sampling.compute_sample_size(everything.corpus, 100) == 3000
    assert 2 < sampling.compute_sample_size(everything.corpus, 20) < 30


def test_copies_of_a_review_narrow_no_interval():
    reviews, table = truth.tables(300)
    reviews = reviews.drop(columns=["review_id", "date"])
    reviews["text"] += [f" Order {number}." for number in range(300)]
    once = findings.ranking(truth.known(diatom.Corpus.read(reviews), table))
    table = pd.concat([table.assign(row=table["row"] + 300 * n) for n in range(3)])
    copies = [reviews.assign(date=f"2024-0{month}-15") for month in (1, 2, 3)]
    thrice = truth.known(diatom.Corpus.read(pd.concat(copies)), table)
    assert findings.ranking(thrice)["reviews"].tolist() == (3 * once["reviews"]).tolist()
    np.testing.assert_allclose(findings.ranking(thrice)["share_low"], once["share_low"], atol=1e-9)
    assert "an earlier review's text: 600." in " ".join(thrice.notes())


def test_a_group_in_another_language_is_not_said_to_complain_less(everything):
    rng, reviews = np.random.default_rng(0), everything.corpus.reviews
    region = rng.permutation(reviews["region"])
    readable = (region != "West") | (rng.random(len(region)) < 0.3)
    unread = replace(
        changed(everything, region=region),
        table=everything.table[readable[everything.table["row"]]],
        sample=everything.sample.assign(readable=readable),
    )
    assert not findings.segments(unread)["significant"].any()
    assert f"another language: {(~readable).sum():,}" in " ".join(unread.notes())


def test_p_values_are_near_fisher_s_for_small_counts():
    def compute_p_value(cells):
        values = np.repeat([1.0, 0, 1, 0], np.ravel(cells))
        columns = {"weight": 1.0, "readable": True, "user_key": 0, "item_key": 0}
        units = pd.DataFrame(columns | {"text_key": range(len(values))})
        observations = inference.Observations(sparse.csr_array(values[:, None]), units)
        in_group = np.arange(len(values)) < sum(cells[0])
        return inference.compute_p_values(observations.compare([(in_group, ~in_group)]).z).item()

    for ours, theirs in [((3, 20), (10, 2000)), ((9, 30), (90, 900)), ((0, 60), (300, 2000))]:
        cells = [[found, size - found] for found, size in (ours, theirs)]
        exact = 2 * min(stats.fisher_exact(cells, side).pvalue for side in ("less", "greater"))
        assert exact / 1.5 < compute_p_value(cells) < 8 * exact


def test_complaints_that_always_come_together_get_no_stars(everything):
    table = everything.table.query("aspect != 'price'")
    twins = pd.concat([table, table.query("aspect == 'screen'").assign(aspect="price")])
    stars = star_costs.estimate_star_costs(replace(everything, table=twins)).set_index(KIND)[
        "stars"
    ]
    assert stars[:, "negative"].dropna().index.tolist() == ["battery", "delivery"]


def test_points_part_what_is_said_about_one_aspect(everything):
    said = ["But the battery drains overnight.", "Battery drains overnight", "The plug gets hot."]
    table = everything.table.query("aspect == 'battery' and polarity == 'negative'")[:31]
    table = table.assign(clause=[*said * 10, "It smells odd."])
    found = findings.points(replace(everything, table=table).with_points())
    assert found["reviews"].tolist() == [20, 10]
    assert found["point"].str.lower().str.removeprefix("the ").tolist() == [
        "battery drains overnight", "plug gets hot"
    ]  # fmt: skip


def test_with_no_opinions_dates_groups_or_ratings_every_table_is_empty_or_zero(everything):
    corpus = diatom.Corpus.read(everything.corpus.reviews[["text"]][:30])
    none = truth.known(corpus, everything.table[:0]).with_points()
    assert findings.ranking(none)["reviews"].sum() == 0
    for table in (findings.points, findings.segments, trends.over_time, trends.rises):
        assert table(none).empty and set(KIND) <= set(table(none))
    assert items.finding_table(items.by_aspect(none, items.summarise(none))).empty


def test_saved_opinions_open_for_their_corpus_alone(everything, corpus, tmp_path):
    some = sampled(everything, 500)
    some.save(tmp_path)
    assert findings.ranking(Opinions.load(tmp_path, some.corpus)).equals(findings.ranking(some))
    with pytest.raises(diatom.DiatomError, match="from another corpus"):
        Opinions.load(tmp_path, corpus)


def test_stored_opinions_open():
    opinions = Opinions.load(STORED / "opinions-1", diatom.Corpus.load(STORED / "corpus-2"))
    assert opinions.to_frame()[["aspect", "polarity", "weight"]].to_numpy().tolist() == [
        ["pace", "negative", 2.0]
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'aspect,words\nprice,"price, no"\nstaff,\n'),
        ("a.csv", "\ufeffAspect;Words\r\nprice;price\r\n;\r\nPrice ;no\r\nstaff;\r\nother;x\r\n"),
        ("a.tsv", "name\tkeywords\nprice\tprice; no\nstaff\t\n"),
        ("a.yaml", "price: [price, no]\nstaff:\n"),
        ("a.yml", "price:\n  - price\nstaff: []\nprice: no\n"),
    ],
)
def test_an_aspects_file_is_read_as_people_save_it(name, content, tmp_path):
    (tmp_path / name).write_text(content, "utf-8")
    assert aspect_file.read(tmp_path / name) == {"price": ["price", "no"], "staff": []}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "price: [price", "not valid YAML"),
        ("a.yaml", "price:\n  words: [a]", "line 2: write an aspect"),
        ("a.yaml", "", "lists no aspect"),
        ("a.csv", "aspect,words\nprice,cost\n,rude", "'rude' have no aspect"),
        ("a.csv", "x,y\nprice,cost", "Call the columns aspect and words"),
    ],
)
def test_a_faulty_aspects_file_is_explained(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(diatom.DiatomError, match=message):
        aspect_file.read(tmp_path / name)
