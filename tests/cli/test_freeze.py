import json

import pytest
from support.projects import Project

CONTRACT = """\
    specification: {id: SPEC, owner: team, snapshot: "git:main"}
    task: {task_id: TASK, contract_version: v1, allowed_writes: ["**"], commit_authority: team}
    acceptance:
      - {id: lint, command: "true"}
      - {id: tests, command: PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest}
"""
FILES = {
    "task.yaml": CONTRACT,
    "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef one():\n    return 1\n",
    "tests/test_new.py": "import not_written_yet\n",
    "tests/test_sums.py": """\
        import pytest

        def test_one(one):
            assert one == 1

        @pytest.mark.skip(reason="too \\x1b[2Jslow")
        def test_many():
            pass
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("freeze") / "project", FILES)
    project.write({"tests/test_sums.py": None})  # The working tree has no say.
    return project


def test_it_prints_the_snapshots_tests(project):
    done = project.sdd("freeze", "task.yaml")
    assert done.exit == 0, done.output
    lines = done.output.splitlines()
    start = lines.index("  tests/test_sums.py")
    assert lines[start + 1 : start + 4] == [
        "    depends on tests/conftest.py",
        "    test_one",
        r"    test_many  (skipped: too \x1b[2Jslow)",
    ]
    assert "tests/test_new.py  (not collected: " in done.output
    assert "No module named 'not_written_yet'" in done.output


def test_it_writes_json(project, tmp_path):
    assert project.sdd("freeze", "task.yaml", "--json", "-o", tmp_path / "frozen.json").exit == 0
    frozen = json.loads((tmp_path / "frozen.json").read_bytes())
    assert frozen["snapshot"] == project.git("rev-parse", "main")
    assert [command["id"] for command in frozen["commands"]] == ["tests"]
    assert frozen["suite_files"] == ["tests/conftest.py", "tests/test_new.py", "tests/test_sums.py"]


def test_a_contract_without_pytest_has_nothing_to_freeze(tmp_path):
    project = Project.create(tmp_path / "project", {"task.yaml": CONTRACT.rpartition("      - {id: tests")[0]})
    done = project.sdd("freeze", "task.yaml")
    assert done.exit == 1
    assert "No command starts pytest" in done.output
