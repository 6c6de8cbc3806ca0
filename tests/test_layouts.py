"""Where a file's table is: headers, rows that are not data, sheets, JSON, and the limits."""

import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet

from diatom import DiatomError
from diatom.corpus.reading import read_reviews
from diatom.corpus.roles import REVIEW_ROLES
from diatom.corpus.tables import read_parts, read_table
from test_columns import refused

BODY = "text,rating\nGreat,5\nDull,1\n"
BOTH = ["Great", "Dull"]
RECORDS = [{"text": "Great", "rating": 5}, {"text": "Dull", "rating": 1}]


def saved(folder, content, name="r.csv"):
    (folder / name).write_text(content, "utf-8")
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "r.xlsx")
    return book, folder / "r.xlsx"


@pytest.mark.parametrize(
    ("content", "texts", "note"),
    [
        (",text,rating\n0,Great,5\n1,Review,4\n2,Dull,1\n", ["Great", "Review", "Dull"], ""),
        ("text;rating\nA, body, b;4\nC, d, e;1\n", ["A, body, b", "C, d, e"], ""),
        ('text,rating\n"A\nreview,stars,user\nb",4\n', ["A\nreview,stars,user\nb"], ""),
        ("comment\nGreat\nReview\nDull\n", ["Great", "Review", "Dull"], ""),
        ("type,comment\nBug,Review\nIdea,Dull\n", ["Review", "Dull"], ""),
        ("text,rating\nAverage,3\nDull,1\n", ["Average", "Dull"], ""),
        ("id,text,rating\n1,Dull,1\n2,Average,3\n", ["Dull", "Average"], ""),
        ("text\nDull\nAverage\n", ["Dull", "Average"], ""),
        ("Export,Reviews,2024-01-01\n" + BODY, BOTH, "above the header"),
        ("Export,Reviews\n" + BODY, BOTH, "above the header"),
        ("Hotel,Alpha\nDate,2024-01-01\n,\n" + BODY, BOTH, "2 lines above the header"),
        ("sep=;\n" + BODY.replace(",", ";"), BOTH, "above the header"),
        (BODY.replace("\n", "\n,(1-5)\n", 1), BOTH, "row of units"),
        ("text,rating\n[deleted],\nDull,2\n", ["[deleted]", "Dull"], ""),
        (json.dumps({"hotel": "Alpha", "reviews": RECORDS}), BOTH, ""),
        (json.dumps({"opinion": "Great", "replies": [{"text": "Thanks"}]}), ["Great"], ""),
        (BODY + "Total,2\n", BOTH, "'Total, 2' at the end"),
        (BODY + "\nTotal: 2 reviews\nAverage,3\n", BOTH, "'Average, 3' at the end"),
        ("text,label\nGreat,1\nDull,0\nTotal,2\n", BOTH, "'Total, 2' at the end"),
        (BODY + "\ufeff" + BODY, BOTH * 2, "repeat the header (1)"),
        (f"```csv\n{BODY}```\n", BOTH, "Markdown"),
        ("| text | rating |\n|---|--:|\n|Great| 5 |\n|Dull| 1 |\n", BOTH, "Markdown"),
        (BODY.replace("\n", "," * 16_383 + "\n"), BOTH, ""),
        (json.dumps({"name": "x", "reviews": RECORDS}, indent=2), BOTH, ""),
        (json.dumps({"data": {"tags": [{"a": 1}], "items": RECORDS}}), BOTH, ""),
        (json.dumps({"text": BOTH, "rating": [5, 1]}), BOTH, ""),
        (json.dumps({"reviews": BOTH}), BOTH, ""),
        (json.dumps(BOTH), BOTH, ""),
        ("// Exported in May\n" + json.dumps(RECORDS, indent=1), BOTH, ""),
        ("```json\n" + "\n".join(json.dumps(r, indent=1) for r in RECORDS) + "\n```", BOTH, ""),
        (json.dumps({"text": "Great", "comments": [{"body": "Thanks"}]}), ["Great"], ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_review_and_nothing_else_is_read(tmp_path, content, texts, note):
    found = read_reviews(path := saved(tmp_path, content))
    assert found.rows["text"].tolist() == texts
    assert note in found.notes[-1] if note else not found.notes
    parts = read_parts(path, REVIEW_ROLES, size=2)
    assert [text for part in parts for text in part.rows["text"]] == texts


def test_two_possible_headers_are_a_question(tmp_path):
    path = saved(tmp_path, "Made by,Ana\ntext,mood\nGreat,calm\nDull,sad\n")
    assert refused(path, "lines 1 and 2 could each").rows["text"].tolist() == BOTH
    path = saved(tmp_path, "text\nA, body, b\nC, d, e\n")
    assert len(refused(path, "lines 1 and 2 could each").rows) == 2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_the_encoding_that_a_refusal_names_works(tmp_path, encoding):
    (tmp_path / "r.csv").write_text("text\ncafé\n", encoding)
    assert refused(tmp_path / "r.csv", "not utf-8").rows["text"].tolist() == ["café"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("A fine film all round.,5\nDull,1\n", "Add a first line that names the columns"),
        ("Why is it so slow?,1\nA fine film all round.,5\n", "Add a first line"),
        ("Why is it so slow?\nA fine film all round.\n", "no column for the text"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "'train' and 'test' could each"),
        ('[["Great", 5]]', "an object with named fields"),
        ('{\n"reviews": [\n{"text": Great}]}', "line 3: not valid JSON"),
    ],
)
def test_the_true_cause_is_given(tmp_path, content, cause):
    with pytest.raises(DiatomError, match=cause):
        read_reviews(saved(tmp_path, content))


def test_two_sheets_of_reviews_are_both_named(tmp_path):
    _, path = workbook(tmp_path, May=[["text"], ["Great"]], June=[["Comment"], ["Dull"]])
    found = refused(path, "sheets 'May' and 'June'")
    assert found.rows["text"].tolist() == ["Great"]
    assert "read the sheet 'May', and not 'June'" in found.notes[0]
    assert read_reviews(path, {"text": "Comment"}).rows["text"].tolist() == ["Dull"]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = [["id", "Hotel", "text"], [7, "Alpha", "Great"], [7, None, "=) fine"], [8, None, "Dull"]]
    book, path = workbook(tmp_path, Data=rows)
    book["Data"]["A2"].number_format = "000"
    book["Data"]["A4"].number_format = '"A"\\-00'
    book["Data"].merge_cells("B2:B3")
    book.save(path)
    assert read_table(path, REVIEW_ROLES).rows.to_numpy().tolist() == [
        ["007", "Great", "Alpha"], ["7", "=) fine", "Alpha"], ["A-08", "Dull", None]
    ]  # fmt: skip


WORDS = st.sampled_from(["Review", "text", "body", "rating", "Total", "NA", "5", "```", "é"])
PIECES = WORDS | st.sampled_from([*',;|"\n{[=', ", "]) | st.characters(categories=["L", "P", "So"])
ROWS = st.tuples(
    st.sampled_from(["007", "7", "NA", "a b"]),
    st.lists(PIECES, min_size=1, max_size=6).map("".join).filter(str.strip),
    st.integers(1, 5),
    st.dates(pd.Timestamp("1990").date(), pd.Timestamp("2050").date()),
)
WRITERS = {
    "index.csv": lambda table, path: table.to_csv(path),
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "quoted.csv": lambda table, path: table.to_csv(path, index=False, sep=";", quoting=1),
    "tabs.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "lines.jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    **{
        f"{orient}.json": lambda table, path: table.to_json(
            path, orient=path.stem, indent=len(table) % 2, date_format="iso"
        )
        for orient in ("records", "columns", "index", "split", "table")
    },
    "table.parquet": lambda table, path: table.to_parquet(path),
    "book.xlsx": lambda table, path: table.to_excel(path, index=bool(len(table) % 2)),
}


@pytest.mark.parametrize("name", WRITERS)
@given(
    rows=st.lists(ROWS, min_size=1, max_size=6),
    others=st.sets(st.sampled_from(["item_id", "rating"])),
    order=st.permutations(["item_id", "text", "rating", "date"]),
    dated=st.booleans(),
)
def test_any_table_that_pandas_writes_reads_back_whole(
    tmp_path_factory, name, rows, others, order, dated
):
    table = pd.DataFrame(rows, columns=["item_id", "text", "rating", "date"])
    table["date"] = pd.to_datetime(table["date"])
    # An ordinary last row: no column is then blank, and the table does not end like a total.
    table.loc[len(table)] = ["x", "The last review.", 5, pd.Timestamp("2020-01-01")]
    table = table[[c for c in order if c in others or c == "text" or (c == "date" and dated)]]
    # Alone on a line, this is Markdown's fence.
    assume(table.shape[1] > 1 or not table["text"].str.fullmatch(r"\s*`{3,}\w*\s*").any())
    WRITERS[name](table, path := tmp_path_factory.getbasetemp() / name)
    found = read_reviews(path).rows
    for column in table:
        assert found[column].tolist() == table[column].tolist() or (
            column == "text" and found[column].tolist() == table[column].str.lstrip(" ").tolist()
        )


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_vast_and_wide_tables_are_read_or_refused_under_a_cap(tmp_path):
    book, path = workbook(tmp_path, Data=[["text"], ["Great"]])
    book["Data"]["XFD1048576"] = "x"
    book.save(path)
    long = "rocket " * 150_000
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 10_000, pa.int32()), [long])
    nested = pa.ListArray.from_arrays([0, 10_000], repeated)
    for name, columns in {
        "repeated": {"text": repeated},
        "nested": {"text": ["Great"], "more": nested},
        "rows": {"text": pa.nulls(20_000_000)},
    }.items():
        path = tmp_path / f"{name}.parquet"
        parquet.write_table(pa.table(columns), path, compression="zstd", store_schema=False)
    names = ",".join(f"c{n}" for n in range(4000))
    saved(tmp_path, "text" + "," * 16_383 + "\n" + "Great\n" * 100_000, "commas.csv")
    saved(tmp_path, f"text,{names}\n" + "Great\n" * 100_000, "hollow.csv")
    saved(tmp_path, f"text,{names},{names}\nGreat\n", "wide.csv")
    saved(tmp_path, "text,id\nGreat" + "," * 20_000_000, "row.csv")
    saved(tmp_path, "".join(f'{{"text": "A", "k{n}": 1}}\n' for n in range(50_000)), "keys.jsonl")
    expected = {
        "r.xlsx": "1 rows",
        "commas.csv": "100000 rows",
        **{f"{name}.parquet": "unpacks to over" for name in ("repeated", "nested", "rows")},
        **dict.fromkeys(["wide.csv", "row.csv", "keys.jsonl"], "the limit is 5,000"),
        "hollow.csv": "leave nearly all of them out",
    }
    script = """if True:
        import resource, sys, psutil, openpyxl, diatom
        from diatom.corpus.reading import read_reviews
        room = psutil.Process().memory_info().vms + 2**31
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
        for name in sys.argv[1:]:
            try:
                print(len(read_reviews(name).rows), "rows")
            except diatom.DiatomError as error:
                print(error)
    """
    command = [sys.executable, "-c", script, *expected]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for wanted, line in zip(expected.values(), done.stdout.splitlines(), strict=True):
        assert wanted in line


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path):
    _, path = workbook(tmp_path, Data=[["text"], ["Great"]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b"<row/>" * 7_000_000)
    with pytest.raises(DiatomError, match=r"unpacks to over 3\d MB.*as CSV"):
        read_reviews(path)
