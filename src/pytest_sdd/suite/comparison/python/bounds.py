"""Conditions on one value that can be decided from their literals alone."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.suite import Suite

_HOLDS: dict[type[ast.cmpop], Callable[[Any, Any], object]] = {
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda value, members: value in members,
    ast.IsNot: lambda value, other: other is None and value is not None,
}
_ABOVE, _BELOW = (ast.Gt, ast.GtE), (ast.Lt, ast.LtE)


def tighter_bound(matcher: Matcher, old: ast.expr, new: ast.expr) -> bool:
    """`x == 3` implies `x > 0`, `x in (3, 4)` and `x == approx(3)`; `x > 2` implies `x > 0`."""
    if not (isinstance(new, ast.Compare) and len(new.ops) == 1):
        return False
    subject, now, limit = new.left, new.ops[0], new.comparators[0]
    try:
        match old:
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[ast.Call() as near]) if isinstance(now, ast.Eq):
                return matcher.attempt(left, subject) and _is_closer(matcher, near, limit)
            case ast.Compare(left=ast.Constant(value=str(part)), ops=[ast.In()], comparators=[whole]):
                return isinstance(now, ast.Eq) and part in ast.literal_eval(limit) and matcher.attempt(whole, subject)
            case ast.Compare(left=left, ops=[was], comparators=[bound]) if type(was) in _HOLDS:
                one_way = any(isinstance(was, kinds) and isinstance(now, kinds) for kinds in (_ABOVE, _BELOW))
                holds = _HOLDS[type(was)](ast.literal_eval(limit), ast.literal_eval(bound))
                return (isinstance(now, ast.Eq) or one_way) and bool(holds) and matcher.attempt(left, subject)
        return isinstance(now, ast.Eq) and bool(ast.literal_eval(limit)) and matcher.attempt(old, subject)
    except ValueError, TypeError:  # No literal, or none that can be compared.
        return False


def _is_closer(matcher: Matcher, old: ast.Call, new: ast.expr) -> bool:
    """The value is the same, and is now demanded exactly or with the same kinds of tolerance, none of them larger."""
    if (before := _tolerances(matcher.sides.old, old)) is None:
        return False
    if not isinstance(new, ast.Call) or (after := _tolerances(matcher.sides.new, new)) is None:
        return matcher.attempt(old.args[0], new)
    smaller = before.keys() == after.keys() and all(after[kind] <= before[kind] for kind in before)
    return smaller and matcher.attempt(old.args, new.args)


def _tolerances(suite: Suite, call: ast.Call) -> dict[str | None, Any] | None:
    if suite.dotted(call.func) != "pytest.approx" or len(call.args) != 1:
        return None
    return {each.arg: ast.literal_eval(each.value) for each in call.keywords}
