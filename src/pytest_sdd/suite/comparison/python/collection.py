"""The tests that pytest would collect from a module, as far as they can be seen without running it."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python.module import Block, Module, Statement
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import decorators_of, last_name, replaced


class Container:
    """A module, or a class in it with all that it inherits from the suite's other classes."""

    def __init__(
        self, suite: Suite, module: Module, own: Statement | None = None, outer: Container | None = None
    ) -> None:
        self.suite = suite
        self.module = module
        self.own = own
        self.outer = outer
        self.id: str = f"{outer.id}::{own.name}" if outer and own else module.path
        self.outside_bases: list[str] = []
        self.classes = self._lineage(own, ()) if own else []

    @cached_property
    def members(self) -> dict[str, list[Statement]]:
        if not self.own:
            return self.module.bindings
        return {
            name: bound
            for owner in reversed(self.classes)
            for name, statements in owner.members.bindings.items()
            if (bound := [each for each in statements if not each.only_annotates])
        }

    @property
    def nesting(self) -> list[Container]:
        """This container and those around it, innermost first."""
        return [self, *(self.outer.nesting if self.outer else ())]

    @cached_property
    def may_be_test_case(self) -> bool:
        """A base from outside the suite may derive from unittest.TestCase, whatever its name."""
        has_tests = any(name.startswith("test") and each[-1].is_function for name, each in self.members.items())
        return bool(self.outside_bases) and has_tests

    def names_test(self, name: str) -> bool:
        if self.may_be_test_case and any(base.endswith("TestCase") for base in self.outside_bases):
            return name.startswith("test") or name == "runTest"
        return names_test(self.suite, name)

    def _lineage(self, statement: Statement, below: tuple[Statement, ...]) -> list[Statement]:
        lineage = [statement]
        for base in header_of(statement).bases:
            target = self.suite.resolve(base)
            parent = target.statement if target else None
            if parent and parent.is_class and parent not in (*below, statement):
                lineage += self._lineage(parent, (*below, statement))
            else:
                self.outside_bases.append(target.name if target else "?")
        # A base that is reached twice comes after all that derive from it.
        return list(reversed(dict.fromkeys(reversed(lineage))))


class Test(NamedTuple):
    container: Container
    function: Statement

    @property
    def id(self) -> str:
        return f"{self.container.id}::{self.function.name}"


def header_of(statement: Statement) -> ast.ClassDef:
    """Give a class's normal form without its body, which may be large."""
    if statement.header_form is None:
        empty = Statement(replaced(statement.node, body=[]), statement.block, statement.guards, None)
        statement.header_form = normal(empty)
    assert isinstance(statement.header_form, ast.ClassDef)
    return statement.header_form


def names_test(suite: Suite, name: str) -> bool:
    return _matches(suite, name, "python_functions", "test")


def names_test_class(suite: Suite, name: str) -> bool:
    return _matches(suite, name, "python_classes", "Test")


def may_name_tests(suite: Suite, name: str) -> bool:
    return names_test(suite, name) or names_test_class(suite, name)


def is_fixture(statement: Statement) -> bool:
    decorators = decorators_of(statement.node)
    return any(
        last_name(each).endswith("fixture") or _imports_fixture(statement.module.block, each) for each in decorators
    )


def tests_in(suite: Suite, path: str) -> list[Test]:
    if not suite.holds(path) or suite.role(path) is not Role.TESTS:
        return []
    return list(_tests(Container(suite, suite.module(path))))


def _tests(container: Container) -> Iterator[Test]:
    opt_out = container.members.get("__test__")
    if opt_out and not opt_out[-1].text.endswith("= True"):
        return
    for name, statements in container.members.items():
        last = statements[-1]
        if not all(each.is_function or each.is_class for each in statements) or (last.guards and statements[1:]):
            continue
        if last.is_function and container.names_test(name) and not is_fixture(last):
            yield Test(container, last)
        elif last.is_class and all(last is not each.own for each in container.nesting):
            inner = Container(container.suite, container.module, last, container)
            constructed = "__init__" in inner.members or "__new__" in inner.members
            if inner.may_be_test_case or (names_test_class(container.suite, name) and not constructed):
                yield from _tests(inner)


def _matches(suite: Suite, name: str, key: str, default: str) -> bool:
    patterns = suite.layout.discoveries[0].setting(key, default)
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)


def _imports_fixture(block: Block, decorator: ast.expr) -> bool:
    """Whether a decorator is `fixture` under another name."""
    for statement in block.bindings.get(last_name(decorator), ()):
        if (statement.imported or last_name(getattr(statement.node, "value", decorator))).endswith("fixture"):
            return True
    return False
