"""scikit-learn's conventions, tried through scikit-learn itself."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, exceptions
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import diatom
import planted
from diatom import DiatomError
from diatom.corpus import texts as text_forms
from diatom.experiments import catalog
from diatom.models import TopicModel, kinds

REVIEWS = planted.tables(120)[0].set_index("review_id")
TEXTS, LABELS = REVIEWS["text"], REVIEWS["label"]
IS_GOOD = (LABELS == "positive").to_numpy()
SMALL = {"n_plot_topics": 2, "n_opinion_topics": 2, "n_topics": 2, "n_aspects": 2, "epochs": 2}
SMALL |= {"sweeps": 5, "passes": 1}
RATERS = {entry.kind for entry in catalog.ASPECT_MODELS.values() if not entry.topics}

pytestmark = pytest.mark.filterwarnings("ignore:The fit collapsed")


def small(kind="diatom"):
    model = kinds.class_of(kind)()
    return model.set_params(**{k: v for k, v in SMALL.items() if k in model.get_params()})


def whole():
    """With a topic for each that was planted."""
    return diatom.Diatom(n_plot_topics=4, n_opinion_topics=4)


@pytest.fixture(autouse=True)
def invented_vectors(monkeypatch):
    def embed(texts, *_):
        return np.array([np.random.default_rng(len(text)).random(8, "f") for text in texts])

    monkeypatch.setattr("diatom.models.embedding.embed", embed)


@pytest.mark.parametrize("kind", kinds.KINDS)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_tags_renamed",
        "valid_tag_types",
        "estimator_repr",
        "no_attributes_set_in_init",
        "do_not_raise_errors_in_init_or_set_params",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
    ],
)
def test_the_estimator_checks_that_need_no_data(kind, check):
    getattr(estimator_checks, f"check_{check}")(kind, kinds.class_of(kind)())


@pytest.mark.parametrize("kind", ["diatom", "gibbs-lda", "svm-tfidf"])
@pytest.mark.parametrize(
    "check",
    [
        "fit_score_takes_y",
        "estimators_overwrite_params",
        "dont_overwrite_parameters",
        "estimators_fit_returns_self",
        "estimators_unfitted",
        "fit_check_is_fitted",
    ],
)
def test_the_estimator_checks_that_fit(kind, check, monkeypatch):
    """They make only numbers, so each row is spelled out as a text."""
    spell_out_numbers(monkeypatch)
    getattr(estimator_checks, f"check_{check}")(kind, small(kind))


@pytest.mark.parametrize(
    "check",
    [
        "pipeline_consistency",
        "estimators_pickle",
        "fit_idempotent",
        "decision_proba_consistency",
        "transformers_unfitted",
        "get_feature_names_out_error",
    ],
)
def test_the_estimator_checks_on_results(check, monkeypatch):
    spell_out_numbers(monkeypatch)
    getattr(estimator_checks, f"check_{check}")("diatom", small())


def spell_out_numbers(monkeypatch):
    usual, topics = text_forms.as_column, planted.OPINION_TOPICS + planted.PLOT_TOPICS

    def as_column(rows):
        if np.ndim(rows) < 2:
            return usual(rows)
        places = (10 * np.asarray(rows, float)).round().astype(int) % 10
        return [" ".join(t[at] for t, at in zip(topics, row, strict=False)) for row in places]

    monkeypatch.setattr(text_forms, "as_column", as_column)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", lambda _, rows, **__: rows)


@pytest.mark.parametrize("kind", sorted(kinds.KINDS.keys() - RATERS - {"outside"}))
def test_every_model_of_text_fits_texts_and_survives_pickling(kind, tmp_path):
    model, y = small(kind), IS_GOOD.astype(int)
    with pytest.raises(exceptions.NotFittedError):
        check_is_fitted(model)
    check_is_fitted(model.fit(TEXTS, y))
    model.save(tmp_path)
    for again in (pickle.loads(pickle.dumps(model)), diatom.load(tmp_path)):
        if hasattr(model, "transform"):
            shares = again.transform(TEXTS[:5])
            assert shares.index.equals(TEXTS.index[:5])
            assert shares.columns.tolist() == model.get_feature_names_out().tolist()
            np.testing.assert_allclose(shares, model.transform(TEXTS.tolist()[:5]), atol=1e-6)
        if isinstance(model, TopicModel):
            assert -20 < again.score(TEXTS) == pytest.approx(model.completion(TEXTS).mean())
        if is_classifier(model):
            predicted = again.predict(TEXTS)
            assert predicted.dtype == y.dtype
            assert again.score(TEXTS, y) == np.mean(predicted == y)
            assert np.array_equal(again.decision_function(TEXTS) > 0, predicted)
    assert is_classifier(model) == any(
        e.predicts and e.kind == kind for e in catalog.MODELS.values()
    )
    assert hasattr(model, "predict_proba") == (kind in ("diatom", "diatom-paper", "scholar"))


@pytest.mark.parametrize(
    "y",
    [
        np.where(IS_GOOD, 1, -1).astype(np.int8),
        IS_GOOD,
        np.where(IS_GOOD, 4.5, 1.0),
        np.where(IS_GOOD, 10, 2).tolist(),
        np.where(IS_GOOD, "10", "2").astype(object),
        np.where(IS_GOOD, "fresh", "rotten").astype(object),
        pd.Series(np.where(IS_GOOD, "A", "NA"), dtype=pd.CategoricalDtype(["NA", "A"], True)),
    ],
    ids=lambda y: str(y[0]),
)
def test_predictions_are_spelled_and_typed_as_y(y, tmp_path):
    whole().fit(TEXTS, y).save(tmp_path)
    model, y = diatom.load(tmp_path), np.asarray(y)
    predicted, chances = model.predict(TEXTS), model.predict_proba(TEXTS)
    assert predicted.dtype == model.classes_.dtype == y.dtype
    assert predicted.tolist() == y.tolist()
    assert model.classes_.tolist() == sorted(set(y.tolist()))
    assert model.classes_[chances.argmax(axis=1)].tolist() == y.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert model.transform(TEXTS)[IS_GOOD].mean() @ model.polarity_ > 0


def test_a_stored_model_predicts_the_numbers_of_its_y():
    predicted = diatom.load(Path(__file__).parent / "stored/svm-3").predict(["Superb.", "Wooden."])
    assert (predicted.tolist(), predicted.dtype) == ([5, 1], np.int8)


@pytest.mark.parametrize(
    "form", [list, tuple, iter, np.array, pd.DataFrame, lambda texts: np.array(texts)[:, None]]
)
def test_texts_in_any_form_give_one_result(form):
    expected = small().fit_transform(TEXTS, LABELS)
    found = small().fit_transform(form(TEXTS), LABELS.to_frame())
    np.testing.assert_array_equal(found, expected)
    assert found.index.equals(TEXTS.index) == (form is pd.DataFrame)


def test_every_text_and_every_class_is_learnt_from():
    own = [f"zq{a}{b}x" for a in "abcdefghijkl" for b in "abcdefghij"]
    y = [None, 3, *REVIEWS["rating"][2:]]
    model = small().fit(TEXTS + " " + pd.Series(own, TEXTS.index), y)
    assert set(own) <= set(model.vocabulary_)
    assert model.classes_.tolist() == [1, 2, 3, 4, 5]
    assert model.score(TEXTS, y) == np.mean(model.predict(TEXTS)[1:] == y[1:])


def test_options_reach_the_corpus():
    y, plots = np.where(IS_GOOD, "a", "b"), planted.tables()[1]
    model = small().fit(TEXTS, y, vocabulary_size=30, plots=plots, label_order=["b", "a"])
    assert (len(model.vocabulary_), model.valence_) == (30, {"b": -1, "a": 1})
    assert model.tagger_.has_plots


def test_pipelines():
    first = make_pipeline(whole(), LogisticRegression(alpha=0.01)).set_output(transform="pandas")
    assert cross_val_score(first, TEXTS, LABELS, cv=2).min() > 0.9
    names = first.fit(TEXTS, LABELS)[:-1].get_feature_names_out().tolist()
    assert names == first[-1].feature_names_in_.tolist() == first[0].topic_names_
    columns = make_column_transformer((small(), ["text"]), ("passthrough", ["rating"]))
    table = columns.set_output(transform="pandas").fit_transform(REVIEWS, LABELS)
    assert table.index.equals(REVIEWS.index)
    assert table.shape[1] == 5
    last = make_pipeline("passthrough", small()).fit(TEXTS, LABELS)
    with config_context(enable_metadata_routing=True):
        assert last.score(TEXTS, LABELS) == 1
        assert last.score(TEXTS, ["positive"] * 120, sample_weight=IS_GOOD) == 1


def test_a_continuous_y_is_cut_into_bands():
    y = IS_GOOD * 10 + np.random.default_rng(0).random(len(TEXTS))
    pipeline = make_pipeline(whole(), Ridge(alpha=0.01)).fit(TEXTS, y)
    assert pipeline.score(TEXTS, y) > 0.8
    assert len(pipeline[0].classes_) == 5
    assert set(pipeline[0].classes_) <= set(y)
    assert "5 bands" in pipeline[0].notes_[-1]


def test_searches_and_scorers():
    y = np.where(IS_GOOD, "fresh", "rotten")  # whose sorted order is not that of their sentiment
    search = GridSearchCV(small(), {"n_plot_topics": [2, 3]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(TEXTS, y).best_score_ == 1
    assert cross_val_score(small(), TEXTS, y, cv=2, scoring="roc_auc").min() == 1
    assert cross_val_score(small(), TEXTS, y, cv=2, scoring="neg_log_loss").min() > -0.5
    chances = cross_val_predict(small(), TEXTS, y, cv=2, method="predict_proba")
    assert np.array_equal(chances[:, 0] > 0.5, IS_GOOD)
    unlabelled = GridSearchCV(small("gibbs-lda").set_params(sweeps=50), {"n_topics": [1, 8]}, cv=2)
    assert unlabelled.fit(TEXTS).best_params_ == {"n_topics": 8}


def test_the_miner_counts_opinions_under_the_aspects_that_were_asked_for():
    aspects = {"acting": "acting, wooden", "pace": ["pace", "slow"]}
    miner = clone(diatom.OpinionMiner().set_params(aspects=aspects)).fit(TEXTS, LABELS)
    assert miner.get_params()["aspects"] == aspects
    said = pd.Series(["The acting is wooden and awful.", ""], [7, 3])
    counts = miner.transform(said)
    assert counts.loc[7, "acting_negative"] == counts.to_numpy().sum() == 1
    assert miner.aspects()["aspect"].tolist() == ["acting", "pace", "overall", "other"]
    assert miner.transform([]).shape == (0, 8)


def test_fit_leaves_the_parameters_as_they_were_given():
    valta = diatom.Valta(aspects=["sailor", "rocket"], n_topics=1, epochs=1)
    before = valta.get_params()
    assert valta.fit(TEXTS).get_params() == before
    assert (valta.n_aspects, clone(valta).n_aspects) == (2, 10)
    assert valta.set_params(n_aspects=2).get_params()["n_aspects"] == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m.set_params(n_plot_topic=3), "Did you mean 'n_plot_topics'"),
        (lambda m: m.fit(TEXTS, LABELS[1:]), "each of the 120 texts"),
        (lambda m: m.fit(TEXTS, [1, "good"] * 60), "only names or only numbers"),
        (lambda m: m.fit(REVIEWS, LABELS), "not a whole DataFrame"),
        (lambda m: m.fit("reviews.csv"), "Corpus.read"),
        (lambda m: m.fit([]), "no texts"),
        (lambda m: m.fit(CountVectorizer().fit_transform(TEXTS)), "not a matrix"),
        (lambda m: m.fit(diatom.Corpus.read(REVIEWS), LABELS), "its own labels"),
        (lambda m: m.fit(TEXTS, split_by="item"), "does not apply"),
        (lambda m: m.fit(TEXTS, LABELS).score(TEXTS, IS_GOOD), "none of the model's labels"),
        (lambda m: m.set_output(transform="polars"), "pandas DataFrame"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(DiatomError, match=message):
        mistake(small())


def test_a_fit_does_not_wait_for_scikit_learn_to_load():
    script = f"""if True:
        import sys, diatom
        corpus = diatom.Corpus.load({str(Path(__file__).parent / "stored/corpus-1")!r})
        diatom.Diatom(epochs=1).fit(corpus).transform(corpus)
        sys.exit("sklearn" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
