"""Words, lemmas, phrases and spellings, and what is stored of them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

import diatom
import planted
from diatom import Corpus, DiatomError
from diatom.analysis.examples import as_written
from diatom.corpus import Tokenizer
from diatom.models.baselines.lda import Lda

STORED = Path(__file__).parent / "stored"
NOUNS = " ".join(planted.PLOTS.values()).split()
VERSION_1 = {"language": "en", "lemmatize": True, "stop_words": True, "min_length": 3}


def read(texts, **options):
    return Corpus.read(pd.DataFrame({"text": texts, "split": "train"}), **options)


def varied(*patterns, times=12):
    """Distinct texts, with other words around each pattern."""
    rng = np.random.default_rng(0)
    return [
        f"{', '.join(rng.choice(NOUNS, 6))}. {pattern}. {', '.join(rng.choice(NOUNS, 6))}."
        for pattern in patterns
        for _ in range(times)
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lovely sound.battery died", "lovely sound battery died"),
        (
            "price(cheap)great fast/light,small--thin*new",
            "price cheap great fast light small thin new",
        ),
        ("good😍screen 3nights", "good screen nights"),
        ("The TV, its UI, an ad, 5G, 4K, PS5, B&B, 1080p", "tv ui ad 5g 4k ps5 b&b 1080p"),
        ("10/10 2nd 1990s 80s 3x 10pm $5.99 x oh ok123456 room", "room"),
        ("I dont, can't, won't and shouldn't've; O'Brien's film 's", "o'brien film"),
        ("see http://shop.example/a-b or me@mail.example today", "today"),
        ("It isn鈥檛 the caf茅 of the travel brochure", "café travel brochure"),
        ("Ubicaci贸n", "ubicación"),
        ("tr猫s agr茅able", "très agréable"),
        ("I hadn锟絫 met Y谋lmaz at the front of the hotel garden", "met yılmaz hotel garden"),
    ],
)
def test_words_are_found_and_noise_is_not(text, words):
    assert Tokenizer()([text]).lists() == [words.split()]


def test_the_options_choose_what_is_kept():
    text = ["The TV isn't 3.5 stars!"]
    assert read(text, min_length=3).tokens == [["star"]]
    assert read(text, stop_words=["tv"]).tokens == [["the", "be", "n't", "star"]]
    assert read(text, keep_digits=True, lemmatize=False).tokens == [["tv", "3.5", "stars"]]
    assert read(text, keep_punctuation=True, min_length=1).tokens == [["tv", "star", "!"]]


def test_a_lemma_is_the_word_that_the_reviewer_meant():
    meant = {
        "feed": "feed", "fee": "fee", "cookies": "cookie", "developed": "develop", "news": "news",
        "number": "number", "numb": "numb", "boring": "boring", "bore": "bore", "worst": "worst",
        "hoped": "hope", "hop": "hop", "stared": "stare", "starred": "star", "stories": "story",
        "media": "media", "medium": "medium", "ground": "ground", "grind": "grind", "ads": "ad",
        "willing": "willing", "evening": "evening", "children": "child", "bigger": "big",
    }  # fmt: skip
    assert read([", ".join(meant)]).tokens == [list(meant.values())]


def test_the_reviews_show_whether_a_form_is_a_word_of_its_own():
    corpus = read(
        varied("I walk", "we were walking", "they end", "the ending", "we tire", "so tired")
        + varied("by Mr Waters", "some water", "an emoji", "many emojis")
    )
    found = corpus.tokenize(["walking, ending, tired, Waters, emojis, rockets"])
    assert found == [["walk", "ending", "tired", "waters", "emoji", "rocket"]]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("pt", "filme filmes filmar casa casas casar", "filme filme filmar casa casa casar"),
        ("es", "casa casas casar vino vinos venir", "casa casa casar vino vino venir"),
        ("de", "Haus Häuser Essen Spiel spielen", "haus haus essen spiel spielen"),
        ("it", "dell'albergo camera camere porta porto", "albergo camera camera porta porto"),
        ("ko", "영화는 영화가 배우 배우의 고양이", "영화 영화 배우 배우 고양이"),
        ("fi", "elokuva elokuvat", "elokuva elokuvat"),
        ("hi", "फिल्म कहानी", "फिल्म कहानी"),
        ("xx", "the films", "the films"),
    ],
)
def test_other_languages_keep_their_words(language, text, words):
    assert read([text], language=language).tokens == [words.split()]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("zh", "这部电影的剧情很好，但是我觉得演员的演技太差了，我们都不会再看。",
         "电影 剧情 演员 演技 差"),
        ("ja", "この映画の物語はとても長いですが、それでも俳優の演技がいいと思います。",
         "映画 物語 俳優 演技"),
        ("th", "อาหารที่นี่อร่อยมากแต่พนักงานก็ไม่ได้มาและเราจะไปกับเขา", "อาหาร อร่อย พนักงาน"),
    ],
)  # fmt: skip
def test_a_script_without_spaces_is_refused_once_and_then_gives_topics(language, text, words):
    with pytest.raises(DiatomError, match=f'--language {language}, .* language="{language}"$'):
        read([text])
    corpus = read([text] * 10, language=language)
    topic = Lda(n_topics=2).fit(corpus).topics(20)["words"][0]
    assert set(words.split()) <= set(topic)
    assert not {"的", "了", "の", "ですが", "และ"} & set(topic)


@pytest.mark.parametrize(("given", "code"), [("German", "de"), ("zh-CN", "zh"), ("elvish", "xx")])
def test_an_unknown_language_is_refused_with_an_option_that_works(given, code):
    with pytest.raises(DiatomError, match=f'language="{code}"$'):
        read(["Rakete"], language=given)
    assert read(["Rakete"], language=code).vocabulary == ["rakete"]


PHRASED = varied(
    "The battery life is short", "Rude at the front desk", "Its special effects", "A great movie",
    "I highly recommend it", "In New York", "Free Wi-Fi", "Soap, towel", "Salt and pepper",
)  # fmt: skip


@pytest.fixture(scope="module")
def phrased():
    return read(PHRASED)


def test_compounds_are_terms_and_are_spelt_as_the_reviews_spell_them(phrased):
    assert {term: phrased.spelling(term) for term in phrased.vocabulary if "_" in term} == {
        "battery_life": "battery life",
        "front_desk": "front desk",
        "special_effect": "special effects",
        "new_york": "New York",
        "wi_fi": "Wi-Fi",
    }
    assert [phrased.spelling(term) for term in ("soap", "unseen")] == ["soap", "unseen"]
    assert not [term for term in read(PHRASED, phrases=False).vocabulary if "_" in term]
    assert "special_effect" not in read(PHRASED, extra_stop_words=["special effects"]).vocabulary


@pytest.mark.parametrize("gap", [", ", ". ", " - ", " of ", " 2 ", "<br />", "\n", "\t", "'s "])
def test_a_phrase_has_nothing_between_its_words(phrased, gap):
    texts = [f"battery{gap}life", "battery", "life", "Battery  LIFE"]
    assert phrased.tokenize(texts) == [["battery", "life"], ["battery"], ["life"], ["battery_life"]]


def test_repeats_count_once():
    once = [*varied("A tale", "Some tales"), "zebra crossing"]
    corpus, repeated = read(once, vocabulary_size=5), read(once + once[-1:] * 99, vocabulary_size=5)
    assert (repeated.tokenizer, repeated.vocabulary) == (corpus.tokenizer, corpus.vocabulary)


def test_nothing_is_learnt_from_dev_or_test(phrased):
    held = varied("The zebra crossing", "An emoji", "Many emojis", "By SOAP", times=40)
    split = ["train"] * len(PHRASED) + ["dev", "test"] * (len(held) // 2)
    corpus = Corpus.read(pd.DataFrame({"text": PHRASED + held, "split": split}))
    assert (corpus.tokenizer, corpus.vocabulary) == (phrased.tokenizer, phrased.vocabulary)
    again = corpus.resplit("review")
    assert "zebra_crossing" in again.vocabulary
    assert again.tokenizer == read(again.reviews["text"][again.rows("train")].tolist()).tokenizer


WORDS = [*"-,.好\x00\t", "battery", "life", "New", "York", "wi", "fi", "rockets", "<br>", "&amp;"]


@seed(0)
@settings(deadline=None)
@given(st.lists(st.lists(st.sampled_from(WORDS) | st.text(max_size=4)).map(" ".join), max_size=5))
def test_a_text_has_the_same_tokens_alone_in_a_batch_and_after_saving(phrased, texts):
    loaded = Tokenizer.from_json(json.loads(json.dumps(phrased.tokenizer.to_json())))
    assert loaded == phrased.tokenizer and hash(loaded) == hash(phrased.tokenizer)
    assert [loaded([text]).lists()[0] for text in texts] == phrased.tokenize(texts)


def test_a_corpus_holds_the_tokens_that_its_tokenizer_gives(phrased, tmp_path):
    phrased.save(tmp_path)
    loaded = Corpus.load(tmp_path)
    assert loaded.tokenize(PHRASED) == phrased.tokens
    assert loaded.spelling("new_york") == "New York"


@pytest.mark.parametrize("wrap", [list, pd.Series, lambda lists: pd.DataFrame({"text": lists})])
def test_token_lists_are_kept_as_they_are(wrap, tmp_path):
    lists = [["The", "Cookies", "new york", "!", "a", "&amp;", str(n)] for n in range(20)] + [[]]
    Corpus.read(wrap(lists)).save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert (
        corpus.tokens == corpus.tokenize(lists) == corpus.resplit("review", seed=1).tokens == lists
    )


@pytest.mark.parametrize("column", ["text", "tokens"])
@pytest.mark.parametrize("name", ["r.parquet", "r.jsonl"])
def test_token_lists_are_read_from_files_and_lists_of_sentences_are_not(name, column, tmp_path):
    def read_back(lists):
        table, path = pd.DataFrame({column: lists, "tags": [["a"]] * len(lists)}), tmp_path / name
        if name == "r.parquet":
            table.to_parquet(path)
        else:
            table.drop(columns="tags").to_json(path, orient="records", lines=True)
        return Corpus.read(path)

    lists = [["The", "Cookies", "new york", str(n)] for n in range(20)]
    assert read_back(lists).tokens == lists
    with pytest.raises(DiatomError, match="where the text should be"):
        read_back([["It was good.", "We went twice."]] * 20)


def test_pages_spell_terms_as_the_reviews_do(phrased):
    topics = pd.DataFrame({"words": [["new_york", "battery_life"]]})
    assert as_written(topics, phrased)["words"][0] == ["New York", "battery life"]


def test_any_tokenizer_keeps_token_lists(phrased):
    texts = [["The", "battery", "life"], "The battery life"]
    assert phrased.tokenize(texts) == [["The", "battery", "life"], ["battery_life"]]
    with pytest.raises(DiatomError, match="Give each token as a string"):
        phrased.tokenize([[1, 2]])


@pytest.mark.parametrize(
    ("rules", "text", "terms"),
    [
        ({}, "The feed, cookies, feeds; boring battery life", "fee cooky feed boring battery life"),
        ({"lemmatize": False}, "The feed, cookies, gonna", "feed cookies gon"),
        ({"language": "pt"}, "O filme, a casa", "filmar casar"),
        ({"language": "de"}, "Die Häuser, E-Mail-Adresse", "haus e-mail-adresse"),
        ({"keep_digits": True, "keep_punctuation": True}, "Mr. Li, 12oz ...", "mr. 12oz ..."),
        ({"language": "zh", "lemmatize": False, "min_length": 1}, "电影", "电 影"),
    ],
)
def test_version_1_rules_still_find_their_terms(rules, text, terms):
    migrated = Tokenizer.from_version_1(VERSION_1 | rules, terms.split())
    for tokenizer in (migrated, Tokenizer.from_json(json.loads(json.dumps(migrated.to_json())))):
        assert tokenizer([text]).lists() == [terms.split()]


def test_reading_english_does_not_import_spacy():
    script = """if True:
        import sys, pandas, diatom
        diatom.Corpus.read(pandas.DataFrame({"text": ["Fine rockets."]})).sentences()
        sys.exit("spacy" in sys.modules or "torch" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_version_1_model_still_finds_fee_and_cooky(tmp_path):
    texts = ["The feed crashes, and its stories.", "Cookies, well developed!"]
    gave = [[0.0101, 0.00745, 0.1462, 0.83625], [0.49754, 0.46833, 0.03003, 0.0041]]
    model = diatom.load(STORED / "lemmas-1")
    model.save(tmp_path)
    for opened in (model, diatom.load(tmp_path)):
        # Story is not in the vocabulary, only among the wider words that predict reads.
        assert opened.tokenizer_(texts).lists() == [
            ["fee", "crash", "story"],
            ["cooky", "develope"],
        ]
        np.testing.assert_allclose(opened.transform(texts), gave, atol=1e-4)
        assert opened.predict(texts).tolist() == ["negative", "positive"]


def test_a_stored_version_2_corpus_opens_whole():
    corpus = Corpus.load(STORED / "corpus-2")
    assert corpus.tokens == corpus.tokenize(corpus.reviews["text"])
    assert corpus.tokenize(["Special effects, rockets"]) == [["special_effect", "rocket"]]
    assert corpus.spelling("new_york") == "New York"


def test_a_saved_model_keeps_what_its_tokenizer_learnt(phrased, tmp_path):
    Lda(n_topics=2).fit(phrased).save(tmp_path)
    assert diatom.load(tmp_path).tokenizer_ == phrased.tokenizer


def test_of_two_phrases_that_overlap_the_tighter_is_kept():
    corpus = read(varied("The front desk", "A desk lamp", "The front desk", "The oil lamp"))
    assert {"front_desk", "desk_lamp"} <= set(corpus.vocabulary)
    assert corpus.tokenize(["front desk lamp"]) == [["front_desk", "lamp"]]
