import json
import shutil
import subprocess
import sys

import pytest

from diatom import cli, storage
from diatom.report import runner


def status(*words):
    try:
        return cli.main(words)
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "review.csv"], "Did you mean 'reviews.csv'?"),
        (["run", "nowhere/reviews.csv"], "'nowhere/reviews.csv' does not exist"),
        (["run", "--topcs", "5"], "Did you mean --topics?"),
        (["run", "--topics", "many"], "a whole number from 2, not 'many'"),
        (["run", "--seed", "-1"], "a whole number from 0"),
        (["run", "--topics", "8", "--plot-topics", "8"], "leaves none of the 8 topics"),
        (["run", "--plots", "reviews.csv"], "Give REVIEWS too"),
        (["run", "reviews.csv", "--builtin", "imdb"], "not both"),
        (["run", "reviews.csv", "--rating-thresholds", "low,high"], "each a number"),
        (["run", "reviews.csv", "--columns", "Body"], "pairs such as text=Body"),
        (["run", "reviews.csv", "--out", "reviews.csv"], "is a file"),
        (["run", "--aspects", "0"], "a whole number from 1"),
        (["run", "--aspects", "mine.csv"], "'mine.csv' does not exist"),
        (["run", "--model", ".", "--aspects", "3"], "cannot take --aspects"),
        (["run", "--read-all", "--max-reviews", "9"], "not both"),
        (["run", "--plot-topics", "0"], "a whole number from 1"),
        (["run", "--split-by", "user"], "invalid choice"),
        (["run", "--sentences", "none"], "'none' does not exist"),
        (["reproduce", "--topics", "25,1"], "a whole number from 2, not '1'"),
        (["reproduce", "--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "not both"),
        (["reproduce", "--seed", "2"], "--seed is for the search"),
        (["run", "--neighbours", "2"], "--neighbours needs --sentences"),
        (["rnu"], "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews.csv").write_text("text\nA fine film.\n")
    assert status(*words) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["reviews.csv"]


def test_the_notebooks_are_copied_out_and_an_edited_one_is_kept(tmp_path):
    (tmp_path / "04_topics.ipynb").write_text("mine")
    assert status("notebooks", str(tmp_path)) == 0
    assert (tmp_path / "04_topics.ipynb").read_text() == "mine"
    assert '"parameters"' in (tmp_path / "01_dataset.ipynb").read_text("utf-8")


@pytest.mark.parametrize("words", [[], ["--help"], ["--version"], ["run", "--help"]])
def test_help_and_version(words, capsys):
    assert status(*words) == 0
    assert "diatom" in capsys.readouterr().out


@pytest.mark.parametrize("words", [["--help"], ["run", "no.csv"], ["run", "--columns", "Body"]])
def test_help_and_mistakes_load_nothing_heavy(words):
    script = (
        "import atexit, sys; from diatom import cli; "
        f"atexit.register(lambda: print('loaded:', *sys.modules)); cli.main({words})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stdout.partition("loaded:")[2].split())
    assert "diatom.cli" in loaded
    assert not loaded & {"numpy", "pandas", "torch", "papermill", "jupyter_client", "IPython"}


def test_a_parameter_added_to_a_cell_is_an_option(tmp_path, monkeypatch, capsys):
    shutil.copytree(storage.shipped("notebooks"), tmp_path / "notebooks")
    path = tmp_path / "notebooks/04_topics.ipynb"
    content = json.loads(path.read_text("utf-8"))
    content["cells"][1]["source"].insert(0, "top_words: int = 12  # 100% shown (at least 3)\n")
    path.write_text(json.dumps(content))
    monkeypatch.setattr(storage, "shipped", tmp_path.joinpath)
    steps = []
    monkeypatch.setattr(runner, "run", lambda given, *_, **__: steps.extend(given))
    assert status("run", "--help") == 0
    assert "--top-words N 100% shown (default: 12)" in " ".join(capsys.readouterr().out.split())
    assert status("run", "--top-words", "2") == 2
    assert status("run", "--top-words", "7", "--name", "plot_1=A, b", "--name", "plot_2=C") == 0
    assert steps[3].values()["top_words"] == 7
    assert steps[3].values()["names"] == {"plot_1": "A, b", "plot_2": "C"}


def test_the_reading_options_are_taken_as_a_message_gives_them(monkeypatch):
    steps = []
    monkeypatch.setattr(runner, "run", lambda given, *_, **__: steps.extend(given))
    words = "--by Store,Plan --by City --date-order mdy --no-phrases --rating-thresholds -1,1"
    assert status("run", *words.split()) == 0
    values = steps[0].values()
    assert values["by"] == ["Store", "Plan", "City"]
    assert (values["date_order"], values["phrases"]) == ("mdy", False)
    assert values["rating_thresholds"] == [-1, 1]
