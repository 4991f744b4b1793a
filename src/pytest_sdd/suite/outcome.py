"""Decides a command check from its exit status and from what the witness heard."""

import re
from collections import Counter

from msgspec import Struct

from pytest_sdd.contract.model import Check
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.results import Status
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.sdd_witness.plan import function_of, in_shard
from pytest_sdd.suite.stream import Transcript, is_part_of

MAX_DETAILS = 20
LOST_WITNESS = (
    "pytest could not import the witness, because the command replaces or ignores PYTHONPATH. "
    "Start it as `pytest` or `python -m pytest`, or add to PYTHONPATH instead."
)
IDLE_SHARD = "pytest ran no test in this shard."

_MISSING_PROGRAM = re.compile(r"^.*(not found|Permission denied|No such file or directory)$", re.MULTILINE)
_MISSING_PYTEST = re.compile(r"^\S+: No module named pytest$", re.MULTILINE)
_RAN = ("passed", "xpassed", "xfailed", "failed", "strict-xpassed")


class CommandOutcome(Struct, frozen=True, kw_only=True):
    status: Status
    reason: str
    details: tuple[str, ...] = ()
    output: str = ""
    failed: tuple[str, ...] = ()
    """Ids, from the top of the repository, of the tests that failed and the files that could not be collected."""


def command_outcome(check: Check, observed: Observed, root: str = "") -> CommandOutcome:
    """`root` is the project root, to which the ids of `must_pass` are relative."""
    status, reason, details = _decide(check, observed, root)
    if len(details) > MAX_DETAILS:
        details = [*details[:MAX_DETAILS], f"and {len(details) - MAX_DETAILS:,} more"]
    return CommandOutcome(
        status=status, reason=reason, details=tuple(details), output=observed.exit.output, failed=observed.failed
    )


def not_started(observed: Observed) -> str:
    """Say why a command could not do its work on this machine, or give ""."""
    done = observed.exit
    if observed.lost_witness and not observed.heard.sessions:
        return LOST_WITNESS
    if observed.succeeded or done.timed_out or observed.failed or observed.heard.fault:
        return ""
    pattern = _MISSING_PROGRAM if done.returncode in (126, 127) else _MISSING_PYTEST
    found = pattern.search(done.output[-2000:])
    return f"A program is missing ({found[0].strip()}). Install it where the candidate runs." if found else ""


def _decide(check: Check, observed: Observed, root: str) -> tuple[Status, str, list[str]]:
    done, heard = observed.exit, observed.heard
    if observed.unprepared:
        return Status.FAIL, observed.unprepared, []
    if done.timed_out:
        return Status.FAIL, f"timed out after {done.seconds:.0f} s", _failures(heard)
    if missing := not_started(observed):
        return Status.NOT_RUN, missing, []
    outcomes = Counter[str](result.outcome for results in heard.results.values() for result in results)
    tally = ", ".join(f"{number:,} {outcome}" for outcome, number in sorted(outcomes.items()))
    skipped = outcomes["skipped"] or any(record.skipped for record in heard.uncollected.values())
    idle = not (heard.failed or heard.fault or any(outcomes[outcome] for outcome in _RAN))
    all_skipped = skipped and idle
    # pytest exits with 5 where every module skipped itself.
    if done.returncode and not (all_skipped and heard.statuses == [done.returncode] == [5]):
        ending = f"killed by signal {-done.returncode}" if done.returncode < 0 else f"exit status {done.returncode}"
        return Status.FAIL, "; ".join(filter(None, (ending, heard.fault, tally))), _failures(heard)
    if unmet := [line for wanted in check.must_pass for line in _unmet(root, wanted, observed)]:
        return Status.FAIL, "a test in must_pass did not pass", unmet
    if observed.shard and heard.sessions and idle:
        return Status.NOT_RUN, IDLE_SHARD, _skips(heard)
    if all_skipped:
        return Status.NOT_RUN, "pytest skipped every test. Give the tests what they need.", _skips(heard)
    return Status.PASS, tally or "exit status 0", []


def _unmet(root: str, wanted: str, observed: Observed) -> list[str]:
    path, separator, name = wanted.partition("::")
    node, heard = from_top(root, path) + separator + name, observed.heard
    tests = [test for test in heard.tests if is_part_of(test, node)]
    if not tests:
        elsewhere = any(
            is_part_of(function, function_of(node)) and (observed.only or not in_shard(function, observed.shard))
            for function in heard.defined
        )
        return [] if elsewhere or observed.only is not None else [f"{wanted}: not collected"]
    outcomes = {test: [str(each.outcome) for each in heard.results.get(test, ())] or ["no result"] for test in tests}
    lines = [f"{test}: {each}" for test in tests for each in outcomes[test] if each not in ("passed", "xpassed")]
    return lines + [f"{inner}: not collected" for inner in heard.uncollected if is_part_of(inner, node)]


def _failures(heard: Transcript) -> list[str]:
    messages = {node: record.message for node, record in heard.uncollected.items()}
    messages |= {
        test: next((each.message for each in heard.results[test] if each.message), "") for test in heard.results
    }
    return [f"{test}: {messages[test]}" for test in heard.failed]


def _skips(heard: Transcript) -> list[str]:
    reasons = [result.message for results in heard.results.values() for result in results]
    return list(dict.fromkeys(reasons + [record.message for record in heard.uncollected.values()]))
