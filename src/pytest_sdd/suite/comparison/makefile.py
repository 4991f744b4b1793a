"""The part of a Makefile that some targets reach."""

import re
from collections.abc import Collection
from typing import NamedTuple

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_WORD = re.compile(r"[\w./%+-]+")
_VARIABLE = re.compile(r"([\w.-]+)\s*(?::{1,3}|[?+])?=\s*(.*)", re.DOTALL)
_RULE = re.compile(r"([^:=#\t][^:=#]*?)\s*::?(?!=)(.*)", re.DOTALL)
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
# With these, a line can define or name anything, and nothing can be shown to be out of reach.
_OPAQUE = re.compile(
    r"\$[({](eval|call|value)\b|\$[({][\w.-]*\$|^\s*(define\b|-?s?include\b|export\s*$)"
    r"|\.(RECIPEPREFIX|EXPORT_ALL_VARIABLES|SECONDEXPANSION)",
    re.MULTILINE,
)
_RUNS_WHEN_READ = re.compile(r"\$[({](shell|file)\b")
# make, or the programs that it starts, read these without a mention.
_AMBIENT = re.compile(r"\.|.*(PATH|SHELL|FLAGS|HOME|TMPDIR)$|MAKE|PYTEST_|PYTHON[A-Z]|LANG|LC_|TZ$|DATABASE_URL$")


class _Entry(NamedTuple):
    names: frozenset[str]
    """The targets or the variable that it defines. With none, it always counts."""
    lines: list[str]
    is_rule: bool = False


def reached_lines(text: str, targets: Collection[str]) -> list[str]:
    """Keep each rule and variable that is named, however indirectly, by the targets or by a line that is kept."""
    entries = _entries(text)
    if _OPAQUE.search(text):
        return [line for entry in entries for line in entry.lines]
    by_name: dict[str, list[int]] = {}
    for index, entry in enumerate(entries):
        for name in entry.names:
            by_name.setdefault(name, []).append(index)
    pending = [index for index, entry in enumerate(entries) if not entry.names]
    pending += [index for target in targets for index in by_name.get(target, ())]
    if not targets or "" in targets:
        pending += [index for index, entry in enumerate(entries) if entry.is_rule and entry.names][:1]
    kept: set[int] = set()
    while pending:
        if (index := pending.pop()) not in kept:
            kept.add(index)
            if not entries[index].lines[0].startswith(".PHONY"):
                words = _WORD.findall(" ".join(entries[index].lines))
                pending += [other for word in words for other in by_name.pop(word, ())]
    names = {name for index in kept for name in entries[index].names}
    return [line for index in sorted(kept) for line in _without_other_phonies(entries[index].lines, names)]


def recipes(lines: list[str]) -> list[str]:
    """Give the shell commands in these lines, with plain variables filled in."""
    values = {match[1]: match[2] for line in lines if (match := _VARIABLE.fullmatch(line))} | {"MAKE": "make"}
    commands = [line.lstrip("\t@-+ ") for line in lines if line.startswith("\t")]
    for _ in range(3):
        commands = [_REFERENCE.sub(lambda match: values.get(match[1], "")[:1000], line) for line in commands]
    return commands


def included(lines: list[str]) -> list[str]:
    return [word for line in lines if re.match(r"\s*-?s?include\s", line) for word in line.split()[1:]]


def _entries(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    for line in re.sub(r"[ \t]*\\\n[ \t]*", " ", text).split("\n"):
        if not line.strip() or (line.lstrip().startswith("#") and not line.startswith("\t")):
            continue
        if line.startswith("\t") and entries and entries[-1].is_rule:
            entries[-1].lines.append(line)
        elif line.startswith("\t"):
            # After a conditional, a recipe goes on with the last rule, which therefore counts too.
            last = next((entry for entry in reversed(entries) if entry.is_rule), None)
            entries.append(_Entry(frozenset(), [f"{' '.join(sorted(last.names)) if last else ''}:", line]))
        elif variable := _VARIABLE.fullmatch(line):
            always = _AMBIENT.match(variable[1]) or _RUNS_WHEN_READ.search(line)
            entries.append(_Entry(frozenset(() if always else {variable[1]}), [line]))
        elif rule := _RULE.fullmatch(line):
            names = rule[1].split()
            special = any(re.search(r"^\.|[%$*?\[]|^(export|override|if\w+|else)$", name) for name in names)
            always_counts = special or _RUNS_WHEN_READ.search(line) or not set(MAKEFILES).isdisjoint(names)
            plain = line if ";" in line else line.partition("#")[0].rstrip()
            entries.append(_Entry(frozenset(() if always_counts else names), [plain], is_rule=True))
        else:
            entries.append(_Entry(frozenset(), [line]))
    return entries


def _without_other_phonies(lines: list[str], reached: Collection[str]) -> list[str]:
    if not lines[0].startswith(".PHONY") or "$" in lines[0]:
        return lines
    return [f".PHONY: {name}" for name in sorted(lines[0].partition(":")[2].split()) if name in reached]
