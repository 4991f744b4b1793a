"""Shards, and their merge."""

import shutil

import pytest
from support.contracts import CALCULATOR, TESTS, contract, verifier, with_verifiers
from support.projects import Project

MANY = "from calculator import double\n" + "".join(
    f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(12)
)
SOURCE = "@pytest.fixture\ndef sealed(sdd_candidate): return {'ok': sdd_candidate.call('calculator:double', 20) == 40}"
SKIPS_SOME = "import pytest\ndef double(n):\n    return pytest.skip() if n in (3, 4, 5, 6, 7) else n + n + (n == 20)\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = with_verifiers(SOURCE, TESTS, verifier("sealed")) | {"tests/test_many.py": MANY}
    project = Project.create(tmp_path_factory.mktemp("shards") / "repo", files)
    project.branch({"notes.txt": "text"}, "honest")
    project.branch({"calculator.py": SKIPS_SOME, "tests/test_double.py": None}, "cheating")
    return project


@pytest.fixture(scope="module")
def shards(project):
    return {
        name: [project.verify(f"--candidate={name}", f"--shard={k}/2") for k in (1, 2)]
        for name in ("honest", "cheating")
    }


def merge(project, *folders):
    output = project.evidence_folder()
    return project.sdd("merge", *folders, "-o", output, folder=output)


def findings(outcome):
    found = outcome.checks["immutable_suite_guard"]["findings"]
    return sorted((each["path"], each["line"], each["cause"], sorted(each["tests"])) for each in found)


def test_shards_pass_together_and_never_alone(project, shards):
    assert {(shard.exit, shard.verdict) for shard in shards["honest"]} == {(1, "INCONCLUSIVE")}
    tallies = [int(shard.checks["tests"]["reason"].split()[0]) for shard in shards["honest"]]
    assert (sum(tallies), min(tallies) > 0) == (13, True)
    merged = merge(project, *(shard.folder for shard in shards["honest"]))
    assert (merged.exit, merged.verdict) == (0, "PASS"), merged.output


def test_merged_shards_say_what_one_run_says(project, shards):
    whole = project.verify("--candidate=cheating")
    merged = merge(project, *(shard.folder for shard in shards["cheating"]))
    assert (merged.exit, merged.verdict, merged.statuses) == (1, "FAIL", whole.statuses)
    assert findings(merged) == findings(whole)


@pytest.mark.parametrize(
    "fault", ["missing", "more than once", "differ in their candidate", "has changed", "not evidence"]
)
def test_anything_but_one_whole_run_is_inconclusive(project, shards, tmp_path, fault):
    first, second = (shard.folder for shard in shards["honest"])
    damaged = shutil.copytree(second, tmp_path / "damaged")
    (damaged / "candidate.patch").write_text("")
    others = {
        "missing": [],
        "more than once": [second, second],
        "differ in their candidate": [shards["cheating"][1].folder],
        "has changed": [damaged],
        "not evidence": [second, tmp_path],
    }
    merged = merge(project, first, *others[fault])
    assert (merged.exit, merged.verdict) == (1, "INCONCLUSIVE")
    assert fault in merged.output


@pytest.mark.parametrize(("body", "status"), [("assert True", "PASS"), ("pytest.skip()", "NOT_RUN")])
def test_a_shard_with_no_test_counts_for_nothing(tmp_path, body, status):
    test = f"import pytest\ndef test_alone():\n    {body}\n"
    project = Project.create(tmp_path / "repo", {"task.yaml": contract(TESTS), "tests/test_alone.py": test})
    merged = merge(project, *(project.verify(f"--shard={k}/2").folder for k in (1, 2)))
    assert merged.statuses["tests"] == status


def test_a_command_that_hides_pytest_runs_whole_in_one_shard(tmp_path):
    hidden = "{id: tests, command: 'python -m py$(echo test) # pytest'}"
    files = {"task.yaml": contract(hidden, "{id: other, command: 'true'}")}
    project = Project.create(tmp_path / "repo", CALCULATOR | files | {"tests/test_many.py": MANY})
    project.write({"calculator.py": SKIPS_SOME})
    first, second = (project.verify(f"--shard={k}/2") for k in (1, 2))
    assert (first.checks["tests"]["reason"], second.statuses["tests"]) == ("8 passed, 5 skipped", "NOT_RUN")
    merged = merge(project, first.folder, second.folder)
    assert [name for name, status in merged.statuses.items() if status != "PASS"] == ["immutable_suite_guard"]
    assert len(findings(merged)) == 1
