"""Schedules that put a rival transaction at each point where a check-then-write can go wrong.

Each step waits until the server reports that a session is blocked, so no outcome depends on timing.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Any, Protocol

from msgspec import Struct

from pytest_sdd.database.layout import find_table
from pytest_sdd.database.race_triggers import AT_COMMIT, AT_WRITE, COUNT_COMMITS, trigger_statements
from pytest_sdd.database.sql import Connection, identifier, scalar
from pytest_sdd.errors import CandidateFailed, NotRun

_POLL_SECONDS = 0.005
_BLOCKS_ANYONE = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_blocking_pids(pid) && %s::int[])"
_IS_BLOCKED = "SELECT pg_blocking_pids(%s) <> '{}'"


class Started(Protocol):
    """A process of the candidate, as `sdd_candidate.start` gives it."""

    def wait(self) -> object: ...

    def stop(self) -> object: ...


class Contest(Struct, frozen=True, kw_only=True):
    change: str
    table: str
    where: str
    role: str


class Schedule(Struct, frozen=True):
    name: str
    hold: int
    change_begins_first: bool = False


SCHEDULES = (
    Schedule("change_in_flight", AT_WRITE, change_begins_first=True),
    Schedule("change_at_write", AT_WRITE),
    Schedule("change_at_commit", AT_COMMIT),
)


class Outcome(Struct, frozen=True):
    schedule: str
    late_writes: int
    """Transactions that committed a contested row after the change had committed."""
    observed: Any


class Race(Struct, frozen=True):
    outcomes: tuple[Outcome, ...]

    @property
    def late_writes(self) -> int:
        return sum(outcome.late_writes for outcome in self.outcomes)


def run_schedule(
    schedule: Schedule,
    contest: Contest,
    connect: Callable[[], Connection],
    start: Callable[[], Started],
    observe: Callable[[], object],
) -> Outcome:
    """Run the candidate once. This leaves triggers and data behind, for the caller to undo."""
    with ExitStack() as stack:
        rival = stack.enter_context(closing(connect()))
        threads = stack.enter_context(ThreadPoolExecutor(2))
        holder = stack.enter_context(closing(connect()))  # Closed first, which frees both threads on any error.
        _install_triggers(holder, contest)
        holder.execute("SELECT pg_advisory_lock(%s)", [schedule.hold])
        rival.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        if schedule.change_begins_first:
            _change(rival, contest)

        candidate = start()
        stack.callback(candidate.stop)
        finished = threads.submit(candidate.wait)
        held = _holds_before(finished, holder, _BLOCKS_ANYONE, [holder.info.backend_pid, rival.info.backend_pid])
        if not held and not schedule.change_begins_first:
            finished.result()
            raise CandidateFailed(f"The candidate never wrote the row of {contest.table} that the race is about.")

        def commit_change() -> int:
            if not schedule.change_begins_first:
                _change(rival, contest)
            earlier: int = scalar(rival, COUNT_COMMITS)
            rival.execute("COMMIT")
            return earlier

        # If the change has to wait for the candidate's lock, the candidate rightly goes first.
        rival_pid = rival.info.backend_pid
        committed = threads.submit(commit_change)
        _holds_before(committed, holder, _IS_BLOCKED, rival_pid)
        holder.execute("SELECT pg_advisory_unlock_all()")
        finished.result()
        in_time = committed.result()
        return Outcome(schedule.name, scalar(holder, COUNT_COMMITS) - in_time, observe())


def _install_triggers(session: Connection, contest: Contest) -> None:
    _, schema, name = find_table(session, contest.table)
    table = identifier(schema, name)
    if scalar(session, f"SELECT EXISTS (SELECT FROM {table} WHERE ({contest.where}\n))"):
        raise NotRun(
            f"{contest.table} already holds the row that the race is about.",
            "Run the race before the candidate's other runs; it puts the data back.",
        )
    session.execute(trigger_statements(table, identifier(name), contest.where, contest.role))


def _change(rival: Connection, contest: Contest) -> None:
    if rival.execute(contest.change).rowcount == 0:
        raise NotRun("The race's change touches no row.", "Correct its condition, or the sample data.")


def _holds_before(done: Future[Any], session: Connection, condition: str, parameter: object) -> bool:
    """Wait until the condition holds or the work is done, and tell which came first."""
    while not wait([done], timeout=_POLL_SECONDS).done:
        if scalar(session, condition, parameter):
            return True
    return False
