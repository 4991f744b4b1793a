"""What the judge needs of a PostgreSQL server, wherever it came from."""

import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from msgspec import Struct, field
lazy import psycopg
lazy from psycopg.conninfo import make_conninfo

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.database.sql import Connection, scalar
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch

SOCKET_NAME = ".s.PGSQL.5432"
OLDEST_VERSION = 13
START_SECONDS = 60

# A socket's path has at most 107 bytes, and it must read the same in a URL and in PostgreSQL's lists.
_FIT_FOR_SOCKETS = re.compile(r"[\w./-]{1,70}", re.ASCII)


class Login(Struct, frozen=True):
    role: str
    password: str = field(default_factory=lambda: secrets.token_hex(16))

    def attachment(self, database: str, socket_folder: Path) -> Attachment:
        url = f"postgresql://{self.role}:{self.password}@/{database}?host={socket_folder}"
        return Attachment(env={"DATABASE_URL": url}, socket_folders=(socket_folder,))


class Server(ABC):
    """A running server, and the judge's one administrative session on it.

    That session never enters a database in which the candidate's code could have left a function.
    """

    source: str
    disposable: bool
    """Whether the whole server goes when it is stopped."""

    def __init__(self, parameters: Mapping[str, str], cleanup: ExitStack) -> None:
        self.prefix = f"sdd_{secrets.token_hex(6)}"
        """Starts the name of each role and database of this run."""
        self._parameters = dict(parameters)
        self.admin = cleanup.enter_context(self.connect(application_name=self.prefix))
        self.version = self.admin.info.server_version // 10_000
        if self.version < OLDEST_VERSION:
            raise NotRun(f"PostgreSQL {self.version} is too old.", f"Use version {OLDEST_VERSION} or later.")
        self.superuser = scalar(self.admin, "SHOW is_superuser") == "on"
        self.description = {"source": self.source, "version": scalar(self.admin, "SHOW server_version")}
        self._cleanup = cleanup

    def parameters(self, database: str | None = None, login: Login | None = None) -> dict[str, str]:
        """Give libpq's parameters for a session of the judge, by default the administrative one."""
        chosen = self._parameters | {"client_encoding": "UTF8"}
        if database:
            chosen["dbname"] = database
        if login:
            chosen |= {"user": login.role, "password": login.password}
        return chosen

    def connect(self, database: str | None = None, login: Login | None = None, **extra: str) -> Connection:
        return connect(self.parameters(database, login) | extra)

    def alive(self) -> bool:
        """Whether the server has served without a break. A restart ends the administrative session too."""
        try:
            self.admin.execute("SELECT")
        except psycopg.Error:
            return False
        return True

    def stored_password(self, password: str) -> str:
        """Give the form in which a password is sent to CREATE ROLE."""
        return password

    @abstractmethod
    def entrance(self, role: str, database: str, *, may_create: bool) -> AbstractContextManager[Path]:
        """Give a folder with a socket through which `role` reaches `database`, and any that it may create."""

    def stop(self) -> None:
        self._cleanup.close()


def connect(parameters: Mapping[str, str]) -> Connection:
    return psycopg.connect(make_conninfo("", **parameters), autocommit=True, prepare_threshold=None)


def own_server_parameters(host: str, port: int, login: Login) -> dict[str, str]:
    """Name every parameter by which the developer's PG* variables could send the judge elsewhere."""
    return {
        "host": host,
        "hostaddr": "",
        "port": str(port),
        "dbname": "postgres",
        "user": login.role,
        "password": login.password,
        "options": "",
        "sslmode": "disable",
        "gssencmode": "disable",
        "channel_binding": "disable",
        "target_session_attrs": "any",
        "connect_timeout": "30",
    }


def scratch_for_sockets(scratch: Scratch, cleanup: ExitStack) -> Scratch:
    """Give `scratch`, or one under /tmp if its path does not suit a socket or shuts the server's user out."""
    shut = os.geteuid() == 0 and any(not folder.stat().st_mode & 0o001 for folder in scratch.path.parents)
    if _FIT_FOR_SOCKETS.fullmatch(str(scratch.path)) and not shut:
        return scratch
    other = cleanup.enter_context(Scratch(Path("/tmp")))
    other.clear_abandoned()
    return other
