"""The calls to gensim, against gensim's public API in its isolated environment.

`.ci/run` runs this file a second time on an interpreter that has gensim, for the in-process path.
"""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import DiatomError, cli, metrics
from diatom.experiments import gensim_scores
from diatom.isolation import gensim_client
from diatom.models.baselines.cat import Cat
from diatom.models.baselines.lda import Lda

requires_gensim = pytest.mark.skipif(
    not gensim_client.is_gensim_installed(), reason="The in-process path needs gensim importable."
)


def evaluate_with_gensim(expression, **variables):
    """Return the JSON value of `expression` in the isolated environment."""
    code = (
        "import json, sys; from gensim.corpora import Dictionary; from gensim.models import *; "
        f"globals().update(json.load(sys.stdin)); print(json.dumps({expression}))"
    )
    command = [gensim_client.ENVIRONMENT.install(), "-I", "-c", code]
    return json.loads(subprocess.check_output(command, input=json.dumps(variables), text=True))


def disable_in_process_gensim(monkeypatch):
    monkeypatch.setattr(gensim_client, "find_spec", lambda name: None)


def test_c_v_equals_gensim_on_text_with_repeated_words(monkeypatch):
    reviews = planted.tables(200)[0]
    corpus = diatom.Corpus.read(reviews.groupby(reviews.index // 6)[["text"]].agg(" ".join))
    texts = [corpus.tokens[row] for row in corpus.rows("train")]
    fits = [[corpus.vocabulary[start + i :: 9][:10] for i in range(3)] for start in (0, 4)]
    results = pd.DataFrame({"topics": [{"words": fits[0]}, None, {"words": fits[1]}]})
    monkeypatch.setattr(gensim_scores, "_BATCH_SIZE", 20)
    expected = evaluate_with_gensim(
        "[CoherenceModel(topics=topics, texts=texts, dictionary=Dictionary(texts), processes=1)"
        ".get_coherence() for topics in fits]",
        fits=fits,
        texts=texts,
    )
    scores = gensim_scores.c_v(results, corpus).dropna().tolist()
    assert scores == pytest.approx(expected, abs=1e-6)
    for score, topics in zip(scores, fits, strict=True):
        assert score != pytest.approx(metrics.coherence(topics, texts).mean(), abs=1e-3)


@requires_gensim
@pytest.mark.parametrize(
    ("model", "attribute"),
    [
        (Lda(n_topics=8, seed=3), "topic_words_"),
        (Cat(aspect_names=[planted.PLOT_TOPICS[0][0], planted.PLOT_TOPICS[1][0]]), "word_scores_"),
    ],
    ids=["lda", "cat"],
)
def test_results_are_equal_in_and_out_of_process(corpus, monkeypatch, model, attribute):
    in_process = getattr(model.fit(corpus), attribute)
    disable_in_process_gensim(monkeypatch)
    isolated = getattr(type(model)(**model.settings()).fit(corpus), attribute)
    np.testing.assert_allclose(isolated, in_process, rtol=1e-4, atol=1e-6)


@requires_gensim
def test_to_gensim_returns_a_bag_for_each_review():
    from gensim.models import CoherenceModel, LdaModel

    reviews = planted.tables(200)[0]
    reviews.loc[[0, 7], "text"] = ["", "The and of."]
    corpus = diatom.Corpus.read(reviews)
    bags, dictionary = corpus.to_gensim()
    assert bags == [dictionary.doc2bow(tokens) for tokens in corpus.tokens]
    assert bags[0] == bags[7] == []
    assert [dictionary[index] for index in range(len(dictionary))] == corpus.vocabulary
    whale, counts = dictionary.token2id["whale"], corpus.counts.toarray()
    assert dictionary.cfs[whale] == counts[:, whale].sum()
    assert dictionary.dfs[whale] == np.count_nonzero(counts[:, whale])
    train, dictionary = corpus.to_gensim("train")
    assert train == [bags[row] for row in corpus.rows("train")]
    lda = LdaModel(train, 8, dictionary, passes=5, random_state=0)
    assert lda.get_topics().shape == (8, len(corpus.vocabulary))
    scorer = CoherenceModel(
        topics=planted.PLOT_TOPICS[:1], corpus=train, dictionary=dictionary, coherence="u_mass"
    )
    assert scorer.get_coherence() > -1


def test_to_gensim_without_gensim_names_the_conda_environment(corpus, monkeypatch):
    disable_in_process_gensim(monkeypatch)
    with pytest.raises(DiatomError, match=r"needs gensim .* environment\.yml"):
        corpus.to_gensim()


def test_worker_exception_raises_diatom_error(monkeypatch):
    disable_in_process_gensim(monkeypatch)
    with pytest.raises(DiatomError, match=r"gensim failed in fit_lda \(TypeError: .* 'counts'"):
        gensim_client.call_gensim("fit_lda")


def test_failed_installation_is_reported(corpus, monkeypatch, tmp_path):
    disable_in_process_gensim(monkeypatch)
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path))
    environment = replace(gensim_client.ENVIRONMENT, python=str(tmp_path / "missing/python"))
    monkeypatch.setattr(gensim_client, "ENVIRONMENT", environment)
    with pytest.raises(DiatomError, match="gensim could not be installed"):
        Lda(n_topics=2).fit(corpus)
    results, messages = pd.DataFrame({"topics": [{"words": [corpus.vocabulary[:3]]}]}), []
    assert gensim_scores.c_v(results, corpus, on_error=messages.append).isna().all()
    assert "gensim could not be installed" in messages[0]


def test_run_with_ablations_does_not_install_gensim(tmp_path, monkeypatch):
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path / "cache"))
    planted.tables(120)[0].to_csv(reviews := tmp_path / "reviews.csv", index=False)
    arguments = ["run", reviews, "--topics", 4, "--ablations", "--out", tmp_path / "out"]
    assert cli.main(list(map(str, arguments))) == 0
    assert "c_v_gensim" not in pd.read_csv(tmp_path / "out/ablations.csv")
    assert not (tmp_path / "cache/environments").exists()
