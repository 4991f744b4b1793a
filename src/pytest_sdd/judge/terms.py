"""The terms of a run: the contract, and the files that are read with it from the trusted ref."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.tree import SYMLINK, Tree
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.model import Contract
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.contract.root import project_root
from pytest_sdd.contract.yaml_nodes import MAX_BYTES
from pytest_sdd.errors import UsageError


class Terms(Struct, frozen=True, kw_only=True):
    contract: Contract
    name: str
    """The contract's file as the caller spelt it."""
    path: str | None
    """The contract's file from the top of the repository, or None if it lies outside."""
    root: str
    tree: Tree
    """Where the verifiers and the database set-up are read."""
    draft: bool = False
    edited_locally: bool = False

    @property
    def verifiers_folder(self) -> str | None:
        folder = self.contract.suite.verifiers
        return from_top(self.root, folder) if folder else None

    @property
    def setup_files(self) -> tuple[str, ...]:
        database = self.contract.database
        return tuple(from_top(self.root, path) for path in database.setup_files) if database else ()

    @property
    def trusted_paths(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.path, self.verifiers_folder, *self.setup_files)))


def read_terms(file: Path, checkouts: Sequence[Path], trusted: Tree, trusted_label: str) -> Terms:
    name, path = str(file), path_in_repository(file, checkouts)
    start = posixpath.dirname(path) if path is not None else path_in_repository(Path.cwd(), checkouts) or ""
    root = project_root(trusted, start)
    if path is not None and path in trusted:
        if trusted.entries[path].mode == SYMLINK:
            raise UsageError(f"{name} is a symbolic link in {trusted_label}.", "Name the file that it points to.")
        data = trusted.read(path)
        edited = file.is_file() and _read(file).splitlines() != data.splitlines()
        try:
            contract = load_contract(data, name)
        except UsageError as error:
            where = f" This is the file in {trusted_label}, not your local edit." if edited else ""
            raise UsageError(error.cause, error.next_step + where) from error
        terms = Terms(contract=contract, name=name, path=path, root=root, tree=trusted, edited_locally=edited)
    else:
        contract = load_contract(_read(file), name)
        terms = Terms(contract=contract, name=name, path=path, root=root, tree=trusted, draft=path is not None)
    validate_paths(terms)
    return terms


def validate_paths(terms: Terms) -> None:
    for path in terms.trusted_paths:
        if path.startswith(("/", "../")) or path == "..":
            raise UsageError(f"{terms.name}: {path} lies outside the repository.", "Give it from the project root.")
    if terms.verifiers_folder in (terms.root, ""):
        raise UsageError(f"{terms.name}: `suite.verifiers` is the whole project.", "Give the verifiers a folder.")


def path_in_repository(file: Path, checkouts: Sequence[Path]) -> str | None:
    """Links are followed only up to the checkout: those inside it are the candidate's, and could point anywhere."""
    file = Path(os.path.abspath(file))
    for ancestor in (*reversed(file.parents), file):
        if any(ancestor.resolve().is_relative_to(top) for top in checkouts):
            inside = ancestor.resolve() / file.relative_to(ancestor)
            top = max((top for top in checkouts if inside.is_relative_to(top)), key=lambda top: len(top.parts))
            return from_top("", inside.relative_to(top).as_posix())
    return None


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}.", "Name the contract's file; `sdd init` writes one.") from error
