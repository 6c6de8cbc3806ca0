"""Short names for topics: automatic ones, and which topic of a fit an earlier name is for."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

import pandas as pd

from diatom.analysis.examples import everyday_words
from diatom.corpus import Corpus

_PARTS = 3  # the words or phrases in a name
_PHRASE = 0.25  # two words are a phrase if this share of the rarer one's uses is in it
_SAME_TOPIC = 0.7  # the share of words that a topic must keep for its name to carry over
_REVIEWS_READ, _OPENING, _FORMS_READ = 5000, 2000, 15_000  # enough to see how words are written


def automatic(topics: pd.DataFrame, corpus: Corpus) -> pd.Series:
    """A distinct name for each topic, from its leading words: "Special effects, budget, cheap"."""
    spelt, phrases = _as_written(corpus)
    everyday = everyday_words(corpus)
    names: list[str] = []
    for topic, words in zip(topics["topic"], topics["words"], strict=True):
        left, parts = sorted(words, key=everyday.__contains__), []
        while left:
            word = left.pop(0)
            pairs = (pair for other in left for pair in [(word, other), (other, word)])
            pair = next((pair for pair in pairs if pair in phrases), None)
            parts.append(phrases[pair] if pair else spelt.get(word) or corpus.spelling(word))
            left = [other for other in left if other not in (pair or ())]
        parts[0] = parts[0][0].upper() + parts[0][1:]
        choices = (", ".join(parts[:size]) for size in (_PARTS, _PARTS + 1))
        names.append(next((c for c in choices if c not in names), f"{parts[0]} ({topic})"))
    return pd.Series(names, topics.index)


def same_topic(words: Collection[str], number: str, topics: pd.DataFrame) -> str | None:
    """Which of `topics` is the one that had these `words` in another fit, if any is.

    Its `number` there, such as plot_2, only settles a tie: each fit numbers its topics anew.
    """
    shared, _, topic = max(
        (len(set(words) & set(theirs)), topic == number, topic)
        for topic, theirs in zip(topics["topic"], topics["words"], strict=True)
    )
    return topic if shared >= _SAME_TOPIC * len(set(words)) else None


def _as_written(corpus: Corpus) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    """How the reviews most often write each vocabulary word, and each pair that is a phrase."""
    texts = corpus.reviews["text"].sample(min(len(corpus), _REVIEWS_READ), random_state=0)
    forms = re.findall(r"\w+(?:-\w+)*|[.,;:!?]", " . ".join(text[:_OPENING] for text in texts))
    form_uses, vocabulary = Counter(forms), set(corpus.vocabulary)
    common = [form for form, n in form_uses.most_common(_FORMS_READ)]
    word_of = {
        form: words[0]
        for form, words in zip(common, corpus.tokenize(common), strict=True)
        if len(words) == 1 and words[0] in vocabulary
    }
    spelt: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for form, word in word_of.items():
        spelt.setdefault(word, form)
        uses[word] += form_uses[form]
    phrases: dict[tuple[str, str], str] = {}
    adjacent = Counter((a, b) for a, b in pairwise(forms) if a in word_of and b in word_of)
    for (a, b), n in adjacent.most_common():
        if n >= max(3, _PHRASE * min(uses[word_of[a]], uses[word_of[b]])):
            phrases.setdefault((word_of[a], word_of[b]), f"{a} {b}")
    return spelt, phrases
