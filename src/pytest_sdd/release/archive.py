"""Reading a folder of evidence packages and their records, each file once, keeping only what metrics need."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from pytest_sdd.authority.signed import Moment
from pytest_sdd.contract.model import Contract
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence import package
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.records import Confirmation, Gap, Waiver
from pytest_sdd.results import Status

_BOUND = (package.CONTRACT, package.MANIFEST, package.POLICY, package.USAGE)
_INNER = ("logs", package.AMENDMENTS, package.REVIEWS, package.POST_COMMIT)
_RECORDS = {"evidence-package/v1": Evidence, "waiver/v1": Waiver, "confirmation/v1": Confirmation, "gap/v1": Gap}


class Run(Struct, frozen=True, kw_only=True):
    """One whole attempt at the gate."""

    package_id: str
    task_id: str
    label: str
    digest: str
    amended_from: tuple[str, str] | None
    """The label and digest of the trusted version that its amendments started from."""
    started_at: datetime
    passed: bool
    statuses: dict[str, Status]
    not_measured: tuple[str, ...]


class Archive(Struct, kw_only=True):
    runs: dict[str, Run] = {}
    contracts: dict[str, Contract] = {}
    """By digest."""
    waivers: list[Waiver] = []
    confirmations: list[Confirmation] = []
    gaps: list[Gap] = []
    left_out: int = 0
    """Public runs, drafts and single shards."""
    unreadable: list[str] = []


class _Header(Struct):
    schema_version: Any = None


def read_archive(top: Path) -> Archive:
    if not top.is_dir():
        raise UsageError(f"{top} is not a folder.", "Name the folder that holds your evidence, such as .sdd.")
    archive = Archive()
    for file in _json_files(top, archive.unreadable):
        try:
            _add(archive, file)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError, UsageError) as error:
            archive.unreadable.append(f"{file}: {error}")
    return archive


def _json_files(top: Path, unreadable: list[str]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top, onerror=lambda error: unreadable.append(str(error))):
        is_package = package.EVIDENCE in names
        # What lies within a package is its logs, its copies and its post-commit run.
        subfolders[:] = sorted(name for name in subfolders if not (is_package and name in _INNER) and name != ".git")
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".json") and name not in _BOUND)


def _add(archive: Archive, file: Path) -> None:
    text = file.read_text(encoding="utf-8-sig")
    model: type | None = Evidence
    if file.name != package.EVIDENCE:
        is_object = text.lstrip().startswith("{")
        model = _RECORDS.get(str(msgspec.json.decode(text, type=_Header).schema_version)) if is_object else None
    match model and msgspec.json.decode(text, type=model):
        case Evidence() as evidence:
            _add_run(archive, evidence, file.parent)
        case Waiver() as waiver:
            archive.waivers.append(waiver)
        case Confirmation() as confirmation:
            archive.confirmations.append(confirmation)
        case Gap() as gap:
            archive.gaps.append(gap)


def _add_run(archive: Archive, evidence: Evidence, folder: Path) -> None:
    attempt, task, amendments = evidence.attempt, evidence.task, evidence.lineage.amendments
    if attempt.harness_profile != "gate" or attempt.shard or evidence.lineage.trusted.draft:
        archive.left_out += 1
        return
    if task.contract_digest not in archive.contracts:
        archive.contracts[task.contract_digest] = package.read_contract(folder)
    archive.runs[evidence.package_id] = Run(
        package_id=evidence.package_id,
        task_id=task.task_id,
        label=task.contract_version,
        digest=task.contract_digest,
        amended_from=(amendments[0].from_version, amendments[0].from_digest) if amendments else None,
        started_at=msgspec.convert(attempt.started_at, Moment),
        passed=evidence.verification.status == "PASS",
        statuses={check.id: check.status for check in evidence.verification.checks},
        not_measured=attempt.usage.not_measured,
    )
