import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import planted
from diatom import Corpus, DiatomError
from diatom.corpus import Tokens, splits


def test_the_paper_s_preprocessing():
    def tokens(text, **rules):
        return Corpus.read(pd.DataFrame({"text": [text]}), **rules).tokens[0]

    text = "The 2 actors weren't <br />jogged; it's a well-made CAFÉ, 1990s &amp; boring!"
    assert tokens(text) == ["actor", "jog", "café", "boring"]
    raw = tokens("The 2 actors", lemmatize=False, stop_words=False, min_length=1, keep_digits=True)
    assert raw == ["the", "2", "actors"]
    assert tokens("actors run", extra_stop_words=["actor"]) == ["run"]


@given(st.lists(st.lists(st.sampled_from("abcd"))), st.data())
def test_packed_tokens_are_their_lists(lists, data):
    packed = Tokens.pack(lists)
    rows = data.draw(st.lists(st.sampled_from(range(len(lists))))) if lists else []
    assert packed.take(np.array(rows, int)).lists() == [lists[row] for row in rows]
    assert [half.lists() for half in packed.halves()] == [
        [tokens[start::2] for tokens in lists] for start in (0, 1)
    ]
    counts = [[tokens.count(word) for word in "cza"] for tokens in lists]
    assert packed.counts(list("cza")).toarray().tolist() == counts


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 25)), min_size=1, max_size=80),
    st.sampled_from(["review", "item"]),
    st.integers(0, 9),
)
def test_copies_and_items_never_straddle_a_split(rows, by, seed):
    table = pd.DataFrame(rows, columns=["key", "item_id"]).astype(str)
    table["text"] = np.where(table.index % 2, "Café  " + table["key"], "cafe\u0301 " + table["key"])
    try:
        table["split"] = splits.make_split(table, by, (0.8, 0.1, 0.1), seed)
    except DiatomError:
        assert by == "item"
        return
    assert (table["split"] == "train").any()
    for column in ["key", "item_id"] if by == "item" else ["key"]:
        assert table.groupby(column)["split"].nunique().max() == 1


def test_each_item_is_spread_over_the_three_parts(corpus):
    assert corpus.reviews["split"].value_counts().to_dict() == {"train": 480, "dev": 60, "test": 60}
    assert corpus.reviews.groupby("item_id")["split"].nunique().min() == 3
    assert sparse.issparse(corpus.counts)


def test_a_split_column_is_respected_and_the_vocabulary_is_the_training_rows():
    table = pd.DataFrame(
        {"text": ["rocket rocket planet", "comet", "", None], "split": ["Train", "test"] * 2}
    )
    corpus = Corpus.read(table, vocabulary_size=1)
    assert corpus.vocabulary == ["rocket"]
    assert corpus.tokens == [["rocket", "rocket", "planet"], ["comet"], [], []]
    assert corpus.reviews["empty"].tolist() == [False, True, True, True]
    assert corpus.reviews["review_id"].tolist() == ["1", "2", "3", "4"]


def test_plots_may_be_unpaired_or_missing_for_some_items():
    reviews, plots = planted.tables(60)
    assert (Corpus.read(reviews, plots[["plot"]]).plot_ids == -1).all()
    some = Corpus.read(reviews, plots[:5])
    assert ((some.plot_ids >= 0) == reviews["item_id"].isin(plots["item_id"][:5])).all()


def test_a_saved_corpus_is_the_same_corpus(corpus, tmp_path):
    corpus.save(tmp_path)
    loaded = Corpus.load(tmp_path)
    assert loaded.fingerprint == corpus.fingerprint
    pd.testing.assert_frame_equal(loaded.reviews, corpus.reviews)
    assert loaded.tokenize(["Rockets!"]) == [["rocket"]]


def test_a_misspelt_option_is_explained():
    with pytest.raises(DiatomError, match="Did you mean 'lemmatize'"):
        Corpus.read(planted.tables(5)[0], lemmatise=False)
