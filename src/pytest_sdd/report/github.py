"""Annotations and the job summary on GitHub Actions."""

import sys
from collections.abc import Iterator, Mapping

from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.markdown import render_markdown
from pytest_sdd.report.problems import Problem, problems_of
from pytest_sdd.report.text import printable, printable_lines

MAX_ANNOTATIONS = 10
"""GitHub shows this many errors, and as many warnings, for one step. It drops the rest without a word."""


def announce(evidence: Evidence, environment: Mapping[str, str], logs: Mapping[str, str] = {}) -> None:
    """On GitHub Actions, print annotations and add to the job summary. With `logs`, failed tests get their lines."""
    if environment.get("GITHUB_ACTIONS") != "true":
        return
    print(render_annotations(evidence, logs), end="", flush=True)
    if summary := environment.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as stream:
                stream.write(render_markdown(evidence))
        except OSError as error:  # The verdict is already written, and stands.
            print(printable(f"The job summary could not be written: {error}."), file=sys.stderr)


def render_annotations(evidence: Evidence, logs: Mapping[str, str]) -> str:
    return "".join(f"{line}\n" for line in _commands(problems_of(evidence, logs)))


def _commands(problems: list[Problem]) -> Iterator[str]:
    left_out = 0
    for level in ("error", "warning"):
        of_level = [problem for problem in problems if problem.level == level]
        yield from map(_command, of_level[:MAX_ANNOTATIONS])
        left_out += len(of_level[MAX_ANNOTATIONS:])
    if left_out:
        yield f"::notice title=pytest-sdd::{left_out:,} more did not fit here. See the job summary."


def _command(problem: Problem) -> str:
    properties = {"file": problem.path, "line": problem.line, "title": problem.check}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    # The log shows only the message, so that names the file too.
    first = f"{problem.path}: {problem.summary}" if problem.path else problem.summary
    message = printable_lines("\n".join((first, *problem.details)))
    return f"::{problem.level} {listed}::{_data(message)}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(printable(text)).replace(":", "%3A").replace(",", "%2C")
