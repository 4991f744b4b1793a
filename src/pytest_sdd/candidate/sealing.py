"""Sealing a patch or a working tree as one git tree, in an index of our own."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from pytest_sdd.candidate.git import GitError, Repository
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import UsageError

# So that no setting of the user's hides a file or an edit.
_WHOLE_TREE = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false", "-c", "core.safecrlf=false")
_EXACT_PATCH = ("-c", "apply.ignoreWhitespace=no", "apply", "--cached", "--whitespace=nowarn")


class _Index:
    def __init__(self, repository: Repository, folder: Path, revision: str) -> None:
        self._repository = repository
        self._environment = {"GIT_INDEX_FILE": str(folder / "index")}
        self.run("read-tree", revision)

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        return self._repository.text(*_WHOLE_TREE, *arguments, stdin=stdin, env=self._environment)

    def update(self, paths: Iterable[str], *flags: str) -> None:
        if listing := "".join(f"{path}\0" for path in paths):
            self.run("update-index", *flags, "-z", "--stdin", stdin=os.fsencode(listing))


def seal_patch(repository: Repository, folder: Path, snapshot: str, patch: Path) -> str:
    """Give the id of the tree that the patch makes of the snapshot."""
    index = _Index(repository, folder, snapshot)
    try:
        if (content := patch.read_bytes()).strip():
            index.run(*_EXACT_PATCH, "-", stdin=content)
    except (GitError, OSError) as error:
        raise UsageError(
            f"{patch} does not apply to the snapshot {snapshot[:12]}: {str(error).removeprefix('git failed: ')}.",
            f"Make it with `git diff --binary {snapshot[:12]}`, and keep its line ends as they are.",
        ) from error
    return index.run("write-tree")


def seal_working_tree(repository: Repository, folder: Path, root: str, outputs: Collection[str]) -> str:
    """Give the id of a tree with every tracked file as it is on disk, and the new, unignored files under `root`.

    `outputs` are files and folders that the run itself writes or uses. Where untracked, they are left out.
    """
    # The user's index only says which paths count: its record of their content may be stale on purpose.
    listed = repository.records("ls-files", "-t", "-z")
    tracked = [record[2:] for record in listed]
    sparse = {record[2:] for record in listed if record[0] == "S" and not os.path.lexists(repository.top / record[2:])}
    untracked = [
        path
        for path in repository.records("ls-files", "--others", "--exclude-standard", "-z", "--", root or ".")
        if "__pycache__" not in path.split("/") and not any(is_within(path, output) for output in outputs)
    ]
    index = _Index(repository, folder, "HEAD")
    committed = set(index.run("ls-files", "-z").split("\0"))
    index.update(sparse & committed, "--skip-worktree")
    index.run("add", "--update")
    new = (path for path in (*tracked, *untracked) if path not in committed and _is_file(repository.top / path))
    index.update(new, "--add", "--replace")
    return index.run("write-tree")


def make_patch(repository: Repository, snapshot: str, tree: str) -> bytes:
    """Give the patch that turns the snapshot into exactly this tree."""
    flags = ("-p", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--unified=3")
    return repository.run("diff-tree", *flags, "--ignore-submodules=none", snapshot, tree)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
