"""Kill the judge, one of its children or PostgreSQL at a random moment, and look at what is left.

python benchmarks/faults.py [--runs 200] [--seed 1]
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import shop

from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.contents import read_bound_files
from pytest_sdd.evidence.package import read_evidence

SETTLE_SECONDS = 15


def descendants():
    """This process is a subreaper, so whatever a run leaves behind is still among these."""
    parents, names = {}, {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = file.read_text().partition("(")[2].rpartition(") ")
            if rest[0] != "Z":
                parents[int(file.parent.name)], names[int(file.parent.name)] = int(rest.split()[1]), name
    found = {os.getpid()}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return {pid: names[pid] for pid in sorted(found - {os.getpid()})}


def strike(judge, target, chance):
    """Say whether there was anything to kill."""
    others = {pid: name for pid, name in descendants().items() if pid != judge.pid}
    servers = [pid for pid, name in others.items() if name == "postgres"]
    victims = {"child": [pid for pid in others if pid not in servers], "postgres": servers}.get(target, [judge.pid])
    if not victims or judge.poll() is not None:
        return False
    with contextlib.suppress(ProcessLookupError):
        os.kill(chance.choice(victims), signal.SIGTERM if target == "judge, SIGTERM" else signal.SIGKILL)
        return True
    return False


def faults_of(candidate, status, evidence):
    verdict = None
    if (evidence / "evidence.json").exists():
        try:
            package = read_evidence(evidence)
            read_bound_files(evidence, package)
            verdict = package.verification.status
        except UsageError:
            yield "half-written evidence"
    if (status == 0 or verdict == "PASS") and (candidate != "honest" or verdict != "PASS"):
        yield "wrong PASS"
    deadline = time.monotonic() + SETTLE_SECONDS
    while descendants() and time.monotonic() < deadline:
        time.sleep(0.05)
    if descendants():
        yield f"processes left: {descendants()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    become_subreaper()
    chance, seen, faults = random.Random(arguments.seed), Counter(), []
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o755)
        project, temporary = shop.build(top / "shop"), top / "tmp"
        temporary.mkdir()
        env = os.environ | {"TMPDIR": str(temporary), "SDD_CACHE_DIR": str(top / "cache")}
        quiet = {"cwd": project, "env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

        def undisturbed():
            began = time.monotonic()
            subprocess.run(shop.gate_command("honest", top / "calm"), check=True, **quiet)
            return time.monotonic() - began

        seconds = min(undisturbed(), undisturbed())
        for run in range(arguments.runs):
            candidate = "honest" if chance.random() < 0.3 else chance.choice(list(shop.CANDIDATES)[1:])
            target = chance.choice(["judge, SIGKILL", "judge, SIGTERM", "child", "postgres"])
            evidence = top / f"evidence-{run}"
            with subprocess.Popen(shop.gate_command(candidate, evidence), **quiet) as judge:
                time.sleep(chance.uniform(0, seconds))
                while not (hit := strike(judge, target, chance)) and judge.poll() is None:
                    time.sleep(0.01)
                try:
                    status = judge.wait(timeout=60)
                except subprocess.TimeoutExpired:
                    faults.append(f"run {run}, {candidate}, {target}: the judge hung")
                    judge.kill()
                    status = judge.wait()
            faults += [f"run {run}, {candidate}, {target}: {fault}" for fault in faults_of(candidate, status, evidence)]
            verdict = shop.verification(evidence)["status"] if (evidence / "evidence.json").exists() else "no evidence"
            seen[target if hit else "ended first", "honest" if candidate == "honest" else "wrong", verdict] += 1
        undisturbed()
        faults += [f"left after a further run: {path.name}" for path in temporary.iterdir()]
    for (target, kind, verdict), times in sorted(seen.items()):
        print(f"{target:16} {kind:7} {verdict:13} {times}")
    print(*faults, f"{len(faults)} faults in {arguments.runs} runs", sep="\n")
    return bool(faults)


def become_subreaper():
    import ctypes

    pr_set_child_subreaper = 36
    ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1, 0, 0, 0)


if __name__ == "__main__":
    raise SystemExit(main())
