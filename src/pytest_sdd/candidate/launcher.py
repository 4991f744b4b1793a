"""The one way in which a candidate's code is run."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import msgspec

from pytest_sdd.cache import cache_folder
from pytest_sdd.candidate import entry_points, generated, sandboxes
from pytest_sdd.candidate.bytecode import Bytecode
from pytest_sdd.candidate.copies import add_files, altered_files, write_copy
from pytest_sdd.candidate.interpreter import Facts, Interpreter, files_to_start, loader_variables, source_times
from pytest_sdd.candidate.launch import Exit
from pytest_sdd.candidate.ownership import Ownership, find_ownership
from pytest_sdd.candidate.process import STANDALONE
from pytest_sdd.candidate.processes import Processes
from pytest_sdd.candidate.projects import changed_declarations
from pytest_sdd.candidate.secret_files import ignored_secrets
from pytest_sdd.candidate.stage import UNCOMPILED, Stage
from pytest_sdd.candidate.standalone.facts import facts
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.candidate.view import SYSTEM, View
from pytest_sdd.candidate.workspace import Altered, Workspace
from pytest_sdd.contract.model import SandboxSettings
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import CandidateFailed, NotRun
from pytest_sdd.files import remove_tree
from pytest_sdd.scratch import Scratch
lazy from pytest_sdd.candidate.requirements import require_met
lazy from pytest_sdd.candidate.supply import Supply

_DEFAULTS = SandboxSettings()
_PROBE_SECONDS = 60
# The answer decides what a sandbox shows, so nothing that is installed may run and forge it.
_PROBE = """
import os, site, sys
unchanged = sys.path[:], os.listdir
os.listdir = site.execsitecustomize = site.execusercustomize = lambda *_: []
site.main()
sys.path[:], os.listdir = unchanged
exec(open(sys.argv[1], "rb").read())
"""


class Launcher:
    """Makes workspaces. It is safe to share between threads, and probes nothing until it has to.

    `checkouts` are this work tree's top, then the repository's other work trees. Commands start in `root`. The
    repository folders in `hidden` are left out of copies, and the host folders in `private` are never visible.
    `deadline` is a value of `time.monotonic()`.
    """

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
        self._checkouts = tuple(dict.fromkeys(checkout.resolve() for checkout in checkouts))
        self._root = root
        self._snapshot = snapshot
        self._hidden = hidden
        self._private = private
        self._python = Path(os.path.abspath(python)) if python else None  # A venv's python is a link: do not follow it.
        self._wanted = isolation
        self._network = settings.network
        self._passed = {name: os.environ[name] for name in settings.env if name in os.environ}
        self._prepare = prepare
        self._processes = Processes(deadline)
        self._lock = threading.RLock()
        self._ownerships: dict[Tree, Ownership] = {}
        self._last_stage: Stage | None = None

    @property
    def isolation(self) -> str:
        """Raises NotRun, with the remedy, where no sandbox works."""
        with self._lock:
            if isinstance(self._choice, NotRun):
                raise NotRun(self._choice.cause, self._choice.next_step)
            return self._choice

    @property
    def environment_key(self) -> str:
        """A digest of all outside the tree that a run depends on."""
        with self._lock:
            stage = self._stage(self.isolation)
            ownership = self._ownership(self._snapshot, stage)
        versions = generated.version_files(self._snapshot, ownership, self._checkouts)
        libraries = [source_times(path) for path in ownership.libraries]
        settings = (self._passed, self._prepare, self._network, self._root, self._hidden)
        return digest_key(stage.interpreter.key, stage.isolation, settings, versions, libraries)

    def describe(self) -> dict[str, str]:
        """Say, for the evidence, what the candidate runs in."""
        description = {"isolation": "unavailable", "network": "host" if self._network else "none"}
        with contextlib.suppress(NotRun, OSError), self._lock:
            description["isolation"] = isolation = (self._last_stage or self).isolation
            if gaps := sandboxes.left_open(isolation):
                description["left_open"] = gaps
            if isolation == sandboxes.NONE:
                description["network"] = "host"
            found = self._stage(isolation).interpreter.facts
            description["python"] = f"{found.implementation} {found.version}"
        return description

    def workspace(self, tree: Tree) -> Workspace:
        """Make a fresh copy, and run `prepare` in it."""
        return self._in_copy(tree, self._stage(self.isolation))

    def _in_copy(self, tree: Tree, stage: Stage) -> Workspace:
        ownership = self._ownership(tree, stage)
        with self._own_folder() as own:
            copy = own / "copy"
            copy.mkdir()
            omitted = self._hidden + tuple(stage.environment_folders)
            write_copy(tree, copy, omitted)
            add_files(copy, generated.version_files(self._snapshot, ownership, self._checkouts))
            self._bytecode.seed(tree, copy, ownership.projects, omitted)
            view, env = stage.for_copy(own, copy, tree, ownership)
            workspace = self._open(stage, own, copy, view, env, partial(altered_files, tree, copy, omitted))
            try:
                if self._prepare:
                    _require_prepared(workspace.run(self._prepare))
                generated.require_built(ownership, copy)
            except BaseException:
                workspace.close()
                raise
            return workspace

    def in_place(self, tree: Tree) -> Workspace:
        """Use the working tree itself, in a sandbox if one works. `tree` is what it was sealed as."""
        unavailable = self._wanted is None and isinstance(self._choice, NotRun)
        stage = self._stage(sandboxes.NONE if unavailable else self.isolation)
        secrets = ignored_secrets(self._checkouts[0], tree)
        if secrets and (stage.isolation != sandboxes.NAMESPACES or any(map(Path.is_symlink, secrets))):
            return self._in_copy(tree, stage)  # Only a mount could hide them in place.
        ownership = self._ownership(tree, stage)
        generated.require_built(ownership, self._checkouts[0])
        with self._own_folder() as own:
            return self._open(stage, own, self._checkouts[0], *stage.for_checkout(own, ownership, secrets))

    def stop_all(self) -> None:
        """Kill every process, from any thread. Waiting for one, or starting another, then raises NotRun."""
        self._processes.stop_all()

    @cached_property
    def _choice(self) -> str | NotRun:
        try:
            return sandboxes.choose(self._wanted)
        except NotRun as error:
            return error

    def _stage(self, isolation: str) -> Stage:
        with self._lock:
            if self._last_stage is None:
                interpreter = self._find_interpreter(isolation)
                self._bytecode = Bytecode(interpreter, self._scratch, lambda *job: self._run_trusted(isolation, *job))
                self._last_stage = Stage(
                    isolation=isolation,
                    interpreter=interpreter,
                    checkouts=self._checkouts,
                    root=self._root,
                    hidden=self._hidden,
                    private=(*self._private, cache_folder().parent, self._scratch.path),
                    passed=self._passed,
                    network=self._network,
                )
            return self._last_stage

    def _find_interpreter(self, isolation: str) -> Interpreter:
        if self._python is None:
            return Interpreter(Path(sys.executable), msgspec.convert(facts(), Facts))
        remedy = "Give --sdd-python the interpreter itself, such as .venv/bin/python, and not a wrapper or a shim."
        if not self._python.is_file():
            raise NotRun(f"There is no interpreter at {self._python}.", remedy)
        view = View(folder=Path("/"), readable=(*SYSTEM, STANDALONE, *files_to_start(self._python)))
        argv = [str(self._python), "-I", "-S", "-c", _PROBE, str(STANDALONE / "facts.py")]
        done = self._run_trusted(isolation, view, argv, b"", _PROBE_SECONDS)
        try:
            return Interpreter(self._python, msgspec.json.decode(done.stdout, type=Facts))
        except msgspec.DecodeError:
            said = done.stderr.strip()[-300:] or f"status {done.returncode}"
            raise NotRun(f"{self._python} does not start as Python 3.8 or later: {said}.", remedy) from None

    def _run_trusted(self, isolation: str, view: View, argv: list[str], input: bytes, timeout: float) -> Exit:
        plan = sandboxes.plan(isolation, view, argv, loader_variables(view.readable))
        return self._processes.start(plan, input=input, timeout=timeout).wait()

    def _ownership(self, tree: Tree, stage: Stage) -> Ownership:
        with self._lock:
            if tree not in self._ownerships:
                stage.refuse_covered(tree)
                found = find_ownership(tree, self._snapshot, self._root, self._checkouts, stage.interpreter)
                entry_points.require_current(tree, self._snapshot, found)
                if files := changed_declarations(tree, self._snapshot, self._root, found.projects):
                    supply = Supply(stage.interpreter.distributions, stage.interpreter.facts, found.names)
                    require_met(tree, self._snapshot, files, supply)
                self._ownerships[tree] = found
            return self._ownerships[tree]

    @contextlib.contextmanager
    def _own_folder(self) -> Iterator[Path]:
        """Give a folder for a new workspace, and remove it if that cannot be made."""
        self._processes.admit()
        with contextlib.ExitStack() as on_failure:
            try:
                own = self._scratch.folder("w")
                on_failure.callback(remove_tree, own)
                yield own
            except OSError as error:
                raise NotRun(f"A clean copy cannot be made: {error}.", "Free some space, or set TMPDIR.") from error
            on_failure.pop_all()

    def _open(
        self, stage: Stage, own: Path, top: Path, view: View, env: dict[str, str], altered: Altered | None = None
    ) -> Workspace:
        def clear_up() -> None:
            self._bytecode.compile_libraries(own / UNCOMPILED)
            remove_tree(own)

        return Workspace(
            processes=self._processes,
            isolation=stage.isolation,
            view=view,
            env=env,
            top=top,
            clear_up=clear_up,
            altered=altered,
        )


def _require_prepared(done: Exit) -> None:
    if done.returncode == 127:
        raise NotRun(f"suite.prepare needs a missing program: {done.stderr.strip()[-300:]}.", "Install it.")
    if done.returncode:
        ending = "timed out" if done.timed_out else f"exited with status {done.returncode}"
        raise CandidateFailed(f"suite.prepare {ending}.", done.output)
