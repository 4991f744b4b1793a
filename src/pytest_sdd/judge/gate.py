"""The gate from end to end: open the case, run its checks, write the evidence, give the exit status."""

import argparse
import atexit
import contextlib
import gc
import os
import re
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.errors import USAGE_STATUS, NotRun
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.judge.attempt import Attempt
from pytest_sdd.judge.case import open_case
from pytest_sdd.judge.import_guard import ImportGuard
from pytest_sdd.judge.interrupts import Interrupts
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.record import record
from pytest_sdd.report.terminal import print_summary
from pytest_sdd.results import Status, Verdict
lazy from pytest_sdd.judge.session import JudgeSession
lazy from pytest_sdd.report.github import announce

_INTERNAL_ERROR = 3
_ALLOCATIONS_PER_COLLECTION = 50_000  # Most of what the judge allocates is modules, which stay.
_SELECTS_NOTHING = re.compile(r"-[qv]+|--junit-?xml=.*|--color=\w+")


def run_gate(options: Options, pytest_arguments: Sequence[str], *, as_json: bool = False) -> int:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)  # The process ends with the gate, and a last collection would only delay that.
    junit, arguments = _sort_arguments(pytest_arguments)
    text_stream = contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext()
    with text_stream, Interrupts() as interrupts, open_case(replace(options, junit=junit)) as case:
        threading.Thread(target=case.scratch.clear_abandoned).start()
        attempt, guard = Attempt(case), ImportGuard(case)
        with contextlib.closing(attempt):
            session, status = _run_session(attempt, guard, arguments)
            interrupts.ignore()
            if status == USAGE_STATUS or (session and session.only_lists):
                return status
            doubts = guard.doubts() + ["The judge's pytest session broke down."] * (status == _INTERNAL_ERROR)
            try:
                evidence = record(attempt, doubts)
            except OSError as error:
                raise NotRun(f"The evidence could not be written: {error}.", "Make room, and run again.") from error
            config = session and session.config
            if config:
                config.hook.pytest_sdd_evidence_ready(evidence=evidence, folder=attempt.folder)
            if case.pipeline.service == "github" and not options.shard:
                announce(evidence, os.environ, attempt.ledger.logs)
            verbosity = config.getoption("verbose") if config else 0
            colour = config.get_terminal_writer().hasmarkup if config else False
            print_summary(evidence, attempt.ledger.logs, attempt.folder, verbosity=verbosity, colour=colour)
    if as_json:
        sys.stdout.buffer.write(encode(evidence))
    return 0 if _succeeded(attempt, evidence) else 1


def _run_session(attempt: Attempt, guard: ImportGuard, arguments: list[str]) -> tuple[JudgeSession | None, int]:
    session = None
    try:
        if all(map(_SELECTS_NOTHING.fullmatch, arguments)):
            attempt.begin(attempt.case.contract.acceptance)  # The commands need not wait for pytest to load.
        session = JudgeSession(attempt)
        with guard.installed():
            return session, session.run(arguments)
    except KeyboardInterrupt:
        return session, 1


def _succeeded(attempt: Attempt, evidence: Evidence) -> bool:
    if not attempt.public:
        return evidence.verification.status is Verdict.PASS
    ran = [check for check in evidence.verification.checks if check.required and check.id not in attempt.left_out]
    return bool(ran) and all(check.status is Status.PASS for check in ran)


def _sort_arguments(arguments: Sequence[str]) -> tuple[Path | None, list[str]]:
    """Find the JUnit file, and drop xdist's options: one judge holds all checks."""
    parser = argparse.ArgumentParser(prog="pytest", add_help=False, allow_abbrev=False)
    parser.add_argument("-n", "--numprocesses", "--maxprocesses", "--dist")
    parser.add_argument("--junitxml", "--junit-xml", type=Path)
    known, rest = parser.parse_known_args(arguments)
    return known.junitxml, rest + ([f"--junitxml={known.junitxml}"] if known.junitxml else [])
