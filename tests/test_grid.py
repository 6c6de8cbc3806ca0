import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import diatom
import planted
from diatom import DiatomError
from diatom.experiments import catalog, jobs
from diatom.experiments.aspect_scoring import AspectScorer
from diatom.experiments.cache import Cache, fit_key
from diatom.experiments.grid import Grid
from diatom.experiments.jobs import Job
from diatom.experiments.scoring import Scorer
from diatom.models import Model

SCORES = list(Scorer.columns)


def job(name="gibbs-lda", seed=0, **settings):
    small = {"epochs": 1} if name == "scholar" else {"sweeps": 20}
    return Job(catalog.make(name, 8, seed, **small | settings), {"model": name, "seed": seed})


@pytest.fixture
def grid(tmp_path):
    return Grid(workers=1, cache=tmp_path / "cache")


@pytest.fixture
def fits(monkeypatch):
    """The seed of each fit that is made."""
    made, fit = [], Model.fit
    monkeypatch.setattr(Model, "fit", lambda self, c: made.append(self.seed) or fit(self, c))
    return made


def test_a_stopped_run_resumes_and_a_rerun_fits_nothing(grid, corpus, fits, monkeypatch):
    todo, measure = [job(seed=seed) for seed in range(3)], Scorer.measure

    def stop_at_the_second(scorer, model, *more):
        if model.seed == 1:
            raise KeyboardInterrupt
        return measure(scorer, model, *more)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Scorer, "measure", stop_at_the_second)
        grid.run(todo, corpus)
    resumed, again = grid.run(todo, corpus), grid.run(todo, corpus)
    assert fits == [0, 1, 1, 2]
    assert resumed["cached"].tolist() == [True, False, False]
    pd.testing.assert_frame_equal(resumed.drop(columns="cached"), again.drop(columns="cached"))
    assert grid.fitted(again["fit"][2]).topics()["words"].tolist() == again["topics"][2]["words"]


def test_any_changed_input_is_another_fit(corpus, monkeypatch):
    reviews, plots = planted.tables()
    reviews.loc[0, "label"] = {"negative": "positive", "positive": "negative"}[reviews["label"][0]]
    corpora = [corpus, corpus.resplit("item"), diatom.Corpus.read(reviews, plots)]
    keys = [fit_key(job(), data) for data in corpora]
    keys += [fit_key(other, corpus) for other in (job(seed=1), job(eta=0.1), job("slda"))]
    monkeypatch.setattr(type(job().model), "version", job().model.version + 1)
    assert len({*keys, fit_key(job(), corpus)}) == 7


def test_a_subclass_never_gets_its_parents_fits(grid, corpus):
    class Mine(type(job().model)):
        pass

    with pytest.raises(DiatomError, match="no kind of its own"):
        grid.run([Job(Mine(), {"model": "mine"})], corpus)


def test_a_new_metric_scores_again_without_fitting(grid, corpus, fits, monkeypatch):
    first = grid.run([job()], corpus)
    monkeypatch.setattr(Scorer, "measure", lambda *_: {"c_v": 7.0})
    assert grid.run([job()], corpus)["c_v"].tolist() == first["c_v"].tolist()
    monkeypatch.setattr(Scorer, "version", Scorer.version + 1)
    again = grid.run([job()], corpus)
    assert again["c_v"].tolist() == [7.0]
    assert again["cpu_seconds"][0] == first["cpu_seconds"][0] > 0
    assert fits == [0]


def test_other_sentences_score_the_same_fit_again(grid, corpus, fits):
    dev = pd.DataFrame({"text": ["rocket planet", "sailor whale"], "label": ["space", "sea"]})
    swapped = dev.assign(label=["sea", "space"])
    found = [grid.run([job()], AspectScorer(corpus, dev, test)) for test in (dev, swapped)]
    assert [table["accuracy"][0] for table in found] == [1, 0]
    assert fits == [0]


def test_the_test_reviews_are_predicted_once(grid, corpus, monkeypatch):
    calls, predict = [], Model.predict
    monkeypatch.setattr(Model, "predict", lambda *args: calls.append(1) or predict(*args))
    row = grid.run([job("slda")], corpus).iloc[0]
    assert len(calls) == 1
    assert row["accuracy"] == sum(row["accuracy_cases"]) / len(corpus.rows("test"))


def test_a_version_1_cache_opens(grid):
    stored = Path(__file__).with_name("stored")
    shutil.copytree(stored / "lda-1", grid.cache / "fits/old")
    (grid.cache / "scores").mkdir()
    shutil.copy(stored / "scores-1.json", grid.cache / "scores/old-scores.json")
    assert len(grid.fitted("old").topics()) == 4
    assert Cache(grid.cache).scores("old-scores")["uniqueness"] == pytest.approx(0.9)


def test_damaged_entries_are_made_again(grid, corpus):
    first = grid.run([job()], corpus)
    for file in grid.cache.rglob("*.json"):
        file.write_text("{")
    pd.testing.assert_frame_equal(grid.run([job()], corpus)[SCORES], first[SCORES])
    assert grid.fitted(first["fit"][0]) is not None


def test_a_failed_fit_is_shown_and_the_rest_go_on(grid, corpus):
    results = grid.run([job("scholar", learning_rate=1e6), job()], corpus)
    assert results["status"].tolist() == ["failed", "ok"]
    assert "diverged" in results["error"][0]
    assert results["c_v"].isna().tolist() == [True, False]


@pytest.mark.parametrize("part", ["kit", "model", "scores"])
def test_a_worker_with_another_version_refuses(corpus, monkeypatch, fits, part):
    sent = jobs.versions(job(), Scorer(corpus))
    owner = {"kit": diatom, "model": type(job().model), "scores": Scorer}[part]
    monkeypatch.setattr(owner, "__version__" if part == "kit" else "version", 0, raising=False)
    assert "another version" in jobs.work(job(), Scorer(corpus), None, sent).error
    assert not fits


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(
    grid, corpus, tmp_path, monkeypatch
):
    todo = [job(name, seed) for seed in range(4) for name in ("gibbs-lda", "scholar")]
    serial = grid.run(todo, corpus)
    contact, elsewhere = tmp_path / "scheduler.json", tmp_path / "elsewhere"
    elsewhere.mkdir()
    with ExitStack() as stack:

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options]
            command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            env = os.environ | {"DIATOM_CACHE": str(elsewhere / "cache")}
            process = subprocess.Popen(
                [*command, f"--scheduler-file={contact}"], cwd=elsewhere, env=env
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port=0")
        workers = [start("worker", "--no-nanny", "--nthreads=1") for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=str(contact), timeout=300))
        client.wait_for_workers(2, timeout=300)
        pids, keep, killed = client.run(os.getpid), Cache.keep, []

        def kill_a_busy_worker(*args):
            if not killed:
                busy = max(client.processing().items(), key=lambda pair: len(pair[1]))
                killed.extend(busy[1])
                next(worker for worker in workers if worker.pid == pids[busy[0]]).kill()
            keep(*args)

        monkeypatch.setattr(Cache, "keep", kill_a_busy_worker)
        spread = Grid(client.scheduler.address, cache=tmp_path / "other").run(todo, corpus)
        assert killed
        assert len(client.nthreads()) == 1
    same = ["model", "seed", "status", *SCORES, "accuracy_cases", "fit"]
    pd.testing.assert_frame_equal(spread[same], serial[same], check_exact=True)
    assert not spread["cached"].any()
    assert not list(elsewhere.rglob("*.safetensors"))


def test_two_jobs_with_one_fit_make_it_once_on_several_workers(corpus, tmp_path):
    todo = [job(), Job(job().model, {"model": "the same"}), job(seed=1)]
    results = Grid(workers=2, cache=tmp_path).run(todo, corpus)
    assert results["cached"].tolist() == [False, True, False]
    assert results["model"][1] == "the same" and results["c_v"][0] == results["c_v"][1]


def test_a_bad_scheduler_address_is_explained(corpus, tmp_path):
    with pytest.raises(DiatomError, match="No Dask scheduler answers"):
        Grid("nonsense://127.0.0.1", cache=tmp_path).run([job()], corpus)
