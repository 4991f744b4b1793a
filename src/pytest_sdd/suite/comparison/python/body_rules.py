"""Rules for the statements of a test, a fixture or a helper."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from pytest_sdd.suite.comparison.python.check_rules import stricter_assertion, stricter_context
from pytest_sdd.suite.comparison.python.collection import Container
from pytest_sdd.suite.comparison.python.freedom import Freedom, inner_functions_called_openly
from pytest_sdd.suite.comparison.python.loops import more_loop_rows, rows_stand_alone
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.members import is_unseen_name
from pytest_sdd.suite.comparison.python.module import Module
from pytest_sdd.suite.comparison.python.names import is_local
from pytest_sdd.suite.comparison.python.observers import Observers, reiterable
from pytest_sdd.suite.comparison.python.reach import find_stop
from pytest_sdd.suite.comparison.python.report import Difference
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    bound_names,
    expects,
    is_check,
    is_docstring,
    last_name,
    replaced,
    rewritten,
    run_on_import,
    walk,
)

# Context managers that let a failure through. Inside any other, an added line could raise what is expected.
_TRANSPARENT = re.compile(
    r"builtins\.open|tempfile\.\w+|contextlib\.(closing|redirect_\w+|chdir)|(unittest\.)?mock\.patch(\.\w+)?"
    r"|.*\.(open|subTest|isolated_filesystem|app_context|test_request_context|at_level)|\?\.context"
)


class Bodies:
    """Aligns two bodies. Every old statement must be there still, in order, unless a rule lets it go."""

    def __init__(self, matcher: Matcher, module: Module, freedom: Freedom, classes: Sequence[Container]) -> None:
        """`module` holds the new body. A method comes with its old class and its new."""
        self._matcher = matcher
        self._sides = matcher.sides
        self._module = module
        self._observers = Observers(self._sides.new, module)
        self._classes = classes
        self._called_openly: set[str] = set()
        self._freedom = freedom
        self._inserted: list[ast.stmt] = []
        self.appended: list[ast.stmt] = []

    def difference(self, old: Function, new: Function) -> Difference | None:
        at_end = self._freedom is Freedom.TEST
        self._called_openly = inner_functions_called_openly(self._sides.old, old)
        if difference := self._block(old.body, new.body, may_add=self._freedom is not Freedom.NONE, at_end=at_end):
            return difference
        safe = (
            frozenset(self._matcher.renamed.get(name, name) for name in reiterable(old.body))
            if self._inserted
            else frozenset()
        )
        for statement in self._inserted:
            if not self.added_check(statement, safe):
                return self._added(statement)
        return next((self._added(each) for each in self.appended if not self.added_after_the_last_line(each)), None)

    def added_check(self, statement: ast.stmt, safe: frozenset[str]) -> bool:
        """A line that only looks, and binds only new names, can fail the test but cannot change what follows."""
        if any(name in self._matcher.taken for name in bound_names([statement])):
            return False
        match statement:
            case ast.Assert(test=test, msg=None) | ast.Expr(value=test):
                return self._observers.only_looks(test, safe)
            case ast.Assign(targets=targets) if all(
                is_local(n) or isinstance(n, ast.Tuple | ast.Store) for n in walk(targets)
            ):
                return self._observers.only_looks(statement, safe)
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)], value=value):
                return self.new_attribute(name) and self._observers.only_looks(value, safe)
            case ast.With(items=items, body=body) if all(map(expects, items)):
                heads: list[ast.AST] = [each.context_expr for each in items]
            case ast.If(test=test):
                heads, body = [test], statement.body + statement.orelse
            case ast.For(target=ast.Name() | ast.Tuple() as target, iter=source, body=body, orelse=[]):
                heads = [ast.comprehension(target, source, [], 0)]
            case _:
                return False
        return all(self._observers.only_looks(each, safe) for each in heads) and all(
            self.added_check(each, safe) for each in body
        )

    def new_attribute(self, name: str) -> bool:
        """A test case may be given a plain attribute that no old code reads."""
        match self._classes:
            case [old, new]:
                return is_unseen_name(self._sides.old, old, name) and name not in new.members
        return False

    def added_after_the_last_line(self, statement: ast.stmt) -> bool:
        """The old assertions have all held by then. Only a skip, or a `yield` that makes a generator, undoes that."""
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in run_on_import(statement))
        return not yields and not find_stop(self._sides.new, ast.walk(statement))

    def removed_skip(self, statement: ast.stmt) -> bool:
        """Without it, the test runs in more cases."""
        match statement:
            case ast.If(test=test, body=[inner], orelse=[]):
                return not any(bound_names([test])) and self.removed_skip(inner)
            case ast.Expr(value=ast.Call() as call):
                name = self._sides.old.dotted(call)
                return name in ("pytest.skip", "pytest.xfail", "pytest.importorskip") or last_name(call) == "skipTest"
        return False

    def named_result(self, old: ast.stmt, new: ast.stmt) -> bool:
        """A result may get a name that the old code does not use, or lose one that nothing reads."""
        match old, new:
            case ast.Expr(value=before), ast.Assign(targets=[target], value=after) if is_local(target):
                return self._matcher.same(before, after) and self._matcher.pair_with_nothing(None, last_name(target))
            case ast.Assign(targets=[target], value=before), ast.Expr(value=after) if is_local(target):
                return self._matcher.same(before, after) and self._matcher.pair_with_nothing(last_name(target), None)
        return False

    def _block(self, old: list[ast.stmt], new: list[ast.stmt], *, may_add: bool, at_end: bool) -> Difference | None:
        position = 0
        for index, statement in enumerate(old):
            last = at_end and index == len(old) - 1
            for found in range(position, len(new) if may_add else min(position + 1, len(new))):
                if self._attempt(statement, new[found], may_add=may_add, at_end=last):
                    self._inserted += new[position:found]
                    position = found + 1
                    break
            else:
                if not (self._freedom is not Freedom.NONE and self.removed_skip(statement)):
                    return self._explain(old[index:], new[position:], may_add=may_add)
        if new[position:] and not may_add:
            return self._added(new[position])
        (self.appended if at_end else self._inserted).extend(new[position:])
        return None

    def _attempt(self, old: ast.stmt, new: ast.stmt, *, may_add: bool, at_end: bool) -> bool:
        if self._matcher.attempt(old, new):
            return True
        marks = self._matcher.mark(), len(self._inserted), len(self.appended)
        if self.named_result(old, new) or (may_add and self._grown(old, new, at_end=at_end) is None):
            return True
        del self._inserted[marks[1] :], self.appended[marks[2] :]
        return self._matcher.forget(marks[0])

    def _grown(self, old: ast.stmt, new: ast.stmt, *, at_end: bool) -> Difference | None:
        same = self._matcher.same
        match old, new:
            case ast.Assert() as before, ast.Assert(msg=None) as after if stricter_assertion(
                self._matcher, before, after
            ):
                return None
            case ast.With(), ast.With():
                return self._grown_with(old, new, at_end=at_end)
            case ast.For(orelse=[]), ast.For(orelse=[]) if same(old.target, new.target):
                anywhere = at_end and rows_stand_alone(self._sides.new, self._module, new)
                if self._matcher.attempt(old.iter, new.iter) or (
                    at_end and more_loop_rows(self._matcher, old.iter, new.iter, anywhere=anywhere)
                ):
                    return self._block(old.body, new.body, may_add=True, at_end=False)
            case ast.FunctionDef() | ast.AsyncFunctionDef(), ast.FunctionDef() | ast.AsyncFunctionDef():
                if old.name in self._called_openly and same(replaced(old, body=[]), replaced(new, body=[])):
                    return self._block(old.body, new.body, may_add=True, at_end=False)
            case ast.If(), ast.If() if same(old.test, new.test):
                return self._block(old.body, new.body, may_add=True, at_end=at_end) or self._block(
                    old.orelse, new.orelse, may_add=True, at_end=at_end
                )
        return _changed(old, new)

    def _grown_with(self, old: ast.With, new: ast.With, *, at_end: bool) -> Difference | None:
        transparent = len(old.items) == len(new.items)
        if not transparent:
            return _changed(old, new)
        for before, after in zip(old.items, new.items, strict=True):
            if not (
                stricter_context(self._matcher, before, after) if transparent else self._matcher.same(before, after)
            ):
                return _changed(old, new)
            call = before.context_expr
            name = self._sides.old.dotted(call) or (
                f"?.{last_name(call)}" if isinstance(getattr(call, "func", None), ast.Attribute) else ""
            )
            transparent &= bool(_TRANSPARENT.fullmatch(name))
        return self._block(old.body, new.body, may_add=transparent, at_end=at_end and transparent)

    def _explain(self, old: list[ast.stmt], new: list[ast.stmt], *, may_add: bool) -> Difference:
        """Say what became of the first of these old statements."""
        if not new or any(Matcher(self._sides).same(later, new[0]) for later in old[1:]):
            return Difference("assertion removed" if is_check(old[0]) else "line removed", old[0])
        return self._grown(old[0], new[0], at_end=False) or _changed(old[0], new[0])

    def _added(self, statement: ast.stmt) -> Difference:
        if find_stop(self._sides.new, ast.walk(statement)):
            return Difference("skip added", None, statement)
        if any(isinstance(node, ast.Return | ast.Break | ast.Continue) for node in run_on_import(statement)):
            return Difference("early exit added", None, statement)
        return Difference("line added that could change what is checked", None, statement)


def _changed(old: ast.stmt, new: ast.stmt) -> Difference:
    if ast.dump(old) != ast.dump(new) and ast.dump(_without_docstrings(old)) == ast.dump(_without_docstrings(new)):
        return Difference("docstring changed that the code under test may read", old, new)
    return Difference("assertion changed" if is_check(old) else "", old, new)


def _without_docstrings(node: ast.AST) -> Any:
    return rewritten(node, lambda child: [] if is_docstring(child) else _without_docstrings(child))
