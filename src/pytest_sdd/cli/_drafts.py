"""What the commands that read and write documents share. The underscore keeps it from being taken for a command."""

import re
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.files import write_atomically
from pytest_sdd.report.text import printable


def text(value: str) -> str:
    if not value.strip():
        raise ArgumentTypeError("it is empty")
    return value.strip()


def moment(value: str) -> datetime:
    """A time with no zone is in UTC, and a date means its first second."""
    try:
        found = datetime.fromisoformat(value.strip())
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise ArgumentTypeError(f"`{value}` is not a date such as 2030-03-01, or 2030-03-01T12:00+01:00") from None


def moment_or_days(value: str) -> datetime | timedelta:
    days = re.fullmatch(r"([0-9]{1,5})d", value.strip())
    return timedelta(days=int(days[1])) if days else moment(value)


def add_evidence(parser: ArgumentParser) -> None:
    parser.add_argument("evidence", type=Path, metavar="EVIDENCE", help="an evidence folder, or its evidence.json")


def add_output(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=f"the file to write (default: {default})")


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)


def print_json(document: object) -> None:
    sys.stdout.buffer.write(encode(document))


def write_json(file: Path, document: object) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.parent.name == ".sdd" and not (ignore := file.with_name(".gitignore")).exists():
            ignore.write_text("*\n")  # As when the gate makes this folder.
        write_atomically(file, encode(document))
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}.", "Name another place.") from error


def write_draft(file: Path, document: object) -> None:
    """A draft never replaces a file, which might hold signatures."""
    if file.exists():
        raise UsageError(f"{file} exists already.", "Remove it, or name another file with -o.")
    write_json(file, document)


def how_to_sign(file: Path, role: str) -> str:
    return f"Wrote {file}. It counts once `{role}` has run: sdd sign {shlex.quote(str(file))} --key KEY"
