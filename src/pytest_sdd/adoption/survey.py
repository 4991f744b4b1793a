"""What a first contract needs to know about a project."""

import fnmatch
import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.pipeline import Pipeline
from pytest_sdd.candidate.projects import Project, is_sample
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.candidate.tree import FILE, Entry, Tree
from pytest_sdd.contract.patterns import from_root, from_top
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError
from pytest_sdd.suite.comparison.settings import find_settings

CONTRACT = "task.yaml"

_USUAL_TEST_FILES = ("test_*.py", "*_test.py")
_LONE_TEST_FILES = ("tests.py", "test.py")
_NOT_TESTS = re.compile(r"\.|(bench\w*|scripts?|tools|vendor|third_party|node_modules|site-packages)$")
_SCHEMA_FILE = re.compile(r"(^|/)(schema|structure)\.sql$")


class Survey(Struct, frozen=True, kw_only=True):
    root: str
    name: str
    branch: str
    branch_is_default: bool
    """False where the gate would not find the branch by itself."""
    has_remote: bool
    test_command: str
    has_tests: bool
    module: str | None
    """A top-level module of the project."""
    migrate: str | None
    schema_file: str | None
    has_database: bool
    """Whether a contract that is there already has one."""


def survey_project(repository: Repository, start: Path) -> Survey:
    tree = _working_files(repository)
    root = project_root(tree, from_top("", start.resolve().relative_to(repository.top).as_posix()))
    project, files = Project(tree, root), sorted(from_root(root, path) for path in tree.under(root))
    branch, is_default = _default_branch(repository)
    paths = _test_paths(tree, root, files)
    migrations = {"alembic.ini": "alembic upgrade head", "manage.py": "python manage.py migrate"}
    return Survey(
        root=root,
        name=project.name or (repository.top / root).name,
        branch=branch,
        branch_is_default=is_default,
        has_remote=bool(repository.text("remote")),
        test_command=shlex.join(["pytest", *(paths or ())]),
        has_tests=paths is not None,
        module=_module_of(project),
        migrate=next((command for file, command in migrations.items() if file in files), None),
        schema_file=next(filter(_SCHEMA_FILE.search, files), None),
        has_database=bool(re.search(r"^database *:", project.text(CONTRACT), re.MULTILINE)),
    )


def _working_files(repository: Repository) -> Tree:
    listed = repository.records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    entries = {path: Entry(FILE, path) for path in listed if os.path.isfile(repository.top / path)}
    return Tree(entries, lambda path: (repository.top / path).read_bytes())


def _default_branch(repository: Repository) -> tuple[str, bool]:
    try:
        ref = Refs(repository, Pipeline()).trusted(None).ref or ""
    except UsageError:
        current = repository.answer("symbolic-ref", "--short", "HEAD") or "main"
        return current, current in ("main", "master")
    return re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref), True


def _test_paths(tree: Tree, root: str, files: list[str]) -> list[str] | None:
    """Give the arguments with which pytest finds the tests, or None if there are no tests."""
    settings = find_settings(tree, root)
    if settings.values.get("testpaths") and settings.path.rpartition("/")[0] == root:
        return []
    patterns = settings.values.get("python_files", _USUAL_TEST_FILES)
    own = [path for path in files if not is_sample(path.partition("/")[0], "")]
    own = [path for path in own if not any(map(_NOT_TESTS.match, path.split("/")[:-1]))]
    found = [path for path in own if any(fnmatch.fnmatch(path.rpartition("/")[2], each) for each in patterns)]
    if found and not any("/" in path for path in found):
        return []  # Naming each file would leave out the next one that is written.
    # pytest collects a file of another name only when it is given that file.
    lone = [path for path in own if path.rpartition("/")[2] in _LONE_TEST_FILES and _defines_tests(tree, root, path)]
    return sorted({path.partition("/")[0] for path in found}) or lone or None


def _defines_tests(tree: Tree, root: str, path: str) -> bool:
    return b"def test" in tree.read(from_top(root, path))


def _module_of(project: Project) -> str | None:
    names = [
        found[1]
        for folder in project.import_roots
        for path in sorted(project.tree.under(folder))
        if (found := re.fullmatch(r"(?!test|conftest|setup\.)(\w+)(/__init__)?\.py", from_root(folder, path)))
        if found[2] or found[1] == (project.name or "").replace("-", "_")
    ]
    return min(names, key=lambda name: name.replace("_", "-").lower() != project.name, default=None)
