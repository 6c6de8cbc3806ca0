"""The miner and the opinions before relabelling, cached so that a rename reads no review again."""

import hashlib
import shutil
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import diatom
from diatom import storage
from diatom.analysis.opinions import Opinions
from diatom.corpus import Corpus
from diatom.models import state
from diatom.models.opinions.miner import OpinionMiner
from diatom.report import records

_DIRECTORY = ".fits"


def fit_miner(miner: OpinionMiner, corpus: Corpus, output_directory: Path) -> OpinionMiner:
    """Return `miner` fitted on `corpus`, from the cache if the same fit was made last time."""
    reader = records.resolve_reader(miner.reader, corpus.tokenizer.language)
    slot = "seeded_miner" if isinstance(miner.given_aspects, dict) else "miner"
    inputs = [corpus.fingerprint, miner.settings(), reader]
    return _load_or_compute(output_directory, slot, inputs, diatom.load, lambda: miner.fit(corpus))


def read_opinions(
    miner: OpinionMiner, corpus: Corpus, output_directory: Path, **options: Any
) -> Opinions:
    """Return `Opinions.read(miner, corpus, **options)` with its points.

    They are read and cached under the fitted aspects, and then given the miner's labels.
    """
    unlabelled = _remove_labels(miner)
    opinions = _load_or_compute(
        output_directory,
        "opinions",
        [corpus.fingerprint, _compute_fit_key(miner), options],
        lambda path: Opinions.load(path, corpus),
        lambda: Opinions.read(unlabelled, corpus, **options).with_points(unlabelled),
    )
    return opinions.relabel(miner.edits_.labels)


def find_relabelling(source: OpinionMiner, target: OpinionMiner) -> dict[str, str] | None:
    """Return the labels with which `source` gives the opinions of `target`, or None if none do."""
    if _compute_fit_key(source) != _compute_fit_key(target):
        return None
    names = _remove_labels(source).aspects()["aspect"]
    pairs = {(source.edits_.get_label(name), target.edits_.get_label(name)) for name in names}
    return dict(pairs) if len(dict(pairs)) == len(pairs) else None


def _remove_labels(miner: OpinionMiner) -> OpinionMiner:
    unlabelled = copy(miner)
    unlabelled.edits_ = replace(miner.edits_, labels={})
    return unlabelled


def _compute_fit_key(miner: OpinionMiner) -> str:
    """Return a hash of all of the miner's state but its labels."""
    packed, arrays = state.pack(_remove_labels(miner))
    digests = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays.items()}
    return storage.compute_key(packed, digests)


def _load_or_compute[T: (OpinionMiner, Opinions)](
    output_directory: Path,
    slot: str,
    inputs: list[Any],
    load: Callable[[Path], T],
    compute: Callable[[], T],
) -> T:
    """Return the result for `inputs`, which replaces any other result in `slot`."""
    name = f"{_DIRECTORY}/{slot}-{storage.compute_key(storage.compute_code_key(), inputs)}"
    path, cached_path = output_directory / name, storage.destination(output_directory) / name
    if not path.exists() and cached_path.exists():  # in the report that this run will replace
        shutil.copytree(cached_path, path)
    try:
        return load(path)
    except diatom.DiatomError:  # absent or damaged
        shutil.rmtree(path, ignore_errors=True)
    result = compute()
    storage.remove_results(output_directory, f"{_DIRECTORY}/{slot}-*/*")
    result.save(path)
    storage.adopt_results(output_directory, [f"{name}/{file}" for file in storage.listed(path)])
    return result
