"""Whether code comes to use some part of pytest, itself or through the suite's own definitions."""

import ast
import re
from collections.abc import Callable, Iterable

from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import imports_of, last_name, walk

_STOPPING = "skip|xfail|importorskip|skipTest|SkipTest|Skipped|add_marker|applymarker"
_STOP = re.compile(
    rf"(?!pytest\.mark\.|unittest\.skip$)(_?pytest|unittest|\?)\.(.*\.)?({_STOPPING})(\..*)?"
    r"|(pytest|sys|builtins)\.exit|os\._exit|builtins\.quit"
)
_FIXTURE = re.compile(r"_?pytest\w*\.(.*\.)?(yield_)?fixture")


def find_stop(suite: Suite, nodes: Iterable[ast.AST]) -> ast.AST | None:
    """Find a skip, an expected failure or an exit."""
    return _find(suite, nodes, _STOP.fullmatch)


def find_fixture_making(suite: Suite, nodes: Iterable[ast.AST]) -> ast.AST | None:
    return _find(suite, nodes, _FIXTURE.fullmatch)


def _find(suite: Suite, nodes: Iterable[ast.AST], is_sought: Callable[[str], object]) -> ast.AST | None:
    seen: set[Statement] = set()

    def reaches(node: ast.AST) -> bool:
        match node:
            case ast.Import() | ast.ImportFrom():
                return any(is_sought(dotted) for _, dotted in imports_of(node))
            case ast.Raise(exc=ast.expr() as error) if last_name(error) == "SystemExit":
                return bool(is_sought("sys.exit"))
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name)), *_]):
                return bool(is_sought(f"?.{name}"))
        if (target := suite.resolve(node)) is None:
            return isinstance(node, ast.Attribute) and bool(is_sought(f"?.{node.attr}"))
        if target.module is None:
            return bool(is_sought(target.name))
        if target.attributes and is_sought(f"?.{target.attributes[-1]}"):
            return True
        definitions = [each for each in target.statements if each not in seen and not each.is_class]
        seen.update(definitions)
        return any(map(reaches, walk(map(normal, definitions))))

    return next(filter(reaches, nodes), None)
