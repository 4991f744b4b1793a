"""Rules for the header and the members of a class that tests live in or use."""

import ast
import re
from functools import cache

from pytest_sdd.suite.comparison.python.collection import Container, header_of, is_fixture, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.mark_rules import Marks
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.prose import is_test_class
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import decorators_of
from pytest_sdd.suite.comparison.text import read_text

_PLAIN_BASES = frozenset({"unittest.TestCase", "unittest.IsolatedAsyncioTestCase", "builtins.object", "abc.ABC"})
# What frameworks built on unittest tend to call their hooks.
_FRAMEWORK_HOOK = re.compile(
    r"_?(pre|post|fixture|call|get|create|make|should|run|assert|check|setup|teardown)", re.IGNORECASE
)


def is_unseen_member(suite: Suite, container: Container, member: Statement) -> bool:
    """Whether a class does the same with and without this member, where `suite` is the side that lacks it.

    It is so if nothing there mentions the name, inherits it, or calls it by convention.
    """
    name = member.name
    if member.is_effect or is_special(name) or name in container.members or "abstractmethod" in member.words:
        return False
    foreign = set(container.outside_bases) - _PLAIN_BASES
    if foreign and (_FRAMEWORK_HOOK.match(name) or not member.is_function):
        return False
    # A class with no base may still be mixed into a TestCase.
    if name in _test_case_names() or name.startswith(("_pre_", "_post_", "_fixture_")):
        return False
    if is_fixture(member):
        return True  # Each test's fixtures are compared apart.
    if container.own and not is_test_class(suite, container.own):
        return False  # The code under test may be handed it, and ask what it has.
    paths = {each.module.path for each in container.classes}
    mention = re.compile(rf"[.\"']{name}\b")
    in_body = any(
        name in each.words for owner in container.classes for each in owner.members.statements if not each.is_function
    )
    decorators = (
        each for owner in container.classes for m in owner.members.statements for each in decorators_of(m.node)
    )
    in_body |= any(isinstance(node, ast.Name) and node.id == name for each in decorators for node in ast.walk(each))
    return not in_body and not any(
        mention.search(read_text(suite.tree, path)) for path in paths | suite.importers(paths)
    )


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
        and all(map(context.sides.same_guards, *guarded))
        and context.sides.same_statements(*effects)
    )


@cache
def _test_case_names() -> frozenset[str]:
    from unittest import IsolatedAsyncioTestCase

    return frozenset({*dir(IsolatedAsyncioTestCase()), "runTest"})
