"""No notebook or report presents an earlier result as current."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
import papermill
import pytest

import diatom
import planted_opinions
from diatom import cli, storage
from diatom.models.opinions.readers import Reader
from diatom.report import aspect_file, kernel, records

TABLES = ["topics.csv", "documents.csv", "metrics.json", "findings.csv", "items.csv"]


@pytest.fixture(scope="module")
def run_notebook(tmp_path_factory):
    """Execute a shipped notebook in a shared kernel, and return its outputs or its error."""
    directory = tmp_path_factory.mktemp("stale")
    for seed, name in enumerate(["first.csv", "second.csv"]):
        planted_opinions.tables(200, seed)[0].to_csv(directory / name, index=False)

    def run_notebook(number, out, *, fails=False, **parameters):
        (path,) = storage.shipped("notebooks").glob(f"{number}_*")
        try:
            with pytest.raises(papermill.PapermillExecutionError) if fails else nullcontext() as e:
                executed = papermill.execute_notebook(
                    path, None, parameters | {"out": out}, km=shared, progress_bar=False
                )
        finally:
            shared.forget()
        return e.value.evalue if fails else str([cell.get("outputs") for cell in executed.cells])

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        patch.setenv("DIATOM_CACHE", str(directory / "cache"))
        with kernel.running() as shared:
            patch.setattr(kernel, "running", lambda: nullcontext(shared))
            yield run_notebook


@pytest.fixture(scope="module")
def completed(run_notebook):
    run_notebook("01", "completed", reviews="first.csv")
    run_notebook("03", "completed", topics=4)
    for number in ("03b", "04", "04b", "05"):
        run_notebook(number, "completed")
    return Path("completed")


@pytest.fixture
def out(completed, tmp_path):
    """A copy of the completed notebooks' output directory."""
    return str(shutil.copytree(completed, tmp_path.name))


def list_existing(out, names):
    return [name for name in names if Path(out, name).exists()]


@pytest.mark.parametrize(
    ("step", "parameters", "dependents"),
    [
        ("01_dataset", {"reviews": "second.csv", "vocabulary_size": "2k"}, "04 04b 05 09"),
        ("03_training", {"settings": {"epochs": -5}}, "04 05 09"),
        ("03_training", {"paper": True, "topics": 4, "settings": {"learning_rate": 1e30}}, "04"),
        ("03b_opinions", {"aspects": "absent.csv"}, "04b 05"),
    ],
)
def test_failed_step_stops_its_dependents(run_notebook, out, step, parameters, dependents):
    run_notebook(step.partition("_")[0], out, fails=True, **parameters)
    for number in dependents.split():
        extra = {"sentences": ["example"]} if number == "09" else {}
        assert f"the last run of {step} failed" in run_notebook(number, out, fails=True, **extra)


def test_notebook_states_which_fit_it_loaded(run_notebook, out):
    outputs = run_notebook("05", out)
    for name in ("model", "opinions"):
        assert (
            f"Loaded the {name} of {records.read_record(Path(out), name).completed_at}" in outputs
        )
    assert "topics=4" in outputs and "reader=words" in outputs


def test_repeated_step_leaves_its_dependents_current(run_notebook, out):
    run_notebook("01", out, fails=True, reviews="absent.csv")
    run_notebook("01", out, reviews="first.csv")
    assert list_existing(out, TABLES) == TABLES
    assert records.check_current(Path(out), "model")
    assert records.check_current(Path(out), "opinions")


def test_new_corpus_removes_stale_outputs_but_no_edit_or_fit(run_notebook, out):
    Path(out, "findings.csv").write_text("edited")
    run_notebook("01", out, fails=True, reviews="absent.csv")
    run_notebook("04", out, fails=True)
    run_notebook("01", out, reviews="second.csv")
    stale = [*TABLES, "findings.xlsx", "opinions.csv", "evidence/reviews.html", aspect_file.FILE]
    assert list_existing(out, stale) == ["findings.csv"]
    assert Path(out, "findings.csv").read_text() == "edited"
    assert diatom.load(Path(out, "model")).topics()["topic"].size == 4
    assert "Run 03_training again" in run_notebook("04", out, fails=True)
    Path(out, "findings.csv").unlink()
    assert "Run 03b_opinions again" in run_notebook("04b", out, fails=True)


def test_new_model_removes_only_its_dependents_outputs(run_notebook, out):
    run_notebook("03", out, topics=6)
    expected = ["findings.csv", "evidence/reviews.html"]
    assert list_existing(out, [*TABLES, "evidence/reviews.html"]) == expected


def test_edited_aspects_file_stops_findings_until_applied(run_notebook, out):
    path = Path(out, aspect_file.FILE)
    table = pd.read_csv(path)
    table[::-1].to_csv(path, index=False, sep=";")
    run_notebook("04b", out)
    table.loc[0, "aspect"] = "renamed"
    table.to_csv(path, index=False)
    assert f"{aspect_file.FILE} has changed" in run_notebook("04b", out, fails=True)
    run_notebook("03b", out)
    run_notebook("04b", out)
    assert "renamed" in set(pd.read_csv(Path(out, "findings.csv"))["aspect"])
    path.unlink()
    assert "Run 03b_opinions again" in run_notebook("04b", out, fails=True)


def test_teaching_the_tagger_leaves_the_trained_model_unchanged(run_notebook, out):
    clauses = planted_opinions.tables(100)[1].drop_duplicates("clause")
    labelled = pd.DataFrame({"text": clauses["clause"], "label": clauses["polarity"].str.title()})
    labelled.to_csv("sentences.csv", index=False)
    expected = storage.checksums(Path(out, "model"))
    assert "The tagger is right for" in run_notebook("05", out, sentences=["sentences.csv"])
    assert storage.checksums(Path(out, "model")) == expected
    assert diatom.load(Path(out, "taught_model")).tagger_scores_
    assert "The tagger is right for" not in run_notebook("05", out)
    assert not list_existing(out, ["taught_model/model.json"])
    assert list_existing(out, ["evidence/reviews.html"])


def test_outputs_without_records_are_checked_by_fingerprint(run_notebook, out):
    shutil.rmtree(Path(out, ".records"))
    run_notebook("05", out)
    diatom.Corpus.read("second.csv").save(Path(out, "corpus"))
    assert "Run 03_training again" in run_notebook("04", out, fails=True)
    assert "Run 03b_opinions again" in run_notebook("04b", out, fails=True)


def test_report_reruns_the_steps_whose_reader_resolves_differently(
    run_notebook, monkeypatch, capfd
):
    def count_unchanged_steps():
        assert cli.main(["run", "first.csv", "--topics=4", "--out=report"]) == 0
        return capfd.readouterr().err.count("(unchanged)")

    assert [count_unchanged_steps(), count_unchanged_steps()] == [0, 6]
    downloaded = replace(Reader.choose("words", "en")[0], encoder="downloaded")
    monkeypatch.setattr(Reader, "choose", lambda *_: (downloaded, []))
    assert count_unchanged_steps() == 1
    run_notebook("01", "report", reviews="second.csv")
    assert not list_existing("report", [*TABLES, "index.html", "findings.html"])


def test_rerun_removes_a_table_that_it_does_not_write(run_notebook, out):
    names = ["changes.csv", "evidence/reviews.html"]
    run_notebook("04b", out, compare_date="2024-07-01")
    assert list_existing(out, names) == names
    run_notebook("04b", out)
    assert list_existing(out, names) == names[1:]


def test_new_match_of_a_pattern_is_a_changed_input(run_notebook, tmp_path):
    shutil.copy("first.csv", tmp_path / "page1.csv")
    run_notebook("01", "pattern", reviews=str(tmp_path / "page*.csv"))
    assert records.check_current(Path("pattern"), "corpus")
    shutil.copy("second.csv", tmp_path / "page2.csv")
    assert "page*.csv has changed" in run_notebook("03", "pattern", fails=True)


def test_stored_record_opens(tmp_path):
    stored = Path(__file__).with_name("stored") / "step-record-1.json"
    (tmp_path / ".records").mkdir()
    shutil.copy(stored, tmp_path / ".records/model-step.json")
    record = records.read_record(tmp_path, "model")
    assert record.name == "model"
    assert record.settings == json.loads(stored.read_text())["settings"]
