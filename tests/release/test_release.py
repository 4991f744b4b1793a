import json

import pytest
from support.signing import load, must, rewrite, sdd


def amend_contract(world, old, new):
    world.project.replace("task.yaml", old, new)
    world.project.commit()
    world.project.git("push", "origin", "main")


def test_the_valid_world_is_released(small):
    assert small.refusals("passed") == []
    assert small.refusals("passed/evidence.json", "--target=main", "--candidate=origin/fix") == []
    assert small.refusals("passed", "--candidate=../passed/candidate.patch") == []


def test_a_candidate_that_was_pushed_to_since(small):
    forge = small.elsewhere()
    forge.git("switch", "fix")
    forge.commit({"more.txt": "unjudged"})
    forge.git("push")
    assert small.refusals("passed") == ["candidate_moved"]


def test_a_candidate_that_is_gone_must_be_named(small):
    commit = small.project.git("rev-parse", "fix")
    small.project.git("push", "origin", ":fix")
    small.project.git("branch", "-D", "fix")
    assert small.refusals("passed") == ["no_candidate"]
    assert small.refusals("passed", f"--candidate={commit}") == []
    assert small.refusals("passed", "--candidate=main") == ["candidate_moved"]


def test_a_working_tree_that_was_edited_since(small):
    small.project.write({"answer.txt": "42\n"})
    small.judge("tree")
    small.approve("tree")
    assert small.refusals("tree") == []
    small.project.write({"new.txt": "unjudged"})
    assert small.refusals("tree") == ["candidate_moved"]


def test_a_pull_request_is_released_in_its_pipeline_or_by_its_head(small, monkeypatch):
    project = small.project
    project.git("switch", "--detach")
    project.git("merge", "--no-ff", "fix")
    event = {"pull_request": {"head": {"sha": project.git("rev-parse", "fix")}, "number": 1}}
    (small.folder / "event.json").write_text(json.dumps(event))
    with monkeypatch.context() as pipeline:
        pipeline.setenv("GITHUB_ACTIONS", "true")
        pipeline.setenv("GITHUB_EVENT_NAME", "pull_request")
        pipeline.setenv("GITHUB_EVENT_PATH", str(small.folder / "event.json"))
        pipeline.setenv("GITHUB_SHA", project.git("rev-parse", "HEAD"))
        small.judge("request")
        small.approve("request")
        assert small.refusals("request") == []
    assert small.refusals("request") == ["no_candidate"]
    assert small.refusals("request", "--candidate=fix") == []


@pytest.mark.parametrize("trusted", ["fix", "HEAD"])
def test_a_contract_that_was_read_from_another_branch(small, trusted):
    small.project.git("switch", "fix")
    assert small.judge("own", "--candidate=fix", f"--trusted={trusted}").verdict == "PASS"
    small.approve("own")
    assert small.refusals("own") == ["foreign_contract"]


def test_an_owner_that_is_only_a_name(small):
    amend_contract(small, "owner: maintainers", "owner: somebody")
    small.judge("again", "--candidate=fix")
    small.approve("again")
    assert small.refusals("again") == ["unknown_owner"]


def test_a_contract_edited_under_its_old_label(small):
    amend_contract(small, '["**"]', '["*.txt"]')
    assert small.refusals("passed") == ["older_version", "target_moved"]


def test_a_contract_that_was_deleted(small):
    small.project.commit({"task.yaml": None})
    small.project.git("push", "origin", "main")
    assert small.refusals("passed") == ["no_contract", "target_moved"]


def test_a_waived_failure_does_not_hide_a_check_that_did_not_run(small):
    small.project.write({"answer.txt": "42\n", "mess": ""})
    assert small.judge("part", "-k", "not answer").verdict == "FAIL"
    assert small.waive("part", "tidy").exit == 0
    small.sign("part/waiver-tidy.json", "owner")
    small.approve("part")
    assert small.refusals("part") == ["not_run"]
    assert "did not run" in small.waive("part", "answer").output


def test_a_waivable_check_that_did_not_run(small):
    small.project.write({"answer.txt": "42\n", "mess": ""})
    small.judge("failed")
    small.waive("failed", "tidy")
    small.sign("failed/waiver-tidy.json", "owner")
    small.judge("skipped", "-k", "not tidy")
    small.approve("skipped")
    assert small.refusals("skipped", "--waiver=../failed/waiver-tidy.json") == ["not_run"]


@pytest.mark.parametrize(("option", "code"), [("--public", "public_run"), ("--shard=1/1", "shard")])
def test_a_part_of_the_gate_is_never_released(small, option, code):
    small.project.write({"answer.txt": "42\n"})
    assert set(small.judge("part", option).statuses.values()) == {"PASS"}
    small.approve("part")
    assert small.refusals("part") == [code]


def test_a_waived_failure_does_not_hide_that_the_contract_is_a_draft(small):
    small.project.write(
        {"answer.txt": "42\n", "mess": "", "draft.yaml": (small.project.path / "task.yaml").read_text()}
    )
    small.project.sdd("verify", "draft.yaml", "--evidence=../draft")
    small.waive("draft", "tidy")
    small.sign("draft/waiver-tidy.json", "owner")
    small.approve("draft")
    assert {"doubt", "foreign_contract"} <= set(small.refusals("draft"))


def test_signed_evidence_that_drops_a_check(small):
    verification = load(small.folder / "passed/evidence.json")["verification"]
    rewrite(small.folder / "passed/evidence.json", verification=verification | {"checks": verification["checks"][1:]})
    small.approve("passed")
    assert small.refusals("passed") == ["not_run"]


def test_a_key_that_this_release_does_not_know_is_signed_too(small):
    rewrite(small.folder / "passed/evidence.json", remark="added later")
    assert "edited" in small.refusals("passed")


def test_damaged_evidence_is_not_signed(small):
    (small.folder / "passed/manifest.json").unlink()
    refused = sdd(small.project, "sign", "../passed", "--key", small.keys / "ci")
    assert (refused.exit, "manifest.json is missing or changed" in refused.output) == (4, True)


def test_a_remote_that_does_not_answer_is_a_no(small):
    (small.folder / "remote.git").rename(small.folder / "gone.git")
    done = sdd(small.project, "release", "../passed")
    assert (done.exit, "The remote origin cannot be read" in done.output) == (1, True)


def test_a_repository_with_no_remote_releases_to_its_own_branch(small):
    small.project.git("remote", "remove", "origin")
    assert small.refusals("passed") == []


def test_a_draft_never_replaces_a_signed_document(small):
    signed = (small.folder / "passed/approval.json").read_bytes()
    assert sdd(small.project, "approve", "../passed", "--author=agent").exit == 4
    assert (small.folder / "passed/approval.json").read_bytes() == signed


@pytest.mark.parametrize(
    ("check", "expires", "message"),
    [("tidy", "7d", "nothing to waive"), ("tidi", "7d", "Did you mean `tidy`?"), ("tidy", "soon", "is not a date")],
)
def test_a_waiver_that_cannot_be_drafted(small, check, expires, message):
    refused = small.waive("passed", check, expires)
    assert (refused.exit, message in refused.output) == (4, True)


def test_an_approved_edit_to_the_contract_is_released_and_confirmed(small):
    project = small.project
    project.git("switch", "-c", "edit")
    project.replace("task.yaml", "test ! -e mess", "test ! -e clutter")
    project.commit({"answer.txt": "42\n"})
    digest = json.loads(sdd(project, "check", "task.yaml", "--json").output)["approval_digest"]
    must(project, "amend", "task.yaml", f"--approve={digest}", "--reason=renamed", "--author=agent", "-o", "../a.json")
    small.sign("a.json", "owner")
    judged = small.judge("edit", "--candidate=edit", "--amendment=../a.json")
    assert judged.verdict == "PASS", judged.output
    assert judged.evidence["approvals"][0]["approved_by"] == "owner"
    small.approve("edit")
    assert "task.yaml" in load(small.folder / "edit/approval.json")["accepted_test_changes"][0]
    assert small.refusals("edit") == []
    project.git("push", "origin", "edit:main")
    assert small.confirm("edit")["state"] == "COMPLETED"
