"""Puts a helper's body in place of its call, so that code can be compared before and after it was extracted."""

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from pytest_sdd.suite.comparison.python.names import Global, is_local
from pytest_sdd.suite.comparison.python.syntax import (
    COMPREHENSIONS,
    FUNCTIONS,
    Function,
    bound_names,
    is_literal,
    parameters,
    rewritten,
    walk,
)

MAX_DEPTH = 3
"""How many helpers deep a call is followed."""

Finder = Callable[[ast.expr], ast.FunctionDef | None]
"""Gives the normal form of the helper that an expression names, if it is one to inline."""

_PARTLY_RUN = (
    ast.For,
    ast.While,
    ast.If,
    ast.Try,
    ast.With,
    ast.Match,
    ast.IfExp,
    ast.BoolOp,
    ast.Lambda,
    *COMPREHENSIONS,
)


def inlined(node: Any, find: Finder, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        return node
    match node:
        case ast.Expr(value=ast.Call() as call) | ast.Assign(targets=[_], value=ast.Call() as call):
            if (body := _as_statements(node, call, find)) is not None:
                expanded = (inlined(each, find, depth + 1) for each in body)
                return [each for result in expanded for each in (result if isinstance(result, list) else [result])]
        case ast.Call():
            match _expansion(node, find, {}):
                case [ast.Return(value=ast.expr() as value)]:
                    return inlined(value, find, depth + 1)
    return rewritten(node, lambda child: inlined(child, find, depth))


def substituted(node: Any, values: Mapping[str, ast.expr | str]) -> Any:
    """Replace locals by expressions, or give them other names."""
    if is_local(node) and node.id in values:
        value = values[node.id]
        return ast.Name(value, node.ctx) if isinstance(value, str) else value
    return rewritten(node, lambda child: substituted(child, values))


def may_substitute(body: list[ast.stmt], values: Mapping[str, ast.expr]) -> bool:
    """Whether each value is still evaluated once, and before the body could change what it gives."""
    captured = {node.id for node in walk(values.values()) if isinstance(node, ast.Name) and is_local(node)}
    inner = _nested_names(body)
    if not set(values).isdisjoint((*bound_names(body), *inner)) or captured & inner.difference(bound_names(body)):
        return False
    uses = Counter(node.id for node in walk(body) if is_local(node) and isinstance(node, ast.Name))
    first = Counter(node.id for node in surely_run(body[:1]) if isinstance(node, ast.Name))
    once = Counter(node.id for node in surely_run(body) if isinstance(node, ast.Name))
    for name, value in values.items():
        if isinstance(value, ast.Name) or is_literal(value, immutable=True):
            continue
        if _is_global_path(value) or (is_literal(value) and uses[name] == once[name] <= 1):
            continue
        if not uses[name] == first[name] == 1:
            return False
    return True


def _as_statements(statement: ast.stmt, call: ast.Call, find: Finder) -> list[ast.stmt] | None:
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    helper = find(call.func)
    if helper is None or not helper.body:
        return None
    result = helper.body[-1].value if isinstance(helper.body[-1], ast.Return) else None
    names = _returned_locals(helper, result, target, call)
    body = _expansion(call, find, names)
    if body is None or not isinstance(last := body[-1], ast.Return):
        return None if target else body
    if names or (target is None and (last.value is None or isinstance(last.value, ast.Name))):
        return body[:-1]
    value = last.value or ast.Constant(None)
    return [*body[:-1], ast.Assign([target], value) if target else ast.Expr(value)]


def _returned_locals(
    helper: Function, result: ast.expr | None, target: ast.expr | None, call: ast.Call
) -> dict[str, str]:
    """In `a = helper()`, a local that the helper returns is the caller's `a`."""
    pairs = [(result, target)]
    if isinstance(result, ast.Tuple) and isinstance(target, ast.Tuple) and len(result.elts) == len(target.elts):
        pairs = list(zip(result.elts, target.elts, strict=True))
    own = set(bound_names(helper.body))
    given = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
    names = {
        inner.id: outer.id
        for inner, outer in pairs
        if isinstance(inner, ast.Name)
        and isinstance(outer, ast.Name)
        and is_local(outer)
        and inner.id in own
        and outer.id not in given
    }
    return names if len(set(names.values())) == len(pairs) else {}


def _expansion(call: ast.Call, find: Finder, names: Mapping[str, str]) -> list[ast.stmt] | None:
    helper = find(call.func)
    if helper is None or not _is_straight(helper) or (values := _arguments(helper, call)) is None:
        return None
    if not may_substitute(helper.body, values):
        return None
    own = {name: names.get(name, f"{helper.name}.{name}") for name in bound_names(helper.body)}
    return [substituted(each, {**own, **values}) for each in helper.body]


def _is_straight(helper: Function) -> bool:
    """Whether it runs from top to bottom, and binds its locals only in ways that can be renamed."""
    leaves = (ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.Match)
    last = helper.body[-1] if helper.body else None
    nodes = [node for node in walk(helper.body) if not (node is last and isinstance(node, ast.Return))]
    named = any(isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)) and node.name for node in nodes)
    return last is not None and not named and not any(isinstance(node, leaves) for node in nodes)


def _arguments(helper: Function, call: ast.Call) -> dict[str, ast.expr] | None:
    signature = helper.args
    if signature.vararg or signature.kwarg or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    bound = isinstance(call.func, ast.Attribute) and is_local(call.func.value) and not helper.decorator_list
    given = [call.func.value, *call.args] if bound and isinstance(call.func, ast.Attribute) else call.args
    defaults = dict(zip(reversed(positional), reversed(signature.defaults), strict=False))
    defaults |= {
        each.arg: value for each, value in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if value
    }
    values = {name: value for name, value in defaults.items() if is_literal(value, immutable=True)}
    values |= dict(zip(positional, given, strict=False)) | {each.arg or "**": each.value for each in call.keywords}
    fits = len(given) <= len(positional) and set(values) == {each.arg for each in parameters(signature)}
    return values if fits else None


def surely_run(nodes: list[Any]) -> list[ast.AST]:
    """Walk what runs exactly once, outside any block that could catch its failure."""
    found: list[ast.AST] = []
    for node in nodes:
        found.append(node)
        if not isinstance(node, _PARTLY_RUN):
            found += surely_run(list(ast.iter_child_nodes(node)))
        elif isinstance(node, ast.For):
            found += surely_run([node.iter])
        elif isinstance(node, ast.With):
            found += surely_run(node.items[:1])
    return found


def _nested_names(body: list[ast.stmt]) -> set[str]:
    names = {node.arg for node in walk(body) if isinstance(node, ast.arg)}
    return names | {node.id for node in walk(body) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _is_global_path(node: ast.expr) -> bool:
    return isinstance(node, Global) or (isinstance(node, ast.Attribute) and _is_global_path(node.value))
