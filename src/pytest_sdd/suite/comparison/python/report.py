"""Collects differences as findings, one for each cause, with the tests that each touches."""

import ast
import textwrap
from collections.abc import Iterable

from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.python.matching import Difference
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.result import REMOVE, RESTORE, finding
from pytest_sdd.suite.comparison.text import differing_lines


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
        old_node, new_node = (at.old, at.new) if at else (old and old.node, new and new.node)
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


def _first_line(node: ast.AST) -> int:
    return int(min(getattr(each, "lineno", 1) for each in (node, *getattr(node, "decorator_list", ()))))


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
    return module.text_of(node if _is_inside(node, around) and isinstance(node, ast.stmt | ast.expr) else around)


def _is_inside(node: ast.AST, around: ast.stmt) -> bool:
    return _first_line(around) <= getattr(node, "lineno", 0) <= (around.end_lineno or 0)
