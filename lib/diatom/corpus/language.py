"""What is known of each language, and a check that the reviews are in the one that was set.

spaCy's lists and tables are read as files, since importing spaCy takes seconds.
"""

import gzip
import json
import runpy
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from diatom.corpus.text import mend
from diatom.corpus.words import Splitter, form_of, splitter_for
from diatom.errors import DiatomError

_NAMES = {
    "ar": "Arabic", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "en": "English",
    "es": "Spanish", "fi": "Finnish", "fr": "French", "hi": "Hindi", "hu": "Hungarian",
    "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nb": "Norwegian",
    "nl": "Dutch", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian",
    "sv": "Swedish", "th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "zh": "Chinese",
}  # fmt: skip
# What people write for a language in place of its code: often its country's.
_MISTAKEN = {"cn": "zh", "cz": "cs", "dk": "da", "gr": "el", "jp": "ja", "kr": "ko", "no": "nb"}
_MISTAKEN |= {name.lower(): code for code, name in _NAMES.items()}
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "th": r"\p{Thai}"}
_SCRIPTS["zh"] = r"\p{Han}"
_KANA = 0.2  # Japanese has at least this many kana to a Chinese character
_TEXTS, _OPENING = 500, 500
_USUAL = 0.2  # prose has at least this share of stop words
_FEWEST = 8  # different stop words, so that a name or a repeated word proves nothing
_ALPHABETS = {
    "ar": r"\p{Arabic}", "el": r"\p{Greek}", "hi": r"\p{Devanagari}", "ru": r"\p{Cyrillic}",
    "uk": r"\p{Cyrillic}", **_SCRIPTS, "ja": r"[\p{Hiragana}\p{Katakana}\p{Han}]",
}  # fmt: skip
_OWN_SHARE = 0.55  # of a text's words are in its language's dictionary, however badly it is spelt
_ENOUGH_WORDS = 5  # so many unknown words are hardly all names
_FULL_DICTIONARY = 10_000  # words; a language without a table of lemmas has only its stop words


def check_code(language: str) -> None:
    """Refuse a language that has no such code."""
    codes = {folder.parent.name for folder in package_folder("spacy").glob("lang/*/__init__.py")}
    if language in codes:
        return
    short = str(language).lower().replace("_", "-").partition("-")[0].strip()
    if (meant := _MISTAKEN.get(short, short)) in codes:
        raise DiatomError(f"{language!r} is not a language's code. {_advice(meant)}")
    raise DiatomError(
        f"There is no language {language!r}. Give a code such as en, de or zh, or do without a "
        f"language's rules. {_advice('xx')}"
    )


def check_language(texts: pd.Series, language: str, name: str) -> None:
    """Refuse `texts` that are clearly in another language, whose stop words would fill topics."""
    if language not in _NAMES:
        return
    sample = " ".join(mend(text[:_OPENING]) for text in texts.iloc[:: len(texts) // _TEXTS + 1])
    found = _by_script(sample) or _by_stop_words(sample, language)
    # Japanese may be written almost wholly in Chinese characters.
    if found != language and (found, language) != ("zh", "ja"):
        raise DiatomError(
            f"{name} reads as {_NAMES[found]}, and the language is set to {_NAMES[language]}. "
            + _advice(found)
        )


def is_foreign(texts: Iterable[str], language: str, known: Iterable[str] = ()) -> np.ndarray:
    """Whether each text is in another language than `language`, by its words and its script.

    Names, jargon and typing mistakes are in no dictionary either, so a text is foreign only if
    few of its words are the language's own, and some are plainly another's.
    known: further words that count as its own, such as a corpus's vocabulary.
    """
    openings = [text[:_OPENING] for text in texts]
    if language not in _NAMES or not openings:
        return np.zeros(len(openings), bool)
    pieces = splitter_for(language, frozenset())(openings)
    forms = [form_of(piece) for piece in pieces.words]
    own_script = regex.compile(_ALPHABETS.get(language, r"\p{Latin}")).match
    dictionary, elsewhere, further = dictionary_of(language), _all_stop_words(), set(known)
    is_word = np.array([form[0].isalpha() for form in forms], bool)
    in_script = np.array([bool(own_script(form)) for form in forms], bool) & is_word
    listed = np.array([form in dictionary or form in further for form in forms], bool) & is_word
    telling = np.array([form in elsewhere for form in forms], bool) & is_word

    def count(chosen: np.ndarray) -> np.ndarray:
        return np.diff(np.append(0, np.cumsum(chosen[pieces.ids]))[pieces.offsets])

    n_words, n_own = count(is_word), count(listed)
    if language in _ALPHABETS:  # these languages borrow many names in Latin letters
        return count(in_script) < _OWN_SHARE * n_words / 2
    n_alien = count((is_word & ~in_script) | (telling & ~listed))
    few_own = n_own < _OWN_SHARE * n_words
    is_long = (n_words >= _ENOUGH_WORDS) & (len(dictionary) > _FULL_DICTIONARY)
    return (few_own & (n_alien > n_own / 2)) | (is_long & (n_own < _OWN_SHARE * n_words / 2))


@cache
def dictionary_of(language: str) -> frozenset[str]:
    lemmas = lemma_table(language)
    return stop_words(language).union(lemmas, lemmas.values())


@cache
def _all_stop_words() -> frozenset[str]:
    """Of every language. Short ones are also abbreviations, so they tell nothing."""
    return frozenset(word for code in _NAMES for word in stop_words(code) if len(word) > 2)


def _by_script(sample: str) -> str | None:
    """The language that most of the letters belong to, if its script tells."""
    if sample.isascii():
        return None
    letters = {code: len(regex.findall(script, sample)) for code, script in _SCRIPTS.items()}
    if letters["ja"] > _KANA * letters["zh"]:
        letters["ja"] += letters.pop("zh")
    likeliest = max(letters, key=letters.__getitem__)
    return likeliest if 2 * letters[likeliest] > sum(map(str.isalpha, sample)) else None


def _by_stop_words(sample: str, language: str) -> str:
    """`language`, unless another's stop words are twice as common."""
    pieces = Splitter("xx")([sample]).lists()[0]
    words = Counter(form for form in map(form_of, pieces) if form[0].isalpha())

    def share(code: str) -> float:
        return sum(words[word] for word in stop_words(code)) / max(words.total(), 1)

    likeliest = max(_NAMES, key=share)
    is_clear = len(words.keys() & stop_words(likeliest)) >= _FEWEST
    is_clear &= share(likeliest) > max(_USUAL, 2 * share(language))
    return likeliest if is_clear else language


@cache
def stop_words(language: str) -> frozenset[str]:
    """spaCy's list, if it has one."""
    file = package_folder("spacy") / "lang" / language / "stop_words.py"
    listed = runpy.run_path(str(file))["STOP_WORDS"] if file.exists() else ()
    return frozenset(word.lower() for word in listed)


def lookup_data(language: str, name: str) -> dict[str, Any]:
    """One of spaCy's tables, such as lemma_lookup. It is empty if the language has none."""
    file = package_folder("spacy_lookups_data") / "data" / f"{language}_{name}.json.gz"
    return json.loads(gzip.decompress(file.read_bytes())) if file.exists() else {}


def lemma_table(language: str) -> dict[str, str]:
    """A lemma for each inflected form, chosen with no regard to its part of speech."""
    table = lookup_data(language, "lemma_lookup")
    return {form: lemma if isinstance(lemma, str) else lemma[0] for form, lemma in table.items()}


@cache
def package_folder(package: str) -> Path:
    """Where a package keeps its files, found without importing it."""
    found = find_spec(package)
    if not (found and found.origin):
        raise ModuleNotFoundError(f"Reading text needs the package {package}.", name=package)
    return Path(found.origin).parent


def _advice(code: str) -> str:
    return f'Set the option language to {code}: --language {code}, or in Python language="{code}"'
