"""The change to judge: which candidate, sealed as which tree, from which snapshot."""

import sys
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.history import merge_base
from pytest_sdd.candidate.pipeline import Pipeline
from pytest_sdd.candidate.refs import Refs, Revision
from pytest_sdd.candidate.sealing import seal_patch, seal_working_tree
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.errors import UsageError
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import path_in_repository


class Change(Struct, frozen=True, kw_only=True):
    label: str
    snapshot: str
    """A commit id."""
    tree: str
    """The id of the sealed tree."""
    commit: str | None = None
    """The candidate's commit, if it is one."""
    grows_from: str
    """The last commit in the candidate's history."""


def seal_change(
    repository: Repository, folder: Path, refs: Refs, pipeline: Pipeline, options: Options, base: Revision, root: str
) -> Change:
    """`base` is the contract's snapshot as resolved: a pinned commit, or a branch to find the merge base with."""
    pinned, name, request = base.ref is None, options.candidate, pipeline.pull_request
    if name and Path(name).is_file():
        if refs.candidate(name):
            raise UsageError(f"`{name}` is both a file and a revision.", f"Write ./{name} or refs/heads/{name}.")
        tree = seal_patch(repository, folder, base.commit, Path(name))
        return Change(label=name, snapshot=base.commit, tree=tree, grows_from=base.commit)
    if name:
        commit = refs.candidate(name)
        if commit is None:
            raise UsageError(f"The candidate `{name}` is neither a revision nor a file.", "Fetch it, or correct it.")
    else:
        commit = refs.pull_request(request, pinned=pinned) if request and not options.public else None
    if commit:
        tip, tree = commit, repository.text("rev-parse", f"{commit}^{{tree}}")
    else:
        tip = refs.candidate("HEAD") or ""
        if not tip:
            raise UsageError("The current branch has no commit yet.", "Commit, or pass --sdd-candidate.")
        tree = seal_working_tree(repository, folder, root, _outputs(repository, options, root))
    snapshot = base.commit if pinned else merge_base(repository, base.commit, tip)
    # The requests ahead in a merge queue are judged in runs of their own, under approvals of their own.
    ahead = request.queued_on if request and commit == request.head and not pinned else None
    if ahead and ahead != tip and ahead in repository.text("rev-list", "--first-parent", f"{snapshot}..{tip}").split():
        snapshot = ahead
    label = name or (f"pull request at {commit[:12]}" if commit else "the working tree")
    return Change(label=label, snapshot=snapshot, tree=tree, commit=commit, grows_from=tip)


def _outputs(repository: Repository, options: Options, root: str) -> list[str]:
    environments = (Path(sys.prefix), options.python and options.python.absolute().parent.parent)
    places = filter(None, (options.evidence, options.junit, *options.papers, *environments))
    inside = (path_in_repository(place, (repository.top,)) for place in places)
    return [from_top(root, ".sdd"), *(path for path in inside if path and path != root)]
