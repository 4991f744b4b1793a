"""Which tests a definition reaches. This names tests in findings, and decides nothing."""

import re

from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.python.collection import Container, Test, tests_in
from pytest_sdd.suite.comparison.python.fixtures import fixture_of
from pytest_sdd.suite.comparison.python.module import Statement, words_in
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.text import file_name, folder_of

MAX_NAMED_MODULES = 50
"""A finding that reaches more modules than this lists them in place of their tests, and they are not parsed."""


class Users:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._tests: dict[str, list[Test]] = {}
        self._by_word: dict[str, dict[str, list[Test]]] = {}

    def tests(self, path: str) -> list[Test]:
        if path not in self._tests:
            self._tests[path] = tests_in(self._suite, path)
        return self._tests[path]

    def region(self, path: str) -> list[str]:
        """List the modules that a conftest, a package or a plugin applies to."""
        if path in self._suite.layout.plugins.named:
            return self._suite.paths
        if file_name(path) in ("conftest.py", "__init__.py"):
            return [each for each in self._suite.paths if is_within(each, folder_of(path))]
        return [path]

    def all_under(self, path: str, limit: float = MAX_NAMED_MODULES) -> list[str]:
        paths = sorted({*self.region(path), *self._suite.importers([path])})
        return paths if len(paths) > limit else [test.id for each in paths for test in self.tests(each)]

    def of(self, statement: Statement, path: str, limit: float = MAX_NAMED_MODULES) -> list[str]:
        """List the tests that use a name, where `path` is the module that binds it, or would."""
        while (owner := statement.block.owner) is not None:
            statement = owner
        if _applies_to_all(statement):
            return self.all_under(path, limit)
        names = {*statement.names, *([fixture.name] if (fixture := fixture_of(statement)) else [])}
        importers = self._suite.importers([path])
        paths = dict.fromkeys(
            [path, *sorted(importers), *(each for start in (path, *importers) for each in self.region(start))]
        )
        if len(paths) > limit:
            return [
                each
                for each in paths
                if each in self._suite.tree and any(name.encode() in self._suite.tree.read(each) for name in names)
            ]
        found: list[str] = []
        for each in sorted(paths, key=lambda each: (each != path, file_name(each).startswith("test"))):
            if each in self._suite.tree and any(name.encode() in self._suite.tree.read(each) for name in names):
                reached, is_ambient = self._spread(each, names)
                found += (
                    self.all_under(each, limit)
                    if is_ambient
                    else [t.id for word in reached for t in self._index(each).get(word, ())]
                )
                names = reached if each == path or not self.tests(each) else names
        return found

    def _spread(self, path: str, names: set[str]) -> tuple[set[str], bool]:
        """Add the names in a module whose definitions mention one of these."""
        module = self._suite.module(path)
        reached, pending, is_ambient = set(names), list(names), False
        while pending:
            for user in module.mentions(pending.pop()):
                is_ambient |= _applies_to_all(user) and not user.is_effect
                if not (user.is_class and user.name in self._index(path)):
                    pending += set(user.names) - reached
                    reached.update(user.names)
        return reached, is_ambient

    def _index(self, path: str) -> dict[str, list[Test]]:
        if path not in self._by_word:
            index = self._by_word[path] = {}
            shared: dict[str, frozenset[str]] = {}
            for test in self.tests(path):
                if test.container.id not in shared:
                    shared[test.container.id] = _shared_names(test.container)
                for word in _names_in(test.function) | shared[test.container.id]:
                    index.setdefault(word, []).append(test)
        return self._by_word[path]


def _names_in(statement: Statement) -> frozenset[str]:
    return words_in(re.sub(r"\bself\.\w+", "", statement.text))


def _shared_names(container: Container) -> frozenset[str]:
    """Name a test's classes, and all that their set-up and helpers use."""
    classes = [each for outer in container.nesting for each in outer.classes]
    members = (each for owner in classes for each in owner.members.statements if not container.names_test(each.name))
    return frozenset(each.name for each in classes).union(*map(_names_in, members))


def _applies_to_all(statement: Statement) -> bool:
    fixture = fixture_of(statement)
    return statement.is_effect or is_special(statement.name) or (fixture is not None and fixture.autouse)
