"""The guard through the real command."""

import json

import pytest
from support.guard_parcels import COMMAND, FILES, FIX, RATES, TEST_RATES
from support.projects import Project

GUARD = "immutable_suite_guard"
CONTRACT = f"""\
    specification: {{id: SPEC, owner: team, snapshot: "git:main"}}
    task:
      {{task_id: TASK, contract_version: v1, allowed_writes: ["**"], commit_authority: team,
       forbidden_actions: [delete_or_weaken_tests]}}
    acceptance:
      - {{id: tests, command: {COMMAND}}}
"""


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project", FILES | {"task.yaml": CONTRACT})


def test_a_fix_passes_and_lists_what_the_snapshot_skips(project):
    project.replace(RATES, *FIX)
    done = project.verify()
    assert done.verdict == "PASS", done.output
    assert "TestQuote::test_printer" in done.output
    [command] = json.loads((done.folder / "manifest.json").read_bytes())["commands"]
    assert "parcels/rates.py::parcels.rates.quote" in command["tests"]


def test_a_changed_test_needs_approval(project):
    project.replace(TEST_RATES, "(501, 1000)", "(501, 500)")
    blocked = project.verify()
    assert blocked.statuses == {"tests": "PASS", "scope_guard": "PASS", GUARD: "FAIL"}
    assert "old test fails on this change" in blocked.output
    approved = project.verify(f"--approved={blocked.checks[GUARD]['approval_digest']}", "--approved-by=maintainer")
    assert approved.verdict == "PASS", approved.output
