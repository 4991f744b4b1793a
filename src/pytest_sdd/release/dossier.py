"""An evidence package read back for a decision, with the documents that go with it."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pytest_sdd.authority.amendment import Amendment
from pytest_sdd.authority.review import Review
from pytest_sdd.authority.signed import Signed, read_signed
from pytest_sdd.contract.model import Contract
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence import package
from pytest_sdd.evidence.contents import bound_files, damaged_files
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.records import Approval, Waiver

APPROVAL = "approval"
WAIVER = "waiver"
"""A package's own approvals and waivers are the JSON files in its folder whose names start with these words."""


class Dossier(Struct, frozen=True, kw_only=True):
    folder: Path
    evidence: Signed[Evidence]
    damaged: tuple[str, ...]
    """The files that are missing, or not what the evidence binds."""
    contract: Contract | None
    """The one that the attempt ran under, unless its copy is damaged."""
    amendments: tuple[Signed[Amendment], ...]
    reviews: tuple[Signed[Review], ...]
    approvals: tuple[Signed[Approval], ...]
    waivers: tuple[Signed[Waiver], ...]


def evidence_file(path: Path) -> Path:
    return path / package.EVIDENCE if path.is_dir() else path


def read_dossier(
    path: Path, *, amendments: Sequence[Path] = (), approvals: Sequence[Path] = (), waivers: Sequence[Path] = ()
) -> Dossier:
    """The named documents are read as well as those that the package holds."""
    document = read_signed(evidence_file(path), Evidence)
    folder, evidence = package.folder_of(path), document.value
    candidate = evidence.candidate
    # These go to git before anyone's signature is weighed.
    ids = (candidate.tree, candidate.snapshot, candidate.commit or candidate.snapshot, evidence.lineage.trusted.commit)
    if not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", each) for each in ids):
        raise UsageError(f"{document.name} holds a git id that is not one.", "Run the gate again.")
    damaged = damaged_files(folder, evidence)

    def sound(subfolder: str) -> list[Path]:
        names = (name for name, _ in bound_files(evidence))
        return [folder / name for name in names if name.startswith(f"{subfolder}/") and name not in damaged]

    return Dossier(
        folder=folder,
        evidence=document,
        damaged=damaged,
        contract=None if package.CONTRACT in damaged else package.read_contract(folder),
        amendments=_read_all([*sound(package.AMENDMENTS), *amendments], Amendment),
        reviews=_read_all(sound(package.REVIEWS), Review),
        approvals=_read_all([*sorted(folder.glob(f"{APPROVAL}*.json")), *approvals], Approval),
        waivers=_read_all([*sorted(folder.glob(f"{WAIVER}*.json")), *waivers], Waiver),
    )


def read_whole(path: Path, waivers: Sequence[Path] = ()) -> tuple[Dossier, Contract]:
    """Read a package that is of no use unless it is whole."""
    dossier = read_dossier(path, waivers=waivers)
    if dossier.damaged or dossier.contract is None:
        cause = f"The evidence in {dossier.folder} is not whole: {', '.join(dossier.damaged)} is missing or changed."
        raise UsageError(cause, "Run the gate again.")
    return dossier, dossier.contract


def _read_all[Value](files: Sequence[Path], model: type[Value]) -> tuple[Signed[Value], ...]:
    return tuple(read_signed(file, model) for file in dict.fromkeys(files))
