"""Normalising text, and cutting it into sentences."""

import re
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from diatom.analysis.wording import excerpt
from diatom.corpus import Tokenizer
from diatom.corpus.sentences import sentence_spans
from diatom.corpus.text import LINE_BREAK, normalise
from diatom.models.opinions.features import read

APOSTROPHES = [
    *'’‘´`ʼ′＇\x92\ufffd"',
    *["&#39;", "&#039;", "&#x27;", "&apos;", "&rsquo;", "&amp;#39;", "&#8217;", "&#146;"],
    *["\\'", "\\\\'", "\\u2019", "''", " ' ", "â€™", "Ã¢â‚¬â„¢", "Â´"],
]


@pytest.mark.parametrize("mark", APOSTROPHES)
def test_every_apostrophe_is_the_plain_one(mark):
    text = f"The film isn{mark}t good."
    assert normalise(text) == excerpt(text, 50) == "The film isn't good."
    assert read([text]).lists() == [["the", "film", "isn't", "good", "."]]
    assert sentence_spans(text) == [(0, len(text))]


def test_a_negation_is_heard_whatever_its_apostrophe(model):
    texts = [
        "The film is superb.",
        *(f"The film isn{mark}t superb." for mark in ["'", *APOSTROPHES]),
    ]
    praise, *denials = model.tag_sentences(texts)["label"]
    assert (praise, denials) == ("Positive", ["Negative"] * (len(texts) - 1))


@pytest.mark.parametrize("mark", [*"\xad\u200b\u200c\u200d\u2060\ufeff\u200e\x00", "&shy;"])
def test_an_invisible_character_leaves_its_word_whole(mark):
    assert normalise(f"{mark}won{mark}derful") == "wonderful"
    assert Tokenizer()([f"won{mark}derful"]).lists() == [["wonderful"]]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("cafÃ© and cafe\u0301 and caf&eacute;", "café and café and café"),
        ("ＧＲＥＡＴ ５Ｇ 𝐛𝐨𝐥𝐝 ﬁlm", "GREAT 5G bold film"),
        ("one<br />two<BR>three&lt;br /&gt;four\\nfive", "one\ntwo\nthree\nfour\nfive"),
        ('<a href="http://a.io/b">link</a>', " link "),
        ("lovely sound.battery died,sadly", "lovely sound. battery died, sadly"),
        ("price(cheap)great", "price (cheap) great"),
        ("fish &amp; chips", "fish & chips"),
    ],
)
def test_text_is_mended(text, plain):
    assert normalise(text) == plain


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <3 a <b and c> d",
        "AT&T, B&B; see http://shop.example/a.b?x=1&copy=2 or Booking.com, me@mail.example",
        "没wifi 酒店很好",
        "e.g. the U.S.A. has 3.5 film(s)",
        "não é ótimo, À bientôt, Brand™ ½ 👩\u200d👧 می\u200cخواهم น้ำ",
    ],
)
def test_sound_text_is_left_alone(text):
    assert normalise(text) == text


@pytest.mark.parametrize(
    "marked",
    [
        "The cast is superb.|the ending is awful.",
        "Loved it!|hated the ads?|Yes.|I did",
        "It was No. 1 and Vol. 2 is worse.",
        "It runs approx. two hours, i.e. too long, vs. The Other.",
        "I said no.| They left.",
        'Mr. Smith won.| "Really?"| Yes!',
        '"Why?" he asks (twice!) and leaves.',
        "great app.| crashes a lot.| it isn't.| fix it",
        "the cast is fine .| mr . smith is not . . . at all !| why ?",
        "Dirty....noisy... and old...| We left…| Never again",
        "Love it! 😍😍| Ads are bad 😡| But I ❤️ Mondays. :)",
        "It cost $3.50 for v2.1.| Worth 4.5/5.| 10 times better.",
        "See www.shop.example/a.b?c=d or Booking.com.| Mail a.b@mail.example today.",
        "J. K. Rowling and Samuel L. Jackson met in the U.S. Army at 9 a.m. sharp.",
        "Made in the U.S.A.| The end is on Main St.| We saw St. Louis.",
        "Soap, towels, etc. were there, and tea etc.| Breakfast was not.",
        "So do I.| Great.",
        "1. Slow.| 2. Dear.",
        "He said &quot;go.&quot;| It isn&#39;t.| Fish &amp; chips.",
        'See <a href="x.Yes. No">this.</a>| Fine.',
        "很好看。|演员不错！|“真的吗？”|是的",
        "यह अच्छा है।| वह बुरा है।",
    ],
)
def test_sentences_end_where_a_reader_ends_them(marked):
    found = Tokenizer().sentence_table([marked.replace("|", "")])["sentence"]
    assert found.tolist() == [part.strip() for part in marked.split("|")]


def test_line_breaks_end_sentences_and_german_ordinals_do_not():
    text = "No stop<br />Next\r\nA line\nwrapped\\nLast"
    found = [text[a:b] for a, b in sentence_spans(text)]
    assert found == ["No stop", "Next", "A line\nwrapped", "Last"]
    assert len(sentence_spans("Am 3. Mai war es z.B. Regen. Schade.", "de")) == 2


ENTITIES = ["&#39;", "&amp;", "&quot;", "&nbsp;", "&#x27;", "&amp;#39;", "&hellip;", "<i>", "</i>"]
PIECES = [
    *ENTITIES,
    *"..!?…。\"')( \n\t😍é好\xad",
    "  ",
    "<br />",
    "Mr",
    "The",
    "word",
    "3",
    "a.io",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@seed(0)
@settings(max_examples=500, deadline=None)
@given(TEXTS | st.text())
def test_offsets_are_into_the_original_and_lose_nothing(text):
    spans = sentence_spans(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(text[a:b] == text[a:b].strip() != "" for a, b in spans)
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        assert not re.sub(LINE_BREAK, "", text[start:end]).strip()
    for entity in re.finditer(r"&(?:amp;)?#?\w+;|</?i>", text):
        assert not any(entity.start() < edge < entity.end() for edge in edges)


@pytest.mark.parametrize("unit", [".", "! ", "a.", "ab.", "<", "&", "\\", "😍", "-", "a", "。-"])
def test_a_long_run_of_one_thing_is_quick(unit):
    text, started = unit * 20_000, time.process_time()
    Tokenizer()(text[a:b] for a, b in sentence_spans(text))
    assert time.process_time() - started < 5
