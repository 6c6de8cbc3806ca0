import random

import numpy as np
import pandas as pd
import pytest
import torch

import diatom
import planted
from diatom import Corpus, DiatomError
from diatom.errors import DivergedError
from diatom.experiments.scoring import Scorer
from diatom.models import state

SIZES = {"n_plot_topics": 4, "n_opinion_topics": 4}
EITHER = pytest.mark.parametrize("build", [diatom.Diatom, diatom.Diatom.paper])


def quick(build, **settings):
    return build(**SIZES | {"epochs": 3} | settings)


def in_their_blocks(model):
    words = model.topics().groupby("block")["words"]
    return (
        planted.recovered(words.get_group("plot"), planted.PLOT_TOPICS),
        planted.recovered(words.get_group("opinion"), planted.OPINION_TOPICS),
    )


def test_planted_topics_land_in_the_right_blocks(model, corpus):
    assert in_their_blocks(model) == (4, 4)
    for topic in model.topics().query("block == 'opinion'").itertuples():
        is_positive = topic.words[0] in " ".join(planted.OPINIONS["positive"])
        assert topic.polarity * (1 if is_positive else -1) > 0.5
    scores = Scorer(corpus).scores(model)
    assert scores["accuracy"] == 1
    assert scores["leak"] < 0.62


@pytest.mark.parametrize(
    ("columns", "plot_columns"),
    [
        (["label"], ["plot"]),
        (["label", "item_id"], None),
        (["label"], None),
        ([], ["plot"]),
    ],
)
def test_any_one_clue_is_enough_to_tell_the_blocks(columns, plot_columns):
    reviews, plots = planted.tables(seed=1)
    corpus = Corpus.read(reviews[["text", *columns]], plot_columns and plots[plot_columns])
    assert in_their_blocks(quick(diatom.Diatom).fit(corpus)) == (4, 4)


def test_the_published_model_learns_sentiment_and_opinion_topics(corpus):
    model = diatom.Diatom.paper(**SIZES).fit(corpus)
    assert Scorer(corpus).scores(model)["accuracy"] > 0.95
    opinions = {word for topic in planted.OPINION_TOPICS for word in topic}
    shares = model.topics()["words"].map(lambda words: len(opinions.intersection(words)) / 10)
    assert shares[4:].mean() > shares[:4].mean()


@EITHER
def test_a_seed_decides_the_model_and_touches_nothing_else(build, corpus):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before, split = states(), corpus.reviews["split"].copy()
    first, again, other = (quick(build, seed=seed).fit(corpus) for seed in (0, 0, 1))
    assert np.array_equal(first.topic_words_, again.topic_words_)
    assert not np.array_equal(first.topic_words_, other.topic_words_)
    assert states() == before
    assert corpus.reviews["split"].equals(split)


@EITHER
def test_test_reviews_change_nothing(build, corpus):
    spoilt = corpus.reviews.copy()
    spoilt.loc[corpus.rows("test"), ["text", "label", "item_id"]] = "Zebra dull.", "positive", "new"
    first, second = (quick(build).fit(c) for c in (corpus, Corpus.read(spoilt, corpus.plots)))
    assert first.fitted_on_ != second.fitted_on_
    second.fitted_on_ = first.fitted_on_
    np.testing.assert_equal(state.pack(first), state.pack(second))


@EITHER
def test_a_text_reads_the_same_alone_in_a_batch_and_after_loading(build, corpus, tmp_path):
    model, texts = quick(build).fit(corpus), [*corpus.reviews["text"][:4], "", None, "the"]
    model.save(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}
    loaded, shares = diatom.load(tmp_path), model.transform(texts)
    assert list(shares) == model.topics()["topic"].tolist()
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(pd.concat(loaded.transform([t]) for t in texts), shares, atol=1e-5)
    assert [loaded.predict([text])[0] for text in texts[:4]] == list(model.predict(texts))[:4]


@pytest.mark.parametrize("n_rows", [65, 10])
def test_every_training_row_is_used_whatever_the_batch_size(n_rows, monkeypatch):
    build = diatom.Diatom.paper
    corpus = Corpus.read(planted.tables(n_rows)[0].assign(split="train"))
    seen, batches = [], type(build())._batches

    def watched(*args):
        return lambda rows: seen.append(rows) or batches(*args)(rows)

    monkeypatch.setattr(type(build()), "_batches", watched)
    quick(build, epochs=1, batch_size=64).fit(corpus)
    assert sorted(np.concatenate(seen[1:])) == list(range(n_rows))


@EITHER
def test_empty_and_enormous_reviews_keep_the_loss_finite(build):
    reviews, plots = planted.tables(120)
    reviews.loc[50:53, "text"] = ["", "Rocket", "It is so.", "rocket dull " * 100_000]
    corpus = Corpus.read(reviews.assign(split="train"), plots)
    model = quick(build).fit(corpus)
    assert np.isfinite(model.history_.drop(columns="stage").iloc[-1].astype(float)).all()
    assert np.isfinite(model.transform(corpus)).all(axis=None)
    assert corpus.reviews.index[corpus.reviews["empty"]].tolist() == [50, 52]


def test_the_default_stays_finite_at_any_learning_rate(corpus):
    model = quick(diatom.Diatom, learning_rate=1e4).fit(corpus)
    assert np.isfinite(model.transform(corpus)).all(axis=None)


def test_a_high_learning_rate_gives_a_finite_model_or_names_the_term(corpus, tmp_path):
    build = diatom.Diatom.paper
    assert np.isfinite(quick(build, learning_rate=0.5).fit(corpus).topic_words_).all()
    model = quick(build, learning_rate=1e4)
    with pytest.raises(DivergedError, match=r"the loss term '\w+' reached"):
        model.fit(corpus)
    with pytest.raises(DiatomError, match="not fitted"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@EITHER
def test_three_classes_with_gaps_and_unequal_blocks(build):
    reviews, plots = planted.tables(200)
    reviews.loc[::5, "rating"], reviews.loc[::7, "rating"] = 3, None
    corpus = Corpus.read(reviews.drop(columns="label"), plots)
    model = quick(build, n_plot_topics=2, n_opinion_topics=5).fit(corpus)
    assert model.classes_ == ["negative", "neutral", "positive"]
    assert model.topics()["block"].value_counts().to_dict() == {"opinion": 5, "plot": 2}


@EITHER
def test_one_class_gives_topics_and_says_what_is_missing(build):
    model = quick(build).fit(Corpus.read(planted.tables(100)[0].assign(label="positive")))
    assert "two sentiment classes" in model.notes_[0]
    assert model.topics()["polarity"].isna().all()
    with pytest.raises(DiatomError, match="cannot predict sentiment"):
        model.predict(["Dull."])


def test_more_topics_than_the_data_supports_are_flagged(corpus):
    model = quick(diatom.Diatom, n_plot_topics=12, n_opinion_topics=12).fit(corpus)
    flags = Scorer(corpus).topics(model)["flags"]
    assert flags.map(bool).sum() >= 12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_plot_topics": 0}, "whole number from 1"),
        ({"plot_weight": -1}, "number from 0"),
        ({"epochs": 2.5}, "whole number from 1"),
        ({"classifier_from": 0.5, "adversary_from": 0.1}, "stages need"),
        ({"device": "tpu"}, "auto, cpu or cuda"),
    ],
)
def test_bad_settings_are_explained(corpus, settings, message):
    with pytest.raises(DiatomError, match=message):
        diatom.Diatom(**settings).fit(corpus)


def test_the_shares_of_a_series_line_up_with_it(model, corpus):
    texts = corpus.reviews["text"].iloc[[9, 2, 5]]
    pd.testing.assert_frame_equal(model.transform(texts), model.transform(corpus).loc[[9, 2, 5]])
