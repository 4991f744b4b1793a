import codecs
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.contracts import TESTS, contract

from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError

CLEAN = contract(TESTS)


def load(text):
    return load_contract(text.encode() if isinstance(text, str) else text, "task.yaml")


def ids(text):
    return [check.id for check in load(text).acceptance]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.rstrip(),
        f"---\n{CLEAN}...\n",
        f"---\n{CLEAN}---\n",
        f"# 契约 · договор · عقد\n{CLEAN}",
        CLEAN.replace("owner: maintainers", "owner: &m maintainers").replace("authority: maintainers", "authority: *m"),
        CLEAN.replace("SPEC-1", "'SPEC-1'"),
        CLEAN.replace("SPEC-1", "SPEC-1\N{NO-BREAK SPACE}"),
        CLEAN.replace("SPEC-1", ">\n    SPEC-1"),
        CLEAN.replace("tests}", "tests, required: Yes}"),
        CLEAN.replace("{id: tests,", "{<<: {id: other, required: true}, id: tests,"),
        CLEAN + "suite:\nsandbox:\ndatabase:\n",
    ],
    ids=range(15),
)
def test_a_file_as_people_save_it_gives_the_clean_result(saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize("typed", ["1.10", "no", "010", "null", "1e3", "2030-01-01", "12:30", "0x1F"])
def test_text_stays_as_typed(typed):
    loaded = load(CLEAN.replace("v1", typed).replace("id: tests", f"id: '{typed}'"))
    assert (loaded.task.contract_version, loaded.acceptance[0].id) == (typed, typed)


def test_arguments_are_json_values_or_else_text():
    arguments = "{a: 1, b: 0.5, c: true, d: no, e: 010, f: '7', g: [~], h: 12345678901234567890}"
    loaded = load(contract(f"{{id: v, verifier: v, expect: ok, with: {arguments}}}"))
    expected = {"a": 1, "b": 0.5, "c": True, "d": "no", "e": "010", "f": "7", "g": [None], "h": "12345678901234567890"}
    assert loaded.acceptance[0].arguments == expected


def test_minutes_count_sixty_seconds():
    assert load(CLEAN.replace("  commit_", "  budget: {wall_minutes: 30}\n  commit_")).task.budget.seconds == 1800


def test_checks_are_implied():
    assert ids(contract()) == ["answer", "scope_guard"]
    assert ids(CLEAN) == ["tests", "scope_guard", "immutable_suite_guard"]
    forbidding = contract().replace("  commit_", "  forbidden_actions: [delete_or_weaken_tests]\n  commit_")
    assert ids(forbidding)[-1] == "immutable_suite_guard"
    assert ids(contract("{id: scope_guard, command: 'true'}")) == ["scope_guard", "implied_scope_guard"]


@pytest.mark.parametrize(
    ("expect", "implied"),
    [("changed_paths subset_of allowed_writes", []), ('"uv.lock" not in changed_paths', ["scope_guard"])],
)
def test_another_rule_about_paths_is_no_scope_check(expect, implied):
    assert ids(contract(f"{{id: paths, verifier: changed-path-policy, expect: '{expect}'}}")) == ["paths", *implied]


BOMB = "{a: &a [x, x, x, x, x, x, x, x], " + ", ".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 9)}]"
    for before, name in zip("abcdefghij", "bcdefghijk", strict=True)
)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        ("# nothing\n", 1, "empty"),
        ("- a\n", 1, "must be a mapping"),
        (CLEAN + "task: {}\n", 12, "duplicate key `task`"),
        (CLEAN + "---\na: 1\n", 13, "second document"),
        (CLEAN.replace("allowed_writes", "alowed_writes"), 8, "Did you mean `allowed_writes`?"),
        (CLEAN.replace("  owner: maintainers\n", ""), 1, "lacks `owner`"),
        (CLEAN.replace("SPEC-1", ""), 2, "has no value"),
        (CLEAN.replace("git:main", "git:<resolved-full-oid>"), 4, "not filled in"),
        (CLEAN.replace("git:main", "main"), 4, "git:main"),
        (CLEAN.replace("git:main", "git:--output=x"), 4, "does not name"),
        (CLEAN.replace("  owner", "\towner"), 3, "indented with a tab"),
        (CLEAN.replace("id: SPEC", "id:\N{NO-BREAK SPACE}SPEC"), 3, "no-break"),
        (CLEAN.replace("id: SPEC", "id\N{FULLWIDTH COLON}SPEC"), 3, "full-width colon"),
        (f"```yaml\n{CLEAN}```\n", 1, "Markdown fence"),
        (CLEAN.replace('["**"]', "[**]"), 8, "quotes"),
        (CLEAN.replace('["**"]', "[“**”]"), 8, "curly quotes"),
        (CLEAN.replace('["**"]', "src/**, tests/**"), 8, "must be a list"),
        (CLEAN.replace('["**"]', "\n  - !src/secret.py"), 9, "as a tag"),
        (CLEAN.replace('["**"]', r"[src\app\**]"), 8, "backslash"),
        (CLEAN.replace('["**"]', "['src/{a,b}/**']"), 8, "several patterns"),
        (CLEAN.replace('["**"]', "[src/../x]"), 8, "in its middle"),
        (CLEAN.replace("SPEC-1", "café").encode("latin-1"), 2, "UTF-8"),
        (CLEAN.replace("  commit_", "  budget: {max_tool_calls: 8}\n  commit_"), 9, "not a limit on actions"),
        (CLEAN.replace("  commit_", "  budget: {wall_seconds: 1, wall_minutes: 1}\n  commit_"), 9, "both"),
        (CLEAN + "sandbox: {env: [TZ=UTC]}\n", 12, "names only"),
        (contract("{id: a, command: x, required: false}"), 10, "no check is required"),
        (contract("{id: a, command: x, required: maybe}"), 11, "true or false"),
        (contract("{id: a, command: x, timeout: 5m}"), 11, "no unit"),
        (contract("{id: a, command: x, timeout: nan}"), 11, "a number"),
        (contract("{id: a, command: x, timeout: 0}"), 11, "above 0"),
        (contract(TESTS, TESTS), 12, "a second check"),
        (contract("{id: a}"), 11, "exactly one"),
        (contract("{id: a, verifier: v}"), 11, "no `expect`"),
        (contract("{id: a, command: x, expect: ok}"), 11, "takes no `expect`"),
        (contract("{id: a, verifier: v, expect: n = 0}"), 11, "`=` is not expected"),
        (contract(f"{{id: a, verifier: v, expect: {'n or ' * 500}n}}"), 11, "longer than"),
        (contract(f"{{id: a, verifier: v, expect: ok, with: {BOMB}}}}}"), 11, "aliases"),
        (contract("{id: a, verifier: v, expect: ok, with: &self {a: *self}}"), 11, "aliases"),
        (contract("&self {<<: *self}"), 11, "aliases"),
        ("[" * 500_000, 1, "nest"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 35 else "",
)
def test_an_error_names_the_file_the_line_and_the_cause(text, line, cause):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert str(caught.value).startswith(f"task.yaml:{line}: ")
    assert cause in str(caught.value)
    assert caught.value.next_step


def test_a_huge_file_is_refused():
    with pytest.raises(UsageError, match="larger than"):
        load(CLEAN + "#" * 2**20)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("&*!|>'\"%@`[]{}:,-?#\n\t <a1", max_size=6))
def test_any_edit_loads_or_is_a_usage_error(start, length, inserted):
    with contextlib.suppress(UsageError):
        assert any(check.required for check in load(CLEAN[:start] + inserted + CLEAN[start + length :]).acceptance)


def test_the_root_is_the_nearest_project():
    files = {"pyproject.toml", "a/tox.ini", "a/b/readme"}
    assert [project_root(files, folder) for folder in ("", "a", "a/b", "c/d")] == ["", "a", "a", ""]
