"""A reviewer is identified under any usual column name, so that tests can cluster by user."""

import pytest

from diatom.corpus.reading import read_reviews
from test_columns import table

NAMES = [f"Reviewer Number{index // 2}" for index in range(40)]


@pytest.mark.parametrize(
    "name",
    [
        *("Author", "reviewerName", "Customer Name", "Email Address", "Guest ID", "nickname"),
        *("author.name.label", "author.steamid", "consumer.displayName"),
    ],
)
def test_reviewer_column_is_a_pseudonymous_user_id(name):
    rows = read_reviews(table(**{name: NAMES})).rows
    assert rows["user_id"].nunique() == 20
    assert "Number" not in rows.to_csv()


def test_id_outranks_name():
    reviews = read_reviews(table(reviewerName=NAMES, guest_id=list(map(str, range(40)))))
    assert reviews.columns["user_id"] == "guest_id"


@pytest.mark.parametrize(
    "columns",
    [
        {"author": NAMES, "book_id": [f"b{index // 2}" for index in range(40)]},
        {"author": ["First Novelist", "Second Novelist"] * 20},
    ],
)
def test_author_of_the_item_is_not_the_user(columns):
    assert "user_id" not in read_reviews(table(**columns)).rows
