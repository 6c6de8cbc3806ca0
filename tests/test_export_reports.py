"""Exports through the command, and the opinions that are read from their text fields."""

import json

import pandas as pd
import pytest

import diatom
import planted
from diatom import Corpus, cli
from diatom.analysis import trends
from diatom.analysis.opinions import Opinions

NEEDS_CLASSIFIER = pytest.mark.xfail(strict=False, reason="needs the token classifier")
ASPECTS = {
    "food": ["food", "breakfast"],
    "pay": ["pay", "salary"],
    "managers": ["managers", "manager"],
    "team": ["team", "staff"],
    "room": ["room", "bed"],
    "noise": ["noise", "street"],
}


def test_command_reads_several_exports(run, tmp_path):
    reviews = planted.tables(120)[0]
    export = pd.DataFrame(
        {
            "id": reviews["review_id"],
            "Pros": reviews["text"],
            "Cons": ["Wooden music", "No Negative"] * 60,
            "NPS": 2 * reviews["rating"],
            "date": [f"{number % 11 + 1} months ago" for number in range(120)],
            "<b>votes</b>": range(120),
        }
    )
    (directory := tmp_path / "a, b").mkdir()
    export[:50].to_csv(directory / "page1.csv", index=False, encoding="utf-16")
    export.iloc[40:90, ::-1].to_csv(tmp_path / "page2.csv", index=False)
    records = {"reviews": export[80:].to_dict("records")}
    (tmp_path / "page3.json").write_text(json.dumps(records))
    out = tmp_path / "out"
    command = ["run", str(directory), f"{tmp_path}/page*", "--topics", "4", "--out", str(out)]
    assert cli.main([*command, "--export-date", "2024-12-31"]) == 0
    stored = Corpus.load(out / "corpus").reviews
    assert stored["review_id"].tolist() == reviews["review_id"].tolist()
    assert stored["text"][0] == f"Pros: {reviews['text'][0]}\nCons: Wooden music"
    assert stored["date"][0] == pd.Timestamp("2024-11-30")
    page = (out / "dataset.html").read_text("utf-8")
    for text in ("under Cons", "&lt;b&gt;votes&lt;/b&gt;", "Left out: numbers", "in every column"):
        assert text in page
    export[:1].assign(id="new").to_csv(tmp_path / "page4.csv", index=False)
    assert cli.main([*command, "--export-date", "2024-12-31"]) == 0
    assert len(pd.read_csv(out / "documents.csv")) == 121


def test_pattern_without_match_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        cli.main(["run", f"{tmp_path}/*.csv"])
    assert "No file matches the pattern" in capsys.readouterr().err


@pytest.fixture(scope="module")
def miner():
    texts = [
        f"The {words[0]} was {judgement}."
        for words in ASPECTS.values()
        for judgement in ("great", "excellent", "awful", "poor", "terrible", "lovely")
    ]
    corpus = Corpus.read(pd.DataFrame({"text": texts, "rating": [5, 5, 1, 1, 1, 5] * 6}))
    return diatom.OpinionMiner(aspects=ASPECTS).fit(corpus)


def extract_opinions(miner, columns):
    """Return the aspects and polarities of one review, which a corpus and its text both give."""
    corpus = Corpus.read(pd.DataFrame([columns, {"Comments": "A visit in spring."}]))
    opinions = miner.extract(corpus)
    pd.testing.assert_frame_equal(opinions, miner.extract(corpus.reviews["text"].tolist()))
    first = opinions[opinions["text_index"] == 0]
    return sorted(set(zip(first["aspect"], first["polarity"], strict=True)))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"Pros": "Great food", "Cons": "Awful pay"},
            [("food", "positive"), ("pay", "negative")],
        ),
        pytest.param(
            {"Pros": "No Positive", "Cons": "Small room\nStreet noise"},
            [("noise", "negative"), ("room", "negative")],
            marks=NEEDS_CLASSIFIER,
        ),
        ({"Pros": "No Positive", "Cons": "Nothing really"}, []),
        ({"Comments": "Great team.", "Reply": "The pay was poor."}, [("team", "positive")]),
    ],
)
def test_opinions_of_text_fields(miner, columns, expected):
    assert extract_opinions(miner, columns) == expected


@NEEDS_CLASSIFIER
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[b]The food is great.[/b][i]The pay is awful.[/i]",
            [("food", "positive"), ("pay", "negative")],
        ),
        (
            "[list][*]Great pay[*]Awful managers[/list]",
            [("managers", "negative"), ("pay", "positive")],
        ),
        (
            "Great team.\nResponse from the owner: We are sorry that the pay was poor.",
            [("team", "positive")],
        ),
    ],
)
def test_opinions_exclude_markup_and_replies(miner, text, expected):
    assert extract_opinions(miner, {"Comments": text}) == expected


def test_monthly_dates_give_monthly_trends(miner):
    texts = [f"The food was awful on visit {number}." for number in range(400)]
    corpus = Corpus.read(pd.DataFrame({"text": texts, "year": 2024, "month": [1, 2, 3, 4] * 100}))
    assert trends.suitable_period(Opinions.read(miner, corpus)) == "month"


@NEEDS_CLASSIFIER
def test_unticked_options_are_no_opinion(miner):
    opinions = extract_opinions(miner, {"Comments": "Pay\n☐ Terrible\n☐ Poor\n☑ Excellent"})
    assert {polarity for _, polarity in opinions} == {"positive"}
