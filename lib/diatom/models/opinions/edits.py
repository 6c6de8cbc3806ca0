"""A user's edits to fitted aspects: a mapping to labels, and aspects added by seed words.

Edits apply to a table of opinions after extraction, so they cannot change the fit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from diatom.corpus import Tokenizer
from diatom.errors import DiatomError, suggest
from diatom.models.opinions.seeds import OTHER, Seeds, seed_terms


@dataclass(frozen=True)
class AspectEdits:
    """Both dictionaries are keyed by the name that an aspect was fitted or added under.

    labels: the label of each renamed aspect. Aspects with one label are merged, and the label
        `OTHER` removes an aspect.
    seeds: the seed words that were added, to a new aspect or to a fitted one.
    """

    labels: dict[str, str] = field(default_factory=dict)
    seeds: dict[str, list[str]] = field(default_factory=dict)

    def get_label(self, name: str) -> str:
        return self.labels.get(name, name)

    def relabel(self, fitted_names: Iterable[str], labels: Mapping[str, str]) -> Self:
        """Return these edits followed by `labels`, which maps current labels to new ones."""
        current = self._map_labels(fitted_names)
        for old_label, new_label in labels.items():
            if old_label == OTHER or old_label not in current.values():
                known = [label for label in current.values() if label != OTHER]
                raise DiatomError(
                    f"Cannot relabel {old_label!r}: there is no such aspect. "
                    f"{suggest(str(old_label), known)}"
                )
            if not isinstance(new_label, str) or not new_label.strip():
                raise DiatomError(f"The label of {old_label!r} must be text, not {new_label!r}.")
        composed = {name: labels.get(label, label).strip() for name, label in current.items()}
        return replace(self, labels={k: label for k, label in composed.items() if k != label})

    def add_seeds(self, fitted_names: Iterable[str], seeds: Seeds) -> Self:
        """Return these edits followed by `seeds`, whose keys are current labels or new ones."""
        current = self._map_labels(fitted_names)
        labels, all_seeds = dict(self.labels), dict(self.seeds)
        for label, words in seeds.items():
            name = next((name for name in current if current[name] == label), label)
            while current.get(name, label) != label:  # the name of an aspect that was renamed
                name += "+"
            if name != label:
                labels[name] = label
            all_seeds[name] = list(dict.fromkeys([*all_seeds.get(name, []), *words]))
        return replace(self, labels=labels, seeds=all_seeds)

    def apply_to_words(self, fitted_words: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        """Return the words of each label, with `OTHER` last, from those of each fitted aspect."""
        seed_words = {word for words in self.seeds.values() for word in words}
        by_label: dict[str, list[str]] = {}
        for name in self._map_labels(fitted_words):
            words = [word for word in fitted_words.get(name, []) if word not in seed_words]
            by_label.setdefault(self.get_label(name), []).extend(words + self.seeds.get(name, []))
        by_label[OTHER] = by_label.pop(OTHER, [])
        return {label: list(dict.fromkeys(words)) for label, words in by_label.items()}

    def _map_labels(self, fitted_names: Iterable[str]) -> dict[str, str]:
        return {name: self.get_label(name) for name in [*fitted_names, *self.seeds]}


def relabel_opinions(
    opinions: pd.DataFrame, labels: Mapping[str, str], text_column: str
) -> pd.DataFrame:
    """Return `opinions` with `labels` applied to the column `aspect`.

    A clause, identified by `text_column` and `start`, keeps one row for each label and polarity.
    It is under `OTHER` only if it has no other label.
    """
    if not labels:
        return opinions
    aspects = opinions["aspect"].map(lambda name: labels.get(name, name)).astype(str)
    table = opinions.assign(aspect=aspects)
    table = table.drop_duplicates([text_column, "start", "aspect", "polarity"])
    is_labelled = table["aspect"] != OTHER
    has_label = is_labelled.groupby([table[text_column], table["start"]]).transform("any")
    return table[is_labelled | ~has_label].reset_index(drop=True)


def assign_by_seed_words(
    opinions: pd.DataFrame, seeds: Seeds, tokenizer: Tokenizer
) -> pd.DataFrame:
    """Move each opinion whose clause contains a seed word to that word's aspect.

    `opinions` has the columns of `OpinionMiner.extract`. Other rows are returned unchanged.
    """
    if not seeds or opinions.empty:
        return opinions
    # Without the corpus's phrases, the seed "battery" also matches "battery life".
    tokenizer = replace(tokenizer, lexicon=replace(tokenizer.lexicon, phrases=()))
    tokenizer, terms_by_aspect = seed_terms(seeds, tokenizer)
    tokens = tokenizer(opinions["clause"])
    moved = pd.concat(
        opinions[tokens.counts(terms).sum(axis=1) > 0].assign(aspect=name)
        for name, terms in terms_by_aspect.items()
    )
    table = pd.concat([opinions.drop(index=moved.index), moved]).sort_index(kind="stable")
    return table.drop_duplicates(["text_index", "start", "aspect", "polarity"], ignore_index=True)
