"""Topic models of reviews that separate what reviewers think from the plot they retell."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from diatom.errors import DiatomError

if TYPE_CHECKING:
    from diatom import metrics
    from diatom.corpus import Corpus
    from diatom.models import load
    from diatom.models.citing import citations
    from diatom.models.diatom.model import Diatom
    from diatom.models.diatom.paper import PaperDiatom
    from diatom.models.opinions.miner import OpinionMiner
    from diatom.models.valta.model import Valta
    from diatom.models.valta.paper import PaperValta

__all__ = [
    "Corpus",
    "Diatom",
    "DiatomError",
    "OpinionMiner",
    "PaperDiatom",
    "PaperValta",
    "Valta",
    "citations",
    "load",
    "metrics",
]

# Names load on first use, so that the command starts without pandas or torch.
_HOMES = {
    "Corpus": "corpus",
    "Diatom": "models.diatom.model",
    "OpinionMiner": "models.opinions.miner",
    "PaperDiatom": "models.diatom.paper",
    "PaperValta": "models.valta.paper",
    "Valta": "models.valta.model",
    "citations": "models.citing",
    "load": "models",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("diatom-kit")
    if name in ("metrics", "models"):
        return import_module(f"diatom.{name}")
    if name in _HOMES:
        return getattr(import_module(f"diatom.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'diatom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
