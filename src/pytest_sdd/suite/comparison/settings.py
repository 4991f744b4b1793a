"""pytest's settings, found and read as pytest does."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple
lazy import tomllib

lazy import iniconfig

from pytest_sdd.candidate.tree import SYMLINK, Tree, parents
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined, read_text

# In order of precedence within one folder.
SETTINGS_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
UNREADABLE = "(unreadable file)"

_ONE_PER_LINE = frozenset({"markers", "filterwarnings", "env"})

Values = Mapping[str, tuple[str, ...]]


class Settings(NamedTuple):
    path: str
    values: Values

    def paths(self, key: str) -> list[str]:
        return [from_top(folder_of(self.path), value) for value in self.values.get(key, ())]


def find_settings(tree: Tree, start: str) -> Settings:
    """Give the settings that apply to tests in the folder `start`."""
    for folder in (start, *parents(start)):
        for name in SETTINGS_FILES:
            if (settings := read_settings(tree, joined(folder, name))) is not None:
                return settings
    return Settings("", {})


def read_settings(tree: Tree, path: str) -> Settings | None:
    """Give None for a file that pytest would pass over."""
    if path not in tree:
        return None
    document = read_document(tree, path)
    name = file_name(path).removeprefix(".")
    if UNREADABLE in document:
        table: Any = document
    elif name in ("pytest.toml", "pytest.ini"):
        table = document.get("pytest", {})
    elif name.endswith(".toml"):
        table = table_at(document, "tool", "pytest")
        if isinstance(table, dict) and isinstance(options := table.get("ini_options"), dict):
            table = {key: value for key, value in table.items() if key != "ini_options"} | options
        elif not table:
            return None
    else:
        table = document.get("tool:pytest" if name.endswith(".cfg") else "pytest")
    if not isinstance(table, dict):
        return None
    return Settings(path, {key: _words(key, value) for key, value in table.items()})


def read_document(tree: Tree, path: str) -> dict[str, Any]:
    """Read a TOML or INI file. One that cannot be read has the one key UNREADABLE, so that any edit to it shows."""
    if path in tree and tree.entries[path].mode == SYMLINK:
        target = from_top(folder_of(path), read_text(tree, path))
        if target not in tree or tree.entries[target].mode == SYMLINK:
            return {UNREADABLE: tree.entries[path].oid}
        text = read_text(tree, target)
    else:
        text = read_text(tree, path)
    try:
        if not path.endswith(".toml"):
            return _parse_ini(text)
        return tomllib.loads(text)
    except ValueError, RecursionError:
        return {UNREADABLE: tree.entries[path].oid}


def table_at(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _parse_ini(text: str) -> dict[str, Any]:
    # configparser disagrees with pytest's parser on indented sections and on [DEFAULT], which could hide a setting.
    try:
        return {section.name: dict(section.items()) for section in iniconfig.IniConfig("", data=text)}
    except iniconfig.ParseError as error:
        raise ValueError(error) from error


def _words(key: str, value: object) -> tuple[str, ...]:
    """Give one form to a value, whether it was written as a list or as text."""
    if isinstance(value, list):
        return tuple(map(str, value))
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if key in _ONE_PER_LINE:
        return tuple(filter(None, map(str.strip, text.splitlines())))
    try:
        return tuple(shlex.split(text))
    except ValueError:
        return (text,)
