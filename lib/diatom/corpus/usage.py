"""How a set of texts uses its words: the evidence from which lemmas and phrases are learnt."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from diatom.corpus.tokens import Tokens
from diatom.corpus.words import form_of

_NAME_USES, _NAME_SHARE = 3, 0.7  # a name has its capital this often, within a sentence


class Usage:
    """pieces: the texts' words and marks as written. forms: the distinct ones in lower case."""

    def __init__(self, pieces: Tokens) -> None:
        self.pieces = pieces
        self.form_ids, forms = pd.factorize(np.array(list(map(form_of, pieces.words)), object))
        self.forms: list[str] = forms.tolist()
        #: The uses of each form.
        self.counts = self._count(pieces.ids)

    def counts_after(self, forms: Collection[str]) -> Counter[str]:
        """The uses of each form straight after one of `forms`."""
        return self._count(self.pieces.ids[self._after([form in forms for form in self.forms])])

    @cached_property
    def is_inside(self) -> np.ndarray:
        """Whether each piece follows a word or a comma, so that a capital is its own."""
        return self._after([form[:1].isalnum() or form == "," for form in self.forms])

    @cached_property
    def names(self) -> set[str]:
        """The forms that are written as names, such as Williams."""
        inside = self.pieces.ids[self.is_inside]
        has_capital = np.array([not word.islower() for word in self.pieces.words], bool)
        uses, capitals = self._count(inside), self._count(inside[has_capital[inside]])
        return {f for f, n in capitals.items() if n >= max(_NAME_USES, _NAME_SHARE * uses[f])}

    def _after(self, is_chosen: list[bool]) -> np.ndarray:
        after = np.append(False, np.array(is_chosen, bool)[self.form_ids][self.pieces.ids])
        after[self.pieces.offsets] = False
        return after[:-1]

    def _count(self, piece_ids: np.ndarray) -> Counter[str]:
        uses = np.bincount(piece_ids, minlength=len(self.form_ids))
        totals = np.bincount(self.form_ids, uses).astype(int).tolist()
        return Counter({form: n for form, n in zip(self.forms, totals, strict=True) if n})
