"""What a suite holds, for the manifest."""

import ast

from pytest_sdd.candidate.tree import parents
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.text import joined


def visible_tests(layout: Layout, path: str) -> tuple[str, ...]:
    try:
        body = ast.parse(layout.tree.read(path)).body
    except (SyntaxError, ValueError):
        return ()
    return tuple(f"{path}::{n.name}" for n in body if isinstance(n, ast.FunctionDef) and n.name.startswith("test"))


def dependencies(layout: Layout) -> dict[str, tuple[str, ...]]:
    return {
        path: tuple(each for folder in parents(path) if (each := joined(folder, "conftest.py")) in layout.tree)
        for path in layout.modules
        if layout.role(path) is Role.TESTS
    }
