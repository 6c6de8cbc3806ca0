"""What makes reading quick leaves its results alone: integers, memory, threads, parts and Dask."""

import os
import shutil
import subprocess
import sys
import threading
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest
import torch
from distributed import LocalCluster
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import diatom
from diatom.cli import main
from diatom.errors import DiatomError
from diatom.models.opinions import integer, parts, readers, transformer
from diatom.models.opinions.attention import attend
from diatom.models.opinions.bert import Bert
from diatom.models.opinions.memory import Memory
from diatom.models.opinions.polarity import LanguageWarning
from test_opinions import SEEDS, reviews

CLAUSES = [
    "The soup was cold.",
    "THE SOUP was  cold.",
    "A naïve café, but the crème brûlée is unforgettable!",
    "I can't fault it 很好 👍 [SEP]",
    "",
    "The queue went on and on. " * 30,
]
ENCODER, CLASSIFIER = readers.DEFAULT_MODEL, readers.ENGLISH_CLASSIFIER
FOREIGN = "La comida estaba muy fría y el camarero fue muy grosero."


@pytest.fixture(scope="module", params=["pretrained", "words"])
def miner(request):
    corpus = diatom.Corpus.read(reviews())
    return diatom.OpinionMiner(aspects=SEEDS, reader=request.param).fit(corpus)


@pytest.fixture
def texts(monkeypatch):
    """Enough for many parts."""
    monkeypatch.setattr(parts, "_PART", 300)
    return [*reviews(40)["text"], None, "", "Lovely soup, rude staff."]


@pytest.fixture(params=["direct", "through transformers"])
def route(request, monkeypatch):
    if request.param != "direct":
        monkeypatch.setattr(Bert, "open", lambda *_: None)
    return request.param


def as_it_comes(name, kind):
    folder = readers.folder_of(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), kind.from_pretrained(folder)
    for text in CLAUSES:
        ids = tokenizer([text], truncation=True, max_length=96, return_tensors="pt")["input_ids"]
        with torch.no_grad():
            yield ids[0].tolist(), model(ids, output_hidden_states=True)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("name", [ENCODER, readers.MULTILINGUAL_ENCODER])
def test_the_encoder_gives_what_transformers_does_in_floats(name, route):
    ours = transformer.Transformer(readers.folder_of(name), False)
    assert isinstance(ours.network, Bert) == (route == "direct")
    rows = zip(ours.network.tokenize(CLAUSES), ours.embed(CLAUSES), strict=True)
    for (tokens, vector), (ids, found) in zip(rows, as_it_comes(name, AutoModel), strict=True):
        assert tokens == ids
        assert cosine(vector, found.last_hidden_state[0].mean(dim=0).numpy()) > 0.985


def test_the_classifier_gives_what_transformers_does_in_floats(route):
    ours = transformer.Transformer(readers.folder_of(CLASSIFIER), True)
    assert isinstance(ours.network, Bert) == (route == "direct")
    rows = zip(ours.network.tokenize(CLAUSES), ours.classify(CLAUSES), strict=True)
    theirs = as_it_comes(CLASSIFIER, AutoModelForSequenceClassification)
    for (tokens, row), (ids, found) in zip(rows, theirs, strict=True):
        middle, first = np.split(row[:-1], 2)
        assert tokens == ids
        assert cosine(middle, found.hidden_states[4][0].mean(dim=0).numpy()) > 0.99
        assert cosine(first, found.hidden_states[-1][0, 0].numpy()) > 0.98
        # Rounding to 8 bits moves a tone by up to 1.4, on a scale from about -9 to 9.
        assert row[-1] == pytest.approx(float(found.logits[0].diff()), abs=1.4)


def test_a_model_of_another_design_is_left_to_transformers(tmp_path):
    folder = shutil.copytree(readers.folder_of(ENCODER), tmp_path / "relu")
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"gelu"', '"relu"'))
    assert Bert.open(folder, False, 96) is None
    assert Bert.open(readers.folder_of(ENCODER), True, 96) is None


def test_the_fused_steps_equal_the_plain_ones():
    rng = np.random.default_rng(0)
    weight, x, state = (rng.standard_normal(s, np.float32) for s in [(50, 70), (9, 70), (9, 50)])
    bias, gain, offset = rng.standard_normal((3, 50), np.float32)
    x[0], x[1] = 0, 1e4 * x[1]
    layer, rows = integer.Linear(weight, bias), integer.rounded(x)
    plain = torch.from_numpy(layer(rows))
    x_back, weight_back = (
        whole * scale[:, None] for whole, scale in map(integer.rounded, (x, weight))
    )
    assert (np.abs(x_back - x) <= 0.501 * rows.scale[:, None]).all()
    np.testing.assert_allclose(plain, x_back @ weight_back.T + bias, rtol=1e-4, atol=1e-4)

    whole, scale = layer.then_gelu(rows)
    error = whole * scale[:, None] - torch.nn.functional.gelu(plain).numpy()
    assert (np.abs(error) <= 0.501 * scale[:, None]).all() and (whole.max(axis=1) == 127).all()

    given = map(torch.from_numpy, (gain, offset))
    expected = torch.nn.functional.layer_norm(plain + torch.from_numpy(state), [50], *given)
    layer.then_add_and_normalise(rows, state, integer.Norm(gain, offset, 1e-5))
    np.testing.assert_allclose(state, expected, atol=1e-5)


def test_the_run_that_compiles_gives_the_numbers_of_later_runs(tmp_path):
    script = (
        "import numpy as np, sys; from diatom.models.opinions import attention, integer;"
        "x = np.random.default_rng(0).standard_normal((96, 96), np.float32);"
        "layer, rows = integer.Linear(x, x[0]), integer.rounded(x);"
        "found = [layer(rows), *layer.then_gelu(rows)];"
        "found += layer.then_add_and_normalise(rows, x.copy(), integer.Norm(x[1], x[2], 1e-5));"
        "found += [attention.attend(x.reshape(4, 12, 3, 2, 32), 12)];"
        "sys.stdout.buffer.writelines(found)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert first and list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == first


@pytest.mark.parametrize("spread", [1, 30])
def test_attention_equals_torch_s(spread):
    projected = spread * torch.randn(3, 7, 3, 2, 20, generator=torch.Generator().manual_seed(0))
    theirs = torch.nn.functional.scaled_dot_product_attention(*projected.permute(2, 0, 3, 1, 4))
    for n_asking in (1, 7):
        expected = theirs.transpose(1, 2)[:, :n_asking]
        np.testing.assert_allclose(
            attend(projected.numpy(), n_asking), expected, atol=1e-4 * spread
        )


def test_every_reading_has_the_same_threads_and_each_keeps_to_one_core(monkeypatch):
    reader, before = transformer.load(readers.folder_of(CLASSIFIER), True), torch.get_num_threads()
    classify, cores = reader.network.classify, {}

    def watched(ids):
        cores[threading.current_thread()] = torch.get_num_threads()
        return classify(ids)

    monkeypatch.setattr(reader.network, "classify", watched)
    torch.set_num_threads(2)
    try:
        for _ in range(3):
            reader.classify(["Good.", "Not so good.", "The worst that I have seen."])
    finally:
        torch.set_num_threads(before)
    assert list(cores.values()) in ([1], [1, 1])


def test_two_threads_read_as_one_does_and_leave_torch_as_it_was():
    reader, before = transformer.load(readers.folder_of(CLASSIFIER), True), torch.get_num_threads()
    found = []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            found.append(reader.classify(CLAUSES))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*found)


def test_a_text_is_read_once_until_it_is_forgotten():
    memory, asked = Memory(3), []

    def read(new):
        asked.append("".join(new))
        return np.array([[ord(text), 0] for text in new], np.float32).reshape(-1, 2)

    for given in ("aba", "bcd", "ad", ""):
        np.testing.assert_array_equal(memory.rows(list(given), read)[:, 0], list(map(ord, given)))
    assert asked == ["ab", "cd", "a", ""]
    assert len(memory.known) == 3


def test_a_stream_gives_the_same_rows_and_reads_only_a_little_ahead(miner, texts):
    tables = list(miner.stream(iter(texts)))
    assert len(tables) > 10
    pd.testing.assert_frame_equal(pd.concat(tables, ignore_index=True), miner.extract(texts))
    taken = count()
    endless = (f"The soup was burnt on day {day}." for day in taken)
    assert all(len(table) for table in islice(miner.stream(endless), 2))
    assert next(taken) < 200


def test_a_stream_warns_once_of_another_language(miner, texts):
    with pytest.warns(LanguageWarning) as caught:
        list(miner.stream([FOREIGN, *texts, FOREIGN]))
    assert len(caught) == 1


def process_id(part):
    return os.getpid()


def test_many_parts_are_shared_among_processes_unless_one_thread_is_asked_for(texts, monkeypatch):
    def readers_of(given):
        return {found for _, found in parts.in_parts(process_id, given, processes=True)}

    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__), prepend=os.pathsep)  # noqa: PTH120
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert readers_of(texts) == {os.getpid()}
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert readers_of(texts[:5]) == {os.getpid()}
    assert os.getpid() not in readers_of(texts)


def test_every_core_and_a_cluster_give_the_same_rows(miner, texts, monkeypatch, scheduler):
    monkeypatch.setattr(parts, "_cores", lambda: 1)
    alone = miner.extract(texts)
    monkeypatch.setattr(parts, "_cores", lambda: 2)
    pd.testing.assert_frame_equal(miner.extract(texts), alone, check_exact=True)
    with pytest.warns(LanguageWarning):
        on_dask = miner.extract([*texts, FOREIGN], scheduler=scheduler)
    pd.testing.assert_frame_equal(on_dask, alone, check_exact=True)


@pytest.fixture(scope="module")
def scheduler():
    options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", **options) as cluster:
        yield cluster.scheduler_address


def test_what_goes_wrong_on_a_cluster_is_told_in_a_line(scheduler):
    with pytest.raises(DiatomError, match=r"could not read the reviews \(TypeError"):
        list(parts.in_parts(abs, ["a"], scheduler=scheduler))


def test_the_command_reads_on_a_cluster_and_keeps_the_step(tmp_path, scheduler, capfd):
    reviews().to_csv(file := tmp_path / "reviews.csv", index=False)
    command = ["run", str(file), "--out", str(tmp_path / "report")]
    assert main(command) == 0
    here = (tmp_path / "report/opinions.csv").read_bytes()
    assert main([*command, "--scheduler", scheduler]) == 0
    assert "opinions were read (unchanged)" not in capfd.readouterr().err
    assert (tmp_path / "report/opinions.csv").read_bytes() == here
    assert main([*command, "--scheduler", scheduler]) == 0
    assert "opinions were read (unchanged)" in capfd.readouterr().err
