"""Spares each run the compiling that a plain run finds cached. Bytecode that a candidate wrote is never kept."""

import contextlib
import json
import os
import re
import stat
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from pytest_sdd import cache
from pytest_sdd.candidate.copies import is_copied, write_new
from pytest_sdd.candidate.interpreter import Interpreter
from pytest_sdd.candidate.process import STANDALONE
from pytest_sdd.candidate.tree import EXECUTABLE, FILE, Tree
from pytest_sdd.candidate.view import SYSTEM, View, is_under
from pytest_sdd.errors import NotRun
from pytest_sdd.files import remove_tree
from pytest_sdd.scratch import Scratch

MAX_SEEDED_FILES = 2000
_WORTHWHILE_BYTES = 50_000
"""Less source than this compiles faster than a compiler starts."""
_SEEDING_SECONDS = 1.0
"""A large project's cache fills over several runs."""
_LIBRARY_SECONDS = 10.0
_MAX_REPORT_BYTES = 2**20
# pytest compiles test modules in its own way, and nothing imports the others.
_NOT_IMPORTED = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest|setup)\.py$|(^|/)(docs?|examples?|benchmarks?)/")

RunTrusted = Callable[[View, list[str], bytes, float], object]


class Bytecode:
    def __init__(self, interpreter: Interpreter, scratch: Scratch, run: RunTrusted) -> None:
        self._interpreter = interpreter
        self._scratch = scratch
        self._run = run
        self._kind = f"bytecode-{interpreter.facts.cache_tag}-{interpreter.facts.magic}"
        self._known: dict[str, bytes | None] = {}
        self._libraries_done: set[Path] = set()
        self._lock = threading.Lock()

    def seed(self, tree: Tree, copy: Path, folders: list[str], hidden: tuple[str, ...]) -> None:
        """Add bytecode to a fresh copy. Python checks it against the hash of its source."""
        inside = tuple(f"{folder}/" if folder else "" for folder in folders)
        sources = [
            (path, oid)
            for path, (mode, oid) in tree.entries.items()
            if path.endswith(".py") and mode in (FILE, EXECUTABLE) and path.startswith(inside)
            if not _NOT_IMPORTED.search(path) and is_copied(path, hidden)
        ][:MAX_SEEDED_FILES]
        with self._lock:
            fresh = {oid: path for path, oid in sources if oid not in self._known}
            self._known |= {oid: cache.load(self._kind, oid) for oid in fresh}
            missing = {oid: copy / path for oid, path in fresh.items() if self._known[oid] is None}
            if sum(source.stat().st_size for source in missing.values()) > _WORTHWHILE_BYTES:
                self._compile_sources(missing, copy)
        for path, oid in sources:
            folder, _, name = f"{copy}/{path}".rpartition("/")
            if compiled := self._known[oid]:
                with contextlib.suppress(OSError):
                    os.makedirs(f"{folder}/__pycache__", exist_ok=True)  # A copy never has a link of this name.
                    write_new(f"{folder}/__pycache__/{name[:-3]}.{self._interpreter.facts.cache_tag}.pyc", compiled)

    def _compile_sources(self, sources: dict[str, Path], copy: Path) -> None:
        results = self._scratch.folder("c")
        jobs = [(str(source), str(results / oid)) for oid, source in sources.items()]
        self._compile(list(jobs), readable=(copy,), writable=(results,), seconds=_SEEDING_SECONDS)
        for oid in sources.keys() & os.listdir(results):
            self._known[oid] = compiled = (results / oid).read_bytes()
            cache.store(self._kind, oid, compiled)
        remove_tree(results)

    def compile_libraries(self, report: Path) -> None:
        """Leave in the environment the bytecode that Python would have left, had it been writable (uv ships none)."""
        libraries = tuple(path.resolve() for path in self._interpreter.libraries if os.access(path, os.W_OK))
        if sys.dont_write_bytecode or not libraries or not (names := _read_report(report)):
            return
        real = {Path(os.path.realpath(name)) for name in names if name.endswith(".py") and "\0" not in name}
        with self._lock:
            sources = {path for path in real if is_under(path, libraries)} - self._libraries_done
            self._libraries_done |= sources
        if sources:
            self._compile([(str(path), None) for path in sources], writable=libraries, seconds=_LIBRARY_SECONDS)

    def _compile(
        self,
        jobs: list[tuple[str, str | None]],
        *,
        readable: tuple[Path, ...] = (),
        writable: tuple[Path, ...],
        seconds: float,
    ) -> None:
        readable = (*SYSTEM, *self._interpreter.own_paths, STANDALONE, *readable)
        argv = [str(self._interpreter.executable), "-I", "-S", str(STANDALONE / "compiler.py")]
        with contextlib.suppress(NotRun):
            self._run(
                View(folder=Path("/"), readable=readable, writable=writable), argv, json.dumps(jobs).encode(), seconds
            )


def _read_report(path: Path) -> set[str]:
    """Read a file that the candidate could have replaced. Its processes have all ended."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return set()
        with path.open("rb") as report:
            return set(os.fsdecode(report.read(_MAX_REPORT_BYTES)).splitlines())
    except OSError:
        return set()
