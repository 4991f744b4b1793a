"""Statuses, findings, and the rule that turns them into a verdict."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct


class Status(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    NOT_RUN = "NOT_RUN"


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INCONCLUSIVE = "INCONCLUSIVE"


class Finding(Struct, frozen=True, kw_only=True):
    """One cause for which the suite guard blocks a change, however many tests it touches."""

    origin: Literal["comparison", "trusted", "replay", "witness"]
    cause: str
    """A few words, such as "assertion changed"."""
    path: str
    """Relative to the top of the repository."""
    line: int | None = None
    subject: str = ""
    """The test, fixture, helper or setting in which the cause lies."""
    tests: tuple[str, ...] = ()
    old: str = ""
    new: str = ""
    next_step: str = ""
    fingerprint: str = ""
    """Identifies the whole change behind the finding, wherever in its file it stands. Approval binds to it."""


class CheckResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What became of one check. It holds nothing that a sealed check must hide."""

    id: str
    status: Status
    required: bool
    reason: str
    details: tuple[str, ...] = ()
    observations: dict[str, Any] = {}
    sealed: bool = False
    started: float = 0.0
    """Seconds from the start of the attempt."""
    seconds: float = 0.0
    log: str | None = None
    """Relative to the evidence folder."""
    findings: tuple[Finding, ...] | None = None
    approval_digest: str | None = None


def decide(results: Iterable[CheckResult], doubts: Iterable[str]) -> Verdict:
    """Give the verdict. A doubt is a reason, outside any one check, why the attempt cannot pass."""
    statuses = {result.status for result in results if result.required}
    if Status.FAIL in statuses:
        return Verdict.FAIL
    if statuses == {Status.PASS} and not list(doubts):
        return Verdict.PASS
    return Verdict.INCONCLUSIVE
