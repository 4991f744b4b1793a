"""What the judge asks of one run, and how paths and test ids are spelt."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Mapping

PLAN_VARIABLE = "SDD_WITNESS"
PLUGIN = "sdd_witness.plugin"
PLAN_FILE = "plan.json"
SOCKET_FILE = "socket"
CODE_FILE = "code"


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """Give a test's id without its [parameters]."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def in_shard(test: str, shard: tuple[int, int] | None) -> bool:
    """Say whether share K of N holds a test. The rows of one function stay together, whatever their ids."""
    return shard is None or zlib.crc32(function_of(test).encode()) % shard[1] == shard[0] - 1


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class Plan:
    """The witness's side of `pytest_sdd.suite.observe.Plan`, which documents the fields."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.folder = environment[PLAN_VARIABLE]
        self.top = os.path.realpath(environment.get("SDD_COPY", "."))
        with open(os.path.join(self.folder, PLAN_FILE), "rb") as file:
            fields = json.load(file)
        self.suite: set[str] = set(fields["suite"])
        self.knows_suite = bool(self.suite)
        self.only: set[str] | None = None if fields["only"] is None else set(fields["only"])
        self.shard: tuple[int, int] | None = fields["shard"]
        self.survey: bool = fields["survey"]
        self.persevere: bool = fields["persevere"]
        self.trace: bool = fields["trace"]
        self.parameters: bool = fields["parameters"]
        self._paths: dict[str, str] = {}

    def path(self, filename: str) -> str:
        """Spell a file from the top of the repository or, if it lies outside, absolutely."""
        if filename not in self._paths:
            spellings = (filename, os.path.realpath(filename)) if os.path.isabs(filename) else ()
            inside = (name[len(self.top) + 1 :] for name in spellings if name.startswith(self.top + os.sep))
            self._paths[filename] = printable(next(inside, filename))
        return self._paths[filename]

    def is_source(self, filename: str) -> bool:
        """Say whether a file is the project's own, and no part of its suite."""
        path = self.path(filename)
        return path != filename and path not in self.suite and "site-packages" not in path.split("/")

    def keeps(self, test: str) -> bool:
        wanted = self.only is None or not self.only.isdisjoint((test, function_of(test), file_of(test)))
        return wanted and in_shard(test, self.shard)
