"""Applies Landlock and seccomp to a command, and answers the system calls that seccomp passes up to the warden."""

import _socket
import ctypes
import errno
import fcntl
import os
import stat
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pytest_sdd.candidate.standalone.loopback import Loopback
else:
    from loopback import Loopback

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = 1
_CONNECT_TCP = 2
_FILE_RIGHTS = 0b1_1100_0000_0000_0111  # The rights that apply to what is not a folder.
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_NOTIF_RECV, _NOTIF_SEND, _NOTIF_ADDFD = 0xC0502100, 0xC0182101, 0x40182103
_CONTINUE = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096

_libc = ctypes.CDLL(None, use_errno=True)


class _Call:
    """A system call that waits for the warden's answer."""

    def __init__(self, listener: int, key: int, caller: int, name: str, arguments: list[int]) -> None:
        self._listener, self._key = listener, key
        self.caller, self.name, self.arguments = caller, name, arguments

    def hand_over(self, descriptor: int, *, flags: int, replacing: int | None = None) -> int:
        """Move one of the warden's descriptors to the caller, and give its number there."""
        try:
            os.set_blocking(descriptor, not flags & os.O_NONBLOCK)
            order = (self._key, replacing is not None, descriptor, replacing or 0, flags & os.O_CLOEXEC)
            return int(fcntl.ioctl(self._listener, _NOTIF_ADDFD, bytearray(struct.pack("QIIII", *order))))
        finally:
            os.close(descriptor)


class Confinement:
    """Made before the fork. The command calls `enter`, and the warden `listen` and then `answer`."""

    def __init__(self, orders: "dict[str, Any]") -> None:
        self._orders = orders
        self._sender, self._receiver = _socket.socketpair()
        self._loopback = Loopback(orders["loopback"]) if orders["loopback"] else None
        self.lacks: set[str] = set()
        """What the command asked for and Landlock cannot isolate."""

    def enter(self) -> None:
        orders = self._orders
        attributes = struct.pack("QQQ", orders["handled"], _CONNECT_TCP if self._loopback else 0, orders["scoped"])
        ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
        for path, rights in orders["rules"]:
            try:
                place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:
                continue
            granted = rights & orders["handled"] & (-1 if stat.S_ISDIR(os.fstat(place).st_mode) else _FILE_RIGHTS)
            if granted:
                _call(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", granted, place), 0)
            os.close(place)
        _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        _checked(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))
        _call(_RESTRICT_SELF, ruleset, 0)
        code = ctypes.create_string_buffer(orders["filter"])
        program = struct.pack("HP", len(orders["filter"]) // 8, ctypes.addressof(code))
        listener = _call(orders["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER, program)
        self._sender.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])

    def listen(self) -> int | None:
        """Give the descriptor on which calls arrive, or None if the command could not be confined."""
        self._sender.close()
        for _, _, descriptor in self._receiver.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
            return int(struct.unpack("i", descriptor)[0])
        return None

    def answer(self, listener: int) -> None:
        notice = bytearray(80)
        try:
            fcntl.ioctl(listener, _NOTIF_RECV, notice)
        except OSError:
            return  # The caller has died.
        key, caller, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        call = _Call(listener, key, caller, self._orders["passed_up"][number], arguments)
        try:
            result = self._perform(call)
            response = (0, 0, _CONTINUE) if result is None else (result, 0, 0)
        except (OSError, OverflowError, ValueError) as error:
            response = (0, -(getattr(error, "errno", None) or errno.EINVAL), 0)
        _libc.ioctl(listener, ctypes.c_ulong(_NOTIF_SEND), struct.pack("QqiI", key, *response))

    def _perform(self, call: _Call) -> int | None:
        """Give the call's result, or None to let the kernel go on with it."""
        if call.name == "socket":
            return self._open_socket(call)
        if call.name in ("bind", "connect"):
            return self._bind_or_connect(call)
        if call.name in ("msgget", "semget", "shmget"):
            self.lacks.add("no-shared-memory")
            raise PermissionError(errno.EACCES, call.name)
        self._change_metadata(call.name, call.caller, call.arguments)
        return 0

    def _open_socket(self, call: _Call) -> int:
        _, kind, protocol = call.arguments[:3]
        if not self._loopback or kind & 0xF != _socket.SOCK_STREAM or protocol not in (0, _socket.IPPROTO_TCP):
            self.lacks.add("no-network")
            raise PermissionError(errno.EACCES, call.name)
        return call.hand_over(self._loopback.new_socket(), flags=kind)

    def _bind_or_connect(self, call: _Call) -> int | None:
        """The caller can change the address once it is read. That gains nothing: Landlock refuses it any TCP peer."""
        address = _read(call.caller, call.arguments[1], 8)
        if not self._loopback or int.from_bytes(address[:2], sys.byteorder) != _socket.AF_INET:
            return None
        if call.name == "bind":
            if self._loopback.is_taken(address):
                self.lacks.add("no-port")
            return None
        descriptor = ctypes.c_int(call.arguments[0]).value
        with open(f"/proc/{call.caller}/fdinfo/{descriptor}", encoding="ascii") as facts:
            flags = int(facts.read().partition("flags:")[2].split()[0], 8)
        call.hand_over(self._loopback.connect(address), flags=flags, replacing=descriptor)
        return 0

    def _change_metadata(self, name: str, caller: int, arguments: list[int]) -> None:
        """Landlock does not guard modes and times. Doing the call here leaves no moment in which to swap its path."""
        if name == "chmod":
            arguments = [_AT_FDCWD, *arguments]
        elif name == "fchmod":
            arguments = [arguments[0], 0, arguments[1]]
        folder, address, value = ctypes.c_int(arguments[0]).value, arguments[1], arguments[2]
        path = _read(caller, address, _PATH_MAX).partition(b"\0")[0] if address else b""
        if path.startswith(b"/proc/self/"):
            path = b"/proc/%d/%b" % (caller, path.removeprefix(b"/proc/self/"))
        base = b"/proc/%d/cwd" % caller if folder == _AT_FDCWD else b"/proc/%d/fd/%d" % (caller, folder)
        no_follow = name == "utimensat" and path and arguments[3] & _AT_SYMLINK_NOFOLLOW
        target = os.open(os.path.join(base, path) if path else base, os.O_PATH | (os.O_NOFOLLOW if no_follow else 0))
        try:
            pinned = f"/proc/self/fd/{target}"
            if not (os.readlink(pinned) + "/").startswith(self._orders["writable"]):
                raise PermissionError(errno.EACCES, name)
            if name == "utimensat":
                times = _read(caller, value, 32).ljust(32, b"\xff") if value else None
                _checked(_libc.utimensat(_AT_FDCWD, pinned.encode(), times, 0))
            else:
                os.chmod(pinned, value & 0o7777)
        finally:
            os.close(target)


def _read(process: int, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{process}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


def _call(number: int, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments)
    return _checked(_libc.syscall(number, *words))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
