"""What turns a clause into numbers: pretrained models, or else its words and a lexicon."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from diatom.corpus.language import dictionary_of
from diatom.corpus.text import normalise
from diatom.errors import DiatomError, suggest
from diatom.models.embedding import DEFAULT_MODEL
from diatom.models.opinions.features import Features, read
from diatom.models.prefixes import prefix_of

if TYPE_CHECKING:
    from diatom.models.opinions.transformer import Transformer

READERS = ("auto", "pretrained", "words")
ENGLISH_CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ["*.json", "*.txt", "*.model", "model.safetensors"]  # and no pickle
_ONE_WORD = 30  # characters; a longer clause is taken to say something
_HASHED = 2**16 - 15  # columns for words and pairs; a prime, so that both words of a pair count
_LEXICON_ODDS = 6.0  # from VADER's score, which runs from -1 to 1, to log-odds
_FEELING = re.compile("face|thumbs|heart")  # emoji whose names say what they mean, unlike "fire"
_LABEL = 2  # words; so few, with no sentiment of their own, only say what an emoji is about
# What people put in a box that they have nothing to say in, with or without the box's name.
_NO_ANSWER = re.compile(r"(?i)(?:[\w ]+:)?\W*(?:none|nothing|nil|n/?a|no comments?)\W*")
_REMEMBERED = 100_000  # scores; the aspects are learnt from clauses that are then read too
_LONGEST = 1000  # characters read of one clause


class Reading(NamedTuple):
    """features: blocks of clauses by dimensions. tone: the log-odds of praise that the classifier
    or the lexicon gives by itself. meaning: the encoder's vectors, if there is an encoder."""

    features: list[Any]
    tone: np.ndarray
    meaning: np.ndarray | None


@dataclass(frozen=True)
class Reader:
    """encoder: a sentence encoder's name or folder. classifier: a sentiment classifier's.

    With neither, it reads words and pairs of words, and VADER's lexicon if they are English.
    prefix: what goes before each clause for the encoder. It is saved, so a model reads as fitted.
    """

    language: str
    encoder: str = ""
    classifier: str = ""
    prefix: str = ""

    @classmethod
    def choose(
        cls, reader: str, language: str, encoder: str = "", classifier: str | None = ""
    ) -> tuple[Self, list[str]]:
        """The reader for one of READERS, and a note if "auto" had to do without its models.

        An empty name is the usual model. `classifier=None` does without one.
        """
        if reader == "words" and (encoder or classifier):
            raise DiatomError("The reader 'words' takes no encoder or classifier. Leave one out.")
        check_name(
            reader := os.environ.get("DIATOM_READER") or reader if reader == "auto" else reader
        )
        if reader == "words" and not (encoder or classifier):
            return cls(language), []
        usual = (
            (DEFAULT_MODEL, ENGLISH_CLASSIFIER) if language == "en" else (MULTILINGUAL_ENCODER, "")
        )
        judge = "" if classifier is None else _settled(classifier) or usual[1]
        chosen = cls(language, _settled(encoder) or usual[0], judge)
        try:
            for name in filter(None, (chosen.encoder, chosen.classifier)):
                folder_of(name)
        except DiatomError:
            if reader == "pretrained" or encoder or classifier:
                raise
            return cls(language), [
                "The pretrained models could not be downloaded, so opinions were read from words "
                "alone, which misses or reverses many more of them. Run again with a network."
            ]
        return replace(chosen, prefix=prefix_of(chosen.encoder)), []

    @property
    def knows_polarity(self) -> bool:
        """Whether it can tell praise from a complaint with no rated reviews to learn from."""
        return bool(self.encoder) or self.language == "en"

    def without_classifier(self) -> Self:
        """A quicker and rougher reader."""
        return replace(self, classifier="")

    def read(self, clauses: Sequence[str]) -> Reading:
        plain = self._plain(clauses)
        if not self.encoder:
            tone = lexicon_scores(plain) if self.language == "en" else np.zeros(len(plain))
            signs = np.column_stack([tone.clip(min=0), -tone.clip(max=0), tone == 0])
            return Reading([_hashed(plain, self.language), signs], _LEXICON_ODDS * tone, None)
        meaning = self._embedded(plain)
        if not self.classifier:
            return Reading([meaning], np.zeros(len(plain)), meaning)
        found = _transformer(self.classifier, True).classify(plain)
        return Reading([*np.split(found[:, :-1], 2, axis=1), meaning], found[:, -1], meaning)

    def meaning(self, clauses: Sequence[str]) -> np.ndarray:
        """The encoder's vectors alone."""
        return self._embedded(self._plain(clauses))

    def understands(self, clauses: Sequence[str]) -> np.ndarray:
        """A classifier has a firm view even of a user name or a row of symbols. This tells whether
        each clause has more than one word, or else one that is known, and is no "Cons: none"."""
        known = dictionary_of(self.language) if self.language == "en" else None

        def says_something(clause: str) -> bool:
            if _NO_ANSWER.fullmatch(clause):
                return False
            words = re.findall(r"\w+", _without_emoji(normalise(clause)).lower())
            if len(words) != 1 or known is None:
                return bool(words)
            return words[0] in known or words[0] in vader().lexicon

        return np.array([len(c) > _ONE_WORD or says_something(c) for c in clauses], bool)

    def _plain(self, clauses: Sequence[str]) -> list[str]:
        plain = (normalise(clause[:_LONGEST]) for clause in clauses)
        return [_without_emoji(c) if self.encoder and not c.isascii() else c for c in plain]

    def _embedded(self, plain: list[str]) -> np.ndarray:
        return _transformer(self.encoder, False).embed([self.prefix + text for text in plain])

    def __str__(self) -> str:
        if not self.encoder:
            return "words and the VADER lexicon" if self.language == "en" else "words alone"
        return " and ".join(Path(name).name for name in (self.classifier, self.encoder) if name)


def check_name(reader: str) -> None:
    if reader not in READERS:
        raise DiatomError(f"There is no reader {reader!r}. {suggest(str(reader), READERS)}")


@cache
def folder_of(name: str) -> Path:
    """Where a model's files are. One on the Hugging Face hub is downloaded once."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    with suppress(Exception):  # a copy on this machine needs no network, and no wait for one
        folder = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if (folder / "model.safetensors").exists():
            return folder
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES))
        (folder / "model.safetensors").stat()
    except Exception as error:
        raise _unusable(name, error) from error
    return folder


def _settled(name: str) -> str:
    """A folder by its whole path, so that a saved model finds it from anywhere."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and folder.is_dir() else str(name)


def _transformer(name: str, classifies: bool) -> Transformer:
    from diatom.models.opinions import transformer

    folder = folder_of(name)
    try:
        return transformer.load(folder, classifies)
    except Exception as error:  # tokenizers and safetensors raise no narrower kind
        raise _unusable(name, error) from error


def _unusable(name: str, error: Exception) -> DiatomError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
    return DiatomError(
        f"The pretrained model {name!r} could not be loaded ({cause}). Check the name; its first "
        "use needs the network. Or give a model's folder, or fit with the reader 'words'."
    )


def _without_emoji(clause: str) -> str:
    """The models know no emoji. One is put in words only where it is the clause's verdict."""
    names = vader().emojis
    rest = "".join(" " if character in names else character for character in clause)
    words = re.findall(r"\w+", rest.lower())
    if len(words) > _LABEL or not vader().lexicon.keys().isdisjoint(words):
        return rest.strip()
    said = (names[character] for character in clause if character in names)
    felt = dict.fromkeys(name for name in said if _FEELING.search(name))
    return ", ".join([*[rest.strip()] * bool(words), *felt])


def _hashed(clauses: list[str], language: str) -> sparse.csr_array:
    found = Features.of(read(clauses), language)
    table, columns = found.damped, (found.keys % _HASHED).astype(np.int32)
    return sparse.csr_array(
        (table.data, columns[table.indices], table.indptr), (len(clauses), _HASHED)
    )


def lexicon_scores(clauses: list[str]) -> np.ndarray:
    """VADER's score for each, from -1 to 1."""
    return np.array(list(map(_lexicon_score, clauses)))


@lru_cache(maxsize=_REMEMBERED)
def _lexicon_score(clause: str) -> float:
    return vader().polarity_scores(clause)["compound"]


@cache
def vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()
