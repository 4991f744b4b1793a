"""Which folders hold only tests."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined

_ALWAYS = re.compile(r"_*tests_*|test_?data|__snapshots__", re.IGNORECASE)
_WITH_TESTS = re.compile(r"test(ing|suite)?|specs?|(unit|.*[_-])tests?|tests?[_-].*", re.IGNORECASE)
_BESIDE_TESTS = re.compile(r"goldens?|cassettes|expected|fixtures|test[_-]?(utils?|helpers?|support|lib)")
_SUPPORT_MODULE = re.compile(r"test|help|fixture|factor|support|common|util|mock|fake|stub|strateg|assert")
_DEFINES_OR_IMPORTS = re.compile(rb"^(def|class|from|import|lazy|async)\b", re.MULTILINE)


class Folders:
    def __init__(self, tree: Tree, test_modules: Callable[[], Iterable[str]]) -> None:
        self._tree = tree
        self._test_modules = test_modules
        self._found: dict[str, str | None] = {"": None}

    @cached_property
    def all(self) -> frozenset[str]:
        direct = self._files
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
        tests = self._tests_under.get(folder, set())
        direct = {path for path in tests if folder_of(path) == folder}
        in_product = in_package or file_name(parent) == "src"
        if _WITH_TESTS.fullmatch(name) and tests:
            # Such a name may be the product's, as in numpy.testing, which has its tests in a folder below.
            return bool(direct) or not (in_product or self._has_code(joined(folder, "__init__.py")))
        if _BESIDE_TESTS.fullmatch(name) and not in_product:
            return any(joined(parent, each) in self.all for each in ("tests", "test", "testing"))
        if not direct or name == "src":
            return False
        modules = [path for path in self._modules_under(folder) if path not in tests]
        if 2 * (len(direct) + sum(folder_of(path) == folder for path in modules)) < len(self._files[folder]):
            return False
        names = {file_name(path) for path in tests}
        return all(self._only_supports(path, names) for path in modules)

    def _only_supports(self, path: str, test_names: set[str]) -> bool:
        name = file_name(path)
        if name == "__init__.py":
            return not self._has_code(path)
        is_tested = f"test_{name}" in test_names or name.replace(".py", "_test.py") in test_names
        return bool(_SUPPORT_MODULE.search(name)) and not is_tested

    def _has_code(self, path: str) -> bool:
        return path in self._tree and bool(_DEFINES_OR_IMPORTS.search(self._tree.read(path)))

    def _modules_under(self, folder: str) -> Iterator[str]:
        inner = (each for each in self._files if is_within(each, folder))
        return (path for each in inner for path in self._files[each] if path.endswith(".py"))

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The files that each folder holds directly."""
        files: dict[str, list[str]] = {}
        for path in self._tree.entries:
            files.setdefault(path.rpartition("/")[0], []).append(path)
        return files

    @cached_property
    def _tests_under(self) -> dict[str, set[str]]:
        """The test modules under each folder, at any depth."""
        tests: dict[str, set[str]] = {}
        for path in self._test_modules():
            for folder in parents(path):
                tests.setdefault(folder, set()).add(path)
        return tests
