"""The judge's end of the witness's socket."""

import contextlib
import os
import selectors
import socket
import threading
from pathlib import Path
from typing import Self

MAX_STREAM_BYTES = 128 * 1024 * 1024
"""For one run of a command. A test takes about 200 bytes."""
MAX_CONNECTIONS = 512

_CHUNK_BYTES = 1 << 18
_PAUSE_SECONDS = 0.01


class Listener:
    """Keeps what each connection sends while it is open. Past a limit, it hangs up."""

    def __init__(self, path: Path) -> None:
        self.streams: list[bytearray] = []
        self.overflowed = False
        self._bytes = 0
        self._server = socket.socket(socket.AF_UNIX)
        self._selector = selectors.DefaultSelector()
        self._closing = threading.Event()
        self._bell, self._ringer = socket.socketpair()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._path = path

    def __enter__(self) -> Self:
        self._server.bind(os.fspath(self._path))
        self._server.listen(MAX_CONNECTIONS)
        self._selector.register(self._server, selectors.EVENT_READ)
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._ringer.close()
        self._thread.join()

    def _listen(self) -> None:
        try:
            while not self.overflowed:
                # The command has ended by the time we close, so all that it sent is already waiting.
                closing, before = self._closing.is_set(), self._bytes
                ready = [key for key, _ in self._selector.select() if key.fileobj is not self._bell]
                if closing and not ready:
                    return
                for key in ready:
                    self._serve(key)
                if 0 < self._bytes - before < 1024:
                    self._closing.wait(_PAUSE_SECONDS)  # Waking for each test would slow the tests down.
        finally:
            for key in list(self._selector.get_map().values()):
                key.fileobj.close()  # type: ignore[union-attr]
            self._selector.close()

    def _serve(self, key: selectors.SelectorKey) -> None:
        assert isinstance(key.fileobj, socket.socket)
        if key.fileobj is self._server:
            self.streams.append(bytearray())
            self._selector.register(self._server.accept()[0], selectors.EVENT_READ, self.streams[-1])
        else:
            chunk = b""
            with contextlib.suppress(ConnectionError):
                chunk = key.fileobj.recv(_CHUNK_BYTES)
            key.data.extend(chunk)
            self._bytes += len(chunk)
            if not chunk:
                self._selector.unregister(key.fileobj)
                key.fileobj.close()
        self.overflowed = self._bytes > MAX_STREAM_BYTES or len(self.streams) > MAX_CONNECTIONS
