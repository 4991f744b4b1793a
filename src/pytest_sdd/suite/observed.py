"""What is known of one witnessed run."""

import re

from msgspec import Struct

from pytest_sdd.candidate.launch import Exit
from pytest_sdd.suite.stream import Transcript

_SUMMARY = re.compile(r" (passed|failed|skipped|deselected)\b.{0,200} in [0-9]+\.[0-9][0-9]s")


class Observed(Struct, frozen=True, kw_only=True):
    exit: Exit
    heard: Transcript
    shard: tuple[int, int] | None = None
    only: tuple[str, ...] | None = None
    unprepared: str = ""
    """Why the copy could not be prepared, so that the command never started."""

    @property
    def succeeded(self) -> bool:
        return self.exit.returncode == 0 and not self.exit.timed_out

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(self.heard.failed)

    @property
    def lost_witness(self) -> bool:
        """Whether a pytest could not import the witness, because the command replaced or ignored PYTHONPATH."""
        return "No module named 'sdd_witness'" in self.exit.output

    @property
    def unheard(self) -> bool:
        """Whether the output holds pytest's summary, though no witness spoke."""
        return not self.heard.sessions and _SUMMARY.search(self.exit.output) is not None

    @property
    def all_passed(self) -> bool:
        """Whether tests ran, each passed without dodging all its assertions, and nothing was tampered with."""
        heard = self.heard
        if not self.succeeded or heard.fault or heard.patched or heard.uncollected or self.exit.disturbed:
            return False
        reported = all(len(heard.results.get(test, ())) >= times for test, times in heard.tests.items())
        return (
            bool(heard.tests)
            and reported
            and all(
                result.outcome == "passed" and not result.irregular and (not result.idle or all(result.missed.values()))
                for results in heard.results.values()
                for result in results
            )
        )
