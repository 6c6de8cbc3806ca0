"""What every model shares: fitting a corpus, reading new texts, and one save format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, ClassVar, Self, get_type_hints

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from diatom import storage
from diatom.corpus import Corpus, Tokenizer, Tokens
from diatom.corpus.targets import Targets, corpus_of
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError
from diatom.models import kinds, migration, state
from diatom.models.estimator import Estimator
from diatom.models.state import learnt

FORMAT_VERSION = 3
type Texts = Iterable[str] | Tokens | Corpus
_MOST_ROWS = 100_000  # more reviews than this tell a mean or a start nothing new
_CHUNK = 2048  # texts read at a time, which bounds any dense array


@dataclass(kw_only=True, eq=False)
class Model(Estimator):
    """A subclass declares its settings as fields and its state with `learnt()`, and implements
    `_fit`. If it predicts sentiment, it implements `_class_scores` too, and has one of the bases
    in classifying.py.

    A setting means the same in every model that has it, unless that model says otherwise:

    seed: the seed of every random choice in `fit`.
    epochs: the most passes over the training reviews.
    batch_size: the reviews in one step of training.
    learning_rate: the size of a step of training.
    dropout: the share of a network's units that are switched off in each step.
    hidden: the width of a network's hidden layer.

    version: raised whenever the same settings and data come to give other results, so that fits
        cached by an earlier version are not reused.
    valence_: each class that was learnt, as in `Corpus.valence`.
    notes_: what could not be learnt from this corpus, and why, in sentences for a reader.
    fitted_on_: the corpus's fingerprint; None for a model saved in format version 1.
    targets_: the values of y, for a model that was fitted on texts.
    """

    version: ClassVar[int] = 1
    seed: int = 0

    tokenizer_: Tokenizer = learnt()
    vocabulary_: list[str] = learnt()
    valence_: dict[str, float | None] = learnt()
    notes_: list[str] = learnt()
    training_log_: list[dict[str, Any]] = learnt()
    fitted_on_: str | None = learnt()
    targets_: Targets | None = learnt(None)

    def fit(self, corpus: Corpus | Iterable[str], y: Any = None, **options: Any) -> Self:
        """Learn from a corpus's training rows, perhaps stopping on dev. Test rows are never read.

        Or learn from all of a list or a column of texts. `y` then has a label or a rating for
        each, and `options` are those of `Corpus.read`, such as language and plots.
        """
        # A fit that fails must leave no half-trained model behind, so a blank copy does the work.
        fitted, targets = self._blank(), None
        fitted._check_settings()
        if isinstance(corpus, str | PathLike):
            raise DiatomError("fit takes a Corpus or texts. Read a file with diatom.Corpus.read.")
        if not isinstance(corpus, Corpus):
            corpus, targets = corpus_of(corpus, y, **options)
        elif y is not None or options:
            raise DiatomError("A Corpus has its own labels and options, so give it to fit alone.")
        fitted._start(corpus)
        fitted._fit(corpus)
        fitted._describe(corpus)
        if targets:
            fitted.targets_, fitted.notes_ = targets, fitted.notes_ + corpus.origin["notes"]
        self._become(fitted)
        return self

    @property
    def kind(self) -> str:
        """The name that this model is saved under; see kinds.py."""
        return kinds.kind_of(type(self))

    @property
    def classes_(self) -> Any:
        """The labels that `predict` can give; none if unlabelled.

        A corpus's are a list, from negative to positive. After `fit(texts, y)` they are y's own
        values in a sorted array, as scikit-learn requires.
        """
        names = list(self.valence_)
        return np.sort(self.targets_.of(names)) if self.targets_ else names

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each epoch: epoch, stage, a column for each loss term, and dev."""
        return pd.DataFrame(self.training_log_)

    def predict(self, texts: Texts) -> np.ndarray:
        """One sentiment label for each text, spelled and typed as those that `fit` was given."""
        best = self._scores_by_class(texts).argmax(axis=1)
        return (self.classes_ if self.targets_ else np.array(self.classes_, object))[best]

    def save(self, folder: storage.PathLike) -> None:
        """Write the model as safetensors and JSON."""
        self._check_fitted()
        packed, arrays = state.pack(self)
        body = {"kind": kinds.kind_of(type(self)), "settings": self.settings(), "state": packed}
        with storage.replace_folder(folder, "model") as out:
            (out / "model.safetensors").write_bytes(save(arrays))
            body["checksums"] = storage.checksums(out)
            storage.write_json(out / "model.json", "model", FORMAT_VERSION, body)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            self._check_fitted()
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "vocabulary_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from diatom.models.unfitted import NotFittedError

            raise NotFittedError("This model is not fitted yet. Call fit(corpus) first.")

    def _check_settings(self) -> None:
        """An `int` setting is a count, and a `float` a weight. A subclass adds its own rules."""
        hints = get_type_hints(type(self))
        for name, value in self.settings().items():
            if hints[name] is int or (hints[name] == int | None and value is not None):
                least = 0 if name == "seed" else 1
                if not isinstance(value, int) or value < least:
                    raise DiatomError(f"{name} must be a whole number from {least}, not {value!r}.")
            elif hints[name] is float and not (isinstance(value, int | float) and value >= 0):
                raise DiatomError(f"{name} must be a number from 0, not {value!r}.")
            if name == "dropout" and value >= 1:
                raise DiatomError(f"dropout must be below 1, not {value}.")

    def _start(self, corpus: Corpus) -> None:
        """Set the state that every model has."""
        self.tokenizer_, self.vocabulary_ = corpus.tokenizer, corpus.vocabulary
        self.valence_, self.fitted_on_ = _learnable_classes(corpus), corpus.fingerprint
        self.notes_, self.training_log_ = [], []
        if not self.classes_:
            self.notes_.append(
                "The training reviews do not have two sentiment classes, so sentiment and the "
                "topics' polarity could not be learnt, nor sentiment kept out of the plot block."
            )

    def _fit(self, corpus: Corpus) -> None:
        raise NotImplementedError

    def _describe(self, corpus: Corpus) -> None:
        """Record what is measured on the training rows once the model is trained."""

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        """Texts by the classes of `valence_`; the highest score wins."""
        raise DiatomError(f"{type(self).__name__} does not predict sentiment. Try Diatom.")

    def _text_scores(self, texts: Texts) -> np.ndarray:
        """`_class_scores`, for texts in any form."""
        none = np.zeros((0, len(self.valence_)))
        return np.vstack([none, *map(self._class_scores, self._chunks(texts))])

    def _scores_by_class(self, texts: Texts) -> np.ndarray:
        """`_text_scores`, in the order of `classes_`."""
        if not (names := list(self.valence_)):
            raise DiatomError(
                "This model cannot predict sentiment: its training reviews did not have two "
                "classes. Fit it on reviews with a label or a rating column."
            )
        scores = self._text_scores(texts)
        return scores[:, np.argsort(self.targets_.of(names))] if self.targets_ else scores

    def _label_ids(self, corpus: Corpus) -> np.ndarray:
        """Each review's position among the classes of `valence_`, or -1."""
        places = pd.Index(list(self.valence_)).get_indexer(corpus.classes)
        return np.append(places, -1)[corpus.label_ids]

    def _chunks(self, texts: Texts) -> Iterator[Tokens]:
        if isinstance(texts, Corpus):
            same_rules = texts.tokenizer == self.tokenizer_
            texts = texts.packed if same_rules else texts.reviews["text"]
        tokens = texts if isinstance(texts, Tokens) else self.tokenizer_(as_texts(texts))
        return tokens.parts(_CHUNK)


def listed(texts: Iterable[str] | Corpus) -> list[str]:
    """`as_texts`, which also takes a corpus."""
    return as_texts(texts.reviews["text"] if isinstance(texts, Corpus) else texts)


def training_rows(corpus: Corpus, part: str = "train") -> np.ndarray:
    """The positions of the reviews in `part` that have words to learn from."""
    rows = corpus.rows(part)
    return rows[~corpus.reviews["empty"].to_numpy()[rows]]


def thinned(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`rows`, or of a large corpus an even sample, in which every class of `labels` remains."""
    if len(rows) <= _MOST_ROWS:
        return rows
    firsts = np.unique(labels[rows], return_index=True)[1]
    return rows[np.union1d(firsts, np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])]


def load(folder: storage.PathLike) -> Any:
    """Open a model that `save` wrote."""
    with storage.open_folder(folder) as path, storage.damage_reported(path):
        body = storage.read_json(path / "model.json", "model", FORMAT_VERSION)
        storage.verify(path, body["checksums"])
        arrays = load_file(path / "model.safetensors")
        if body["format_version"] == 1:
            body |= migration.from_version_1(body, arrays)
        if body["format_version"] <= 2:
            body = migration.from_version_2(body)
        model_class = kinds.class_of(body["kind"])
        for name in sorted(body["settings"].keys() - {f.name for f in fields(model_class)}):
            raise DiatomError(
                f"{path} has the setting {name!r}, which {model_class.__name__} lacks. It was "
                "saved by a subclass or by another version of it: fit it again."
            )
        model = model_class(**body["settings"])
        state.restore(model, body["state"], arrays)
        return model


def _learnable_classes(corpus: Corpus) -> dict[str, float | None]:
    seen = set(corpus.label_ids[training_rows(corpus)].tolist())
    found = {name: value for at, (name, value) in enumerate(corpus.valence.items()) if at in seen}
    return found if len(found) > 1 else {}
