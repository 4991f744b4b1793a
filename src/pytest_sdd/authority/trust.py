"""Whose signatures count. Every decision about a key is made here, with no I/O."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pytest_sdd.authority.signed import Mark, Signed
from pytest_sdd.authority.ssh import bare_key, fingerprint
from pytest_sdd.contract.model import Authorities


class Refusal(Struct, frozen=True):
    code: str
    """Stable, for programs."""
    reason: str
    """The object, the cause and the next step, for people."""


class Tally(Struct, frozen=True):
    signers: tuple[str, ...]
    refusals: tuple[Refusal, ...]
    """Empty as soon as one signature counts."""


class Keyring(Struct, frozen=True):
    current: Authorities
    """As the trusted ref lists them now."""
    former: Authorities = {}
    """As it listed them earlier. They give no authority, and only tell a revoked key from a stranger's."""

    def tally(self, document: Signed[Any], role: str | None, author: str | None = None) -> Tally:
        """Count the signatures of this role or, for None, of any role."""
        wanted = f"`{role}`" if role else "one of the contract's `authorities`"
        if not (self.current.get(role) if role else any(self.current.values())):
            cause = f"{document.name} needs a signature of {wanted}, for which the trusted contract lists no key."
            faults = [Refusal("no_such_role", f"{cause} Add one under `authorities`.")]
        elif not document.marks:
            faults = [Refusal("unsigned", f"{document.name} is not signed. Ask {wanted} to run `sdd sign` on it.")]
        else:
            faults = []
        signers: list[str] = []
        for mark in document.marks:
            if fault := self._fault(mark, role, author):
                faults.append(Refusal(fault[0], f"{document.name} {fault[1]}. It needs a signature of {wanted}."))
            else:
                signers.append(next(name for held, name in _holders(self.current, mark.key) if role in (held, None)))
        return Tally(tuple(dict.fromkeys(signers)), () if signers else tuple(dict.fromkeys(faults)))

    def _fault(self, mark: Mark, role: str | None, author: str | None) -> tuple[str, str] | None:
        holders, earlier = list(_holders(self.current, mark.key)), list(_holders(self.former, mark.key))
        if not (holders or earlier):
            return "stranger", f"is signed by the key {fingerprint(mark.key)}, which was revoked or never listed"
        name = (holders or earlier)[0][1]
        if not mark.valid and mark.made_for_another:
            return "moved_signature", f"has a signature that {name} made for another document, {mark.made_for_another}"
        if not mark.valid:
            return "edited", f"was edited after {name} signed it"
        if not any(role in (held, None) for held, _ in holders):
            if any(role in (held, None) for held, _ in earlier) or not holders:
                return "revoked_key", f"is signed by a key of {name} that has been revoked"
            return "wrong_role", f"is signed by {name}, whose role is `{holders[0][0]}`"
        # A key that stands under two names is still one person's.
        if author and _plain(author) in {_plain(holder) for _, holder in holders}:
            return "self_signed", f"is signed by its own author, {author}, which does not count"
        return None


def _holders(authorities: Authorities, key: str) -> Iterator[tuple[str, str]]:
    for role, members in authorities.items():
        yield from ((role, name) for name, line in members.items() if bare_key(line) == key)


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
