"""A report's references.bib: the works behind what its folder shows to have been used."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from diatom.experiments import catalog
from diatom.models import citing, kinds
from diatom.models.embedding import DEFAULT_MODEL
from diatom.models.opinions.readers import Reader

FILE = "references.bib"
_FITS = ("*results*.csv", "ablations.csv", "search.csv")  # tables with a row for each fit
#: The method behind each other table.
_TABLES = {
    "findings.csv": "wilson",
    "item_opinions.csv": "wilson",
    "rises.csv": "benjamini-hochberg",
    "segments.csv": "benjamini-hochberg",
    "item_findings.csv": "benjamini-hochberg",
    "kappa.csv": "kappa",
    "topic_labels.csv": "disentanglement_rate",
}
#: What a score's name tells of beside its metric.
_SCORES = {
    "c_v_gensim": "gensim",
    "npmi_lda_reselected": "lda-reselected",
    "disentanglement_rate": DEFAULT_MODEL,
}


def write(folder: Path, steps: Sequence[Mapping[str, Any]]) -> None:
    """`steps` has the parameters of each notebook that wrote into `folder`."""
    from diatom import __version__

    software = (
        "@misc{diatomkit,\n  author = {{The diatom-kit contributors}},\n  title = {diatom-kit},\n"
        f"  note = {{Version {__version__}}},\n}}\n"
    )
    names = [*_saved(folder), *_fitted(folder), *_measured(folder), *_asked(steps)]
    names += _unsaved_reader(folder, steps)
    (folder / FILE).write_text("\n".join(filter(None, [software, citing.bibtex(names)])), "utf-8")


def _saved(folder: Path) -> Iterator[str]:
    for file in folder.rglob("model.json"):
        body = _json(file)
        yield from citing.names_in_state(body["kind"], body["settings"] | body["state"])
    for file in folder.glob("corpus/corpus.json"):
        if (source := _json(file)["origin"]["source"]).startswith("built-in "):
            yield source.removeprefix("built-in ")


def _fitted(folder: Path) -> Iterator[str]:
    for file in {file for pattern in _FITS for file in folder.glob(pattern)}:
        if "model" not in (table := _table(file)):
            continue
        yield from _scores(table.columns[table.notna().any()].tolist())
        among = catalog.ASPECT_MODELS if file.name.startswith("aspect") else catalog.MODELS
        for name in table["model"].dropna().str.partition(":")[0].unique():
            if name in among and among[name].kind:
                yield from citing.names_in(kinds.class_of(among[name].kind)())
            elif name == catalog.SUPERVISED:
                yield name


def _measured(folder: Path) -> Iterator[str]:
    yield from (method for name, method in _TABLES.items() if len(_table(folder / name)))
    for file in folder.glob("metrics.json"):  # of the topics' page, which has their map
        yield "t-sne"
        yield from _scores([name for name, score in _json(file).items() if score is not None])


def _asked(steps: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for given in steps:
        yield str(given.get("encoder") or "")
        if isinstance(sentences := given.get("sentences"), list) and "builtin" in sentences:
            yield "snippets"


def _unsaved_reader(folder: Path, steps: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """VALTA's report reads opinions with a miner that it does not save."""
    if (folder / "item_opinions.csv").exists():
        language = _json(folder / "aspect_model/model.json")["state"]["tokenizer_"]["language"]
        for name in (given["reader"] for given in steps if "reader" in given):
            yield from citing.names_in_state("", vars(Reader.choose(name, language)[0]))


def _scores(names: list[str]) -> Iterator[str]:
    for name in names:
        yield from (metric for metric in ("c_v", "npmi", "uniqueness") if name.startswith(metric))
        yield from (name, _SCORES[name]) if name in _SCORES else ()


def _json(file: Path) -> Any:
    return json.loads(file.read_text("utf-8"))


def _table(file: Path) -> pd.DataFrame:
    """Empty if the file is missing, or is some other notebook's and no table."""
    try:
        return pd.read_csv(file, dtype=str)
    except FileNotFoundError, ValueError:
        return pd.DataFrame()
