"""The sentence encoder's cache, topics' labels, and disentanglement."""

import numpy as np
import pandas as pd
import papermill
import pytest

import planted
from diatom import DiatomError, metrics
from diatom.annotation import read_sentences
from diatom.experiments import labelling
from diatom.experiments.labelling import Labeller
from diatom.models import embedding
from diatom.report import runner


@pytest.fixture(scope="module")
def sentences():
    """A part of the built-in pool, which keeps the first embedding short."""
    return read_sentences("builtin").groupby("label").head(200)


def test_vectors_are_worked_out_once(tmp_path, monkeypatch):
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path))
    vectors = embedding.embed(["dull", "boring", "a lighthouse", "dull"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    assert embedding.embed([]).shape == (0, vectors.shape[1])

    monkeypatch.setattr(embedding, "_encoder", None)
    assert np.array_equal(embedding.embed(["a lighthouse", "dull"]), vectors[2:])
    (file,) = (tmp_path / "vectors").iterdir()
    file.write_text("damaged " * 100)
    with pytest.raises(DiatomError, match="delete the file"):
        embedding.embed(["dull"])


def test_an_encoder_may_be_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path / "cache"))
    by_name = embedding.embed(["dull"])
    embedding._encoder((embedding.DEFAULT_MODEL,)).save(
        str(tmp_path / "mine"), create_model_card=False
    )
    assert embedding.embed(["dull"], tmp_path / "mine") == pytest.approx(by_name, abs=1e-5)
    (tmp_path / "empty").mkdir()
    with pytest.raises(DiatomError, match="could not be loaded"):
        embedding.embed(["dull"], tmp_path / "empty")


def test_the_rate_ignores_the_blocks_and_purity_does_not():
    labels = ["Plot", "None", "Positive", "Negative", "Positive"]
    blocks = ["plot", "plot", "plot", "opinion", "opinion"]
    assert metrics.disentanglement_rate(labels) == 0.6
    assert metrics.purity(labels, blocks, "plot") == pytest.approx(2 / 3)
    assert metrics.purity(labels, blocks, "opinion") == 1
    assert metrics.purity(labels, blocks[::-1], "opinion") == 0
    assert np.isnan(metrics.purity(labels, ["topic"] * 5, "plot"))


def test_the_paper_s_method_weighs_the_words_and_takes_the_commonest_label(monkeypatch):
    def on_a_circle(texts, _):
        angles = np.radians([float(text) for text in texts])
        return np.column_stack([np.cos(angles), np.sin(angles)])

    monkeypatch.setattr(labelling, "embed", on_a_circle)
    marks = {
        "0": "Plot",
        "20": "None",
        "30": "None",
        "70": "Plot",
        "80": "Negative",
        "90": "Positive",
    }
    labeller = Labeller(pd.DataFrame(marks.items(), columns=["text", "label"]), "", "paper", 3)
    topics = pd.DataFrame({"words": [["0", "90"]] * 2, "weights": [[0.09, 0.01], [0.01, 0.3]]})
    table = labeller.label(topics)
    assert list(table["sentences"]) == [["0", "20", "30"], ["90", "80", "70"]]
    assert list(table["label"]) == ["None", "Positive"]
    assert list(table["support"]) == pytest.approx([2 / 3, 1 / 3])


def test_the_default_method_is_the_more_accurate(sentences):
    ours, paper = Labeller(sentences).accuracy(), Labeller(sentences, method="paper").accuracy()
    assert min(ours["plot"], ours["opinion"]) >= 0.85
    assert ours["exact"] > paper["exact"] + 0.1


def test_plain_word_lists_are_labelled(sentences):
    table = Labeller(sentences).label(planted.PLOT_TOPICS + planted.OPINION_TOPICS)
    assert (table["label"] == ["Plot"] * 4 + ["Negative"] * 2 + ["Positive"] * 2).sum() >= 7


def test_sentences_from_the_training_text_are_pointed_out(sentences, corpus):
    def taken(part):
        own = corpus.sentences(corpus.rows(part)[:5])["sentence"]
        return pd.concat([sentences, pd.DataFrame({"text": own, "label": "Plot"})])

    assert Labeller(taken("test")).caveats(corpus) == []
    (caveat,) = Labeller(taken("train")).caveats(corpus)
    assert caveat.startswith("At least 20 of the 620 labelled sentences occur")


def test_sentences_that_cannot_label_are_refused(sentences):
    with pytest.raises(DiatomError, match="all opinion or all plot"):
        Labeller(sentences[sentences["label"] != "Plot"])
    with pytest.raises(DiatomError, match="Give more"):
        Labeller(sentences[:5])
    with pytest.raises(DiatomError, match="Did you mean 'centred'"):
        Labeller(sentences, method="centered")


def test_the_report(sentences, corpus, model, tmp_path):
    corpus.save(tmp_path / "corpus")
    model.save(tmp_path / "model")
    sentences.to_csv(tmp_path / "sentences.csv")
    given = {"sentences": [str(tmp_path / "sentences.csv"), "example"], "out": str(tmp_path)}
    shown = str(papermill.execute_notebook(runner.Step("09_topic_labels").path, None, given))
    table = pd.read_csv(tmp_path / "topic_labels.csv", keep_default_na=False)
    assert list(table["topic"]) == model.topic_names_
    assert f"rate is {metrics.disentanglement_rate(table['label']):.0%}" in shown
    assert "model-labelled" in shown
    assert shown.count('class="card ') == 8
