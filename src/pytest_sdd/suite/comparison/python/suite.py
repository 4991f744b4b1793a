"""The Python modules of one tree, parsed on demand, and what their names stand for."""

import ast
import builtins
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from pytest_sdd.candidate.tree import SYMLINK, parents
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.plugins import imported_modules
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.names import Global, split_attributes
from pytest_sdd.suite.comparison.python.normal import value_of
from pytest_sdd.suite.comparison.python.syntax import parse, strings_in
from pytest_sdd.suite.comparison.text import MAX_FILE_BYTES, file_name, joined, read_text

APPLIED_BY_PLACE = ("conftest.py", "__init__.py")


class Target(NamedTuple):
    """What a name stands for, once imports are followed."""

    module: Module | None
    """None if it is outside the modules that were searched. `name` is then the whole dotted name."""
    name: str
    """Empty for the module itself."""
    attributes: tuple[str, ...] = ()

    @property
    def statements(self) -> list[Statement]:
        return self.module.bindings.get(self.name, []) if self.module else []

    @property
    def statement(self) -> Statement | None:
        """The definition, if there is one alone and it is meant as a whole."""
        return self.statements[0] if len(self.statements) == 1 and not self.attributes else None

    @property
    def value(self) -> ast.expr | None:
        return value_of(self.statement) if self.statement else None


class Suite:
    def __init__(self, layout: Layout, role: Callable[[str], Role]) -> None:
        self.layout = layout
        self.tree = layout.tree
        self.role = role
        self.errors: dict[str, SyntaxError] = {}
        self._modules: dict[str, Module | None] = {}
        self._found: dict[tuple[str, str], str | None] = {}

    def holds(self, path: str) -> bool:
        return path in self.tree and self.role(path) in (Role.TESTS, Role.SUPPORT)

    def module(self, path: str) -> Module:
        """Give a module of the suite or the source. One that is missing or cannot be parsed is empty."""
        if path not in self._modules:
            self._modules[path] = None  # Ends a circle of star imports.
            text, body = self._parse(path)
            self._modules[path] = Module(path, text, body, lambda dotted: self._star_names(dotted, path))
        return self._modules[path] or Module(path, "", [], lambda _: None)

    def find(self, dotted: str, importer: str) -> str | None:
        key = (dotted, importer.rpartition("/")[0])
        if key not in self._found:
            self._found[key] = self.layout.import_path.find(dotted, importer)
        return self._found[key]

    def resolve(self, node: ast.AST, *, into_source: bool = False) -> Target | None:
        """Follow `a` or `a.b.c` to its definition. Give None for any other expression, and for a local."""
        root, attributes = split_attributes(node)
        if not isinstance(root, Global):
            return None
        if root.imported:
            return self._follow(root.module, root.imported, attributes, into_source, ())
        return self.lookup(root.module, root.id, attributes, into_source)

    def dotted(self, node: ast.AST) -> str:
        """Give the full name of something from outside the suite, or of what it calls, through any aliases."""
        for _ in range(8):
            node = node.func if isinstance(node, ast.Call) else node
            target = self.resolve(node)
            if target is None or target.module is None:
                return target.name if target else ""
            if (value := target.value) is None:
                break
            node = value
        return ""

    def lookup(
        self,
        module: Module,
        name: str,
        attributes: tuple[str, ...] = (),
        into_source: bool = False,
        seen: tuple[object, ...] = (),
    ) -> Target:
        statements = module.bindings.get(name)
        if not statements:
            stars = [each.imported for each in module.block.effects if each.imported]
            if hasattr(builtins, name) or not stars:
                return Target(None, ".".join(("builtins", name, *attributes)))
            return self._follow(module, "|".join(stars).removesuffix("*") + name, attributes, into_source, seen)
        imported = statements[0].imported
        if imported and all(each.imported == imported for each in statements) and (module, name) not in seen:
            return self._follow(module, imported, attributes, into_source, (*seen, (module, name)))
        return Target(module, name, attributes)

    def conftests(self, path: str) -> list[str]:
        """List the modules that apply to a file without being imported by it, nearest first."""
        above = (joined(folder, name) for folder in parents(path) for name in APPLIED_BY_PLACE)
        return [each for each in (*above, *self.layout.plugins.named) if each != path and self.holds(each)]

    def importers(self, paths: Iterable[str]) -> set[str]:
        """Give the suite's modules that import any of these, directly or not."""
        found: set[str] = set()
        pending = list(paths)
        while pending:
            direct = self._importers.get(pending.pop(), set()) - found
            found |= direct
            pending += direct
        return found

    def is_taken_elsewhere(self, statement: Statement) -> bool:
        """Whether a module that imports this statement's mentions its name."""
        return any(statement.name in read_text(self.tree, path) for path in self.importers([statement.module.path]))

    def is_loaded(self, path: str) -> bool:
        """Whether pytest or another module imports this one. If not, it is a script or a sample, or is dead."""
        if self.role(path) is Role.TESTS or file_name(path) in APPLIED_BY_PLACE or path in self.layout.plugins.named:
            return True
        by_name = re.compile(rf"import_\w*\(.*\b{re.escape(file_name(path).removesuffix('.py'))}\b")
        return bool(self.importers([path])) or any(map(by_name.search, self._dynamic_imports))

    def imports(self, path: str) -> set[str]:
        """Give the files that a module may import, without parsing it."""
        names = set(imported_modules(read_text(self.tree, path)))
        names |= {name.rpartition(".")[0] for name in names}
        return {found for name in names if name and (found := self.find(name, path)) and found != path}

    @cached_property
    def paths(self) -> list[str]:
        return [path for path in self.tree.entries if path.endswith(".py") and self.holds(path)]

    @cached_property
    def _dynamic_imports(self) -> list[str]:
        return [line for path in self.paths for line in re.findall(r"import_\w*\(.*", read_text(self.tree, path))]

    @cached_property
    def _importers(self) -> dict[str, set[str]]:
        importers: dict[str, set[str]] = {}
        for path in self.paths:
            for imported in self.imports(path):
                importers.setdefault(imported, set()).add(path)
        return importers

    def _parse(self, path: str) -> tuple[str, list[ast.stmt]]:
        if path not in self.tree or self.tree.entries[path].mode == SYMLINK:
            return "", []
        try:
            if len(data := self.tree.read(path)) > MAX_FILE_BYTES:
                raise SyntaxError(f"it is larger than MAX_FILE_BYTES ({MAX_FILE_BYTES:,})")
            return parse(data)
        except SyntaxError as error:
            self.errors[path] = error
            return "", []

    def files_behind(self, dotted: str, importer: str) -> list[str | None]:
        """Give the file for each longer start of a dotted name, from the empty one on."""
        dots = dotted[: len(dotted) - len(dotted.lstrip("."))]
        parts = dotted.lstrip(".").split(".")
        return [
            self.find(dots + ".".join(parts[:count]), importer) if count or dots else None
            for count in range(len(parts) + 1)
        ]

    def _follow(
        self, importer: Module, dotted: str, attributes: tuple[str, ...], into_source: bool, seen: tuple[object, ...]
    ) -> Target:
        dots = dotted[: len(dotted) - len(dotted.lstrip("."))]
        parts = (*dotted.lstrip(".").split("."), *attributes)
        found = self.files_behind(".".join((dotted, *attributes)), importer.path)
        for count, path in enumerate(found):
            if path and (into_source or self.holds(path)):
                module, rest = self.module(path), parts[count:]
                if not rest:
                    return Target(module, "")
                if rest[0] in module.bindings and (module, rest[0]) not in seen:
                    return self.lookup(module, rest[0], rest[1:], into_source, seen)
                if not any(found[count + 1 :]):
                    return Target(module, rest[0], rest[1:])
        if dots:
            base = self.layout.import_path.base(importer.path)
            package = "".join(parents(importer.path)[len(dots) - 1 : len(dots)]).removeprefix(base)
            parts = (*filter(None, package.split("/")), *parts)
        return Target(None, ".".join(parts))

    def _star_names(self, package: str, importer: str) -> list[str] | None:
        path = self.find(package.removesuffix(".") if package.strip(".") else package, importer)
        if not (path and self.holds(path)):
            return None
        module = self.module(path)
        if listed := module.bindings.get("__all__"):
            return [name for statement in listed for name in strings_in(statement.node)]
        return [name for name in module.bindings if not name.startswith("_")]

    def locate(self, dotted: str) -> Target:
        """Find the definition, in the source too, that an absolute name leads to."""
        return self._follow(self.module(joined(self.layout.spec.root, "_")), dotted, (), True, ())
