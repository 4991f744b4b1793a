"""Review a contract as it stands in the working tree: what is missing, what conflicts, and what is left open.

It also shows the kinds of specification that the contract holds, and the files that a change could touch.
Exit 0 is clean, and 1 means that something is missing or conflicts. Nothing is run.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from msgspec import Struct

from pytest_sdd.authority.json_files import read_bytes
from pytest_sdd.cli._drafts import print_json, say
from pytest_sdd.contract.kinds import Kind, kinds_of
from pytest_sdd.contract.lint import Remark, conflicting, missing
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.patterns import Patterns
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.case import open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.survey import survey
from pytest_sdd.report.text import count
from pytest_sdd.scratch import Scratch

EXAMPLE = "sdd lint task.yaml"

_FILES_SHOWN = 20


class _Report(Struct, frozen=True, kw_only=True):
    clean: bool
    missing: tuple[Remark, ...]
    conflicting: tuple[Remark, ...]
    intentionally_open: tuple[str, ...]
    kinds: tuple[Kind, ...]
    writable_files: tuple[str, ...]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add_flags(parser.add_argument, "", ("trusted", "verifiers", "python"))
    parser.add_argument("--json", action="store_true", help="print the result as JSON, with every writable file")


def run(arguments: Namespace) -> int:
    options = Options.of(arguments)
    contract = load_contract(read_bytes(options.contract), str(options.contract))
    with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
        around = survey(contract, options, repository)
    lacks, conflicts = tuple(missing(contract, around)), tuple(conflicting(contract))
    report = _Report(
        clean=not (lacks or conflicts),
        missing=lacks,
        conflicting=conflicts,
        intentionally_open=contract.specification.intentionally_open,
        kinds=kinds_of(contract),
        writable_files=tuple(filter(Patterns(contract.task.allowed_writes).matches, around.files)),
    )
    if arguments.json:
        print_json(report)
    else:
        say(_lines(report))
    return 0 if report.clean else 1


def _lines(report: _Report) -> Iterator[str]:
    yield "kinds of specification"
    yield from (f"  {kind.name:12}  {', '.join(kind.held_in) or '(not held)'}" for kind in report.kinds)
    files = report.writable_files
    yield f"allowed_writes matches {count(len(files), 'existing file')}"
    yield from (f"  {path}" for path in files[:_FILES_SHOWN])
    if len(files) > _FILES_SHOWN:
        yield f"  and {len(files) - _FILES_SHOWN:,} more, which --json lists"
    sections = {
        "intentionally open": report.intentionally_open,
        "missing": [f"{remark.field}: {remark.text}" for remark in report.missing],
        "conflicting": [f"{remark.field}: {remark.text}" for remark in report.conflicting],
    }
    for title, lines in sections.items():
        yield from [title, *(f"  {line}" for line in lines)] if lines else ()
    figures = ", ".join(f"{len(lines)} {title}" for title, lines in sections.items())
    yield f"{'Clean' if report.clean else 'Not clean'}: {figures}."
