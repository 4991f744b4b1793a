"""One small valid world, for tests that break one thing in it."""

import textwrap

HEAD = """\
specification:
  id: SPEC-1
  owner: maintainers
  snapshot: "git:{snapshot}"
task:
  task_id: TASK-1
  contract_version: v1
  allowed_writes: {writes}
  commit_authority: maintainers
acceptance:
"""

ANSWER = "{id: answer, command: 'grep -qx 42 answer.txt'}"
TESTS = "{id: tests, command: pytest tests}"

CALCULATOR = {
    "pyproject.toml": "[project]\nname = 'calculator'\nversion = '1'\n",
    "calculator.py": "def double(n):\n    return n * 2\n",
    "tests/test_double.py": "from calculator import double\n\n\ndef test_double():\n    assert double(2) == 4\n",
    "conftest.py": "",
}


def contract(*checks, rest="", snapshot="main", writes='["**"]'):
    listed = "".join(f"  - {check}\n" for check in checks or [ANSWER])
    return HEAD.format(snapshot=snapshot, writes=writes) + listed + textwrap.dedent(rest)


def with_verifiers(source, *checks, rest=""):
    """Give the files of a project whose verifiers are `source`."""
    return CALCULATOR | {
        "task.yaml": contract(*checks, rest="suite: {verifiers: acceptance}\n" + textwrap.dedent(rest)),
        "acceptance/verifiers.py": "import pytest\n" + textwrap.dedent(source),
    }


def verifier(name, expect="ok", more=""):
    return f"{{id: {name}, verifier: {name}, expect: '{expect}', {more}}}"
