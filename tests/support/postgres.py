"""Real PostgreSQL for the tests: databases from each source, and a scratch server to give by URL."""

import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.database.cluster import as_server_user, create_cluster, find_programs, hand_to_server_user
from pytest_sdd.database.databases import Databases
from pytest_sdd.database.server import scratch_for_sockets
from pytest_sdd.scratch import Scratch

INVOICES = """
    CREATE TABLE invoices (id serial PRIMARY KEY, amount numeric NOT NULL, note text, synced_at timestamptz);
    INSERT INTO invoices (amount, note) VALUES (10, 'first'), (20, NULL), (30, '100%');
"""
PROTECTED = {"invoices": ProtectedTable(exclude=("synced_at",))}


@contextmanager
def databases(setup=INVOICES, source="local", protected=PROTECTED, parent=None):
    files = [("setup.sql", setup.encode())] if isinstance(setup, str) else setup
    with Scratch(parent) as scratch:
        made = Databases(source=source, setup=files, protected=protected, scratch=scratch)
        try:
            yield made
        finally:
            made.close()


def run(url, *statements, **parameters):
    """Run statements in one session, and give the rows of the last."""
    with psycopg.connect(url, autocommit=True, **parameters) as session:
        for statement in statements:
            result = session.execute(statement)
        return result.fetchall() if result.description else None


def migrate(database, *statements):
    with database.migration() as attachment:
        run(attachment.env["DATABASE_URL"], *statements)


def contents(url):
    """List the databases and roles of a server."""
    return run(url, "SELECT datname FROM pg_database UNION ALL SELECT rolname FROM pg_roles ORDER BY 1")


def server_process(url):
    """Give the id of the local server behind a candidate's URL."""
    return int(Path(url.partition("host=")[2], ".s.PGSQL.5432.lock").read_text().split()[0])


def living(*sessions):
    """Give the processes of these process sessions."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, session, *_ = stat.read_text().rpartition(")")[2].split()
            if int(session) in sessions and state != "Z":
                found.append(int(stat.parent.name))
    return found


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


@contextmanager
def scratch_server(*, tls=False):
    """Give the URL of a server on the loopback. It trusts every login, or with `tls` asks for TLS and SCRAM."""
    with Scratch() as scratch, ExitStack() as cleanup:
        programs, data = find_programs(), scratch_for_sockets(scratch, cleanup).folder("pg")
        hand_to_server_user(data)
        create_cluster(programs, data)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        settings += ["--max_prepared_transactions=4", "--shared_buffers=16MB", "--password_encryption=scram-sha-256"]
        access = "host all all 127.0.0.1/32 trust\n"
        query = ""
        if tls:
            certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt"
            subprocess.run(certify.split(), check=True, capture_output=True, **as_server_user() | {"cwd": data})
            settings.append("--ssl=on")
            access = "hostssl all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
            query = f"?sslmode=verify-ca&sslrootcert={data}/server.crt"
        (data / "pg_hba.conf").write_text(access)
        command = [programs / "postgres", "-D", data, *settings]
        server = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **as_server_user()))
        cleanup.callback(server.send_signal, signal.SIGQUIT)
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres{query}"

        def answers():
            with suppress(psycopg.OperationalError):
                return run(url, "SELECT 1")

        wait_until(answers)
        yield url
