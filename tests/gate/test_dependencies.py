"""A change of dependencies is tested against what it asks for, or not at all."""

import pytest
from support.contracts import contract
from support.environments import Environment
from support.projects import Project


def needing(*requirements):
    return {"pyproject.toml": f"[project]\nname = 'shop'\ndependencies = {list(requirements)}\n"}


@pytest.fixture
def project(tmp_path):
    files = {"task.yaml": contract("{id: total, command: python shop.py}"), "shop.py": "import money\nmoney.add()"}
    return Project.create(tmp_path / "project", files | needing("money<2"))


@pytest.fixture
def old(tmp_path):
    return Environment(tmp_path / "old").install("money", "1.0", {"money.py": "def add(): pass"})


def test_a_breaking_bump_is_blocked(project, old, tmp_path):
    project.write(needing("money>=2"))
    outcome = project.verify(f"--python={old.python}")
    assert (outcome.verdict, outcome.statuses["total"]) == ("INCONCLUSIVE", "NOT_RUN")
    assert "money>=2" in outcome.checks["total"]["reason"]

    new = Environment(tmp_path / "new").install("money", "2.0", {"money.py": "def plus(): pass"})
    assert project.verify(f"--python={new.python}").verdict == "FAIL"


def test_a_new_library_is_allowed_once_it_is_installed(project, old):
    project.write(needing("money<2", "tax") | {"shop.py": "import money, tax"})
    assert project.verify(f"--python={old.python}").verdict == "INCONCLUSIVE"

    old.install("tax", files={"tax.py": ""})
    assert project.verify(f"--python={old.python}").verdict == "PASS"


@pytest.mark.parametrize("path", ["requirements.txt", "uv.lock", "poetry.lock"])
def test_a_changed_pin_is_not_tested_against_the_old_version(project, old, path):
    project.write({path: "money==1.1" if path.endswith(".txt") else "[[package]]\nname = 'money'\nversion = '1.1'"})
    outcome = project.verify(f"--python={old.python}")
    assert outcome.verdict == "INCONCLUSIVE"
    assert f"{path} asks for money==1.1" in outcome.checks["total"]["reason"]
