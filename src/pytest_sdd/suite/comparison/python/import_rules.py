"""Rules for new statements that run when their module is imported."""

import ast
import re
import sys

from pytest_sdd.suite.comparison.python.collection import may_name_tests
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.names import Global, spelt, split_attributes
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import is_docstring, strings_in, walk
from pytest_sdd.suite.comparison.text import file_name, read_text

_DECLARATION = re.compile(r"\w+\.(addinivalue_line\('markers'|addoption\('--(?!.*dest=))")
_LEAVES_NOTHING = (
    "pytest.importorskip",
    "pytest.skip",
    "pytest.register_assert_rewrite",
    "typing.",
    "typing_extensions.",
    "logging.getLogger",
)
_PATH_BUILDING = ("builtins.__file__", "builtins.str", "os", "pathlib")


def declaring_hook(statement: Statement) -> bool:
    """A hook that only declares markers or options, or adds to the header, selects and skips nothing."""
    match statement.node:
        case ast.FunctionDef(name="pytest_report_header", decorator_list=[], body=body):
            lines_only = all(is_docstring(each) or isinstance(each, ast.Return) for each in body)
            return lines_only and is_plain(normal(statement))
        case ast.FunctionDef(name="pytest_configure" | "pytest_addoption", decorator_list=[], body=body) as hook:
            calls = [node for node in ast.walk(hook) if isinstance(node, ast.Call | ast.NamedExpr)]
            lines = [
                ast.unparse(each)
                for each in body
                if not isinstance(getattr(each, "value", None), ast.Constant) or not isinstance(each, ast.Expr)
            ]
            return len(calls) == len(lines) and all(map(_DECLARATION.match, lines))
    return False


def usual_import_path(suite: Suite, statement: Statement) -> bool:
    """The project's own folder on `sys.path` finds what was found anyway. A file that hides another is judged apart."""
    match normal(statement) if statement.is_effect and all(map(_asks_the_path, normal_guards(statement))) else None:
        case ast.Expr(value=ast.Call(func=function, args=[*_, folder])) if suite.dotted(function) in (
            "sys.path.insert",
            "sys.path.append",
        ):
            parts = [folder]
            for target in (suite.resolve(node) for node in walk(parts) if isinstance(node, Global)):
                if target and target.value and len(parts) < 10:
                    parts.append(target.value)
                elif not (target and target.module is None and target.name.startswith(_PATH_BUILDING)):
                    return False
            return {name for part in parts for text in strings_in(part) for name in text.split("/")} <= {
                "",
                ".",
                "..",
                "src",
            }
    return False


def _asks_the_path(test: ast.expr) -> bool:
    return spelt(test).endswith(" not in sys.path") and is_plain(test)


def repeated_statement(sides: Sides, statement: Statement) -> bool:
    """Another of the old modules does the very same when it is imported."""
    old, origin = sides.old, sides.origin(statement.module.path)
    holders = (path for path in old.paths if path != origin and statement.text in read_text(old.tree, path))
    return any(sides.same_statement(each, statement) for path in holders for each in old.module(path).block.effects)


def find_call_for_effect(sides: Sides, statement: Statement, on_import: list[ast.AST]) -> ast.AST | None:
    """A call whose result is dropped, or never used, is there for what it does to something."""
    suite = sides.new
    dropped: list[ast.expr] = [each.value for each in on_import if isinstance(each, ast.Expr)]
    assigned = [each.value for each in on_import if isinstance(each, ast.Assign) and not is_plain(each.value)]
    if assigned and not (statement.block.owner or _is_used(suite, statement)):
        dropped += assigned
    for value in dropped:
        if suite.dotted(value).startswith(_LEAVES_NOTHING) or _is_on_a_new_object(sides, value):
            continue
        if not (Observers(suite, statement.module).only_looks(value) or repeated_statement(sides, statement)):
            return value
    return None


def _is_on_a_new_object(sides: Sides, value: ast.expr) -> bool:
    """As in `cli.add_command(...)`, where `cli` is new too and no other name for something old."""
    if not (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute)):
        return False
    target = sides.new.resolve(split_attributes(value.func)[0])
    if target is None or not target.statements or not sides.is_brand_new(target.statements[0]):
        return False
    return target.value is None or sides.new.resolve(target.value) is None


def _is_used(suite: Suite, statement: Statement) -> bool:
    names = [name for name in statement.names if name != "_"]
    if any(is_special(name) or may_name_tests(suite, name) for name in names) or (names and statement.is_mentioned):
        return True
    return bool(names) and suite.is_taken_elsewhere(statement)


def is_imported_for_its_effect(suite: Suite, statement: Statement) -> bool:
    """Nothing uses it. In a conftest, or with a `noqa`, it is there to bring a fixture or to run code."""
    if not statement.imported or statement.imported.partition(".")[0] in (*sys.stdlib_module_names, "pytest"):
        return False
    if statement.is_mentioned or suite.lookup(statement.module, statement.name).statements:
        return False
    line = statement.module.text.split("\n")[statement.node.lineno - 1]
    meant = file_name(statement.module.path) == "conftest.py" or "noqa" in line
    return meant and not statement.guards and not suite.is_taken_elsewhere(statement)


def loads_new_source_unused(sides: Sides, statement: Statement) -> bool:
    """A source module that the change adds, and that is imported only to be run."""
    path = sides.new.find(statement.imported, statement.module.path) if statement.imported else None
    is_new_source = path is not None and path not in sides.old.tree and not sides.new.holds(path)
    return is_new_source and not statement.is_mentioned and not sides.new.is_taken_elsewhere(statement)
