"""The PATH of a workspace, and the few small scripts on it."""

import os
import shlex
import shutil
from pathlib import Path

from pytest_sdd.candidate.copies import is_copied
from pytest_sdd.candidate.interpreter import Interpreter, program_folders
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.view import SYSTEM, is_under

_STANDARD_PATH = tuple(map(Path, ("/usr/local/bin", "/usr/bin", "/bin")))
_ADD_ONS = Path("/opt")

# A command such as `PYTHONPATH=src pytest` would otherwise drop the judge's folders.
_WRAPPER = """\
case "$PYTHONPATH" in "$SDD_PYTHONPATH"*) ;; *) export PYTHONPATH="$SDD_PYTHONPATH${{PYTHONPATH:+:$PYTHONPATH}}" ;; esac
exec {program} "$@"
"""
_NO_PYTEST = """\
echo {message} >&2
exit 127
"""
# The index comes from the sealed tree, not from the files, so `make generate && git diff --exit-code` can fail.
_GIT = """\
case "$PWD/ $* " in *{top}[/\\ ]*) [ -e {top}/.git ] || (
    cd {top} && new=$(mktemp -d) || exit
    unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
    export GIT_DIR="$new/.git" GIT_WORK_TREE="$PWD"
    {git} init -q -b main --object-format={hash} && {git} config --unset core.worktree
    {git} update-index -z --index-info <{listing}
    tree=$({git} write-tree --missing-ok)
    {git} add -u && {git} read-tree "$tree" && {git} update-index -q --refresh
    {git} update-ref HEAD "$({git} -c user.name=sdd -c user.email=sdd@localhost commit-tree -m Candidate "$tree")"
    printf '%s\\n' __pycache__ {excluded} >"$new/.git/info/exclude"
    mv -n "$new/.git" .
) </dev/null >/dev/null 2>&1 ;; esac
exec {git} "$@"
"""


def host_path(*, sandboxed: bool) -> list[Path]:
    """Give the folders of the judge's PATH that hold the system's programs."""
    folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder) and os.path.isdir(folder)]
    kept = [folder for folder in folders if not sandboxed or is_under(folder.resolve(), (*SYSTEM, _ADD_ONS))]
    return list(dict.fromkeys([*kept, *_STANDARD_PATH]))


def add_on_folders(path: list[Path]) -> list[Path]:
    """Give what programs under /opt need in order to run."""
    real = [folder.resolve() for folder in path if is_under(folder.resolve(), [_ADD_ONS])]
    return [part for folder in real for part in (folder, *program_folders(folder.parent))]


def write_python(wrappers: Path, fallbacks: Path, interpreter: Interpreter) -> None:
    """See to it that `python` and `pytest` are the environment's, even where it has no scripts of those names."""
    scripts = os.pathsep.join(map(str, interpreter.script_folders))
    python = shlex.quote(str(interpreter.executable))
    programs = dict.fromkeys(("python", "python3", "python" + interpreter.facts.version.rpartition(".")[0]), python)
    for name in ("pytest", "py.test", "coverage"):
        if found := shutil.which(name, path=scripts):
            programs[name] = shlex.quote(found)
    if "pytest" in interpreter.distributions:
        programs.setdefault("pytest", f"{python} -m pytest")
    bodies = {name: _WRAPPER.format(program=program) for name, program in programs.items()}
    missing = f"pytest is not installed for {interpreter.executable}."
    bodies.setdefault("pytest", _NO_PYTEST.format(message=shlex.quote(missing)))
    for name, body in bodies.items():
        _write_script(wrappers / name, body)
        (fallbacks / name).symlink_to(wrappers / name)


def write_git(
    folder: Path, tree: Tree, *, top: Path, hidden: tuple[str, ...], excluded: list[str], path: list[Path]
) -> None:
    """Add a `git` that, when first used in the copy, makes it a repository with one commit and no history."""
    if git := shutil.which("git", path=os.pathsep.join(map(str, path))):
        lines = (f"{mode} {oid}\t{name}\0" for name, (mode, oid) in tree.entries.items() if is_copied(name, hidden))
        listing = folder / ".index"
        listing.write_bytes(os.fsencode("".join(lines)))
        long_ids = any(len(entry.oid) > 40 for entry in list(tree.entries.values())[:1])
        script = _GIT.format(
            git=shlex.quote(git),
            top=shlex.quote(str(top)),
            listing=shlex.quote(str(listing)),
            hash="sha256" if long_ids else "sha1",
            excluded=shlex.join(f"/{name}" for name in excluded),
        )
        _write_script(folder / "git", script)


def search_path(wrappers: Path, fallbacks: Path, interpreter: Interpreter, host: list[Path]) -> str:
    own = [folder for folder in interpreter.script_folders if folder not in _STANDARD_PATH]
    return os.pathsep.join(map(str, dict.fromkeys([wrappers, *own, fallbacks, *interpreter.script_folders, *host])))


def _write_script(path: Path, body: str) -> None:
    path.write_bytes(os.fsencode("#!/bin/sh\n" + body))
    path.chmod(0o755)
