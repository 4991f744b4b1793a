"""Finding the trusted ref, the candidate and the snapshot in clones as CI services make them."""

import hashlib
import itertools
import json
import os

import pytest
from support.contracts import contract
from support.projects import Project

LENIENT = contract("{id: fine, command: 'true'}")


@pytest.fixture
def origin(tmp_path):
    """`trunk` has moved on since `topic` left it, and `merged` is the commit that would land."""
    origin = Project.create(tmp_path / "origin", {"task.yaml": contract(snapshot="trunk"), "answer.txt": "41\n"})
    origin.git("branch", "-m", "trunk")
    origin.start = origin.git("rev-parse", "HEAD")
    origin.head = origin.git("rev-parse", origin.branch({"answer.txt": "42\n"}, "topic"))
    origin.tip = origin.commit({"later.txt": "text"})
    origin.git("switch", "--detach")
    origin.git("merge", "--no-ff", "-m", "Merge", "topic")
    origin.merged = origin.git("rev-parse", "HEAD")
    origin.git("update-ref", "refs/pull/7/merge", origin.merged)
    origin.git("update-ref", "refs/pull/7/head", origin.head)
    origin.git("switch", "trunk")
    return origin


BRANCHES = "+refs/heads/*:refs/remotes/origin/*"


def checkout(origin, commit, *fetched):
    """As CI does it: a detached HEAD, and no origin/HEAD."""
    clone = Project(origin.path.parent / "clone")
    clone.path.mkdir()
    clone.git("init")
    clone.git("remote", "add", "origin", f"file://{origin.path}")
    clone.git("-c", "remote.origin.followRemoteHEAD=never", "fetch", "origin", *(fetched or (BRANCHES, commit)))
    clone.git("switch", "--detach", commit)
    return clone


def github(origin, name, sha, **event):
    file = origin.path.parent / "event.json"
    request = {"pull_request": {"number": 7, "head": {"sha": origin.head}}} if "pull" in name else {}
    file.write_text(json.dumps({"repository": {"default_branch": "trunk"}} | request | event))
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(file), "GITHUB_SHA": sha}


def gitlab(sha, **more):
    fixed = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "trunk", "CI_MERGE_REQUEST_IID": "7", "CI_PROJECT_ID": "1"}
    return fixed | {"CI_COMMIT_SHA": sha, "CI_MERGE_REQUEST_PROJECT_ID": "1"} | more


def judged(outcome):
    assert outcome.exit == 0, outcome.output
    candidate = outcome.evidence["candidate"]
    assert candidate["changed_paths"] == ["answer.txt"]
    return candidate["snapshot"], candidate["commit"]


def follow_advice(clone, outcome):
    """Run the `git fetch` that a message gives."""
    assert outcome.exit == 4, outcome.output
    [command] = [part for part in outcome.output.split("`") if part.startswith("git ")]
    clone.git(*(word.strip("'") for word in command.split()[1:]))


def test_a_pull_request_is_judged_as_it_would_land(origin):
    env = github(origin, "pull_request", origin.merged)
    assert judged(checkout(origin, origin.merged).verify(env=env)) == (origin.tip, origin.merged)


def test_a_run_from_the_trusted_branch_says_how_to_fetch_a_forks_request(origin):
    clone = checkout(origin, origin.tip, "+refs/heads/trunk:refs/remotes/origin/trunk")
    env = github(origin, "pull_request_target", origin.tip)
    follow_advice(clone, clone.verify(env=env))
    assert judged(clone.verify(env=env)) == (origin.start, origin.head)


def test_a_shallow_clone_says_what_to_fetch(origin):
    clone = checkout(origin, origin.merged, "--depth=1", "+refs/pull/7/merge:refs/remotes/pull/7/merge")
    env = github(origin, "pull_request", origin.merged)
    for _ in ("the default branch", "the history"):
        follow_advice(clone, clone.verify(env=env))
    assert judged(clone.verify(env=env)) == (origin.tip, origin.merged)


def test_a_merge_queue_judges_each_request_on_those_ahead(origin):
    origin.git("switch", "-c", "queue")
    ahead = origin.commit({"ahead.txt": "text"})
    origin.git("merge", "--no-ff", "-m", "Merge", "topic")
    group = origin.git("rev-parse", "HEAD")
    env = github(origin, "merge_group", group, merge_group={"head_sha": group, "base_sha": ahead})
    assert judged(checkout(origin, group).verify(env=env)) == (ahead, group)


def test_a_push_to_the_default_branch_is_empty_and_judged(origin):
    origin.git("merge", "--ff-only", origin.merged)
    outcome = checkout(origin, origin.merged).verify(env=github(origin, "push", origin.merged))
    assert (outcome.exit, outcome.evidence["candidate"]["empty"]) == (0, True)


def test_an_empty_pull_request_is_inconclusive(origin):
    origin.git("merge", "--ff-only", origin.merged)
    outcome = checkout(origin, origin.merged).verify("--candidate=HEAD", env=gitlab(origin.head))
    assert (outcome.exit, outcome.verdict) == (1, "INCONCLUSIVE")


def test_a_pinned_snapshot_judges_the_head_and_may_predate_its_contract(origin):
    origin.commit({"task.yaml": contract(snapshot=origin.start)})
    clone = checkout(origin, origin.merged)
    assert judged(clone.verify(env=github(origin, "pull_request", origin.merged))) == (origin.start, origin.head)
    later = clone.verify("--candidate=HEAD", "--trusted=trunk")
    assert (later.verdict, set(later.statuses.values())) == ("INCONCLUSIVE", {"NOT_RUN"})
    assert f"Pin again, to git:{origin.tip}" in later.output


def test_a_candidate_may_hold_the_commit_that_added_its_pinned_contract(tmp_path):
    project = Project.create(tmp_path / "repo", {"answer.txt": "41\n"})
    pinned = project.git("rev-parse", "HEAD")
    project.commit({"task.yaml": contract(snapshot=pinned[:10], writes="[answer.txt]")})
    project.write({"answer.txt": "42\n"})
    assert judged(project.verify()) == (pinned, None)


def test_a_trusted_file_that_moved_on_is_not_an_edit_of_a_pinned_candidate(tmp_path):
    project = Project.create(tmp_path / "repo", {"answer.txt": "41\n"})
    text = contract(snapshot=project.git("rev-parse", "HEAD"), writes="[answer.txt]")
    project.commit({"task.yaml": text})
    project.branch({"answer.txt": "42\n"}, "honest")
    project.branch({"answer.txt": "42\n", "task.yaml": text + "# Mine.\n"}, "edits")
    project.commit({"task.yaml": text.replace("v1", "v2")})
    honest = project.verify("--candidate=honest")
    assert (honest.verdict, honest.evidence["task"]["contract_version"]) == ("PASS", "v2")
    assert project.verify("--candidate=edits").statuses["immutable_suite_guard"] == "FAIL"


def test_gitlab_merge_requests(origin):
    clone = checkout(origin, origin.merged)
    assert judged(clone.verify(env=gitlab(origin.head))) == (origin.start, origin.head)
    merged_results = gitlab(origin.merged, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=origin.head)
    assert judged(clone.verify(env=merged_results)) == (origin.tip, origin.merged)


def test_a_pipeline_in_a_fork_does_not_trust_the_forks_branches(origin):
    clone = checkout(origin, origin.head)
    clone.git("update-ref", "refs/remotes/origin/trunk", origin.head)
    env = gitlab(origin.head, CI_PROJECT_ID="2", CI_MERGE_REQUEST_PROJECT_URL=f"file://{origin.path}")
    follow_advice(clone, clone.verify(env=env))
    assert judged(clone.verify("--trusted=upstream/trunk", env=env)) == (origin.start, origin.head)


def test_an_unreadable_event_is_not_guessed_at(origin):
    outcome = origin.verify(env=github(origin, "merge_group", origin.tip))
    assert outcome.exit == 4
    assert "cannot be read" in outcome.output


def test_an_unknown_default_branch_is_asked_of_the_remote(origin):
    clone = checkout(origin, origin.head)
    follow_advice(clone, clone.verify())
    assert judged(clone.verify()) == (origin.start, None)
    named = clone.verify("--candidate=HEAD", "--trusted=HEAD")
    assert judged(named)[1] == named.evidence["lineage"]["trusted"]["commit"] == origin.head


def test_no_tag_or_local_branch_stands_in_for_the_remotes(origin):
    clone = checkout(origin, origin.head)
    clone.commit({"task.yaml": LENIENT, "answer.txt": "0\n"})
    for ref in ("tags/trunk", "tags/origin/trunk", "heads/trunk", "heads/origin/trunk"):
        clone.git("update-ref", f"refs/{ref}", "HEAD")
    for name in ("trunk", "origin/trunk"):
        assert clone.verify(f"--trusted={name}").statuses["answer"] == "FAIL"
    clone.git("update-ref", "-d", "refs/remotes/origin/trunk")
    assert clone.verify("--trusted=origin/trunk").exit == 4


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_checkout_of_another_user(origin):
    clone = checkout(origin, origin.head)
    for path in (clone.path, *clone.path.rglob("*")):
        os.chown(path, 12345, 12345)
    assert judged(clone.verify("--trusted=trunk")) == (origin.start, None)


def test_an_ambiguous_short_id_is_refused(origin):
    prefix = origin.start[:4]
    twin = next(
        text
        for text in map(str, itertools.count())
        if hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest().startswith(prefix)
    )
    origin.commit({"twin": twin, "task.yaml": contract(snapshot=prefix)})
    outcome = origin.verify("--trusted=trunk")
    assert outcome.exit == 4
    assert f"task.yaml: The short id {prefix}, the snapshot, is ambiguous" in outcome.output
