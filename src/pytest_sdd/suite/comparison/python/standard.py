"""Spellings that the standard library makes equal, and that linters rewrite."""

import ast

from pytest_sdd.suite.comparison.python.suite import Suite

_ALIASES = frozendict(
    {"datetime.timezone.utc": "datetime.UTC"}
    | dict.fromkeys(
        ("builtins.IOError", "builtins.EnvironmentError", "os.error", "select.error", "socket.error"),
        "builtins.OSError",
    )
)


def usual_name(dotted: str) -> str:
    """Both names are bound to one object."""
    return _ALIASES.get(dotted, dotted)


def decimal_digits(suite: Suite, node: ast.AST) -> str | None:
    """`Decimal(1)` and `Decimal("1")` have the same digits and exponent. A float has other digits than it shows."""
    match node:
        case ast.Call(func=function, args=[ast.Constant(value=value)], keywords=[]) if type(value) in (int, str):
            target = suite.resolve(function)
            if target and target.module is None and target.name == "decimal.Decimal":
                return str(value)
    return None
