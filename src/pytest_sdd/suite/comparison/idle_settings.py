"""Settings that are spelt out for the first time, and leave the suite as it was."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pytest_sdd.candidate.tree import parents
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.suite.comparison.discovery import Discovery, any_of
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.settings import Settings
from pytest_sdd.suite.comparison.text import read_text

_NAMED = {"python_functions": ("def", "test"), "python_classes": ("class", "Test")}


def idle_keys(ledger: Ledger, discovery: Discovery, new: Settings) -> set[str]:
    """Give the new keys that hold their default, or that still find all of the snapshot's tests."""
    old = discovery.settings.values
    idle = set()
    for key, words in new.values.items():
        if key in old:
            continue
        if key in _NAMED:
            same = _finds_the_same_names(ledger, words, *_NAMED[key])
        elif key == "python_files":
            modules = filter(discovery.reaches, _modules(ledger))
            same = all(discovery.names_test_module(path) == bool(any_of(words).match(f"/{path}")) for path in modules)
        elif key == "norecursedirs":
            folders = {folder for path in _collected(ledger, discovery) for folder in parents(path)}
            same = not any(any_of(words).match(f"/{folder}") for folder in folders)
        elif key == "testpaths":
            same = all(any(is_within(path, each) for each in new.paths(key)) for path in _collected(ledger, discovery))
        else:
            strict = "--strict" in discovery.arguments or any("strict" in each for each in old)
            same = key == "xfail_strict" and words == ("false",) and not strict
        if same:
            idle.add(key)
    return idle


def _finds_the_same_names(ledger: Ledger, patterns: Sequence[str], keyword: str, prefix: str) -> bool:
    texts = (read_text(ledger.snapshot, path) for path in ledger.old.modules)
    names = {name for text in texts for name in re.findall(rf"\b{keyword}\s+(\w+)", text)}
    return all(each.rstrip("_*") == prefix for each in patterns) and all(
        any(name.startswith(each) or fnmatchcase(name, each) for each in patterns)
        for name in names
        if name.startswith(prefix)
    )


def _modules(ledger: Ledger) -> Iterable[str]:
    return (path for path in ledger.snapshot.entries if path.endswith(".py"))


def _collected(ledger: Ledger, discovery: Discovery) -> Iterable[str]:
    for path in filter(discovery.reaches, ledger.snapshot.entries):
        if discovery.names_test_module(path) or (
            discovery.reads_examples(path) and ">>>" in read_text(ledger.snapshot, path)
        ):
            yield path
