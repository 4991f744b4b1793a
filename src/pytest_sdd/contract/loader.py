"""From a contract's bytes to the model, with the rules that span its keys."""

import re

from msgspec.structs import replace

from pytest_sdd.contract.document import Document, Key
from pytest_sdd.contract.expect_syntax import ExpectSyntaxError, parse
from pytest_sdd.contract.model import (
    PUBLIC_KEY,
    REVIEW_VERIFIER,
    SCOPE_CHECK,
    Check,
    Contract,
    with_guard,
)
from pytest_sdd.contract.patterns import Patterns

_OLD_LIMIT = (
    "A limit on tool calls is not a limit on actions, since one action may be tried many times. "
    "Decide how many actions the task may take, and write that as `max_actions`."
)
_REFUSED_KEYS = dict.fromkeys(("max_tool_calls", "tool_calls", "tool_call_limit"), _OLD_LIMIT)
_GRAMMAR = "It takes names, literals, == != < <= > >=, in, subset_of, and, or, not."


def load_contract(data: bytes, name: str) -> Contract:
    """Load a contract and add the checks that it implies. `name` is how errors refer to the file."""
    document = Document(data, name, Contract, _REFUSED_KEYS)
    contract = document.value
    _validate_snapshot(document)
    _validate_checks(document, "acceptance", contract.acceptance)
    _validate_checks(document, "post_commit_checks", contract.post_commit_checks)
    _validate_keys(document)
    _validate_patterns(document, ("task", "allowed_writes"), contract.task.allowed_writes)
    _validate_patterns(document, ("suite", "frozen"), contract.suite.frozen)
    if contract.task.budget.wall_seconds and contract.task.budget.wall_minutes:
        raise document.error(("task", "budget"), "the budget has both wall_seconds and wall_minutes.", "Keep one.")
    for index, variable in enumerate(contract.sandbox.env):
        if not variable.isidentifier():
            cause = f"`{variable}` is not the name of a variable."
            raise document.error(("sandbox", "env", index), cause, "List names only; values come from the caller.")
    return _with_implied_checks(contract)


def _with_implied_checks(contract: Contract) -> Contract:
    if not any(check.guards_scope for check in contract.acceptance):
        contract = replace(contract, acceptance=(*contract.acceptance, contract.implied(SCOPE_CHECK)))
    names_pytest = any(re.search(r"\bpy\.?test\b", check.command or "") for check in contract.acceptance)
    if names_pytest or "delete_or_weaken_tests" in contract.task.forbidden_actions:
        return with_guard(contract)
    return contract


def _validate_snapshot(document: Document[Contract]) -> None:
    snapshot, key = document.value.specification.snapshot, ("specification", "snapshot")
    remedy = "Write git:main for a branch, or git: and the id that `git rev-parse HEAD` prints."
    if "<" in snapshot:
        raise document.error(key, f"the snapshot `{snapshot}` is a placeholder that is not filled in.", remedy)
    if not re.fullmatch(r"git:\s*[^\s-]\S*", snapshot):
        raise document.error(key, f"the snapshot `{snapshot}` does not name a git revision.", remedy)


def _validate_checks(document: Document[Contract], section: str, checks: tuple[Check, ...]) -> None:
    seen = set()
    for index, check in enumerate(checks):
        if check.id in seen:
            raise document.error((section, index, "id"), f"a second check has the id `{check.id}`.", "Rename one.")
        seen.add(check.id)
        if fault := _fault_of(check):
            key, cause, remedy = fault
            raise document.error((section, index, key), f"check `{check.id}` {cause}", remedy)
        if check.uses(REVIEW_VERIFIER):
            _validate_review(document, (section, index, "with"), check)
    if (checks or section == "acceptance") and not any(check.required for check in checks):
        raise document.error((section,), "no check is required, so nothing could fail.", "Require at least one.")


def _validate_review(document: Document[Contract], key: Key, check: Check) -> None:
    named = check.arguments.get("deliverables")
    listed = isinstance(named, list) and named and all(isinstance(pattern, str) for pattern in named)
    if not listed or check.arguments.keys() - {"deliverables", "role"}:
        remedy = "Write `with: {deliverables: [report.md]}`, and add `role` unless the owner reviews."
        raise document.error(key, f"check `{check.id}` does not say what is to be reviewed.", remedy)
    _validate_patterns(document, (*key, "deliverables"), tuple(check.arguments["deliverables"]))


def _validate_keys(document: Document[Contract]) -> None:
    for role, members in document.value.authorities.items():
        for name, key in members.items():
            if not re.fullmatch(rf"{PUBLIC_KEY}( .*)?", key):
                cause = f"the key of `{name}` is not an SSH public key."
                raise document.error(("authorities", role, name), cause, "Paste the one line of its .pub file.")


def _fault_of(check: Check) -> tuple[str, str, str] | None:
    if not check.id.isprintable() or "::" in check.id:
        return "id", "has `::` or an invisible character in its id.", "Remove it."
    if bool(check.command) == bool(check.verifier):
        return "id", "needs exactly one of `command` and `verifier`.", "Give it one, or split it in two."
    if check.command:
        for key, value in (("expect", check.expect), ("with", check.arguments)):
            if value:
                return key, f"is a command, which takes no `{key}`.", "Remove it: a command passes with status 0."
        return None
    if check.must_pass:
        return "must_pass", "is a verifier, which takes no `must_pass`.", "Move it to the command that runs the tests."
    if not check.expect:
        return "verifier", "has a verifier and no `expect`.", "Say what must hold, such as `expect: count == 0`."
    try:
        parse(check.expect)
    except ExpectSyntaxError as error:
        return "expect", f"has an `expect` that cannot be read: {error}.", _GRAMMAR
    return None


def _validate_patterns(document: Document[Contract], key: Key, patterns: tuple[str, ...]) -> None:
    for index, pattern in enumerate(patterns):
        if fault := _fault_of_pattern(pattern):
            raise document.error((*key, index), f"the pattern `{pattern}` {fault[0]}", fault[1])


def _fault_of_pattern(pattern: str) -> tuple[str, str] | None:
    if re.search(r"\\(\w|\*\*|\*\.|$)", pattern):
        return "has a backslash between folders.", "Use / on every system."
    if re.search(r"\{.*,.*\}|,\s", pattern):
        return "holds several patterns.", "List each on its own."
    if ".." in re.sub(r"^!?(\./)?(\.\.(/|$))*", "", pattern).split("/"):
        return "has `..` in its middle.", "Put ../ only at the start."
    try:
        Patterns([pattern])
    except ValueError, re.error:
        return "is not valid.", "Write it as in a .gitignore file."
    return None
