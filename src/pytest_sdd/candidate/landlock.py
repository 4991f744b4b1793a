"""The Landlock sandbox, for hosts that refuse user namespaces. The warden applies what is planned here."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
lazy import ctypes

from pytest_sdd.candidate import seccomp
from pytest_sdd.candidate.process import Plan
from pytest_sdd.candidate.view import View, is_under
from pytest_sdd.errors import NotRun

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE, _CONNECT = (1 << bit for bit in (0, 1, 2, 3, 14, 16))
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_EVERYTHING = -1
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
_GAPS = (
    (9, "connect to the host's unix sockets, such as those of Docker and of databases"),
    (6, "kill this user's other processes and so leave its own behind"),
    (3, "empty this user's files"),
)

_DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom"))
# The rest of /proc would show the command lines of the host's processes.
_KERNEL_FACTS = tuple(Path("/proc", name) for name in ("cpuinfo", "loadavg", "meminfo", "stat", "uptime", "version"))


def abi() -> int:
    """Give the kernel's Landlock version, 0 if it has none. SDD_LANDLOCK_ABI lowers it, to act as an older kernel."""
    if sys.platform != "linux":
        return 0
    version: int = max(ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1), 0)
    cap = os.environ.get("SDD_LANDLOCK_ABI", "")
    return min(version, int(cap)) if cap.isdecimal() else version


def left_open(version: int) -> str:
    """Say what a candidate could still do under this version, or nothing if it keeps every promise."""
    return "; ".join(gap for closed_in, gap in _GAPS if version < closed_in)


def plan(view: View, argv: list[str], env: dict[str, str]) -> Plan:
    version, machine = abi(), seccomp.MACHINES.get(os.uname().machine)
    if not version:
        raise NotRun("This kernel has no Landlock.")
    if machine is None:
        raise NotRun(f"Landlock isolation needs x86-64 or arm64, and this is {os.uname().machine}.")
    orders = {
        "handled": (1 << max(count for since, count in _RIGHTS_BY_ABI.items() if since <= version)) - 1,
        "scoped": _SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0,
        "rules": [(str(path), rights) for path, rights in _rules(view)],
        "writable": tuple(f"{path.resolve()}/" for path in view.writable),
        "loopback": str(view.socket_register) if view.socket_register and not view.network and version >= 4 else None,
        "seccomp": machine.calls["seccomp"],
        "filter": seccomp.build(machine, network=view.network),
        "passed_up": {number: name for name, number in machine.calls.items()},
    }
    return Plan(argv=argv, env=env, folder=str(view.folder), confinement=orders)


def _rules(view: View) -> Iterator[tuple[Path, int]]:
    masked = [path.resolve() for path in view.masked]
    replaced = [path.resolve() for path in view.replaced]
    for path in dict.fromkeys(path.resolve() for path in (*view.readable, *_KERNEL_FACTS)):
        yield from _around(path, _READ, masked, replaced)
    yield from ((path, _READ_FILE | _WRITE_FILE | _TRUNCATE) for path in _DEVICES)
    yield from ((path.resolve(), _READ_DIR | _CONNECT) for path in view.sockets)
    yield from ((path.resolve(), _EVERYTHING) for path in view.writable)


def _around(path: Path, rights: int, masked: list[Path], replaced: list[Path]) -> Iterator[tuple[Path, int]]:
    """Landlock has no exceptions, so a folder with something masked inside is granted entry by entry."""
    masked, replaced = (
        [inner for inner in paths if is_under(inner, [path]) and os.path.exists(inner)] for paths in (masked, replaced)
    )
    if not masked and not replaced:
        yield path, rights
    elif path not in masked + replaced:
        if not masked:
            yield path, _READ_DIR  # Python has to list site-packages.
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _around(entry, rights, masked, replaced)
