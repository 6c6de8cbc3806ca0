"""A file that the kit did not write, or that was changed since, is never replaced."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from diatom import DiatomError, storage

STORED = Path(__file__).parent / "stored"


def write(folder, **files):
    with storage.replace_folder(folder, "report") as out:
        for name, text in files.items():
            (out / name).write_text(text)


def refused_before_the_work(folder, message, writes=()):
    before = storage.checksums(folder)
    with (
        pytest.raises(DiatomError, match=message),
        storage.replace_folder(folder, "report", writes),
    ):
        pytest.fail("the work began")
    assert storage.checksums(folder) == before


def test_an_edit_is_seen_by_content_and_not_by_date(tmp_path):
    write(tmp_path, a="one", b="two")
    os.utime(tmp_path / "a", (0, 0))
    write(tmp_path, a="one", b="two")
    was = (tmp_path / "b").stat()
    (tmp_path / "b").write_text("TWO")
    os.utime(tmp_path / "b", ns=(was.st_atime_ns, was.st_mtime_ns))
    refused_before_the_work(tmp_path, "b has changed since")


@pytest.mark.parametrize("coming", ["a", "other"])
def test_an_edit_during_the_work_is_neither_replaced_nor_removed(tmp_path, coming):
    write(tmp_path, a="one")
    with (
        pytest.raises(DiatomError, match="a has changed"),
        storage.replace_folder(tmp_path, "report") as out,
    ):
        (out / coming).write_text("new")
        (tmp_path / "a").write_text("mine")
    assert (tmp_path / "a").read_text() == "mine"


def test_what_is_in_the_way_is_refused_before_anything_moves(tmp_path):
    write(tmp_path, index="old")
    (tmp_path / "model").write_text("mine")
    (tmp_path / "table.csv").mkdir()
    refused_before_the_work(tmp_path, "model is a file", ["model/model.json"])
    refused_before_the_work(tmp_path, r"table\.csv was not written", ["table.*"])
    with (
        pytest.raises(DiatomError, match="model is a file"),
        storage.replace_folder(tmp_path, "report") as out,
    ):
        (out / "model").mkdir()
        for name in ("index", "model/model.json"):
            (out / name).write_text("new")
    assert (tmp_path / "index").read_text() == "old"


def test_saving_keeps_a_file_that_was_edited(model, corpus, tmp_path):
    for thing, name in ((model, "model"), (corpus, "corpus")):
        thing.save(tmp_path / name)
        file = tmp_path / name / f"{name}.json"
        file.write_bytes(edited := file.read_bytes() + b"\n")
        with pytest.raises(DiatomError, match="has changed since"):
            thing.save(tmp_path / name)
        assert file.read_bytes() == edited


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("edit", [None, "later", "and then copied"])
def test_a_stored_list_tells_edited_files_from_the_others(tmp_path, version, edit):
    folder = Path(shutil.copytree(STORED / f"files-{version}", tmp_path / "report"))
    if edit:
        (folder / "a.csv").write_text("X" if edit == "later" else "longer")
    for name in storage.files_under(folder):  # git keeps no dates
        os.utime(folder / name, (1000, 1001 if (name, edit) == ("a.csv", "later") else 1000))
    if edit:
        refused_before_the_work(folder, r"a\.csv has changed")
        return
    write(folder, b="new")
    assert storage.files_under(folder) == [".diatom-files.json", "b"]
    assert json.loads((folder / ".diatom-files.json").read_text())["format_version"] == 2


def test_runs_with_different_temporary_folders_and_homes_take_turns(tmp_path):
    script = """if True:
        import sys
        from diatom import storage
        print(flush=True)
        with storage.replace_folder(sys.argv[1], "report") as out:
            (out / "a").write_text("second")
    """
    env = os.environ | dict.fromkeys(["TMPDIR", "HOME", "DIATOM_CACHE"], str(tmp_path))
    with storage.replace_folder(tmp_path / "out", "report") as out:
        (out / "a").write_text("first")
        command = [sys.executable, "-c", script, tmp_path / "out"]
        second = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
        second.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1)
    second.communicate()
    assert (tmp_path / "out/a").read_text() == "second"


@pytest.mark.skipif(sys.platform == "win32", reason="locks in the user's cache")
def test_reading_writes_nothing(tmp_path):
    write(folder := tmp_path / "out", a="one")
    for path in (folder, tmp_path):
        path.chmod(0o555)
        os.utime(path, (0, 0))
    with storage.open_folder(folder), storage.open_folder(tmp_path / "absent"):
        assert (folder / "a").read_text() == "one"
    assert folder.stat().st_mtime == tmp_path.stat().st_mtime == 0


def test_a_killed_report_hides_nothing_and_the_next_run_clears_up(tmp_path):
    script = """if True:
        import os
        from diatom import storage
        with storage.replace_folder(".", "report") as out:
            (out / "reviews").write_text("private")
            os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert storage.files_under(tmp_path) == ["diatom-unfinished/reviews"]
    (tmp_path / ".diatom-staging").mkdir()
    write(tmp_path, a="one")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".diatom-files.json", "a"]
