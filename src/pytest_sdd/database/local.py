"""A server run from this machine's PostgreSQL programs, which cannot outlive the judge."""

import base64
import hashlib
import hmac
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy import psycopg

from pytest_sdd.database.cluster import FIRST_ROLE, as_server_user, create_cluster, find_programs, hand_to_server_user
from pytest_sdd.database.server import START_SECONDS, Login, Server, connect, own_server_parameters, scratch_for_sockets
from pytest_sdd.database.sql import Connection, literal
from pytest_sdd.errors import NotRun
from pytest_sdd.files import remove_tree
from pytest_sdd.scratch import Scratch

FULL_DISK_BYTES = 4 << 20

_JUDGE = "sdd_judge"
_CREATORS = "sdd_creators"

# The first role is shut before anyone else can reach the socket, so the cached cluster holds no password.
# `samerole` admits a role only to the database that bears its name.
_ACCESS = f"""\
local all {FIRST_ROLE} trust
local all {_JUDGE},+{_CREATORS} password
local samerole all password
"""

_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    "autovacuum": "off",
    "jit": "off",
    "shared_buffers": "16MB",
    "max_connections": "200",
    "dynamic_shared_memory_type": "mmap",  # Inside the data folder, so that a killed server leaves none behind.
    "restart_after_crash": "off",
}

# The shell's input is a pipe that only the judge holds, so it closes however the judge ends. Unlike a
# parent-death signal, this depends neither on the thread that started the server nor on Linux.
# A server that is just starting ignores the signal, so it is repeated; but not for ever, since a zombie takes it too.
_SUPERVISOR = """
trap '' QUIT
exec 3<&0
"$@" 3<&- & server=$!
{ read -r _ <&3; for _ in $(seq 100); do kill -QUIT $server && sleep 0.02 || break; done; } &
wait $server
kill $!
"""


class LocalServer(Server):
    source = "local"
    disposable = True

    def __init__(self, scratch: Scratch, cleanup: ExitStack) -> None:
        programs = find_programs()
        scratch = scratch_for_sockets(scratch, cleanup)
        self._data, self._sockets = scratch.folder("pg"), scratch.folder("pg")
        for folder in (self._data, self._sockets):
            cleanup.callback(remove_tree, folder)
            hand_to_server_user(folder)
        create_cluster(programs, self._data)
        (self._data / "pg_hba.conf").write_text(_ACCESS)
        process = cleanup.enter_context(self._start(programs))
        cleanup.callback(_quit, process)
        judge = Login(_JUDGE)
        with self._first_session(process) as session:
            session.execute(
                f"CREATE ROLE {_JUDGE} SUPERUSER LOGIN PASSWORD {literal(self.stored_password(judge.password))};"
                f"CREATE ROLE {_CREATORS}; ALTER ROLE {FIRST_ROLE} NOLOGIN"
            )
        self._sockets.chmod(0o755)
        super().__init__(own_server_parameters(str(self._sockets), 5432, judge), cleanup)

    def _start(self, programs: Path) -> subprocess.Popen[bytes]:
        settings = _SETTINGS | {"unix_socket_directories": str(self._sockets)}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with (self._data / "log").open("wb") as log:
            return subprocess.Popen(
                ["sh", "-c", _SUPERVISOR, "sh", str(programs / "postgres"), "-D", str(self._data), *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **as_server_user(),
            )

    def _first_session(self, process: subprocess.Popen[bytes]) -> Connection:
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return connect(own_server_parameters(str(self._sockets), 5432, Login(FIRST_ROLE)))
            time.sleep(0.003)
        log = (self._data / "log").read_text(errors="replace").splitlines()
        said = next((line for line in log if re.search("PANIC|FATAL(?!.*starting up)", line)), " ".join(log[-1:]))
        raise NotRun(f"PostgreSQL did not start: {said or 'it gave no reason'}.")

    def alive(self) -> bool:
        # With a full disk the server answers, but fails the candidate's honest writes.
        return super().alive() and shutil.disk_usage(self._data).free > FULL_DISK_BYTES

    def stored_password(self, password: str) -> str:
        """Give a SCRAM secret of one round. The usual 4096 slow each login, and add nothing to 128 random bits."""
        salt = os.urandom(16)
        salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
        stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
        server_key = hmac.digest(salted, b"Server Key", "sha256")
        return (b"SCRAM-SHA-256$1:%b$%b:%b" % tuple(map(base64.b64encode, (salt, stored_key, server_key)))).decode()

    @contextmanager
    def entrance(self, role: str, database: str, *, may_create: bool) -> Iterator[Path]:
        if may_create:
            self.admin.execute(f"GRANT {_CREATORS} TO {role}")
        yield self._sockets


def _quit(supervisor: subprocess.Popen[bytes]) -> None:
    """Stop the server from here too, since the shell that watches the pipe may have been killed."""
    if supervisor.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(supervisor.pid, signal.SIGQUIT)
