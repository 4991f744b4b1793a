"""Times a clean copy of trees of several sizes, a command's start, and a flood of output under a memory cap.

python benchmarks/copies.py
"""

import resource
import statistics
import subprocess
import time
from collections.abc import Callable

from pytest_sdd.candidate import sandboxes
from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.launcher import Launcher
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.scratch import Scratch

MEMORY_CAP = 512 * 2**20


def seconds(step: Callable[[], object]) -> float:
    began = time.monotonic()
    step()
    return time.monotonic() - began


def time_copy(scratch: Scratch, count: int) -> None:
    top = scratch.folder("r")
    files = "".join(f"M 644 inline src/p{n // 50}/m{n}.py\ndata <<E\nvalue = {n}\nE\n" for n in range(count))
    history = f"commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n{files}"
    subprocess.run("git init -q && git fast-import --quiet", shell=True, cwd=top, input=history.encode(), check=True)
    with Repository(top, scratch.folder("o")) as repository:
        tree = repository.tree("main")
        launcher = Launcher(scratch=scratch, checkouts=(top,), root="", snapshot=tree)
        made = []
        ours = seconds(lambda: made.append(launcher.workspace(tree)))
        made[0].close()
    git = seconds(lambda: subprocess.run(["git", "checkout", "-q", "main", "--", "."], cwd=top, check=True))
    print(f"{count:>7} files: copy {ours:.2f} s, git checkout {git:.2f} s")


def time_commands(scratch: Scratch, isolation: str) -> None:
    tree = Tree({}, str.encode)
    launcher = Launcher(scratch=scratch, checkouts=(scratch.folder("r"),), root="", snapshot=tree, isolation=isolation)
    with launcher.workspace(tree) as workspace:
        start = statistics.median(seconds(lambda: workspace.run(":")) for _ in range(30))
        flood = seconds(lambda: workspace.run("head -c 1000000000 /dev/zero"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{isolation:>10}: an empty command {start * 1000:.0f} ms; 1 GB of output {flood:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    with Scratch() as scratch:
        for isolation in (*(each.isolation for each in sandboxes.survey() if not each.problem), sandboxes.NONE):
            time_commands(scratch, isolation)
        for count in (1_000, 10_000, 100_000):
            time_copy(scratch, count)
