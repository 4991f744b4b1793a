"""Taking a `pytest --sdd-contract` process away from the checkout's own settings."""

import argparse
import sys

import pytest

from pytest_sdd.errors import SddError, UsageError
from pytest_sdd.flags import add_gate_flags, given_flags
from pytest_sdd.report.text import printable_lines
lazy from pytest_sdd.judge.gate import run_gate
lazy from pytest_sdd.judge.options import Options


def take_over(config: pytest.Config, arguments_with_addopts: list[str]) -> None:
    """Run the judge in a pytest session of its own, and exit with its status."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, fromfile_prefix_chars="@")
    add_gate_flags(parser.add_argument)
    typed = [str(word) for word in config.invocation_params.args]
    arguments, rest = parser.parse_known_args(typed)
    if {"-h", "--help"}.intersection(rest):
        return
    added, _ = parser.parse_known_args(arguments_with_addopts[: len(arguments_with_addopts) - len(typed)])
    if given_flags(added) or given_flags(arguments) != given_flags(config.known_args_namespace):
        raise pytest.UsageError("--sdd- options count only on the command line. Remove them from addopts.")
    if arguments.sdd_contract is None:
        raise pytest.UsageError("--sdd- options need a contract. Add --sdd-contract=FILE.")
    # This session's import hook would rewrite the judge's own modules, at a cost and for nothing.
    sys.meta_path[:] = [finder for finder in sys.meta_path if getattr(finder, "config", None) is not config]
    try:
        status = run_gate(Options.of(arguments), rest)
    except UsageError as error:
        raise pytest.UsageError(printable_lines(str(error))) from None
    except (SddError, KeyboardInterrupt) as error:
        raise SystemExit(printable_lines(f"INCONCLUSIVE: {str(error) or 'interrupted.'}")) from None
    raise SystemExit(status)
