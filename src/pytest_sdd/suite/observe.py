"""One run of a command, with the witness in every pytest that it starts."""

import json
import marshal
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.errors import NotRun
from pytest_sdd.files import remove_tree
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite import sdd_witness
from pytest_sdd.suite.listener import Listener
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.outcome import CommandOutcome, command_outcome
from pytest_sdd.suite.sdd_witness.plan import CODE_FILE, PLAN_FILE, PLAN_VARIABLE, PLUGIN, SOCKET_FILE
from pytest_sdd.suite.stream import Transcript, read_streams

__all__ = ["CommandOutcome", "Observed", "command_outcome", "observe", "with_shims"]

NO_CODE = marshal.dumps({})

_SHIMMED = ("pytest", "python", "python3", "coverage")
_SHIM = """#!/bin/sh
folder=${0%/bin/*}
case ":$PYTHONPATH:" in *":$folder:"*) ;; *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$folder" ;; esac
program=$(PATH="${PATH%%"$folder/bin:"*}${PATH#*"$folder/bin:"}" command -v "${0##*/}") && exec "$program" "$@"
echo "${0##*/}: not found" >&2
exit 127
"""


class Plan(Struct, frozen=True, kw_only=True):
    """What the witness is to do."""

    suite: tuple[str, ...] = ()
    """The suite's files. Conftest files and whatever pytest collects count too."""
    only: tuple[str, ...] | None = None
    """Ids of the tests, functions or files to keep. No other file is collected."""
    shard: tuple[int, int] | None = None
    survey: bool = False
    """Collect, and run nothing."""
    persevere: bool = False
    """Go on past failures, and exit with status 0 so that the command goes on too."""
    trace: bool = False
    """Send the assertions that each test tried and that held."""
    parameters: bool = False
    """Send each test's parameters."""


def observe(run: Callable[[Attachment], Exit], scratch: Scratch, *, only: Collection[str] | None = None) -> Observed:
    """Witness a run that has no manifest. `only` narrows it to these ids."""
    return witness(run, scratch, Plan(only=None if only is None else tuple(only)))


def witness(run: Callable[[Attachment], Exit], scratch: Scratch, plan: Plan, code: bytes = NO_CODE) -> Observed:
    """Witness a run. `code` holds suite files that an earlier survey compiled."""
    try:
        folder = scratch.folder("s")
        try:
            _furnish(folder, plan, code)
            attachment = Attachment(
                env={"PYTEST_PLUGINS": PLUGIN, PLAN_VARIABLE: str(folder)},
                import_folders=(folder,),
                socket_folders=(folder,),
                watched=() if plan.survey else plan.suite,
            )
            with Listener(folder / SOCKET_FILE) as listener:
                done = run(attachment)
        finally:
            remove_tree(folder)
    except OSError as error:
        raise NotRun(f"The run could not be witnessed: {error}.", "Check the temporary folder.") from error
    if listener.overflowed:
        heard = Transcript(sessions=1, fault="the witness's stream passed its limit")
    else:
        heard = read_streams(listener.streams)
    return Observed(exit=done, heard=heard, shard=plan.shard, only=plan.only)


def with_shims(command: str) -> str:
    """Let a command that sets PYTHONPATH still find the witness. It is for when `Observed.lost_witness` says so."""
    return f'PATH="${PLAN_VARIABLE}/bin:$PATH"\n{command}'


@cache
def witness_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(Path(sdd_witness.__file__).parent.glob("*.py"))}


def _furnish(folder: Path, plan: Plan, code: bytes) -> None:
    # A copy, since the judge's own files may be hidden in the sandbox or, in this project, be the candidate's.
    package, shims = folder / PLUGIN.partition(".")[0], folder / "bin"
    package.mkdir()
    for name, content in witness_files().items():
        (package / name).write_bytes(content)
    shims.mkdir()
    for name in _SHIMMED:
        (shims / name).touch(0o755)
        (shims / name).write_text(_SHIM)
    (folder / PLAN_FILE).write_text(json.dumps(msgspec.to_builtins(plan)))
    (folder / CODE_FILE).write_bytes(code)
