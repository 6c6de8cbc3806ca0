"""New texts, in the forms in which people hold them, as a list of strings."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from diatom.corpus import pretokenized
from diatom.errors import DiatomError

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def as_texts(texts: Iterable[str]) -> list[str]:
    """`texts` as a list of strings, in which a missing value is an empty text.

    A token list becomes a text that keeps its tokens.
    """
    return list(map(as_text, as_column(texts)))


def as_column(texts: Any) -> Iterable[Any]:
    """The cells of `texts`, which may also be a DataFrame or an array with one column."""
    if isinstance(texts, pd.DataFrame | np.ndarray) and texts.shape[1:] == (1,):
        return texts.iloc[:, 0] if isinstance(texts, pd.DataFrame) else texts[:, 0]
    if isinstance(texts, str | pd.DataFrame):
        kind = "one string" if isinstance(texts, str) else "a whole DataFrame"
        raise DiatomError(f"Give a list or a column of texts, not {kind}.")
    is_table = isinstance(texts, np.ndarray) and texts.ndim > 1 and texts.dtype.kind in "biuf"
    if is_table or sparse.issparse(texts):
        raise DiatomError("Give the texts, not a matrix of numbers: the model counts their words.")
    if not isinstance(texts, Iterable):
        raise DiatomError(f"Give a list or a column of texts, not {texts!r}.")
    return texts


def index_of(texts: object) -> pd.Index | None:
    """The index that a table with a row for each of `texts` is to keep."""
    return texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None


def as_text(cell: Any) -> str:
    if isinstance(cell, str):  # half of an emoji cannot be stored, and keeps its place as a blank
        is_whole = cell.isascii() or not _SURROGATE.search(cell)
        return cell if is_whole else _SURROGATE.sub(" ", cell)
    if pretokenized.is_token_list(cell):
        return pretokenized.TokenText.of(cell)
    return "" if pd.isna(cell) else str(cell)
