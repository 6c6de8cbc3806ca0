"""Labelled sentences, for labelling topics and for training a tagger."""

from collections.abc import Iterable

import pandas as pd

from diatom.annotation.imports import as_sources, read_annotations
from diatom.annotation.votes import LABELS
from diatom.corpus import builtin
from diatom.corpus.files import EncodingError
from diatom.corpus.tables import Source
from diatom.errors import DiatomError, suggest

_BUILTIN = (
    "The built-in sentences are critics' snippets and film summaries (Pang and Lee), labelled by "
    "where they come from. None of them is labelled None, and they suit English film reviews."
)


def read_sentences(sources: Source | Iterable[Source], encoding: str = "utf-8-sig") -> pd.DataFrame:
    """The decided sentences (text, label) of what `read_annotations` reads, or of "builtin".

    A label is Positive, Negative, Plot or None. `attrs["notes"]` holds what a reader of any result
    must be told, such as that a round is no fair sample.
    """
    listed = as_sources(sources)
    others = [source for source in listed if not (isinstance(source, str) and source == "builtin")]
    parts, notes = [], []
    if len(others) < len(listed):
        parts.append(builtin.sentence_pool())
        notes.append(_BUILTIN)
    if others:
        try:
            found = read_annotations(others, encoding)
        except EncodingError as error:  # a command's option encoding is that of the reviews
            raise DiatomError(error.without_option) from None
        table = found.labels()
        parts.append(table.dropna(subset="label"))
        notes += found.notes
        if left_out := len(table) - len(parts[-1]):
            notes.append(
                f"Sentences with no decided label are left out: {left_out:,} of {len(table):,}."
            )
    sentences = pd.concat(parts)[["text", "label"]].drop_duplicates().reset_index(drop=True)
    for label in sorted(set(sentences["label"]) - set(LABELS)):
        raise DiatomError(f"A sentence cannot be labelled {label!r}. {suggest(label, LABELS)}")
    if sentences.empty:
        raise DiatomError("No sentence has a decided label yet. Pull the round's labels first.")
    sentences.attrs["notes"] = notes
    return sentences
