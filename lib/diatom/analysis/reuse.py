"""New reviews under a model that was fitted on others."""

from dataclasses import replace

import numpy as np

from diatom.corpus import Corpus
from diatom.corpus.terms import TermReader
from diatom.models import TopicModel


def in_terms_of(model: TopicModel, corpus: Corpus) -> Corpus:
    """`corpus` with the lemmas, phrases and vocabulary that `model` learnt, and not its own."""
    tokenizer, reader = model.tokenizer_, TermReader(model.tokenizer_)
    packed, capitals = reader(reader.splitter(corpus.reviews["text"], given=tokenizer.pretokenized))
    is_empty = np.diff(packed.restricted(model.vocabulary_).offsets) == 0
    return replace(
        corpus,
        reviews=corpus.reviews.assign(empty=is_empty),
        packed=packed,
        packed_plots=tokenizer(corpus.plots["plot"]),
        capitals=capitals,
        tokenizer=tokenizer,
        vocabulary=model.vocabulary_,
    )
