"""Which forms count as one word, learnt from how the reviews use them.

A table of lemmas cannot see that feed is not the past of fee, or that casa is a house. So a form
joins another word only if it is a regular inflection of it, and the reviews do not treat it as a
word of its own. In doubt a form stays as it is, which costs little.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from diatom.corpus import english
from diatom.corpus.language import lemma_table
from diatom.corpus.text import word_set
from diatom.corpus.usage import Usage

_COMMONEST = 5000  # words whose other forms are learnt even if no training text has them
_RARER = 10  # a word this many times rarer than a form is not what the form's writers meant
_RARER_IF_AMBIGUOUS = 3  # the same, for a regular form that is also a word of its own
_ENOUGH_USES = 10  # to judge how a form is used
_OWN_SHARE = 0.12  # of a form's uses: after _MODIFIERS this often, it is a noun or an adjective
_MODIFIERS = word_set(
    "a an the my your his its our their no very so too quite pretty rather extremely bit most more"
)
_ENDINGS = ("s", "ed", "ing", "er", "est")
_VOWELS = "aeiouyаеиоуыэюяьй"
_KOREAN_PARTICLES = word_set(
    "은 는 이 가 을 를 의 에 도 만 과 와 로 으로 에서 에게 보다 까지 부터 처럼"
)


def learn_lemmas(usage: Usage, language: str, stop: frozenset[str]) -> dict[str, str]:
    """The word that each form joins. Forms that stay as they are are left out."""
    counts = Counter({form: n for form, n in usage.counts.items() if form.isalpha()})
    common = {form for form, _ in sorted(counts.items(), key=_by_use)[:_COMMONEST]}
    if language == "en":
        merged = _English(usage).merges(counts, common | stop)
    else:
        merged = _korean(counts) if language == "ko" else _from_table(language, counts, common)
    merged = {form: word for form, word in merged.items() if form not in stop}
    # Thought may join think, but thoughts does not follow it there.
    return {form: word for form, word in sorted(merged.items()) if word not in merged}


def _by_use(entry: tuple[str, int]) -> tuple[int, str]:
    return -entry[1], entry[0]


class _English:
    def __init__(self, usage: Usage) -> None:
        self.words, self.counts, self.names = english.dictionary(), usage.counts, usage.names
        self.modified = usage.counts_after(_MODIFIERS)

    def merges(self, used: Iterable[str], common: set[str]) -> dict[str, str]:
        regular = (f for base in common for e in _ENDINGS for f in english.inflections(base, e))
        irregular = (f for f, bases in self.words.irregular.items() if bases[0] in common)
        forms = {*used, *irregular, *self.words.inflected.intersection(regular)}
        return {form: word for form in forms if (word := self._word(form))}

    def _word(self, form: str) -> str | None:
        ending = next(filter(form.endswith, _ENDINGS), "") if form.endswith(_ENDINGS) else ""
        if not ending and form not in self.words.irregular:
            return None
        bases = [b for b in english.bases(form, ending) if self._takes(b, form, ending)]
        is_regular = bool(bases)
        bases += [b for b in self.words.irregular.get(form, ()) if b not in bases]
        if not bases or form in bases:
            return None
        bases = [base for base in bases if base in self.words] or bases
        word, *others = sorted(bases, key=lambda base: -self.counts[base])
        if others and self.counts[others[0]] * _RARER > self.counts[word] > 0:
            return None  # lives, from life or from live
        if form in self.names and (word not in self.names or form not in self.words.inflected):
            return None
        return None if self._is_own(form, word, ending if is_regular else "") else word

    def _takes(self, base: str, form: str, ending: str) -> bool:
        """Whether `base` is a word that can have this ending."""
        words = self.words
        if ending in ("er", "est"):
            is_own = form in words.nouns or form in words.adverbs  # number, later
            return form in words.inflected and base in words.adjectives and not is_own
        if form in words.verbs or base in english.MODALS:  # feed, willing
            return False
        if form in words.inflected and (
            base in words.verbs or (ending == "s" and base in words.nouns)
        ):
            return True
        # Words that are newer than the dictionary, such as apps and texted, need the reviews' word.
        is_used = self.counts[base] >= max(2, self.counts[form] / _RARER)
        return is_used and len(base) > 2 and form not in words

    def _is_own(self, form: str, word: str, ending: str) -> bool:
        """Whether `form` is meant as a word of its own, as boring, ending, tired and ground are."""
        if ending in ("s", "er", "est") or form not in self.words:
            return False
        uses = self.counts[form]
        is_modified = self.modified[form] > _OWN_SHARE * uses
        is_commoner = uses > (_RARER_IF_AMBIGUOUS if ending else 1) * self.counts[word]
        if ending == "ed":  # nearly always the verb's meaning, even as an adjective
            return is_modified or (is_commoner and self.counts[word] > 0)
        return uses < _ENOUGH_USES or is_modified or is_commoner


def _from_table(language: str, counts: Counter[str], common: set[str]) -> dict[str, str]:
    """Forms that add an ending to a word that the reviews use, if the table relates the two."""
    lemmas_of, lemmas = _table(language)
    merged = {}
    unused = (form for form, words in lemmas_of.items() if not common.isdisjoint(words))
    for form in {*counts, *unused} & lemmas_of.keys() - lemmas:
        words = [word for word in lemmas_of[form] if counts[word] and _inflects(word, form)]
        # The table gives casas and casa one lemma, casar. The reviews show which is the singular.
        singular = form.removesuffix("s")
        if singular != form and not set(lemmas_of.get(singular, ())).isdisjoint(lemmas_of[form]):
            words = words or [singular]
        if len(words) == 1 and counts[words[0]] * _RARER >= max(counts[form], 1):
            merged[form] = words[0]
    return merged


@lru_cache(maxsize=1)
def _table(language: str) -> tuple[dict[str, tuple[str, ...]], set[str]]:
    """In lower case, the lemmas of each form, and all the lemmas."""
    lemmas_of: dict[str, tuple[str, ...]] = {}
    for form, lemma in lemma_table(language).items():
        form, lemma = form.lower(), lemma.lower()
        if lemma not in (known := lemmas_of.get(form, ())):
            lemmas_of[form] = (*known, lemma)
    return lemmas_of, {lemma for words in lemmas_of.values() for lemma in words}


def _inflects(word: str, form: str) -> bool:
    """Whether `form` is `word` with an ending added, or with another in place of its last vowel.

    That takes in plurals and cases. It leaves out most verbs, whose forms are so often nouns, and
    pairs in o and a, which are so often two things: porto and porta.
    """
    word, form = _unaccented(word), _unaccented(form)
    if form.startswith(word):
        return form != word
    is_gender = word[-1] + form[len(word) - 1 : len(word)] in ("oa", "ao")
    return word[-1] in _VOWELS and len(word) > 3 and form.startswith(word[:-1]) and not is_gender


def _unaccented(word: str) -> str:
    return "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)


def _korean(counts: Counter[str]) -> dict[str, str]:
    """A noun with a particle joins the noun, if the reviews have it bare or with another."""
    particles = defaultdict(set)
    for form in counts:
        for cut in range(max(2, len(form) - 2), len(form) + 1):  # one syllable is too ambiguous
            if form[cut:] in _KOREAN_PARTICLES or cut == len(form):
                particles[form[:cut]].add(form[cut:])
    nouns = sorted((noun for noun, seen in particles.items() if len(seen) > 1), key=len)[::-1]
    return {noun + end: noun for noun in nouns for end in particles[noun] if end}
