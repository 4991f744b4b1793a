"""Docstrings and annotations, where nothing but a person reads them."""

import ast
import re
from typing import Any

from pytest_sdd.suite.comparison.python.collection import Container, header_of, is_fixture, names_test, names_test_class
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    FUNCTIONS,
    Function,
    is_docstring,
    last_name,
    replaced,
    rewritten,
    walk,
)

_READS_DOCSTRINGS = frozenset({"__doc__", "getdoc"})
_INJECTS_NOTHING = (
    "pytest",
    "unittest.",
    "mock.",
    "contextlib.",
    "builtins.",
    "hypothesis.settings",
    "hypothesis.example",
)


def without_prose(suite: Suite, statement: Statement) -> Any:
    """Give the normal form, less the prose of a test, a fixture, or a helper that is only ever called.

    What is handed to other code keeps both: the code under test may read them.
    """
    node = normal(statement)
    if isinstance(node, ast.ClassDef):
        return _class_without_prose(suite, statement, node)
    if isinstance(node, ast.AnnAssign) and node.value and annotates_a_test_class(suite, statement):
        return ast.copy_location(ast.Assign([node.target], node.value), node)
    if not isinstance(node, FUNCTIONS) or not _only_people_read(suite, statement, node):
        return node
    # Hypothesis builds a strategy from an annotation when it is given `...` or `infer`.
    inferring = any("Ellipsis" in ast.dump(each) or "infer" in ast.dump(each) for each in node.decorator_list)
    body = [_without_inner_prose(each, node) for each in _without_docstring(statement, node.body)]
    return replaced(node if inferring else _without_annotations(node), body=body)


def annotates_a_test_class(suite: Suite, member: Statement) -> bool:
    """With no decorator or foreign base to make a field of it, an annotation in a class is prose."""
    owner, node = member.block.owner, member.node
    if not (owner and isinstance(node, ast.AnnAssign) and is_plain(node.annotation) and is_test_class(suite, owner)):
        return False
    bases = Container(suite, owner.module, owner).outside_bases
    return all(suite.dotted(each).startswith(_INJECTS_NOTHING) for each in header_of(owner).decorator_list) and all(
        base.endswith("TestCase") or base == "abc.ABC" for base in bases
    )


def is_test_class(suite: Suite, statement: Statement) -> bool:
    """Whether it holds tests or, as a base class may, only sets them up."""
    container = Container(suite, statement.module, statement)
    return (
        names_test_class(suite, statement.name)
        or any(base.endswith("TestCase") for base in container.outside_bases)
        or any(names_test(suite, name) and each[-1].is_function for name, each in container.members.items())
    )


def keeps_docstring(suite: Suite, statement: Statement) -> bool:
    """Whether a class's docstring may be read by the code that it is given to."""
    node = statement.node
    assert isinstance(node, ast.ClassDef)
    handed_over = bool(node.bases or node.decorator_list) and not is_test_class(suite, statement)
    return handed_over or not _READS_DOCSTRINGS.isdisjoint(statement.module.words)


def _class_without_prose(suite: Suite, statement: Statement, node: ast.ClassDef) -> ast.ClassDef:
    return node if keeps_docstring(suite, statement) else replaced(node, body=_without_docstring(statement, node.body))


def _only_people_read(suite: Suite, statement: Statement, node: Function) -> bool:
    if names_test(suite, statement.name) or is_fixture(statement) or statement.name.startswith("pytest_"):
        return True
    if not all(suite.dotted(each).startswith(_INJECTS_NOTHING) for each in node.decorator_list):
        return False
    if owner := statement.block.owner:
        return is_test_class(suite, owner) or not (keeps_docstring(suite, owner) or statement.name.startswith("__"))
    return _is_only_called(statement.name, [user.node for user in statement.module.mentions(statement.name)])


def _without_inner_prose(node: ast.stmt, outer: Function) -> ast.stmt:
    if not isinstance(node, FUNCTIONS) or node.decorator_list or not _is_only_called(node.name, outer.body):
        return node
    if any(last_name(each) in ("locals", "vars") for each in walk(outer.body)):
        return node
    return replaced(_without_annotations(node), body=[each for each in node.body if not is_docstring(each)])


def _is_only_called(name: str, code: list[ast.stmt]) -> bool:
    nodes = list(walk(code))
    called = {id(each.func) for each in nodes if isinstance(each, ast.Call)}
    return all(id(each) in called for each in nodes if isinstance(each, ast.Name) and each.id == name)


def _without_annotations(node: Function) -> Function:
    def bare(child: ast.AST) -> ast.AST:
        plain = isinstance(child, ast.arg) and child.annotation and is_plain(child.annotation)
        return replaced(child, annotation=None) if plain else child

    returns = None if node.returns and is_plain(node.returns) else node.returns
    return replaced(node, args=rewritten(node.args, bare), returns=returns)


def _without_docstring(statement: Statement, body: list[ast.stmt]) -> list[ast.stmt]:
    readers = (each for word in _READS_DOCSTRINGS for each in statement.module.mentions(word))
    if any(re.search(rf"\b({statement.name}|function|obj)(\.__doc__|\))", each.text) for each in readers):
        return body
    return [each for each in body if not is_docstring(each)]


def reads_annotations(module: Module) -> bool:
    """Whether the module has annotations that the code under test may read: on a field, or on a nested function."""
    inner = (each for function in walk(module.body) if isinstance(function, FUNCTIONS) for each in walk(function.body))
    fields = (each for node in walk(module.body) if isinstance(node, ast.ClassDef) for each in node.body)
    return any(isinstance(each, ast.AnnAssign) for each in fields) or any(
        isinstance(each, ast.arg) and each.annotation for each in inner
    )
