from functools import cache

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import DiatomError, metrics
from diatom.experiments import catalog
from diatom.models import embedding

TRUTH = planted.PLOT_TOPICS + planted.OPINION_TOPICS
BASELINES = [name for name in catalog.MODELS if not name.startswith(("diatom", "random"))]
TOPIC_MODELS = [name for name in BASELINES if catalog.MODELS[name].topics]
CLASSIFIERS = [name for name in BASELINES if catalog.MODELS[name].predicts]
# Any rotation of NVDM's topics fits as well, so it finds the planted ones only at some settings.
SETTINGS = {"nvdm": {"learning_rate": 0.003, "dropout": 0.2, "epochs": 6}}


def planted_vectors(words, encoder):
    """Word vectors in which each planted topic has a direction, so that no encoder is loaded."""
    vectors = np.random.default_rng(0).normal(0, 0.1, (len(words), 16)).astype(np.float32)
    for direction, topic in enumerate(TRUTH):
        vectors[np.isin(words, topic), direction] += 1
    return vectors


@pytest.fixture(scope="module")
def corpus():
    """Reviews of one main topic and a little of another, so that no two topics go together."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(500):
        main, other = rng.integers(len(TRUTH)), rng.integers(len(planted.PLOT_TOPICS))
        words = [*rng.choice(TRUTH[main], 30), *rng.choice(TRUTH[other], 4)]
        label = "negative" if main in (0, 1, 4, 5) else "positive"
        rows.append({"text": " ".join(rng.permutation(words)), "label": label})
    return diatom.Corpus.read(pd.DataFrame(rows), lemmatize=False)


@pytest.fixture(scope="module")
def fitted(corpus):
    @cache
    def fit(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(embedding, "embed", planted_vectors)
            return catalog.make(name, 14, seed=0, **SETTINGS.get(name, {})).fit(corpus)

    return fit


@pytest.fixture(scope="module")
def three_classes():
    reviews, _ = planted.tables(300)
    witty = reviews["text"].str.lower().str.contains("|".join(planted.OPINION_TOPICS[3]))
    reviews["label"] = reviews["label"].mask(witty, "neutral").mask(reviews.index % 7 == 0)
    return diatom.Corpus.read(reviews.drop(columns="rating"))


def accuracy(model, corpus):
    test = corpus.reviews.iloc[corpus.rows("test")]
    return metrics.accuracy(test["label"], model.predict(test["text"]))


@pytest.mark.parametrize("name", TOPIC_MODELS)
def test_planted_topics_are_recovered(fitted, name):
    assert planted.recovered(fitted(name).topics()["words"], TRUTH) >= 7


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_planted_sentiment_is_predicted(fitted, corpus, name):
    assert accuracy(fitted(name), corpus) >= 0.9


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_three_classes_with_some_labels_missing(three_classes, name):
    model = catalog.make(name, 15, seed=0).fit(three_classes)
    assert model.classes_ == ["negative", "neutral", "positive"]
    assert accuracy(model, three_classes) >= 0.9


@pytest.mark.parametrize("name", BASELINES)
def test_a_text_reads_the_same_alone_in_a_batch_and_after_loading(fitted, corpus, name, tmp_path):
    model, texts = fitted(name), [*corpus.reviews["text"][:5], "", "the"]
    model.save(tmp_path)
    loaded = diatom.load(tmp_path)
    if name in CLASSIFIERS:
        assert [loaded.predict([text])[0] for text in texts[:5]] == list(model.predict(texts))[:5]
    else:
        with pytest.raises(DiatomError, match="does not predict"):
            loaded.predict(texts)
    if name in TOPIC_MODELS:
        shares = model.transform(texts).to_numpy()
        np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-4)
        np.testing.assert_allclose(loaded.transform(texts[2:3]), shares[2:3], atol=1e-5)
        assert metrics.perplexity(loaded.completion(texts)) < 0.8 * len(corpus.vocabulary)


@pytest.mark.parametrize("name", ["lda", "gibbs-lda", "slda", "jst"])
def test_the_seed_decides_the_topics(fitted, corpus, name):
    again, other = (catalog.make(name, 14, seed).fit(corpus) for seed in (0, 1))
    assert np.array_equal(again.topic_words_, fitted(name).topic_words_)
    assert not np.array_equal(other.topic_words_, again.topic_words_)


@pytest.mark.parametrize(
    ("name", "settings"), [("slda", {}), ("jst", {}), ("scholar", {"epochs": 1})]
)
def test_supervised_topic_models_fit_reviews_without_labels(name, settings):
    unlabelled = diatom.Corpus.read(planted.tables(60)[0][["text"]])
    model = catalog.make(name, 4, 0, **settings).fit(unlabelled)
    assert len(model.topics()) == 4
    assert model.notes_


def test_jst_gives_each_class_its_own_opinions(fitted):
    words = fitted("jst").topics()["words"]
    assert planted.recovered(words[:7], planted.OPINION_TOPICS[:2]) == 2
    assert planted.recovered(words[:7], planted.OPINION_TOPICS[2:]) == 0


def test_ntm_is_rewarded_for_similar_word_vectors(fitted):
    reward = -fitted("ntm").history_["coherence"]
    assert reward.iloc[-1] > 1.2 * reward.iloc[0]


def test_the_lexicon_reads_words_that_training_never_saw(fitted):
    assert list(fitted("svm-lexicon").predict(["horrible", "wonderful"])) == [
        "negative",
        "positive",
    ]


def test_bad_settings_are_explained(corpus):
    for name, size, message in [
        ("jst", 1, "each class"),
        ("lda", 0, "n_topics"),
        ("prodlda", 1, "2 or"),
    ]:
        with pytest.raises(DiatomError, match=message):
            catalog.make(name, size, 0).fit(corpus)
