"""Compares one test, fixture or helper with its successor, under all the rules."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pytest_sdd.suite.comparison.python.body_rules import Bodies, Freedom
from pytest_sdd.suite.comparison.python.collection import Container
from pytest_sdd.suite.comparison.python.fixtures import Fixture, fixture_of
from pytest_sdd.suite.comparison.python.inlining import Finder, inlined, may_substitute, substituted
from pytest_sdd.suite.comparison.python.mark_rules import PARAMETRIZE, Marks
from pytest_sdd.suite.comparison.python.matching import Difference, Matcher, Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.names import is_local
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.rows import columns_of, is_unpacked, rows_of, table_of
from pytest_sdd.suite.comparison.python.selection import Selection
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    bound_names,
    keyword,
    last_name,
    parameters,
    replaced,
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
    """The old test is now one row of the new."""
    added: tuple[ast.AST, ...] = ()
    """New code that runs, and must leave nothing behind."""
    inlined_fixtures: tuple[str, ...] = ()


class Side(NamedTuple):
    statement: Statement
    container: Container | None = None
    fixtures: dict[str, Fixture] | None = None
    """What its parameters stand for."""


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
        unguarded = freedom is Freedom.ANY_AT_THE_END and not new.statement.guards and not new.statement.history
        if not (sides.same_guards(old.statement, new.statement) or (unguarded and not old.statement.history)):
            return Outcome(Difference("is defined under other conditions", before, after))
        if type(before) is not type(after):
            return Outcome(Difference("changed", before, after))
        first = self._compare(old, new, before, after, freedom)
        if not first.difference:
            return first
        before = self._spelt_out(sides.old, old, before)
        for variant, outcome in self._variants(new, before, after, freedom):
            result = self._compare(old, new, before, self._spelt_out(sides.new, new, variant), freedom)
            if not result.difference:
                return outcome._replace(
                    reshaped=outcome.reshaped or result.reshaped, added=outcome.added + result.added
                )
        return first

    def _variants(
        self, new: Side, before: Function, after: Function, freedom: Freedom
    ) -> Iterator[tuple[Function, Outcome]]:
        yield after, Outcome()
        if freedom is Freedom.ANY_AT_THE_END:
            yield from self.extracted_fixture(new, before, after)
            yield from self.parametrized_with_old_values(before, after)

    def extracted_helper(self, suite: Suite, side: Side) -> Finder:
        """A helper that only one side has does what its body would do in place of the call."""

        def find(node: ast.expr) -> ast.FunctionDef | None:
            statement = None
            if isinstance(node, ast.Attribute) and is_local(node.value) and last_name(node.value) == "self":
                definitions = side.container.members.get(node.attr, []) if side.container and side.container.own else []
                statement = definitions[0] if len(definitions) == 1 else None
            elif target := suite.resolve(node):
                statement = target.statement
            if (
                not (statement and isinstance(statement.node, ast.FunctionDef))
                or statement.guards
                or statement in self._sides.carried
            ):
                return None
            plain = [last_name(each) for each in statement.node.decorator_list] in ([], ["staticmethod"])
            one_sided = self._sides.is_new(statement) if suite is self._sides.new else self._sides.is_gone(statement)
            return without_prose(suite, statement) if plain and one_sided else None

        return find

    def extracted_fixture(self, new: Side, before: Function, after: Function) -> Iterator[tuple[Function, Outcome]]:
        """A new fixture that only builds a value, afresh for each test, does what the test's first lines did."""
        asked, had = [each.arg for each in after.args.args], {each.arg for each in parameters(before.args)}
        fixtures = [fixture for name in asked if name not in had and (fixture := (new.fixtures or {}).get(name))]
        helpers: dict[str, ast.FunctionDef] = {}
        for fixture in fixtures:
            node = without_prose(self._sides.new, fixture.statement)
            plain = len(node.decorator_list) == 1 and not getattr(node.decorator_list[0], "keywords", None)
            if (
                not (plain and isinstance(node, ast.FunctionDef) and fixture_of(fixture.statement))
                or fixture.statement.guards
            ):
                return
            helpers[f"fixture {fixture.name}"] = replaced(node, decorator_list=[])
        calls = [
            ast.Assign(
                [ast.Name(name.split()[1], ast.Store())],
                ast.Call(ast.Name(name), [ast.Name(each.arg, ast.Load()) for each in helper.args.args], []),
            )
            for name, helper in helpers.items()
        ]
        names = [name for name in asked if f"fixture {name}" not in helpers]
        names += [each.arg for helper in helpers.values() for each in helper.args.args if each.arg not in names]
        if helpers:
            function = replaced(
                after,
                args=replaced(after.args, args=[ast.arg(name) for name in dict.fromkeys(names)]),
                body=calls + after.body,
            )
            yield (
                inlined(function, lambda node: helpers.get(last_name(node))),
                Outcome(inlined_fixtures=tuple(each.name for each in fixtures)),
            )

    def parametrized_with_old_values(self, before: Function, after: Function) -> Iterator[tuple[Function, Outcome]]:
        """One unmarked row of a new parametrization, written into the body, gives the old test."""
        had = {each.arg for each in parameters(before.args)}
        for mark in after.decorator_list:
            if not (isinstance(mark, ast.Call) and self._sides.new.dotted(mark.func) == PARAMETRIZE):
                continue
            columns = columns_of(mark)
            if not columns or had.intersection(columns) or mark.args[2:] or keyword(mark, "indirect"):
                continue
            signature = replaced(after.args, args=[each for each in after.args.args if each.arg not in columns])
            rest = replaced(
                after, args=signature, decorator_list=[each for each in after.decorator_list if each is not mark]
            )
            outcome = Outcome(reshaped=True, parametrized=True, added=(mark,))
            for row in rows_of(self._sides.new, table_of(mark), unpacked=is_unpacked(mark)) or ():
                if not row.marks and len(row.values) == len(columns):
                    values = dict(zip(columns, row.values, strict=True))
                    if may_substitute(after.body, values):
                        yield replaced(rest, body=[substituted(each, values) for each in after.body]), outcome
                    assignments = [ast.Assign([ast.Name(name, ast.Store())], value) for name, value in values.items()]
                    yield replaced(rest, body=assignments + after.body), outcome

    def _spelt_out(self, suite: Suite, side: Side, function: Function) -> Function:
        function = inlined(function, self.extracted_helper(suite, side))
        if side.container and all(base.startswith("unittest.") for base in side.container.outside_bases):
            function = as_plain_asserts(function, side.container.members)
        return function

    def _compare(self, old: Side, new: Side, before: Function, after: Function, freedom: Freedom) -> Outcome:
        matcher = Matcher(self._sides, old.statement, new.statement)
        marks = Marks(matcher, self._selection, new.statement.module.path)
        bodies = Bodies(matcher, Observers(self._sides.new, new.statement.module), freedom)
        injected = freedom is Freedom.ANY_AT_THE_END or fixture_of(old.statement) is not None
        difference = marks.difference(before.decorator_list, after.decorator_list)
        if not difference and not self._same_signature(matcher, before, after, injected=injected):
            difference = Difference("parameters changed", replaced(before, body=[]), replaced(after, body=[]))
        difference = difference or bodies.difference(before, after)
        return Outcome(difference, marks.reshaped, added=(*marks.added, *bodies.appended))

    def _same_signature(self, matcher: Matcher, before: Function, after: Function, *, injected: bool) -> bool:
        """pytest passes fixtures by name, so their order is free, and an inert one may come or go."""
        by_position = any(
            not self._sides.old.dotted(each).startswith(("pytest", "unittest.skip")) for each in before.decorator_list
        )
        plain = all(len(each.args) == len(parameters(each)) and not each.defaults for each in (before.args, after.args))
        if not injected or by_position or not plain or any(each.annotation for each in after.args.args):
            return matcher.same([before.args, before.returns], [after.args, after.returns])
        unused = [each.arg for each in after.args.args]
        for name in (each.arg for each in before.args.args):
            successor = matcher.renamed.get(name, name if name in unused else self._sides.renamed_fixtures.get(name))
            if successor in unused and matcher.pair(name, successor):
                unused.remove(successor)
            elif name not in INERT_FIXTURES or any(last_name(node) == name for node in walk(before.body)):
                return False
        shadowed = set(bound_names(after.body))
        return after.returns is None and all(
            name in INERT_FIXTURES - shadowed and matcher.pair(("new", name), name) for name in unused
        )
