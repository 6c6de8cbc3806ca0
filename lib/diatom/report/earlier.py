"""The models of an earlier report, taken over for new reviews."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import diatom
from diatom import storage
from diatom.errors import DiatomError

if TYPE_CHECKING:
    from diatom.corpus import Corpus

#: Where a report keeps its opinion miner: inside the topic model's folder, to travel with it.
MINER = "model/miner"
#: Where 05_items saves the topic model with its taught tagger.
TAUGHT_MODEL = "taught_model"
_RECORD = ".earlier-model.json"


def topic_model(path: str) -> Any:
    """The DIATOM in `path`, which is a report's folder or its model/ folder.

    Of a report whose tagger was taught, it is the taught model.
    """
    from diatom.models.diatom.base import BlockModel

    taught_path = Path(path).expanduser() / TAUGHT_MODEL
    is_taught = (taught_path / "model.json").is_file()
    model = diatom.load(taught_path if is_taught else _model_folder(path))
    if not isinstance(model, BlockModel):
        raise DiatomError(
            f"{path} holds a {type(model).__name__}. Give the folder of a report of diatom run."
        )
    return model


def miner(path: str) -> Any:
    """The opinion miner in `path`, or None if it has only topics, as a report of release 0.1."""
    folder = _model_folder(path) / Path(MINER).name
    return diatom.load(folder) if folder.is_dir() else None


def adopt(folder: Path, corpus: Corpus) -> None:
    """Record that the model now in `folder` is meant for `corpus`, though fitted on another."""
    with storage.replace_result(folder / _RECORD) as scratch:
        storage.write_json(scratch, "earlier-model", 1, {"pair": _pair(folder, corpus)})


def is_adopted(folder: Path, corpus: Corpus) -> bool:
    record = folder / _RECORD
    held = storage.read_json(record, "earlier-model", 1)["pair"] if record.exists() else None
    return held is not None and held == _pair(folder, corpus)


def _pair(folder: Path, corpus: Corpus) -> list[str]:
    return [corpus.fingerprint, storage.digest(folder / "model/model.json")]


def _model_folder(path: str) -> Path:
    given = Path(path).expanduser()
    for folder in (given / "model", given):
        if (folder / "model.json").is_file():
            return folder
    raise DiatomError(f"{path} holds no model. Give the folder of a report, or its model folder.")
