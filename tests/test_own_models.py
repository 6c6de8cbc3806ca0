import re
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import diatom
import planted
from diatom import DiatomError, cli, metrics, storage
from diatom.experiments import catalog, outside, plan
from diatom.experiments.grid import Grid
from diatom.report import kernel

MINE = """
import numpy as np
from my_helper import rank

class Mine:
    def __init__(self, n_topics, seed):
        self.n_topics = n_topics

    def fit(self, reviews):
        assert len(reviews.texts) == len(reviews.tokens) == len(reviews.labels) == {n_train}
        self.words = rank(reviews)

    def topics(self):
        return [self.words[at * 10 : at * 10 + 10] for at in range(self.n_topics)]

    def predict(self, reviews):
        assert reviews.labels is None
        return ["positive"] * len(reviews.texts)
"""
HELPER = """
def rank(reviews):
    return [reviews.vocabulary[at] for at in reviews.counts.sum(axis=0).argsort()[::{way}]]
"""


@pytest.fixture
def here(tmp_path, monkeypatch, corpus):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(outside, "_OWN_MODULES", {})
    (tmp_path / "my_model.py").write_text(MINE.format(n_train=len(corpus.rows("train"))))
    (tmp_path / "my_helper.py").write_text(HELPER.format(way=-1))
    yield tmp_path
    for name in outside._OWN_MODULES:
        sys.modules.pop(name, None)


def run(corpus, *sources, seeds=1, workers=1):
    jobs = plan.own_models({"main": corpus}, map(str, sources), [4], seeds)
    results = Grid(workers=workers, cache="cache").run(jobs, corpus)
    assert not results["error"].any(), results["error"].tolist()
    return results


def test_a_class_sees_only_training_labels_and_is_scored_as_our_models_are(here, corpus):
    row = run(corpus, "my_model.py:Mine").iloc[0]
    assert row["model"] == "Mine"
    train = [corpus.tokens[at] for at in corpus.rows("train")]
    assert row["c_v"] == pytest.approx(metrics.coherence(row["topics"]["words"], train).mean())
    labels = corpus.reviews["label"].iloc[corpus.rows("test")]
    assert row["accuracy"] == (labels == "positive").mean()


def test_an_edit_of_the_users_code_refits_and_nothing_else_does(here, corpus):
    first, again = run(corpus, "my_model:Mine"), run(corpus, "my_model:Mine")
    (here / "my_helper.py").write_text(HELPER.format(way=1))
    edited = run(corpus, "my_model:Mine")
    assert [table["cached"][0] for table in (first, again, edited)] == [False, True, False]
    assert edited["topics"][0]["words"] != first["topics"][0]["words"]


def test_a_class_reaches_workers_that_lack_its_files(here, corpus):
    jobs = plan.own_models({"main": corpus}, ["my_model.py:Mine"], [4], 2)
    serial = Grid(workers=1, cache="one").run(jobs, corpus)
    sys.path.remove(str(here))
    for file in here.glob("*.py"):
        file.unlink()
    spread = Grid(workers=2, cache="two").run(jobs, corpus)
    assert spread["error"].tolist() == ["", ""]
    assert spread["topics"].tolist() == serial["topics"].tolist()


def test_a_subclass_of_ours_scores_as_it_does_in_the_catalogue(here, corpus):
    theirs = run(corpus, "diatom.models.baselines.slda:Slda")
    jobs = plan.comparison({"main": corpus}, ["slda"], [4], 1)
    ours = Grid(workers=1, cache="cache").run(jobs, corpus)
    scores = ["c_v", "npmi_held_out", "uniqueness", "accuracy", "perplexity"]
    pd.testing.assert_frame_equal(theirs[scores], ours[scores])


@pytest.fixture
def made(here, corpus):
    """A folder as another tool would write it, with the planted topics and telling shares."""
    (folder := here / "tool").mkdir()
    lists = [*planted.PLOT_TOPICS[:2], *planted.OPINION_TOPICS[:2]]
    topics = pd.DataFrame({"topic": range(4), "words": [list(words[:10]) for words in lists]})
    is_positive = (corpus.reviews["label"] == "positive").astype(float)
    shares = pd.DataFrame({"review_id": corpus.reviews["review_id"], 0: 1 - is_positive})
    shares[[1, 2, 3]] = np.outer(is_positive, [0.5, 0.25, 0.25])
    topics.to_csv(folder / "topics.csv", index=False)
    shares.sample(frac=1, random_state=0).to_csv(folder / "shares.csv", index=False)
    return folder, topics, shares


def test_another_tools_files_are_joined_by_review_id(made, corpus):
    row = run(corpus, made[0]).iloc[0]
    assert (row["model"], row["accuracy"], pd.isna(row["seed"])) == ("tool", 1, True)
    assert "linear SVM" in row["notes"]


LAYOUTS = {
    "commas": lambda t: t.assign(words=t["words"].str.join(", ")),
    "spaces": lambda t: t.assign(words=t["words"].str.join(" ").str.title()),
    "hard spaces": lambda t: t.assign(words=t["words"].str.join("\u00a0")),
    "a row for each word": lambda t: t.explode("words").rename(columns={"words": "Word"}),
    "no topic column": lambda t: t.assign(words=t["words"].str.join(" "))[["words"]],
    "BERTopic's": lambda t: pd.DataFrame(
        {"Topic": [-1, *t["topic"]], "Count": 9, "Representation": [["the", "of"], *t["words"]]}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_topics_are_read_however_they_are_laid_out(made, corpus, layout):
    LAYOUTS[layout](made[1]).to_csv("other.csv", index=False)
    usual, other = run(corpus, made[0], "other.csv")["topics"]
    assert other == usual
    assert set(usual["words"][0]) <= set(corpus.vocabulary)


@pytest.mark.parametrize(
    ("names", "message"), [([0, None, 2, 3], "every row"), ([0, 1] * 2, "twice")]
)
def test_topics_that_cannot_be_told_apart_are_refused(made, corpus, names, message):
    made[1].assign(topic=names).to_csv("other.csv", index=False)
    with pytest.raises(DiatomError, match=message):
        run(corpus, "other.csv")


def test_files_with_seeds_give_a_fit_for_each(made, corpus):
    fits = [made[1].assign(seed=0), made[1].assign(seed=3).iloc[::-1]]
    pd.concat(fits).to_parquet("seeded.parquet")
    results = run(corpus, "seeded.parquet")
    assert results["seed"].tolist() == [0, 3]
    assert results["topics"][0]["words"] == results["topics"][1]["words"][::-1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda shares: shares[5:], "lacks 5 of the reviews"),
        (lambda shares: shares.drop(columns=2), "no column for the topic '2'"),
        (lambda shares: pd.concat([shares, shares[:1]]), "twice"),
        (lambda shares: shares.replace({0.5: "half"}), "'half' of topic 1 is no number"),
        (lambda shares: shares.assign(seed=1), "the same seeds"),
    ],
)
def test_shares_that_do_not_fit_are_refused(made, corpus, spoil, message):
    spoil(made[2]).to_csv(made[0] / "shares.csv", index=False)
    with pytest.raises(DiatomError, match=message):
        run(corpus, made[0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("my_model.py:Mien", "Did you mean 'Mine'"),
        ("my_modle.py:Mine", "There is no file"),
        ("my_modle:Mine", "could not be imported from"),
        ("my_model.py", "Name the class in that file"),
        ("my_helper:rank", "must take the argument n_topics"),
    ],
)
def test_a_wrong_address_is_explained(here, corpus, source, message):
    with pytest.raises(DiatomError, match=message):
        run(corpus, source)


def test_a_fault_in_a_class_stops_the_command_and_names_its_line(here, capsys):
    planted.tables(60)[0].to_csv("reviews.csv", index=False)
    command = "reproduce reviews.csv --models=lda,my_model.py:Mine --topics=4 --seeds=1 --workers=1"
    assert cli.main([*command.split(), "--cache=cache", "--out=out"]) == 1
    assert (
        "Every fit of Mine failed. AssertionError: (my_model.py, line 10)"
        in capsys.readouterr().err
    )
    assert not list(here.glob("cache/fits/*"))


def test_names_are_told_from_classes_and_files(made):
    assert catalog.divided(["a.py:B", "LDA", "tool"]) == (["lda"], ["a.py:B", "tool"])
    assert catalog.divided(["a.py:B"]) == ([], ["a.py:B"])
    above = catalog.divided(["a.py:B", "b:C", "ool"], lambda path: f"t{path}")
    assert above == ([], ["ta.py:B", "b:C", "tool"])
    assert catalog.divided([]) == (list(catalog.MODELS), [])
    with pytest.raises(DiatomError, match="nor such a file in"):
        catalog.divided(["topics.csv"])


def test_the_command_puts_them_in_the_tables_and_the_paired_tests(here):
    reviews = planted.tables(200)[0]
    reviews.to_csv("reviews.csv", index=False)
    words = diatom.Corpus.read(reviews).vocabulary
    pd.DataFrame({"words": [" ".join(words[at::9][:10]) for at in range(3)]}).to_csv("theirs.csv")
    models = "--models=gibbs-lda,sklearn.decomposition:NMF,theirs.csv"
    command = f"reproduce reviews.csv {models} --topics=4 --seeds=2 --sentences=none --workers=1"
    assert cli.main([*command.split(), "--cache=cache", "--out=out"]) == 0
    assert pd.read_csv("out/tables/table2_coherence.csv")["model"].tolist() == [
        "LDA (Gibbs)", "NMF", "theirs",
    ]  # fmt: skip
    assert "NMF" in pd.read_csv("out/tables/table3_accuracy.csv")["model"].tolist()
    tests = pd.read_csv("out/tables/your_models.csv").query("against == 'LDA (Gibbs)'")
    assert set(tests["model"]) == {"NMF", "theirs"} and (tests["seeds"] == 2).all()
    assert "It has 3 topics" in (here / "out/index.html").read_text("utf-8")


def test_the_manuals_page_works_from_top_to_bottom(here, monkeypatch):
    planted.tables(200)[0].to_csv("reviews.csv", index=False)
    page = storage.shipped("docs/own-model.md").read_text("utf-8")
    found = []
    with kernel.running() as shared:
        monkeypatch.setattr(kernel, "running", lambda: nullcontext(shared))
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
            if language == "sh":
                assert cli.main([*code.split()[1:], "--workers=1", "--cache=cache"]) == 0
                tests = pd.read_csv("compared/tables/your_models.csv")
                assert {"C_V", "accuracy"} <= set(tests["score"])
                found += list(tests["model"].unique())
            elif "class MyModel" in code:
                (here / "my_model.py").write_text(code)
            else:
                exec(code, {})
    assert found == ["NMF", "MyModel", "theirs"]
