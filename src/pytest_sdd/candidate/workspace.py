"""A folder of the candidate's files, and the processes that run in it."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from pytest_sdd.candidate import sandboxes
from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.candidate.process import Process
from pytest_sdd.candidate.processes import Processes
from pytest_sdd.candidate.view import View
from pytest_sdd.candidate.watching import Watch
from pytest_sdd.errors import NotRun

_NOTHING = Attachment()

Altered = Callable[[tuple[str, ...]], tuple[str, ...]]
"""Picks the paths that no longer hold what the copy was made with."""


class Workspace:
    """Its processes share the copy, HOME, TMPDIR and a loopback, and see nothing of any other workspace."""

    def __init__(
        self,
        *,
        processes: Processes,
        isolation: str,
        view: View,
        env: dict[str, str],
        top: Path,
        clear_up: Callable[[], None],
        altered: Altered | None = None,
    ) -> None:
        self.top = top
        """Where the judge finds the files. The candidate can write here, so follow no link."""
        self._processes = processes
        self._isolation = isolation
        self._view = view
        self._env = env
        self._clear_up = clear_up
        self._altered = altered
        self._used = False
        self._started: list[Process] = []
        self._closed = False
        self._lock = threading.Lock()

    def start(
        self,
        command: str | Sequence[str],
        attachment: Attachment = _NOTHING,
        *,
        input: bytes = b"",
        timeout: float | None = None,
    ) -> Process:
        """Start a command in the project root. A string goes to `sh -c`."""
        readable = self._view.readable + attachment.import_folders + attachment.readable
        view = replace(self._view, readable=readable, sockets=attachment.socket_folders)
        with self._lock:
            if self._closed:
                raise NotRun("A command was started after its check had ended.")
            self._started = [process for process in self._started if process.running]
            network = self._open_shared_network()
            try:
                plan = sandboxes.plan(self._isolation, view, command, self._variables(attachment), network)
                disturbed = self._watch(attachment.watched).disturbed
                self._started.append(self._processes.start(plan, input=input, timeout=timeout, disturbed=disturbed))
            finally:
                if network is not None:
                    os.close(network)
            return self._started[-1]

    def run(
        self,
        command: str | Sequence[str],
        attachment: Attachment = _NOTHING,
        *,
        input: bytes = b"",
        timeout: float | None = None,
    ) -> Exit:
        return self.start(command, attachment, input=input, timeout=timeout).wait()

    def _watch(self, paths: tuple[str, ...]) -> Watch:
        """An earlier command, such as `prepare` or `migrate`, may have rewritten the files already."""
        earlier = self._altered(paths) if self._used and self._altered else ()
        self._used = True
        return Watch(self.top, paths, earlier)

    def _variables(self, attachment: Attachment) -> dict[str, str]:
        env = self._env | attachment.env
        leading = os.pathsep.join([self._env["SDD_PYTHONPATH"], *map(str, attachment.import_folders)])
        whole = os.pathsep.join(filter(None, [leading, env.get("PYTHONPATH")]))
        return env | {"SDD_PYTHONPATH": leading, "PYTHONPATH": whole}

    def _open_shared_network(self) -> int | None:
        if self._isolation != sandboxes.NAMESPACES or self._view.network:
            return None
        opened = (process.open_network() for process in self._started)
        return next((network for network in opened if network is not None), None)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        for process in self._started:
            process.kill()
        for process in self._started:
            process.join()
        self._clear_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
