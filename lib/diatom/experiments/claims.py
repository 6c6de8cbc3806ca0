"""How a paper's claim is judged on a grid's results, and how two models are compared.

A claim is a set of comparisons, each between fits of one size that are paired by seed. It gets one
p-value, which Holm's method corrects for the other claims that are judged with it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from diatom.experiments import catalog
from diatom.experiments.jobs import BY_ITEM
from diatom.experiments.paired import ALPHA, Difference, at_least, holm
from diatom.experiments.scoring import CASES

REPLICATED, NOT_REPLICATED, NOT_TESTABLE = "replicated", "not replicated here", "not testable here"
BETTER, WORSE, UNCLEAR, THIN = "better", "worse", "no clear difference", "too few fits to tell"
SEEDS = 5  # that a comparison needs, as many as the DIATOM paper averages
_LOWER_IS_BETTER = {"mse", "perplexity", "leak"}
_SEEDLESS = [name for name, entry in catalog.ASPECT_MODELS.items() if not entry.seeded]


@dataclass(frozen=True)
class Test:
    """`first` has a better `score` than `second`; with a `margin`, they are within that.

    A side is a model, the mean of several joined by +, or (the second only) a fixed number.
    by_item: on the split by item. every_size: one comparison at each number of topics that has
    five seeds, and not just at the paper's own.
    """

    score: str
    first: str
    second: str | float = 0.0
    margin: float | None = None
    by_item: bool = False
    every_size: bool = False


@dataclass(frozen=True)
class Claim:
    """It needs all of its comparisons or, with `most`, more than half of those of each score.

    control: a model that lacks what is claimed. It takes the side `replaces` in every test. If it
        passes too, the tests cannot tell whether the claim is true.
    obstacle: given the results, why they cannot test the claim; "" if they can.
    """

    section: str
    text: str
    tests: Sequence[Test]
    control: str
    replaces: Literal["first", "second"] = "first"
    most: bool = False
    obstacle: Callable[[pd.DataFrame], str] = lambda _: ""

    def of_control(self) -> Claim:
        swap: dict[str, Any] = {self.replaces: self.control}
        return replace(self, tests=list(dict.fromkeys(replace(t, **swap) for t in self.tests)))


def beats(score: str, first: str, others: str, **options: Any) -> list[Test]:
    """A test of `first` against each of the `others`, which are names between spaces."""
    return [Test(score, first, other, **options) for other in others.split()]


def comparisons(results: pd.DataFrame, tests: Iterable[Test]) -> pd.DataFrame:
    """A row for each test at each of its sizes: its fields, n_topics, pairs and `difference`.

    The difference is above 0 where `first` is better. p_for and p_against are not corrected.
    """
    size = catalog.main_size(results["n_topics"].dropna())
    fits = results[results["status"] != "failed"]
    fits = _for_every_seed(fits.assign(n_topics=fits["n_topics"].fillna(size)))
    rows = []
    for test in tests:
        among = fits[(fits["experiment"] == BY_ITEM) == test.by_item]
        seeds = among.groupby(["model", "n_topics"]).size().groupby("n_topics").max()
        sizes = list(seeds.index[seeds >= SEEDS]) if test.every_size else []
        for n_topics in sizes or [size]:
            gap = _difference(among[among["n_topics"] == n_topics], test)
            rows.append(
                vars(test)
                | {"n_topics": int(n_topics), "pairs": gap.n, "difference": gap}
                | {"p_for": gap.p_for(test.margin), "p_against": gap.p_against(test.margin)}
            )
    return pd.DataFrame(rows)


def verdicts(
    results: pd.DataFrame, claims: Sequence[Claim], among: catalog.Catalog = catalog.MODELS
) -> pd.DataFrame:
    """A row for each claim: section, claim, verdict, reason, and its corrected p-value, p."""
    found = pd.DataFrame(_weigh(results, claim) for claim in claims)
    found["p_for"], found["p_against"] = holm(found["p_for"]), holm(found["p_against"])
    rows = []
    for claim, weighed in zip(claims, found.to_dict("records"), strict=True):
        verdict, reason = weighed["verdict"], weighed["reason"]
        if not verdict and weighed["p_for"] >= ALPHA:
            why = "the evidence is against it" if weighed["p_against"] < ALPHA else "inconclusive"
            verdict, reason = NOT_REPLICATED, f"{why}: {reason}"
        elif not verdict:
            control = _weigh(results, claim.of_control())
            name = f"the control ({catalog.title(claim.control, among)})"
            if control["pairs"] < SEEDS and control["verdict"] == NOT_TESTABLE:
                verdict, reason = NOT_TESTABLE, f"{reason}, but {name} lacks its {SEEDS} seeds"
            elif control["p_for"] < ALPHA:
                verdict, reason = NOT_TESTABLE, f"{reason}, but {name} passes too"
            else:
                verdict, reason = REPLICATED, f"{reason}, and {name} fails"
        rows.append((claim.section, claim.text, verdict, reason, weighed["p_for"]))
    return pd.DataFrame(rows, columns=["section", "claim", "verdict", "reason", "p"])


def head_to_head(results: pd.DataFrame, tests: Iterable[Test]) -> pd.DataFrame:
    """The `comparisons` that have fits, with a corrected p and an `outcome` for `first`.

    This is for a model that no paper makes claims about, such as ours or a user's.
    """
    table = comparisons(results, tests)
    if table.empty:
        return table
    table = table.query("pairs > 0").reset_index(drop=True)
    table["p"] = holm(table[["p_for", "p_against"]].min(axis=1).where(table["pairs"] > 1))
    way = np.where(table["p_for"] < table["p_against"], BETTER, WORSE)
    is_thin = (table["pairs"] < SEEDS) | np.isnan([gap.error for gap in table["difference"]])
    return table.assign(outcome=np.where(table["p"] < ALPHA, way, np.where(is_thin, THIN, UNCLEAR)))


def _weigh(results: pd.DataFrame, claim: Claim) -> dict[str, Any]:
    """The claim's p-values and a count in words; or a verdict, where it needs no p-value."""
    table = comparisons(results, claim.tests)
    found = {"pairs": table["pairs"].min(), "p_for": np.nan, "p_against": np.nan}
    if obstacle := claim.obstacle(results):
        return found | {"verdict": NOT_TESTABLE, "reason": obstacle}
    if found["pairs"] < SEEDS:
        lack = f"has fewer than {SEEDS} seeds" if found["pairs"] else "lacks a model or a score"
        return found | {"verdict": NOT_TESTABLE, "reason": f"a comparison {lack}"}
    is_flat = np.isnan([gap.error for gap in table["difference"]])
    if is_flat.all() or (is_flat.any() and not claim.most):
        reason = "a difference is the same at every seed, so it has no interval"
        return found | {"verdict": NOT_TESTABLE, "reason": reason}
    p_for, p_against = [], []
    for _, group in table.groupby("score"):
        needed = len(group) // 2 + 1 if claim.most else len(group)
        p_for.append(at_least(needed, group["p_for"].tolist()))
        p_against.append(at_least(len(group) - needed + 1, group["p_against"].tolist()))
    agree, oppose = (int((table[p] < ALPHA).sum()) for p in ("p_for", "p_against"))
    reason = f"{agree} for, {oppose} against and {len(table) - agree - oppose} unclear"
    found |= {"p_for": max(p_for), "p_against": at_least(1, p_against)}
    return found | {"verdict": "", "reason": reason}


def _for_every_seed(fits: pd.DataFrame) -> pd.DataFrame:
    """`fits`, with the one fit of a model that takes no seed repeated under each."""
    once = fits["model"].isin(_SEEDLESS) | fits["seed"].isna()
    seeds = fits[["seed"]].dropna().drop_duplicates()
    return pd.concat([fits[~once], fits[once].drop(columns="seed").merge(seeds, how="cross")])


def _difference(fits: pd.DataFrame, test: Test) -> Difference:
    level, second = (0.0, test.second) if isinstance(test.second, str) else (test.second, "")
    sides = {1: test.first.split("+"), -1: second.split("+") if second else []}
    names = [name for side in sides.values() for name in side]
    weights = np.array([sign / len(side) for sign, side in sides.items() for _ in side])
    way = -1 if test.score in _LOWER_IS_BETTER else 1

    def side_by_side(column: str) -> np.ndarray:
        """Seeds by models."""
        if column not in fits:
            return np.zeros((0, len(names)))
        table = fits[fits["model"].isin(names)].pivot(index="seed", columns="model", values=column)
        return table.reindex(columns=names).dropna().to_numpy()

    cases = side_by_side(test.score + CASES)
    by_case = weights @ np.array(cases.tolist(), float).mean(axis=0) if len(cases) else ()
    return Difference.of(way * (side_by_side(test.score).astype(float) @ weights - level), by_case)
