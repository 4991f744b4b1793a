"""A person's review of an exploratory task's deliverables. It vouches for their delivery, never for their truth."""

from collections.abc import Mapping
from typing import Literal

from pytest_sdd.authority.signed import Closed, Moment, Signature, Signed
from pytest_sdd.authority.trust import Keyring, Refusal, Tally
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check, Contract, Text
from pytest_sdd.contract.patterns import Patterns, from_root
from pytest_sdd.digest import digest_bytes, digest_document

_AGAIN = "Draft it again with `sdd review`."


class Review(Closed, frozen=True, kw_only=True):
    """A reviewer's decision on exactly these files."""

    schema_version: Literal["review/v1"]
    task_id: Text
    contract_version: Text
    contract_digest: Text
    check: Text
    deliverables: dict[str, str]
    """Each file's hash, by its path from the project root."""
    decision: Literal["accepted", "rejected"]
    summary: Text
    conclusions: Literal["unverified"]
    author: Text
    """Who wrote the deliverables."""
    created_at: Moment
    signatures: tuple[Signature, ...] = ()


def reviewing_role(contract: Contract, check: Check) -> str:
    return str(check.arguments.get("role", contract.specification.owner))


def find_deliverables(check: Check, candidate: Tree, root: str) -> tuple[dict[str, str], list[str]]:
    """Give the hashes of the files that the check names, and the patterns that name no file."""
    hashes: dict[str, str] = {}
    absent = []
    for pattern in check.arguments["deliverables"]:
        wanted = Patterns([pattern])
        paths = [path for path in candidate.entries if wanted.matches(from_root(root, path))]
        hashes |= {from_root(root, path): digest_bytes(candidate.read(path)) for path in paths}
        absent += [pattern] * (not paths)
    return hashes, absent


def weigh_review(
    document: Signed[Review], contract: Contract, check: Check, deliverables: Mapping[str, str], keyring: Keyring
) -> Tally:
    review = document.value
    tally = keyring.tally(document, reviewing_role(contract, check), review.author)
    if review.contract_digest != digest_document(contract):
        cause = f"{document.name} is for {review.task_id} {review.contract_version}, not for this contract's version."
    elif differing := sorted({path for path, _ in review.deliverables.items() ^ deliverables.items()}):
        cause = f"{document.name} is not a review of these files: {', '.join(differing[:5])} changed since."
    else:
        return tally
    return Tally((), (*tally.refusals, Refusal("stale", f"{cause} {_AGAIN}")))
