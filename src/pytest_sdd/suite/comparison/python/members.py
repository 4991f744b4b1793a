"""Which members of a test class the old code cannot see, so that they may come and go."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
lazy from unittest import IsolatedAsyncioTestCase

from pytest_sdd.suite.comparison.python.collection import Container, is_fixture
from pytest_sdd.suite.comparison.python.matching import Matcher, Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.prose import annotates_a_test_class, is_test_class, without_prose
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import decorators_of, is_literal, replaced
from pytest_sdd.suite.comparison.text import read_text

_PLAIN_BASES = frozenset({"unittest.TestCase", "unittest.IsolatedAsyncioTestCase", "builtins.object", "abc.ABC"})
# What frameworks built on unittest tend to call their hooks.
_FRAMEWORK_HOOK = re.compile(
    r"_?(pre|post|fixture|call|get|create|make|should|run|assert|check|setup|teardown)", re.IGNORECASE
)


def is_unseen_member(suite: Suite, container: Container, member: Statement) -> bool:
    """Whether a class does the same with and without this member, where `suite` is the side that lacks it."""
    match member.node:
        case ast.Assign(targets=[ast.Name(id="maxDiff" | "longMessage")], value=value) if is_literal(value):
            return True  # They only shape a failure's report.
    if member.is_effect or "abstractmethod" in member.words:
        return False
    if is_fixture(member):
        return _is_free(container, member.name, is_method=True)  # Each test's fixtures are compared apart.
    return is_unseen_name(suite, container, member.name, is_method=member.is_function)


def renamed_helpers(sides: Sides, was: Container, now: Container) -> Iterator[tuple[Statement, Statement]]:
    """Pair the helper methods whose body is the same, where each name means that one method and nothing else."""
    gone = [each for each in was.classes[0].members.statements if _is_helper(was, each) and sides.is_gone(each)]
    added = [each for each in now.classes[0].members.statements if _is_helper(now, each) and sides.is_new(each)]
    for old, new in product(gone, added):
        before, after = without_prose(sides.old, old), without_prose(sides.new, new)
        if (
            Matcher(sides, old, new).same(replaced(before, name=""), replaced(after, name=""))
            and is_unseen_name(sides.old, was, new.name, is_method=True)
            and _is_free(now, old.name, is_method=True)
            and _count(sides.old, rf"def {old.name}\b") == _count(sides.new, rf"def {new.name}\b") == 1
            and not _count(sides.new, rf"(self\.|cls\.|super\(\)\.|[\"']){old.name}\b")
        ):
            yield old, new


def is_bare_annotation(suite: Suite, member: Statement) -> bool:
    """`name: type` gives the class no attribute."""
    return member.only_annotates and annotates_a_test_class(suite, member)


def is_unseen_name(suite: Suite, container: Container, name: str, *, is_method: bool = False) -> bool:
    """It is so if nothing mentions the name, inherits it, or calls it by convention."""
    if not _is_free(container, name, is_method=is_method):
        return False
    if container.own and not is_test_class(suite, container.own):
        return False  # The code under test may be handed it, and ask what it has.
    members = [each for owner in container.classes for each in owner.members.statements]
    decorators = (node for member in members for each in decorators_of(member.node) for node in ast.walk(each))
    if any(name in each.words for each in members if not each.is_function) or any(
        isinstance(node, ast.Name) and node.id == name for node in decorators
    ):
        return False
    paths = {each.module.path for each in container.classes}
    mention = re.compile(rf"[.\"']{name}\b")
    return not any(mention.search(read_text(suite.tree, path)) for path in paths | suite.importers(paths))


def _is_helper(container: Container, member: Statement) -> bool:
    return member.is_function and not (member.guards or container.names_test(member.name) or is_fixture(member))


def _count(suite: Suite, pattern: str) -> int:
    return sum(len(re.findall(pattern, read_text(suite.tree, path))) for path in suite.paths)


def _is_free(container: Container, name: str, *, is_method: bool) -> bool:
    if is_special(name) or name in container.members:
        return False
    if set(container.outside_bases) - _PLAIN_BASES and (_FRAMEWORK_HOOK.match(name) or not is_method):
        return False
    # A class with no base may still be mixed into a TestCase.
    return name not in _test_case_names() and not name.startswith(("_pre_", "_post_", "_fixture_"))


@cache
def _test_case_names() -> frozenset[str]:
    return frozenset({*dir(IsolatedAsyncioTestCase()), "runTest"})
