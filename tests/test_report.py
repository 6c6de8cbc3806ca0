"""`diatom run` from end to end, and its pages in a real browser."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

import diatom
import planted

HOSTILE = "=1+1 <script>window.ran=1</script> $x$ Amélie"
PAGES = [
    "index",
    "dataset",
    "training",
    "opinions",
    "topics",
    "findings",
    "items",
    "evidence/reviews",
    "topic_evidence/reviews",
]


@pytest.fixture(scope="module")
def reviews():
    reviews, _ = planted.tables()
    reviews.loc[:2, "review_id"] = ["007", "7", "-a7X"]
    reviews.loc[3:4, "text"] = ["", "It is so."]
    reviews.loc[5, "item_id"] = "lonely"
    hostile = reviews["item_id"] == "film01"
    reviews.loc[hostile, "text"] = HOSTILE + " " + reviews.loc[hostile, "text"]
    return reviews


@pytest.fixture(scope="module")
def report(run, reviews):
    _, plots = planted.tables()
    plots.loc[1, "title"] = HOSTILE
    plots.loc[len(plots)] = ["stray", "Unreviewed", plots["plot"][0]]
    options = ["--topics", 8, "--seeds", 2, "--columns", "text=Notes"]
    options += ["--name", f"plot_1={HOSTILE}"]
    return run(reviews.rename(columns={"text": "Notes"}), plots, *options)


def scores(folder):
    return json.loads((folder / "metrics.json").read_text(), parse_constant=pytest.fail)


def text(folder, name="index"):
    return (folder / f"{name}.html").read_text("utf-8")


def test_the_tables_are_the_saved_models(report, reviews):
    model = diatom.load(report / "model")
    topics = pd.read_csv(report / "topics.csv")
    assert topics["words"].str.split(", ").tolist() == model.topics()["words"].tolist()
    assert topics["stability"].between(0, 1).all()
    documents = pd.read_csv(report / "documents.csv", dtype={"review_id": str})
    assert documents["review_id"].tolist() == reviews["review_id"].tolist()
    assert documents.index[documents["empty"]].tolist() == [3, 4]
    shares = model.transform(reviews["text"])
    np.testing.assert_allclose(documents[topics["topic"]], shares, atol=1e-4)
    test = documents[documents["split"] == "test"]
    found = scores(report)
    assert found["accuracy"] == pytest.approx(
        np.mean(model.predict(reviews["text"][test.index]) == test["label"])
    )
    assert found["c_v"] == pytest.approx(topics["c_v"].mean(), abs=1e-5)
    assert found["perplexity"] < found["perplexity_baseline"]
    assert {
        "npmi",
        "uniqueness",
        "leak",
        "balanced_accuracy",
        "accuracy_item_majority",
    } <= found.keys()
    assert min(found["npmi_held_out"], found["npmi_lda_reselected"]) > found["npmi_random"]


def test_the_index_says_how_the_data_was_read(report):
    for part in [
        "text from “Notes”",
        "Labels come from the column",
        "2 reviews without a word of the vocabulary: r0003, r0004",
        "1 of 25 plots matched no reviewed item (stray)",
        scores(report)["data_hash"],
        "--topics 8",
        f"diatom-kit {diatom.__version__}",
    ]:
        assert part in text(report)


def test_item_findings_are_the_planted_ones(report, reviews):
    items = pd.read_csv(report / "items.csv").set_index("item_id")
    expected = reviews.loc[reviews["text"] != "", "item_id"].value_counts()
    assert items["reviews"].to_dict() == expected.to_dict()
    assert items.index[items["too_few"]].tolist() == ["lonely"]
    findings = pd.read_csv(report / "item_findings.csv", dtype=str)
    findings = findings[findings["item_id"] == "film00"].drop_duplicates("kind").set_index("kind")
    truth = {
        "praise": " ".join(planted.OPINIONS["positive"]),
        "criticism": " ".join(planted.OPINIONS["negative"]),
        "story": planted.PLOTS["space"],
    }
    for kind in ("praise", "criticism"):
        example, review = findings.loc[kind, ["example", "example_review_id"]]
        assert set(example.lower().strip(".").split()) <= {*truth[kind].split(), *planted.FILLER}
        assert example in reviews.set_index("review_id")["text"][review]
    telling = items.loc["film00", "story_words"].split(", ")  # the films differ in nothing else
    assert set(telling[:4]) <= set(truth["story"].split())
    fans = reviews.query("item_id == 'film00' and label == 'positive' and text.str.len() > 20")
    assert items.loc["film00", "praise_reviews"] == pytest.approx(len(fans), abs=1)


def test_index_links_no_hidden_file(report):
    assert 'href="topics.csv"' in text(report)
    assert not [path for path in report.glob(".*") if f'href="{path.name}"' in text(report)]


def test_a_formula_stays_text_in_spreadsheets(report):
    assert pd.read_csv(report / "topics.csv")["name"][0] == f"'{HOSTILE}"
    assert (report / "items.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    book = openpyxl.load_workbook(report / "findings.xlsx")
    for sheet in (book[name] for name in ("Items", "Findings", "Topics")):
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert {cell.data_type for cell in cells if cell.value == HOSTILE} == {"s"}


def test_every_page_is_whole_offline_and_fits_a_phone(report, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for name in PAGES:
        page.goto((report / f"{name}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("window.ran") is None
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert not page.locator("pre.code:visible, pre.printed").count()
        for link in set(
            page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        ):
            assert ((report / name).parent / link.partition("#")[0]).exists()
    page.goto((report / "training.html").as_uri())
    assert page.locator("math:visible").count()
    page.get_by_label("Show the code").check()
    expect(page.get_by_text("model.fit(corpus)")).to_be_visible()


def test_the_map_answers_the_pointer(report, page):
    page.goto((report / "topics.html").as_uri())
    expect(page.locator(".tip:visible")).to_have_count(0)
    dot = page.locator("a.dot[href='#plot_1']")
    dot.hover()
    expect(page.locator(".tip:visible")).to_contain_text(HOSTILE)
    dot.click()
    expect(page.locator(".card:target h3")).to_have_text(HOSTILE)


def test_items_can_be_searched_and_compared(report, page):
    page.goto((report / "items.html").as_uri())
    search, rows = page.get_by_label("Search the items"), page.locator(".results li")
    titles = page.locator(".heading h3")
    expect(rows).to_have_count(25)
    search.fill("no such film")
    expect(page.get_by_role("status")).to_contain_text("No item matches.")
    search.fill("AMELIE script")
    rows.first.locator(".title").click()
    expect(titles).to_have_text([HOSTILE])
    assert page.locator(".view .positive q").count()
    search.fill("lonely")
    expect(rows).to_have_count(1)
    rows.get_by_role("button", name="Compare").click()
    expect(titles).to_have_text([HOSTILE, "lonely"])
    expect(page.locator(".heading .note")).to_contain_text("Too few reviews")
    page.reload()
    expect(titles).to_have_text([HOSTILE, "lonely"])
    page.go_back()
    expect(titles).to_have_text([HOSTILE])
    assert page.locator("[data-tag=Plot]").count() > 1
    assert page.evaluate("window.ran") is None


def test_text_alone(run):
    out = run(planted.tables(100)[0][["text"]], None, "--topics", 4)
    assert scores(out)["accuracy"] is None
    assert scores(out)["c_v"] > 0
    assert "There are no labels and no ratings" in text(out)
    assert "There are no plots" in text(out, "training")
    assert "Topics of praise" not in text(out)
    found = pd.read_csv(out / "findings.csv")
    assert (found.groupby("polarity")["reviews"].sum() > 0).all() and found["stars"].isna().all()
    assert pd.read_csv(out / "items.csv")["title"].tolist() == ["All reviews"]


def test_three_classes_with_gaps_and_the_published_model(run):
    reviews, plots = planted.tables(120)
    reviews.loc[::5, "rating"] = 3
    reviews = reviews.assign(
        rating=reviews["rating"].drop([1, 2]), item_id=reviews["item_id"].drop([6, 7])
    )
    options = ["--columns", "label=", "--paper", "--set", "epochs=3"]
    out = run(reviews, plots, "--topics", 5, "--plot-topics", 2, *options)
    model = diatom.load(out / "model")
    assert (
        model.settings()
        == diatom.Diatom.paper(n_plot_topics=2, n_opinion_topics=3, epochs=3).settings()
    )
    assert model.classes_ == ["negative", "neutral", "positive"]
    assert "2 or less is negative" in text(out)
    assert "2 reviews without a label" in text(out)
    assert pd.read_csv(out / "items.csv")["reviews"].sum() == 120


def test_a_small_corpus_gets_a_warning_and_a_tiny_one_no_report(run, capsys):
    tiny = pd.DataFrame({"text": ["Great fun.", "Dull plot."], "stars": [5, 1]})
    assert run(tiny, None, "--topics", 50) is None
    assert "2 training reviews with 4 different words cannot give 50" in capsys.readouterr().err
    out = run(tiny, None, "--topics", 2)
    assert "too few for 2 topics" in text(out)
    assert len(pd.read_csv(out / "documents.csv")) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--columns", "text=txet"], "Did you mean 'text'?"), (["--set", "epoch=3"], "'epochs'?")],
)
def test_a_failed_step_gives_its_cause(run, options, message, capsys):
    assert run(planted.tables(20)[0], None, *options) is None
    assert capsys.readouterr().err.endswith(f"{message}\n")
