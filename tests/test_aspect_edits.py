"""An edit to aspects_to_edit.csv does what it says, and nothing else."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import diatom
import planted
import planted_opinions
from diatom.analysis.opinions import Opinions
from diatom.report import aspect_edits, aspect_file, fit_cache
from diatom.report.baseline import load_baseline

CLAUSE_COLUMNS = ["row", "start", "polarity"]


@pytest.fixture(scope="module")
def reviews():
    reviews = planted_opinions.tables(400)[0]
    reviews.loc[::3, "text"] += " I love it."
    return reviews


@pytest.fixture(scope="module")
def phones(reviews):
    return diatom.Corpus.read(reviews[:300])


def read_opinions(corpus, directory, aspects=""):
    """Do what 03b_opinions does, and return the opinions and the notes."""

    def fit_miner(given_aspects):
        return fit_cache.fit_miner(diatom.OpinionMiner(aspects=given_aspects), corpus, directory)

    choice = aspect_edits.choose_miner(str(aspects), corpus, directory, fit_miner)
    opinions = fit_cache.read_opinions(choice.miner, corpus, directory)
    return opinions, " ".join(choice.notes)


@pytest.fixture(scope="module")
def unedited_directory(phones, tmp_path_factory):
    read_opinions(phones, directory := tmp_path_factory.mktemp("unedited"))
    return directory


@pytest.fixture
def original(phones, unedited_directory, tmp_path):
    shutil.copytree(unedited_directory, tmp_path, dirs_exist_ok=True)
    return read_opinions(phones, tmp_path)[0]


@pytest.fixture
def table(original, tmp_path):
    return pd.read_csv(tmp_path / aspect_file.FILE)


def save_table(table, directory, **options):
    table.to_csv(directory / aspect_file.FILE, index=False, **options)


def forbid_fitting_and_reading(monkeypatch):
    for owner, name in [
        (diatom.OpinionMiner, "fit"),
        (Opinions, "read"),
        (Opinions, "with_points"),
    ]:
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("A review was read again."))


def get_clauses(opinions, *aspects):
    selected = opinions.table[opinions.table["aspect"].isin(aspects)]
    return set(selected[CLAUSE_COLUMNS].itertuples(index=False))


@pytest.mark.parametrize("is_copy", [False, True])
def test_rename_changes_only_labels_and_reads_nothing(
    phones, original, table, tmp_path, monkeypatch, is_copy
):
    first, second = table["aspect"][:2]
    labels = {first: second, second: "general", "overall": "verdict"}
    path = tmp_path / ("copy.csv" if is_copy else aspect_file.FILE)
    table.replace({"aspect": labels}).to_csv(path, index=False)
    forbid_fitting_and_reading(monkeypatch)
    for _ in range(2):
        edited, notes = read_opinions(phones, tmp_path, path if is_copy else "")
        pd.testing.assert_frame_equal(edited.table, original.table.replace({"aspect": labels}))
        assert (edited.overall_aspect, notes) == ("verdict", "")


def test_resave_changes_nothing(phones, original, table, tmp_path, monkeypatch):
    save_table(table[::-1].assign(comment="fine"), tmp_path, sep=";", encoding="utf-8-sig")
    forbid_fitting_and_reading(monkeypatch)
    edited, notes = read_opinions(phones, tmp_path)
    pd.testing.assert_frame_equal(edited.table, original.table)
    assert not notes and "comment" in (tmp_path / aspect_file.FILE).read_text()


def test_resaved_file_follows_the_next_fit(phones, table, tmp_path):
    save_table(table, tmp_path, sep=";")
    opinions, notes = read_opinions(phones, tmp_path, 2)
    assert pd.read_csv(tmp_path / aspect_file.FILE)["aspect"].tolist() == opinions.aspects[:-1]
    assert not notes


@pytest.mark.parametrize("in_one_row", [False, True])
def test_merge_gives_exactly_the_union(phones, original, table, tmp_path, monkeypatch, in_one_row):
    names = table["aspect"].tolist()
    table.loc[:1, "aspect"] = "merged"
    if in_one_row:
        table = table.groupby("aspect", as_index=False)["words"].agg(", ".join)
    save_table(table, tmp_path)
    forbid_fitting_and_reading(monkeypatch)
    edited = read_opinions(phones, tmp_path)[0]
    assert get_clauses(edited, "merged") == get_clauses(original, *names[:2])
    for name in [*names[2:], "other"]:
        assert get_clauses(edited, name) == get_clauses(original, name)


def test_deleted_row_moves_to_other_and_overall_is_supplied(phones, original, table, tmp_path):
    save_table(table[1:].query("aspect != 'overall'"), tmp_path)
    edited = read_opinions(phones, tmp_path)[0]
    assert get_clauses(edited, "other") == get_clauses(original, table["aspect"][0], "other")
    assert get_clauses(edited, "overall") == get_clauses(original, "overall") != set()


@pytest.mark.parametrize("is_new_row", [True, False])
def test_added_word_moves_only_matching_opinions(phones, original, table, tmp_path, is_new_row):
    is_match = original.table["clause"].str.contains("courier")
    index = table.index[~table["words"].str.contains("courier")][0]
    if is_new_row:
        table.loc[index := len(table)] = "driver", "courier"
    else:
        table.loc[index, "words"] += ", courier"
    save_table(table, tmp_path)
    expected = original.table["aspect"].mask(is_match, table["aspect"][index])
    assert is_match.any()
    assert read_opinions(phones, tmp_path)[0].table["aspect"].tolist() == expected.tolist()


def test_deleted_word_is_reported(phones, original, table, tmp_path):
    kept_word, _, deleted_words = table["words"][0].partition(", ")
    table.loc[0, "words"] = kept_word
    save_table(table, tmp_path)
    edited, notes = read_opinions(phones, tmp_path)
    pd.testing.assert_frame_equal(edited.table, original.table)
    assert f"moves no opinion: {deleted_words.partition(',')[0]}" in notes


def test_rename_and_merge_in_an_own_list_refit_nothing(phones, tmp_path, monkeypatch):
    path = tmp_path / "own.yaml"
    path.write_text("power: [battery, charger]\nlooks: [screen]\ncost: [price]")
    original = read_opinions(phones, tmp_path, path)[0]
    assert get_clauses(original, "overall")
    forbid_fitting_and_reading(monkeypatch)
    path.write_text("parts: [battery, charger]\nparts: [screen]\ncost: [price]")
    save_table(pd.read_csv(tmp_path / aspect_file.FILE), tmp_path, sep=";")
    edited = read_opinions(phones, tmp_path, path)[0]
    assert get_clauses(edited, "parts") == get_clauses(original, "power", "looks")
    save_table(pd.read_csv(tmp_path / aspect_file.FILE).replace("cost", "money"), tmp_path)
    edited = read_opinions(phones, tmp_path, path)[0]
    assert get_clauses(edited, "money") == get_clauses(original, "cost")


def test_edits_are_not_applied_to_other_reviews(phones, original, table, tmp_path):
    labels = {table["aspect"][0]: "renamed"}
    save_table(table.replace({"aspect": labels}), tmp_path)
    content = (tmp_path / aspect_file.FILE).read_bytes()
    films = diatom.Corpus.read(planted.tables(200)[0])
    for _ in range(2):
        opinions, notes = read_opinions(films, tmp_path)
        assert "renamed" not in opinions.aspects and "saved for other reviews" in notes
    assert (tmp_path / aspect_file.FILE).read_bytes() == content
    edited = read_opinions(phones, tmp_path)[0]
    pd.testing.assert_frame_equal(edited.table, original.table.replace({"aspect": labels}))


def test_file_without_an_origin_belongs_to_the_stored_corpus(phones, tmp_path):
    phones.save(tmp_path / "corpus")
    (tmp_path / aspect_file.FILE).write_text("aspect,words\npower,battery\n")
    opinions, notes = read_opinions(diatom.Corpus.read(planted.tables(200)[0]), tmp_path)
    assert "power" not in opinions.aspects and "saved for other reviews" in notes
    assert read_opinions(phones, tmp_path)[0].aspects == ["power", "overall", "other"]


def test_labels_carry_over_when_reviews_are_appended(reviews, table, tmp_path):
    table = table.replace({"aspect": {table["aspect"][0]: "renamed", "overall": "verdict"}})
    save_table(table, tmp_path)
    opinions = read_opinions(diatom.Corpus.read(reviews), tmp_path)[0]
    assert set(opinions.aspects) == {*table["aspect"], "other"}
    assert opinions.overall_aspect == "verdict"


def test_rename_does_not_read_the_baseline_again(phones, tmp_path, monkeypatch):
    miner = diatom.OpinionMiner(aspects=planted_opinions.SEEDS).fit(phones)
    earlier_miner = miner.relabel({"price": "cost"})
    opinions = Opinions.read(earlier_miner, phones)
    for name, artifact in {
        "corpus": phones,
        "opinions": opinions,
        "model/miner": earlier_miner,
    }.items():
        artifact.save(tmp_path / "march" / name)
    earlier_miner.relabel({"cost": "money"}).save(tmp_path / "april/model/miner")
    forbid_fitting_and_reading(monkeypatch)
    baseline = load_baseline(str(tmp_path / "march"), tmp_path / "april")
    assert get_clauses(baseline, "money") == get_clauses(opinions, "cost") != set()


def test_stored_origin_opens(tmp_path):
    stored = Path(__file__).with_name("stored") / "aspects-origin-1.json"
    shutil.copy(stored, tmp_path / ".aspects-origin.json")
    assert aspect_file.read_origin(tmp_path).rows[0] == ("battery", ["battery", "charger"])


def test_report_applies_a_rename_and_explains_an_old_bookmark(run, reviews, tmp_path, page):
    out = run(reviews, None, "--topics", 4, folder=tmp_path)
    before, table = pd.read_csv(out / "findings.csv"), pd.read_csv(out / aspect_file.FILE)
    old_name = table["aspect"][0]
    labels = {"aspect": {old_name: "renamed", "overall": "verdict"}}
    cached = {path: path.stat().st_mtime_ns for path in out.glob(".fits/*/*")}
    save_table(table.replace(labels), out)
    run(reviews, None, "--topics", 4, folder=tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(out / "findings.csv"), before.replace(labels))
    assert cached and cached == {path: path.stat().st_mtime_ns for path in out.glob(".fits/*/*")}
    assert "renamed" in set(diatom.load(out / "model/miner").aspects()["aspect"])

    for fragment, expected in {
        f"aspect={old_name}&polarity=negative": f"no aspect “{old_name}”",
        "aspect=renamed&polarity=negative&point=gone": "no point “gone”",
        "item_id=gone": "no item “gone”",
        "column=gone&value=North": "no column “gone”",
        "column=region&value=gone": "no region “gone”",
        "aspect=renamed&polarity=negative": "reviews, in random order",
    }.items():
        page.goto(f"{(out / 'evidence/reviews.html').as_uri()}#{fragment}")
        expect(page.get_by_role("status")).to_contain_text(expected)
