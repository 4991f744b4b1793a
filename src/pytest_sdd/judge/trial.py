"""What one check has to itself: a copy, a database, an outbox and a clock. Each is made on first use."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Self

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.candidate.process import Process
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.workspace import Workspace
from pytest_sdd.contract.model import Check
from pytest_sdd.errors import NotRun
from pytest_sdd.judge.exits import require_success
from pytest_sdd.judge.outbox import Outbox
from pytest_sdd.judge.stage import Stage
from pytest_sdd.suite.once import Once
lazy from pytest_sdd.database.database import Database

DATABASE_LOST = "PostgreSQL stopped during this check. Run it again."


class Trial:
    def __init__(self, stage: Stage, tree: Tree, check: Check) -> None:
        self.stage, self.check = stage, check
        self.explanation: list[str] = []
        self.processes: list[Process] = []
        self._tree = tree
        self._resources = contextlib.ExitStack()
        self._once = Once()
        self._migrated = False
        self._began = time.monotonic()
        self._paused_at: float | None = None

    # Not cached_property: two threads of one verifier could each make their own.
    @property
    def database(self) -> Database:
        return self._once("database", self._new_database)

    @property
    def outbox(self) -> Outbox:
        return self._once("outbox", self._new_outbox)

    @property
    def _workspace(self) -> Workspace:
        return self._once("workspace", self._new_workspace)

    def _new_database(self) -> Database:
        with self._off_the_clock():
            database = self.stage.database(self.check)
        self._resources.callback(database.release)
        return database

    def _new_outbox(self) -> Outbox:
        return self._resources.enter_context(contextlib.closing(Outbox(self.stage.case.scratch.folder("o"))))

    def _new_workspace(self) -> Workspace:
        with self._off_the_clock():
            return self._resources.enter_context(self.stage.workspace(self._tree))

    @property
    def seconds_left(self) -> float | None:
        """Of the check's own timeout."""
        spent = (self._paused_at or time.monotonic()) - self._began
        return self.check.timeout - spent if self.check.timeout else None

    @property
    def database_lost(self) -> bool:
        return bool(self._once.peek("database")) and not self.database.alive()

    @property
    def timed_out(self) -> bool:
        """Whether the time ran out on one of the candidate's processes. This stops them all."""
        with contextlib.suppress(NotRun):
            return any(process.stop().timed_out for process in self.processes)
        return False

    def migrate(self) -> None:
        """Run the candidate's migrations, once."""
        settings = self.stage.case.contract.database
        if settings and settings.migrate and not self._migrated:
            self._migrated = True
            with self.database.migration() as attachment:
                done = self._start(settings.migrate, attachment).wait()
            require_success(done, "database.migrate")

    def start(self, command: str | Sequence[str], attachment: Attachment, input: bytes = b"") -> Process:
        self._workspace  # noqa: B018 (the copy is made while the server starts)
        if self.stage.has_database_for(self.check):
            self.migrate()
            attachment = self.database.attachment() | attachment
        return self._start(command, attachment, input)

    def _start(self, command: str | Sequence[str], attachment: Attachment, input: bytes = b"") -> Process:
        workspace, left = self._workspace, self.seconds_left
        timeout = None if left is None else max(left, 0.001)
        self.processes.append(
            workspace.start(command, self.outbox.attachment | attachment, input=input, timeout=timeout)
        )
        return self.processes[-1]

    @contextlib.contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """The time that the judge takes to get ready is not the candidate's."""
        self._paused_at = paused_at = time.monotonic()
        try:
            yield
        finally:
            self._began += time.monotonic() - paused_at
            self._paused_at = None

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def run_command(stage: Stage, tree: Tree, check: Check, attachment: Attachment) -> Exit:
    """Run a command check on `tree`, in a fresh copy with a fresh database."""
    assert check.command
    with Trial(stage, tree, check) as trial:
        try:
            done = trial.start(check.command, attachment).wait()
        finally:
            # Tests may fail or skip for want of the server; neither says anything about the candidate.
            if trial.database_lost:
                raise NotRun(DATABASE_LOST)
    return done
