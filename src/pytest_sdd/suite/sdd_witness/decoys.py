"""Makes values of the same type as an expected one that no honest result could equal as well."""

from __future__ import annotations

import datetime
import enum
import numbers
import os
from collections.abc import Iterator
from types import MemberDescriptorType
from typing import Any

MAX_DEPTH = 4
MAX_FIELDS = 16
_FAR = 1_000_003


def fields_of(value: object) -> dict[str, Any]:
    """Read an object's attributes without running any of its code."""
    fields: dict[str, Any] = {}
    for base in type(value).__mro__:
        if "__slots__" in vars(base):
            for name, slot in vars(base).items():
                if isinstance(slot, MemberDescriptorType):
                    try:  # noqa: SIM105
                        fields[name] = slot.__get__(value)
                    except AttributeError:
                        pass
    try:
        return {**fields, **object.__getattribute__(value, "__dict__")}
    except AttributeError:
        return fields


def decoys(value: Any) -> Iterator[Any]:
    """Give values that differ from this one: first in every part, then in one field at a time.

    An object with every field changed may mean nothing, as a range that runs backwards does, and so be equal.
    """
    for seed in (1, 2):
        other = _decoy(value, seed)
        yield other
        if type(other) is type(value) and not isinstance(value, enum.Enum):
            for name in list(fields_of(other))[:MAX_FIELDS]:
                yield _with_fields(value, {**fields_of(value), name: fields_of(other)[name]})


def _decoy(value: Any, seed: int, depth: int = 0) -> Any:
    """Give a value that differs widely from this one, in every part. A bare object stands for what cannot be made."""
    kind = type(value)
    if depth > MAX_DEPTH:
        return object()
    if kind is bool:
        return not value
    if issubclass(kind, enum.Enum):
        return next((member for member in kind if member is not value), object())
    if issubclass(kind, (str, bytes)):
        text = f"{seed}sdd{_FAR}"
        return text if issubclass(kind, str) else text.encode()
    if issubclass(kind, numbers.Number):
        return (abs(value) + _FAR + seed) * (7 if seed % 2 else -11)
    if issubclass(kind, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=1009 * seed, seconds=4271)
    if issubclass(kind, os.PathLike) and kind.__module__.startswith("pathlib"):
        return value / f"sdd{seed}"
    if issubclass(kind, dict):
        return {key: _decoy(item, seed, depth + 1) for key, item in dict.items(value)} or {"sdd": seed}
    for container in (list, tuple, set, frozenset):
        if issubclass(kind, container):
            items = [_decoy(item, seed, depth + 1) for item in container.__iter__(value)]
            return container([*items, _FAR + seed])
    fields = {name: _decoy(field, seed, depth + 1) for name, field in fields_of(value).items()}
    return _with_fields(value, fields)


def _with_fields(value: object, fields: dict[str, Any]) -> object:
    if not fields or hasattr(type(value), "__del__"):
        return object()
    try:
        other = object.__new__(type(value))
    except TypeError:
        return object()
    for name, field in fields.items():
        object.__setattr__(other, name, field)
    return other
