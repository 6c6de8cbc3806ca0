"""The aspects that a user asks for, checked, and their seed words as terms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import Tokenizer
from diatom.corpus.language import stop_words
from diatom.corpus.phrases import JOINER
from diatom.errors import DiatomError

OTHER, OVERALL = "other", "overall"
Seeds = Mapping[str, Sequence[str]]


def is_overall(aspect: str) -> bool:
    """Whether a list of seeds designates `aspect` for verdicts on the item as a whole."""
    return aspect.lower() in (OVERALL, "general")


def find_overall(names: Iterable[str]) -> str:
    """Return the one of `names` that is designated for verdicts on the whole item, or ""."""
    return min(filter(is_overall, names), key=lambda name: name.lower() != OVERALL, default="")


def takes_aspects(model_class: Any) -> Any:
    """Lets a model be given `aspects=`. It keeps them as `given_aspects`, since `aspects()` is the
    method that shows what was learnt."""
    plain = model_class.__init__

    @wraps(plain)
    def init(self: Any, aspects: Any = None, **settings: Any) -> None:
        plain(self, **settings | ({} if aspects is None else {"given_aspects": aspects}))

    model_class.__init__ = init
    model_class._parameter_names = {"given_aspects": "aspects"}
    return model_class


def checked(given: Any) -> dict[str, list[str]] | int | None:
    """Seed words by aspect, or else the number of aspects, or None.

    A string lists seed words with commas, and a name alone is its own seed.
    """
    if given is None or (type(given) is int and given > 0):
        return given
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        given = dict.fromkeys(given)
    if not isinstance(given, Mapping) or not given:
        raise DiatomError(
            'aspects takes seed words by name, as in {"price": ["price", "cheap"]}, '
            f"or their number, and not {given!r}."
        )
    seeds: dict[str, list[str]] = {}
    for name, words in given.items():
        name, words = str(name).strip(), words.split(",") if isinstance(words, str) else words
        if not name or name.lower() in (OTHER, *map(str.lower, seeds)):
            raise DiatomError(
                f"An aspect cannot be called {name!r}. Give each a name of its own; {OTHER!r} is "
                "kept for the opinions that fit none."
            )
        if words is not None and not isinstance(words, list | tuple | set | np.ndarray | pd.Series):
            raise DiatomError(f"The aspect {name!r} takes a list of words, not {words!r}.")
        listed = sorted(words) if isinstance(words, set) else [] if words is None else words
        seeds[name] = [word for w in listed if pd.notna(w) and (word := str(w).strip())] or [name]
    return seeds


def seed_terms(seeds: Seeds, tokenizer: Tokenizer) -> tuple[Tokenizer, dict[str, list[str]]]:
    """`tokenizer`, made to find every seed, and the terms of each aspect.

    A seed of two words becomes one phrase, so "room service" makes no seed of "room".
    """
    split = [re.split(r"[\s-]+", seed.lower()) for listed in seeds.values() for seed in listed]
    tokenizer = _keeping(tokenizer, {word for words in split if len(words) <= 2 for word in words})
    pairs = [tokenizer(words).lists() for words in split if len(words) == 2]
    phrases = [JOINER.join(a + b) for a, b in pairs if len(a) == len(b) == 1]
    known = tuple(dict.fromkeys([*phrases, *tokenizer.lexicon.phrases]))
    tokenizer = replace(tokenizer, lexicon=replace(tokenizer.lexicon, phrases=known))
    found = {name: tokenizer(listed).lists() for name, listed in seeds.items()}
    whole = {terms[0] for listed in found.values() for terms in listed if len(terms) == 1}
    chosen = {}
    for name, listed in found.items():
        # A part of a longer seed gives way to an aspect that has it as a seed.
        terms = [t for parts in listed for t in parts if len(parts) == 1 or t not in whole]
        if not terms:
            raise DiatomError(f"The aspect {name!r} has no usable seed word. Give it a few nouns.")
        chosen[name] = list(dict.fromkeys(terms))
    return tokenizer, chosen


def _keeping(tokenizer: Tokenizer, words: set[str]) -> Tokenizer:
    """`tokenizer`, with any stop word among `words`, such as "back" or "call", let through."""
    listed = tokenizer.stop_words
    stop = set(stop_words(tokenizer.language) if listed is True else listed or ())
    stop |= set(tokenizer.extra_stop_words)
    if not stop & words:
        return tokenizer
    return replace(tokenizer, stop_words=sorted(stop - words), extra_stop_words=())
