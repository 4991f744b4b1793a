"""Rules for the header and the set-up of a class that tests live in."""

import ast

from pytest_sdd.suite.comparison.python.collection import Container, header_of, is_fixture, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.mark_rules import Marks
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.prose import is_test_class


def set_up_members(container: Container) -> dict[str, list[Statement]]:
    """Give all that a test's classes hold besides tests and fixtures."""
    return {
        name: statements
        for each in reversed(container.nesting)
        if each.own
        for name, statements in each.members.items()
        if not (each.names_test(name) and statements[-1].is_function) and not is_fixture(statements[-1])
        if not (statements[-1].is_class and is_test_class(each.suite, statements[-1]))
    }


def same_outside_bases(old: Container, new: Container) -> bool:
    before, after = ([base for each in side.nesting for base in each.outside_bases] for side in (old, new))
    if before != after:
        return plain_class_or_test_case(old, new)
    # Unless a base is known to be a TestCase, it may be the class's name that has it collected.
    named = [
        all(names_test_class(each.suite, each.own.name) for each in side.nesting if each.own) for side in (old, new)
    ]
    return "?" not in before and (named[1] or not named[0] or any(base.endswith("TestCase") for base in after))


def plain_class_or_test_case(old: Container, new: Container) -> bool:
    """With no set-up, a plain class runs its tests as a TestCase does. But a TestCase never awaits one."""
    bases = {base for side in (old, new) for each in side.nesting for base in each.outside_bases}
    awaited = any(isinstance(each[-1].node, ast.AsyncFunctionDef) for each in new.members.values())
    return bases == {"unittest.TestCase"} and not (awaited or set_up_members(old) or set_up_members(new))


def same_class_headers(context: Context, old: Container, new: Container) -> bool:
    """Compare the decorators and metaclasses of two tests' classes, whichever of their bases carries them."""
    before, after = ([header_of(owner) for each in side.nesting for owner in each.classes] for side in (old, new))
    matcher = Matcher(context.sides)
    marks = Marks(matcher, context.selection, new.module.path)
    if marks.difference(*([mark for each in side for mark in each.decorator_list] for side in (before, after))):
        return False
    owners = [[owner for each in side.nesting for owner in each.classes] for side in (old, new)]
    guarded = [[owner for owner in side if owner.guards or owner.history] for side in owners]
    effects = [[each for owner in side for each in owner.members.effects] for side in owners]
    return (
        matcher.same(*([each for header in side for each in header.keywords] for side in (before, after)))
        and len(guarded[0]) == len(guarded[1])
        and all(map(context.sides.same_guards, *guarded, strict=True))
        and context.sides.same_statements(*effects)
    )
