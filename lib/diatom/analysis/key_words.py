"""The words that set an item apart from the others."""

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.corpus import Corpus
from diatom.corpus.arrays import membership

_WORDS = 8
_TELLING = 1.0  # a word with a lower score is here about as often as anywhere
_FLOOR = 0.3  # added to an expected count, which keeps the rarest words from always winning


def by_item(
    used: sparse.csr_array, words: list[str], items: np.ndarray, corpus: Corpus, titles: pd.Series
) -> pd.Series:
    """For each item number in `titles`, the words that more of its reviews use than chance would.

    used: reviews by `words`. items: each of those reviews' item. A word counts once in a review,
    so that one reviewer's obsession is not a finding, and the words of a title are left out.
    """
    counts = membership(titles.index.get_indexer(items), len(titles)) @ used.sign()
    place, word, seen = sparse.find(counts)
    everywhere = used.sign().sum(axis=0)
    expected = counts.sum(axis=1)[place] * everywhere[word] / max(everywhere.sum(), 1)
    score = seen * np.log(seen / (expected + _FLOOR)) - seen + expected  # Dunning's log-likelihood
    table = pd.DataFrame({"place": place, "word": word, "score": score})
    table = table[(seen >= 2) & (seen > expected) & (score > _TELLING)]
    table = table.sort_values("score", ascending=False, kind="stable")
    in_title = list(map(set, corpus.tokenize(titles)))
    found: list[list[str]] = [[] for _ in titles]
    for at, number in table.groupby("place").head(2 * _WORDS)[["place", "word"]].to_numpy():
        if words[number] not in in_title[at] and len(found[at]) < _WORDS:
            found[at].append(corpus.spelling(words[number]))
    return pd.Series(found, titles.index, object)
