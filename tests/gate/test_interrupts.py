"""A stop signal at the moments where a plain KeyboardInterrupt would be lost, or leave a lock held."""

import subprocess
import sys

import pytest

WORLD = """
import os, signal, time
from pytest_sdd.judge.interrupts import Interrupts

STOP = "os.kill(os.getpid(), signal.SIGTERM)"

class Finalized:
    def __del__(self):
        exec(STOP)

def importing():
    exec(compile(STOP + "; print('lock released')", "<frozen importlib._bootstrap>", "exec"))

with Interrupts():
    try:
        {}()
        time.sleep(600)
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize(("moment", "first"), [("Finalized", ""), ("importing", "lock released\n")])
def test_the_interrupt_waits_for_a_safe_moment(moment, first):
    command = [sys.executable, "-c", WORLD.format(moment)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (done.stdout, done.stderr) == (first + "interrupted\n", "")
