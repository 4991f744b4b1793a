"""Which file an import statement finds."""

from collections.abc import Sequence
from functools import cached_property

from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.suite.comparison.discovery import Discovery
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined


class ImportPath:
    def __init__(self, tree: Tree, root: str, discoveries: Sequence[Discovery]) -> None:
        self._tree = tree
        listed = [path for discovery in discoveries for path in discovery.settings.paths("pythonpath")]
        self.roots = tuple(dict.fromkeys([*listed, *(each.folder for each in discoveries), root, joined(root, "src")]))

    def base(self, path: str) -> str:
        """Give the folder that pytest puts on `sys.path` to import this file: the nearest that is no package."""
        return next((folder for folder in parents(path) if joined(folder, "__init__.py") not in self._tree), "")

    def find(self, module: str, importer: str = "") -> str | None:
        """Find a module by its dotted name. Leading dots count from the importer."""
        rest = module.lstrip(".")
        if level := len(module) - len(rest):
            folders = parents(importer)[level - 1 : level]
        else:
            above = [folder for folder in parents(importer) if folder in self._conftest_folders]
            folders = [self.base(importer), *(self.base(joined(folder, "_")) for folder in above), *self.roots]
        for folder in folders:
            stem = joined(folder, rest.replace(".", "/")) if rest else folder
            for path in (joined(stem, "__init__.py"), f"{stem}.py"):
                if path in self._tree:
                    return path
        return None

    @cached_property
    def _conftest_folders(self) -> frozenset[str]:
        return frozenset(folder_of(path) for path in self._tree.entries if file_name(path) == "conftest.py")
