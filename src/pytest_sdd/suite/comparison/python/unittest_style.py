"""unittest's assertions, written as the plain asserts that they stand for."""

import ast
from collections.abc import Container
from typing import Any

from pytest_sdd.suite.comparison.python import spelling
from pytest_sdd.suite.comparison.python.syntax import rewritten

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


def as_plain_asserts(node: ast.AST, overridden: Container[str]) -> Any:
    """Each of these methods fails exactly when its expression is false, unless the class overrides it."""
    match node:
        case ast.Expr(
            value=ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=method), args=given, keywords=[])
        ):
            if method not in overridden and (test := _condition(method, given)):
                return spelling.one_assert_each(ast.copy_location(ast.Assert(test, None), node))
    return rewritten(node, lambda child: as_plain_asserts(child, overridden) if isinstance(child, ast.stmt) else child)


def _condition(method: str, given: list[ast.expr]) -> ast.expr | None:
    match method, given:
        case "assertTrue", [value]:
            return value
        case "assertFalse", [value]:
            return spelling.negated_operator(ast.UnaryOp(ast.Not(), value))
        case "assertIsNone" | "assertIsNotNone", [value]:
            return _condition(method.removesuffix("None"), [value, ast.Constant(None)])
        case _, [left, right] if method in _OPERATORS:
            return spelling.literal_on_the_right(ast.Compare(left, [_OPERATORS[method]()], [right]))
    return None
