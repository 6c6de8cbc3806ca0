"""Personal data stays out of groups, stored ids, pages and exported files by default."""

import json

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import Corpus, cli
from diatom.corpus.privacy import compute_pseudonym, mask_contacts, mask_contacts_in_column
from diatom.corpus.reading import read_reviews
from diatom.models.baselines.ratings import BiasModel
from test_columns import option_in, table

PERSONAL_COLUMNS = [
    *("driver", "assignee", "employee", "religion", "medical_condition", "condition", "gender"),
    *("Blood Type", "Store Manager", "Country of Birth", "patient.type", "Skin Color", "x"),
    *("Employee Category", "Nationality", "Sales Agent", "Customer Name", "Fahrer", "User Code"),
]
HARMLESS_COLUMNS = [
    *("version", "appVersion", "Country", "store", "Store Name", "Reviewer Language", "Seat Type"),
    *("consumer.countryCode", "Device Model", "Which store did you visit?", "verified_purchase"),
]


@pytest.mark.parametrize("name", PERSONAL_COLUMNS)
def test_column_of_unknown_kind_is_a_group_only_on_request(name):
    given = table(country=["UK", "Peru"] * 20, **{name: ["ada", "bo"] * 20})
    reviews = read_reviews(given)
    assert reviews.groups == ["country"]
    assert "ada" not in reviews.rows.to_csv() + json.dumps([reviews.notes, reviews.column_uses])
    assert read_reviews(given, **option_in(reviews.notes[-1])).groups == ["country", name]


@pytest.mark.parametrize("name", HARMLESS_COLUMNS)
def test_column_of_harmless_kind_is_a_group(name):
    assert read_reviews(table(**{name: ["north", "south"] * 20})).groups == [name]


@pytest.mark.parametrize("value", ["ada@example.com", "+44 7700 900123", "@ada"])
def test_harmless_name_with_contact_values_is_not_a_group(value):
    assert read_reviews(table(source=[value, "web"] * 20)).groups == []


@pytest.mark.parametrize("name", ["Username", "user", "user_id", "reviewer"])
@pytest.mark.parametrize(
    "user_id",
    [
        *("ada@example.com", "Ada Example", "ada", "ada.example84", "AdaExample1984", "李明"),
        *("+447700900123", "07700900123", "CHRISTOPHEREXAMPLE", "JohnMcDonald"),
    ],
)
def test_personal_user_id_is_stored_as_pseudonym(name, user_id):
    stored = read_reviews(table(**{name: [user_id, "Bo Other", user_id]})).rows["user_id"]
    assert stored[0] == stored[2] == compute_pseudonym(user_id) != stored[1]


@pytest.mark.parametrize(
    "user_id",
    ["007", "user01", "A2XQ7M1J3GNN3B", "5f1a2b3c4d5e6f7a8b9c0d1e", "qVc8ODYU5SZjKXVBgXdI7w"],
)
def test_opaque_user_id_is_stored_as_given(user_id):
    stored = read_reviews(table(user_id=[user_id, "Anonymous"])).rows["user_id"]
    assert stored.tolist() == [user_id, None]


def test_address_as_review_id_is_stored_as_pseudonym():
    stored = read_reviews(table(id=["ada@example.com", "7"])).rows["review_id"]
    assert stored.tolist() == [compute_pseudonym("Ada@Example.com"), "7"]


@pytest.mark.parametrize("model", [BiasModel(), diatom.Valta(n_aspects=2, n_topics=1)])
def test_predict_ratings_takes_the_original_user_id(tmp_path, model):
    reviews = planted.tables(300)[0].drop(columns="label")
    reviews["user_id"] = np.where(reviews["rating"] > 3, "fan@example.com", "Harsh Critic")
    model.fit(Corpus.read(reviews)).save(tmp_path / "model")
    users = ["fan@example.com", compute_pseudonym("fan@example.com"), "Nobody", "Harsh Critic"]
    fan, by_key, unknown, critic = diatom.load(tmp_path / "model").predict_ratings(users, ["x"] * 4)
    assert fan == by_key > unknown + 0.5 > critic + 1
    assert b"Critic" not in read_all_bytes(tmp_path)


@pytest.mark.parametrize(
    "contact",
    [
        *("ada.o'neil+x@mail.example.co.uk", "josé@example.es", "ada(at)example(dot)com"),
        *("ada&#64;example.com", "+44 7700 900123", "+1 (202) 555-0143", "(202) 555-0143"),
        *("202-555-0143", "202.555.0143", "555-0143", "07700900123", "06 39 98 12 34"),
        *("030/23125 000", "+49 (0)30 23125000", "020 7946 0958", "1-800-555-0199"),
        *("０３-１２３４-５６７８", "06.39.98.12.34", "+91 98765 43210"),
    ],
)
@pytest.mark.parametrize("template", ["Rude. Use {}, please.", "({})", "联系{}谢谢", "{}."])
def test_contact_is_masked_at_equal_length(contact, template):
    text, expected = template.format(contact), template.format("█" * len(contact))
    masked = mask_contacts_in_column(pd.Series([text, None, "Fine"], dtype="str"))
    assert masked[0] == mask_contacts(text)
    assert masked[0].strip("(█") == expected.strip("(█")
    assert len(masked[0]) == len(text)


def test_short_number_is_masked_after_a_cue():
    assert mask_contacts("Call me on 2012 3456") == "Call me on █████████"


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-01-31 10:30, 31/01/2024 and 01.02.24 - 05.02.24 in 2019 2020 2021 or 1999-2004.",
        "It cost $1,234,567.89, 1 000 000 000 or 500-1000, up 1234567%.",
        "Version 10.15.7.2 got 8/10 9/10 7.5/10, then 1 2 3 4 5 6 7 8 9 10.",
        "My order number is 112-1234567-1234567, ISBN 978-3-16-148410-0.",
        "From 9/17-20/07 or 30/12-01/01/08: Jaws (1975) 9/10, see example.com/?id=1357264576",
        "Thanks @acme, 3 @ 5.99 each, pi is 3.14159265358.",
    ],
)
def test_other_numbers_are_not_masked(text):
    assert mask_contacts(text) == text


def test_corpus_masks_contacts_on_request():
    given = pd.DataFrame({"text": ["Noisy room, mail ada@example.com"]})
    assert Corpus.read(given).reviews["text"][0] == given["text"][0]
    assert Corpus.read(given, mask_contacts=True).reviews["text"][0].endswith("mail " + "█" * 15)


SECRETS = ["@example.org", "7700 900", "Zebulon", "Quillon", "Pastafarian"]


def read_all_bytes(directory):
    """Return the content of every file under `directory`, with tables decompressed."""
    contents = []
    for path in filter(lambda path: path.is_file(), directory.rglob("*")):
        if path.suffix == ".parquet":
            contents.append(pd.read_parquet(path).to_csv().encode())
        elif path.suffix == ".xlsx":
            contents += [sheet.to_csv().encode() for sheet in pd.read_excel(path, None).values()]
        else:
            contents.append(path.read_bytes())
    return b"".join(contents)


@pytest.fixture(scope="module")
def form_responses():
    """A Google Forms export with an address or a number in every answer."""
    reviews = planted.tables(160)[0]
    contacts = [f"w{n}@example.org" if n % 2 else f"+44 7700 900{n:03}" for n in reviews.index]
    return pd.DataFrame(
        {
            "Timestamp": [f"2024/{n % 9 + 1:02}/13 2:05:00 PM GMT+1" for n in reviews.index],
            "Username": [f"writer{n % 40}@example.org" for n in reviews.index],
            "Film": reviews["item_id"],
            "Rate us": reviews["rating"],
            "Comments": [f"Awful service at {c} today. " for c in contacts] + reviews["text"],
            "Assignee": ["Zebulon", "Quillon"] * 80,
            "religion": ["Pastafarian", "none"] * 80,
        }
    )


def test_report_holds_no_personal_data(run, form_responses, tmp_path):
    out = run(form_responses, None, "--topics", "4")
    content = read_all_bytes(out)
    assert [secret for secret in SECRETS if secret.encode() in content] == []
    assert pd.read_csv(out / "documents.csv")["user_id"].nunique() == 40
    index = (out / "index.html").read_text("utf-8")
    assert all(text in index for text in ("Assignee", "religion", "the option by"))
    command = ["tag", out / "model", out.parent / "reviews.csv", "--out", tmp_path / "tags.csv"]
    assert cli.main(list(map(str, command))) == 0
    assert "@example.org" not in (tmp_path / "tags.csv").read_text("utf-8")
    assert cli.main([*map(str, command), "--no-mask-contacts"]) == 0
    assert "w1@example.org" in (tmp_path / "tags.csv").read_text("utf-8")


def test_report_keeps_contacts_and_groups_on_request(run, form_responses):
    out = run(form_responses, None, "--topics", "4", "--no-mask-contacts", "--by", "Assignee")
    content = read_all_bytes(out)
    assert all(text in content for text in (b"w1@example.org", b"7700 900002", b"Zebulon"))
    assert b"writer1@example.org" not in content


def test_agreement_report_masks_contacts(tmp_path):
    texts = [f"Write to w{number}@example.org now." for number in range(6)]
    for name, labels in {"a": ["Plot", "None"] * 3, "b": ["Plot"] * 6}.items():
        pd.DataFrame({"id": range(6), "text": texts, "label": labels}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    files = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    assert cli.main(["annotate", "agreement", *files, "--out", str(tmp_path / "out")]) == 0
    assert len(pd.read_csv(tmp_path / "out/labels.csv")) == 6
    assert b"@example.org" not in read_all_bytes(tmp_path / "out")
