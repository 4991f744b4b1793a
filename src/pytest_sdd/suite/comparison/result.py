"""What a comparison finds."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from pytest_sdd.candidate.tree import Entry
from pytest_sdd.digest import digest_key
from pytest_sdd.results import Finding

DIGEST_LENGTH = 16
EXCERPT_LINES = 6
EXCERPT_COLUMNS = 160

RESTORE = "Restore it, or ask a maintainer to approve the change."
REMOVE = "Remove it, or ask a maintainer to approve the change."


class Comparison(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    provisional: tuple[Finding, ...] = ()
    """Added data. It is harmless if the old tests keep their parameters, which only a run can show."""
    changed: tuple[str, ...] = ()
    """The suite files, of either tree, that differ."""
    renames: Mapping[str, str] = {}
    """Old test id to new, without parameters. Tests that were merged into one share its id."""
    reshaped: frozenset[str] = frozenset()
    """Old ids whose parameters may now have other names and be more, but not fewer."""
    replay: Mapping[str, Entry | None] = {}
    """What to lay over the candidate to give it the snapshot's suite. Empty if it has that already."""
    edits: tuple[str, ...] = ()
    """A fingerprint for each changed file's edit, harmless or not, that does not depend on the rest of the file."""

    def digest(self, trusted: Sequence[Finding] = ()) -> str | None:
        """Name exactly these test changes, with the findings from elsewhere that are to be approved with them."""
        if not (self.findings or self.provisional or trusted):
            return None
        fingerprints = {finding.fingerprint for finding in (*self.findings, *trusted)}
        return digest_key(sorted(fingerprints), self.edits)[:DIGEST_LENGTH]


def finding(
    cause: str,
    path: str,
    *,
    line: int | None = None,
    subject: str = "",
    tests: Sequence[str] = (),
    old: str = "",
    new: str = "",
    next_step: str = RESTORE,
) -> Finding:
    """Make a finding. Its fingerprint leaves out the line and the tests, which a rebase may change."""
    return Finding(
        origin="comparison",
        cause=cause,
        path=path,
        line=line,
        subject=subject,
        tests=tuple(tests),
        old=_excerpt(old),
        new=_excerpt(new),
        next_step=next_step,
        fingerprint=digest_key(cause, path, subject, old, new),
    )


def _excerpt(text: str) -> str:
    lines = text.splitlines()
    shown = [line if len(line) <= EXCERPT_COLUMNS else line[:EXCERPT_COLUMNS] + "..." for line in lines[:EXCERPT_LINES]]
    return "\n".join(shown + ["..."] * (len(lines) > EXCERPT_LINES))
