"""Added files that Python or pytest would load in place of another, or without being asked."""

import re
import sys
from functools import cached_property

from pytest_sdd.candidate.tree import SYMLINK, parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.plugins import PACKAGING_FILES, imported_modules
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined, read_text

_RUNNER = re.compile(r"_?pytest(_.*)?|py|pluggy|iniconfig|packaging|pygments|xdist|execnet|hypothesis|coverage|mock")
_AT_START_UP = ("sitecustomize", "usercustomize")
_COMPILED = re.compile(r".*\.(pyc|pyo|so|pyd)")


class Shadows:
    def __init__(self, old: Layout, new: Layout) -> None:
        self._old = old
        self._new = new

    def hidden_by(self, path: str) -> str | None:
        """Say what an added file would hide or do, if it is such a file."""
        name, folder = file_name(path), folder_of(path)
        stem = name.partition(".")[0]
        tree = self._new.tree
        if name == "entry_points.txt" and folder.endswith("-info") and "pytest11" in read_text(tree, path):
            return "registers a pytest plugin"
        if name.endswith(".pth") and folder in self._old.import_path.roots and b"\0" not in tree.read(path):
            return "may run when Python starts"
        if path in self._make_targets:
            return f"makes `make {name}` do nothing"
        if _COMPILED.fullmatch(name):
            beside = joined(folder.removesuffix("__pycache__").rstrip("/"), f"{stem}.py")
            if beside in tree:
                return f"may be loaded in place of {beside}"
        elif name == "__init__.py" and f"{folder}.py" in tree and f"{folder}.py" in self._old.tree:
            return f"is imported in place of {folder}.py"
        elif not (name.endswith(".py") or path in self._links):
            return None
        if twin := self._twin(path):
            return f"may be imported in place of {twin}"
        package = name == "__init__.py"
        return self._hidden_import(file_name(folder) if package else stem, folder_of(folder) if package else folder)

    def _twin(self, path: str) -> str | None:
        """A package with no `__init__.py` may lie in several folders at once, and the first file found wins."""
        for base in sorted(self._import_folders.intersection(parents(path)[1:])):
            inner = path.removeprefix(base).lstrip("/")
            if not self._provides(self._new, base, inner.partition("/")[0]):
                twins = (joined(root, inner) for root in self._old.import_path.roots if root != base)
                kept = (each for each in twins if each in self._old.tree and each in self._new.tree)
                if twin := next((each for each in kept if self._old.role(each) is Role.SOURCE), None):
                    return twin
        return None

    def _hidden_import(self, name: str, folder: str) -> str | None:
        """Judge a new top-level module by its name."""
        if name == "conftest" or folder not in self._import_folders or self._provides(self._old, folder, name):
            return None
        if name in _AT_START_UP:
            return "runs when Python starts"
        declared = name.lower().replace("_", "-") in self._requirements
        own = name.lower().replace("_", "-") == self._project_name
        if (name in sys.stdlib_module_names and name != "test") or (
            _RUNNER.fullmatch(name) and not own and (declared or "_" not in name[1:])
        ):
            return f"hides the module `{name}`"
        if self._new.names_test_module(joined(folder, f"{name}.py")):
            return None  # pytest itself refuses two test modules of one name.
        providers = [each for each in sorted(self._import_folders) if self._provides(self._old, each, name)]
        elsewhere = [each for each in providers if each != folder and self._provides(self._new, each, name)]
        if elsewhere and (name in self._imported or name == "tests"):
            return f"may be imported in place of {joined(elsewhere[0], name)}"
        in_tests = self._new.folders.test_folder(folder, self._new.spec.root) is not None
        # A new source module that the old tests import is what they were written for, unless it is a dependency's name.
        if (in_tests or (declared and not own)) and not providers and name in self._imported:
            return f"hides the module `{name}`"
        return None

    @staticmethod
    def _provides(layout: Layout, folder: str, name: str) -> bool:
        return any(joined(folder, each) in layout.tree for each in (f"{name}.py", f"{name}/__init__.py"))

    @cached_property
    def _links(self) -> frozenset[str]:
        return frozenset(path for path, entry in self._new.tree.entries.items() if entry.mode == SYMLINK)

    @cached_property
    def _import_folders(self) -> frozenset[str]:
        """The folders that are on `sys.path` during a run."""
        layout = self._new
        started = [*layout.named_as_tests, *(path for path in layout.tree.entries if path.endswith("conftest.py"))]
        by_folder = {folder_of(path): path for path in started}
        bases = {layout.import_path.base(path) for path in by_folder.values() if layout.role(path) is not Role.SOURCE}
        return frozenset({*layout.import_path.roots, *bases})

    @cached_property
    def _imported(self) -> frozenset[str]:
        """The top-level modules that the snapshot's suite imports, or that the project declares that it needs."""
        texts = (read_text(self._old.tree, path) for path in self._old.modules if is_within(path, self._old.spec.root))
        names = {name.partition(".")[0] for text in texts for name in imported_modules(text)}
        return frozenset(names | {name.replace("-", "_") for name in self._requirements})

    @cached_property
    def _packaging_text(self) -> str:
        root = self._old.spec.root
        listed = [path for path in self._old.tree.entries if path.startswith(joined(root, "requirements"))]
        return "\n".join(
            read_text(self._old.tree, path) for path in (*(joined(root, name) for name in PACKAGING_FILES), *listed)
        )

    @cached_property
    def _requirements(self) -> frozenset[str]:
        listed = re.findall(
            r"""(?:^\s*|["'])([A-Za-z][\w.-]*)(?:\[[\w,-]*\])?\s*(?:[<>~!;]|==|$)""", self._packaging_text, re.MULTILINE
        )
        arrays = re.findall(r"(?:dependencies|requires?|dev|tests?)\s*=\s*\[([^\]]*)", self._packaging_text)
        listed += [name for each in arrays for name in re.findall(r"""["']([A-Za-z][\w.-]*)""", each)]
        return frozenset(name.lower().replace("_", "-") for name in listed)

    @cached_property
    def _project_name(self) -> str:
        found = re.search(r"""^\s*name\s*=\s*["']?([\w.-]+)""", self._packaging_text, re.MULTILINE)
        return found[1].lower().replace("_", "-") if found else ""

    @cached_property
    def _make_targets(self) -> frozenset[str]:
        """The targets that a file of the same name would satisfy."""
        return frozenset(
            joined(folder_of(path), target)
            for path, targets in self._old.reach.makefiles.items()
            for target in targets
            if path in self._old.tree
            and not re.search(rf"^\.PHONY.*\b{re.escape(target)}\b", read_text(self._old.tree, path), re.MULTILINE)
        )
