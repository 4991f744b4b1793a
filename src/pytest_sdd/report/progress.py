"""Signs of life during a long check: a ticking line on a terminal, and now and then a plain one elsewhere."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pytest_sdd.report.text import printable

_TICK_SECONDS = 0.5
_PLAIN_SECONDS = 30
# Drawn after the cursor, which stays where pytest left it. With wrapping off, a long line cannot scroll.
_BESIDE_CURSOR = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


@contextmanager
def progress(name: str) -> Iterator[None]:
    stream = os.dup(2)  # pytest captures the descriptor itself while a verifier runs.
    live = os.isatty(stream) and os.environ.get("TERM") != "dumb"
    began, done = time.monotonic(), threading.Event()

    def show() -> None:
        with suppress(OSError):
            while not done.wait(_TICK_SECONDS if live else _PLAIN_SECONDS):
                text = f"{printable(name)} is running ({time.monotonic() - began:.0f} s)"
                os.write(stream, (_BESIDE_CURSOR.format(f" {text}") if live else f"\n{text}\n").encode())
            if live:
                os.write(stream, b"\x1b[K")

    ticker = threading.Thread(target=show, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        os.close(stream)
