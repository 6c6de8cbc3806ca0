"""Setting a model up from a notebook's parameters."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from diatom.analysis.wording import count
from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.base import training_rows
from diatom.report import parameters


def require_enough(corpus: Corpus, topics: int) -> None:
    """Refuse a report in which most topics could only be repeats or noise."""
    reviews, words = len(training_rows(corpus)), len(corpus.vocabulary)
    if min(reviews, words) < topics:
        raise DiatomError(
            f"{count(reviews, 'training review')} with {count(words, 'different word')} cannot "
            f"give {topics} topics. Allow about 10 reviews a topic: ask for fewer topics, or "
            "gather more reviews."
        )


def with_settings(model: Any, settings: Mapping[str, str]) -> Any:
    """An unfitted `model` with further settings, which may be given as text."""
    known = {f.name: parameters.Parameter(f.type, None) for f in fields(model) if f.init}
    return replace(model, **parameters.checked(known, settings))
