"""VALTA's comparison: its words, its sweep, its peers, the planted tastes, and its claims."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import diatom
import planted
import planted_aspects as truth
from diatom import cli
from diatom.experiments import claims, planted_tastes, valta_claims, valta_plan
from diatom.experiments.aspect_scoring import AspectScorer
from diatom.experiments.catalog import ASPECT_MODELS
from diatom.experiments.claims import NOT_REPLICATED, NOT_TESTABLE, REPLICATED
from diatom.experiments.paired import Difference
from diatom.models import embedding
from diatom.models.baselines.cat import Cat
from diatom.models.baselines.ratings import BiasModel
from diatom.models.baselines.sentence_clusters import SentenceClusters
from diatom.report import valta_comparison

LABELLED = truth.labelled()
pytestmark = pytest.mark.filterwarnings("ignore::diatom.models.valta.base.CollapseWarning")


@pytest.fixture(scope="module")
def corpus():
    return diatom.Corpus.read(truth.reviews())


def test_the_defaults_are_the_paper_s_budget():
    args = cli.parser().parse_args(["reproduce-valta"])
    assert args.vocabulary_size == 20_000
    jobs = valta_plan.Plan(10, 3, 5, 200).comparison(["vrlda", "valta-paper"], {})
    assert [(job.model.n_aspects, job.model.n_topics) for job in jobs] == [(1, 30), (10, 3)] * 5
    budget = {"epochs": 200, "batch_size": 100, "learning_rate": 0.001, "patience": None}
    for model in (diatom.Valta.paper(), *(job.model for job in jobs)):
        assert budget.items() <= model.settings().items()


def test_a_spike_in_training_does_not_flatten_the_curves():
    falling = np.linspace(300, 250, 100)
    history = pd.DataFrame({"epoch": range(1, 101), "kl_topics": falling, "dev": falling})
    history.loc[50, "dev"] = 1e6
    grid = SimpleNamespace(fitted=lambda _: SimpleNamespace(history_=history))
    sweep = pd.DataFrame({"model": ["valta-tuned"], "learning_rate": 0.01, "fit": "key"})
    figure = valta_comparison.curves(sweep, grid)
    plt.close(figure)
    for panel in figure.axes[:2]:
        bottom, top = panel.get_ylim()
        assert 240 < bottom < 250 and 297 < top < 330


def test_a_word_needs_two_training_reviews():
    texts = ["Pasta soup.", "Pasta zebra zebra.", "Soup.", "Quince.", "Quince zebra."]
    table = pd.DataFrame({"text": texts, "split": ["train"] * 4 + ["test"]})
    whole = diatom.Corpus.read(table)
    kept = valta_plan.supported(whole)
    assert sorted(kept.vocabulary) == ["pasta", "soup"]
    assert kept.counts.sum(axis=1).tolist() == [2, 1, 1, 0, 0]
    assert kept.reviews["empty"].tolist() == [False] * 3 + [True] * 2
    assert not whole.reviews["empty"].any()
    with pytest.raises(diatom.DiatomError, match="No word occurs in two"):
        valta_plan.supported(diatom.Corpus.read(table.iloc[2:]))


def test_the_rate_is_chosen_on_dev_and_a_collapse_comes_last():
    sweep = pd.DataFrame(
        [
            ("valta-tuned", 0.001, "collapsed", 10, 0.9),
            ("valta-tuned", 0.003, "ok", 12, 0.9),
            ("valta-tuned", 0.01, "ok", 11, 0.1),
            ("vrlda-tuned", 0.001, "collapsed", 12, 0.9),
            ("vrlda-tuned", 0.003, "collapsed", 11, 0.1),
            ("vrlda-tuned", 0.01, "failed", None, None),
        ],
        columns=["model", "learning_rate", "status", "dev_loss", "accuracy"],
    )
    rates = valta_plan.chosen_rates(sweep)
    assert rates == {"valta-tuned": 0.01, "vrlda-tuned": 0.003}
    jobs = valta_plan.Plan(3, 2, 1, 2).comparison(["valta-paper", *rates], rates)
    assert [job.model.learning_rate for job in jobs] == [0.001, 0.01, 0.003]
    assert valta_plan.chosen_rates(sweep.drop(columns="dev_loss")) == {}


def test_k_means_clusters_the_training_sentences(corpus, monkeypatch, tmp_path):
    seen = set()

    def embed(texts, _):
        seen.update(texts := list(texts))
        return (
            corpus.tokenizer(texts)
            .counts(np.ravel(truth.TOPICS).tolist())
            .toarray()
            .reshape(-1, 6, 5)
            .sum(2)
        )

    monkeypatch.setattr(embedding, "embed", embed)
    SentenceClusters(n_topics=6, n_sentences=500).fit(corpus).save(tmp_path)
    assert seen <= set(corpus.sentences(corpus.rows("train"))["sentence"])
    model = diatom.load(tmp_path)
    assert planted.recovered(model.topics(11)["words"], truth.TOPICS, 5) == 6
    assert (
        AspectScorer(corpus, LABELLED, truth.labelled(seed=2)).measure(model, "test", False)[
            "accuracy"
        ]
        == 1
    )


def test_cat_finds_aspects_by_their_names(corpus, tmp_path):
    names = {"food": "dish", "staff": "staff", "room": "room"}
    Cat(aspect_names=list(names.values())).fit(corpus).save(tmp_path)
    model = diatom.load(tmp_path)
    assert list(model.predict_labels(LABELLED["text"])) == list(LABELLED["label"].map(names))
    assert list(model.predict_labels([""])) == ["dish"]
    with pytest.raises(diatom.DiatomError, match="'food' is not in the vocabulary"):
        Cat(aspect_names=list(names)).fit(corpus)


@pytest.mark.parametrize("head", [diatom.Valta, diatom.Valta.paper], ids=["default", "published"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_rating_head_finds_planted_tastes_and_not_shuffled_ones(head, shuffled):
    scorer = AspectScorer(planted_tastes.corpus(shuffled))
    biases, ours = (
        np.array(scorer.measure(model.fit(scorer.corpus), "test", False)["mse_cases"])
        for model in (BiasModel(), head(n_aspects=2, n_topics=2))
    )
    low, _ = Difference.of(biases - ours).interval
    assert (low > 0) != shuffled
    assert shuffled or ours.mean() < 0.7 * biases.mean()


def verdicts(**scores):
    """The verdicts on VALTA as published, where each model has one figure for every score."""
    rng, rows = np.random.default_rng(0), []
    for name, value in scores.items():
        for seed in range(5 if ASPECT_MODELS[name := name.replace("_", "-")].seeded else 1):
            good = dict.fromkeys(["accuracy", "macro_f1", "npmi_sentence", "npmi_review"], value)
            good = {score: figure + rng.normal(0, 0.001) for score, figure in good.items()}
            row = {"model": name, "seed": seed, "n_topics": 30, "experiment": "main"}
            rows.append(row | good | {"status": "ok", "mse": 1 - good["accuracy"]})
    return claims.verdicts(pd.DataFrame(rows), valta_claims.MODEL, ASPECT_MODELS)[:6]


RIVALS = dict.fromkeys(["lda", "local_lda", "nvdm", "prodlda", "vrlda", "mf", "hft"], 0.8)
CONTROLS = {"majority_label": 0.6, "random_words": 0.59, "bias": 0.7}


def test_results_like_the_paper_s_replicate_its_claims():
    found = verdicts(valta_paper=0.885, **RIVALS, **CONTROLS)["verdict"].tolist()
    assert found == [*[REPLICATED] * 4, NOT_TESTABLE, REPLICATED]


def test_the_first_finding_needs_no_more_than_aspects():
    found = verdicts(valta_paper=0.75, **RIVALS, **CONTROLS)["verdict"].tolist()
    assert found == [REPLICATED, *[NOT_REPLICATED] * 3, NOT_TESTABLE, NOT_REPLICATED]


@pytest.mark.parametrize("score", [0.5, 0.9])
def test_ratings_are_not_testable_where_factorisation_ties_the_biases(score):
    last = verdicts(valta_paper=score, **RIVALS, **CONTROLS | {"bias": 0.801}).iloc[-1]
    assert last["verdict"] == NOT_TESTABLE
    assert "does not beat the biases" in last["reason"]
