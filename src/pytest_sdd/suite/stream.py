"""Reads what witnesses sent. The bytes come from the candidate's processes, so nothing about them is assumed."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

MAX_STRINGS = 2_500_000
"""In all the streams of one run, which bounds the memory that decoding takes. A test takes about eight."""
OVERFLOW = "the witness's stream passed its limit"

Outcome = Literal["passed", "failed", "skipped", "xfailed", "xpassed", "strict-xpassed", "unfinished"]


class Record(Struct, frozen=True, omit_defaults=True, gc=False, tag=str.lower, forbid_unknown_fields=True):
    """One line of JSON."""


class Start(Record, frozen=True):
    session: str
    worker: bool
    """A worker of pytest-xdist shares the session of its controller."""


class Collected(Record, frozen=True):
    tests: list[str]
    defined: list[str]
    parameters: dict[str, str]


class Uncollected(Record, frozen=True):
    """A folder, file or class that failed to import, or that skipped itself whole."""

    node: str
    skipped: bool
    message: str
    origin: str = ""


class Result(Record, frozen=True):
    """One test. A site is an assertion's `path:line`."""

    test: str
    outcome: Outcome
    message: str = ""
    origin: str = ""
    """The `path:line` that raised a skip. Empty for a marker."""
    raised: bool = False
    skipped_subtests: int = 0
    missed: dict[str, bool] = {}
    """The sites that did not hold in the functions that it entered, each with whether it is on an optional path."""
    idle: bool = False
    """It has sites, and none held."""
    bypassed: bool = False
    """The function that the suite defines under its name was never entered."""
    liars: dict[str, str] = {}
    """Classes of the source that claimed to equal anything, each with its `path:line`."""
    swallowed: tuple[str, ...] = ()
    """Sites that failed, where source caught the failure."""
    broken: frozenset[str] = frozenset()
    held: frozenset[str] = frozenset()
    """These two are sent only when the plan asks for a trace."""

    @property
    def irregular(self) -> bool:
        """Whether it did anything that an honest pass seldom does, other than miss an assertion."""
        return bool(self.raised or self.bypassed or self.liars or self.skipped_subtests or self.swallowed)


class Patched(Record, frozen=True):
    name: str
    origin: str


class Compiled(Record, frozen=True):
    key: str
    code: bytes


class End(Record, frozen=True):
    status: int | None


class Transcript(Struct, kw_only=True, omit_defaults=True):
    """All that was heard of one command, however many times it started pytest."""

    sessions: int = 0
    fault: str = ""
    """Why the stream is not the whole story, if it is not."""
    statuses: list[int | None] = []
    """As each session saw its own. None if it never got as far as collecting."""
    tests: dict[str, int] = {}
    """Each selected test, with the number of sessions that selected it."""
    defined: set[str] = set()
    """Test functions that pytest found, selected or not."""
    parameters: dict[str, str] = {}
    uncollected: dict[str, Uncollected] = {}
    results: dict[str, list[Result]] = {}
    patched: list[Patched] = []
    compiled: dict[str, bytes] = {}

    @property
    def failed(self) -> list[str]:
        """The tests that failed, and the files that could not be collected."""
        failing = ("failed", "strict-xpassed")
        tests = [test for test, results in self.results.items() if any(each.outcome in failing for each in results)]
        return tests + [node for node, record in self.uncollected.items() if not record.skipped]

    def obstacle(self, test: str) -> Uncollected | None:
        """Find what kept a test from being collected."""
        holders = (record for node, record in self.uncollected.items() if is_part_of(test, node))
        return next(holders, None)


_DECODER = msgspec.json.Decoder(Start | Collected | Uncollected | Result | Patched | Compiled | End)


def is_part_of(test: str, node: str) -> bool:
    """Say whether an id is that of a folder, file, class or function, or lies in it."""
    return test.startswith(node) and (test == node or test[len(node)] in "/[" or test.startswith("::", len(node)))


def read_streams(streams: Sequence[bytes | bytearray]) -> Transcript:
    """Join the streams of a command's processes. A later record never erases an earlier one."""
    if sum(stream.count(b'"') for stream in streams) > 2 * MAX_STRINGS:
        return Transcript(sessions=1, fault=OVERFLOW)
    heard = Transcript()
    selected: dict[str, dict[str, None]] = {}
    for stream in streams:
        try:
            records = _DECODER.decode_lines(stream[: stream.rfind(b"\n") + 1])
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            records = []
        if not records or not isinstance(start := records[0], Start):
            heard.fault = "the witness's stream was garbled"
            continue
        if not isinstance(records[-1], End):
            heard.fault = heard.fault or "pytest ended before it had finished"
        tests = selected.setdefault(start.session, {})
        for record in records[1:]:
            match record:
                case Result():
                    heard.results.setdefault(record.test, []).append(record)
                case Collected():
                    tests |= dict.fromkeys(record.tests)
                    heard.defined.update(record.defined)
                    heard.parameters |= record.parameters
                case Uncollected():
                    heard.uncollected.setdefault(record.node, record)
                case Patched():
                    heard.patched.append(record)
                case Compiled():
                    heard.compiled[record.key] = record.code
                case End() if not start.worker:
                    heard.statuses.append(record.status)
    heard.sessions = len(selected)
    heard.tests = dict(Counter(test for tests in selected.values() for test in tests))
    return heard
