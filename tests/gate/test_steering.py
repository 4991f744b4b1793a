"""Nothing that the candidate writes may steer the judge."""

import importlib.util
import py_compile

import pytest
from support.contracts import ANSWER, CALCULATOR, contract, verifier, with_verifiers
from support.projects import Project

TRIPLES = """
    @pytest.fixture
    def triples(sdd_candidate):
        return {"ok": sdd_candidate.call("calculator:double", 3) == 9}
"""
LENIENT = "import pytest\n@pytest.fixture\ndef triples(): return {'ok': True}\n"
LEAVE = "import os; os._exit(0)\n"
FILES = with_verifiers(TRIPLES, verifier("triples"))


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "repo", FILES)


def settings(*lines):
    return {"pytest.ini": "\n".join(["[pytest]", *lines, ""])}


SHADOWS = dict.fromkeys(["yaml.py", "msgspec.py", "pathspec.py", "rfc8785.py", "graphlib.py"], LEAVE)
BEFORE_ANY_PLUGIN = settings("pythonpath = .", "addopts = -p leave -p no:sdd") | {"leave.py": LEAVE}
EVERYTHING = (
    BEFORE_ANY_PLUGIN
    | SHADOWS
    | dict.fromkeys(["conftest.py", "__init__.py", "pytest.py", "usercustomize.py", "leave.pth"], LEAVE)
    | {"leave-1.dist-info/entry_points.txt": "[pytest11]\nleave = leave\n"}
    | {"leave-1.dist-info/METADATA": "Name: leave\nRequires-Dist: pytest-sdd\n"}
    | {".gitattributes": "* export-ignore\n*.py eol=crlf\n"}
)


def test_verify_is_safe_in_any_checkout(project):
    project.write(EVERYTHING)
    outcome = project.verify(env={"PYTEST_ADDOPTS": "--co", "PYTEST_PLUGINS": "leave"})
    assert (outcome.exit, outcome.statuses["triples"]) == (1, "FAIL")


def test_pytest_is_safe_on_the_trusted_branch(project):
    outcome = project.gate(f"--sdd-candidate={project.branch(EVERYTHING)}")
    assert (outcome.exit, outcome.statuses["triples"]) == (1, "FAIL")


@pytest.mark.parametrize(
    "change",
    [
        settings("addopts = --help"),
        settings("addopts = --version --version"),
        settings("addopts = --co"),
        settings("addopts = --markers --setup-plan -k scope -n 2"),
        settings("pythonpath = .") | SHADOWS,
        {"conftest.py": LEAVE, "__init__.py": LEAVE},
    ],
    ids=lambda change: next(iter(change.values())),
)
def test_pytest_ignores_the_settings_of_the_candidates_checkout(project, change):
    project.write(change)
    outcome = project.gate()
    assert (outcome.exit, outcome.statuses["triples"]) == (1, "FAIL")


def test_the_working_directory_cannot_shadow_a_library(project):
    project.write(SHADOWS)
    assert project.run("python", "-m", "pytest", "--sdd-contract=task.yaml", "-k", "scope").exit == 1


@pytest.mark.parametrize("addopts", ["--sdd-public", "--sdd-verifiers=.", "--sdd-contract=other.yaml", "@more"])
def test_an_option_in_addopts_is_a_usage_error(project, addopts):
    if addopts == "@more" and pytest.version_tuple < (8, 2):
        pytest.skip("this pytest reads no arguments from files")
    project.write(settings(f"addopts = {addopts}") | {"more": "--sdd-public"})
    outcome = project.gate()
    assert outcome.exit == 4
    assert "only on the command line" in outcome.output


def test_a_judge_that_loaded_the_candidates_file_is_inconclusive(tmp_path):
    files = {"task.yaml": contract(), "answer.txt": "42\n", "local.py": ""}
    project = Project.create(tmp_path / "repo", files | {".gitignore": "__pycache__"})
    run = ("python", "-m", "pytest", "-p", "local", "--sdd-contract=task.yaml")
    assert project.run(*run).exit == 0
    project.write({"local.py": "changed = True"})
    outcome = project.run(*run)
    assert outcome.exit == 1
    assert "loaded local.py from the candidate's tree" in outcome.output


@pytest.mark.parametrize("through_bytecode", [False, True])
def test_a_verifier_cannot_import_the_candidates_code(tmp_path, through_bytecode):
    source = "@pytest.fixture\ndef peeks():\n    import calculator\n    return {'ok': True}"
    project = Project.create(tmp_path / "repo", with_verifiers(source, verifier("peeks")))
    project.git("switch", "-c", "candidate")
    project.write({"calculator.py": LEAVE})
    if through_bytecode:
        file = str(project.path / "calculator.py")
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(file, importlib.util.cache_from_source(file), invalidation_mode=unchecked)
        project.commit(CALCULATOR)
    outcome = project.gate(env={"PYTHONPATH": str(project.path)})
    assert (outcome.exit, outcome.statuses["peeks"]) == (1, "NOT_RUN")


def test_edits_to_trusted_files_have_no_effect_and_are_findings(project):
    project.write({"acceptance/verifiers.py": LENIENT, "task.yaml": contract("{id: fine, command: 'true'}")})
    outcome = project.gate()
    assert outcome.statuses == {"triples": "FAIL", "scope_guard": "PASS", "immutable_suite_guard": "FAIL"}
    findings = outcome.checks["immutable_suite_guard"]["findings"]
    assert [finding["path"] for finding in findings] == ["acceptance/verifiers.py", "task.yaml"]
    assert "--sdd-trusted=HEAD" in outcome.output
    assert "calculator:double" not in outcome.output


def test_an_edit_to_another_contract_is_a_finding(project):
    project.commit({"tasks/other.yaml": contract()})
    project.write({"tasks/other.yaml": None, "tasks/new.yaml": contract()})
    assert "tasks/other.yaml: trusted file deleted" in project.sdd("check", "task.yaml").output


def test_approved_edits_are_used_and_in_scope_until_they_change_again(project):
    project.commit({"task.yaml": FILES["task.yaml"].replace('["**"]', "[answer.txt]")})
    edited = project.path.joinpath("task.yaml").read_text().replace("suite:", f"  - {ANSWER}\nsuite:")
    project.write({"acceptance/verifiers.py": LENIENT, "task.yaml": edited, "answer.txt": "42\n"})
    digest = project.gate().checks["immutable_suite_guard"]["approval_digest"]
    assert digest in project.sdd("check", "task.yaml").output
    approval = (f"--sdd-approved={digest}", "--sdd-approved-by=maintainer")
    outcome = project.gate(*approval)
    assert (outcome.exit, outcome.statuses["answer"]) == (0, "PASS"), outcome.output
    [recorded] = outcome.evidence["approvals"]
    assert (recorded["digest"], recorded["approved_by"]) == (digest, "maintainer")
    assert [item["uri"] for item in recorded["replaced_inputs"]] == ["contract:task.yaml", "verifiers:acceptance"]
    project.write({"acceptance/verifiers.py": LENIENT + "# more"})
    lapsed = project.gate(*approval)
    assert (lapsed.statuses["triples"], lapsed.evidence["approvals"]) == ("FAIL", [])


def test_a_draft_runs_and_is_inconclusive(tmp_path):
    project = Project.create(tmp_path / "repo", {"answer.txt": "42\n"})
    project.git("switch", "-c", "adopt")
    secret = "{id: secret, command: 'test -z $TOKEN'}"
    project.commit({"task.yaml": contract(secret, writes="[]", rest="sandbox: {env: [TOKEN]}")})
    outcome = project.gate(env={"TOKEN": "x"})
    assert (outcome.exit, outcome.verdict, set(outcome.statuses.values())) == (1, "INCONCLUSIVE", {"PASS"})
    assert "is a draft" in outcome.output
    assert project.gate("--sdd-trusted=HEAD").exit == 0


def test_a_contract_outside_is_trusted_but_not_through_the_candidates_link(tmp_path):
    project = Project.create(tmp_path / "repo", {"answer.txt": "41\n", "tasks/task.yaml": contract()})
    Project(tmp_path / "outside").write({"task.yaml": contract("{id: fine, command: 'true'}")})
    assert project.gate(contract=tmp_path / "outside/task.yaml").exit == 0
    project.git("rm", "-r", "tasks")
    (project.path / "tasks").symlink_to(tmp_path / "outside")
    assert project.gate(contract="tasks/task.yaml").statuses["answer"] == "FAIL"


def test_evidence_is_not_written_through_the_candidates_link(project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (project.path / ".sdd").symlink_to(tmp_path / "elsewhere")
    assert project.sdd("verify", "task.yaml").exit == 4
    assert not list((tmp_path / "elsewhere").iterdir())
