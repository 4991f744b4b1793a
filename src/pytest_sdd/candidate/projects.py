"""The Python projects of a tree, as their packaging files describe them. No build backend is run."""

import configparser
import re
import tomllib
from functools import cached_property
from typing import Any

from pytest_sdd.candidate.distributions import canonical, entry_points_in
from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.contract.patterns import from_top, is_within

PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_SAMPLE_FOLDERS = frozenset({"data", "doc", "docs", "example", "examples", "fixtures", "samples", "testdata"})
_DECLARING = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(cfg|py)|(uv|poetry)\.lock"
    r"|([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in|pip))$"
)
_VERSION_FILE_KEYS = (
    "tool.hatch.build.hooks.vcs.version-file",
    "tool.hatch.build.hooks.version.path",
    "tool.hatch.build.targets.wheel.hooks.vcs.version-file",
    "tool.pdm.version.write_to",
    "tool.setuptools_scm.version_file",
    "tool.setuptools_scm.write_to",
    "tool.versioningit.write.file",
)


class Project:
    """One folder of a tree. A file that does not parse says nothing here."""

    def __init__(self, tree: Tree, folder: str) -> None:
        self.tree = tree
        self.folder = folder

    def text(self, name: str) -> str:
        path = from_top(self.folder, name)
        return self.tree.read(path).decode("utf-8-sig", "replace") if path in self.tree else ""

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text("pyproject.toml"))
        except tomllib.TOMLDecodeError, RecursionError:
            return {}

    @cached_property
    def _setup_cfg(self) -> configparser.RawConfigParser:
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(self.text("setup.cfg"))
        except configparser.Error:
            return configparser.RawConfigParser()
        return parser

    def _settings(self, *keys: str) -> list[str]:
        return [text for key in keys for text in _strings_at(self._pyproject, key.split("."))]

    @cached_property
    def name(self) -> str | None:
        names = [
            *self._settings("project.name", "tool.poetry.name"),
            self._setup_cfg.get("metadata", "name", fallback=""),
            *re.findall(r"""(?s)\bsetup\(.*?\bname *= *['"]([\w.-]+)['"]""", self.text("setup.py")),
        ]
        return next((canonical(name) for name in names if name), None)

    @cached_property
    def import_roots(self) -> list[str]:
        """The folders that may hold its top-level modules, the likeliest first."""
        packages = self._settings("tool.hatch.build.targets.wheel.packages", "tool.hatch.build.packages")
        declared = [
            *self._settings("tool.setuptools.package-dir.", "tool.setuptools.packages.find.where"),
            *self._settings("tool.poetry.packages.from", "tool.pdm.build.package-dir", "tool.maturin.python-source"),
            *self._settings("tool.uv.build-backend.module-root", "tool.hatch.build.targets.wheel.sources"),
            *(package.rstrip("/").rpartition("/")[0] for package in packages),
            *re.findall(r"(?m)^\s*= *(\S+)", self._setup_cfg.get("options", "package_dir", fallback="")),
            *re.findall(r"""package_dir *= *\{\s*['"]{2}: *['"](.+?)['"]""", self.text("setup.py")),
        ]
        return self._inside([*declared, "src", "."])

    @cached_property
    def version_files(self) -> list[str]:
        """Where its build backend writes the version. Git ignores such a file."""
        named = self._settings(*_VERSION_FILE_KEYS)
        named += re.findall(r"""(?:write_to|version_file)['"]? *[=:] *['"](.+?)['"]""", self.text("setup.py"))
        return self._inside([*named, *(f"src/{name}" for name in self._settings("tool.pdm.version.write_to"))])

    @cached_property
    def entry_points(self) -> set[tuple[str, str]]:
        """Its entry points, among other pairs that look like them."""
        return entry_points_in("\n".join(map(self.text, PACKAGING_FILES)))

    def _inside(self, paths: list[str]) -> list[str]:
        joined = (from_top(self.folder, path) for path in paths)
        return [path for path in dict.fromkeys(joined) if not path.startswith("/") and not is_within(path, "..")]


def project_folders(tree: Tree) -> set[str]:
    split = (path.rpartition("/") for path in tree.entries if path.endswith(PACKAGING_FILES))
    return {folder for folder, _, name in split if name in PACKAGING_FILES}


def is_sample(path: str, root: str) -> bool:
    """Whether a path lies among documentation or test data, where a packaging file says nothing about the project."""
    return not _SAMPLE_FOLDERS.isdisjoint(set(path.split("/")) - set(root.split("/")))


def _strings_at(value: object, keys: list[str]) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _strings_at(item, keys)]
    if keys:
        return _strings_at(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else []
    return [value] if isinstance(value, str) else []


def changed_declarations(tree: Tree, snapshot: Tree, root: str, folders: list[str]) -> list[str]:
    """List the files in which the candidate may have changed what the projects in `folders` need."""
    changed = tree.changed_from(snapshot)
    # A requirements file may include a file of any name.
    any_text = any(path.endswith((".txt", ".in", ".pip")) for path in changed)
    declaring = [path for path in (tree.entries if any_text else changed) if path in tree and _DECLARING.search(path)]
    projects = project_folders(tree) | {*folders, ""} if declaring else set()

    def concerns_us(path: str) -> bool:
        owner = next(folder for folder in parents(path) if folder in projects)
        if owner in folders or is_within(owner, root):
            return not is_sample(path, owner if owner in folders else root)
        beside_owner = path.rpartition("/")[0] in (owner, from_top(owner, "requirements"))
        return is_within(root, owner) and beside_owner  # A workspace's own files, above the project.

    return sorted(filter(concerns_us, declaring))
