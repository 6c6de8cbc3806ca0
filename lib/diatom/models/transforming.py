"""Models that turn each text into a row of numbers, as scikit-learn's transformers do."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from diatom.errors import DiatomError
from diatom.models.base import Model

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Transforming(Model):
    """A subclass implements `transform` and `get_feature_names_out`."""

    def transform(self, texts: Any) -> pd.DataFrame:
        raise NotImplementedError

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        raise NotImplementedError

    def fit_transform(self, texts: Any, y: Any = None, **options: Any) -> pd.DataFrame:
        """`fit`, and then `transform` of the same texts."""
        texts = list(texts) if isinstance(texts, Iterator) else texts
        return self.fit(texts, y, **options).transform(texts)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Lets a pipeline ask for pandas. `transform` gives a DataFrame in any case."""
        if transform not in (None, "default", "pandas"):
            raise DiatomError(f"transform gives a pandas DataFrame, and cannot give {transform!r}.")
        return self

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        return replace(tags, transformer_tags=TransformerTags(preserves_dtype=[]))
