"""Starts the processes of one run, and can stop them all."""

import threading
import time
from collections.abc import Callable

from pytest_sdd.candidate.process import Plan, Process
from pytest_sdd.errors import NotRun


class Processes:
    def __init__(self, deadline: float | None) -> None:
        self._deadline = deadline
        self._live: list[Process] = []
        self._interrupted = False
        self._lock = threading.RLock()  # A signal handler may stop everything while its own thread starts a process.

    def admit(self) -> None:
        """Raise NotRun if nothing more may start."""
        if self._interrupted:
            raise NotRun("interrupted")
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise NotRun("The run's time was used up before this could start.", "Raise task.budget.wall_seconds.")

    def start(
        self,
        plan: Plan,
        *,
        input: bytes = b"",
        timeout: float | None = None,
        disturbed: Callable[[], tuple[str, ...]] = tuple,
    ) -> Process:
        self.admit()
        limits = (self._deadline, None if timeout is None else time.monotonic() + timeout)
        deadline = min((limit for limit in limits if limit is not None), default=None)
        try:
            process = Process(plan, input=input, deadline=deadline, disturbed=disturbed)
        except OSError as error:
            raise NotRun(f"No process can be started: {error}.") from error
        with self._lock:
            self._live = [*(other for other in self._live if other.running), process]
            if self._interrupted:
                process.kill(interrupted=True)
        return process

    def stop_all(self) -> None:
        with self._lock:
            self._interrupted = True
            for process in self._live:
                process.kill(interrupted=True)
