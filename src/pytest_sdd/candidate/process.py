"""One running command, seen from the judge's side of its warden."""

import contextlib
import marshal
import os
import re
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from pytest_sdd.candidate.launch import Exit
from pytest_sdd.candidate.output import BoundedOutput
from pytest_sdd.errors import NotRun

STANDALONE = Path(__file__).with_name("standalone")
STATUS_FD = "<status>"
"""In a plan's `argv`, stands for the descriptor on which the sandbox reports."""

_CHUNK_BYTES = 2**16
_STOP_SECONDS = 10
"""How long a warden may take to kill its processes before it is killed itself."""
_KILLED = 128 + signal.SIGKILL
_WARDEN = "import sys; sys.path.append(sys.argv[1]); import warden; warden.main(int(sys.argv[2]))"
_BEYOND_LANDLOCK = {
    "no-network": "a kind of network socket",
    "no-port": "a port that is in use on the host",
    "no-shared-memory": "shared memory",
}


class Plan(Struct, frozen=True, kw_only=True):
    """What a warden is to run."""

    argv: list[str]
    env: dict[str, str]
    folder: str = "/"
    network: int | None = None
    """A descriptor of the network namespace to join."""
    confinement: dict[str, object] | None = None
    """The orders for `standalone/confinement.py`."""


class Process:
    """A command and all that it starts. When the command ends, the rest is killed."""

    def __init__(
        self,
        plan: Plan,
        *,
        input: bytes = b"",
        deadline: float | None = None,
        disturbed: Callable[[], tuple[str, ...]] = tuple,
    ) -> None:
        self._began = time.monotonic()
        self._deadline = deadline
        self._disturbed = disturbed
        self._sandbox_reports = STATUS_FD in plan.argv
        self._confined = plan.confinement is not None
        self._stdout, self._stderr, self._reports = BoundedOutput(), BoundedOutput(), BoundedOutput()
        self._stopped = self._timed_out = self._interrupted = False
        self._outcome: Exit | NotRun = NotRun("The command's output could not be read.")
        self._changed = threading.Condition()
        self._ended = False
        self._line, theirs = socket.socketpair()
        with theirs:
            argv = [str(theirs.fileno()) if word == STATUS_FD else word for word in plan.argv]
            orders = asdict(plan) | {"argv": argv, "sandbox_reports": self._sandbox_reports}
            self._warden = _start_warden(theirs.fileno(), plan.network)
        encoded = marshal.dumps(orders)
        with contextlib.suppress(OSError):  # A dead warden shows as a missing report.
            self._line.sendall(b"%d\n%b" % (len(encoded), encoded))
        threading.Thread(target=self._attend, args=(input,), daemon=True).start()

    @property
    def running(self) -> bool:
        return not self._ended

    @property
    def output_so_far(self) -> str:
        with self._changed:
            return self._stdout.text() + self._stderr.text()

    def wait(self) -> Exit:
        """Raises NotRun if the run was interrupted, or if the sandbox failed rather than the command."""
        self.join()
        if isinstance(self._outcome, NotRun):
            raise self._outcome
        return self._outcome

    def stop(self) -> Exit:
        self.kill()
        return self.wait()

    def kill(self, *, interrupted: bool = False) -> None:
        """Ask for a stop, without waiting for it."""
        with self._changed, contextlib.suppress(OSError):
            self._stopped = True
            self._interrupted |= interrupted
            self._line.shutdown(socket.SHUT_WR)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ended)

    def open_network(self) -> int | None:
        """Give a descriptor of this sandbox's network namespace, or None if it has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or "net-namespace" in self._reported())
            reported = self._reported()
        with contextlib.suppress(OSError, KeyError):
            network = os.open(f"/proc/{reported['child-pid']}/ns/net", os.O_RDONLY)
            # The process id may have gone to another process since.
            if os.fstat(network).st_ino == reported["net-namespace"]:
                return network
            os.close(network)
        return None

    def _reported(self) -> dict[str, int]:
        """bubblewrap writes its JSON a pair at a time, and the warden's may come between, so read it as pairs."""
        return {name: int(value) for name, value in re.findall(r'"([\w-]+)": (-?\d+)', self._reports.text())}

    def _attend(self, input: bytes) -> None:
        try:
            with self._warden:
                self._pump(memoryview(input))
            self._outcome = self._conclude()
        finally:
            with self._changed:
                self._line.close()
                self._ended = True
                self._changed.notify_all()

    def _pump(self, unsent: memoryview) -> None:
        stdin, stdout, stderr = self._warden.stdin, self._warden.stdout, self._warden.stderr
        assert stdin
        assert stdout
        assert stderr
        os.set_blocking(stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(stdin, selectors.EVENT_WRITE)
            for stream, sink in ((stdout, self._stdout), (stderr, self._stderr), (self._line, self._reports)):
                selector.register(stream, selectors.EVENT_READ, sink)
            # Once the warden has gone, take only what is there: after its sudden death a stray may hold the pipes.
            warden_gone = False
            while (ready := selector.select(self._patience())) or not warden_gone:
                for key, _ in ready:
                    if key.data is None:
                        unsent = _feed(key.fd, unsent)
                        if not unsent:
                            selector.unregister(stdin)
                            stdin.close()
                    elif not self._drain(key.fd, key.data):
                        selector.unregister(key.fileobj)
                        if key.data is self._reports:
                            warden_gone, self._deadline = True, time.monotonic()
                if not self._keep_time(warden_gone=warden_gone):
                    return

    def _drain(self, descriptor: int, sink: BoundedOutput) -> bool:
        try:
            chunk = os.read(descriptor, _CHUNK_BYTES)
        except ConnectionResetError:
            return False
        with self._changed:
            sink.add(chunk)
            self._changed.notify_all()
        return bool(chunk)

    def _patience(self) -> float | None:
        return None if self._deadline is None else min(self._deadline - time.monotonic(), 3600)

    def _keep_time(self, *, warden_gone: bool) -> bool:
        """Enforce the deadline, and say whether there is any point in reading on."""
        overdue = -1.0 if self._deadline is None else time.monotonic() - self._deadline
        if warden_gone or overdue < 0:
            return overdue < _STOP_SECONDS
        if self._stopped:
            self._warden.kill()
            return False
        self._timed_out = True
        self._deadline = time.monotonic() + _STOP_SECONDS
        self.kill()
        return True

    def _conclude(self) -> Exit | NotRun:
        reported = self._reported()
        if self._warden.returncode and "group" in reported:
            with contextlib.suppress(OSError):
                os.killpg(reported["group"], signal.SIGKILL)
        if self._interrupted:
            return NotRun("interrupted")
        status = reported.get("ended")
        if status is None and not self._stopped:
            return NotRun("The command was killed from outside its sandbox.", "Run the check again.")
        if status is not None and self._sandbox_reports and status < 0:
            return NotRun("The command's sandbox was killed from outside.", "Run the check again.")
        if "unstarted" in reported or (status is not None and self._sandbox_reports and "exit-code" not in reported):
            return NotRun(f"The sandbox did not start: {self._stderr.text().strip()[-500:].rstrip('.')}.")
        done = Exit(
            returncode=_KILLED if status is None else 128 - status if status < 0 else status,
            stdout=self._stdout.text(),
            stderr=self._stderr.text(),
            timed_out=self._timed_out and status is None,
            seconds=time.monotonic() - self._began,
            disturbed=self._disturbed(),
        )
        # multiprocessing keeps its locks in /dev/shm, where Landlock refuses them without a word to the warden.
        if self._confined and "SemLock" in done.output and "PermissionError" in done.output:
            reported["no-shared-memory"] = 1
        for report, need in _BEYOND_LANDLOCK.items():
            if done.returncode and report in reported:
                cause = f"The command failed after asking for {need}, which Landlock cannot give it."
                return NotRun(cause, "Use namespaces; `sdd doctor` says how.")
        return done


def _start_warden(line: int, network: int | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WARDEN, STANDALONE, str(line)],
        cwd="/",
        env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"} | {"LC_ALL": "C.UTF-8"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[line] if network is None else [line, network],
        start_new_session=True,  # Ctrl-C goes to the judge alone, which then stops everything in order.
    )


def _feed(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[:_CHUNK_BYTES]) :]
    except BrokenPipeError:
        return unsent[:0]
