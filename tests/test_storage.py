"""Faults while saving, and files that earlier versions saved."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import diatom
from diatom import Corpus, DiatomError, storage
from diatom.annotation import Round
from diatom.experiments.cache import FORMAT_VERSION
from diatom.models import embedding

STORED = Path(__file__).parent / "stored"
TEXTS = ["Rocket planet alien orbit. Wooden clumsy bland.", "Superb witty whale."]


def write(folder, mark, names=("a", "b", "sub/c")):
    with storage.replace_folder(folder, "report") as out:
        for name in names:
            (out / name).parent.mkdir(exist_ok=True)
            (out / name).write_text(mark)


def marks(folder):
    with storage.open_folder(folder):
        return {(folder / name).read_text() for name in ("a", "b", "sub/c")}


@pytest.mark.parametrize("renames", range(6))
def test_a_kill_at_any_point_leaves_one_whole_version(tmp_path, renames):
    write(tmp_path, "old")
    script = f"""if True:
        import os, sys
        from diatom import storage
        left = iter(range({renames}))
        sys.addaudithook(lambda e, _: e == "os.rename" and next(left, -1) < 0 and os._exit(9))
        with storage.replace_folder(".", "report") as out:
            (out / "sub").mkdir()
            for name in ("a", "b", "sub/c"):
                (out / name).write_text("new")
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert marks(tmp_path) == {"old" if renames < 2 else "new"}
    write(tmp_path, "again")
    assert marks(tmp_path) == {"again"}


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_leaves_the_earlier_model_and_corpus_whole(model, corpus, tmp_path):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for thing, load in ((model, diatom.load), (corpus, Corpus.load)):
        folder = tmp_path / type(thing).__name__
        thing.save(folder)
        before = storage.checksums(folder)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, usual[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                thing.save(folder)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert storage.checksums(folder) == before
        thing.save(folder)
        assert isinstance(load(folder), type(thing))


def test_writers_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda mark: write(tmp_path, mark), "wxyz" * 3))
    assert len(marks(tmp_path)) == 1


def test_only_the_kit_s_own_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, "old")
    with pytest.raises(DiatomError, match="notes was not written by diatom-kit"):
        write(tmp_path, "new", ["a", "notes"])
    assert marks(tmp_path) == {"old"}
    write(tmp_path, "new", ["a"])
    assert not (tmp_path / "b").exists() and not (tmp_path / "sub").exists()
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(DiatomError, match="holds a report"), storage.replace_folder(tmp_path, "x"):
        pass


@pytest.mark.parametrize(
    ("name", "load", "manifest", "data"),
    [
        ("diatom", diatom.load, "model.json", "model.safetensors"),
        ("corpus", Corpus.load, "corpus.json", "tokens.safetensors"),
    ],
)
def test_damage_and_a_newer_format_are_explained(tmp_path, name, load, manifest, data):
    folder = Path(shutil.copytree(STORED / f"{name}-1", tmp_path / name))
    content = bytearray((folder / data).read_bytes())
    content[-1] ^= 1
    (folder / data).write_bytes(content)
    with pytest.raises(DiatomError, match=r"is damaged .*has changed.*make it again"):
        load(folder)
    body = json.loads((folder / manifest).read_text())
    (folder / manifest).write_text(json.dumps(body | {"format_version": 99}))
    with pytest.raises(DiatomError, match=r"format version 99.*Upgrade"):
        load(folder)
    with pytest.raises(DiatomError, match="holds no saved"):
        load(tmp_path)


def test_a_read_only_install_compiles_without_a_cache(tmp_path):
    """A file stands where each cache folder would be made, which stops root too."""
    source, blocked = Path(diatom.__file__).parent, tmp_path / "blocked"
    shutil.copytree(source, tmp_path / "diatom", ignore=shutil.ignore_patterns("__pycache__"))
    for package in tmp_path.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    script = (
        "from diatom import metrics; from diatom.models.baselines import jst;"
        f"assert metrics.__file__.startswith({str(tmp_path)!r});"
        "assert metrics.coherence([['a', 'b']], [['a', 'b'], ['c']], 'npmi')[0] > 0.99"
    )
    environment = os.environ | homes | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_a_first_run_with_no_network_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("DIATOM_CACHE", str(tmp_path))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "no index").as_uri())
    with pytest.raises(DiatomError, match="needs the network once"):
        Corpus.builtin()

    def unreachable(*_, **__):
        raise OSError("no connection")

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", unreachable)
    with pytest.raises(DiatomError, match="first use needs the network"):
        embedding.embed(["text"], "not-yet-downloaded")


@pytest.mark.parametrize("name", ["diatom", "paper", "valta", "valta_paper", "lda"])
@pytest.mark.filterwarnings("ignore:The fit collapsed")
def test_a_stored_model_gives_what_it_gave(name):
    model = diatom.load(STORED / f"{name}-1")
    gave = json.loads((STORED / "expected.json").read_text())[name]
    np.testing.assert_allclose(model.transform(TEXTS), gave["shares"], atol=1e-4)
    assert model.topics(3)["words"].tolist() == gave["words"]
    if "tags" in gave:
        assert model.tag_sentences(TEXTS)["label"].tolist() == gave["tags"]
    if "ratings" in gave:
        assert model.predict_ratings(["user01"], ["film02"]) == pytest.approx(gave["ratings"], 1e-4)


@pytest.mark.parametrize("text", ["people\\nscene", "people sc\xadene", "peopleÂ\xa0scene"])
def test_version_1_model_reads_repaired_text(text):
    shares = diatom.load(STORED / "diatom-1").transform([text, "people scene"]).to_numpy()
    np.testing.assert_allclose(shares[0], shares[1])


@pytest.mark.parametrize("name", ["paper-2", "paper-3"])
def test_a_later_stored_network_gives_what_it_gave(name, tmp_path):
    diatom.load(STORED / name).save(tmp_path / "again")
    gave = json.loads((STORED / f"{name}.json").read_text())
    for model in (diatom.load(STORED / name), diatom.load(tmp_path / "again")):
        np.testing.assert_allclose(model.transform(gave["texts"]), gave["shares"], atol=1e-4)
        np.testing.assert_allclose(model.completion(gave["texts"]), gave["completion"], atol=1e-4)
        assert model.predict(gave["texts"]).tolist() == gave["labels"]


def test_a_stored_corpus_round_and_results_open_whole():
    corpus = Corpus.load(STORED / "corpus-1")
    assert (len(corpus), len(corpus.plots), corpus.classes) == (60, 4, ["negative", "positive"])
    assert corpus.tokens == corpus.tokenize(corpus.reviews["text"])
    held = Round.load(STORED / "round-1")
    assert held.annotations().labels()["label"].tolist()[:1] == ["Plot"]
    assert len(held.votes) == 6
    assert (
        storage.read_json(STORED / "scores-1.json", "scores", FORMAT_VERSION)["scores"]["c_v"] > 0
    )
    assert storage.read_json(STORED / "metrics-1.json", "metrics", 1)["c_v"] > 0
