"""The gate judges the candidate and not what is installed, through the real command."""

import marshal
import sys
from importlib.util import MAGIC_NUMBER

import pytest
from support.contracts import contract
from support.environments import Environment
from support.launchers import require
from support.projects import Project

RIGHT, WRONG = "def double(n):\n    return n * 2\n", "def double(n):\n    return n * 3\n"
CHECK = "{id: double, command: python check.py}"
FILES = {
    "task.yaml": contract(CHECK),
    ".gitignore": ".venv\n",
    "pyproject.toml": "[project]\nname = 'calculator'\n",
    "src/calculator/__init__.py": RIGHT,
    "check.py": "from calculator import double\nassert double(2) == 4, 'wrong answer'",
}
BREAK = {"src/calculator/__init__.py": WRONG}


def assert_wrong_answer(outcome):
    assert outcome.verdict == "FAIL", outcome.output
    assert "wrong answer" in outcome.output


@pytest.mark.parametrize(
    ("install", "isolation"),
    [
        ("normal", "namespaces"),
        ("normal", "none"),
        ("editable", "namespaces"),
        ("editable", "landlock"),
        ("none", "namespaces"),
    ],
)
def test_a_broken_candidate_fails_though_the_install_is_right(tmp_path, install, isolation):
    project = Project.create(tmp_path / "project", FILES)
    environment = Environment(project.path / ".venv")
    if install == "normal":
        environment.install("calculator", files={"calculator/__init__.py": RIGHT})
    elif install == "editable":
        environment.install_editable("calculator", project.path, path=project.path / "src")
    options = (f"--candidate={project.branch(BREAK)}", "--python=.venv/bin/python", f"--isolation={require(isolation)}")
    assert_wrong_answer(project.verify(*options))


def test_a_linked_work_tree_is_judged_and_not_the_main_one(tmp_path):
    project = Project.create(tmp_path / "project", FILES)
    environment = Environment(project.path / ".venv")
    environment.install_editable("calculator", project.path, path=project.path / "src")
    project.git("worktree", "add", "-b", "work", tmp_path / "linked")
    (linked := Project(tmp_path / "linked")).write(BREAK)
    assert_wrong_answer(linked.verify(f"--python={environment.python}"))


def test_a_sibling_is_imported_from_the_candidate(tmp_path):
    service = {
        "app/task.yaml": contract(CHECK, writes='["../**"]'),
        "app/pyproject.toml": "",
        "app/check.py": FILES["check.py"],
    }
    project = Project.create(
        tmp_path / "project", service | {f"lib/{path}": FILES[path] for path in ("pyproject.toml", *BREAK)}
    )
    environment = Environment(tmp_path / "env").install("calculator", files={"calculator/__init__.py": RIGHT})
    candidate = project.branch({"lib/src/calculator/__init__.py": WRONG})
    assert_wrong_answer(project.verify(f"--candidate={candidate}", f"--python={environment.python}", cwd="app"))


def test_committed_bytecode_does_not_stand_in_for_its_source(tmp_path):
    project = Project.create(tmp_path / "project", FILES)
    unchecked = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8) + marshal.dumps(compile(RIGHT, "x", "exec"))
    project.write(BREAK | {f"src/calculator/__pycache__/__init__.{sys.implementation.cache_tag}.pyc": unchecked})
    assert_wrong_answer(project.verify())


def test_a_command_may_set_its_own_pythonpath(tmp_path):
    tests = {"tests/test_it.py": "from calculator import double\ndef test_double(): assert double(2) == 4"}
    task = {"task.yaml": contract("{id: tests, command: PYTHONPATH=src pytest tests}")}
    project = Project.create(tmp_path / "project", FILES | tests | task | BREAK)
    project.write({"src/calculator/__init__.py": RIGHT})
    outcome = project.verify()
    assert outcome.statuses["immutable_suite_guard"] == outcome.verdict == "PASS", outcome.output


def test_a_module_that_only_the_environment_has_is_not_run(tmp_path):
    project = Project.create(tmp_path / "project", FILES)
    built = {"calculator/__init__.py": RIGHT, "calculator/_fast.abi3.so": ""}
    outcome = project.verify(f"--python={Environment(tmp_path / 'env').install('calculator', files=built).python}")
    assert outcome.verdict == "INCONCLUSIVE"
    assert "calculator._fast" in outcome.checks["double"]["reason"]
