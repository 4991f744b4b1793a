"""The files that a package binds, read back and held to their hashes."""

from pathlib import Path

import msgspec

from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.model import Evidence, Input
from pytest_sdd.evidence.package import digest_file, folder_of


def read_bound_files(path: Path, evidence: Evidence) -> dict[str, bytes]:
    folder, files = folder_of(path).resolve(), {}
    for bound in (*evidence.inputs, Input(evidence.candidate.uri, evidence.candidate.hash)):
        kind, _, name = bound.uri.partition(":")
        if kind == "file":
            try:
                inside = (folder / name).resolve().is_relative_to(folder)
                files[name] = (folder / name).read_bytes() if inside else b""
                whole = inside and digest_file(name, files[name]) == bound.hash
            except (OSError, ValueError, msgspec.DecodeError):
                whole = False
            if not whole:
                raise UsageError(f"{path}: {name} is missing or has changed.", "Keep an evidence folder whole.")
    return files
