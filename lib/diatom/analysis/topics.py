"""A model's topics as tables: their tone, the leading ones, and their places on a map."""

import copy

import numpy as np
import pandas as pd

from diatom.analysis import names
from diatom.corpus import Corpus
from diatom.models import TopicModel
from diatom.models.base import training_rows

#: A topic whose polarity is nearer to 0 than this is used alike by fans and critics.
MIXED = 0.15
_ROUNDING = 1e-3  # how far a mean share may differ between machines
_SMALLEST_TSNE = 6  # fewer topics have too few neighbours for it


def is_fitted_on(model: TopicModel, corpus: Corpus) -> bool:
    """Whether `corpus` is the one that `model` learnt from.

    A model saved in format version 1 has no fingerprint. What it measured on its training reviews
    is measured again instead, which tells other texts, labels and splits.
    """
    if model.fitted_on_:
        return model.fitted_on_ == corpus.fingerprint
    trained = set(corpus.label_ids[training_rows(corpus)].tolist())
    classes = [name for at, name in enumerate(corpus.classes) if at in trained]
    valence = {name: corpus.valence[name] for name in classes if len(classes) > 1}
    if (model.vocabulary_, model.valence_) != (corpus.vocabulary, valence):
        return False
    (again := copy.copy(model))._describe(corpus)
    return np.allclose(again.word_frequency_, model.word_frequency_) and np.allclose(
        [again.prevalence_, again.polarity_],
        [model.prevalence_, model.polarity_],
        atol=_ROUNDING,
        equal_nan=True,
    )


def describe(topics: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """`model.topics()` or `Scorer.topics(model)`, with each topic's tone and name."""
    polarity = topics["polarity"]
    cases = [polarity >= MIXED, polarity <= -MIXED, polarity.notna()]
    tone = np.select(cases, ["positive", "negative", "mixed"], "")
    return topics.assign(tone=tone, name=names.automatic(topics, corpus))


def leading(topics: pd.DataFrame, number: int = 5) -> dict[str, pd.DataFrame]:
    """The most used of the scored and described `topics`: positive, negative, mixed and plot.

    A kind with no topic is left out. Where topics have no tone, the kinds are opinion and plot.
    """
    opinion, plot = (topics[topics["block"] == block] for block in ("opinion", "plot"))
    tones = {"positive": "positive", "negative": "negative", "mixed": "mixed", "opinion": ""}
    kinds = {kind: opinion[opinion["tone"] == tone] for kind, tone in tones.items()}

    def best(kind: str, part: pd.DataFrame) -> pd.DataFrame:
        # A common topic that barely leans says less about liking than a rarer one that leans hard.
        coherence = part["npmi_held_out"].fillna(0).rank(pct=True)
        merit = part["polarity"] ** 2 if kind in ("positive", "negative") else coherence
        return part.iloc[
            np.lexsort((-part["prevalence"] * merit, part["flags"].map(bool)))[:number]
        ]

    return {kind: best(kind, part) for kind, part in (kinds | {"plot": plot}).items() if len(part)}


def positions(model: TopicModel) -> np.ndarray:
    """Topics by two coordinates from 0 to 1: t-SNE on the words that set each topic apart."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    roots = np.sqrt(model.topic_words_.astype(float))
    apart = roots - roots.mean(axis=0)
    apart /= np.maximum(np.linalg.norm(apart, axis=1, keepdims=True), 1e-12)
    if min(apart.shape) < 2 or not apart.any():
        return np.column_stack([np.linspace(0, 1, len(apart)), np.full(len(apart), 0.5)])
    if len(apart) >= _SMALLEST_TSNE:
        tsne = TSNE(perplexity=min(10, len(apart) / 3), method="exact", random_state=0)
        apart = tsne.fit_transform(apart)
    points = PCA(2).fit_transform(apart)  # lays the map's longest side flat
    scaled = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    # The gaps that t-SNE leaves mean little, and would crowd the dots into corners.
    ranks = points.argsort(axis=0).argsort(axis=0) / (len(points) - 1)
    return 0.7 * ranks + 0.3 * scaled


def document_table(model: TopicModel, corpus: Corpus, shares: pd.DataFrame) -> pd.DataFrame:
    """The rows of documents.csv: a review's ids and labels, its main topics and its shares."""
    table = corpus.reviews.drop(columns="text")
    guesses = {"predicted": model.predict(corpus)} if model.valence_ else {}
    for block in dict.fromkeys(model.blocks_):
        guesses[f"main_{block}"] = shares.loc[:, np.array(model.blocks_) == block].idxmax(axis=1)
    return pd.concat([table, pd.DataFrame(guesses).mask(table["empty"], axis=0), shares], axis=1)
