"""PostgreSQL's programs on this machine, and a new data folder for them in a fraction of initdb's time."""

import os
import pwd
import re
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path
from typing import IO, Any

from pytest_sdd import cache
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import NotRun

FIRST_ROLE = "postgres"

_PACKAGED = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/opt/homebrew/opt/postgresql*/bin",
)
_INITDB_OPTIONS = (
    f"--username={FIRST_ROLE}",
    "--auth=reject",
    "--encoding=UTF8",
    "--locale=C",
    "--lc-ctype=" + ("C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"),  # So that lower() knows accents.
    "--wal-segsize=1",
    "--no-sync",
)


def find_programs() -> Path:
    """Give the folder of the server on PATH, else that of the newest one that a package manager installed."""
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    packaged = [Path(folder) for pattern in _PACKAGED for folder in glob(pattern)]
    packaged.sort(key=lambda folder: [int(number) for number in re.findall(r"\d+", str(folder))], reverse=True)
    for folder in on_path + packaged:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise NotRun(
        "PostgreSQL's server programs are not installed.",
        "Install them (`apt-get install postgresql`, `dnf install postgresql-server` or `brew install postgresql`), "
        "or put the folder of `initdb` on PATH.",
    )


def as_server_user() -> dict[str, Any]:
    """Give the options of Popen for a program of the server, which refuses to run as root."""
    options: dict[str, Any] = {
        "env": {"PATH": os.environ.get("PATH", os.defpath), "TZ": "UTC", "LC_ALL": "C"},
        "cwd": "/",
    }
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": ()}
    return options


def hand_to_server_user(path: Path) -> None:
    options = as_server_user()
    os.chown(path, options.get("user", -1), options.get("group", -1))


def create_cluster(programs: Path, folder: Path) -> None:
    """Fill an empty folder that the server's user owns.

    The cached copy is handed over as an open file, so that this user never has to enter the cache.
    """
    built = (programs / "postgres").stat()
    key = digest_key(str(programs), built.st_size, built.st_mtime_ns, _INITDB_OPTIONS)
    with cache.opened("postgres", key) as archive:
        if archive:
            _run("tar", "-b", "512", "-xmf", "-", "-C", folder, stdin=archive)
            return
    _run(programs / "initdb", *_INITDB_OPTIONS, folder)
    cache.store("postgres", key, _run("tar", "-b", "512", "-cf", "-", "-C", folder, "."))


def _run(*command: str | Path, stdin: IO[bytes] | int = subprocess.DEVNULL) -> bytes:
    try:
        done = subprocess.run(command, stdin=stdin, capture_output=True, check=False, **as_server_user())
    except PermissionError as error:
        raise NotRun(
            f"{command[0]} may not be run by the server's user, which is `nobody` under root.",
            "Install PostgreSQL where every user can read it, or run as an ordinary user.",
        ) from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise NotRun(f"{Path(command[0]).name} could not make PostgreSQL's data folder: {said}.")
    output: bytes = done.stdout
    return output
