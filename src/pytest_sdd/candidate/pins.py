"""Reads the pins of uv.lock and poetry.lock."""

import tomllib
from typing import Any

from msgspec import Struct

from pytest_sdd.candidate.declarations import poetry_marker
from pytest_sdd.candidate.distributions import canonical

LOCK_FILES = ("poetry.lock", "uv.lock")


class Pin(Struct, frozen=True):
    name: str
    version: str
    commit: str
    marker: str
    """Where this pin applies. A lock may pin one name differently for each Python."""


class Lock(Struct, frozen=True):
    pins: frozenset[Pin]
    dependents: dict[str, list[tuple[str, str]]]
    """For each name, the packages that always need it, each with its marker."""


def read_lock(text: str) -> Lock:
    pins = set()
    dependents: dict[str, list[tuple[str, str]]] = {}
    for package in tomllib.loads(text).get("package", []):
        name, source, marker = canonical(package["name"]), package.get("source", {}), _marker_of(package)
        local = source.keys() & {"editable", "virtual", "directory"} or source.get("type") == "directory"
        if not local and "version" in package:
            commit = source.get("resolved_reference") or source.get("git", "").partition("#")[2]
            pins.add(Pin(name, package["version"], commit, marker))
        for needed, condition in _dependencies(package.get("dependencies", [])):
            both = " and ".join(f"({part})" for part in (marker, condition) if part)
            dependents.setdefault(canonical(needed), []).append((name, both))
    return Lock(frozenset(pins), dependents)


def _marker_of(package: dict[str, Any]) -> str:
    markers = package.get("resolution-markers") or package.get("markers") or []
    if isinstance(markers, dict):  # Poetry's, by group. A group that is not listed has no condition.
        markers = list(markers.values()) if markers.keys() >= set(package.get("groups", [])) else []
    return markers if isinstance(markers, str) else " or ".join(f"({marker})" for marker in markers)


def _dependencies(listed: list[dict[str, Any]] | dict[str, Any]) -> list[tuple[str, str]]:
    if isinstance(listed, list):
        return [(entry["name"], entry.get("marker", "")) for entry in listed]
    return [
        (name, poetry_marker(choice) if isinstance(choice, dict) else "")
        for name, declared in listed.items()
        for choice in (declared if isinstance(declared, list) else [declared])
        if not (isinstance(choice, dict) and choice.get("optional"))
    ]
