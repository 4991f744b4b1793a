"""All that stands between a change and PASS, as one list with a place for each item that has one."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from pytest_sdd.contract.patterns import from_top
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.disclosure import disclosed
from pytest_sdd.report.findings import describe_findings
from pytest_sdd.results import CheckResult, Status

VERDICT = "verdict"
"""Stands in for a check's id where a doubt concerns the whole run."""

# A module that could not be collected has no name.
_FAILED_TEST = re.compile(
    r"(?P<path>[^:]+\.\w+)(?:::(?P<name>[^\[\s]+(?:\[.*?\])?)|(?<=\.py)): (?P<message>.*)", re.DOTALL
)


class Problem(Struct, frozen=True, kw_only=True):
    check: str
    level: Literal["error", "warning"]
    """An error blocks the change."""
    summary: str
    """One line, without the place."""
    details: tuple[str, ...] = ()
    path: str | None = None
    """From the top of the repository."""
    line: int | None = None
    fingerprint: str = ""


def problems_of(evidence: Evidence, logs: Mapping[str, str]) -> list[Problem]:
    """Errors come first. `logs` serve only to find the line on which a test failed."""
    verification = disclosed(evidence).verification
    found = [
        problem
        for check in verification.checks
        if check.status is not Status.PASS
        for problem in _of_check(check, evidence, logs.get(check.log or "", ""))
    ]
    found += [Problem(check=VERDICT, level="error", summary=doubt) for doubt in verification.doubts]
    return sorted(found, key=lambda problem: problem.level)


def paths_out_of_scope(check: CheckResult, evidence: Evidence) -> list[str]:
    """Give the changed paths that this check refused, from the project root."""
    lines = set(check.details)
    return [path for path in evidence.candidate.changed_paths if f"{path}: outside allowed_writes" in lines]


def digest_to_approve(check: CheckResult) -> str | None:
    """What the witness saw is no change to the tests, so no approval clears it."""
    approvable = any(finding.origin != "witness" for finding in check.findings or ())
    return check.approval_digest if approvable and check.status is Status.FAIL else None


def _of_check(check: CheckResult, evidence: Evidence, log: str) -> Iterator[Problem]:
    level: Literal["error", "warning"] = "error" if check.required else "warning"
    for finding in check.findings or ():
        yield Problem(
            check=check.id,
            level=level,
            summary=": ".join(filter(None, (finding.subject, finding.cause))),
            details=tuple(line.removeprefix("  ") for line in describe_findings([finding], check.approval_digest)[1:]),
            path=finding.path,
            line=finding.line,
            fingerprint=finding.fingerprint,
        )
    refused = paths_out_of_scope(check, evidence)
    for path in refused:
        place = from_top(evidence.lineage.trusted.root, path)
        yield Problem(check=check.id, level=level, summary="outside allowed_writes", path=place)
    if check.findings or refused:
        return
    failed = check.status is Status.FAIL
    tests = [found for line in check.details if failed and (found := _FAILED_TEST.fullmatch(line))]
    for test in tests:
        summary = ": ".join(
            filter(None, (f"{test['name'] or 'collection'} failed", test["message"].partition("\n")[0]))
        )
        line = _line_of_failure(log, test["path"], test["name"])
        yield Problem(check=check.id, level=level, summary=summary, path=test["path"], line=line)
    rest = tuple(line for line in check.details if not (failed and _FAILED_TEST.fullmatch(line)))
    if rest or not tests:
        summary = check.reason if failed else f"not run: {check.reason}"
        yield Problem(check=check.id, level=level, summary=summary, details=rest)


def _line_of_failure(log: str, path: str, name: str | None) -> int | None:
    """Read the test's section of pytest's output, for the first frame that lies in the test's own file."""
    if name:
        function, bracket, parameters = name.partition("[")
        title = r"(?:ERROR at \w+ of )?" + re.escape(function.replace("::", ".") + bracket + parameters)
    else:
        title = "ERROR collecting (?:{})".format("|".join(map(re.escape, _endings(path))))
    section = re.search(rf"^_+ {title} _+$(.*?)(?=^_+ [^\s_][^\n]* _+$|^=+ |\Z)", log, re.MULTILINE | re.DOTALL)
    frames = re.findall(r"^([^\s:][^:\n]*):(\d{1,9}):(?: |$)", section[1] if section else "", re.MULTILINE)
    return next((int(line) for file, line in frames if file in _endings(path)), None)


def _endings(path: str) -> list[str]:
    """pytest names a file from the folder that it ran in."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
