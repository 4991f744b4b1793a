"""Runs one command, and sees to it that none of its processes outlives the command or the judge.

The judge sends a plan over a socket and keeps its end open. When that end closes, because the judge asks for a stop
or has died, everything is killed. The warden answers in JSON lines, and a missing `ended` means that it was killed.
It starts before each of the candidate's commands, so it imports little.
"""

import ctypes
import marshal
import os
import select
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_NS_GET_USERNS = 0xB701

_libc = ctypes.CDLL(None, use_errno=True)


def main(judge: int) -> None:
    with open(judge, "rb", closefd=False) as stream:
        plan = marshal.loads(stream.read(int(stream.readline())))
    os.set_inheritable(judge, plan["sandbox_reports"])
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    command = os.fork()
    if command == 0:
        _become(plan, judge)
    try:
        _report(judge, "group", command)
        status = _wait(command, judge, child_ended)
    finally:
        _kill_descendants(command)
    if status is not None:
        _report(judge, "ended", status)


def _become(plan: "dict[str, Any]", judge: int) -> "NoReturn":
    try:
        os.setsid()
        if sys.platform == "linux":
            _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
            signal.signal(number, signal.SIG_DFL)
        if plan["network"] is not None:
            _join_network(plan["network"])
        os.chdir(plan["folder"])
        os.execve(plan["argv"][0], plan["argv"], plan["env"])
    except BaseException as error:
        print(error, file=sys.stderr, flush=True)
        _report(judge, "unstarted", 1)
    finally:
        os._exit(1)


def _join_network(network: int) -> None:
    """Enter the network namespace of a running sandbox, by way of the user namespace that owns it."""
    owner = _libc.ioctl(network, _NS_GET_USERNS)
    if owner >= 0:
        _libc.setns(owner, 0)  # This fails if we are in it already.
        os.close(owner)
    if _libc.setns(network, 0):
        raise OSError(f"cannot share the loopback: {os.strerror(ctypes.get_errno())}")
    os.close(network)


def _wait(command: int, judge: int, signals: int) -> int | None:
    """Give the command's exit status, or None if it has to be stopped."""
    waiting = select.poll()
    waiting.register(judge, select.POLLIN)
    waiting.register(signals, select.POLLIN)
    while True:
        ready = dict(waiting.poll())
        if judge in ready or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            return None
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return os.waitstatus_to_exitcode(ended[1])


def _kill_descendants(group: int) -> None:
    """Orphans become our children, so killing children until there are none reaches every generation."""
    _kill(-group)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    _kill(child)
                    _kill(-child)
                os.waitpid(-1, 0)
    except ChildProcessError:
        pass


def _children() -> list[int]:
    children = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    children.append(int(name))
        except (OSError, IndexError):
            continue
    return children


def _kill(target: int) -> None:
    try:
        os.kill(target, signal.SIGKILL)
    except OSError:
        return


def _report(judge: int, name: str, value: int) -> None:
    os.write(judge, b'{"%b": %d}\n' % (name.encode(), value))


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)
