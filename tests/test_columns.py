"""What the columns of a table of reviews mean: roles, labels, ratings, dates and groups."""

import re
from pathlib import Path

import pandas as pd
import pytest

from diatom import Corpus, DiatomError
from diatom.corpus.reading import read_reviews

TEXTS = [f"The rocket number {n} flew rather well." for n in range(40)]
STARS = [5, 4, 1, 5, 3] * 8


def table(**columns):
    size = max(len(cells) for cells in columns.values() if isinstance(cells, list))
    return pd.DataFrame({"text": (TEXTS * size)[:size]} | columns)


def option_in(message):
    """The option that a message ends with, as `Corpus.read` takes it."""
    name, value = re.fullmatch(r".* the option (\w+), as in (.*)\.", message).groups()
    forms = {
        "columns": lambda: dict([value.split("=", 1)]),
        "rating_thresholds": lambda: list(map(float, value.split(","))),
        "label_order": lambda: value.split(","),
        "by": lambda: value.split(","),
    }
    return {name: forms.get(name, lambda: value)()}


def refused(source, cause, **options):
    """What is read once the refusal's own option is applied."""
    with pytest.raises(DiatomError, match=cause) as caught:
        read_reviews(source, **options)
    return read_reviews(source, **options | option_in(str(caught.value)))


KINDS = {
    "T": TEXTS,
    "R": STARS,
    "n": list(range(40)),
    "b": [0, 1] * 20,
    "v": [0, 0, 1, 0, 37, 2, 0, 5] * 5,
    "d": ["31-Jul-18", "2-Aug-18"] * 20,
    "i": ["Alpha", "Beta Two"] * 20,
    "k": [1077, 1049] * 20,
    "p": [f"Person {n}" for n in range(40)],
    "h": [f"A heading, number {n} here" for n in range(40)],
    "o": [f"Thank you for writing to us about case {n}." for n in range(40)],
    "s": ["1.10", "2.0"] * 20,
}


@pytest.mark.parametrize(
    ("header", "kinds", "roles", "groups"),
    [
        ("rating,date,variation,verified_reviews,feedback", "RdiTb", "rating date - text -", [2]),
        ("source,review_description,rating,review_date", "iTRd", "- text rating date", [0]),
        (
            "userName,content,score,thumbsUpCount,appVersion,at,replyContent,repliedAt,appId",
            "pTRvsdodi",
            "user_id text rating - - date reply - item_id",
            [4],
        ),
        (
            "Unnamed: 0,Clothing ID,Age,Title,Review Text,Rating,Recommended IND,Class Name",
            "nkvhTRbi",
            "- item_id - title text rating - -",
            [7],
        ),
        ("drugName,condition,review,rating,usefulCount", "iiTRv", "item_id - text rating -", []),
        (
            "id,name,reviews.date,reviews.rating,reviews.text,reviews.title",
            "kidRTh",
            "- - date rating text title",
            [],
        ),
        (
            "Airline Name,Overall_Rating,Review Date,Review,Seat Type,Seat Comfort,Date Flown",
            "iRdTiRd",
            "item_id rating date text - - -",
            [4],
        ),
        ("hotel_id,hotel_name,Comments,restaurant", "kiTR", "item_id item_name text -", []),
        ("asin,name,body,comments,score", "kiTvv", "item_id item_name text - -", []),
        ("asin,name,Review,Liked", "kpTb", "item_id - text label", []),
        ("Stars,What did you think?,Owner reply,Waiter", "RToi", "rating text reply -", []),
        ("Review,Comment,Business", "nTb", "- text -", []),
        *[
            (f"{item},Review", "iT", "item_id text", [])
            for item in ["Restaurant", "Hotel", "App", "Product Name", "Business", "Company"]
        ],
    ],
)
def test_columns_are_chosen_by_name_and_content(tmp_path, header, kinds, roles, groups):
    names = header.split(",")
    given = pd.DataFrame({name: KINDS[kind] for name, kind in zip(names, kinds, strict=True)})
    given.to_csv(tmp_path / "r.csv", index=False)
    found = read_reviews(tmp_path / "r.csv")
    pairs = zip(roles.split(), names, strict=True)
    assert found.columns == {role: name for role, name in pairs if role != "-"}
    titles = [f"{title}\n" * ("title" in found.columns) for title in KINDS["h"]]
    assert found.rows["text"].tolist() == [a + b for a, b in zip(titles, TEXTS, strict=True)]
    assert found.groups == [names[at] for at in groups]
    for name in found.groups:
        assert found.rows[name].tolist() == given[name].tolist()


@pytest.mark.parametrize(
    "scores", [[0, 3, 1, 0, 7], [12, 250, 3], [0.98, 0.51, 1], [1] * 30 + [2, 2, 3, 4, 9], [-2, 4]]
)
def test_votes_and_chances_are_not_stars(scores):
    found = read_reviews(table(score=scores))
    assert "rating" not in found.rows
    assert found.labels.valence == {}
    assert option_in(found.notes[0]) == {"columns": {"rating": "score"}}


def test_ratings_that_are_all_one_are_offered_as_negative():
    assert refused(table(rating=[1, 1]), "from 1 to 1").labels.valence == {"negative": -1}


def test_a_score_on_the_user_s_own_scale_is_taken():
    found = read_reviews(table(score=[20, 95]), rating_thresholds=(40, 70))
    assert found.rows["label"].tolist() == ["negative", "positive"]


def test_a_refusal_s_column_is_the_one_that_works():
    assert refused(
        table(review=["Ok"] * 3, x=1).assign(review="Fine rocket"), "each be"
    ).columns == {"text": "text"}
    given = pd.DataFrame({"Nr": [1, 2], "Wer": ["Ana", "Bo"], "Meinung": TEXTS[:2]})
    assert refused(given, "no column for the text").rows["text"].tolist() == TEXTS[:2]
    assert refused(table(id=[1, 1]), "used twice").rows["review_id"].tolist() == ["1", "2"]
    assert "rating" not in refused(table(rating=["4", "Like"]), "row 2.*'Like'").rows
    assert "label" not in refused(table(label=KINDS["p"]), "too many").rows


def test_unused_columns_are_named_with_the_option_that_uses_them():
    given = table(Hotel=KINDS["i"], Restaurant=KINDS["i"], Seen=KINDS["d"], Extra=KINDS["h"])
    item, date, prose = read_reviews(given).notes
    assert "'Hotel' and 'Restaurant' each look like the item" in item
    assert read_reviews(given, **option_in(item)).rows["item_id"][0] == "Alpha"
    assert read_reviews(given, **option_in(date)).rows["date"][0] == pd.Timestamp("2018-07-31")
    joined = read_reviews(given, **option_in(prose)).rows["text"][0]
    assert joined == f"{TEXTS[0]}\n\n{KINDS['h'][0]}"


def test_a_doubtful_optional_column_refuses_nothing():
    given = table(date=["soon", "later"], App=[{"a": 1}, {"a": 2}], user_rating=["x", "y"])
    assert read_reviews(given).columns == {"text": "text"}


@pytest.mark.parametrize("rating", [None, [5, 1] * 1000 + [5]])
@pytest.mark.parametrize(
    ("good", "bad", "stray"),
    [("positive", "negative", "postive"), ("Pos", "Neg", "see above"), ("1", "0", "11")],
)
def test_a_stray_label_is_refused_by_row(good, bad, stray, rating):
    given = table(label=[good, bad] * 1000 + [stray], rating=rating)
    found = refused(given, f"row 2001: the label '{stray}'")
    assert found.labels.valence[bad] == -1
    if stray == "postive":
        assert found.labels.valence == {bad: -1, good: 1}
        assert found.rows["label"].iloc[-1] == good


@pytest.mark.parametrize(
    ("given", "order", "valence"),
    [
        ("fair great", "poor fair great", [0, 1]),
        ("B A", "C B A", [0, 1]),
        ("fair great", None, [0, 1]),
        ("very_negative negative positive very_positive", None, [-1, -0.5, 0.5, 1]),
        ("3 4 5", None, [0, 0.5, 1]),
        ("1 2 5", None, [-1, -0.5, 1]),
    ],
)
def test_a_class_keeps_its_place_on_the_scale(given, order, valence):
    found = read_reviews(table(label=given.split()[::-1]), label_order=order and order.split())
    assert list(found.labels.valence.items()) == list(zip(given.split(), valence, strict=True))


def test_a_further_class_does_not_move_the_named_ones():
    given = table(label=["positive", "negative", "superb"] * 9, rating=[4, 1, 5] * 9)
    assert read_reviews(given).labels.valence == {"negative": -1, "positive": 1, "superb": 1}
    rare = ["positive", "negative"] * 200 + ["neutral"]
    assert read_reviews(table(label=rare)).labels.valence["neutral"] == 0


@pytest.mark.parametrize("slip", [6, 10, 55, -1])
@pytest.mark.parametrize("copies", [1, 25])
def test_a_rating_off_the_scale_is_refused_by_row(slip, copies):
    given = table(rating=[*STARS * copies, slip])
    found = refused(given, f"row {40 * copies + 1}: the rating {slip} ")
    assert (found.rows["label"][:-1] == "positive").sum() == 24 * copies


@pytest.mark.parametrize(
    ("header", "cells", "labels"),
    [
        ("Rating (1-7)", [0, 3, 4, 5], "?-=+"),
        ("Rating 1 to 7", [3, 4, 5], "-=+"),
        ("Score (out of 10)", [4, 5], "-="),
        ("Rating/10", [4, 5], "-="),
        ("Stars [0-5]", [0, 3, 5], "-=+"),
        ("Rating (-2 to 2)", [-1, 0, 1], "-=+"),
        ("rating", ["3/7", "4/7", "5/7"], "-=+"),
        ("rating", ["Rated 1 out of 5 stars", "⭐⭐⭐⭐"], "-+"),
        ("rating", [0, 1, 5], "?-+"),
        ("rating", [0, 5, 9], "-=+"),
    ],
)
def test_the_scale_of_ratings(header, cells, labels):
    found = read_reviews(table(**{header: cells}))
    signs = found.rows["label"].map({"negative": "-", "neutral": "=", "positive": "+"})
    assert "".join(signs.fillna("?")) == labels
    assert found.rows["rating"].isna().sum() == len(found.notes) == labels.count("?")
    for note in found.notes:
        assert (
            read_reviews(table(**{header: cells}), **option_in(note)).rows["label"][0] == "negative"
        )


@pytest.mark.parametrize(
    "cells",
    [[1, 4, 5, 6, 7] * 8, [0, 1, 2, 3, 4] * 8, [0, 1], [-1, 0, 1], [10, 55, 90], [0.1, 0.9]],
)
def test_another_scale_is_a_question(cells):
    labels = refused(table(rating=cells), "neither five stars nor ten").rows["label"]
    assert [labels.iloc[0], labels.iloc[-1]] == ["negative", "positive"]


@pytest.mark.parametrize("cells", [[1, 2, 3] * 2, [1, 2, 3] * 20, [1, 2] * 20, [1, 2, 3, 4] * 10])
def test_ratings_that_stop_short_of_five_are_a_question(cells):
    labels = refused(table(rating=cells), "out of five stars, the thresholds are 2,4").rows["label"]
    assert [labels.iloc[0], labels.iloc[-1]] == ["negative", "positive"]
    assert (
        read_reviews(table(rating=cells), rating_thresholds=(2, 4)).rows["label"][1] == "negative"
    )
    assert read_reviews(table(**{"Rating (1-5)": cells})).rows["label"][1] == "negative"


@pytest.mark.parametrize("prose", ["text", "Comment", "What they said"])
def test_stars_in_a_column_called_review_are_the_rating(prose):
    found = read_reviews(pd.DataFrame({"Review": STARS, prose: TEXTS}))
    assert found.columns == {"text": prose, "rating": "Review"}
    doubtful = pd.DataFrame({"reviews": STARS, prose: TEXTS})
    (note,) = read_reviews(doubtful).notes
    assert read_reviews(doubtful, **option_in(note)).rows["rating"].tolist() == STARS


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["31-Jul-18"], "2018-07-31"),
        (["02-08-2023 9:31", "27-08-2023 10:31"], "2023-08-02 09:31"),
        (["02/08/23 9:31 PM", "8/27/23 12:05 AM"], "2023-02-08 21:31"),
        (["Dec 23, 2008"], "2008-12-23"),
        (["09 13, 2009"], "2009-09-13"),
        (["3.4.2021", "13.4.2021"], "2021-04-03"),
        (["2024-01-02T23:04:05.678-05:00", "2024-01-03"], "2024-01-03 04:04:05"),
        (["Reviewed in India on 1st Sept 2020"], "2020-09-01"),
        (["Tue Mar 03 10:00:00 +0000 2015"], "2015-03-03 10:00"),
        (["March 2019"], "2019-03-01"),
        (["05/05/2020"], "2020-05-05"),
        ([20240102], "2024-01-02"),
        ([1700000000], "2023-11-14 22:13:20"),
        ([1700000000123], "2023-11-14 22:13:20"),
        ([45292.5], "2024-01-01 12:00"),
        ([pd.Timestamp("2024-01-02 23:00", tz="Asia/Tokyo")], "2024-01-02 14:00"),
    ],
)
def test_dates(cells, first):
    found = read_reviews(table(date=[*cells, None]))
    assert found.rows["date"].dtype == "datetime64[us]"
    assert found.rows["date"][0] == pd.Timestamp(first)
    assert found.rows["date"].count() == len(cells)
    assert found.notes == []


@pytest.mark.parametrize("more", [[], ["13/01/2024", "01/13/2024"]])
def test_day_or_month_first_is_a_question_when_the_column_does_not_tell(more):
    given = table(date=["01/02/2024", "03/04/2024", *more])
    found = read_reviews(given)
    assert "date" not in found.rows
    assert read_reviews(given, **option_in(found.notes[0])).rows["date"][0].month == 2
    assert read_reviews(given, date_order="mdy").rows["date"][0].month == 1
    assert refused(given, "day or the month", columns={"date": "date"}).rows["date"][0].month == 2


def test_a_cell_that_is_no_date_is_reported():
    found = read_reviews(table(date=["2024-01-02"] * 9 + ["N/A", "yesterday"]))
    assert found.rows["date"].count() == 9
    assert "(1), such as 'yesterday' in row 11" in found.notes[0]


def test_nothing_personal_or_numeric_becomes_a_group_unasked():
    two = {
        "Reviewer Name": ("Ana", "Bo"), "Served": ("Ana Silva", "Bo"), "x": ("a@b.c", "d@e.f"),
        "Address": ("1 High St", "2 Low St"), "value": (1, 5), "Food": ("4 stars", "1 star"),
        "Reply": ("thanks", "sorry"), "Reviewer Country": ("UK", "Peru"), "paid": (True, False),
    }  # fmt: skip
    given = table(**{name: list(pair) * 20 for name, pair in two.items()})
    assert read_reviews(given).groups == ["Reviewer Country"]
    assert read_reviews(given, by=[]).groups == []
    asked = read_reviews(given, by=["VALUE", "served"])
    assert asked.rows[asked.groups][:1].to_dict("records") == [
        {"value": "1", "Served": "Ana Silva"}
    ]
    with pytest.raises(DiatomError, match="Did you mean 'Food'"):
        read_reviews(given, by="Fod")


def test_a_group_s_spellings_are_one_value():
    found = read_reviews(table(country=["UK", "uk.", "Peru", "UK"]))
    assert found.rows["country"].tolist() == ["UK", "UK", "Peru", "UK"]


def test_a_saved_corpus_keeps_dates_groups_names_and_notes(tmp_path):
    given = table(hotel_id=KINDS["k"], hotel=KINDS["i"], date=KINDS["d"], version=KINDS["s"])
    plots = pd.DataFrame({"Hotel ID": [1049, 1077], "description": TEXTS[0]})
    corpus = Corpus.read(given.assign(rating=[0, *STARS[1:]]), plots)
    corpus.save(tmp_path)
    loaded = Corpus.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.reviews, corpus.reviews)
    first = loaded.reviews.loc[0, ["item_name", "date", "version"]].tolist()
    assert first == ["Alpha", pd.Timestamp("2018-07-31"), "1.10"]
    assert loaded.plot_ids[:2].tolist() == [1, 0]
    assert loaded.origin["groups"] == ["version"]
    assert "a rating of 0" in loaded.origin["notes"][0]
    old = Corpus.load(Path(__file__).parent / "stored/corpus-1")
    assert old.origin["groups"] == old.origin["notes"] == []


def test_a_sample_keeps_dates_groups_names_and_the_split():
    given = table(hotel_id=KINDS["k"], hotel=KINDS["i"], date=KINDS["d"], version=KINDS["s"])
    corpus = Corpus.read(given.assign(rating=STARS))
    sample = corpus.sample(25)
    same = corpus.reviews[corpus.reviews["review_id"].isin(sample.reviews["review_id"])]
    pd.testing.assert_frame_equal(sample.reviews, same.reset_index(drop=True))
    assert len(sample) == sample.counts.shape[0] == 25
    assert (sample.valence, sample.origin["groups"]) == (corpus.valence, ["version"])
    assert corpus.sample(40) is corpus


@pytest.mark.parametrize("name", ["rating", "score"])
def test_a_word_among_the_ratings_need_not_cost_the_others(name):
    found = refused(table(**{name: [*STARS[:39], "Like"]}), "row 40: the rating 'Like'")
    assert found.rows["label"][:3].tolist() == ["positive", "positive", "negative"]
    assert found.rows["label"].isna().tolist() == [False] * 39 + [True]
    assert "taken as unrated (1 of them)" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("review_type", "Fresh", "Rotten"), ("review_score", "1", "-1"), ("x", "happy", "not happy")],
)
def test_labels_under_an_unusual_name_are_pointed_out(name, good, bad):
    given = table(**{name: [good, bad] * 20, "edited": ["yes", "no"] * 20})
    (note,) = read_reviews(given, by=[]).notes
    assert read_reviews(given, **option_in(note)).labels.valence == {bad: -1, good: 1}


def test_stars_written_as_tens_are_offered_their_own_thresholds():
    found = refused(table(rating=[10, 20, 30, 40, 50] * 8), "neither five stars")
    assert found.rows["label"][:5].tolist() == [*["negative"] * 2, "neutral", *["positive"] * 2]
