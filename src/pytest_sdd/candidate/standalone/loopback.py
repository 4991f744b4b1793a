"""A loopback of its own for a workspace under Landlock, which has no network namespace.

Landlock refuses every TCP connection. The warden makes each TCP socket, tied to the loopback device, and makes each
connection itself, but only to a listener of the same workspace. To the command, the host's ports look closed.
"""

import _socket
import errno
import os

_LISTENING = "0A"
_CONNECT_SECONDS = 2


class Loopback:
    """`register` is a file, out of the commands' sight, in which a workspace's wardens list its sockets."""

    def __init__(self, register: str) -> None:
        self._register = register

    def new_socket(self) -> int:
        made = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM)
        made.setsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")  # Undoing this takes a capability.
        with open(self._register, "a", encoding="ascii") as register:
            register.write(f"{os.fstat(made.fileno()).st_ino}\n")
        return made.detach()

    def connect(self, address: bytes) -> int:
        """Give a socket that is connected to a `sockaddr_in`."""
        host, port = _socket.inet_ntoa(address[4:8]), _port(address)
        if not host.startswith(("127.", "0.")):
            raise OSError(errno.ENETUNREACH, host)
        if not _listeners(port) or self.is_taken(address):
            raise OSError(errno.ECONNREFUSED, host)
        made = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM)
        made.setsockopt(_socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo")
        made.settimeout(_CONNECT_SECONDS)
        made.connect((host, port))
        return made.detach()

    def is_taken(self, address: bytes) -> bool:
        """Whether something outside the workspace listens on this port."""
        if not _port(address):
            return False
        listeners = _listeners(_port(address))
        with open(self._register, encoding="ascii") as register:
            return not listeners.issubset(register.read().split())


def _port(address: bytes) -> int:
    return int.from_bytes(address[2:4], "big")


def _listeners(port: int) -> set[str]:
    inodes = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, encoding="ascii") as rows:
            inodes |= {row[9] for row in map(str.split, rows) if row[3] == _LISTENING and row[1][-4:] == f"{port:04X}"}
    return inodes
