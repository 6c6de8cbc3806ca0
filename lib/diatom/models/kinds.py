"""The table of kinds: the name that a saved model goes by, and the class that opens it.

A kind never changes, so a class can move or be renamed without breaking anybody's files.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

from diatom.errors import DiatomError


class Kind(NamedTuple):
    home: str  # "module:Class", under diatom.models
    version_1: str | None = None  # its name in format version 1


KINDS = {
    "diatom": Kind("diatom.model:Diatom", "diatom.Diatom"),
    "diatom-paper": Kind("diatom.paper:PaperDiatom"),  # a "diatom.Diatom" too in version 1
    "valta": Kind("valta.model:Valta", "valta.Valta"),
    "valta-paper": Kind("valta.paper:PaperValta", "valta_paper.PaperValta"),
    "opinion-miner": Kind("opinions.miner:OpinionMiner"),
    "lda": Kind("baselines.lda:Lda", "lda.Lda"),
    "gibbs-lda": Kind("baselines.gibbs_lda:GibbsLda", "gibbs_lda.GibbsLda"),
    "lda-reselected": Kind("baselines.controls:ReselectedLda"),
    "random-words": Kind("baselines.controls:RandomWords"),
    "outside": Kind("baselines.outside:Outside"),
    "local-lda": Kind("baselines.local_lda:LocalLda", "aspect_lda.LocalLda"),
    "sentence-clusters": Kind("baselines.sentence_clusters:SentenceClusters"),
    "cat": Kind("baselines.cat:Cat"),
    "slda": Kind("baselines.slda:Slda", "slda.Slda"),
    "jst": Kind("baselines.jst:Jst", "jst.Jst"),
    "nvdm": Kind("baselines.nvdm:Nvdm", "nvdm.Nvdm"),
    "gsm": Kind("baselines.gsm:Gsm", "gsm.Gsm"),
    "ntm": Kind("baselines.ntm:Ntm", "ntm.Ntm"),
    "prodlda": Kind("baselines.prodlda:ProdLda", "prodlda.ProdLda"),
    "scholar": Kind("baselines.scholar:Scholar", "scholar.Scholar"),
    "svm-tfidf": Kind("baselines.svm:TfidfSvm", "svm.TfidfSvm"),
    "svm-lexicon": Kind("baselines.svm:LexiconSvm", "svm.LexiconSvm"),
    "svm-lda": Kind("baselines.svm_lda:LdaSvm", "svm_lda.LdaSvm"),
    "mean": Kind("baselines.ratings:GlobalMean", "ratings_baselines.GlobalMean"),
    "bias": Kind("baselines.ratings:BiasModel", "ratings_baselines.BiasModel"),
    "mf": Kind("baselines.ratings:Factorisation", "ratings_baselines.Factorisation"),
    "hft": Kind("baselines.ratings:Hft", "ratings_baselines.Hft"),
}
_REGISTERED: dict[str, type] = {}  # users' own classes


def register[ModelClass: type](kind: str) -> Callable[[ModelClass], ModelClass]:
    """A class decorator that lets a model of your own be saved, and loaded where it is imported."""
    if not isinstance(kind, str):
        raise DiatomError('register takes the name of a kind, as in @register("my-model").')

    def add(model_class: ModelClass) -> ModelClass:
        # A notebook cell that is run again defines the same class anew, which is no clash.
        if (holder := _addresses().get(kind)) not in (None, _address(model_class)):
            raise DiatomError(f"The kind {kind!r} belongs to {holder}. Choose another name.")
        _REGISTERED[kind] = model_class
        return model_class

    return add


def kind_of(model_class: type) -> str:
    """The kind of exactly this class. A subclass never takes its parent's."""
    for kind, address in _addresses().items():
        if address == _address(model_class):
            return kind
    raise DiatomError(
        f"{model_class.__name__} has no kind of its own, so it could not be loaded again. Put "
        '@diatom.models.register("a-name") above its class.'
    )


def class_of(kind: str) -> Any:
    if kind in _REGISTERED:
        return _REGISTERED[kind]
    if kind in KINDS:
        return resolve_name(_addresses()[kind])
    raise DiatomError(
        f"There is no kind of model called {kind!r}. If it is your own, first import the code "
        "that registers it; otherwise upgrade diatom-kit."
    )


def is_known(kind: str) -> bool:
    return kind in _addresses()


def _addresses() -> dict[str, str]:
    ours = {kind: f"diatom.models.{entry.home}" for kind, entry in KINDS.items()}
    return ours | {kind: _address(model_class) for kind, model_class in _REGISTERED.items()}


def _address(model_class: type) -> str:
    return f"{model_class.__module__}:{model_class.__qualname__}"
