"""Making, stopping and removing the roles of a run. Their names are our own, and need no quoting."""

import time
from collections.abc import Sequence

from pytest_sdd.database.server import Login, Server
from pytest_sdd.database.sql import Connection, column, identifier, literal
from pytest_sdd.errors import NotRun

END_SESSIONS_SECONDS = 30

_SCHEMAS = r"""
SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname NOT LIKE 'pg\_%' AND nspname <> 'information_schema'
"""


def create_role(server: Server, login: Login, *attributes: str) -> None:
    # A judge that is no superuser must be a member of a role to end its sessions or give it a database.
    judge = "" if server.superuser else "ROLE CURRENT_USER"
    password = literal(server.stored_password(login.password))
    server.admin.execute(f"CREATE ROLE {login.role} LOGIN PASSWORD {password} {' '.join(attributes)} {judge}")


def reset_role(server: Server, login: Login, database: str) -> None:
    """Take back a role that the candidate's code has used: it may have changed its password and settings."""
    server.admin.execute(
        f"ALTER ROLE {login.role} PASSWORD {literal(server.stored_password(login.password))};"
        f"ALTER ROLE {login.role} RESET ALL; ALTER ROLE {login.role} IN DATABASE {database} RESET ALL"
    )


def grant_data(session: Connection, role: str) -> None:
    """Let a role read and write all that the session's database holds, and alter none of it."""
    session.execute("SET search_path = pg_catalog, pg_temp")
    if schemas := ", ".join(map(identifier, column(session, _SCHEMAS))):
        session.execute(
            f"REVOKE CREATE ON SCHEMA {schemas} FROM PUBLIC; GRANT CREATE ON SCHEMA {schemas} TO CURRENT_USER;"
            f"GRANT USAGE ON SCHEMA {schemas} TO {role};"
            f"GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON ALL TABLES IN SCHEMA {schemas} TO {role};"
            f"GRANT ALL ON ALL SEQUENCES IN SCHEMA {schemas} TO {role};"
            f"GRANT EXECUTE ON ALL ROUTINES IN SCHEMA {schemas} TO {role}"
        )


def end_sessions(server: Server, roles: Sequence[str]) -> None:
    """Return once these roles have no session, hold no lock, and have no write still to come."""
    ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = ANY(%s)"
    deadline = time.monotonic() + END_SESSIONS_SECONDS
    while column(server.admin, ending, list(roles)):
        if time.monotonic() > deadline:
            raise NotRun(f"The candidate's database sessions did not end within {END_SESSIONS_SECONDS} s.")
        time.sleep(0.001)


def settle_prepared(server: Server, database: str) -> None:
    """Commit the prepared transactions. They outlive their sessions, so each is a write that waits to appear."""
    prepared = server.admin.execute("SELECT gid, owner FROM pg_prepared_xacts WHERE database = %s", [database])
    for name, owner in prepared.fetchall():
        with server.connect(database) as session:
            session.execute(f"SET ROLE {identifier(owner)}")
            session.execute(f"COMMIT PREPARED {literal(name)}")


def shut_out(server: Server, roles: Sequence[str]) -> None:
    server.admin.execute(";".join(f"ALTER ROLE {role} NOLOGIN" for role in roles))
    end_sessions(server, roles)


def drop_databases(server: Server, owners: Sequence[str], spare: str = "") -> None:
    owned = "SELECT datname, datistemplate FROM pg_database WHERE pg_get_userbyid(datdba) = ANY(%s) AND datname <> %s"
    for name, is_template in server.admin.execute(owned, [list(owners), spare]).fetchall():
        settle_prepared(server, name)
        if is_template:
            server.admin.execute(f"ALTER DATABASE {identifier(name)} IS_TEMPLATE false")
        server.admin.execute(f"DROP DATABASE {identifier(name)} WITH (FORCE)")
