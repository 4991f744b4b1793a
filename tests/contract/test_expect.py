import contextlib
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_sdd.contract.expect import holds
from pytest_sdd.contract.expect_syntax import ExpectSyntaxError, parse
from pytest_sdd.contract.model import Task
from pytest_sdd.errors import NotRun

TASK = Task(task_id="T", contract_version="v1", allowed_writes=("src/**",), commit_authority="owner")


class Agreeable(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return True


OBSERVED = {
    "n": 0,
    "ok": True,
    "one": 1,
    "total": Decimal("10.10"),
    "tenth": 0.1,
    "word": "sent",
    "inside": ["src/a.py"],
    "outside": ["src/a.py", "docs/src/a.py"],
    "tags": {"a", "b"},
    "rows": {"invoices": 3},
    "nothing": None,
    "nan": float("nan"),
    "thing": object(),
    "agreeable": Agreeable("x"),
    "naive": datetime(2030, 1, 1),
    "aware": datetime(2030, 1, 1, tzinfo=UTC),
    "task_id": "shadow",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n == 0", True),
        ("n != 0", False),
        ("-1 < n <= 0", True),
        ("0 < n < 5", False),
        ("ok", True),
        ("not ok", False),
        ("ok or ok and not ok", True),
        ("(ok or ok) and not ok", False),
        ("total == 10.1 and tenth == 0.1", True),
        ("word in ['sent', \"queued\"]", True),
        ("word not  in ['sent']", False),
        ("'en' in word", True),
        ("rows.invoices >= 3", True),
        ("tags == ['b', 'a']", True),
        ("tags subset_of ['a']", False),
        ("inside subset_of allowed_writes", True),
        ("outside subset_of allowed_writes", False),
        ("[] subset_of allowed_writes", True),
        ("contract_version == 'v1'", True),
        ("agreeable == 'y'", False),
        ("[ok] == [one]", False),
    ],
)
def test_it_holds_or_not(text, expected):
    assert holds(text, OBSERVED, TASK) is expected


@pytest.mark.parametrize(
    "text",
    [
        *("missing == 0", "ok or missing", "rows.missing == 1", "task_id == 'T'"),
        *("nothing == nothing", "n != None", "nan != 0", "thing == thing"),
        *("one", "word", "not n", "ok == 1", "n == '0'", "n != '0'", "ok > False", "naive < aware"),
        *("n not in ['0']", "word subset_of allowed_writes", "[1] subset_of allowed_writes", "n in word"),
    ],
)
def test_what_cannot_be_compared_is_not_run(text):
    with pytest.raises(NotRun):
        holds(text, OBSERVED, TASK)


@pytest.mark.parametrize(
    "text", ["", "n ==", "n = 0", "n == 0 0", "f(n)", "n + 1", "'open", "[1", "and", "1x", "(" * 99, "1 < (1 < 2) < 3"]
)
def test_other_text_is_refused(text):
    with pytest.raises(ExpectSyntaxError):
        parse(text)


comparisons = st.builds(
    "{} {} {}".format, st.sampled_from("xy"), st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), st.integers(-2, 2)
)
formulas = st.recursive(
    comparisons,
    lambda inner: st.one_of(
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=8,
)


@given(formulas, st.integers(-2, 2), st.integers(-2, 2))
def test_it_agrees_with_python(formula, x, y):
    assert holds(formula, {"x": x, "y": y}, TASK) is eval(formula, {"x": x, "y": y})


@given(st.lists(st.sampled_from([*OBSERVED, *"()[],", "==", "<", "in", "not", "or", "subset_of", "1", "'a'"])))
def test_any_words_give_an_answer_or_a_clear_error(words):
    with contextlib.suppress(NotRun, ExpectSyntaxError):
        assert holds(" ".join(words), OBSERVED, TASK) in (True, False)
