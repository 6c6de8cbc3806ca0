"""The manual's examples. Python runs, and so does each command that needs only a user's reviews.

Every other command is checked against the options that exist.
"""

import re
import runpy
import shlex
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import diatom
import planted
from diatom import cli, storage
from diatom.isolation.gensim_client import is_gensim_installed
from diatom.report import kernel, runner

PAGES = [storage.shipped("README.md"), *sorted(storage.shipped("docs").glob("*.md"))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    reviews, plots = planted.tables()
    reviews["version"] = reviews.index % 3
    reviews["date"] = pd.date_range("2024-01-01", periods=len(reviews), freq="6h")
    for name, table in {"reviews": reviews, "plots": plots}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    words = planted.PLOT_TOPICS[0] + planted.OPINION_TOPICS[0]
    labelled = pd.DataFrame({"text": words, "label": ["Plot"] * 10 + ["Negative"] * 10})
    labelled.to_csv(folder / "sentences.csv", index=False)
    shutil.copy(storage.shipped("notebooks/10b_annotation.ipynb"), folder / "my_notebook.ipynb")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with kernel.running() as shared:
            patch.setattr(kernel, "running", lambda: nullcontext(shared))
            yield folder


def command(words, monkeypatch):
    if words[0] == "papermill":
        given = dict(zip(words[4::3], words[5::3], strict=True))
        del given["out"]
        assert given.keys() <= runner.Step(Path(words[1]).stem, given).values().keys()
    elif words[0] == ".":
        assert words[1:] == [".venv/bin/activate"]
    elif words[0] == "make":
        assert f"\n{words[1]}:" in storage.shipped("Makefile").read_text("utf-8")
    elif words[1] in ("run", "tag", "aspects") and {"reviews.csv", "films.csv"} & set(words):
        assert cli.main(words[1:]) == 0
    else:
        with monkeypatch.context() as patch:
            patch.setattr(Path, "exists", lambda _: True)
            assert cli.parser().parse_args(words[1:]).run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_s_examples_work(page, folder, monkeypatch, request):
    text, module = page.read_text("utf-8"), ModuleType("example")
    if "import pyLDAvis" in text:
        request.getfixturevalue("pyldavis")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        # `.ci/run` runs gensim's examples on an interpreter that has it.
        if language == "python" and ("from gensim" not in code or is_gensim_installed()):
            exec(code, vars(module))
        if language == "yaml":
            Path("aspects.yaml").write_text(code, "utf-8")
        for line in code.splitlines() if language == "sh" else ():
            if (words := shlex.split(line, comments=True))[0] != "python":
                command(words, monkeypatch)


@pytest.mark.parametrize("page", [*PAGES, storage.shipped("CHANGELOG.md")], ids=lambda p: p.stem)
def test_a_page_s_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def test_the_table_of_settings_is_current_and_describes_each_setting():
    script = runpy.run_path(storage.shipped("docs/settings.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run: python docs/settings.py"
    for name in script["MODELS"]:
        described = script["descriptions"](getattr(diatom, name))
        assert all(described.values()), f"Describe every setting in the docstring of {name}"
