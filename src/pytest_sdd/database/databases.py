"""The databases of one attempt: a server and a template, made once, and a fresh copy for each check."""

import itertools
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack

from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.database.database import Database
from pytest_sdd.database.server import Server
from pytest_sdd.database.sources import source_name, start_server
from pytest_sdd.database.sql import needed_to
from pytest_sdd.database.template import Setup, Template
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch


class Databases:
    """Safe to use from several threads.

    Names of databases are shared by a whole server, so two test runs that each create `test_app` would
    collide. A server therefore has one check at a time that may create databases. For a second one,
    local programs start another server if a core is idle; otherwise it waits its turn.
    """

    def __init__(
        self, *, source: str | None, setup: Setup, protected: Mapping[str, ProtectedTable], scratch: Scratch
    ) -> None:
        self._source = source
        self._setup = setup
        self._protected = protected
        self._scratch = scratch
        self._numbers = itertools.count(1)
        self._servers: list[Server] = []
        self._given: list[Database] = []
        self._first: Future[Template] | None = None
        self._without_creator: list[Template] = []
        self._idle_cores = max(os.process_cpu_count() or 1, 2)
        self._closed = False
        self._state = threading.Condition()
        self._starting = threading.Lock()
        self._setting_up = threading.Lock()

    def warm_up(self) -> None:
        """Begin to start the server and build the template, and return at once."""
        self._first_template()

    def fresh(self, *, may_create: bool) -> Database:
        """Give a new copy of the template. With `may_create`, its role may create tables and databases."""
        with ExitStack() as cleanup, needed_to("make a fresh database"):
            if may_create:
                template = self._take_turn(self._first_template().result(), cleanup)
                cleanup.callback(self._end_turn, template)
            else:
                self._occupy_core(cleanup)
                template = self._first_template().result()
            name = f"{template.server.prefix}_{next(self._numbers)}"
            database = Database(template, name, self._protected, self._scratch, cleanup, may_create=may_create)
        self._given.append(database)
        return database

    def describe(self) -> dict[str, str]:
        return dict(self._servers[0].description) if self._servers else {"source": source_name(self._source)}

    def close(self) -> None:
        with self._state:
            if self._closed:
                return
            self._closed = True
            self._state.notify_all()
        with self._starting, ExitStack() as stopping:
            for database in self._given:
                stopping.callback(database.release)
            for server in self._servers:  # These go first, which leaves the releases little to do.
                stopping.callback(server.stop)

    def _first_template(self) -> Future[Template]:
        with self._state:
            if self._first is None:
                self._first = Future()
                threading.Thread(target=self._build_first, args=[self._first], daemon=True).start()
            return self._first

    def _build_first(self, outcome: Future[Template]) -> None:
        try:
            template = self._build(self._source)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            self._end_turn(template)
            outcome.set_result(template)

    def _build(self, source: str | None) -> Template:
        with self._starting:
            self._refuse_if_closed()
            server = start_server(source, self._scratch)
            self._servers.append(server)
        with self._setting_up, needed_to("set the database up"):
            return Template(server, self._setup)

    def _take_turn(self, first: Template, cleanup: ExitStack) -> Template:
        local = first.server.source == "local"
        with self._state:
            self._state.wait_for(lambda: self._without_creator or (local and self._idle_cores > 0) or self._closed)
            self._refuse_if_closed()
            self._occupy_core(cleanup)
            if self._without_creator:
                return self._without_creator.pop()
        return self._build("local")

    def _end_turn(self, template: Template) -> None:
        with self._state:
            self._without_creator.append(template)
            self._state.notify_all()

    def _occupy_core(self, cleanup: ExitStack) -> None:
        def change(idle_cores: int) -> None:
            with self._state:
                self._idle_cores += idle_cores
                self._state.notify_all()

        change(-1)
        cleanup.callback(change, +1)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise NotRun("The attempt ended before this check had its database.")
