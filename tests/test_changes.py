"""Change points, comparisons at a date and between reports, and columns with many values."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import diatom
import planted_opinions as truth
from diatom import cli
from diatom.analysis import changes, findings, trends
from diatom.analysis.comparisons import Comparison
from diatom.report.baseline import load_baseline
from simulated_reviews import build_opinions, simulate_reviews


def count_days_between(first, second):
    return abs((pd.Timestamp(first) - pd.Timestamp(second)).days)


@pytest.fixture(scope="module")
def reviews():
    """From 2024-06-12, ratings fall, battery complaints rise and price complaints fall."""
    rng, reviews = np.random.default_rng(1), simulate_reviews(1500)
    is_late = reviews["date"] >= "2024-06-12"
    is_new = is_late & (rng.random(1500) < 0.06)
    return reviews.assign(
        rating=(reviews["rating"] - is_late).clip(lower=1),
        battery=(reviews["battery"] | is_new),
        price=rng.random(1500) < np.where(is_late, 0.1, 0.35),
        screen=rng.random(1500) < np.where(is_late, 0.45, 0.2),
        point=np.where(is_new & ~reviews["battery"], "It swells", "It is bad"),
    )


@pytest.fixture(scope="module")
def opinions(reviews):
    return build_opinions(reviews)


def test_rating_change_is_dated(opinions, reviews):
    (change,) = changes.detect_rating_changes(opinions).itertuples()
    assert change.significant
    assert count_days_between(change.first_day, "2024-06-12") <= 5
    expected = reviews.groupby(reviews["date"] >= change.first_day)["rating"].mean().tolist()
    assert [change.rating_before, change.rating] == pytest.approx(expected)


def test_rating_fall_and_recovery_are_two_change_points():
    reviews = simulate_reviews(2000)
    is_low = reviews["date"].between("2024-04-10", "2024-08-19")
    opinions = build_opinions(reviews.assign(rating=(reviews["rating"] - is_low).clip(lower=1)))
    fall, recovery = changes.detect_rating_changes(opinions).itertuples()
    assert count_days_between(fall.first_day, "2024-04-10") <= 10
    assert count_days_between(recovery.first_day, "2024-08-20") <= 10
    assert fall.rating == recovery.rating_before < recovery.rating - 0.7


def test_change_points_include_falls_within_one_calendar_period(opinions):
    assert trends.rises(opinions, "year").empty
    table = changes.detect_change_points(opinions).set_index("aspect")
    assert (table["share"] > table["share_before"])[["screen", "price"]].tolist() == [True, False]
    for aspect in ("screen", "price"):
        assert count_days_between(table.loc[aspect, "first_day"], "2024-06-12") <= 10


def test_new_problem_is_listed_and_grown_problem_is_not(opinions):
    table = changes.detect_new_problems(opinions)
    assert table.query("aspect == 'battery'")["point"].tolist() == ["It swells"]
    assert set(table["point"]) == {"It swells"}


@pytest.mark.parametrize(
    "dropped", [["date"], ["rating"], ["date", "rating", "item_id", "country"]]
)
def test_missing_columns_give_empty_tables(dropped):
    opinions = build_opinions(simulate_reviews(200).drop(columns=dropped))
    assert changes.detect_rating_changes(opinions).empty
    assert changes.detect_change_points(opinions).empty
    assert changes.detect_new_problems(opinions).empty
    assert trends.detect_mix_shifts(opinions).empty


def test_comparison_at_date_equals_comparison_of_two_reports(opinions, reviews):
    parts = [build_opinions(part) for _, part in reviews.groupby(reviews["date"] >= "2024-06-12")]
    at_date, of_reports = (
        Comparison.from_date(opinions, "2024-06-12"),
        Comparison.from_reports(*parts),
    )
    for compare in (Comparison.compare_shares, Comparison.compare_ratings):
        expected = compare(at_date).drop(columns=["first_day", "last_day"])
        pd.testing.assert_frame_equal(compare(of_reports), expected)
    table = at_date.compare_shares().query("significant").set_index("aspect")
    assert set(table.index) == {"screen", "price"}
    expected = reviews.groupby(reviews["date"] >= "2024-06-12")["price"].mean().tolist()
    assert table.loc["price", ["share_before", "share"]].tolist() == pytest.approx(expected)
    assert at_date.compare_ratings()["significant"].item()


def test_reviews_in_both_reports_are_tested_once(opinions, reviews):
    earlier = reviews[reviews["date"] < "2024-06-12"]
    comparison = Comparison.from_reports(build_opinions(earlier), opinions)
    assert comparison.overlap_count == len(earlier)
    assert set(comparison.compare_shares().query("significant")["aspect"]) == {"screen", "price"}
    unchanged = Comparison.from_reports(opinions, opinions)
    assert not unchanged.compare_shares()["significant"].any()
    assert not unchanged.compare_ratings()["significant"].any()


@pytest.mark.parametrize(
    ("date", "message"), [("12/06/2024", "YYYY-MM-DD"), ("2030-01-01", "dated from 2024-01-01")]
)
def test_invalid_comparison_date_raises_diatom_error(opinions, date, message):
    with pytest.raises(diatom.DiatomError, match=message):
        Comparison.from_date(opinions, date)


def test_command_rejects_ambiguous_date_before_fitting(capsys):
    with pytest.raises(SystemExit):
        cli.parser().parse_args(["run", "--compare-date", "12/06/2024"])
    assert "YYYY-MM-DD" in capsys.readouterr().err


def test_rare_values_are_pooled_as_the_rest():
    reviews = simulate_reviews(1200)
    reviews["job"] = [f"job {n % 15 if n < 900 else n}" for n in range(1200)]
    reviews.loc[900:, "price"] = True
    table = findings.segments(build_opinions(reviews, by=["job"]))
    rows = table.query("aspect == 'price' and polarity == 'negative'").set_index("value")
    assert rows["total"].to_dict() == {f"job {n}": 60 for n in range(15)} | {"the rest": 300}
    assert rows.loc["the rest", ["share", "significant"]].tolist() == [1, True]


@pytest.fixture(scope="module")
def exported_reviews():
    """Ratings fall in September, and the table has a row for each of a review's tags."""
    reviews = truth.tables(1500)[0].drop(columns=["review_id", "email"])
    is_lowered = (reviews["date"] >= "2024-09-01") & (reviews.index % 3 > 0)
    reviews["rating"] = (reviews["rating"] - is_lowered).clip(lower=1)
    reviews["user_id"] = [f"user{n}" for n in range(1500)]
    reviews["job"] = [f"job {n % 3 if n % 2 else n}" for n in range(1500)]
    reviews["tag"] = [["a", "b", "c"][n % 2 :] for n in range(1500)]
    return reviews.explode("tag")


@pytest.fixture(scope="module")
def fit_options(tmp_path_factory):
    path = tmp_path_factory.mktemp("aspects") / "aspects.yaml"
    path.write_text(json.dumps(truth.SEEDS))
    return ["--aspects", path, "--topics", 4]


def read_first_page(report, page):
    page.goto((report / "index.html").as_uri())
    return page.locator("main").inner_text()


def test_compare_date_report_links_every_count(run, exported_reviews, fit_options, page):
    options = ["--compare-date", "2024-09-01", "--by", "tag,job"]
    report = run(exported_reviews, None, *fit_options, *options)
    table = pd.read_csv(report / "changes.csv").query("significant and polarity == 'negative'")
    assert table["aspect"].tolist() == ["battery"]
    assert table[["total", "total_before"]].sum(axis=1).item() == 1500
    assert pd.read_csv(report / "rating_changes.csv")["kind"].tolist() == [
        "change point",
        "comparison",
    ]
    text = read_first_page(report, page)
    assert "Against the reviews before 2024-09-01" in text and "The mean rating fell" in text
    page.goto((report / "findings.html").as_uri())
    script = "all => all.map(a => [a.href, +a.dataset.reviews])"
    links = dict(page.eval_on_selector_all("a.count", script))
    assert all(any(part in href for href in links) for part in ("value=the+rest", "value=b"))
    for href, expected in links.items():
        page.goto(href)
        status = page.evaluate("renderAddress().then(() => status.textContent)")
        assert status.startswith(f"{expected:,} review"), href


def test_report_with_model_is_compared_with_earlier_report(
    run, exported_reviews, fit_options, page, tmp_path
):
    is_late = exported_reviews["date"] >= "2024-09-01"
    earlier = run(exported_reviews[~is_late], None, *fit_options)
    assert not (earlier / "changes.csv").exists()
    report = run(exported_reviews[is_late], None, "--model", earlier)
    key = ["aspect", "polarity"]
    table = pd.read_csv(report / "changes.csv", index_col=key).sort_index()
    for column, directory in (("share_before", earlier), ("share", report)):
        expected = pd.read_csv(directory / "findings.csv", index_col=key).sort_index()["share"]
        assert table[column].tolist() == pytest.approx(expected.tolist())
    assert table.loc[("battery", "negative"), "significant"]
    assert "Against the earlier report" in read_first_page(report, page)

    stored = load_baseline(str(earlier / "model"), report)
    assert stored.table["point"].ne("").any()  # loaded, and not read again
    diatom.load(report / "model/miner").relabel({"battery": "power"}).save(tmp_path / "model/miner")
    assert "power" in set(load_baseline(str(earlier), tmp_path).table["aspect"])
    shutil.copytree(earlier / "model", tmp_path / "alone/model")
    assert load_baseline(str(tmp_path / "alone/model"), report) is None


def test_first_page_reports_changed_item_mix(run, fit_options, page):
    rng, reviews = np.random.default_rng(0), truth.tables(1500)[0]
    is_late = rng.random(1500) < np.where(reviews["item_id"] == "phone0", 0.95, 0.1)
    days = pd.to_timedelta(rng.integers(183, size=1500) + 183 * is_late, "D")
    report = run(reviews.assign(date=pd.Timestamp("2024-01-01") + days), None, *fit_options)
    assert pd.read_csv(report / "rises.csv").empty
    assert "The mix of items changed. “phone0” had" in read_first_page(report, page)
