"""Both papers' tables from a grid's results, and how they are shown and saved."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from diatom import storage
from diatom.analysis.wording import count
from diatom.corpus import Corpus
from diatom.experiments import catalog, reported
from diatom.experiments.catalog import MODELS, Catalog
from diatom.experiments.grid import PROVENANCE
from diatom.experiments.jobs import BY_ITEM, MAIN
from diatom.experiments.scoring import CASES
from diatom.report import sheets, show

SCORE_NAMES = {
    "accuracy": "accuracy",
    "c_v": "C_V",
    "c_v_gensim": "gensim's C_V",
    "c_v_held_out": "C_V, held out",
    "c_v_reranked": "C_V, one ranking",
    "clustering": "clustering",
    "dev_loss": "dev loss",
    "disentanglement_rate": "opinion rate, our labeller",
    "disentanglement_rate_paper": "opinion rate",
    "genre_accuracy": "nearest item has the genre",
    "genre_nmi": "NMI of clusters",
    "information": "nats a sentence tells",
    "leak": "leak",
    "least_topic_share": "least used topic's share of its aspect",
    "macro_f1": "macro F1",
    "mse": "mean squared error",
    "npmi": "NPMI",
    "npmi_held_out": "held-out NPMI",
    "npmi_held_out_reranked": "held-out NPMI, one ranking",
    "npmi_review": "NPMI in reviews",
    "npmi_review_by_probability": "NPMI in reviews, by probability",
    "npmi_review_own_ranking": "NPMI in reviews, own ranking",
    "npmi_sentence": "NPMI in sentences",
    "npmi_sentence_by_probability": "NPMI in sentences, by probability",
    "npmi_sentence_own_ranking": "NPMI in sentences, own ranking",
    "perplexity": "perplexity",
    "separation": "separation, our labeller",
    "separation_paper": "separation",
    "stability": "stability",
    "uniqueness": "uniqueness",
    "uniqueness_reranked": "uniqueness, one ranking",
}
SPREAD = "Mean ± standard deviation over seeds."
QUICK = (
    "This is a quick run, which only shows what the tables look like. It has a sample of the "
    "reviews, two seeds and little training, so its figures support no verdict."
)


def summary(fits: pd.DataFrame, score: str, usual: int = 0) -> str | None:
    """Mean ± standard deviation. It says so if fits failed, or there are fewer than `usual`."""
    values = fits[score].dropna() if score in fits else pd.Series()
    failed = int((fits["status"] == "failed").sum())
    if values.empty:
        return "failed" if failed and failed == len(fits) else None
    digits = 0 if score == "perplexity" else 3
    # A hyphen would make a spreadsheet take the cell for a formula.
    text = f"{values.mean():.{digits}f}".replace("-", "\N{MINUS SIGN}")
    text += f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
    if failed:
        return f"{text} ({failed} failed)"
    return f"{text} ({count(len(values), 'seed')})" if len(values) < usual else text


def summaries(fits: pd.DataFrame, scores: Iterable[str], count_seeds: bool = True) -> pd.DataFrame:
    """Models, by name, against `scores`, with the `summary` of their fits in each cell."""
    usual = fits["model"].value_counts().max() if count_seeds else 0
    columns = {
        score: {
            name: summary(group, score, usual) for name, group in fits.groupby("model", sort=False)
        }
        for score in scores
    }
    return pd.DataFrame(columns, dtype=object)


def titled(cells: pd.DataFrame, among: Catalog = MODELS) -> pd.DataFrame:
    """A table of models for a reader: titled, the catalogue's first, with no empty column."""
    names = [name for name in (*catalog.GUESSES, *among) if name in cells.index]
    names += [name for name in cells.index if name not in names]
    table = cells.loc[names].dropna(axis=1, how="all").rename(columns=SCORE_NAMES)
    table.insert(0, "model", [catalog.title(name, among) for name in names])
    return table.reset_index(drop=True)


def by_size(
    results: pd.DataFrame, score: str, paper: Mapping[str, tuple[float, ...]] | None = None
) -> pd.DataFrame:
    """Table 2 for one score: models by numbers of topics, with the `paper`'s figures beside."""
    fits = topic_fits(results)
    cells = pd.DataFrame(index=fits["model"].unique())
    for size, group in fits.groupby("n_topics"):
        cells[f"{size} topics"] = summaries(group, [score])[score]
        if paper and size in reported.SIZES:
            cells[f"paper, {size}"] = pd.DataFrame(paper, reported.SIZES).loc[size]
    return titled(cells)


def at_one_size(results: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
    """Models by scores, at the paper's 50 topics or the closest to that."""
    fits = topic_fits(results)
    return titled(summaries(fits[fits["n_topics"] == main_size(results)], scores))


def topic_fits(results: pd.DataFrame) -> pd.DataFrame:
    """The rows of topic models on the main split."""
    others = [name for name, entry in MODELS.items() if not entry.topics]
    return results[(results["experiment"] == MAIN) & ~results["model"].isin(others)]


def main_size(results: pd.DataFrame) -> int:
    return catalog.main_size(results["n_topics"].dropna())


def corpus_note(corpus: Corpus) -> str:
    """How this corpus differs from the one behind the paper's figures."""
    items = f" of {count(corpus.item_ids.max() + 1, 'item')}" if corpus.item_ids.max() >= 0 else ""
    lemmas = "lemmatised words" if corpus.tokenizer.lemmatize else "words"
    return (
        f"The paper's figures are for its own corpus: {reported.CORPUS}. Ours are for "
        f"{count(len(corpus), 'review')}{items}, with {len(corpus.vocabulary):,} {lemmas}. "
        "Compare the order of the models, and not the figures themselves."
    )


def show_table(
    table: pd.DataFrame, caption: str, folder: Path, name: str, index: bool = False
) -> None:
    """Show `table`, and save it under `folder` as tables/`name`.csv and .tex."""
    if table.empty or table.iloc[:, 1:].isna().all(axis=None):
        show.say("None of the fits in this run has these scores.")
        return
    show.table(table.replace(" ± ", "\u00a0±\u00a0", regex=True), caption, index=index)
    save_table(table, folder, name)


def save_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    sheets.write_csv(table, folder / "tables" / f"{name}.csv")
    styled = table.style.hide().format(escape="latex", precision=3, na_rep="--")
    latex = styled.format_index(escape="latex", axis=1).to_latex(hrules=True)
    for sign, formula in {"±": r"$\pm$", ">": "$>$", "\N{MINUS SIGN}": "$-$"}.items():
        latex = latex.replace(sign, formula)
    with storage.replace_result(folder / "tables" / f"{name}.tex") as scratch:
        scratch.write_text(latex, "utf-8")


def show_progress(results: pd.DataFrame) -> None:
    """Say what was fitted, what came from the cache, and what failed and why."""
    failed, cached = results[results["status"] == "failed"], int(results["cached"].sum())
    show.say(
        f"Of {count(len(results), 'fit')}, {cached} came from the cache and {len(failed)} failed. "
        f"Making them took {results['cpu_seconds'].sum() / 60:,.1f} minutes of CPU time."
    )
    if len(failed):
        show.note(f"{count(len(failed), 'fit')} failed, and no mean includes them.", index=True)
        named = [name for name in ("model", "trial", "n_topics", "seed", "error") if name in failed]
        show.table(failed[named].reset_index(drop=True), index=True)


def save_fits(results: pd.DataFrame, folder: Path, name: str = "results") -> None:
    """Write a row for each fit. Fits on the split by item, or with unequal blocks, go apart."""
    scores = [column for column in results if column != "topics" and not column.endswith(CASES)]
    table = results[[column for column in scores if column not in PROVENANCE]]
    table = table.join(results.reindex(columns=PROVENANCE))
    for part, fits in table.groupby(table.get("experiment", np.full(len(table), MAIN))):
        suffix = {MAIN: "", BY_ITEM: "_by_item"}.get(part, f"_{part}")
        fits = fits.drop(columns="experiment", errors="ignore")
        sheets.write_csv(fits, folder / f"{name}{suffix}.csv")
