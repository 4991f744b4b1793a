"""Puts a value in place of the local that names it, so that code compares alike with and without the name."""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from pytest_sdd.suite.comparison.python.inlining import substituted, surely_run
from pytest_sdd.suite.comparison.python.names import is_local
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    bound_names,
    expects,
    is_data,
    last_name,
    parameters,
    replaced,
    walk,
)


def named_operands(function: Function, *, is_new: bool = False) -> Function:
    """`x = f(); g(x)` is `g(f())`, if nothing else uses `x` and the order of evaluation cannot matter.

    New code alone may go on to use `x` in added lines, and may make a value before the `with raises` that uses it.
    """
    uses = Counter(last_name(node) for node in walk(function.body) if is_local(node))
    bindings = Counter([*bound_names(function.body), *(each.arg for each in parameters(function.args))])
    single = {name for name, count in uses.items() if bindings[name] == 1 and (is_new or count == 2)}
    body: list[ast.stmt] = []
    for statement in function.body:
        body.append(statement)
        while len(body) > 1 and (merged := _merged(body[-2], body[-1], single, is_new)):
            body[-2:] = [merged]
    return replaced(function, body=body)


def named_at_the_last_check(function: Function) -> Function:
    """Of `x = f(); assert x; assert x == 1`, the last line may be the old `assert f() == 1`, and the other be added."""
    body = list(function.body)
    for index in range(len(body) - 2):
        match body[index : index + 3]:
            case [ast.Assign(targets=[ast.Name(id=name)]), ast.Assert() as first, ast.Assert() as second]:
                if all(any(is_local(n) and last_name(n) == name for n in ast.walk(each)) for each in (first, second)):
                    body[index : index + 2] = first, body[index]
    return named_operands(replaced(function, body=body), is_new=True)


def _merged(first: ast.stmt, second: ast.stmt, single: set[str], is_new: bool) -> ast.stmt | None:
    match first:
        case ast.Assign(targets=[ast.Name(id=name) as target], value=value) if is_local(target) and name in single:
            match second:
                case ast.With(items=[item], body=[head, *_]) if is_new and expects(item):
                    user = head
                case _:
                    user = second
            once = sum(is_local(node) and last_name(node) == name for node in ast.walk(second)) == 1
            if once and _may_wait(value, name, user):
                merged: ast.stmt = substituted(second, {name: value})
                return merged
    return None


def _may_wait(value: ast.expr, name: str, user: ast.stmt) -> bool:
    """Whether the value is the same when it is evaluated at its use."""
    if not isinstance(user, ast.Assert | ast.Expr | ast.Assign | ast.Return) or getattr(user, "msg", None):
        return False
    reads = (node for node in surely_run([user]) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    if (use := next((node for node in reads if is_local(node) and node.id == name), None)) is None:
        return False
    nodes = list(walk([value, user]))
    if any(isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom) for node in nodes):
        return False
    if is_data(value) or not any(isinstance(node, ast.Call | ast.Await) for node in nodes):
        return True
    methods = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    earlier = takewhile(lambda node: node is not use, _innermost_first(user))
    return all(is_data(node) or (isinstance(node, ast.Attribute) and id(node) in methods) for node in earlier)


def _innermost_first(node: ast.AST) -> Iterator[ast.expr]:
    for child in [node.value] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node):
        yield from _innermost_first(child)
    if isinstance(node, ast.expr):
        yield node
