"""Running again, by the command or notebook by notebook: nothing stale, and nothing lost."""

import copy
import json
from contextlib import nullcontext
from fnmatch import fnmatch
from pathlib import Path

import openpyxl
import pandas as pd
import papermill
import pytest

import diatom
import planted
from diatom import cli, storage
from diatom.analysis.topics import is_fitted_on
from diatom.report import kernel, parameters, runner

SWAPPED = {"positive": "negative", "negative": "positive"}
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One kernel, in a working folder with a file of reviews and one with its labels swapped."""
    folder = tmp_path_factory.mktemp("reruns")
    reviews = planted.tables(200)[0].drop(columns="rating")
    reviews.to_csv(folder / "right.csv", index=False)
    reviews.replace({"label": SWAPPED}).to_csv(folder / "swapped.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("DIATOM_CACHE", str(folder / "cache"))
        with kernel.running() as shared:
            patch.setattr(kernel, "running", lambda: nullcontext(shared))
            yield shared


@pytest.fixture
def mill(shared):
    def mill(number, out, refusal="", **given):
        (path,) = storage.shipped("notebooks").glob(f"0{number}_*")
        error = pytest.raises(papermill.PapermillExecutionError) if refusal else nullcontext()
        with error as raised:
            done = papermill.execute_notebook(path, None, given | {"out": out}, km=shared)
        shared.forget()
        if not refusal:
            return str([cell.get("outputs") for cell in done.cells])
        assert refusal in raised.value.evalue
        return raised.value.source

    return mill


def test_a_model_of_other_labels_and_its_other_seeds_are_never_used(mill):
    mill(1, "a", reviews="swapped.csv")
    shown = mill(3, "a", topics=4, seeds=2)
    assert f"folder {Path('a').absolute()}." in shown
    assert "200 reviews came from swapped.csv" in shown
    other = diatom.load("a/other_seeds/1")
    mill(1, "a", reviews="right.csv")
    mill(4, "a", "Run 03_training again")
    mill(3, "a", topics=4)
    assert not Path("a/other_seeds").exists()
    other.save("a/other_seeds/1")
    mill(4, "a")
    assert "stability" not in json.loads(Path("a/metrics.json").read_text())

    Path("a/items.csv").write_text("mine")
    assert "notebook.start" in mill(5, "a", "items.csv was not written by diatom-kit")
    assert Path("a/items.csv").read_text() == "mine"
    Path("a/items.csv").unlink()
    pd.read_csv("a/topics.csv").assign(name=list("wxyz")).to_csv("a/topics.csv", index=False)
    mill(5, "a")
    assert pd.read_excel("a/findings.xlsx", "Topics")["name"].tolist() == list("wxyz")
    mill(4, "a")
    assert pd.read_csv("a/topics.csv")["name"].tolist() == list("wxyz")


def test_no_other_corpus_stands_in_for_the_file_that_was_given(mill):
    mill(1, "", reviews="swapped.csv")
    mill(1, "b", reviews="right.csv")
    for out in ("", "misspelt"):
        mill(3, out, "last run on right.csv")
    mill(1, "b", "There is no file absent.csv", reviews="absent.csv")
    mill(3, "b", "the last run of 01_dataset failed")
    assert not [
        *Path().glob("b/model"),
        *Path().glob("misspelt/[!.]*"),
        *Path().glob("reports/*/model"),
    ]


def test_a_file_that_changed_since_it_was_read_is_read_again(mill):
    Path("mine.csv").write_bytes(Path("swapped.csv").read_bytes())
    mill(1, "d", reviews="mine.csv")
    mill(1, "e", reviews="right.csv")
    Path("mine.csv").write_bytes(Path("right.csv").read_bytes())
    mill(3, "d", "mine.csv has changed since it was read")
    Path("mine.csv").unlink()
    mill(3, "d", topics=4)


def test_a_result_that_a_rerun_skips_is_removed(mill):
    mill(1, "f", reviews="right.csv")
    for name in ("figures/figure4.png", "figures/table5.png"):
        with storage.replace_result(Path("f", name)) as scratch:
            scratch.write_text("of an earlier run")
    mill(6, "f", models="lda", topics="4", seeds=1, sentences=[], workers=1)
    left = {path.name for path in Path("f").rglob("*")}
    assert {"results.csv", "table2.png", "table5.png"} <= left
    assert "figure4.png" not in left


def test_a_model_without_a_fingerprint_is_checked_by_what_it_measured(model, corpus):
    old = copy.copy(model)
    old.fitted_on_ = None
    assert is_fitted_on(old, corpus)
    reviews, plots = planted.tables()
    swapped = diatom.Corpus.read(reviews.replace({"label": SWAPPED}), plots)
    assert swapped.vocabulary == corpus.vocabulary
    assert not is_fitted_on(old, swapped)
    assert is_fitted_on(diatom.load(STORED / "diatom-1"), diatom.Corpus.load(STORED / "corpus-1"))


def test_a_report_keeps_edits_and_names(shared, mill, capfd):
    def run(*options):
        status = cli.main(["run", "right.csv", "--out", "c", *options])
        return status, capfd.readouterr().err

    def refused(message):
        before = storage.checksums(Path("c"))
        status, (line,) = (done := run("--topics=6"))[0], done[1].splitlines()
        assert status == 1 and message in line
        assert storage.checksums(Path("c")) == before

    def words_of(name):
        return set(pd.read_csv("c/topics.csv", index_col="name")["words"][name].split(", "))

    Path("c").mkdir()
    Path("c/model").write_text("mine")
    refused("model is a file")
    Path("c/model").unlink()
    options = ["--topics=8", "--name=plot_2=Given"]
    assert run(*options)[0] == 0
    steps = map(
        runner.Step,
        ["01_dataset", "03_training", "03b_opinions", "04_topics", "04b_findings", "05_items"],
    )
    announced = {name for step in steps for name in parameters.writes(step.cell())}
    announced.add("references.bib")  # by the runner, as the pages are
    files = storage.files_under(Path("c"))
    for name in (n for n in files if "/." not in f"/{n}" and not n.endswith(".html")):
        assert any(fnmatch(name, pattern) for pattern in announced), name
    assert run(*options)[1].count("(unchanged)") == 6

    table = pd.read_csv("c/topics.csv")
    table.loc[0, "name"] = "Edited"
    table.to_csv("c/topics.csv", index=False, sep=";", decimal=",")
    assert run(*options)[1].count("(unchanged)") == 3
    assert "Edited" in Path("c/topics.html").read_text("utf-8")
    assert pd.read_excel("c/findings.xlsx", "Topics")["name"][:2].tolist() == ["Edited", "Given"]
    before = {name: words_of(name) for name in ("Edited", "Given")}
    assert run("--topics=9", "--plot-topics=5", "--seed=3", options[1])[0] == 0
    assert all(len(words & words_of(name)) >= 7 for name, words in before.items())

    mill(3, "c", topics=4)
    mill(4, "c")
    assert run(*options)[0] == 0
    book = openpyxl.load_workbook("c/findings.xlsx")
    book.create_sheet("Mine")
    book.save("c/findings.xlsx")
    refused("findings.xlsx has changed since")
    Path("c/findings.xlsx").unlink()
    diatom.load(STORED / "diatom-1").save("c/model")
    refused("model.json has changed since")
