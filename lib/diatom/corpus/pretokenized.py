"""Token lists in place of texts. Each is held as a text, with a space between its tokens."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from diatom.errors import DiatomError

_INNER_SPACE = "\u202f"  # stands for a space inside a token, and looks like one
_SPACED = 0.5  # if this share of the entries holds a space, they are sentences and not tokens


class TokenText(str):
    """A token list as a text, from which any tokenizer takes back the same tokens."""

    @classmethod
    def of(cls, tokens: Iterable[str]) -> TokenText:
        for token in tokens:
            if not isinstance(token, str):
                raise DiatomError(f"A token list holds {token!r}. Give each token as a string.")
        return cls(" ".join(token.replace(" ", _INNER_SPACE) for token in tokens))


def restored(token: str) -> str:
    """One of the space-separated parts of a `TokenText`, as it was given."""
    return token.replace(_INNER_SPACE, " ")


def is_token_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def as_table(source: Any) -> Any:
    """A list or Series of token lists as a table with the one column, text. Else `source`."""
    if isinstance(source, list | tuple | pd.Series) and any(map(is_token_list, source)):
        return pd.DataFrame({"text": pd.Series(list(source), dtype=object)})
    return source


def holds_tokens(cells: pd.Series) -> bool:
    """Whether each filled cell is a list of tokens."""
    if cells.dtype.kind != "O" or not all(map(is_token_list, lists := cells.dropna())):
        return False
    if not all(isinstance(token, str) for token in chain.from_iterable(lists)):
        return False
    spaced = sum(" " in token for token in chain.from_iterable(lists))
    return spaced < _SPACED * sum(map(len, lists))


def joined(cells: pd.Series) -> pd.Series:
    """Token lists as texts."""
    texts = [str(TokenText.of(cell)) if is_token_list(cell) else "" for cell in cells]
    return pd.Series(texts, cells.index, object)
