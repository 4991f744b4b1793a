"""unittest's assertions, written as the plain asserts that they stand for."""

import ast
from collections.abc import Container
from typing import Any

from pytest_sdd.suite.comparison.python import spelling
from pytest_sdd.suite.comparison.python.module import Module
from pytest_sdd.suite.comparison.python.names import outside_name, split_attributes
from pytest_sdd.suite.comparison.python.syntax import is_data, last_name, replaced, rewritten

_OPERATORS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIsNot": ast.IsNot,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
}
# How many arguments say what is expected.
_EXPECTING = {"assertRaises": 1, "assertRaisesRegex": 2}


def as_plain_asserts(node: ast.AST, module: Module, overridden: Container[str]) -> Any:
    """Each of these methods fails exactly when its plain form does, unless the class overrides it."""
    match node:
        case ast.Expr(value=ast.Call() as call) if method := _method(call, overridden):
            if not call.keywords and (test := _condition(method, call.args, module)):
                return spelling.one_assert_each(ast.copy_location(ast.Assert(test, None), node))
            node = _call_as_context(call, method) or node
    match node:
        case ast.withitem(context_expr=ast.Call(args=given, keywords=[]) as call):
            if len(given) == _EXPECTING.get(_method(call, overridden)):
                pattern = [ast.keyword("match", each) for each in given[1:]]
                return replaced(node, context_expr=ast.Call(outside_name(module, "pytest.raises"), given[:1], pattern))
    inner = (ast.stmt, ast.withitem)
    return rewritten(node, lambda each: as_plain_asserts(each, module, overridden) if isinstance(each, inner) else each)


def _method(call: ast.Call, overridden: Container[str]) -> str:
    match call.func:
        case ast.Attribute(value=ast.Name(id="self"), attr=method) if method not in overridden:
            return method
    return ""


def _call_as_context(call: ast.Call, method: str) -> ast.With | None:
    """A `with` also covers the function's look-up and its arguments, so those must be unable to raise the error."""
    count = _EXPECTING.get(method)
    if count is None or len(call.args) <= count:
        return None
    function, *given = call.args[count:]
    operands: list[ast.AST] = [function, *given, *(each.value for each in call.keywords)]
    if last_name(call.args[0]) not in ("AttributeError", "Exception", "BaseException", ""):
        operands[0] = split_attributes(function)[0]
    if not all(map(is_data, operands)):
        return None
    context = ast.withitem(ast.Call(call.func, call.args[:count], []), None)
    return ast.copy_location(ast.With([context], [ast.Expr(ast.Call(function, given, call.keywords))]), call)


def _condition(method: str, given: list[ast.expr], module: Module) -> ast.expr | None:
    match method, given:
        case "assertTrue", [value]:
            return value
        case "assertFalse", [value]:
            return spelling.negated_operator(ast.UnaryOp(ast.Not(), value))
        case "assertIsNone" | "assertIsNotNone", [value]:
            return _condition(method.removesuffix("None"), [value, ast.Constant(None)], module)
        case "assertIsInstance", [_, _]:
            return ast.Call(outside_name(module, "builtins.isinstance"), given, [])
        case _, [left, right] if method in _OPERATORS:
            return spelling.literal_on_the_right(ast.Compare(left, [_OPERATORS[method]()], [right]))
    return None
