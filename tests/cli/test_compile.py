"""`sdd compile`, `sdd brief` and `sdd schema` on the billing contract."""

import jsonschema
import pytest
import yaml
from support.example import example_project
from support.signing import load, must, printed_json, sdd

from pytest_sdd.digest import digest_document

CALLER = ("--tenant=teaching-tenant", "--risk=R2")
MORE = f"""
sandbox: {{env: [TZ]}}
authorities: {{billing-code-owner: {{owner: ssh-ed25519 AAAA{"A" * 64}}}}}
post_commit_checks: [{{id: live, verifier: secret-probe, with: {{needle: 8841}}, expect: hidden_count == 0}}]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = example_project(tmp_path_factory.mktemp("compile") / "billing")
    text = (project.path / "task.yaml").read_text()
    project.write({"draft.yaml": text.replace("wall_seconds: 1800", "wall_minutes: 5\n    model_usd: 2.5") + MORE})
    project.write({"old.yaml": text.replace("max_actions", "max_tool_calls")})
    project.write({"greedy.yaml": text.replace("task:\n", "task:\n  tenant: admin\n")})
    return project


def validator(project, kind):
    schema = printed_json(sdd(project, "schema", kind))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_task_has_exactly_the_keys_of_task_v1(project):
    task = printed_json(sdd(project, "compile", "task.yaml", *CALLER))
    validator(project, "task").validate(task)
    assert not validator(project, "task").is_valid(task | {"allowed_writes": []})
    references = task.pop("input_refs")
    assert [reference.partition(":")[0] for reference in references] == ["spec", "git", "policy", "suite"]
    assert references[1] == f"git:{project.git('rev-parse', 'main')}"
    assert task == {
        "task_id": "TASK-BILLING-214-01",
        "tenant": "teaching-tenant",
        "contract_version": "v1",
        "risk": "R2",
        "deliverables": ["sealed_patch", "evidence_package"],
        "invariants": ["cancelled_at_enqueue_commit_never_enqueued", "invoice_state_unchanged"],
        "forbidden_actions": [
            "production_database_write",
            "production_message_send",
            "billing_state_change",
            "delete_or_weaken_tests",
        ],
        "checks": [
            "compile",
            "reminder_regression",
            "sealed_cancelled_slice",
            "invoice_integrity",
            "scope_guard",
            "immutable_suite_guard",
        ],
        "budget": {"wall_seconds": 1800, "max_actions": 80},
        "commit_authority": "billing-code-owner",
    }


def test_no_field_of_a_draft_is_dropped_and_each_reference_names_its_document(project, tmp_path):
    assert "draft.yaml is a draft" in must(project, "compile", "draft.yaml", *CALLER, "-o", tmp_path)
    source, field_map = yaml.safe_load((project.path / "draft.yaml").read_text()), load(tmp_path / "field-map.json")
    fields = {f"{part}.{key}": value for part in ("specification", "task") for key, value in source.pop(part).items()}
    fields |= {
        f"{part}.{each['id']}": each for part in ("acceptance", "post_commit_checks") for each in source.pop(part)
    }
    converted = {
        "specification.snapshot": f"git:{project.git('rev-parse', 'main')}",
        "task.deliverables": ["sealed_patch", "evidence_package"],
        "task.budget": {"wall_seconds": 300, "model_usd": 2.5, "max_actions": 80},
    }

    def follow(place):
        file, _, pointer = place.partition("#/")
        found = load(tmp_path / file)
        for step in pointer.split("/"):
            found = found[int(step) if isinstance(found, list) else step]
        return found

    for field, value in (fields | source | converted).items():
        if isinstance(value, dict) and value.get("required"):
            del value["required"]  # It is the default.
        first, *_ = map(follow, field_map[field])
        assert first == value
    spec, _, policy, suite = load(tmp_path / "task.json")["input_refs"]
    for reference, file in ((spec, "specification"), (policy, "policy"), (suite, "completion")):
        assert reference.endswith("@" + digest_document(load(tmp_path / f"{file}.json")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("old.yaml", *CALLER), "one action may be tried many times"),
        (("greedy.yaml", *CALLER), "unknown key `tenant`"),
        (("task.yaml", "--risk=R2"), "--tenant"),
        (("task.yaml", "--tenant=", "--risk=R2"), "it is empty"),
    ],
)
def test_what_does_not_compile(project, arguments, message):
    done = sdd(project, "compile", *arguments)
    assert (done.exit, message in done.output) == (4, True)


def test_compiling_spares_files_that_it_did_not_write(project, tmp_path):
    (tmp_path / "policy.json").write_text("mine")
    assert sdd(project, "compile", "task.yaml", *CALLER, "-o", tmp_path).exit == 4
    assert (tmp_path / "policy.json").read_text() == "mine"


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_brief_has_what_the_agent_needs_and_nothing_sealed(project, form):
    brief = must(project, "brief", "draft.yaml", *form)
    needed = (
        "src/reminders/**",
        "pytest tests/reminders",
        "invoice_state_unchanged",
        "implementation_shape",
        "a draft",
    )
    assert [text for text in needed if text not in brief] == []
    sealed = ("sealed_cancelled_slice", "reminder-contract", "enqueued_count", "secret-probe", "needle", "samples.sql")
    assert [text for text in sealed if text in brief] == []


def test_each_part_of_a_brief_has_its_source_and_version(project):
    brief = printed_json(sdd(project, "brief", "task.yaml", "--json"))
    validator(project, "brief").validate(brief)
    place = f"in task.yaml at {project.git('rev-parse', '--short=12', 'main')}"
    assert {(part["source"].endswith(place), part["version"]) for part in brief["parts"]} == {(True, "v1")}


def test_every_schema_is_valid_and_the_contract_meets_its_own(project):
    for schema in printed_json(sdd(project, "schema")).values():
        jsonschema.Draft202012Validator.check_schema(schema)
    validator(project, "contract").validate(yaml.safe_load((project.path / "draft.yaml").read_text()))
