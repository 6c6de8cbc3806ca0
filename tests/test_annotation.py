"""Rounds without a server: the sample, the assignment, the votes and the files."""

import json
import shutil
from collections import Counter
from itertools import combinations
from pathlib import Path

import pandas as pd
import papermill
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diatom import Corpus, DiatomError, cli, storage
from diatom.annotation import Round, read_annotations, read_sentences, rounds, sampling
from diatom.annotation.doccano import Doccano
from diatom.annotation.server import Server
from diatom.annotation.votes import Vote, decide

LETTERS = {"P": ["Positive"], "N": ["Negative"], "S": ["Plot"], "-": [], "2": ["Plot", "Positive"]}


def new_round(folder, corpus, names="abc", size=6):
    groups = sampling.assign(size, list(names))
    drawn = sampling.draw(corpus, size)
    return Round.create(folder / "r1", corpus, drawn, groups, list(names), {"fair_sample": True})


@given(st.integers(1, 3000), st.integers(2, 15), st.integers(2, 4))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_workloads_are_balanced_and_no_one_gets_a_sentence_twice(size, people, votes):
    names, votes = [f"a{number}" for number in range(people)], min(votes, people)
    groups = sampling.assign(size, names, votes)
    assert [len(set(group)) for group in groups] == [votes] * size
    loads = Counter(name for group in groups for name in group)
    assert max(loads.values()) - min(loads[name] for name in names) <= 1


def test_pairs_share_enough_sentences_for_a_kappa():
    groups = sampling.assign(6000, [f"a{number}" for number in range(15)])
    shared = Counter(pair for group in groups for pair in combinations(sorted(group), 2))
    assert (len(shared), set(shared.values())) == (60, {100})


@pytest.mark.parametrize("names", [["a"], ["a", "A"], ["a", "../b"], ["a", "all"], ["a", "b c"]])
def test_unfit_annotators_are_refused(names):
    with pytest.raises(DiatomError):
        sampling.assign(5, rounds.checked_names(names))


def test_the_sample_is_spread_seeded_and_new(corpus):
    drawn = sampling.draw(corpus, 96)
    reviews = corpus.reviews.iloc[drawn["row"]]
    assert reviews.index.is_unique
    assert set(reviews["rating"].value_counts()) == {24}
    assert reviews["item_id"].value_counts().reindex(corpus.plots["item_id"]).between(3, 5).all()
    assert all(s in text for s, text in zip(drawn["sentence"], reviews["text"], strict=True))
    assert drawn.equals(sampling.draw(corpus, 96))
    assert not drawn.equals(sampling.draw(corpus, 96, seed=1))
    later = sampling.draw(corpus, 1000, used=drawn["sentence"].str.upper())
    assert later["sentence"].is_unique
    assert not set(later["sentence"]) & set(drawn["sentence"])


def test_fragments_and_repeats_are_not_drawn():
    texts = ["A lovely little film. Wow!", "A lovely little film!", "", "Far too long for me."]
    corpus = Corpus.read(pd.DataFrame({"text": texts, "split": "train"}))
    assert len(sampling.draw(corpus, 2)) == 2
    with pytest.raises(DiatomError, match="has 2 usable sentences"):
        sampling.draw(corpus, 3)


def test_an_uncertain_sample_has_the_lowest_confidence(corpus, model):
    tags = model.tag_sentences(corpus.reviews["text"])
    drawn = sampling.draw(corpus, 20, uncertain=model)
    confidence = tags.set_index(["text_index", "sentence"])["confidence"]
    chosen = confidence.loc[list(drawn.itertuples(index=False, name=None))]
    assert sorted(chosen) == pytest.approx(sorted(confidence)[:20], abs=1e-4)


@pytest.mark.parametrize(
    ("first", "third", "label", "status"),
    [
        ("PP", "", "Positive", "agreed"),
        ("P-", "", None, "waiting"),
        ("--", "", None, "waiting"),
        ("PN", "", None, "disputed"),
        ("PN", "-", None, "disputed"),
        ("PN", "N", "Negative", "majority"),
        ("PN", "S", None, "undecided"),
        ("PP-", "", "Positive", "agreed"),
        ("PNS", "", None, "undecided"),
        ("PPNN", "", None, "disputed"),
        ("P2", "", None, "disputed"),
        ("P2", "P", "Positive", "agreed"),
    ],
)
def test_the_majority_decides(first, third, label, status):
    stages = [("first", letter) for letter in first] + [("third", letter) for letter in third]
    votes = [Vote("s", f"a{at}", stage, LETTERS[x]) for at, (stage, x) in enumerate(stages)]
    assert decide(votes) == (label, status)


def test_a_pull_never_erases_and_keeps_what_was_changed(corpus, tmp_path):
    held = new_round(tmp_path, corpus)
    vote = held.votes_of("a")[0]
    for labels, changed in [(["Plot"], 1), (["Plot"], 0), ([], 0), (["None"], 1), ([], 0)]:
        assert held.merge("a", [Vote(vote.sentence_id, "a", labels=labels)]) == changed
    assert held.merge("a", [Vote("never-given", "a", labels=["Plot"])]) == 0
    assert (vote.labels, vote.earlier) == (["None"], ["Plot"])


def test_a_withdrawn_label_is_kept_and_no_longer_agreed(corpus, tmp_path):
    held = new_round(tmp_path, corpus, "ab", 1)
    for vote in held.votes:
        vote.labels = ["Plot"]
    for changed in (1, 0):
        assert held.merge("a", [Vote(held.votes[0].sentence_id, "a")], ["Plot"]) == changed
    assert held.annotations().labels()["status"].tolist() == ["waiting"]
    assert "withdrew: 1." in held.annotations().notes[0]
    assert held.hand_over("a", ["c"]) == {"c": 1}
    assert held.hand_over("a", ["c"]) == {}
    held.votes_of("c")[0].labels = ["Plot"]
    assert held.annotations().labels()["status"].tolist() == ["agreed"]
    assert held.votes_of("a")[0].withdrawn == ["Plot"]


def test_the_researcher_settles_a_split_outside_kappa(corpus, tmp_path):
    held = new_round(tmp_path, corpus, "ab", 2)
    for vote, label in zip(held.votes, ["Plot", "None", "Plot", "Plot"], strict=True):
        vote.labels = [label]
    held.votes[-1].comments = ["Easy"]
    held.votes.append(Vote("r1-00001", "c", "third", ["Negative"]))
    held.save()
    before = read_annotations(tmp_path).independent_votes()
    for words, status in [("1 nice", 1), ("2 None", 1), ("9 None", 1), ("1 positive", 0)]:
        given = f"annotate settle r1-0000{words} --reason Irony --dir".split()
        assert cli.main([*given, str(tmp_path)]) == status
    after = read_annotations(tmp_path)
    assert after.labels().loc[0, ["label", "status"]].tolist() == ["Positive", "settled"]
    assert after.independent_votes().equals(before)
    comments = after.labels()["comments"].tolist()
    assert comments == ["The researcher: Irony", "a: Easy"]


def test_later_rounds_draw_from_other_reviews(corpus):
    visited = []
    for _ in range(3):
        drawn = sampling.draw(corpus, 13, visited=visited)
        visited += corpus.reviews["review_id"].iloc[drawn["row"]].tolist()
    assert len(set(visited)) == 39


def test_stored_rounds_of_both_versions_open_whole(tmp_path):
    stored = Path(__file__).parent / "stored"
    old = Round.load(shutil.copytree(stored / "round-1", tmp_path / "round-1"))
    old.save()
    assert vars(Round.load(old.folder)) == vars(old)
    assert old.unlocated
    for name in ("votes.jsonl", "labels.jsonl"):
        assert (old.folder / name).read_bytes() == (stored / "round-1" / name).read_bytes()
    new = Round.load(stored / "round-2")
    assert new.annotations().labels()["status"].tolist() == ["agreed", "settled", "waiting"]
    assert new.projects["first"]["id"] == 7
    assert [vote.withdrawn for vote in new.votes if vote.withdrawn] == [["None"]]


def test_two_annotators_need_a_newcomer_for_third_votes(corpus, tmp_path):
    held = new_round(tmp_path, corpus, "ab")
    for vote in held.votes:
        vote.labels = ["Plot" if vote.annotator == "a" else "None"]
    assert len(held.ask_for_third_votes(held.annotators)) == 6
    held.enlist(["c", "d"])
    for _ in range(2):
        assert held.ask_for_third_votes(held.annotators) == []
    assert Counter(v.annotator for v in held.votes if v.stage == "third") == {"c": 3, "d": 3}


def test_a_leaver_s_sentences_go_to_those_who_have_not_seen_them(corpus, tmp_path):
    held = new_round(tmp_path, corpus, "abcd", 12)
    held.votes_of("a")[0].labels = ["Plot"]
    held.hand_over("a", held.annotators)
    assert [vote.label for vote in held.votes_of("a")] == ["Plot"]
    for votes in held.annotations().by_sentence().values():
        assert len({vote.annotator for vote in votes}) == len(votes) == 2
    with pytest.raises(DiatomError, match="has been replaced"):
        held.enlist(["a"])


def test_a_round_is_saved_and_a_failed_save_loses_nothing(corpus, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError

    (tmp_path / "guidelines.md").write_text("Our own rules é", "utf-8")
    held = new_round(tmp_path, corpus)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(storage, "write_json", disk_full)
        held.save()
    assert rounds.rounds_in(tmp_path) == []
    held = new_round(tmp_path, corpus)
    held.votes[0].labels = ["None"]
    held.save()
    assert vars(Round.load(held.folder)) == vars(held)
    assert held.guidelines == "Our own rules é"

    held.hand_over("a", ["d"])
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(storage, "write_json", disk_full)
        held.save()
    again = Round.load(held.folder)
    assert again.votes_of("a")[0].labels == ["None"]
    assert "d" in again.annotators


def test_other_files_are_not_overwritten(corpus, tmp_path):
    (tmp_path / "r1").mkdir()
    (tmp_path / "r1" / "labels.jsonl").write_text("mine")
    with pytest.raises(DiatomError, match="and no round"):
        new_round(tmp_path, corpus)
    with pytest.raises(DiatomError, match="holds other files"):
        Server(tmp_path).make_home()


def test_a_damaged_or_newer_round_is_refused(tmp_path):
    folder = shutil.copytree(storage.shipped("annotation/example"), tmp_path / "copy")
    with (folder / "votes.jsonl").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    with pytest.raises(DiatomError, match=r"votes\.jsonl is damaged"):
        Round.load(folder)
    (folder / "round.json").write_text(json.dumps({"format": "diatom-round", "format_version": 9}))
    with pytest.raises(DiatomError, match="Upgrade"):
        Round.load(folder)


def test_the_example_says_that_it_is_model_labelled_and_is_no_round_of_the_user_s():
    sentences = read_sentences("example")
    assert len(sentences) == 58
    assert "model-labelled" in sentences.attrs["notes"][0]
    assert "example" not in [held.name for held in rounds.rounds_in(storage.shipped("annotation"))]


def test_credentials_in_the_address_are_refused_and_not_repeated():
    with pytest.raises(DiatomError, match="no name or password") as refusal:
        Doccano("http://ana:hidden@127.0.0.1", "ana", "hidden")
    assert "hidden" not in str(refusal.value)


def test_the_rounds_notebook_only_previews_by_default(corpus, tmp_path):
    corpus.save(tmp_path / "corpus")
    given = {"out": str(tmp_path), "rounds_folder": str(tmp_path / "rounds")}
    done = papermill.execute_notebook(storage.shipped("notebooks/10_rounds.ipynb"), None, given)
    assert "The first 10 of 300 rows" in str(done)
    assert not (tmp_path / "rounds").exists()
