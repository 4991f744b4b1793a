"""Compares what a module defines besides its tests: fixtures, helpers, constants, classes and hooks."""

import ast
from collections.abc import Collection

from pytest_sdd.suite.comparison.python.class_rules import plain_class_or_test_case
from pytest_sdd.suite.comparison.python.collection import Container, header_of, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.freedom import freedom_of
from pytest_sdd.suite.comparison.python.functions import Side
from pytest_sdd.suite.comparison.python.import_rules import declaring_hook
from pytest_sdd.suite.comparison.python.loops import loops_fed_by, more_loop_rows, rows_stand_alone
from pytest_sdd.suite.comparison.python.mark_rules import Marks
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.members import is_bare_annotation, is_unseen_member
from pytest_sdd.suite.comparison.python.module import Block, Statement
from pytest_sdd.suite.comparison.python.normal import normal, value_of
from pytest_sdd.suite.comparison.python.plugin_lists import other_plugins
from pytest_sdd.suite.comparison.python.prose import is_test_class, keeps_docstring, without_prose
from pytest_sdd.suite.comparison.python.report import Difference, kind_of
from pytest_sdd.suite.comparison.python.rows import (
    added_rows,
    is_unpacked,
    parametrizations_fed_by,
    rows_of,
    without_reason,
)
from pytest_sdd.suite.comparison.python.spelling import is_plain


class Definitions:
    def __init__(self, context: Context, tests: Collection[Statement]) -> None:
        """`tests` are the functions that are compared as tests, wherever they have gone."""
        self._context = context
        self._sides = context.sides
        self._tests = tests

    def compare(self, old: Block, new: Block) -> None:
        """Compare what both bind under one name, and the statements that bind none."""
        self._compare_effects(old, new)
        self._compare_pytestmark(old.bindings.get("pytestmark", []), new.bindings.get("pytestmark", []))
        was, now = old.bindings.get("pytest_plugins", []), new.bindings.get("pytest_plugins", [])
        if other_plugins(self._context, was, now):
            self._context.judged.update(was + now)
        for name, before in old.bindings.items():
            if name in new.bindings and before[-1] not in self._tests and before[-1] not in self._context.judged:
                self._compare_name(before, new.bindings[name])

    def more_rows(self, old: Statement, new: Statement) -> bool:
        """A list that only ever feeds `parametrize` may grow as one written in the decorator may."""
        calls = parametrizations_fed_by(self._sides.old, old)
        if not (calls and parametrizations_fed_by(self._sides.new, new)):
            return False
        unpacked = all(map(is_unpacked, calls))
        before = rows_of(self._sides.old, value_of(old), unpacked=unpacked)
        after = rows_of(self._sides.new, value_of(new), unpacked=unpacked)
        if before is None or after is None or isinstance(rows := added_rows(self._sides, before, after), Difference):
            return False
        self._context.accept(old, new, [row.node for row in rows], reshaped=True)
        return True

    def more_loop_rows(self, old: Statement, new: Statement) -> bool:
        """A list that only ever feeds the loops that end tests may grow as one written in the loop may."""
        suite = self._sides.new
        if not (loops_fed_by(self._sides.old, old) and (loops := loops_fed_by(suite, new))):
            return False
        anywhere = all(rows_stand_alone(suite, new.module, loop) for loop in loops)
        matcher = Matcher(self._sides)
        return old.history == new.history and more_loop_rows(matcher, value_of(old), value_of(new), anywhere=anywhere)

    def more_declarations(self, old: Statement, new: Statement) -> bool:
        """A hook that only declares markers or options may declare more."""
        if not (declaring_hook(old) and declaring_hook(new) and self._sides.same_guards(old, new)):
            return False
        matcher, rest = Matcher(self._sides), iter(without_prose(self._sides.new, new).body)
        return all(
            any(matcher.attempt(line, each) for each in rest) for line in without_prose(self._sides.old, old).body
        )

    def other_reason(self, old: Statement, new: Statement) -> bool:
        """A skip that has been given a name may change its reason, as one written in the decorator may."""
        before, after = value_of(old), value_of(new)
        if before is None or after is None or old.history != new.history:
            return False
        return Matcher(self._sides).same(
            without_reason(self._sides.old, before), without_reason(self._sides.new, after)
        )

    def other_exports(self, old: Statement, new: Statement) -> bool:
        """`__all__` matters only to star imports, and each name that those bind is compared in the importer."""
        return old.subject == "__all__" and is_plain(normal(new))

    def removed_module_skip(self, statement: Statement) -> bool:
        """Without it, the module's tests run in more cases."""
        node = normal(statement)
        return isinstance(node, ast.Expr) and self._sides.old.dotted(node.value) in (
            "pytest.skip",
            "pytest.importorskip",
        )

    def _compare_name(self, before: list[Statement], after: list[Statement]) -> None:
        if _is_one_import(before) or _is_one_import(after):
            return  # It is compared by what it leads to, wherever it is used.
        self._context.judged.update(before + after)
        if len(before) != len(after):
            texts = {each.text for each in before}
            added = next((each for each in after if each.text not in texts), after[-1])
            self._context.blame("defined again" if len(after) > len(before) else "changed", before[-1], added)
            return
        for old, new in zip(before, after, strict=True):
            if not (old.is_effect and new.is_effect) and not self._sides.unchanged(old, new):
                self._compare_statement(old, new)

    def _compare_statement(self, old: Statement, new: Statement) -> None:
        context, suite = self._context, self._sides.old
        if self.more_declarations(old, new):
            context.accept(old, new)
        elif old.is_function and new.is_function:
            outcome = context.functions.compare(Side(old), Side(new), freedom_of(suite, old))
            if (difference := outcome.difference) is None:
                context.accept(old, new, outcome.added, reshaped=outcome.reshaped)
            else:
                context.blame(difference.cause or f"{kind_of(old)} changed", old, new, difference)
        elif old.is_class and new.is_class and (is_test_class(suite, old) or not keeps_docstring(suite, old)):
            self._compare_class(Container(suite, old.module, old), Container(self._sides.new, new.module, new))
        elif not any(
            rule(old, new)
            for rule in (
                self._sides.same_statement,
                self.more_rows,
                self.more_loop_rows,
                self.other_reason,
                self.other_exports,
            )
        ):
            context.blame(f"{kind_of(old)} changed", old, new)

    def _compare_class(self, was: Container, now: Container) -> None:
        context, sides = self._context, self._sides
        old, new = was.classes[0], now.classes[0]
        before, after = header_of(old), header_of(new)
        matcher = Matcher(sides)
        marks = Marks(matcher, context.selection, new.module.path)
        same_bases = matcher.same(before.bases, after.bases) or (
            len(was.classes) == len(now.classes) == 1 and plain_class_or_test_case(was, now)
        )
        if not (same_bases and matcher.same(before.keywords, after.keywords) and sides.same_guards(old, new)):
            context.blame("class changed", old, new)
        elif difference := marks.difference(before.decorator_list, after.decorator_list):
            context.blame(difference.cause, old, new, difference)
        else:
            context.accept(old, new, marks.added, reshaped=marks.reshaped)
        self.compare(old.members, new.members)
        for member in old.members.statements:
            if member.names and sides.is_gone(member) and not self._may_go(member, was, now):
                context.blame(f"{kind_of(member)} removed", member, None)
        for member in new.members.statements:
            if member.names and sides.is_new(member) and not self._may_come(member, was, now):
                context.blame("added to a class that old tests use", None, member)

    def _may_go(self, member: Statement, was: Container, now: Container) -> bool:
        if member in self._context.judged or any(each in self._tests for each in (member, *member.members.statements)):
            return True
        unseen = is_bare_annotation(self._sides.old, member) or is_unseen_member(self._sides.new, now, member)
        return unseen and not was.names_test(member.name)

    def _may_come(self, member: Statement, was: Container, now: Container) -> bool:
        is_test = member.is_function and now.names_test(member.name)
        if member in self._context.judged or is_test or (member.is_class and names_test_class(now.suite, member.name)):
            return "abstractmethod" not in member.words  # pytest does not collect an abstract class.
        return is_bare_annotation(self._sides.new, member) or is_unseen_member(self._sides.old, was, member)

    def _compare_effects(self, old: Block, new: Block) -> None:
        remaining = list(new.effects)
        for before in old.effects:
            index = next((at for at, each in enumerate(remaining) if self._sides.same_statement(before, each)), None)
            if index is not None:
                self._context.accept(before, remaining[index])
                del remaining[: index + 1]
            elif not self.removed_module_skip(before):
                texts = {each.text for each in old.effects}
                successor = next((each for each in remaining[:1] if each.text not in texts), None)
                self._context.blame(f"statement {'changed' if successor else 'removed'}", before, successor)

    def _compare_pytestmark(self, before: list[Statement], after: list[Statement]) -> None:
        context = self._context
        context.judged.update(before + after)
        if self._sides.same_statements(before, after):
            return
        old, new = before[-1] if before else None, after[-1] if after else None
        was, now = _marks_in(before), _marks_in(after)
        marks = Marks(Matcher(self._sides), context.selection, (after or before)[0].module.path)
        if was is None or now is None:
            context.blame("marks changed", old, new)
        elif difference := marks.difference(was, now):
            context.blame(difference.cause.replace("decorator", "mark"), old, new)
        elif old and new:
            context.accept(old, new, marks.added, reshaped=marks.reshaped)


def _is_one_import(statements: list[Statement]) -> bool:
    return statements[0].imported is not None and all(each.imported == statements[0].imported for each in statements)


def _marks_in(statements: list[Statement]) -> list[ast.expr] | None:
    if not statements:
        return []
    if len(statements) > 1 or (value := value_of(statements[0])) is None:
        return None
    return value.elts if isinstance(value, ast.List) else [value]
