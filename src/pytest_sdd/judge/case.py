"""A case: the terms and the change, settled before any of the candidate's code runs. No pytest is imported."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from pytest_sdd.candidate.git import GitError, Repository
from pytest_sdd.candidate.history import merge_base
from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.candidate.submodules import with_submodules
from pytest_sdd.candidate.tree import parents
from pytest_sdd.contract.model import Contract, SandboxSettings, with_guard
from pytest_sdd.contract.patterns import Patterns, from_root
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.judge.change import seal_change
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import path_in_repository, read_terms
from pytest_sdd.judge.trusted_edits import guarded_paths, is_guarded, trusted_findings, with_edits
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.spec import SuiteSpec
lazy from pytest_sdd.judge.papers import Papers
lazy from pytest_sdd.suite.comparison import Comparison, compare


@contextmanager
def open_case(options: Options) -> Iterator[Case]:
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(Scratch())
            case = Case(options, stack.enter_context(open_repository(options.contract, scratch)), scratch)
        except OSError as error:
            raise NotRun(f"The candidate could not be sealed: {error}.", "Check the temporary folder.") from error
        yield case


def open_repository(contract: Path, scratch: Scratch) -> Repository:
    """Open the repository of the working directory or, outside any, that of the contract."""
    try:
        return Repository(Path.cwd(), scratch.folder("objects"))
    except GitError:
        if not contract.parent.is_dir():
            raise
        return Repository(contract.absolute().parent, scratch.folder("objects"))


class Case:
    def __init__(self, options: Options, repository: Repository, scratch: Scratch) -> None:
        self.options, self.repository, self.scratch = options, repository, scratch
        self.checkouts = repository.checkouts
        self.pipeline = detect_pipeline(os.environ)
        refs = Refs(repository, self.pipeline)
        self.trusted = refs.trusted(options.trusted)
        self.trusted_tree = repository.tree(self.trusted.commit)
        self.trusted_terms = read_terms(options.contract, self.checkouts, self.trusted_tree, self.trusted.label)
        self._unamended = self.trusted_terms
        if options.papers:
            self.trusted_terms = replace(self.trusted_terms, contract=self.papers.amended.contract)
        self.terms = self.trusted_terms
        """The terms that the run uses. They differ from the trusted ones only by approved edits."""
        self.root = self.terms.root
        try:
            self.base = refs.snapshot(self.terms.contract.specification.revision, self.trusted)
        except UsageError as error:
            raise UsageError(f"{self.terms.name}: {error.cause}", error.next_step) from error
        self.change = seal_change(
            repository, scratch.folder("index"), refs, self.pipeline, options, self.base, self.root
        )
        self._read_trees()
        self._refuse_verifiers_of_the_candidate()
        self._settle_trusted_edits()

    @cached_property
    def papers(self) -> Papers:
        return Papers(self.options, self._unamended)

    @cached_property
    def contract(self) -> Contract:
        """The contract in force."""
        contract = self.terms.contract
        if (self.trusted_findings and self.terms is self.trusted_terms) or self._has_frozen_edits():
            contract = with_guard(contract)  # Otherwise nothing would report them.
        if self.options.papers:
            contract = self.papers.with_usage_check(contract)
        # A draft is the author's own, so it cannot ask for the caller's variables or the network.
        return replace(contract, sandbox=SandboxSettings()) if self.terms.draft else contract

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.snapshot, self.candidate, self.spec)

    @cached_property
    def approval_digest(self) -> str | None:
        """The digest as far as it can be known without running anything."""
        return self.comparison.digest(self.trusted_findings)

    @property
    def approved(self) -> bool:
        return self.options.approved is not None and self.options.approved == self.approval_digest

    @cached_property
    def paths_out_of_scope(self) -> list[str]:
        allowed = Patterns(self.contract.task.allowed_writes)
        return [path for path in self.changed_paths if not allowed.matches(path)]

    @cached_property
    def obstacle(self) -> str | None:
        """Why the difference from a pinned snapshot is not the author's change, so that no check can judge it."""
        snapshot, tip = self.change.snapshot, self.change.grows_from
        if self.base.ref is not None:
            return None
        if merge_base(self.repository, snapshot, tip) != snapshot:
            return f"The candidate does not start from the snapshot {snapshot[:12]}. Rebase it, or pin again."
        shared = self._later_trusted_commit
        if shared is None:
            return None
        later = self.repository.tree(shared).changed_from(self._sealed_snapshot)
        guarded = guarded_paths(self.trusted_terms, self.trusted_tree, later)
        if all(is_guarded(path, guarded) for path in later):
            return None
        return (
            f"The candidate holds commits of {self.trusted.label} that are later than the snapshot. "
            f"Pin again, to git:{shared}."
        )

    @cached_property
    def _later_trusted_commit(self) -> str | None:
        """The last trusted commit that the candidate holds, if that is later than a pinned snapshot."""
        if self.base.ref is not None:
            return None
        shared = merge_base(self.repository, self.trusted.commit, self.change.grows_from)
        return None if merge_base(self.repository, self.change.snapshot, shared) == shared else shared

    def _has_frozen_edits(self) -> bool:
        """Whether files of `suite.frozen` changed without approval, in a contract that has no guard."""
        contract = self.terms.contract
        if with_guard(contract) is contract:
            return False
        frozen = Patterns(contract.suite.frozen)
        if not any(map(frozen.matches, self.changed_paths)) or self.approved:
            return False
        return any(frozen.matches(from_root(self.root, finding.path)) for finding in self.comparison.findings)

    def _read_trees(self) -> None:
        same = self.change.snapshot == self.trusted.commit
        self._sealed_snapshot = self.trusted_tree if same else self.repository.tree(self.change.snapshot)
        self._sealed = self.repository.tree(self.change.tree)
        self.snapshot = with_submodules(self.repository, self._sealed_snapshot)
        self.candidate = with_submodules(self.repository, self._sealed)

    def _refuse_verifiers_of_the_candidate(self) -> None:
        outside = self.options.verifiers
        folder = path_in_repository(outside, self.checkouts) if outside else None
        if folder is not None and (
            self._sealed.under(folder) or any(above in self._sealed for above in parents(folder))
        ):
            raise UsageError(
                f"The folder {self.options.verifiers} is part of the candidate, whose author could change it.",
                "Keep it outside the repository, or name it in the contract as `suite.verifiers`.",
            )

    def _settle_trusted_edits(self) -> None:
        terms, candidate = self.trusted_terms, self._sealed
        changed = candidate.changed_from(self._sealed_snapshot)
        guarded = guarded_paths(terms, candidate, changed)
        touched = {path for path in changed if is_guarded(path, guarded)}
        # A copy equal to the trusted one is no change, be it today's or the one that the candidate grew from.
        inherited = self._later_trusted_commit if touched else None
        known = (terms.tree, *([self.repository.tree(inherited)] if inherited else ()))
        edited = sorted(
            path
            for path in touched
            if all(candidate.entries.get(path) != tree.entries.get(path) for tree in known)
            and (path in terms.tree or not terms.draft)  # A draft brings its own new files.
        )
        self.spec = SuiteSpec.of(terms.contract, self.root, guarded)
        self.trusted_findings = trusted_findings(terms, candidate, edited)
        if self.options.papers and (signed := self.papers.approval) and (edited or not self.options.approved):
            self.options = replace(self.options, approved=signed[0], approved_by=signed[1])
        elif edited and terms.contract.authorities:  # Here a name on the command line is no approval.
            self.options = replace(self.options, approved=None, approved_by=None)
        if edited and self.approved:
            self.terms = with_edits(terms, candidate, edited)
            if self.options.papers and self.terms.contract is not terms.contract:
                self.terms = replace(self.terms, contract=self.papers.applied_to(self.terms.contract))
            edited = []
        counted = set(changed) - touched | set(edited)
        self.empty = not counted and not self.trusted_findings
        self.changed_paths = tuple(from_root(self.root, path) for path in sorted(counted))
        """From the project root. Approved edits to trusted files are in scope, so they are left out."""
