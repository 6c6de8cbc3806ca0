"""Texts and scikit-learn's `y` as a corpus, and the way back from its labels to the values of y."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from diatom.corpus import labels, texts
from diatom.corpus.corpus import Corpus
from diatom.corpus.stored import with_arrow_text
from diatom.errors import DiatomError

_BANDS = 5  # as many as stars, for a y that has too many numbers to make a class of each
_TYPES = {"string", "integer", "floating", "mixed-integer-float", "boolean", "empty"}


@dataclass(frozen=True)
class Targets:
    """values: what y had for each of the corpus's labels. dtype: NumPy's name for their type."""

    values: dict[str, Any]
    dtype: str

    def of(self, classes: Sequence[str]) -> np.ndarray:
        return np.array([self.values[name] for name in classes], self.dtype)


def corpus_of(
    given: Any, y: Any = None, label_order: Sequence[Any] | None = None, **options: Any
) -> tuple[Corpus, Targets]:
    """A corpus whose every review is for training, since the caller keeps a test set of their own.

    Each value of y is a class, however it is spelled and however rare, and a gap is no label.
    Numbers are also the ratings. `options` are those of `Corpus.read`.
    """
    cells = pd.Series(list(texts.as_column(given)), dtype=object)
    if cells.empty:
        raise DiatomError("There are no texts to fit on.")
    known = known_values([None] * len(cells) if y is None else y, len(cells))
    for name in sorted(options.keys() & {"split_by", "split_shares", "rating_thresholds"}):
        raise DiatomError(f"{name} does not apply to texts. Give it to Corpus.read, and fit that.")
    corpus = Corpus.read(pd.DataFrame({"text": cells, "split": "train"}), **options)
    columns, notes, has_numbers = {}, [], known.dtype.kind in "iuf"
    if has_numbers:
        columns["rating"] = known.astype(float)
    if (n_values := known.nunique()) > labels.MAX_CLASSES:
        if has_numbers:
            bands = pd.qcut(known.rank(), _BANDS, labels=False, duplicates="drop")
            known = known.groupby(bands).transform(median_low).astype(known.dtype)
            outcome = f"it was cut into {known.nunique()} bands, each named by its median"
        else:
            known, outcome = known[:0], "it was not used"
        notes.append(f"y has {n_values:,} values, too many for sentiment classes, so {outcome}.")
    values = {str(value): value for value in known.drop_duplicates().tolist()}
    if label_order is None and getattr(getattr(y, "dtype", None), "ordered", False):
        label_order = y.dtype.categories.tolist()
    if values:
        columns["label"] = pd.Series(map(str, known.tolist()), known.index, object)
    corpus = replace(
        corpus,
        reviews=with_arrow_text(corpus.reviews.assign(**columns)),
        valence=_valence(values, label_order),
        origin=corpus.origin | {"label_rule": "Labels come from y.", "notes": notes},
    )
    return corpus, Targets(values, known.dtype.name)


def known_values(y: Any, n_texts: int) -> pd.Series:
    """The values of y that are no gap, in a NumPy type, under their positions."""
    if np.shape(y) not in ((n_texts,), (n_texts, 1)):
        raise DiatomError(
            f"y must have one label for each of the {n_texts:,} texts, and its shape is "
            f"{np.shape(y)}."
        )
    cells = pd.Series(np.asarray(y, object).ravel(), dtype=object).dropna()
    if (kind := pd.api.types.infer_dtype(cells)) not in _TYPES:
        raise DiatomError(f"y must hold only names or only numbers, and its values are {kind}.")
    if kind in ("string", "empty"):
        return cells.map(str).astype(object)
    dtype = getattr(y, "dtype", None)
    is_typed = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    return cells.astype(dtype) if is_typed else cells.infer_objects()


def _valence(values: dict[str, Any], order: Sequence[Any] | None) -> dict[str, float | None]:
    """As `Corpus.valence`, from `order`, or else from the classes' numbers or names."""
    if order is not None and values:
        if not set(values.values()) <= set(order):
            raise DiatomError(
                f"label_order must list each of {', '.join(sorted(values))}, from the most "
                "negative to the most positive."
            )
        steps = dict(zip(order, np.linspace(-1, 1, len(order)).tolist(), strict=True))
        valence = {name: steps[value] for name, value in values.items()}
    else:
        valence = labels.by_name(list(values))
        if all(labels.is_number(name) or not isinstance(v, str) for name, v in values.items()):
            valence = labels.by_number({name: float(value) for name, value in values.items()})
    if len(valence) < len(values):
        return dict.fromkeys(sorted(values))
    return {name: valence[name] for name in sorted(values, key=lambda name: (valence[name], name))}
