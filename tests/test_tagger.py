import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom.errors import DiatomError
from diatom.models import embedding
from diatom.models.opinions import parts
from diatom.models.opinions import training as tagger_training
from diatom.models.opinions.weights import decide

STORY = "Rocket planet alien orbit galaxy comet."
PRAISE = "Superb brilliant masterful subtle vivid."
BLAME = "Wooden stilted clumsy lifeless awkward."
ASIDES = ["I saw it on a train last week.", "My brother lent me the disc.", "We went on Tuesday."]


def fit(reviews, plots=None, **options):
    corpus = diatom.Corpus.read(reviews, plots, **options)
    return diatom.Diatom(n_plot_topics=4, n_opinion_topics=4, epochs=2).fit(corpus)


def labels(model, *texts):
    return model.tag_sentences(texts)["label"].tolist()


def truth(sentence):
    words = set(sentence.lower().rstrip(".").split())
    for name, topics in planted.OPINIONS.items():
        if words & set(" ".join(topics).split()):
            return name.title()
    return "Plot"


def accuracy(model):
    tags = model.tag_sentences(planted.tables(100, seed=1)[0]["text"])
    return (tags["label"] == tags["sentence"].map(truth)).mean()


@pytest.fixture(scope="module")
def chatty():
    """Reviews that also negate, and make remarks that are neither story nor opinion."""
    reviews, plots = planted.tables()
    rng = np.random.default_rng(0)
    said = {
        "positive": ["It is good.", "It is not bad.", "It isn't really bad."],
        "negative": ["It is bad.", "It is not good.", "It isn't really good."],
    }
    reviews["text"] += [f" {rng.choice(said[x])} {rng.choice(ASIDES)}" for x in reviews["label"]]
    return fit(reviews, plots)


@pytest.fixture
def lessons():
    """Labelled sentences in words that the corpus never uses."""
    rng = np.random.default_rng(0)
    words = {
        "Positive": "ace corking ripping topnotch",
        "Negative": "naff ropey duff pants",
        "Plot": "heir vicar manor duel",
        "None": "parcel courier receipt postage",
    }
    rows = [(" ".join(rng.choice(words[x].split(), 6)), x) for x in words for _ in range(50)]
    return pd.DataFrame(rows, columns=["text", "label"])


def test_planted_sentences_get_their_tags_without_sentence_labels(model):
    assert accuracy(model) > 0.98


def test_offsets_point_into_the_original_text(model):
    texts = [f"  😀 {STORY}<br /><br />{PRAISE}\r\n", "", None, f"{BLAME} <b>Dull</b> &amp; slow"]
    tags = model.tag_sentences(pd.Series(texts, index=[9, 7, 5, 3]))
    assert " ".join(tags) == "text_index start end sentence label confidence topic"
    assert tags["text_index"].tolist() == [0, 0, 3, 3]
    assert tags["label"].tolist() == ["Plot", "Positive", "Negative", "Negative"]
    assert all(texts[t.text_index][t.start : t.end] == t.sentence for t in tags.itertuples())
    assert tags["confidence"].between(0.5, 1).all()


def test_no_text_gives_an_empty_table_of_the_same_shape(model):
    for texts in ([], ["", " "]):
        tags = model.tag_sentences(texts)
        assert tags.empty
        assert tags.dtypes.equals(model.tag_sentences([STORY]).dtypes)
    with pytest.raises(DiatomError, match="not one string"):
        model.tag_sentences(STORY)
    with pytest.raises(DiatomError, match="not fitted"):
        diatom.Diatom().tag_sentences([STORY])


def test_the_topic_comes_from_the_block_of_the_tag(model):
    tags = model.tag_sentences([STORY, f"Rocket {PRAISE}", "Xyzzy plugh.", "!!!"])
    words = model.topics().set_index("topic")["words"]
    assert tags["topic"][0].startswith("plot")
    assert "rocket" in words[tags["topic"][0]]
    assert tags["topic"][1].startswith("opinion")
    assert tags["topic"][2:].isna().all()
    assert tags["label"][2:].tolist() == ["None", "None"]


def test_negation_turns_an_opinion_round(chatty):
    said = ["It is good.", "It is not good.", "It is bad.", "It is not bad."]
    assert labels(chatty, *said) == ["Positive", "Negative", "Negative", "Positive"]
    assert labels(chatty, "Never good.", "Wasn’t so bad.") == ["Negative", "Positive"]


def test_remarks_that_neither_judge_nor_retell_are_none(chatty):
    assert labels(chatty, *ASIDES) == ["None"] * 3


def test_case_and_spacing_change_nothing(chatty):
    tags = chatty.tag_sentences(["Witty, but it isn't good.", "witty , but it isn't good ."])
    assert tags["confidence"][0] == tags["confidence"][1]


def test_a_sentence_is_read_with_its_own_review_only(model, monkeypatch):
    unclear = "Witty dull."
    texts = [f"{PRAISE} {unclear}", f"{BLAME} {unclear}", unclear, STORY, ""]
    together = model.tag_sentences(texts)
    favour = together["confidence"].where(
        together["label"] == "Positive", 1 - together["confidence"]
    )
    assert favour[1] > favour[4] > favour[3]
    monkeypatch.setattr(parts, "_PART", 1)
    pd.testing.assert_frame_equal(model.tag_sentences(texts), together, atol=1e-5)


def test_doubt_about_the_sign_does_not_make_a_sentence_plot():
    tags, confidence = decide(np.array([[0.31, 0.29, 0.4, 0.0], [0.1, 0.1, 0.6, 0.2]]))
    assert tags.tolist() == ["Positive", "Plot"]
    assert confidence.tolist() == [0.31, 0.6]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"{PRAISE} {STORY} {BLAME}", f"{PRAISE} {BLAME}"),
        (f"{STORY} {STORY} {PRAISE} {STORY}", PRAISE),
        (f"{PRAISE} {STORY}\n\n{BLAME}", f"{PRAISE}\n\n{BLAME}"),
        (f"{PRAISE}\n\n{STORY}\n\n{STORY} {BLAME}", f"{PRAISE}\n\n{BLAME}"),
        (f"{STORY}<br /><br />{PRAISE}", PRAISE),
        (f" {PRAISE}  {BLAME}\n", f" {PRAISE}  {BLAME}\n"),
        (STORY, ""),
        (None, ""),
    ],
)
def test_remove_plot_keeps_the_rest_as_written(model, text, left):
    assert model.remove_plot([text]) == [left]


def test_the_tagger_is_saved_and_needs_no_spacy_to_train(corpus, tmp_path):
    corpus.save(tmp_path / "corpus")
    script = (
        "import sys; sys.modules['spacy'] = None; import diatom;"
        "model = diatom.Diatom(n_plot_topics=4, n_opinion_topics=4, epochs=2);"
        "model.fit(diatom.Corpus.load('corpus')).save('model')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    here = diatom.Diatom(n_plot_topics=4, n_opinion_topics=4, epochs=2).fit(corpus)
    texts = [*corpus.reviews["text"][:20], "Witty dull rocket."]
    loaded = diatom.load(tmp_path / "model").tag_sentences(texts)
    pd.testing.assert_frame_equal(loaded, here.tag_sentences(texts), atol=1e-4)


def test_only_training_rows_are_read(corpus):
    reviews, plots = planted.tables()
    reviews["split"] = corpus.reviews["split"]
    changed = reviews.copy()
    changed.loc[changed["split"] == "test", ["text", "label"]] = STORY + " Xyzzy.", "positive"
    texts = [*reviews["text"][:10], "Xyzzy.", "Witty dull rocket."]
    pd.testing.assert_frame_equal(*(fit(r, plots).tag_sentences(texts) for r in (reviews, changed)))


def test_a_large_corpus_is_sampled_throughout(corpus, monkeypatch):
    monkeypatch.setattr(tagger_training, "_REVIEW_TEXT", 20_000)
    kept = tagger_training.TrainingText.of(corpus).reviews
    assert 19_000 < kept.str.len().sum() <= 20_000
    assert kept.index.min() < 100 < 500 < kept.index.max()


def test_a_dropped_tagger_can_be_fitted_again(model, corpus, tmp_path):
    bare = copy.deepcopy(model).drop_tagger()
    assert corpus.reviews["text"][corpus.rows("train")[0]].encode() not in pickle.dumps(bare)
    bare.save(tmp_path)
    loaded = diatom.load(tmp_path)
    with pytest.raises(DiatomError, match="fit_tagger"):
        loaded.tag_sentences([STORY])
    assert accuracy(loaded.fit_tagger(corpus)) > 0.98


def test_without_plots_description_is_not_taken_for_plot():
    model = fit(planted.tables()[0][["text", "label"]])
    assert labels(model, STORY, PRAISE, BLAME) == ["None", "Positive", "Negative"]
    assert "no plots" in model.tagger_notes_[0]


@pytest.mark.parametrize("label", [None, "positive", "unordered"])
def test_without_signed_labels_only_a_known_language_has_signs(label):
    reviews, plots = planted.tables()
    names = reviews["label"].map({"positive": "red", "negative": "blue"})
    reviews = reviews.assign(label=names if label == "unordered" else label).drop(columns="rating")
    assert labels(fit(reviews, plots), STORY, PRAISE, BLAME) == ["Plot", "Positive", "Negative"]
    model = fit(reviews, plots, language="xx")
    assert labels(model, STORY, PRAISE, BLAME) == ["Plot", "None", "None"]
    assert "No sentence is tagged Positive" in model.tagger_notes_[0]


def test_neutral_reviews_and_uneven_classes_do_not_tilt_the_tags():
    reviews, plots = planted.tables()
    reviews = reviews.drop(reviews.index[reviews["label"] == "negative"][40:])
    reviews.loc[reviews.index[::4], "rating"] = 3
    model = fit(reviews.drop(columns="label"), plots)
    assert len(model.classes_) == 3
    assert accuracy(model) > 0.98


def test_another_language_has_its_own_negations():
    reviews, plots = planted.tables()
    said = {"positive": ["gut", "nicht schlecht"], "negative": ["schlecht", "nicht gut"]}
    reviews["text"] += [f" Es ist {said[x][n % 2]}." for n, x in enumerate(reviews["label"])]
    model = fit(reviews, plots, language="de", lemmatize=False)
    assert labels(model, "Gut.", "Niemals gut.") == ["Positive", "Negative"]


def test_two_reviews_are_enough_to_answer():
    reviews = pd.DataFrame({"text": [PRAISE, BLAME], "label": ["pos", "neg"], "split": "train"})
    corpus = diatom.Corpus.read(reviews)
    model = diatom.Diatom(n_plot_topics=1, n_opinion_topics=1, epochs=1).fit(corpus)
    assert labels(model, PRAISE, STORY) == ["Positive", "None"]


def test_the_published_model_tags_too(corpus):
    model = diatom.Diatom.paper(n_plot_topics=4, n_opinion_topics=4, epochs=1).fit(corpus)
    assert accuracy(model) > 0.98


def test_labelled_sentences_are_learnt_scored_and_saved(model, lessons, tmp_path):
    taught = copy.deepcopy(model)
    lessons.attrs["notes"] = ["No fair sample."]
    scores = taught.teach_tagger(lessons)
    assert scores["sentences"] == 200
    assert scores["untaught_macro_f1"] < 0.3 < 0.95 < scores["macro_f1"]
    taught.save(tmp_path)
    loaded = diatom.load(tmp_path)
    assert labels(loaded, *lessons["text"]) == lessons["label"].tolist()
    assert loaded.tagger_scores_ == scores
    assert loaded.tagger_notes_ == ["No fair sample."]
    assert accuracy(loaded) > 0.98
    assert loaded.teach_tagger(lessons) == scores  # the first lesson must not leak into the second
    assert model.tagger_scores_ == {}


def test_the_score_is_not_flattered_by_memory_or_by_copies(model):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}x{k}" for k in range(20)) for n in range(100)]
    noise = pd.DataFrame({"text": texts, "label": rng.choice(["Positive", "Plot"], 100)})
    copies = pd.concat([noise, noise.assign(text=noise["text"].str.upper()), noise])
    assert copy.deepcopy(model).teach_tagger(copies)["accuracy"] < 0.65


def test_labels_without_none_leave_none_in_use(chatty, lessons):
    taught = copy.deepcopy(chatty)
    taught.teach_tagger(lessons[lessons["label"] != "None"])
    assert labels(taught, *ASIDES) == ["None"] * 3


def test_labelled_sentences_supply_the_signs_that_a_corpus_lacks(lessons):
    reviews, plots = planted.tables()
    model = fit(reviews[["text", "item_id"]], plots, language="xx")
    model.teach_tagger(lessons[lessons["label"] != "None"])
    assert labels(model, "Ace corking.", "Naff ropey.", STORY) == ["Positive", "Negative", "Plot"]
    assert model.tagger_notes_ == []


def test_the_encoder_is_used_only_when_asked_for(model, monkeypatch, tmp_path):
    def embed(texts, name, prefix):
        assert name == "length"
        return np.array([np.eye(4)[len(text) % 4] for text in texts], np.float32)

    monkeypatch.setattr(embedding, "embed", embed)
    texts = ["movie " + "z" * n for n in range(1, 161)]
    given = pd.DataFrame({"text": texts, "label": ["Plot", "None", "Positive", "Negative"] * 40})
    taught = copy.deepcopy(model)
    assert taught.teach_tagger(given)["accuracy"] < 0.65
    assert taught.teach_tagger(given, "length")["accuracy"] == 1
    taught.save(tmp_path)
    unseen = ["movie " + "z" * n for n in (201, 202)]
    assert labels(diatom.load(tmp_path), *unseen) == ["Plot", "None"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[["text"]], "columns text and label"),
        (lambda table: table.replace("None", None), "50 of the sentences have no label"),
        (lambda table: table.replace("Plot", "plot"), "Did you mean 'Plot'"),
        (lambda table: table[::20], "at least 20"),
        (lambda table: table[:50], "two kinds"),
    ],
)
def test_unusable_labels_are_refused(model, lessons, spoil, message):
    with pytest.raises(DiatomError, match=message):
        model.teach_tagger(spoil(lessons))
    assert model.tagger_scores_ == {}
