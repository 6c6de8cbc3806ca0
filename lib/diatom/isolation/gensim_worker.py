"""All of the kit's calls to gensim. `gensim_client` imports this module or runs it as a script.

The script reads a pickled (function_name, arguments) from stdin, and pickles the result to stdout.
It runs on Python 3.13 without the kit, so it imports only what gensim.txt pins.
"""

import pickle
import sys
from collections.abc import Iterator
from itertools import batched, pairwise
from typing import Any

import numpy as np
from gensim.corpora import Dictionary
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel, Word2Vec
from gensim.topic_coherence.text_analysis import WordOccurrenceAccumulator
from scipy import sparse

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # data, indices, indptr
type PackedTokens = tuple[list[str], np.ndarray, np.ndarray]  # words, ids, offsets of a `Tokens`
type Bags = list[list[tuple[int, int]]]


def build_bags_and_dictionary(counts: CsrArrays, vocabulary: list[str]) -> tuple[Bags, Dictionary]:
    """Convert `counts` to gensim's corpus. The dictionary has every term, even with count 0."""
    matrix = _build_matrix(counts, vocabulary).astype(int)
    rows = Sparse2Corpus(matrix, documents_columns=False)
    bags = [[(int(term), int(count)) for term, count in row] for row in rows]
    dictionary = Dictionary.from_corpus(bags, dict(enumerate(vocabulary)))
    dictionary.cfs = dict(enumerate(matrix.sum(axis=0).tolist()))
    return bags, dictionary


def fit_lda(
    counts: CsrArrays, vocabulary: list[str], **settings: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return p(word | topic), with shape (n_topics, n_terms), and alpha of an `LdaModel`."""
    bags = list(Sparse2Corpus(_build_matrix(counts, vocabulary), documents_columns=False))
    model = LdaModel(bags, id2word=dict(enumerate(vocabulary)), **settings)
    return model.get_topics(), model.alpha


def fit_word2vec(tokens: PackedTokens, **settings: Any) -> tuple[list[str], np.ndarray]:
    """Return the words of a `Word2Vec`, and their vectors with shape (n_words, vector_size)."""
    vectors = Word2Vec(list(_unpack_tokens(tokens)), **settings).wv
    return vectors.index_to_key, vectors.vectors


def count_cooccurrences(
    tokens: PackedTokens, words: list[str], window_size: int, batch_size: int
) -> tuple[CsrArrays, int]:
    """Return the count of gensim's sliding windows for each pair of `words`, and the total count.

    batch_size: the number of texts, and of windows, that are held in memory at a time.
    """
    accumulator = _CooccurrenceAccumulator(words, batch_size)
    for texts in batched(_unpack_tokens(tokens), batch_size, strict=False):
        accumulator.partial_accumulate(texts, window_size)
    accumulator.flush_windows()
    indices = [accumulator.word_indices[word] for word in words]
    counts = accumulator.pair_counts[indices][:, indices].tocsr()
    return (counts.data, counts.indices, counts.indptr), accumulator.num_docs


class _CooccurrenceAccumulator(WordOccurrenceAccumulator):
    """Slides gensim's window, and counts pairs by a matrix product: gensim's loop takes minutes."""

    def __init__(self, words: list[str], batch_size: int) -> None:
        dictionary = Dictionary([words])
        super().__init__(set(dictionary.keys()), dictionary)
        self.word_indices = {w: self.id2contiguous[i] for w, i in dictionary.token2id.items()}
        self.pair_counts = sparse.csr_array((len(words), len(words)), dtype=np.int64)
        self.pending_windows: list[np.ndarray] = []
        self.max_pending_count = batch_size

    def analyze_text(self, window: np.ndarray, doc_num: Any = None) -> None:
        self._slide_window(window, doc_num)
        self.pending_windows.append(np.flatnonzero(self._uniq_words[:-1]))
        if len(self.pending_windows) == self.max_pending_count:
            self.flush_windows()

    def flush_windows(self) -> None:
        windows, self.pending_windows = self.pending_windows, []
        offsets = np.cumsum([0, *map(len, windows)])
        entries = np.ones(offsets[-1], np.int32), np.concatenate([[], *windows]), offsets
        incidence = sparse.csr_array(entries, shape=(len(windows), len(self.word_indices)))
        self.pair_counts = self.pair_counts + incidence.T @ incidence


def _build_matrix(counts: CsrArrays, vocabulary: list[str]) -> sparse.csr_array:
    return sparse.csr_array(counts, shape=(len(counts[2]) - 1, len(vocabulary)))


def _unpack_tokens(tokens: PackedTokens) -> Iterator[list[str]]:
    words, ids, offsets = tokens
    word_array = np.array(words, dtype=object)
    return (word_array[ids[start:end]].tolist() for start, end in pairwise(offsets))


if __name__ == "__main__":
    function_name, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[function_name](**arguments), sys.stdout.buffer, protocol=4)
