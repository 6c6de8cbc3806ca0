"""Fitted models, and apart from them their scores, so that a new metric refits nothing."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from diatom import models, storage
from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.experiments.jobs import Job, Result
from diatom.experiments.scoring import Scorer

FORMAT_VERSION = 1
_KEY_LENGTH = 24  # hexadecimal digits: too many for two keys to meet, and few enough for a table


def fit_key(job: Job, corpus: Corpus) -> str:
    """A hash of the data, and of the model's kind, settings, seed and version."""
    model = job.model
    return _hash(corpus.fingerprint, model.kind, model.settings(), model.version)


def scores_key(job: Job, scorer: Scorer) -> str:
    """The fit's key, and a hash of how it is scored."""
    how = _hash(type(scorer).__name__, scorer.version, scorer.inputs, job.part, job.accuracy_only)
    return f"{fit_key(job, scorer.corpus)}-{how}"


class Cache:
    """A folder of fits/ and scores/. An entry that cannot be read counts as missing."""

    def __init__(self, folder: storage.PathLike = "") -> None:
        self.folder = Path(folder).expanduser() if folder else storage.cache_dir("grid")

    def fitted(self, key: str) -> Any:
        """The model under a `fit_key`, or None."""
        with suppress(DiatomError):
            return models.load(self.folder / "fits" / key)
        return None

    def scores(self, key: str) -> dict[str, Any] | None:
        """The scores under a `scores_key`, or the making under a `fit_key`; None if missing."""
        with suppress(DiatomError):
            return storage.read_json(self._file(key), "scores", FORMAT_VERSION).get("scores")
        return None

    def keep(self, job: Job, scorer: Scorer, result: Result) -> None:
        if result.fitted is not None:
            key = fit_key(job, scorer.corpus)
            self._write(key, result.making)
            folder = self.folder / "fits" / key
            with storage.lock(folder):
                shutil.rmtree(folder, ignore_errors=True)
            result.fitted.save(folder)
        if result.scores is not None:
            self._write(scores_key(job, scorer), result.scores)

    def _write(self, key: str, scores: dict[str, Any]) -> None:
        storage.write_json(self._file(key), "scores", FORMAT_VERSION, {"scores": scores})

    def _file(self, key: str) -> Path:
        return self.folder / "scores" / f"{key}.json"


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]
