"""A model whose results change must raise its `version`, or the grid would serve stale fits.

After raising it, record the new results with: python tests/test_model_versions.py

Each model of the catalogue takes a few steps on the stored corpus of invented reviews, whose tokens
never change. Few steps keep another CPU's rounding far below the tolerance.
"""

import json
import sys
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from diatom.corpus import Corpus, Tokens
from diatom.experiments import catalog
from diatom.models import TopicModel, embedding
from diatom.models.valta.base import CollapseWarning

RECORD = Path(__file__).with_name("model_versions.json")
ENTRIES = {
    f"{paper}/{name}": (name, among)
    for paper, among in {"diatom": catalog.MODELS, "valta": catalog.ASPECT_MODELS}.items()
    for name in among
    if among[name].kind
}
FEW_STEPS = {"epochs": 3, "sweeps": 3, "passes": 1, "device": "cpu"}
NAMES = {"aspect_names": ["rocket", "superb"]}  # for CAt
TOLERANCE = 1e-3  # on the root mean square change in a share, a log-probability or a rating
N_PROJECTIONS = 4
TIES = 1  # labels that rounding may tip


@cache
def stored_corpus():
    return Corpus.load(Path(__file__).with_name("stored") / "corpus-1")


def invented_vectors(words, encoder):
    return np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)


def projected(values):
    """A few random projections, each of which moves about as much as the typical value does."""
    values = np.asarray(values, float).ravel()
    directions = np.random.default_rng(0).normal(size=(N_PROJECTIONS, len(values)))
    return (directions @ values / np.sqrt(len(values))).round(5).tolist()


def digest(key, **settings):
    (name, among), corpus = ENTRIES[key], stored_corpus()
    model = catalog.make(name, 4, 0, among=among, n_aspects=2, **settings)
    model = replace(
        model, **{k: v for k, v in (FEW_STEPS | NAMES).items() if k in model.settings()}
    )
    with (
        patch.object(embedding, "embed", invented_vectors),
        patch("diatom.models.baselines.ratings._STEPS", 3),  # a long L-BFGS run magnifies rounding
        patch("diatom.models.baselines.vae._EPOCH_STEPS", 10),
        warnings.catch_warnings(action="ignore", category=CollapseWarning),
    ):
        model.fit(corpus)
    figures, labels = {}, ""
    if isinstance(model, TopicModel):
        figures["topics"] = projected(np.log(model.topic_words_ + 1e-4))
        figures["ranking"] = [model.relevance]
        figures["shares"] = projected(model.transform(corpus.packed))
        figures["completion"] = projected(model.completion(corpus.packed))
    if hasattr(model, "predict_ratings"):
        ids = corpus.reviews["user_id"], corpus.reviews["item_id"]
        figures["ratings"] = projected(model.predict_ratings(*ids))
    if hasattr(model, "predict_labels"):
        figures["words"] = projected(model.word_scores_)
    if among[name].predicts:  # pairs of words are hard cases, so their labels tell models apart
        pairs = Tokens.pack(map(list, zip(corpus.vocabulary, corpus.vocabulary[1:], strict=False)))
        labels = "".join(str(model.classes_.index(label)) for label in model.predict(pairs))
    return {"kind": model.kind, "version": model.version, "figures": figures, "labels": labels}


def same_results(old, new):
    return (
        old["figures"].keys() == new["figures"].keys()
        and all(np.allclose(v, new["figures"][k], 0, TOLERANCE) for k, v in old["figures"].items())
        and sum(a != b for a, b in zip(old["labels"], new["labels"], strict=True)) <= TIES
    )


def updated(record, found):
    """The record of the digests `found`. It refuses new results under an old version."""
    kept = {}
    for key, new in found.items():
        old = record.get(key)
        if old is None or old["kind"] != new["kind"] or old["version"] < new["version"]:
            kept[key] = new
        elif old["version"] == new["version"] and same_results(old, new):
            kept[key] = old
        else:
            sys.exit(f"{key} has changed. Raise its class's version above {old['version']} first.")
    return kept


@pytest.mark.parametrize("key", ENTRIES)
def test_results_change_only_with_the_version(key):
    old, new = json.loads(RECORD.read_text("utf-8")).get(key, {}), digest(key)
    then = "record the results with: python tests/test_model_versions.py"
    assert (old.get("kind"), old.get("version")) == (new["kind"], new["version"]), f"Now {then}"
    assert same_results(old, new), f"The results changed. Raise the class's version, and {then}"


def test_a_small_change_is_noticed_and_is_recorded_only_under_a_higher_version():
    key = "diatom/scholar"
    old, new = digest(key), digest(key, learning_rate=0.006)
    assert not same_results(old, new)
    with pytest.raises(SystemExit, match="Raise its class's version"):
        updated({key: old}, {key: new})
    raised = {key: new | {"version": old["version"] + 1}}
    assert updated({key: old}, raised) == raised


if __name__ == "__main__":
    record = json.loads(RECORD.read_text("utf-8")) if RECORD.exists() else {}
    record = updated(record, {key: digest(key) for key in ENTRIES})
    lines = (f" {json.dumps(key)}: {json.dumps(entry)}" for key, entry in record.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
