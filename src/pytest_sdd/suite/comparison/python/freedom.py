"""How much may be added to a function's body."""

import ast
import re
from enum import Enum, auto

from pytest_sdd.suite.comparison.python.collection import is_fixture, names_test
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, Function, decorators_of, last_name, replaced


class Freedom(Enum):
    NONE = auto()
    CHECKS = auto()
    """Lines that only look."""
    TEST = auto()
    """Those, and nearly anything after the last line."""


def freedom_of(suite: Suite, function: Statement) -> Freedom:
    """A check may be added only where its failure is sure to fail the test, and not be taken for an expected error."""
    if names_test(suite, function.name) and function.block.owner:
        return Freedom.TEST
    if is_fixture(function) or re.match(r"set_?up|tear_?down", function.name, re.IGNORECASE):
        return Freedom.CHECKS
    if "assert" not in function.text or decorators_of(function.node):
        return Freedom.NONE
    paths = (function.module.path, *suite.importers([function.module.path]))
    modules = [suite.module(path) for path in paths]
    if any(
        each.name != function.name
        for module in modules
        for each in module.block.statements
        if (each.imported or "").endswith(f".{function.name}")
    ):
        return Freedom.NONE
    holders = (each for module in modules for each in module.mentions(function.name))
    users = (each for holder in holders for each in (holder.members.statements if holder.is_class else [holder]))
    callers = (each for each in users if each is not function and function.name in each.words)
    in_the_open = all(names_test(suite, each.name) and _calls_in_the_open(each.node, function.name) for each in callers)
    return Freedom.CHECKS if in_the_open else Freedom.NONE


def inner_functions_called_openly(suite: Suite, function: Function) -> set[str]:
    """Name the functions defined in this one whose failure is sure to be its own."""

    def unwrapped(node: ast.stmt) -> ast.stmt:
        match node:
            case ast.Expr(value=ast.Call(func=runner, args=[call])) if suite.dotted(runner) == "asyncio.run":
                return ast.Expr(call)
        return node

    inner = [each.name for each in function.body if isinstance(each, FUNCTIONS) and not each.decorator_list]
    plain = replaced(function, body=list(map(unwrapped, function.body))) if inner else function
    return {name for name in inner if _calls_in_the_open(plain, name)}


def _calls_in_the_open(test: ast.AST, name: str) -> bool:
    """Whether a test names a helper only in plain calls, outside any `with` or `try`."""
    body = list(getattr(test, "body", ()))
    for statement in body:
        body += statement.body + statement.orelse if isinstance(statement, ast.For | ast.If) else []
    calls = sum(isinstance(each, ast.Expr) and last_name(each.value) == name for each in body)
    return calls == sum(last_name(node) == name for node in ast.walk(test) if not isinstance(node, ast.Call))
