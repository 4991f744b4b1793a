"""What the tests of sandboxes share."""

import functools
import os
import time
from pathlib import Path

import pytest

from pytest_sdd.candidate import sandboxes

SANDBOXES = ("namespaces", "landlock")
ISOLATIONS = (*SANDBOXES, "none")


@functools.cache
def _support():
    return {support.isolation: support for support in sandboxes.survey()}


def require(isolation):
    """Skip where this host lacks the sandbox, or has it only in part."""
    support = _support().get(isolation)
    if support and (support.problem or support.left_open):
        pytest.skip(support.problem or f"On this kernel a candidate could {support.left_open}")
    return isolation


def sleeper():
    """Give a command that sleeps, and that `is_alive` can tell from every other process."""
    return f"sleep 600.{int.from_bytes(os.urandom(4))}"


def is_alive(command):
    wanted = command.replace(" ", "\0").encode() + b"\0"
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes() == wanted:
                return True
        except OSError:
            continue
    return False


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
