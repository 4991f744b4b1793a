"""The kinds of isolation, and which of them work on this host."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate import landlock, namespaces
from pytest_sdd.candidate.process import Plan, Process
from pytest_sdd.candidate.view import SYSTEM, View
from pytest_sdd.errors import NotRun, UsageError

NAMESPACES = "namespaces"
LANDLOCK = "landlock"
NONE = "none"

_UNCONFINED = "read and change this user's files, the verifiers and the evidence among them, and use the network"
_TAKE_THE_RISK = f"With --sdd-isolation=none the candidate could {_UNCONFINED}."


class Support(Struct, frozen=True, kw_only=True):
    """What came of trying one sandbox."""

    isolation: str
    problem: str = ""
    """Why it does not start. Empty if it does."""
    remedy: str = ""
    left_open: str = ""
    """What a candidate could still do in it. Such a sandbox is used only when it is asked for."""


def survey() -> tuple[Support, ...]:
    """Try each sandbox, in the order of preference."""
    return _try(NAMESPACES), _try(LANDLOCK)


def choose(wanted: str | None) -> str:
    """Give the isolation to use, or raise NotRun with the remedy. `none` is never chosen unasked."""
    if wanted == NONE:
        return NONE
    if wanted not in (None, NAMESPACES, LANDLOCK):
        raise UsageError(f"There is no isolation called {wanted!r}.", "Use namespaces, landlock or none.")
    first = _try(wanted or NAMESPACES)
    if not first.problem:
        return first.isolation
    if wanted:
        raise NotRun(f"--sdd-isolation={wanted} does not work here. {first.problem}", first.remedy)
    second = _try(LANDLOCK)
    if second.problem:
        raise NotRun(f"No sandbox works here. {first.problem} {second.problem}", f"{first.remedy} {_TAKE_THE_RISK}")
    if second.left_open:
        risk = f"With --sdd-isolation=landlock on this kernel the candidate could {second.left_open}."
        raise NotRun(f"No full sandbox works here. {first.problem}", f"{first.remedy} {risk}")
    return LANDLOCK


def left_open(isolation: str) -> str:
    if isolation == LANDLOCK:
        return landlock.left_open(landlock.abi())
    return _UNCONFINED if isolation == NONE else ""


def plan(
    isolation: str, view: View, command: str | Sequence[str], env: dict[str, str], network: int | None = None
) -> Plan:
    # A list goes through the shell too, so that a missing program is status 127 and not a failure of the sandbox.
    argv = ["/bin/sh", "-c", *([command] if isinstance(command, str) else ['exec "$@"', "sh", *map(str, command)])]
    if isolation == NAMESPACES:
        return namespaces.plan(view, argv, env, network)
    if isolation == LANDLOCK:
        return landlock.plan(view, argv, env)
    return Plan(argv=argv, env=env, folder=str(view.folder))


def _try(isolation: str) -> Support:
    if sys.platform != "linux":
        return Support(
            isolation=isolation,
            problem=f"Isolation by {isolation} does not exist on {sys.platform}.",
            remedy="Use Linux.",
        )
    try:
        done = Process(plan(isolation, View(folder=Path("/"), readable=SYSTEM), ":", {})).wait()
        problem = f"A shell does not run under {isolation}: {done.stderr.strip()}." if done.returncode else ""
    except (NotRun, OSError) as error:
        problem = str(error)
    if not problem:
        return Support(isolation=isolation, left_open=left_open(isolation))
    remedy = namespaces.remedy() if isolation == NAMESPACES else "Use a kernel with Landlock enabled, or namespaces."
    return Support(isolation=isolation, problem=problem, remedy=remedy)
