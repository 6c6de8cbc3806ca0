"""Both papers' models by name, and the ablations. Nothing heavy loads with this file."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from diatom.errors import DiatomError, suggest

PAPER, DEFAULT = "diatom-paper", "diatom"
# Controls: each lacks what some claim is about, so that a sound test of that claim fails it.
RANDOM, BARE, MAJORITY, OTHER_SEEDS = "random-words", "diatom-bare", "item-majority", "other-seeds"
COMMONEST = "commonest-label"
#: The guesses at a label that read no text, and so need no fit.
GUESSES = {COMMONEST: "The commonest label", MAJORITY: "The item's majority label"}
VALTA_PAPER, VALTA, SUPERVISED = "valta-paper", "valta", "svm"
PAPERS_SIZE = 50  # the number of topics in the DIATOM paper's Tables 3 and 5


@dataclass(frozen=True)
class Entry:
    """A model in a comparison. `kind` names its class, as in models/kinds.py.

    layout: how it takes its topics: as one list, as two blocks, within aspects, or not at all.
    topics, predicts: whether it is judged on its topics, and on sentiment.
    seeded: whether its fits differ by seed. If not, one fit stands for every seed.
    variant: whether it only sets another model's figures in context, and so has one size and split.
    settings: where the comparison departs from the model's defaults.
    """

    title: str
    kind: str
    layout: Literal["flat", "blocks", "aspects"] | None = "flat"
    topics: bool = True
    predicts: bool = False
    seeded: bool = True
    variant: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)


Catalog = Mapping[str, Entry]
_CLASSIFIER: dict[str, Any] = {"topics": False, "predicts": True}
_RATINGS: dict[str, Any] = {"topics": False, "layout": None}
_ONE_ASPECT = {"n_aspects": 1}
_VARIANT: dict[str, Any] = {"kind": PAPER, "layout": "blocks", "predicts": True, "variant": True}
_NO_ORTHOGONALITY = {"orthogonality_weight": 0.0}
_NO_SENTIMENT = {"sentiment_weight": 0.0, "adversary_weight": 0.0}
_NO_PLOTS = {"plot_weight": 0.0}
_NO_STAGES = {"classifier_from": 0.0, "adversary_from": 0.0}
#: The defaults of the authors' code. It divides the bound by half of the 2,000 words, and weights
#: the adversary by 2, by the 2 classes, and by the batch of 64. Its orthogonality has no gradient.
AUTHORS_SETTINGS = {
    **{"learning_rate": 0.001, "dropout": 0.2, "momentum": 0.9, "batch_norm": "learnt"},
    **{"sentiment_weight": 1000.0, "adversary_weight": 256_000.0},
    **{"epochs": 50, "patience": None},
    **_NO_ORTHOGONALITY | _NO_PLOTS | _NO_STAGES,
}

#: The DIATOM paper's comparison.
MODELS = {
    RANDOM: Entry("Random words", RANDOM),
    "lda": Entry("LDA (gensim)", "lda"),
    "gibbs-lda": Entry("LDA (Gibbs)", "gibbs-lda"),
    "lda-reselected": Entry("LDA re-selected", "lda-reselected"),
    "slda": Entry("sLDA", "slda", predicts=True),
    "jst": Entry("JST", "jst", predicts=True),
    "nvdm": Entry("NVDM", "nvdm"),
    "gsm": Entry("GSM", "gsm"),
    "ntm": Entry("NTM", "ntm"),
    "prodlda": Entry("ProdLDA", "prodlda"),
    "scholar": Entry("Scholar", "scholar", predicts=True),
    PAPER: Entry("DIATOM as published", PAPER, "blocks", predicts=True),
    "diatom-authors": Entry("DIATOM, authors' settings", settings=AUTHORS_SETTINGS, **_VARIANT),
    "diatom-long": Entry("DIATOM, 200 epochs", settings={"epochs": 200}, **_VARIANT),
    BARE: Entry("DIATOM without labels or plots", settings=_NO_SENTIMENT | _NO_PLOTS, **_VARIANT),
    DEFAULT: Entry("DIATOM, our default", DEFAULT, "blocks", predicts=True),
    "svm-tfidf": Entry("SVM, TF-IDF", "svm-tfidf", None, **_CLASSIFIER),
    "svm-lexicon": Entry("SVM, TF-IDF and lexicon", "svm-lexicon", None, **_CLASSIFIER),
    "svm-lda": Entry("SVM, LDA shares", "svm-lda", **_CLASSIFIER),
}
#: The VALTA paper's comparison. Its LDA gets as many sweeps as Local-LDA.
ASPECT_MODELS = {
    "mean": Entry("Global mean", "mean", seeded=False, **_RATINGS),
    "bias": Entry("User and item biases", "bias", seeded=False, **_RATINGS),
    "mf": Entry("Matrix factorisation", "mf", **_RATINGS),
    "hft": Entry("HFT", "hft", **_RATINGS),
    "random-words": Entry("Random words", "random-words"),
    "lda": Entry("LDA", "gibbs-lda", settings={"sweeps": 300}),
    "local-lda": Entry("Local-LDA", "local-lda"),
    "nvdm": MODELS["nvdm"],
    "prodlda": MODELS["prodlda"],
    "kmeans": Entry("k-means on MiniLM", "sentence-clusters"),
    "vrlda": Entry("VRLDA as published", VALTA_PAPER, settings=_ONE_ASPECT),
    "vrlda-tuned": Entry("VRLDA, rate chosen on dev", VALTA_PAPER, settings=_ONE_ASPECT),
    "vrlda-repaired": Entry("VRLDA with our repairs", VALTA, settings=_ONE_ASPECT),
    VALTA_PAPER: Entry("VALTA as published", VALTA_PAPER, "aspects"),
    "valta-tuned": Entry("VALTA, rate chosen on dev", VALTA_PAPER, "aspects"),
    VALTA: Entry("VALTA, our default", VALTA, "aspects"),
    "cat": Entry("CAt, given the aspects' names", "cat", None, topics=False),
    # These have no kind: they learn nothing from the corpus, so the scorer works them out.
    SUPERVISED: Entry("SVM, supervised", "", seeded=False, **_RATINGS),
    "majority-label": Entry("The majority label", "", seeded=False, **_RATINGS),
    "shuffled-genres": Entry("Shuffled genres", "", seeded=False, **_RATINGS),
}

#: For each ablation of the published DIATOM, its title and the settings that it changes.
ABLATIONS: dict[str, tuple[str, dict[str, float]]] = {
    "no-orthogonality": ("without orthogonality", _NO_ORTHOGONALITY),
    "no-sentiment": ("without the sentiment classifier", _NO_SENTIMENT),
    "neither": ("without both", _NO_ORTHOGONALITY | _NO_SENTIMENT),
    "no-plot-network": ("without the plot network", _NO_PLOTS),
    "no-adversary": ("without the adversary", {"adversary_weight": 0.0}),
    "no-staging": ("without staged unfreezing", _NO_STAGES),
    OTHER_SEEDS: ("the full model at other seeds", {}),
}


def title(name: str, among: Catalog = MODELS) -> str:
    """A name in the results as a reader wants it. "diatom:0.2" was asked for 20% opinion topics."""
    if "+" in name:
        return "the mean of " + ", ".join(title(part, among) for part in name.split("+"))
    model, _, share = name.partition(":")
    if model in among:
        return among[model].title + (f", asked for {float(share):.0%}" if share else "")
    return GUESSES.get(name) or ABLATIONS.get(name, (name,))[0]


def main_size(sizes: Iterable[int], wanted: int = PAPERS_SIZE) -> int:
    """The number of topics for accuracy and the ablations: the closest to the paper's."""
    return int(min(sorted(sizes), key=lambda n: abs(n - wanted), default=wanted))


def chosen(names: Iterable[str], among: Catalog = MODELS) -> list[str]:
    """`names`, checked and in the catalogue's order; every model if there are none."""
    wanted = {name.strip().lower() for name in names} - {""}
    for name in sorted(wanted - among.keys()):
        if Path(name).suffix or len(Path(name).parts) > 1:
            raise DiatomError(f"There is no model {name!r}, nor such a file in {Path.cwd()}.")
        raise DiatomError(f"There is no model {name!r}. {suggest(name, among)}")
    return [name for name in among if name in wanted or not wanted]


def divided(names: Iterable[str], find: Callable[[str], str] = str) -> tuple[list[str], list[str]]:
    """Those of `names` that are the kit's models, as `chosen` gives them, and the user's own.

    A user's model is a class, as in my_file.py:MyModel, or the path of another tool's topics.
    `find` may give another place for a path.
    """
    ours, own = [], []
    for name in filter(None, map(str.strip, names)):
        place, _, class_name = name.rpartition(":")
        if name.lower() not in MODELS and Path(find(name)).expanduser().exists():
            own.append(find(name))
        elif place:
            own.append(f"{find(place) if place.endswith('.py') else place}:{class_name}")
        else:
            ours.append(name)
    return chosen(ours) if ours or not own else [], list(dict.fromkeys(own))


def block_sizes(topics: int, plot_topics: int = 0) -> dict[str, int]:
    """`Diatom`'s two sizes. With `plot_topics` at 0, half of the topics are for plot."""
    n_plot = plot_topics or topics // 2
    if not 0 < n_plot < topics:
        raise DiatomError(
            f"Each block needs a topic, so topics ({topics}) must be at least 2, and plot_topics "
            f"({plot_topics}) below it."
        )
    return {"n_plot_topics": n_plot, "n_opinion_topics": topics - n_plot}


def make(
    name: str,
    n_topics: int,
    seed: int,
    opinion_share: float = 0.5,
    *,
    among: Catalog = MODELS,
    n_aspects: int = 1,
    **settings: Any,
) -> Any:
    """The unfitted model, with `n_topics` in all.

    DIATOM gives `opinion_share` of them to its opinion block, and VALTA divides them among
    `n_aspects`.
    """
    from diatom.models.kinds import class_of  # its package loads pandas

    entry, sizes = among[name], {}
    if entry.layout == "flat":
        sizes = {"n_topics": n_topics}
    elif entry.layout == "aspects":
        sizes = {"n_aspects": n_aspects, "n_topics": n_topics // n_aspects}
    elif entry.layout == "blocks":
        n_plot = math.floor(round(n_topics * (1 - opinion_share), 6))  # 1 - 0.8 is just under 0.2
        sizes = block_sizes(n_topics, max(1, n_plot))
    return class_of(entry.kind)(seed=seed, **{**entry.settings, **settings, **sizes})
