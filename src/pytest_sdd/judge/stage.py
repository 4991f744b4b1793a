"""What all checks of an attempt share: the sandbox and the PostgreSQL server."""

from pathlib import Path

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.candidate.launcher import Launcher
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.workspace import Workspace
from pytest_sdd.contract.model import GUARD_VERIFIER, SCOPE_VERIFIER, Check, DatabaseSettings
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import CandidateFailed, NotRun
from pytest_sdd.judge.case import Case
from pytest_sdd.judge.exits import require_success
lazy from pytest_sdd.database.database import Database
lazy from pytest_sdd.database.databases import Databases


class Stage:
    def __init__(self, case: Case, evidence_folder: Path, deadline: float | None) -> None:
        self.case, self.deadline = case, deadline
        options, contract = case.options, case.contract
        hidden = {terms.verifiers_folder for terms in (case.terms, case.trusted_terms)}
        self.launcher = Launcher(
            scratch=case.scratch,
            checkouts=case.checkouts,
            root=case.root,
            snapshot=case.snapshot,
            hidden=tuple(sorted(filter(None, hidden))),
            private=tuple(path.resolve() for path in (evidence_folder, options.verifiers) if path),
            python=options.python,
            isolation=options.isolation,
            settings=contract.sandbox,
            prepare=contract.suite.prepare,
            deadline=deadline,
        )
        self._missing_setup = [path for path in case.terms.setup_files if path not in case.terms.tree]
        self._databases = self._plan_databases(contract.database) if contract.database else None

    def workspace(self, tree: Tree) -> Workspace:
        return self.launcher.in_place(tree) if self.case.options.public else self.launcher.workspace(tree)

    def has_database_for(self, check: Check) -> bool:
        return self._databases is not None and check.database

    def will_need_database(self, check: Check) -> bool:
        return self.has_database_for(check) and not (check.uses(SCOPE_VERIFIER) or check.uses(GUARD_VERIFIER))

    def warm_up_database(self) -> None:
        if self._databases:
            self._databases.warm_up()

    def database(self, check: Check) -> Database:
        if self._databases is None or not check.database:
            raise NotRun("This check has no database.", "Give the contract a `database` section that applies to it.")
        if self._missing_setup:
            raise NotRun(f"The set-up file {self._missing_setup[0]} is not in the trusted ref.", "Commit it there.")
        return self._databases.fresh(may_create=check.command is not None)

    def environment_key(self) -> str:
        """Equal where a run of the same files would find the same world."""
        settings = self.case.contract.database
        if settings is None:
            return self.launcher.environment_key
        terms = self.case.terms
        setup = terms.tree.key if settings.setup_command else list(map(terms.tree.entries.get, terms.setup_files))
        return digest_key(self.launcher.environment_key, settings, setup, self.case.options.postgres)

    def describe(self) -> dict[str, str]:
        return self.launcher.describe() | (self._databases.describe() if self._databases else {})

    def close(self) -> None:
        self.launcher.stop_all()
        if self._databases:
            self._databases.close()

    def _plan_databases(self, settings: DatabaseSettings) -> Databases:
        terms = self.case.terms
        files = [(path, terms.tree.read(path)) for path in terms.setup_files if path in terms.tree]
        return Databases(
            source=self.case.options.postgres,
            setup=self._run_setup_command if settings.setup_command else files,
            protected=settings.protected,
            scratch=self.case.scratch,
        )

    def _run_setup_command(self, attachment: Attachment) -> None:
        """It runs on the trusted files, so its failure is not the candidate's."""
        settings = self.case.contract.database
        assert settings
        assert settings.setup_command
        try:
            with self.launcher.workspace(self.case.terms.tree) as workspace:
                done = workspace.run(settings.setup_command, attachment)
            require_success(done, "database.setup")
        except CandidateFailed as error:
            raise NotRun(f"On the trusted ref, {error.cause}", error.output.strip()[-1000:]) from error
