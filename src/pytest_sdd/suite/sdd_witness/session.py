"""The hooks through which the witness follows one pytest process, and the stream that it writes."""

from __future__ import annotations

import base64
import json
import os
import socket
import sys
from collections.abc import Generator
from os import getpid
from pathlib import Path
from typing import Any

import pytest

from .attempt import Attempt, message_of
from .equality import Probe
from .importing import Importer
from .integrity import Integrity
from .marking import MARK
from .plan import PLAN_VARIABLE, PLUGIN, SOCKET_FILE, Plan, printable
from .progress import PROGRESS
from .selection import Selection

MAX_COMPILED_BYTES = 24 * 1024 * 1024
"""What a survey hands on. Later runs compile the rest themselves."""

_PARENT_VARIABLE = "SDD_WITNESS_SESSION"
_VARIABLES = (PLAN_VARIABLE, _PARENT_VARIABLE, "PYTEST_PLUGINS")


class Witness:
    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._config, self._plan = config, plan
        self._encode = json.JSONEncoder(separators=(",", ":")).encode
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(None)
        self._socket.connect(os.path.join(plan.folder, SOCKET_FILE))
        self._session = os.environ.get(_PARENT_VARIABLE) or os.urandom(8).hex()
        self._send("start", session=self._session, worker=_PARENT_VARIABLE in os.environ)
        self._variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        self._hide()
        Probe.is_source = staticmethod(plan.is_source)
        self._integrity = Integrity(plan)
        self._importer = Importer(plan, self._integrity)
        self._importer.lead()
        self._selection = Selection(plan)
        self._attempt = Attempt(plan)
        self._reported: set[tuple[str, str]] = set()
        self._status: int | None = None
        self._process = getpid()
        self._leads = os.environ.get("PYTEST_XDIST_WORKER", "gw0") == "gw0"
        config.add_cleanup(self._end)

    def _send(self, kind: str, **fields: Any) -> None:
        self._socket.sendall(self._encode({"type": kind, **fields}).encode() + b"\n")

    def _hide(self) -> None:
        """Take the witness out of the environment, so that a pytest which a test starts is not heard."""
        for name in _VARIABLES:
            os.environ.pop(name, None)
        others = [name for name in self._variables.get("PYTEST_PLUGINS", "").split(",") if name and name != PLUGIN]
        if others:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)

    def _end(self) -> None:
        self._importer.leave()
        os.environ.pop(_PARENT_VARIABLE, None)
        os.environ.update(self._variables)
        with self._socket:
            self._send("end", status=self._status)

    def _tampered(self, found: dict[str, str]) -> None:
        for change in found.items():
            if change not in self._reported:
                self._reported.add(change)
                self._send("patched", name=printable(change[0]), origin=change[1])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ.update({**self._variables, _PARENT_VARIABLE: self._session})

    def pytest_plugin_registered(self, plugin: object) -> None:
        filename = getattr(plugin, "__file__", None) if type(plugin) is type(sys) else None
        if filename and os.path.basename(filename) == "conftest.py" and self._plan.is_source(filename):
            if self._plan.knows_suite:
                self._tampered({"the suite's conftest files": f"{self._plan.path(filename)}:1"})
            self._importer.add(filename)
        origin = self._integrity.intruder(sys._getframe(1))
        if origin:
            self._tampered({"pytest's plugins": origin})

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        plugins = config.pluginmanager.list_plugin_distinfo()
        names = (getattr(plugin, "__name__", type(plugin).__module__).partition(".")[0] for plugin, _ in plugins)
        self._integrity.plugin_packages = {spelling for name in names for spelling in (name, f"{name}.py")}
        if self._plan.persevere:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return self._selection.ignores(collection_path) or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path) -> None:
        if module_path.name != "__init__.py":
            self._importer.add(str(module_path))
        self._importer.lead()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        made = yield
        report = None if made.excinfo else made.get_result()
        if report is not None and report.outcome == "passed":
            self._selection.found(report.result)
        elif report is not None:
            node = self._selection.id_of(collector)
            skipped = report.outcome == "skipped"
            origin = f"{self._plan.path(report.longrepr[0])}:{report.longrepr[1]}" if skipped else ""
            self._send("uncollected", node=node, skipped=skipped, message=message_of(report), origin=origin)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._send("collected", **self._selection.settle(session.items))
        self._tampered(self._integrity.check(thorough=True))
        room = MAX_COMPILED_BYTES if self._plan.survey and self._leads else 0
        for key, code in self._importer.compiled.items():
            room -= len(code)
            if room > 0:
                self._send("compiled", key=key, code=base64.b64encode(code).decode())
        self._importer.compiled.clear()

    def pytest_runtest_logstart(self) -> None:
        self._attempt = Attempt(self._plan)
        PROGRESS.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        if call.when == "setup":
            self._attempt = Attempt(self._plan)  # A plugin may be running the test again.
        # pytest replaces a SkipTest as it makes the report, and only then hands over what a TestCase raised.
        raised = call.excinfo
        made = yield
        raised = raised or call.excinfo
        if raised is not None:
            self._attempt.saw_exception(raised)
        if getpid() != self._process and not made.excinfo:
            # Under pytest-forked, only the report comes back from the process that ran the test.
            made.get_result().sdd_marks = (list(PROGRESS.marks), Probe.take_liars())

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._attempt.saw_report(report)
        if hasattr(report, "sdd_marks"):
            PROGRESS.marks.update(report.sdd_marks[0])
            self._attempt.liars.update(report.sdd_marks[1])

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        attempt, liars = self._attempt, {**self._attempt.liars, **Probe.take_liars()}
        # The controller of pytest-xdist collects nothing. Its workers speak for themselves.
        if nodeid not in self._selection.tests or attempt.rerun:
            return
        test, item = self._selection.tests[nodeid]
        fields = attempt.fields
        if attempt.outcome in ("passed", "xpassed"):
            random = item.get_closest_marker("hypothesis") is not None
            fields.update(PROGRESS.account(getattr(item, "originalname", ""), random=random))
            if PROGRESS.failures:
                fields["swallowed"] = PROGRESS.swallowed(self._plan)
        if isinstance(item, pytest.Function) and MARK not in getattr(item.module, "__dict__", (MARK,)):
            fields["bypassed"] = True  # Something else loaded its module, so nobody knows what code ran.
        if self._plan.trace:
            fields.update(PROGRESS.trace())
        if liars:
            fields["liars"] = {printable(name): self._place(place) for name, place in liars.items()}
        self._send("result", test=test, outcome=attempt.outcome, **fields)
        self._tampered(self._integrity.check(thorough=False))

    def _place(self, place: str) -> str:
        filename, _, line = place.rpartition(":")
        return f"{self._plan.path(filename)}:{line}" if self._plan.is_source(filename) else ""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._tampered(self._integrity.check(thorough=True))
        self._status = int(session.exitstatus)
        emptied = self._status == pytest.ExitCode.NO_TESTS_COLLECTED and (self._selection.narrowed or self._plan.shard)
        # Later steps of the command, which may start pytest again, must still run.
        if (self._plan.persevere or emptied) and not hasattr(self._config, "workerinput"):
            session.exitstatus = pytest.ExitCode.OK
