"""Lays out what the processes of one workspace see: their files and their variables."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.candidate import imports, programs
from pytest_sdd.candidate.interpreter import Interpreter
from pytest_sdd.candidate.ownership import Ownership
from pytest_sdd.candidate.sandboxes import NAMESPACES, NONE
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.view import NOT_PROGRAMS, RESOLVER, SYSTEM, View, is_under
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import NotRun

UNCOMPILED = "run/uncompiled"
"""Where, in a workspace's own folder, its processes list the libraries that had no bytecode."""

_GIT_IDENTITY = "[user]\nname = sdd\nemail = sdd@localhost\n"


class Stage(Struct, frozen=True, kw_only=True):
    """What all workspaces of a run have in common."""

    isolation: str
    interpreter: Interpreter
    checkouts: tuple[Path, ...]
    root: str
    hidden: tuple[str, ...]
    private: tuple[Path, ...]
    passed: dict[str, str]
    network: bool

    @property
    def environment_folders(self) -> dict[str, Path]:
        """The Python environment's folders inside a checkout, such as `.venv`."""
        prefixes = [Path(prefix).resolve() for prefix in dict.fromkeys(self.interpreter.facts.prefixes)]
        inside = {
            str(prefix.relative_to(top)): prefix
            for prefix in prefixes
            for top in self.checkouts
            if top in prefix.parents
        }
        return {folder: prefix for folder, prefix in inside.items() if not is_within(self.root, folder)}

    def refuse_covered(self, tree: Tree) -> None:
        """An environment made at the project's own root would hide the candidate's `bin` and `lib`."""
        top = self.checkouts[0]
        for path in self.interpreter.own_paths:
            shared = top in path.parents and is_under(top / self.root, [path.parent])
            if shared and tree.under(folder := str(path.relative_to(top))):
                raise NotRun(
                    f"{folder} holds both the Python environment and files of the candidate.",
                    "Make the environment in a folder of its own, such as .venv.",
                )

    def for_copy(self, own: Path, copy: Path, tree: Tree, ownership: Ownership) -> tuple[View, dict[str, str]]:
        if self.isolation == NAMESPACES:
            # Over the checkouts, so that an editable install leads to the copy whatever Python's flags are.
            reached = (top for top in self.checkouts[1:] if any(is_under(p.resolve(), [top]) for p in ownership.moved))
            top, writable, moved = self.checkouts[0], [], dict.fromkeys((self.checkouts[0], *reached), copy)
        else:
            top, writable, moved = copy, [copy], {}
            for folder, prefix in self.environment_folders.items():  # For commands such as `.venv/bin/pytest`.
                link = copy / folder
                if link.parent.is_dir() and link.parent.resolve() == link.parent and not os.path.lexists(link):
                    link.symlink_to(prefix)
        view, env = self._lay_out(own, top, ownership, writable=writable, moved=moved)
        programs.write_git(
            own / "tools/fallbacks",
            tree,
            top=top,
            hidden=self.hidden,
            excluded=list(self.environment_folders),
            path=self._path,
        )
        return view, env

    def for_checkout(self, own: Path, ownership: Ownership, secrets: list[Path]) -> tuple[View, dict[str, str]]:
        top = self.checkouts[0]
        hidden = [top / folder for folder in self.hidden]
        view, env = self._lay_out(own, top, ownership, writable=[top], moved={}, readable=[top / ".git"], masked=hidden)
        (own / "empty").touch()
        return replace(view, replaced=view.replaced | dict.fromkeys(secrets, own / "empty")), env

    @property
    def _path(self) -> list[Path]:
        folders = programs.host_path(sandboxed=self.isolation != NONE)
        return [folder for folder in folders if not is_under(folder, self.checkouts)]

    def _lay_out(
        self,
        own: Path,
        top: Path,
        ownership: Ownership,
        *,
        writable: list[Path],
        moved: dict[Path, Path],
        readable: list[Path] | None = None,
        masked: list[Path] | None = None,
    ) -> tuple[View, dict[str, str]]:
        home, temporary, tools, report = own / "run/home", own / "run/tmp", own / "tools", own / UNCOMPILED
        wrappers, fallbacks, steering = tools / "wrappers", tools / "fallbacks", tools / "imports"
        for folder in (home, temporary, wrappers, fallbacks):
            folder.mkdir(parents=True)
        (tools / "gitconfig").write_text(_GIT_IDENTITY, "ascii")
        interpreter, path = self.interpreter, self._path
        programs.write_python(wrappers, fallbacks, interpreter)
        imports.write_steering(steering, ownership, interpreter, top=top, wrappers=wrappers, uncompiled=report)
        private = [folder.resolve() for folder in self.private]
        view = View(
            folder=top / self.root,
            readable=(
                *SYSTEM,
                *([RESOLVER] if self.network else []),
                *programs.add_on_folders(path),
                *interpreter.own_paths,
                *(library for library in ownership.libraries if not is_under(library.resolve(), private)),
                *(readable or []),
                tools,
            ),
            writable=(own / "run", *writable),
            moved=moved,
            masked=(*NOT_PROGRAMS, *_own_home(), *self.checkouts, *self.private, *(masked or [])),
            replaced=imports.write_stand_ins(tools / "covers", ownership, steering),
            # Python 3.15 complains of a .pth line that leads nowhere, as one to another clone would.
            present=tuple(
                path for path in interpreter.linked_paths if path.is_dir() and not is_under(path, self.checkouts)
            ),
            network=self.network,
            socket_register=own / "sockets",
        )
        env = {"LANG": "C.UTF-8", "GIT_CONFIG_SYSTEM": str(tools / "gitconfig")} | interpreter.variables | self.passed
        search = [programs.search_path(wrappers, fallbacks, interpreter, path), self.passed.get("PATH")]
        env["PATH"] = os.pathsep.join(filter(None, search))
        env |= {"HOME": str(home), "TMPDIR": str(temporary), "SDD_COPY": str(top), "SDD_PYTHONPATH": str(steering)}
        return view, env


def _own_home() -> list[Path]:
    """A system user's home may be a folder of programs, such as /bin."""
    home = os.path.expanduser("~")
    return [Path(home)] if os.access(home, os.W_OK) else []
