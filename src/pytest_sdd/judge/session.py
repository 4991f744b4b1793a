"""The judge's own pytest session. It reads no settings and no conftest file, and collects only the contract."""

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

import pytest
from msgspec.structs import replace

from pytest_sdd.contract.model import GUARD_VERIFIER
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.judge import builtin_verifiers, fixtures, hookspecs, outcomes
from pytest_sdd.judge.attempt import Attempt
from pytest_sdd.judge.items import CheckItem, ContractFile
from pytest_sdd.judge.outcomes import Outcome
from pytest_sdd.judge.verification import verify
from pytest_sdd.judge.verifier_modules import VerifierModules
from pytest_sdd.report.progress import progress
from pytest_sdd.results import Status

# These write into the checkout, could print a verifier's secrets, or only cost time.
_UNUSED_PLUGINS = (
    *("cacheprovider", "stepwise", "doctest", "pastebin", "unittest", "faulthandler"),
    *("warnings", "unraisableexception", "threadexception", "setuponly", "setupplan"),
)
_LISTINGS = ("collectonly", "showfixtures", "show_fixtures_per_test", "markers", "help", "version")
_PYTEST_VARIABLES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")


class JudgeSession:
    """The plugin that turns a pytest session into the judge."""

    def __init__(self, attempt: Attempt) -> None:
        self.only_lists = False
        self.config: pytest.Config | None = None
        self._attempt = attempt
        self._items: dict[str, CheckItem] = {}
        self._selected: set[str] | None = None

    def run(self, arguments: Sequence[str]) -> int:
        own = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "--no-header", "--no-summary"]
        own += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        if not self._attempt.case.options.reveal:
            own.append("--capture=fd")
        before = {name: os.environ.pop(name) for name in _PYTEST_VARIABLES if name in os.environ}
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        try:
            return pytest.main([*arguments, *own], plugins=[self, fixtures, builtin_verifiers])
        finally:
            del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
            os.environ.update(before)

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        pluginmanager.add_hookspecs(hookspecs)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        self.config = config
        self.only_lists = any(config.getoption(name, False) for name in _LISTINGS)
        config.stash[builtin_verifiers.ATTEMPT] = self._attempt
        self._verifiers = VerifierModules(config.pluginmanager, self._attempt.case.contract, self._attempt.case.scratch)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        session.perform_collect([str(Path.cwd().anchor)])
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        case = self._attempt.case
        self._verifiers.load(self._attempt.verifiers)
        collector.config.hook.pytest_sdd_contract_loaded(contract=case.contract)
        path = Path(os.path.abspath(case.terms.name))
        name = os.path.relpath(path) if case.terms.path else path.name
        file = ContractFile.from_parent(collector, path=path, nodeid=name)
        file.checks = case.contract.acceptance
        self._items = {item.name: item for item in file.collect()}
        return pytest.CollectReport("", "passed", None, list(self._items.values()))

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        named = config.getoption("file_or_dir")
        wanted = {word.partition("::")[2] for word in named}
        if not wanted <= self._items.keys():
            raise pytest.UsageError(f"The contract decides what runs, not `{' '.join(named)}`. Select checks with -k.")
        if wanted:
            config.hook.pytest_deselected(items=[item for item in items if item.name not in wanted])
            items[:] = [item for item in items if item.name in wanted]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if self.only_lists:
            return
        self._selected = {item.name for item in session.items}
        try:
            self._attempt.begin(self._items[item.name].check for item in session.items)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        # Commands run in the background, so verifiers go first and overlap them. -x keeps the contract's order.
        if not session.config.getoption("maxfail"):
            session.items.sort(key=self._turn)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: CheckItem, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        with progress(item.name) if item.config.getoption("verbose") >= 0 else contextlib.nullcontext():
            timed_outcome = self._run(item, nextitem)
        self._settle(item, *timed_outcome)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        """Report every check that has no result, so that JUnit shows it too."""
        if self.only_lists or exitstatus == pytest.ExitCode.USAGE_ERROR or not self._items:
            return
        stopped = "The run was interrupted." if exitstatus == pytest.ExitCode.INTERRUPTED else "The run stopped early."
        for check in self._attempt.ledger.missing:
            deselected = self._selected is not None and check.id not in self._selected
            if deselected and self._attempt.public:
                self._attempt.left_out[check.id] = "It was deselected."
            self._settle(
                self._items[check.id], Outcome(Status.NOT_RUN, "It was deselected." if deselected else stopped)
            )

    def _turn(self, item: pytest.Item) -> int:
        check = self._items[item.name].check
        return 1 if check.command else 2 if check.uses(GUARD_VERIFIER) and not self._attempt.public else 0

    def _run(self, item: CheckItem, next_item: pytest.Item | None) -> tuple[Outcome, float, float]:
        began = time.monotonic()
        if reason := self._attempt.reason_not_to_run(item.check):
            return Outcome(Status.NOT_RUN, reason), began, began
        if item.check.command:
            return self._attempt.await_command(item.check)
        return self._verify(item, next_item), began, time.monotonic()

    def _verify(self, item: CheckItem, next_item: pytest.Item | None) -> Outcome:
        try:
            self._verifiers.require(item.check)
            outcome = verify(self._attempt, item, next_item)
        except NotRun as error:
            outcome = outcomes.of_stop(error, shown=True)
        except Exception as error:
            outcome = outcomes.of_fault(error)
        if outcome.status is Status.NOT_RUN and item.check.sealed:
            return replace(outcome, output="".join(self._verifiers.tracebacks) + outcome.output)
        return outcome

    def _settle(self, item: CheckItem, outcome: Outcome, began: float = 0.0, ended: float = 0.0) -> None:
        result = self._attempt.ledger.record(item.check, outcome, began, ended)
        item.report(result, counts=result.required and result.id not in self._attempt.left_out)
        item.config.hook.pytest_sdd_check_result(result=result)
