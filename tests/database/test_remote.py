import os
import shutil
import socket
import subprocess
import sys

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import postgres
from support.postgres import contents, migrate, run, wait_until

from pytest_sdd.database.relay import admitted, read_login
from pytest_sdd.errors import NotRun


def use_fully(source):
    """Do all that leaves something on a server, and check that a write is seen."""
    with postgres.databases(source=source) as databases:
        command = databases.fresh(may_create=True)
        run(command.url, 'CREATE DATABASE "Mine" IS_TEMPLATE true', dbname="postgres")
        database = databases.fresh(may_create=False)
        watch = database.watch()
        migrate(database, "CREATE TABLE log (id serial)")
        run(database.url, "INSERT INTO log DEFAULT VALUES", "DELETE FROM invoices WHERE id = 2")
        assert watch.finish().details[-1].strip() == "id=2"
        return databases.describe()


def test_a_server_keeps_all_that_it_held(server_url):
    run(server_url, "CREATE DATABASE sdd_orders", "CREATE ROLE sdd_clerk")
    run(server_url, "CREATE TABLE orders AS SELECT 1; GRANT ALL ON orders TO PUBLIC", dbname="sdd_orders")
    before = contents(server_url)
    assert use_fully(server_url.replace("postgresql:", "postgresql+psycopg:"))["source"] == "url"
    with postgres.databases(source=server_url) as databases:
        url = databases.fresh(may_create=True).url
        with pytest.raises(psycopg.OperationalError, match="only its own database"):
            run(url, "DELETE FROM orders", dbname="sdd_orders")
        run(url, "SELECT lo_create(1)", dbname="postgres")
    assert contents(server_url) == before
    assert run(server_url, "TABLE orders", dbname="sdd_orders") == [(1,)]
    assert run(server_url, "TABLE pg_largeobject_metadata") == []


def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_living_one(server_url):
    killed = f"""if True:
        import os
        from support import postgres
        with postgres.databases(source={server_url!r}) as databases:
            postgres.run(databases.fresh(may_create=True).url, "CREATE DATABASE test_app")
            os.kill(os.getpid(), 9)
    """
    with postgres.databases(source=server_url) as living:
        database = living.fresh(may_create=False)
        before = contents(server_url)
        subprocess.run([sys.executable, "-c", killed], env=os.environ | {"PYTHONPATH": ":".join(sys.path)}, check=False)
        assert ("test_app",) in contents(server_url)
        wait_until(lambda: len(run(server_url, "SELECT 1 FROM pg_stat_activity WHERE application_name ~ '^sdd_'")) == 1)
        use_fully(server_url)
        assert contents(server_url) == before
        assert run(database.url, "SELECT count(*) FROM invoices") == [(3,)]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is needed to make a certificate")
def test_a_hosted_server_serves_with_tls_passwords_and_no_superuser():
    with postgres.scratch_server(tls=True) as url:
        run(url, "CREATE ROLE ci LOGIN CREATEDB CREATEROLE PASSWORD 's3cr@t'")
        before = contents(url)
        assert "s3cr" not in str(use_fully(url.replace("postgres@", "ci:s3cr%40t@")))
        assert contents(url) == before


@pytest.mark.skipif(not psycopg.capabilities.has_cancel_safe(), reason="an older libpq blocks the relay's thread")
def test_a_query_is_cancelled_through_the_relay(by_url):
    url = by_url.fresh(may_create=False).url
    with psycopg.connect(url, autocommit=True) as session:
        session.pgconn.send_query(b"SELECT pg_sleep(60)")
        wait_until(lambda: run(url, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        session.cancel_safe()
        assert b"canceling statement" in session.pgconn.get_result().error_message
        session.close()


def test_a_bad_url_is_not_run_and_its_password_is_not_shown(server_url):
    run(server_url, "CREATE ROLE guest LOGIN")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, cause in [
            (f"postgresql://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/db", "that the server is running"),
            (server_url.replace("postgres@", "me:hunter2%zz@"), "valid URL"),
            (server_url.replace("postgresql://postgres@", "mysql://me:hunter2@"), "valid URL"),
            (server_url.replace("postgres@", "guest:hunter2@"), "CREATEDB and CREATEROLE"),
        ]:
            with postgres.databases(source=url) as databases, pytest.raises(NotRun, match=cause) as raised:
                databases.fresh(may_create=False)
            assert "hunter2" not in f"{raised.value} {databases.describe()}"


words = st.sampled_from([b"user", b"database", b"me", b"mine", b"judge", b"", b"\xff"])
logins = st.lists(words).map(lambda chosen: b"\0\3\0\0user\0me\0database\0mine\0" + b"\0".join([*chosen, b"\0"]))


@given(logins | st.binary())
def test_the_relay_sends_on_only_the_admitted_login(packet):
    sent = admitted(packet, lambda role, database: "mine" if (role, database) == ("me", "mine") else None)
    if sent is not None:
        login = read_login(sent)
        assert (login[b"user"], login[b"database"]) == (b"me", b"mine")
        assert sent.count(0, 4) == 2 * len(login) + 1


def test_a_container_serves_and_is_gone_afterwards():
    from docker.errors import DockerException
    from testcontainers.core.docker_client import DockerClient

    try:
        engine = DockerClient().client
        engine.ping()
    except (DockerException, OSError) as error:
        pytest.skip(f"no Docker engine answers: {error}")
    with postgres.databases(source="container") as databases:
        databases.fresh(may_create=False)
        ours = {"ancestor": databases.describe()["image"]}
        during = set(engine.containers.list(all=True, filters=ours))
    assert len(during - set(engine.containers.list(all=True, filters=ours))) == 1
    assert use_fully("container")["source"] == "container"
    engine.close()
