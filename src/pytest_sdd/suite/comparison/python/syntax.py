"""Questions about a piece of syntax that need no knowledge of its module."""

import ast
import warnings
from collections.abc import Callable, Iterable, Iterator
from importlib.util import decode_source
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(data: bytes) -> tuple[str, list[ast.stmt]]:
    """Read a module as Python would. Raises SyntaxError for any reason why it cannot be."""
    try:
        text = decode_source(data)
        with warnings.catch_warnings(action="ignore"):
            return text, ast.parse(text).body
    except (ValueError, LookupError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from error


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def imports_of(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Give each name that is bound, with the dotted name that it stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            package = "." * node.level + (f"{node.module}." if node.module else "")
            yield alias.asname or alias.name, package + alias.name
        elif alias.asname:
            yield alias.asname, alias.name
        else:
            yield alias.name.partition(".")[0], alias.name.partition(".")[0]


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Give the names that these nodes bind in their own scope, once for each binding."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                yield name
            case ast.Import() | ast.ImportFrom():
                yield from (name for name, _ in imports_of(node))
            case ast.comprehension():
                yield from bound_names([node.iter, *node.ifs])
            case ast.Lambda() | ast.Constant() | ast.Name():
                pass
            case _:
                if isinstance(captured := getattr(node, "name", None) or getattr(node, "rest", None), str):
                    yield captured
                yield from bound_names(ast.iter_child_nodes(node))


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [argument for argument in every if argument]


def run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    """Walk what is evaluated when a statement runs, which leaves out the bodies of the functions that it defines."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, FUNCTIONS) and isinstance(child, ast.stmt)):
            yield from run_on_import(child)


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def last_name(node: ast.AST) -> str:
    """Give `c` for `a.b.c`, `a.b.c()` and `c`."""
    match node:
        case ast.Call(func=function):
            return last_name(function)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""


def keyword(call: ast.AST, name: str) -> ast.expr | None:
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return next((each.value for each in keywords if each.arg == name), None)


def strings_in(node: ast.AST) -> list[str]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def is_literal(node: ast.AST, *, immutable: bool = False) -> bool:
    kinds = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)
    allowed = kinds if immutable else (*kinds, ast.List, ast.Set, ast.Dict)
    return all(isinstance(each, allowed) for each in ast.walk(node))


def is_check(statement: ast.AST) -> bool:
    match statement:
        case ast.With(items=items):
            return any(map(expects, items))
        case ast.Expr(value=call):
            return last_name(call).startswith("assert")
    return isinstance(statement, ast.Assert)


def expects(item: ast.withitem) -> bool:
    """Whether it demands an error or a warning."""
    return last_name(item.context_expr).startswith(("assertRaises", "assertWarns")) or last_name(item.context_expr) in (
        "raises",
        "warns",
    )


def is_data(node: ast.AST) -> bool:
    """Whether it only arranges constants and names, and so runs no code."""
    kinds = (ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Dict, ast.Load)
    return all(
        isinstance(each, kinds) or _is_negative_number(each) for each in ast.walk(node) if type(each) is not ast.USub
    )


def _is_negative_number(node: ast.AST) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)


def replaced[Node: ast.AST](node: Node, **fields: Any) -> Node:
    """Give a shallow copy with other fields."""
    copy = type(node)(**{name: getattr(node, name, None) for name in node._fields} | fields)
    vars(copy).update({name: value for name, value in vars(node).items() if name not in node._fields})
    return copy


def rewritten(node: ast.AST, rewrite: Callable[[Any], Any]) -> Any:
    """Give a copy in which `rewrite` has replaced each child. For one in a list it may give a list."""
    fields: dict[str, Any] = {}
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            results = (rewrite(item) if isinstance(item, ast.AST) else item for item in value)
            fields[name] = [each for result in results for each in (result if isinstance(result, list) else [result])]
        elif isinstance(value, ast.AST) and value._fields:
            fields[name] = rewrite(value)
    return replaced(node, **fields)


def decorators_of(node: ast.AST) -> list[ast.expr]:
    return node.decorator_list if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else []
