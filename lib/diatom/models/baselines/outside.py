"""What a model from outside the kit made of a corpus, in a form that can be saved and scored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.base import Model
from diatom.models.baselines.svm import fit_svm
from diatom.models.state import learnt

_LISTED = 10  # words of a topic that are scored


@dataclass(frozen=True)
class Output:
    """topics: a row for each, with its `words`, best first, and perhaps its `block`.

    shares: the corpus's reviews by topics. labels: a prediction for each review.
    """

    topics: pd.DataFrame
    shares: np.ndarray | None = None
    labels: np.ndarray | None = None
    perplexity: float | None = None


#: From a corpus, a number of topics and a seed to the output.
Maker = Callable[[Corpus, int, int], Output]
#: The makers that this process knows, by `Outside.code`.
MAKERS: dict[str, Maker] = {}


@dataclass(kw_only=True, eq=False)
class Outside(Model):
    """It answers for the reviews of its own corpus only.

    code: a hash of the user's code or files, under which `MAKERS` has the means to fit it.
    """

    version = 1
    code: str = ""
    n_topics: int = 50

    words_: list[list[str]] = learnt()
    blocks_: list[str] = learnt()
    shares_: np.ndarray | None = learnt(None)
    predicted_: np.ndarray | None = learnt(None)  # each review's position in `classes_`
    perplexity_: float | None = learnt(None)

    def topics(self, top_n: int = _LISTED) -> pd.DataFrame:
        names = [f"topic_{number + 1}" for number in range(len(self.words_))]
        words = [words[:top_n] for words in self.words_]
        return pd.DataFrame({"topic": names, "block": self.blocks_, "words": words})

    def _fit(self, corpus: Corpus) -> None:
        output, self.notes_ = MAKERS[self.code](corpus, self.n_topics, self.seed), []
        self._take_topics(output.topics, corpus)
        self.perplexity_ = output.perplexity
        if output.shares is not None:
            self.shares_ = np.asarray(output.shares, np.float32)
            wanted = len(corpus), len(self.words_)
            if self.shares_.shape != wanted or not np.isfinite(self.shares_).all():
                raise DiatomError(
                    f"The shares must be finite numbers, {wanted[0]:,} reviews by {wanted[1]} "
                    f"topics. They have the shape {self.shares_.shape}."
                )
        if self.classes_ and output.labels is not None:
            labels = pd.Index(np.ravel(output.labels), dtype=object)
            self.predicted_ = pd.Index(self.classes_).get_indexer(labels)
            if len(labels) != len(corpus) or self.predicted_.min() < 0:
                raise DiatomError(f"Predict one of {self.classes_} for each review.")
        elif self.classes_ and self.shares_ is not None:
            self._predict_from_shares(corpus, self.shares_)

    def _take_topics(self, topics: pd.DataFrame, corpus: Corpus) -> None:
        """Spell the words as the corpus does, so that "movies" is scored as the term "movie"."""
        lists, known = topics["words"].tolist(), set(corpus.packed.words)
        if not lists:
            raise DiatomError("It gave no topics.")
        others = sorted({word for words in lists for word in words} - known)
        tokenised = corpus.tokenize([word.replace("_", " ") for word in others])
        terms = {w: found[0] for w, found in zip(others, tokenised, strict=True) if len(found) == 1}
        self.words_ = [list(dict.fromkeys(terms.get(w, w) for w in ws))[:_LISTED] for ws in lists]
        self.blocks_ = [str(block).lower() for block in topics.get("block", ["topic"] * len(lists))]
        listed = [word for words in self.words_ for word in words]
        if unknown := [word for word in listed if word not in known]:
            self.notes_.append(
                f"{len(unknown)} of its {len(listed)} words, such as {unknown[0]!r}, are no terms "
                "of this corpus. They count as unrelated to the other words."
            )
        if n_short := sum(len(words) < _LISTED for words in self.words_):
            self.notes_.append(
                f"{n_short} of its topics have fewer than {_LISTED} different terms, and a shorter "
                "list tends to score higher."
            )
        if len(lists) != self.n_topics:
            self.notes_.append(
                f"It has {len(lists)} topics, and stands with those of {self.n_topics}."
            )

    def _predict_from_shares(self, corpus: Corpus, shares: np.ndarray) -> None:
        """As the SVM on LDA's shares does."""
        features = np.sign(shares) * np.sqrt(np.abs(shares))
        features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-30)
        svm = fit_svm(corpus, self._label_ids(corpus), features.__getitem__, self.seed)
        self.predicted_ = svm.predict(features)
        self.notes_.append(
            "It predicts no labels, so its accuracy is a linear SVM's on its shares."
        )
