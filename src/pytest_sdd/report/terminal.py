"""The closing table: each check's status, time and cause, and then the verdict."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.text import count, printable
from pytest_sdd.results import CheckResult, Status

_COLOURS = {"PASS": 32, "FAIL": 31, "NOT_RUN": 33, "INCONCLUSIVE": 33}
_LOG_LINES_SHOWN = 25


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(status: str, colour: bool, width: int = 0) -> str:
    return f"\x1b[1;{_COLOURS[status]}m{status:{width}}\x1b[0m" if colour else f"{status:{width}}"


def print_summary(evidence: Evidence, logs: Mapping[str, str], folder: Path, *, verbosity: int, colour: bool) -> None:
    print("", *_summary(evidence, logs, folder, verbosity, colour), sep="\n", flush=True)


def _summary(evidence: Evidence, logs: Mapping[str, str], folder: Path, verbosity: int, colour: bool) -> Iterator[str]:
    verification, candidate = evidence.verification, evidence.candidate
    whole_logs = verbosity > 0 or evidence.attempt.harness_profile == "public"
    for check in verification.checks:
        if check.log and check.log in logs and (check.status is not Status.PASS or verbosity > 0):
            yield from _log_lines(check, logs[check.log], whole=whole_logs)
    if verbosity >= 0:
        yield printable(
            f"{evidence.task.task_id} {evidence.task.contract_version}: {candidate.label} against "
            f"{candidate.snapshot[:12]}, {count(len(candidate.changed_paths), 'changed path')}"
        )
    shown = [check for check in verification.checks if verbosity >= 0 or check.status is not Status.PASS]
    width = max((len(check.id) for check in shown), default=0)
    for check in shown:
        reason = printable(check.reason if check.required else f"(not required) {check.reason}")
        yield f"{printable(check.id):{width}}  {paint(check.status, colour, 7)} {check.seconds:6.2f}s  {reason}"
        yield from (printable(f"    {line}") for line in check.details)
    yield from map(printable, (*verification.notes, *verification.doubts))
    place = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    yield f"verdict: {paint(verification.status, colour)}  evidence: {printable(str(place))}"


def _log_lines(check: CheckResult, log: str, *, whole: bool) -> Iterator[str]:
    lines = log.rstrip().split("\n")
    cut = not whole and len(lines) > _LOG_LINES_SHOWN
    yield printable(f"--- {check.id}: {f'the last lines of {check.log}' if cut else 'output'} ---")
    yield from lines[-_LOG_LINES_SHOWN:] if cut else lines
    yield ""
