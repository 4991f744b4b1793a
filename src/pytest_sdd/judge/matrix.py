"""Judging several candidates under one contract, each in a judge of its own."""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_sdd.contract.document import Document, suggestion
from pytest_sdd.contract.model import Section, Text
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence.package import EVIDENCE, read_evidence
from pytest_sdd.report.matrix import Cell, Row
from pytest_sdd.results import Status
from pytest_sdd.scratch import Scratch


class Entry(Section, frozen=True, kw_only=True):
    name: Text
    candidate: Text
    expect: dict[str, Status]


class Matrix(Section, frozen=True, kw_only=True):
    contract: Text
    candidates: tuple[Entry, ...]


def run_matrix(file: Path, flags: Sequence[str], evidence: Path | None) -> list[Row]:
    try:
        document = Document(file.read_bytes(), str(file), Matrix)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}.", "Name the matrix's file.") from error
    entries = document.value.candidates
    if not entries or not all(entry.expect for entry in entries):
        raise document.error(("candidates",), "nothing is expected of a candidate.", "List candidates with `expect`.")
    with Scratch() as scratch, ThreadPoolExecutor(os.process_cpu_count()) as pool:
        parent = evidence or scratch.folder("evidence")
        return list(pool.map(lambda index: _judge(document, index, file.parent, flags, parent), range(len(entries))))


def _judge(document: Document[Matrix], index: int, beside: Path, flags: Sequence[str], parent: Path) -> Row:
    entry, folder = document.value.candidates[index], parent / str(index + 1)
    patch = beside / entry.candidate
    words = (f"--candidate={patch if patch.is_file() else entry.candidate}", f"--evidence={folder}", *flags)
    command = [sys.executable, "-P", "-m", "pytest_sdd", "verify", str((beside / document.value.contract).absolute())]
    (folder / EVIDENCE).unlink(missing_ok=True)
    done = subprocess.run([*command, *words], capture_output=True, text=True, errors="replace", check=False)
    if not (folder / EVIDENCE).exists():
        cause = f"`{entry.name}` was not judged: {done.stderr.strip().removeprefix('sdd: ')}"
        raise document.error(("candidates", index), cause, "") if done.returncode == 4 else NotRun(cause)
    verification = read_evidence(folder).verification
    results = {check.id: check for check in verification.checks}
    for name in entry.expect:
        if name not in results:
            key = ("candidates", index, "expect", name)
            raise document.error(key, f"the contract has no check `{name}`.", suggestion(name, results))
    cells = {name: Cell(status, results[name].status, results[name].reason) for name, status in entry.expect.items()}
    return Row(entry.name, verification.status, cells)
