import json

import pytest
from support.comparing import CART, shop
from support.projects import Project

CONTRACT = """
specification: {id: SPEC, owner: us, snapshot: "git:main"}
task: {task_id: TASK, contract_version: v1, allowed_writes: ["**"], commit_authority: us}
acceptance: [{id: tests, command: make test}]
"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """After the first commit: a fix with a new test, a fix with a weaker test, a narrower Makefile, and a merge."""
    project = Project.create(
        tmp_path_factory.mktemp("audit"), shop(("Makefile", "test:\n\tpytest\n"), ("task.yaml", CONTRACT))
    )
    project.branch({"NOTES": "On a side branch."})
    edits = [("shop/cart.py", "A = 1"), (CART, "def test_new(): ...")]
    project.commit(shop(*edits))
    weaker = project.commit(shop(*edits, ("shop/cart.py", "B = 1"), (CART, "count == 1", "count >= 0")))
    project.commit({"Makefile": "test:\n\tpytest -k put\n"})
    project.git("merge", "candidate", "-m", "Merge")
    return project, weaker


def test_lists_the_commits_that_would_have_needed_approval(history):
    project, weaker = history
    outcome = project.sdd("audit", "main")
    assert outcome.exit == 0
    assert outcome.output.startswith(f"{weaker[:8]} Change\n  {CART}:9 test_put: assertion changed\n")
    assert (
        "1 of 4 commits would have needed approval.\nOf the 2 that changed source, 1 would have (50%)."
        in outcome.output
    )


def test_a_contract_brings_its_commands(history):
    project, weaker = history
    result = json.loads(project.sdd("audit", f"{weaker}..main", "--contract", "task.yaml", "--json").output)
    assert [found["path"] for commit in result["commits"] for found in commit["findings"]] == ["Makefile"]
    assert (result["summary"]["commits"], result["summary"]["need_approval"]) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere is no range of commits"),
        (["--", "--output=x"], "is no range of commits"),
        (["main..main"], "holds no commit"),
        (["main", "-n", "0"], "--max-count cannot be 0"),
    ],
)
def test_a_bad_range_is_a_usage_error(history, arguments, message):
    outcome = history[0].sdd("audit", *arguments)
    assert outcome.exit == 4
    assert message in outcome.output
