"""Compares what a module defines besides its tests: fixtures, helpers, constants, classes and hooks."""

import ast
import re
from collections.abc import Collection

from pytest_sdd.suite.comparison.python.body_rules import Freedom
from pytest_sdd.suite.comparison.python.class_rules import is_unseen_member, same_outside_bases
from pytest_sdd.suite.comparison.python.collection import Container, header_of, is_fixture, names_test, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.functions import Side
from pytest_sdd.suite.comparison.python.mark_rules import Marks
from pytest_sdd.suite.comparison.python.matching import Difference, Matcher
from pytest_sdd.suite.comparison.python.module import Block, Statement
from pytest_sdd.suite.comparison.python.normal import normal, value_of
from pytest_sdd.suite.comparison.python.prose import is_test_class, keeps_docstring
from pytest_sdd.suite.comparison.python.rows import added_rows, is_unpacked, only_feeds_parametrize, rows_of, table_of
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.syntax import last_name, walk
from pytest_sdd.suite.comparison.text import read_text


class Definitions:
    def __init__(self, context: Context, tests: Collection[Statement]) -> None:
        """`tests` are the functions that are compared as tests, wherever they have gone."""
        self._context = context
        self._sides = context.sides
        self._tests = tests

    def compare(self, old: Block, new: Block) -> None:
        """Compare what both have under one name, and their other statements."""
        self._compare_effects(old, new)
        for name, before in old.bindings.items():
            after = new.bindings.get(name)
            if name == "pytestmark":
                continue
            if after and before[-1] not in self._tests and before[-1] not in self._context.judged:
                self._compare_name(before, after)
        self._compare_pytestmark(old.bindings.get("pytestmark", []), new.bindings.get("pytestmark", []))

    def _compare_name(self, before: list[Statement], after: list[Statement]) -> None:
        context = self._context
        if (
            all(each.imported for each in before + after)
            and len({each.imported for each in before}) == len({each.imported for each in after}) == 1
        ):
            return
        if all(each.imported for each in before) != all(each.imported for each in after):
            return  # Moved into or out of this module, and compared wherever it is used.
        context.judged.update(before + after)
        if len(before) != len(after):
            texts = {each.text for each in before}
            context.blame(
                "defined again" if after[len(before) :] else "changed",
                before[-1],
                next((each for each in after if each.text not in texts), after[-1]),
            )
            return
        for old, new in zip(before, after, strict=True):
            if not (old.is_effect or self._sides.unchanged(old, new)):
                self._compare_statement(old, new)

    def _compare_statement(self, old: Statement, new: Statement) -> None:
        context = self._context
        if old.is_function and new.is_function:
            outcome = context.functions.compare(Side(old), Side(new), self._freedom(old))
            if (difference := outcome.difference) is None:
                context.accept(old, new, outcome.added, reshaped=outcome.reshaped)
            else:
                context.blame(
                    f"{kind_of(old)} changed" if difference.cause == "changed" else difference.cause,
                    old,
                    new,
                    difference,
                )
        elif (old.is_class and new.is_class and is_test_class(self._sides.old, old)) or (
            old.is_class and new.is_class and not keeps_docstring(self._sides.old, old)
        ):
            self._compare_test_class(old, new)
        elif not (self._sides.same_statement(old, new) or self.more_rows(old, new) or self.inert_metadata(old, new)):
            context.blame(f"{kind_of(old)} changed", old, new)

    def more_rows(self, old: Statement, new: Statement) -> bool:
        """A list that only ever feeds `parametrize` may grow as one written in the decorator may."""
        if old.block.owner or not all(only_feeds_parametrize(each.module, each.name) for each in (old, new)):
            return False
        suite = self._sides.old
        if any(old.name in read_text(suite.tree, path) for path in suite.importers([old.module.path])):
            return False
        calls = (
            node for node in walk(each.node for each in old.module.mentions(old.name)) if isinstance(node, ast.Call)
        )
        unpacked = all(is_unpacked(call) for call in calls if last_name(table_of(call) or call.func) == old.name)
        before = rows_of(suite, value_of(old), unpacked=unpacked)
        after = rows_of(self._sides.new, value_of(new), unpacked=unpacked)
        if before is None or after is None or isinstance(rows := added_rows(self._sides, before, after), Difference):
            return False
        self._context.accept(old, new, [row.node for row in rows], reshaped=True)
        return True

    def inert_metadata(self, old: Statement, new: Statement) -> bool:
        """`__all__` matters only to star imports, and each name that those bind is compared in the importer."""
        return old.name == "__all__" and not old.block.owner and is_plain(normal(new))

    def _freedom(self, old: Statement) -> Freedom:
        """A check may be added where its failure is sure to fail the test, and not be taken for an expected error."""
        if names_test(self._sides.old, old.name) and old.block.owner:
            return Freedom.ANY_AT_THE_END
        if is_fixture(old) or re.match(r"(set_?up|tear_?down)", old.name, re.IGNORECASE):
            return Freedom.CHECKS
        if "assert" not in old.text or getattr(old.node, "decorator_list", ()):
            return Freedom.NONE
        suite = self._sides.old
        modules = (suite.module(path) for path in (old.module.path, *suite.importers([old.module.path])))
        for user in (each for module in modules for each in module.mentions(old.name)):
            for function in user.members.statements if user.is_class else [user]:
                if (
                    function is not old
                    and old.name in function.words
                    and not _calls_in_the_open(function, old.name, names_test(suite, function.name))
                ):
                    return Freedom.NONE
        return Freedom.CHECKS

    def _compare_test_class(self, old: Statement, new: Statement) -> None:
        context, sides = self._context, self._sides
        was, now = Container(sides.old, old.module, old), Container(sides.new, new.module, new)
        before, after = header_of(old), header_of(new)
        matcher = Matcher(sides)
        marks = Marks(matcher, context.selection, new.module.path)
        same_bases = matcher.same(before.bases, after.bases) or (
            len(was.classes) == len(now.classes) == 1 and self._plain_either_way(was, now)
        )
        if not (same_bases and matcher.same(before.keywords, after.keywords) and sides.same_guards(old, new)):
            context.blame("class changed", old, new)
        elif difference := marks.difference(before.decorator_list, after.decorator_list):
            context.blame(difference.cause, old, new, difference)
        else:
            context.accept(old, new, marks.added, reshaped=marks.reshaped)
        self.compare(old.members, new.members)
        for member in old.members.statements:
            if member.names and sides.is_gone(member) and member not in self._tests and member not in context.judged:
                hidden = was.names_test(member.name) or (
                    member.is_class and not any(each in self._tests for each in member.members.statements)
                )
                if not member.is_class or hidden:
                    if hidden or not (member.is_function and is_unseen_member(context, sides.new, now, member)):
                        context.blame(f"{kind_of(member)} removed", member, None)
        for member in new.members.statements:
            is_test = (member.is_function and now.names_test(member.name)) or (
                member.is_class and names_test_class(sides.new, member.name)
            )
            if member.names and sides.is_new(member) and member not in context.judged and not is_test:
                if not is_unseen_member(context, sides.old, was, member):
                    context.blame("added to a class that old tests use", None, member)

    @staticmethod
    def _plain_either_way(was: Container, now: Container) -> bool:
        inside = [
            Container(each.suite, each.module, each.own, Container(each.suite, each.module)) for each in (was, now)
        ]
        return was.outside_bases != now.outside_bases and same_outside_bases(*inside)

    def _compare_effects(self, old: Block, new: Block) -> None:
        remaining = list(new.effects)
        for before in old.effects:
            index = next((at for at, each in enumerate(remaining) if self._sides.same_statement(before, each)), None)
            if index is not None:
                self._context.accept(before, remaining[index])
                del remaining[: index + 1]
            elif not self.removed_module_skip(before) and new.module.text:
                texts = {each.text for each in old.effects}
                successor = next((each for each in remaining[:1] if each.text not in texts), None)
                self._context.blame(f"statement {'changed' if successor else 'removed'}", before, successor)

    def removed_module_skip(self, statement: Statement) -> bool:
        """Without it, the module's tests run in more cases."""
        node = normal(statement)
        return isinstance(node, ast.Expr) and self._sides.old.dotted(node.value) in (
            "pytest.skip",
            "pytest.importorskip",
        )

    def _compare_pytestmark(self, before: list[Statement], after: list[Statement]) -> None:
        context = self._context
        owner = (before or after or [None])[0]
        if (
            owner is None
            or not self._sides.old.holds(self._sides.origin(owner.module.path))
            or not self._sides.new.holds(self._sides.place(owner.module.path))
        ):
            return
        context.judged.update(before + after)
        if self._sides.same_statements(before, after):
            return
        old, new = (before or [None])[-1], (after or [None])[-1]
        values = [value_of(each) if each else ast.List([]) for each in (old, new)]
        difference: Difference | None = Difference("changed", old and old.node, new and new.node)
        if max(len(before), len(after)) == 1 and all(values):
            marks = Marks(Matcher(self._sides), context.selection, owner.module.path)
            difference = marks.difference(
                *(each.elts if isinstance(each, ast.List) else [each] for each in filter(None, values))
            )
            if old and new:
                context.accept(old, new, marks.added, reshaped=marks.reshaped)
        if difference:
            context.blame(difference.cause.replace("decorator", "mark"), old, new)


def report_removals(context: Context, old: Block, tests: Collection[Statement], *, deleted: bool) -> None:
    """A removed name that some test used shows up there. This reports those that act without being named."""
    suite = context.sides.old
    has_tests = any(
        each in tests or any(member in tests for member in each.members.statements) for each in old.statements
    )
    for statement in old.statements:
        if statement in tests or statement in context.judged or statement in context.sides.carried:
            continue
        if statement.is_effect:
            acts = deleted and not has_tests
        elif not statement.names or not context.sides.is_gone(statement):
            acts = False
        elif any(map(is_special, statement.names)):
            acts = not (deleted and has_tests)
        else:
            acts = _may_hold_tests(context, statement, tests) or _is_there_for_its_effect(
                statement, is_test_class(suite, statement) if statement.is_class else False
            )
        if acts:
            context.blame(f"{kind_of(statement)} removed", statement, None)


def kind_of(statement: Statement) -> str:
    if statement.is_function:
        special = "hook" if statement.name.startswith("pytest_") else "set-up" if is_special(statement.name) else ""
        return (
            "fixture"
            if is_fixture(statement)
            else special or ("test" if statement.name.startswith("test") else "helper")
        )
    return (
        "import"
        if statement.imported
        else "class"
        if statement.is_class
        else "statement"
        if statement.is_effect
        else "value"
    )


def _may_hold_tests(context: Context, statement: Statement, tests: Collection[Statement]) -> bool:
    """Tests that are imported, generated or inherited from the source cannot be followed, so they must stay put."""
    suite = context.sides.old
    if statement.is_class:
        container = Container(suite, statement.module, statement)
        visible = any(each[-1] in tests or each[-1].is_class for each in container.members.values())
        foreign = any(
            not base.endswith("TestCase") and names_test_class(suite, statement.name)
            for base in container.outside_bases
        )
        return foreign or (not visible and is_test_class(suite, statement) and not _is_mentioned(statement))
    if is_fixture(statement) or not suite.role(statement.module.path).name == "TESTS":
        return False
    named = any(names_test(suite, name) or names_test_class(suite, name) for name in statement.names)
    if statement.imported:
        target = suite.lookup(statement.module, statement.name).statement
        return bool(target and target.is_class and Container(suite, target.module, target).may_be_test_case) or (
            named and not _is_mentioned(statement)
        )
    if statement.is_function:
        return named and statement.module.bindings[statement.name][-1] not in tests
    return named and not (
        _is_mentioned(statement)
        or (
            is_plain(normal(statement))
            and value_of(statement) is not None
            and not last_name(value_of(statement) or statement.node)
        )
    )


def _is_there_for_its_effect(statement: Statement, holds_tests: bool) -> bool:
    """Nothing names it, yet defining it calls something: it may register itself."""
    if statement.imported or holds_tests or is_fixture(statement) or _is_mentioned(statement):
        return False
    node = normal(statement)
    if statement.is_function or statement.is_class:
        return bool(node.decorator_list or getattr(node, "bases", ())) and not statement.name.startswith("test")
    return not is_plain(node) and "pytest.mark" not in statement.text


def _is_mentioned(statement: Statement) -> bool:
    return any(each is not statement for name in statement.names for each in statement.module.mentions(name))


def _calls_in_the_open(function: Statement, name: str, is_test: bool) -> bool:
    """Whether a test names a helper only in plain calls, outside any `with` or `try`."""
    body = list(getattr(function.node, "body", ()))
    for statement in body:
        body += statement.body + statement.orelse if isinstance(statement, ast.For | ast.If) else []
    open_calls = sum(isinstance(each, ast.Expr) and last_name(each.value) == name for each in body)
    mentions = sum(last_name(node) == name for node in ast.walk(function.node) if not isinstance(node, ast.Call))
    return is_test and open_calls == mentions
