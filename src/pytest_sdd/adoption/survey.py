"""What a first contract needs to know about a project."""

import os
import re
from pathlib import Path

from msgspec import Struct

from pytest_sdd.adoption.commands import Command, Commands
from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.pipeline import Pipeline
from pytest_sdd.candidate.projects import Project
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.candidate.tree import FILE, Entry, Tree
from pytest_sdd.contract.patterns import from_root, from_top
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError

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
    test = commands.test()
    return Survey(
        root=root,
        name=project.name or (repository.top / root).name,
        branch=branch,
        branch_is_default=is_default,
        has_remote=bool(repository.text("remote")),
        test=test or Command("pytest"),
        has_tests=test is not None,
        build=commands.build(),
        module=_module_of(project),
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


def _module_of(project: Project) -> str | None:
    names = [
        found[1]
        for folder in project.import_roots
        for path in sorted(project.tree.under(folder))
        if (found := re.fullmatch(r"(?!test|conftest|setup\.)(\w+)(/__init__)?\.py", from_root(folder, path)))
        if found[2] or found[1] == (project.name or "").replace("-", "_")
    ]
    return min(names, key=lambda name: name.replace("_", "-").lower() != project.name, default=None)
