"""The project's own pytest plugins, and its test helpers outside the test folders."""

import re
from collections.abc import Sequence
from functools import cached_property
lazy import ast

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.commands import option_values
from pytest_sdd.suite.comparison.discovery import Discovery
from pytest_sdd.suite.comparison.import_path import ImportPath
from pytest_sdd.suite.comparison.settings import read_document, table_at
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined, read_text
lazy from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, parse, walk

PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")

_USES_PYTEST = re.compile(r"^(lazy )?(import (.*, *)?|from )_?pytest\b|^def pytest_|^pytest_plugins\b", re.MULTILINE)
_PLUGIN_LIST = re.compile(r"^\s*pytest_plugins\b[^=\n]*=\s*(\[[^\]]*|\([^)]*|.*)", re.MULTILINE)
_IMPORT = re.compile(
    r"^[ \t]*(?:lazy[ \t]+)?(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|(?:.*\\\n)*.*)", re.MULTILINE
)


class Plugins:
    def __init__(self, tree: Tree, root: str, discoveries: Sequence[Discovery], import_path: ImportPath) -> None:
        self._tree = tree
        self._root = root
        self._discoveries = discoveries
        self._import_path = import_path

    def is_local(self, path: str) -> bool:
        """Whether this module uses pytest and is loaded by the suite, without being the project's product."""
        return bool(_USES_PYTEST.search(read_text(self._tree, path))) and path in self._loaded

    @cached_property
    def named(self) -> list[str]:
        """The modules that are registered as plugins for every test."""
        pending = [(name, "") for each in self._discoveries for name in option_values(each.arguments, "-p")]
        pending += [(name, path) for path in self._conftests for name in self._listed_in(path)]
        found = dict.fromkeys(self.published)
        while pending:
            if (path := self._import_path.find(*pending.pop())) and path not in found:
                found[path] = None
                pending += [(name, path) for name in self._listed_in(path)]
        return sorted(found)

    @cached_property
    def published(self) -> list[str]:
        """The modules behind the project's `pytest11` entry points. They are source, but for their hooks."""
        points = (point for name in PACKAGING_FILES for point in entry_points(self._tree, joined(self._root, name)))
        modules = (module for point in points for module in re.findall(r"=\s*([\w.]+)", point))
        return sorted(filter(None, map(self._import_path.find, modules)))

    @cached_property
    def _loaded(self) -> frozenset[str]:
        products = [
            folder_of(path) if self._import_path.base(path) != folder_of(path) else path for path in self.published
        ]
        tests = [path for each in self._discoveries for path in each.test_modules_among(self._tree.entries)]
        pending = [*self.named, *self._conftests, *tests]
        seen = set(pending)
        while pending:
            importer = pending.pop()
            for name in (*imported_modules(read_text(self._tree, importer)), *self._listed_in(importer)):
                if (path := self._import_path.find(name, importer)) and path not in seen:
                    seen.add(path)
                    pending += [path] if _USES_PYTEST.search(read_text(self._tree, path)) else []
        return frozenset(path for path in seen if not any(is_within(path, product) for product in products))

    @cached_property
    def _conftests(self) -> list[str]:
        return [path for path in self._tree.entries if file_name(path) == "conftest.py"]

    def _listed_in(self, path: str) -> list[str]:
        lists = _PLUGIN_LIST.findall(read_text(self._tree, path))
        return [name for each in lists for name in re.findall(r"""["']([\w.]+)["']""", each)]


def entry_points(tree: Tree, path: str) -> list[str]:
    """List the `pytest11` entry points that a packaging file declares, as `name = module`."""
    text = read_text(tree, path)
    if path.endswith(".py"):
        return [" ".join(each.split()) for each in re.findall(r"pytest11[^\]]*", text)]
    if "pytest11" not in text and "\\" not in text:
        return []
    document = read_document(tree, path)
    if listed := table_at(document, "options.entry_points", "pytest11"):
        return sorted(filter(None, map(str.strip, str(listed).splitlines())))
    tables = (
        table_at(document, *keys, "pytest11") for keys in (("project", "entry-points"), ("tool", "poetry", "plugins"))
    )
    return sorted(f"{name} = {module}" for table in tables if isinstance(table, dict) for name, module in table.items())


def imported_modules(text: str) -> list[str]:
    """List what a module may import, without parsing it. `from a import b` gives both `a` and `a.b`."""
    modules = []
    for package, listed in _IMPORT.findall(text):
        names = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed))
        prefix = package if package.endswith(".") or not package else f"{package}."
        modules += [package] * bool(package) + [prefix + name for name in names]
    return modules


def hooks_in(tree: Tree, path: str) -> list[str]:
    """Give the code by which a source module acts on tests that do not ask for it."""
    try:
        body = parse(tree.read(path))[1] if path in tree else []
    except SyntaxError:
        return read_text(tree, path).split("\n")
    functions = (ast.unparse(node) for node in walk(body) if isinstance(node, (*FUNCTIONS, ast.Assign, ast.ImportFrom)))
    acting = re.compile(r"(@.*\n)*(@.*(autouse|specname)|(async )?def pytest_)|pytest_\w+ =|from .* import .*\bpytest_")
    return [line for text in functions if acting.match(text) for line in text.split("\n")]
