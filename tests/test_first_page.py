"""The first page in print, saved figures, topics' reviews and phones, in a real browser."""

import base64
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from matplotlib.figure import Figure
from PIL import Image, ImageColor
from playwright.sync_api import expect
from pypdf import PdfReader

import diatom
import planted_opinions as truth
from diatom.analysis import findings
from diatom.analysis.opinions import Opinions
from diatom.report import figures, overview, pages, style

TITLE = "Phones <b>&</b> chargers, 2024"
PAGE_NAMES = ["index", "findings", "items", "topics", "opinions", "training", "dataset"]
ITEM_NAMES = ["Intercontinental Communicator", "Featherweight Professional", "Kilimanjaro", "Mini"]
PHONE_VIEWPORT = {"width": 375, "height": 667}
FIND_BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const [range, broken] = [new Range(), []];
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.closest("code, script, math, .record dd")) continue;
    // A file path may be wider than the screen.
    const text = walker.currentNode.data.replace(/\\S*[/]\\S*/g, (path) => " ".repeat(path.length));
    for (const match of text.matchAll(/[A-Za-z]+/g)) {
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      if (new Set(Array.from(range.getClientRects(), (rect) => rect.top)).size > 1) broken.push(match[0]);
    }
  }
  return broken;
}"""  # noqa: E501


@pytest.fixture(scope="module")
def report(run, tmp_path_factory):
    reviews = truth.tables(400)[0]
    indices = reviews["item_id"].str.removeprefix("phone").astype(int).clip(upper=3)
    reviews = reviews.assign(item_id=indices, item_name=np.take(ITEM_NAMES, indices))
    aspects_path = tmp_path_factory.mktemp("aspects") / "aspects.yaml"
    seeds = {f"{name} responsiveness": words for name, words in truth.SEEDS.items()}
    aspects_path.write_text(json.dumps(seeds))
    return run(reviews, None, "--aspects", aspects_path, "--topics", 4, "--title", TITLE)


def print_first_sheet(page, paper_format):
    return PdfReader(io.BytesIO(page.pdf(format=paper_format))).pages[0]


def extract_compact_text(sheet):
    """Return the text of a PDF page without whitespace, which depends on the line breaks."""
    return "".join(sheet.extract_text().replace("ﬁ", "fi").split())


def get_svg_texts(svg):
    return [node.text or "" for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_title_option_names_every_page(report, page):
    page.goto((report / "index.html").as_uri())
    expect(page.locator("h1")).to_have_text(TITLE)
    for name in PAGE_NAMES:
        page.goto((report / f"{name}.html").as_uri())
        assert page.title().endswith(TITLE)


def test_first_page_shows_the_largest_points_with_their_counts(report, page):
    page.goto((report / "index.html").as_uri())
    ranking = pd.read_csv(report / "findings.csv").dropna(subset="rank")
    points = pd.read_csv(report / "points.csv").groupby(["aspect", "polarity"])
    assert len(ranking) == 8
    for row in ranking.itertuples():
        entry = page.locator(f".ranking .{row.polarity} .aspect").nth(int(row.rank) - 1)
        expect(entry.locator("h4")).to_contain_text(f"{row.aspect}{row.reviews} reviews")
        largest = points.get_group((row.aspect, row.polarity)).nlargest(3, "reviews")
        expected = [f"“{p.point}” {p.reviews} reviews" for p in largest.itertuples()]
        expect(entry.locator("li:visible")).to_have_text(expected)


def test_first_sheet_describes_the_reviews_and_prints_the_bars(report, page):
    page.goto((report / "index.html").as_uri())
    dates = pd.to_datetime(pd.read_csv(report.parent / "reviews.csv")["date"])
    text = extract_compact_text(print_first_sheet(page, "A4"))
    period = f"from {dates.min().day} January 2024 to {dates.max().day} December 2024"
    for expected in (TITLE, "400 reviews of 4 items", ITEM_NAMES[0], period, "reviews.csv"):
        assert "".join(expected.split()) in text
    assert "Saveas" not in text
    # The default print settings omit backgrounds. Chromium prints each bar as a pattern.
    assert len(print_first_sheet(page, "A4")["/Resources"]["/Pattern"]) >= 8


def render_index(output_directory, opinions):
    style.apply()
    view = overview.render_overview(opinions, findings.ranking(opinions), findings.points(opinions))
    headline = "A headline that names six long aspects, and describes the sample. " * 5
    content = Markup('<div class="dk"><p class="finding">{}</p>{}</div>').format(headline, view)
    subtitle = overview.describe_reviews(opinions.corpus)
    findings_page = pages.Page("findings", {}, 0, "Findings", findings=[content], subtitle=subtitle)
    title = "What the passengers of four airlines said about their flights, year by year"
    pages.write([findings_page], output_directory, title, "")
    return (output_directory / "index.html").as_uri()


@pytest.mark.parametrize("paper_format", ["A4", "Letter"])
def test_first_sheet_holds_the_top_five_with_long_points(paper_format, tmp_path, page):
    corpus = diatom.Corpus.read(truth.tables(400)[0])
    aspects = [f"delays and cancellations {letter}" for letter in "abcdefg"]
    clause = "we waited at the counter for hours and nobody would ever tell us what went wrong"
    rows = [
        (row, 0, 5, clause, aspect, polarity, 0.9, f"{clause} {polarity[0]}{rank}{row % 4}")
        for rank, aspect in enumerate(aspects)
        for polarity in style.SIGNS
        for row in range(160 - 16 * rank)
        if row % 4 < 3 or row < 12
    ]
    table = pd.DataFrame(rows, columns=truth.tables(5)[1].columns)
    sample = pd.DataFrame({"weight": 2.0, "readable": True}, range(200))
    page.goto(render_index(tmp_path, Opinions(corpus, table, sample, [*aspects, "other"], "test")))
    text = extract_compact_text(print_first_sheet(page, paper_format))
    for rank, aspect in enumerate(aspects[:5]):
        assert text.count(f"{rank + 1}.{aspect.replace(' ', '')}") == 2
        assert all(f"wrong{sign}{rank}{index}”" in text for sign in "np" for index in range(3))
    assert "cancellationsf" not in text


def test_aspect_without_points_shows_an_example(tmp_path, page):
    reviews, table = truth.tables(100)
    page.goto(render_index(tmp_path, truth.known(diatom.Corpus.read(reviews), table)))
    entry = page.locator(".negative .aspect", has_text=". screen")
    expect(entry.locator("li")).to_have_text(re.compile(r"For example: “The (screen|display) is"))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "3 reviews, undated."),
        (
            {"item_id": ["Inn"] * 4, "user_id": [*"aabc"]},
            "3 reviews of Inn, by 2 reviewers, undated.",
        ),
        (
            {"item_id": ["Inn", "Spa", None, "Spa"]},
            "3 reviews of Inn, Spa (1 with no item), undated.",
        ),
        (
            {"date": ["2024-03-01", None, "2024-03-01", "2020-01-01"]},
            "3 reviews, written on 1 March 2024 (1 undated).",
        ),
    ],
)
def test_description_covers_the_counted_reviews(columns, expected):
    reviews = pd.DataFrame({"text": ["Good bed.", "Bad bed.", "Soft bed.", ""]} | columns)
    assert overview.describe_reviews(diatom.Corpus.read(reviews)).startswith(f"{expected} Source: ")


def test_every_figure_has_a_title_legend_and_scale_and_can_be_saved(report, page):
    titles = set()
    for name in PAGE_NAMES:
        page.goto((report / f"{name}.html").as_uri())
        assert page.locator("img").count() == page.locator("figure.chart").count()
        for figure in page.locator("figure.chart").all():
            files = {}
            for extension in ("svg", "png"):
                with page.expect_download() as download:
                    figure.get_by_role("button", name=f"Save as {extension.upper()}").click()
                assert download.value.suggested_filename.endswith(f".{extension}")
                files[extension] = download.value.path().read_bytes()
            texts = get_svg_texts(files["svg"])
            title = figure.locator("img").get_attribute("alt").partition(". ")[0]
            assert title in texts and title not in titles
            titles.add(title)
            has_colorbar = any(
                re.fullmatch("Share of the (group|item)'s reviews", t) for t in texts
            )
            assert b'id="legend_1"' in files["svg"] or has_colorbar, title
            assert sum(bool(re.match(r"−?\d[\d.]*(%|$)", text)) for text in texts) >= 2, title
            image = Image.open(io.BytesIO(files["png"]))
            assert image.format == "PNG" and image.width > 2000
            colors = {color for _, color in image.convert("RGB").getcolors(1 << 24)}
            assert ImageColor.getrgb(style.INK) in colors, title
    assert len(titles) == 10


def test_figure_labels_stay_text():
    style.apply()
    figure = Figure()
    figure.add_subplot().set_xlabel("電池 <script>$x$\x0b")
    figures.set_title(figure, "A/B: <i>")
    html = figures.render_figure(figure, "")
    texts = get_svg_texts(base64.b64decode(re.search('base64,(.*?)"', html)[1]))
    assert {"電池 <script>$x$", "A/B: <i>"} <= set(texts)
    assert 'data-file-stem="a-b-i"' in html and "<i>" not in html


def test_figure_labels_are_shortened_between_words():
    label = "noise from the street and from the neighbours"
    assert style.wrap_label(label) == "noise from the street and\nfrom the neighbours"
    assert style.wrap_label(label, line_count=1) == "noise from the street and…"


def test_topic_opens_the_reviews_whose_main_topic_it_is(report, page):
    documents = pd.read_csv(report / "documents.csv")
    topics = pd.read_csv(report / "topics.csv")
    assert "link" not in topics
    for topic in topics.itertuples():
        expected = documents["review_id"][documents[f"main_{topic.block}"] == topic.topic]
        page.goto((report / "topics.html").as_uri())
        if expected.empty:
            expect(page.locator(f"#{topic.topic}")).to_contain_text("main topic of no review")
            continue
        page.locator(f"#{topic.topic}").get_by_role("link", name=f"{len(expected)} review").click()
        expect(page.locator("h1")).to_have_text(f"Topic: {topic.name}")
        expect(page.get_by_role("status")).to_contain_text(f"{len(expected)} review")
        assert page.locator("article mark").count()
        with page.expect_download() as download:
            page.get_by_text("Export").click()
        exported = pd.read_csv(download.value.path())
        assert sorted(exported["review_id"]) == sorted(expected)
        assert set(exported["topic"]) == {topic.name}
    page.goto((report / "index.html").as_uri())
    page.locator(".entry-count a").first.click()
    expect(page.locator("h1")).to_contain_text("Topic: ")


def test_choosing_an_item_on_a_phone_shows_the_result(report, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto((report / "items.html").as_uri())
    heading = page.locator(".heading h3")
    page.locator(".results .title", has_text="Kilimanjaro").click()
    expect(heading).to_have_text("Kilimanjaro")
    expect(heading).to_be_in_viewport(ratio=1)
    expect(page.locator(".view .aspect").first).to_be_in_viewport()
    page.get_by_role("button", name="Compare").first.click()
    expect(heading.last).to_be_in_viewport(ratio=1)
    page.locator("a.entry", has_text="Featherweight").first.click()
    expect(heading).to_have_text(ITEM_NAMES[1])
    expect(heading).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [320, 375])
def test_no_word_is_broken_on_a_phone(width, report, page):
    page.set_viewport_size(PHONE_VIEWPORT | {"width": width})
    addresses = [f"{name}.html" for name in PAGE_NAMES]
    for address in [*addresses, "items.html#item=0&item=1&item=2&item=3"]:
        page.goto(f"{report.as_uri()}/{address}")
        assert page.evaluate(FIND_BROKEN_WORDS) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
