"""Finds what added code leaves behind, once set-up, tear-down and fixtures have had their turn."""

import ast
import re
from collections.abc import Iterator

from pytest_sdd.suite.comparison.python.collection import Container
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.effects import Effects
from pytest_sdd.suite.comparison.python.fixtures import Fixture, fixture_of
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, Function, replaced, walk

_SET_UP = re.compile(r"(async)?set_?up", re.IGNORECASE)
_TEAR_DOWN = re.compile(r"(async)?tear_?down", re.IGNORECASE)
_PATCHING = re.compile(r"\b(patch|MonkeyPatch|\w*mocker|freeze_time|setattr)\b")


def find_leftover(context: Context, statement: Statement, node: ast.AST, added: list[ast.AST]) -> ast.AST | None:
    """Give the line, among those added to this statement, whose effect lasts."""
    sides, owner = context.sides, statement.block.owner
    if not isinstance(node, FUNCTIONS):
        return _line_of(Effects(sides, node).lasting(added), node)
    own = set(ast.walk(node))
    scope = _with_set_up(
        sides, statement, replaced(node, body=[*node.body, *(each for each in added if each not in own)])
    )
    shared = ["cls"] if owner and not sides.is_brand_new(owner) else []
    if any(
        isinstance(each, ast.Attribute | ast.Subscript) and not isinstance(each.ctx, ast.Load) for each in walk(added)
    ):
        wide = (each for each in _fixtures(context, statement).values() if each.scope != "function")
        shared += [each.name for each in wide if not sides.is_brand_new(each.statement)]
    if any(map(Effects(sides, scope).write_of, walk(added))):
        asked = (each for name, each in _fixtures(context, statement).items() if name in statement.words)
        shared += [each.name for each in asked if Effects(sides, normal(each.statement)).gives_shared()]
    if not Effects(sides, scope, shared).lasting(added):
        return None
    return _line_of(Effects(sides, scope, shared, list(_restorers(context, statement))).lasting(added), node)


def patches_for_long(sides: Sides, statement: Statement, *, among_old_tests: bool) -> bool:
    """A fixture of a wide scope keeps its patches in place for the old tests that follow its first user."""
    fixture = fixture_of(statement)
    wide = ["session", "package", *(["module"] if among_old_tests else [])]
    if (owner := statement.block.owner) and not sides.is_brand_new(owner):
        wide.append("class")
    if fixture is None or fixture.scope not in wide:
        return False
    node = normal(statement)
    return bool(_PATCHING.search(statement.text)) or Effects(sides, node).writes_shared()


def _with_set_up(sides: Sides, statement: Statement, node: Function) -> Function:
    """Join a function to the set-up that runs before it and the tear-down that runs after."""
    members = Container(sides.new, statement.module, statement.block.owner).members
    names = (
        "setUp",
        "asyncSetUp",
        "setup_method",
        "setup_function",
        "setUpClass",
        "setup_class",
        "setup_module",
        "setUpModule",
    )
    around = [
        each[-1]
        for name in names
        for key in (name, _closing(name))
        if (each := members.get(key)) and each[-1].is_function
    ]
    before, after = (
        [line for each in around if kind.match(each.name) for line in normal(each).body]
        for kind in (_SET_UP, _TEAR_DOWN)
    )
    return replaced(
        node, body=[*before, *([] if statement in around and is_special(statement.name) else node.body), *after]
    )


def _closing(name: str) -> str:
    return name.replace("setup", "teardown").replace("setUp", "tearDown").replace("SetUp", "TearDown")


def _restorers(context: Context, statement: Statement) -> Iterator[ast.AST]:
    """Give the fixtures that run around this function, and are old or leave nothing behind themselves."""
    for name, fixture in _fixtures(context, statement).items():
        runs = (fixture.autouse or name in statement.words) and fixture.statement is not statement
        if runs and fixture.scope == "function" and "yield" in fixture.statement.words:
            node = normal(fixture.statement)
            if not context.sides.is_new(fixture.statement) or not Effects(context.sides, node).lasting([node]):
                yield node


def _fixtures(context: Context, statement: Statement) -> dict[str, Fixture]:
    suite, owner = context.sides.new, statement.block.owner
    container = Container(suite, statement.module)
    tables = context.new_fixtures.visible(Container(suite, statement.module, owner, container) if owner else container)
    return {name: fixture for table in reversed(tables) for name, fixture in table.items()}


def _line_of(node: ast.AST | None, within: ast.AST) -> ast.AST | None:
    """Give the innermost statement that holds a node."""
    holders = (
        [each for each in ast.walk(within) if isinstance(each, ast.stmt) and node in ast.walk(each)] if node else []
    )
    return holders[-1] if holders else node
