import codecs
import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest

import diatom
import planted
from diatom import progress
from diatom.cli import main
from diatom.corpus.reading import REVIEW_ROLES
from diatom.corpus.tables import read_parts, read_table
from diatom.errors import DiatomError
from diatom.models.baselines.lda import Lda

READERS = {
    "csv": lambda path: pd.read_csv(path, keep_default_na=False, na_values=[""]),
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    model.save(folder)
    return str(folder)


@pytest.fixture
def reviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planted.tables(25)[0]
    table.to_csv("reviews.csv", index=False)
    return table


@pytest.mark.parametrize("kind", READERS)
def test_a_file_of_several_parts_gets_the_models_tags(model, saved, tmp_path, kind, capsys):
    table = planted.tables(30)[0].sample(4100, replace=True, random_state=0)
    table = table.reset_index(drop=True).drop(columns="review_id")
    table.loc[:2010, "text"] = ""  # the whole first part has nothing to tag
    table.loc[4050, "text"] = "Superb café."
    table.to_csv(tmp_path / "in.csv", index=False)
    out = tmp_path / f"out.{kind}"
    assert main(["tag", saved, str(tmp_path / "in.csv"), "--out", str(out)]) == 0
    found, wanted = READERS[kind](out), model.tag_sentences(table["text"])
    pd.testing.assert_frame_equal(found[list(wanted)], wanted, check_dtype=False, atol=1e-3)
    assert (found["review_id"].astype(int) == found["text_index"] + 1).all()
    assert found["item_id"].tolist() == table["item_id"][found["text_index"]].tolist()
    assert out.read_bytes().count(codecs.BOM_UTF8) == (kind == "csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", out.name]
    assert f"{(wanted['label'] == 'Plot').sum():,} Plot" in capsys.readouterr().out
    assert main(["tag", saved, str(tmp_path / "in.csv"), "--out", str(out), "--remove-plot"]) == 0


def test_the_bar_knows_how_many_reviews_there_are(saved, reviews, monkeypatch):
    totals, bar = {}, progress.bar
    monkeypatch.setattr(progress, "bar", lambda n, t, u: bar(n, totals.setdefault(n, t), u))
    pd.DataFrame({"text": ["Superb."] * 2100}).to_csv("m.csv", index=False)
    assert main(["tag", saved, "m.csv", "--out", "out.csv"]) == 0
    assert totals["Tagging"] == 2100


def test_remove_plot_writes_a_row_for_each_review(model, saved, reviews):
    assert main(["tag", saved, "reviews.csv", "--out", "out.csv", "--remove-plot"]) == 0
    found = pd.read_csv("out.csv")
    assert found["review_id"].tolist() == reviews["review_id"].tolist()
    assert found["text"].tolist() == model.remove_plot(reviews["text"])
    assert (found["plot_sentences_removed"] == 2).all()


def test_columns_and_encoding_are_named_and_formulas_stay_text(saved, reviews, tmp_path):
    (tmp_path / "odd.csv").write_bytes("Meinung;Note\n=1+1 café;gut\n".encode("cp1252"))
    options = ["--columns", "text=Meinung,label=Note", "--encoding", "cp1252"]
    assert main(["tag", saved, "odd.csv", "--out", "out.csv", *options]) == 0
    assert pd.read_csv("out.csv")["sentence"].tolist() == ["'=1+1 café"]


def test_labelled_sentences_are_used_and_scored(model, saved, reviews, capsys):
    tags = model.tag_sentences(planted.tables(200)[0]["text"])
    swapped = tags["label"].replace({"Plot": "Positive", "Positive": "Plot"})
    pd.DataFrame({"text": tags["sentence"], "label": swapped}).to_csv("labels.csv", index=False)
    assert main(["tag", saved, "reviews.csv", "--out", "out.csv", "--sentences", "labels.csv"]) == 0
    assert "Cross-validated on 800 labelled sentences" in capsys.readouterr().out
    before = model.tag_sentences(reviews["text"])["label"]
    assert set(READERS["csv"]("out.csv")["label"][before == "Positive"]) == {"Plot"}
    assert diatom.load(saved).tagger_scores_ == {}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reviews.csv --out out.txt", "ends in .csv"),
        ("reviews.csv --out reviews.csv", "is the file of reviews"),
        ("reviews.csv --out blank.csv", "not written by diatom tag"),
        ("reviews.csv --out out.csv --encoder", "Give --sentences too"),
        ("reviews.csv --out out.csv --columns text=Body", "no column 'Body'"),
        ("blank.csv --out out.csv", "no text to tag"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(
    saved, reviews, tmp_path, capsys, words, message
):
    (tmp_path / "blank.csv").write_text("id,text\n1,\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["tag", saved, *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("last", "message"), [('{"text": "Sup', "line 2501"), ('{"text": "Dull."}', "half-way")]
)
def test_a_late_fault_keeps_the_earlier_result(
    saved, reviews, tmp_path, capsys, monkeypatch, last, message
):
    def fail_after_the_first_part(part, found):
        if part["text_index"].iloc[0]:
            raise DiatomError("half-way")
        return found

    assert main(["tag", saved, "reviews.csv", "--out", "out.csv"]) == 0
    earlier = (tmp_path / "out.csv").read_bytes()
    (tmp_path / "cut.jsonl").write_text('{"text": "Superb."}\n' * 2500 + last)
    monkeypatch.setattr("diatom.analysis.tags.by_sentence", fail_after_the_first_part)
    assert main(["tag", saved, "cut.jsonl", "--out", "out.csv"]) == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_bytes() == earlier
    assert len(list(tmp_path.iterdir())) == 3


def test_a_model_that_cannot_tag_says_so(corpus, reviews, capsys):
    Lda(n_topics=2).fit(corpus).save("lda")
    assert main(["tag", "lda", "reviews.csv", "--out", "out.csv"]) == 1
    assert "cannot tag" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv.gz", lambda table, path: table.to_csv(path, index=False)),
        ("a.tsv", lambda table, path: table.to_csv(path, sep="\t", index=False)),
        ("a.jsonl", lambda table, path: table.to_json(path, orient="records", lines=True)),
        ("a.json", lambda table, path: table.to_json(path, orient="records", indent=1)),
        ("a.parquet", lambda table, path: table.set_index("review_id").to_parquet(path)),
        ("b.parquet", lambda table, path: table.to_parquet(path, partition_cols="label")),
    ],
)
def test_parts_add_up_to_the_whole_table(reviews, name, write):
    write(reviews.assign(user_id=pd.array([2**60 + 1, None, 3, 4, 5] * 5)), name)
    parts = [part.rows for part in read_parts(name, REVIEW_ROLES, size=10)]
    assert max(map(len, parts)) == 10
    whole = read_table(name, REVIEW_ROLES).rows
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)


def test_a_part_is_given_before_the_rest_is_read(tmp_path):
    records = [{"id": 1, "text": "One."}, {"text": "Two.", "extra": 2}]
    lines = "".join(json.dumps(record) + "\n" for record in records) + "{broken"
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    parts = read_parts(tmp_path / "a.jsonl.gz", REVIEW_ROLES, size=1)
    assert next(parts).rows.to_dict("records") == [{"review_id": "1", "text": "One."}]
    assert next(parts).rows.to_dict("records") == [{"review_id": None, "text": "Two."}]
    with pytest.raises(DiatomError, match="line 3"):
        next(parts)


@pytest.mark.parametrize("out", ["tags.csv", "./link.csv"])
def test_the_labelled_input_is_never_the_output(saved, reviews, tmp_path, capsys, out):
    assert main(["tag", saved, "reviews.csv", "--out", "tags.csv"]) == 0
    (tmp_path / "link.csv").symlink_to("tags.csv")
    before = (tmp_path / "tags.csv").read_bytes()
    assert main(["tag", saved, "reviews.csv", "--sentences", "tags.csv", "--out", out]) == 1
    assert "is a file of labelled sentences" in capsys.readouterr().err
    assert (tmp_path / "tags.csv").read_bytes() == before


def test_a_corrected_result_is_kept(saved, reviews, tmp_path, capsys):
    (out := tmp_path / "tags.csv").touch()
    assert main(["tag", saved, "reviews.csv", "--out", "tags.csv"]) == 0
    out.write_bytes(corrected := out.read_bytes().replace(b"Plot", b"None", 1))
    assert main(["tag", saved, "reviews.csv", "--out", "tags.csv"]) == 1
    assert "has changed since" in capsys.readouterr().err
    assert out.read_bytes() == corrected


@pytest.mark.skipif(sys.platform == "win32", reason="needs files without a name")
@pytest.mark.parametrize(("killer", "left"), [("parts()", 0), ("[table]", 1)])
def test_a_kill_leaves_nothing_hidden_and_the_next_run_clears_up(
    saved, reviews, tmp_path, killer, left
):
    """The kill comes while the reviews are tagged, or as the result is put in place."""
    script = f"""if True:
        import os, pathlib, sys, pandas
        from diatom.report import sheets
        table = pandas.read_csv("reviews.csv")
        def parts():
            yield table
            os._exit(9)
        sys.addaudithook(lambda event, _: event == "os.rename" and os._exit(9))
        sheets.write_parts({killer}, pathlib.Path("tags.csv"), ".csv")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    names = [path.name for path in tmp_path.iterdir() if path.name != "reviews.csv"]
    assert [name[:17] for name in names] == ["diatom-unfinished"] * left
    assert main(["tag", saved, "reviews.csv", "--out", "tags.csv"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["reviews.csv", "tags.csv"]


def test_what_was_left_out_of_the_file_is_said(saved, reviews, tmp_path, capsys):
    (tmp_path / "r.csv").write_text("text,rating\nA dull film.,1\nA fine film.,5\nTotal,2\n")
    assert main(["tag", saved, "r.csv", "--out", "tags.csv"]) == 0
    assert "left out 'Total, 2' at the end" in capsys.readouterr().out
