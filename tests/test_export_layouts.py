"""Exports as their makers write them: several text fields, several tables, nested records."""

import csv
import json
import zipfile
from datetime import date, datetime, timedelta

import pandas as pd
import pytest

from diatom import Corpus, DiatomError
from diatom.corpus.reading import read_reviews
from diatom.corpus.roles import REVIEW_ROLES
from diatom.corpus.tables import read_parts
from test_columns import STARS, TEXTS, option_in, refused, table
from test_layouts import saved, workbook

REVIEWS = table(review_id=[f"r{number}" for number in range(40)], rating=STARS)


def write_rows(path, rows, encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def write_json(directory, content):
    return saved(directory, json.dumps(content, indent=1), "reviews.json")


def find_note(reviews, fragment):
    [note] = [note for note in reviews.notes if fragment in note]
    return note


def get_column_uses(reviews):
    return {entry["column"]: entry["use"] for entry in reviews.column_uses}


def read_streamed_texts(source):
    parts = read_parts(source, REVIEW_ROLES, size=7)
    return [text for part in parts for text in part.rows["text"]]


# Text fields


@pytest.mark.parametrize(
    ("pros", "cons"),
    [
        ("Pros", "Cons"),
        ("Positive review", "Negative review"),
        ("Positive_Review", "Negative_Review"),
        ("Liked", "Disliked"),
        ("What did you like most?", "What could we improve?"),
        ("What do you like best about Acme?", "What do you dislike about Acme?"),
    ],
)
def test_pros_and_cons_keep_their_side(pros, cons):
    given = pd.DataFrame(
        {
            cons: ["Small room", "No Negative", "Nothing really", "Street noise\nThin walls"],
            "Comments": [None, "A fine stay.", None, None],
            pros: ["Kind staff", "The view", "n/a", " No Positive"],
        }
    )
    assert read_reviews(given).rows["text"].tolist() == [
        "Pros: Kind staff\nCons: Small room",
        "A fine stay.\nPros: The view",
        "",
        "Cons: Street noise\nThin walls",
    ]
    without_body = read_reviews(given.drop(columns="Comments")).rows["text"]
    assert without_body[0] == "Pros: Kind staff\nCons: Small room"
    named = read_reviews(given, {"text": f"{cons}+Comments+{pros}"}).rows["text"]
    assert named[1] == "A fine stay.\nPros: The view"


@pytest.mark.parametrize("answer", ["None that I can think of.", "Nothing yet"])
def test_no_answer_under_cons_is_left_out(answer):
    given = pd.DataFrame({"pros": ["Good pay", "Kind team"], "cons": [answer, "Long hours"]})
    assert read_reviews(given).rows["text"][0] == "Pros: Good pay"


def test_lists_of_pros_and_cons_are_lines():
    given = pd.DataFrame({"pros": [["Battery", "Screen"], []], "cons": [["Price"], ["Camera"]]})
    expected = ["Pros: Battery\nScreen\nCons: Price", "Cons: Camera"]
    assert read_reviews(given).rows["text"].tolist() == expected


def test_side_headings_are_not_topic_words():
    corpus = Corpus.read(pd.DataFrame({"Pros": ["Kind staff"], "Cons": ["Small room"]}))
    assert corpus.tokens == [["kind", "staff", "small", "room"]]


def test_title_precedes_body_and_reply_is_left_out():
    given = pd.DataFrame(
        {
            "Review Title": ["Superb", "Five Stars", "The lid broke in a…", "Dull", None],
            "Review Text": ["It works.", "It fits.", "The lid broke in a day.", "so slow", "Fine."],
            "Owner Response": "We are sorry that the pay was poor.",
        }
    )
    reviews = read_reviews(given)
    expected = [
        "Superb\nIt works.",
        "It fits.",
        "The lid broke in a day.",
        "Dull\n\nso slow",
        "Fine.",
    ]
    assert reviews.rows["text"].tolist() == expected
    assert list(reviews.rows) == ["text", "review_id"]
    for columns in ({"title": None}, {"text": "Review Text"}):
        assert read_reviews(given, columns).rows["text"].tolist() == given["Review Text"].tolist()


@pytest.mark.parametrize("columns", [{}, {"asin": ["a", "b"] * 20}])
def test_item_title_is_not_joined_to_text(columns):
    reviews = read_reviews(table(title=["Awful Truths", "Great Hopes"] * 20, **columns))
    assert reviews.rows["text"].tolist() == TEXTS


# Several tables


@pytest.fixture
def monthly_directory(tmp_path):
    (directory := tmp_path / "monthly").mkdir()
    REVIEWS[:15].to_csv(directory / "part2.csv", index=False)
    reordered = REVIEWS[15:30].rename(columns=str.upper).iloc[:, ::-1]
    reordered.to_csv(directory / "part10.csv", index=False, sep=";", encoding="utf-16")
    REVIEWS[30:].to_json(directory / "part11.jsonl", orient="records", lines=True)
    return directory


@pytest.mark.parametrize("kind", ["list", "directory", "glob", "zip", "sheets", "frames"])
def test_several_tables_are_one_corpus(monthly_directory, kind):
    files = [monthly_directory / name for name in ("part2.csv", "part10.csv", "part11.jsonl")]
    (monthly_directory / "README.txt").write_text("Reviews of the rocket, one file for each month.")
    (monthly_directory / "part12.csv").write_text("review_id,text,rating\n")
    (monthly_directory / "part_totals.csv").write_text("month,count\n1,15\n2,15\n")
    with zipfile.ZipFile(archive := monthly_directory.with_suffix(".zip"), "w") as output:
        for file in monthly_directory.iterdir():
            output.write(file, f"monthly/{file.name}")
    with pd.ExcelWriter(book := monthly_directory.with_suffix(".xlsx")) as output:
        REVIEWS[:15].to_excel(output, sheet_name="May", index=False)
        pd.DataFrame({"Reviews": [40]}).to_excel(output, sheet_name="Totals", index=False)
        REVIEWS.iloc[15:, ::-1].to_excel(output, sheet_name="June", index=False)
    source = {
        "list": files,
        "directory": monthly_directory,
        "glob": f"{monthly_directory}/part*",
        "zip": archive,
        "sheets": book,
        "frames": [REVIEWS[:15], REVIEWS[15:]],
    }[kind]
    corpus = Corpus.read(source)
    assert corpus.fingerprint == Corpus.read(REVIEWS).fingerprint
    assert read_streamed_texts(source) == TEXTS
    if kind in ("directory", "zip"):
        notes = " ".join(corpus.origin["notes"])
        assert all(name in notes for name in ("README.txt", "part12.csv", "part_totals.csv"))


def test_subdirectory_beside_tables_is_left_out_with_a_note(monthly_directory, monkeypatch):
    (monthly_directory / "older").mkdir()
    saved(monthly_directory / "older", "text\nAn older review.\n")
    monkeypatch.chdir(monthly_directory)
    assert find_note(read_reviews("."), "monthly: left out the subdirectories older")
    assert len(read_reviews("**/*").rows) == len(REVIEWS) + 1


def test_file_name_is_available_as_item_or_group(monthly_directory):
    assert read_reviews(monthly_directory).groups == []
    assert read_reviews(monthly_directory, by="file").rows["file"][15] == "part10.csv"
    assert read_reviews(monthly_directory, {"item_id": "file"}).rows["item_id"][0] == "part2.csv"


def test_errors_name_the_file_and_its_row(monthly_directory):
    saved(monthly_directory, "text,rating\nGreat,5\nDull,55\n", "part12.csv")
    with pytest.raises(DiatomError, match=r"part12\.csv, row 2: the rating 55"):
        read_reviews(monthly_directory)
    with pytest.raises(DiatomError, match="No file matches"):
        read_reviews(monthly_directory / "*.parquet")


def test_tables_with_different_column_names(tmp_path):
    first = saved(tmp_path, "text,rating,hotel_id\nRoomy,5,9007199254740993\n", "a.csv")
    second = saved(tmp_path, "comment,rating\nDull,1\n", "b.csv")
    reviews = refused([first, second], r"b\.csv has no column 'text'")
    assert reviews.rows["text"].tolist() == ["Roomy", "Dull"]
    assert reviews.rows["item_id"].tolist() == ["9007199254740993", None]
    assert find_note(reviews, "b.csv has no column 'hotel_id'")
    third = saved(tmp_path, "text,stars\nDull,1\n", "c.csv")
    assert refused([first, third], "No row has both").rows["rating"].tolist() == [5, 1]


def test_tables_on_different_scales_are_refused():
    with pytest.raises(DiatomError, match=r"DataFrame 1 stop at 5.*DataFrame 2 reach 10"):
        read_reviews([table(rating=STARS), table(rating=[2 * star for star in STARS])])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_pasted_tables_are_matched_by_name(tmp_path, suffix):
    rows = [["Title", "Review Text", "Stars"], ["Good", "It works.", 5]]
    rows += [["review_text", "stars", "title"], ["It broke.", 1, "Bad"]]
    rows += [["Stars", "Review Text"], [4, "It fits."]]
    path = (
        write_rows(tmp_path / "r.csv", rows) if suffix == ".csv" else workbook(tmp_path, A=rows)[1]
    )
    reviews = read_reviews(path).rows
    assert reviews["text"].tolist() == ["Good\nIt works.", "Bad\nIt broke.", "It fits."]
    assert reviews["rating"].tolist() == [5, 1, 4]


def test_pasted_table_with_new_column_is_refused(tmp_path):
    path = saved(tmp_path, "title,text,stars\nGood,It works.,5\nheadline,stars,text\nBad,1,Slow\n")
    with pytest.raises(DiatomError, match=r"second header.*'headline'"):
        read_reviews(path)
    path = saved(tmp_path, "title,comment\nGood,It works.\nreview,headline\nIt broke.,Bad\n")
    with pytest.raises(DiatomError, match=r"second header.*'review'"):
        read_reviews(path)


@pytest.mark.parametrize("identity", [["review_id"], ["author", "date"]])
def test_overlapping_pages_give_each_review_once(identity):
    complete = REVIEWS.assign(
        author=[f"Writer {number}" for number in range(40)], date="2024-05-06"
    )
    complete = complete[["text", "rating", *identity]]
    pages = [complete[:25], complete[15:]]
    for source in (pages, pd.concat(pages)):
        reviews = read_reviews(source)
        assert reviews.rows["text"].tolist() == TEXTS
        assert "(10)" in find_note(reviews, "in every column")


def test_overlap_between_csv_and_workbook(tmp_path):
    complete = REVIEWS.assign(
        rating=REVIEWS["rating"] * 1.0, date=pd.Timestamp("2024-05-06"), x=None
    )
    complete[:25].to_csv(tmp_path / "a.csv", index=False)
    complete[15:].to_excel(tmp_path / "b.xlsx", index=False)
    assert read_reviews(tmp_path).rows["text"].tolist() == TEXTS


def test_equal_rows_without_identity_stay_separate_reviews():
    given = pd.DataFrame({"text": ["Great"] * 3, "rating": 5, "date": "2024-05-06"})
    assert len(read_reviews(given).rows) == 3


# Encodings and quotes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_play_console_report(tmp_path, encoding):
    header = (
        "Package Name,App Version Code,App Version Name,Reviewer Language,Device,Review Submit "
        "Date and Time,Review Submit Millis Since Epoch,Review Last Update Date and Time,Review "
        "Last Update Millis Since Epoch,Star Rating,Review Title,Review Text,Developer Reply Date "
        "and Time,Developer Reply Millis Since Epoch,Developer Reply Text,Review Link"
    )
    times = ["2024-05-06T07:08:09Z", 1714979289000, "2024-06-01T00:00:00Z", 1717200000000]
    rows = [
        ["org.example", 12, "1.2", "en", "alpha", *times, 5, "", "Café mode ★", "", "", "", ""],
        ["org.example", 13, "1.3", "fr", "beta", *times, 1, "", "", *times[2:], "Sorry.", ""],
    ]
    path = write_rows(tmp_path / "r.csv", [header.split(","), *rows], "utf-16")
    reviews = read_reviews(path, encoding=encoding)
    assert reviews.rows["text"].tolist() == ["Café mode ★", ""]
    assert reviews.rows["rating"].tolist() == [5, 1]
    assert reviews.rows["date"][0] == pd.Timestamp("2024-05-06 07:08:09")
    assert {"App Version Name", "Reviewer Language", "Device"} <= set(reviews.groups)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_side_files_in_another_encoding(tmp_path, encoding):
    from diatom.analysis.dataset import with_item_names

    reviews = write_rows(tmp_path / "r.csv", [["item_id", "text"], ["é1", "Crème"]], "cp1252")
    rows = [["item_id", "title", "plot"], ["é1", "Café Müller", "Crème"]]
    items = write_rows(tmp_path / "items.csv", rows, encoding)
    corpus = Corpus.read(reviews, items, encoding="cp1252")
    assert corpus.plots.iloc[0].tolist() == rows[1]
    assert with_item_names(corpus, items).reviews["item_name"].tolist() == ["Café Müller"]


def test_undecodable_side_file_is_named_without_the_reviews_option(tmp_path):
    from diatom.report import aspect_file

    aspects = write_rows(tmp_path / "aspects.csv", [["aspect", "words"], ["café", "thé"]], "cp1252")
    plots = write_rows(tmp_path / "plots.csv", [["plot"], ["Café"]], "cp1252")
    for read, name in (
        (lambda: aspect_file.read(aspects), "aspects"),
        (lambda: Corpus.read(REVIEWS, plots), "plots"),
    ):
        with pytest.raises(
            DiatomError, match=f"{name}.csv is not utf-8.*Save it as UTF-8"
        ) as caught:
            read()
        assert "option" not in str(caught.value)


@pytest.mark.parametrize(
    "line", ["{text}", "{number},{text}", "{number};Alpha;{text}", "Alpha,{text}"]
)
def test_rows_between_stray_quotes_are_named(tmp_path, line):
    texts = [f"Review number {number} is fine" for number in range(1, 201)]
    texts[20], texts[120] = '"Great sound', 'I bought the 7"'
    header = line.format(number="id", text="text").replace("Alpha", "hotel")
    lines = [line.format(number=number, text=text) for number, text in enumerate(texts)]
    with pytest.raises(DiatomError, match="rows 21 to 121"):
        read_reviews(saved(tmp_path, "\n".join([header, *lines])))


def test_multiline_review_in_quoted_file_is_one_review(tmp_path):
    texts = ["\n".join(f"Point {number} is fine" for number in range(30)), "Good, but slow"]
    path = write_rows(tmp_path / "r.csv", [["text"], *([text] for text in texts)])
    assert read_reviews(path).rows["text"].tolist() == texts


# Surveys

ANSWERS = ["The soup was cold.", "Kind staff."]
QUALTRICS = [
    ["StartDate", "IPAddress", "RecordedDate", "ResponseId", "RecipientEmail", "Q1", "Q2"],
    [
        *("Start Date", "IP Address", "Recorded Date", "Response ID", "Recipient Email"),
        *("How would you rate us?", "What do you think about us?"),
    ],
    [
        json.dumps({"ImportId": name})
        for name in ("startDate", "ip", "date", "id", "to", "Q1", "Q2")
    ],
    ["2024-05-05 23:59", "192.0.2.1", "2024-05-06 00:01", "R_1", "a@example.com", 1, ANSWERS[0]],
    ["2024-05-07 10:00", "192.0.2.2", "2024-05-07 10:02", "R_2", "b@example.com", 5, ANSWERS[1]],
]
SURVEY_MONKEY = [
    ["Respondent ID", "Start Date", "End Date", "Rate us", "Any other comments?", "Bought", ""],
    ["", "", "", "Response", "Open-Ended Response", "Tea", "Cake"],
    [101, "05/05/2024 11:59:00 PM", "05/06/2024 12:01:00 AM", "1 - Poor", ANSWERS[0], "Tea", ""],
    [102, "05/17/2024 10:00:00 AM", "05/17/2024 10:02:00 AM", "5 - Great", ANSWERS[1], "", "Cake"],
]
SURVEYS = {
    "qualtrics": QUALTRICS,
    "qualtrics_two_rows": [*QUALTRICS[:2], *QUALTRICS[3:]],
    "qualtrics_pasted": [*QUALTRICS[:4], *QUALTRICS[:3], QUALTRICS[4]],
    "qualtrics_added_column": [[*row, "checked"] for row in QUALTRICS],
    "survey_monkey": SURVEY_MONKEY,
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("name", SURVEYS)
def test_survey_header_rows_are_not_reviews(tmp_path, name, suffix):
    rows = SURVEYS[name]
    path = (
        write_rows(tmp_path / "r.csv", rows) if suffix == ".csv" else workbook(tmp_path, A=rows)[1]
    )
    reviews = read_reviews(path)
    assert reviews.rows["text"].tolist() == ANSWERS
    assert reviews.rows["rating"].tolist() == [1, 5]
    assert reviews.rows["date"][0] == pd.Timestamp("2024-05-06 00:01")
    assert len(reviews.column_uses) == len(rows[0])


@pytest.mark.parametrize("name", ["Q2", "What do you think about us?"])
def test_survey_column_is_named_by_code_or_question(tmp_path, name):
    path = write_rows(tmp_path / "r.csv", [row[-2:] for row in QUALTRICS])
    assert read_reviews(path, {"text": name}).rows["text"].tolist() == ANSWERS


@pytest.mark.parametrize("question", ["Why?", "How was your stay?", "Your thoughts"])
def test_short_repeated_answers_are_the_text(question):
    given = pd.DataFrame({"Rate us": STARS, question: ANSWERS * 20, "Your name?": "Ada Example"})
    assert read_reviews(given).columns == {"text": question, "rating": "Rate us"}


def test_reviews_that_resemble_survey_rows_are_kept(tmp_path):
    path = saved(tmp_path, "id,text\n1,Response\n2,Dull\n")
    assert read_reviews(path).rows["text"].tolist() == ["Response", "Dull"]


# Ratings, labels and items


@pytest.mark.parametrize(
    "name",
    ["NPS", "nps_score", "NPS (0-10)", "How likely are you to recommend us to a friend?"],
)
def test_nps_has_its_own_thresholds(name):
    reviews = read_reviews(table(**{name: [0, 0, 6, 7, 8, 9, 10]}))
    assert reviews.rows["label"].tolist() == [
        *["negative"] * 3,
        *["neutral"] * 2,
        *["positive"] * 2,
    ]
    assert "Net Promoter" in reviews.labels.rule


@pytest.mark.parametrize(
    "name",
    [
        *("How would you rate us?", "Rate us", "How would you rate us? (1-5)", "CSAT"),
        *("Overall, how satisfied are you?", "Please rate your stay"),
        "How likely are you to recommend us?",
    ],
)
def test_rating_question_is_the_rating(name):
    reviews = read_reviews(table(**{"How would you rate the food?": STARS[::-1], name: STARS}))
    if "likely" in name:
        assert reviews.rows["label"][1] == "positive"  # five points, so 4 is no detractor
    assert reviews.rows["rating"].tolist() == STARS


@pytest.mark.parametrize(
    "columns",
    [
        {"rating": [4.3, 4.6] * 20, "product": ["Alpha", "Beta"] * 20},
        {"rating": [4.5, 4.0] * 20, "product": ["Alpha", "Beta"] * 20},
        {"rating": [4.3, 4.6] * 20},
        {"rating": [4.5] * 40},
    ],
)
@pytest.mark.parametrize("name", ["review_score", "review_rating", "stars"])
def test_review_score_outranks_item_average(columns, name):
    reviews = read_reviews(table(**columns, **{name: STARS}))
    assert reviews.rows["rating"].tolist() == STARS
    assert option_in(find_note(reviews, "average")) == {"columns": {"rating": "rating"}}


def test_item_average_alone_is_not_the_rating():
    reviews = read_reviews(table(rating=[4.3, 4.6] * 20, product=["Alpha", "Beta"] * 20))
    assert "rating" not in reviews.rows
    assert find_note(reviews, "as an average is")


def test_category_label_beside_stars_is_a_group():
    categories = ["praise", "feature", "bug", "praise", "bug"] * 8
    corpus = Corpus.read(table(label=categories, stars=STARS))
    assert corpus.classes == ["negative", "neutral", "positive"]
    assert corpus.origin["groups"] == ["label group"]
    assert corpus.reviews["label group"].tolist() == categories
    named = read_reviews(table(label=categories, stars=STARS), {"label": "label"})
    assert named.rows["label"].tolist() == categories


def test_bank_is_the_item_or_a_group():
    banks = ["North Bank", "South Bank", "West Bank", "West Bank"] * 200
    assert read_reviews(table(bank=banks)).rows["item_id"].tolist() == banks
    assert read_reviews(table(bank=banks, product_id=["a", "b"] * 400)).groups == ["bank"]


# Nested records


def test_google_business_reviews(tmp_path):
    reviews = [
        {
            "name": f"accounts/1/locations/2/reviews/{number}",
            "reviewId": f"g{number}",
            "reviewer": {"displayName": "Ada Example", "isAnonymous": False},
            "starRating": stars,
            "createTime": "2024-05-06T07:08:09.045123456Z",
            "updateTime": "2024-06-01T00:00:00Z",
            "reviewReply": {"comment": "We are sorry.", "updateTime": "2024-06-02T00:00:00Z"},
        }
        | ({"comment": TEXTS[number]} if number else {})
        for number, stars in enumerate(["ONE", "THREE", "FIVE", "STAR_RATING_UNSPECIFIED"])
    ]
    content = {"reviews": reviews, "averageRating": 3.1, "totalReviewCount": 4}
    rows = read_reviews(write_json(tmp_path, content)).rows
    assert rows["text"].tolist() == ["", *TEXTS[1:4]]
    assert rows["rating"].fillna(0).tolist() == [1, 3, 5, 0]
    assert rows["date"][0] == pd.Timestamp("2024-05-06 07:08:09")


def test_app_store_connect_reviews(tmp_path):
    data = [
        {
            "type": "customerReviews",
            "id": f"a{number}",
            "attributes": {
                "rating": rating,
                "title": title,
                "body": TEXTS[number],
                "reviewerNickname": "Ada Example",
                "createdDate": "2024-05-06T07:08:09Z",
                "territory": territory,
            },
            "relationships": {"response": {"links": {"self": "https://example.com/1"}}},
        }
        for number, (rating, title, territory) in enumerate([(5, "Fun", "USA"), (1, "Bad", "GBR")])
    ]
    included = [{"type": "customerReviewResponses", "attributes": {"responseBody": "Sorry."}}]
    content = {"data": data, "included": included, "links": {"self": "https://example.com"}}
    reviews = read_reviews(write_json(tmp_path, content))
    assert reviews.rows["text"].tolist() == [f"Fun\n{TEXTS[0]}", f"Bad\n{TEXTS[1]}"]
    assert reviews.rows[["review_id", "rating"]].to_numpy().tolist() == [["a0", 5], ["a1", 1]]
    assert reviews.groups == ["attributes.territory"]
    assert reviews.columns["date"] == "attributes.createdDate"


def test_play_developer_api_reviews(tmp_path):
    comment = {"text": TEXTS[0], "starRating": 5, "lastModified": {"seconds": "1714979289"}}
    comments = [{"userComment": comment}, {"developerComment": {"text": "We are sorry."}}]
    records = [{"reviewId": f"p{n}", "comments": comments[:n]} for n in (1, 2)]
    rows = read_reviews(write_json(tmp_path, {"reviews": records})).rows
    assert rows[["text", "rating"]].to_numpy().tolist() == [[TEXTS[0], 5]] * 2
    assert rows["date"][0] == pd.Timestamp("2024-05-06 07:08:09")


TRUSTPILOT = [
    {
        "id": f"t{number}",
        "text": TEXTS[number],
        "rating": STARS[number],
        "labels": {"verification": {"isVerified": True, "createdDateTime": "2024-01-01T00:00Z"}},
        "dates": {"experiencedDate": "2024-04-01T00:00Z", "publishedDate": "2024-05-06T00:00Z"},
        "consumer": {"id": f"c{number}", "displayName": "Ada Example", "countryCode": country},
        "reply": {"message": "Sorry.", "publishedDate": "2024-06-01T00:00Z"} if number else None,
    }
    for number, country in enumerate(["GB", "US"] * 5)
]


@pytest.mark.parametrize("kind", ["json", "jsonl", "parquet", "frame", "csv"])
def test_nested_fields_are_columns(tmp_path, kind):
    frame, source = pd.DataFrame(TRUSTPILOT), tmp_path / f"r.{kind}"
    if kind == "json":
        source = write_json(tmp_path, {"props": {"pageProps": {"reviews": TRUSTPILOT}}})
    elif kind == "jsonl":
        frame.to_json(source, orient="records", lines=True)
    elif kind == "parquet":
        frame.to_parquet(source)
    elif kind == "csv":
        pd.json_normalize(TRUSTPILOT).to_csv(source, index=False)
    else:
        source = frame
    reviews = read_reviews(source)
    assert reviews.rows["text"].tolist() == read_streamed_texts(source) == TEXTS[:10]
    assert reviews.columns["date"] == "dates.publishedDate"
    assert reviews.columns["user_id"] == "consumer.id"
    assert reviews.groups == ["consumer.countryCode"]
    named = read_reviews(source, {"date": "dates.experiencedDate"}, by="countryCode")
    assert named.rows["date"][0] == pd.Timestamp("2024-04-01")
    assert named.groups == ["consumer.countryCode"]


PLACES = [
    {"title": "Closed", "review_rating": 0.0, "description": "Shut.", "user_reviews": []},
    {
        "title": "Cafe",
        "review_rating": 4.3,
        "description": "A small cafe beside the old harbour wall.",
        "user_reviews": [
            {"Name": "Ada Example", "Rating": 2, "Description": "Cold soup."},
            {"Name": "Bo Example", "Rating": 5, "Description": "Warm bread."},
        ],
    },
    {
        "title": "Bar",
        "review_rating": 3.9,
        "description": "A bar with a long list of beers.",
        "user_reviews": [{"Name": "Cy Example", "Rating": 4, "Description": "Good beer."}],
    },
]


@pytest.mark.parametrize("kind", ["list", "wrapped", "jsonl", "parquet", "frame"])
def test_nested_reviews_have_their_container_as_item(tmp_path, kind):
    source = pd.DataFrame(PLACES)
    if kind in ("list", "wrapped"):
        source = write_json(tmp_path, PLACES if kind == "list" else {"results": PLACES})
    elif kind == "jsonl":
        source = saved(tmp_path, "\n".join(map(json.dumps, PLACES)), "r.jsonl")
    elif kind == "parquet":
        source.to_parquet(source := tmp_path / "r.parquet")
    assert read_reviews(source).rows[["item_id", "rating", "text"]].to_numpy().tolist() == [
        ["Cafe", 2, "Cold soup."],
        ["Cafe", 5, "Warm bread."],
        ["Bar", 4, "Good beer."],
    ]


def test_single_nested_review(tmp_path):
    content = [{"title": "Cafe", "user_reviews": [{"Rating": 2, "Description": "Cold soup."}]}]
    rows = read_reviews(write_json(tmp_path, content)).rows
    assert rows[["item_id", "rating", "text"]].to_numpy().tolist() == [["Cafe", 2, "Cold soup."]]


def test_one_nested_file_gives_reviews_and_plots(tmp_path):
    film = {"title": "Whale", "plot": "A sailor hunts.", "reviews": [{"text": "Wooden music."}]}
    path = write_json(tmp_path, [film])
    corpus = Corpus.read(path, path)
    assert corpus.plots["plot"].tolist() == ["A sailor hunts."]
    assert corpus.plots["item_id"].tolist() == corpus.reviews["item_id"].tolist() == ["Whale"]


# Dates

DAYS = [date(2024, 1, 1) + timedelta(days=number * 37 % 182) for number in range(300)]


@pytest.mark.parametrize("pattern", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M"])
def test_two_digit_year_first_is_a_question(pattern):
    given = table(date=[day.strftime(pattern) for day in DAYS])
    reviews = read_reviews(given)
    assert "date" not in reviews.rows
    answered = read_reviews(given, **option_in(find_note(reviews, "year or the day")))
    assert answered.rows["date"].dt.date.tolist() == DAYS


@pytest.mark.parametrize("pattern", ["%d-%m-%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"])
def test_two_digit_year_last_is_inferred(pattern):
    given = table(date=[day.strftime(pattern) for day in DAYS])
    assert read_reviews(given).rows["date"].dt.date.tolist() == DAYS


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_swapped_by_excel_are_a_question(tmp_path, pattern):
    cells = [datetime(d.year, d.day, d.month) if d.day <= 12 else d.strftime(pattern) for d in DAYS]
    _, path = workbook(tmp_path, A=[["text", "date"], *(["Fine", cell] for cell in cells)])
    reviews = read_reviews(path)
    assert "date" not in reviews.rows
    answered = read_reviews(path, **option_in(find_note(reviews, "swapped")))
    assert answered.rows["date"].dt.date.tolist() == DAYS
    assert find_note(answered, "swapped back")


def test_typed_dates_beside_text_dates_are_not_swapped(tmp_path):
    cells = [day if number % 2 else day.strftime("%d/%m/%Y") for number, day in enumerate(DAYS)]
    _, path = workbook(tmp_path, A=[["text", "date"], *(["Fine", cell] for cell in cells)])
    assert read_reviews(path).rows["date"].dt.date.tolist() == DAYS


def test_relative_dates_need_the_export_date():
    cells = ["2 weeks ago", "a month ago", "Edited 3 days ago", "yesterday", "an hour ago"]
    given = table(date=[*cells, "2 years ago"])
    reviews = read_reviews(given)
    assert "date" not in reviews.rows
    answered = read_reviews(given, **option_in(find_note(reviews, "date of the export")))
    expected = ["2024-12-17", "2024-11-30", "2024-12-28", "2024-12-30", "2024-12-31", None]
    assert answered.rows["date"].equals(pd.Series(expected, dtype="datetime64[us]"))
    assert find_note(answered, "'2 years ago' in row 6")
    with pytest.raises(DiatomError, match="export_date='May' is not a date"):
        read_reviews(given, export_date="May")


@pytest.mark.parametrize("months", [[1, 12], ["January", "Dec"], ["01", "12"], [1.0, 12.0]])
def test_year_and_month_columns_are_monthly_dates(months):
    reviews = read_reviews(table(Month=months, Year=[2023, 2024]))
    assert reviews.rows["date"].dt.date.tolist() == [date(2023, 1, 1), date(2024, 12, 1)]
    assert reviews.groups == []


# What became of each column


def test_every_column_is_accounted_for():
    given = table(
        Cons=["Small room"] * 40,
        stars=STARS,
        country=["UK", "Peru"] * 20,
        driver=["Ada", "Bo"] * 20,
        votes=list(range(40)),
        blank=None,
        survey="spring",
        photos=[["a.png"]] * 40,
        link=[f"https://example.com/{number}" for number in range(40)],
    )
    assert get_column_uses(read_reviews(given)) == {
        "text": "The review's text",
        "Cons": "Part of the review's text, under Cons",
        "stars": "The rating",
        "country": "A group",
        "driver": "Left out: not chosen as a group",
        "votes": "Left out: numbers",
        "blank": "Left out: empty",
        "survey": "Left out: the same in every row",
        "photos": "Left out: lists or objects",
        "link": "Left out: too many different values",
    }
