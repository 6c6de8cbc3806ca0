"""Accuracy is measured on reviews, and not on rows."""

import pandas as pd
import pytest

import planted
from diatom import Corpus
from diatom.experiments.scoring import Scorer

SCORES = ["accuracy", "balanced_accuracy", "accuracy_item_majority"]


@pytest.mark.parametrize("added_rows", ["without_text", "for_a_second_tag"])
def test_accuracy_counts_each_review_with_text_once(added_rows, corpus, model):
    reviews = planted.tables()[0].assign(split=corpus.reviews["split"].to_numpy(), tag="first")
    added = reviews[reviews["label"] == "negative"].assign(tag="second")
    if added_rows == "without_text":
        added = added.assign(text="", review_id="blank-" + added["review_id"].astype(str))
    clean, padded = Corpus.read(reviews), Corpus.read(pd.concat([reviews, added]))
    assert len(padded) == len(reviews) + len(added)
    expected, actual = (Scorer(each).scores(model) for each in (clean, padded))
    assert [actual[name] for name in SCORES] == [expected[name] for name in SCORES]
    assert len(Scorer(padded).select_labelled_rows("test")) == len(clean.rows("test"))
