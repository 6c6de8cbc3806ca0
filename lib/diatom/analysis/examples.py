"""What in the reviews shows a topic: its sentences and its reviews."""

import numpy as np
import pandas as pd

from diatom.analysis.wording import excerpt
from diatom.corpus import Corpus
from diatom.models import TopicModel

QUOTABLE = (35, 240)  # the lengths, in characters, of a sentence that can stand alone
READABLE = (300, 1400)  # and of a review that can be shown whole
_EXAMPLE = 700  # characters: enough to describe and to judge, and few enough to take in
_MORE_WORDS = 30  # the words of a topic that show it in a sentence
_CANDIDATES = 40  # the reviews of a topic whose sentences are read
_EVERYDAY = 0.4  # a word in this share of the reviews, such as film, tells nothing
_PRIOR_WORDS = 10  # a share counts in full only in a review much longer than this


def item_titles(corpus: Corpus) -> pd.Series:
    """Each item's title, by id and in the order of `corpus.item_ids`.

    It is the item's name in the reviews, or else its plot's title, or else its id. Where several
    items have one title, each gets its id as well: "Hamlet (tt0116477)".
    """
    reviews = corpus.reviews.reindex(columns=["item_id", "item_name"]).astype(object)
    ids = pd.Series(reviews["item_id"].dropna().unique(), dtype=object)
    names = reviews.value_counts().reset_index().drop_duplicates("item_id").set_index("item_id")
    plots = corpus.plots.dropna(subset=["item_id", "title"]).set_index("item_id")
    titles = pd.concat([names["item_name"], plots["title"], ids.set_axis(ids)])
    titles = titles[~titles.index.duplicated()].reindex(ids).astype(object)
    is_shared = titles.str.casefold().duplicated(keep=False) & (titles != titles.index)
    return titles.mask(is_shared, titles + " (" + titles.index + ")").rename_axis(None)


def everyday_words(corpus: Corpus) -> set[str]:
    reviews_with = np.bincount(corpus.counts.indices, minlength=len(corpus.vocabulary))
    return {corpus.vocabulary[at] for at in np.flatnonzero(reviews_with > _EVERYDAY * len(corpus))}


def as_written(topics: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """`topics` for a page: each term in `words` is spelt as the reviews write it."""
    return topics.assign(words=[list(map(corpus.spelling, terms)) for terms in topics["words"]])


def example_row(corpus: Corpus) -> int:
    """The position of a review to follow through a model.

    Of the short ones, with a label and a plot if any has them, it has the most different words.
    """
    excess = (corpus.reviews["text"].str.len() - _EXAMPLE).clip(lower=0)
    faults = corpus.plot_ids < 0, corpus.label_ids < 0, corpus.foreign, corpus.reviews["empty"]
    return int(np.lexsort((-np.diff(corpus.counts.indptr), excess, *faults))[0])


def top_rows(corpus: Corpus, shares: pd.DataFrame, number: int) -> dict[str, np.ndarray]:
    """For each topic, the rows of the reviews that use it most, with very short ones held back."""
    lengths = corpus.counts.sum(axis=1)
    trust = lengths / (lengths + _PRIOR_WORDS)
    usable = lengths > 0
    return {topic: (shares[topic] * trust)[usable].nlargest(number).index for topic in shares}


def top_reviews(corpus: Corpus, shares: pd.DataFrame, number: int = 3) -> pd.DataFrame:
    """Rows of topic, review_id, title, label, share and the review's opening."""
    titles = np.append(item_titles(corpus), "")
    labels = np.array([*corpus.classes, ""])
    found = []
    for topic, rows in top_rows(corpus, shares, 3 * number).items():
        reviews = corpus.reviews.iloc[rows].drop_duplicates("text").head(number)
        found += [
            {
                "topic": topic,
                "review_id": review.review_id,
                "title": titles[corpus.item_ids[review.Index]],
                "label": labels[corpus.label_ids[review.Index]],
                "share": shares.at[review.Index, topic],
                "text": excerpt(review.text, 420),
            }
            for review in reviews.itertuples()
        ]
    return pd.DataFrame(found)


def typical_sentences(
    model: TopicModel, corpus: Corpus, shares: pd.DataFrame, number: int = 3
) -> pd.Series:
    """For each topic, the sentences of its top reviews that are densest in its leading words."""
    candidates = top_rows(corpus, shares, _CANDIDATES)
    sentences = corpus.sentences(np.unique(np.concatenate(list(candidates.values()))))
    sentences = sentences.drop_duplicates("sentence")
    sentences = sentences[sentences["sentence"].str.len().between(*QUOTABLE)]
    tokens = corpus.tokenizer(sentences["sentence"])
    present = tokens.counts(corpus.vocabulary).sign().tocsc()
    damping = np.sqrt(np.diff(tokens.offsets) + 8)
    position, found = pd.Index(corpus.vocabulary), {}
    for topic, words in model.topics(_MORE_WORDS)[["topic", "words"]].to_numpy():
        weights = 1 / np.log2(np.arange(len(words)) + 4)
        scored = sentences.assign(score=present[:, position.get_indexer(words)] @ weights / damping)
        scored = scored[(scored["score"] > 0) & scored["row"].isin(candidates[topic])]
        best = scored.sort_values("score", ascending=False, kind="stable").drop_duplicates("row")
        found[topic] = [excerpt(text, QUOTABLE[1]) for text in best["sentence"][:number]]
    return pd.Series(found)
