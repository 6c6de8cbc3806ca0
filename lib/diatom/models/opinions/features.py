"""What the tagger reads in a sentence: every word, word pairs, stems, endings and negation.

The corpus's tokens drop pronouns, tense and "not", which are the best cues here. Case and the
space around punctuation are ignored, and nothing needs spaCy.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.corpus import Tokens
from diatom.corpus.text import normalise

# Scripts written without spaces are read a character at a time.
_TOKEN = re.compile(r"[^\W\u3040-\u9fff]+(?:'\w+)?|\w|[.!?,;:()\"。！？؟।-]")
_ENDS = set(".!?。！？؟।")
_CONTRASTS = {"but", "yet", "aber", "sondern", "mais", "pero", "maar"}
_WISHES = {"if", "wish", "would", "could", "should"}
_CLAUSE_ENDS = _ENDS | _CONTRASTS | {*",;:()"}
_NEGATIONS = {
    "en": "not no never nothing neither nor none without hardly barely cannot dont doesnt didnt "
    "isnt wasnt cant",
    "de": "nicht kein keine keinen keiner nie niemals nichts ohne kaum",
    "es": "no nunca nada ni sin tampoco jamás",
    "fr": "pas jamais rien ni sans aucun aucune",
    "it": "non mai niente né senza nessun",
    "nl": "niet geen nooit niets zonder",
    "pt": "não nunca nada nem sem",
}
_NEGATION_REACH = 4  # words
_STEM, _ENDING = 5, 3  # letters
#: A feature's key is two 32-bit halves: a pair's two word hashes, or else its kind and one hash.
WORD, STEM, NEGATED, PAIR = 1, 2, 3, 4


@dataclass(frozen=True)
class Features:
    """Sentences by features, with a 1 for each that is present, and the key of each column."""

    matrix: sparse.csr_array
    keys: np.ndarray

    @classmethod
    def of(cls, sentences: Tokens, language: str, min_count: int = 1) -> Self:
        words, ids = sentences.words, sentences.ids
        row = np.repeat(np.arange(len(sentences), dtype=np.int32), np.diff(sentences.offsets))
        is_end = _among(words, _ENDS)[ids]
        whole, stem = _hashes(words)[ids], _hashes(word[:_STEM] for word in words)[ids]
        ending = _hashes("-" + word[-_ENDING:] for word in words)[ids]
        negated = _negated(sentences, language)
        paired = np.flatnonzero((row[1:] == row[:-1]) & ~is_end[1:] & ~is_end[:-1])
        long = np.array([len(word) >= _STEM for word in words], bool)[ids] & ~negated
        single = ~_among(words, {"."})[ids]
        kind = np.where(negated, NEGATED, WORD).astype(np.uint64)
        found = [
            (row[single], (kind << 32 | whole)[single]),
            (row[long], stem[long] | STEM << 32),
            (row[long], ending[long] | STEM << 32),
            (row[paired], whole[paired] << 32 | whole[paired + 1]),
        ]
        rows, keys = (np.concatenate(part) for part in zip(*found, strict=True))
        columns, keys = pd.factorize(keys)
        common = np.bincount(columns) >= min_count
        kept = common[columns]
        at = rows[kept], (np.cumsum(common, dtype=np.int32) - 1)[columns[kept]]
        shape = len(sentences), int(common.sum())
        matrix = sparse.csr_array((np.ones(len(at[0]), np.float32), at), shape)
        matrix.data[:] = 1
        return cls(matrix, keys[common])

    @cached_property
    def damped(self) -> sparse.csr_array:
        """`matrix`, scaled so that evidence grows with the root of a sentence's length.

        The features of one sentence overlap, so their plain sum would be far too sure.
        """
        scale = (np.diff(self.matrix.indptr) + 5) ** -0.5
        return sparse.diags_array(scale.astype(np.float32)) @ self.matrix

    @cached_property
    def kinds(self) -> np.ndarray:
        """WORD, STEM, NEGATED or PAIR for each column."""
        return np.minimum(self.keys >> 32, PAIR).astype(np.int8)

    @cached_property
    def is_word(self) -> np.ndarray:
        return (self.kinds == WORD) | (self.kinds == NEGATED)

    @cached_property
    def halves(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns of each feature's first and last word when not negated, or -1."""
        index, plain = pd.Index(self.keys), WORD << 32
        first, last = self.keys >> 32, self.keys & 0xFFFFFFFF
        return index.get_indexer(first | plain), index.get_indexer(last | plain)


def read(texts: Iterable[str]) -> Tokens:
    """Each text's words and punctuation marks, in lower case."""
    cleaned = (normalise(text).lower() for text in texts)
    # The slow pattern runs once for each distinct run of non-space characters.
    chunks = Tokens.pack(text.replace("\n", " . ").split() for text in cleaned)
    tokens = Tokens.pack(map(_TOKEN.findall, chunks.words)).take(chunks.ids)
    return Tokens(tokens.words, tokens.ids, tokens.offsets[chunks.offsets])


def split(texts: Tokens) -> tuple[Tokens, np.ndarray]:
    """Rough sentences, good enough to learn from, and the text that each comes from."""
    is_end = _among(texts.words, _ENDS)[texts.ids]
    is_title = _among(texts.words, {"mr", "mrs", "ms", "dr", "st", "vs"})[texts.ids]
    is_end[1:] &= ~is_title[:-1]
    offsets = np.union1d(np.flatnonzero(is_end[:-1] & ~is_end[1:]) + 1, texts.offsets)
    source = np.searchsorted(texts.offsets, offsets[:-1], side="right") - 1
    return Tokens(texts.words, texts.ids, offsets), source


def turns(texts: Iterable[str], language: str) -> np.ndarray:
    """Whether each text has a negation, a contrast or a wish, which may turn its words round."""
    tokens = read(texts)
    chosen = _negates(tokens.words, language) | _among(tokens.words, _CONTRASTS | _WISHES)
    return np.diff(np.append(0, np.cumsum(chosen[tokens.ids]))[tokens.offsets]) > 0


def _negates(words: list[str], language: str) -> np.ndarray:
    listed = set(_NEGATIONS.get(language, "").split())
    return np.array([word in listed or word.endswith("n't") for word in words], bool)


def _hashes(words: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint64)


def _among(words: list[str], chosen: set[str]) -> np.ndarray:
    return np.array([word in chosen for word in words], bool)


def _negated(sentences: Tokens, language: str) -> np.ndarray:
    """Whether each token closely follows a negation in the same clause."""
    negates = _negates(sentences.words, language)
    at = np.arange(len(sentences.ids))
    stops = _among(sentences.words, _CLAUSE_ENDS | {"only"})[sentences.ids]
    last_stop = np.maximum(
        np.maximum.accumulate(np.where(stops, at, -1)),
        np.repeat(sentences.offsets[:-1] - 1, np.diff(sentences.offsets)),
    )
    last = np.maximum.accumulate(np.where(negates[sentences.ids], at, -1))
    return (last > last_stop) & (at > last) & (at - last <= _NEGATION_REACH)
