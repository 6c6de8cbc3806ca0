"""The distinct points within an aspect: clauses that say the same, named by one of them."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from diatom import progress
from diatom.analysis.wording import excerpt
from diatom.corpus import Tokenizer
from diatom.corpus.arrays import inverse_document_frequency, membership, tf_idf, unit_rows
from diatom.models.opinions.readers import Reader

_MOST_POINTS = 8  # of one aspect and sign
_MOST_CROWDS = 20  # of clauses that are looked at, since several may make one point
_FEWEST = 3  # reviews that make a point
_COMPARED = 2500  # clauses that are compared with each other; the rest join the nearest crowd
# This much of an aspect's mean vector is taken from each of its clauses. With all of it left in,
# "the room was small" and "the room was dirty" are alike for being about the room.
_SHARED = 0.8
_NEAR, _BELONGS = 0.45, 0.5  # the cosines from which clauses are neighbours, and in a crowd
_SAME = 0.82  # and from which two crowds are one point, with what they share left in
_NAME_WORDS = (3, 9)  # a clause of this length reads as a heading
_WORD_COST = 0.012  # in cosine, for each word outside that range, and for each emoji
_TRUST = 0.15  # in cosine, for a clause's trust, so that a misread one names nothing
_PART = 10_000  # clauses encoded at a time, which bounds the scratch arrays
_LONGEST_NAME = 90  # characters
_EMOJI = regex.compile(r"\p{So}")
_LEAD_IN = re.compile(
    r"(?i)^(?:\W|\d+[.)]\s|(?:and|but|also|however|plus|although|though|except|even though)\b)+"
)


def find(opinions: pd.DataFrame, tokenizer: Tokenizer, reader: Reader | None) -> pd.Series:
    """The name of each opinion's point, or "".

    opinions: row, clause, aspect, polarity, and trust as in `Opinions.trust`.
    """
    found = pd.Series("", opinions.index, str)
    if opinions.empty:
        return found
    with progress.bar("Grouping", len(opinions), "opinion") as bar:
        for places in opinions.groupby(["aspect", "polarity"]).indices.values():
            said = opinions.iloc[places]
            whole, apart = _vectors(said["clause"].tolist(), tokenizer, reader, bar.update)
            for members in _points(whole, apart):
                if said["row"].iloc[members].nunique() >= _FEWEST:
                    likeness = apart[members] @ unit_rows(apart[members].sum(axis=0)[None])[0]
                    merit = likeness + _TRUST * said["trust"].to_numpy()[members]
                    found.iloc[places[members]] = _name(said["clause"].iloc[members], merit)
    return found


def _vectors(
    clauses: list[str], tokenizer: Tokenizer, reader: Reader | None, done: Callable[[int], Any]
) -> tuple[Any, Any]:
    """The vectors of one aspect's clauses, with and without what all of them share."""
    if not (reader and reader.encoder):
        tokens = tokenizer(clauses)
        counts = tokens.counts(tokens.words)
        done(len(clauses))
        return (tf_idf(counts, inverse_document_frequency(counts)),) * 2
    whole = np.empty((len(clauses), reader.meaning([]).shape[1]), np.float32)
    parts = [slice(first, first + _PART) for first in range(0, len(clauses), _PART)]
    for part in parts:
        whole[part] = reader.meaning(clauses[part])
        done(len(whole[part]))
    apart = whole - _SHARED * whole.mean(axis=0)
    for part in parts:
        apart[part] = unit_rows(apart[part])
    return whole, apart


def _points(whole: Any, apart: Any) -> list[np.ndarray]:
    """The clauses of each point, from their vectors with and without what all of them share."""
    if not len(centres := _centres(apart)):
        return []
    likeness = apart @ centres.T
    crowd = np.where(likeness.max(axis=1) >= _BELONGS, likeness.argmax(axis=1), -1)
    sums = membership(crowd, len(centres)) @ whole
    middles = unit_rows(sums.toarray() if sparse.issparse(sums) else sums)
    point = np.arange(len(centres))
    for at in range(1, len(centres)):  # a crowd joins the first point that it repeats
        repeats = (middles[:at] @ middles[at] >= _SAME) & (point[:at] == np.arange(at))
        point[at] = repeats.argmax() if repeats.any() else at
    members = [np.flatnonzero(np.isin(crowd, np.flatnonzero(point == p))) for p in np.unique(point)]
    return sorted(members, key=len, reverse=True)[:_MOST_POINTS]


def _centres(vectors: Any) -> np.ndarray:
    """The middles of the densest crowds of `vectors`, the densest first."""
    some = vectors[np.random.default_rng(0).permutation(vectors.shape[0])[:_COMPARED]]
    neighbours = some @ some.T >= _NEAR
    neighbours = neighbours.toarray() if sparse.issparse(neighbours) else neighbours
    free, centres = np.ones(some.shape[0], bool), []
    for _ in range(_MOST_CROWDS):
        crowds = np.count_nonzero(neighbours & free, axis=1) * free
        if crowds.max() < _FEWEST:
            break
        members = neighbours[crowds.argmax()] & free
        centres.append(unit_rows((members.astype(np.float32) @ some)[None])[0])
        free &= ~members & (some @ centres[-1] < _BELONGS)
    return np.array(centres)


def _name(clauses: pd.Series, merit: np.ndarray) -> str:
    """A short clause of high merit, without the word that tied it to the clause before."""
    words = clauses.str.count(r"\S+").to_numpy()
    emoji = clauses.map(lambda clause: len(_EMOJI.findall(clause))).to_numpy()
    best = clauses.iloc[
        (merit - _WORD_COST * (emoji + abs(words - words.clip(*_NAME_WORDS)))).argmax()
    ]
    return excerpt(_LEAD_IN.sub("", best).rstrip(" .!,;:") or best, _LONGEST_NAME)
