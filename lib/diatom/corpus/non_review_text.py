"""Blanking the parts of a text that are not the reviewer's own statement.

Every function returns a string of the same length, so offsets into the result are offsets into
the original.
"""

import re

from diatom.corpus.text import INLINE_TAG, LINE_BREAK

_HTML_LINE_BREAK, _HTML_INLINE_TAG = re.compile(LINE_BREAK), re.compile(INLINE_TAG)

_BLOCK_TAGS = r"\*|list|olist|ul|ol|li|h[1-6]|hr|br|p|quote|code|table|tr|center|left|right"
_INLINE_TAGS = "b|i|u|s|strike|url|spoiler|noparse|colou?r|size|font|td|th|sub|sup"
_BBCODE_ATTRIBUTES = r"(?:(?: \w{1,20})?=[^\[\]\n]{0,500})?"
# Without one of these, brackets are the reviewer's own, as in "actor[s]".
_BBCODE_EVIDENCE = re.compile(r"\[(?:/\w{1,20}|\*|br|hr)\]", re.IGNORECASE)
_BBCODE_BLOCK = re.compile(rf"\[/?(?:{_BLOCK_TAGS}){_BBCODE_ATTRIBUTES}\]", re.IGNORECASE)
_BBCODE_INLINE = re.compile(
    rf"\[/?(?:{_INLINE_TAGS}){_BBCODE_ATTRIBUTES}\]"
    rf"|\[(img|previewyoutube){_BBCODE_ATTRIBUTES}\][^\[\]\n]{{0,500}}\[/\1\]",
    re.IGNORECASE,
)

_TICKED_BOX = r"[☑☒✅✔✓🗹■◼⬛🔳]|\[[xX]\]|\([xX]\)"
# These are also used as bullets, so they are unticked boxes only in a text that has a ticked one.
_AMBIGUOUS_BOX = r"[□▢◻⬜🔲]|\[ ?\]|\( \)"
_UNTICKED_BOX = re.compile(f"☐|{_AMBIGUOUS_BOX}")
_OPTION_TEXT = rf"(?:(?!{_TICKED_BOX}|{LINE_BREAK})[^\r\n])*+"
_HAS_TICKED_BOX = re.compile(_TICKED_BOX).search
_UNTICKED_OPTION = re.compile(rf"(?:☐|\[ \]){_OPTION_TEXT}")
_ANY_UNTICKED_OPTION = re.compile(rf"(?:☐|{_AMBIGUOUS_BOX}){_OPTION_TEXT}")

_RESPONDENT = (
    r"(?:business |shop |store |hotel |general )?"
    r"(?:owner|manager|management|developer|seller|vendor|merchant|host|company|business|hotel|"
    r"property|restaurant|brand|manufacturer|employer)"
)
_TRANSLATED_REPLY_HEADINGS = (
    "antwort (?:vom inhaber|des inhabers)|réponse du propriétaire|respuesta del propietario|"
    "risposta d[ae]l proprietario|resposta do proprietário|reactie van de eigenaar"
)
_REPLY_DATE = r"(?:[ ,(·–-]{1,3}[^:\n]{0,30}(?:\bago|\d{4})\)?)?"
_REPLY_HEADING = re.compile(
    # After a sentence, a heading needs its colon. At the start of a line, it may fill the line.
    rf"(?:(?P<line_start>^|{LINE_BREAK})|(?<=[.!?)]))[ \t>*—-]{{0,8}}(?P<heading>"
    rf"(?i:(?:response|reply) (?:from|by) (?:the )?{_RESPONDENT}"
    rf"|{_RESPONDENT}(?:['’]s)? (?:response|reply)|{_TRANSLATED_REPLY_HEADINGS})"
    r"|(?(line_start)(?:Response|Reply) from(?: [A-Z][\w.&'’-]{0,30},?){1,6}|(?!)))"
    rf"{_REPLY_DATE}[ \t*]{{0,8}}(?(line_start)(?::|\r?$|{LINE_BREAK})|:)",
    re.MULTILINE,
)
# Every heading contains one of these substrings, which are much faster to search for.
_REPLY_KEYWORDS = ("ponse", "eply", "PONSE", "EPLY", "ntwort", "espuesta", "sposta", "eactie")
# The reviewer's own text resumes at a later part of the review, or at an update.
_REPLY_END = re.compile(r"\n(?:Pros|Cons|(?i:edit|update)):")


def blank_non_review_text(text: str) -> str:
    """Return `text` with HTML tags, BBCode, unticked options and inline replies blanked.

    They are replaced by spaces. A tag that breaks a line or starts a list item is replaced by two
    newlines and spaces, so that it is distinct from a wrapped line.
    """
    text = blank_non_review_text_except_html(text)
    if "<" in text or "&lt;" in text or "\\" in text or "_x0" in text:
        text = _HTML_INLINE_TAG.sub(_to_spaces, _HTML_LINE_BREAK.sub(_to_line_break, text))
    return text


def blank_non_review_text_except_html(text: str) -> str:
    """`blank_non_review_text` for a caller that handles HTML itself."""
    if "[" in text and _BBCODE_EVIDENCE.search(text):
        text = _BBCODE_INLINE.sub(_to_spaces, _BBCODE_BLOCK.sub(_to_line_break, text))
    if ("[" in text or "( )" in text or not text.isascii()) and _UNTICKED_BOX.search(text):
        pattern = _ANY_UNTICKED_OPTION if _HAS_TICKED_BOX(text) else _UNTICKED_OPTION
        text = pattern.sub(_to_spaces, text)
    if any(keyword in text for keyword in _REPLY_KEYWORDS):
        text = _blank_replies(text)
    return text


def _blank_replies(text: str) -> str:
    pieces, position = [], 0
    while heading := _REPLY_HEADING.search(text, position):
        start, resumption = heading.start("heading"), _REPLY_END.search(text, heading.end())
        end = resumption.start() if resumption else len(text)
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def _to_spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _to_line_break(match: re.Match[str]) -> str:
    return "\n\n".ljust(len(match[0]))
