"""Imports suite files with their assertions marked. It neither reads nor writes their bytecode files."""

from __future__ import annotations

import ast
import hashlib
import marshal
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from . import rewriting
from .equality import Probe
from .integrity import LATE_MODULES, Integrity
from .marking import BROKE, MARK, Function, Marker, Site
from .plan import CODE_FILE, Plan
from .probing import PROBE, Prober
from .progress import PROGRESS, broke

_WATCHES_LIFETIMES = re.compile(rb"\b(gc|weakref|__del__|getrefcount|ResourceWarning)\b")
_GLOBALS = re.compile(rb"global ([\w, ]+)")
_NAMES_ANY = re.compile(rb"\bANY\b")


class Importer:
    """A finder that lets the others find a module, and then takes over the loading of those that matter."""

    def __init__(self, plan: Plan, integrity: Integrity) -> None:
        self.compiled: dict[str, bytes] = {}
        """What this process had to compile. A survey of the snapshot hands it to later runs."""
        self._plan = plan
        self._integrity = integrity
        self._names = {_module_name(path) for path in plan.suite if path.endswith(".py")} | {"conftest"}
        with open(os.path.join(plan.folder, CODE_FILE), "rb") as file:
            self._ready: dict[str, bytes] = marshal.load(file)

    def add(self, filename: str) -> None:
        self._plan.suite.add(self._plan.path(filename))
        self._names.add(_module_name(filename))

    def lead(self) -> None:
        """Go before every other finder, including any that was put first since the last call."""
        self.leave()
        sys.meta_path.insert(0, self)

    def leave(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name not in LATE_MODULES and name.rpartition(".")[2] not in self._names:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not spec.origin:
            return spec
        filename, plain = spec.origin, type(spec.loader) is SourceFileLoader
        if self._plan.path(filename) in self._plan.suite or os.path.basename(filename) == "conftest.py":
            config = rewriting.claim(spec.loader, name, filename)
            if config or plain:
                spec.loader = _Loader(name, filename, lambda module: self._run_marked(module, filename, config))
        elif name in LATE_MODULES and plain:
            spec.loader = _Loader(name, filename, lambda module: self._run_watched(module, filename))
        return spec

    def _run_watched(self, module: ModuleType, filename: str) -> None:
        SourceFileLoader(module.__name__, filename).exec_module(module)
        self._integrity.watch_tool(module)

    def _run_marked(self, module: ModuleType, filename: str, config: Any) -> None:
        __tracebackhide__ = True
        with open(filename, "rb") as file:
            source = file.read()
        path = self._plan.path(filename)
        style = config and (config.getini("enable_assertion_pass_hook"),)
        key = hashlib.sha256(ascii((filename, path, style, sys.version, sys.flags.optimize)).encode() + source)
        packed = self._ready.get(key.hexdigest())
        if packed is None:
            packed = self.compiled[key.hexdigest()] = marshal.dumps(_compile(source, filename, path, config))
        code, functions = marshal.loads(packed)
        PROGRESS.learn({entry: Function(name, [Site(*site) for site in sites]) for entry, name, sites in functions})
        names_any = bool(_NAMES_ANY.search(source))
        Probe.any_is_shared |= names_any and "test" not in _module_name(path).replace("conftest", "")
        probe = Probe(names_any=names_any, at_once=bool(_WATCHES_LIFETIMES.search(source)))
        vars(module).update({MARK: PROGRESS.marks.add, BROKE: broke, PROBE: probe})
        exec(code, vars(module))
        variables = b",".join(_GLOBALS.findall(source)).decode(errors="replace").replace(",", " ").split()
        self._integrity.watch_suite(module, variables)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, filename: str, run: Callable[[ModuleType], None]) -> None:
        super().__init__(name, filename)
        self.exec_module = run  # type: ignore[assignment,method-assign]


def _compile(source: bytes, filename: str, path: str, config: Any) -> tuple[CodeType, list[Any]]:
    __tracebackhide__ = True
    tree = ast.parse(source, filename)
    marker = Marker(path, tree)
    if config:
        rewriting.rewrite_asserts(tree, source, filename, config)
    for assertion in marker.assertions:
        assertion.body[:-1] = map(Prober().visit, assertion.body[:-1])
    functions = [(entry, name, list(map(tuple, sites))) for entry, (name, sites) in marker.functions.items()]
    return compile(tree, filename, "exec", dont_inherit=True), functions


def _module_name(path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name == "__init__" else name.rpartition(".")[2]
