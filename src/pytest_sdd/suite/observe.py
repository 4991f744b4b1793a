"""One run of a command, with the witness in every pytest that it starts."""

import marshal
from collections.abc import Callable, Collection

from msgspec import Struct

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.errors import NotRun
from pytest_sdd.files import remove_tree
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.kit import furnish, with_shims
from pytest_sdd.suite.listener import Listener
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.outcome import CommandOutcome, command_outcome
from pytest_sdd.suite.sdd_witness.plan import PLAN_VARIABLE, PLUGIN, SOCKET_FILE
from pytest_sdd.suite.stream import OVERFLOW, Transcript, read_streams

__all__ = ["CommandOutcome", "Observed", "command_outcome", "observe", "with_shims"]

NO_CODE = marshal.dumps({})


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
    """Send, for each test, the assertions that held and those that broke."""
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
            furnish(folder, plan, code)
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
    heard = Transcript(sessions=1, fault=OVERFLOW) if listener.overflowed else read_streams(listener.streams)
    return Observed(exit=done, heard=heard, shard=plan.shard, only=plan.only)
