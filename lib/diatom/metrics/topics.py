"""Scores that compare topics' word lists with each other, or with labelled sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from diatom.errors import DiatomError

type Topics = Iterable[Sequence[str]] | pd.DataFrame


def word_lists(topics: Topics) -> list[list[str]]:
    """The words of each topic, from the table of `model.topics()`, or from lists of words or of
    (word, weight) pairs."""
    lists = list(topics["words"] if isinstance(topics, pd.DataFrame) else topics)
    if any(
        isinstance(words, str) or not isinstance(words, Sized) or not len(words) for words in lists
    ):
        raise DiatomError("Give each topic as a list of one or more words.")
    return [[_word(entry) for entry in words] for words in lists]


def _word(entry: Any) -> str:
    match entry:
        case str(word) | (str(word), Real()) | (Real(), str(word)):
            return word
    raise DiatomError(f"A topic lists words, or (word, weight) pairs, and not {entry!r:.60}.")


def tokenised(texts: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
    """`texts` as they are, unless one is a string, which would be read letter by letter."""
    for text in texts:
        if isinstance(text, str) or not isinstance(text, Iterable):
            raise DiatomError(
                f"Give each text as a list of tokens, and not as {text!r:.40}. Use corpus.tokens, "
                "or corpus.tokenize(texts)."
            )
        yield text if isinstance(text, Sized) else list(text)


def uniqueness(topics: Topics) -> np.ndarray:
    """For each topic, the mean over its words of 1 / the number of topics that list the word."""
    lists = word_lists(topics)
    listed = Counter(word for words in lists for word in set(words))
    return np.array([np.mean([1 / listed[word] for word in words]) for words in lists])


def stability(topics: Topics, other_fits: Iterable[Topics]) -> np.ndarray:
    """For each topic, the share of its words in its closest topic of another fit, on average."""
    ours = [set(words) for words in word_lists(topics)]
    closest = [
        [max(len(words.intersection(other)) for other in fit) / len(words) for words in ours]
        for fit in map(word_lists, other_fits)
    ]
    if not closest:
        raise DiatomError("Stability needs the topics of at least one other fit.")
    return np.mean(closest, axis=0)


def plot_log_odds(
    topics: Topics,
    plot_sentences: Iterable[Sequence[str]],
    opinion_sentences: Iterable[Sequence[str]],
) -> np.ndarray:
    """For each topic, its words' mean log-odds in plot sentences against opinion sentences.

    Above 0 it is nearer to plot. Counts get 1 added, and a word in neither kind counts as 0.
    """
    plot, opinion = (
        Counter(word for tokens in tokenised(sentences) for word in tokens)
        for sentences in (plot_sentences, opinion_sentences)
    )
    seen = plot.keys() | opinion.keys()
    balance = np.log((opinion.total() + len(seen)) / (plot.total() + len(seen)))

    def log_odds(word: str) -> float:
        return np.log((plot[word] + 1) / (opinion[word] + 1)) + balance if word in seen else 0.0

    return np.array([np.mean([log_odds(word) for word in words]) for words in word_lists(topics)])
