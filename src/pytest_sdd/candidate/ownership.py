"""Which importable names belong to the repository, and where a tree holds them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.distributions import EXTENSION_SUFFIXES, Distribution, canonical
from pytest_sdd.candidate.interpreter import Interpreter
from pytest_sdd.candidate.projects import PACKAGING_FILES, Project, is_sample, project_folders
from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.candidate.view import is_under
from pytest_sdd.contract.patterns import from_top, is_within

_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".f90", ".pyx", ".rs")
_MENTIONING_FILES = (*PACKAGING_FILES, "requirements.txt", "pytest.ini", "tox.ini", "Makefile")


class Ownership(Struct):
    """Text paths are from the top of the repository. A module's location is its path without a suffix."""

    projects: list[str] = []
    """The folders of the project and of the siblings that it may import."""
    names: set[str] = set()
    """The distribution names of those projects."""
    roots: list[str] = []
    """Where to look for a module that is not installed."""
    owned: dict[str, str] = {}
    """The location of each module that the environment would otherwise supply."""
    installed: dict[str, Path] = {}
    """The environment's own file or folder for such a module."""
    moved: dict[Path, str | None] = {}
    """Entries of the import path that lead to a checkout, with the folder that takes their place."""
    distributions: dict[Distribution, str] = {}
    """The installs of those projects, each with its project's folder."""
    libraries: list[Path] = []
    """Source outside the environment's own folders that it imports, and that is no part of the repository."""
    built: dict[str, str] = {}
    """Modules that the environment has and the tree has not, by where a copy must hold them."""


def find_ownership(
    tree: Tree, snapshot: Tree, root: str, checkouts: tuple[Path, ...], interpreter: Interpreter
) -> Ownership:
    """The snapshot has its say too, so a candidate cannot disown a module by deleting it or renaming the project."""
    survey = _Survey(tree, snapshot, checkouts, interpreter)
    own = [Project(snapshot, root), Project(tree, root)]
    words = set(re.findall(r"[\w.-]+", " ".join(project.text(name) for project in own for name in _MENTIONING_FILES)))
    mentioned = {canonical(word) for word in words}
    by_folder: dict[str, list[Distribution]] = {}
    folders = project_folders(snapshot) | project_folders(tree) | {root}
    for distribution in interpreter.distributions.values():
        if (source := survey.in_repository(distribution.source_folder)) is not None:
            # `setup.py develop` names the import root, which may lie below the project.
            nearest = next((folder for folder in (source, *parents(source)) if folder in folders), source)
            by_folder.setdefault(nearest if distribution.linked else source, []).append(distribution)
    for folder in sorted(folders | by_folder.keys(), key=lambda folder: (folder != root, folder)):
        if is_sample(folder, root) and folder not in by_folder:
            continue
        versions = own if folder == root else [Project(snapshot, folder), Project(tree, folder)]
        name, new_name = (version.name for version in versions)
        # By taking the name of a library from an index, a candidate must not come to stand in for it.
        named = [
            each
            for each in interpreter.distributions.values()
            if each.name == name or (each.name == new_name and each.origin)
        ]
        distributions = list(dict.fromkeys(by_folder.get(folder, []) + named))
        if folder == root or distributions or not mentioned.isdisjoint({name, canonical(folder.rpartition("/")[2])}):
            survey.add_project(versions, distributions, is_root=folder == root)
    for path in interpreter.linked_paths:
        if (folder_there := survey.in_repository(path)) is not None:
            survey.found.moved[path] = folder_there
        elif survey.found.moved.keys().isdisjoint({path, path.parent / path.stem}):
            survey.found.libraries.append(path)
    return survey.found


class _Survey:
    def __init__(self, tree: Tree, snapshot: Tree, checkouts: tuple[Path, ...], interpreter: Interpreter) -> None:
        self.found = Ownership()
        self._tree = tree
        self._checkouts = sorted(checkouts, key=lambda checkout: -len(checkout.parts))
        self._interpreter = interpreter
        self._now, self._before = _locations(tree), _locations(snapshot)
        self._foreign: list[Path] = []
        sources = {each.source_folder for each in interpreter.distributions.values() if each.source_folder}
        self._foreign = [path for path in sources if _is_foreign(self.in_repository(path), tree, snapshot)]

    def in_repository(self, path: Path | None) -> str | None:
        if path is None or is_under(path.resolve(), (*self._interpreter.site_folders, *self._foreign)):
            return None
        real = path.resolve()
        inside = (real.relative_to(checkout) for checkout in self._checkouts if real.is_relative_to(checkout))
        return next(("/".join(relative.parts) for relative in inside), None)

    def add_project(self, versions: list[Project], distributions: list[Distribution], *, is_root: bool) -> None:
        folder = versions[0].folder
        roots = list(dict.fromkeys(root for version in reversed(versions) for root in version.import_roots))
        self.found.projects.append(folder)
        self.found.names |= {name for name in (versions[0].name, *(each.name for each in distributions)) if name}
        self.found.roots += roots
        for distribution in distributions:
            self._add_editable(distribution, folder)
            self._add_installed(distribution, folder, roots, is_root=is_root)
            self.found.distributions[distribution] = folder
        if is_root:
            self._add_namesakes(versions[0])

    def _add_editable(self, distribution: Distribution, folder: str) -> None:
        def relocated(path: Path) -> str | None:
            source = distribution.source_folder  # It may be another clone of the same project.
            inside = self.in_repository(path)
            if inside is None and source and path.resolve().is_relative_to(source) and not distribution.linked:
                return from_top(folder, str(path.resolve().relative_to(source)))
            return inside

        if distribution.source_folder:
            self.found.moved |= {path: relocated(path) for path in distribution.path_entries}
            for name, path in distribution.mapped.items():
                if (location := relocated(path)) is not None:
                    self.found.owned[name] = location
                    self.found.moved[path] = location
            if any(path.endswith(_COMPILED_SOURCES) for path in self._tree.under(folder)):
                for path in (*distribution.path_entries, *distribution.mapped.values()):
                    self._add_built_in_place(path, relocated(path))

    def _add_built_in_place(self, source: Path, location: str | None) -> None:
        for package in self._now if location is not None else ():
            if is_within(package, location or ""):
                folder = source / package.removeprefix(location or "").lstrip("/")
                for file in folder.glob("*.so") if folder.is_dir() else ():
                    stem = file.name.partition(".")[0]
                    self._need_built(f"{folder.name}.{stem}", f"{package}/{stem}")

    def _add_installed(self, distribution: Distribution, folder: str, roots: list[str], *, is_root: bool) -> None:
        modules = dict(_top_modules(path for path in distribution.files if path[:-3] not in distribution.hooks))
        located = {name: self._locate(name, folder, roots) for name in modules}
        if modules and not any(located.values()):
            if is_root or distribution.source_folder:
                self.found.built |= {name: from_top(roots[0], name.replace(".", "/")) for name in modules}
            else:
                return  # A sibling that shares only its name with something from an index.
        for name, path in modules.items():
            location = located[name] or from_top(roots[0], name.replace(".", "/"))
            self.found.owned[name], self.found.installed[name] = location, distribution.site / path
            for file in distribution.files:
                if file.endswith(EXTENSION_SUFFIXES) and is_within(file, path) and "__mypyc" not in file:
                    module = file.partition(".")[0]
                    self._need_built(module.replace("/", "."), location + module[len(name) :])

    def _need_built(self, name: str, location: str) -> None:
        if location not in self._now and name.rpartition(".")[2].isidentifier():
            self.found.built[name] = location

    def _locate(self, name: str, folder: str, roots: list[str]) -> str | None:
        path = name.replace(".", "/")
        for known in (self._now, self._before):
            if usual := next((from_top(root, path) for root in roots if from_top(root, path) in known), None):
                return usual
        # A layout that we do not read. A module of that name inside another package is not the one.
        known = self._before | self._now
        elsewhere = [
            location
            for location in known
            if location.endswith(f"/{path}") and is_within(location, folder) and not is_sample(location, folder)
            if location.removesuffix(f"/{path}") not in known
        ]
        return elsewhere[0] if len(elsewhere) == 1 else None

    def _add_namesakes(self, project: Project) -> None:
        """Own what is installed under another distribution's name, unless it only shares a name: `alembic/`, say."""
        for location in self._before:
            root, _, name = location.rpartition("/")
            if root not in project.import_roots or name in self.found.owned or root in self._before:
                continue
            for site in self._interpreter.site_folders:
                installed = next((path for path in (site / name, site / f"{name}.py") if path.exists()), None)
                if installed and (root != project.folder or _resembles(project, location, installed)):
                    self.found.owned[name], self.found.installed[name] = location, installed
                    break


def _is_foreign(folder: str | None, tree: Tree, snapshot: Tree) -> bool:
    """Whether a folder of the checkout holds a library: one that git ignores, or a submodule that is unchanged."""
    if not folder:
        return False
    if submodule := next((path for path in (folder, *parents(folder)) if path in snapshot), None):
        return tree.entries.get(submodule) == snapshot.entries[submodule]
    return not any(is_within(path, folder) for version in (snapshot, tree) for path in version.entries)


def _resembles(project: Project, location: str, installed: Path) -> bool:
    files = [path.removeprefix(location + "/") for path in project.tree.under(location) if path.endswith(".py")]
    if len(files) <= 1 or not installed.is_dir():
        return project.name is None and installed.is_dir() == bool(files)
    return 2 * sum((installed / file).exists() for file in files) > len(files)


def _locations(tree: Tree) -> set[str]:
    return {path.removesuffix(".py").removesuffix("/__init__") for path in tree.entries if path.endswith(".py")}


def _top_modules(files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Give each outermost package or module with its path. A namespace package is shared, so look inside it."""
    modules = [path for path in files if path.endswith((".py", *EXTENSION_SUFFIXES))]
    packages = {path.rpartition("/")[0] for path in modules if path.endswith("/__init__.py")}
    for path in modules:
        outermost = next((folder for folder in reversed(parents(path)) if folder in packages), path)
        name = outermost.partition(".")[0].replace("/", ".")
        if all(part.isidentifier() for part in name.split(".")) and "." not in path.rpartition("/")[0]:
            yield name, outermost
