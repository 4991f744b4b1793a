"""Rules for the decorators of tests, test classes and fixtures."""

import ast
from typing import Any

from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.names import builtin_name
from pytest_sdd.suite.comparison.python.report import Difference
from pytest_sdd.suite.comparison.python.rows import (
    LOOSENING,
    added_rows,
    columns_of,
    is_unpacked,
    rows_of,
    table_of,
    without_reason,
)
from pytest_sdd.suite.comparison.python.selection import Selection
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import is_literal, keyword, strings_in

PARAMETRIZE = "pytest.mark.parametrize"
_FIXTURE = ("pytest.fixture", "pytest.yield_fixture")


class Marks:
    """Aligns two lists of decorators."""

    def __init__(self, matcher: Matcher, selection: Selection, path: str, *, may_rename: bool = False) -> None:
        """`may_rename` says that the matcher goes on to the one body that uses the parameters."""
        self._may_rename = may_rename
        self._matcher = matcher
        self._old, self._new = matcher.sides.old, matcher.sides.new
        self._selection = selection
        self._path = path
        self.reshaped = False
        self.added: list[ast.AST] = []
        """New code that runs when the module is imported."""

    def difference(self, old: list[ast.expr], new: list[ast.expr]) -> Difference | None:
        unused = list(new)
        for mark in old:
            # pytest's marks commute. Any other decorator must keep its place.
            ordered = [each for each in unused if not self._commutes(self._new.dotted(each))][:1]
            candidates = unused if self._commutes(self._old.dotted(mark)) else ordered
            if kept := next((each for each in candidates if self.same_mark(mark, each)), None):
                self.reshaped |= self._old.dotted(mark) == PARAMETRIZE and kept is not unused[0]
                unused.remove(kept)
            elif not (self.removed_skip(mark) or self.label(mark, self._old.dotted(mark))):
                successor = next((each for each in unused if self._is_successor(mark, each)), None)
                if successor is None:
                    return Difference("decorator removed", mark)
                if difference := self._changed(mark, successor):
                    return difference
                unused.remove(successor)
        for mark in unused:
            name = self._new.dotted(mark)
            if not (self.label(mark, name) or self.added_example(mark, name) or self.stricter_warnings(mark, name)):
                kind = "xfail" if name.endswith(("xfail", "Failure")) else "skip" if name in LOOSENING else "decorator"
                return Difference(f"{kind} added", None, mark)
        return None

    def same_mark(self, old: ast.expr, new: ast.expr) -> bool:
        """A skip's reason may differ, a skip may be given a name, and `@fixture()` is `@fixture`."""
        if self._old.dotted(old) in _FIXTURE and self._new.dotted(new) in _FIXTURE:
            old, new = _bare(old), _bare(new)
        forms = [(old, new), (_named(self._old, old), _named(self._new, new))]
        return any(self._matcher.attempt(without_reason(self._old, a), without_reason(self._new, b)) for a, b in forms)

    def removed_skip(self, mark: ast.expr) -> bool:
        """Without a skip or an xfail, the test must pass in more cases."""
        return self._old.dotted(mark) in LOOSENING

    def label(self, mark: ast.expr, name: str) -> bool:
        """A declared mark that nothing selects by or acts on changes no run."""
        called = isinstance(mark, ast.Call) and all(
            map(is_literal, (*mark.args, *(each.value for each in mark.keywords)))
        )
        plain = name.startswith("pytest.mark.") and isinstance(
            getattr(mark, "func", mark) if called else mark, ast.Attribute
        )
        return plain and self._selection.is_label(name.removeprefix("pytest.mark."), self._path)

    def added_example(self, mark: ast.expr, name: str) -> bool:
        """Hypothesis runs an explicit example as well as those that it generates."""
        self.added.append(mark)
        return name == "hypothesis.example"

    def stricter_warnings(self, mark: ast.expr, name: str) -> bool:
        """Turning warnings into errors can only fail a test."""
        filters = strings_in(mark) if isinstance(mark, ast.Call) and all(map(is_literal, mark.args)) else [""]
        return name == "pytest.mark.filterwarnings" and all(each.startswith("error") for each in filters)

    def more_rows(self, old: ast.Call, new: ast.Call) -> Difference | None:
        """Rows may be added, and ids may change: they only name the rows."""
        before, after = columns_of(old) or [], columns_of(new) or []
        may_differ = self._may_rename and len(before) == len(after) and not keyword(old, "indirect")
        if not ((before == after or may_differ) and all(map(self._matcher.pair, before, after, strict=True))):
            return Difference("parameters changed", old, new)
        if not self._matcher.same(*(self._options(each, bool(before)) for each in (old, new))):
            return Difference("decorator changed", old, new)
        self.reshaped = True
        self.added += [each.value for each in new.keywords if each.arg == "ids"]
        if is_unpacked(old) == is_unpacked(new) and self._matcher.attempt(*map(_unlisted, map(table_of, (old, new)))):
            return None
        old_rows = rows_of(self._old, table_of(old), unpacked=is_unpacked(old))
        new_rows = rows_of(self._new, table_of(new), unpacked=is_unpacked(new))
        if old_rows is None or new_rows is None:
            return Difference("rows changed", table_of(old), table_of(new))
        rows = added_rows(self._matcher.sides, old_rows, new_rows)
        if isinstance(rows, Difference):
            return rows
        self.added += [row.node for row in rows]
        return None

    def _changed(self, old: ast.expr, new: ast.expr) -> Difference | None:
        if isinstance(old, ast.Call) and isinstance(new, ast.Call) and table_of(old) and self._selects_alike(old, new):
            targets = (self._old.resolve(old.func), self._new.resolve(new.func))
            if all(each and each.module is None and each.name in (PARAMETRIZE, *_FIXTURE) for each in targets):
                return self.more_rows(old, new)
        return Difference("decorator changed", old, new)

    def _is_successor(self, old: ast.expr, new: ast.expr) -> bool:
        if self._old.dotted(old) != self._new.dotted(new):
            return False
        if isinstance(old, ast.Call) and isinstance(new, ast.Call) and self._old.dotted(old) == PARAMETRIZE:
            before, after = columns_of(old) or [], columns_of(new) or []
            return len(before) == len(after) or not set(before).isdisjoint(after)
        return True

    def _selects_alike(self, old: ast.Call, new: ast.Call) -> bool:
        """No old row may get an id by which it is deselected."""
        words = self._selection.words(self._path)

        def hits(call: ast.Call) -> set[str]:
            ids = [each.value for each in ast.walk(call) if isinstance(each, ast.keyword) and each.arg in ("id", "ids")]
            return {word for word in words for each in ids for text in strings_in(each) if word in text.lower()}

        computed = (
            (ids := keyword(new, "ids")) and not is_literal(ids) and not self._matcher.attempt(keyword(old, "ids"), ids)
        )
        if computed and words:
            return False
        # Without ids, a row is known by its place, which an added row can shift.
        return hits(new) <= hits(old) and not any("[" in word for word in words)

    @staticmethod
    def _options(call: ast.Call, has_columns: bool) -> list[Any]:
        """Give the arguments besides the rows, their ids and, if they are spelt out, the parameters' names."""
        apart = ("argvalues", "params", "ids", *(["argnames"] if has_columns else []))
        names = [] if has_columns else call.args[:1]
        return [names, call.args[2:], [each for each in call.keywords if each.arg not in apart]]

    @staticmethod
    def _commutes(name: str) -> bool:
        return name.startswith("pytest.mark.") or name in LOOSENING or name == "hypothesis.example"


def _named(suite: Suite, mark: ast.expr) -> ast.expr:
    """Give the skip or xfail that a name stands for."""
    target = suite.resolve(mark)
    plain = target and target.statement and not target.statement.history and suite.dotted(mark) in LOOSENING
    return target.value or mark if target and plain else mark


def _unlisted(table: ast.expr | None) -> ast.expr | None:
    """pytest makes a list of the rows anyway."""
    match table:
        case ast.Call(func=function, args=[rows], keywords=[]) if builtin_name(function) in ("list", "tuple"):
            return rows
    return table


def _bare(decorator: ast.expr) -> ast.expr:
    if not isinstance(decorator, ast.Call):
        return decorator
    defaults = ("scope='function'", "autouse=False")
    named = [each for each in decorator.keywords if not (is_literal(each.value) and ast.unparse(each) in defaults)]
    return ast.Call(decorator.func, decorator.args, named) if decorator.args or named else decorator.func
