"""What counts in the files that define a check's command, or that run the gate."""

import json
import re
from typing import Any
lazy import ast

lazy import yaml

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.suite.comparison import makefile
from pytest_sdd.suite.comparison.commands import SHARED_FILES, Reach, tool_section
from pytest_sdd.suite.comparison.layout import RUNS_THE_GATE, Role
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.text import file_name, folder_of, read_text
lazy from pytest_sdd.suite.comparison.python.syntax import parse

MAX_CI_NODES = 100_000
"""Aliases let a small YAML file stand for a huge document. A larger one is compared as text."""


def compare_commands(ledger: Ledger, shared: list[str], scripts: list[str], workflows: list[str]) -> None:
    for path in shared:
        old, new = (tool_lines(tree, path, ledger.old.reach) for tree in ledger.trees)
        ledger.compare_lines("settings of a check's program changed", path, old, new)
    for path in scripts:
        reach = ledger.old.reach if ledger.old.role(path) is Role.COMMAND else ledger.new.reach
        old, new = (command_lines(tree, path, reach) for tree in ledger.trees)
        ledger.compare_lines("a check's command changed", path, old, new)
    for path in (path for path in workflows if path in ledger.snapshot):
        old, new = (gate_lines(tree, path) for tree in ledger.trees)
        ledger.compare_lines("CI that runs the gate changed", path, old, new, replay=False)


def command_lines(tree: Tree, path: str, reach: Reach) -> list[str]:
    """Give the lines that bear on the commands: of a Makefile what they reach, of a script all but its comments."""
    text = read_text(tree, path)
    if path in reach.makefiles and path not in reach.scripts:
        return makefile.reached_lines(text, reach.makefiles[path]) or ["(empty)"] * (path in tree)
    if path.endswith(".py") and path in tree:
        try:
            return [text.partition("\n")[0]] * text.startswith("#!") + ast.unparse(
                ast.Module(parse(tree.read(path))[1], [])
            ).split("\n")
        except SyntaxError, RecursionError:
            return text.split("\n")
    lines = text.split("\n")
    code = [line for line in lines if line.strip() and (line.startswith("#!") or not line.lstrip().startswith("#"))]
    # In a here-document, an open quotation or a continued line, what looks like a comment may be none.
    doubtful = re.search(r"<<|\\\n\s*(#|\n)", text) or any(line.count(quote) % 2 for line in code for quote in "\"'")
    return lines if doubtful else code or ["(empty)"] * (path in tree)


def tool_lines(tree: Tree, path: str, reach: Reach) -> list[str]:
    """Give the sections of a shared settings file that belong to programs which the commands run."""
    tools = sorted(
        tool for folder, tool in reach.tools if folder == folder_of(path) and file_name(path) in SHARED_FILES
    )
    sections = {name: section for tool in tools for name, section in tool_section(tree, path, tool).items()}
    return _as_lines(sections) if sections else []


def gate_lines(tree: Tree, path: str) -> list[str]:
    """Of a workflow, give all but the jobs that neither run the gate nor come before one that does."""
    text = read_text(tree, path)
    try:
        document = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        return text.split("\n")
    if not isinstance(document, dict) or not _is_small(document):
        return text.split("\n")
    jobs = document.get("jobs")
    if "workflows/" in path and isinstance(jobs, dict) and all(isinstance(job, dict) for job in jobs.values()):
        kept = [name for name, job in jobs.items() if RUNS_THE_GATE.search(str(job))] or list(jobs)
        # The required status may be a job that waits for the gate, or any that has the same name.
        titles = {jobs[name].get("name", name) for name in kept if isinstance(jobs[name].get("name", name), str)}
        kept += [
            name
            for name, job in jobs.items()
            if str(job.get("name", name)) in titles or not set(_needs(job)).isdisjoint(kept)
        ]
        for name in kept:
            kept += [each for each in _needs(jobs[name]) if each in jobs and each not in kept]
        document["jobs"] = {name: jobs[name] for name in kept}
    return _as_lines(document)


def _needs(job: dict[str, Any]) -> list[str]:
    needs = job.get("needs", [])
    return [str(each) for each in needs] if isinstance(needs, list) else [str(needs)]


def _is_small(document: object) -> bool:
    pending, count = [document], 0
    while pending and (count := count + 1) < MAX_CI_NODES:
        node = pending.pop()
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return not pending


def _as_lines(document: object) -> list[str]:
    return [line.rstrip(",") for line in json.dumps(document, indent=1, sort_keys=True, default=str).split("\n")]
