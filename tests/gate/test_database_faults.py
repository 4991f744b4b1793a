"""A fault of the server, the judge or the cache gives the right verdict or none."""

import os
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import postgres
from support.postgres import living, server_process, wait_until
from support.projects import BIN, Project

from pytest_sdd.cache import cache_folder

CONTRACT = """
specification: {id: SPEC-1, owner: billing, snapshot: "git:main"}
task: {task_id: TASK-1, contract_version: v1, allowed_writes: [job.sh], commit_authority: billing}
acceptance:
  - {id: integrity, verifier: table-hash-compare, expect: before_hash == after_hash}
database: {setup: [setup.sql], exercise: sh job.sh, protected: {invoices: {}}}
"""

# It stays in the database until the server goes, and then crashes.
WAITS = (
    """python -c 'import os, psycopg; psycopg.connect(os.environ["DATABASE_URL"]).execute("SELECT pg_sleep(200)")'"""
)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project", {"task.yaml": CONTRACT, "setup.sql": postgres.INVOICES, "job.sh": ""})


@pytest.fixture
def temporary():
    """A TMPDIR in which the server's user can work, so that all the files of a run are found there."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o711)
        yield Path(folder)


def busy_server(temporary):
    """Wait until the candidate is in its query, and give the server's id with those of its children."""

    def find():
        for lock in temporary.glob("*/*/.s.PGSQL.5432.lock"):
            server = server_process(f"host={lock.parent}")
            children = Path(f"/proc/{server}/task/{server}/children").read_text().split()
            if any(b"_1 [local] SELECT" in title and b"_owner" not in title for title in map(title_of, children)):
                return [server, *map(int, children)]
        return None

    wait_until(find, seconds=120)
    return find()


def title_of(process):
    try:
        return Path(f"/proc/{process}/cmdline").read_bytes()
    except OSError:
        return b""


def test_a_missing_database_is_not_run(project, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me@127.0.0.1:{closed.getsockname()[1]}/db"
        outcome = project.gate(f"--sdd-postgres={url}", f"--junitxml={tmp_path}/junit.xml")
    assert (outcome.exit, outcome.verdict, outcome.statuses["integrity"]) == (1, "INCONCLUSIVE", "NOT_RUN")
    assert "<error" in (tmp_path / "junit.xml").read_text()


def test_a_server_that_dies_is_not_the_candidates_failure(project, temporary):
    project.write({"job.sh": WAITS})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(project.gate, env={"TMPDIR": str(temporary)})
        os.kill(busy_server(temporary)[0], signal.SIGKILL)
        outcome = running.result()
    assert (outcome.exit, outcome.verdict, outcome.statuses["integrity"]) == (1, "INCONCLUSIVE", "NOT_RUN")
    assert list(temporary.glob("sdd-*")) == []


def test_a_killed_judge_leaves_no_server_and_the_next_run_clears_its_files(project, temporary):
    project.write({"job.sh": WAITS})
    env = {"TMPDIR": str(temporary)}
    command = [BIN / "pytest", "--sdd-contract=task.yaml"]
    with subprocess.Popen(command, cwd=project.path, env=os.environ | env, stdout=subprocess.DEVNULL) as judge:
        try:
            sessions = set(map(os.getsid, busy_server(temporary)))
        finally:
            judge.kill()
    wait_until(lambda: not living(*sessions))
    assert list(temporary.glob("sdd-*"))
    project.write({"job.sh": "true"})
    assert project.gate(env=env).verdict == "PASS"
    assert list(temporary.glob("sdd-*")) == []


def test_eight_runs_at_once_on_a_damaged_cache_pass(project, tmp_path):
    with postgres.databases() as databases:
        databases.fresh(may_create=False)
    [entry] = (cache_folder() / "postgres").iterdir()
    whole = entry.read_bytes()
    damaged = tmp_path / "cache" / entry.relative_to(cache_folder().parent)
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(whole[:100_000].ljust(len(whole), b"\0"))
    project.write({"job.sh": "true"})

    def gate(number):
        folder = tmp_path / f"evidence-{number}"
        options = ("--sdd-contract=task.yaml", f"--sdd-evidence={folder}", "--sdd-postgres=local")
        return project.run("pytest", *options, env={"SDD_CACHE_DIR": str(tmp_path / "cache")}, folder=folder).verdict

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(gate, range(8))) == ["PASS"] * 8
    assert damaged.read_bytes()[100_000:].strip(b"\0")
