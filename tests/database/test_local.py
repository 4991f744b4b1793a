import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from support import postgres
from support.postgres import living, run, server_process, wait_until

from pytest_sdd.database import cluster
from pytest_sdd.database.sources import try_sources
from pytest_sdd.errors import NotRun

JUDGE = """
import sys
from pytest_sdd.database.databases import Databases
from pytest_sdd.scratch import Scratch
databases = Databases(source="local", setup=[], protected={}, scratch=Scratch())
heavy = {"psycopg", "sqlalchemy", "testcontainers"}
assert not heavy & set(sys.modules)
url = databases.fresh(may_create=False).url
assert heavy & set(sys.modules) == {"psycopg"}
print(url, flush=True)
sys.stdin.read()
databases.close()
"""


def start_judge(**env):
    command = [sys.executable, "-c", JUDGE]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | env)


def test_closing_leaves_no_process_and_no_file():
    with postgres.databases() as databases:
        database = databases.fresh(may_create=False)
        server = server_process(database.url)
        session = os.getsid(server)
        databases.close()
        assert server not in living(session)
        assert not database.attachment().socket_folders[0].exists()
        with pytest.raises(NotRun):
            databases.fresh(may_create=True)
    wait_until(lambda: not living(session))


def test_nothing_stays_where_no_init_collects_the_dead_server():
    adopting = "import ctypes; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)\n" + JUDGE.replace("read()", "readline()")
    command = [sys.executable, "-c", adopting + "sys.stdin.read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as judge:
        supervisor = os.getsid(server_process(judge.stdout.readline().strip()))
        os.kill(supervisor, signal.SIGKILL)
        print(file=judge.stdin, flush=True)
        wait_until(lambda: not living(supervisor))


def test_closing_does_not_wait_for_a_watcher_that_was_killed():
    with start_judge() as judge:
        server = server_process(judge.stdout.readline().strip())
        supervisor = os.getsid(server)
        [watcher] = set(living(supervisor)) - {server, supervisor}
        os.kill(watcher, signal.SIGKILL)
        judge.communicate(timeout=30)
    assert not living(supervisor)


def test_a_second_command_gets_another_server_once_a_core_is_idle(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    with ThreadPoolExecutor() as threads, postgres.databases() as databases:
        verifier, first = databases.fresh(may_create=False), databases.fresh(may_create=True)
        second = threads.submit(databases.fresh, may_create=True)
        assert not wait([second], timeout=1).done
        verifier.release()
        assert server_process(second.result(timeout=60).url) != server_process(first.url)


def test_closing_during_the_start_is_safe():
    with postgres.databases() as databases:
        databases.warm_up()
        databases.close()
        with pytest.raises(NotRun):
            databases.fresh(may_create=False)


@pytest.mark.parametrize("victim", ["server", "session"])
def test_a_server_that_dies_gives_not_run(victim):
    with postgres.databases() as databases:
        database = databases.fresh(may_create=False)
        watch = database.watch()
        assert database.alive()
        with database.engine.connect() as db:
            backend = db.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            os.kill(server_process(database.url) if victim == "server" else backend, signal.SIGKILL)
            db.invalidate()
        wait_until(lambda: not database.alive())
        for step in (watch.finish, lambda: database.table_hash("invoices"), lambda: databases.fresh(may_create=True)):
            with pytest.raises(NotRun):
                step()
        database.release()


@pytest.mark.parametrize("name", ["private", "x" * 100, "with, space"])
def test_any_temporary_folder_serves(tmp_path, name):
    (tmp_path / name).mkdir(mode=0o700)
    with postgres.databases(parent=tmp_path / name) as databases:
        assert run(databases.fresh(may_create=False).url, "SELECT count(*) FROM invoices") == [(3,)]


def test_the_developers_pg_variables_do_not_steer_the_judge():
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        variables = {"PGHOSTADDR": "127.0.0.1", "PGPORT": str(theirs.getsockname()[1]), "PGDATABASE": "production"}
        variables |= {"PGSSLMODE": "require", "PGOPTIONS": "-c default_transaction_read_only=on", "PGUSER": "me"}
        with start_judge(**variables) as judge:
            assert judge.communicate()[0].startswith("postgresql://")
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            theirs.accept()


def test_with_no_source_the_message_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setattr(cluster, "_PACKAGED", ())
    with postgres.databases(source=None) as databases:
        with pytest.raises(NotRun, match=r"not installed\. No Docker engine.*apt-get install.*--sdd-postgres=URL"):
            databases.fresh(may_create=False)
        assert databases.describe() == {"source": "automatic"}


def test_each_source_is_tried_and_reported(server_url, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    reports = try_sources(server_url)
    assert [(each.source, each.works) for each in reports] == [("local", True), ("container", False), ("url", True)]
    assert "Start Docker" in reports[1].remedy
