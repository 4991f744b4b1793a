"""The rule that a candidate is never tested against other libraries than it asks for.

Only what it added or changed counts: what the snapshot asked for is the maintainer's to provide.
"""

import codecs
import configparser
import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement

from pytest_sdd.candidate import declarations
from pytest_sdd.candidate.declarations import CONSTRAINTS, MAIN, OR, Groups
from pytest_sdd.candidate.distributions import canonical
from pytest_sdd.candidate.pins import LOCK_FILES, read_lock
from pytest_sdd.candidate.supply import Supply
from pytest_sdd.candidate.tree import SYMLINK, Tree
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.errors import NotRun

MAX_DECLARATION_BYTES = 32 * 2**20
_MAX_LISTED = 5

_READERS = {
    "pyproject.toml": declarations.from_pyproject,
    "setup.cfg": declarations.from_setup_cfg,
    "setup.py": declarations.from_setup_py,
}
_MAIN_FILE = re.compile(r"(^|/)requirements(/(base|common|main|prod|production))?\.(txt|in)$")
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, SyntaxError, RecursionError, configparser.Error)


def require_met(tree: Tree, snapshot: Tree, files: list[str], supply: Supply) -> None:
    """Raise NotRun if `tree` asks, in these files or those they include, for what the environment has not."""
    problems = []
    for path in files:
        try:
            check = _unmet_pins if path.rpartition("/")[2] in LOCK_FILES else _unmet_requirements
            problems += [
                f"{path} asks for {asked}, and the environment has {had}"
                for asked, had in check(path, tree, snapshot, supply)
            ]
        except _MALFORMED as error:
            reason = " ".join(str(error).replace("^", "").split())
            raise NotRun(
                f"The candidate's requirements in {path} cannot be read: {reason}.", "Correct the file."
            ) from None
    if problems:
        more = f"; and {len(problems) - _MAX_LISTED} more" if len(problems) > _MAX_LISTED else ""
        raise NotRun(
            "; ".join(problems[:_MAX_LISTED]) + more + ".",
            "Install the candidate's requirements into an environment, and name it with --sdd-python.",
        )


def _unmet_requirements(path: str, tree: Tree, snapshot: Tree, supply: Supply) -> Iterator[tuple[str, str]]:
    try:
        before = _groups(snapshot, path)
    except _MALFORMED:
        if tree.entries[path] == snapshot.entries[path]:
            return
        before = {}
    known = {group: {parsed for line in lines if (parsed := _parse(line))} for group, lines in before.items()}
    for group, lines in _groups(tree, path).items():
        old = known.get(group, set())
        for line in lines:
            if line in before.get(group, ()) or _parse(line) in old:
                continue
            choices = [Requirement(choice) for choice in line.split(OR)]
            lacks = [
                lack
                for choice in choices
                if supply.applies(choice.marker, group) and (lack := supply.shortfall(choice))
            ]
            installed = supply.has(canonical(choices[0].name))
            if len(lacks) == len(choices) and (installed or _is_in_use(path, group, old, supply)):
                yield line, lacks[0]


def _is_in_use(path: str, group: str, old: set[Requirement], supply: Supply) -> bool:
    """Whether a library missing from this group matters. An environment for tests need not hold the docs' tools."""
    if group == CONSTRAINTS:
        return False
    if group == MAIN and (path.rpartition("/")[2] in _READERS or _MAIN_FILE.search(path)):
        return True
    label = group or "/".join(path.split("/")[-2:])
    present = [supply.has(canonical(member.name)) for member in old if supply.applies(member.marker, group)]
    return bool(re.search(r"(\b|_)test", label)) or (all(present) if present else "dev" in label)


def _groups(tree: Tree, path: str) -> Groups:
    name, text = path.rpartition("/")[2], _text(tree, path)
    if name in _READERS:
        return _READERS[name](text)
    groups = {CONSTRAINTS if "constraints" in name else MAIN: declarations.from_requirements(text)}
    pending, seen = [(path, text, False)], {path}
    for including, content, only_limits in pending:
        for relative, limits in declarations.includes(content):
            if (included := from_top(including.rpartition("/")[0], relative)) not in seen:
                seen.add(included)
                pending.append((included, _text(tree, included), only_limits or limits))
                lines = declarations.from_requirements(pending[-1][1])
                groups.setdefault(CONSTRAINTS if only_limits or limits else MAIN, []).extend(lines)
    return groups


def _unmet_pins(path: str, tree: Tree, snapshot: Tree, supply: Supply) -> Iterator[tuple[str, str]]:
    if tree.entries[path] == snapshot.entries.get(path):
        return
    lock = read_lock(_text(tree, path))
    try:
        before = read_lock(_text(snapshot, path)).pins
    except _MALFORMED:
        before = frozenset()
    old = {(pin.name, pin.version, pin.commit) for pin in before if supply.applies(pin.marker)}
    pins = sorted((pin for pin in lock.pins if supply.applies(pin.marker)), key=lambda pin: (pin.name, pin.version))
    for pin in pins:
        if (pin.name, pin.version, pin.commit) in old or supply.is_own(pin.name):
            continue
        if supply.has(pin.name):
            unmet = not any(supply.matches(other) for other in pins if other.name == pin.name)
        else:  # A lock covers every group and platform, so only what something here needs has to be installed.
            unmet = any(
                supply.has(name) and supply.applies(marker) for name, marker in lock.dependents.get(pin.name, ())
            )
        if unmet:
            yield f"{pin.name}=={pin.version}{pin.commit and ' at '}{pin.commit[:12]}", supply.describe(pin.name)


def _parse(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def _text(tree: Tree, path: str) -> str:
    if path in tree and tree.entries[path].mode == SYMLINK:
        path = from_top(path.rpartition("/")[0], tree.read(path).decode())
    content = tree.read(path) if path in tree else b""
    if len(content) > MAX_DECLARATION_BYTES:
        raise ValueError(f"it is larger than {MAX_DECLARATION_BYTES // 2**20} MiB")
    # `pip freeze > requirements.txt` in PowerShell writes UTF-16, and pip reads that.
    return content.decode("utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
