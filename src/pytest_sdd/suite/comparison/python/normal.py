"""A statement's normal form: each name is placed in its scope, and equivalent spellings are made one."""

import ast
from collections import Counter
from typing import Any, NamedTuple

from pytest_sdd.suite.comparison.python import spelling
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.names import Global, Member
from pytest_sdd.suite.comparison.python.syntax import (
    COMPREHENSIONS,
    FUNCTIONS,
    Function,
    bound_names,
    imports_of,
    is_docstring,
    parameters,
    replaced,
    rewritten,
    walk,
)


class _Scope(NamedTuple):
    module: Module
    local: frozenset[str] = frozenset()
    members: frozenset[str] = frozenset()
    imported: dict[str, str] = {}  # noqa: RUF012 (never changed)
    depth: int = 0
    """How many functions enclose the node."""
    owner: str = ""
    """The name of the nearest class."""


def normal(statement: Statement) -> Any:
    if statement.normal_form is None:
        statement.normal_form = _visit(statement.node, _scope_of(statement))
    return statement.normal_form


def normal_guards(statement: Statement) -> list[ast.expr]:
    tests = ((_visit(test, _scope_of(statement)), holds) for test, holds in statement.guards)
    return [test if holds else ast.UnaryOp(ast.Not(), test) for test, holds in tests]


def value_of(statement: Statement) -> ast.expr | None:
    """Give the right side of a plain `name = value`."""
    if isinstance(statement.node, ast.Assign | ast.AnnAssign) and not statement.guards:
        match normal(statement):
            case ast.Assign(targets=[ast.Name()], value=value):
                return value
    return None


def _scope_of(statement: Statement) -> _Scope:
    if owner := statement.block.owner:
        return _Scope(statement.module, members=frozenset(statement.block.bindings), owner=owner.name)
    return _Scope(statement.module)


def _visit(node: ast.AST, scope: _Scope) -> Any:
    match node:
        case ast.Constant():
            return node
        case ast.Name():
            return _name(node, scope)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _function(node, scope)
        case ast.Lambda():
            inner = _inside(scope, {*(each.arg for each in parameters(node.args)), *bound_names([node.body])})
            return replaced(node, args=_visit(node.args, scope), body=_visit(node.body, inner))
        case ast.ClassDef():
            header = rewritten(replaced(node, body=[]), lambda child: _visit(child, scope))
            inner = scope._replace(members=frozenset(bound_names(node.body)), owner=node.name)
            return spelling.implicit_object_base(replaced(header, body=_body(node.body, inner)))
        case ast.AnnAssign(target=ast.Name() | ast.Attribute(), value=ast.expr() as value) if not scope.members:
            if spelling.is_plain(node.annotation):
                return _visit(ast.copy_location(ast.Assign([node.target], value), node), scope)
    if isinstance(node, COMPREHENSIONS):
        inner = _inside(scope, set(bound_names(each.target for each in node.generators)))._replace(depth=scope.depth)
        result = rewritten(node, lambda child: _visit(child, inner))
        result.generators[0].iter = _visit(node.generators[0].iter, scope)
        return result
    result = rewritten(node, lambda child: _visit(child, scope))
    if scope.depth == 1:
        result = spelling.bare_super(spelling.without_failure_message(result), scope.owner)
    for rule in spelling.RULES.get(type(result), ()):
        result = rule(result)
    return spelling.one_assert_each(result) if scope.depth and isinstance(result, ast.Assert) else result


def _name(node: ast.Name, scope: _Scope) -> ast.Name:
    if node.id in scope.members:
        return ast.copy_location(Member(node.id, node.ctx), node)
    if node.id in scope.local:
        return node
    name = Global(node.id, node.ctx)
    name.module, name.imported = scope.module, scope.imported.get(node.id)
    return ast.copy_location(name, node)


def _inside(scope: _Scope, names: set[str]) -> _Scope:
    return scope._replace(local=scope.local | names, members=frozenset(), depth=scope.depth + 1)


def _function(node: Function, scope: _Scope) -> Function:
    bindings = Counter([*(each.arg for each in parameters(node.args)), *bound_names(node.body)])
    inner = _inside(scope, set(bindings))
    body = node.body
    if "global" in scope.module.words:
        own = (each for each in _own_statements(body) if isinstance(each, ast.Global))
        inner = inner._replace(local=inner.local - {name for each in own for name in each.names})
    if not scope.depth:
        body, imported = _without_leading_imports(body, bindings)
        inner = inner._replace(local=inner.local - set(imported), imported=imported)
    header: Function = rewritten(replaced(node, body=[]), lambda child: _visit(child, scope))
    return replaced(header, body=_body(body, inner))


def _body(body: list[ast.stmt], scope: _Scope) -> list[ast.stmt]:
    results = (_visit(node, scope) for node in body if not spelling.does_nothing(node))
    return [each for result in results for each in (result if isinstance(result, list) else [result])]


def _without_leading_imports(body: list[ast.stmt], bindings: Counter[str]) -> tuple[list[ast.stmt], dict[str, str]]:
    """An import that opens a function means what it would at the top of the module."""
    start = end = int(is_docstring(body[0]))
    imported: dict[str, str] = {}
    while end < len(body) and isinstance(node := body[end], ast.Import | ast.ImportFrom):
        names = dict(imports_of(node))
        used = {each.id for each in walk(body) if isinstance(each, ast.Name)}
        if not all(bindings[name] == 1 and name in used for name in names):
            break
        imported |= names
        end += 1
    return body[:start] + body[end:], imported


def _own_statements(body: list[ast.stmt]) -> list[ast.AST]:
    nested = {id(inner) for node in walk(body) if isinstance(node, FUNCTIONS) for inner in walk(node.body)}
    return [node for node in walk(body) if id(node) not in nested]
