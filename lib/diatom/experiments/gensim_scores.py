"""C_V as gensim gives it, which is the paper's, for many fits in one pass over the text.

gensim drops a word from its window when one copy leaves though another remains, so its C_V is
lower than the exact one. The windows here come from gensim's own code.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from diatom import metrics
from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.isolation.gensim_client import call_gensim
from diatom.metrics.windows import WINDOWS

_BATCH_SIZE = 20_000  # windows, or reviews, held in memory at a time
_EPSILON = 1e-12  # gensim's smoothing of a joint probability


class _GensimReference(metrics.Reference):
    def __init__(self, corpus: Corpus, words: list[str]) -> None:
        tokens = corpus.packed.take(corpus.rows("train"))
        counts, self.window_count = call_gensim(
            "count_cooccurrences",
            tokens=(tokens.words, tokens.ids, tokens.offsets),
            words=words,
            window_size=WINDOWS["c_v"],
            batch_size=_BATCH_SIZE,
        )
        self.pair_counts = sparse.csr_array(counts, shape=(len(words), len(words)))
        self.word_indices = {word: index for index, word in enumerate(words)}

    def npmi(self, words: Sequence[str], window: int) -> np.ndarray:
        indices = [self.word_indices[word] for word in words]
        joint = self.pair_counts[indices][:, indices].toarray() / self.window_count
        independent = np.outer(joint.diagonal(), joint.diagonal())
        return np.log((joint + _EPSILON) / independent) / -np.log(joint + _EPSILON)


def c_v(
    results: pd.DataFrame, corpus: Corpus, on_error: Callable[[str], object] | None = None
) -> pd.Series:
    """Return the mean C_V on the training reviews for each row of `results` that has topics.

    on_error: if given and gensim cannot run, it receives the message, and every value is NaN.
    """
    fits = results["topics"].dropna().map(lambda topics: topics["words"])
    if fits.empty:
        return pd.Series(np.nan, results.index)
    words = sorted({word for fit in fits for topic in fit for word in topic})
    try:
        reference = _GensimReference(corpus, words)
    except DiatomError as error:
        if on_error is None:
            raise
        on_error(f"gensim's C_V is not computed: {error}")
        return pd.Series(np.nan, results.index)
    return fits.map(lambda fit: metrics.coherence(fit, reference).mean()).reindex(results.index)
