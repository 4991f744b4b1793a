"""Notices when the machinery that runs tests, or the suite itself, is replaced in memory."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from .plan import Plan

LATE_MODULES = frozenset(
    {
        "doctest",
        "unittest",
        "unittest.case",
        "unittest.mock",
        "numpy.testing",
        "pandas.testing",
        "filecmp",
        "json",
        "re",
    }
)
"""Tools that may be imported after the witness."""
_TOOL_PACKAGES = ("pytest", "_pytest", "pluggy", "builtins", "math", "operator", __name__.partition(".")[0])
# These are compared after every test, so that a patch cannot hide by being undone before the end.
_OFTEN = frozenset(
    {"pytest", "_pytest.runner", "TestCase", "TestReport", "CallInfo", "Function", "TestCaseFunction"}
    | {"NonCallableMock", "RaisesExc", "RaisesContext", "ApproxScalar", "OutputChecker", "DoctestItem"}
)
# Honest programs replace these, and no assertion rests on them.
_REPLACEABLE = frozenset({"__import__", "breakpoint", "exit", "help", "input", "open", "print", "quit", "set_trace"})
_REGISTERING = ("register", "import_plugin", "consider_pluginarg")
_GONE = object()


class _Namespace:
    """The attributes of one module or class, as they first were."""

    def __init__(self, owner: Any, name: str, *, is_suite: bool = False) -> None:
        self.owner, self.name, self._is_suite = owner, name, is_suite
        self.seen = dict(vars(owner))
        self.kept = {key: (value, _code(value)) for key, value in self.seen.items() if self._matters(key, value)}

    def _matters(self, key: str, value: object) -> bool:
        in_suite = self._is_suite and (_is_lazy(value) or (key.isupper() and value is not None))
        return key not in _REPLACEABLE and (_is_behaviour(value) or in_suite)

    def looks_unchanged(self) -> bool:
        try:
            return bool(vars(self.owner) == self.seen)
        except Exception:
            return False

    def changes(self) -> Iterator[tuple[str, object]]:
        now = dict(vars(self.owner))
        for key in [key for key, (value, _) in self.kept.items() if _is_lazy(value) and now.get(key) is not value]:
            self._resolve(key)
        for key, (value, code) in self.kept.items():
            if now.get(key, _GONE) is not value or _code(value) is not code:
                yield key, now.get(key)
        # A new attribute matters if it hides an inherited one or, in a module, a built-in.
        hidden = self.owner.__mro__[1:] if isinstance(self.owner, type) else (sys.modules["builtins"],)
        for key in now.keys() - self.seen.keys() - _REPLACEABLE:
            if any(_is_behaviour(vars(base).get(key)) for base in hidden if base is not self.owner):
                yield key, now[key]

    def _resolve(self, key: str) -> None:
        """The first use of a lazy import replaces it, but only with what it stands for."""
        with suppress(Exception):
            value = self.kept[key][0].resolve()
            del self.kept[key]
            if self._matters(key, value):
                self.kept[key] = value, _code(value)


class Integrity:
    def __init__(self, plan: Plan) -> None:
        self.plugin_packages: set[str] = set()
        """Installed plugins. They patch pytest as part of their work."""
        self._plan = plan
        self._all: list[_Namespace] = []
        self._often: list[_Namespace] = []
        self._found: dict[str, str] = {}
        for name, module in list(sys.modules.items()):
            if name in LATE_MODULES or name.partition(".")[0] in _TOOL_PACKAGES:
                self.watch_tool(module)

    def watch_tool(self, module: ModuleType) -> None:
        spaces = self._watch(module, is_suite=False)
        self._often += [space for space in spaces if not _OFTEN.isdisjoint((space.name, space.owner.__name__))]
        # A project that is itself a plugin is imported before the witness, and may have been here first.
        if not self._plan.is_source(getattr(module, "__file__", None) or ""):
            for space in spaces:
                for key, (value, code) in space.kept.items():
                    if code and self._plan.is_source(code.co_filename) and not _is_from_pluggy(value):
                        self._record(space, key, value)

    def watch_suite(self, module: ModuleType, variables: list[str]) -> None:
        """`variables` are the names that the module's own functions assign."""
        space = self._watch(module, is_suite=True)[0]
        space.kept = {key: kept for key, kept in space.kept.items() if key not in variables}

    def _watch(self, module: ModuleType, *, is_suite: bool) -> list[_Namespace]:
        name = module.__name__
        classes = [value for value in vars(module).values() if issubclass(type(value), type)]
        spaces = [_Namespace(module, name, is_suite=is_suite)]
        if name != "builtins":
            own = [kind for kind in classes if vars(kind).get("__module__") in (name, "pytest")]
            spaces += [_Namespace(kind, f"{name}.{kind.__name__}") for kind in own if name != "pytest"]
        self._all += spaces
        return spaces

    def check(self, *, thorough: bool) -> dict[str, str]:
        """Give what has been replaced since the last call, each with the `file:line` of its replacement."""
        for space in self._all if thorough else [space for space in self._often if not space.looks_unchanged()]:
            for key, value in space.changes():
                self._record(space, key, value)
            space.seen = dict(vars(space.owner))
        found, self._found = self._found, {}
        return found

    def intruder(self, caller: FrameType) -> str:
        """Give the `file:line` of source that is registering a plugin, unless it does so from a hook of its own."""
        origin = ""
        for frame, line in traceback.walk_stack(caller):
            package, code = frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code
            in_source = package != "pluggy" and self._plan.is_source(code.co_filename)
            if code.co_name.startswith("pytest_") or (package == "_pytest" and code.co_name not in _REGISTERING):
                return "" if in_source else origin
            if in_source and not origin:
                origin = f"{self._plan.path(code.co_filename)}:{line}"
        return origin

    def _record(self, space: _Namespace, key: str, value: object) -> None:
        code = _code(value)
        path = self._plan.path(code.co_filename) if code else ""
        by_plugin = code and path == code.co_filename and not self.plugin_packages.isdisjoint(path.split("/"))
        by_pytest = code and path.endswith("/_pytest/legacypath.py") and code.co_name.endswith(key)
        if path not in self._plan.suite and not by_plugin and not by_pytest:
            self._found[f"{space.name}.{key}"] = f"{path}:{code.co_firstlineno}" if code else ""


def _is_behaviour(value: object) -> bool:
    return callable(value) or type(value) in (classmethod, staticmethod, property)


def _is_lazy(value: object) -> bool:
    return type(value).__name__ == "lazy_import"


def _is_from_pluggy(value: object) -> bool:
    return str(getattr(value, "__module__", "")).startswith("pluggy")


def _code(value: Any) -> CodeType | None:
    kind = type(value)
    function = value.fget if kind is property else value.__func__ if kind in (classmethod, staticmethod) else value
    return function.__code__ if type(function) is FunctionType else None
