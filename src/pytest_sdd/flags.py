"""The gate's options, declared once for `pytest --sdd-NAME` and `sdd verify --NAME`."""

from collections.abc import Callable, Iterable
from typing import Any

FLAGS: dict[str, dict[str, Any]] = {
    "candidate": {
        "metavar": "REV|PATCH",
        "help": "the change to judge (default: the pull request in CI, else the working tree)",
    },
    "trusted": {"metavar": "REF", "help": "where the contract and verifiers are read (default: the default branch)"},
    "verifiers": {"metavar": "DIR", "help": "a folder of verifiers kept outside the repository"},
    "evidence": {"metavar": "DIR", "help": "the folder to write (default: a new one under .sdd/)"},
    "python": {"metavar": "PATH", "help": "the interpreter whose environment the candidate runs in"},
    "public": {"action": "store_true", "help": "fast feedback in place: commands, scope and the static guard"},
    "failed": {"action": "store_true", "help": "in a public run, only what failed last time"},
    "reveal": {"action": "store_true", "help": "show the output of sealed checks"},
    "isolation": {"choices": ("namespaces", "landlock", "none"), "help": "the sandbox (default: the best that works)"},
    "postgres": {"metavar": "SOURCE", "help": "local, container, or the URL of a scratch server"},
    "approved": {"metavar": "DIGEST", "help": "the digest of test changes that a maintainer accepted"},
    "approved-by": {"metavar": "NAME", "help": "who accepted them"},
    "amendment": {"action": "append", "metavar": "FILE", "help": "a signed amendment to the contract; may repeat"},
    "usage": {"metavar": "FILE", "help": "the harness's record of time, cost, actions and effects"},
    "review": {"action": "append", "metavar": "FILE", "help": "a signed review of deliverables; may repeat"},
    "shard": {"metavar": "K/N", "help": "run share K of N; `sdd merge` joins the shares"},
}


def add_flags(add: Callable[..., object], prefix: str, names: Iterable[str] = FLAGS) -> None:
    for name in names:
        add(f"--{prefix}{name}", dest=_destination(name), **FLAGS[name])


def add_gate_flags(add: Callable[..., object]) -> None:
    add("--sdd-contract", metavar="FILE", help="judge a change against this contract, in place of running tests")
    add_flags(add, "sdd-")


def given_flags(arguments: object) -> dict[str, Any]:
    """Pick the options that were given out of parsed arguments, by their names as attributes."""
    values = {name: getattr(arguments, _destination(name), None) for name in ("contract", *FLAGS)}
    return {name.replace("-", "_"): value for name, value in values.items() if value not in (None, False)}


def _destination(name: str) -> str:
    return "sdd_" + name.replace("-", "_")
