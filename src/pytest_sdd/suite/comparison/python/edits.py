"""A module's edit, told definition by definition, so that it reads the same after a rebase."""

from collections import Counter
from collections.abc import Iterator

from pytest_sdd.suite.comparison.python.module import Block, Module
from pytest_sdd.suite.comparison.text import differing_lines


def module_edit(old: Module, new: Module) -> object:
    before, after = _definitions(old), _definitions(new)
    edits = []
    for subject in sorted({*before, *after}):
        was, now = before.get(subject, []), after.get(subject, [])
        if was != now:
            line, removed, added = differing_lines(was, now)
            anchor = was[max(line - 2, 0) : line - 1]
            edits.append((subject, anchor, was[: line - 1].count("".join(anchor)), removed, added))
    kept = [[subject for subject in side if subject in before and subject in after] for side in (before, after)]
    # Comments and layout between the definitions count too, though not where they stand.
    lines = Counter(filter(None, new.text.split("\n")))
    lines.subtract(filter(None, old.text.split("\n")))
    return edits, differing_lines(*kept)[1:], sorted(item for item in lines.items() if item[1])


def _definitions(module: Module) -> dict[str, list[str]]:
    definitions: dict[str, list[str]] = {}
    for subject, text in _texts(module.block):
        definitions.setdefault(subject, []).extend(text.split("\n"))
    return definitions


def _texts(block: Block) -> Iterator[tuple[str, str]]:
    for statement in block.statements:
        if statement.is_class:
            yield (
                statement.subject,
                statement.text.partition(":\n")[0]
                if statement.text.startswith("class")
                else statement.text[: statement.text.find(f"class {statement.name}")],
            )
            yield from _texts(statement.members)
        elif statement.is_effect:
            yield f"{statement.subject} {statement.text}", f"{statement.history}"
        else:
            yield statement.subject, statement.imported or statement.text
