"""Runs the comparison over past commits, to show what the guard would have cost."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from pytest_sdd.candidate.git import GitError, Repository
from pytest_sdd.errors import UsageError
from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.changes import compare
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.result import finding
from pytest_sdd.suite.spec import SuiteSpec


class Audited(Struct, frozen=True):
    commit: str
    subject: str
    changes_source: bool
    """Whether it changes a Python file that is not part of the suite."""
    findings: tuple[Finding, ...]
    cannot_tell: tuple[Finding, ...]


def audit(repository: Repository, revisions: str, spec: SuiteSpec, limit: int | None = None) -> Iterator[Audited]:
    """Compare each commit with its parent, newest first. A merge, or a commit with no parent, has no one snapshot."""
    options = ["--no-merges", "--min-parents=1", "--no-show-signature", "-z", "--format=%H %P %s"]
    options += [] if limit is None else [f"--max-count={limit}"]
    try:
        records = repository.records("log", *options, "--end-of-options", revisions, "--")
    except GitError as error:
        raise UsageError(
            f"{revisions} is no range of commits in this repository.", "Give one such as v1.0..main."
        ) from error
    tree = lru_cache(maxsize=2)(repository.tree)
    for record in records:
        commit, parent, subject = record.split(" ", 2)
        candidate, snapshot = tree(commit), tree(parent)
        comparison = compare(snapshot, candidate, spec)
        layout, changed = Layout(snapshot, spec), candidate.changed_from(snapshot)
        trusted = [finding("trusted file changed", path) for path in changed if layout.is_trusted(path)]
        source = (path for path in changed if layout.role(path) is Role.SOURCE and not layout.is_trusted(path))
        changes_source = any(path.endswith(".py") for path in source)
        yield Audited(commit, subject, changes_source, (*trusted, *comparison.findings), comparison.provisional)
