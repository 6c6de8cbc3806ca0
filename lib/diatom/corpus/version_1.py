"""The lemmas behind the terms of version 1 corpora and models, which stored only their rules."""

from typing import TYPE_CHECKING

from diatom.corpus.language import lemma_table
from diatom.corpus.terms import TermReader
from diatom.corpus.words import is_unspaced

if TYPE_CHECKING:
    from diatom.corpus.tokenizer import Tokenizer

# Version 1 followed spaCy's table, except for these English words.
_OWN_LEMMAS = """
    acting amazing amusing annoying appealing best better bit boring casting charming chilling
    compelling confusing convincing crew depressing dining disappointing disgusting disturbing
    dressing drunk editing embarrassing ending engaging entertaining evening exciting fascinating
    fried frightening gripping ground haunting interesting intriguing irritating lighting liver
    maria matter media number opening opera pacing parking rating redeeming refreshing rent rose
    satisfying seasoning setting shocking stranger stunning supporting surprising terrifying
    thrilling timing topping touching wedding willing worse worst writing
"""
_ENGLISH = {word: word for word in _OWN_LEMMAS.split()} | {"dying": "die", "putting": "put"}


def lemmas(rules: Tokenizer, terms: set[str]) -> dict[str, str]:
    """The table with which `rules` turn new text into version 1's `terms`."""
    merged = _merged(rules.language, terms, TermReader(rules).stop) if rules.lemmatize else {}
    cut = {"gonna": "gon"} if "gon" in terms else {}
    return {term: term for term in _unreachable(rules, sorted(terms))} | merged | cut


def _merged(language: str, terms: set[str], stop: frozenset[str]) -> dict[str, str]:
    """The forms that became one of `terms` or a stop word, and the terms that became another."""
    table = lemma_table(language) | (_ENGLISH if language == "en" else {})
    wanted = terms | stop
    return {
        form: lemma.lower()
        for form, lemma in table.items()
        if (lemma.lower() in wanted or form in terms)
        and form.lower() != lemma.lower()
        and form.lower() not in stop
        # A form with a capital counted only where there was none in lower case.
        and (form.islower() or form.lower() not in table)
    }


def _unreachable(rules: Tokenizer, terms: list[str]) -> list[str]:
    """The terms that today's rules would drop or cut otherwise, such as e-mail in German."""
    # Version 1 cut at these marks too, except by accident, so the parts are the terms to find.
    cut_at = {"'", "-"} if rules.language == "en" else {"'"}
    return [
        term
        for term, found in zip(terms, rules(terms).lists(), strict=True)
        if is_unspaced(term) or not found or (found != [term] and cut_at.isdisjoint(term))
    ]
