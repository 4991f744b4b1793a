"""Collects differences as findings, one for each cause, with the tests that each touches."""

import ast
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.python.collection import is_fixture
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.syntax import decorators_of
from pytest_sdd.suite.comparison.result import REMOVE, RESTORE, finding
from pytest_sdd.suite.comparison.text import differing_lines


class Difference(NamedTuple):
    cause: str
    """Empty for a change that has no better description."""
    old: ast.AST | None = None
    new: ast.AST | None = None


class Report:
    def __init__(self) -> None:
        self._findings: dict[tuple[str, str, str, str, str], tuple[int | None, str, dict[str, None]]] = {}
        self.blamed: set[Statement | None] = set()

    def add(
        self,
        cause: str,
        old: Statement | None,
        new: Statement | None,
        tests: Iterable[str],
        *,
        at: Difference | None = None,
    ) -> None:
        """`at` narrows the text that is shown to a part of the two statements."""
        where = new or old
        assert where
        self.blamed.update((old, new))
        old_node, new_node = (at.old, at.new) if at else (old.node if old else None, new.node if new else None)
        before = _text(old, old_node, whole=not at) if old else ""
        after = _text(new, new_node, whole=not at) if new else ""
        line = _first_line(new_node if new_node and _is_inside(new_node, where.node) else where.node)
        if before and after and before != after:
            offset, before, after = differing_lines(before.split("\n"), after.split("\n"))
            line += offset - 1 - (0 if at else len(where.guards))
        next_step = RESTORE if old and (before or not at) else REMOVE
        self.add_text(
            cause,
            where.module.path,
            where.subject,
            tests,
            line=max(line, 1),
            old=before,
            new=after,
            next_step=next_step,
        )

    def add_text(
        self,
        cause: str,
        path: str,
        subject: str,
        tests: Iterable[str],
        *,
        line: int | None = None,
        old: str = "",
        new: str = "",
        next_step: str = RESTORE,
    ) -> None:
        key = (path, subject, cause, textwrap.dedent(old), textwrap.dedent(new))
        self._findings.setdefault(key, (line, next_step, {}))[2].update(dict.fromkeys(tests))

    def findings(self) -> list[Finding]:
        return [
            finding(cause, path, line=line, subject=subject, tests=sorted(tests), old=old, new=new, next_step=next_step)
            for (path, subject, cause, old, new), (line, next_step, tests) in self._findings.items()
        ]


def kind_of(statement: Statement) -> str:
    if not statement.is_function:
        kinds = {"import": statement.imported, "class": statement.is_class, "statement": statement.is_effect}
        return next((kind for kind, applies in kinds.items() if applies), "value")
    if is_fixture(statement):
        return "fixture"
    return "hook" if statement.name.startswith("pytest_") else "test" if statement.name.startswith("test") else "helper"


def _first_line(node: ast.AST) -> int:
    return int(min(getattr(each, "lineno", 1) for each in (node, *decorators_of(node))))


def _text(statement: Statement, node: ast.AST | None, *, whole: bool) -> str:
    if node is None:
        return ""
    if statement.imported:
        return f"import {statement.imported}" + (
            "" if statement.imported.endswith(statement.name) else f" as {statement.name}"
        )
    return statement.text if whole else _source(statement.module, statement.node, node)


def _source(module: Module, around: ast.stmt, node: ast.AST) -> str:
    """A node that a rule has built, or has brought from elsewhere, has no text of its own here."""
    if not (_is_inside(node, around) and isinstance(node, ast.stmt | ast.expr)):
        node = around
    first, *rest = module.text_of(node).split("\n")
    return "\n".join([first, *(line.removeprefix(" " * node.col_offset) for line in rest)])


def _is_inside(node: ast.AST, around: ast.stmt) -> bool:
    return _first_line(around) <= getattr(node, "lineno", 0) <= (around.end_lineno or 0)
