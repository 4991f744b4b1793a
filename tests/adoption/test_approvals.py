import pytest
from support.hosting import TOKEN, GitHub, serving

from pytest_sdd.adoption.ci.services import github_approval, gitlab_approval
from pytest_sdd.errors import NotRun

A, B = "a" * 16, "b" * 16


@pytest.fixture
def github(tmp_path):
    return GitHub(tmp_path, {})


def decide(github, role="maintain", token=TOKEN):
    event = "pull_request_target", {"pull_request": {"number": 7}}
    with serving(github.documents) as api:
        return github_approval(github.variables(event, api, github.folder), token, "task.yaml", role)


@pytest.mark.parametrize(
    ("role", "able"),
    [("admin", {"owner"}), ("maintain", {"owner", "keeper"}), ("write", {"owner", "keeper", "agent"})],
)
def test_only_an_account_with_the_right_approves(github, role, able):
    for login in ("owner", "keeper", "agent", "stranger", "robot[bot]"):
        github.comments.clear()
        github.comment(login, f"/sdd approve {A}\r\nThe rounding rule changed.")
        assert decide(github, role).approver == (login if login in able else None)


def test_the_latest_approval_that_counts_is_taken(github):
    github.comment("owner", f"/sdd approve {B}")
    for _ in range(150):
        github.comment("stranger", "+1")
    github.comment("keeper", f"/sdd approve `{A}` task.yaml")
    github.comment("owner", f"/sdd approve {B}", edited=True)
    github.comment("agent", f"/sdd approve {B}")
    for body in (f"> /sdd approve {B}", f"Do not\n/sdd approve {B}", f"/sdd approve {B} other.yaml", "/sdd approve *"):
        github.comment("owner", body)
    decision = decide(github)
    assert (decision.digest, decision.approver, len(decision.passed_over)) == (A, "keeper", 2)


def test_a_refused_token_approves_nothing(github):
    github.comment("owner", f"/sdd approve {A}")
    with pytest.raises(NotRun, match="401"):
        decide(github, token="other")


def test_gitlab_asks_for_the_authors_role():
    def note(number, account, digest, system=False):
        author = {"id": account, "username": f"user{account}"}
        return {"id": number, "author": author, "body": f"/sdd approve {digest}", "system": system}

    documents = {
        "/projects/5/merge_requests/7/notes": [note(4, 1, B, True), note(3, 3, B), note(2, 2, B), note(1, 1, A)],
        "/projects/5/members/all/1": {"access_level": 40},
        "/projects/5/members/all/2": {"access_level": 30},
    }
    with serving(documents) as api:
        variables = {"CI_API_V4_URL": api, "CI_MERGE_REQUEST_PROJECT_ID": "5", "CI_MERGE_REQUEST_IID": "7"}
        decision = gitlab_approval(variables, TOKEN, "task.yaml", "maintain")
    assert (decision.digest, decision.approver) == (A, "user1")
