"""What the caller asked for."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from pytest_sdd.errors import UsageError
from pytest_sdd.flags import given_flags

_SHARD = re.compile(r"([1-9][0-9]{0,3})/([1-9][0-9]{0,3})")


class Options(Struct, frozen=True, kw_only=True):
    contract: Path
    candidate: str | None = None
    trusted: str | None = None
    verifiers: Path | None = None
    evidence: Path | None = None
    python: Path | None = None
    public: bool = False
    failed: bool = False
    reveal: bool = False
    isolation: str | None = None
    postgres: str | None = None
    approved: str | None = None
    approved_by: str | None = None
    amendment: tuple[Path, ...] = ()
    usage: Path | None = None
    review: tuple[Path, ...] = ()
    shard: str | None = None
    junit: Path | None = None
    """Where pytest writes its report. Like the evidence, that is no part of a working tree's change."""

    def __post_init__(self) -> None:
        if bool(self.approved) != bool(self.approved_by):
            raise UsageError("An approval needs a digest and a name.", "Pass --sdd-approved with --sdd-approved-by.")
        if self.failed and not self.public:
            raise UsageError("--sdd-failed leaves out tests, so it cannot give a verdict.", "Add --sdd-public.")
        if self.public and (self.candidate or self.shard):
            raise UsageError("--sdd-public runs the whole working tree.", "Drop --sdd-candidate and --sdd-shard.")
        if self.shard and not (self.share and self.share[0] <= self.share[1]):
            raise UsageError(f"`{self.shard}` is not a shard.", "Write K/N with K from 1 to N, such as 2/4.")
        if self.verifiers and not self.verifiers.is_dir():
            raise UsageError(f"The verifiers folder {self.verifiers} does not exist.", "Correct --sdd-verifiers.")
        if self.postgres not in (None, "local", "container") and not re.match(r"postgres\S*://", self.postgres or ""):
            raise UsageError("--sdd-postgres names no source.", "Give local, container or a postgresql:// URL.")

    @property
    def papers(self) -> tuple[Path, ...]:
        """The documents that the run is handed beside its contract."""
        return (*self.amendment, *self.review, *filter(None, [self.usage]))

    @property
    def share(self) -> tuple[int, int] | None:
        found = _SHARD.fullmatch(self.shard or "")
        return (int(found[1]), int(found[2])) if found else None

    @classmethod
    def of(cls, arguments: Namespace) -> Self:
        given = given_flags(arguments)
        # An unset variable in a script must not quietly turn into the default candidate or trusted ref.
        for name in ("contract", "candidate", "trusted", "verifiers", "python", "usage"):
            if given.get(name) == "":
                raise UsageError(f"--sdd-{name} is empty.", "Give it a value.")
        values = {name: value for name, value in given.items() if value}
        return msgspec.convert(values, cls, dec_hook=lambda kind, text: kind(text).expanduser())
