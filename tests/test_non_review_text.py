"""Markup, unticked template options and inline replies are not the reviewer's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diatom.corpus import Tokenizer
from diatom.corpus.non_review_text import blank_non_review_text

APOLOGY = "We are sorry that the pay was poor.\nPlease call us."


def get_lines(text):
    lines = (" ".join(line.split()) for line in blank_non_review_text(text).splitlines())
    return list(filter(None, lines))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[b]Good food.[/b][i]Bad pay.[/i]", ["Good food. Bad pay."]),
        ("[list][*]Great pay[*]Awful managers[/list]", ["Great pay", "Awful managers"]),
        ("[H1]Fun[/H1][url=https://a.example/?b=c]Buy it[/url]", ["Fun", "Buy it"]),
        ("Fun [img]https://a.example/awful.png[/img]game", ["Fun game"]),
        ("<ul><li>Good <b>pay</b></li><li>long hours</li></ul>", ["Good pay", "long hours"]),
        ("Pay\n☐ Terrible\n☐ Poor\n☑ Excellent", ["Pay", "☑ Excellent"]),
        ("Pay: ☐ Terrible ☑ Excellent ☐ Poor", ["Pay: ☑ Excellent"]),
        ("Pay<br>☐ Terrible<br>Fine team", ["Pay", "Fine team"]),
        ("Pay\n[ ] Poor\n[x] Good", ["Pay", "[x] Good"]),
        ("Pay\n🔲 Poor\n✅ Good", ["Pay", "✅ Good"]),
        (f"Great team.\nResponse from the owner: {APOLOGY}", ["Great team."]),
        (f"Great team. Response from the owner: {APOLOGY}", ["Great team."]),
        (f"Great team\r\nResponse from the owner 2 weeks ago\r\n{APOLOGY}", ["Great team"]),
        (f"Great team<br />Developer's reply: {APOLOGY}", ["Great team"]),
        (f"Great team\n[b]Management response:[/b] {APOLOGY}", ["Great team"]),
        (f"Great team\nReply from Acme Ltd\n{APOLOGY}", ["Great team"]),
        (f"Gut.\nAntwort vom Inhaber: {APOLOGY}", ["Gut."]),
        (f"Fine.\nOwner response: {APOLOGY}\nCons: Noise", ["Fine.", "Cons: Noise"]),
    ],
)
def test_non_review_text_is_blanked(text, expected):
    assert get_lines(text) == expected
    assert Tokenizer()([text]).lists() == Tokenizer()(["\n".join(expected)]).lists()


@pytest.mark.parametrize(
    "text",
    [
        "The actor[s] were fine [sic], <3 and <spoiler ahead>.",
        "□ Slow\n□ Expensive",
        "Response from the owner was rude.\nAvoid.",
        "The response from the manager: a shrug.",
        "Response time: awful",
        "No reply from the seller. Management response is slow.",
    ],
)
def test_reviewer_text_is_unchanged(text):
    assert blank_non_review_text(text) == text


FRAGMENTS = ["[b]", "[/b]", "[*]", "<br>", "\\n", "☐", "☑", "\n", "Owner reply:", "\nCons:", "a."]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)).map("".join))
def test_blanking_preserves_offsets(text):
    pairs = zip(text, blank_non_review_text(text), strict=True)
    assert all(blanked in (original, " ", "\n") for original, blanked in pairs)


def test_sentences_exclude_non_review_text():
    text = f"[list][*]great pay[*]awful managers[/list]☐ Poor\nOwner reply: {APOLOGY}"
    table = Tokenizer().sentence_table([text])
    assert table["sentence"].tolist() == ["great pay", "awful managers"]
