"""The result as Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterator, Sequence

from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.disclosure import disclosed
from pytest_sdd.report.problems import VERDICT, Problem, problems_of
from pytest_sdd.report.text import count, fence_for, printable, printable_lines
from pytest_sdd.results import CheckResult

MAX_BYTES = 900_000
"""GitHub refuses a step's whole summary past 1 MiB."""

_MARKS = {"PASS": "✅", "FAIL": "❌", "NOT_RUN": "⚠️", "INCONCLUSIVE": "⚠️"}
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def render_markdown(evidence: Evidence) -> str:
    blocks, size = [], 0
    for block in _blocks(disclosed(evidence)):
        size += len(block.encode()) + 2
        if size > MAX_BYTES:
            blocks.append("The rest did not fit here. It is in the evidence.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n\n"


def _blocks(evidence: Evidence) -> Iterator[str]:
    verification, candidate, task = evidence.verification, evidence.candidate, evidence.task
    yield f"## {_MARKS[verification.status]} {verification.status}: {_text(f'{task.task_id} {task.contract_version}')}"
    changed = count(len(candidate.changed_paths), "changed path")
    yield _text(f"Judged {candidate.label} against {candidate.snapshot[:12]}, {changed}.")
    yield from (f"> {_text(doubt)}" for doubt in verification.doubts)
    yield "\n".join(["| check | status | time | cause |", "| --- | --- | --: | --- |", *map(_row, verification.checks)])
    problems = [problem for problem in problems_of(evidence, {}) if problem.check != VERDICT]
    for check in verification.checks:
        explained = [problem for problem in problems if problem.check == check.id and (problem.path or problem.details)]
        if explained:
            yield f"### {_text(check.id)}"
            yield from map(_explanation, explained)
    for approval in evidence.approvals:
        yield _text(f"Changes to the tests were approved as {approval.digest} by {approval.approved_by}.")
    yield from map(_text, verification.notes)


def _row(check: CheckResult) -> str:
    status = f"{_MARKS[check.status]} {_text(check.status)}{'' if check.required else ' (not required)'}"
    return f"| {_text(check.id)} | {status} | {check.seconds:.1f} s | {_text(check.reason)} |"


def _explanation(problem: Problem) -> str:
    place = f"{problem.path}:{problem.line}" if problem.line else problem.path
    first = f"**{_text(place)}**: {_text(problem.summary)}" if place else _text(problem.summary)
    return f"{first}\n\n{_fenced(problem.details)}" if problem.details else first


def _fenced(lines: Sequence[str]) -> str:
    text = printable_lines("\n".join(lines))
    fence = fence_for(text, shortest=3)
    return f"{fence}diff\n{text}\n{fence}"


def _text(text: str) -> str:
    """Keep text from becoming markup, a link or a mention."""
    return _SPECIAL.sub(r"\\\g<0>", printable(text).strip())
