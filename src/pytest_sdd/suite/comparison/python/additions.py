"""New code. A new test may do what it likes, so long as nothing of it is left for the old tests to meet."""

import ast
import re

from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python import import_rules
from pytest_sdd.suite.comparison.python.collection import header_of, may_name_tests
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import fixture_of
from pytest_sdd.suite.comparison.python.leftovers import find_leftover, patches_for_long
from pytest_sdd.suite.comparison.python.module import RUN_AS_SCRIPT, Block, Module, Statement
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.prose import reads_annotations
from pytest_sdd.suite.comparison.python.reach import find_fixture_making, find_stop
from pytest_sdd.suite.comparison.python.report import Difference, kind_of
from pytest_sdd.suite.comparison.python.special import is_implicit_fixture, is_special
from pytest_sdd.suite.comparison.python.suite import APPLIED_BY_PLACE
from pytest_sdd.suite.comparison.python.syntax import decorators_of, run_on_import, walk
from pytest_sdd.suite.comparison.text import file_name

_LASTING = "added code leaves a change behind for the tests that follow"
# Hooks serve the whole session wherever their conftest lies, and these variables steer imports.
_REACHES_FURTHER = re.compile(r"pytest_(?!generate_tests)\w+|__(name|path|builtins|file|spec|loader|package)__")


class Additions:
    """Judges the new statements of one module."""

    def __init__(self, context: Context, module: Module) -> None:
        self._context = context
        self._sides = context.sides
        self._suite = context.sides.new
        self._module = module
        self._origin = context.sides.origin(module.path)
        self._before = self._sides.old.module(self._origin)
        self._among_old_tests = self._reaches_old_tests()

    def check(self, block: Block) -> None:
        context = self._context
        for statement in block.statements:
            known = statement in context.judged or statement in self._sides.carried
            if added := context.added.get(statement):
                self._report(statement, self._in_old_definition(statement, added))
            if not known and self._was_there(statement):
                continue
            if not known and not self._never_runs(statement):
                self._report(statement, self._by_its_name(statement) or self._by_its_code(statement))
            if statement.is_class and statement not in self._sides.carried:
                self.check(statement.members)

    def _reaches_old_tests(self) -> bool:
        path, old = self._module.path, self._sides.old
        if old.holds(self._origin) or not self._sides.successors.isdisjoint(self._module.block.statements):
            return True
        if path in self._suite.layout.plugins.named:
            return True
        if file_name(path) in APPLIED_BY_PLACE:
            moved_in = (each.partition("::")[0] for each in self._context.renames.values())
            return bool(self._context.users.region(path)) or any(
                path in self._suite.conftests(each) for each in set(moved_in)
            )
        may_be_imported = self._suite.role(path) is not Role.TESTS or "skip" in self._module.text.lower()
        return may_be_imported and any(old.holds(self._sides.origin(each)) for each in self._suite.importers([path]))

    def _was_there(self, statement: Statement) -> bool:
        if statement.is_effect or self._sides.is_new(statement):
            return False
        block = self._before.block
        for name in statement.subject.split("::")[:-1]:
            block = block.bindings[name][-1].members
        plain_import = statement.imported and not statement.guards
        namesakes = block.bindings[statement.name]
        return any(
            each.imported == statement.imported and (plain_import or each.text == statement.text) for each in namesakes
        )

    def _never_runs(self, statement: Statement) -> bool:
        as_script = any(holds and ast.unparse(test) == RUN_AS_SCRIPT for test, holds in statement.guards[:1])
        return as_script and (self._suite.role(self._module.path) is Role.TESTS or not self._before.text)

    def _by_its_name(self, statement: Statement) -> Difference | None:
        """Object to what pytest or Python would pick up without being asked."""
        if statement.block.owner or import_rules.declaring_hook(statement):
            return None
        for name in statement.names:
            if _REACHES_FURTHER.fullmatch(name) or (self._among_old_tests and is_special(name)):
                return Difference(f"{kind_of(statement) if statement.is_function else name} added")
        if statement.name == "*" and (self._among_old_tests or file_name(self._module.path) == "conftest.py"):
            return Difference("star import added")
        for_effect = self._among_old_tests and import_rules.is_imported_for_its_effect(self._suite, statement)
        if for_effect or import_rules.loads_new_source_unused(self._sides, statement):
            return Difference("import added that nothing uses")
        if self._among_old_tests and self._is_met_by_old_code(statement):
            return Difference(f"{kind_of(statement)} added that old tests would meet")
        return None

    def _is_met_by_old_code(self, statement: Statement) -> bool:
        if statement.imported == "__future__.annotations":
            return reads_annotations(self._before)
        if fixture := fixture_of(statement):
            return fixture.autouse or is_implicit_fixture(fixture.name)
        if file_name(self._module.path) == "__init__.py" and statement.imported != f".{statement.name}":
            # An attribute of a package is found before its module of that name.
            return any(self._suite.find(f".{name}", self._module.path) for name in statement.names)
        return not may_name_tests(self._suite, statement.name) and "globals()[" in self._before.text

    def _by_its_code(self, statement: Statement) -> Difference | None:
        if import_rules.declaring_hook(statement) or import_rules.usual_import_path(self._suite, statement):
            return None
        node = header_of(statement) if statement.is_class else normal(statement)
        parts = [*([] if statement.imported else [node]), *normal_guards(statement)]
        on_import = [each for part in parts for each in run_on_import(part)]
        if self._among_old_tests and (stop := find_stop(self._suite, on_import)):
            return Difference("skip added", None, stop)
        if self._among_old_tests and self._hides_a_fixture(statement, on_import):
            return Difference("fixture added in a way that cannot be followed")
        call = import_rules.find_call_for_effect(self._sides, statement, on_import)
        if call and self._suite.is_loaded(self._module.path):
            return Difference("call added that runs when the module is imported", None, call)
        if patches_for_long(self._sides, statement, among_old_tests=self._among_old_tests):
            return Difference(_LASTING)
        leftover = find_leftover(self._context, statement, node, parts)
        if leftover and not (statement.is_effect and import_rules.repeated_statement(self._sides, statement)):
            return Difference(_LASTING, None, leftover)
        return None

    def _hides_a_fixture(self, statement: Statement, on_import: list[ast.AST]) -> bool:
        """Only `@fixture` itself shows a fixture's name, and whether it is used automatically."""
        marks = decorators_of(normal(statement)) if fixture_of(statement) else []
        targets = {each: self._suite.resolve(each.func if isinstance(each, ast.Call) else each) for each in marks}
        plain = set(walk(each for each, target in targets.items() if target and target.module is None))
        return bool(find_fixture_making(self._suite, (each for each in on_import if each not in plain)))

    def _in_old_definition(self, statement: Statement, added: list[ast.AST]) -> Difference | None:
        if stop := find_stop(self._suite, walk(each for each in added if isinstance(each, ast.expr))):
            return Difference("skip added", None, stop)
        leftover = find_leftover(self._context, statement, normal(statement), added)
        return Difference(_LASTING, None, leftover) if leftover else None

    def _report(self, statement: Statement, objection: Difference | None) -> None:
        if objection:
            tests = self._context.users.all_under(self._origin) if objection.cause != _LASTING else ()
            self._context.report.add(objection.cause, None, statement, tests, at=objection if objection.new else None)
