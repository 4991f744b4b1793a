"""Finds results that pass a comparison because they claim to equal anything."""

from __future__ import annotations

import sys
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, ClassVar

from .decoys import decoys, fields_of

MAX_DEPTH = 24
MAX_OBJECTS_PER_COMPARISON = 5_000
MAX_SUSPECTS_PER_TEST = 500

_SCALARS = frozenset({bool, bytes, complex, float, int, str, type(None), type, range})
_COLLECTIONS = frozenset({list, tuple, set, frozenset})
_NOTHING = object()


class Probe:
    """What the assertions of one suite file call. Each method gives what the plain expression would."""

    is_source: ClassVar[Callable[[str], bool]] = staticmethod(lambda filename: False)
    any_is_shared: ClassVar[bool] = False
    """Whether a helper or a conftest file uses `mock.ANY`, so that it may turn up in any test."""
    _suspects: ClassVar[list[tuple[Any, str, Any]]] = []
    _kinds: ClassVar[set[tuple[type, str]]] = set()
    _liars: ClassVar[dict[str, str]] = {}

    def __init__(self, *, names_any: bool, at_once: bool) -> None:
        self._names_any = names_any
        self._at_once = at_once

    def equal(self, left: Any, right: Any) -> Any:
        __tracebackhide__ = True
        result = left == right
        self.pair(left, right)
        return result

    def unequal(self, left: Any, right: Any) -> Any:
        __tracebackhide__ = True
        result = left != right
        self.pair(left, right)
        return result

    def within(self, item: Any, container: Any) -> bool:
        __tracebackhide__ = True
        result = item in container
        self.member(item, container)
        return result

    def member(self, item: Any, container: Any) -> tuple[Any, Any]:
        if type(container) in _COLLECTIONS:
            if len(container) <= MAX_OBJECTS_PER_COMPARISON:
                self.pair([item] * len(container), list(container))
        elif type(container) not in _SCALARS and _is_from_source(type(container), "__contains__"):
            self._suspect(container, "__contains__", item)
        return item, container

    def calls(self, method: Any) -> Any:
        """Stand in for a method such as `assert_called_with`, which compares arguments."""

        def compare(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            mock = getattr(method, "__self__", None)
            for call in fields_of(mock).get("_mock_call_args_list", ())[-MAX_SUSPECTS_PER_TEST:]:
                self.pair(tuple(call), (args, kwargs))
            return method(*args, **kwargs)

        return compare

    def pair(self, left: Any, right: Any) -> tuple[Any, Any]:
        if type(left) not in _SCALARS or type(right) not in _SCALARS:
            try:
                if not (_is_plain(left) and _is_plain(right)):
                    self._search(left, right)
            except Exception:  # Odd objects are the test's business, and must not fail it.
                pass
        return left, right

    def _search(self, left: Any, right: Any) -> None:
        pending = [(left, right, 0)]
        for one, other, depth in pending:
            if one is other or (type(one) in _SCALARS and type(other) in _SCALARS):
                continue
            for value, expected in ((one, other), (other, one)):
                if self._may_lie(value):
                    self._suspect(value, "__eq__", expected)
            if depth < MAX_DEPTH and len(pending) < MAX_OBJECTS_PER_COMPARISON:
                pending += [(a, b, depth + 1) for a, b in _parts(one, other)]

    def _suspect(self, value: object, method: str, expected: object) -> None:
        if len(self._suspects) < MAX_SUSPECTS_PER_TEST or (type(value), method) not in self._kinds:
            self._suspects.append((value, method, expected))
            self._kinds.add((type(value), method))
        # Asking later keeps our calls of __eq__ out of the test's counts, but keeps the objects alive.
        if self._at_once:
            self._question()

    def _may_lie(self, value: object) -> bool:
        if _is_any(value):
            return not (self._names_any or self.any_is_shared)
        return _is_from_source(type(value), "__eq__")

    @classmethod
    def _question(cls) -> None:
        if cls._suspects:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for value, method, expected in cls._suspects:
                    kind = type(value)
                    if kind.__qualname__ not in cls._liars and _accepts_anything(value, method, expected):
                        code = getattr(getattr(kind, method), "__code__", None)
                        cls._liars[kind.__qualname__] = f"{code.co_filename}:{code.co_firstlineno}" if code else ""
            cls._suspects.clear()
            cls._kinds.clear()

    @classmethod
    def take_liars(cls) -> dict[str, str]:
        """Give each class that lied since the last call, with the `file:line` of the method."""
        cls._question()
        liars, cls._liars = cls._liars, {}
        return liars


def _is_plain(value: Any) -> bool:
    """Say quickly whether a value is built from built-in scalars and sequences alone."""
    level = [value]
    for _ in range(4):
        kinds = set(map(type, level))
        if kinds <= _SCALARS:
            return True
        if not kinds <= _COLLECTIONS:
            return False
        level = list(chain.from_iterable(level))
    return False


def _is_any(value: object) -> bool:
    return type(value).__name__ == "_ANY"


def _is_from_source(kind: type, name: str) -> bool:
    """Say whether the project's source, rather than the suite or a library, gave a class this method."""
    owner = next((base for base in kind.__mro__ if name in vars(base)), None)
    method = None if owner is None else vars(owner)[name]
    if owner is None or getattr(method, "__objclass__", None) is owner:
        return False
    written_in = getattr(getattr(method, "__code__", None), "co_filename", "<generated>")
    declared_in = getattr(sys.modules.get(owner.__module__), "__file__", None)
    return Probe.is_source(written_in) or (Probe.is_source(declared_in) if declared_in else written_in[0] == "<")


def _unwrapped(value: Any) -> Any:
    return value.expected if type(value).__name__.startswith("Approx") and hasattr(value, "expected") else value


def _parts(one: Any, other: Any) -> list[tuple[Any, Any]]:
    """Pair up what two containers or two objects hold. Nothing lazy is consumed."""
    one, other = _unwrapped(one), _unwrapped(other)
    kinds: tuple[Any, Any] = type(one), type(other)
    if all(issubclass(kind, (list, tuple, deque, set, frozenset)) for kind in kinds):
        return list(zip(_items(one), _items(other)))
    if all(issubclass(kind, dict) for kind in kinds):
        ours: Mapping[Any, Any] = dict(dict.items(one)) if kinds[0] is not dict else one
        theirs: Mapping[Any, Any] = dict(dict.items(other)) if kinds[1] is not dict else other
    elif kinds[0] is kinds[1] and kinds[0].__eq__ is not object.__eq__:
        ours, theirs = fields_of(one), fields_of(other)
    else:
        return []
    return [(value, theirs.get(key, _NOTHING)) for key, value in ours.items()]


def _items(container: Any) -> Any:
    base = next(kind for kind in (list, tuple, deque, set, frozenset) if issubclass(type(container), kind))
    return base.__iter__(container)


def _holds_a_matcher(value: object, depth: int = 0) -> bool:
    """Say whether the test put a wildcard of its own in this object, as in `Point(ANY, ANY)`."""
    kind = type(value)
    if kind in _SCALARS or depth > 3:
        return False
    if depth and not _is_from_source(kind, "__eq__") and _accepts(value, "__eq__", object()):
        return True
    if _unwrapped(value) is not value:
        return True
    inner: Any = value if kind in _COLLECTIONS else (value if isinstance(value, dict) else fields_of(value)).values()
    return any(_holds_a_matcher(part, depth + 1) for part in inner)


def _accepts_anything(value: object, method: str, expected: object) -> bool:
    try:
        others = decoys(_unwrapped(expected))
        lies = _accepts(value, method, object()) or all(_accepts(value, method, other) for other in others)
        return (lies and not _holds_a_matcher(value)) or _passes_for_another_integer(value, method, expected)
    except Exception:
        return False


def _passes_for_another_integer(value: object, method: str, expected: object) -> bool:
    """An honest integer that equals another, as a residue may, also has its hash."""
    if not (method == "__eq__" and isinstance(value, int) and type(expected) is int and int.__ne__(value, expected)):
        return False
    return _accepts(value, method, expected) and (type(value).__hash__ is None or hash(value) != hash(expected))


def _accepts(value: Any, method: str, other: object) -> bool:
    try:
        answer = getattr(type(value), method)(value, other)
    except Exception:
        return False
    # Query builders and arrays answer with an object, which says nothing about equality.
    return type(answer) in _SCALARS and bool(answer)
