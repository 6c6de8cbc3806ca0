"""Text as it arrives, turned into the text that its writer saw. Every reader of words starts here.

Normalising changes a text's length, so whatever needs offsets cuts the original first, and
normalises each piece.
"""

import html
import re
import unicodedata
from functools import lru_cache

# Only the tags of formatting: <script>, <3 and <spoiler ahead> are the reviewer's own text.
_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|hr|blockquote|table|tr"
_INLINE = "a|b|i|u|em|strong|span|font|small|sub|sup|td|th"
_ATTRIBUTES = r"(?:\s[^<>=]{1,40}=[^<>]{0,500})?\s?/?"
#: What scraped and exported text writes for a line break.
LINE_BREAK = rf"(?:<|&lt;)/?(?i:{_BLOCKS}){_ATTRIBUTES}(?:>|&gt;)|\\r\\n|\\n|_x000[AD]_"
INLINE_TAG = rf"</?(?i:{_INLINE}){_ATTRIBUTES}>"
_LINE_BREAK, _INLINE_TAG = re.compile(LINE_BREAK), re.compile(INLINE_TAG)
# Text that was escaped twice has &amp;#39;. Without its semicolon, &copy is part of an address.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,30};)")
_ESCAPE = re.compile(r"""\\{1,4}(?:(['"/])|u([0-9a-fA-F]{4}))""")
_CONTROLS = bytes([*range(9), *range(14, 28), 127])
_BACKTICK = bytes.maketrans(b"`", b"'")
_APOSTROPHES = "’‘‛ʼʹʻ′´`＇｀"
# Before an English ending, these too stand for an apostrophe: isn''t, isn"t, isn ' t.
_ODD_APOSTROPHE = re.compile(
    r"""(?<=n)(?:"| ?' )(?=t\b)|(?<=[a-z])(?:''|\ufffd+)(?=(?:t|s|m|d|re|ve|ll)\b)"""
)
# A joiner is spelling in Persian and in Indian scripts, and builds emoji. In a Latin, Greek or
# Cyrillic word it is only in the way.
_JOINERS = "\u200c\u200d"
_IDLE_JOINER = re.compile(rf"(?<![^\x00-\u052f])[{_JOINERS}]+")
# Western text that was read as Chinese: isn鈥檛, caf茅. A byte that had no partner became "?".
_HAN = re.compile(r"[\u4e00-\u9fff]+\??")
_WESTERN = re.compile(r"[ -~\xa0-\u017f\u2010-\u20ac]+")
# This share of a text is ASCII, if a Chinese character in it is to be doubted. The second share is
# enough where every one of them reads as a Western one.
_MOSTLY, _LARGELY = 0.9, 0.7
_GLUED = re.compile(r"[.,;:!?()](?<=[^\W\d_]{2}.)[.!?)]{0,9}(?=[^\W\d_]{2})")
_ENDINGS = r"com?\.\w\w|com|net|org|edu|gov|io|html?|php|pdf|jpe?g|png|exe|apk|js|txt"
_COUNTRIES = "uk|fr|nl|ru|cn|jp|br|pl|ch"  # not it, in, es or de, which also start sentences
#: A web or mail address, or a file's name.
ADDRESS = re.compile(
    r"(?<![\w-])(?:(?:https?://|www\.)\S*[\w/]|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    rf"|[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{0,3}}\.(?:{_ENDINGS}|{_COUNTRIES})\b(?:/\S*[\w/])?)",
    re.IGNORECASE,
)
#: What every address has, and is far quicker to look for.
ADDRESS_SIGN = re.compile(rf"@|://|www\.|\.(?:{_ENDINGS}|{_COUNTRIES})\b", re.IGNORECASE)
_REACH = 200  # characters looked at on either side of a mark, so that a long run stays quick


def normalise(text: str) -> str:
    """`text` without the marks of its journey. Case, wording and line breaks stay.

    Entities, escapes and garbled encodings are decoded, HTML's formatting becomes space or a line
    break, every apostrophe becomes ', invisible characters go, wide and styled letters become
    plain ones, and a space is put where punctuation glues two words together.
    """
    return _GLUED.sub(_unglued, mend(text))


def mend(text: str) -> str:
    """All of `normalise` but its last and slowest step, for a reader that splits at punctuation."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    if "<" in text or "\\" in text or "_x0" in text:
        text = _INLINE_TAG.sub(" ", _LINE_BREAK.sub("\n", text))
        text = _ESCAPE.sub(lambda escape: escape[1] or chr(int(escape[2], 16)), text)
    if not text.isascii():
        chunks = _without_gbk(text).split(" ")
        text = " ".join([chunk if chunk.isascii() else _plain(chunk) for chunk in chunks])
    text = text.encode().translate(_BACKTICK, _CONTROLS).decode()
    if any(mark in text for mark in ("''", 'n"t', "' t", "\ufffd")):
        text = _ODD_APOSTROPHE.sub("'", text)
    return text


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def in_address(text: str, at: int) -> bool:
    """Whether the character at `at` is inside a web or mail address, or a file's name."""
    start = max(at - _REACH, text.rfind(" ", max(at - _REACH, 0), at) + 1)
    space = text.find(" ", at, at + _REACH)
    end = at + _REACH if space < 0 else space
    found = ADDRESS.finditer(text, start, end) if ADDRESS_SIGN.search(text, start, end) else ()
    return any(address.start() <= at < address.end() for address in found)


@lru_cache(maxsize=50_000)
def _plain(chunk: str) -> str:
    """A chunk at a time, since ftfy is slow and most of a text does not need it."""
    from ftfy import fix_encoding
    from ftfy.fixes import fix_surrogates

    chunk = fix_encoding(fix_surrogates(chunk)).translate(_PLAIN)
    return unicodedata.normalize("NFC", _IDLE_JOINER.sub("", chunk))


def _without_gbk(text: str) -> str:
    """Undo UTF-8 that was decoded as GBK, which ftfy does not try."""

    def decoded(run: re.Match[str]) -> str:
        meant = run[0].encode("gbk", "replace").decode("utf-8", "replace")
        if run[0].startswith(("鈥", "鈧", "鈻")):  # the start of a quote, dash, euro sign or bullet
            return re.sub(r"\ufffd\??", " ", meant)
        is_lost = run[0].startswith("锟")  # the start of U+FFFD, which stands for a lost character
        return meant if is_lost or _WESTERN.fullmatch(meant) else run[0]

    share = 1 if "鈥" in text else len(text.encode("ascii", "ignore")) / len(text)
    mended = _HAN.sub(decoded, text) if share > _LARGELY else text
    return mended if share > _MOSTLY or not _HAN.search(mended) else text


def _unglued(marks: re.Match[str]) -> str:
    if in_address(marks.string, marks.start()):
        return marks[0]
    return f" {marks[0]}" if marks[0] == "(" else f"{marks[0]} "


class _PlainForms(dict[int, str]):
    """For `str.translate`: each character's plain form, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        plain = character = chr(code)
        kind = unicodedata.category(character)
        styled = ("<wide>", "<narrow>", "<font>", "<initial>", "<medial>", "<final>", "<isolated>")
        if character in _APOSTROPHES:
            plain = "'"
        elif kind == "Zs":
            plain = " "
        elif kind in ("Cc", "Cf") and not character.isspace() and character not in _JOINERS:
            plain = ""
        elif unicodedata.decomposition(character).startswith(styled) or "ﬀ" <= character <= "ﬆ":
            plain = unicodedata.normalize("NFKC", character)
        self[code] = plain
        return plain


_PLAIN = _PlainForms()
