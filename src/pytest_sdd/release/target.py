"""The target branch and the candidate as they are now. A remote is asked, and the user's clone is left as it is."""

import os
import re
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.git import GitError, Repository
from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs, Revision
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.model import Contract
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.judge.change import seal_change
from pytest_sdd.judge.options import Options
from pytest_sdd.scratch import Scratch

_WORKING_TREE = "the working tree"
_PULL_REQUEST = "pull request at "
_OBJECTS_ONLY = ("--refmap=", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class Target(Struct, frozen=True, kw_only=True):
    label: str
    commit: str
    contract: Contract | None
    """What it now holds at the place of the evidence's contract."""
    was_trusted: bool
    """Whether the attempt read its contract from this branch."""


class Sighting(Struct, frozen=True):
    """What one of the candidate's names stands for now."""

    name: str
    tree: str | None


class Clone:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self.objects = scratch.folder("objects")
        """Holds all that is fetched."""
        self.repository = Repository(Path.cwd(), self.objects)
        self._pipeline = detect_pipeline(os.environ)
        self._refs = Refs(self.repository, self._pipeline)
        self._remotes = sorted(self.repository.text("remote").split(), key=len, reverse=True)

    def close(self) -> None:
        self.repository.close()

    def target(self, name: str | None, evidence: Evidence) -> Target:
        known, trust = self._refs.trusted(name), evidence.lineage.trusted
        place = self._place_of(known.ref)
        if place is None:
            raise UsageError(f"The target `{name}` is not a branch.", "Name the branch that the candidate goes to.")
        remote, branch = place
        commit = self._fetch(remote, branch) if remote else known.commit
        if commit is None:
            raise NotRun(f"The remote {remote} has no branch {branch}.", "Name the target with --target.")
        # The attempt may have run in another clone, which calls the remote by another name.
        judged = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/([^~^]+)", trust.ref or "")
        return Target(
            label=known.label,
            commit=commit,
            contract=self.contract_at(commit, trust.contract_path),
            was_trusted=judged[1] == branch if judged else self.holds(commit, trust.commit),
        )

    def contract_at(self, commit: str, path: str | None) -> Contract | None:
        tree = self.repository.tree(commit)
        return load_contract(tree.read(path), f"{path} in {commit[:12]}") if path and path in tree else None

    def holds(self, tip: str, commit: str) -> bool:
        return self.repository.answer("merge-base", "--is-ancestor", "--end-of-options", commit, tip) is not None

    def sightings(self, name: str | None, evidence: Evidence, folder: Path) -> list[Sighting]:
        """Look the candidate up by this name or, with none, in the way that the gate found it."""
        label, request = evidence.candidate.label, self._pipeline.pull_request
        if name is None and request and (label == _WORKING_TREE or label.startswith(_PULL_REQUEST)):
            head = self._refs.pull_request(request, pinned=True)
            commits = {head, self._refs.pull_request(request, pinned=False)}
            trees = {self._tree_of(commit, evidence) for commit in commits}
            same = evidence.candidate.tree in trees
            return [Sighting(f"{_PULL_REQUEST}{head[:12]}", evidence.candidate.tree if same else trees.pop())]
        if name is None and label == _WORKING_TREE:
            return [Sighting(label, self._seal(None, evidence, folder))]
        name = name or label
        if Path(name).is_file():
            return [Sighting(name, self._seal(name, evidence, folder))]
        commits_by_name = self._branches_named(name) or {name: self._refs.candidate(name)}
        return [Sighting(each, commit and self._tree_of(commit, evidence)) for each, commit in commits_by_name.items()]

    def _branches_named(self, name: str) -> dict[str, str | None]:
        """A branch's copy on the remote counts too, since that is what a merge there would take."""
        if place := self._place_of(name if name.startswith("refs/") else f"refs/remotes/{name}"):
            remote, branch = place
            if remote:
                return {name: self._fetch(remote, branch)}
        branch = name.removeprefix("refs/heads/")
        remote = self._remotes[0] if len(self._remotes) == 1 else "origin"
        found = {branch: self.repository.answer("show-ref", "--verify", "--hash", f"refs/heads/{branch}")}
        if remote in self._remotes and not re.fullmatch(r"[0-9a-f]{40,64}", name):
            found[f"{remote}/{branch}"] = self._fetch(remote, branch)
        return {each: commit for each, commit in found.items() if commit}

    def _tree_of(self, commit: str, evidence: Evidence) -> str:
        """A CI service judges its own merge of a pull request, which the request's head stands for."""
        judged = evidence.candidate
        if judged.label.startswith(_PULL_REQUEST) and judged.commit:
            merged = self.repository.answer("rev-parse", "--verify", "--end-of-options", f"{judged.commit}^2")
            commit = judged.commit if merged == commit else commit
        return self.repository.text("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def _seal(self, patch: str | None, evidence: Evidence, folder: Path) -> str:
        options = Options(contract=Path(), candidate=patch, evidence=folder)
        base, root = Revision(evidence.candidate.snapshot), evidence.lineage.trusted.root
        index = self._scratch.folder("index")
        return seal_change(self.repository, index, self._refs, self._pipeline, options, base, root).tree

    def _place_of(self, ref: str | None) -> tuple[str | None, str] | None:
        """Split a branch's full name into its remote, if it has one, and its name there."""
        if ref is None or re.search(r"[~^]", ref):
            return None
        if ref.startswith("refs/heads/"):
            return None, ref.removeprefix("refs/heads/")
        remote = next((each for each in self._remotes if ref.startswith(f"refs/remotes/{each}/")), None)
        return (remote, ref.removeprefix(f"refs/remotes/{remote}/")) if remote else None

    def _fetch(self, remote: str, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        try:
            rows = (line.split("\t") for line in self.repository.text("ls-remote", "--", remote, ref).splitlines())
            commit = next((found for found, name in rows if name == ref), None)
            if commit and self.repository.answer("cat-file", "-e", commit) is None:
                self.repository.run("fetch", *_OBJECTS_ONLY, "--no-write-commit-graph", "--", remote, ref)
        except GitError as error:
            cause = f"The remote {remote} cannot be read, so the state of {branch} is not known: {error}"
            raise NotRun(cause, "Try again once it answers.") from error
        return commit
