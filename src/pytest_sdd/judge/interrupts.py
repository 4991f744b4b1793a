"""Ctrl-C, SIGTERM and SIGHUP, all as one KeyboardInterrupt."""

import signal
from typing import Self

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    """The first stop signal interrupts the checks. Later ones are ignored, so that the evidence gets written."""

    def __enter__(self) -> Self:
        self._armed = True
        self._previous = {number: signal.signal(number, self._stop) for number in _STOP_SIGNALS}
        return self

    def ignore(self) -> None:
        self._armed = False

    def _stop(self, *_: object) -> None:
        if self._armed:
            self._armed = False
            raise KeyboardInterrupt

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
