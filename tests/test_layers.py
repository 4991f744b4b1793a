"""Imports point down the list of layers, never up."""

import ast
from pathlib import Path

import pytest_sdd

PACKAGE = Path(pytest_sdd.__file__).parent
LAYERS = [
    {"__init__", "__main__", "plugin"},
    {"cli"},
    {"adoption"},
    {"release"},
    {"judge"},
    {"report"},
    {"evidence"},
    {"authority"},
    {"suite"},
    {"database"},
    {"candidate"},
    {"contract"},
    {"results", "digest", "errors", "cache", "files", "scratch", "flags"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    upward = [
        f"{file.relative_to(PACKAGE)} imports {parts[1]}"
        for file in PACKAGE.rglob("*.py")
        for parts in imported_parts(file)
        if parts[0] == "pytest_sdd"
        and parts[1] != "__version__"
        and DEPTH[parts[1]] < DEPTH[file.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert upward == []


def test_every_public_name_loads():
    assert [getattr(pytest_sdd, name).__name__ for name in pytest_sdd.__all__] == pytest_sdd.__all__
