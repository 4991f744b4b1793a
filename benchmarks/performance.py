"""Time the gate beside the tools that it replaces, and print the table of docs/performance.md.

    python benchmarks/performance.py [PROJECT=PYTHON ...] [--only example,suites,check,hash,ready,unused]

Run it from a plain `pip install .`, so that no development plugin is timed. It installs the peers in an environment
of their own. Under root, pytest-postgresql runs as `nobody`, who must be able to read this Python.
PROJECT is a real project's folder, and PYTHON has its test dependencies.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import database
import real_suites
from shop import commit, git

from pytest_sdd.database.cluster import as_server_user, find_programs

HERE = Path(__file__).absolute().parent
BIN = Path(sys.executable).parent
PEERS = ("checkwash==0.9.0", "pytest-postgresql", "psycopg[binary]", "sqlalchemy")
SUITE_GOAL, LONG_SUITE_GOAL, LONG_SUITE_SECONDS = 1.25, 1.1, 10
STACK = """
    git clone -q --branch candidate "$1" . && git branch -q main origin/main
    make typecheck
    cp "$2"/conftest.py . && mkdir sealed && cp "$2"/test_acceptance.py sealed
    pytest tests/reminders --postgresql-exec="$3"
    pytest sealed --postgresql-exec="$3"
    ! git diff --name-only main...candidate | grep -Ev '^(src|tests)/reminders/' || exit 1
    checkwash check main...candidate
"""


class CannotTime(Exception):
    """A command failed, so its time says nothing."""


def timed(command, folder, env=None, statuses=(0,), **options):
    began = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | (env or {}), capture_output=True, check=False, **options
    )
    if done.returncode not in statuses:
        raise CannotTime(f"{command} exited with {done.returncode}:\n{(done.stdout + done.stderr).decode()}")
    return time.perf_counter() - began


def show(work, goal, ours, peer, cold=None):
    def spread(times):
        return f"{median(times):.3f} ({min(times):.3f} to {max(times):.3f})"

    goal = LONG_SUITE_GOAL if goal == SUITE_GOAL and median(peer) > LONG_SUITE_SECONDS else goal
    cold_ratio = f"{cold / median(peer):.2f}" if cold else ""
    cells = (work, spread(ours), spread(peer), f"{median(ours) / median(peer):.2f}", goal, cold_ratio)
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Trials:
    def __init__(self, folder, projects, repeats):
        self.folder, self.projects, self.repeats = folder, projects, repeats
        subprocess.run([sys.executable, "-m", "venv", folder / "peers"], check=True)
        self.peers = folder / "peers/bin"
        subprocess.run([self.peers / "pip", "install", "--quiet", *PEERS], check=True, capture_output=True)

    def new_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o777)
        return folder

    def repository(self, source, files):
        repository = Path(shutil.copytree(source, self.new_folder() / "repository", symlinks=True))
        git(repository, "init", "-b", "main")
        commit(repository, files)
        return repository

    def compare(self, work, goal, repository, change, ours, peer):
        """Each repeat has a candidate of its own. The first has an empty cache too, and gives the cold figure."""
        cache, times = {"SDD_CACHE_DIR": str(self.new_folder())}, []
        for number in range(self.repeats + 1):
            git(repository, "switch", "-C", "candidate", "main")
            change(repository, number)
            commit(repository, {})
            git(repository, "switch", "main")
            times.append((timed(ours, repository, cache), peer()))
        show(work, goal, *zip(*times[1:], strict=True), cold=times[0][0])

    def example(self):
        repository = self.repository(HERE.parent / "examples/billing_api", {})
        stack = shutil.copytree(HERE / "stack", self.new_folder() / "stack")
        home = self.new_folder()
        (home / ".gitconfig").write_text("[safe]\ndirectory = *\n")
        env = {"PATH": f"{self.peers}:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home)}

        def fix(repository, number):
            git(repository, "apply", "candidates/fixed.patch")
            real_suites.append(repository / "src/reminders/queue.py", f"# Remark {number}.\n")

        def peer():
            words = ["sh", "-ec", STACK, "stack", repository, stack, find_programs() / "pg_ctl"]
            user = {name: value for name, value in as_server_user().items() if name not in ("cwd", "env")}
            return timed(words, self.new_folder(), env, **user)

        self.compare("the example's six checks", 0.5, repository, fix, gate(), peer)

    def suites(self):
        for project, python in self.projects:
            repository = self.repository(project, {"task.yaml": real_suites.CONTRACT % "pytest"})

            def peer(repository=repository, python=python):
                return real_suites.plain_pytest(repository, python, "pytest")[0]

            ours = gate(f"--python={python}")
            self.compare(f"{project.name}, source only", SUITE_GOAL, repository, real_suites.comment_source, ours, peer)
            self.compare(f"{project.name}, a new test", 1.4, repository, real_suites.add_test, ours, peer)

    def check(self):
        def edit(repository, number):
            real_suites.comment_source(repository, number)
            real_suites.add_test(repository, number)

        for project, _ in self.projects:
            repository = self.repository(project, {"task.yaml": real_suites.CONTRACT % "pytest"})

            def peer(repository=repository):
                return timed([self.peers / "checkwash", "check", "main...candidate"], repository, statuses=(0, 1))

            ours = [BIN / "sdd", "check", "task.yaml", "--candidate=candidate"]
            try:
                self.compare(f"`sdd check`, {project.name}", 0.5, repository, edit, ours, peer)
            except CannotTime as error:  # checkwash gives up on some large test files.
                print(error, file=sys.stderr)

    def hash(self):
        show("`table_hash`, a million rows", 0.5, **database.time_table_hash(repeats=self.repeats))

    def ready(self):
        show("PostgreSQL ready", 0.25, **database.time_readiness(self.peers / "python", self.repeats))

    def unused(self):
        folder = self.new_folder()
        (folder / "test_one.py").write_text("def test_one():\n    assert 1\n")
        runs = [
            [timed([BIN / "pytest", *more], folder) for more in ([], ["-pno:sdd"])] for _ in range(10 * self.repeats)
        ]
        show("pytest with the plugin unused", 1.02, *zip(*runs[1:], strict=True))


def gate(*more):
    return [BIN / "sdd", "verify", "task.yaml", "--candidate=candidate", *more]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT=PYTHON")
    parser.add_argument("--only", default="example,suites,check,hash,ready,unused")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    pairs = (pair.partition("=") for pair in arguments.projects)
    projects = [(Path(project), os.path.abspath(python)) for project, _, python in pairs]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        trials = Trials(Path(folder), projects, arguments.repeats)
        print("| work | ours, s | peer, s | ratio | goal | cold ratio |\n" + "| --- " * 6 + "|")
        for name in arguments.only.split(","):
            getattr(trials, name)()


if __name__ == "__main__":
    main()
