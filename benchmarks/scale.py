"""Time the commands and fixtures on a usual input and on one ten times its size.

    python benchmarks/scale.py [tests] [files] [checks] [fixtures]

Time and memory should grow no faster than the work, which for tests is plain pytest's.
benchmarks/database.py does the same for rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

from shop import commit, git

SDD = Path(sys.executable).with_name("sdd")
HEAD = """
specification: {id: S, owner: o, snapshot: "git:main"}
task: {task_id: T, contract_version: v1, allowed_writes: ["**"], commit_authority: o, budget: {wall_minutes: 60}}
acceptance:
"""
VERIFY = "verify task.yaml --candidate=candidate"
CHECK = "check task.yaml --candidate=candidate"
PLAIN = "pytest -q"
READERS = (
    "lint task.yaml",
    "brief task.yaml",
    "compile task.yaml --tenant t --risk R1",
    "report ../evidence -o ../page",
)
VERIFIERS = '''
import pytest

SEND = """import os, socket, sys
sink = socket.socket(socket.AF_UNIX)
sink.connect(os.environ["SDD_OUTBOX"])
sink.sendall(b'{"a": 1}\\\\n' * int(sys.argv[1]))"""

@pytest.fixture
def runs(sdd_candidate, sdd_check):
    return {"ok": all(sdd_candidate.run("true") for _ in range(10 * sdd_check.arguments["size"]))}

@pytest.fixture
def calls(sdd_candidate, sdd_check):
    numbers = list(range(50_000 * sdd_check.arguments["size"]))
    return {"ok": sdd_candidate.call("builtins:sorted", numbers) == numbers}

@pytest.fixture
def sends(sdd_candidate, sdd_check, sdd_outbox):
    sdd_candidate.run(["python", "-c", SEND, wanted := 50_000 * sdd_check.arguments["size"]])
    return {"ok": len(sdd_outbox.messages) == wanted}
'''


def tests(size):
    """5,000 tests; the change adds one to a tenth of their files."""
    body = "from double import double\n" + "".join(
        f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(100)
    )
    suite = {f"tests/test_{n}.py": body for n in range(50 * size)}
    base = {"task.yaml": HEAD + "- {id: tests, command: pytest -q}", "double.py": "def double(n): return 2 * n\n"}
    change = dict.fromkeys(list(suite)[::10], body + "def test_new():\n    assert double(-1) == -2\n")
    return base | suite, change, (CHECK, VERIFY, VERIFY, "freeze task.yaml", "audit main..candidate", PLAIN)


def files(size):
    """10,000 files, of which 500 change."""
    base = {f"src/p{n // 100}/m{n}.txt": f"{n}\n" for n in range(10_000 * size)}
    change = dict.fromkeys(list(base)[::20], "changed\n")
    contract = {"task.yaml": HEAD + "- {id: listing, command: ls}"}
    return base | contract, change, (CHECK, "check task.yaml", f"{VERIFY} --evidence=../evidence", *READERS, "doctor")


def checks(size):
    """20 checks."""
    listed = "".join(f"- {{id: c{n}, command: 'echo {n}'}}\n" for n in range(20 * size))
    shards = [f"{VERIFY} --shard={k}/2 --evidence=../{k}" for k in (1, 2)]
    merge = "merge ../1 ../2 -o ../merged"
    return {"task.yaml": HEAD + listed}, {"a": "a"}, (f"{VERIFY} --evidence=../evidence", *READERS, *shards, merge)


def fixtures(size):
    """10 runs; 50,000 numbers in a call; 50,000 messages."""
    names = ("runs", "calls", "sends")
    listed = "".join(f"- {{id: {name}, verifier: {name}, expect: ok, with: {{size: {size}}}}}\n" for name in names)
    base = {"task.yaml": HEAD + listed + "suite: {verifiers: sealed}", "sealed/verifiers.py": VERIFIERS}
    return base, {"a": "a"}, [f"{VERIFY} -k {name}" for name in names]


def measure(make, size):
    base, change, commands = make(size)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "repository")
        folder.mkdir()
        git(folder, "init", "-b", "main")
        git(folder, "config", "gc.auto", "0")
        commit(folder, base)
        git(folder, "switch", "-c", "candidate")
        commit(folder, change)
        for command in commands:
            began = time.perf_counter()
            env = os.environ | {"SDD_CACHE_DIR": f"{name}/cache"}
            words = [sys.executable, "-m", "pytest", "-q"] if command == PLAIN else [SDD, *command.split()]
            with subprocess.Popen(words, cwd=folder, env=env, stdout=DEVNULL, stderr=DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            yield command, time.perf_counter() - began, usage.ru_maxrss >> 10, os.waitstatus_to_exitcode(status)


def main():
    print("| input | command | seconds | at 10 times | MB | at 10 times | exit |\n" + "| --- " * 7 + "|")
    for make in (tests, files, checks, fixtures):
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for small, large in zip(list(measure(make, 1)), measure(make, 10), strict=True):
                times = (f"{small[1]:.2f}", f"{large[1]:.2f}")
                cells = (make.__name__, small[0], *times, small[2], large[2], f"{small[3]}, {large[3]}")
                print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
