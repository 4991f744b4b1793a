"""Runs one command, and sees to it that none of its processes outlives the command or the judge.

The judge sends a plan over a socket and keeps its end open. When that end closes, because the judge asks for a stop
or has died, everything is killed. The warden answers in JSON lines, and a missing `ended` means that it was killed.
It starts before each of the candidate's commands, so it imports little.
"""

import ctypes
import marshal
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
    from typing import Any, NoReturn

    from pytest_sdd.candidate.standalone.confinement import Confinement
else:
    import _signal  # `signal` would bring in `enum`, and double the time to start.

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_NS_GET_USERNS = 0xB701

_libc = ctypes.CDLL(None, use_errno=True)


def main(judge: int) -> "NoReturn":
    with open(judge, "rb", closefd=False) as stream:
        plan = marshal.loads(stream.read(int(stream.readline())))
    os.set_inheritable(judge, plan["sandbox_reports"])
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (_signal.SIGCHLD, _signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):
        _signal.signal(number, lambda *_: None)

    confinement = __import__("confinement").Confinement(plan["confinement"]) if plan["confinement"] else None
    command = os.fork()
    if command == 0:
        _become(plan, judge, confinement)
    try:
        _report(judge, "group", command)
        status = _wait(command, judge, child_ended, confinement)
    finally:
        _kill_descendants(command)
    for lack in confinement.lacks if confinement else ():
        _report(judge, lack, 1)
    if status is not None:
        _report(judge, "ended", status)
    os._exit(0)


def _become(plan: "dict[str, Any]", judge: int, confinement: "Confinement | None") -> "NoReturn":
    try:
        os.setsid()
        if sys.platform == "linux":
            _libc.prctl(_PR_SET_PDEATHSIG, _signal.SIGKILL, 0, 0, 0)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
            _signal.signal(number, _signal.SIG_DFL)
        if plan["network"] is not None:
            _join_network(plan["network"])
        os.chdir(plan["folder"])
        if confinement:
            confinement.enter()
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


def _wait(command: int, judge: int, signals: int, confinement: "Confinement | None") -> int | None:
    """Give the command's exit status, or None if it has to be stopped."""
    waiting = select.poll()
    waiting.register(judge, select.POLLIN)
    waiting.register(signals, select.POLLIN)
    if confinement and (listener := confinement.listen()) is not None:
        waiting.register(listener, select.POLLIN)
    while True:
        for source, event in waiting.poll():
            if source == judge or (source == signals and set(os.read(signals, 4096)) != {_signal.SIGCHLD}):
                return None
            if confinement and source != signals:
                if event & select.POLLIN:
                    confinement.answer(source)
                else:
                    waiting.unregister(source)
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
        os.kill(target, _signal.SIGKILL)
    except OSError:
        return


def _report(judge: int, name: str, value: int) -> None:
    os.write(judge, b'{"%b": %d}\n' % (name.encode(), value))
