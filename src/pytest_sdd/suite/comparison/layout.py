"""Which files of a tree are the suite, and the part that each plays."""

import re
from enum import Enum, auto
from functools import cached_property

from pytest_sdd.candidate.tree import SYMLINK, Tree, parents
from pytest_sdd.contract.patterns import Patterns, from_root, from_top, is_within
from pytest_sdd.suite.comparison.commands import SHARED_FILES, Reach, Run
from pytest_sdd.suite.comparison.discovery import Discovery
from pytest_sdd.suite.comparison.folders import Folders
from pytest_sdd.suite.comparison.import_path import ImportPath
from pytest_sdd.suite.comparison.plugins import Plugins
from pytest_sdd.suite.comparison.settings import SETTINGS_FILES
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined, read_text
from pytest_sdd.suite.spec import SuiteSpec

_CI_FILE = re.compile(
    r"(\.(github|gitea|forgejo)/(workflows|actions)/.*|\.(gitlab|circleci|buildkite)/.*"
    r"|(.*/)?(\.gitlab-ci|azure-pipelines|bitbucket-pipelines))\.ya?ml|Jenkinsfile"
)
RUNS_THE_GATE = re.compile(r"--sdd-|\bsdd\s+(verify|check|release)\b|pytest-sdd")
_NOTES = re.compile(r"README(\.\w+)?|\.git(ignore|keep)")


class Role(Enum):
    TESTS = auto()
    """A test module."""
    SUPPORT = auto()
    """A conftest, a local plugin, or another module that tests may import."""
    DATA = auto()
    FROZEN = auto()
    """Named by `suite.frozen`, and suite for no other reason."""
    SETTINGS = auto()
    """A file in which pytest, or another program that a command runs, looks for its settings."""
    COMMAND = auto()
    CI = auto()
    EXAMPLES = auto()
    """A text file whose doctests are collected."""
    SOURCE = auto()


class Layout:
    """Classifies one path at a time, and reads as few files as it can."""

    def __init__(self, tree: Tree, spec: SuiteSpec) -> None:
        self.tree = tree
        self.spec = spec
        self.reach = Reach(tree, spec.root, spec.commands)
        self.folders = Folders(tree, lambda: self.named_as_tests)
        runs = dict.fromkeys(self.reach.runs or [Run(spec.root, ())])
        self.discoveries = [Discovery(tree, run, self.folders.all) for run in runs]
        self.import_path = ImportPath(tree, spec.root, self.discoveries)
        self.plugins = Plugins(tree, spec.root, self.discoveries, self.import_path)
        self._frozen = Patterns(spec.frozen) if spec.frozen else None
        self._roles: dict[str, Role] = {}

    def role(self, path: str) -> Role:
        """Say what a file is or, if it is not in the tree, what it would be."""
        if path not in self._roles:
            self._roles[path] = self._role(path)
        return self._roles[path]

    @cached_property
    def files(self) -> frozenset[str]:
        in_effect = {discovery.settings.path for discovery in self.discoveries}
        in_effect |= {joined(folder, name) for folder, _ in self.reach.tools for name in SHARED_FILES}
        return frozenset(
            path
            for path in self.tree.entries
            if (role := self.role(path)) is not Role.SOURCE and (role is not Role.SETTINGS or path in in_effect)
        )

    @cached_property
    def modules(self) -> list[str]:
        paths = (path for path in self.tree.entries if path.endswith(".py"))
        return [path for path in paths if self.role(path) in (Role.TESTS, Role.SUPPORT)]

    @cached_property
    def named_as_tests(self) -> frozenset[str]:
        return frozenset(
            path for discovery in self.discoveries for path in discovery.test_modules_among(self.tree.entries)
        )

    def is_trusted(self, path: str) -> bool:
        return any(is_within(path, trusted) for trusted in self.spec.trusted)

    def is_frozen(self, path: str) -> bool:
        return self._frozen is not None and self._frozen.matches(from_root(self.spec.root, path))

    def names_test_module(self, path: str) -> bool:
        return any(discovery.names_test_module(path) for discovery in self.discoveries)

    def reads_examples(self, path: str) -> bool:
        return any(discovery.reads_examples(path) for discovery in self.discoveries)

    def _role(self, path: str) -> Role:
        if self.is_trusted(path):
            return Role.SOURCE
        if path in self._settings_files:
            return Role.SETTINGS
        if path in self.reach.scripts or path in self.reach.makefiles:
            return Role.COMMAND
        if path.endswith(".py"):
            role = self._module_role(path)
        elif self.reads_examples(path) and ">>>" in read_text(self.tree, path):
            role = Role.EXAMPLES
        elif _CI_FILE.fullmatch(path) and RUNS_THE_GATE.search(read_text(self.tree, path)):
            role = Role.CI
        elif path in self.spec.collected or (self._in_test_folder(path) and not _NOTES.fullmatch(file_name(path))):
            role = Role.DATA
        else:
            role = Role.SOURCE
        if role is Role.SOURCE and (self.is_frozen(path) or self._is_linked(path)):
            return Role.FROZEN
        return role

    def _module_role(self, path: str) -> Role:
        in_test_folder = self._in_test_folder(path)
        if file_name(path) == "conftest.py":
            applies = self._in_project(path) or is_within(self.spec.root, folder_of(path))
            return Role.SUPPORT if applies else Role.SOURCE
        if self.names_test_module(path) and (in_test_folder or any(each.reaches(path) for each in self.discoveries)):
            return Role.TESTS
        if path in self.spec.collected and (in_test_folder or ">>>" not in read_text(self.tree, path)):
            return Role.TESTS
        return Role.SUPPORT if in_test_folder or self.plugins.is_local(path) else Role.SOURCE

    def _in_project(self, path: str) -> bool:
        return is_within(path, self.spec.root) or any(discovery.reaches(path) for discovery in self.discoveries)

    def _in_test_folder(self, path: str) -> bool:
        folder = self.folders.test_folder(folder_of(path), self.spec.root)
        return folder is not None and self._in_project(path)

    def _is_linked(self, path: str) -> bool:
        return bool(self._link_targets) and not self._link_targets.isdisjoint((path, *parents(path)))

    @cached_property
    def _link_targets(self) -> frozenset[str]:
        """What the suite's symlinks stand for. A link to a package brings the code under test near, and is left out."""
        links = [path for path, entry in self.tree.entries.items() if entry.mode == SYMLINK]
        targets = {
            from_top(folder_of(path), read_text(self.tree, path))
            for path in links
            if self._in_test_folder(path) or file_name(path) == "conftest.py" or self.names_test_module(path)
        }
        return frozenset(target for target in targets if target and joined(target, "__init__.py") not in self.tree)

    @cached_property
    def _settings_files(self) -> frozenset[str]:
        starts = {self.spec.root, *(each.start for each in self.discoveries), *(each for each, _ in self.reach.tools)}
        folders = {folder for start in starts for folder in (start, *parents(start))}
        chosen = {discovery.chosen_file for discovery in self.discoveries if discovery.chosen_file}
        return frozenset({joined(folder, name) for folder in folders for name in SETTINGS_FILES} | chosen)
