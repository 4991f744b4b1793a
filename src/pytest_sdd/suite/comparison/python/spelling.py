"""Rules that give one form to code that means the same. Each takes a node whose children are normal already."""

import ast
import re
import string
from collections.abc import Callable
from typing import Any

from pytest_sdd.suite.comparison.python.names import builtin_name
from pytest_sdd.suite.comparison.python.syntax import is_literal, last_name, replaced

_FORMATTING = frozenset({"repr", "str", "len", "type", "sorted", "list", "format", "join", "decode", "getvalue"})
# How many arguments each of unittest's assertions takes before its message.
_ONE_OPERAND = re.compile(r"assert(True|False|Is(Not)?None)")
_TWO_OPERANDS = re.compile(
    r"assert(Not)?(Is(Not)?|In|IsInstance|Less|Greater|Regex"
    r"|(Less|Greater|MultiLine|Sequence|List|Tuple|Set|Dict|Count)?Equal)"
)


def is_plain(node: ast.AST) -> bool:
    """Whether an expression can do no more than look things up and format them."""
    for each in ast.walk(node):
        if isinstance(each, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            return False
        if isinstance(each, ast.Call):
            named = last_name(each) if isinstance(each.func, ast.Attribute) else builtin_name(each.func)
            if named not in _FORMATTING or (each.keywords and named == "sorted"):
                return False
    return True


def does_nothing(node: ast.stmt) -> bool:
    """`pass` does nothing, and `__tracebackhide__` and `self.maxDiff` only shape a failure's report."""
    match node:
        case ast.Pass() | ast.Assign(targets=[ast.Name(id="__tracebackhide__")], value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr="maxDiff")], value=ast.Constant()):
            return True
    return False


def without_failure_message(node: ast.AST) -> ast.AST:
    """A message is only shown once the assertion has failed. One that calls something could still skip the test."""
    match node:
        case ast.Assert(msg=ast.expr() as message) if is_plain(message):
            return replaced(node, msg=None)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=method), args=given, keywords=named):
            count = 1 if _ONE_OPERAND.fullmatch(method) else 2 if _TWO_OPERANDS.fullmatch(method) else None
            if count and not any(isinstance(each, ast.Starred) for each in given):
                # unittest evaluates its message first, so this one may not call anything.
                extra = [*given[count:], *(each.value for each in named)]
                calls = any(isinstance(n, ast.Call) and last_name(n) != "format" for e in extra for n in ast.walk(e))
                if all(each.arg == "msg" for each in named) and all(map(is_plain, extra)) and not calls:
                    return replaced(node, args=given[:count], keywords=[])
    return node


def one_assert_each(node: ast.Assert) -> list[ast.Assert]:
    """`assert a and b` demands what two asserts do. So do `(a, b) == (1, 2)`, and `a == b == c` if `b` is no call."""
    match node.test:
        case ast.Compare(left=ast.Tuple(elts=[_, *_] as got), ops=[ast.Eq()], comparators=[ast.Tuple(elts=wanted)]):
            plain = all(isinstance(each, ast.Attribute | ast.Name) and is_plain(each) for each in got)
            if plain and len(got) == len(wanted) and all(map(is_literal, wanted)):
                return [replaced(node, test=ast.Compare(a, [ast.Eq()], [b])) for a, b in zip(got, wanted, strict=True)]
        case ast.Compare(left=left, ops=[_, _, *_] as operators, comparators=rest):
            if not any(
                isinstance(each, ast.Call | ast.NamedExpr | ast.Await) for side in rest[:-1] for each in ast.walk(side)
            ):
                links = zip([left, *rest], operators, rest, strict=False)
                return [replaced(node, test=literal_on_the_right(ast.Compare(a, [op], [b]))) for a, op, b in links]
    if isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And):
        return [each for value in node.test.values for each in one_assert_each(replaced(node, test=value))]
    return [node]


def implicit_object_base(node: ast.ClassDef) -> ast.ClassDef:
    """Every class derives from `object`."""
    return replaced(node, bases=[]) if [builtin_name(base) for base in node.bases] == ["object"] else node


def bare_super(node: ast.AST, owner: str) -> ast.AST:
    """In a method of `A`, `super()` is `super(A, self)`."""
    match node:
        case ast.Call(func=function, args=[ast.Name(id=name), ast.Name(id="self" | "cls")]):
            if name == owner and builtin_name(function) == "super":
                return replaced(node, args=[])
    return node


def literal_on_the_right(node: ast.Compare) -> ast.expr:
    """Equality is symmetric, and a literal has no effect whose order could matter."""
    match node:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()], comparators=[right]):
            if is_literal(left) and not is_literal(right):
                return replaced(node, left=right, comparators=[left])
    return node


def negated_operator(node: ast.UnaryOp) -> ast.expr:
    """The language defines `a not in b` as `not a in b`, and likewise `is not`."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=ast.Compare(ops=[ast.In() | ast.Is() as operator]) as comparison):
            return replaced(comparison, ops=[ast.NotIn() if isinstance(operator, ast.In) else ast.IsNot()])
    return node


def one_with_statement(node: ast.With) -> ast.With:
    """The language defines `with a, b:` as one `with` inside another."""
    match node.body:
        case [ast.With() as inner]:
            return replaced(node, items=node.items + inner.items, body=inner.body)
    return node


def display_for_constructor(node: ast.expr) -> ast.expr:
    """`dict(a=1)`, `list()`, `tuple()` and `set([1])` build what their displays do."""
    if not isinstance(node, ast.Call):
        return node
    match builtin_name(node.func), node.args, node.keywords:
        case "dict", [], named if all(each.arg for each in named):
            return ast.Dict([ast.Constant(each.arg) for each in named], [each.value for each in named])
        case "list", [], []:
            return ast.List([], ast.Load())
        case "tuple", [], []:
            return ast.Tuple([], ast.Load())
        case "set", [ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items)], []:
            return ast.Set(items)
    return node


def usual_encoding(node: ast.expr) -> ast.expr:
    """A test that reads or writes a file may say that it means UTF-8."""
    if not isinstance(node, ast.Call):
        return node
    if builtin_name(node.func) != "open" and getattr(node.func, "attr", "") not in ("read_text", "write_text"):
        return node
    rest = [
        each
        for each in node.keywords
        if each.arg != "encoding" or getattr(each.value, "value", "") not in ("utf-8", "utf8")
    ]
    return replaced(node, keywords=rest)


def tuple_for_membership(node: ast.expr) -> ast.expr:
    """A list, a set and a tuple of the same constants have the same members."""
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.List(elts=items) | ast.Set(elts=items)]):
            if all(isinstance(each, ast.Constant) for each in items):
                return replaced(node, comparators=[ast.Tuple(items, ast.Load())])
    return node


def f_string_for_format(node: ast.expr) -> ast.expr:
    """`"{}".format(a)` gives the text that `f"{a}"` does, if each argument is used once and in order."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(template)), attr="format")):
            given = [(str(index), each) for index, each in enumerate(node.args)]
            given += [(each.arg or "**", each.value) for each in node.keywords]
            try:
                pieces = list(string.Formatter().parse(template))
            except ValueError:
                return node
            fields = [name for _, name, _, _ in pieces if name is not None]
            wanted = fields if any(fields) else [str(index) for index in range(len(fields))]
            if wanted == [name for name, _ in given] and not any("{" in (spec or "") for _, _, spec, _ in pieces):
                return _f_string(pieces, [value for _, value in given]) or node
    return node


def f_string_for_percent(node: ast.BinOp) -> ast.expr:
    """`"%s %r" % (a, b)` gives the text that `f"{a} {b!r}"` does."""
    match node:
        case ast.BinOp(left=ast.Constant(value=str(template)), op=ast.Mod(), right=ast.Tuple(elts=values)):
            *pairs, end = re.split(r"%([sr])", template)
            if template.count("%") == len(pairs) // 2 == len(values):
                pieces = [(text, "", "", kind) for text, kind in zip(pairs[::2], pairs[1::2], strict=True)]
                return _f_string([*pieces, (end, None, None, None)], values) or node
    return node


def plain_f_string(node: ast.JoinedStr) -> ast.expr:
    """Adjacent text is one text, `!s` is what formatting does anyway, and with no fields it is a plain string."""
    parts: list[ast.expr] = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            parts.append(
                replaced(part, conversion=-1) if part.conversion == ord("s") and not part.format_spec else part
            )
        elif isinstance(part, ast.Constant) and parts and isinstance(last := parts[-1], ast.Constant):
            parts[-1] = ast.Constant(f"{last.value!s}{part.value!s}")
        elif not (isinstance(part, ast.Constant) and part.value == ""):
            parts.append(part)
    if not any(isinstance(part, ast.FormattedValue) for part in parts):
        return parts[0] if parts else ast.Constant("")
    return replaced(node, values=parts)


def _f_string(pieces: list[Any], values: list[ast.expr]) -> ast.expr | None:
    if any(isinstance(value, ast.Starred) for value in values):
        return None
    parts: list[ast.expr] = []
    rest = iter(values)
    for text, name, spec, conversion in pieces:
        parts.append(ast.Constant(text))
        if name is not None:
            parts.append(
                ast.FormattedValue(next(rest), ord(conversion or "\0") or -1, ast.Constant(spec) if spec else None)
            )
    return plain_f_string(ast.JoinedStr(parts))


RULES: dict[type[ast.AST], tuple[Callable[[Any], ast.AST], ...]] = {
    ast.BinOp: (f_string_for_percent,),
    ast.Call: (display_for_constructor, usual_encoding, f_string_for_format),
    ast.Compare: (literal_on_the_right, tuple_for_membership),
    ast.JoinedStr: (plain_f_string,),
    ast.UnaryOp: (negated_operator,),
    ast.With: (one_with_statement,),
}
