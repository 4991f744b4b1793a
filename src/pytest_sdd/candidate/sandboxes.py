"""The kinds of isolation, and which of them work on this host."""

from collections.abc import Sequence

from pytest_sdd.candidate import namespaces
from pytest_sdd.candidate.process import Plan
from pytest_sdd.candidate.view import View

NAMESPACES = "namespaces"
LANDLOCK = "landlock"
NONE = "none"


def plan(
    isolation: str, view: View, command: str | Sequence[str], env: dict[str, str], network: int | None = None
) -> Plan:
    # A list goes through the shell too, so that a missing program is status 127 and not a failure of the sandbox.
    argv = ["/bin/sh", "-c", *([command] if isinstance(command, str) else ['exec "$@"', "sh", *map(str, command)])]
    if isolation == NAMESPACES:
        return namespaces.plan(view, argv, env, network)
    return Plan(argv=argv, env=env, folder=str(view.folder))


def choose(wanted: str | None) -> str:
    return wanted or NAMESPACES
