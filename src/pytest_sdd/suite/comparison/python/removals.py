"""Removed definitions. One that a test used shows up in that test. These act without being named."""

from collections.abc import Collection

from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python.collection import Container, is_fixture, may_name_tests
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.import_rules import is_imported_for_its_effect
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.normal import normal, value_of
from pytest_sdd.suite.comparison.python.prose import is_test_class
from pytest_sdd.suite.comparison.python.report import kind_of
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import decorators_of, is_literal


def report_removals(context: Context, module: Module, tests: Collection[Statement]) -> None:
    sides, suite = context.sides, context.sides.old
    deleted = not sides.new.holds(sides.place(module.path))
    if deleted and module.block.statements and not suite.is_loaded(module.path):
        context.report.add_text("file removed", module.path, "", ())  # A test may have run it, or read it.
        return
    # What applied to a deleted module's tests is compared where they went.
    followed = deleted and bool(context.users.tests(module.path))
    for statement in module.block.statements:
        if statement in tests or statement in context.judged or statement in sides.carried:
            continue
        if statement.is_effect:
            acts = deleted and not followed
        elif any(map(is_special, statement.names)):
            acts = sides.is_gone(statement) and not followed
        else:
            acts = sides.is_gone(statement) and (
                _may_hold_tests(suite, statement, tests) or _is_there_for_its_effect(suite, statement)
            )
        if acts:
            context.blame(f"{kind_of(statement)} removed", statement, None)


def _may_hold_tests(suite: Suite, statement: Statement, tests: Collection[Statement]) -> bool:
    """Tests that are imported, generated or inherited from the source cannot be followed, so they must stay put."""
    named = any(may_name_tests(suite, name) for name in statement.names)
    if statement.is_class:
        container = Container(suite, statement.module, statement)
        visible = any(each[-1] in tests or each[-1].is_class for each in container.members.values())
        inherits = named and not all(base.endswith("TestCase") for base in container.outside_bases)
        return inherits or (not visible and is_test_class(suite, statement) and not statement.is_mentioned)
    if is_fixture(statement) or suite.role(statement.module.path) is not Role.TESTS:
        return False
    if statement.imported:
        target = suite.lookup(statement.module, statement.name).statement
        if target and target.is_class and Container(suite, target.module, target).may_be_test_case:
            return True
    elif statement.is_function:
        return named and statement.module.bindings[statement.name][-1] not in tests
    elif (value := value_of(statement)) and is_literal(value):
        return False
    return named and not statement.is_mentioned


def _is_there_for_its_effect(suite: Suite, statement: Statement) -> bool:
    """Nothing names it, yet defining it calls something: it may register itself."""
    if statement.imported or is_fixture(statement) or statement.is_mentioned:
        return is_imported_for_its_effect(suite, statement)
    if statement.is_class:
        registers = Container(suite, statement.module, statement).outside_bases or decorators_of(statement.node)
        return bool(registers) and not is_test_class(suite, statement)
    if statement.is_function:
        return bool(decorators_of(statement.node)) and not may_name_tests(suite, statement.name)
    value = value_of(statement)
    return not (is_plain(normal(statement)) or (value and suite.dotted(value).startswith("pytest.mark.")))
