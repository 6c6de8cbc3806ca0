"""Kinds, typed state, and the migration of every kind that format version 1 had."""

import json
import pickle
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import diatom
from diatom import DiatomError
from diatom.models import Model, kinds, learnt, register
from diatom.models.baselines.gibbs_lda import GibbsLda

STORED = Path(__file__).parent / "stored"
GAVE = json.loads((STORED / "kinds-1.json").read_text())
TEXTS = ["Rocket planet alien orbit. Wooden clumsy bland.", "Superb witty whale.", "Ace. Heir."]
PAIRS = ["user01", "who", "user02"], ["film02", "film01", "new"]
ASK = {
    "shares": lambda model: model.transform(TEXTS),
    "words": lambda model: model.topics(3)["words"].tolist(),
    "labels": lambda model: model.predict(TEXTS).tolist(),
    "tags": lambda model: model.tag_sentences(TEXTS)["label"].tolist(),
    "confidence": lambda model: model.tag_sentences(TEXTS)["confidence"],
    "tagger": lambda model: [model.tagger_scores_, model.tagger_notes_],
    "ratings": lambda model: model.predict_ratings(*PAIRS),
    "importance": lambda model: model.with_items(["x"], TEXTS[:1]).profiles()["importance"],
    "notes": lambda model: model.notes_,
}


@pytest.fixture(scope="module")
def version_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    shutil.unpack_archive(STORED / "kinds-1.zip", folder)
    return folder


@pytest.fixture(autouse=True)
def no_registered_kinds(monkeypatch):
    monkeypatch.setattr(kinds, "_REGISTERED", {})


@pytest.mark.parametrize("name", GAVE)
@pytest.mark.filterwarnings("ignore:The fit collapsed")
def test_a_version_1_model_gives_what_it_gave_and_can_be_saved_again(version_1, name, tmp_path):
    diatom.load(version_1 / name).save(tmp_path)
    model = pickle.loads(pickle.dumps(diatom.load(tmp_path)))
    assert (model.kind, model.fitted_on_) == (name.partition("+")[0], None)
    for question, answer in GAVE[name].items():
        if isinstance(given := ASK[question](model), list):
            assert given == answer, question
        else:
            np.testing.assert_allclose(given, answer, atol=1e-4, err_msg=question)


def test_every_version_1_kind_has_an_example():
    assert {kind for kind, entry in kinds.KINDS.items() if entry.version_1} <= GAVE.keys()


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_each_kind_names_one_class_with_a_version_of_its_own(kind):
    model = kinds.class_of(kind)()
    assert model.kind == kind
    assert vars(type(model))["version"] >= 1
    assert type(model)(**model.settings()).settings() == model.settings()


@pytest.mark.parametrize(
    ("build", "unused"),
    [
        (diatom.Diatom, {"hidden", "dropout", "network"}),
        (diatom.Diatom.paper, {"warm_start", "lean_weight", "coherence_weight", "word_evidence"}),
        (diatom.Valta, {"hidden", "dropout"}),
        (diatom.Valta.paper, {"dropout"}),
    ],
)
def test_a_model_takes_no_setting_that_it_would_ignore(build, unused):
    assert not unused & build().settings().keys()


def test_a_subclass_is_saved_only_under_a_kind_of_its_own(corpus, tmp_path, monkeypatch):
    class Mine(GibbsLda):
        kind = "gibbs-lda"

    model = Mine(n_topics=2, sweeps=2).fit(corpus)
    with pytest.raises(DiatomError, match=r"Mine has no kind of its own.*register"):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(DiatomError, match="'gibbs-lda' belongs to"):
        register("gibbs-lda")(Mine)
    register("mine")(Mine)
    model.save(tmp_path)
    assert type(diatom.load(tmp_path)) is Mine
    monkeypatch.setattr(kinds, "_REGISTERED", {})
    with pytest.raises(DiatomError, match=r"no kind of model called 'mine'.*import"):
        diatom.load(tmp_path)


@dataclass(frozen=True)
class Aspect:
    words: list[str]
    weights: np.ndarray | None
    span: tuple[int, float]


@dataclass(kw_only=True, eq=False)
class Counter(Model):
    seeds: dict[str, list[str]] = field(default_factory=dict)

    aspects_: dict[str, Aspect] = learnt()
    layers_: list[np.ndarray] = learnt()
    names_: dict[int, str] = learnt()

    def _fit(self, corpus):
        self.aspects_ = {
            name: Aspect(words, np.ones(2) if words else None, (np.int64(1), np.float32(0.5)))
            for name, words in self.seeds.items()
        }
        self.layers_, self.names_ = [np.eye(2)[:, ::-1], np.arange(3)], {3: "three"}


def test_a_new_model_s_state_is_saved_from_its_annotations(corpus, tmp_path):
    register("counter")(Counter)
    model = Counter(seeds={"food": ["dish"], "other": []})
    with pytest.raises(DiatomError, match="not fitted"):
        model.layers_  # noqa: B018
    model.fit(corpus).save(tmp_path)
    loaded = diatom.load(tmp_path)
    assert loaded.settings() == {"seed": 0, "seeds": {"food": ["dish"], "other": []}}
    assert loaded.aspects_["other"] == Aspect([], None, (1, 0.5))
    assert loaded.aspects_["food"].weights.tolist() == [1, 1]
    assert [layer.tolist() for layer in loaded.layers_] == [[[0, 1], [1, 0]], [0, 1, 2]]
    assert (loaded.names_, loaded.tokenizer_) == ({3: "three"}, corpus.tokenizer)
    assert loaded.fitted_on_ == corpus.fingerprint
    model.extra_ = np.ones(1)
    with pytest.raises(DiatomError, match=r"extra_ would be lost.*learnt"):
        model.save(tmp_path)


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (diatom.Diatom, {"n_plot_topics": 3, "epochs": 1, "seed": 2, "learning_rate": 0.5}),
        (GibbsLda, {"n_topics": 3, "sweeps": 2}),
    ],
)
def test_numpy_numbers_are_taken_as_plain_ones(corpus, tmp_path, build, settings):
    as_numpy = {int: np.int64, float: np.float32}
    model = build(**{name: as_numpy[type(value)](value) for name, value in settings.items()})
    assert json.dumps(model.settings()) == json.dumps(build(**settings).settings())
    model.fit(corpus).save(tmp_path)
    assert repr(model) == repr(diatom.load(tmp_path)) == repr(build(**settings))
