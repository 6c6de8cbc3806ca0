"""Encoders that were trained with a prefix get it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import diatom
from diatom.models import embedding, state
from diatom.models.opinions import readers
from diatom.models.opinions.readers import Reader
from diatom.models.prefixes import prefix_of

E5 = "intfloat/e5-small-v2"
SEARCH = "Represent this sentence for searching relevant passages: "


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        (E5, "query: "),
        ("intfloat/multilingual-e5-large", "query: "),
        ("intfloat/multilingual-e5-large-instruct", "Instruct: Retrieve"),
        ("google-t5/t5-small", ""),
        ("someone/phase5-base", ""),
        (embedding.DEFAULT_MODEL, ""),
    ],
)
def test_a_family_is_known_by_its_name(name, prefix):
    assert prefix_of(name).partition(" semantically")[0] == prefix


@pytest.mark.parametrize(
    ("declared", "prefix"),
    [
        ({"prompts": {"mine": "a: ", "clustering": "b: "}, "default_prompt_name": "mine"}, "a: "),
        ({"prompts": {"query": SEARCH, "Clustering": "group: "}}, "group: "),
        (
            {"prompts": {"query": "search_query: ", "document": "search_document: "}},
            "search_query: ",
        ),
        ({"prompts": {"query": SEARCH, "document": ""}, "default_prompt_name": None}, ""),
        ({}, ""),
    ],
)
def test_an_encoder_s_own_files_come_first(tmp_path, declared, prefix):
    (folder := tmp_path / "e5-base-trials" / "mine").mkdir(parents=True)
    (folder / "config_sentence_transformers.json").write_text(json.dumps(declared))
    assert prefix_of(folder) == prefix
    (folder / "README.md").write_text(
        '# Each input text should start with "query: " or "passage: "'
    )
    assert prefix_of(folder) == (prefix or "query: ")


def test_vectors_with_and_without_the_prefix_are_cached_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path))
    bare, by_hand = embedding.embed(["dull", "query: dull"], E5, prefix="")
    (found,) = embedding.embed(["dull"], E5)
    np.testing.assert_allclose(found, by_hand, atol=1e-5)
    assert found @ bare < 0.99
    monkeypatch.setattr(embedding, "_encoder", None)
    assert np.array_equal(embedding.embed(["dull"], E5)[0], found)


def test_a_reader_keeps_the_prefix_that_it_was_fitted_with():
    reader, _ = Reader.choose("pretrained", "en", E5, classifier=None)
    assert prefix_of(readers.folder_of(E5)) == reader.prefix == "query: "
    earlier = state._unpacked({"language": "en", "encoder": E5, "classifier": ""}, Reader, {})
    assert earlier == replace(reader, prefix="")
    assert np.array_equal(reader.read(["dull"]).meaning, earlier.read(["query: dull"]).meaning)


def test_a_taught_tagger_keeps_its_prefix(corpus, tmp_path, monkeypatch):
    asked = []

    def embed(texts, name, prefix):
        asked.append(prefix_of(name) if prefix is None else prefix)
        return np.array([[len(text) % 2, 1] for text in texts], np.float32)

    monkeypatch.setattr(embedding, "embed", embed)
    (encoder := tmp_path / "encoder").mkdir()
    (config := encoder / "config_sentence_transformers.json").write_text(
        '{"prompts":{"sts":"a: "}}'
    )
    model = diatom.Diatom(n_plot_topics=2, n_opinion_topics=2, epochs=2).fit(corpus)
    lessons = {"text": ["film" + "s" * n for n in range(20)], "label": ["Plot", "None"] * 10}
    model.teach_tagger(pd.DataFrame(lessons), encoder)
    model.save(tmp_path / "model")
    config.unlink()
    diatom.load(tmp_path / "model").tag_sentences(["A sailor."])
    assert asked == ["a: ", "a: "]
