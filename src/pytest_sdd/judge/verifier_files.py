"""The verifiers' files, read once, so that what is hashed is what runs."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.tree import EXECUTABLE, FILE
from pytest_sdd.contract.patterns import from_root, is_within
from pytest_sdd.digest import digest_bytes, digest_key
from pytest_sdd.errors import UsageError
from pytest_sdd.judge.terms import Terms


class VerifierFolder(Struct, frozen=True):
    name: str
    """As the contract spells it, or the last part of an outside folder's path."""
    files: Mapping[str, bytes]

    @property
    def digest(self) -> str:
        return "sha256:" + digest_key(*((path, digest_bytes(data)) for path, data in sorted(self.files.items())))

    def locate(self, path: str) -> str | None:
        """Find a file or folder that is spelt from this folder, or from the project root."""
        spellings = (posixpath.normpath(path), posixpath.relpath(f"/{path}", f"/{self.name}"))
        inner = ("" if spelling == "." else spelling for spelling in spellings)
        return next((place for place in inner if any(is_within(file, place) for file in self.files)), None)

    def write_to(self, folder: Path) -> None:
        for path, data in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)


def read_verifiers(terms: Terms, outside: Path | None) -> tuple[VerifierFolder, ...]:
    """A verifier in the outside folder overrides one of the same name in the repository."""
    folders = []
    if inside := terms.verifiers_folder:
        paths = (path for path in terms.tree.under(inside) if terms.tree.entries[path].mode in (FILE, EXECUTABLE))
        files = {from_root(inside, path): terms.tree.read(path) for path in paths if path != inside and _counts(path)}
        folders.append(VerifierFolder(from_root(terms.root, inside), files))
    if outside:
        found = {file.relative_to(outside).as_posix(): file for file in outside.rglob("*") if file.is_file()}
        try:
            files = {path: file.read_bytes() for path, file in found.items() if _counts(path)}
        except OSError as error:
            raise UsageError(f"{error.filename}: {error.strerror}.", "Make the verifiers readable.") from error
        folders.append(VerifierFolder(outside.resolve().name, files))
    return tuple(folders)


def _counts(path: str) -> bool:
    return {".git", ".venv", "__pycache__", ".."}.isdisjoint(path.split("/"))
