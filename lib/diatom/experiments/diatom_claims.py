"""The claims of Pergola, Gui and He (2021), each as strong as the paper puts it and no more.

Every rule passes on the paper's own figures. Where the paper's protocol could mislead, the claim is
judged a second time, in a row that begins "The same".
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import pandas as pd

from diatom.experiments.catalog import BARE, MAJORITY, OTHER_SEEDS, PAPER, RANDOM
from diatom.experiments.claims import Claim, Test, beats
from diatom.experiments.plan import OPINION_SHARES

_SAME_ACCURACY = 0.03  # the largest spread that the paper gives for an accuracy
_SAME_RATE = 0.15  # within this, a rate is nearer to the share asked for than to any other
_FIT_LABELLER = 0.7  # with more errors than that, pure blocks would miss `_SAME_RATE`
_UNSUPERVISED = "lda gibbs-lda nvdm gsm ntm prodlda"
_RIVALS = f"{_UNSUPERVISED} slda jst scholar"
_NEURAL_ORDER = ("scholar", "prodlda", "ntm", "gsm", "nvdm")
_ASKED = {PAPER: 0.5} | {f"{PAPER}:{share}": share for share in OPINION_SHARES}
_RATE = "disentanglement_rate_paper"


def _and_by_item(section: str, text: str, tests: list[Test]) -> list[Claim]:
    claim = Claim(section, text, tests, MAJORITY)
    again = [replace(test, by_item=True) for test in tests]
    return [claim, replace(claim, text="The same, on the split by item", tests=again)]


def _and_by_our_labeller(section: str, text: str, tests: list[Test], control: str) -> list[Claim]:
    again = [replace(test, score=test.score.removesuffix("_paper")) for test in tests]
    return [
        Claim(section, text, tests, control, obstacle=partial(_misreads, "_paper")),
        Claim(
            section, "The same, by our labeller", again, control, obstacle=partial(_misreads, "")
        ),
    ]


def _misreads(method: str, results: pd.DataFrame) -> str:
    """A labeller that gets plain topics wrong could make any model fail."""
    right = results.reindex(columns=[f"labeller_accuracy{method}"]).iloc[:, 0].min()
    if not right < _FIT_LABELLER:
        return ""
    return f"the labeller is right on only {right:.0%} of the plain topics of one kind"


def _ablation(section: str, text: str, name: str, *scores: str) -> Claim:
    """The full model has better `scores` than the ablation, and not than itself at other seeds."""
    tests = [Test(score, PAPER, name) for score in scores]
    return Claim(section, text, tests, OTHER_SEEDS, replaces="second")


def _harmless(section: str, text: str, name: str) -> Claim:
    tests = [Test("accuracy", PAPER, name, _SAME_ACCURACY)]
    return Claim(section, text, tests, "no-sentiment", replaces="second")


def _most_of_the_time(text: str, coherence: str) -> Claim:
    scores = coherence, "uniqueness"
    tests = [test for score in scores for test in beats(score, PAPER, _RIVALS, every_size=True)]
    return Claim("5.1", text, tests, RANDOM, most=True)


# fmt: off
MODEL = [
    _most_of_the_time("DIATOM is more coherent and more unique than the baselines most of the time",
                      "c_v"),
    _most_of_the_time("The same, with held-out NPMI for coherence", "npmi_held_out"),
    *_and_by_item("5.2", "DIATOM is more accurate than sLDA, JST and Scholar",
                  beats("accuracy", PAPER, "slda jst scholar")),
    *_and_by_item("5.2", "On film reviews, DIATOM is more accurate than SVMs on TF-IDF",
                  beats("accuracy", PAPER, "svm-tfidf svm-lexicon")),
    *_and_by_item("5.2", "DIATOM is more accurate than an SVM on LDA's topics",
                  beats("accuracy", PAPER, "svm-lda")),
    *_and_by_our_labeller("5.3", "DIATOM's share of opinion topics approaches the share asked for",
                          [Test(_RATE, name, share, _SAME_RATE) for name, share in _ASKED.items()],
                          BARE),
    *_and_by_our_labeller("6", "Opinion topics fall in the opinion block more than in the other",
                          [Test("separation_paper", PAPER)], BARE),
    Claim("5.4", "DIATOM's blocks cluster in the t-SNE map", [Test("clustering", PAPER)], BARE),
]
BASELINES = [
    Claim("5.1", "JST is more coherent than LDA and sLDA at every size",
          beats("c_v", "jst", "lda gibbs-lda slda", every_size=True), RANDOM),
    Claim("5.1", "The trend in coherence is Scholar > ProdLDA > NTM > GSM > NVDM",
          [Test("c_v", *pair, every_size=True) for pair in pairwise(_NEURAL_ORDER)],
          RANDOM, most=True),
    Claim("5.1", "Models that see the labels, sLDA aside, are generally the more coherent",
          [test for name in ("jst", "scholar", PAPER)
           for test in beats("c_v", name, _UNSUPERVISED, every_size=True)],
          "gibbs-lda", most=True),
    *_and_by_item("5.2", "sLDA and Scholar are in general more accurate than JST",
                  [Test("accuracy", "slda+scholar", "jst")]),
    *_and_by_our_labeller("5.3", "About half of sLDA's and Scholar's topics are opinion topics",
                          [Test(_RATE, name, 0.5, _SAME_RATE) for name in ("slda", "scholar")],
                          RANDOM),
    *_and_by_our_labeller("5.3", "JST has more opinion topics than sLDA and Scholar",
                          beats(_RATE, "jst", "slda scholar"), "gibbs-lda"),
]
ABLATIONS = [
    _ablation("5.5", "Without orthogonality, uniqueness drops", "no-orthogonality", "uniqueness"),
    _harmless("5.5", "Orthogonality has a limited effect on accuracy", "no-orthogonality"),
    _ablation("5.5", "Without the sentiment classifier, accuracy drops",
              "no-sentiment", "accuracy"),
    _ablation("5.5", "Without both, accuracy, coherence and uniqueness drop",
              "neither", "accuracy", "c_v", "uniqueness"),
    _ablation("5.5", "Without the plot network, coherence and uniqueness drop",
              "no-plot-network", "c_v", "uniqueness"),
    _harmless("5.2", "On film reviews, the plot network hardly affects accuracy",
              "no-plot-network"),
    _ablation("5.6", "The adversary helps to disentangle: it lowers the leak",
              "no-adversary", "leak"),
    _ablation("A.1", "Staged unfreezing disentangles better: it lowers the leak",
              "no-staging", "leak"),
]
# fmt: on
