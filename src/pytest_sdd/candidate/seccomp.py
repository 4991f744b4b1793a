"""The seccomp filter that closes what Landlock leaves open."""

import errno
import socket
import struct
from typing import NamedTuple


class Machine(NamedTuple):
    audit_id: int
    calls: dict[str, int]


_CALLS = {  # On x86-64, then on arm64, which lacks the older calls.
    "add_key": (248, 217), "bind": (49, 200), "chmod": (90, None), "chown": (92, None), "connect": (42, 203),
    "fchmod": (91, 52), "fchmodat": (268, 53), "fchown": (93, 55), "fchownat": (260, 54), "fremovexattr": (199, 16),
    "fsetxattr": (190, 7), "futimesat": (261, None), "io_uring_setup": (425, 425), "ioctl": (16, 29),
    "keyctl": (250, 219), "lchown": (94, None), "lremovexattr": (198, 15), "lsetxattr": (189, 6),
    "mq_open": (240, 180), "mq_unlink": (241, 181), "msgctl": (71, 187), "msgget": (68, 186), "msgrcv": (70, 188),
    "msgsnd": (69, 189), "prlimit64": (302, 261), "removexattr": (197, 14), "request_key": (249, 218),
    "seccomp": (317, 277), "semctl": (66, 191), "semget": (64, 190), "semop": (65, 193), "semtimedop": (220, 192),
    "sendmmsg": (307, 269), "sendmsg": (46, 211), "sendto": (44, 206), "setxattr": (188, 5), "shmat": (30, 196),
    "shmctl": (31, 195), "shmget": (29, 194), "socket": (41, 198), "utime": (132, None), "utimensat": (280, 88),
    "utimes": (235, None),
}  # fmt: skip
MACHINES = {
    name: Machine(audit_id, {call: number for call, numbers in _CALLS.items() if (number := numbers[column])})
    for column, (name, audit_id) in enumerate([("x86_64", 0xC000003E), ("aarch64", 0xC00000B7)])
}

_ALLOW, _PASS_UP, _FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
_FIRST_UNREVIEWED = 452
"""Calls from here on are refused as unknown, and the C library falls back. They include new ways to change modes."""
_MSG_FASTOPEN = 0x20000000
_FLAGS_OF_SEND = {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}
_SET_FILE_FLAGS = (0x40086602, 0x401C5820)

_ANSWERS = {
    _PASS_UP: "chmod fchmod fchmodat utimensat msgget semget shmget",
    _FAIL_WITH | errno.ENOSYS: "io_uring_setup add_key keyctl request_key utime utimes futimesat mq_open mq_unlink"
    " msgctl msgrcv msgsnd semctl semop semtimedop shmat shmctl",
    _FAIL_WITH | errno.ENOTSUP: "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr",
    _FAIL_WITH | 0: "chown fchown fchownat lchown",  # Without capabilities these could change only a group.
}


def build(machine: Machine, *, network: bool) -> bytes:
    unknown = _FAIL_WITH | errno.ENOSYS
    # Libraries try IPv6 and netlink when imported and do without. IPv4 is the warden's to answer.
    families = {socket.AF_UNIX: _ALLOW, socket.AF_INET: _PASS_UP}
    if network:
        families = dict.fromkeys((socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK), _ALLOW)
    by_call = {name: _give(answer) for answer, names in _ANSWERS.items() for name in names.split()} | {
        "socket": _by_argument(0, families, _FAIL_WITH | errno.EAFNOSUPPORT),
        "prlimit64": _by_argument(0, {0: _ALLOW}, _FAIL_WITH | errno.EPERM),
        "ioctl": _by_argument(1, dict.fromkeys(_SET_FILE_FLAGS, _FAIL_WITH | errno.EPERM), _ALLOW),
    }
    if not network:
        # TCP Fast Open connects without a call to `connect`.
        by_call |= {name: _without_flag(position, _MSG_FASTOPEN) for name, position in _FLAGS_OF_SEND.items()}
        by_call |= dict.fromkeys(("bind", "connect"), _give(_PASS_UP))
    known = b"".join(_when(machine.calls[name], body) for name, body in by_call.items() if name in machine.calls)
    by_number = _load(0) + _instruction(0x35, _FIRST_UNREVIEWED, skip_if_false=1) + _give(unknown) + known
    return _load(4) + _when(machine.audit_id, by_number + _give(_ALLOW)) + _give(unknown)


def _by_argument(position: int, answers: dict[int, int] | dict[socket.AddressFamily, int], otherwise: int) -> bytes:
    cases = b"".join(_when(value, _give(answer)) for value, answer in answers.items())
    return _load(16 + 8 * position) + cases + _give(otherwise)


def _without_flag(position: int, flag: int) -> bytes:
    refusal = _instruction(0x45, flag, skip_if_false=1) + _give(_FAIL_WITH | errno.ENOTSUP)
    return _load(16 + 8 * position) + refusal + _give(_ALLOW)


def _load(offset: int) -> bytes:
    return _instruction(0x20, offset)


def _when(value: int, body: bytes) -> bytes:
    return _instruction(0x15, value, skip_if_false=len(body) // 8) + body


def _give(answer: int) -> bytes:
    return _instruction(0x06, answer)


def _instruction(code: int, operand: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, skip_if_false, operand)
