import pytest
from support.signing import authorities, load, rewrite

from pytest_sdd.digest import digest_document


def merge(forge):
    forge.git("merge", "--no-ff", "origin/fix")


def fast_forward(forge):
    forge.git("merge", "origin/fix")


def squash(forge):
    forge.git("merge", "--squash", "origin/fix")
    forge.commit()


def rebase(forge):
    forge.git("cherry-pick", "-x", "HEAD..origin/fix")


def land(world, how, before=None, after=None):
    forge = world.elsewhere()
    if before:
        forge.commit(before)
    how(forge)
    landed = forge.git("rev-parse", "HEAD")
    if after:
        forge.commit(after)
    forge.git("push")
    return landed


def rejudge(world, edit):
    world.project.commit({"task.yaml": edit((world.project.path / "task.yaml").read_text())})
    world.project.git("push", "origin", "main")
    assert world.judge("passed", "--candidate=fix").verdict == "PASS"


@pytest.mark.parametrize("how", [merge, squash, rebase])
def test_the_candidate_is_found_among_other_work_on_the_same_file(small, how):
    notes = (small.project.path / "notes.txt").read_text().replace("line 3\n", "third\n")
    landed = land(small, how, before={"notes.txt": notes}, after={"answer.txt": "43\n"})
    record = small.confirm("passed")
    assert (record["state"], record["final_commit"]) == ("COMPLETED", landed)


def test_a_pinned_candidate_may_hold_an_earlier_version_of_its_contract(small):
    project = small.project
    project.replace("task.yaml", "git:main", f"git:{project.git('rev-parse', 'HEAD')}")
    project.commit()
    project.git("switch", "fix")
    project.git("merge", "main")
    project.git("push", "origin", "fix")
    project.git("switch", "main")
    rejudge(small, lambda text: text.replace("git:", "git: "))
    small.approve("passed")
    landed = land(small, squash)
    record = small.confirm("passed")
    assert (record["state"], record["final_commit"]) == ("COMPLETED", landed)


def test_a_fast_forward(small):
    landed = land(small, fast_forward)
    assert small.confirm("passed")["final_commit"] == landed
    assert load(small.folder / "passed/post-commit/evidence.json")["candidate"]["commit"] == landed


def test_half_of_the_candidate_is_not_the_candidate(small):
    land(small, lambda forge: forge.git("cherry-pick", "origin/fix~"))
    assert small.confirm("passed")["state"] == "NOT_COMMITTED"


@pytest.mark.parametrize("flag", ["--squash", "--no-ff"])
def test_a_merge_that_brings_more_than_was_judged(small, flag):
    def with_extra(forge):
        forge.git("merge", flag, "--no-commit", "origin/fix")
        forge.commit({"extra.py": "unjudged = True\n"})

    land(small, with_extra)
    record = small.confirm("passed")
    assert (record["state"], record["checks"]) == ("COMMITTED_BUT_UNVERIFIED", [])
    assert "changes that were not judged" in record["reasons"][0]


def test_a_merge_that_throws_the_candidate_away(small):
    land(small, lambda forge: forge.git("merge", "--no-ff", "-s", "ours", "origin/fix"))
    assert small.confirm("passed")["state"] == "COMMITTED_BUT_UNVERIFIED"


def test_a_post_commit_check_that_fails(small):
    land(small, merge, before={"outage": ""})
    record = small.confirm("passed")
    assert [step["state"] for step in record["history"]] == ["VERIFYING_POSTCONDITIONS", "COMMITTED_BUT_UNVERIFIED"]
    assert [(check["id"], check["status"]) for check in record["checks"]] == [("healthy", "FAIL")]


def test_a_post_commit_check_that_cannot_run(small):
    rejudge(small, lambda text: text + "  - {id: probe, verifier: absent, expect: ok}\n")
    small.approve("passed")
    land(small, merge)
    record = small.confirm("passed")
    assert (record["state"], record["checks"][1]["status"]) == ("COMMITTED_BUT_UNVERIFIED", "NOT_RUN")


def test_no_command_is_run_from_evidence_that_nobody_signed(small):
    land(small, merge)
    small.sign("passed/evidence.json", "stranger")
    assert small.confirm("passed")["state"] == "COMMITTED_BUT_UNVERIFIED"
    assert not (small.folder / "passed/post-commit").exists()


def test_with_no_authorities_the_repository_vouches_for_the_commands(small):
    rejudge(small, lambda text: text.replace(authorities(small.keys, {"maintainers": ["owner"], "gate": ["ci"]}), ""))
    land(small, squash)
    assert small.confirm("passed")["state"] == "COMPLETED"

    folder = small.folder / "passed"
    rewrite(folder / "contract.json", post_commit_checks=[{"id": "healthy", "command": "true"}])
    old, new = (
        load(folder / "evidence.json")["task"]["contract_digest"],
        digest_document(load(folder / "contract.json")),
    )
    (folder / "evidence.json").write_text((folder / "evidence.json").read_text().replace(old, new))
    assert small.confirm("passed")["reasons"] == ["The evidence's contract is not the one in origin/main."]


def test_a_contract_that_only_delivers_a_patch_ends_at_acceptance(small):
    rejudge(small, lambda text: text.partition("post_commit_checks")[0])
    small.approve("passed")
    record = small.confirm("passed")
    assert ([step["state"] for step in record["history"]], record["final_commit"]) == (["ACCEPTED"], None)
    small.judge("failed")
    small.approve("failed")
    assert small.confirm("failed")["state"] == "NOT_ACCEPTED"
