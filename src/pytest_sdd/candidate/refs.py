"""From names to commits. A branch resolves to a full ref, the remote's before the local one, and never to a tag."""

import re
import shlex

from msgspec import Struct

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.pipeline import Pipeline, PullRequest
from pytest_sdd.errors import UsageError

_HEX = re.compile(r"[0-9a-fA-F]{4,64}")
_LISTING = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")


class Revision(Struct, frozen=True):
    commit: str
    ref: str | None = None
    """The full name that it was found under. None for a commit that was named by its id."""

    @property
    def label(self) -> str:
        return re.sub(r"^refs/(heads|remotes)/", "", self.ref or self.commit[:12])


class Refs:
    """The repository's branches, read once."""

    def __init__(self, repository: Repository, pipeline: Pipeline) -> None:
        self._repository = repository
        self._pipeline = pipeline
        rows = [line.split(" ") for line in repository.text(*_LISTING).split("\n") if line]
        self._branches = {ref: Revision(commit, target or ref) for ref, commit, target in rows}
        tracked = {ref.split("/")[2] for ref in self._branches if ref.startswith("refs/remotes/")}
        remotes = repository.text("remote").split() if tracked and "origin" not in tracked else []
        self._remote = remotes[0] if len(remotes) == 1 else "origin"

    def trusted(self, name: str | None) -> Revision:
        if name:
            return self._resolve(name, "the trusted ref", self._remote)
        if url := self._pipeline.upstream_url:
            raise UsageError(
                "This pipeline runs in a fork, whose branches the author controls.",
                f"Run `git fetch {shlex.quote(url)} '+refs/heads/*:refs/remotes/upstream/*'`, "
                f"and pass --sdd-trusted=upstream/{self._pipeline.default_branch}.",
            )
        if default := self._pipeline.default_branch:
            return self._branch(default, self._remote) or self._not_found(default, "the default branch", self._remote)
        remote = f"refs/remotes/{self._remote}"
        for ref in (f"{remote}/HEAD", f"{remote}/main", f"{remote}/master", "refs/heads/main", "refs/heads/master"):
            if ref in self._branches:
                return self._branches[ref]
        raise UsageError(
            "The default branch is not known: there is no origin/HEAD, main or master.",
            f"Run `git remote set-head {self._remote} --auto`, or name it with --sdd-trusted.",
        )

    def snapshot(self, name: str, trusted: Revision) -> Revision:
        """Resolve the contract's snapshot where the trusted ref lives, since the current branch is not trusted."""
        if name == "HEAD":
            return Revision(trusted.commit, trusted.ref or "HEAD")
        if re.match(r"(HEAD|@)([~^@{]|$)", name):
            raise UsageError(f"The snapshot `{name}` depends on the current branch.", "Name a branch or a commit id.")
        on_remote = re.match(r"refs/remotes/([^/]+)/", trusted.ref or "")
        return self._resolve(name, "the snapshot", on_remote[1] if on_remote else self._remote)

    def candidate(self, name: str) -> str | None:
        """A candidate is the author's work, so here the local branch comes first."""
        branch = name != "HEAD" and (self._branches.get(f"refs/heads/{name}") or self._branch(name, self._remote))
        return branch.commit if branch else self._commit(name, "the candidate")

    def pull_request(self, request: PullRequest, *, pinned: bool) -> str:
        for commit in (request.head,) if pinned else (request.merged, request.head):
            if found := self._commit(commit, "the pull request"):
                return found
        raise UsageError(
            f"The pull request's commit {request.head[:12]} is not in this clone.",
            f"Run `git fetch {self._remote} {shlex.quote(request.head_ref)}`.",
        )

    def _resolve(self, name: str, role: str, remote: str) -> Revision:
        base, steps = re.split(r"(?=[~^]|$)", name, maxsplit=1)
        branch = self._branch(base, remote)
        if _HEX.fullmatch(base) and (commit := self._commit(base, role)):
            if branch and len(base) < len(commit):
                raise UsageError(f"`{base}`, {role}, is ambiguous: a branch and a commit.", "Give the full id or ref.")
            found = Revision(commit)
        elif branch:
            found = branch
        elif (base == "HEAD" or base.startswith("refs/")) and (commit := self._commit(base, role, exact=True)):
            found = Revision(commit, base)
        else:
            return self._not_found(base, role, remote)
        if not steps:
            return found
        commit = self._commit(found.commit + steps, role)
        return Revision(commit, found.ref and found.ref + steps) if commit else self._not_found(name, role, remote)

    def _branch(self, name: str, remote: str) -> Revision | None:
        if name == "HEAD":
            return None  # It means this checkout's, not the remote's.
        refs = [f"refs/remotes/{remote}/{name}", f"refs/remotes/{name}"]
        # A local branch can be given any name, `origin/main` too.
        if not name.startswith(f"{remote}/") and not (self._pipeline.upstream_url and remote != "origin"):
            refs.append(f"refs/heads/{name}")
        return next((self._branches[ref] for ref in refs if ref in self._branches), None)

    def _commit(self, name: str, role: str, *, exact: bool = False) -> str | None:
        ask = self._repository.answer
        if exact and name != "HEAD":
            name = ask("show-ref", "--verify", "--hash", name) or ""
        elif _HEX.fullmatch(name) and len(name) not in (40, 64):
            matches = (ask("rev-parse", f"--disambiguate={name}") or "").split()
            if len(matches) > 1:
                raise UsageError(f"The short id {name}, {role}, is ambiguous.", "Give the full id.")
            name = "".join(matches)
        return ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") if name else None

    def _not_found(self, name: str, role: str, remote: str) -> Revision:
        branch = name.removeprefix(f"{remote}/")
        wanted = name if _HEX.fullmatch(name) else f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
        remedy = f"Check its spelling, or run `git fetch {remote} {shlex.quote(wanted)}`."
        if self._commit(f"refs/tags/{name}", role, exact=True):
            remedy += f" A tag counts only by its full name, refs/tags/{name}."
        raise UsageError(f"`{name}`, {role}, is not a branch or commit in this clone.", remedy)
