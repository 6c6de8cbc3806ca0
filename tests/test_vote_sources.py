"""A round that moves between servers keeps each vote under the server that it was cast on."""

import shutil
from pathlib import Path

import pytest

from diatom.annotation import Round
from diatom.annotation.server import Server
from diatom.annotation.votes import LABELS, Source, Vote
from diatom.annotation.workflow import Rounds
from test_doccano import Annotator, open_ids

STORED = Path(__file__).with_name("stored")
A = Source.from_project("http://127.0.0.1:8001", "2027-01-02T10:00:00Z")
B = Source.from_project("http://127.0.0.1:8002", "2027-01-02T03:00:00-08:00")
SOURCES = {
    "A": A,
    "B": B,
    "B_at_url_of_A": Source(A.server, B.project_created),
    "copy_of_A": Source(B.server, A.project_created),
}


@pytest.mark.parametrize(
    ("pulls", "expected"),
    [
        ("A: B:Plot A:", "Plot"),
        ("B:Plot A:", "Plot"),
        ("B_at_url_of_A:Plot A:", "Plot"),
        ("copy_of_A:Plot A:", "Plot"),
        ("A:Plot copy_of_A:Plot copy_of_A:None A:Plot", "None"),
        ("B:Plot A: B:", None),
        ("A:Plot B: A:", None),
        ("A:Plot copy_of_A:Plot copy_of_A: A:Plot", None),
        ("B:None A:Plot A:Plot", "None"),
        ("A:Plot B:None A:Plot", "None"),
        ("A:Plot B:Plot A:", "Plot"),
        ("A:Plot B:None A:Positive", "Positive"),
        ("A:Plot A: A:Plot", "Plot"),
    ],
)
def test_only_a_change_on_a_server_changes_a_vote(pulls, expected):
    vote = Vote("sentence", "ana")
    for name, _, label in (pull.partition(":") for pull in pulls.split()):
        vote.update([label] if label else [], SOURCES[name], LABELS)
    assert vote.label == expected


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_round_keeps_its_votes_on_another_server(version, tmp_path):
    loaded = Round.load(shutil.copytree(STORED / f"round-{version}", tmp_path / "round"))
    expected = [vote.labels for vote in loaded.votes]
    for name in loaded.annotators:
        blanks = [Vote(vote.sentence_id, name) for vote in loaded.votes_of(name)]
        assert loaded.merge(name, blanks, LABELS, B) == 0
    loaded.save()
    assert any(expected)
    assert [vote.labels for vote in Round.load(loaded.folder).votes] == expected


@pytest.mark.parametrize("version", [2, 3])
def test_stored_vote_is_withdrawn_on_its_own_project(version):
    loaded = Round.load(STORED / f"round-{version}")
    assert loaded.merge("first", [Vote("round-1-00001", "first")], LABELS, A) == 1


def test_pull_from_the_previous_server_withdraws_nothing(corpus, tmp_path, monkeypatch):
    def select_server(name):
        monkeypatch.setenv("DIATOM_DOCCANO_HOME", str(tmp_path / name))

    monkeypatch.delenv("DOCCANO_URL", raising=False)
    rounds, urls = Rounds(tmp_path / "rounds"), []
    with Server(tmp_path / "a").start(port=0), Server(tmp_path / "b").start(port=0):
        for name, label in [("a", "Plot"), ("b", "None")]:
            select_server(name)
            started = rounds.start(corpus, ["ana", "bo"], size=2)
            Annotator("ana", started).label({open_ids(started, "ana")[0]: label})
            rounds.pull()
            urls.append(Server().url)
        select_server("a")
        rounds.pull()
    votes = rounds.load().votes_of("ana")
    assert [(vote.label, vote.server) for vote in votes] == [("Plot", urls[0]), ("None", urls[1])]
    assert f"Labels that were cast on {urls[1]}, and are kept: 1." in rounds.notes
