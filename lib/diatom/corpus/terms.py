"""From pieces of text to terms: which words are dropped, and which are joined."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from diatom.corpus import english
from diatom.corpus.language import stop_words
from diatom.corpus.phrases import JOINER, PhraseFinder
from diatom.corpus.pretokenized import restored
from diatom.corpus.text import mend
from diatom.corpus.tokens import Numbering, Tokens
from diatom.corpus.usage import Usage
from diatom.corpus.words import GAP, GIVEN, HYPHEN, Memo, form_of, is_unspaced, splitter_for

if TYPE_CHECKING:
    from diatom.corpus.tokenizer import Tokenizer

_PART = 10_000  # texts at a time, which bounds the scratch arrays
_SPELT = 20_000  # the commonest terms, whose spelling is kept
_LONGEST_WORD = 64  # characters
# Digits in a name (ps5, r2d2, 5g, 4k, 1080p), and not in an amount (80s, 2nd, 10pm, 3x, 2h).
_NAME_WITH_DIGITS = re.compile(r"[^\W\d]{1,8}\d{1,4}(?:[^\W\d]{1,3}\d?)?|\d[dgk]|\d{3,4}p|2fa")
_INNER_MARK = re.compile(r"\b['&-]\b|[\u200c\u200d]")
# One Chinese character or Korean syllable can be a word. Short runs of hiragana are endings.
_DENSE = re.compile("[\u3400-\u9fff\uac00-\ud7a3]")
_KANA_ENDING = re.compile("[\u3041-\u309f]{1,3}")


class TermReader:
    """A tokenizer's rules, ready to apply, with a memory of the pieces that it has met."""

    def __init__(self, rules: Tokenizer) -> None:
        self.rules, self.lemmas = rules, rules.lexicon.lemmas
        self.is_english_list = rules.stop_words is True and rules.language == "en"
        listed = rules.stop_words
        if isinstance(listed, bool):
            listed = tuple(stop_words(rules.language)) if listed else ()
        self.extra = {JOINER.join(mend(word).lower().split()) for word in rules.extra_stop_words}
        fragments = english.FRAGMENTS if self.is_english_list else ()
        self.stop = frozenset(chain((mend(w).lower() for w in listed), fragments, self.extra))
        #: Terms that stand whatever the rules say: those of a version 1 corpus or model.
        self.fixed = {form for form, term in self.lemmas.items() if form == term}
        hyphenated = (form for form in chain(self.stop, self.lemmas) if "-" in form.strip("-"))
        self.splitter = splitter_for(rules.language, frozenset(chain(self.fixed, hyphenated)))
        self.allowed = set("LM" + "N" * rules.keep_digits + "PS" * rules.keep_punctuation)
        self.finder = PhraseFinder(rules.lexicon.phrases)
        self.terms, self.phrase_words = Memo(self._term), Memo(self._phrase_word)

    def __call__(self, pieces: Tokens) -> tuple[Tokens, np.ndarray]:
        """The terms, and for each whether it was written with a capital."""
        index = Numbering({"": 0})
        is_capital = np.array([w.lstrip(GIVEN + HYPHEN)[:1].isupper() for w in pieces.words], bool)
        ids, capitals, lengths = [np.zeros(0, np.int32)], [np.zeros(0, bool)], [np.zeros(1, int)]
        for part, terms, _ in self._parts(pieces, index):
            kept = np.flatnonzero(terms)
            ids.append(terms[kept] - 1)
            capitals.append(is_capital[part.ids[kept]])
            lengths.append(np.diff(np.searchsorted(kept, part.offsets)))
        found = Tokens(list(index)[1:], np.concatenate(ids), np.concatenate(lengths).cumsum())
        return _without_unused(found), np.concatenate(capitals)

    def _phrase_word(self, piece: str) -> str:
        """The word that `piece` would be in a phrase, or "" if it cannot be in one."""
        if term := self.terms[piece]:
            return term if term[0].isalpha() and not piece.startswith(GIVEN) else ""
        form = form_of(piece)
        word = self.lemmas.get(form, form)
        is_ordinary = self.is_english_list and word in english.PHRASE_STOP_WORDS
        return word if is_ordinary and self.extra.isdisjoint([form, word]) else ""

    def spellings(self, usage: Usage) -> dict[str, str]:
        """How each of the commoner terms is most often written, where that differs from it."""
        index, pieces, done = Numbering({"": 0}), usage.pieces.words, 0
        shape, tables = (len(pieces), len(pieces) + 1, 2), [np.zeros((5, 0), int)]
        for part, terms, starts in self._parts(usage.pieces, index):
            # A way of writing is a piece, any second piece, and its place in the sentence.
            second = np.zeros(len(terms), np.int32)
            second[starts] = part.ids[starts + 1] + 1
            is_inside = usage.is_inside[done : (done := done + len(terms))]
            kept = np.flatnonzero(terms)
            codes = np.ravel_multi_index((part.ids[kept], second[kept], is_inside[kept]), shape)
            numbers, ways = pd.factorize(codes)
            term_of = np.zeros(len(ways), np.int32)
            term_of[numbers] = terms[kept]
            tables.append(np.vstack([term_of, np.bincount(numbers), np.unravel_index(ways, shape)]))
        table, names = np.hstack(tables), list(index)
        uses = np.bincount(table[0], table[1]).tolist()
        ranked = sorted((-n, names[term], term) for term, n in enumerate(uses) if n)
        tallies: dict[int, dict[str, int]] = {term: {} for *_, term in ranked[:_SPELT]}
        table = table[:, np.isin(table[0], list(tallies))]
        for term, n, first, then, inside in zip(*table.tolist(), strict=True):
            way = _written(pieces[first], pieces[then - 1] if then else "", inside)
            tallies[term][way] = tallies[term].get(way, 0) + n
        # Of equally common ways, the one in lower case sorts last.
        best = {
            names[t]: max((n, way) for way, n in ways.items())[1] for t, ways in tallies.items()
        }
        return {term: way for term, way in best.items() if way != term}

    def _parts(
        self, pieces: Tokens, index: Numbering
    ) -> Iterator[tuple[Tokens, np.ndarray, np.ndarray]]:
        """Some texts, each piece's term as numbered by `index` (0 for none), and phrase starts."""
        numbers = np.array([index[self.terms[piece]] for piece in pieces.words], np.int32)
        phrases, member = self.finder.phrases, self.finder.members.get
        words = map(self.phrase_words.__getitem__, pieces.words) if phrases else [""] * len(numbers)
        members = np.array([member(word, 0) for word in words], np.int32)
        for part in pieces.parts(_PART):
            terms, (starts, which) = numbers[part.ids], self.finder(part, members)
            distinct, which = np.unique(which, return_inverse=True)
            joined = [
                0 if self._is_stop_phrase(phrases[n]) else index[phrases[n]] for n in distinct
            ]
            terms[starts], terms[starts + 1] = np.array(joined, np.int32)[which], 0
            yield part, terms, starts

    def _is_stop_phrase(self, phrase: str) -> bool:
        written = (word.split(JOINER) for word in self.extra if JOINER in word)
        return any(JOINER.join(self.lemmas.get(w, w) for w in ws) == phrase for ws in written)

    def _term(self, piece: str) -> str:
        """The term that a piece stands for, which is empty if the piece is dropped."""
        if piece.startswith(GIVEN):
            return restored(piece[1:])
        form = form_of(piece)
        term = self.lemmas.get(form) or self.lemmas.get(piece) or form
        return term if term in self.fixed or (term not in self.stop and self._is_kept(term)) else ""

    def _is_kept(self, term: str) -> bool:
        length = len(term)
        if not term.isascii():
            length += len(_DENSE.findall(term))
            if self.rules.stop_words is True and _KANA_ENDING.fullmatch(term):
                return False
        if not self.rules.min_length <= length <= _LONGEST_WORD or term == GAP:
            return False
        if term.isalpha() or _NAME_WITH_DIGITS.fullmatch(term):
            return True
        if self.rules.keep_digits and term[0].isdigit():
            return True
        return {unicodedata.category(c)[0] for c in _INNER_MARK.sub("", term)} <= self.allowed


def _written(first: str, second: str, is_inside: bool) -> str:
    """One or two pieces as text, less a capital that only opens a sentence."""
    first = first.lstrip(GIVEN + HYPHEN)
    if not is_inside and first.istitle() and not second[:1].isupper():
        first = form_of(first)
    if not second or is_unspaced(second):
        return first + second
    return f"{first} {second}".replace(f" {HYPHEN}", "-")


def _without_unused(tokens: Tokens) -> Tokens:
    """A word that only ever stands in a phrase is not among the words."""
    is_used = np.zeros(len(tokens.words), bool)
    is_used[tokens.ids] = True
    if is_used.all():
        return tokens
    words = [word for word, used in zip(tokens.words, is_used.tolist(), strict=True) if used]
    return Tokens(words, (np.cumsum(is_used, dtype=np.int32) - 1)[tokens.ids], tokens.offsets)
