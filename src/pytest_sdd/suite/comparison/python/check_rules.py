"""Rules for a check that was rewritten so that it passes in fewer cases."""

import ast
import builtins
import re

from pytest_sdd.suite.comparison.python.bounds import tighter_bound
from pytest_sdd.suite.comparison.python.collection import header_of
from pytest_sdd.suite.comparison.python.matching import Matcher, Sides
from pytest_sdd.suite.comparison.python.names import builtin_name, is_local
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.syntax import keyword, last_name, replaced

MAX_BASES = 8
"""How many base classes of an exception are followed."""

_IMPLIED_BY = {(ast.LtE, ast.Lt), (ast.GtE, ast.Gt), (ast.LtE, ast.Eq), (ast.GtE, ast.Eq)}
_PATTERN_SYNTAX = re.compile(r"[][(){}|?*+\\]")


def stricter_assertion(matcher: Matcher, old: ast.Assert, new: ast.Assert) -> bool:
    """The new condition implies the old: `x` became `x is True`, `<=` became `<`, or an `or` kept its first branch."""
    return tighter_bound(matcher, old.test, new.test) or _implies(matcher, old.test, new.test)


def _implies(matcher: Matcher, old: ast.expr, new: ast.expr) -> bool:
    match old, new:
        case ast.Call(args=[ast.GeneratorExp() as rows], keywords=[]), ast.Call(
            args=[ast.GeneratorExp() as successor], keywords=[]
        ) if builtin_name(old.func) == builtin_name(new.func) == "all":
            return matcher.same(rows.generators, successor.generators) and _implies(matcher, rows.elt, successor.elt)
        case ast.BoolOp(op=ast.Or(), values=[first, *_]), after:
            return matcher.attempt(first, after)
        case ast.Compare(left=left, ops=[was], comparators=[right]), ast.Compare(ops=[now]) as after:
            stricter = (type(was), type(now)) in _IMPLIED_BY or (
                isinstance(was, ast.Eq) and isinstance(now, ast.Is) and _has_identity(left, right)
            )
            return stricter and matcher.attempt([left, right], [after.left, *after.comparators])
        case before, ast.Compare(left=after, ops=[ast.Is() | ast.Eq()], comparators=[ast.Constant(value=True)]):
            return matcher.attempt(before, after)
        case ast.UnaryOp(op=ast.Not(), operand=before), ast.Compare(
            left=after, ops=[ast.Is() | ast.Eq()], comparators=[ast.Constant(value=False | None)]
        ):
            return matcher.attempt(before, after)
    return False


def stricter_context(matcher: Matcher, old: ast.withitem, new: ast.withitem) -> bool:
    """`match=` or a subclass narrows what is accepted, and `as name` only gives access to it."""
    before, after = old.context_expr, new.context_expr
    if matcher.sides.new.dotted(after) in ("pytest.raises", "pytest.warns") and _narrower_pattern(
        keyword(before, "match"), keyword(after, "match")
    ):
        before, after = _without_pattern(before), _without_pattern(after)
    match before, after:
        case ast.Call(args=[wide]), ast.Call(args=[narrow]) if matcher.sides.new.dotted(after) == "pytest.raises":
            if not matcher.attempt(wide, narrow) and _derives_from(matcher.sides, narrow, wide):
                before, after = replaced(before, args=[]), replaced(after, args=[])
    if not matcher.same(before, after):
        return False
    was, now = old.optional_vars, new.optional_vars
    if was is None and now is not None:
        return is_local(now) and matcher.pair_with_nothing(None, last_name(now))
    if now is None and was is not None:
        return is_local(was) and matcher.pair_with_nothing(last_name(was), None)
    return matcher.same(was, now)


def _derives_from(sides: Sides, new: ast.expr, old: ast.expr, depth: int = 0) -> bool:
    """Whether the candidate's exception is the snapshot's, or a subclass of it."""
    narrow, wide = sides.new.resolve(new, into_source=True), sides.old.resolve(old, into_source=True)
    if narrow is None or wide is None or depth > MAX_BASES:
        return False
    if narrow.module is None:
        kinds = [getattr(builtins, each.name.removeprefix("builtins."), None) for each in (narrow, wide)]
        return (
            wide.module is None
            and isinstance(kinds[0], type)
            and isinstance(kinds[1], type)
            and issubclass(kinds[0], kinds[1])
        )
    if depth and wide.module and (narrow.module.path, narrow.name) == (wide.module.path, wide.name):
        return True
    bases = header_of(narrow.statement).bases if narrow.statement and narrow.statement.is_class else []
    return any(_derives_from(sides, base, old, depth + 1) for base in bases)


def _has_identity(left: ast.expr, right: ast.expr) -> bool:
    """`None`, `True`, `False` and classes are equal to themselves."""
    singleton = isinstance(right, ast.Constant) and (right.value is None or isinstance(right.value, bool))
    return singleton or (isinstance(left, ast.Call) and builtin_name(left.func) == "type")


def _narrower_pattern(old: ast.expr | None, new: ast.expr | None) -> bool:
    match old, new:
        case None, ast.Call(func=ast.Attribute(value=ast.Name(id="re"), attr="escape"), args=[text]):
            return is_plain(text)
        case None, ast.expr() as pattern:
            return is_plain(pattern)
        case ast.Constant(value=str(before)), ast.Constant(value=str(after)):
            return before in after and not _PATTERN_SYNTAX.search(after)
    return False


def _without_pattern(call: ast.expr) -> ast.expr:
    return (
        replaced(call, keywords=[each for each in call.keywords if each.arg != "match"])
        if isinstance(call, ast.Call)
        else call
    )
