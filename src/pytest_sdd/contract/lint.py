"""Reviewing a contract before work starts. What is missing, what conflicts and what is left open are kept apart."""

import re
import shlex
from collections.abc import Callable, Container, Iterator, Sequence

from msgspec import Struct

from pytest_sdd.contract.document import suggestion
from pytest_sdd.contract.model import (
    REVIEW_VERIFIER,
    TABLE_HASH_VERIFIER,
    Budget,
    Check,
    Contract,
)
from pytest_sdd.contract.patterns import Patterns

_WRITING = {"change", "write", "edit", "modify", "modification", "update", "alter", "touch"}
_FILLERS = {"to", "the", "of", "any", "file", "no"}
_SHELL_WORDS = {
    *("cd", "export", "set", "unset", "exit", "exec", "eval", "trap", "umask", "ulimit", "command", "wait", "read"),
    *(":", ".", "!", "{", "if", "for", "while", "until", "case", "type"),
}


class Remark(Struct, frozen=True):
    field: str
    text: str


class Surroundings(Struct, frozen=True, kw_only=True):
    """What there is for a contract to name."""

    files: Sequence[str]
    """From the project root."""
    has_program: Callable[[str], bool]
    make_targets: Container[str] | None
    """None where they cannot all be known without running make."""
    verifiers: Container[str]
    """The names of fixtures."""
    snapshot_fault: str | None = None


def missing(contract: Contract, around: Surroundings) -> Iterator[Remark]:
    specification, task = contract.specification, contract.task
    if around.snapshot_fault:
        yield Remark("specification.snapshot", around.snapshot_fault)
    if task.budget == Budget():
        yield Remark("task.budget", "There is no budget. Give wall_seconds, max_actions or model_usd.")
    if not task.allowed_writes:
        yield Remark("task.allowed_writes", "No path may be changed. List those that the task needs.")
    covered = {name for check in contract.acceptance if check.required for name in check.covers}
    covered.update(name for check in contract.post_commit_checks if check.required for name in check.covers)
    for name in specification.invariant:
        if name not in covered:
            remedy = f"Add `covers: [{name}]` to the check that shows it."
            yield Remark("specification.invariant", f"No required check covers `{name}`. {remedy}")
    for section, checks in (("acceptance", contract.acceptance), ("post_commit_checks", contract.post_commit_checks)):
        for check in checks:
            yield from (Remark(f"{section}.{check.id}", text) for text in _lacks_of(check, contract, around))
    database = contract.database
    commands = {"suite.prepare": contract.suite.prepare}
    if database:
        commands |= {"database.setup": database.setup_command, "database.migrate": database.migrate}
        commands["database.exercise"] = database.exercise
        absent = (path for path in database.setup_files if path.removeprefix("./") not in around.files)
        yield from (Remark("database.setup", f"There is no file {path}. Add it, or correct it.") for path in absent)
    for field, command in commands.items():
        yield from (Remark(field, text) for text in _lacks_of_command(command or "", around))
    roles = {"specification.owner": specification.owner, "task.commit_authority": task.commit_authority}
    for field, role in roles.items():
        if contract.authorities and not contract.authorities.get(role):
            yield Remark(field, f"`{role}` has no key, so nothing can be released. Add one under `authorities`.")


def conflicting(contract: Contract) -> Iterator[Remark]:
    specification, task = contract.specification, contract.task
    for action in task.forbidden_actions:
        for pattern in task.allowed_writes:
            if _invites(pattern, action):
                cause = f"`{pattern}` asks for writes that `{action}` forbids."
                yield Remark("task.allowed_writes", f"{cause} Drop one of them, or make the action's name exact.")
        if action in task.deliverables:
            yield Remark("task.deliverables", f"`{action}` is both to be delivered and forbidden. Drop one.")
    fixed = dict.fromkeys(("budget", "acceptance", "allowed_writes", "commit_authority"), "must be settled beforehand")
    fixed |= dict.fromkeys(specification.invariant, "is an invariant")
    fixed |= dict.fromkeys(task.forbidden_actions, "is forbidden")
    for name in specification.intentionally_open:
        if name in fixed:
            yield Remark("specification.intentionally_open", f"`{name}` is left open, but {fixed[name]}. Drop it here.")
    closed = {"suite.frozen": contract.suite.frozen, "suite.verifiers": [*filter(None, [contract.suite.verifiers])]}
    for field, patterns in closed.items():
        for pattern in task.allowed_writes:
            if not pattern.startswith("!") and Patterns(patterns).matches(pattern):
                cause = f"`{pattern}` allows only writes that `{field}` rules out."
                yield Remark("task.allowed_writes", f"{cause} Drop it from one of them.")


def _lacks_of(check: Check, contract: Contract, around: Surroundings) -> Iterator[str]:
    known = (*contract.specification.invariant, *contract.task.forbidden_actions)
    for name in check.covers:
        if name not in known:
            remedy = suggestion(name, known) if known else "List it under `invariant`."
            yield f"It covers `{name}`, which is no invariant or forbidden action. {remedy}"
    yield from _lacks_of_command(check.command or "", around)
    if check.verifier and check.fixture_name not in around.verifiers:
        yield f"There is no verifier fixture `{check.fixture_name}`. Put it in `suite.verifiers`, or pass --verifiers."
    database = contract.database
    comparable = database and database.protected and (database.exercise or database.migrate)
    if check.uses(TABLE_HASH_VERIFIER) and not comparable:
        yield "It has nothing to compare. Give the contract `database.protected` and `database.exercise`."
    role = str(check.arguments.get("role", contract.specification.owner))
    if check.uses(REVIEW_VERIFIER) and not contract.authorities.get(role):
        yield f"Its reviewer, `{role}`, has no key. Add one under `authorities`."


def _lacks_of_command(command: str, around: Surroundings) -> Iterator[str]:
    try:
        commands = _simple_commands(command)
    except ValueError as error:
        yield f"The shell cannot read the command: {error}. Correct its quotes."
        return
    for program, *arguments in commands:
        if program in _SHELL_WORDS:
            return  # From here on, only a shell can tell where it is and what it finds.
        if re.search(r"[$`*~#]", program):
            continue
        if "/" in program and not program.startswith("/"):
            if program.removeprefix("./") not in around.files:
                yield f"There is no file {program}. Add it, or correct the command."
        elif not around.has_program(program):
            yield f"There is no program `{program}`. Install it, or correct the command."
        elif program == "make" and around.make_targets is not None and not any(map(_is_option, arguments)):
            absent = (word for word in arguments if re.fullmatch(r"[\w.-]+", word) and word not in around.make_targets)
            yield from (f"No Makefile has the target `{word}`. Add it, or correct the command." for word in absent)


def _simple_commands(line: str) -> list[list[str]]:
    """Split a line into its commands, up to the first redirection or subshell, without leading assignments."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    for word in line.split()[:1] if "\n" in line else lexer:  # Of a script, only the first word is sure.
        if word in ("&&", "||", ";", "|"):
            commands.append([])
        elif word.startswith("PATH=") or (word and not word.strip("()<>&;|")):
            break
        elif commands[-1] or not re.match(r"\w+=", word):
            commands[-1].append(word)
    return [command for command in commands if command]


def _is_option(word: str) -> bool:
    return word.startswith("-")


def _invites(pattern: str, action: str) -> bool:
    """Whether the action forbids writing to something, and the pattern names that very thing."""
    words = _words(action)
    things = words - _WRITING - _FILLERS
    return not pattern.startswith("!") and bool(words & _WRITING and things) and things <= _words(pattern)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())}
