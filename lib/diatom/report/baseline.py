"""The opinions of an earlier report, as the baseline that a new report is compared with."""

from pathlib import Path

import diatom
from diatom.analysis.opinions import Opinions
from diatom.report import earlier, fit_cache


def load_baseline(earlier_model: str, output_directory: Path) -> Opinions | None:
    """Return the earlier report's opinions, or None if `earlier_model` has no reviews with it.

    If the miner in `output_directory` differs in more than its labels from the one that read them,
    it reads the earlier reviews again, so that another miner is not mistaken for a change in them.
    """
    path = Path(earlier_model).expanduser().resolve()
    directory = path.parent if path.name == "model" and (path / "model.json").is_file() else path
    manifests = [report / earlier.MINER / "model.json" for report in (directory, output_directory)]
    if not (directory / "corpus/corpus.json").is_file() or not manifests[1].is_file():
        return None
    corpus = diatom.Corpus.load(directory / "corpus")
    miner = diatom.load(manifests[1].parent)
    if manifests[0].is_file() and (directory / "opinions/opinions.json").is_file():
        labels = fit_cache.find_relabelling(diatom.load(manifests[0].parent), miner)
        if labels is not None:
            return Opinions.load(directory / "opinions", corpus).relabel(labels)
    return Opinions.read(miner, corpus)
