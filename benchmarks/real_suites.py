"""Show that the gate passes honest changes to real projects, and time it beside plain pytest.

    python benchmarks/real_suites.py PROJECT=PYTHON [PROJECT=PYTHON ...]

PROJECT is a folder with a project's files, such as an unpacked sdist. It is copied, never changed. PYTHON is
an interpreter that has the project and its test dependencies. `sdd` and `ruff` come from beside this one.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

BIN = Path(sys.executable).parent
CONTRACT = """\
specification: {id: SPEC, owner: maintainers, snapshot: "git:main"}
task: {task_id: TASK, contract_version: v1, allowed_writes: ["**"], commit_authority: maintainers}
acceptance:
  - {id: tests, command: %s}
"""


def git(repository: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    subprocess.run(["git", *identity, *arguments], cwd=repository, check=True, capture_output=True)


def append(path: Path, text: str) -> None:
    path.write_text(path.read_text() + text)


def largest(paths: list[Path]) -> Path:
    return max(paths, key=lambda path: path.stat().st_size)


def comment_source(repository: Path, number: int) -> None:
    packages = [*repository.glob("src/*/*.py"), *(path for path in repository.glob("*/*.py") if is_library(path))]
    append(largest(packages), f"# Remark {number}.\n")


def is_library(path: Path) -> bool:
    return (path.parent / "__init__.py").exists() and not path.parent.name.startswith("test")


def add_test(repository: Path, number: int) -> None:
    tests = [path for path in repository.rglob("test_*.py") if path.parent.name.startswith("test")]
    append(largest(tests), f"\n\ndef test_sum_{number}():\n    assert sum([1, {number}]) == {number + 1}\n")


def reformat(repository: Path, number: int) -> None:
    """Use a width that the project does not, or there would be little to change."""
    command = [BIN / "ruff", "format", "--isolated", "--no-cache", "--quiet", f"--line-length={100 + number}"]
    subprocess.run(command, cwd=repository, check=True)


CHANGES: dict[str, Callable[[Path, int], None]] = {
    "unchanged": lambda repository, number: None,
    "source comment": comment_source,
    "new test": add_test,
    "ruff format": reformat,
}


def timed(command: list[str], folder: Path, env: dict[str, str]) -> tuple[float, float, str]:
    """Give the seconds on the clock, the seconds of processor time, and the output."""
    began, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True, check=False)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return time.monotonic() - began, used, done.stdout + done.stderr


def plain_pytest(repository: Path, python: str, command: str) -> tuple[float, float, str]:
    with tempfile.TemporaryDirectory() as checkout:
        git(repository, "clone", "--branch=candidate", ".", checkout)
        path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
        return timed(["sh", "-c", command], Path(checkout), {"PATH": path, "PYTHONPATH": f"{checkout}/src:{checkout}"})


def measure(project: Path, python: str, folder: Path, arguments: argparse.Namespace) -> bool:
    repository = Path(shutil.copytree(project, folder / "repository", symlinks=True))
    (repository / "task.yaml").write_text(CONTRACT % json.dumps(arguments.command))
    git(repository, "init", "-b", "main")
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "-m", "Snapshot")
    gate = [str(BIN / "sdd"), "verify", "task.yaml", "--candidate=candidate", f"--python={python}"]
    all_passed = True
    for name, change in CHANGES.items():
        verdicts, clock, processor = set(), [], []
        # The first run of all fills the snapshot's caches, and is the cold figure.
        for number in range(1 if name == "unchanged" else arguments.repeats):
            git(repository, "switch", "-C", "candidate", "main")
            change(repository, number)
            git(repository, "commit", "--all", "--allow-empty", "-m", name)
            git(repository, "switch", "main")
            evidence = Path(tempfile.mkdtemp(dir=folder))
            ours = timed([*gate, f"--evidence={evidence}"], repository, {"SDD_CACHE_DIR": str(folder / "cache")})
            plain = plain_pytest(repository, python, arguments.command)
            verdict = json.loads((evidence / "evidence.json").read_bytes())["verification"]["status"]
            if verdict != "PASS" or arguments.verbose:
                print(ours[2], file=sys.stderr)
            verdicts.add(verdict)
            clock.append(ours[0] / plain[0])
            processor.append(ours[1] / plain[1])
        all_passed &= verdicts == {"PASS"}
        ratios = f"{statistics.median(clock):5.2f} {statistics.median(processor):5.2f}"
        print(f"{project.name:24} {name:15} {'/'.join(verdicts):12} {plain[0]:7.1f} {ratios}", flush=True)
    return all_passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", metavar="PROJECT=PYTHON")
    parser.add_argument("--command", default="pytest", help="what runs the tests (default: pytest)")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each change (default: 3)")
    parser.add_argument("--verbose", action="store_true", help="show the gate's output for a PASS too")
    arguments = parser.parse_args()
    print(f"{'project':24} {'change':15} {'verdict':12} plain s clock   cpu   (gate / plain pytest)")
    results = []
    for pair in arguments.projects:
        project, _, python = pair.partition("=")
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(project), os.path.abspath(python or sys.executable), Path(folder), arguments))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
