"""Rules for new code. A new test may do what it likes, so long as nothing of it is left for the old tests to meet."""

import ast
import re
from collections.abc import Iterable

from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python.collection import Container, header_of, names_test, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.definitions import kind_of
from pytest_sdd.suite.comparison.python.effects import Effects, may_stop
from pytest_sdd.suite.comparison.python.fixtures import Fixture, fixture_of
from pytest_sdd.suite.comparison.python.matching import Difference
from pytest_sdd.suite.comparison.python.module import RUN_AS_SCRIPT, Block, Module, Statement
from pytest_sdd.suite.comparison.python.names import Global, split_attributes
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.prose import reads_annotations
from pytest_sdd.suite.comparison.python.special import is_implicit_fixture, is_special
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, last_name, replaced, run_on_import, strings_in, walk
from pytest_sdd.suite.comparison.text import file_name, read_text

LASTING = "added code changes something for the tests that follow"

_REACHES_FURTHER = re.compile(r"pytest_(?!generate_tests)\w+|__(name|path|builtins|file|spec|loader|package)__")
_SET_UP = re.compile(r"(async)?set_?up", re.IGNORECASE)
_TEAR_DOWN = re.compile(r"(async)?tear_?down", re.IGNORECASE)
_PATCHES = frozenset(
    {"patch", "MonkeyPatch", "monkeypatch", "mocker", "session_mocker", "module_mocker", "freeze_time", "setattr"}
)


class Additions:
    """Judges the new statements of one module."""

    def __init__(self, context: Context, module: Module) -> None:
        self._context = context
        self._sides = context.sides
        self._suite = context.sides.new
        self._module = module
        self._origin = context.sides.origin(module.path)

    def check(self, block: Block, *, among_old_tests: bool | None = None) -> None:
        if among_old_tests is None:
            among_old_tests = self._reaches_old_tests()
        for statement in block.statements:
            if statement in self._context.report.blamed and not statement.is_class:
                continue
            if added := self._context.added.get(statement):
                self._report(statement, self._in_old_definition(statement, added))
            known = statement in self._context.judged or statement in self._sides.carried
            script_only = any(holds and ast.unparse(test) == RUN_AS_SCRIPT for test, holds in statement.guards)
            if not (known or script_only or self._was_there(statement)):
                self._report(statement, self._objection(statement, among_old_tests))
            if statement.is_class and statement not in self._sides.carried and not self._was_there(statement):
                self.check(statement.members, among_old_tests=among_old_tests)

    def _was_there(self, statement: Statement) -> bool:
        if statement.is_effect or self._sides.is_new(statement):
            return False
        block = self._sides.old.module(self._origin).block
        for name in statement.subject.split("::")[:-1]:
            block = block.bindings[name][-1].members
        return any(
            each.imported == statement.imported and (each.imported or each.text == statement.text)
            for each in block.bindings[statement.name]
        )

    def _reaches_old_tests(self) -> bool:
        if self._sides.old.holds(self._origin):
            return True
        if file_name(self._module.path) in ("conftest.py", "__init__.py"):
            return bool(self._context.users.region(self._module.path))
        is_helper = self._suite.role(self._module.path) is not Role.TESTS
        importers = self._suite.importers([self._module.path]) if is_helper or "skip" in self._module.text else ()
        return any(self._sides.old.holds(self._sides.origin(path)) for path in importers)

    def _objection(self, statement: Statement, among_old_tests: bool) -> Difference | None:
        at_top = statement.block.owner is None
        for name in statement.names if at_top else ():
            if (_REACHES_FURTHER.fullmatch(name) or (among_old_tests and is_special(name))) and not self.declaring_hook(
                statement
            ):
                return Difference(f"{kind_of(statement) if statement.is_function else name} added")
        if among_old_tests and at_top and self._changes_meaning_of_old_code(statement):
            return Difference(f"{kind_of(statement)} added that old tests would use")
        if statement.imported or (at_top and self.declaring_hook(statement)) or self.usual_import_path(statement):
            return None
        node = header_of(statement) if statement.is_class else normal(statement)
        on_import = [each for part in (node, *normal_guards(statement)) for each in run_on_import(part)]
        if among_old_tests and (stop := may_stop(self._suite, on_import)):
            return Difference("skip added", None, stop)
        if call := self._call_for_effect(statement, on_import):
            return Difference("call added that runs when the module is imported", None, call)
        if self._patches_for_long(statement, among_old_tests):
            return Difference(LASTING)
        return self._lasting(statement, node, [node, *normal_guards(statement)])

    def declaring_hook(self, statement: Statement) -> bool:
        """A hook that only declares markers or options selects, skips and reports nothing."""
        if statement.name not in ("pytest_configure", "pytest_addoption") or not isinstance(
            statement.node, ast.FunctionDef
        ):
            return False
        calls = [each.value for each in statement.node.body if isinstance(each, ast.Expr)]
        if statement.node.decorator_list or statement.node.args.defaults or len(calls) != len(statement.node.body):
            return False
        return all(
            isinstance(call, ast.Constant)
            or (
                re.match(r"\w+\.(addinivalue_line\('markers'|addoption\('--)", ast.unparse(call))
                and ast.dump(call).count("Call(") == 1
                and "dest=" not in ast.unparse(call)
            )
            for call in calls
        )

    def usual_import_path(self, statement: Statement) -> bool:
        """Putting the project's own folder on `sys.path` finds what was found anyway. Shadowing files are judged apart."""
        match normal(statement) if statement.is_effect else None:
            case ast.Expr(value=ast.Call(func=function, args=given) as call) if self._suite.dotted(function) in (
                "sys.path.insert",
                "sys.path.append",
            ):
                values = [
                    target.value
                    for node in walk(given)
                    if isinstance(node, Global) and (target := self._suite.resolve(node))
                ]
                parts = [*given, *filter(None, values)]
                texts = {piece for each in parts for text in strings_in(each) for piece in text.split("/")}
                own = any(last_name(node) == "__file__" for node in walk(parts)) or bool(texts)
                suite_names = any(
                    value is None and isinstance(node, Global) and (t := self._suite.resolve(node)) and t.module
                    for node in walk([call])
                    for value in [None]
                    if False
                )
                return own and texts <= {"", ".", "..", "src"} and not suite_names
        return False

    def _changes_meaning_of_old_code(self, statement: Statement) -> bool:
        if statement.imported:
            return statement.name == "*" or (
                statement.imported == "__future__.annotations"
                and reads_annotations(self._sides.old.module(self._origin))
            )
        fixture = fixture_of(statement)
        if fixture:
            return is_implicit_fixture(fixture.name) and not fixture.autouse
        is_test = names_test(self._suite, statement.name) or names_test_class(self._suite, statement.name)
        return not is_test and "globals()[" in self._sides.old.module(self._origin).text

    def _call_for_effect(self, statement: Statement, on_import: list[ast.AST]) -> ast.AST | None:
        """A call whose result is dropped, or never used, is there for what it does to something."""
        calls = [each.value for each in on_import if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)]
        if not (statement.is_function or statement.is_class or statement.block.owner or self._is_used(statement)):
            calls += [each.value for each in on_import if isinstance(each, ast.Assign)]
        for call in calls:
            name = self._suite.dotted(call)
            target = (
                self._suite.resolve(split_attributes(call.func)[0])
                if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
                else None
            )
            on_new_object = bool(
                target
                and target.statements
                and self._sides.is_new(target.statements[0])
                and not self._suite.resolve(target.value or call)
            )
            harmless = name.startswith(("pytest.", "logging.getLogger", "typing.")) or on_new_object
            if not (
                harmless or Observers(self._suite, self._module).only_looks(call) or self.repeated_statement(statement)
            ):
                return call
        return None

    def repeated_statement(self, statement: Statement) -> bool:
        """An old module that is collected with this one does the very same as it is imported."""
        old = self._sides.old
        holders = (path for path in old.paths if statement.text in read_text(old.tree, path))
        return any(
            self._sides.same_statement(each, statement)
            for path in holders
            for each in old.module(path).block.effects
            if path != self._origin
        )

    def _is_used(self, statement: Statement) -> bool:
        if not statement.names or any(
            is_special(name) or names_test(self._suite, name) or names_test_class(self._suite, name)
            for name in statement.names
        ):
            return True
        if any(
            each is not statement for name in statement.names if name != "_" for each in self._module.mentions(name)
        ):
            return True
        texts = [read_text(self._suite.tree, path) for path in self._suite.importers([self._module.path])]
        return any(name in text for name in statement.names if name != "_" for text in texts)

    def _patches_for_long(self, statement: Statement, among_old_tests: bool) -> bool:
        """A fixture of a wide scope keeps its patches until after the old tests that follow its first user."""
        fixture = fixture_of(statement)
        if not fixture or fixture.scope not in (
            "session",
            "package",
            *(["module", "class"] if among_old_tests else []),
        ):
            return False
        node = normal(statement)
        writes = any(
            Effects(self._sides, each).lasting([each])
            for each in walk(node.body)
            if isinstance(each, ast.Assign | ast.Expr)
        )
        return writes or not _PATCHES.isdisjoint(statement.words)

    def _in_old_definition(self, statement: Statement, added: list[ast.AST]) -> Difference | None:
        if stop := may_stop(self._suite, walk(each for each in added if isinstance(each, ast.expr))):
            return Difference("skip added", None, stop)
        node = normal(statement)
        return self._lasting(
            statement,
            replaced(node, body=node.body + added)
            if statement.is_function and not set(added) <= set(walk([node]))
            else node,
            added,
        )

    def _lasting(self, statement: Statement, node: ast.AST, added: list[ast.AST]) -> Difference | None:
        scope = self._with_set_up(statement, node)
        writes = any(
            isinstance(getattr(each, "ctx", None), ast.Store | ast.Del) and not isinstance(each, ast.Name | ast.Tuple)
            for each in walk(added)
        )
        wide = (
            [
                name
                for name, each in self._fixtures().items()
                if each.scope != "function" and not self._sides.is_new(each.statement)
            ]
            if writes
            else []
        )
        owner = statement.block.owner
        shared = [*wide, *(["cls"] if owner and not self._sides.is_new(owner) else [])]
        found = Effects(self._sides, scope, shared).lasting(added)
        if found and isinstance(node, FUNCTIONS):
            found = Effects(self._sides, scope, shared, list(self._restorers(statement))).lasting(added)
        if found and not isinstance(node, FUNCTIONS) and self.repeated_statement(statement):
            return None
        return Difference(LASTING, None, _line_of(found, node)) if found else None

    def _with_set_up(self, statement: Statement, node: ast.AST) -> ast.AST:
        """Join a method to the set-up that runs before it and the tear-down that runs after."""
        if not isinstance(node, FUNCTIONS):
            return node
        members = Container(self._suite, self._module, statement.block.owner).members
        around = [
            [
                line
                for name, each in members.items()
                if pattern.match(name) and is_special(name) and each[-1].is_function
                for line in normal(each[-1]).body
            ]
            for pattern in (_SET_UP, _TEAR_DOWN)
        ]
        return replaced(
            node,
            body=[*around[0], *([] if is_special(statement.name) else node.body), *around[1]]
            if any(around) and not statement.name.startswith(("__", "pytest"))
            else node.body,
        )

    def _restorers(self, statement: Statement) -> Iterable[ast.AST]:
        """Give the fixtures that run around this function, and are old or leave nothing behind themselves."""
        for name, fixture in self._fixtures(statement.block.owner).items():
            if (
                (fixture.autouse or name in statement.words)
                and fixture.statement is not statement
                and fixture.scope == "function"
            ):
                node = normal(fixture.statement)
                if not Effects(self._sides, node).lasting([node]) or not self._sides.is_new(fixture.statement):
                    yield node

    def _fixtures(self, owner: Statement | None = None) -> dict[str, Fixture]:
        container = Container(self._suite, self._module)
        tables = self._context.new_fixtures.visible(
            Container(self._suite, self._module, owner, container) if owner else container
        )
        return {name: fixture for table in reversed(tables) for name, fixture in table.items()}

    def _report(self, statement: Statement, objection: Difference | None) -> None:
        if objection:
            tests = self._context.users.all_under(self._origin) if objection.cause != LASTING else ()
            self._context.report.add(objection.cause, None, statement, tests, at=objection if objection.new else None)


def _line_of(node: ast.AST, within: ast.AST) -> ast.AST:
    """Give the innermost statement that holds a node."""
    holders = [
        each
        for each in ast.walk(within)
        if isinstance(each, ast.stmt) and any(inner is node for inner in ast.walk(each))
    ]
    return holders[-1] if holders else node
