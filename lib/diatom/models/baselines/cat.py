"""CAt (Tulkens and van Cranenburgh 2020): aspects by their names, with contrastive attention."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatom.corpus import Corpus, english
from diatom.corpus.arrays import unit_rows
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError
from diatom.isolation.gensim_client import call_gensim
from diatom.models.base import Model
from diatom.models.state import learnt
from diatom.models.valta.sentences import split

#: The authors' settings of word2vec, which is CBOW.
_WORD2VEC = {"vector_size": 200, "window": 10, "negative": 5}


@dataclass(kw_only=True, eq=False)
class Cat(Model):
    """A sentence is the weighted sum of its words' vectors, and takes the closest aspect's name.

    A word's weight is the sum of its RBF kernels with the commonest nouns. The authors find those
    with a tagger; here they are the words that WordNet has as nouns, and not as adjectives.

    aspect_names: words that the reviews use, such as food and staff. It sees no labelled sentence.
    gamma, epochs: the kernel's sharpness, and word2vec's passes over the training sentences. Both
        were chosen on dev sentences: the authors' 0.03 and 5 are for a larger corpus.
    """

    version = 1
    aspect_names: Sequence[str] = ()
    gamma: float = 0.1
    n_nouns: int = 200
    epochs: int = 10

    word_scores_: np.ndarray = learnt()  # vocabulary by aspects: a sentence's score is their sum

    def predict_labels(self, sentences: Iterable[str]) -> np.ndarray:
        """One of `aspect_names` for each sentence; the first if it has no vocabulary word."""
        counts = self.tokenizer_(as_texts(sentences)).counts(self.vocabulary_)
        return np.array(self.aspect_names, object)[(counts @ self.word_scores_).argmax(axis=1)]

    def _fit(self, corpus: Corpus) -> None:
        from sklearn.metrics.pairwise import rbf_kernel

        self.valence_, self.notes_ = {}, []  # it reads no sentiment
        names = self.tokenizer_(self.aspect_names).counts(self.vocabulary_)
        if not self.aspect_names:
            raise DiatomError("CAt needs the aspects' names. Give aspect_names.")
        for at in np.flatnonzero(np.diff(names.indptr) == 0).tolist():
            raise DiatomError(
                f"CAt finds an aspect by its name, and {self.aspect_names[at]!r} is not in the "
                "vocabulary. Name the aspect by a word that the reviews use."
            )
        vectors, nouns = self._vectors(corpus), self._nouns()
        # Scaling a sentence's weights or its vector would not change which name is closest.
        weights = rbf_kernel(vectors, vectors[nouns], self.gamma).sum(axis=1, keepdims=True)
        self.word_scores_ = weights * vectors @ unit_rows(names @ vectors).T

    def _vectors(self, corpus: Corpus) -> np.ndarray:
        table, tokens = split(corpus, self.tokenizer_)
        train = np.flatnonzero(table["text_index"].isin(corpus.rows("train")))
        sentences = tokens.take(train).restricted(self.vocabulary_)
        words, word_vectors = call_gensim(
            "fit_word2vec",
            tokens=(sentences.words, sentences.ids, sentences.offsets),
            min_count=1,
            epochs=self.epochs,
            seed=self.seed,
            workers=1,
            **_WORD2VEC,
        )
        vectors = np.zeros((len(self.vocabulary_), word_vectors.shape[1]))
        vectors[pd.Index(self.vocabulary_).get_indexer(words)] = word_vectors
        return vectors

    def _nouns(self) -> list[int]:
        """The commonest nouns' places in the vocabulary, which is in order of use."""
        known = english.dictionary()
        nouns = known.nouns - known.adjectives
        places = [at for at, word in enumerate(self.vocabulary_) if word in nouns]
        if self.tokenizer_.language != "en" or not places:
            raise DiatomError("CAt knows only English nouns. Leave it out for these reviews.")
        return places[: self.n_nouns]
