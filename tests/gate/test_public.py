"""Fast feedback in the working tree."""

import pytest
from support.contracts import CALCULATOR, TESTS, contract, verifier
from support.launchers import require
from support.projects import Project

OTHER = """
    import os
    def test_other():
        assert "TOKEN" not in os.environ and "DATABASE_URL" not in os.environ
        with open("ran.log", "a") as log:
            log.write("x")
"""


@pytest.fixture
def project(tmp_path):
    checks = (TESTS, "{id: lint, command: 'true'}", verifier("sealed"))
    files = {"task.yaml": contract(*checks, writes="[calculator.py, tests]"), "tests/test_other.py": OTHER}
    return Project.create(tmp_path / "repo", CALCULATOR | files | {".gitignore": "*.log\n__pycache__\n"})


def test_it_runs_in_place_without_secrets_and_never_gives_pass(project):
    outcome = project.gate("--sdd-public", env={"TOKEN": "x", "DATABASE_URL": "postgresql:///mine"})
    assert (outcome.exit, outcome.verdict) == (0, "INCONCLUSIVE"), outcome.output
    assert [name for name, status in outcome.statuses.items() if status != "PASS"] == ["sealed"]
    assert "A public run leaves it out" in outcome.output
    assert (project.path / "ran.log").read_text() == "x"


@pytest.mark.parametrize("isolation", ["namespaces", "landlock", "none"])
def test_ignored_files_of_secrets_are_out_of_sight(tmp_path, isolation):
    require(isolation)
    reads = "{id: reads, command: 'cat .env.example && ! cat .env app/.env.local | grep hunter2'}"
    files = {"task.yaml": contract(reads), ".gitignore": ".env\n*.local\n", ".env.example": "", "app/main.py": ""}
    project = Project.create(tmp_path / "repo", files)
    project.write(dict.fromkeys([".env", "app/.env.local"], "PASSWORD=hunter2"))
    outcome = project.gate("--sdd-public", f"--sdd-isolation={isolation}")
    assert outcome.exit == 0, outcome.output
    assert (project.path / ".env").read_text() == "PASSWORD=hunter2"


@pytest.mark.parametrize(
    ("change", "failing"),
    [({"stray.txt": ""}, "scope_guard"), ({"tests/test_double.py": None}, "immutable_suite_guard")],
)
def test_a_breach_or_a_finding_exits_1(project, change, failing):
    project.write(change)
    outcome = project.gate("--sdd-public")
    assert (outcome.exit, outcome.statuses[failing]) == (1, "FAIL")


def test_only_what_failed_runs_again(project):
    project.write({"calculator.py": "def double(n):\n    return 5\n"})
    first = project.gate("--sdd-public")
    assert first.exit == 1
    assert "E       assert 5 == 4" in first.output
    assert project.gate("--sdd-public", "--sdd-failed").exit == 1
    project.write({"calculator.py": "def double(n):\n    return n + n\n"})
    mended = project.gate("--sdd-public", "--sdd-failed")
    assert (mended.exit, mended.statuses["lint"]) == (0, "NOT_RUN")
    assert "tests ran only the 1 test that failed last time" in mended.output
    assert (project.path / "ran.log").read_text() == "x"
    assert "Nothing failed last time" in project.gate("--sdd-public", "--sdd-failed").output


def test_a_failing_test_is_not_lost_by_a_new_name(project):
    project.write({"tests/test_new.py": "def test_a():\n    assert 0\n\ndef test_b():\n    assert 0\n"})
    assert project.gate("--sdd-public").exit == 1
    project.replace("tests/test_new.py", "test_b", "test_c")
    assert project.gate("--sdd-public", "--sdd-failed").checks["tests"]["reason"] == "exit status 1; 1 failed"
    project.replace("tests/test_new.py", "test_a():\n    assert 0", "test_a():\n    assert 1")
    outcome = project.gate("--sdd-public", "--sdd-failed")
    assert outcome.exit == 1
    assert "test_new.py::test_c" in outcome.output and "tests ran all its tests" in outcome.output


def test_it_says_that_it_prepares_nothing(project):
    project.commit({"task.yaml": contract(TESTS, rest="suite: {prepare: touch built}")})
    assert "out of date, run: touch built" in project.gate("--sdd-public").output
    assert not (project.path / "built").exists()


def test_postgresql_is_not_started_for_commands_that_do_without(project):
    checks = ("{id: lint, command: 'true', database: false}", verifier("sealed"))
    project.commit({"task.yaml": contract(*checks, rest="database: {setup: []}")})
    outcome = project.gate("--sdd-public")
    assert outcome.exit == 0
    assert "postgres" not in str(outcome.evidence["verification"]["environment"]).lower()


def test_a_command_may_set_pythonpath_in_a_project_below_the_top(tmp_path):
    check = "{id: tests, command: PYTHONPATH=. pytest tests, must_pass: ['tests/test_double.py::test_double']}"
    files = {f"service/{name}": text for name, text in (CALCULATOR | {"task.yaml": contract(check)}).items()}
    outcome = Project.create(tmp_path / "repo", files).gate("--sdd-public", cwd="service")
    assert (outcome.exit, outcome.checks["tests"]["reason"]) == (0, "1 passed")
