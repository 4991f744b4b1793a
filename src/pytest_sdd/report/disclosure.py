"""What a report may show. Reports travel further than evidence does, so `--sdd-reveal` has no effect on them."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.evidence.model import Evidence
from pytest_sdd.results import CheckResult, Status

MAX_LOG_BYTES = 200_000
"""A report holds this much of the end of each log."""


def disclosed(evidence: Evidence) -> Evidence:
    checks = tuple(_sealed(check) if check.sealed else check for check in evidence.verification.checks)
    return replace(evidence, verification=replace(evidence.verification, checks=checks))


def read_logs(evidence: Evidence, folder: Path) -> dict[str, str]:
    """Give the logs that may be shown, by their names in the evidence."""
    return dict(_logs(disclosed(evidence), folder.resolve()))


def _sealed(check: CheckResult) -> CheckResult:
    # With observations, the reason is the expression and their values. Without, it may quote the verifier.
    quotes_verifier = check.status is Status.FAIL and not check.observations
    reason = "The sealed check failed. Its output is kept out of reports." if quotes_verifier else check.reason
    return replace(check, reason=reason, details=(), log=None, findings=None)


def _logs(evidence: Evidence, folder: Path) -> Iterator[tuple[str, str]]:
    for name in filter(None, (check.log for check in evidence.verification.checks)):
        file = (folder / name).resolve()
        if file.is_relative_to(folder) and file.is_file():
            with file.open("rb") as stream:
                skipped = stream.seek(max(file.stat().st_size - MAX_LOG_BYTES, 0))
                start = f"[{skipped:,} earlier bytes are in {name}]\n" if skipped else ""
                yield name, start + stream.read().decode(errors="replace")
