"""Statuses, verdicts, exit codes and evidence, through the real command."""

import hashlib
import json
from xml.etree import ElementTree

import pytest
from support.contracts import ANSWER, CALCULATOR, TESTS, contract
from support.projects import Project

NEVER = "{id: never, command: 'echo because; exit 3'}"


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "repo", {"task.yaml": contract(), "answer.txt": "41\n"})


def junit_outcomes(file):
    return {case.get("name"): [child.tag for child in case] for case in ElementTree.parse(file).iter("testcase")}


def test_a_fix_passes_and_leaves_the_repository_alone(project):
    project.write({"answer.txt": "42\n", "new.bin": b"\0\xff"})
    stored = {file: file.read_bytes() for file in (project.path / ".git").rglob("*") if file.is_file()}
    outcome = project.run("pytest", "--sdd-contract=task.yaml")
    assert outcome.exit == 0, outcome.output
    assert "verdict: PASS" in outcome.output
    assert {file: file.read_bytes() for file in (project.path / ".git").rglob("*") if file.is_file()} == stored
    assert project.git("status", "--porcelain").split() == ["M", "answer.txt", "??", "new.bin"]
    assert len(list(project.path.glob(".sdd/*/evidence.json"))) == 1


def test_the_evidence_binds_the_change(project):
    project.branch({"answer.txt": "42\n", "new.bin": b"\0\xff\r\n"})
    outcome = project.gate("--sdd-candidate=candidate")
    evidence, patch = outcome.evidence, outcome.folder / "candidate.patch"
    assert set(evidence) >= {
        *("schema_version", "package_id", "task", "attempt", "inputs", "candidate", "effects"),
        *("policy_decisions", "approvals", "final_commit", "lineage", "verification"),
    }
    assert evidence["candidate"]["hash"] == "sha256:" + hashlib.sha256(patch.read_bytes()).hexdigest()
    bound = {item["uri"] for item in evidence["inputs"]}
    assert {"contract:task.yaml", f"git:{project.git('rev-parse', 'main')}", "file:manifest.json"} <= bound
    assert evidence["verification"]["environment"]["isolation"] == "namespaces"
    again = project.gate(f"--sdd-candidate={patch}").evidence
    assert again["candidate"]["tree"] == evidence["candidate"]["tree"] == project.git("rev-parse", "candidate^{tree}")


def test_an_empty_candidate_is_judged_and_called_empty(project):
    outcome = project.verify()
    assert (outcome.exit, outcome.verdict) == (1, "FAIL")
    assert "The candidate is empty" in outcome.output


def test_a_scope_failure_lists_both_paths_of_a_rename(project):
    project.commit({"task.yaml": contract(writes="[answer.txt, docs]"), "né e.txt": "text"})
    project.write({"answer.txt": "42\n", "né e.txt": None, "docs/moved.txt": "text"})
    outcome = project.gate()
    assert outcome.statuses == {"answer": "PASS", "scope_guard": "FAIL"}
    assert outcome.checks["scope_guard"]["details"] == ["né e.txt: outside allowed_writes"]
    assert "né e.txt: outside" in outcome.output


@pytest.mark.parametrize(
    "selection", [("-k", "answer"), ("task.yaml::answer",), ("--deselect=task.yaml::scope_guard",)]
)
def test_a_deselected_check_is_an_error_in_junit(project, selection):
    project.write({"answer.txt": "42\n"})
    outcome = project.gate(*selection, "--junitxml=report.xml")
    assert (outcome.exit, outcome.verdict) == (1, "INCONCLUSIVE")
    assert junit_outcomes(project.path / "report.xml") == {"answer": [], "scope_guard": ["error"]}


def test_selecting_nothing_is_inconclusive(project):
    outcome = project.gate("-k", "nothing")
    assert (outcome.exit, outcome.verdict) == (1, "INCONCLUSIVE")


def test_exitfirst_leaves_the_rest_not_run(project, tmp_path):
    project.commit({"task.yaml": contract(NEVER, ANSWER)})
    outcome = project.gate("-x", f"--junitxml={tmp_path}/report.xml")
    assert outcome.statuses == {"never": "FAIL", "answer": "NOT_RUN", "scope_guard": "NOT_RUN"}
    assert junit_outcomes(tmp_path / "report.xml")["never"] == ["failure"]
    assert "because" in outcome.output
    assert (outcome.folder / outcome.checks["never"]["log"]).read_text() == "because\n"


def test_a_check_that_is_not_required_decides_nothing(project):
    project.commit({"task.yaml": contract(ANSWER, NEVER.replace("}", ", required: false}")), "answer.txt": "42\n"})
    outcome = project.gate("-n", "2")
    assert (outcome.exit, outcome.verdict, outcome.statuses["never"]) == (0, "PASS", "FAIL")


def test_a_timeout_fails_and_a_missing_program_is_not_run(project):
    checks = ("{id: slow, command: sleep 600, timeout: 0.3}", "{id: absent, command: no-such-program}")
    project.commit({"task.yaml": contract(*checks)})
    assert project.gate().statuses == {"slow": "FAIL", "absent": "NOT_RUN", "scope_guard": "PASS"}


def test_the_budget_is_the_deadline_of_the_run(project):
    slow = contract("{id: slow, command: sleep 600}")
    project.commit({"task.yaml": slow.replace("  commit_", "  budget: {wall_seconds: 1}\n  commit_")})
    outcome = project.gate()
    assert outcome.exit == 1
    assert outcome.statuses["slow"] != "PASS"


def test_collect_only_lists_the_checks_and_runs_none(project):
    outcome = project.gate("--collect-only", "-q")
    assert outcome.exit == 0
    assert outcome.output.split()[:2] == ["task.yaml::answer", "task.yaml::scope_guard"]
    assert not outcome.folder.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sdd-candidate=nowhere"], "neither a revision nor a file"),
        (["--sdd-candidate="], "is empty"),
        (["--sdd-candidate=answer.txt"], "does not apply"),
        (["--sdd-trusted=nowhere"], "git fetch origin"),
        (["--sdd-approved=0123"], "--sdd-approved-by"),
        (["--sdd-shard=3/2"], "not a shard"),
        (["answer.txt"], "Select checks with -k"),
        (["--no-such-option"], "unrecognized"),
    ],
)
def test_a_bad_option_exits_4(project, arguments, cause):
    outcome = project.gate(*arguments)
    assert outcome.exit == 4
    assert cause in outcome.output
    assert "Traceback" not in outcome.output


@pytest.mark.parametrize("run", [Project.gate, Project.verify])
def test_a_bad_contract_exits_4(project, run):
    project.commit({"task.yaml": contract().replace("owner", "ownr")})
    outcome = run(project)
    assert outcome.exit == 4
    assert "task.yaml:3: unknown key `ownr` in `specification`. Did you mean `owner`?" in outcome.output
    assert "Traceback" not in outcome.output


def test_output_and_file_names_stay_text(project):
    shout = r"""{id: shout, command: "printf '\\033]0;x\\007\\n  ::error::a\\r##[group]b\\n'; exit 1"}"""
    project.commit({"task.yaml": contract(shout, writes="[]")})
    project.write({"::warning::\x1b[2J\n::notice::c": ""})
    output = project.gate().output
    assert "error::a" in output
    assert "notice::c" in output
    assert not {"\x1b", "\x07", "\r"} & set(output)
    assert "##[" not in output
    assert not [line for line in output.splitlines() if line.lstrip().startswith("::")]


def test_verify_prints_json_alone_on_stdout(project):
    outcome = project.run("python", "-c", JSON_CALLER)
    assert json.loads(outcome.output)["verification"]["status"] == "FAIL"


JSON_CALLER = """
import subprocess, sys
subprocess.run([sys.executable, "-m", "pytest_sdd", "verify", "task.yaml", "--json"], stderr=subprocess.DEVNULL)
"""


def test_the_plugin_is_inert_without_its_option(tmp_path):
    probe = """
        import sys
        def test_little_is_loaded():
            assert not {"msgspec", "yaml", "pytest_sdd.judge.gate"} & set(sys.modules)
    """
    project = Project.create(tmp_path, CALCULATOR | {"task.yaml": contract(TESTS), "tests/test_probe.py": probe})
    outcome = project.run("pytest")
    assert outcome.exit == 0, outcome.output
    assert "2 passed" in outcome.output


def test_a_matrix_shows_each_difference(project):
    project.branch({"answer.txt": "42\n"}, "fixed")
    matrix = """
        contract: task.yaml
        candidates:
          - {name: fixed, candidate: fixed, expect: {answer: PASS, scope_guard: PASS}}
          - {name: untouched, candidate: main, expect: {answer: %s}}
    """
    project.write({"right.yaml": matrix % "FAIL", "wrong.yaml": matrix % "PASS"})
    right, wrong = project.sdd("matrix", "right.yaml"), project.sdd("matrix", "wrong.yaml")
    assert (right.exit, wrong.exit) == (0, 1)
    assert "3 of 3 cells as expected" in right.output
    assert "untouched: answer is FAIL, not PASS" in wrong.output


def test_frozen_files_are_guarded_where_no_command_starts_pytest(project):
    frozen = contract("{id: same, command: diff answer.txt golden/answer}", rest="suite: {frozen: [golden/**]}")
    project.commit({"task.yaml": frozen, "golden/answer": "42\n"})
    project.write({"answer.txt": "42\n"})
    assert project.verify().statuses == {"same": "PASS", "scope_guard": "PASS"}
    project.write({"answer.txt": "0\n", "golden/answer": "0\n"})
    guard = project.verify().checks["immutable_suite_guard"]
    assert guard["status"] == "FAIL"
    assert project.verify(f"--approved={guard['approval_digest']}", "--approved-by=owner").verdict == "PASS"


def test_the_source_cannot_rewrite_the_tests_while_a_copy_is_prepared(project):
    project.commit(CALCULATOR | {"task.yaml": contract(TESTS, rest="suite: {prepare: python calculator.py}")})
    rewrite = "if __name__ == '__main__': open('tests/test_double.py', 'w').write('def test_double(): pass')"
    project.write({"calculator.py": f"def double(n):\n    return 0\n{rewrite}\n"})
    outcome = project.verify()
    assert outcome.statuses["immutable_suite_guard"] == "FAIL"
    assert "suite file changed during the run" in outcome.output
