"""The bubblewrap sandbox: new namespaces, and a file system that holds only what is listed."""

import os
import shutil
from pathlib import Path

from pytest_sdd.candidate.process import STATUS_FD, Plan
from pytest_sdd.candidate.view import View, is_under
from pytest_sdd.errors import NotRun

_FLAGS = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}


def plan(view: View, argv: list[str], env: dict[str, str], network: int | None = None) -> Plan:
    """Wrap a command. `network` is the namespace of a sandbox whose loopback it is to share."""
    program = shutil.which("bwrap")
    if program is None:
        raise NotRun("bubblewrap is not installed.")
    words = [program, *_FLAGS, "--json-status-fd", STATUS_FD]
    if view.network or network is not None:
        words.append("--share-net")
    if network is not None:  # Its owner's user namespace may know us by another id.
        words += ["--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
    # Root may change the kernel's settings even without capabilities.
    words += ["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev", "--tmpfs", "/tmp"]
    words += [word for folder in view.present for word in ("--dir", str(folder))]
    words += [*_mounts(view), "--remount-ro", "/", "--chdir", str(view.folder)]
    return Plan(argv=[*words, "--", *argv], env=env, network=network)


def remedy() -> str:
    """Say how to get namespaces on this host."""
    if shutil.which("bwrap") is None:
        return "For namespaces, install bubblewrap: sudo apt-get install bubblewrap."
    for name, (refusing, allowing) in _SWITCHES.items():
        switch = Path("/proc/sys", *name.split("."))
        if os.access(switch, os.R_OK) and switch.read_text().strip() == refusing:
            return f"Allow user namespaces: sudo sysctl -w {name}={allowing}."
    return (
        "Allow user namespaces. For Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
        " --security-opt systempaths=unconfined."
    )


def _mounts(view: View) -> list[str]:
    sources = {path: path for path in (*view.readable, *view.sockets, *view.writable) if os.path.exists(path)}
    sources |= view.moved | view.replaced
    writable = {*view.writable, *view.moved}
    masked = _places_showing(view.masked, sources)
    words: list[str] = []
    sealed: list[str] = []
    mounted: dict[Path, Path | None] = {}
    for place in sorted({*sources, *masked}, key=lambda path: path.parts):
        above = next((parent for parent in place.parents if parent in mounted), None)
        source = sources.get(place)
        already_shown = above is not None and mounted[above] == above
        if place in masked and place not in writable:
            if not already_shown:
                continue
            source = None
            words += ["--tmpfs", str(place)] if place.is_dir() else ["--ro-bind", os.devnull, str(place)]
            sealed += ["--remount-ro", str(place)] if place.is_dir() else []
        elif already_shown and source == place and (place in writable) == (above in writable):
            continue
        elif already_shown and source == place and place.resolve() != place:
            continue  # A link in the working tree. What it leads to is listed too.
        else:
            if above in writable:
                _refuse_links(sources[above], place.relative_to(above))
            words += ["--bind" if place in writable else "--ro-bind", str(source), str(place)]
        mounted[place] = source
    return words + sealed


def _places_showing(masked: tuple[Path, ...], sources: dict[Path, Path]) -> set[Path]:
    """Find every place at which a masked path would be seen, since a mount may reach it through a symlink."""
    real = {place: source.resolve() for place, source in sources.items() if place == source}
    hidden = [path.resolve() for path in masked if os.path.exists(path)]
    return {place / path.relative_to(real[place]) for path in hidden for place in real if is_under(path, [real[place]])}


def _refuse_links(folder: Path, inside: Path) -> None:
    """bubblewrap makes its mount points before it lets go of the host, so none may lie behind a candidate's link."""
    if (folder / inside).resolve() != folder.resolve() / inside:
        raise NotRun(f"The sandbox needs a folder at {inside}, and the candidate has a symlink there.", "Remove it.")
