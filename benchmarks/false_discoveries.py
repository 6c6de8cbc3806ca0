"""The false discovery rate and the power of a report's tests, on simulated reviews.

    python benchmarks/false_discoveries.py --runs 200

The opinions are known, so the figures describe the statistics and not the opinion classifier.
"""

import argparse
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from diatom import Corpus
from diatom.analysis import changes, findings, items, trends
from diatom.analysis.comparisons import Comparison
from diatom.analysis.opinions import POLARITIES, Opinions

REVIEW_COUNT, ITEM_COUNT, REVIEWS_PER_USER = 2000, 10, 10
#: Each aspect's share of complaints, and of praise. The first five are named for their effect.
SHARES = {
    **{"rising": 0.1, "regional": 0.1, "costly": 0.1, "item": 0.1, "new": 0.05},
    **{"spam": 0.03, "common": 0.3, "rare": 0.01},
}
KEYS = pd.MultiIndex.from_product([list(SHARES), POLARITIES], names=["aspect", "polarity"])
START, CHANGE_DATE = pd.Timestamp("2024-01-01"), pd.Timestamp("2024-08-01")
COUNTRIES, TAGS = ["north", "south", "east", "west"], ["a", "b", "c", "d", "e", "f"]
JOB_PROBABILITIES = 1 / np.arange(1, 61) / (1 / np.arange(1, 61)).sum()
RATING_PROBABILITIES = [0.12, 0.08, 0.12, 0.23, 0.45]
ODDS_RATIO, ITEM_ODDS_RATIO, NEW_PROBLEM_SHARE = 2.25, 6, 0.03  # 10% becomes 20%, or 40%
USER_DEVIATION = 1  # of a user's log-odds of each opinion


@dataclass(frozen=True)
class Scenario:
    """has_dependence: add users, copies, tags, empty rows and a changing mix of items.
    has_effects: add a rise, a group difference, a star cost, a rating change and a new problem."""

    has_dependence: bool
    has_effects: bool


def simulate_reviews(scenario: Scenario, rng: np.random.Generator) -> pd.DataFrame:
    """Return a row for each review, with a boolean column for each of KEYS and `is_new`."""
    users = np.arange(REVIEW_COUNT) // (REVIEWS_PER_USER if scenario.has_dependence else 1)
    days = (rng.integers(366, size=REVIEW_COUNT)[users] + rng.integers(60, size=REVIEW_COUNT)) % 366
    dates = START + pd.to_timedelta(days, "D")
    countries = rng.choice(COUNTRIES, REVIEW_COUNT)[users]
    is_late = np.asarray(dates >= CHANGE_DATE)
    bad_probability = 1 / ITEM_COUNT
    if scenario.has_dependence:
        bad_probability = np.where(is_late, 0.3, 0.03) * np.where(countries == "south", 2, 1)
    is_bad_item = rng.random(REVIEW_COUNT) < bad_probability
    log_odds = pd.DataFrame([logit(np.repeat([*SHARES.values()], 2))] * REVIEW_COUNT, columns=KEYS)
    log_odds += rng.normal(0, USER_DEVIATION * scenario.has_dependence, log_odds.shape)[users]
    log_odds["item", "negative"] += np.log(ITEM_ODDS_RATIO) * is_bad_item
    if scenario.has_effects:
        log_odds["rising", "negative"] += np.log(ODDS_RATIO) * is_late
        log_odds["regional", "negative"] += np.log(ODDS_RATIO) * (countries == "north")
    opinions = expit(log_odds) > rng.random(log_odds.shape)
    is_new = scenario.has_effects & is_late & (rng.random(REVIEW_COUNT) < NEW_PROBLEM_SHARE)
    opinions["new", "negative"] |= is_new
    ratings = rng.choice(np.arange(1, 6), (2, REVIEW_COUNT), p=RATING_PROBABILITIES)
    is_habit = scenario.has_dependence & (rng.random(REVIEW_COUNT) < 0.5)
    ratings = np.where(is_habit, ratings[0][users], ratings[1]) - is_bad_item
    if scenario.has_effects:
        ratings -= opinions["costly", "negative"].to_numpy()
        ratings -= is_late & (rng.random(REVIEW_COUNT) < 0.5)
    reviews = pd.DataFrame(
        {
            "text": [f"Simulated review of a product, number {n}." for n in range(REVIEW_COUNT)],
            "user_id": [f"user{user}" for user in users],
            "item_id": np.where(is_bad_item, 0, rng.integers(1, ITEM_COUNT, REVIEW_COUNT)),
            "date": dates,
            "rating": ratings.clip(min=1),
            "country": countries,
            "job": rng.choice(len(JOB_PROBABILITIES), REVIEW_COUNT, p=JOB_PROBABILITIES)[users],
            "is_new": is_new,
        }
    )
    return reviews.join(opinions.set_axis(KEYS.map(" ".join), axis=1))


def add_export_faults(reviews: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add a prolific user, two copied texts and empty rows, and give each review 1 to 6 tags."""

    def build_burst(name: str, size: int, month: int, **columns: object) -> pd.DataFrame:
        burst = pd.DataFrame(False, range(size), reviews.select_dtypes(bool).columns)
        return burst.assign(
            text=[f"Review number {n} in the burst called {name}." for n in range(size)],
            user_id=[f"{name}{n}" for n in range(size)],
            date=pd.Timestamp(2024, month, 1) + pd.to_timedelta(rng.integers(28, size=size), "D"),
            item_id=rng.integers(ITEM_COUNT),
            rating=1,
            country=rng.choice(COUNTRIES),
            job=rng.integers(5),
        ).assign(**columns)

    complaint = {"spam negative": True}
    bursts = [
        build_burst("user", 40, 5, user_id="prolific", **complaint),
        build_burst("text", 40, 10, text="The same complaint, pasted many times.", **complaint),
        build_burst("unrelated", 20, 8, text="The same remark, pasted many times.", rating=5),
        build_burst("empty", 500, 2, text=""),
    ]
    reviews = pd.concat([reviews, *bursts], ignore_index=True)
    tags = [rng.permutation(TAGS)[: rng.integers(1, 7)] for _ in range(len(reviews))]
    return reviews.assign(tag=tags).explode("tag", ignore_index=True)


def simulate_opinions(scenario: Scenario, seed: int) -> Opinions:
    rng = np.random.default_rng(seed)
    reviews = simulate_reviews(scenario, rng)
    if scenario.has_dependence:
        reviews = add_export_faults(reviews, rng)
    groups = list(reviews.columns.intersection(["country", "job", "tag"]))
    table = reviews.select_dtypes(exclude=bool).assign(split="train")
    corpus = Corpus.read(table, by=groups, lemmatize=False, phrases=False, stop_words=False)
    rows, key_ids = reviews[KEYS.map(" ".join)].to_numpy().nonzero()
    opinions = KEYS[key_ids].to_frame(index=False).assign(row=rows)
    is_new = reviews["is_new"].to_numpy()[rows] & (key_ids == KEYS.get_loc(("new", "negative")))
    opinions = opinions.assign(point=np.where(is_new, "new problem", "old problem"))
    opinions = opinions.assign(start=0, end=1, clause="x", confidence=1.0)
    sample = pd.DataFrame({"weight": 1.0, "readable": True}, reviews.index)
    return Opinions(corpus, opinions, sample, list(SHARES), "simulated")


def score_table(
    table: pd.DataFrame, is_target: pd.Series, true_aspects: Collection[str]
) -> tuple[float, float]:
    """Return the fraction of the rows that are false, and whether one is the planted effect."""
    is_true = (table["polarity"] == "negative") & table["aspect"].isin(true_aspects)
    return (~is_true).sum() / max(len(table), 1), float((is_true & is_target).any())


def score_run(scenario: Scenario, seed: int) -> dict[str, tuple[float, float]]:
    """Return the false discovery proportion and the power of each table in one simulated report."""
    opinions = simulate_opinions(scenario, seed)
    # An effect in time is also one of the bad item, which is reviewed late, and of the rating.
    in_time = ["rising", "new"] * scenario.has_effects
    in_country, costly = (["regional"] * scenario.has_effects, ["costly"] * scenario.has_effects)
    confounded = (in_time + in_country) * scenario.has_dependence
    comparison = Comparison.from_date(opinions, str(CHANGE_DATE.date()))
    ranking = findings.ranking(opinions)
    summary = items.overview(opinions.corpus)
    tables = {
        "Rises": (trends.rises(opinions), "aspect == 'rising'", in_time),
        "Change points": (changes.detect_change_points(opinions), "aspect == 'rising'", in_time),
        "New problems": (changes.detect_new_problems(opinions), "point == 'new problem'", in_time),
        "Before and after a date": (
            comparison.compare_shares().query("significant"),
            "aspect == 'rising'",
            in_time,
        ),
        "Groups": (
            findings.segments(opinions).query("significant"),
            "aspect == 'regional' and value == 'north'",
            in_country,
        ),
        "Items": (
            items.by_aspect(opinions, summary).query("significant"),
            "aspect == 'item' and item_id == '0'",
            ["item", *confounded],
        ),
        "Star costs": (
            ranking.query("stars_high < 0 and polarity == 'negative'"),
            "aspect == 'costly'",
            costly + in_time,
        ),
        "Mix of items": (
            trends.detect_mix_shifts(opinions),
            "aspect == 'item' and mix_item == '0'",
            ["item", *in_time] * scenario.has_dependence,
        ),
    }
    scores = {
        name: score_table(table, table.eval(target, engine="python"), true_aspects)
        for name, (table, target, true_aspects) in tables.items()
    }
    # At most one of the rating's change points is true, however near the others are.
    days = pd.to_datetime(changes.detect_rating_changes(opinions).query("significant")["first_day"])
    is_found = scenario.has_effects and (abs(days - CHANGE_DATE) <= pd.Timedelta(days=45)).any()
    false_count = len(days) - min(len(days), scenario.has_effects)
    scores["Rating changes"] = false_count / max(len(days), 1), float(is_found)
    return scores | {"Interval": (1 - measure_coverage(ranking, scenario), np.nan)}


def measure_coverage(ranking: pd.DataFrame, scenario: Scenario) -> float:
    """Return the fraction of the intervals for praise that hold the population's share."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    praise = ranking[ranking["polarity"] == "positive"]
    offsets = nodes * USER_DEVIATION * scenario.has_dependence
    shares = expit(logit(praise["aspect"].map(SHARES).to_numpy())[:, None] + offsets) @ weights
    shares *= REVIEW_COUNT / praise["total"].to_numpy() / weights.sum()  # bursts hold no praise
    return ((praise["share_low"] <= shares) & (shares <= praise["share_high"])).mean()


def run_scenario(scenario: Scenario, run_count: int) -> pd.DataFrame:
    """Return each table's mean `false_discovery_rate` and `power` over seeds 0 to run_count - 1."""
    columns = ["false_discovery_rate", "power"]
    runs = [pd.DataFrame(score_run(scenario, seed), columns).T for seed in range(run_count)]
    return pd.concat(runs).groupby(level=0, sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=200, help="seeds for each scenario")
    run_count = parser.parse_args().runs
    for has_dependence in (False, True):
        null, planted = (
            run_scenario(Scenario(has_dependence, x), run_count) for x in (False, True)
        )
        table = pd.concat({"no effects": null, "effects": planted}, axis=1)
        print("Dependent reviews" if has_dependence else "Independent reviews")
        print("(The false discovery rate of Interval is the fraction of intervals that miss.)")
        print(table.to_string(float_format="{:.1%}".format), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
