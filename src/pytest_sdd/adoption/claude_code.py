"""Answering Claude Code's hook events. An answer of None leaves the decision to its own permission rules."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from pytest_sdd.adoption.edits import places_of, refusal_to_write
from pytest_sdd.errors import USAGE_STATUS, UsageError
from pytest_sdd.judge.case import open_case, open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.report.text import printable, printable_lines
from pytest_sdd.scratch import Scratch
lazy from pytest_sdd.judge.review import review

MAX_REASON_CHARACTERS = 8_000

_PATH_KEYS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}
_NEXT_STEP = (
    "Fix the source and restore the tests; do not weaken a test to get past this. "
    "If a test or a path outside the scope really must change, say so and why, since only a maintainer can approve it."
)

Answer = dict[str, Any] | None


class Event(Struct, frozen=True):
    hook_event_name: str
    cwd: str = "."
    tool_name: str = ""
    tool_input: dict[str, Any] = {}
    stop_hook_active: bool = False
    """True when the agent is working on only because a stop hook sent it back."""


def read_event(data: bytes) -> Event:
    try:
        return msgspec.json.decode(data, type=Event)
    except msgspec.DecodeError as error:
        raise UsageError(f"The input is not a hook event: {error}.", "Claude Code runs this command.") from error


def answer(event: Event, options: Options, words: Sequence[str]) -> Answer:
    """`words` are the options as they were typed, for a public run."""
    if event.hook_event_name == "PreToolUse" and event.tool_name in _PATH_KEYS:
        return _before_edit(event, options)
    if event.hook_event_name in ("Stop", "SubagentStop"):
        return _on_stop(event, options, words)
    return None


def _before_edit(event: Event, options: Options) -> Answer:
    named = event.tool_input.get(_PATH_KEYS[event.tool_name])
    if not isinstance(named, str) or "\0" in named:
        reason: str | None = "The edit names no file."
    else:
        file = Path(event.cwd, os.path.expanduser(named)).absolute()
        reason = None if all(map(_is_agents_own, places_of(file))) else refusal_to_write(options, file)
    if reason is None:
        return None
    decision = {"permissionDecision": "deny", "permissionDecisionReason": printable(reason)}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def _is_agents_own(place: Path) -> bool:
    """Claude Code writes its plans, its memory and its scratch files with the same tools."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folders = (home / "plans", home / "projects", Path(tempfile.gettempdir(), f"claude-{os.getuid()}"))
    return not place.is_relative_to(Path.cwd()) and any(place.is_relative_to(folder.resolve()) for folder in folders)


def _on_stop(event: Event, options: Options, words: Sequence[str]) -> Answer:
    _enter_work_tree(options, Path(event.cwd).resolve())
    found = _findings(options) or (_public_failures(words) if options.public else "")
    if not found:
        return None
    if len(found) > MAX_REASON_CHARACTERS:
        half = MAX_REASON_CHARACTERS // 2
        found = f"{found[:half]}\n[...]\n{found[-half:]}"
    if event.stop_hook_active:  # It has had its turn to put this right, so now the user is told.
        return {"systemMessage": f"The gate would still block this change.\n{found}"}
    return {"decision": "block", "reason": f"The gate would block this change.\n{found}\n{_NEXT_STEP}"}


def _enter_work_tree(options: Options, folder: Path) -> None:
    """The agent may have moved to another work tree of the repository, and its change is there."""
    with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
        holding = [top for top in repository.checkouts if folder.is_relative_to(top)]
    if holding and Path.cwd().is_relative_to(repository.top):
        os.chdir(max(holding, key=lambda top: len(top.parts)) / Path.cwd().relative_to(repository.top))


def _findings(options: Options) -> str:
    # The gate's own default would be a pull request's commit, for an agent that works inside CI.
    with open_case(msgspec.structs.replace(options, public=True)) as case:
        result = review(case)
    return "" if result.clean else "\n".join(map(printable, result.lines()))


def _public_failures(words: Sequence[str]) -> str:
    command = [sys.executable, "-I", "-m", "pytest_sdd", "verify", *words, "-q"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False)
    if done.returncode == USAGE_STATUS:
        raise UsageError(done.stderr.strip().removeprefix("sdd: "))
    return printable_lines(done.stdout + done.stderr).strip() if done.returncode else ""
