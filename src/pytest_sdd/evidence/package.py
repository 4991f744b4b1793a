"""An evidence folder: `evidence.json`, and the files that it binds by their hashes."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from pytest_sdd.contract.model import Contract
from pytest_sdd.digest import digest_bytes, digest_document
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.evidence.model import Evidence, Input
from pytest_sdd.files import write_atomically

EVIDENCE = "evidence.json"
PATCH = "candidate.patch"
MANIFEST = "manifest.json"
CONTRACT = "contract.json"
POLICY = "policy.json"
USAGE = "usage.json"
AMENDMENTS = "amendments"
REVIEWS = "reviews"
POST_COMMIT = "post-commit"


def log_name(position: int, check_id: str) -> str:
    return f"logs/{position:02}-{re.sub(r'[^A-Za-z0-9_-]', '_', check_id)[:80]}.log"


def open_folder(folder: Path) -> None:
    """Make the folder ready for an attempt. An earlier verdict goes first, so that it cannot pass for this one."""
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        (folder / EVIDENCE).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"The evidence cannot go to {folder}: {error.strerror}.", "Name another folder.") from error
    for inner in (folder / name for name in ("logs", AMENDMENTS, REVIEWS)):
        if inner.is_symlink():
            raise UsageError(f"{inner} is a symbolic link.", "Name a folder that the candidate has no part in.")


def bind(files: Mapping[str, bytes]) -> list[Input]:
    return [Input(f"file:{name}", digest_file(name, content)) for name, content in files.items()]


def digest_file(name: str, content: bytes) -> str:
    """A JSON file is hashed in its canonical form, so that its layout does not matter."""
    return digest_document(msgspec.json.decode(content)) if name.endswith(".json") else digest_bytes(content)


def write_package(folder: Path, evidence: Evidence, files: Mapping[str, bytes]) -> None:
    """`evidence.json` comes last, so a folder that holds it is whole."""
    for name, content in {**files, EVIDENCE: encode(evidence)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, content)


def folder_of(path: Path) -> Path:
    """People name a package by its folder or by its `evidence.json`."""
    return path.parent if path.is_file() else path


def read_evidence(path: Path) -> Evidence:
    file = path if path.is_file() else path / EVIDENCE
    try:
        return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Evidence)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(f"{file} is not evidence: {error}.", "Name a folder that the gate wrote.") from error


def read_contract(path: Path) -> Contract:
    """Give the contract that the attempt ran under, as the package holds it."""
    file = folder_of(path) / CONTRACT
    try:
        return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Contract)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(f"{file} cannot be read: {error}.", "Keep an evidence folder whole.") from error
