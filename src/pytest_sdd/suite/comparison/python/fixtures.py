"""Which fixtures a test gets."""

import ast
from typing import NamedTuple

from pytest_sdd.suite.comparison.python.collection import Container, Test, is_fixture
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.rows import columns_of
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    FUNCTIONS,
    decorators_of,
    keyword,
    last_name,
    parameters,
    strings_in,
)

_REQUESTS = ("usefixtures", "getfixturevalue", "lazy_fixture", "lf")


class Fixture(NamedTuple):
    name: str
    statement: Statement
    autouse: bool
    scope: str


Table = dict[str, Fixture]
Closure = dict[str, list[Fixture] | None]
"""Each name that a test needs, with the suite's fixtures that run for it. A plugin's has none, and a parameter None."""


def fixture_of(statement: Statement, bound_as: str = "") -> Fixture | None:
    if not isinstance(statement.node, FUNCTIONS) or not is_fixture(statement):
        return None
    calls = [each for each in statement.node.decorator_list if isinstance(each, ast.Call)]
    for call in list(calls):
        calls += _aliased(statement.module, call.func)
    calls += [call for each in statement.node.decorator_list for call in _aliased(statement.module, each)]
    options = {name: value for call in calls for name in ("name", "autouse", "scope") if (value := keyword(call, name))}
    spread = any(each.arg is None for call in calls for each in call.keywords)
    autouse = spread or ("autouse" in options and ast.unparse(options["autouse"]) != "False")
    name = "".join(strings_in(options["name"])) if "name" in options else bound_as or statement.name
    if "name" in options and not isinstance(options["name"], ast.Constant):
        autouse = True  # It could stand in for any fixture, so it counts for every test.
    scope = "".join(strings_in(options["scope"])) or "session" if "scope" in options else "function"
    return Fixture(name, statement, autouse, scope)


def requested_by(statement: Statement) -> list[str]:
    """List the fixtures that a function, a class's decorators or a `pytestmark` may ask for."""
    node = statement.node
    names = [each.arg for each in parameters(node.args)] if isinstance(node, FUNCTIONS) else []
    if any(word in statement.text for word in _REQUESTS):
        searched = node.decorator_list if isinstance(node, ast.ClassDef) else [node]
        calls = [each for part in searched for each in ast.walk(part) if isinstance(each, ast.Call)]
        for call in (each for each in calls if last_name(each) in _REQUESTS):
            # A name that is computed most likely comes from a string nearby.
            names += strings_in(call) or strings_in(node)
    return names


class Fixtures:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._tables: dict[str, Table] = {}
        self._visible: dict[str, list[Table]] = {}

    def in_module(self, path: str) -> Table:
        if path not in self._tables:
            self._tables[path] = self._table(self._suite.module(path).bindings if self._suite.holds(path) else {})
        return self._tables[path]

    def visible(self, container: Container) -> list[Table]:
        """Give the tables in which a name is looked up, nearest first."""
        if container.id not in self._visible:
            own = [self._table(each.members) for each in container.nesting[:-1]]
            paths = (container.module.path, *self._suite.conftests(container.module.path))
            self._visible[container.id] = own + [self.in_module(path) for path in paths if "__init__" not in path]
        return self._visible[container.id]

    def closure(self, test: Test) -> Closure:
        tables = self.visible(test.container)
        pending = requested_by(test.function)
        pending += [name for table in tables for name, fixture in table.items() if fixture.autouse]
        for container in test.container.nesting:
            marks = (*container.classes, *container.members.get("pytestmark", ()))
            pending += [name for statement in marks for name in statement_requests(statement)]
        closure: Closure = dict.fromkeys(_columns(test.function))
        while pending:
            if (name := pending.pop()) not in closure:
                closure[name] = stack = []
                for fixture in (table[name] for table in tables if name in table):
                    stack.append(fixture)
                    pending += (requests := requested_by(fixture.statement))
                    if name not in requests:
                        break
        return closure

    def _table(self, bindings: dict[str, list[Statement]]) -> Table:
        table = {}
        for name, statements in bindings.items():
            last = statements[-1]
            for statement in self._imported(last, name) if last.imported else [last]:
                if fixture := fixture_of(statement, name):
                    table[fixture.name] = fixture
        return table

    def _imported(self, statement: Statement, name: str) -> list[Statement]:
        target = self._suite.lookup(statement.module, name)
        return [] if target.attributes or statement.is_lazy else target.statements[-1:]


def statement_requests(statement: Statement) -> list[str]:
    decorated = not statement.is_class or decorators_of(statement.node)
    return requested_by(statement) if decorated else []


def _columns(function: Statement) -> list[str]:
    calls = (each for each in decorators_of(function.node) if isinstance(each, ast.Call))
    direct = (call for call in calls if last_name(call) == "parametrize" and not keyword(call, "indirect"))
    return [name for call in direct for name in columns_of(call) or ()]


def _aliased(module: Module, decorator: ast.expr) -> list[ast.Call]:
    statements = module.bindings.get(decorator.id, ()) if isinstance(decorator, ast.Name) else ()
    return [value for each in statements if isinstance(value := getattr(each.node, "value", None), ast.Call)]
