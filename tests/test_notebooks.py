"""The notebooks' conventions, their parameters, and the runner."""

import ast
import json
import os
import sys
from contextlib import nullcontext

import nbformat
import papermill
import pytest
from nbformat import v4

from diatom import DiatomError, storage
from diatom.report import kernel, parameters, runner

NOTEBOOKS = sorted(storage.shipped("notebooks").glob("*.ipynb"))
DECLARED = """\
sizes: list[int] = [1]
rate: float = 0.5
fast: bool = False
columns: dict[str, str] = {}
reviews: str = ""
out: str = ""
"""


def notebook(path, *sources):
    cells = [
        v4.new_markdown_cell(
            "# Sums\nOf $x^2$, [here](01_first.ipynb) and [nowhere](09_absent.ipynb)\n\n"
            "$$\n\\sum_k a_k\n$$"
        ),
        v4.new_code_cell(DECLARED, metadata={"tags": ["parameters"]}),
        v4.new_code_cell("from diatom.report import notebook, show\nfolder = notebook.start(out)"),
        *map(v4.new_code_cell, sources),
    ]
    spec = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_one_parameters_cell_that_papermill_reads_and_no_outputs(path):
    cells = nbformat.read(path, as_version=4).cells
    (tagged,) = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    declared = parameters.declared(tagged.source)
    assert len(declared) == len(ast.parse(tagged.source).body)
    assert "out" in declared
    assert papermill.inspect_notebook(path).keys() == declared.keys()
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert "notebook.start(out)" in code[code.index(tagged) + 1].source
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert cells[0].source.startswith("# ")


@pytest.mark.parametrize(
    ("name", "given", "understood"),
    [
        ("sizes", "25,50", [25, 50]),
        ("sizes", "[25, 50]", [25, 50]),
        ("sizes", 25, [25]),
        ("sizes", "", []),
        ("rate", 1, 1.0),
        ("fast", "false", False),
        ("out", 2024, "2024"),
        ("columns", "text=Body, long,label=", {"text": "Body, long", "label": ""}),
        ("columns", '{"text": "Body", "label": None}', {"text": "Body", "label": ""}),
        ("columns", {"weight": 0}, {"weight": "0"}),
    ],
)
def test_a_parameter_is_understood(name, given, understood):
    value = parameters.checked(parameters.declared(DECLARED), {name: given})[name]
    assert value == understood
    assert type(value) is type(understood)


@pytest.mark.parametrize(
    "given", [{"sizes": "25,x"}, {"sizes": 2.5}, {"rate": True}, {"fast": "maybe"}, {"out": None}]
)
def test_an_ill_typed_parameter_is_refused(given):
    with pytest.raises(DiatomError, match=f"The parameter {next(iter(given))} takes"):
        parameters.checked(parameters.declared(DECLARED), given)


def test_plain_papermill_refuses_a_misspelt_parameter(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match=r"Did you mean 'topics'\?"):
        given = {"topcs": 8, "out": str(tmp_path)}
        papermill.execute_notebook(storage.shipped("notebooks/03_training.ipynb"), None, given)
    assert not (tmp_path / "model").exists()


def test_plain_papermill_understands_a_list(tmp_path):
    path = notebook(tmp_path / "01_first.ipynb", "sum(sizes)")
    done = papermill.execute_notebook(path, None, {"sizes": "25,50", "out": str(tmp_path)})
    assert done.cells[-1].outputs[0].data["text/plain"] == "75"


def test_only_a_changed_step_and_those_after_it_are_run_again(tmp_path, monkeypatch, capfd):
    """The second step replaces a file of the first."""
    source = "from diatom import storage\nwith storage.replace_file(folder / 'a.csv') as new:\n "
    first = notebook(tmp_path / "01_first.ipynb", source + "new.write_text(open(reviews).read())")
    second = notebook(
        tmp_path / "02_second.ipynb",
        source + "new.write_text((folder / 'a.csv').read_text() + str(rate))",
        "show.finding('<b>')",
    )
    reviews, out = tmp_path / "reviews.csv", tmp_path / "out"

    def run(rate):
        steps = [runner.Step(first, {"reviews": str(reviews)}), runner.Step(second, {"rate": rate})]
        assert "&lt;b&gt;</b>" in runner.run(steps, out, title="Sums", resume=True).read_text(
            "utf-8"
        )
        return (out / "a.csv").read_text(), capfd.readouterr().err.count("(unchanged)")

    with kernel.running() as shared:
        monkeypatch.setattr(kernel, "running", lambda: nullcontext(shared))
        reviews.write_text("x")
        assert [run(rate) for rate in (1, 1, 2, 3)] == [
            ("x1.0", 0), ("x1.0", 2), ("x2.0", 1), ("x3.0", 1)
        ]  # fmt: skip
        (out / "a.csv").write_text("edited")
        with pytest.raises(DiatomError, match=r"a\.csv has changed since"):
            run(3)
        assert (out / "a.csv").read_text() == "edited"
        (out / "a.csv").unlink()
        assert run(3) == ("x3.0", 1)
        reviews.write_text("y")
        assert run(3) == ("y3.0", 0)


def test_the_runner(tmp_path, monkeypatch, capfd):
    """One report is made; then a failing run and a killed kernel must both leave it whole."""
    stray = tmp_path / "kernels" / "python3"
    stray.mkdir(parents=True)
    spec = {"argv": ["no-such-python", "{connection_file}"], "display_name": "Another"}
    (stray / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", os.fspath(tmp_path))
    first = notebook(
        tmp_path / "01_first.ipynb",
        f"import sys; assert sys.executable == {sys.executable!r}; left_over = 1",
        "import ipywidgets; ipywidgets.IntProgress()",
        "show.finding(f'The sum is {sum(sizes)} <b>'); show.record({'Seed': 12345})",
        "_ = (folder / 'sums.csv').write_text('75')",
    )
    second = notebook(
        tmp_path / "02_second.ipynb",
        "assert 'left_over' not in globals(); print((folder / 'sums.csv').read_text() * 2)",
    )
    out = tmp_path / "a {braced} folder"
    steps = [runner.Step(first, {"sizes": "25,50"}), runner.Step(second)]
    index = runner.run(steps, out, title="Sums", command="diatom sums").read_text("utf-8")
    for part in ("The sum is 75 &lt;b&gt;", "12345", "diatom sums", "sizes=[25, 50]", "sums.csv"):
        assert part in index
    page = (out / "second.html").read_text("utf-8")
    assert "7575" in page
    assert page.count("<math") == 2
    assert '<a href="first.html">here</a> and nowhere' in page
    assert "IntProgress(value" not in (out / "first.html").read_text("utf-8")
    assert "[2/2] Sums" in capfd.readouterr().err

    before = contents(out)
    for source, cause in [
        ("raise KeyError('lost')", "^02_second failed with KeyError: 'lost'"),
        ("import os; os._exit(1)", "^Python was stopped while it ran 02_second"),
    ]:
        notebook(second, "(folder / 'sums.csv').write_text('0')", source)
        with pytest.raises(DiatomError, match=cause):
            runner.run([runner.Step(second)], out, title="Sums")
        assert contents(out) == before
