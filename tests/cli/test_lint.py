import pytest
from support.contracts import contract
from support.example import example_project
from support.projects import Project
from support.signing import printed_json, sdd

LIMITS = "  budget: {wall_seconds: 600}\n  forbidden_actions: [delete_or_weaken_tests]\nacceptance:"
STANDING = contract("{id: tests, command: pytest}").replace("acceptance:", LIMITS)
KEY = "ssh-ed25519 AAAA" + "A" * 64


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"Makefile": "X := 1\ntypes lint: dep\n\ttrue\n", "run.sh": "", "src/a.py": "", "tests/test_a.py": ""}
    files["acceptance/own.py"] = "import pytest\n@pytest.fixture\ndef own_check(): ...\n"
    return Project.create(tmp_path_factory.mktemp("lint"), files)


def lint(project, old="", new="", more=""):
    """The contract stays a draft."""
    assert old in STANDING
    project.write({"task.yaml": STANDING.replace(old, new) + more})
    done = sdd(project, "lint", "task.yaml", "--json")
    report = printed_json(done)
    assert done.exit == (0 if report["clean"] else 1)
    return report


@pytest.mark.parametrize(
    "more",
    [
        "",
        "  - {id: a, command: 'X=1 make types lint Y=2 && ./run.sh | grep -q \"a;b\" > out.txt'}",
        "  - {id: a, command: 'cd src && ./built'}",
        "  - {id: a, command: 'make -C docs html'}",
        "  - {id: a, verifier: own-check, expect: ok}\nsuite: {verifiers: acceptance}",
        "  - {id: a, verifier: usage-record, expect: within_budget}",
    ],
)
def test_a_sound_contract_is_clean(project, more):
    assert lint(project, more=more)["clean"]


@pytest.mark.parametrize(
    ("old", "new", "more", "field", "words"),
    [
        ("  budget: {wall_seconds: 600}\n", "", "", "task.budget", "no budget"),
        ("git:main", "git:nowhere", "", "specification.snapshot", "not a branch or commit"),
        ("task:", "  invariant: [kept]\ntask:", "", "specification.invariant", "covers `kept`"),
        ("pytest", "pytest, covers: [kept]", "", "acceptance.tests", "no invariant or forbidden action"),
        ("pytest", "true && no-such-program", "", "acceptance.tests", "no program `no-such-program`"),
        ("pytest", "make typecheck", "", "acceptance.tests", "target `typecheck`"),
        ("pytest", "./rum.sh", "", "acceptance.tests", "no file ./rum.sh"),
        ("", "", "post_commit_checks: [{id: a, verifier: gone, expect: ok}]", "post_commit_checks.a", "no verifier"),
        ("", "", "  - {id: a, verifier: table-hash-compare, expect: ok}", "acceptance.a", "nothing to compare"),
        ("", "", "database: {setup: [schema.sql]}", "database.setup", "no file schema.sql"),
        (
            "owner: maintainers",
            "owner: x",
            f"authorities: {{maintainers: {{n: {KEY}}}}}",
            "specification.owner",
            "no key",
        ),
    ],
)
def test_what_is_missing(project, old, new, more, field, words):
    report = lint(project, old, new, more)
    (remark,) = report["missing"]
    assert (remark["field"], words in remark["text"], report["conflicting"]) == (field, True, [])


@pytest.mark.parametrize(
    ("writes", "forbidden", "conflicts"),
    [
        ("[src/billing/state.py]", "billing_state_change", 1),
        ("[db/migrations/**]", "write_migration", 1),
        ("[tests/**]", "modify_tests", 1),
        ("[tests/**]", "delete_or_weaken_tests", 0),
        ("['**', '!src/billing/state.py']", "billing_state_change", 0),
        ("[src/database/**]", "production_database_write", 0),
    ],
)
def test_writes_that_an_action_forbids(project, writes, forbidden, conflicts):
    report = lint(project, STANDING, STANDING.replace('["**"]', writes).replace("delete_or_weaken_tests", forbidden))
    assert (len(report["conflicting"]), report["missing"]) == (conflicts, [])


def test_writes_that_are_all_frozen(project):
    assert len(lint(project, '["**"]', "[golden/a.txt, src]", "suite: {frozen: [golden/**]}")["conflicting"]) == 1


def test_an_open_choice_is_no_fault_unless_it_must_be_settled(project):
    report = lint(project, "task:", "  intentionally_open: [shape]\ntask:")
    assert (report["clean"], report["intentionally_open"]) == (True, ["shape"])
    assert len(lint(project, "task:", "  intentionally_open: [shape, budget]\ntask:")["conflicting"]) == 1


def test_it_shows_the_files_that_a_change_could_touch(project):
    assert lint(project, '["**"]', "[src, '*.sh']")["writable_files"] == ["run.sh", "src/a.py"]


def test_the_example_holds_all_six_kinds_and_has_all_that_its_checks_name(tmp_path):
    report = printed_json(sdd(example_project(tmp_path / "billing"), "lint", "task.yaml", "--json"))
    held = [kind["name"] for kind in report["kinds"] if kind["held_in"]]
    assert held == ["business", "task", "tool", "policy", "verification", "release"]
    assert {remark["field"] for remark in report["missing"] + report["conflicting"]} <= {"specification.invariant"}
