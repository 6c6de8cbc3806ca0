"""BibTeX for the kit's methods. The entries are in references.bib."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from diatom.errors import suggest
from diatom.models import kinds
from diatom.models.base import Model

_ENTRIES = Path(__file__).with_name("references.bib")
_GIBBS = "blei2003lda griffiths2004gibbs lee2022tomotopy"
#: The keys of the works to cite for each kind of model, metric and built-in corpus.
WORKS = {
    "diatom": "pergola2021diatom sievert2014ldavis",
    "diatom-paper": "pergola2021diatom",
    "valta": "esmaeili2019valta sievert2014ldavis",
    "valta-paper": "esmaeili2019valta",
    "valta-tuned": "esmaeili2019valta",
    "vrlda": "esmaeili2019valta",
    "vrlda-tuned": "esmaeili2019valta",
    "vrlda-repaired": "esmaeili2019valta",
    "lda": "blei2003lda hoffman2010online rehurek2010gensim",
    "gibbs-lda": _GIBBS,
    "lda-reselected": _GIBBS,
    "local-lda": f"brody2010local {_GIBBS}",
    "slda": "blei2007slda lee2022tomotopy",
    "jst": "lin2009jst",
    "nvdm": "miao2016nvdm",
    "gsm": "miao2017gsm",
    "ntm": "ding2018ntm",
    "prodlda": "srivastava2017prodlda",
    "scholar": "card2018scholar",
    "cat": "tulkens2020cat",
    "kmeans": "reimers2019sbert wang2020minilm",
    "svm": "fan2008liblinear",
    "svm-tfidf": "fan2008liblinear",
    "svm-lexicon": "fan2008liblinear hutto2014vader",
    "svm-lda": f"fan2008liblinear {_GIBBS}",
    "mf": "koren2009factorization",
    "hft": "mcauley2013hft",
    "vader": "hutto2014vader",
    "gensim": "rehurek2010gensim",
    "pyldavis": "sievert2014ldavis",
    "c_v": "roder2015coherence",
    "npmi": "bouma2009npmi",
    "uniqueness": "nan2019uniqueness",
    "disentanglement_rate": "pergola2021diatom",
    "kappa": "cohen1960kappa",
    "wilson": "wilson1927interval",
    "benjamini-hochberg": "benjamini1995fdr",
    "t-sne": "maaten2008tsne",
    "imdb": "maas2011imdb pang2004subjectivity",  # its plots are Pang and Lee's
    "snippets": "pang2004subjectivity",
}
#: The same for pretrained models, by a pattern in their names.
PRETRAINED = {
    r"^sentence-transformers/|^(all|paraphrase|multi-qa)-": "reimers2019sbert",
    r"paraphrase-multilingual": "reimers2020multilingual",
    r"minilm": "wang2020minilm",
    r"(^|/)e5-(small|base|large)": "wang2022e5",
    r"distilbert": "sanh2019distilbert",
    r"sst-?2": "socher2013sst",
}


def citations(*used: Model | str) -> str:
    """BibTeX for models, or for the names of models, metrics, encoders and built-in corpora.

    A fitted model also gives the pretrained models and the lexicon that it reads with. Each work
    comes once. A name that the kit does not know gives a warning.
    """
    names: list[str] = []
    for each in used:
        names += names_in(each) if isinstance(each, Model) else [str(each)]
        if not (isinstance(each, Model) or _keys(names[-1]) or kinds.is_known(names[-1])):
            hint = suggest(names[-1], WORKS)
            warnings.warn(f"There is no reference for {each!r}. {hint}", stacklevel=2)
    return bibtex(names)


def bibtex(names: Iterable[str]) -> str:
    """The entries for those of `names` that have any, in the order of references.bib."""
    wanted = {key for name in names for key in _keys(name)}
    entries = re.finditer(r"(?ms)^@\w+\{(\w+),$.*?^\}\n", _ENTRIES.read_text("utf-8"))
    return "\n".join(entry[0] for entry in entries if entry[1] in wanted)


def names_in(model: Model) -> list[str]:
    """The model's kind, or that of the nearest class that it extends, and what it reads with."""
    ours = (f"{c.__module__}:{c.__qualname__}" for c in type(model).__mro__)
    homes = {f"diatom.models.{entry.home}": kind for kind, entry in kinds.KINDS.items()}
    return names_in_state(next((homes[home] for home in ours if home in homes), ""), vars(model))


def names_in_state(kind: str, state: Mapping[str, Any]) -> list[str]:
    """`names_in`, from a model's settings and learnt state, whether live or as saved."""
    names = [kind]
    for part in _parts(state):
        names += [str(part[role]) for role in ("encoder", "classifier") if part.get(role)]
        # A reader, or the default DIATOM, asks the lexicon about English words.
        if part.get("language") == "en" and (kind == "diatom" or "classifier" in part):
            names.append("vader")
    return names


def _parts(value: Any) -> Iterator[Mapping[str, Any]]:
    """`value` and each dictionary or dataclass inside it, as dictionaries of their plain texts."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in fields(value)}
    elif not isinstance(value, Mapping):
        return
    yield {name: part for name, part in value.items() if isinstance(part, str | Path)}
    for name, part in value.items():
        if name != "lexicon":  # whose keys are the reviews' words, such as "encoder"
            yield from _parts(part)


def _keys(name: str) -> list[str]:
    name = name.strip().lower()
    if Path(name).is_absolute():  # only a folder's own name says what is in it
        name = Path(name).name
    found = [keys for pattern, keys in PRETRAINED.items() if re.search(pattern, name)]
    return " ".join([WORKS.get(name, ""), *found]).split()
