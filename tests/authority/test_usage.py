import json
import re

import msgspec
import pytest
from support.signing import load, must
from support.transcripts import DOCS

from pytest_sdd.authority.usage import Usage, read_usage, reckon
from pytest_sdd.contract.model import Budget, Task
from pytest_sdd.errors import UsageError

TICKET = {"effect_id": "e1", "kind": "ticket_opened"}
RECORD = {
    "task_id": "TASK-1",
    "contract_version": "v1",
    "wall_seconds": 600,
    "model_usd": 1.5,
    "actions": [{"action_id": "a", "kind": "edit", "retries": 5}, {"action_id": "b", "kind": "edit"}],
    "effects": [TICKET],
}
TASK = Task(
    task_id="TASK-1",
    contract_version="v1",
    allowed_writes=(),
    commit_authority="x",
    forbidden_actions=("message_send",),
    budget=Budget(wall_minutes=10, max_actions=2, model_usd=1.5),
)


def record(world, **changes):
    (world.folder / "usage.json").write_text(json.dumps(RECORD | changes))
    return "--usage=../usage.json"


@pytest.mark.parametrize(
    ("changes", "breaches"),
    [
        ({}, ()),
        ({"wall_seconds": 600.5}, ("wall_seconds: 600.5 used, 600 allowed",)),
        ({"model_usd": 1.51}, ("model_usd: 1.51 used, 1.5 allowed",)),
        ({"actions": [{"action_id": name, "kind": "edit"} for name in "abc"]}, ("max_actions: 3 used, 2 allowed",)),
        ({"actions": [{"action_id": "a", "kind": "Message-Send"}]}, ("action a: Message-Send is forbidden",)),
        ({"effects": [{"effect_id": "e", "kind": "message_send"}]}, ("effect e: message_send is forbidden",)),
    ],
)
def test_a_record_is_held_to_the_contract(changes, breaches):
    assert reckon(msgspec.convert(RECORD | changes, Usage), TASK, ()).breaches == breaches


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task_id": "TASK-2"}, "records TASK-2 v1"),
        ({"contract_version": "v0"}, "records TASK-1 v0"),
        ({"actions": [{"action_id": "a", "kind": "edit"}] * 2}, "`a` twice"),
        ({"wall_seconds": -1}, "wall_seconds"),
        ({"model_usd": float("nan")}, "not sound JSON"),
        ({"efects": []}, "unknown field `efects`"),
    ],
)
def test_a_bad_record_is_refused(tmp_path, changes, message):
    (tmp_path / "usage.json").write_text(json.dumps(RECORD | changes))
    with pytest.raises(UsageError, match=message):
        read_usage(tmp_path / "usage.json", TASK)


def test_the_record_in_the_docs_is_valid():
    (shown,) = re.findall(r"```json\n(.*?)```", (DOCS / "release.md").read_text(), re.DOTALL)
    assert len(msgspec.json.decode(shown, type=Usage).actions) == 2


def test_the_gate_fails_a_forbidden_effect_and_keeps_the_record(world):
    world.project.write({"extra.txt": None})
    effects = [{"effect_id": "e", "kind": "message_send"}]
    done = world.judge("over", record(world, effects=effects))
    assert (done.verdict, done.statuses["usage_guard"]) == ("FAIL", "FAIL")
    assert "effect e: message_send is forbidden" in done.output
    assert done.evidence["effects"] == load(done.folder / "usage.json")["effects"] == effects
    totals = {"not_measured": [], "wall_seconds": 600, "actions": 2, "retries": 5, "model_usd": 1.5}
    assert done.evidence["attempt"]["usage"] == totals


def test_a_limit_that_the_record_is_silent_on_is_not_run(world):
    assert world.judge("silent", record(world, model_usd=None)).statuses["usage_guard"] == "NOT_RUN"


def test_the_next_attempt_accounts_for_the_effects_that_an_amendment_lists(world):
    terms = ("--allow-write=extra.txt", "--reason=needed", "--author=agent", "-o", "../a.json")
    must(world.project, "amend", "task.yaml", record(world), *terms)
    world.sign("a.json", "owner")
    assert "e1: ticket_opened" in must(world.project, "brief", "task.yaml", "--amendment=../a.json")

    without = world.judge("without", "--amendment=../a.json")
    assert (without.verdict, without.statuses["usage_guard"]) == ("INCONCLUSIVE", "NOT_RUN")
    unmeasured = ["wall_seconds", "max_actions", "model_usd", "forbidden_actions"]
    assert without.evidence["attempt"]["usage"] == {"not_measured": unmeasured}
    later = {"contract_version": "v2", "effects": []}
    assert world.judge("silent", "--amendment=../a.json", record(world, **later)).verdict == "FAIL"
    done = world.judge("told", "--amendment=../a.json", record(world, **later, reconciled={"e1": "closed"}))
    assert (done.verdict, done.evidence["effects"]) == ("PASS", [TICKET | {"reconciled": "closed"}])
