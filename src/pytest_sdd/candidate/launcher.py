"""The one way in which a candidate's code is run."""

import os
import sys
import threading
from pathlib import Path

import msgspec

from pytest_sdd.cache import cache_folder
from pytest_sdd.candidate import sandboxes
from pytest_sdd.candidate.copies import write_copy
from pytest_sdd.candidate.interpreter import Facts, Interpreter, files_to_start
from pytest_sdd.candidate.process import STANDALONE
from pytest_sdd.candidate.processes import Processes
from pytest_sdd.candidate.standalone.facts import facts
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.view import RESOLVER, SYSTEM, View, is_under
from pytest_sdd.candidate.workspace import Workspace
from pytest_sdd.contract.model import SandboxSettings
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import CandidateFailed, NotRun
from pytest_sdd.scratch import Scratch

_DEFAULTS = SandboxSettings()


class Launcher:
    """Makes workspaces. It is safe to share between threads, and probes nothing until it has to."""

    def __init__(
        self,
        *,
        scratch: Scratch,
        checkouts: tuple[Path, ...],
        root: str,
        snapshot: Tree,
        hidden: tuple[str, ...] = (),
        private: tuple[Path, ...] = (),
        python: Path | None = None,
        isolation: str | None = None,
        settings: SandboxSettings = _DEFAULTS,
        prepare: str | None = None,
        deadline: float | None = None,
    ) -> None:
        self._scratch = scratch
        self._checkouts = checkouts
        self._root = root
        self._snapshot = snapshot
        self._hidden = hidden
        self._private = (*private, cache_folder().parent, scratch.path)
        self._python = python
        self._wanted = isolation
        self._settings = settings
        self._prepare = prepare
        self._processes = Processes(deadline)
        self._lock = threading.Lock()
        self._found: Interpreter | None = None

    @property
    def isolation(self) -> str:
        return sandboxes.choose(self._wanted)

    @property
    def _interpreter(self) -> Interpreter:
        with self._lock:
            if self._found is None and self._python is None:
                self._found = Interpreter(Path(sys.executable), msgspec.convert(facts(), Facts))
            elif self._found is None and self._python:
                python = self._python.absolute()
                view = View(folder=Path("/"), readable=(*SYSTEM, STANDALONE, *files_to_start(python)))
                plan = sandboxes.plan(self.isolation, view, [str(python), "-I", str(STANDALONE / "facts.py")], {})
                done = self._processes.start(plan).wait()
                if done.returncode:
                    raise NotRun(f"{python} does not start: {done.stderr}")
                self._found = Interpreter(python, msgspec.json.decode(done.stdout, type=Facts))
            assert self._found
            return self._found

    @property
    def environment_key(self) -> str:
        return digest_key(self._interpreter.key, self._passed(), self._prepare, self.isolation, self._settings.network)

    def describe(self) -> dict[str, str]:
        return {"isolation": self.isolation, "python": self._interpreter.facts.version}

    def _passed(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self._settings.env if name in os.environ}

    def workspace(self, tree: Tree) -> Workspace:
        self._processes.admit()
        own = self._scratch.folder("w")
        (own / "copy").mkdir()
        write_copy(tree, own / "copy", self._hidden)
        workspace = self._open(own, own / "copy")
        if self._prepare and (done := workspace.run(self._prepare)).returncode:
            workspace.close()
            raise CandidateFailed(f"suite.prepare exited with status {done.returncode}.", done.output)
        return workspace

    def in_place(self, tree: Tree) -> Workspace:
        return self._open(self._scratch.folder("w"), self._checkouts[0])

    def _open(self, own: Path, top: Path) -> Workspace:
        interpreter = self._interpreter
        for name in ("home", "tmp"):
            (own / name).mkdir()
        moves = self.isolation == sandboxes.NAMESPACES
        seen = self._checkouts[0] if moves else top
        linked = [path for path in interpreter.linked_paths if not is_under(path, self._checkouts)]
        view = View(
            folder=seen / self._root,
            readable=(*SYSTEM, *interpreter.own_paths, *linked, *([RESOLVER] if self._settings.network else [])),
            writable=(own / "home", own / "tmp"),
            moved={seen: top},
            masked=self._private,
            network=self._settings.network,
        )
        env = {
            "PATH": os.pathsep.join([*map(str, interpreter.script_folders), "/usr/local/bin:/usr/bin:/bin"]),
            "HOME": str(own / "home"),
            "TMPDIR": str(own / "tmp"),
            "LANG": "C.UTF-8",
            "SDD_COPY": str(seen),
        } | self._passed()
        return Workspace(
            processes=self._processes, isolation=self.isolation, view=view, env=env, top=top, own_folder=own
        )

    def stop_all(self) -> None:
        self._processes.stop_all()
