"""The commands that install what a candidate asks for, chosen by the files that it holds."""

import re
import shlex

from pytest_sdd.candidate.projects import Project
from pytest_sdd.candidate.tree import Tree, parents
from pytest_sdd.contract.patterns import from_root, from_top
from pytest_sdd.errors import UsageError
from pytest_sdd.suite.comparison.settings import read_document, table_at

_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")
_FOR_TESTS = ("test", "tests", "testing")
_REQUIREMENTS = re.compile(
    r"requirements([-_./](base|dev|tests?|testing))?\.txt|(dev|tests?)[-_]requirements\.txt|tests?/requirements\.txt"
)
_PIP = "python -m ensurepip --default-pip"
# An installer must not be among the libraries that are tested, so it gets an environment of its own.
_TOOL = 'python -m venv "$TMPDIR/tools" && "$TMPDIR/tools/bin/pip" install --quiet {}'
_UV, _POETRY = '"$TMPDIR/tools/bin/uv"', '"$TMPDIR/tools/bin/poetry"'


def install_script(tree: Tree, root: str, own_command: str | None) -> str:
    """Give a shell script to run in the project root, with an empty environment active."""
    if own_command:
        return f"set -e\n{_PIP}\n{own_command}"
    pyproject = read_document(tree, from_top(root, "pyproject.toml"))
    extras = _wanted(table_at(pyproject, "project", "optional-dependencies"))
    groups = _wanted(table_at(pyproject, "dependency-groups"))
    chosen = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    locks = (name for folder in (root, *parents(root)) for name in _LOCK_FILES if from_top(folder, name) in tree)
    match next(locks, None):
        case "uv.lock":
            steps = [_TOOL.format("uv"), f"{_UV} sync --active --locked {shlex.join(chosen)}"]
        case "poetry.lock":
            steps = [_TOOL.format("poetry"), f"{_POETRY} install --no-interaction --all-extras --all-groups"]
        case None:
            steps = [_TOOL.format("uv"), f"{_UV} pip install {shlex.join(_unlocked(tree, root, extras, groups))}"]
        case other:
            raise UsageError(f"There is no built-in way to install from {other}.", "Give the command with --install.")
    return " && ".join(steps)


def _wanted(table: object) -> list[str]:
    names = table if isinstance(table, dict) else {}
    return [name for name in _FOR_TESTS if name in names] or ["dev"] * ("dev" in names)


def _unlocked(tree: Tree, root: str, extras: list[str], groups: list[str]) -> list[str]:
    files = sorted(filter(_REQUIREMENTS.fullmatch, (from_root(root, path) for path in tree.under(root))))
    words = ["pytest", *(f"--requirements={file}" for file in files), *(f"--group={name}" for name in groups)]
    if Project(tree, root).name:
        # setup.py and setup.cfg may declare these too, and an extra that does not exist is only a warning.
        declared_elsewhere = any(from_top(root, name) in tree for name in ("setup.py", "setup.cfg"))
        names = extras or _FOR_TESTS * declared_elsewhere
        words.append(f"--editable=.[{','.join(names)}]" if names else "--editable=.")
    return words
