"""From a text to its pieces: words as they are written, and the marks between them.

The work is done once for each distinct chunk, which is a run of characters without a space.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from diatom import progress
from diatom.corpus.non_review_text import blank_non_review_text_except_html
from diatom.corpus.pretokenized import TokenText
from diatom.corpus.text import ADDRESS, ADDRESS_SIGN, mend
from diatom.corpus.tokens import Numbering, Tokens

# Mended text has no control characters, which leaves them free to mark pieces.
GIVEN = "\x00"  # before a token that the user gave, to be kept as it is
GAP = "\x01"  # a line break or an address: no word, but words on either side are not adjacent
HYPHEN = "\x02"  # before a word that a hyphen joins to the word before

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{Nd}}]--{_UNSPACED}]"
_WORD = rf"{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d](?<![\ufe0f\u20e3]))*+"
_PIECE = (
    rf"(?P<unspaced>{_UNSPACED}+)|\d+(?:[.,:/]\d+)+|(?:\p{{L}}\.){{2,}}(?!\p{{L}})"
    rf"|(?P<compound>(?:\p{{L}}&(?=\p{{L}}\b))?{_WORD}(?:['-]{_WORD})*)|\.{{2,}}|\X"
)
# Most chunks are one word in plain punctuation.
_PLAIN = re.compile(r"""([("]?)([A-Za-z]+)([)"]?)([,.!?;:]?)([)"]?)""")
_COUNTED = re.compile(r"(\d+)([^\W\d]{4,})")  # 3nights
# What an apostrophe attaches to a word: before it in l'hôtel, after it in film's and isn't.
_ELIDING = ("ca", "fr", "it")
_ELISION = re.compile(r"(.*')(.+)")
_CLITIC = re.compile(r"(.*?)(n't)?((?:'(?:s|m|d|re|ve|ll|em))*)", re.IGNORECASE)
_SIDE_HEADING = re.compile(r"^(?:Pros|Cons):", re.MULTILINE)  # in every review, so no topic word
_PART = 10_000  # texts at a time, which bounds the scratch arrays
_REMEMBERED = 500_000  # chunks

is_unspaced = regex.compile(_UNSPACED).match


def form_of(piece: str) -> str:
    """A piece in lower case, as tables list it."""
    return piece.removeprefix(HYPHEN).replace("İ", "i").lower()


class Splitter:
    """whole: forms that are one piece although the usual rules would cut them, as "peut-être"."""

    def __init__(self, language: str, whole: Iterable[str] = ()) -> None:
        self.language, self.whole = language, frozenset(whole)
        marked = sorted(form for form in self.whole if not form.isalnum())
        listed = r"(?<!\w\B)\L<marked>(?!\B\w)|" if marked else ""
        lists = {"marked": marked} if marked else {}
        self._pattern = regex.compile(listed + _PIECE, regex.VERSION1 | regex.IGNORECASE, **lists)
        self._pieces = Memo(self.split)

    def __call__(self, texts: Iterable[str], *, given: bool = False) -> Tokens:
        """The pieces of each text. If `given`, the texts are tokens with spaces between."""
        index, remaining = Numbering(), progress.over(texts, "Finding words", "text", _PART)
        ids, lengths = [np.zeros(0, np.int32)], [np.zeros(1, np.int64)]
        while part := [_spaced(text, given) for text in islice(remaining, _PART)]:
            lists = pc.split_pattern(pa.array(part, pa.large_string()), " ")
            chunks = lists.flatten().dictionary_encode()
            distinct = map(self._pieces.__getitem__, chunks.dictionary.to_pylist())
            pieces = Tokens.numbered(distinct, index).take(chunks.indices.to_numpy())
            ids.append(pieces.ids)
            lengths.append(np.diff(pieces.offsets[lists.offsets.to_numpy()]))
        return Tokens(list(index), np.concatenate(ids), np.concatenate(lengths).cumsum())

    def split(self, chunk: str) -> tuple[str, ...]:
        """The pieces of one chunk."""
        if chunk.startswith(GIVEN) or (chunk.isascii() and chunk.isalpha()):
            return (chunk,)
        if plain := _PLAIN.fullmatch(chunk):
            if f"{plain[2].lower()}." not in self.whole:
                return tuple(filter(None, plain.groups()))
        elif ADDRESS_SIGN.search(chunk):
            chunk = ADDRESS.sub(GAP, chunk)
        pieces: list[str] = []
        for found in self._pattern.finditer(chunk):
            if found["compound"]:
                first, *rest = chain.from_iterable(map(self._parts, re.split("(?=-)", found[0])))
                pieces += [first, *(part.replace("-", HYPHEN) for part in rest)]
            else:
                pieces += self._segments(found[0]) if found["unspaced"] else [found[0]]
        return tuple(pieces)

    def _parts(self, word: str) -> Iterable[str]:
        pattern = (
            _COUNTED if "'" not in word else _ELISION if self.language in _ELIDING else _CLITIC
        )
        found = pattern.fullmatch(word) if len(word) < 100 else None
        return filter(None, found.groups()) if found else [word]

    def _segments(self, run: str) -> Iterator[str]:
        """The words of a script that is written without spaces, by ICU's dictionaries."""
        from icu4py.breakers import WordBreaker

        for word in WordBreaker(run, "und"):
            yield from [word] if word in self.whole or self.whole.isdisjoint(word) else word


@lru_cache(maxsize=2)
def splitter_for(language: str, whole: frozenset[str]) -> Splitter:
    """One that is shared, so that a further pass over a text finds its chunks remembered."""
    return Splitter(language, whole)


def _spaced(text: str, given: bool) -> str:
    """`text` with a space between its chunks."""
    if given or isinstance(text, TokenText):
        return " ".join(GIVEN + token for token in text.split(" ") if token)
    text = blank_non_review_text_except_html(text)  # first, since a heading ends a reply
    if "Pros:" in text or "Cons:" in text:
        text = _SIDE_HEADING.sub("", text)
    return mend(text).replace("\n", f" {GAP} ")


class Memo(dict[str, Any]):
    """A cache whose hits stay in C, which functools' does not manage as cheaply."""

    def __init__(self, compute: Callable[[str], Any]) -> None:
        self.compute = compute

    def __missing__(self, key: str) -> Any:
        if len(self) >= _REMEMBERED:
            self.clear()
        value = self[key] = self.compute(key)
        return value
