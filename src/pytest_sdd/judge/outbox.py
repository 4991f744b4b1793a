"""A fake message sink. The candidate writes one JSON message per line to the unix socket named in SDD_OUTBOX."""

import contextlib
import json
import select
import socket
import threading
from pathlib import Path
from typing import Any

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.errors import CandidateFailed

MAX_BYTES = 32 * 1024 * 1024


class Outbox:
    def __init__(self, folder: Path) -> None:
        self.attachment = Attachment(env={"SDD_OUTBOX": str(folder / "s")}, socket_folders=(folder,))
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / "s"))
        self._listener.listen(socket.SOMAXCONN)
        self._listener.setblocking(False)
        self._alarm, self._bell = socket.socketpair()
        self._unfinished: dict[socket.socket, bytearray] = {}
        self._lines: list[bytearray] = []
        self._received = 0
        self._lost = False
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._listen, daemon=True)
        self._reader.start()

    @property
    def messages(self) -> list[Any]:
        """All that the candidate has sent so far."""
        with self._lock:
            self._take_what_has_come()
            if self._lost:
                raise CandidateFailed(f"The outbox overflowed: it takes {MAX_BYTES:,} bytes, from a few senders.")
            try:
                return [json.loads(line) for line in self._lines if line.strip()]
            except (ValueError, RecursionError) as error:
                raise CandidateFailed("The candidate sent the outbox a line that is not JSON.") from error

    def close(self) -> None:
        self._bell.close()
        self._reader.join()
        for connection in (self._listener, self._alarm, *self._unfinished):
            connection.close()

    def _listen(self) -> None:
        """Keep reading, so that a sender never waits for room."""
        while not self._lost:
            waiting = select.poll()
            with self._lock:
                for connection in (self._alarm, self._listener, *self._unfinished):
                    waiting.register(connection, select.POLLIN)
            # `messages` may accept a connection meanwhile, so look again now and then.
            if self._alarm.fileno() in dict(waiting.poll(100)):
                return
            with self._lock:
                self._take_what_has_come()

    def _take_what_has_come(self) -> None:
        try:
            for connection in list(self._unfinished):
                self._read(connection)
            with contextlib.suppress(BlockingIOError):
                while not self._lost:
                    connection, _ = self._listener.accept()
                    connection.setblocking(False)
                    self._unfinished[connection] = bytearray()
                    self._read(connection)
        except OSError:
            self._lost = True
        if self._lost:
            self._listener.close()
            while self._unfinished:
                self._unfinished.popitem()[0].close()

    def _read(self, connection: socket.socket) -> None:
        with contextlib.suppress(BlockingIOError):
            while chunk := connection.recv(2**16):
                self._received += len(chunk)
                if self._received > MAX_BYTES:
                    self._lost = True
                    return
                self._unfinished[connection] += chunk
                if b"\n" in chunk:
                    *whole, self._unfinished[connection] = self._unfinished[connection].split(b"\n")
                    self._lines += whole
            self._lines.append(self._unfinished.pop(connection))
            connection.close()
