"""Whole rounds on a real Doccano, with scripted annotators. The first run installs the server."""

import json
import os
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import papermill
import psutil
import pytest
from sklearn.metrics import cohen_kappa_score

import planted
from diatom import Corpus, DiatomError, cli, metrics, storage
from diatom.annotation import LABELS, Round, read_annotations, read_sentences
from diatom.annotation.doccano import Doccano
from diatom.annotation.environments import Client, Refusal
from diatom.annotation.server import Server
from diatom.annotation.workflow import Rounds

NAMES = ["ana", "bo", "zoë"]
ROUGH = ["The café scene is a naïve delight 🎬.", '=1+1 is <b>bold</b>, "quoted" and $x$.']


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIATOM_DOCCANO_HOME", str(tmp_path_factory.mktemp("doccano home")))
        patch.delenv("DOCCANO_URL", raising=False)
        with Server().start(port=0) as running:
            yield running


class Annotator:
    """Does through the API what a person does in the browser."""

    def __init__(self, name, held):
        accounts = json.loads(Doccano.connect().passwords_file.read_text("utf-8"))
        self.api = Client(accounts["url"], name, accounts["passwords"][name], 60)
        (self.project,) = self.get("projects", q=held.id)["results"]
        self.path = f"projects/{self.project['id']}"
        self.labels = {label["text"]: label for label in self.get(f"{self.path}/category-types")}

    def get(self, resource, **params):
        return self.api.call("get", resource, params={"limit": 1000, **params})

    def examples(self):
        rows = self.get(f"{self.path}/examples")["results"]
        assert len(rows) == len({row["meta"]["sentence_id"] for row in rows})
        return {row["meta"]["sentence_id"]: row for row in rows}

    def label(self, answers):
        examples = self.examples()
        for key, label in answers.items():
            where = f"{self.path}/examples/{examples[key]['id']}/categories"
            self.api.call("post", where, json={"label": self.labels[label]["id"]})


def admin(server):
    return Client(server.url, *server.admin(), 60)


def open_ids(held, name):
    return [vote.sentence_id for vote in held.votes_of(name) if not vote.labels]


def test_a_whole_round(server, tmp_path, capsys):
    texts = ROUGH + [f"The {word} was there again." for word in planted.PLOT_TOPICS[0]]
    pd.DataFrame({"text": texts, "item_id": "007", "rating": 5}).to_csv(tmp_path / "r.csv")
    plot = {"item_id": ["007"], "title": ["Été 🌞"], "plot": ["Zoë opens a café."]}
    pd.DataFrame(plot).to_csv(tmp_path / "p.csv")
    folder, printed = tmp_path / "annotation", []

    def command(*words, status=0):
        assert cli.main(["annotate", *map(str, words), "--dir", str(folder)]) == status
        printed.append("".join(capsys.readouterr()))
        return printed[-1]

    start = ["start", tmp_path / "r.csv", "--plots", tmp_path / "p.csv", "--sentences", 12]
    start += ["--annotators", ",".join(NAMES)]
    assert "uploaded: 24." in command(*start)
    files = {file: file.read_bytes() for file in folder.rglob("*.*")}
    assert "uploaded: 0." in command(*start)
    assert files == {file: file.read_bytes() for file in folder.rglob("*.*")}
    assert "other settings (seed)" in command(*start, "--seed", 1, status=1)

    held = Round.load(folder / "round-1")
    people = {name: Annotator(name, held) for name in NAMES}
    seen = [row for person in people.values() for row in person.examples().values()]
    assert sorted(row["text"] for row in seen) == sorted(texts * 2)
    assert {(r["meta"]["title"], r["meta"]["plot"]) for r in seen} == {
        ("Été 🌞", "Zoë opens a café.")
    }
    ana = people["ana"]
    assert [(name, label["suffix_key"]) for name, label in ana.labels.items()] == list(
        zip(LABELS, "1234", strict=True)
    )
    assert ana.project["guideline"].startswith("# Labelling sentences")
    with pytest.raises(Refusal) as refusal:
        ana.get(f"{people['bo'].path}/examples")
    assert refusal.value.status == 403

    # The second vote differs on two sentences.
    truth = {key: LABELS[at % 4] for at, key in enumerate(held.annotations().texts)}
    settled, hopeless = list(truth)[:2]
    answers = {name: {key: truth[key] for key in open_ids(held, name)} for name in NAMES}
    for key in (settled, hopeless):
        answers[held.annotations().by_sentence()[key][1].annotator][key] = "None"
    for name, person in people.items():
        person.label(answers[name])
    first = next(iter(ana.examples().values()))["id"]
    ana.api.call("post", f"{ana.path}/examples/{first}/states", json={})
    assert ["ana", "8", "8", "1", "0"] in [line.split() for line in command("status").splitlines()]

    assert "10 agreed, 2 disputed" in command("pull")
    pairs, _ = metrics.pairwise_agreement(read_annotations(folder).independent_votes())
    assert len(pairs) == 3
    for pair in pairs.itertuples():
        a, b = answers[pair.annotator_a], answers[pair.annotator_b]
        both = [(a[key], b[key]) for key in a.keys() & b.keys()]
        assert pair.kappa == pytest.approx(cohen_kappa_score(*zip(*both, strict=True)))

    assert "third vote: 2." in command("adjudicate")
    assert "third vote: 0.\nSentences uploaded: 0." in command("adjudicate")
    for vote in Round.load(held.folder).votes:
        if vote.stage == "third":
            assert vote.sentence_id not in answers[vote.annotator]
            third = truth[settled] if vote.sentence_id == settled else "Plot"
            people[vote.annotator].label({vote.sentence_id: third})
    assert f"Undecided: {hopeless}" in command("pull")
    final = read_annotations(folder)
    assert metrics.pairwise_agreement(final.independent_votes())[0].equals(pairs)
    decided = {key: label for key, label in truth.items() if key != hopeless}
    assert final.labels().set_index("sentence_id")["label"].dropna().to_dict() == decided
    assert len(read_sentences(folder)) == 11

    # Neither a removed member nor a deleted project takes a label with it.
    votes = (held.folder / "votes.jsonl").read_bytes()
    connection = Doccano.connect()
    connection.remove(ana.project["id"], "members", [connection.members(ana.project["id"])["ana"]])
    admin(server).call("delete", people["bo"].path)
    said = command("pull")
    assert "ana has been removed" in said
    assert "bo has no project" in said
    assert "removed from their project" in command("status")
    assert (held.folder / "votes.jsonl").read_bytes() == votes

    passwords = json.loads(connection.passwords_file.read_text("utf-8"))["passwords"]
    readable = [*folder.rglob("*.*"), *server.home.glob("*.log")]
    public = [file.read_text("utf-8") for file in readable] + printed
    public += [" ".join(process.cmdline()) for process in server.running().values()]
    for password in (server.admin()[1], *passwords.values()):
        assert not any(password in text for text in public)


def test_an_annotator_is_replaced_and_a_later_round_repeats_nothing(server, corpus, tmp_path):
    rounds = Rounds(tmp_path)
    held = rounds.start(corpus, ["ana", "bo"], size=6)
    done = dict.fromkeys(open_ids(held, "ana")[:2], "Plot")
    ana = Annotator("ana", held)
    ana.label(done)
    with pytest.raises(DiatomError, match="Name a newcomer"):
        rounds.replace("ana")
    for _ in range(2):
        held = rounds.replace("ana", "cy")
    assert {vote.sentence_id: vote.label for vote in held.votes_of("ana")} == done
    assert Annotator("cy", held).examples().keys() == set(open_ids(held, "bo")) - done.keys()
    assert not ana.get("projects", q=held.id)["results"]

    later = rounds.start(corpus, ["ana", "bo"], size=6, name="round-2")
    assert rounds.load().name == "round-2"
    assert not {s["text"] for s in held.sentences} & {s["text"] for s in later.sentences}


def test_an_interrupted_start_is_completed_and_spare_copies_go(
    server, corpus, tmp_path, monkeypatch
):
    upload = Doccano.upload

    def twice_then_interrupted(self, project, rows):
        upload(self, project, rows[:3] * 2)
        raise KeyboardInterrupt

    rounds = Rounds(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Doccano, "upload", twice_then_interrupted)
        rounds.start(corpus, ["ana", "bo"], size=5)
    held = rounds.start(corpus, ["ana", "bo"], size=5)
    assert "uploaded: 7." in rounds.notes[0]
    assert [len(Annotator(name, held).examples()) for name in ("ana", "bo")] == [5, 5]


def test_a_failed_import_and_an_unfit_account_are_reported(server, corpus, tmp_path):
    connection = Doccano.connect()
    project = connection.create_project("a test", "nobody", "Failing", "")
    with pytest.raises(DiatomError, match="did not import every sentence"):
        connection.upload(project, [{"sentence_id": "1"}])
    with pytest.raises(DiatomError, match="admin is an administrator"):
        Rounds(tmp_path).start(corpus, ["ana", "admin"], size=2)
    assert not list(tmp_path.iterdir())
    with pytest.raises(DiatomError, match="refused to let admin log in") as refusal:
        Doccano(server.url, "admin", "mistyped")
    assert "mistyped" not in str(refusal.value)


def test_a_worker_that_is_down(server, corpus, tmp_path, monkeypatch):
    server.running()["worker"].kill()
    while "worker" in server.running():
        time.sleep(0.1)
    folder = tmp_path / "annotation"
    with pytest.raises(DiatomError, match="worker is down"):
        Rounds(folder).start(corpus, ["ana", "bo"], size=4)

    # As an existing server, whose processes the kit cannot see.
    for name, value in zip(
        ("URL", "USERNAME", "PASSWORD"), (server.url, *server.admin()), strict=True
    ):
        monkeypatch.setenv(f"DOCCANO_{name}", value)
    monkeypatch.setenv("DIATOM_DOCCANO_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(DiatomError, match="did not answer"):
        Rounds(folder, patience=3).start(corpus, ["ana", "bo"], size=4)
    server.start()
    Rounds(folder).start(corpus, ["ana", "bo"], size=4)
    connection = Doccano.connect()
    projects = connection.projects(f"diatom-kit round {Rounds(folder).load().id}")
    assert [connection.size(project) for project in projects.values()] == [4, 4]


def test_the_notebook_runs_a_round_on_a_model_s_least_sure_sentences(
    server, corpus, model, tmp_path
):
    corpus.save(tmp_path / "corpus")
    model.save(tmp_path / "model")
    given = {"annotators": "ana,bo", "size": 4, "uncertain": str(tmp_path / "model")}
    given |= {"adjudicate": True, "rounds_folder": str(tmp_path / "rounds"), "out": str(tmp_path)}
    done = papermill.execute_notebook(storage.shipped("notebooks/10_rounds.ipynb"), None, given)
    assert "no fair sample" in nbformat.writes(done)
    assert server.admin()[1] not in nbformat.writes(done)
    assert "no fair sample" in (tmp_path / "rounds/round-1/round.json").read_text("utf-8")
    assert len(Annotator("bo", Rounds(tmp_path / "rounds").load()).examples()) == 4


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and signals")
def test_the_server_is_private_stops_cleanly_and_keeps_its_data(server, tmp_path):
    rounds = Rounds(tmp_path)
    held = rounds.start(Corpus.read(*planted.tables(40)), ["ana", "bo"], size=2)
    Annotator("ana", held).label(dict.fromkeys(open_ids(held, "ana"), "None"))
    sockets = [c for process in server.running().values() for c in process.net_connections()]
    assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    for path in (server.home, server.secrets_file, Doccano.connect().passwords_file):
        assert path.stat().st_mode & 0o077 == 0

    assert server.stop()
    with pytest.raises(DiatomError, match="No Doccano server is running"):
        rounds.pull()
    assert rounds.status()["labelled"].isna().all()

    command = [sys.executable, "-m", "diatom.cli", "annotate", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as serving:
        try:
            assert "Doccano runs at http://127.0.0.1:" in serving.stdout.readline()
            assert [vote.label for vote in rounds.pull().votes_of("ana")] == ["None", "None"]
        finally:
            serving.send_signal(signal.SIGINT)
        assert "has stopped" in serving.stdout.read()
    assert serving.returncode == 0
    assert not server.running()
