"""One check's database, as verifiers see it in `sdd_database`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial

lazy from sqlalchemy import Engine, NullPool, create_engine

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.database import roles
from pytest_sdd.database.layout import find_layout
from pytest_sdd.database.race import SCHEDULES, Contest, Race, Started, run_schedule
from pytest_sdd.database.server import Login
from pytest_sdd.database.sql import Connection, needed_to
from pytest_sdd.database.table_hash import READING_OPTIONS, WITHOUT_INDEXES, hash_table, snapshot
from pytest_sdd.database.template import Template
from pytest_sdd.database.watch import Watch
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch

LOCK_SECONDS = 60
"""How long the judge waits for a lock that the candidate holds."""


class Database:
    """A fresh database with two roles of its own.

    The candidate's role reads and writes data. The owner's role also alters the schema; it serves
    verifiers, hashes and migrations. Neither is a superuser, so a function that a migration leaves
    behind gains nothing by being called from the judge's session.
    """

    def __init__(
        self,
        template: Template,
        name: str,
        protected: Mapping[str, ProtectedTable],
        scratch: Scratch,
        cleanup: ExitStack,
        *,
        may_create: bool,
    ) -> None:
        self._template, self._server = template, template.server
        self._name = name
        self._protected = protected
        self._scratch = scratch
        self._may_create = may_create
        self._migrated = False
        self._candidate, self._owner = Login(name), Login(f"{name}_owner")
        self._database_owner = self._candidate.role if may_create else self._owner.role
        # Row-level security must neither hide a row from the judge nor turn the candidate's write into nothing.
        bypass = "BYPASSRLS" if self._server.superuser else ""
        rights = f"CREATEDB IN ROLE {template.owners}," if may_create else f"{bypass} IN ROLE"
        roles.create_role(self._server, self._candidate, rights, template.writers)
        roles.create_role(self._server, self._owner, bypass, f"IN ROLE {template.owners}, {name}")
        # The names that the candidate took are freed at once. This database goes with the server: a drop is slow.
        cleanup.callback(roles.drop_databases, self._server, [name], spare=name)
        cleanup.callback(roles.shut_out, self._server, [name, self._owner.role])
        self._create_from(template.name)
        self._socket_folder = cleanup.enter_context(self._server.entrance(name, name, may_create=may_create))
        self._cleanup = cleanup.pop_all()

    @property
    def url(self) -> str:
        """The candidate's DATABASE_URL."""
        return self.attachment().env["DATABASE_URL"]

    @cached_property
    def engine(self) -> Engine:
        """A SQLAlchemy engine for the owner of the tables."""
        # No pool: a migration or a race ends every session, and may change the owner's password.
        return create_engine(f"postgresql+psycopg:///{self._name}", creator=self._engine_session, poolclass=NullPool)

    def table_hash(self, name: str) -> str:
        """Hash a table's rows, and its columns' names and types, without the columns that the contract excludes."""
        exclude = self._protected.get(name, ProtectedTable()).exclude
        with needed_to(f"hash the table {name}"), self._reading_session() as session, snapshot(session):
            return hash_table(session, find_layout(session, name, exclude)).digest

    def race(
        self,
        start: Callable[[], Started],
        *,
        change: str,
        table: str,
        where: str,
        observe: Callable[[], object] = lambda: None,
    ) -> Race:
        """Try to make the candidate commit a row of `table` that matches `where` after the SQL `change` has committed.

        `start` starts the candidate, once for each schedule. The data is put back after each, so
        whatever else is to be seen of a schedule must be read by `observe`, which is called before that.
        """
        contest = Contest(change=change, table=table, where=where, role=self._candidate.role)
        saved = f"{self._name}_saved"
        outcomes = []
        with needed_to("run the race"):
            self._end_sessions()
            self._template.copy(self._name, saved, self._database_owner)
            try:
                for schedule in SCHEDULES:
                    try:
                        outcomes.append(run_schedule(schedule, contest, self._owner_session, start, observe))
                    finally:
                        self._end_sessions()
                        self._server.admin.execute(f"DROP DATABASE {self._name} WITH (FORCE)")
                        self._create_from(saved)
            finally:
                self._server.admin.execute(f"DROP DATABASE {saved}")
        return Race(tuple(outcomes))

    def attachment(self) -> Attachment:
        """Give what the candidate's process needs to reach this database."""
        return self._candidate.attachment(self._name, self._socket_folder)

    @contextmanager
    def migration(self) -> Iterator[Attachment]:
        """Lend the owner's role to the candidate's code, and then take it back."""
        self._migrated = True
        if self._may_create:  # Tests may drop or alter what the migration made, so they must own it.
            yield self.attachment()
            return
        try:
            with self._server.entrance(self._owner.role, self._name, may_create=False) as socket_folder:
                yield self._owner.attachment(self._name, socket_folder)
        finally:
            with needed_to("take the database back from the migration"):
                self._owner = Login(self._owner.role)
                self._end_sessions()
                roles.reset_role(self._server, self._owner, self._name)
        with needed_to("open the migrated tables to the candidate"), self._owner_session() as session:
            roles.grant_data(session, self._template.writers)

    def watch(self) -> Watch:
        """Hash the protected tables now, to compare them later."""
        end_candidate = partial(self._end_sessions, self._candidate.role)
        return Watch(self._protected, self._reading_session, end_candidate, self._scratch.folder("rows"))

    def alive(self) -> bool:
        """Whether the server has held up. If not, a failure says nothing about the candidate."""
        return self._server.alive()

    def release(self) -> None:
        with suppress(NotRun), needed_to("release the database"):
            self._cleanup.pop_all().close()

    def _create_from(self, source: str) -> None:
        self._template.copy(source, self._name, self._database_owner)
        self._server.admin.execute(f"GRANT CONNECT ON DATABASE {self._name} TO {self._candidate.role}")

    def _end_sessions(self, only: str | None = None) -> None:
        roles.end_sessions(self._server, [only] if only else [self._candidate.role, self._owner.role])
        roles.settle_prepared(self._server, self._name)

    def _owner_session(self, options: str = "") -> Connection:
        # Options sent at login outrank whatever a migration has set for the role or the database.
        options += f" -c lock_timeout={LOCK_SECONDS}s -c statement_timeout=0 -c role=none"
        return self._server.connect(self._name, self._owner, options=options)

    def _reading_session(self) -> Connection:
        return self._owner_session(READING_OPTIONS + (WITHOUT_INDEXES if self._migrated else ""))

    def _engine_session(self) -> Connection:
        session = self._owner_session("-c row_security=off")
        session.autocommit = False
        return session
