"""Print what the agent that carries out a task needs to know, each part with its source and version.

Of the sealed checks it gives only the number.
"""

import sys
from argparse import ArgumentParser, Namespace

from pytest_sdd.cli._drafts import print_json
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.brief import brief_of
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.version import open_version
from pytest_sdd.report.brief import render_brief
from pytest_sdd.report.text import printable

EXAMPLE = "sdd brief task.yaml > BRIEF.md"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add_flags(parser.add_argument, "", ("trusted", "amendment"))
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")


def run(arguments: Namespace) -> int:
    options = Options.of(arguments)
    with open_version(options) as version:
        brief = brief_of(version, options.amendment)
    if version.warning:
        print(printable(version.warning), file=sys.stderr)
    if arguments.json:
        print_json(brief)
    else:
        sys.stdout.buffer.write(render_brief(brief).encode())
    return 0
