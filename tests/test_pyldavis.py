"""`to_pyldavis`, against the released pyLDAvis."""

import copy
import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import diatom
import planted
from diatom import DiatomError


@pytest.fixture(scope="module")
def corpus_with_empty_reviews():
    reviews = planted.tables(200)[0]
    reviews.loc[[0, 7], "text"] = ["", "The and of."]
    return diatom.Corpus.read(reviews)


@pytest.mark.parametrize("kind", ["diatom", "edited", "valta"])
def test_pyldavis_keeps_the_topic_order(pyldavis, model, corpus_with_empty_reviews, kind):
    if kind == "edited":
        model = copy.deepcopy(model).merge_topics(["plot_1", "plot_3"]).drop_topics(["opinion_1"])
    elif kind == "valta":
        model = diatom.Valta(n_aspects=3, n_topics=2).fit(corpus_with_empty_reviews)
    arguments = model.to_pyldavis(corpus_with_empty_reviews)
    assert arguments["doc_topic_dists"].columns.tolist() == model.topic_names_
    assert arguments["doc_topic_dists"].index.tolist() == sorted({*range(200)} - {0, 7})
    assert arguments["doc_lengths"].sum() == arguments["term_frequency"].sum()
    prepared = pyldavis.prepare(**arguments, n_jobs=1, lambda_step=0.5)
    assert prepared.topic_order == list(range(1, len(model.topic_names_) + 1))
    for number, weights in enumerate(model.topic_words_, 1):
        top_term = prepared.sorted_terms(number)["Term"].iloc[0]
        assert weights[model.vocabulary_.index(top_term)] == pytest.approx(weights.max(), rel=1e-3)
    json.loads(prepared.to_json(), parse_constant=pytest.fail)


@pytest.mark.parametrize("rows", [[0], [0, 0], [0, 5], [0, 2, 5]])
def test_topic_coordinates_equal_the_default_of_pyldavis(pyldavis, model, corpus, rows):
    arguments = model.to_pyldavis(corpus)
    topic_words = np.asarray(arguments["topic_term_dists"])[rows]
    coordinates = arguments["mds"](topic_words)
    assert coordinates.shape == (len(rows), 2)
    assert coordinates.dtype == float
    expected = pyldavis.js_PCoA(topic_words).real
    np.testing.assert_allclose(pdist(coordinates), pdist(expected), atol=1e-6)


def test_texts_without_vocabulary_words_are_dropped(model):
    assert len(model.to_pyldavis(iter(["A sailor.", ""]))["doc_lengths"]) == 1
    with pytest.raises(DiatomError, match="No text has a word"):
        model.to_pyldavis(["", "the"])
