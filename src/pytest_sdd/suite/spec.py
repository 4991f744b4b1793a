"""What the contract says about the suite."""

from msgspec import Struct

from pytest_sdd.contract.model import Contract


class SuiteSpec(Struct, frozen=True, kw_only=True):
    root: str = ""
    """The project root, from the top of the repository. Commands start there."""
    commands: tuple[str, ...] = ("pytest",)
    frozen: tuple[str, ...] = ()
    """The patterns of `suite.frozen`, relative to the root."""
    trusted: tuple[str, ...] = ()
    """Files and folders that are read from the trusted ref. They are judged apart, and are not suite files."""
    collected: frozenset[str] = frozenset()
    """Files from which a real pytest collected tests on the snapshot, where that is known."""

    @classmethod
    def of(cls, contract: Contract, root: str, trusted: tuple[str, ...]) -> SuiteSpec:
        commands = (*(check.command for check in contract.commands), contract.suite.prepare)
        return cls(root=root, commands=tuple(filter(None, commands)), frozen=contract.suite.frozen, trusted=trusted)
