"""Differences laid out for a page: old and new code side by side, and changes to tables in rows."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec import Struct

Pieces = tuple[tuple[str, bool], ...]
"""A line's text in parts, each with whether to stress it."""

_WORD = re.compile(r"\w+|\s+|[-+*/=<>!]+|.")
_ALIKE = 0.5
"""Below this share of common words, two lines are different lines, and stressing words would only be noise."""


class LinePair(Struct, frozen=True):
    old: Pieces | None
    new: Pieces | None
    same: bool


class TableChange(Struct, frozen=True):
    what: str
    rows: list[str]


class TableDifference(Struct, frozen=True):
    summary: str
    changes: list[TableChange]


def side_by_side(old: str, new: str) -> Iterator[LinePair]:
    before, after = (text.strip("\n").split("\n") if text.strip() else [] for text in (old, new))
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for left, right in zip_longest(before[start:end], after[new_start:new_end]):
            yield LinePair(*_stressed(left, right), same=tag == "equal")


def table_differences(details: Sequence[str]) -> list[TableDifference]:
    """Read the table check's explanation, in which tables, their changes and the rows are nested by indentation."""
    tables: list[TableDifference] = []
    for line in details:
        if not (tables and line.startswith("  ")):
            tables.append(TableDifference(line, []))
        elif tables[-1].changes and line.startswith("    "):
            tables[-1].changes[-1].rows.append(line.strip())
        else:
            tables[-1].changes.append(TableChange(line.strip(), []))
    return tables


def _stressed(left: str | None, right: str | None) -> tuple[Pieces | None, Pieces | None]:
    if left and right:
        before, after = _WORD.findall(left), _WORD.findall(right)
        matcher = SequenceMatcher(None, before, after)
        if matcher.ratio() >= _ALIKE:
            steps = matcher.get_opcodes()
            return (
                tuple(("".join(before[start:end]), tag != "equal") for tag, start, end, _, _ in steps),
                tuple(("".join(after[start:end]), tag != "equal") for tag, _, _, start, end in steps),
            )
    return None if left is None else ((left, False),), None if right is None else ((right, False),)
