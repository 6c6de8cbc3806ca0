"""Verdicts on a paper's claims, and one model against others, as tables for a reader."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from diatom.experiments import catalog, claims
from diatom.experiments.catalog import MODELS, Catalog
from diatom.report import show
from diatom.report.reproduce import SCORE_NAMES, main_size, save_table, show_table


def show_verdicts(
    results: pd.DataFrame,
    listed: Sequence[claims.Claim],
    caption: str,
    folder: Path,
    name: str,
    among: Catalog = MODELS,
) -> None:
    """Show and save as `name` the verdict on each claim, and as `name`_evidence its comparisons."""
    table = claims.verdicts(results, listed, among)
    table = table.assign(p=table["p"].map(_p_value)).rename(columns={"p": "corrected p"})
    table = table.loc[:, (table != "").any()]
    is_judged = bool((table["verdict"] != claims.NOT_TESTABLE).any())
    show_table(table, caption, folder, name, index=is_judged)
    if not is_judged:
        show.say(f"{caption} All are {claims.NOT_TESTABLE}; their table says why.", index=True)
    tests = pd.concat(
        claims.comparisons(results, version.tests).assign(claim=claim.text, control=is_control)
        for claim in listed
        for is_control, version in {False: claim, True: claim.of_control()}.items()
    )
    if len(tests := tests[tests["pairs"] > 0].reset_index(drop=True)):
        needed = ["above 0" if pd.isna(m) else f"within {m:g}" for m in tests["margin"]]
        grounds = tests[["claim", "control"]].join(_described(tests, among)).assign(needed=needed)
        save_table(grounds, folder, f"{name}_evidence")
        shown = grounds[~grounds["control"] & (grounds["topics"] == main_size(results))]
        shown = shown.assign(
            claim=shown["claim"].mask(shown["claim"] == shown["claim"].shift(), "")
        )
        show.table(
            shown.drop(columns=["control", "topics"]),
            f"The comparisons at {main_size(results)} topics, with intervals that are not "
            f"corrected. tables/{name}_evidence.csv adds the controls, and any other sizes.",
        )


def show_head_to_head(
    results: pd.DataFrame,
    tests: Iterable[claims.Test],
    caption: str,
    folder: Path,
    name: str,
    among: Catalog = MODELS,
    index: bool = False,
) -> None:
    """Show and save as `name` those of the `tests` that have fits, each with its outcome."""
    if len(table := claims.head_to_head(results, tests)):
        more = {"corrected p": table["p"].map(_p_value), "outcome": table["outcome"]}
        show_table(_described(table, among).assign(**more), caption, folder, name, index)


def _described(tests: pd.DataFrame, among: Catalog) -> pd.DataFrame:
    def side(name: str | float) -> str:
        return catalog.title(name, among) if isinstance(name, str) else f"{name:g}"

    split = tests["by_item"].map({True: ", split by item", False: ""})
    return pd.DataFrame(
        {
            "score": tests["score"].map(SCORE_NAMES) + split,
            "model": tests["first"].map(side),
            "against": tests["second"].map(side),
            "topics": tests["n_topics"],
            "seeds": tests["pairs"],
            "lead": [gap.mean for gap in tests["difference"]],
            "95% from": [gap.interval[0] for gap in tests["difference"]],
            "to": [gap.interval[1] for gap in tests["difference"]],
        }
    ).round(4)


def _p_value(p: float) -> str:
    return "" if pd.isna(p) else "under 0.001" if p < 0.001 else f"{p:.3f}"
