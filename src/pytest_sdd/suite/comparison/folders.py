"""Which folders hold only tests."""

import re
from collections.abc import Callable
from functools import cached_property

from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined

_ALWAYS = re.compile(r"_*tests_*|test_?data|__snapshots__", re.IGNORECASE)
_WITH_TESTS = re.compile(r"test(ing|suite)?|specs?|(unit|.*[_-])tests?|tests?[_-].*", re.IGNORECASE)
_BESIDE_TESTS = re.compile(r"goldens?|cassettes|expected|fixtures|test[_-]?(utils?|helpers?|support|lib)")
_SUPPORT_MODULE = re.compile(r"test|help|fixture|factor|support|common|util|mock|fake|stub|strateg|assert")
_DEFINES_OR_IMPORTS = re.compile(rb"^(def|class|from|import|async)\b", re.MULTILINE)


class Folders:
    def __init__(self, tree: Tree, names_test_module: Callable[[str], bool]) -> None:
        self._tree = tree
        self._names_test_module = names_test_module
        self._found: dict[str, str | None] = {"": None}

    @cached_property
    def all(self) -> frozenset[str]:
        direct = {folder_of(path) for path in self._tree.entries}
        return frozenset({"", *direct, *(parent for folder in direct for parent in parents(folder))})

    def test_folder(self, folder: str, root: str) -> str | None:
        """Give the outermost folder, at or above this one, that holds only tests. It is never the project's own."""
        if folder not in self._found:
            if is_within(root, folder):
                return None
            outer = self.test_folder(folder_of(folder), root)
            self._found[folder] = outer or (folder if self._holds_only_tests(folder) else None)
        return self._found[folder]

    def _holds_only_tests(self, folder: str) -> bool:
        name, parent = file_name(folder), folder_of(folder)
        if _ALWAYS.fullmatch(name):
            return True
        in_package = joined(parent, "__init__.py") in self._tree
        modules = self._modules.get(folder, [])
        tests = {path for path in modules if self._names_test_module(path)}
        if _WITH_TESTS.fullmatch(name) and tests:
            # Inside a package, as in numpy.testing, such a name is often part of the product.
            return not in_package or any(folder_of(path) == folder for path in tests)
        if _BESIDE_TESTS.fullmatch(name) and not in_package and file_name(parent) != "src":
            return any(joined(parent, each) in self.all for each in ("tests", "test", "testing", "test_" + name))
        others = (path for path in modules if path not in tests)
        return bool(tests) and name != "src" and all(self._only_supports(path, tests) for path in others)

    def _only_supports(self, path: str, tests: set[str]) -> bool:
        name = file_name(path)
        if name == "__init__.py":
            return not _DEFINES_OR_IMPORTS.search(self._tree.read(path))
        return bool(_SUPPORT_MODULE.search(name)) and joined(folder_of(path), f"test_{name}") not in tests

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """The Python files under each folder, at any depth."""
        modules: dict[str, list[str]] = {}
        for path in self._tree.entries:
            if path.endswith(".py"):
                for folder in parents(path):
                    modules.setdefault(folder, []).append(path)
        return modules
