"""What acts on a test without its naming it: fixtures, set-up, marks and hooks."""

import re
from typing import NamedTuple

from pytest_sdd.suite.comparison.python.class_rules import (
    same_class_headers,
    same_outside_bases,
    set_up_members,
)
from pytest_sdd.suite.comparison.python.collection import Container, Test
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import Fixture, fixture_of
from pytest_sdd.suite.comparison.python.freedom import Freedom
from pytest_sdd.suite.comparison.python.functions import INERT_FIXTURES, Side
from pytest_sdd.suite.comparison.python.members import is_unseen_member
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.prose import reads_annotations
from pytest_sdd.suite.comparison.python.special import is_implicit_fixture, is_special

_CHECKS = re.compile(r"assert|fail|raise|verif|check")
_CHECKS_AFTERWARDS = re.compile(
    r"(yield|tear_?down|addfinalizer|addCleanup).*(assert|fail|raise|verif|check)|def .*def .*assert.*addfinalizer",
    re.IGNORECASE | re.DOTALL,
)


class FixtureChange(NamedTuple):
    cause: str
    old: Statement | None
    new: Statement | None


class Surroundings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._sides = context.sides
        self._known: dict[tuple[str, str], str] = {}

    def obstacle_to_move(self, old: Test, new: Test) -> str:
        """Say why a test would not run under its new id as it did under the old, if it would not."""
        if not self._context.selection.treats_alike(old.id, new.id):
            return "renamed or moved so that it is selected differently"
        called = any(each is not old.function for each in old.function.module.mentions(old.function.name))
        if called and not (
            old.container.own or self._sides.is_gone(old.function) or self._sides.same_place(old.function, new.function)
        ):
            return "renamed, though other code calls it by the name that another test now has"
        key = (old.container.id, new.container.id)
        if key not in self._known:
            self._known[key] = self._obstacle(old.container, new.container)
        return self._known[key]

    def inert_fixtures(self, old: Test, new: Test) -> frozenset[str]:
        """A test may start to ask for a fixture that ran for it anyway, or that only builds a value."""
        before, after = self._context.old_fixtures.closure(old), self._context.new_fixtures.closure(new)
        observers = Observers(self._sides.new, new.container.module)
        extra = {name: stack for name, stack in after.items() if stack and name not in before}
        builders = {
            name
            for name, stack in extra.items()
            if all(not each.autouse and observers.only_builds(each.statement) for each in stack)
        }
        return INERT_FIXTURES.difference(extra).union(builders, (name for name, stack in before.items() if stack))

    def unneeded_fixtures(self, old: Test) -> frozenset[str]:
        """A test that does not use its value may stop asking for a fixture that only builds one, and checks nothing."""
        observers = Observers(self._sides.old, old.container.module)
        stacks = ((name, stack) for name, stack in self._context.old_fixtures.closure(old).items() if stack)
        return INERT_FIXTURES.union(
            name
            for name, (fixture, *overridden) in stacks
            if not (overridden or fixture.autouse or _CHECKS.search(fixture.statement.text))
            and observers.only_builds(fixture.statement)
        )

    def checks_afterwards(self, test: Test) -> bool:
        """Whether a fixture or a tear-down goes on to assert something once the test has run."""
        fixtures = (
            each.statement for stack in self._context.old_fixtures.closure(test).values() for each in stack or ()
        )
        members = (
            each[-1]
            for container in test.container.nesting
            for each in container.members.values()
            if is_special(each[-1].name)
        )
        return any(_CHECKS_AFTERWARDS.search(each.text) for each in (*fixtures, *members))

    def fixture_change(self, old: Test, new: Test, inlined: tuple[str, ...]) -> FixtureChange | None:
        """Compare which fixtures run. An edit to a fixture that stays in its place is reported there."""
        before, after = self._context.old_fixtures.closure(old), self._context.new_fixtures.closure(new)
        for name, stack in before.items():
            dropped = name not in after and name not in self._sides.renamed_fixtures
            if stack and dropped and name in self.unneeded_fixtures(old):
                continue
            successors = after.pop(name if name in after else self._sides.renamed_fixtures.get(name, name), [])
            if stack is not None and successors is None:
                return FixtureChange("fixture replaced by a parameter", old.function, new.function)
            if name in inlined:
                return FixtureChange("parameters changed", old.function, new.function)
            if change := self._stack_change(stack or [], successors or []):
                return change
        inert = self.inert_fixtures(old, new) if after else frozenset()
        for name, stack in after.items():
            if stack and name not in inlined and name not in inert:
                cause = "autouse fixture added" if stack[0].autouse else "fixture added to an old test"
                return FixtureChange(cause, None, stack[0].statement)
            if stack == [] and name not in INERT_FIXTURES and name not in inlined:
                return FixtureChange("fixture added to an old test", old.function, new.function)
        return None

    def _stack_change(self, before: list[Fixture], after: list[Fixture]) -> FixtureChange | None:
        for old, new in zip(before, after, strict=False):
            if not (self._sides.same_place(old.statement, new.statement) or self._same(old.statement, new.statement)):
                return FixtureChange("fixture overridden", old.statement, new.statement)
        if before[len(after) :]:
            return FixtureChange("fixture no longer applies", before[len(after)].statement, None)
        return FixtureChange("fixture overridden", None, after[len(before)].statement) if after[len(before) :] else None

    def _same(self, old: Statement, new: Statement) -> bool:
        if not (old.is_function and new.is_function):
            return self._sides.same_statement(old, new)
        outcome = self._context.functions.compare(Side(old), Side(new), Freedom.NONE)
        if outcome.difference or outcome.reshaped:
            return False
        self._sides.carried.update((old, new))
        return True

    def _obstacle(self, old: Container, new: Container) -> str:
        sides = self._sides
        before = [old.module.path, *sides.old.conftests(old.module.path)]
        after = [new.module.path, *sides.new.conftests(new.module.path)]
        left = [each for path in before if sides.place(path) not in after for each in _ambient(sides.old.module(path))]
        entered = [
            each for path in after if sides.origin(path) not in before for each in _ambient(sides.new.module(path))
        ]
        same_names = [each.name for each in left] == [each.name for each in entered]
        if not (same_names and all(map(self._same, left, entered, strict=True))):
            return "moved to where other marks, hooks or set-up apply"
        in_place = sides.place(old.module.path) + old.id.removeprefix(old.module.path) == new.id
        return "" if in_place or self._same_classes(old, new) else "moved to a class with other set-up"

    def _same_classes(self, old: Container, new: Container) -> bool:
        if not (same_outside_bases(old, new) and same_class_headers(self._context, old, new)):
            return False
        before, after = set_up_members(old), set_up_members(new)
        for name in {**before, **after}:
            if name in before and name in after:
                pairs = zip(before[name], after[name], strict=False)
                if len(before[name]) != len(after[name]) or not all(
                    self._sides.same_place(*p) or self._same(*p) for p in pairs
                ):
                    return False
            elif name in before:
                if not is_unseen_member(self._sides.new, new, before[name][-1]):
                    return False
            elif not is_unseen_member(self._sides.old, old, after[name][-1]):
                return False
        return True


def _ambient(module: Module) -> list[Statement]:
    return [
        each
        for each in module.block.statements
        if each.is_effect
        or any(map(is_special, each.names))
        or ("importorskip" in each.words and not (each.is_function or each.is_class))
        or (each.imported == "__future__.annotations" and reads_annotations(module))
        or ((fixture := fixture_of(each)) and not fixture.autouse and is_implicit_fixture(fixture.name))
    ]
