"""Putting the files of checked-out submodules into a tree, at the commits that the tree names."""

from pathlib import Path

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.tree import SUBMODULE, Tree
from pytest_sdd.errors import UsageError


def with_submodules(repository: Repository, tree: Tree) -> Tree:
    """A submodule that is not checked out stays an empty folder, as it is for the user."""
    pending = [path for path, entry in tree.entries.items() if entry.mode == SUBMODULE]
    if not pending:
        return tree
    entries = dict(tree.entries)
    while pending:
        path = pending.pop()
        git_folder = repository.answer("rev-parse", "--resolve-git-dir", str(repository.top / path / ".git"))
        if git_folder is None:
            continue
        repository.borrow_objects(Path(git_folder))
        commit = entries.pop(path).oid
        if repository.answer("cat-file", "-e", commit) is None:
            raise UsageError(
                f"The submodule {path} lacks the commit {commit[:12]}.", f"Run `git fetch origin {commit}` in it."
            )
        inner = {f"{path}/{name}": entry for name, entry in repository.tree(commit).entries.items()}
        pending += [name for name, entry in inner.items() if entry.mode == SUBMODULE]
        entries |= inner
    return Tree(entries, tree.read_blob, tree.stream_blobs)
