"""Scripts and entry points are fixed when a project is installed, so a copy cannot bring them up to date."""

import os
from collections.abc import Iterator

from pytest_sdd.candidate.distributions import Distribution
from pytest_sdd.candidate.ownership import Ownership
from pytest_sdd.candidate.projects import Project
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.errors import NotRun


def require_current(tree: Tree, snapshot: Tree, ownership: Ownership) -> None:
    """Raise NotRun if the environment would run a script or entry point that the candidate changed or removed."""
    for distribution, folder in ownership.distributions.items():
        before, now = Project(snapshot, folder), Project(tree, folder)
        for name in (*_stale_entry_points(distribution, before, now), *_stale_scripts(distribution, before, now)):
            raise NotRun(
                f"The candidate changes {name}, and the installed {distribution.name} still has the old one.",
                "Install the candidate into an environment, and name it with --sdd-python.",
            )


def _stale_entry_points(distribution: Distribution, before: Project, now: Project) -> Iterator[str]:
    installed = distribution.entry_points
    for name, target in sorted(before.entry_points - now.entry_points if installed else ()):
        if (name, target) in installed:
            yield f"the entry point {name}"


def _stale_scripts(distribution: Distribution, before: Project, now: Project) -> Iterator[str]:
    scripts = {os.path.basename(file): distribution.site / file for file in distribution.files if "../bin/" in file}
    for path in before.tree.under(before.folder) if scripts else ():
        installed = scripts.get(os.path.basename(path))
        if installed and installed.is_file() and now.tree.entries.get(path) != before.tree.entries[path]:
            body = installed.read_bytes().partition(b"\n")[2]  # An installer rewrites the first line.
            generated = any(name == installed.name for name, _ in distribution.entry_points)
            if not generated and (path not in now.tree or now.tree.read(path).partition(b"\n")[2] != body):
                yield f"the script {path}"
