"""Finding the commit with which a candidate landed on its target.

A merge, a squash and a rebase have one thing in common: some run of commits on the target's first-parent line makes
the candidate's change, and no other.
"""

import os
from collections.abc import Iterator, Set
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.git import GitError, Repository
from pytest_sdd.candidate.tree import EXECUTABLE, FILE, Entry

MAX_REBASED_COMMITS = 250

Edits = dict[str, tuple[Entry | None, Entry | None]]
"""Each changed path's entry before and after."""

_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")


class Landing(Struct, frozen=True):
    commit: str
    exact: bool
    """False if the candidate is there, but came with changes that were never judged."""


class Search:
    def __init__(self, repository: Repository, folder: Path, snapshot: str, tree: str, own: Set[str]) -> None:
        """`own` are the paths that the gate counted as the candidate's change."""
        self._repository, self._folder, self._snapshot, self._own = repository, folder, snapshot, own
        self._wanted = next(_parse(["", *repository.records(*_RAW, snapshot, tree)]))[1]

    def find(self, since: str, tip: str, candidate: str | None) -> Landing | None:
        line, inherited = self._first_parent_line(since, tip), self._inherited(since)
        loose = None
        for end, (commit, edits) in enumerate(line):
            net: Edits = {}
            if self._wanted.keys().isdisjoint(edits) and loose is None:
                continue
            for _, earlier in reversed(line[max(end + 1 - MAX_REBASED_COMMITS, 0) : end + 1]):
                for path, (before, after) in earlier.items():
                    net[path] = before, net.get(path, (before, after))[1]
                    if net[path][0] == net[path][1]:
                        del net[path]
                if net and net.keys() <= self._wanted.keys() and self._is_the_change(commit, net, inherited):
                    return Landing(commit, exact=True)
            wanted = {path: net[path] for path in net.keys() & self._wanted}
            if loose is None and self._is_the_change(commit, wanted, inherited):
                loose = Landing(commit, exact=False)
        merged = candidate and self._repository.answer("merge-base", "--is-ancestor", "--", candidate, tip) is not None
        return loose or (Landing(tip, exact=False) if merged and self._wanted else None)

    def _first_parent_line(self, since: str, tip: str) -> list[tuple[str, Edits]]:
        listed = self._repository.text("rev-list", "--first-parent", "--parents", "--reverse", f"{since}..{tip}")
        pairs = "".join(" ".join(row.split()[:2]) + "\n" for row in listed.splitlines())
        output = self._repository.run(*_RAW, "--stdin", "--always", stdin=pairs.encode())
        return list(_parse(os.fsdecode(output).split("\0")[:-1]))

    def _inherited(self, since: str) -> set[str]:
        """The trusted files that the candidate took from the target after a pinned snapshot. They may have moved on."""
        others = {(path, judged) for path, (_, judged) in self._wanted.items() if path not in self._own}
        line = self._first_parent_line(self._snapshot, since) if others else []
        return {path for _, edits in line for path, (_, after) in edits.items() if (path, after) in others}

    def _is_the_change(self, commit: str, net: Edits, inherited: set[str]) -> bool:
        if not all(self._follows(*self._wanted[path], *edit) for path, edit in net.items()):
            return False
        # The target may have had some of the candidate's edits already.
        untouched = self._wanted.keys() - net.keys() - inherited
        entries = self._repository.tree(commit).entries if untouched else {}
        return all(self._follows(*self._wanted[path], entries.get(path), entries.get(path)) for path in untouched)

    def _follows(self, base: Entry | None, judged: Entry | None, before: Entry | None, after: Entry | None) -> bool:
        """Whether `after` is what the candidate's edit, from `base` to `judged`, makes of `before`."""
        if before in (base, judged):
            return after == judged
        if not (base and judged and before and after):
            return False
        if any(entry.mode not in (FILE, EXECUTABLE) for entry in (base, judged, before, after)):
            return False
        mode = judged.mode if before.mode == base.mode else before.mode
        return after.mode == mode and self._merged(before, base, judged) == self._repository.read_blob(after.oid)

    def _merged(self, *versions: Entry) -> bytes | None:
        ours, base, theirs = (entry.oid for entry in versions)
        if base in (ours, theirs) or ours == theirs:
            return self._repository.read_blob(theirs if ours == base else ours)
        for oid in (ours, base, theirs):
            (self._folder / oid).write_bytes(self._repository.read_blob(oid))
        try:
            return self._repository.run("merge-file", "-p", *(str(self._folder / oid) for oid in (ours, base, theirs)))
        except GitError:
            return None  # A conflict. However it was resolved, that was not judged.


def _parse(records: list[str]) -> Iterator[tuple[str, Edits]]:
    """Read git's raw format: a commit's id, and then for each of its edits one record of modes and ids, and a path."""
    position = 0
    while position < len(records):
        commit, edits = records[position], {}
        position += 1
        while position < len(records) and records[position].startswith(":"):
            old_mode, new_mode, old, new, _ = records[position][1:].split(" ")
            edits[records[position + 1]] = _entry(old_mode, old), _entry(new_mode, new)
            position += 2
        yield commit, edits


def _entry(mode: str, oid: str) -> Entry | None:
    return Entry(mode, oid) if int(mode) else None
