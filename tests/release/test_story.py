"""The billing example from a scope failure to its metrics, and then each thing that could be wrong with its release."""

import shlex
from types import SimpleNamespace

import pytest
from support.example import example_project
from support.releasing import World
from support.signing import authorities, load, make_keys, must, printed_json, public_key, rewrite, sdd

ROLES = {"billing-code-owner": ["owner", "deputy"], "subscription-product": ["product"], "gate": ["ci"]}
STYLE = "  - {id: style, command: '! grep -r TODO src', waivable: true, database: false}\n\nsuite:"
POST_COMMIT = "post_commit_checks:\n  - {id: live, verifier: reminder-contract-v4, expect: enqueued_count == 0}\n"
AMENDMENT = "project/.sdd/amendment-1.json"
WAIVER = "waived/waiver-style.json"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The valid world. Its evidence `passed` is approved, and so is `waived`, in which one check failed."""
    world = World(tmp_path_factory.mktemp("billing"))
    make_keys(world.keys, "owner", "deputy", "product", "ci", "stranger")
    project = example_project(world.project.path)
    project.replace("task.yaml", "\nsuite:", STYLE)
    terms = (project.path / "task.yaml").read_text() + POST_COMMIT + authorities(world.keys, ROLES)
    project.commit({"task.yaml": terms})
    world.publish()
    project.git("switch", "-c", "fix")
    project.git("apply", "candidates/out_of_scope.patch")
    project.commit()
    project.branch({"src/reminders/later.py": "# TODO\n"}, "untidy")
    project.git("push", "origin", "fix", "untidy")
    project.git("switch", "main")

    refused = world.judge("refused", "--candidate=fix")
    line = refused.checks["scope_guard"]["details"][-1].partition(": ")[2]
    typed = [{"TEXT": "the status list is exported", "NAME": "agent"}.get(word, word) for word in shlex.split(line)]
    assert project.run(*typed).exit == 0
    world.sign(AMENDMENT, "owner")
    amendment = f"--amendment={world.folder / AMENDMENT}"
    passed = world.judge("passed", "--candidate=fix", amendment)
    world.approve("passed")
    waived = world.judge("waived", "--candidate=untidy", amendment)
    assert world.waive("waived", "style").exit == 0
    world.sign(WAIVER, "owner")
    world.approve("waived")
    return SimpleNamespace(world=world, refused=refused, passed=passed, waived=waived)


@pytest.fixture
def world(story, tmp_path):
    return story.world.copy_to(tmp_path / "world")


def test_the_whole_story(story, world):
    assert [name for name, status in story.refused.statuses.items() if status != "PASS"] == ["scope_guard"]
    before, after = story.refused.evidence["task"], story.passed.evidence["task"]
    assert (story.passed.exit, before["contract_version"], after["contract_version"]) == (0, "v1", "v2")
    (step,) = story.passed.evidence["lineage"]["amendments"]
    assert (step["from_digest"], step["signed_by"]) == (before["contract_digest"], ["owner"])

    remote = world.project.git("ls-remote", "origin")
    released = world.project.sdd("release", "../passed")
    assert (released.exit, released.output.splitlines()[-1]) == (0, "release: yes")
    assert world.project.git("ls-remote", "origin") == remote
    assert world.confirm("passed")["state"] == "NOT_COMMITTED"

    forge = world.elsewhere()
    forge.git("merge", "--no-ff", "origin/fix")
    forge.git("push")
    confirmed = world.project.sdd("confirm", "../passed")
    assert confirmed.exit == 0, confirmed.output
    record = load(world.folder / "passed/confirmation.json")
    assert [step["state"] for step in record["history"]] == ["VERIFYING_POSTCONDITIONS", "COMPLETED"]
    assert record["final_commit"] == forge.git("rev-parse", "HEAD")
    assert [(check["id"], check["status"]) for check in record["checks"]] == [("live", "PASS")]

    must(world.project, "gap", "../passed", "--invariant", "paused_never_enqueued", "--description", "it was")
    report = printed_json(world.project.sdd("metrics", "..", "--json"))
    figures = {m["name"]: (m["numerator"], m["denominator"]) for m in report["metrics"] if m["group"] == "committing"}
    assert figures == {
        "material_amendments": (1, 1),
        "unregistered_amendments": (0, 1),
        "checks_not_run": (0, 21),
        "completed_tasks": (1, 1),
        "invariant_gaps": (1, 1),
        "overdue_waivers": (0, 1),
        "field_coverage": (2, 9),
    }


def test_a_waiver_releases_a_failure_and_leaves_it_failed(story, world):
    assert (story.waived.exit, story.waived.verdict) == (1, "FAIL")
    output = must(world.project, "release", "../waived")
    assert "verdict FAIL" in output
    assert "`style` is FAIL, and waived." in output


def test_a_failure_with_no_waiver(world):
    (world.folder / WAIVER).unlink()
    assert world.refusals("waived") == ["no_waiver"]


@pytest.mark.parametrize("file", [WAIVER, "waived/approval.json"])
def test_a_wrong_role(world, file):
    world.sign(file, "product")
    assert world.refusals("waived") == ["wrong_role"]


@pytest.mark.parametrize("name", ["owner", "ci"])
def test_a_revoked_key(world, name):
    forge = world.elsewhere()
    forge.replace("task.yaml", f"    {name}: {public_key(world.keys, name)}\n", "")
    forge.commit()
    forge.git("push")
    # To revoke a key is to change the contract on the target, which is refused in its own right.
    assert world.refusals("waived") == ["older_version", "revoked_key", "stale", "target_moved"]


@pytest.mark.parametrize(
    ("file", "old", "new", "codes"),
    [
        (WAIVER, b"tidy up", b"tidy-up", ["edited"]),
        ("waived/approval.json", b'"agent"', b'"agenT"', ["edited"]),
        ("waived/evidence.json", b'"pytest-sdd"', b'"pytest-sdD"', ["edited", "other_evidence"]),
        ("waived/candidate.patch", b"TODO", b"TODo", ["not_whole"]),
        ("waived/contract.json", b"make typecheck", b"make typechecK", ["not_whole"]),
        ("waived/policy.json", b"src/reminders/**", b"src/reminderS/**", ["not_whole"]),
    ],
)
def test_one_edited_byte(world, file, old, new, codes):
    path = world.folder / file
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert world.refusals("waived") == codes


@pytest.mark.parametrize("source", ["waived/approval.json", AMENDMENT])
def test_a_signature_moved_to_another_kind_of_document(world, source):
    rewrite(world.folder / WAIVER, signatures=load(world.folder / source)["signatures"])
    assert world.refusals("waived") == ["moved_signature"]


def test_a_signature_moved_from_another_task(world):
    ours = load(world.folder / WAIVER)
    world.sign(WAIVER, "owner", task_id="TASK-OTHER")
    assert world.refusals("waived") == ["another_task"]
    rewrite(world.folder / WAIVER, task_id=ours["task_id"])
    assert world.refusals("waived") == ["moved_signature"]


def test_an_approval_moved_to_other_evidence(world):
    (world.folder / "passed/approval.json").replace(world.folder / "waived/approval.json")
    assert world.refusals("waived") == ["other_evidence"]
    assert world.refusals("passed") == ["no_approval"]


def test_an_approval_that_hides_a_failure(world):
    world.sign("waived/approval.json", "owner", failed_checks=[])
    assert world.refusals("waived") == ["understated"]


def test_an_expired_waiver(world):
    world.sign(WAIVER, "owner", expires_at="2020-01-01T00:00:00Z")
    assert world.refusals("waived") == ["expired_waiver"]


def test_a_waiver_for_another_candidate(story, world):
    world.sign(WAIVER, "owner", candidate_tree=story.passed.evidence["candidate"]["tree"])
    assert world.refusals("waived") == ["stale"]


def test_a_waiver_on_a_hard_check(story, world):
    refused = world.waive("refused", "scope_guard")
    assert refused.exit == 4
    assert "does not mark it `waivable`" in refused.output
    evidence = story.refused.evidence
    binding = {"candidate_tree": evidence["candidate"]["tree"], **evidence["task"]}
    world.sign(WAIVER, "owner", check="scope_guard", **binding)
    world.approve("refused")
    assert world.refusals("refused", "--waiver", world.folder / WAIVER) == ["hard_check"]


def test_evidence_of_an_older_version(world):
    terms = ("--allow-write=docs", "--reason=more", "--author=agent", "-o", "../second.json")
    must(world.project, "amend", "task.yaml", "--amendment", world.folder / AMENDMENT, *terms)
    world.sign("second.json", "deputy")
    assert world.refusals("passed", "--amendment=../second.json") == ["older_version"]


def test_a_target_that_has_moved(world):
    forge = world.elsewhere()
    forge.commit({"README.md": "Changed."})
    forge.git("push")
    before = world.project.git("for-each-ref"), world.project.git("count-objects")
    assert world.refusals("passed") == ["target_moved"]
    assert (world.project.git("for-each-ref"), world.project.git("count-objects")) == before


def test_the_authors_own_signature(world):
    world.sign(WAIVER, "owner", author=" Owner ")
    assert world.refusals("waived") == ["self_signed"]


def test_a_stranger_counts_for_nothing_and_spoils_nothing(world):
    world.sign("passed/approval.json", "stranger")
    assert world.refusals("passed") == ["stranger"]
    world.sign("passed/approval.json", "stranger", "deputy")
    world.sign("passed/evidence.json", "ci", "stranger")
    assert world.refusals("passed") == []


def test_every_reason_is_given_at_once(world):
    world.sign("waived/evidence.json")
    world.sign(WAIVER, "product", expires_at="2020-01-01T00:00:00Z")
    (world.folder / "waived/approval.json").unlink()
    assert world.refusals("waived") == ["expired_waiver", "no_approval", "unsigned", "wrong_role"]
    assert sdd(world.project, "release", "../waived").output.endswith("release: no\n")


def test_documents_saved_by_another_editor_still_verify(world):
    for file in (world.folder / "waived").rglob("*.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n  ", b"\n\t").replace(b"\n", b"\r\n"))
    assert world.refusals("waived") == []
