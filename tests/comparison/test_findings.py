"""What a finding says, and the digest that approves it."""

import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.comparing import CART, CHECKS, CONFTEST, PRICES, judge, shop

from pytest_sdd.report.findings import describe_findings
from pytest_sdd.results import Finding

WEAKER = (CART, "count == 1", "count >= 0")
RECEIPT = "tests/data/receipt.txt"


def test_a_finding_gives_the_place_the_text_and_the_tests():
    [found] = judge(WEAKER).findings
    assert (found.path, found.line, found.subject, found.cause) == (CART, 9, "test_put", "assertion changed")
    assert (found.old, found.new, found.tests) == ("assert count == 1", "assert count >= 0", (f"{CART}::test_put",))
    assert "approve" in found.next_step


@pytest.mark.parametrize(
    ("edit", "names"),
    [
        ((CHECKS, "==", ">="), "test_put"),
        ((CONFTEST, "return Cart()", "return None"), "test_put test_names test_needs_a_price test_discount"),
        ((CART, "from shop import Cart", "from unittest.mock import Mock as Cart"), "TestEmpty::test_is_free"),
        ((CART, None), "test_put test_names test_needs_a_price test_discount TestEmpty::test_is_free"),
        ((CART, "class TestEmpty:\n", "class TestEmpty:\n    __test__ = False\n"), "TestEmpty::test_is_free"),
    ],
)
def test_one_cause_is_one_finding_with_every_test_that_it_reaches(edit, names):
    [found] = judge(edit).findings
    assert set(found.tests) == {f"{CART}::{name}" for name in names.split()}


def test_there_is_no_digest_without_something_to_approve():
    harmless = judge((CART, "# A note."))
    assert harmless.digest() is None
    trusted = [[Finding(origin="trusted", cause="changed", path="task.yaml", fingerprint=each)] for each in "ab"]
    assert re.fullmatch("[0-9a-f]{16}", harmless.digest(trusted[0]))
    assert harmless.digest(trusted[0]) != harmless.digest(trusted[1])


def test_the_digest_survives_a_rebase_and_a_change_to_source():
    edits = [
        WEAKER,
        (CART, "def test_new(): ..."),
        (RECEIPT, "total 300", "total 1"),
        ("pyproject.toml", "not slow", "money"),
    ]
    upstream = [
        (CART, "NAMES = ", "import os\n\ndef test_upstream():\n    assert os\n\nNAMES = "),
        (CART, "== 270", "== 280"),
        (RECEIPT, "tea", "header\n\ntea"),
        ("pyproject.toml", '"money"]', '"money", "fast"]'),
    ]
    digest = judge(*edits).digest()
    assert judge(*edits, ("shop/cart.py", "A = 1"), given=upstream).digest() == digest
    assert judge(*edits, collected=frozenset({CART, PRICES})).digest() == digest


@pytest.mark.parametrize(
    "further",
    [
        (CART, ">= 0", ">= -1"),
        (CART, "    assert_total(cart, 250)\n", ""),
        (CART, "# A note."),
        (PRICES, "def test_new(): ..."),
        (RECEIPT, "jam 1"),
        ("pyproject.toml", '"money"]', '"money", "fast"]'),
    ],
)
def test_the_digest_lapses_on_any_further_test_change(further):
    assert judge(WEAKER, further).digest() != judge(WEAKER).digest()


def test_the_digest_tells_the_same_edit_to_two_like_lines_apart():
    twice = [(CART, "    assert count == 1\n", "    assert count == 1\n    cart.put('a', 0)\n" * 3)]
    lines = shop(*twice)[CART].split("assert count == 1")
    texts = [
        "assert count == 1".join(lines[:at]) + "assert count" + "assert count == 1".join(lines[at:]) for at in (2, 3)
    ]
    assert len({judge((CART, None), (CART, text), given=twice).digest() for text in texts}) == 2


@given(st.data())
def test_any_changed_constant_that_a_test_depends_on_is_a_finding(data):
    path = data.draw(st.sampled_from([CART, PRICES, CONFTEST]))
    module = ast.parse(shop()[path])
    constants = [node for node in ast.walk(module) if isinstance(node, ast.Constant) and node.value != "not yet"]
    constant = data.draw(st.sampled_from(constants))
    constant.value = data.draw((st.integers() | st.text("ab,") | st.none()).filter(lambda each: each != constant.value))
    assert judge((path, None), (path, ast.unparse(module))).findings


@given(st.data())
def test_shuffling_and_reprinting_a_modules_functions_is_harmless(data):
    path = data.draw(st.sampled_from([CART, PRICES, CONFTEST]))
    body = ast.parse(shop()[path]).body
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    shuffled = [node for node in body if node not in functions] + data.draw(st.permutations(functions))
    comparison = judge((path, None), (path, "\n".join(map(ast.unparse, shuffled))))
    assert (comparison.findings, comparison.renames) == ((), {})


def test_approval_is_offered_once():
    first, second = judge((CART, "count == 1", "count"), (PRICES, "== 1200", "> 0")).findings
    assert describe_findings([first], "9f2c")[-1] == "  Restore it, or ask a maintainer to approve 9f2c."
    offers = [line for line in describe_findings([first, second], "9f2c") if "approve" in line]
    assert offers == ["If these changes are meant, ask a maintainer to approve 9f2c."]
