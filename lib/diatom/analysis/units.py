"""The units of analysis: which rows of a corpus are distinct reviews, and their cluster keys.

A row without text is not a review. An export may also list one review in several rows, one for
each of its tags. The first of those rows represents the review.
"""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from diatom.corpus import Corpus, labels
from diatom.corpus.duplicate_rows import strip_id_numbers

#: The key of a review without a user or an item.
MISSING_KEY = 0
_IDENTITY_COLUMNS = ["user_id", "item_id", "date", "rating"]
_MAX_PLACEHOLDER_LENGTH = 8  # characters in a cell such as "#N/A"
_MIN_SPECIFIC_LENGTH = 30  # characters; two people may write a shorter text on the same day
_MAX_STOCK_PHRASE_LENGTH = 15  # characters in a text such as "Good" or "Very nice app"
# A table has a row per tag if at least this many of its specific texts, and this fraction of
# them, are in several rows.
_MIN_REPEATED_COUNT, _MIN_REPEATED_FRACTION = 5, 0.05
_MAX_TAG_COLLISION_FRACTION = 0.05  # of repeated rows that also repeat their group values
_MAX_USER_FRACTION = 0.5  # an id on more of the reviews is a placeholder, such as "Anonymous"
_cache: WeakKeyDictionary[Corpus, pd.DataFrame] = WeakKeyDictionary()


def get_units(corpus: Corpus) -> pd.DataFrame:
    """Return a table with a row for each row of `corpus`. It is cached, so do not modify it.

    review_row: the row that represents this row's review, or -1 if the row has no text.
    is_counted: whether this row represents a review.
    user_key, text_key, item_key: integers that are comparable between corpora in one process.
    is_stock_phrase: whether the text is so short that many people write it independently.
    """
    if corpus not in _cache:
        _cache[corpus] = _build_units(corpus)
    return _cache[corpus]


def get_counted_rows(corpus: Corpus) -> np.ndarray:
    """Return the indices of the rows that represent a review, in ascending order."""
    return np.flatnonzero(get_units(corpus)["is_counted"])


def _build_units(corpus: Corpus) -> pd.DataFrame:
    reviews = corpus.reviews
    lengths = reviews["text"].str.strip().str.len().to_numpy()
    has_text = lengths > _MAX_PLACEHOLDER_LENGTH
    has_text[~has_text] = [not labels.is_gap(text) for text in reviews["text"][~has_text]]
    user_keys = _hash_column(reviews, "user_id")
    keys, counts = np.unique(user_keys[has_text], return_counts=True)
    user_keys[np.isin(user_keys, keys[counts > _MAX_USER_FRACTION * has_text.sum()])] = MISSING_KEY
    review_ids = _assign_review_ids(corpus, lengths, user_keys != MISSING_KEY)
    review_rows = np.where(has_text, np.unique(review_ids, return_index=True)[1][review_ids], -1)
    return pd.DataFrame(
        {
            "review_row": review_rows,
            "is_counted": review_rows == np.arange(len(reviews)),
            "user_key": user_keys,
            "text_key": corpus.text_keys,
            "item_key": _hash_column(reviews, "item_id"),
            "is_stock_phrase": lengths <= _MAX_STOCK_PHRASE_LENGTH,
        }
    )


def _hash_column(reviews: pd.DataFrame, column: str) -> np.ndarray:
    if column not in reviews:
        return np.full(len(reviews), MISSING_KEY, np.int64)
    codes, values = pd.factorize(reviews[column])
    hashes = pd.util.hash_array(values.to_numpy(object)).view(np.int64)
    return np.append(hashes, MISSING_KEY)[codes]


def _assign_review_ids(corpus: Corpus, lengths: np.ndarray, has_user: np.ndarray) -> np.ndarray:
    """Return consecutive ids that the rows of one review share.

    Those rows have the same text, user, item, date and rating. So do two short reviews by chance,
    so the match alone suffices only in a table that evidently has a row per tag.
    """
    reviews = corpus.reviews
    text_ids = pd.factorize(corpus.text_keys)[0]
    identity_ids = _assign_group_ids(text_ids, reviews.filter(_IDENTITY_COLUMNS))
    given_ids = _assign_group_ids(identity_ids, strip_id_numbers(reviews).to_frame())
    if given_ids.max() + 1 < len(reviews):  # the table's own review ids repeat
        return given_ids
    has_date = np.zeros(len(reviews), bool)
    if "date" in reviews and reviews["date"].nunique() > 1:
        has_date = reviews["date"].notna().to_numpy()
    # A text that also occurs with another user, item, date or rating does not identify a review.
    identities_per_text = np.bincount(text_ids[np.unique(identity_ids, return_index=True)[1]])
    is_specific = (lengths >= _MIN_SPECIFIC_LENGTH) & (identities_per_text[text_ids] == 1)
    is_repeated = is_specific & (np.bincount(identity_ids)[identity_ids] > 1)
    repeated_count = len(np.unique(identity_ids[is_repeated]))
    specific_count = len(np.unique(identity_ids[is_specific]))
    if repeated_count >= max(_MIN_REPEATED_COUNT, _MIN_REPEATED_FRACTION * specific_count):
        groups = reviews[corpus.origin["groups"]]
        tagged_ids = pd.Series(_assign_group_ids(identity_ids, groups))
        value_counts = groups[is_repeated].groupby(identity_ids[is_repeated]).nunique(dropna=False)
        untagged = groups.loc[:, (value_counts > 1).mean() <= _MAX_TAG_COLLISION_FRACTION]
        untagged_ids = _assign_group_ids(identity_ids, untagged)
        if tagged_ids[is_repeated].duplicated().mean() <= _MAX_TAG_COLLISION_FRACTION:
            # A review has a tag once, so the second row with that tag is a second review.
            occurrences = tagged_ids.groupby(tagged_ids).cumcount()
            return _assign_group_ids(untagged_ids, occurrences.to_frame())
        if (has_date | has_user)[is_repeated].all():  # the tag column was not kept as a group
            return untagged_ids
    is_identified = (is_specific & (has_date | has_user)) | (has_date & has_user)
    return pd.factorize(np.where(is_identified, identity_ids, -1 - np.arange(len(reviews))))[0]


def _assign_group_ids(ids: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Return consecutive ids for the distinct combinations of `ids` and the rows of `table`."""
    for _, column in table.items():
        codes, values = pd.factorize(column)
        ids = pd.factorize(ids * (len(values) + 1) + codes + 1)[0]
    return ids
