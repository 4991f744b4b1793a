"""Makes a suite file leave a mark as it enters a function, and as each assertion holds or breaks.

A site is one assertion, named `path:line`. The marks are strings, so that leaving one is a call of `set.add`.
"""

from __future__ import annotations

import ast
import re
from typing import Any, NamedTuple

MARK = "@sdd_mark"
BROKE = "@sdd_broke"
ENTERED = ">"

_ASSERTING = re.compile(r"_*assert|(raises|warns|deprecated_call|RaisesGroup)$")
_EXPECTING_AN_ERROR = re.compile(r"raises$|assertRaises|RaisesGroup$")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_PLAIN_CALLS = {"enumerate", "items", "keys", "len", "range", "reversed", "sorted", "values", "zip"}


class Site(NamedTuple):
    name: str
    optional: bool
    """Whether a passing test may well go round it, as with one arm of an `if`."""
    callee: str
    """If set, this is a plain call. It counts only where a suite function of that name asserts something."""


class Function(NamedTuple):
    name: str
    sites: list[Site]


class Marker:
    """One pass over one module."""

    def __init__(self, path: str, module: ast.Module) -> None:
        self.functions: dict[str, Function] = {}
        """By the mark that each leaves on entry."""
        self.assertions: list[ast.Try] = []
        """A block round each assertion, which stays in place when pytest rewrites what is in it."""
        self._path = path
        self._sites: list[Site] = []
        self._parameters: set[str] = set()
        self._in_test = False
        self._find_functions(module)

    def _find_functions(self, parent: ast.AST) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, _FUNCTIONS):
                self._mark_function(node)
            elif not isinstance(node, ast.expr):
                self._find_functions(node)

    def _mark_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        # A shared fixture starts in one test and ends in another, so its assertions belong to neither.
        if any(word.arg == "scope" for call in node.decorator_list for word in getattr(call, "keywords", ())):
            return
        self._sites = []
        self._parameters = {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
        self._in_test = node.name.startswith("test")
        node.body = self._block(node.body, optional=False, nested=False)
        if self._sites or self._in_test:
            entry = ENTERED + self._name(node)
            self.functions[entry] = Function(node.name, self._sites)
            position = int(ast.get_docstring(node, clean=False) is not None)
            node.body.insert(position, _mark(entry, node.body[min(position, len(node.body) - 1)]))

    def _block(self, statements: list[ast.stmt], *, optional: bool, nested: bool) -> list[ast.stmt]:
        marked = []
        for node in statements:
            marked.append(self._statement(node, optional=optional, nested=nested))
            optional = optional or _may_leave(node)
        return marked

    def _statement(self, node: Any, *, optional: bool, nested: bool) -> ast.stmt:
        if isinstance(node, ast.Assert):
            # `assert False` marks a place that must not be reached.
            return node if isinstance(node.test, ast.Constant) else self._site(node, optional)
        if _is_check(node):
            return self._site(node, optional)
        if isinstance(node, ast.Expr):
            call = node.value.value if isinstance(node.value, ast.Await) else node.value
            name = callee(call)
            if _ASSERTING.match(name):
                return self._site(node, optional)
            return self._site(node, optional, name) if name and nested and self._in_test else node
        if isinstance(node, (ast.With, ast.AsyncWith)):
            names = [callee(item.context_expr) for item in node.items]
            asserts = any(map(_ASSERTING.match, names))
            if not any(map(_EXPECTING_AN_ERROR.match, names)):
                node.body = self._block(node.body, optional=optional or asserts, nested=nested)
            return self._site(node, optional or _may_leave(node), compares=False) if asserts else node
        if isinstance(node, _LOOPS):
            self._loop(node, optional or isinstance(node, ast.While) or self._is_given(node.iter))
            return node
        for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            certain = part is node and not getattr(node, "handlers", True)  # try ... finally
            for field in ("body", "orelse", "finalbody"):
                if getattr(part, field, None):
                    block = self._block(getattr(part, field), optional=optional or not certain, nested=True)
                    setattr(part, field, block)
        return node  # type: ignore[no-any-return]

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, optional: bool) -> None:
        first = len(self._sites)
        node.body = self._block(node.body, optional=optional, nested=True)
        inside = [site for site in self._sites[first:] if not site.callee]
        if inside and not optional and all(site.optional for site in inside):
            # No one assertion in it is certain, but the loop must still go round.
            self._sites.insert(first, Site(self._name(node), False, ""))
            node.body.insert(0, _mark(self._name(node), node.body[0]))
        node.orelse = self._block(node.orelse, optional=True, nested=True)

    def _is_given(self, rows: ast.expr) -> bool:
        """Say whether a loop runs over the function's own arguments, which may rightly be empty."""
        names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(rows)}
        return bool(names & self._parameters) and names - {None} <= self._parameters | _PLAIN_CALLS

    def _site(self, node: ast.stmt, optional: bool, helper: str = "", *, compares: bool = True) -> ast.stmt:
        name = self._name(node)
        rows = None if helper else _rows_of_all(node)
        self._sites.append(Site(name, optional or (rows is not None and self._is_given(rows.iter)), helper))
        held: ast.stmt = _mark(name, node)
        if rows is not None:
            # `all` of nothing is true, so this holds only once it has had a row.
            rows.ifs.insert(0, ast.UnaryOp(ast.Not(), _mark(name, node).value, **_place(node)))
            held = ast.Pass(**_place(node))
        handler = ast.ExceptHandler(None, None, [_mark(name, node, BROKE), ast.Raise(**_place(node))], **_place(node))
        block = ast.copy_location(ast.Try([node, held], [handler], [], []), node)
        if compares and not helper:
            self.assertions.append(block)
        return block

    def _name(self, node: ast.stmt) -> str:
        return f"{self._path}:{node.lineno}"


def callee(node: ast.AST) -> str:
    """Give the last name of what a call calls, or "" for anything else."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", "") or getattr(function, "attr", "")


def _may_leave(node: ast.AST) -> bool:
    if isinstance(node, (ast.Return, ast.Continue, ast.Break)):
        return True
    if not hasattr(node, "body") and not hasattr(node, "cases"):
        return False
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.expr)):
        return False
    if isinstance(node, _LOOPS):
        return any(isinstance(inner, ast.Return) for inner in ast.walk(node))
    return any(map(_may_leave, ast.iter_child_nodes(node)))


def _is_check(node: ast.stmt) -> bool:
    """Say whether this is an assertion written by hand, as `if ...: pytest.fail()` is."""
    if not isinstance(node, ast.If) or node.orelse:
        return False
    last = node.body[-1]
    if isinstance(last, ast.Raise):
        return "AssertionError" in (getattr(last.exc, "id", ""), last.exc and callee(last.exc))
    if isinstance(last, ast.Assert):
        return isinstance(last.test, ast.Constant) and not last.test.value
    return isinstance(last, ast.Expr) and callee(last.value) == "fail"


def _rows_of_all(node: Any) -> ast.comprehension | None:
    """Find the loop of `assert all(... for ...)`, or of the same in `assertTrue`."""
    claim = node.test if isinstance(node, ast.Assert) else None
    if isinstance(node, ast.Expr) and callee(node.value) == "assertTrue":
        claim = next(iter(getattr(node.value, "args", ())), None)
    if isinstance(claim, ast.Call) and getattr(claim.func, "id", "") == "all" and len(claim.args) == 1:
        return next(iter(getattr(claim.args[0], "generators", ())), None)
    return None


def _place(at: ast.stmt) -> dict[str, Any]:
    return {"lineno": at.lineno, "end_lineno": at.lineno, "col_offset": 0, "end_col_offset": 0}


def _mark(text: str, at: ast.stmt, function: str = MARK) -> ast.Expr:
    place = _place(at)
    call = ast.Call(ast.Name(function, ast.Load(), **place), [ast.Constant(text, **place)], [], **place)
    return ast.Expr(call, **place)
