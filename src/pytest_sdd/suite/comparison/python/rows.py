"""The rows of a parametrization, and the rule that they may grow."""

import ast
from typing import NamedTuple

from pytest_sdd.suite.comparison.python.matching import Matcher, Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.report import Difference
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import keyword, last_name, strings_in, walk

LOOSENING = frozenset(
    {"pytest.mark.skip", "pytest.mark.skipif", "pytest.mark.xfail"}
    | {"unittest.skip", "unittest.skipIf", "unittest.skipUnless", "unittest.expectedFailure"}
)


class Row(NamedTuple):
    node: ast.expr
    values: list[ast.expr]
    marks: list[ast.expr]


def columns_of(call: ast.Call) -> list[str] | None:
    """Give the names that a `parametrize` fills, if they are spelt out."""
    names = call.args[0] if call.args else keyword(call, "argnames")
    listed = names.elts if isinstance(names, ast.List | ast.Tuple) else [names]
    if not all(isinstance(each, ast.Constant) for each in listed):
        return None
    return [name.strip() for text in strings_in(names or call) for name in text.split(",") if name.strip()]


def table_of(call: ast.Call) -> ast.expr | None:
    return call.args[1] if call.args[1:] else keyword(call, "argvalues") or keyword(call, "params")


def is_unpacked(call: ast.Call) -> bool:
    """Whether each row is a sequence of values, and not one value."""
    names = call.args[0] if call.args else keyword(call, "argnames")
    return names is not None and (not isinstance(names, ast.Constant) or "," in str(names.value))


def rows_of(suite: Suite, table: ast.expr | None, *, unpacked: bool) -> list[Row] | None:
    """Give None if the rows are computed."""
    target = suite.resolve(table) if table else None
    if target and target.statement and parametrizations_fed_by(suite, target.statement):
        table = target.value
    if not isinstance(table, ast.List | ast.Tuple):
        return None
    return [_row(suite, each, unpacked) for each in table.elts]


def parametrizations_fed_by(suite: Suite, statement: Statement) -> list[ast.Call]:
    """Give none if the list is used for anything else: it could then be an allow-list, or be altered."""
    nodes = list(walk(each.node for each in statement.module.mentions(statement.name)))
    uses = {
        node
        for node in nodes
        if isinstance(node, ast.Name) and node.id == statement.name and isinstance(node.ctx, ast.Load)
    }
    calls = [node for node in nodes if isinstance(node, ast.Call) and table_of(node) in uses]
    only_rows = len(calls) == len(uses) and all(last_name(call) in ("parametrize", "fixture") for call in calls)
    return calls if only_rows and not statement.block.owner and not suite.is_taken_elsewhere(statement) else []


def added_rows(sides: Sides, old: list[Row], new: list[Row]) -> list[Row] | Difference:
    """Each row is a test of its own. So rows may be added and reordered, if every old one keeps its values."""
    unused: dict[object, list[Row]] = {}
    for row in reversed(new):
        unused.setdefault(_constants(row), []).append(row)
    for row in old:
        candidates = unused.get(_constants(row), [])
        index = next((at for at in reversed(range(len(candidates))) if _same_row(sides, row, candidates[at])), None)
        if index is None:
            spare = (each for rows in unused.values() for each in rows)
            marked = next((each for each in spare if Matcher(sides).same(row.values, each.values)), None)
            return Difference(
                "mark added to a row" if marked else "row removed or changed", row.node, marked and marked.node
            )
        del candidates[index]
    return [row for rows in unused.values() for row in rows]


def _same_row(sides: Sides, old: Row, new: Row) -> bool:
    matcher = Matcher(sides)
    before = [without_reason(sides.old, mark) for mark in old.marks]
    after = [without_reason(sides.new, mark) for mark in new.marks]
    needed = [mark for mark in before if sides.old.dotted(mark) not in LOOSENING]
    kept = all(any(matcher.attempt(mark, other) for other in after) for mark in needed)
    no_more = all(any(matcher.attempt(mark, other) for mark in before) for other in after)
    return kept and no_more and matcher.same(old.values, new.values)


def without_reason(suite: Suite, mark: ast.expr) -> ast.expr:
    """The reason for a skip or an xfail is only printed."""
    target = suite.resolve(mark.func) if isinstance(mark, ast.Call) else None
    if not (isinstance(mark, ast.Call) and target and target.module is None and target.name in LOOSENING):
        return mark
    positional = {"skip": 0, "skipIf": 1, "skipUnless": 1}.get(last_name(mark), len(mark.args))
    reasons = [*mark.args[positional:], *(each.value for each in mark.keywords if each.arg == "reason")]
    if any(isinstance(node, ast.Call | ast.NamedExpr | ast.Starred) for node in walk(reasons)):
        return mark
    return ast.Call(mark.func, mark.args[:positional], [each for each in mark.keywords if each.arg != "reason"])


def _row(suite: Suite, node: ast.expr, unpacked: bool) -> Row:
    if isinstance(node, ast.Call) and suite.dotted(node.func) == "pytest.param":
        name = keyword(node, "id")
        if all(each.arg for each in node.keywords) and not any(
            isinstance(each, ast.Call) for each in walk([name] if name else [])
        ):
            marks = keyword(node, "marks")
            return Row(
                node, node.args, marks.elts if isinstance(marks, ast.List | ast.Tuple) else [marks] if marks else []
            )
    if not unpacked:
        return Row(node, [node], [])
    return Row(node, node.elts if isinstance(node, ast.List | ast.Tuple) else [ast.Starred(node, ast.Load())], [])


def _constants(row: Row) -> object:
    return tuple(repr(node.value) for node in walk(row.values) if isinstance(node, ast.Constant))
