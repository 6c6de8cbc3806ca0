"""What is known of English words: parts of speech, inflections, and fragments that say nothing."""

import re
from dataclasses import dataclass
from functools import cache

from diatom.corpus import language
from diatom.corpus.text import word_set

#: What spaCy's stop list leaves to its tokenizer or to a minimum length: contractions typed without
#: their apostrophe, parts of contractions and numbers, interjections and titles.
FRAGMENTS = word_set(
    """aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont
    wouldnt hes im ive shes thats theres theyre theyve weve whats youd youll youre youve gonna gotta
    wanna wo sha nt ll ve em ur ya st nd rd th pm ah aw eh er ha hi hm mm oh uh um yo mr mrs ms dr
    jr vs eg ie de la le el da di du en et un"""
)
#: The stop words that are also ordinary words, and so can be half of a phrase such as front desk.
PHRASE_STOP_WORDS = word_set("back bottom call front full name part show side top")
#: Verbs that take no ending.
MODALS = word_set("can may might must shall will")

_ONE_SHORT_SYLLABLE = re.compile(r"(?:[^aeiou]|qu)*[aeiouy][^aeiouwxy]")
_ENDS_IN_SHORT_VOWEL = re.compile(r"(?:[^aeiou]|qu)[aeiou][^aeiouwxy]$")
_CONSONANT_Y = re.compile(r"[^aeiou]y$")
_OPINION = 1.8  # of VADER's 4: where good, nice and great begin, and above special and clear


@dataclass(frozen=True)
class Dictionary:
    """WordNet's words by part of speech, and spaCy's list of forms that are inflections."""

    nouns: frozenset[str]
    verbs: frozenset[str]
    adjectives: frozenset[str]
    adverbs: frozenset[str]
    inflected: frozenset[str]
    irregular: dict[str, list[str]]

    def __contains__(self, word: str) -> bool:
        kinds = self.nouns, self.verbs, self.adjectives, self.adverbs
        return any(word in kind for kind in kinds)


@cache
def dictionary() -> Dictionary:
    index, exceptions = (language.lookup_data("en", f"lemma_{name}") for name in ("index", "exc"))
    # A Latin plural is seldom meant as one (media, data, opera), nor is worse meant as bad.
    plurals = {f: b for f, b in exceptions["noun"].items() if re.search("(ren|men|ves|ee.h?)$", f)}
    nouns, verbs, adjectives, adverbs = (
        frozenset(index[k]) for k in ("noun", "verb", "adj", "adv")
    )
    inflected = frozenset(language.lookup_data("en", "lemma_lookup"))
    return Dictionary(nouns, verbs, adjectives, adverbs, inflected, exceptions["verb"] | plurals)


@cache
def opinion_words() -> frozenset[str]:
    """Adjectives of plain praise or blame, from VADER's lexicon."""
    file = language.package_folder("vaderSentiment") / "vader_lexicon.txt"
    rows = (line.split("\t") for line in file.read_text("utf-8").splitlines())
    return dictionary().adjectives & {row[0] for row in rows if abs(float(row[1])) >= _OPINION}


def inflections(base: str, ending: str) -> list[str]:
    """The regular spellings of `base` with s, ed, ing, er or est."""
    if _CONSONANT_Y.search(base) and ending != "ing":
        return [base[:-1] + ("ies" if ending == "s" else f"i{ending}")]
    if ending == "s":
        hisses = base.endswith(("s", "x", "z", "ch", "sh"))
        return [f"{base}es"] if hisses else [f"{base}s", f"{base}es"][: 1 + base.endswith("o")]
    if ending == "ing" and base.endswith("ie"):
        return [f"{base[:-2]}ying"]
    if base.endswith("e"):
        return [base + ending if ending == "ing" and base.endswith("ee") else base[:-1] + ending]
    doubled = base + base[-1] + ending
    if _ONE_SHORT_SYLLABLE.fullmatch(base):
        return [doubled]
    return [base + ending, doubled] if _ENDS_IN_SHORT_VOWEL.search(base) else [base + ending]


def bases(form: str, ending: str) -> list[str]:
    """The strings of which `form` is a regular inflection, words or not, the likeliest first."""
    stem = form.removesuffix(ending)
    tried = [stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y", f"{stem[:-2]}y", f"{stem[:-1]}ie"]
    return [b for b in dict.fromkeys(tried) if len(b) > 1 and form in inflections(b, ending)]
