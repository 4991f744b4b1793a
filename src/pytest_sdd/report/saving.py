"""Writing a report where the user asked for it."""

import sys
from pathlib import Path

from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.package import CONTRACT, EVIDENCE, MANIFEST, PATCH, POLICY
from pytest_sdd.report.text import printable


def save(file: Path, text: str) -> None:
    if file.name in (EVIDENCE, CONTRACT, MANIFEST, PATCH, POLICY) and file.exists():
        raise UsageError(f"{file} is part of the evidence.", "Name another file for the report.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{file} cannot be written: {error.strerror}.", "Name another file.") from error
    print(printable(f"Wrote {file}"), file=sys.stderr)
