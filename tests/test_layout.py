import ast
from pathlib import Path

import pytest

import diatom

ROOT = Path(diatom.__file__).parent
#: A package imports only from those on its own line and the lines before it.
LAYERS = [
    {"compiling", "errors", "storage"},
    {"isolation"},
    {"corpus"},
    {"models", "metrics"},
    {"analysis", "annotation", "experiments"},
    {"report"},
    {"commands"},
]


@pytest.mark.parametrize("level", range(1, len(LAYERS)))
def test_imports_run_one_way(level):
    later = set().union(*LAYERS[level + 1 :], {"cli"})
    for package in LAYERS[level]:
        barred = later | ({"models", "metrics"} - {package} if "models" in LAYERS[level] else set())
        for file in (ROOT / package).rglob("*.py"):
            names = set()
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    names |= {prefix + alias.name for alias in node.names}
            used = {name.split(".")[1] for name in names if name.startswith("diatom.")}
            assert not used & barred, file


def test_every_folder_has_a_layer():
    assert {file.parent.name for file in ROOT.glob("*/__init__.py")} <= set().union(*LAYERS)
