"""The VALTA paper's scores: sentence aspects, coherence within a text, and genre discovery."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from diatom.corpus.arrays import macro_f1
from diatom.metrics.topics import Topics, word_lists
from diatom.metrics.windows import Reference

__all__ = ["genre_discovery", "macro_f1", "mapped_labels", "text_npmi"]

_WHOLE_TEXT = 2**30  # a window longer than any text


def mapped_labels(dev_aspects: ArrayLike, dev_labels: ArrayLike, aspects: ArrayLike) -> np.ndarray:
    """A label for each of `aspects`: its commonest among the dev sentences.

    Several aspects may take one label. A tie, and an aspect that no dev sentence has, go to the
    label that is commonest overall.
    """
    labels = np.asarray(dev_labels, object)
    table = pd.crosstab(np.asarray(dev_aspects), labels)
    table = table[table.sum().sort_values(ascending=False, kind="stable").index]
    return table.reindex(np.asarray(aspects), fill_value=0).idxmax(axis=1).to_numpy(object)


def text_npmi(topics: Topics, texts: Reference) -> np.ndarray:
    """For each topic, the mean NPMI of its pairs of words, which co-occur if one text has both."""
    matrices = (texts.npmi(words, _WHOLE_TEXT) for words in word_lists(topics))
    return np.array([m[np.triu_indices(len(m), 1)].mean() if len(m) > 1 else 0 for m in matrices])


def genre_discovery(shares: ArrayLike, genres: ArrayLike) -> tuple[np.ndarray, float]:
    """Whether each item's nearest neighbour has its genre, and the normalised mutual information
    between the genres and as many Ward clusters.

    Items are compared by the cosine of their centred square-rooted `shares`.
    """
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.metrics import normalized_mutual_info_score
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    roots, genres = np.sqrt(np.asarray(shares, float)), np.asarray(genres, object)
    points = normalize(roots - roots.mean(axis=0))
    nearest = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]
    clusters = AgglomerativeClustering(len(set(genres))).fit_predict(points)
    return genres[nearest] == genres, float(normalized_mutual_info_score(genres, clusters))
