"""Ctrl-C, SIGTERM and SIGHUP, all as one KeyboardInterrupt."""

import _thread
import signal
import sys
import threading
import time
from types import FrameType
from typing import Self

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REPEAT_SECONDS = 0.02


class Interrupts:
    """The first stop signal interrupts the checks. Later ones are ignored, so that the evidence gets written."""

    def __enter__(self) -> Self:
        self._armed, self._asked, self._raised = True, False, False
        self._main = threading.get_ident()
        self._previous = {number: signal.signal(number, self._stop) for number in _STOP_SIGNALS}
        self._previous_hook, sys.unraisablehook = sys.unraisablehook, self._dropped
        return self

    def ignore(self) -> None:
        self._armed = False

    def _stop(self, _: int, frame: FrameType | None) -> None:
        if not self._armed or self._raised:
            return
        if not self._asked:
            self._asked = True
            _thread.start_new_thread(self._insist, ())  # Unlike `threading`, this takes no lock.
        # Here an exception could leave the import lock held, and so stop every other thread for good.
        if frame and frame.f_code.co_filename.startswith(("<frozen importlib", __file__)):
            return
        self._raised = True
        raise KeyboardInterrupt

    def _dropped(self, unraisable: sys.UnraisableHookArgs) -> None:
        """Python drops an exception that is raised in a finalizer."""
        if unraisable.exc_type is KeyboardInterrupt:
            self._raised = False
        else:
            self._previous_hook(unraisable)

    def _insist(self) -> None:
        """Repeat the signal until it is taken. One that comes just before a blocking call does not end that call."""
        while self._armed:
            if not self._raised:
                signal.pthread_kill(self._main, signal.SIGTERM)
            time.sleep(_REPEAT_SECONDS)

    def __exit__(self, *_: object) -> None:
        self.ignore()
        sys.unraisablehook = self._previous_hook
        for number, handler in self._previous.items():
            signal.signal(number, handler)
