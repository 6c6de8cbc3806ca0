"""Local-LDA (Brody and Elhadad 2010): LDA in which each sentence is a document."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from diatom.corpus import Corpus
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.models.valta.sentences import Sentences


@dataclass(kw_only=True, eq=False)
class LocalLda(GibbsLda):
    version = 1
    n_topics: int = 30
    sweeps: int = 300

    def _sampler(self, corpus: Corpus, rows: np.ndarray, **options: Any) -> Any:
        sampler = super()._sampler(corpus, rows[:0], **options)
        counts = Sentences.of(corpus, corpus.tokenizer, corpus.vocabulary).take(rows).counts
        words = np.array(corpus.vocabulary, object)[counts.indices]
        for start, end in pairwise(counts.indptr.tolist()):
            sampler.add_doc(words[start:end].repeat(counts.data[start:end].astype(int)).tolist())
        return sampler
