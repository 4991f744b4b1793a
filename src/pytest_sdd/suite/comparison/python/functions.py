"""Compares one test, fixture or helper with its successor, under all the rules."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_sdd.suite.comparison.python import rewrites
from pytest_sdd.suite.comparison.python.body_rules import Bodies
from pytest_sdd.suite.comparison.python.collection import Container, is_fixture
from pytest_sdd.suite.comparison.python.fixtures import Fixture
from pytest_sdd.suite.comparison.python.freedom import Freedom
from pytest_sdd.suite.comparison.python.inlining import Finder, inlined
from pytest_sdd.suite.comparison.python.loops import loop_as_parametrization
from pytest_sdd.suite.comparison.python.mark_rules import PARAMETRIZE, Marks
from pytest_sdd.suite.comparison.python.matching import Matcher, Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.names import is_local
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.operands import named_at_the_last_check, named_operands
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.report import Difference
from pytest_sdd.suite.comparison.python.rows import is_unpacked, rows_of, table_of
from pytest_sdd.suite.comparison.python.selection import Selection
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    bound_names,
    is_literal,
    keyword,
    last_name,
    parameters,
    replaced,
    strings_in,
    walk,
)
from pytest_sdd.suite.comparison.python.unittest_style import as_plain_asserts

# Asking for one of these has no effect until it is used.
INERT_FIXTURES = frozenset(
    {"monkeypatch", "tmp_path", "tmp_path_factory", "tmpdir", "request", "capsys", "capfd", "caplog", "self"}
)


class Outcome(NamedTuple):
    difference: Difference | None = None
    reshaped: bool = False
    parametrized: bool = False
    """The old test is now only some rows of the new."""
    added: tuple[ast.AST, ...] = ()
    """New code that runs, and must leave nothing behind."""
    inlined_fixtures: tuple[str, ...] = ()


class Side(NamedTuple):
    statement: Statement
    container: Container | None = None
    fixtures: Mapping[str, Fixture] = {}
    """What its parameters stand for."""
    inert: frozenset[str] = INERT_FIXTURES
    """The fixtures that it may start to ask for or, on the old side, stop asking for."""
    checked_afterwards: bool = False
    """A fixture or a tear-down asserts something once it has run, so its last line is not the test's last."""
    part: list[ast.stmt] | None = None
    """Some lines of the normal form, to compare in place of its whole body."""


class Functions:
    def __init__(self, sides: Sides, selection: Selection) -> None:
        self._sides = sides
        self._selection = selection

    def compare(self, old: Side, new: Side, freedom: Freedom) -> Outcome:
        """Try the two as they are, then after each rewriting that keeps their meaning. Report the first difference."""
        sides = self._sides
        if sides.unchanged(old.statement, new.statement):
            return Outcome()
        before, after = without_prose(sides.old, old.statement), without_prose(sides.new, new.statement)
        if old.part:
            before = replaced(before, body=old.part)
        freed = freedom is Freedom.TEST and not new.statement.guards and old.statement.history == new.statement.history
        if not (freed or sides.same_guards(old.statement, new.statement)):
            return Outcome(Difference("defined under other conditions", before, after))
        if type(before) is not type(after):
            return Outcome(Difference("", before, after))
        first = self._compare(old, new, before, after, freedom)
        if not first.difference:
            return first
        before = self._spelt_out(sides.old, old, before)
        for rewrite in self._rewrites(new, before, after, freedom):
            variant = self._spelt_out(sides.new, new, rewrite.function)
            attempts = (self._compare(old, new, *pair, freedom) for pair in self._forms(before, variant))
            if outcome := next((each for each in attempts if not each.difference), None):
                marks = (rewrite.parametrization,) if rewrite.parametrization else ()
                if any(self._may_lose_a_row(new, mark) for mark in marks):
                    break
                return Outcome(
                    None, outcome.reshaped or bool(marks), bool(marks), outcome.added + marks, rewrite.inlined_fixtures
                )
        if freedom is Freedom.TEST and (rows := loop_as_parametrization(old.statement.module, before)):
            outcome = self._compare(old, new, rows, self._spelt_out(sides.new, new, after), freedom)
            if not (outcome.difference or any(self._may_lose_a_row(new, mark) for mark in after.decorator_list)):
                return outcome._replace(reshaped=True)
        return first

    def extracted_helper(self, suite: Suite, side: Side) -> Finder:
        """A helper that only one side has does what its body would do in place of the call."""

        def find(node: ast.expr) -> ast.FunctionDef | None:
            statement = None
            if isinstance(node, ast.Attribute) and is_local(node.value) and last_name(node.value) == "self":
                methods = side.container.members.get(node.attr, []) if side.container and side.container.own else []
                statement = methods[0] if len(methods) == 1 else None
            elif target := suite.resolve(node):
                statement = target.statement
            if not (statement and isinstance(statement.node, ast.FunctionDef)) or statement.guards:
                return None
            one_sided = self._sides.is_new(statement) if suite is self._sides.new else self._sides.is_gone(statement)
            helper = without_prose(suite, statement) if one_sided and statement not in self._sides.carried else None
            plain = helper and [suite.dotted(each) for each in helper.decorator_list] in ([], ["builtins.staticmethod"])
            return helper if plain and isinstance(helper, ast.FunctionDef) else None

        return find

    def _rewrites(self, new: Side, before: Function, after: Function, freedom: Freedom) -> Iterator[rewrites.Rewrite]:
        yield rewrites.Rewrite(after)
        if freedom is Freedom.TEST:
            yield from rewrites.extracted_fixture(self._sides.new, new.fixtures, before, after)
            observers = Observers(self._sides.new, new.statement.module)
            yield from rewrites.parametrized_with_old_values(self._sides.new, observers, before, after)
        elif not new.statement.name.startswith(("pytest_", "__")):
            yield from rewrites.optional_parameter(before, after)

    def _may_lose_a_row(self, new: Side, mark: ast.expr) -> bool:
        """Whether a row could get an id by which it is deselected."""
        words = self._selection.words(new.statement.module.path)
        if not (words and isinstance(mark, ast.Call) and self._sides.new.dotted(mark) == PARAMETRIZE):
            return False
        rows = rows_of(self._sides.new, table_of(mark), unpacked=is_unpacked(mark))
        ids = keyword(mark, "ids") or ast.Constant(None)
        if rows is None or not is_literal(ids):
            return True
        texts = [text.lower() for node in (ids, *(row.node for row in rows)) for text in strings_in(node)]
        return any("[" in word or any(word in text for text in texts) for word in words)

    def _forms(self, before: Function, after: Function) -> Iterator[tuple[Function, Function]]:
        yield before, after
        yield named_operands(before), named_operands(after)
        yield named_operands(before), named_operands(after, is_new=True)
        yield named_operands(before), named_at_the_last_check(after)
        yield rewrites.message_as_pattern(self._sides.old, before), rewrites.message_as_pattern(self._sides.new, after)

    def _spelt_out(self, suite: Suite, side: Side, function: Function) -> Function:
        plain: Function = inlined(function, self.extracted_helper(suite, side))
        if (owner := _class_of(suite, side)) and all(base.startswith("unittest.") for base in owner.outside_bases):
            plain = as_plain_asserts(plain, side.statement.module, owner.members)
        return rewrites.plain_tear_down(plain) if is_fixture(side.statement) else plain

    def _compare(self, old: Side, new: Side, before: Function, after: Function, freedom: Freedom) -> Outcome:
        matcher = Matcher(self._sides, old.statement, new.statement)
        marks = Marks(matcher, self._selection, new.statement.module.path, may_rename=True)
        allowed = Freedom.CHECKS if new.checked_afterwards else freedom
        classes = list(filter(None, (_class_of(self._sides.old, old), _class_of(self._sides.new, new))))
        bodies = Bodies(matcher, new.statement.module, allowed, classes)
        injected = freedom is Freedom.TEST or is_fixture(old.statement)
        difference = marks.difference(before.decorator_list, after.decorator_list)
        if injected and self._are_passed_by_name(before, after):
            same_signature = _same_fixtures(matcher, before, after, old.inert, new.inert)
        else:
            same_signature = matcher.same([before.args, before.returns], [after.args, after.returns])
        if not (difference or same_signature):
            difference = Difference("parameters changed", before, after)
        difference = difference or bodies.difference(before, after)
        return Outcome(difference, marks.reshaped, added=(*marks.added, *bodies.appended))

    def _are_passed_by_name(self, before: Function, after: Function) -> bool:
        """Another decorator, such as `patch`, may fill parameters by position, and one with a default is no fixture."""
        decorators = map(self._sides.old.dotted, before.decorator_list)
        plain = all(len(each.args) == len(parameters(each)) and not each.defaults for each in (before.args, after.args))
        annotated = after.returns or any(each.annotation for each in after.args.args)
        return plain and not annotated and all(name.startswith(("pytest", "unittest.skip")) for name in decorators)


def _class_of(suite: Suite, side: Side) -> Container | None:
    """Give the class that a test runs in, or that defines a helper."""
    if side.container:
        return side.container if side.container.own else None
    owner = side.statement.block.owner
    return Container(suite, owner.module, owner) if owner else None


def _same_fixtures(
    matcher: Matcher, before: Function, after: Function, may_go: frozenset[str], may_come: frozenset[str]
) -> bool:
    """The order of fixtures is free, and an inert one may come or go."""
    unused = [each.arg for each in after.args.args]
    if "self" in unused[1:]:
        return False
    for name in (each.arg for each in before.args.args):
        successor = matcher.renamed.get(name, name if name in unused else matcher.sides.renamed_fixtures.get(name))
        if successor in unused and matcher.pair(name, successor):
            unused.remove(successor)
        elif name not in may_go or any(last_name(node) == name for node in walk(before.body)):
            return False
    may_come = may_come.difference(bound_names(after.body))
    return all(name in may_come and matcher.pair_with_nothing(None, name) for name in unused)
