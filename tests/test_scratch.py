"""A run's temporary folder outlives neither the run nor, if that is killed, the next one."""

import subprocess
import sys

import pytest

from pytest_sdd.scratch import Scratch

KILLED_AS_IT_CLEARS_UP = """
import itertools, os, pathlib, sys
from pytest_sdd.scratch import Scratch

scratch = Scratch(pathlib.Path(sys.argv[1]))
for _ in range(20):
    scratch.folder("c")
removals = itertools.count()
last = int(sys.argv[2])
sys.addaudithook(lambda event, _: event == "os.rmdir" and next(removals) == last and os.kill(os.getpid(), 9))
scratch.close()
"""


@pytest.mark.parametrize("removals", [0, 10, 19])
def test_the_next_run_finishes_a_removal_that_was_cut_short(tmp_path, removals):
    killed = subprocess.run([sys.executable, "-c", KILLED_AS_IT_CLEARS_UP, tmp_path, str(removals)], check=False)
    assert killed.returncode == -9
    with Scratch(tmp_path) as scratch:
        scratch.clear_abandoned()
        assert list(tmp_path.iterdir()) == [scratch.path]
    assert list(tmp_path.iterdir()) == []
