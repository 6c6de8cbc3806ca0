"""The opinion miner, on invented reviews of a cafe, with each reader."""

import dataclasses
import json
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diatom
from diatom.corpus.language import is_foreign
from diatom.errors import DiatomError
from diatom.models.opinions import integer, parts, readers, transformer
from diatom.models.opinions.clauses import clause_table
from diatom.models.opinions.head import examples
from diatom.models.opinions.memory import Memory
from diatom.models.opinions.polarity import LanguageWarning

THINGS = {
    "food": ["food", "pasta", "soup", "dessert", "steak"],
    "service": ["service", "waiter", "staff", "waitress"],
    "music": ["music", "band", "playlist"],
}
VERDICTS = {
    "food": (["delicious and fresh", "tasty", "cooked perfectly"], ["bland and cold", "burnt"]),
    "service": (["friendly and quick", "helpful", "polite"], ["rude and slow", "unhelpful"]),
    "music": (["lively and tuneful", "a lovely sound"], ["far too loud", "an awful noise"]),
}
ASIDES = ["We went on a Tuesday.", "I came with my sister.", "There were four of us."]
SEEDS = {"food": ["food", "pasta"], "service": ["service", "waiter"]}


def reviews(n=400, liked=0.6):
    rng, rows = np.random.default_rng(0), []
    for _ in range(n):
        good, said = rng.random() < liked, [rng.choice(ASIDES)]
        for aspect in rng.choice(list(THINGS), 2, replace=False):
            verdict = rng.choice(VERDICTS[aspect][not good])
            said.append(f"The {rng.choice(THINGS[aspect])} was {verdict}.")
        said.append("I love this cafe." if good else "I hate this cafe.")
        rows.append((" ".join(said), 5 if good else 1))
    return pd.DataFrame(rows, columns=["text", "rating"])


def pairs(miner, text):
    return [(row.aspect, row.polarity) for row in miner.extract([text]).itertuples()]


@pytest.fixture(scope="module")
def cafe():
    return diatom.Corpus.read(reviews())


@pytest.fixture(scope="module", params=["pretrained", "words"])
def miner(request, cafe):
    return diatom.OpinionMiner(aspects=SEEDS, reader=request.param).fit(cafe)


@pytest.fixture(scope="module")
def pretrained(cafe):
    return diatom.OpinionMiner(aspects=SEEDS, reader="pretrained").fit(cafe)


@pytest.mark.parametrize(
    "clauses",
    [
        ["The pasta was superb", "but we waited an hour."],
        ["The bed was soft", "the shower was cold."],
        ["Great views", "tiny rooms."],
        ["Although it looks cheap", "it works well."],
        ["The food and the service were good."],
        ["It has nothing but faults."],
        ["If you like soup, it is the place to go."],
        ["It cost 1,200 for fish &amp; chips &#39;n more."],
    ],
)
def test_a_sentence_is_cut_where_a_new_opinion_starts(clauses):
    joints = {"but we waited an hour.": " ", "the shower was cold.": " and "}
    sentence = joints.get(clauses[-1], ", ").join(clauses)
    assert clause_table([sentence])["clause"].tolist() == clauses


@given(st.lists(st.sampled_from([*"a ,;.-\n😀", " but ", " and the bed was ", "&amp;", "<br />"])))
def test_clauses_lie_in_order_within_the_original_text(pieces):
    text = "".join(pieces)
    table = clause_table([text])
    assert all(text[row.start : row.end] == row.clause != "" for row in table.itertuples())
    assert (table["start"].to_numpy()[1:] >= table["end"].to_numpy()[:-1]).all()
    assert table["sentence_index"].nunique() == len(diatom.corpus.Tokenizer().sentences(text))


def test_each_clause_gets_its_own_aspect_and_sign(miner):
    text = "We went on a Friday. The pasta was superb but the waiter was rude."
    found = miner.extract(["", None, text])
    assert " ".join(found) == "text_index start end clause aspect polarity confidence"
    assert pairs(miner, text) == [("food", "positive"), ("service", "negative")]
    assert found["text_index"].tolist() == [2, 2]
    assert [text[row.start : row.end] for row in found.itertuples()] == found["clause"].tolist()
    assert found["confidence"].between(0.3, 1).all()


def test_seed_words_are_widened_and_the_rest_is_other(miner):
    assert pairs(miner, "The soup was burnt.") == [("food", "negative")]
    assert pairs(miner, "The waitress was friendly.") == [("service", "positive")]
    assert pairs(miner, "The music was far too loud.") == [("other", "negative")]
    words = miner.aspects().set_index("aspect")["words"]
    assert list(words.index) == ["food", "service", "overall", "other"]
    assert "soup" in words["food"] and "music" in words["other"]


@pytest.mark.parametrize("reader", ["pretrained", "words"])
def test_aspects_are_found_and_named_by_what_is_judged(cafe, reader):
    found = diatom.OpinionMiner(aspects=4, reader=reader).fit(cafe)
    names = found.aspects()["aspect"].tolist()
    assert names[3:] == ["overall", "other"]
    assert [len(set(names) & set(things)) for things in THINGS.values()] == [1, 1, 1]
    assert pairs(found, "I love this cafe.") == [("overall", "positive")]


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("The soup was not good.", "negative"),
        ("The soup was not bad at all.", "positive"),
        ("It would be great if it remembered my order.", "negative"),
        ("The till crashes whenever we pay.", "negative"),
        ("The sound quality is terrible.", "negative"),
        ("The steak isn&#39;t good.", "negative"),
        ("👍👍", "positive"),
    ],
)
def test_polarity_survives_negation_wishes_and_bare_facts(pretrained, text, sign):
    assert set(pretrained.extract([text])["polarity"]) == {sign}


def test_one_complaint_in_a_good_review_stays_a_complaint(pretrained):
    text = "The pasta was tasty. The soup was delicious. We waited an hour for the waiter. Love it."
    assert ("service", "negative") in pairs(pretrained, text)


def test_description_story_and_noise_are_no_opinion(miner):
    texts = ["We went on a Tuesday.", "qzx8853", "...", "🔥🔥", " "]
    story = "A sailor returns to his village. He marries the daughter of a farmer."
    assert miner.extract([*texts, story]).empty
    assert miner.extract([]).dtypes.equals(miner.extract(["The soup was tasty."]).dtypes)


@pytest.mark.parametrize("reader", ["pretrained", "words"])
@pytest.mark.parametrize("table", [reviews()[["text"]], reviews(liked=0.95)], ids=["none", "skew"])
def test_it_needs_no_ratings_and_no_balance(table, reader):
    miner = diatom.OpinionMiner(aspects=SEEDS, reader=reader).fit(diatom.Corpus.read(table))
    assert pairs(miner, "The pasta was delicious but the waiter was rude.") == [
        ("food", "positive"),
        ("service", "negative"),
    ]


def test_a_text_s_rows_depend_on_no_other_text_and_survive_saving(miner, tmp_path, monkeypatch):
    monkeypatch.setattr(Memory, "rows", lambda _, texts, read: read(list(texts)))
    texts = [*reviews(30)["text"], "Lovely soup, rude staff.", "Not bad."]
    together = miner.extract(texts)
    alone = [miner.extract([text]).assign(text_index=at) for at, text in enumerate(texts)]
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together, check_exact=True)
    miner.save(tmp_path)
    monkeypatch.setattr(parts, "_PART", 500)
    loaded = diatom.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.extract(texts), together, check_exact=True)
    assert loaded.reader_ == miner.reader_
    assert "Tuesday." not in json.dumps(json.loads((tmp_path / "model.json").read_text()))


def test_a_processor_without_integer_products_reads_the_same(pretrained, monkeypatch):
    folder, texts = readers.folder_of(readers.DEFAULT_MODEL), ["The soup was cold.", "Fine."]
    usual = transformer.load(folder, False).embed(texts)
    monkeypatch.setattr(integer, "_HAS_INTEGER_PRODUCT", False)
    np.testing.assert_array_equal(transformer.Transformer(folder, False).embed(texts), usual)


def test_only_training_rows_are_read_and_a_seed_repeats(cafe):
    table = reviews().assign(split=cafe.reviews["split"])
    changed = table.copy()
    changed.loc[changed["split"] != "train", "text"] = "The zither was divine."
    fits = [diatom.OpinionMiner().fit(diatom.Corpus.read(t)) for t in (table, changed)]
    pd.testing.assert_frame_equal(*(fit.extract(table["text"][:40]) for fit in fits))


def test_another_language_is_not_read_in_silence(miner):
    texts = ["La comida estaba muy fría y el camarero fue muy grosero.", "The soup was tasty."]
    with pytest.warns(LanguageWarning, match="another language"):
        assert set(miner.extract(texts)["text_index"]) == {1}
    assert miner.unreadable(texts).tolist() == [True, False]


def test_a_text_s_language_is_told_by_its_words_and_script():
    own = ["Nice aap thanx", "Zoë Saldaña is great", "👍", "", "Fender Stratocaster"]
    others = [
        "Das Zimmer war sehr schmutzig",
        "очень плохо",
        "很好用",
        "c'est vraiment très mauvais",
    ]
    assert is_foreign(own + others, "en").tolist() == [False] * 5 + [True] * 4


def test_reviews_in_another_language_get_a_reader_that_knows_it():
    said = ["Das Essen war lecker.", "Das Essen war schlecht.", "Der Kellner war freundlich."]
    corpus = diatom.Corpus.read(pd.DataFrame({"text": said, "split": "train"}), language="de")
    seeds = {"Essen": ["Essen", "Suppe"], "Personal": ["Kellner", "Personal"]}
    miner = diatom.OpinionMiner(aspects=seeds, reader="pretrained").fit(corpus)
    assert "multilingual" in miner.reader_
    assert pairs(miner, "Das Essen war köstlich, aber der Kellner war sehr unhöflich.") == [
        ("Essen", "positive"),
        ("Personal", "negative"),
    ]
    words = diatom.OpinionMiner(aspects=seeds, reader="words").fit(corpus)
    assert words.extract(said).empty and "No opinions can be found" in words.notes_[-1]


def test_with_no_network_the_words_are_read_and_the_model_says_so(cafe, monkeypatch):
    def unreachable(*_, **__):
        raise socket.gaierror("no connection")

    monkeypatch.delenv("DIATOM_READER")
    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    monkeypatch.setattr(readers, "folder_of", readers.folder_of.__wrapped__)
    miner = diatom.OpinionMiner(aspects=SEEDS).fit(cafe)
    assert miner.reader_ == "words and the VADER lexicon"
    assert "could not be downloaded" in miner.notes_[0]
    assert pairs(miner, "The soup was burnt.") == [("food", "negative")]
    with pytest.raises(DiatomError, match="needs the network"):
        diatom.OpinionMiner(reader="pretrained").fit(cafe)


def test_a_model_may_come_from_a_folder(cafe, pretrained):
    folder = readers.folder_of(readers.DEFAULT_MODEL)
    miner = diatom.OpinionMiner(aspects=SEEDS, encoder=folder).fit(cafe)
    texts = reviews(10)["text"]
    pd.testing.assert_frame_equal(miner.extract(texts), pretrained.extract(texts))
    with pytest.raises(DiatomError, match="no trained head for sentiment"):
        diatom.OpinionMiner(classifier=folder).fit(cafe)


def test_seed_words_are_taken_as_people_type_them(cafe):
    seeds = {"Food": "Pastas, SOUP", "service": None, "back": ["back", "zither"]}
    miner = diatom.OpinionMiner(aspects=seeds).fit(cafe)
    assert pairs(miner, "The soup was burnt.") == [("Food", "negative")]
    assert miner.notes_ == ["The reviews seldom or never use these seed words: back, zither."]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"aspects": {}}, "seed words by name"),
        ({"aspects": 0}, "seed words by name"),
        ({"aspects": {"other": ["a"]}}, "cannot be called 'other'"),
        ({"aspects": {"food": 3}}, "takes a list of words"),
        ({"aspects": {"food": ["!!"]}}, "no usable seed word"),
        ({"reader": "word"}, "Did you mean 'words'"),
    ],
)
def test_mistakes_are_explained(cafe, settings, message):
    with pytest.raises(DiatomError, match=message):
        diatom.OpinionMiner(**settings).fit(cafe)


@pytest.mark.parametrize("reader", ["pretrained", "words"])
@pytest.mark.parametrize("texts", [["Good soup."], ["good", "bad soup", ""]])
def test_a_handful_of_reviews_is_enough_to_answer(texts, reader):
    corpus = diatom.Corpus.read(pd.DataFrame({"text": texts, "split": "train"}))
    found = diatom.OpinionMiner(reader=reader).fit(corpus).extract(["Terrible soup."])
    assert found["polarity"].tolist() == ["negative"]


@pytest.mark.parametrize("reader", ["pretrained", "words"])
def test_valta_takes_the_same_seed_words(cafe, reader, tmp_path):
    seeds = SEEDS | {"music": ["music"]}
    diatom.Valta(aspects=seeds, n_topics=2, reader=reader).fit(cafe).save(tmp_path)
    valta = diatom.load(tmp_path)
    said = ["The steak was tasty.", "The staff was polite.", "The band was far too loud."]
    assert valta.predict_aspects(said).tolist() == [0, 1, 2]
    assert valta.aspects()["name"].tolist() == list(seeds)


@pytest.mark.parametrize("reader", ["pretrained", "words"])
def test_tags_and_predictions_share_the_miner_s_polarity(cafe, reader):
    model = diatom.Diatom(n_plot_topics=2, n_opinion_topics=2, reader=reader).fit(cafe)
    subject = "sound" if reader == "pretrained" else "picture"  # the cafe's sound is always praised
    said = ["The soup is not tasty.", "Not bad at all.", f"The {subject} quality is terrible."]
    assert model.tag_sentences(said)["label"].tolist() == ["Negative", "Positive", "Negative"]
    assert model.predict(said).tolist() == ["negative", "positive", "negative"]


def test_every_example_has_a_known_label():
    assert set(examples()["label"]) == {"+", "-", "+1", "-1", "+all", "-all", "0", "s"}


def test_a_seed_of_two_words_counts_only_as_that_phrase(cafe):
    seeds = {"food": ["soup"], "service": ["soup waiter", "staff"], "calls": ["call back"]}
    found = diatom.OpinionMiner(aspects=seeds, reader="words").fit(cafe)
    assert pairs(found, "The soup was terrible.") == [("food", "negative")]
    assert dict(pairs(found, "The soup waiter was terrible.")).keys() - {"calls"} == {"service"}
    assert found.notes_ == [
        "The reviews seldom or never use these seed words: soup waiter, call back."
    ]


@pytest.mark.parametrize("text", ["None", "Cons: none", "Nothing.", "N/A", "No comment"])
def test_an_empty_answer_is_no_complaint(miner, text):
    assert pairs(miner, text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The waiter was anything but helpful.", [("service", "negative")]),
        ("Delicious soup\nrude waiter", [("food", "positive"), ("service", "negative")]),
        (
            "The soup was terrible, despite the friendly waiter.",
            [("food", "negative"), ("service", "positive")],
        ),
        ("Kindly add more tasty soup, thanks!", [("food", "negative")]),
        ("Soup 😡", [("food", "negative")]),
        ("The soup was terrible \ud83d", [("food", "negative")]),
    ],
)
def test_notes_and_idioms_are_read_as_meant(miner, text, expected):
    assert pairs(miner, text) == expected


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("We came late on a wet Tuesday in March. The thick soup\nsmelled very bad.", "en", 2),
        ("房间很好但是服务很差。", "zh", 2),
        ("Das Zimmer war gut aber das Personal war grob.", "de", 2),
    ],
)
def test_a_contrast_cuts_and_a_wrapped_line_does_not(text, language, count):
    assert len(clause_table([text], language)) == count


def test_other_is_never_beside_an_aspect(miner):
    things = [thing for listed in THINGS.values() for thing in listed]
    found = miner.extract([f"I hated the {a} with the {b}." for a in things for b in things])
    by_text = found.groupby("text_index")["aspect"].agg(set)
    assert {"other"} in by_text.tolist()
    assert all(names == {"other"} or "other" not in names for names in by_text)


def test_few_aspects_leave_the_rest_to_other(cafe):
    found = diatom.OpinionMiner(aspects=2, reader="pretrained").fit(cafe)
    said = [pairs(found, f"The {thing} was terrible.")[0][0] for thing in ("soup", "staff", "band")]
    assert said.count("other") == 2
    assert dataclasses.replace(found, aspects=5).given_aspects == 5


def test_a_found_aspect_never_takes_a_reserved_name():
    table = reviews().replace({"text": {"music|band|playlist": "overall"}}, regex=True)
    found = diatom.OpinionMiner(aspects=40, reader="words").fit(diatom.Corpus.read(table))
    assert found.aspects()["aspect"].is_unique
    assert "and not the 40 asked for" in found.notes_[0]


def test_a_stored_miner_gives_what_it_gave():
    stored = Path(__file__).with_name("stored")
    expected = pd.DataFrame(json.loads((stored / "miner-2.json").read_text()))
    found = diatom.load(stored / "miner-2").extract(expected["clause"])
    for column in ("aspect", "polarity"):
        assert found[column].tolist() == expected[column].tolist()
    np.testing.assert_allclose(found["confidence"], expected["confidence"], atol=1e-3)


def test_a_bare_verdict_is_on_the_whole_item_however_the_classifier_leans(cafe):
    found = diatom.OpinionMiner(aspects=4, reader="pretrained").fit(cafe)
    found.aspects_.bias[0] += 3
    assert [pairs(found, word) for word in ("Nice", "Awesome")] == [[("overall", "positive")]] * 2
