"""A user's own class as a model of the comparison. docs/own-model.md says what it must offer."""

import hashlib
import importlib
import inspect
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse

from diatom import metrics
from diatom.corpus import Corpus
from diatom.errors import DiatomError, suggest
from diatom.metrics.topics import Topics, word_lists
from diatom.models import Model, TopicModel
from diatom.models.base import training_rows
from diatom.models.baselines.outside import MAKERS, Maker, Output, Outside

_SIZE_NAMES, _SEED_NAMES = ("n_topics", "n_components", "num_topics"), ("seed", "random_state")
_WORDS = 10
#: The user's modules that this process has imported. They travel to workers whole.
_OWN_MODULES: dict[str, ModuleType] = {}


@dataclass(frozen=True)
class Reviews:
    """What a user's class is given.

    tokens: each review's terms, within the vocabulary. counts: reviews by vocabulary.
    labels: in `fit`, each review's label, or None where it has none. Never given otherwise.
    """

    texts: list[str]
    tokens: list[list[str]]
    counts: sparse.csr_array
    vocabulary: list[str]
    labels: list[str | None] | None = None

    @classmethod
    def at(cls, corpus: Corpus, rows: np.ndarray, labelled: bool = False) -> Reviews:
        labels = np.array([*corpus.classes, None], object)[corpus.label_ids[rows]]
        return cls(
            corpus.reviews["text"].iloc[rows].tolist(),
            corpus.packed.take(rows).restricted(corpus.vocabulary).lists(),
            corpus.counts[rows],
            list(corpus.vocabulary),
            labels.tolist() if labelled else None,
        )


@dataclass(frozen=True)
class Entrant:
    """An outside model: its `name` in the results, and the `code` that its fits are cached under.

    n_topics, seeds: those of the fits that another tool has made already; None for a class.
    """

    name: str
    code: str
    n_topics: int | None = None
    seeds: list[int | None] | None = None

    @classmethod
    def of(cls, name: str, maker: Maker, *made_from: bytes, **fixed: Any) -> Entrant:
        code = hashlib.sha256(b"\0".join(made_from)).hexdigest()
        MAKERS[code] = maker
        return cls(name.replace("+", " plus "), code, **fixed)


def from_class(address: str) -> Entrant:
    """The model at "module:Class" or "path/file.py:Class". Any edit of its code refits it."""
    place, _, name = address.rpartition(":")
    module = _import(place)
    if not callable(build := getattr(module, name, None)):
        hint = suggest(name, [name for name in dir(module) if name[0].isupper()])
        raise DiatomError(f"{place} has no class {name!r}. {hint}")
    _arguments(build, 1, 0)
    package = module.__name__.partition(".")[0]
    if module.__name__ in _OWN_MODULES:
        files = sorted(str(own.__file__) for own in _OWN_MODULES.values())
        code = [Path(file).read_bytes() for file in files]
    elif getattr(module, "__file__", None) and package != "__main__":
        installed = metadata.packages_distributions().get(package, [])
        code = [Path(str(module.__file__)).read_bytes()]
        code += [metadata.version(distribution).encode() for distribution in installed]
    else:  # a class from a notebook's cell has no file that would show a change
        code = [uuid.uuid4().bytes]
    return Entrant.of(name, partial(_output, build), name.encode(), *code)


def packed(model: Model) -> bytes | None:
    """What a worker without the user's files needs in order to fit `model`, if it is theirs."""
    if not isinstance(model, Outside):
        return None
    for module in _OWN_MODULES.values():
        cloudpickle.register_pickle_by_value(module)
    return cloudpickle.dumps({model.code: MAKERS[model.code]})


def unpack(sent: bytes | None) -> None:
    MAKERS.update(cloudpickle.loads(sent) if sent else {})


def _import(place: str) -> ModuleType:
    """The module, as its files are now. It and its neighbours may be in the current folder."""
    path = Path(place).expanduser().absolute()
    folder, name = (path.parent, path.stem) if path.suffix == ".py" else (Path.cwd(), place)
    if path.suffix == ".py" and not path.is_file():
        raise DiatomError(f"There is no file {path}.")
    for own in [own for own, module in _OWN_MODULES.items() if _is_under(module, folder)]:
        del sys.modules[own], _OWN_MODULES[own]
    before = set(sys.modules)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except Exception as error:
        raise DiatomError(
            f"{place} could not be imported from {folder} ({type(error).__name__}: {error})."
        ) from error
    if path.suffix == ".py" and getattr(module, "__file__", None) != str(path):
        raise DiatomError(f"Python has another module called {name}. Rename {path}.")
    new = {n: sys.modules[n] for n in sys.modules.keys() - before | {name}}
    _OWN_MODULES.update({n: found for n, found in new.items() if _is_under(found, folder)})
    return module


def _is_under(module: ModuleType, folder: Path) -> bool:
    """Whether it was imported from `folder` itself, and not from an environment inside that."""
    top = folder / module.__name__.partition(".")[0]
    file = Path(vars(module).get("__file__") or "")
    return module.__name__ != "__main__" and (top in file.parents or file == top.with_suffix(".py"))


def _arguments(build: Callable[..., Any], n_topics: int, seed: int) -> dict[str, int]:
    taken = inspect.signature(build).parameters
    sizes, seeds = (
        [name for name in names if name in taken] for names in (_SIZE_NAMES, _SEED_NAMES)
    )
    if not sizes:
        raise DiatomError(f"{build.__name__} must take the argument {' or '.join(_SIZE_NAMES)}.")
    return {sizes[0]: n_topics} | dict.fromkeys(seeds[:1], seed)


def _output(build: Callable[..., Any], corpus: Corpus, n_topics: int, seed: int) -> Output:
    """Fit on the training reviews, and answer for all of them."""
    model, rows = build(**_arguments(build, n_topics, seed)), training_rows(corpus)
    if isinstance(model, TopicModel):
        return _of_the_kit(model.fit(corpus), corpus)
    if callable(getattr(model, "topics", None)):
        model.fit(Reviews.at(corpus, rows, labelled=True))
        every = Reviews.at(corpus, np.arange(len(corpus)))
        shares = model.transform(every) if hasattr(model, "transform") else None
        labels = model.predict(every) if hasattr(model, "predict") and corpus.classes else None
        return Output(_table(model.topics()), shares, labels)
    if not hasattr(model, "get_params"):
        raise DiatomError(f"{build.__name__} needs the methods fit(reviews) and topics().")
    model.fit(corpus.counts[rows])  # one of scikit-learn's decompositions
    top = np.argsort(-model.components_, kind="stable")[:, :_WORDS]
    return Output(_table(np.array(corpus.vocabulary)[top].tolist()), model.transform(corpus.counts))


def _table(topics: Topics) -> pd.DataFrame:
    words = pd.Series(word_lists(topics), dtype=object)
    given = topics.reset_index(drop=True) if isinstance(topics, pd.DataFrame) else pd.DataFrame()
    return given.assign(words=words)


def _of_the_kit(model: TopicModel, corpus: Corpus) -> Output:
    perplexity = metrics.perplexity(model.completion(corpus.packed.take(corpus.rows("test"))))
    try:
        labels = model.predict(corpus)
    except DiatomError:  # an unsupervised model predicts nothing
        labels = None
    shares = model.transform(corpus).to_numpy()
    return Output(
        model.topics(_WORDS), shares, labels, None if np.isnan(perplexity) else perplexity
    )
