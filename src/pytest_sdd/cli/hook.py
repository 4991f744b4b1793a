"""Serve as a Claude Code hook. It reads one event from standard input.

Before an edit (PreToolUse), it refuses a write outside allowed_writes or to a trusted file.
When the agent stops (Stop, SubagentStop), it hands back the findings of `sdd check`, once.
"""

import contextlib
import json
import os
import sys
from argparse import ArgumentParser, Namespace

from pytest_sdd.adoption.claude_code import answer, read_event
from pytest_sdd.errors import UsageError
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.options import Options

EXAMPLE = """
echo '{"hook_event_name": "Stop"}' | sdd hook task.yaml
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sdd_contract", nargs="?", default="task.yaml", metavar="CONTRACT", help="default: task.yaml")
    parser.add_argument("--public", dest="sdd_public", action="store_true", help="on a stop, run the commands too")
    add_flags(parser.add_argument, "", ("trusted", "python", "approved", "approved-by", "amendment"))


def run(arguments: Namespace) -> int:
    if sys.stdin.isatty():
        raise UsageError("This command reads an event from standard input.", "By hand, use `sdd check`.")
    event = read_event(sys.stdin.buffer.read())
    contract = arguments.sdd_contract
    words = [contract, *(word for word in arguments.words[1:] if word != contract)]
    # A hook starts wherever the agent last went, but its settings name paths from the project's folder.
    with contextlib.chdir(os.environ.get("CLAUDE_PROJECT_DIR") or "."):
        reply = answer(event, Options.of(arguments), words)
    if reply:
        print(json.dumps(reply))
    return 0
