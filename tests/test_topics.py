"""The default model on rough corpora: sizes, repeats, languages, weak topics and editing."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import diatom
import planted
from diatom import Corpus, DiatomError, metrics
from diatom.corpus.arrays import tf_idf
from diatom.experiments.scoring import Scorer, reranked_topics
from diatom.models.baselines.controls import RandomWords, ReselectedLda
from diatom.models.diatom import adversary
from diatom.models.diatom.mixture import Reviews
from diatom.models.diatom.word_classifier import WordClassifier

SIZES = {"n_plot_topics": 4, "n_opinion_topics": 4}
TEXTS = ["Rocket planet alien. Wooden clumsy bland.", "Superb witty whale and knight.", ""]
SPANISH = "la película es muy aburrida pero los actores son buenos porque nunca tiene sentido"


def listed(model, block=None):
    topics = model.topics()
    return {w for t in topics.itertuples() if block in (None, t.block) for w in t.words}


def with_rows(texts, **columns):
    added = pd.DataFrame({"text": texts, "label": "negative", "item_id": "film00", **columns})
    return pd.concat([planted.tables()[0][["text", "label", "item_id"]], added], ignore_index=True)


def test_the_number_of_topics_comes_from_the_data_and_is_saved(corpus, tmp_path):
    diatom.Diatom().fit(corpus).drop_tagger().save(tmp_path)
    model = diatom.load(tmp_path)
    assert model.topics()["block"].value_counts().to_dict() == {"plot": 4, "opinion": 4}
    held = model.topic_count_.query("verdict == 'holds'")
    assert planted.recovered(held["words"], planted.PLOT_TOPICS + planted.OPINION_TOPICS) == 8
    assert len(held) == 8 < len(model.topic_count_)
    assert model.settings()["n_plot_topics"] is None


def test_a_size_that_is_given_is_kept(corpus):
    model = diatom.Diatom(n_plot_topics=2).fit(corpus)
    assert model.block_sizes_ == (2, 4)
    assert set(model.topic_count_["block"]) == {"opinion"}


@pytest.mark.parametrize("texts", [["rocket"], ["rocket dull", "whale"], ["rocket whale"] * 30])
def test_a_tiny_corpus_gives_a_topic_in_each_block(texts):
    labels = np.resize(["negative", "positive"], len(texts))
    corpus = Corpus.read(pd.DataFrame({"text": texts, "label": labels, "split": "train"}))
    model = diatom.Diatom().fit(corpus)
    assert model.blocks_ == ["plot", "opinion"]
    np.testing.assert_allclose(model.transform(TEXTS).sum(axis=1), 1, rtol=1e-5)
    assert np.isnan(Scorer(corpus).scores(model)["npmi_held_out"])


def test_listed_words_are_among_a_topic_s_most_probable(model):
    for words, chances in zip(model.topics()["words"], model.topic_words_, strict=True):
        assert set(words) <= {model.vocabulary_[at] for at in np.argsort(-chances)[:50]}
    assert [words[:10] for words in model.topics(20)["words"]] == model.topics()["words"].tolist()


def test_repeats_are_counted_and_make_no_topic():
    spam = "Coupon voucher discount bonus casino jackpot lottery wallet crypto profit"
    copies = [spam, spam.upper() + "!!", spam.replace(" ", "  ")] * 40
    corpus = Corpus.read(with_rows(copies + [f"{spam} {n}" for n in range(40)]))
    assert (len(corpus), corpus.repeats[600:720].sum(), corpus.repeats[:601].sum()) == (760, 119, 0)
    model = diatom.Diatom().fit(corpus)
    assert not listed(model) & set(spam.lower().split())
    assert len(model.transform(corpus)) == 760
    assert "no say in the topics: repeats" in model.notes_[-1]


def test_a_minority_language_is_counted_and_fills_neither_vocabulary_nor_topics(tmp_path):
    rng = np.random.default_rng(0)
    Corpus.read(with_rows([" ".join(rng.permutation(SPANISH.split())) for _ in range(150)])).save(
        tmp_path
    )
    corpus = Corpus.load(tmp_path)
    assert corpus.foreign.tolist() == [False] * 600 + [True] * 150
    assert not set(corpus.vocabulary) & set(SPANISH.split())
    assert len(diatom.Diatom().fit(corpus).topics()) == 8


@pytest.mark.parametrize("columns", [["text", "item_id", "label"], ["text", "item_id"]])
def test_without_plots_praise_stays_out_of_the_first_block(columns):
    reviews, praise = planted.tables()[0], ["recommend", "love", "fabulous", "wonderful", "perfect"]
    rng, loved = np.random.default_rng(0), reviews["item_id"] < "film06"
    reviews.loc[loved, "text"] += [
        " " + " ".join(rng.choice(praise, 6)) for _ in range(loved.sum())
    ]
    model = diatom.Diatom(n_plot_topics=5, n_opinion_topics=5).fit(Corpus.read(reviews[columns]))
    assert not listed(model, "plot") & set(praise)


def test_labels_that_the_text_cannot_predict_give_no_polarity():
    reviews = planted.tables()[0][["text", "label"]]
    reviews["label"] = np.random.default_rng(0).permutation(reviews["label"].to_numpy(object))
    model = diatom.Diatom(**SIZES).fit(Corpus.read(reviews))
    assert model.topics()["polarity"].isna().all()
    assert "no better than chance" in model.notes_[0]
    assert set(model.predict(TEXTS)) <= {"negative", "positive"}


@pytest.mark.parametrize("build", [diatom.Diatom, diatom.Diatom.paper])
def test_topics_are_merged_and_dropped_without_a_refit(build, corpus, tmp_path):
    model = build(**SIZES, epochs=3).fit(corpus).drop_tagger()
    before, labels, use = model.transform(TEXTS), model.predict(TEXTS), model.prevalence_[:4]
    words = use[[0, 1, 3]] @ model.topic_words_[[0, 1, 3]] / use[[0, 1, 3]].sum()
    model.merge_topics(["plot_2", "plot_4"]).drop_topics(["opinion_1"])
    model.merge_topics(["plot_1", "plot_2"]).save(tmp_path)
    before["plot_1"] += before.pop("plot_2") + before.pop("plot_4")
    before = before.drop(columns="opinion_1")
    for edited in (model, diatom.load(tmp_path)):
        assert edited.topics()["topic"].tolist() == list(before)
        assert edited.topics()["prevalence"].sum() == pytest.approx(1)
        expected = before.div(before.sum(axis=1), axis=0)
        np.testing.assert_allclose(edited.transform(TEXTS), expected, atol=1e-5)
        np.testing.assert_allclose(edited.topic_words_[0], words, atol=1e-6)
        assert list(edited.predict(TEXTS)) == list(labels)
        assert Scorer(corpus).topics(edited)["words"].map(len).eq(10).all()
    assert len(model.fit(corpus).topics()) == 8


@pytest.mark.parametrize(
    ("edit", "names", "message"),
    [
        ("merge_topics", ["plot_1", "opinion_1"], "cannot be merged"),
        ("merge_topics", ["plot_1", "plot_1"], "at least two"),
        ("drop_topics", ["plot_1", "plot_9"], "no topic 'plot_9'"),
        ("drop_topics", [f"plot_{n}" for n in range(1, 5)], "must keep at least one"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(model, edit, names, message):
    with pytest.raises(DiatomError, match=message):
        getattr(model, edit)(names)
    assert len(model.topics()) == 8


def flags_of(corpus, words):
    model = RandomWords(n_topics=1).fit(corpus)
    model.chosen_words_ = np.isin(model.vocabulary_, words)[None]
    return Scorer(corpus).topics(model)["flags"][0]


def test_one_review_s_words_and_glued_names_are_flagged():
    rare = "anvil bellows chisel forge hammer ingot kiln lathe mallet pliers"
    casts = ["Okafor and Lindqvist and Moreau", "Tanaka", "Brennan", "Castillo"]
    texts = [f"It is {cast}, and a rocket {n}" for cast in casts for n in range(20)]
    corpus = Corpus.read(with_rows([rare] * 20 + texts).assign(split="train"))
    space = planted.PLOT_TOPICS[0]
    assert flags_of(corpus, rare.split()) == ["few reviews"]
    assert flags_of(corpus, ["tanaka", "brennan", "castillo", *space[:7]]) == ["unrelated names"]
    assert flags_of(corpus, ["okafor", "lindqvist", "moreau", *space[:7]]) == []


def test_mostly_one_item_allows_for_the_item_s_share():
    reviews = planted.tables()[0]
    about_space = reviews["text"].str.contains("rocket|planet|alien|orbit|galaxy|comet", case=False)
    for items, expected in (
        (np.where(reviews.index % 5, "big", "small"), 0),
        (np.where(about_space, "space", reviews["item_id"]), 1),
    ):
        corpus = Corpus.read(reviews.assign(item_id=items), planted.tables()[1][["plot"]])
        flags = Scorer(corpus).topics(diatom.Diatom(**SIZES).fit(corpus))["flags"]
        assert sum("mostly one item" in found for found in flags) == expected


def test_scores_stand_beside_their_controls(model, corpus):
    scores = Scorer(corpus).scores(model)
    assert scores["npmi_held_out"] > 0.5 > 0.1 > scores["npmi_random"]
    assert scores["balanced_accuracy"] == 1
    assert 0.3 < scores["accuracy_item_majority"] < 0.7  # the planted labels ignore the item


def test_held_out_npmi_ignores_repeats_of_training_reviews():
    reviews = planted.tables(100)[0][["text"]]
    corpus = Corpus.read(pd.concat([reviews.assign(split=part) for part in ("train", "test")]))
    assert np.isnan(Scorer(corpus).scores(RandomWords(n_topics=2).fit(corpus))["npmi_held_out"])


def test_reselected_lda_lists_each_word_once_and_saves(corpus, tmp_path):
    ReselectedLda(n_topics=8, sweeps=50).fit(corpus).save(tmp_path)
    model = diatom.load(tmp_path)
    assert metrics.uniqueness(model.topics()).tolist() == [1] * 8
    assert planted.recovered(model.topics()["words"], planted.PLOT_TOPICS) >= 2
    assert reranked_topics(model)["words"].tolist() != model.topics()["words"].tolist()
    assert len(ReselectedLda(n_topics=20, sweeps=2).fit(corpus).topics()) == 20


def test_the_adversary_s_loss_falls_and_a_weight_of_zero_switches_it_off():
    reviews, plots = planted.tables(1500)
    rng, fans = np.random.default_rng(0), reviews["label"] == "positive"
    for words, who in zip(planted.PLOT_TOPICS[:2], (fans, ~fans), strict=True):
        reviews.loc[who, "text"] += [f" {rng.choice(words)}." for _ in range(who.sum())]
    corpus = Corpus.read(reviews, plots)
    on, off = (diatom.Diatom(**SIZES, **s).fit(corpus) for s in ({}, {"adversary_weight": 0}))
    assert set(on.history_) - set(off.history_) == {"adversary"}
    losses = on.history_["adversary"].dropna()
    assert losses.iloc[-1] < losses.iloc[0] / 2


def test_the_adversary_s_slope_points_uphill():
    rng = np.random.default_rng(0)
    logs = rng.standard_normal((400, 5), np.float32)
    residuals = logs[:, :1] * logs[:, 1:2] + rng.standard_normal((400, 1), np.float32)

    def at(point):
        return adversary.predictability(point, residuals, np.random.default_rng(1))

    loss, slope = at(logs)
    change = at(logs + 0.01 * slope)[0] - loss
    assert change == pytest.approx(0.01 * (slope**2).sum(), rel=0.2)


def test_the_e_step_equals_its_plain_formula():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.random((700, 1)) ** 3, (700, 30)).astype(np.float32)
    by_word, weights = rng.random((30, 4), np.float32), rng.random((700, 4), np.float32)
    claims = weights[:, None] * by_word
    plain = counts[:, :, None] * claims / claims.sum(axis=2, keepdims=True)
    reviews = Reviews(sparse.csr_array(counts))
    tokens, ratios = reviews.share_out(by_word, weights)
    assert len(reviews.blocks) > 1
    np.testing.assert_allclose(tokens, plain.sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(reviews.word_tokens(by_word, weights, ratios), plain.sum(0), 1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_word_classifier_is_scikit_learn_s(corpus, n_classes):
    from sklearn.linear_model import LogisticRegression

    labels = np.where(np.arange(len(corpus)) % 4, corpus.label_ids, n_classes - 1)
    ours = WordClassifier.fit(corpus.packed, labels)
    features = tf_idf(corpus.packed.counts(ours.words), ours.idf)
    logs = (
        LogisticRegression(alpha=1 / 3, tol=1e-8).fit(features, labels).predict_log_proba(features)
    )
    np.testing.assert_allclose(ours.log_odds(corpus.packed), logs[:, 1:] - logs[:, :1], atol=0.1)


def test_a_fit_loads_no_heavy_library(corpus, tmp_path):
    corpus.save(tmp_path)
    code = (
        "import sys, diatom; diatom.Diatom().fit(diatom.Corpus.load(sys.argv[1]));"
        "print(*{'torch', 'sklearn', 'numba', 'scipy.stats'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == ""


def test_a_stored_mixture_gives_what_it_gave():
    stored = Path(__file__).with_name("stored")
    model, gave = (
        diatom.load(stored / "diatom-2"),
        json.loads((stored / "diatom-2.json").read_text()),
    )
    np.testing.assert_allclose(model.transform(TEXTS), pd.DataFrame(gave["shares"]), atol=1e-4)
    assert model.topic_names_ == list(gave["shares"])
    assert model.topics(3)["words"].tolist() == gave["words"]
    assert model.predict(TEXTS[:2]).tolist() == gave["labels"]
