"""Makes each assertion show the witness the values that it compares."""

from __future__ import annotations

import ast
import re

from .marking import callee

PROBE = "@sdd_probe"

_OPERATORS = {ast.Eq: "equal", ast.NotEq: "unequal", ast.In: "within"}
_COMPARING = re.compile(r"assert(?!Not|_not)\w*(Equals?|_equal|In)$")
_COMPARING_CALLS = re.compile(r"assert_(called_with|called_once_with|any_call|awaited_with|awaited_once_with)$")


class Prober(ast.NodeTransformer):
    """Runs after pytest's own rewriting, so that failure messages stay as they were."""

    def visit_If(self, node: ast.If) -> ast.AST:
        # What pytest adds to explain a failure is large, and compares nothing.
        if not isinstance(node.body[-1], ast.Raise):
            return self.generic_visit(node)
        node.test = self.visit(node.test)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        method = _OPERATORS.get(type(node.ops[0]))
        return _probe(method, [node.left, *node.comparators], node) if method and len(node.ops) == 1 else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name, pair = callee(node), node.args[:2]
        if _COMPARING_CALLS.match(name):
            node.func = _probe("calls", [node.func], node)
        elif _COMPARING.match(name) and len(pair) == 2 and not any(isinstance(one, ast.Starred) for one in pair):
            shown = _probe("member" if name.endswith("In") else "pair", pair, node)
            node.args[:2] = [ast.copy_location(ast.Starred(shown, ast.Load()), node)]
        return node


def _probe(method: str, arguments: list[ast.expr], at: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(PROBE, ast.Load()), method, ast.Load())
    call = ast.Call(function, arguments, [])
    for node in (function.value, function, call):
        ast.copy_location(node, at)
    return call
