"""The notebooks as a reader runs them: whole, lessons included, from the folder notebooks/."""

import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from markupsafe import Markup
from playwright.sync_api import expect

import planted
import planted_aspects
from diatom import DiatomError, storage
from diatom.errors import in_python
from diatom.report import kernel

NOTEBOOKS = sorted(storage.shipped("notebooks").glob("*.ipynb"))
SMALL = {"block_size": 4, "epochs": 6}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project").resolve()
    reviews, plots = planted.tables(300)
    reviews.to_csv(root / "reviews.csv", index=False)
    plots.to_csv(root / "plots.csv", index=False)
    reviews[["text"]].to_csv(root / "text.csv", index=False)
    planted_aspects.reviews().to_csv(root / "meals.csv", index=False)
    (root / "notebooks").mkdir()
    return root


@pytest.fixture(scope="module")
def mill(project):
    def mill(number, **given):
        """The HTML that the notebook shows."""
        (path,) = storage.shipped("notebooks").glob(f"{number}_*")
        try:
            done = papermill.execute_notebook(path, None, given, km=shared, progress_bar=False)
        finally:
            shared.forget()
        outputs = [output for cell in done.cells for output in cell.get("outputs", [])]
        return "".join(output.get("data", {}).get("text/html", "") for output in outputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project / "notebooks")
        patch.setenv("DIATOM_CACHE", str(project / "cache"))
        patch.delenv("DIATOM_DEBUG", raising=False)
        with kernel.running() as shared:
            yield mill


def compared(html, term):
    """The last two numbers in the row of `term`: by hand, and by the library."""
    row = re.search(rf">{term}</td>(.*?)</tr>", html, re.DOTALL)[1]
    return [float(number.replace(",", "")) for number in re.findall(r">([-\d.,]+)<", row)[-2:]]


def test_the_start_goes_from_a_file_to_a_finding(mill, project):
    shown = mill("00", reviews="meals.csv")
    found = pd.read_csv(project / "reports/notebooks/first_findings.csv")
    top = found.query("polarity == 'negative' and rank == 1").iloc[0]
    assert f"is about “{top['aspect']}”.</b> {top['share']:.1%} of the reviews" in shown


def test_the_method_computes_each_term_of_the_loss_and_measures_the_leak(mill):
    mill("01", reviews="reviews.csv", plots="plots.csv")
    shown = mill("02", **SMALL)
    terms = "reconstruction kl sentiment adversary orthogonality"
    for term in f"{terms} plot_vae plot_from_summary plot_from_review".split():
        by_hand, by_library = compared(shown, term)
        assert by_hand == pytest.approx(by_library, abs=0.01)
    leaks = re.findall(r"The leak goes from [\d.]+ to ([\d.]+)", shown)
    assert len(leaks) == 3
    assert float(leaks[-1]) < 0.65  # the planted labels have nothing to do with the stories


@pytest.mark.parametrize("given", [{}, {"paper": True, "settings": "epochs=2"}])
def test_the_training_lesson_agrees_with_the_library(mill, given):
    mill("01", reviews="reviews.csv")
    shown = mill("03", topics=8, **given)
    gaps = re.findall(r"differ from these by (\S+) at most", shown)
    assert len(gaps) == 2
    assert max(map(float, gaps)) < 1e-4
    plot, opinion = re.search(r"A is ([\d.]+) for plot, and would be ([\d.]+) for", shown).groups()
    assert float(plot) < 0.1 < float(opinion)


def test_text_alone_is_enough_for_the_lessons(mill):
    mill("01", reviews="text.csv")
    shown = mill("02", **SMALL)
    assert "these two terms are left out" in shown
    assert "the model has no plot network" in shown
    assert "The leak needs positive and negative reviews" in shown
    assert "the adversary has nothing to read" in mill("03", topics=4)


def test_the_aspect_lesson_agrees_with_the_library(mill):
    mill("01", reviews="meals.csv")
    shown = mill("11", aspects=3, topics=2)
    for term in ("reconstruction", "kl_aspects"):
        by_hand, by_library = compared(shown, term)
        assert by_hand == pytest.approx(by_library, abs=0.01)


def test_the_kappa_lesson_agrees_with_the_library(mill):
    found = re.search(r"so kappa is (\S+)\.<.*The library gives (\S+)\.<", mill("10b"), re.DOTALL)
    assert found[1] == found[2]


def test_the_share_lesson_agrees_with_the_library_in_a_sample(mill):
    mill("01", reviews="reviews.csv", out="sampled")
    mill("03b", max_reviews=150, out="sampled")
    table = mill("04b", out="sampled").partition(">by hand<")[2].partition("</table>")[0]
    rows = [re.findall(r">([\d.]+%)<", row) for row in table.split("<tr>")[1:]]
    assert rows
    assert [row[0] for row in rows] == [row[1] for row in rows]


def test_terms_are_spelt_as_the_reviews_do(mill):
    texts = [f"The battery life was {word}." for word in planted.PLOT_TOPICS[0] * 6]
    pd.DataFrame({"text": texts + planted.tables(100)[0]["text"].tolist()}).assign(
        text=lambda table: "Battery life matters. " + table["text"] + table.index.astype(str)
    ).to_csv("phrases.csv", index=False)
    shown = mill("01", reviews="phrases.csv").partition("As the model sees it")[2]
    assert "battery life," in shown.lower()
    assert "battery_life" not in shown


def test_a_count_opens_a_page_that_needs_no_other_file(mill, page, tmp_path):
    mill("01", reviews="reviews.csv")
    mill("03b")
    shown = mill("04b")
    assert shown.count('class="columns ranking"') == 1  # the index's shorter copy is left out
    assert "Name one with the parameter by" in shown
    path, wanted, reviews = re.search(
        r'href="([^"#]*)(#[^"]*)" data-reviews="(\d+)', shown
    ).groups()
    alone = Path(shutil.copy(path, tmp_path))
    page.goto(alone.as_uri() + Markup(wanted).unescape())
    expect(page.get_by_role("status")).to_contain_text(f"{int(reviews):,} reviews")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"reviews": "review.csv"}, "in {0}/notebooks or in {0}. Did you mean 'reviews.csv'?"),
        ({"vocabulary_size": 0}, "The parameter vocabulary_size is at least 1, not 0."),
        ({"split_by": "items"}, "Did you mean 'item'?"),
        ({"out": "reviews.csv"}, "Give another out."),
        ({"reviews": "text.csv", "language": "EN"}, 'parameter language to en: language="en"'),
    ],
)
def test_a_mistake_fails_papermill_with_one_line(mill, project, given, message):
    with pytest.raises(papermill.PapermillExecutionError) as raised:
        mill("01", **given)
    (line,) = raised.value.traceback
    assert line.endswith(message.format(project))


def test_debugging_shows_the_traceback(monkeypatch):
    with pytest.raises(DiatomError) as raised:
        raise DiatomError("No.")
    monkeypatch.setenv("DIATOM_DEBUG", "1")
    assert __file__ in "".join(raised.value._render_traceback_())


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("columns, as in text=Notes.1", 'columns, as in columns={"text": "Notes.1"}'),
        ("columns, as in label=", 'columns, as in columns={"label": ""}'),
        ("rating_thresholds, as in -1,2.5", "rating_thresholds, as in rating_thresholds=[-1, 2.5]"),
        ("label_order, as in poor,good", 'label_order, as in label_order=["poor", "good"]'),
        ("encoding, as in cp1252", 'encoding, as in encoding="cp1252"'),
    ],
)
def test_advice_is_written_as_python(typed, written):
    assert in_python(f"Use the option {typed}. Or not.") == f"Use the parameter {written}. Or not."


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_s_links_lead_somewhere_and_it_names_no_flag(path):
    prose = " ".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (path.parent / target).exists()
    assert not re.search(r"--[a-z]", prose)
    assert path.name in NOTEBOOKS[0].read_text("utf-8") or path == NOTEBOOKS[0]
    assert f"`{path.stem}`" in storage.shipped("docs/notebooks.md").read_text("utf-8")
