"""What one command does on the snapshot: its manifest, and baselines. Both are cached."""

import marshal
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd import cache
from pytest_sdd.candidate.launch import Exit
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check
from pytest_sdd.errors import NotRun
from pytest_sdd.suite.doubts import Doubt, Kind, by_function
from pytest_sdd.suite.excuses import INEXCUSABLE, Baseline
from pytest_sdd.suite.observe import NO_CODE, Plan
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.once import Once
from pytest_sdd.suite.outcome import not_started
from pytest_sdd.suite.runs import Runs
from pytest_sdd.suite.sdd_witness.plan import function_of
from pytest_sdd.suite.stream import Transcript

_SURVEY = Plan(survey=True, persevere=True)


class Manifest(Struct, frozen=True, kw_only=True):
    heard: Transcript
    volatile: frozenset[str] = frozenset()
    """Functions whose ids differed between two collections of the same tree, as ids that hold the time do."""


class Reference:
    """`tree` is the snapshot, with the approved suite laid over it if there is one."""

    def __init__(self, tree: Tree, check: Check, runs: Runs, shard: tuple[int, int] | None) -> None:
        self.tree = tree
        self._check = check
        self._runs = runs
        self._whole = Plan(shard=shard, persevere=True, trace=True)
        self._once = Once()

    def code(self) -> bytes:
        """Give the suite as the survey compiled it, if that is at hand. Only the tree's own code had a part in it."""
        return cache.load("code", self._key(_SURVEY)) or NO_CODE

    @property
    def known_manifest(self) -> Manifest | None:
        manifest: Manifest | None = self._once.peek("second") or self._once.peek("first")
        return manifest

    def manifest(self) -> Manifest:
        def first() -> Manifest:
            stored = cache.load("manifests", self._key(_SURVEY))
            return msgspec.msgpack.decode(stored, type=Manifest) if stored else self._survey(None)

        return self.known_manifest or self._once("first", first)

    def collect_again(self) -> None:
        """Find out which ids change from one collection to the next."""
        self._once("second", lambda: self._survey(self.manifest()))

    def _survey(self, earlier: Manifest | None) -> Manifest:
        observed = self._runs.witness(self.tree, self._check, _SURVEY)
        heard = observed.heard
        if missing := not_started(observed):
            heard.compiled.clear()
            return Manifest(heard=replace(heard, fault=missing))
        if heard.sessions and (heard.fault or observed.exit.timed_out):
            raise NotRun(
                f"The tests of {self._check.id} could not be collected on the snapshot: {heard.fault or 'timed out'}.",
                "Run the command on the snapshot to see why.",
            )
        volatile = set(earlier.volatile if earlier else ())
        if earlier:
            before, after = by_function(earlier.heard.tests), by_function(heard.tests)
            volatile |= {name for name in before.keys() & after.keys() if set(before[name]) != set(after[name])}
        manifest = Manifest(heard=replace(heard, compiled={}, defined=set()), volatile=frozenset(volatile))
        # What failed to import may be the machine's passing fault, so only a clean survey is kept.
        if not heard.failed and None not in heard.statuses and (observed.succeeded or heard.sessions):
            cache.store("code", self._key(_SURVEY), marshal.dumps(heard.compiled, 2))
            cache.store("manifests", self._key(_SURVEY), msgspec.msgpack.encode(manifest))
        return manifest

    def unexcused(self, doubts: list[Doubt]) -> list[Doubt]:
        """Give the doubts that the snapshot does not share."""
        survey = Baseline(Observed(exit=Exit(returncode=0), heard=self.manifest().heard))
        open_doubts = [doubt for doubt in doubts if doubt.kind not in INEXCUSABLE]
        open_doubts = [doubt for doubt in open_doubts if not (doubt.kind is Kind.PATCHED and survey.excuses(doubt))]
        baselines = self._baselines({function_of(doubt.test) for doubt in open_doubts if doubt.test})
        while open_doubts and (baseline := next(baselines, None)):
            open_doubts = [doubt for doubt in open_doubts if not baseline.excuses(doubt)]
        standing = set(open_doubts)
        return [doubt for doubt in doubts if doubt.kind in INEXCUSABLE or doubt in standing]

    def _baselines(self, functions: Iterable[str]) -> Iterator[Baseline]:
        """Give baselines, the cheapest first.

        A test may act otherwise alone than among the rest, and a stored run may have been unlucky. So the last
        word is always that of a whole run made now.
        """
        few = replace(self._whole, shard=None, only=tuple(sorted(functions)))
        stored = False
        for plan in (few, self._whole):
            if data := cache.load("baselines", self._key(plan)):
                stored = True
                yield Baseline(msgspec.msgpack.decode(data, type=Observed))
        if few.only and not stored:
            yield Baseline(self.run(few))
        yield Baseline(self.run(self._whole))

    def run(self, plan: Plan | None = None) -> Observed:
        """Run the suite, or a part of it, on this tree."""
        chosen = plan or self._whole

        def run() -> Observed:
            observed = self._runs.witness(self.tree, self._check, chosen, self.code())
            if observed.heard.sessions and not observed.heard.fault:
                bare = replace(observed, exit=Exit(returncode=0, disturbed=observed.exit.disturbed))
                cache.store("baselines", self._key(chosen), msgspec.msgpack.encode(bare))
            return observed

        return self._once(chosen, run)

    def _key(self, plan: Plan) -> str:
        return self._runs.key(self.tree, self._check, plan)
