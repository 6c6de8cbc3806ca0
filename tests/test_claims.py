import numpy as np
import pandas as pd
import pytest
from scipy import stats

from diatom.experiments import claims, diatom_claims, paired, reported
from diatom.experiments.catalog import MAJORITY, OTHER_SEEDS, PAPER, RANDOM
from diatom.experiments.claims import NOT_REPLICATED, NOT_TESTABLE, REPLICATED, Claim, beats
from diatom.experiments.jobs import BY_ITEM, MAIN
from diatom.experiments.paired import Difference


def fits(means, score="c_v", size=50, seeds=5, noise=1e-4, experiment=MAIN):
    rng = np.random.default_rng(size)
    return pd.DataFrame(
        {"model": name, "n_topics": size, "seed": seed, score: mean + rng.normal(0, noise)}
        | {"experiment": experiment, "status": "ok"}
        for name, mean in means.items()
        for seed in range(seeds)
    )


def judged(results, claim):
    return claims.verdicts(results, [claim]).iloc[0]


BEST = Claim("", "a is best", beats("c_v", "a", "b c", every_size=True), "control")


def test_the_interval_and_the_p_value_are_the_paired_t_tests():
    a, b = np.random.default_rng(0).random((2, 5)) + np.array([[0.5], [0]])
    found, theirs = Difference.of(a - b), stats.ttest_rel(a, b)
    assert found.interval == pytest.approx(tuple(theirs.confidence_interval()))
    assert (found.p_for(), found.p_against()) == pytest.approx((theirs.pvalue, 1))


@pytest.mark.parametrize(
    ("differences", "margin", "is_for", "is_against"),
    [
        ([0.10, 0.11, 0.12], None, True, False),
        ([-0.10, -0.11, -0.12], None, False, True),
        ([0.3, -0.1, 0.1], None, False, False),
        ([0.2, 0.2, 0.2], None, False, False),
        ([0.0, 0.0], 0.02, False, False),
        ([0.5, np.nan], None, False, False),
        ([0.001, -0.001, 0.0], 0.02, True, False),
        ([0.10, 0.11, 0.12], 0.02, False, True),
        ([0.03, -0.03, 0.0], 0.02, False, False),
    ],
)
def test_evidence_for_and_against(differences, margin, is_for, is_against):
    found = Difference.of(differences)
    assert (found.p_for(margin) < 0.05, found.p_against(margin) < 0.05) == (is_for, is_against)


def test_holms_correction_and_the_test_of_most():
    np.testing.assert_allclose(
        paired.holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06], equal_nan=True
    )
    assert [paired.at_least(k, [0.01, 0.02, 0.9]) for k in (1, 2, 3)] == [0.03, 0.04, 0.9]


@pytest.mark.parametrize(
    ("means", "options", "verdict", "reason"),
    [
        ({"a": 3, "b": 2, "c": 1, "control": 0}, {}, REPLICATED, "2 for, 0 against"),
        ({"a": 3, "b": 2, "c": 4, "control": 0}, {}, NOT_REPLICATED, "evidence is against"),
        ({"a": 3, "b": 2, "c": 3, "control": 0}, {}, NOT_REPLICATED, "inconclusive"),
        ({"a": 3, "b": 2, "c": 1, "control": 4}, {}, NOT_TESTABLE, "passes too"),
        ({"a": 3, "b": 2, "c": 1}, {}, NOT_TESTABLE, "control"),
        ({"a": 3, "b": 2, "control": 0}, {}, NOT_TESTABLE, "lacks a model"),
        ({"a": 3, "b": 2, "c": 1, "control": 0}, {"seeds": 4}, NOT_TESTABLE, "fewer than 5"),
        ({"a": 3, "b": 2, "c": 1, "control": 0}, {"noise": 0}, NOT_TESTABLE, "no interval"),
    ],
)
def test_a_verdict_needs_its_seeds_its_comparisons_and_a_control_that_fails(
    means, options, verdict, reason
):
    found = judged(fits(means, **options), BEST)
    assert found["verdict"] == verdict
    assert reason in found["reason"]


def test_sizes_are_judged_apart_and_only_with_five_seeds():
    wins, loses = {"a": 9, "b": 2, "c": 1, "control": 0}, {"a": 1.9, "b": 2, "c": 1, "control": 0}
    both = pd.concat([fits(wins), fits(loses, size=100)])
    assert judged(both, BEST)["verdict"] == NOT_REPLICATED
    most = Claim("", "a is mostly best", BEST.tests, "control", most=True)
    assert judged(both, most)["verdict"] == REPLICATED
    few = pd.concat([fits(wins), fits(loses, size=100, seeds=2)])
    assert claims.comparisons(few, BEST.tests)["n_topics"].tolist() == [50, 50]


def test_noise_alone_seldom_replicates_any_of_many_claims():
    names = [f"m{number}" for number in range(10)]
    listed = [Claim("", name, beats("c_v", name, "rival"), "control") for name in names]
    means = dict.fromkeys([*names, "rival"], 0) | {"control": -9}
    runs = (claims.verdicts(fits(means, size=n, noise=1), listed) for n in range(2, 14))
    assert sum((run["verdict"] == REPLICATED).any() for run in runs) <= 1


def test_a_steady_lead_of_a_few_test_reviews_is_inconclusive():
    results = fits({"a": 0.52, "b": 0.48}, "accuracy", noise=0)
    results["accuracy_cases"] = [[1] * 52 + [0] * 48] * 5 + [[0] * 52 + [1] * 48] * 5
    claim = Claim("", "", beats("accuracy", "a", "b"), MAJORITY)
    assert "inconclusive" in judged(results, claim)["reason"]


def test_a_lower_error_wins_and_a_seedless_rival_meets_every_seed():
    results = pd.concat([fits({"a": 0.5, "mf": 0.4}, "mse"), fits({"mean": 0.9}, "mse", seeds=1)])
    found = claims.head_to_head(results, beats("mse", "a", "mean mf absent"))
    assert found[["second", "pairs", "outcome"]].to_numpy().tolist() == [
        ["mean", 5, claims.BETTER],
        ["mf", 5, claims.WORSE],
    ]
    few = claims.head_to_head(fits({"a": 1, "b": 0}, seeds=2, noise=1), beats("c_v", "a", "b"))
    assert few["outcome"].tolist() == [claims.THIN]
    assert found["difference"][0].mean == pytest.approx(0.4, abs=1e-3)


def test_the_two_splits_get_a_verdict_each():
    usual = fits({PAPER: 0.87, "svm-lda": 0.85, MAJORITY: 0.88}, "accuracy")
    by_item = fits({PAPER: 0.84, "svm-lda": 0.85, MAJORITY: 0.5}, "accuracy", experiment=BY_ITEM)
    listed = [claim for claim in diatom_claims.MODEL if claim.tests[0].second == "svm-lda"]
    found = claims.verdicts(pd.concat([usual, by_item]), listed)
    assert found["verdict"].tolist() == [NOT_TESTABLE, NOT_REPLICATED]


def test_every_rule_passes_on_the_papers_own_figures():
    """Its LDA stands for both of ours, and each control gets scores at which it fails."""
    tables = []
    for at, size in enumerate(reported.SIZES):
        scores = {"c_v": reported.C_V, "uniqueness": reported.UNIQUENESS}
        means = {s: {name: row[at] for name, row in table.items()} for s, table in scores.items()}
        means["accuracy"] = dict(reported.ACCURACY) if size == 50 else {}
        ablations = reported.ABLATIONS | {OTHER_SEEDS: (1, 1, 1)}
        for name, row in ablations.items() if size == 50 else ():
            for score, value in zip(("accuracy", "c_v", "uniqueness"), row, strict=True):
                means[score][name] = value
        for score, known in means.items():
            known |= {RANDOM: 0, MAJORITY: 0, "gibbs-lda": known.get("lda", np.nan)}
            tables.append(fits(known, score, size))
    keys = ["model", "n_topics", "seed", "experiment", "status"]
    results = pd.concat(tables).groupby(keys).first().reset_index()
    listed = [
        claim
        for claim in (*diatom_claims.MODEL, *diatom_claims.BASELINES, *diatom_claims.ABLATIONS)
        if all(test.score in results and not test.by_item for test in claim.tests)
    ]
    assert claims.verdicts(results, listed)["verdict"].tolist() == [REPLICATED] * 14


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.3, NOT_TESTABLE), (0.9, NOT_REPLICATED)])
def test_a_labeller_that_misreads_known_topics_gives_no_verdict(accuracy, verdict):
    results = fits({PAPER: -0.1}, "separation_paper").assign(labeller_accuracy_paper=accuracy)
    [claim] = [claim for claim in diatom_claims.MODEL if claim.tests[0].score == "separation_paper"]
    assert judged(results, claim)["verdict"] == verdict
