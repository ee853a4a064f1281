"""A folder is a layer, and imports only from the layers before it."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pysurvq"
LAYERS = [
    {"_utils"},
    {"data"},
    {"nonparametric"},
    {"distributions"},
    {"adapters", "metrics"},
    {"estimator"},
    {"regression"},
    {"cnq", "nsotree", "simulate"},
    {"analysis"},
    {"evaluation", "explanation", "projection"},
    {"plot"},
]


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, *rest = (prefix + alias.name).split(".")
                if top in ("pysurvq", "rbridge"):
                    yield rest[0] if top == "pysurvq" and rest else top


def test_no_module_lies_loose_and_every_folder_has_a_layer():
    assert [path.name for path in PACKAGE.glob("*.py")] == ["__init__.py"]
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set().union(*LAYERS)


@pytest.mark.parametrize("position", range(len(LAYERS)))
def test_a_layer_imports_only_from_those_before_it(position):
    for folder in LAYERS[position]:
        allowed = {folder}.union(*LAYERS[:position])
        for path in (PACKAGE / folder).rglob("*.py"):
            assert set(imported_folders(path)) <= allowed, path
