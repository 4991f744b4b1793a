"""The version of a contract that is in force, for commands that judge no candidate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.authority.amendment import Amended
from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs, Revision
from pytest_sdd.judge.case import open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.papers import read_amendments
from pytest_sdd.judge.terms import Terms, read_terms
from pytest_sdd.scratch import Scratch


class Version(Struct, frozen=True, kw_only=True):
    terms: Terms
    """With the amendments made."""
    amended: Amended
    trusted: Revision
    snapshot: str
    """A commit id. For a branch it is the tip, from which work would start now."""

    @property
    def source(self) -> str:
        terms = self.terms
        if terms.draft or terms.path is None:
            return f"{terms.name} ({'a draft' if terms.draft else 'outside the repository'})"
        return f"{terms.path} at {self.trusted.commit[:12]}"

    @property
    def warning(self) -> str | None:
        if self.terms.draft:
            return f"{self.terms.name} is a draft: it is not in {self.trusted.label}."
        if self.terms.edited_locally:
            return f"{self.terms.name} differs from the one in {self.trusted.label}, which is used."
        return None


@contextmanager
def open_version(options: Options) -> Iterator[Version]:
    with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
        refs = Refs(repository, detect_pipeline(os.environ))
        trusted = refs.trusted(options.trusted)
        terms = read_terms(options.contract, repository.checkouts, repository.tree(trusted.commit), trusted.label)
        amended = read_amendments(terms, options.amendment)
        snapshot = refs.snapshot(amended.contract.specification.revision, trusted).commit
        yield Version(
            terms=replace(terms, contract=amended.contract), amended=amended, trusted=trusted, snapshot=snapshot
        )
