"""The documents that a run is handed beside its contract: amendments, a usage record and reviews."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pytest_sdd.authority.amendment import Amended, Amendment, amend, changed
from pytest_sdd.authority.review import Review, find_deliverables, weigh_review
from pytest_sdd.authority.signed import read_signed
from pytest_sdd.authority.trust import Keyring
from pytest_sdd.authority.usage import read_usage, reckon
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import USAGE_CHECK, USAGE_VERIFIER, Check, Contract
from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence import model, package
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import Terms, validate_paths

Observed = tuple[dict[str, Any], tuple[str, ...]]
"""A verifier's observations, and the lines that explain them."""


def read_amendments(terms: Terms, files: Sequence[Path]) -> Amended:
    documents = [read_signed(file, Amendment) for file in files]
    amended = amend(terms.contract, documents, Keyring(terms.contract.authorities))
    if amended.refusals:
        raise UsageError("\n".join(refusal.reason for refusal in amended.refusals))
    validate_paths(replace(terms, contract=amended.contract))
    return amended


class Papers:
    """Each file is read once, so that what is judged is what the evidence holds."""

    def __init__(self, options: Options, trusted: Terms) -> None:
        self._keyring = Keyring(trusted.contract.authorities)
        self.amended = read_amendments(trusted, options.amendment)
        self._usage = read_usage(options.usage, self.amended.contract.task) if options.usage else None
        self._reviews = [read_signed(file, Review) for file in options.review]

    @property
    def approval(self) -> tuple[str, str] | None:
        """The digest of edits that the latest approving amendment accepts, and who signed it."""
        approvals = ((step.document.value.change.approve, ", ".join(step.signers)) for step in self.amended.steps[::-1])
        return next(((digest, signers) for digest, signers in approvals if digest), None)

    def applied_to(self, contract: Contract) -> Contract:
        """Make the amendments' changes to the contract that an approved edit brings."""
        for step in self.amended.steps:
            contract = changed(contract, step.document.value.change, step.document.value.to)
        return contract

    def with_usage_check(self, contract: Contract) -> Contract:
        listed = any(check.uses(USAGE_VERIFIER) and check.required for check in contract.acceptance)
        if listed or not (self._usage or self.amended.effects):
            return contract
        return replace(contract, acceptance=(*contract.acceptance, contract.implied(USAGE_CHECK)))

    def observe_usage(self, contract: Contract) -> Observed:
        if self._usage is None:
            why = "An amendment lists effects to account for, and there" if self.amended.effects else "There"
            raise NotRun(f"{why} is no usage record.", "Pass the harness's with --sdd-usage.")
        reckoning = reckon(self._usage, contract.task, self.amended.effects)
        if reckoning.unmeasured and not reckoning.breaches:
            raise NotRun(f"The budget limits {reckoning.unmeasured[0]}, which the usage record lacks.", "Record it.")
        observations = {
            "within_budget": not reckoning.over_budget,
            "nothing_forbidden": not reckoning.forbidden,
            "effects_accounted_for": not reckoning.unaccounted,
        }
        return observations, reckoning.breaches

    def observe_review(self, contract: Contract, check: Check, candidate: Tree, root: str) -> Observed:
        hashes, absent = find_deliverables(check, candidate, root)
        given = [each for each in self._reviews if each.value.check == check.id]
        tallies = [(each.value, weigh_review(each, contract, check, hashes, self._keyring)) for each in given]
        counted = [(review, ", ".join(tally.signers)) for review, tally in tallies if tally.signers]
        if not counted:
            reasons = " ".join(refusal.reason for _, tally in tallies for refusal in tally.refusals)
            raise NotRun(reasons or "There is no review. Draft one with `sdd review`, and pass it with --sdd-review.")
        objections = (
            *(f"{pattern}: the candidate has no such deliverable" for pattern in absent),
            *(f"{names} rejected it: {review.summary}" for review, names in counted if review.decision == "rejected"),
        )
        reviewers = ", ".join(names for _, names in counted)
        return {"reviewed": not objections, "reviewed_by": reviewers, "conclusions": "unverified"}, objections

    def files(self) -> dict[str, bytes]:
        """Give the copies for the evidence package, from which the release gate checks the signatures again."""
        documents: dict[str, object] = {package.USAGE: self._usage} if self._usage else {}
        for folder, signed in (
            (package.AMENDMENTS, [step.document.content for step in self.amended.steps]),
            (package.REVIEWS, [review.content for review in self._reviews]),
        ):
            documents |= {f"{folder}/{position:02}.json": content for position, content in enumerate(signed, 1)}
        return {name: encode(document) for name, document in documents.items()}

    def recorded_in(self, evidence: model.Evidence) -> model.Evidence:
        amendments = tuple(
            model.AmendmentRecord(
                amendment=step.document.value.amendment,
                digest=step.document.digest,
                from_version=step.document.value.from_version,
                from_digest=step.document.value.from_digest,
                signed_by=step.signers,
            )
            for step in self.amended.steps
        )
        evidence = replace(evidence, lineage=replace(evidence.lineage, amendments=amendments))
        if (usage := self._usage) is None:
            return evidence
        totals = model.UsageRecord(
            not_measured=("model_usd",) * (usage.model_usd is None),
            wall_seconds=usage.wall_seconds,
            actions=len(usage.actions),
            retries=sum(action.retries for action in usage.actions),
            model_usd=usage.model_usd,
        )
        earlier = (
            msgspec.to_builtins(effect) | {"reconciled": usage.reconciled.get(effect.effect_id)}
            for effect in self.amended.effects
        )
        effects = (*earlier, *map(msgspec.to_builtins, usage.effects))
        return replace(evidence, attempt=replace(evidence.attempt, usage=totals), effects=effects)
