"""Search, highlights, addresses and exports of the reviews' and items' pages, in a real browser."""

from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import diatom
import planted_opinions as truth
from diatom.analysis import items
from diatom.report import items as item_views
from diatom.report import markup, topic_evidence
from diatom.report.evidence import Evidence

TEXTS = {
    "ads": "😀 Too many ADS, and the price is awful.",
    "threads": "Threads loads slowly for all of my friends.",
    "phrase": "The battery<br />life is short.",
    "reversed": "My life depends on the battery.",
    "sentences": "I sold the battery. Life is better now.",
    "accents": "L’hôtel has a Cafe\u0301 that I don’t like.",
    "won": "The app's team won a prize.",
    "wont": "It won't start, and it crashes when it does.",
    "symbols": "It costs $5 (a+b) in C++ 👍 for me.",
    "japanese": "新しいiPhoneのバスは遅いです。",
    "voicing": "パスワードを忘れました。",
    "chinese": "这个手机的电池很差。",
    "thai": "แบตเตอรี่หมดเร็วมาก",
    "korean": "배터리가 빨리 닳아요",
    "long": "It is a long story. " * 60 + "A zebra came by. " + "It is a long story. " * 60,
}
#: For each query, the expected highlights in each matching review.
QUERIES = {
    "ads": {"ads": ["ADS"]},
    "*ads": {"ads": ["ADS"], "threads": ["Threads", "loads"]},
    "crash": {},
    "crash*": {"wont": ["crashes"]},
    '"battery life"': {"phrase": ["battery life"]},
    "“Battery  Life”": {"phrase": ["battery life"]},
    '"battery life': {"phrase": ["battery life"]},
    '"battery life" awful': {},
    '"battery. life"': {"phrase": ["battery life"], "sentences": ["battery. Life"]},
    "life depends, battery": {"reversed": ["life", "depends", "battery"]},
    "br": {},
    "hotel cafe dont": {"accents": ["hôtel", "Cafe\u0301", "don’t"]},
    "app won": {"won": ["app", "won"]},
    "won't": {"wont": ["won't"]},
    "$5 c++ 👍 (a+b)": {"symbols": ["$5", "a+b", "C++", "👍"]},
    "[": {},
    "バス iphone": {"japanese": ["iPhone", "バス"]},
    "ﾊﾞｽ": {"japanese": ["バス"]},
    "ハス": {},
    "「电池」": {"chinese": ["电池"]},
    "เร็ว": {"thai": ["เร็ว"]},
    "배터리": {"korean": ["배터리"]},
    "zebra": {"long": ["zebra"]},
}
TITLES = ["Quality Inn", "Ace Hotel", "Palace Inn of Quality", "東京ステーションホテル"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The page of `TEXTS`, each of which is one complaint about the price."""
    reviews = pd.DataFrame({"review_id": [*TEXTS], "text": TEXTS.values()})
    reviews["query"] = np.resize(["open", "closed"], len(reviews))
    corpus = diatom.Corpus.read(reviews, by=["query"], stop_words=False)
    table = pd.DataFrame({"row": range(len(TEXTS)), "start": 2, "end": 11, "clause": ""})
    table = table.assign(aspect="price", polarity="negative", confidence=1.0, point="")
    output_directory = tmp_path_factory.mktemp("search") / "evidence"
    Evidence(truth.known(corpus, table)).save(output_directory)
    return (output_directory / "reviews.html").as_uri()


@pytest.fixture(scope="module")
def items_address(tmp_path_factory):
    reviews, table = truth.tables(200)
    indices = np.arange(len(reviews)) % len(TITLES)
    reviews = reviews.assign(item_id=[f"h{i}" for i in indices], item_name=np.take(TITLES, indices))
    opinions = truth.known(diatom.Corpus.read(reviews), table)
    summary = items.summarise(opinions)
    summary["story_words"] = [["place"] if t == "Quality Inn" else [] for t in summary["title"]]
    view = item_views.explorer(summary, items.by_aspect(opinions, summary), opinions.corpus)
    path = tmp_path_factory.mktemp("items") / "items.html"
    path.write_text(
        f'<meta charset="utf-8"><style>{markup.render("parts.css")}</style>{view}', "utf-8"
    )
    return path.as_uri()


def submit_query(page, query):
    page.get_by_label("Search these reviews").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("#export")).to_be_enabled()


def get_highlights(page):
    return {
        article.locator(".faint").inner_text().rpartition("review ")[2]: [
            " ".join(text.split()) for text in article.locator("mark.match").all_text_contents()
        ]
        for article in page.locator("article").all()
    }


def test_queries_match_and_highlight_whole_words_and_phrases(address, page):
    page.goto(address)
    for query, expected in QUERIES.items():
        submit_query(page, query)
        assert get_highlights(page) == expected, query
    submit_query(page, '""')
    assert get_highlights(page) == {name: [] for name in TEXTS}


def test_highlight_that_crosses_a_clause_boundary_preserves_both_marks(address, page):
    page.goto(f"{address}#" + urlencode({"aspect": "price", "polarity": "negative", "q": "ads"}))
    submit_query(page, '"many ads"')
    assert page.locator("mark:not(.match)").all_text_contents() == [TEXTS["ads"][2:11]]
    assert "".join(page.locator("mark.match").all_text_contents()) == "many ADS"
    assert page.locator("article p").last.text_content() == TEXTS["ads"]


def test_query_is_restored_from_the_address(address, page):
    page.goto(f"{address}#aspect=price&polarity=negative")
    search, articles = page.get_by_label("Search these reviews"), page.locator("article")
    submit_query(page, "battery")
    submit_query(page, '"battery life"')
    assert page.url.endswith("#aspect=price&polarity=negative&q=%22battery+life%22")
    page.reload()
    expect(search).to_have_value('"battery life"')
    expect(articles).to_have_count(1)
    page.go_back()
    expect(search).to_have_value("battery")
    expect(articles).to_have_count(3)
    search.fill("")
    expect(articles).to_have_count(len(TEXTS))
    assert "q=" not in page.url


def test_search_works_in_a_sandbox_like_jupyter_s(tmp_path, page):
    reviews, table = truth.tables(40)
    Evidence(truth.known(diatom.Corpus.read(reviews), table), alone=True).save(
        tmp_path / "evidence"
    )
    path = tmp_path / "frame.html"
    path.write_text('<iframe sandbox="allow-scripts" src="evidence/reviews.html"></iframe>')
    page.goto(path.as_uri())
    frame = page.frames[1]
    frame.get_by_label("Search these reviews").fill("niece")
    frame.get_by_role("button", name="Search").click()
    expected_count = reviews["text"].str.contains("niece").sum()
    expect(frame.locator("mark.match")).to_have_count(int(expected_count))


def test_export_names_its_aspect_polarity_and_query(address, page):
    page.goto(f"{address}#aspect=price&polarity=negative")
    submit_query(page, '"battery life"')
    with page.expect_download() as download:
        page.get_by_text("Export").click()
    assert download.value.suggested_filename == "reviews-price-negative-battery-life.csv"
    exported = pd.read_csv(download.value.path())
    columns = ["review_id", "aspect", "polarity", "query", "group query", "text"]
    expected = ["phrase", "price", "negative", '"battery life"', "open", TEXTS["phrase"]]
    assert exported[columns].to_numpy().tolist() == [expected]


def test_item_search_matches_and_highlights_whole_words_and_phrases(items_address, page):
    page.goto(items_address)
    search, titles = page.get_by_label("Search the items"), page.locator(".results .title")
    for query, expected_titles, expected_highlights in [
        ("Ace", ["Ace Hotel"], ["Ace"]),
        ("quality inn", TITLES[::2], ["Quality", "Inn", "Inn", "Quality"]),
        ('"quality inn"', ["Quality Inn"], ["Quality Inn"]),
        ("place", ["Quality Inn · place"], ["place"]),
        ("pal", [], []),
        ("pal*", [TITLES[2]], ["Palace"]),
        ("ホテル", [TITLES[3]], ["ホテル"]),
    ]:
        search.fill(query)
        expect(titles).to_have_text(expected_titles)
        expect(page.locator("mark.match")).to_have_text(expected_highlights)


def test_item_query_is_restored_from_the_address(items_address, page):
    page.goto(items_address)
    search = page.get_by_label("Search the items")
    search.fill("Ace")
    search.press("Enter")
    assert page.url.endswith("#item=h1&q=Ace")
    page.reload()
    expect(search).to_have_value("Ace")
    expect(page.locator(".results .title")).to_have_text(["Ace Hotel"])
    expect(page.locator(".heading h3")).to_have_text("Ace Hotel")


def test_large_topic_lists_the_reviews_that_use_it_most(monkeypatch, tmp_path, page):
    monkeypatch.setattr(topic_evidence, "MAX_LISTED_COUNT", 2)
    corpus = diatom.Corpus.read(
        pd.DataFrame({"text": ["The battery is good."] * 4, "id": [*"abcd"]})
    )
    shares = pd.DataFrame({"first": [0.6, 0.9, 0.7, 0.8], "second": [0.4, 0.1, 0.3, 0.2]})
    topics = pd.DataFrame({"topic": shares.columns, "name": shares.columns, "block": "plot"})
    topics["words"] = [["battery"], ["good"]]
    evidence = topic_evidence.TopicEvidence.from_shares(corpus, topics, shares)
    assert evidence.topics[["review_count", "listed_count"]].to_numpy().tolist() == [[4, 2], [0, 0]]
    evidence.save(tmp_path / topic_evidence.DIRECTORY)
    page.goto(f"{tmp_path.as_uri()}/{evidence.topics['link'][0]}")
    expect(page.locator("#about")).to_contain_text("The 2 that use it most, of 4")
    expect(page.locator("article .faint")).to_contain_text(["90% this topic", "80% this topic"])
    page.goto(page.url.replace("=first", "=third"))
    expect(page.get_by_role("status")).to_contain_text("This report has no topic “third”")
