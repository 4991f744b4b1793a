"""The database that the trusted set-up fills once, and that each check gets a copy of."""

from collections.abc import Callable, Sequence

lazy import psycopg

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.database.roles import create_role, end_sessions, grant_data
from pytest_sdd.database.server import Login, Server
from pytest_sdd.database.sql import column
from pytest_sdd.errors import NotRun

type Setup = Sequence[tuple[str, bytes]] | Callable[[Attachment], None]

# A dump says `OWNER TO postgres`, which would keep a migration from its own tables.
_OWNED_BY_OTHERS = """
SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm') AND nspname NOT IN ('pg_catalog', 'information_schema')
  AND pg_get_userbyid(relowner) <> current_user
"""


class Template:
    """Its objects belong to two groups, so that a check's roles get their rights by joining one."""

    def __init__(self, server: Server, setup: Setup) -> None:
        self.server = server
        self.name = self.owners = f"{server.prefix}_setup"
        self.writers = f"{server.prefix}_writers"
        builder = Login(self.owners)
        # The set-up is trusted, and most extensions take a superuser to create.
        create_role(server, builder, "SUPERUSER" if server.superuser else "")
        server.admin.execute(f"CREATE ROLE {self.writers}")
        self.copy("template0", self.name, self.owners)
        if callable(setup):
            with server.entrance(builder.role, self.name, may_create=False) as socket_folder:
                setup(builder.attachment(self.name, socket_folder))
        else:
            for name, content in setup:
                self._run_file(builder, name, content)
        with server.connect(self.name, builder) as session:
            grant_data(session, self.writers)
            for table in column(session, _OWNED_BY_OTHERS):
                session.execute(f"ALTER TABLE {table} OWNER TO {self.owners}")
        server.admin.execute(
            f"ALTER ROLE {self.owners} NOLOGIN {'NOSUPERUSER' if server.superuser else ''};"
            f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS false;"
            f"ALTER DATABASE {self.name} OWNER TO {self._keeper()}"
        )
        end_sessions(server, [self.owners])

    def _keeper(self) -> str:
        """Make the template's last owner: a role that no check's role is a member of."""
        keeper = Login(f"{self.server.prefix}_keeper")
        create_role(self.server, keeper)
        return keeper.role

    def copy(self, source: str, target: str, owner: str) -> None:
        """Copy a database that has no session. Only the new owner may enter the copy."""
        # Copying files is the quicker way unless the checkpoints that it forces reach a disk.
        strategy = "STRATEGY file_copy" if self.server.disposable and self.server.version >= 15 else ""
        # A new database is open to every role, so it stays shut until that is revoked.
        admin = self.server.admin
        admin.execute(f"CREATE DATABASE {target} TEMPLATE {source} OWNER {owner} ALLOW_CONNECTIONS false {strategy}")
        admin.execute(
            f"REVOKE CONNECT ON DATABASE {target} FROM PUBLIC; ALTER DATABASE {target} ALLOW_CONNECTIONS true"
        )

    def _run_file(self, builder: Login, name: str, content: bytes) -> None:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise NotRun(f"The set-up file {name} is not UTF-8.", "Save it as UTF-8.") from error
        if "\0" in text:  # The driver would send only what stands before it.
            raise NotRun(f"The set-up file {name} holds a NUL byte.", "Save it as UTF-8.")
        # A session for each file, so that none depends on the settings that another left.
        with self.server.connect(self.name, builder) as session:
            try:
                session.execute(text)
            except psycopg.Error as error:
                session.close()
                position = error.diag.statement_position
                line = f":{text.count(chr(10), 0, int(position) - 1) + 1}" if position else ""
                raise NotRun(
                    f"The set-up file {name}{line} failed: {error.diag.message_primary or error}.",
                    "Correct it in the trusted ref. A file with psql's own commands or COPY data needs "
                    '`setup: psql "$DATABASE_URL" -v ON_ERROR_STOP=1 -f FILE`.',
                ) from error
            if session.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                raise NotRun(f"The set-up file {name} leaves a transaction open.", "End it with COMMIT.")
