"""The kinds of name in a normal form. A plain `ast.Name` is a local variable."""

import ast
from typing import Any

from pytest_sdd.suite.comparison.python.module import Module
from pytest_sdd.suite.comparison.python.syntax import rewritten

IMMUTABLE_TYPES = frozenset(
    {"datetime.date", "datetime.datetime", "datetime.time", "datetime.timedelta"}
    | {"decimal.Decimal", "fractions.Fraction", "pathlib.Path"}
)


class Global(ast.Name):
    """A name that is looked up in a module, or is a builtin."""

    module: Module
    imported: str | None
    """The dotted name, if the function imports it for itself."""


class Member(ast.Name):
    """A name in a class body. It is visible from outside, so it cannot be renamed as a local can."""


def outside_name(module: Module, dotted: str) -> Global:
    """Refer to something outside the suite, whatever the module calls it."""
    name = Global(dotted.rpartition(".")[2], ast.Load())
    name.module, name.imported = module, dotted
    return name


def is_local(node: ast.AST) -> bool:
    return type(node) is ast.Name


def builtin_name(node: ast.AST) -> str:
    """Give the name, if nothing in its module binds it."""
    return node.id if isinstance(node, Global) and not node.imported and node.id not in node.module.bindings else ""


def split_attributes(node: ast.AST) -> tuple[ast.AST, tuple[str, ...]]:
    """Split `a.b.c` into `a` and ("b", "c")."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return node, tuple(reversed(attributes))


def spelt(node: ast.AST) -> str:
    """Write out a normal form. `ast.unparse` does not know our kinds of name."""

    def plain(child: ast.AST) -> Any:
        return ast.Name(child.id, child.ctx) if isinstance(child, ast.Name) else rewritten(child, plain)

    return ast.unparse(ast.fix_missing_locations(plain(node)))
