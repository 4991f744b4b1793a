"""Where and how the commands' runs of pytest look for tests."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate
from functools import cached_property

from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.contract.patterns import from_top, is_within
from pytest_sdd.suite.comparison.commands import Run, option_values
from pytest_sdd.suite.comparison.settings import Settings, find_settings, read_settings
from pytest_sdd.suite.comparison.text import file_name

_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
_TAKES_A_PATH = frozenset(
    {"-c", "-k", "-m", "-o", "-p", "--config-file", "--confcutdir", "--cov", "--deselect", "--ignore", "--rootdir"}
)


class Discovery:
    """One run of pytest, with the settings that it finds."""

    def __init__(self, tree: Tree, run: Run, folders: Iterable[str]) -> None:
        self.folder = run.folder
        named = [
            path
            for before, word in zip(("", *run.arguments), run.arguments, strict=False)
            if before not in _TAKES_A_PATH and not word.startswith("-")
            for path in _existing(from_top(run.folder, word.partition("::")[0]), tree, folders)
        ]
        self.start = _common_folder(named, tree) if named else run.folder
        chosen = option_values(run.arguments, "-c", "--config-file")
        self.chosen_file = from_top(run.folder, chosen[-1]) if chosen else None
        self.settings = self.settings_in(tree)
        self.arguments = (*self.settings.values.get("addopts", ()), *run.arguments)
        self._file_patterns = self.setting("python_files", "test_*.py", "*_test.py")
        listed = [path for each in self.settings.paths("testpaths") for path in _existing(each, tree, folders)]
        self.targets = frozenset(named or listed or [run.folder])

    def settings_in(self, tree: Tree) -> Settings:
        if self.chosen_file:
            return read_settings(tree, self.chosen_file) or Settings(self.chosen_file, {})
        return find_settings(tree, self.start)

    def setting(self, key: str, *default: str) -> tuple[str, ...]:
        for override in reversed(option_values(self.arguments, "-o", "--override-ini")):
            if override.startswith(f"{key}="):
                return tuple(override.partition("=")[2].split())
        return self.settings.values.get(key, default)

    def reaches(self, path: str) -> bool:
        """Whether pytest comes upon this file."""
        for each in (path, *parents(path)):
            if each in self.targets:
                return True
            if each in self._ignored or (each != path and self._not_entered.match(f"/{each}")):
                return False
        return False

    def names_test_module(self, path: str) -> bool:
        return path.endswith(".py") and (path in self.targets or bool(self._test_files.match(f"/{path}")))

    def test_modules_among(self, paths: Iterable[str]) -> list[str]:
        """Do what `names_test_module` does, for many paths. Looking for a pattern's plain text first spares most."""
        texts = {max(re.split(r"[*?]|\[.*\]", each.removesuffix(".py")), key=len) for each in self._file_patterns}
        likely = filter(re.compile("|".join(map(re.escape, texts))).search, paths)
        return [path for path in likely if self.names_test_module(path)] + [
            each for each in self.targets if each.endswith(".py")
        ]

    def reads_examples(self, path: str) -> bool:
        """Whether the doctests in this file are collected."""
        if path.endswith(".py"):
            wanted = "--doctest-modules" in self.arguments
        else:
            given = path in self.targets and path.endswith((".txt", ".rst"))
            wanted = given or bool(self._doctest_files.match(f"/{path}"))
        return wanted and self.reaches(path)

    @cached_property
    def _ignored(self) -> frozenset[str]:
        return frozenset(from_top(self.folder, each) for each in option_values(self.arguments, "--ignore"))

    @cached_property
    def _not_entered(self) -> re.Pattern[str]:
        return any_of(self.setting("norecursedirs", *_NOT_ENTERED))

    @cached_property
    def _test_files(self) -> re.Pattern[str]:
        return any_of(self._file_patterns)

    @cached_property
    def _doctest_files(self) -> re.Pattern[str]:
        return any_of(option_values(self.arguments, "--doctest-glob") or ["test*.txt"])


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Match as pytest does: a pattern with no slash is for the last part of a path."""
    parts = [f".*/{'' if '/' in each else '(?!.*/)'}{translate(each)}" for each in patterns]
    return re.compile("|".join(parts) or "(?!)", re.DOTALL)


def _existing(pattern: str, tree: Tree, folders: Iterable[str]) -> list[str]:
    if "*" in file_name(pattern) or "*/" in pattern:
        return [path for path in (*tree.entries, *folders) if fnmatchcase(path, pattern)]
    return [pattern] if pattern in tree or pattern in folders else []


def _common_folder(paths: list[str], tree: Tree) -> str:
    above = parents(paths[0]) if paths[0] in tree else [paths[0], *parents(paths[0])]
    return next(folder for folder in above if all(is_within(path, folder) for path in paths))
