"""Time the commands and fixtures on a usual input and on one ten times its size.

    python benchmarks/scale.py [tests] [files] [checks] [fixtures] [flow] [rows]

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

BIN = Path(sys.executable).parent
IDENTITY = {f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
HEAD = """
specification: {id: S, owner: o, snapshot: "git:main"}
task: {task_id: T, contract_version: v1, allowed_writes: ["**"], commit_authority: o, budget: {wall_minutes: 60}}
acceptance:
"""
VERIFY = "verify task.yaml --candidate=candidate"
CHECK = "check task.yaml --candidate=candidate"
PLAIN = "pytest -q"
UNTIMED = "$ "
"""Starts a shell line that only sets the scene."""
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

@pytest.fixture
def races(sdd_candidate, sdd_database):
    job = lambda: sdd_candidate.start('psql "$DATABASE_URL" -c "INSERT INTO queue VALUES (1)"')
    race = sdd_database.race(job, change="UPDATE t SET state = 'y' WHERE id = 1", table="queue", where="id = 1")
    return {"ok": race.late_writes == 3}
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


def flow(size):
    """The other commands, on the 10,000 files."""
    base, change, _ = files(size)
    head = HEAD.replace("budget:", "deliverables: [merged_commit], budget:")
    listed = "- {id: listing, command: ls}\n- {id: style, command: test -e tidy, waivable: true}\n"
    reviewed = "- {id: reviewed, verifier: signed-review, with: {deliverables: [src/**]}, expect: reviewed}\n"
    base |= {
        "task.yaml": head + listed + "post_commit_checks: [{id: after, command: ls}]\n",
        "study.yaml": HEAD + reviewed,
        "matrix.yaml": "{contract: task.yaml, candidates: [{name: a, candidate: candidate, expect: {style: PASS}}]}",
    }
    authority = 'echo "authorities: {o: {owner: $(cat ../key.pub)}}" | tee -a task.yaml >> study.yaml'
    event = '{"hook_event_name": "%s", "tool_name": "Write", "tool_input": {"file_path": "%s"}}'
    commands = (
        f"$ git switch main && ssh-keygen -t ed25519 -N '' -f ../key && {authority} && git commit -am Keys",
        "$ git rebase main candidate && git clone --bare . ../remote && git remote add origin ../remote",
        "$ git fetch && git remote set-head origin main",
        f"$ echo '{event % ('Stop', '')}' > ../stop && echo '{event % ('PreToolUse', 'a')}' > ../edit",
        "hook task.yaml < ../stop",
        "hook task.yaml < ../edit",
        "schema",
        "matrix matrix.yaml",
        "review study.yaml --candidate=candidate --summary s --author a -o ../review.json",
        "amend task.yaml --allow-write=../more --reason r --author a -o ../amendment.json",
        "$ sdd verify task.yaml --candidate=main --evidence=../failed || true",
        "waive ../failed --check style --risk-owner o --remedy r --scope s --expires 1d --author a",
        f"$ sdd {VERIFY} --evidence=../passed",
        "sign ../passed --key ../key",
        "approve ../passed --author a",
        "$ sdd sign ../passed/approval.json --key ../key",
        "release ../passed",
        "$ git push origin candidate:main",
        "confirm ../passed",
        "gap ../passed --invariant i --description d",
        "$ git rm task.yaml",
        "init",
    )
    return base, change | {"tidy": ""}, commands


def rows(size):
    """A race and a comparison of hashes, on a table of 100,000 rows."""
    table = f"CREATE TABLE t AS SELECT n AS id, 'x' AS state FROM generate_series(1, {100_000 * size}) n"
    listed = "- {id: races, verifier: races, expect: ok}\n"
    listed += "- {id: hashes, verifier: table-hash-compare, expect: before_hash == after_hash}\n"
    settings = "suite: {verifiers: sealed}\ndatabase: {setup: [db.sql], exercise: ls, protected: {t: {}}}"
    base = {
        "task.yaml": HEAD + listed + settings,
        "db.sql": f"{table}; ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE queue (id int)",
        "sealed/verifiers.py": VERIFIERS,
    }
    return base, {"a": "a"}, [f"{VERIFY} -k {name}" for name in ("races", "hashes")]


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
        env = os.environ | IDENTITY | {"SDD_CACHE_DIR": f"{name}/cache", "PATH": f"{BIN}:{os.environ['PATH']}"}
        shell = {"shell": True, "cwd": folder, "env": env, "stdout": DEVNULL, "stderr": DEVNULL}
        for command in commands:
            if command.startswith(UNTIMED):
                subprocess.run(command.removeprefix(UNTIMED), check=True, **shell)
                continue
            began = time.perf_counter()
            with subprocess.Popen(f"python -m {command}" if command == PLAIN else f"sdd {command}", **shell) as process:
                _, status, usage = os.wait4(process.pid, 0)
            yield command, time.perf_counter() - began, usage.ru_maxrss >> 10, os.waitstatus_to_exitcode(status)


def main():
    print("| input | command | seconds | at 10 times | MB | at 10 times | exit |\n" + "| --- " * 7 + "|")
    for make in (tests, files, checks, fixtures, flow, rows):
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for small, large in zip(list(measure(make, 1)), measure(make, 10), strict=True):
                times = (f"{small[1]:.2f}", f"{large[1]:.2f}")
                cells = (make.__name__, small[0], *times, small[2], large[2], f"{small[3]}, {large[3]}")
                print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
