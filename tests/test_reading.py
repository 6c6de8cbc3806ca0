"""A user's tables: as people save them, and when they are wrong."""

import gzip
import json
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diatom import Corpus, DiatomError
from diatom.corpus import files
from diatom.corpus.reading import REVIEW_ROLES
from diatom.corpus.tables import read_table

CLEAN = pd.DataFrame(
    {
        "review_id": ["007", "7", "c"],
        "text": ['A "café" scene; witty, too.', "Dull\nand slow.", "Middling rocket."],
        "rating": [4.5, 1, 3],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
SAVED = {
    "plain.csv": CSV.encode(),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CLEAN.to_csv(index=False, lineterminator="\r\n").encode(),
    "european.csv": CLEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs.txt": CLEAN.to_csv(index=False, sep="\t").encode(),
    "titled.csv": f"Reviews, spring\n\n{CSV}".encode(),
    "gaps.csv": (CSV.replace("\nc,", "\n\n,,\nc,") + ",,\n").encode(),
    "shouted.CSV": CSV.replace("review_id,text,rating", "Review ID,Review Text,STARS").encode(),
    "worded.csv": CSV.replace("4.5", "4.5 stars").replace("3.0", "3/5").encode(),
    "typed.csv": CSV.replace("4.5", "4.50E+00")
    .replace("3.0", "★★★☆☆")
    .replace("1.0", "１")
    .encode(),
    "survey.xlsx.csv": CSV.replace(
        "review_id,text,rating", "Review #,Comment,Rating (1-5)"
    ).encode(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True).encode(),
    "array.json": CLEAN.to_json(orient="records", indent=1).encode(),
    "columns.parquet": CLEAN.to_parquet(),
}


def read(tmp_path, content, name="r.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Corpus.read(tmp_path / name, **options)


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, name):
    found = read(tmp_path, SAVED[name], name)
    assert found.fingerprint == Corpus.read(CLEAN).fingerprint
    assert found.reviews["review_id"].tolist() == ["007", "7", "c"]
    assert found.reviews["label"].tolist() == ["positive", "negative", "neutral"]


def test_a_workbook_with_a_title_and_a_second_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Spring survey"
    assert Corpus.read(tmp_path / "r.xlsx").fingerprint == Corpus.read(CLEAN).fingerprint


@pytest.mark.parametrize("name", ["plain.csv", "columns.parquet"])
def test_a_zipped_folder_with_hidden_files(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.writestr(f"../../data/{name}", SAVED[name])
        archive.writestr(f"__MACOSX/._{name}", "junk")
    assert Corpus.read(tmp_path / "r.zip").fingerprint == Corpus.read(CLEAN).fingerprint


def test_reviews_and_plots_in_one_workbook_with_windows_line_breaks(tmp_path):
    path = tmp_path / "both.xlsx"
    with pd.ExcelWriter(path) as book:
        for title, row in {
            "Summary": {"Movie": "A", "Reviews": 1, "Rating": 4},
            "Reviews": {"id": 1, "movie": "A", "text": "Wooden_x000D_\nmusic", "rating": 4},
            "Plots": {"movie": "A", "plot": "A whale."},
        }.items():
            pd.DataFrame([row]).to_excel(book, sheet_name=title, index=False)
    corpus = Corpus.read(path, path)
    assert corpus.tokens == [["wooden", "music"]]
    assert corpus.plots["plot"].tolist() == ["A whale."]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nGreat\n"Overall, a good film"\n', ["Great", "Overall, a good film"]),
        ("text\nGreat\nOverall, a good film\n", ["Great", "Overall, a good film"]),
        ('type,comment\nBug,Slow\nFeedback,"Long, but good"\n', ["Slow", "Long, but good"]),
        ("Reviews\ntext\nGreat\n", ["Great"]),
        ('id\ttext\n1\t"Never\n2\tFine\n3\tVinyl 12"\n', ['"Never', "Fine", 'Vinyl 12"']),
    ],
)
def test_no_review_is_taken_for_a_header_or_swallowed(tmp_path, content, texts):
    assert read(tmp_path, content).reviews["text"].tolist() == texts


def test_gaps_as_programs_write_them_are_no_labels(tmp_path):
    corpus = read(tmp_path, "text,label,stars\nrocket,NA,5\nplanet,NA,1\n")
    assert corpus.label_ids.tolist() == [1, 0]
    corpus = read(tmp_path, "text,label\nrocket,positive\nplanet,None\ncomet,negative\n")
    assert corpus.label_ids.tolist() == [1, -1, 0]


CELLS = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n\t",;|'))


@given(st.lists(CELLS, min_size=1, max_size=5), st.sampled_from(",;\t|"), st.booleans())
def test_any_text_survives_a_delimited_file(tmp_path_factory, texts, separator, windows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    texts = [text.replace("\t", " ") if separator == "\t" else text for text in texts]
    table = pd.DataFrame({"id": range(len(texts)), "text": texts})
    table.to_csv(path, sep=separator, index=False, lineterminator="\r\n" if windows else "\n")
    found = read_table(path, REVIEW_ROLES).rows["text"]
    assert [text.strip() for text in found] == [text.strip() for text in texts]


@given(
    st.binary(max_size=60), st.sampled_from(["csv", "jsonl", "parquet", "xlsx", "csv.gz", "zip"])
)
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content, kind):
    path = tmp_path_factory.getbasetemp() / f"noise.{kind}"
    path.write_bytes(b"text,label\n" + content)
    try:
        assert len(read_table(path, REVIEW_ROLES).rows)
    except DiatomError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text\ncafé\n".encode("cp1252"), "r.csv is not utf-8 text.*option encoding"),
        ("text\ncafé\n".encode("utf-16-le"), "option encoding"),
        ("text,review\nrocket,planet\n", "'text' and 'review' could each be the text"),
        ("notes,stars\nrocket,4\n", "no column for the text"),
        ("text,stars\nrocket,40\nplanet,90\n", "r.csv: ratings from 40 to 90.*rating_thresholds"),
        ("text,stars\nrocket,great\n", "row 1: the rating 'great' is not a number"),
        ("text,stars\nrocket,4 stars\nplanet,8/10\n", "mixes ratings"),
        ("text,stars\nrocket,★★★★★\nplanet,8/10\n", "mixes ratings"),
        ("text,stars\nrocket,4/5\nplanet,8/10\n", "mixes ratings"),
        ('text,stars\n"rocket,4\nplanet,2\n', "line 2: a quote is not closed"),
        ("text,stars\nrocket, planet,4\n", "line 2: 3 cells under a header of 2"),
        ("id,text\n1,rocket\n1,planet\n", "used twice"),
        ("text,split\nrocket,later\n", "not train, dev or test"),
        ("text\n", "has no rows"),
        ("text\nIt is so.\n", "hold no words"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_explained(tmp_path, content, message):
    with pytest.raises(DiatomError, match=message):
        read(tmp_path, content)


def test_options_settle_what_is_ambiguous(tmp_path):
    content = "Notes,stars\ncafé,40\nplanet,90\n".encode("cp1252")
    options = {"columns": {"text": "notes"}, "rating_thresholds": (40, 70), "encoding": "cp1252"}
    reviews = read(tmp_path, content, **options).reviews
    assert reviews[["text", "label"]].to_numpy().tolist() == [
        ["café", "negative"],
        ["planet", "positive"],
    ]


def test_ten_point_ratings_and_labels_in_any_case(tmp_path):
    corpus = read(tmp_path, "text,rating\nrocket,4/10\nplanet,5\ncomet,7\norbit,\n")
    assert corpus.label_ids.tolist() == [0, 1, 2, -1]
    corpus = read(tmp_path, "text,label\nrocket,Pos\nplanet,POS. \ncomet,neg\norbit,Pos\n")
    assert corpus.reviews["label"].tolist() == ["Pos", "Pos", "neg", "Pos"]
    assert corpus.valence == {"neg": -1, "Pos": 1}


def test_equal_ids_join_and_distinct_ids_do_not():
    reviews = pd.DataFrame({"text": ["rocket"] * 3, "item_id": [7, 8, None]})
    plots = pd.DataFrame({"item_id": ["007", "8", "7"], "plot": "rocket"})
    assert Corpus.read(reviews, plots).plot_ids.tolist() == [2, 1, -1]


def test_half_an_emoji_does_not_stop_the_reading(tmp_path):
    corpus = read(tmp_path, json.dumps({"text": "Fine rocket \ud83d"}), "r.jsonl")
    assert corpus.tokens == [["fine", "rocket"]]


def test_another_language_is_named():
    german = "Der Film ist nicht gut, aber ich habe ihn mit meiner Mutter und dem Hund gesehen."
    english = "The film is not good, but I have seen it with my mother and the dog too."
    with pytest.raises(DiatomError, match=r"reads as German.*language to de"):
        Corpus.read(pd.DataFrame({"text": [german]}))
    with pytest.raises(DiatomError, match="reads as English"):
        Corpus.read(pd.DataFrame({"text": [english]}), language="de", lemmatize=False)
    assert len(Corpus.read(pd.DataFrame({"text": [german, english, english]}))) == 3


def test_a_review_past_the_limit_is_refused(tmp_path):
    text = "rocket " * (files.LONGEST_TEXT // 7 + 1)
    with pytest.raises(DiatomError, match="row 1: the text has 10,000,004 characters"):
        Corpus.read(pd.DataFrame({"text": [text]}))
    with pytest.raises(DiatomError, match="10,000,000"):
        read(tmp_path, f"id,text\n1,{text}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_bombs_and_endless_lines_are_refused_under_a_cap(tmp_path):
    block = b"rocket\n" * 2**20
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"text\n") + gzip.compress(block) * 150)
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("bomb.csv", "w") as member,
    ):
        for _ in range(50):
            member.write(block)
    with (tmp_path / "line.csv").open("wb") as file:
        file.write(b"text\n")
        file.truncate(2**33)  # sparse, so it takes no room
    script = """if True:
        import resource, psutil, diatom
        from diatom.annotation import read_annotations
        room = psutil.Process().memory_info().vms + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        for name in ("bomb.csv.gz", "bomb.zip", "line.csv"):
            for reader in (diatom.Corpus.read, read_annotations):
                try:
                    reader(name)
                except diatom.DiatomError as error:
                    print(error)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.count(b"unpacks to over") == 4, done.stderr
    assert done.stdout.count(b"has a line of over") == 2
