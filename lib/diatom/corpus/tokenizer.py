"""The rules that turn text into terms, and what they learn from a corpus's training texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from diatom.corpus import version_1
from diatom.corpus.lemmas import learn_lemmas
from diatom.corpus.phrases import PhraseFinder, learn_phrases
from diatom.corpus.sentences import sentence_spans
from diatom.corpus.terms import TermReader
from diatom.corpus.tokens import Tokens
from diatom.corpus.usage import Usage
from diatom.errors import DiatomError

_MOST_PIECES = 10_000_000  # words and marks to learn from; a larger corpus is sampled evenly


@dataclass(frozen=True)
class Lexicon:
    """What a tokenizer has learnt.

    lemmas: the term for each form that is not its own. phrases: pairs of terms that are one term,
    the most tightly bound first. spellings: how a term is most often written, if not as itself.
    """

    lemmas: dict[str, str] = field(default_factory=dict)
    phrases: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tokenizer:
    """The rules that turn text into tokens. A saved corpus or model carries them.

    `stop_words` is True for the language's own list, False for none, or the whole list to use;
    `extra_stop_words` adds to it. If `pretokenized`, a text is its tokens with spaces between, and
    no other rule applies. There are no lemmas or phrases until `learn` has found them.
    """

    language: str = "en"
    lemmatize: bool = True
    stop_words: bool | Sequence[str] = True
    extra_stop_words: Sequence[str] = ()
    min_length: int = 2
    keep_digits: bool = False
    keep_punctuation: bool = False
    phrases: bool = True
    pretokenized: bool = False
    lexicon: Lexicon = field(default_factory=Lexicon, hash=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("stop_words", "extra_stop_words"):
            if isinstance(words := getattr(self, name), str):
                raise DiatomError(f"{name} takes a list of words, not the one string {words!r}.")
            if not isinstance(words, bool):
                object.__setattr__(self, name, tuple(sorted(words)))

    def __call__(self, texts: Iterable[str]) -> Tokens:
        reader = _reader(self)
        return reader(reader.splitter(texts, given=self.pretokenized))[0]

    def learn(self, texts: Iterable[str], rows: np.ndarray) -> tuple[Self, Tokens, np.ndarray]:
        """Learn lemmas, phrases and spellings afresh from the texts at the positions `rows`.

        Gives the tokenizer that knows them, the tokens of all the texts, and for each token
        whether it was written with a capital.
        """
        blank = replace(self, lexicon=Lexicon())
        reader = TermReader(blank)
        pieces = reader.splitter(texts, given=self.pretokenized)
        if self.pretokenized:
            return blank, *reader(pieces)
        step = np.diff(pieces.offsets)[rows].sum() // _MOST_PIECES + 1
        usage = Usage(pieces.take(rows[::step]))
        lemmas = learn_lemmas(usage, self.language, reader.stop) if self.lemmatize else {}
        reader = TermReader(replace(self, lexicon=Lexicon(lemmas)))
        words = [reader.phrase_words[piece] for piece in pieces.words]
        phrases = learn_phrases(usage, words, self.language) if self.phrases else ()
        reader.finder = PhraseFinder(phrases)
        lexicon = Lexicon(lemmas, phrases, reader.spellings(usage))
        return replace(self, lexicon=lexicon), *reader(pieces)

    def spelling(self, term: str) -> str:
        """`term` as the training reviews most often write it: "special effects", "TV"."""
        return self.lexicon.spellings.get(term, term)

    def sentences(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each sentence in `text`, without the space around it."""
        return sentence_spans(text, self.language)

    def sentence_table(self, texts: Iterable[str]) -> pd.DataFrame:
        """A row for each sentence of `texts`: text_index, start, end, sentence."""
        rows = [
            (index, start, end, text[start:end])
            for index, text in enumerate(texts)
            for start, end in self.sentences(text)
        ]
        kinds = {"text_index": int, "start": int, "end": int, "sentence": str}
        return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)

    def options(self) -> dict[str, Any]:
        """The rules without what was learnt, as `Corpus.read` takes them."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "lexicon"}

    def to_json(self) -> dict[str, Any]:
        return self.options() | {"lexicon": dict(vars(self.lexicon))}

    @classmethod
    def from_json(cls, body: Mapping[str, Any]) -> Self:
        lexicon = Lexicon(**body["lexicon"] | {"phrases": tuple(body["lexicon"]["phrases"])})
        return cls(**{**body, "lexicon": lexicon})

    @classmethod
    def from_version_1(cls, settings: Mapping[str, Any], terms: Iterable[str]) -> Self:
        """A tokenizer that finds the `terms` of a version 1 corpus or model in new text."""
        plain = cls(**settings, phrases=False)
        return replace(plain, lexicon=Lexicon(version_1.lemmas(plain, set(terms))))


# A corpus and its models have equal rules, and share what is remembered.
_reader = lru_cache(maxsize=2)(TermReader)
