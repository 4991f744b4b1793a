"""Work that several threads may want, done once."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any


class Once:
    """The first thread to ask for a key does the work. The others wait, and get the same value or exception."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future[Any]] = {}

    def __call__[T](self, key: Hashable, work: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        future: Future[T] = self._futures.setdefault(key, mine)
        if future is mine:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
        return future.result()

    def peek(self, key: Hashable) -> Any:
        """Give the value if it is ready, else None."""
        future = self._futures.get(key)
        return future.result() if future and future.done() and not future.exception() else None


def in_background(work: Callable[[], object]) -> None:
    """Start memoised work early. Whoever asks for it later gets its exception, if it has one."""

    def run() -> None:
        with suppress(Exception):
            work()

    threading.Thread(target=run, daemon=True).start()
