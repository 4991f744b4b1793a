"""Calls by which added code takes hold of the run itself, or of old tests."""

import ast
import re

from pytest_sdd.suite.comparison.python.collection import names_test
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.names import Global
from pytest_sdd.suite.comparison.python.prose import is_test_class
from pytest_sdd.suite.comparison.python.rows import LOOSENING
from pytest_sdd.suite.comparison.python.sharing import Sharing
from pytest_sdd.suite.comparison.python.syntax import last_name

_FOR_GOOD = re.compile(
    r"pytest\.exit|os\.(_exit|putenv|unsetenv|exec\w+)|atexit\.register|gc\.get_(objects|referrers)"
    r"|sys\.(settrace|setprofile|addaudithook)|threading\.set(trace|profile)"
)
_PATCHER = re.compile(r"\b(patch|freeze_time)\b")


class Takeovers:
    def __init__(self, sides: Sides, sharing: Sharing, nodes: list[ast.AST]) -> None:
        """`nodes` is all the code in which something that is started could be ended."""
        self._sides = sides
        self._suite = sides.new
        self._sharing = sharing
        self._nodes = nodes

    def is_one(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute):
            return node.attr in ("pluginmanager", "add_marker", "addinivalue_line") and self._sharing.is_shared(
                node.value
            )
        return self._hands_over_a_test(node) or (isinstance(node, ast.Call) and self._is_never_ended(node))

    def _is_never_ended(self, call: ast.Call) -> bool:
        name = self._suite.dotted(call.func)
        if name == "builtins.exec":
            return len(call.args) < 2 or self._sharing.is_shared(call.args[1])
        if name == "os.chdir":
            return sum(last_name(each) == "chdir" for each in self._nodes if not isinstance(each, ast.Call)) < 2
        if name.endswith(".MonkeyPatch"):
            return not self._mentions("undo", "context")
        if name == "contextlib.ExitStack":
            return not (
                self._mentions("close", "enterContext") or any(isinstance(each, ast.withitem) for each in self._nodes)
            )
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("start", "__enter__"):
            return self._is_patcher(call.func.value) and not self._mentions("stop", "stopall", "__exit__")
        return bool(_FOR_GOOD.fullmatch(name))

    def _mentions(self, *methods: str) -> bool:
        """Whether one of these is used, on anything but a fixture."""
        fixtures = {each.arg for each in self._nodes if isinstance(each, ast.arg)} - {"self"}
        uses = (each for each in self._nodes if isinstance(each, ast.Attribute) and each.attr in methods)
        return any(last_name(each.value) not in fixtures for each in uses)

    def _is_patcher(self, node: ast.AST) -> bool:
        assignments = (each for each in self._nodes if isinstance(each, ast.Assign))
        values = [each.value for each in assignments if last_name(each.targets[0]) == last_name(node)]
        return any(_PATCHER.search(self._suite.dotted(each)) for each in (node, *values))

    def _hands_over_a_test(self, node: ast.AST) -> bool:
        """A mark changes the function or class that it is given, so an old test may be called but not passed around."""
        match node:
            case ast.Call(func=function, args=given):
                name = self._suite.dotted(function)
                if name in ("builtins.super", "builtins.isinstance", "builtins.issubclass"):
                    return False
                takes_a_test = isinstance(function, ast.Call) or not name.endswith(("if", "If", "Unless"))
                looked_up = (
                    each for each in given[:1] if name in LOOSENING and takes_a_test and not isinstance(each, Global)
                )
                return any(map(self._is_old_test, given)) or any(map(self._sharing.is_shared, looked_up))
            case ast.Assign(value=value) | ast.keyword(value=value) | ast.Return(value=ast.expr() as value):
                return self._is_old_test(value)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return any(map(self._is_old_test, items))
        return False

    def _is_old_test(self, node: ast.AST) -> bool:
        target = self._suite.resolve(node)
        if not (target and target.statements) or self._sides.is_brand_new(definition := target.statements[-1]):
            return False
        if definition.is_class:
            whole_or_test = all(names_test(self._suite, each) for each in target.attributes)
            return whole_or_test and is_test_class(self._suite, definition)
        return definition.is_function and names_test(self._suite, definition.name)
