"""A directory of reviews may also contain the output directory, and hidden files."""

import pandas as pd
import pytest

import diatom
from diatom import storage
from diatom.corpus.reading import read_reviews
from diatom.report import records

TEXTS = ["The soup was cold.", "The staff were kind."]


def write_reviews(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"text": texts}).to_csv(path, index=False)


def write_results(output_directory, kind="report"):
    with storage.replace_folder(output_directory, kind) as staging:
        write_reviews(staging / "opinions.csv", ["A quoted clause."])


@pytest.fixture
def exports(tmp_path):
    for month, text in zip(["may", "june"], TEXTS, strict=True):
        write_reviews(tmp_path / "exports" / month / "export.csv", [text])
    return tmp_path / "exports"


@pytest.mark.parametrize("pattern", ["", "**", "**/*", "*/*.csv"])
@pytest.mark.parametrize("output_name", ["report", "may"])
def test_results_and_hidden_copies_are_not_reviews(exports, pattern, output_name):
    write_results(exports / output_name)
    write_reviews(exports / "june/.ipynb_checkpoints/export-checkpoint.csv", ["An old copy."])
    assert sorted(read_reviews(exports / pattern).rows["text"]) == TEXTS


def test_output_directory_is_not_reported_as_skipped(exports):
    write_results(exports / "may/report")
    assert read_reviews(exports / "may").notes == []


def test_converted_source_is_input(exports):
    write_results(exports / "converted", storage.SOURCE_KIND)
    assert len(read_reviews(exports).rows) == len(TEXTS) + 1


def test_directory_key_changes_only_with_the_reviews(exports):
    output_directory = exports / "reports/run"
    files = records.compute_file_keys(output_directory, [str(exports)], [])
    write_results(output_directory)
    (exports / ".DS_Store").write_bytes(b"\0")
    with storage.replace_folder(output_directory, "report") as staging:
        write_reviews(staging / "opinions.csv", ["Another clause."])
        assert records.compute_file_keys(staging, [str(exports)], []) == files
    write_reviews(exports / "july/export.csv", ["The bill was wrong."])
    assert records.compute_file_keys(output_directory, [str(exports)], []) != files


def test_new_file_beside_the_output_directory_makes_the_corpus_stale(exports, corpus):
    output_directory = exports / "notebooks"
    files = records.compute_file_keys(output_directory, [str(exports)], [])
    corpus.save(output_directory / "corpus")
    writes = [records.ARTIFACTS["corpus"].manifest]
    records.write_record(output_directory, records.Record(writes, files=files, completed_at="now"))
    assert records.check_current(output_directory, "corpus")
    write_reviews(exports / "july/export.csv", ["The bill was wrong."])
    with pytest.raises(diatom.DiatomError, match="exports has changed"):
        records.check_current(output_directory, "corpus")


def test_directory_with_one_parquet_file_is_read(tmp_path):
    pd.DataFrame({"text": TEXTS}).to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_reviews(tmp_path).rows["text"].tolist() == TEXTS
