"""The billing example from a scope failure to its metrics, as the docs tell it. Then each thing that could be wrong."""

import pytest
from support.example import example_project
from support.releasing import World
from support.signing import load, make_keys, must, public_key, rewrite, sdd
from support.transcripts import DOCS, play

UP_TO_THE_RELEASE, _, FROM_THE_MERGE = (DOCS / "release.md").read_text().partition("## Confirm the merge")
AMENDMENT = "amendment-1.json"
WAIVER = "waived/waiver-style.json"


@pytest.fixture(scope="module")
def valid_world(tmp_path_factory):
    """Its evidence `passed` may be released, and so may `waived`, in which one check failed."""
    world = World(tmp_path_factory.mktemp("billing"), "project/.sdd")
    play(UP_TO_THE_RELEASE, example_project(world.project.path).path)
    make_keys(world.keys, "stranger")
    return world


@pytest.fixture
def world(valid_world, tmp_path):
    return valid_world.copy_to(tmp_path / "world")


def test_the_whole_story(world):
    after, trusted = load(world.folder / "passed/evidence.json"), must(world.project, "brief", "task.yaml")
    (step,) = after["lineage"]["amendments"]
    assert (step["from_digest"] in trusted, after["task"]["contract_digest"] in trusted) == (True, False)
    assert (step["signed_by"], after["task"]["contract_version"]) == (["owner"], "v2")
    assert world.project.git("ls-remote", "origin", "main").startswith(after["lineage"]["trusted"]["commit"])

    play(FROM_THE_MERGE, world.project.path)
    record = load(world.folder / "passed/confirmation.json")
    assert [step["state"] for step in record["history"]] == ["NOT_COMMITTED", "VERIFYING_POSTCONDITIONS", "COMPLETED"]
    assert world.project.git("ls-remote", "origin", "main").startswith(record["final_commit"])
    assert world.project.git("status", "--porcelain") == ""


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
    role_left_empty = ["no_such_role"] * (name == "owner")
    assert world.refusals("waived") == [*role_left_empty, "older_version", "revoked_key", "stale", "target_moved"]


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


def test_a_waiver_for_another_candidate(world):
    world.sign(WAIVER, "owner", candidate_tree=load(world.folder / "passed/evidence.json")["candidate"]["tree"])
    assert world.refusals("waived") == ["stale"]


def test_a_waiver_on_a_hard_check(world):
    verification = load(world.folder / "waived/evidence.json")["verification"]
    for check in verification["checks"]:
        check["status"] = "FAIL" if check["id"] == "invoice_integrity" else "PASS"
    rewrite(world.folder / "waived/evidence.json", verification=verification)
    world.approve("waived")
    assert "does not mark it `waivable`" in world.waive("waived", "invoice_integrity").output
    world.sign(WAIVER, "owner", check="invoice_integrity")
    assert world.refusals("waived") == ["hard_check"]


def test_evidence_of_an_older_version(world):
    terms = ("--allow-write=docs", "--reason=more", "--author=agent", "-o", ".sdd/second.json")
    must(world.project, "amend", "task.yaml", "--amendment", world.folder / AMENDMENT, *terms)
    world.sign("second.json", "owner")
    assert world.refusals("passed", "--amendment=.sdd/second.json") == ["older_version"]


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
    world.sign("passed/approval.json", "stranger", "owner")
    world.sign("passed/evidence.json", "ci", "stranger")
    assert world.refusals("passed") == []


def test_every_reason_is_given_at_once(world):
    world.sign("waived/evidence.json")
    world.sign(WAIVER, "product", expires_at="2020-01-01T00:00:00Z")
    (world.folder / "waived/approval.json").unlink()
    assert world.refusals("waived") == ["expired_waiver", "no_approval", "unsigned", "wrong_role"]
    assert sdd(world.project, "release", ".sdd/waived").output.endswith("release: no\n")


def test_documents_saved_by_another_editor_still_verify(world):
    for file in (world.folder / "waived").rglob("*.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n  ", b"\n\t").replace(b"\n", b"\r\n"))
    assert world.refusals("waived") == []
