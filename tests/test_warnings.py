"""Warnings stay off report pages, and deprecations that our code causes fail the tests."""

import warnings

import nbformat
import pytest
from nbformat import v4

from diatom import DiatomError
from diatom.report import runner


def run_cell(source, directory):
    """Make a report of a notebook with one code cell, and return the HTML of its page."""
    parameters = v4.new_code_cell('out: str = ""', metadata={"tags": ["parameters"]})
    cells = [v4.new_markdown_cell("# Example"), parameters, v4.new_code_cell(source)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(v4.new_notebook(cells=cells, metadata=metadata), directory / "example.ipynb")
    runner.run([runner.Step(directory / "example.ipynb")], directory / "out", title="Example")
    return (directory / "out/example.html").read_text("utf-8")


@pytest.mark.parametrize("is_debug", [False, True])
def test_stderr_is_not_on_the_page(tmp_path, monkeypatch, capsys, is_debug):
    monkeypatch.setenv("DIATOM_DEBUG", "1" if is_debug else "")
    source = (
        "import logging, warnings\n"
        "warnings.warn(f'warning {40 + 1}')\n"
        "logging.getLogger('library').warning(f'log record {40 + 2}')\n"
        "print(f'result {40 + 3}')"
    )
    html, stderr = run_cell(source, tmp_path), capsys.readouterr().err
    assert "result 43" in html
    for message in ("warning 41", "log record 42"):
        assert message not in html
        assert (message in stderr) == is_debug


def test_deprecation_in_a_notebook_fails(tmp_path):
    with pytest.raises(DiatomError, match="DeprecationWarning: obsolete"):
        run_cell("import warnings; warnings.warn('obsolete', DeprecationWarning)", tmp_path)


@pytest.mark.parametrize(
    ("category", "module"),
    [
        (DeprecationWarning, "diatom.corpus.corpus"),
        (PendingDeprecationWarning, "diatom.models"),
        (FutureWarning, "sklearn.linear_model"),
    ],
)
def test_deprecation_in_process_fails(category, module):
    with pytest.raises(category):
        warnings.warn_explicit("obsolete", category, "example.py", 1, module=module)
