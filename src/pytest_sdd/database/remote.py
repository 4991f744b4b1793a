"""Servers that the judge does not run itself: a container, or one given by URL."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy import psycopg
lazy from psycopg.conninfo import conninfo_to_dict

from pytest_sdd.database.relay import Upstream, relay
from pytest_sdd.database.roles import drop_databases, shut_out
from pytest_sdd.database.server import SOCKET_NAME, Server, scratch_for_sockets
from pytest_sdd.database.sql import Connection, column, needed_to, scalar
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch

_MAINTENANCE_DATABASES = ("postgres", "template1")

_ROLES_BY_RUN = """
SELECT run, array_agg(rolname::text) FROM pg_roles, substring(rolname, '^(sdd_[0-9a-f]{12})_') run
WHERE run IS NOT NULL GROUP BY run
"""


class RemoteServer(Server):
    """A server that the candidate reaches through a relay."""

    def __init__(self, parameters: Mapping[str, str], scratch: Scratch, cleanup: ExitStack) -> None:
        self._scratch = scratch_for_sockets(scratch, cleanup)
        super().__init__(parameters, cleanup)
        self._upstream = _upstream_of(self.admin)

    @contextmanager
    def entrance(self, role: str, database: str, *, may_create: bool) -> Iterator[Path]:
        def admit(asked_role: str, asked_database: str) -> str | None:
            if asked_role != role:
                return None
            if asked_database == database:
                return database
            with suppress(NotRun), needed_to("look a database up"):
                return self._created_by(role, asked_database) if may_create else None
            return None

        folder = self._scratch.folder("pg")
        with relay(folder / SOCKET_NAME, self._upstream, admit):
            yield folder

    def _created_by(self, role: str, database: str) -> str | None:
        owner = "SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = %s"
        if database in _MAINTENANCE_DATABASES:
            # Test runners log in there to create their database. They get an empty one in its place.
            database = f"{role}_maintenance"
            if not scalar(self.admin, owner, database):
                self.admin.execute(f"CREATE DATABASE {database} TEMPLATE template0 OWNER {role}")
        # The server's own refusal of a missing database is how some tools learn that they must create it.
        return database if scalar(self.admin, owner, database) in (role, None) else None


class UrlServer(RemoteServer):
    """A scratch server. It is left with all that it held, less what killed runs left on it."""

    source = "url"
    disposable = False

    def __init__(self, url: str, scratch: Scratch, cleanup: ExitStack) -> None:
        with needed_to("use the server of --sdd-postgres", "Check the URL, and that the server is running."):
            super().__init__({"connect_timeout": "10"} | _parse(url), scratch, cleanup)
        able = "SELECT rolsuper OR rolcreatedb AND rolcreaterole FROM pg_roles WHERE rolname = current_user"
        if not scalar(self.admin, able):
            raise NotRun(
                "The role in --sdd-postgres may not create roles and databases.", "Give it CREATEDB and CREATEROLE."
            )
        self._remove_runs(own=False)
        cleanup.callback(self._remove_runs, own=True)

    def _remove_runs(self, *, own: bool) -> None:
        """Drop the roles and databases of this run, or of runs whose administrative session has gone."""
        with suppress(psycopg.Error):
            runs = self.admin.execute(_ROLES_BY_RUN).fetchall()
            living = column(self.admin, "SELECT application_name FROM pg_stat_activity")
            for run, roles in runs:
                if run == self.prefix if own else run not in living:
                    # What cannot be dropped now, because another run is dropping it, is no fault of this one.
                    with suppress(psycopg.Error, NotRun):
                        shut_out(self, roles)
                        drop_databases(self, roles)
                        self.admin.execute(f"DROP ROLE {', '.join(roles)}")


def _parse(url: str) -> dict[str, str]:
    # The parser's own message would repeat the password.
    with suppress(psycopg.ProgrammingError):
        if scheme := re.match(r"postgres(ql)?(\+\w+)?://", url):
            return {name: str(value) for name, value in conninfo_to_dict(f"postgresql://{url[scheme.end() :]}").items()}
    raise NotRun(
        "--sdd-postgres is not `local`, `container` or a valid URL.",
        "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.",
    )


def _upstream_of(session: Connection) -> Upstream:
    """Describe the way by which a session reached its server, so that the relay is no less careful."""
    host, port = session.info.host, session.info.port
    if host.startswith("/"):
        return Upstream(f"{host}/.s.PGSQL.{port}")
    address = (session.info.hostaddr or host, port)
    if not session.pgconn.ssl_in_use:
        return Upstream(address)
    settings = session.info.get_parameters()
    mode = settings.get("sslmode", "prefer")
    authority = Path(settings.get("sslrootcert", "~/.postgresql/root.crt")).expanduser()
    tls = ssl.create_default_context(cafile=authority if authority.is_file() else None)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # libpq has accepted this certificate without it.
    tls.check_hostname = mode == "verify-full"
    if not mode.startswith("verify") and not authority.is_file():
        tls.verify_mode = ssl.CERT_NONE
    if "sslcert" in settings:
        tls.load_cert_chain(settings["sslcert"], settings.get("sslkey"))
    return Upstream(address, tls, host)
