"""Judge a change against a contract that it cannot touch."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_sdd import __version__
from pytest_sdd.errors import USAGE_STATUS, SddError, UsageError
from pytest_sdd.report.text import printable_lines


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> None:  # type: ignore[override]
        raise UsageError(f"{message}.", f"See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. Each is a module of this package, and only the one in use is imported."""
    words = list(sys.argv[1:] if argv is None else argv)
    names = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    try:
        parser = _build_parser([words[0]] if words and words[0] in names else names)
        arguments, unknown = parser.parse_known_args(words, argparse.Namespace(words=words))
        if "pytest_arguments" in arguments:
            arguments.pytest_arguments = unknown
        elif unknown:
            raise UsageError(f"Unknown arguments: {' '.join(unknown)}.", f"See `sdd {words[0]} --help`.")
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # As in `sdd audit main | head`. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except SddError as error:
        print(printable_lines(f"sdd: {error}"), file=sys.stderr)
        return USAGE_STATUS if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("sdd: interrupted.", file=sys.stderr)
        return 1
    return status


def _build_parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="sdd", description=__doc__, epilog="example: sdd verify task.yaml")
    parser.add_argument("--version", action="version", version=f"pytest-sdd {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(
            name,
            help=(module.__doc__ or "").partition("\n")[0],
            description=module.__doc__,
            epilog="example:\n" + "".join(f"  {line}\n" for line in module.EXAMPLE.strip().splitlines()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
