"""The files that a package binds, held to their hashes."""

from pathlib import Path

from pytest_sdd.authority.json_files import parse_object, read_bytes
from pytest_sdd.digest import digest_bytes, digest_document
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.evidence.package import CONTRACT, PATCH, folder_of


def bound_files(evidence: Evidence) -> list[tuple[str, str]]:
    """List each file's name with a hash that the evidence gives it."""
    listed = ((item.uri.removeprefix("file:"), item.hash) for item in evidence.inputs if item.uri.startswith("file:"))
    return list(dict.fromkeys([(PATCH, evidence.candidate.hash), (CONTRACT, evidence.task.contract_digest), *listed]))


def damaged_files(folder: Path, evidence: Evidence) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, wanted in bound_files(evidence) if _hash_of(folder, name) != wanted))


def read_bound_files(path: Path, evidence: Evidence) -> dict[str, bytes]:
    folder = folder_of(path)
    if damaged := damaged_files(folder, evidence):
        raise UsageError(f"{path}: {damaged[0]} is missing or has changed.", "Keep an evidence folder whole.")
    return {name: (folder / name).read_bytes() for name, _ in bound_files(evidence)}


def _hash_of(folder: Path, name: str) -> str | None:
    file = folder / name
    try:
        if not (file.resolve().is_relative_to(folder.resolve()) and file.is_file()):
            return None
        if name.endswith(".json"):
            return digest_document(parse_object(read_bytes(file), name))
        return digest_bytes(file.read_bytes())
    except OSError, ValueError, UsageError:
        return None
