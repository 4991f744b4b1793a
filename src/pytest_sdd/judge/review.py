"""What can be said of a case without running its code: scope, and the comparison of the suites."""

from msgspec import Struct

from pytest_sdd.judge.case import Case
from pytest_sdd.judge.remarks import doubts_about, notes_about, scope_advice
from pytest_sdd.report.findings import describe_findings, headline
from pytest_sdd.report.text import count
from pytest_sdd.results import Finding


class Review(Struct, frozen=True, kw_only=True):
    clean: bool
    changed_paths: tuple[str, ...]
    out_of_scope: tuple[str, ...]
    findings: tuple[Finding, ...]
    cannot_tell: tuple[Finding, ...]
    """Additions that only a run can judge. They do not spoil `clean`."""
    approval_digest: str | None
    notes: tuple[str, ...]

    def lines(self) -> list[str]:
        state = "Clean" if self.clean else "Not clean"
        figures = (count(len(self.changed_paths), "changed path"), count(len(self.findings), "finding"))
        return [
            *(f"{path}: outside allowed_writes" for path in self.out_of_scope),
            *describe_findings(self.findings, self.approval_digest),
            *(f"cannot tell without a run: {headline(finding)}" for finding in self.cannot_tell),
            *self.notes,
            f"{state}: {figures[0]}, {len(self.out_of_scope)} out of scope, {figures[1]}. "
            "This is not a verdict: no test was run.",
        ]


def review(case: Case) -> Review:
    findings = () if case.approved else (*case.trusted_findings, *case.comparison.findings)
    notes = [*scope_advice(case), *doubts_about(case), *notes_about(case)]
    if case.options.approved and not case.approved:
        notes.append(f"The approval of {case.options.approved} does not match these test changes.")
    return Review(
        clean=not (findings or case.paths_out_of_scope or case.obstacle),
        changed_paths=case.changed_paths,
        out_of_scope=tuple(case.paths_out_of_scope),
        findings=findings,
        cannot_tell=() if case.approved else case.comparison.provisional,
        approval_digest=case.approval_digest,
        notes=tuple(notes),
    )
