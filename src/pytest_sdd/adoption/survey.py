"""What a first contract needs to know about a project."""

import os
import re
from pathlib import Path

from msgspec import Struct

from pytest_sdd.adoption.commands import Command, Commands
from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.pipeline import Pipeline
from pytest_sdd.candidate.projects import PACKAGING_FILES, Project
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.candidate.tree import FILE, Entry, Tree
from pytest_sdd.contract.patterns import from_root, from_top
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError
from pytest_sdd.suite.comparison.settings import find_settings

CONTRACT = "task.yaml"

_SCHEMA_FILE = re.compile(r"(^|/)(schema|structure)\.sql$")


class Survey(Struct, frozen=True, kw_only=True):
    root: str
    name: str
    branch: str
    branch_is_default: bool
    """False where the gate would not find the branch by itself."""
    has_remote: bool
    test: Command
    has_tests: bool
    build: Command | None
    module: str | None
    """A top-level module of the project."""
    loaded_by_pytest: bool
    """Whether pytest imports the project as it starts, which no plugin can prevent."""
    migrate: str | None
    schema_file: str | None
    has_database: bool
    """Whether a contract that is there already has one."""


def survey_project(repository: Repository, start: Path) -> Survey:
    tree = _working_files(repository)
    root = project_root(tree, from_top("", start.resolve().relative_to(repository.top).as_posix()))
    project, files = Project(tree, root), sorted(from_root(root, path) for path in tree.under(root))
    branch, is_default = _default_branch(repository)
    commands = Commands(project)
    test, module = commands.test(), _module_of(project)
    return Survey(
        root=root,
        name=project.name or (repository.top / root).name,
        branch=branch,
        branch_is_default=is_default,
        has_remote=bool(repository.text("remote")),
        test=test or Command("pytest"),
        has_tests=test is not None,
        build=commands.build(),
        module=module,
        loaded_by_pytest=module is not None and _is_loaded_by_pytest(project, module),
        migrate=commands.migrate(),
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


def _is_loaded_by_pytest(project: Project, module: str) -> bool:
    """It is as a plugin, or for a warning's class that a filter names."""
    values = find_settings(project.tree, project.folder).values
    return (
        any(re.match(rf"[^:]*:[^:]*:{module}\.", line) for line in values.get("filterwarnings", ()))
        or bool(re.search(rf"-p ?{module}\b", " ".join(values.get("addopts", ()))))
        or any("pytest11" in project.text(name) for name in PACKAGING_FILES)
    )


def _module_of(project: Project) -> str | None:
    names = [
        found[1]
        for folder in project.import_roots
        for path in sorted(project.tree.under(folder))
        if (found := re.fullmatch(r"(?!test|conftest|setup\.)(\w+)(/__init__)?\.py", from_root(folder, path)))
        if found[2] or found[1] == (project.name or "").replace("-", "_")
    ]
    return min(names, key=lambda name: name.replace("_", "-").lower() != project.name, default=None)
