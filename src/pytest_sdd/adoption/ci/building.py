"""Building the candidate's Python environment. A build backend is the candidate's code, so this is sandboxed too."""

import os
import sys
import time
import venv
from pathlib import Path

from pytest_sdd.candidate import programs, sandboxes
from pytest_sdd.candidate.copies import write_copy
from pytest_sdd.candidate.distributions import installed_in, listed_paths
from pytest_sdd.candidate.interpreter import files_to_start, loader_variables
from pytest_sdd.candidate.process import Process
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.view import NOT_PROGRAMS, RESOLVER, SYSTEM, View, is_under
from pytest_sdd.errors import CandidateFailed
from pytest_sdd.report.text import printable_lines

MAX_BUILD_SECONDS = 1800

_PUBLIC_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "PIP_CERT")
_OWN_REMEDY = "Give the command with --install, or a ready environment with --python."


def build_environment(tree: Tree, root: str, hidden: tuple[str, ...], script: str, folder: Path) -> Path:
    """Run `script` with the network and a copy of `tree`, and nothing else of this host. Give the interpreter."""
    isolation = sandboxes.choose(None)
    built, tools = folder / "built", folder / "tools"
    source, environment, home, temporary = (built / name for name in ("source", "environment", "home", "tmp"))
    for each in (source, home, temporary, tools):
        each.mkdir(parents=True)
    write_copy(tree, source, hidden)
    venv.create(environment, symlinks=True)
    python, settings = environment / "bin/python", (environment / "pyvenv.cfg").read_bytes()
    path = programs.host_path(sandboxed=True)
    programs.write_git(tools, tree, top=source, hidden=hidden, excluded=[], path=path)
    base = [each for each in files_to_start(python) if not is_under(each, [built])]
    view = View(
        folder=source / root,
        readable=(*SYSTEM, RESOLVER, *base, *programs.add_on_folders(path), tools),
        writable=(source, environment, home, temporary),
        masked=NOT_PROGRAMS,
        network=True,
    )
    variables = {name: os.environ[name] for name in _PUBLIC_VARIABLES if name in os.environ} | {
        "PATH": os.pathsep.join(map(str, (environment / "bin", tools, *path))),
        "VIRTUAL_ENV": str(environment),
        "UV_PYTHON": str(python),
        "UV_LINK_MODE": "copy",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **loader_variables(view.readable),
    }
    interpreter = python.resolve()
    # The first use of git makes the copy a repository, which a backend that takes its version from git looks for.
    plan = sandboxes.plan(isolation, view, f"git rev-parse\n{script}", variables)
    done = Process(plan, deadline=time.monotonic() + MAX_BUILD_SECONDS).wait()
    print(printable_lines(done.output), flush=True)
    if done.returncode or done.timed_out:
        ending = "timed out" if done.timed_out else f"ended with status {done.returncode}"
        raise CandidateFailed(f"Installing the candidate's requirements {ending}. {_OWN_REMEDY}")
    if stray := _first_escape(built, environment, interpreter, settings):
        raise CandidateFailed(f"The build left an environment that reaches outside itself: {stray}. {_OWN_REMEDY}")
    return python


def _first_escape(built: Path, environment: Path, interpreter: Path, settings: bytes) -> str | None:
    """The checks' sandbox shows whatever the environment points to, so it may point to nothing else of this host."""

    def leaves(path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return real != interpreter and not real.is_relative_to(built)

    for parent, folders, files in os.walk(environment):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink() and leaves(path):
                return f"the link {path.relative_to(environment)}"
            if not (path.is_symlink() or path.is_dir() or path.is_file()):
                return f"the special file {path.relative_to(environment)}"
    python, file = environment / "bin/python", environment / "pyvenv.cfg"
    if Path(os.path.realpath(python)) != interpreter or not file.is_file() or file.read_bytes() != settings:
        return "its interpreter or pyvenv.cfg was replaced"
    if python.parent.is_symlink() or os.path.lexists(python.with_name(file.name)):
        return "Python would read another pyvenv.cfg"
    site = environment / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    named = [path for pth in site.glob("*.pth") for path in listed_paths(pth)]
    for distribution in installed_in((site,)).values():
        named += [*distribution.mapped.values(), *filter(None, [distribution.source_folder])]
    for path in named:
        # A path file in a borrowed folder of libraries would be followed in turn.
        if leaves(path) or (path.name.endswith("-packages") and path != site):
            return f"it imports from {path}"
    return None
