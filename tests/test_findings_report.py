"""The findings from `diatom run` to the browser, and from one month to the next."""

import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import diatom
import planted_opinions as truth
from diatom import storage
from diatom.report import aspect_file
from diatom.report.sheets import unguarded

KIND = ["aspect", "polarity"]
TITLES = ["Shining Armour", "Shining, The", "Léon’s Phone", "Twin", "Twin"]


@pytest.fixture(scope="module")
def reviews():
    reviews = truth.tables(1500)[0]
    names = {f"phone{n}": name for n, name in enumerate([*TITLES, *"ABCDEFG"])}
    return reviews.assign(product_name=reviews["item_id"].map(names))


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    file = tmp_path_factory.mktemp("aspects") / "mine.yaml"
    file.write_text(json.dumps(truth.SEEDS))
    return ["--aspects", file, "--topics", 4]


@pytest.fixture(scope="module")
def report(run, reviews, options):
    return run(reviews, None, *options)


@pytest.fixture(scope="module")
def sampled(run, reviews, options):
    return run(reviews, None, *options, "--max-reviews", 700)


def test_the_tables_agree_with_the_opinions(report, reviews):
    opinions = pd.read_csv(report / "opinions.csv").merge(reviews, on="review_id")
    opinions["clause"] = opinions["clause"].map(unguarded)
    assert all(row.text[row.start : row.end] == row.clause for row in opinions.itertuples())
    opinions = opinions.assign(
        period=opinions["date"].astype(str).str[:7], value=opinions["region"]
    )
    sheets = {"findings": "Aspects", "trends": "Trends", "segments": "Segments"}
    for name, by in {"findings": [], "trends": ["period"], "segments": ["value"]}.items():
        table = pd.read_csv(report / f"{name}.csv").query("reviews > 0").set_index(by + KIND)
        counted = opinions.groupby(by + KIND)["review_id"].nunique()
        assert table["reviews"].to_dict() == counted.to_dict()
        assert (
            pd.read_excel(report / "findings.xlsx", sheets[name])["reviews"].sum() == counted.sum()
        )


def test_the_first_page_tells_what_was_planted_in_the_corpus_s_own_terms(report, page):
    page.goto((report / "index.html").as_uri())
    shown = page.locator("main").inner_text()
    expect(page.locator("main section p").first).to_contain_text("Most complained about:")
    assert shown.startswith("What the reviews say\n\n1,500 reviews of 12 items")
    for part in [
        "those about “battery” go with",
        "battery, since 2024-09",
        "delivery, region “North”",
    ]:
        assert part in shown
    assert "topics=4" in shown and "builtin" not in shown
    for name in ("index", "findings", "items", "topics", "opinions", "dataset"):
        page.goto((report / f"{name}.html").as_uri())
        prose = page.locator("main").inner_text().partition("How this report was made")[0]
        assert not re.findall(r"(?i)\b(?:films?|plots?|story|stories)\b", prose), name


def test_an_unused_column_stays_out_of_the_folder(report):
    assert "email" not in diatom.Corpus.load(report / "corpus").reviews
    for name in storage.files_under(report):
        assert b"@example.org" not in (report / name).read_bytes()


@pytest.mark.parametrize("which", ["report", "sampled"])
def test_every_count_opens_that_many_reviews(which, request, page):
    folder, links = request.getfixturevalue(which), {}
    for name in [
        "index.html",
        "findings.html",
        "items.html#item=phone2",
        "items.html#item=phone0&item=phone9",
    ]:
        page.goto(f"{folder.as_uri()}/{name}")
        page.wait_for_function("!location.hash || document.querySelector('.view a.count')")
        read = "all => all.map(a => [a.href, +a.dataset.reviews, a.textContent])"
        for href, number, text in page.eval_on_selector_all("a.count", read):
            assert "%" in text or text.startswith(f"{number:,}")
            links[href] = number
    assert all(
        any(f"{key}=" in href for href in links)
        for key in ("point", "item_id", "column", "first_day")
    )
    for href, number in links.items():
        page.goto(href)
        status = page.evaluate("renderAddress().then(() => status.textContent)")
        assert status.startswith(f"{number:,} review"), href


def test_a_sampled_count_says_so(sampled):
    table = pd.read_csv(sampled / "findings.csv").query("reviews_read > 0")
    assert table["estimated"].all()
    assert table["reviews"].tolist() == (1500 * table["share"]).round().tolist()
    index = (sampled / "index.html").read_text("utf-8")
    assert "700 of the 1,500 reviews were drawn at random" in index
    assert re.search(rf"about \d+ \(<a [^>]+>{table['reviews_read'].iloc[0]} read</a>", index)


def test_the_reviews_are_marked_searched_and_exported(report, page):
    opinions = pd.read_csv(report / "opinions.csv").query(
        "aspect == 'price' and polarity == 'negative'"
    )
    page.goto((report / "evidence/reviews.html").as_uri() + "#aspect=price&polarity=negative")
    articles, status = page.locator("article"), page.get_by_role("status")
    expect(articles).to_have_count(20)
    for shown in range(20, len(opinions), 20):
        page.get_by_text("Show more").click()
        expect(articles).to_have_count(min(shown + 20, len(opinions)))
    assert sorted(page.locator("mark").all_inner_texts()) == sorted(opinions["clause"])
    assert not page.locator("article b").count()
    page.get_by_label("Search these reviews").fill("YEARS now")
    page.keyboard.press("Enter")
    expect(status).to_contain_text(f"of {len(opinions)} match")
    with page.expect_download() as download:
        page.get_by_text("Export").click()
    exported = pd.read_csv(download.value.path())
    texts = pd.read_csv(report.parent / "reviews.csv", index_col="review_id")["text"]
    wanted = texts[opinions["review_id"]].loc[lambda texts: texts.str.contains("years now")]
    assert exported.set_index("review_id")["text"].to_dict() == ("'" + wanted).to_dict()


def test_search_finds_a_title_however_it_is_typed(report, page):
    page.goto((report / "items.html").as_uri())
    search, titles = page.get_by_label("Search the items"), page.locator(".results .title")
    for typed, first in [("the shining", 1), ("shining", 1), ("leon's", 2), ("Shining, The", 1)]:
        search.fill(typed)
        expect(titles.first).to_have_text(TITLES[first])
    search.fill("twin")
    expect(titles).to_have_text(["Twin (phone3)", "Twin (phone4)"])


def test_a_comparison_holds_the_chosen_items_alone_and_keeps_the_focus(report, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((report / "items.html").as_uri())
    titles, buttons = page.locator(".heading h3"), page.locator(".results .compare")
    for at in (1, 2, 3, 4):
        buttons.nth(at).focus()
        page.keyboard.press("Enter")
        expect(buttons.nth(at)).to_be_focused()
    expect(titles).to_have_text([*TITLES[1:3], "Twin (phone3)", "Twin (phone4)"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name=f"Remove {TITLES[2]}").click()
    expect(titles).to_have_text([TITLES[1], "Twin (phone3)", "Twin (phone4)"])
    expect(page.get_by_label("Search the items")).to_be_focused()


@pytest.mark.parametrize(("inner", "size"), [("", 300), ("model", 4)])
def test_next_month_s_report_fits_nothing_and_says_what_is_new(run, report, inner, size):
    later = truth.tables(size, seed=1)[0]
    later.loc[:2, "text"] = "Zanzibar quokka."
    out = run(later, None, "--model", report / inner)
    for name in ("model/model.safetensors", "model/miner/model.safetensors", aspect_file.FILE):
        assert storage.digest(out / name) == storage.digest(report / name)
    before, after = (pd.read_csv(folder / "topics.csv") for folder in (report, out))
    assert after["words"].equals(before["words"])
    documents = pd.read_csv(out / "documents.csv")
    shares = diatom.load(report / "model").transform(later["text"])
    pd.testing.assert_frame_equal(documents[shares.columns], shares, atol=1e-4, check_dtype=False)
    assert "other" in set(pd.read_csv(out / "findings.csv")["aspect"])
    index = (out / "index.html").read_text("utf-8")
    assert f"fits {3 / size:.1%} of the reviews" in index and "quokka (3)" in index


def test_an_edited_aspects_file_is_used_and_never_lost(run, reviews, tmp_path):
    def aspects(*options):
        out = run(reviews[:300], None, "--topics", 4, *options, folder=tmp_path)
        return set(pd.read_csv(out / "findings.csv")["aspect"]) - {"other", "overall"}

    file = tmp_path / "out" / aspect_file.FILE
    assert aspects() == set(pd.read_csv(file)["aspect"]) - {"overall"}
    for name in ("power", "énergie"):
        file.write_text(content := f"aspect;words;my note\n{name};battery, charger;check\n")
        assert aspects() == aspects() == {name}
        assert file.read_text() == content
    (tmp_path / "another.csv").write_text("aspect,words\nlooks,screen\n")
    assert aspects("--aspects", tmp_path / "another.csv") == {"looks"}
    assert file.read_text() == content
