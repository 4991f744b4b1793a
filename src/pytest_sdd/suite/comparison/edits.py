"""A text file's edit, told so that it reads the same after a rebase."""

from collections.abc import Sequence
lazy from difflib import SequenceMatcher

from pytest_sdd.suite.comparison.text import differing_lines

MAX_DIFFED_LINES = 2_000
"""Aligning lines takes quadratic time. A longer stretch of changes is one edit, with all that lies between."""


def text_edit(old: Sequence[str], new: Sequence[str]) -> object:
    """Give each changed stretch with the line before it, and which occurrence of those lines it is."""
    line, removed, added = differing_lines(old, new)
    start, kept = line - 1, len(old) - (line - 1) - (removed.count("\n") + 1)
    was, now = old[start : len(old) - max(kept, 0)], new[start : len(new) - max(kept, 0)]
    if max(len(was), len(now)) > MAX_DIFFED_LINES:
        return old[max(start - 1, 0) : start], removed, added
    edits = []
    for kind, first, last, new_first, new_last in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if kind != "equal":
            at = max(start + first - 1, 0)
            anchor = list(old[at : start + last])
            earlier = (
                sum(old[index] == anchor[0] and list(old[index : index + len(anchor)]) == anchor for index in range(at))
                if anchor
                else 0
            )
            edits.append((anchor, earlier, list(now[new_first:new_last])))
    return edits
