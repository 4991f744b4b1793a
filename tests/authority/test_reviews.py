import pytest
from support.signing import must, sdd

REVIEW = "  - {id: read, verifier: signed-review, with: {deliverables: [study/**]}, expect: reviewed}\n"


@pytest.fixture
def study(world):
    world.project.replace("task.yaml", "acceptance:\n", f"acceptance:\n{REVIEW}")
    world.project.replace("task.yaml", "[answer.txt]", "[study]")
    world.project.commit()
    world.project.write({"study/findings.md": "It depends.\n", "study/data.csv": "1\n"})
    return world


def review(world, signer, *arguments, file="review.json"):
    must(world.project, "review", "task.yaml", "--summary=read it", "--author=agent", "-o", f"../{file}", *arguments)
    world.sign(file, signer)
    return f"--review=../{file}"


def test_with_no_review_it_is_not_run(study):
    done = study.judge("none")
    assert (done.verdict, done.statuses["read"]) == ("INCONCLUSIVE", "NOT_RUN")


def test_a_review_passes_the_files_that_were_read_and_leaves_the_conclusions_unverified(study):
    given = review(study, "owner")
    done = study.judge("read", given)
    assert (done.verdict, done.checks["read"].get("sealed", False)) == ("PASS", False)
    assert done.checks["read"]["observations"] == {
        "reviewed": True,
        "reviewed_by": "owner",
        "conclusions": "unverified",
    }
    study.approve("read")
    assert study.refusals("read") == []

    study.project.write({"study/appendix.md": "New claims.\n"})
    result = study.judge("edited", given).checks["read"]
    assert (result["status"], "study/appendix.md changed since" in result["reason"]) == ("NOT_RUN", True)


def test_a_review_by_another_role_does_not_count(study):
    result = study.judge("wrong", review(study, "ci")).checks["read"]
    assert (result["status"], "whose role is `gate`" in result["reason"]) == ("NOT_RUN", True)


def test_one_rejection_fails_the_check(study):
    done = study.judge("split", review(study, "owner"), review(study, "deputy", "--reject", file="no.json"))
    assert (done.statuses["read"], done.checks["read"]["details"]) == ("FAIL", ["deputy rejected it: read it"])


def test_what_was_not_delivered_cannot_be_accepted(study):
    done = sdd(study.project, "review", "task.yaml", "--candidate=main", "--summary=fine", "--author=agent")
    assert (done.exit, "The candidate has no study/**" in done.output) == (4, True)
