import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.contracts import contract

from pytest_sdd.contract.differences import differences
from pytest_sdd.contract.fields import contract_of, fields_of
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.patterns import Patterns
from pytest_sdd.errors import UsageError

CHECK = {"id": "a.b", "command": "pytest", "timeout": 60}
BASE = fields_of(load_contract(contract().encode(), "task.yaml")) | {
    "acceptance.a.b": CHECK,
    "task.budget": {"wall_seconds": 120, "max_actions": 5},
    "task.forbidden_actions": ["send"],
    "specification.invariant": ["kept"],
}


def directions(old, new):
    return [each.direction for each in differences(contract_of(BASE | old, "old"), contract_of(BASE | new, "new"))]


@pytest.mark.parametrize(
    ("field", "value", "direction"),
    [
        ("task.budget", {"wall_minutes": 2, "max_actions": 4}, "neither"),
        ("task.budget", {"wall_minutes": 3, "max_actions": 5}, "widens"),
        ("task.budget", {"wall_seconds": 120}, "widens"),
        ("task.allowed_writes", ["**", "!db"], "neither"),
        ("task.forbidden_actions", [], "widens"),
        ("task.forbidden_actions", ["send", "pay"], "neither"),
        ("task.commit_authority", "agents", "widens"),
        ("sandbox", {"network": True}, "widens"),
        ("specification.invariant", [], "lowers"),
        ("specification.snapshot", "git:other", "lowers"),
        ("acceptance.answer", None, "lowers"),
        ("acceptance.new", {"id": "new", "command": "true"}, "neither"),
        ("acceptance.a.b", CHECK | {"waivable": True}, "lowers"),
        ("acceptance.a.b", CHECK | {"required": False}, "lowers"),
        ("acceptance.a.b", CHECK | {"command": "pytest -k x"}, "lowers"),
        ("acceptance.a.b", CHECK | {"timeout": 30, "must_pass": ["t.py::t"]}, "neither"),
    ],
)
def test_the_direction_of_a_change(field, value, direction):
    assert directions({}, {field: value}) == [direction]


PATTERNS = st.lists(st.sampled_from(["**", "a/*", "a/x", "*.py", "!a/*", "!a/x", "!*.py"]), max_size=4)


@given(PATTERNS, PATTERNS)
def test_a_scope_that_allows_a_new_path_is_always_called_wider(old, new):
    gained = any(Patterns(new).matches(path) > Patterns(old).matches(path) for path in ("a/x", "a/y", "b.py", "c"))
    assert "widens" in directions({"task.allowed_writes": old}, {"task.allowed_writes": new}) or not gained


@given(st.dictionaries(st.text(max_size=5), st.text(max_size=8) | st.booleans() | st.integers(-99, 99), max_size=3))
def test_fields_come_back_as_they_went_in(arguments):
    check = {"id": "v", "verifier": "v", "expect": "ok", "with": arguments}
    assert fields_of(contract_of(BASE | {"acceptance.v": check}, "x"))["acceptance.v"].get("with", {}) == arguments


def test_optional_sections_leave_a_digest_as_it_was():
    assert msgspec.to_builtins(load_contract(contract().encode(), "x")).keys() == {
        "specification",
        "task",
        "acceptance",
    }


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("authorities: {r: {n: hunter2}}", "the key of `n` is not an SSH public key"),
        ("authorities: {r: [n]}", "must be a mapping"),
        ("post_commit_checks: [{id: p}]", "needs exactly one of"),
        ("post_commit_checks: [{id: p, command: x, required: false}]", "no check is required"),
        ("  - {id: r, verifier: signed-review, expect: reviewed}", "what is to be reviewed"),
    ],
)
def test_the_release_sections_are_validated(rest, message):
    with pytest.raises(UsageError, match=message):
        load_contract((contract() + rest).encode(), "task.yaml")
