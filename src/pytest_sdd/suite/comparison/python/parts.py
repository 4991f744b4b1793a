"""Divides a test into parts that do not depend on each other, so that they may be split up or become rows."""

import ast

from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.names import spelt
from pytest_sdd.suite.comparison.python.observers import Observers, reiterable
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import bound_names, is_check

MAX_PARTS = 20
"""A test that ends in more checks than this is only compared as a whole."""


def independent_parts(suite: Suite, test: Statement) -> list[list[ast.stmt]]:
    """Give each of the closing checks that only look, behind all that comes before them."""
    body: list[ast.stmt] = without_prose(suite, test).body
    observers, safe = Observers(suite, test.module), reiterable(body)
    start = len(body)
    for statement in reversed(body):
        if not is_check(statement) or any(bound_names([statement])) or not _only_looks(observers, statement, safe):
            break
        start -= 1
    checks = body[start:]
    # A check that is repeated is there to see whether the first one changed anything.
    distinct = len(set(map(spelt, checks))) == len(checks)
    return [[*body[:start], each] for each in checks] if distinct and 1 < len(checks) <= MAX_PARTS else []


def _only_looks(observers: Observers, check: ast.stmt, safe: frozenset[str]) -> bool:
    inner = check.body if isinstance(check, ast.With) else []
    return all(isinstance(each, ast.Expr) for each in inner) and observers.only_looks(check, safe)
