"""The candidate's edits to what is read from the trusted ref. They have no effect until a maintainer approves them."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import UsageError
from pytest_sdd.judge.terms import Terms, validate_paths
from pytest_sdd.results import Finding

_NEXT_STEP = "The gate reads this file from the trusted ref. Restore it, or have the edit approved."


def guarded_paths(terms: Terms, candidate: Tree, changed: Sequence[str]) -> tuple[str, ...]:
    """List the trusted files and folders, those that an edit to the contract would add, and edited other contracts."""
    paths = [*terms.trusted_paths, *(path for path in changed if _is_contract(terms.tree, path))]
    if terms.path in changed:
        with contextlib.suppress(UsageError):
            paths += _proposed(terms, candidate).trusted_paths
    return tuple(dict.fromkeys(paths))


def is_guarded(path: str, guarded: Sequence[str]) -> bool:
    return any(is_within(path, other) for other in guarded)


def trusted_findings(terms: Terms, candidate: Tree, edited: Sequence[str]) -> tuple[Finding, ...]:
    return tuple(_finding(terms, candidate, path) for path in edited)


def with_edits(terms: Terms, candidate: Tree, edited: Sequence[str]) -> Terms:
    """Give the terms that hold once the edits are approved."""
    approved = _proposed(terms, candidate) if terms.path in edited else terms
    return replace(approved, tree=terms.tree.overlay({path: candidate.entries.get(path) for path in edited}))


def _proposed(terms: Terms, candidate: Tree) -> Terms:
    if terms.path is None or terms.path not in candidate:
        return terms
    proposed = replace(terms, contract=load_contract(candidate.read(terms.path), f"{terms.name} in the candidate"))
    validate_paths(proposed)
    return proposed


def _is_contract(tree: Tree, path: str) -> bool:
    if not path.endswith((".yaml", ".yml")) or path not in tree:
        return False
    data = tree.read(path)
    return b"commit_authority" in data and b"allowed_writes" in data and b"acceptance" in data


def _finding(terms: Terms, candidate: Tree, path: str) -> Finding:
    old, new = terms.tree.entries.get(path), candidate.entries.get(path)
    what = "added" if old is None else "deleted" if new is None else "changed"
    finding = Finding(
        origin="trusted",
        cause=f"trusted file {what}",
        path=path,
        next_step=_NEXT_STEP,
        fingerprint=digest_key(path, old, new),
    )
    if not (old and new) or (terms.verifiers_folder and is_within(path, terms.verifiers_folder)):
        return finding  # A verifier's text is sealed.
    before, after = (tree.read(path).decode(errors="replace").splitlines() for tree in (terms.tree, candidate))
    known_before, known_after = set(before), set(after)
    return replace(
        finding,
        line=next((number for number, line in enumerate(after, 1) if line not in known_before), None),
        old="\n".join([line[:200] for line in before if line not in known_after][:40]),
        new="\n".join([line[:200] for line in after if line not in known_before][:40]),
    )
