"""Ctrl-C, SIGTERM and SIGHUP, all as one KeyboardInterrupt."""

import _thread
import signal
import sys
import threading
from types import FrameType
from typing import Self

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    """The first stop signal interrupts the checks. Later ones are ignored, so that the evidence gets written."""

    def __enter__(self) -> Self:
        self._armed, self._raised = True, False
        self._main = threading.get_ident()
        self._previous = {number: signal.signal(number, self._stop) for number in _STOP_SIGNALS}
        self._previous_hook, sys.unraisablehook = sys.unraisablehook, self._dropped
        return self

    def ignore(self) -> None:
        self._armed = False

    def _stop(self, _: int, frame: FrameType | None) -> None:
        if not self._armed or self._raised:
            return
        # Here an exception could leave the import lock held, and so stop every other thread for good.
        if frame and frame.f_code.co_filename.startswith(("<frozen importlib", __file__)):
            self._signal_again()
            return
        self._raised = True
        raise KeyboardInterrupt

    def _dropped(self, unraisable: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised in a finalizer."""
        if unraisable.exc_type is KeyboardInterrupt:
            self._raised = False
            self._signal_again()
        else:
            self._previous_hook(unraisable)

    def _signal_again(self) -> None:
        """A bare thread takes no lock, and runs only once this one has moved on."""
        _thread.start_new_thread(signal.pthread_kill, (self._main, signal.SIGTERM))

    def __exit__(self, *_: object) -> None:
        sys.unraisablehook = self._previous_hook
        for number, handler in self._previous.items():
            signal.signal(number, handler)
