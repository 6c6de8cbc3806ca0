"""Renaming, merging, removing and adding aspects change only the opinions that they name."""

from pathlib import Path

import pandas as pd
import pytest

import diatom
import planted_opinions
from diatom.analysis import findings
from diatom.analysis.opinions import Opinions
from diatom.errors import DiatomError

STORED = Path(__file__).with_name("stored")
CLAUSE_COLUMNS = ["text_index", "start", "polarity"]


@pytest.fixture(scope="module")
def corpus():
    reviews = planted_opinions.tables(300)[0]
    reviews.loc[::3, "text"] += " I love it."
    reviews.loc[::7, "text"] += " I hate the battery and the screen."
    return diatom.Corpus.read(reviews)


@pytest.fixture(scope="module")
def miner(corpus):
    return diatom.OpinionMiner(aspects=planted_opinions.SEEDS).fit(corpus)


@pytest.fixture(scope="module")
def original(miner, corpus):
    return miner.extract(corpus)


def get_clauses(opinions, *aspects):
    selected = opinions[opinions["aspect"].isin(aspects)]
    return sorted(selected[CLAUSE_COLUMNS].itertuples(index=False))


def test_rename_changes_only_the_label(miner, corpus, original):
    labels = {"battery": "screen", "screen": "power"}
    edited = miner.relabel(labels)
    expected = original.replace({"aspect": labels})
    pd.testing.assert_frame_equal(edited.extract(corpus), expected)
    assert edited.aspects()["aspect"].tolist()[:2] == ["screen", "power"]
    assert edited.transform(corpus).sum()["power_negative"] > 0
    pd.testing.assert_frame_equal(miner.extract(corpus), original)


def test_merge_gives_exactly_the_union(miner, corpus, original):
    merged = miner.relabel({"battery": "hardware", "screen": "hardware"}).extract(corpus)
    expected = sorted(set(get_clauses(original, "battery", "screen")))
    assert get_clauses(merged, "hardware") == expected
    assert get_clauses(merged, "price") == get_clauses(original, "price")


def test_removed_aspect_moves_to_other(miner, corpus, original):
    edited = miner.relabel({"price": "other"})
    assert "price" not in set(edited.aspects()["aspect"])
    assert get_clauses(edited.extract(corpus), "other") == get_clauses(original, "price", "other")


def test_added_aspect_takes_only_matching_opinions(miner, corpus, original):
    edited = miner.add_aspects({"charging": ["chargers"]}).extract(corpus)
    is_match = original["clause"].str.contains("charger")
    assert get_clauses(edited, "charging") == sorted(get_clauses(original[is_match], "battery"))
    unmoved = edited[edited["aspect"] != "charging"].reset_index(drop=True)
    assert is_match.any()
    pd.testing.assert_frame_equal(unmoved, original[~is_match].reset_index(drop=True))


def test_edits_compose_and_survive_saving(miner, corpus, original, tmp_path):
    edited = miner.relabel({"battery": "power"}).add_aspects({"battery": ["courier"]})
    edited.relabel({"power": "energy"}).save(tmp_path)
    extracted = diatom.load(tmp_path).extract(corpus)
    assert get_clauses(extracted, "energy") == get_clauses(original, "battery")
    assert extracted.query("aspect == 'battery'")["clause"].str.contains("courier").all()
    assert len(get_clauses(extracted, "battery"))


def test_overall_is_supplied_and_identified_by_role(miner, corpus, tmp_path):
    assert miner.overall_aspect_ == "overall"
    labels = {"overall": "verdict", "price": "general"}
    opinions = Opinions.read(miner, corpus).relabel(labels)
    pd.testing.assert_frame_equal(
        opinions.table, Opinions.read(miner.relabel(labels), corpus).table
    )
    opinions.save(tmp_path)
    ranking = findings.ranking(Opinions.load(tmp_path, corpus))
    unranked = ranking[ranking["rank"].isna()]
    assert set(unranked["aspect"]) == {"verdict", "other"}
    assert unranked.query("aspect == 'verdict'")["reviews"].sum() > 0


@pytest.mark.parametrize(("version", "expected"), [(1, ""), (2, "verdict")])
def test_stored_opinions_identify_the_overall_aspect(version, expected):
    corpus = diatom.Corpus.load(STORED / "corpus-2")
    assert Opinions.load(STORED / f"opinions-{version}", corpus).overall_aspect == expected


@pytest.mark.parametrize("labels", [{"batery": "power"}, {"other": "rest"}, {"price": " "}])
def test_invalid_labels_raise_diatom_error(miner, labels):
    with pytest.raises(DiatomError, match=next(iter(labels))):
        miner.relabel(labels)
