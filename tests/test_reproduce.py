import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import cli
from diatom.experiments import catalog, disentanglement, plan, scoring, search
from diatom.experiments.grid import Grid
from diatom.experiments.jobs import commit
from diatom.report import reproduce


def results(score="c_v", **values):
    rows = [
        {"model": name.replace("_", "-"), "n_topics": 50, "seed": seed, score: value}
        | {"experiment": plan.MAIN, "status": "failed" if value is None else "ok"}
        for name, by_seed in values.items()
        for seed, value in enumerate(by_seed)
    ]
    return pd.DataFrame(rows).astype({score: float})


@pytest.mark.parametrize(
    ("topics", "share", "plot"),
    [(25, 0.5, 12), (50, 0.5, 25), (50, 0.2, 40), (50, 0.8, 10), (2, 0.2, 1), (2, 0.8, 1)],
)
def test_topics_are_split_into_blocks_by_one_rule(topics, share, plot):
    model = catalog.make("diatom", topics, 0, share)
    assert (model.n_plot_topics, model.n_opinion_topics) == (plot, topics - plot)
    assert catalog.block_sizes(25) == {"n_plot_topics": 12, "n_opinion_topics": 13}


def test_a_table_shows_spread_failures_and_missing_seeds():
    fits = results(lda=[0.4, 0.5, 0.6], slda=[0.4], jst=[None, 0.3, 0.3], gsm=[None] * 3)
    assert reproduce.by_size(fits, "c_v")["50 topics"].tolist() == [
        "0.500 ± 0.100", "0.400 (1 seed)", "0.300 ± 0.000 (1 failed)", "failed"
    ]  # fmt: skip


def test_the_majority_baseline_reads_training_labels_only():
    rows = [("a", "bad", "train"), ("b", "good", "train"), ("b", "good", "train")]
    rows += [
        ("a", "bad", "test"),
        ("b", "bad", "test"),
        ("c", "good", "test"),
        ("c", "good", "test"),
    ]
    table = pd.DataFrame(rows, columns=["item_id", "label", "split"]).assign(text="rocket planet")
    assert plan.majority({"main": diatom.Corpus.read(table)})["accuracy"].tolist() == [0.5, 0.75]
    no_items = diatom.Corpus.read(table.drop(columns="item_id"))
    assert plan.majority({"main": no_items})["accuracy_cases"][1] == [False, False, True, True]


def test_the_plan_follows_what_the_corpus_allows(corpus):
    jobs = plan.comparison(plan.corpora(corpus), ["lda", "jst", "svm-tfidf"], [25, 50], seeds=1)
    assert [(job.row["model"], job.row["n_topics"], job.data) for job in jobs] == [
        ("lda", 25, "main"), ("lda", 50, "main"), ("jst", 25, "main"), ("jst", 50, "main"),
        ("jst", 50, "by item"), ("svm-tfidf", None, "main"), ("svm-tfidf", None, "by item"),
    ]  # fmt: skip
    fewer = plan.comparison({"main": corpus}, ["lda"], [25, 50], seeds=3, other_seeds=1)
    assert [job.row["n_topics"] for job in fewer] == [25, 50, 50, 50]
    full = plan.ablations(corpus, 8, 1)
    assert len({str(job.model.settings()) for job in full}) == 1 + len(catalog.ABLATIONS)
    bare = plan.ablations(diatom.Corpus.read(corpus.reviews[["text"]]), 8, 1)
    assert [job.row["model"] for job in bare] == ["diatom-paper", "no-orthogonality", "other-seeds"]
    assert [job.model.seed for job in bare] == [0, 0, 1]


def test_clustering_is_high_for_separate_blocks_and_low_for_mixed_ones():
    points = pd.DataFrame({"x": np.arange(40.0), "y": 0.0})
    apart = disentanglement.clustering(points.assign(block=["plot"] * 20 + ["opinion"] * 20))
    mixed = disentanglement.clustering(points.assign(block=["plot", "opinion"] * 20))
    assert apart > 0.4 and mixed < 0


def test_the_search_never_reads_the_test_reviews(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_AT_RANDOM", 3)
    reviews, plots = planted.tables(150)
    reviews["split"] = np.resize(["train", "train", "train", "dev", "test"], len(reviews))
    spoilt = reviews.copy()
    spoilt.loc[spoilt["split"] == "test", ["text", "label"]] = "rocket dull witty", "negative"
    grid = Grid(workers=1, cache=tmp_path)
    spaces = search.spaces(["lda", catalog.PAPER], {"learning_rate": 0.002})

    def searched(table):
        corpus = diatom.Corpus.read(table, plots)
        anchored = grid.run(plan.brief(search.anchors(corpus, 4, 0)), corpus)
        return search.search(corpus, grid, spaces, 5, anchored, n_topics=4, adjust=plan.brief)

    first, second = searched(reviews), searched(spoilt)
    columns = ["trial", *spaces[catalog.PAPER], "c_v", "accuracy", "leak", "attainment"]
    pd.testing.assert_frame_equal(first[columns], second[columns])
    once, finalists = first[first["seed"] == 0], first.dropna(subset="final")
    assert set(finalists["trial"]) == set(once.nlargest(3, "attainment")["trial"])
    assert first["trial"][0] == finalists.groupby("trial")["attainment"].mean().idxmax()
    assert sorted(finalists["seed"]) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert first["learning_rate"].between(0.001, 0.002).all()
    reproduce.save_fits(first, tmp_path, "search")
    tuned = search.read_best(str(tmp_path / "search.csv"))
    assert tuned == {catalog.PAPER: first.iloc[0][list(spaces[catalog.PAPER])].to_dict()}
    paper, bare = plan.comparison(
        {"main": diatom.Corpus.read(reviews)}, [catalog.PAPER, catalog.BARE], [4], 1, tuned=tuned
    )
    assert paper.model.settings() | tuned[catalog.PAPER] == paper.model.settings()
    assert (bare.model.dropout, bare.model.adversary_weight) == (first["dropout"][0], 0)


def test_attainment_counts_every_score_from_chance_to_the_peer():
    columns = ["model", "c_v", "npmi_held_out", "uniqueness", "accuracy", "leak"]
    none = np.nan, np.nan
    ends = [("random-words", 0.2, -0.4, 0.9, *none), ("gibbs-lda", 0.5, 0.1, 0.6, *none)]
    ends += [("svm-tfidf", None, None, None, 0.9, np.nan)]
    trials = [("peer", 0.5, 0.1, 0.6, 0.9, 0.5), ("leaky", 0.5, 0.1, 0.6, 0.9, 1.0)]
    trials += [("junk", 0.2, -0.4, 0.9, 0.9, 0.5), ("no labels", 0.35, -0.15, 0.3, *none)]
    anchored = pd.DataFrame(ends, columns=columns).assign(error="")
    found = search.attainment(pd.DataFrame(trials, columns=columns), anchored, 2)
    assert found.tolist() == pytest.approx([1, 0.8, 0.7, 0.5])


def test_the_search_spans_the_authors_weights():
    for setting in ("sentiment_weight", "adversary_weight", "learning_rate", "dropout"):
        span = search.SPACES[catalog.PAPER][setting]
        assert span.low <= catalog.AUTHORS_SETTINGS[setting] <= span.high


def test_stability_compares_a_fit_with_the_other_seeds_of_its_model():
    lists = [["a", "b"]], [["a", "c"]], [["a", "b"]], [["x", "y"]]
    fits = results(lda=[0.1] * 3, jst=[0.1]).assign(topics=[{"words": words} for words in lists])
    np.testing.assert_equal(scoring.stability(fits).to_numpy(), [0.75, 0.5, 0.75, np.nan])


def test_the_device_reaches_the_neural_models(corpus, tmp_path):
    jobs = plan.brief(plan.comparison({"main": corpus}, ["gibbs-lda", "nvdm"], [4], 1))
    grid = Grid(workers=1, cache=tmp_path, device="cpu")
    fits = grid.run(jobs, corpus)
    assert grid.fitted(fits["fit"][1]).device == "cpu"
    assert fits["commit"].tolist() == [commit()] * 2
    with pytest.raises(diatom.DiatomError, match="must be auto, cpu or cuda"):
        Grid(cache=tmp_path, device="gpu").run(jobs, corpus)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "prodla"], "Did you mean 'prodlda'?"),
        (["--parts", "ablation"], "Did you mean 'ablations'?"),
        (["--trials", "3"], "Add it to --parts"),
        (["--quick", "--seeds", "5"], "--quick sets --seeds itself"),
    ],
)
def test_mistakes_are_explained_before_any_work(options, message, tmp_path, capsys):
    assert cli.main(["reproduce", *options, "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_command_runs_all_three_notebooks_on_a_local_cluster(tmp_path):
    for name, table in zip(("reviews", "plots"), planted.tables(80, 12), strict=True):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    out = tmp_path / "out"
    command = ["reproduce", tmp_path / "reviews.csv", "--plots", tmp_path / "plots.csv"]
    command += ["--models=gibbs-lda,diatom-paper,svm-tfidf", "--topics=4,6", "--seeds=2"]
    command += ["--parts=comparison,ablations,search", "--trials=1", "--sentences=none"]
    command += ["--workers=2", "--cache", tmp_path / "cache", "--out", out]
    assert cli.main(list(map(str, command))) == 0
    fits = pd.read_csv(out / "results.csv")
    assert fits["model"].value_counts().to_dict() == {
        "gibbs-lda": 4,
        "diatom-paper": 4,
        "svm-tfidf": 2,
    }
    assert (
        fits.query("model == 'diatom-paper'")[["c_v", "npmi", "uniqueness", "accuracy"]]
        .notna()
        .all(axis=None)
    )
    ablations = pd.read_csv(out / "ablations.csv")
    assert ablations.query("cached")["model"].tolist() == ["diatom-paper"] * 2
    assert len(pd.read_csv(out / "results_by_item.csv")) == 4
    assert pd.read_csv(out / "search.csv")["seed"].tolist() == [0, 1, 2]
    latex = (out / "tables/table3_accuracy.tex").read_text("utf-8")
    assert r"$\pm$" in latex and "split by item" in latex and latex.isascii()
    assert (out / "figures/figure4.png").exists()
    assert "not testable here" in (out / "index.html").read_text("utf-8")


def test_tables_of_topics_are_empty_without_a_topic_model():
    fits = results("accuracy", svm_tfidf=[0.8]).assign(n_topics=None)
    assert reproduce.by_size(fits, "c_v").empty
    assert reproduce.at_one_size(fits, ["c_v"]).empty
