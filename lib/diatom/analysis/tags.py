"""The tags of a file of reviews that may be larger than memory, a part at a time."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from diatom.corpus import extras
from diatom.corpus.privacy import mask_contacts_in_column
from diatom.corpus.reading import REVIEW_ROLES, review_ids
from diatom.corpus.tables import Source, read_parts
from diatom.corpus.text_fields import TEXT_ROLES
from diatom.models.opinions.tagger import without_plot

_ROLES = ("review_id", "item_id", "text")


def read_reviews(
    source: Source,
    columns: Mapping[str, str],
    encoding: str,
    notes: list[str],
    mask_contacts: bool = True,
) -> Iterator[pd.DataFrame]:
    """The reviews in parts: text_index, review_id, text, and item_id if they have one.

    After the last part, `notes` gains what was left out or not used.
    """
    chosen = {**columns, **dict.fromkeys(REVIEW_ROLES.keys() - {*_ROLES, *TEXT_ROLES})}
    done = 0
    for table in read_parts(source, REVIEW_ROLES, chosen, encoding):
        rows = table.rows.astype(pd.StringDtype())
        if mask_contacts:
            rows["text"] = mask_contacts_in_column(rows["text"])
        rows["text_index"] = done + rows.index
        rows["review_id"] = review_ids(rows, done)
        done += len(rows)
        yield rows.filter(["text_index", *_ROLES])
    notes += table.notes + extras.notes(table, chosen.keys())


def by_sentence(reviews: pd.DataFrame, tags: pd.DataFrame) -> pd.DataFrame:
    """`tags`, which is `model.tag_sentences(reviews["text"])`, with each sentence's review."""
    ids = reviews.drop(columns="text").iloc[tags["text_index"]].reset_index(drop=True)
    return pd.concat([ids, tags.drop(columns="text_index").round(4)], axis=1)


def plot_removed(reviews: pd.DataFrame, tags: pd.DataFrame) -> pd.DataFrame:
    """`reviews` without the sentences that `tags` calls Plot, and the number of those."""
    removed = np.bincount(tags["text_index"][tags["label"] == "Plot"], minlength=len(reviews))
    text = without_plot(reviews["text"].tolist(), tags)
    return reviews.assign(text=text, plot_sentences_removed=removed)
