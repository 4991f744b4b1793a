"""The suite guard: the comparison, the replay and the witness, joined into one report."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check
from pytest_sdd.errors import NotRun
from pytest_sdd.results import Finding
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.added_data import uncleared
from pytest_sdd.suite.comparison import Comparison, compare
from pytest_sdd.suite.doubts import Doubt
from pytest_sdd.suite.hearing import Hearing
from pytest_sdd.suite.observe import Plan
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.once import Once, in_background
from pytest_sdd.suite.outcome import CommandOutcome, command_outcome
from pytest_sdd.suite.reference import Reference
from pytest_sdd.suite.runs import Runner, Runs
from pytest_sdd.suite.sdd_witness.plan import file_of
from pytest_sdd.suite.spec import SuiteSpec
from pytest_sdd.suite.summary import Summary, describe_manifest

__all__ = ["CommandOutcome", "GuardReport", "Runner", "SuiteGuard"]

NO_SUITE = "No command starts pytest, so there is no suite to guard."

# Stands for edits that the comparison let pass but the replay did not, so that they too have a digest.
_REPLAY_FAILED = Finding(origin="replay", cause="", path="", fingerprint="the replay failed")
_PASS_ON = "Let PYTEST_PLUGINS, PYTHONPATH and SDD_* reach it, as with `pass_env` in tox."


class GuardReport(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] = ()
    accepted: tuple[Finding, ...] = ()
    """Findings that the approval excused."""
    notes: tuple[str, ...] = ()
    approval_digest: str | None = None
    approved: bool = False


class SuiteGuard:
    """Safe to share between threads. Each run is made once."""

    def __init__(
        self,
        *,
        snapshot: Tree,
        candidate: Tree,
        spec: SuiteSpec,
        commands: tuple[Check, ...],
        run: Runner,
        environment_key: Callable[[], str],
        scratch: Scratch,
        trusted_findings: tuple[Finding, ...] = (),
        approved: str | None = None,
        shards: Mapping[str, tuple[int, int]] | None = None,
    ) -> None:
        """`shards` gives, by a command's id, the share of its tests to run. Other commands run whole."""
        self._snapshot, self._candidate, self._commands = snapshot, candidate, commands
        self._trusted, self._approved, self._shards = trusted_findings, approved, shards or {}
        self._runs = Runs(snapshot, spec, run, environment_key, scratch)
        self._once = Once()
        self._excused: dict[str, list[Doubt]] = {}

    def run_command(self, check: Check) -> CommandOutcome:
        """Give the outcome of the candidate's own run. It waits for no manifest and no replay."""
        return command_outcome(check, self._own(check, 0), self._runs.spec.root)

    def warm_up(self) -> None:
        """Start in the background what `judge` will need."""

        def prepare(check: Check) -> None:
            hearing = self._hearing(check, approved=self._approves_suite(), blocked=False)
            if hearing.reference.manifest().heard.sessions and hearing.replay:
                hearing.replay(0)

        for check in self._commands:
            in_background(self._reference(check, self._snapshot).manifest)
            in_background(partial(prepare, check))

    def judge(self) -> GuardReport:
        """Raises NotRun if no command starts pytest or a run could not be made, unless there are findings anyway."""
        return self._once("report", self._judge)

    def manifest(self) -> object:
        """Describe what is known so far of each command's suite."""
        manifests = {check.id: self._reference(check, self._snapshot).known_manifest for check in self._commands}
        return {
            "commands": [
                describe_manifest(check, manifest, self._excused.get(check.id, []))
                for check in self._commands
                if (manifest := manifests[check.id]) and manifest.heard.sessions
            ]
        }

    def _judge(self) -> GuardReport:
        comparison = self._comparison()
        static = [*self._trusted, *comparison.findings, *self._uncleared_data()]
        if self._approved:
            summary = self._try(static, approved=True)
            lost = [finding for finding in summary.findings if finding.fingerprint]
            if lost and self._approved == self._digest(lost):
                return self._report(summary, [*static, *lost], self._approved)
            if self._approves_suite():
                return self._report(summary, static, self._digest(lost) if lost else self._approved)
        summary = self._try(static, approved=False)
        lost = [finding for finding in summary.findings if finding.fingerprint and finding.origin == "replay"]
        edited = static or any(finding.origin == "replay" and finding not in lost for finding in summary.findings)
        if self._approved:
            summary.notes.append(f"The approval of {self._approved} does not match these test changes, and is void.")
        return self._report(summary, None, self._suite_digest() if edited else self._digest(lost) if lost else None)

    def _report(self, summary: Summary, accepted: Sequence[Finding] | None, digest: str | None) -> GuardReport:
        findings = tuple(finding for finding in dict.fromkeys(summary.findings) if finding not in (accepted or ()))
        if summary.obstacle and not findings:
            raise summary.obstacle
        self._excused = summary.excused
        return GuardReport(
            findings=findings,
            accepted=tuple(accepted or ()),
            notes=tuple(dict.fromkeys(summary.notes)),
            approval_digest=digest,
            approved=accepted is not None,
        )

    def _try(self, static: list[Finding], *, approved: bool) -> Summary:
        summary = Summary([] if approved else static, self._candidate, self._replay_tree())
        started = False
        for check in self._commands:
            try:
                hearing = self._hearing(check, approved=approved, blocked=bool(static) and not approved)
                if hearing.starts_pytest or hearing.reference.manifest().heard.fault:
                    started = True
                    summary.add(check, hearing.judge_own(), hearing.judge_replay(), hearing.own(0))
                elif hearing.own(0).unheard:
                    raise NotRun(f"{check.id} ran pytest without the witness.", _PASS_ON)
            except NotRun as error:
                summary.obstacle = summary.obstacle or error
        if not started and not summary.obstacle:
            summary.obstacle = NotRun(NO_SUITE, "Add one that does.")
        return summary

    def _digest(self, extra: Sequence[Finding]) -> str | None:
        return self._comparison().digest((*self._trusted, *extra))

    def _suite_digest(self) -> str | None:
        return self._digest(()) or (self._digest([_REPLAY_FAILED]) if self._comparison().replay else None)

    def _approves_suite(self) -> bool:
        return self._approved is not None and self._approved == self._suite_digest()

    def _comparison(self) -> Comparison:
        def work() -> Comparison:
            collected: set[str] = set()
            for check in self._commands:
                try:
                    heard = self._reference(check, self._snapshot).manifest().heard
                except NotRun:
                    continue  # The hearing of this command reports it.
                collected.update(filter(self._snapshot.__contains__, map(file_of, [*heard.tests, *heard.uncollected])))
            return compare(self._snapshot, self._candidate, replace(self._runs.spec, collected=frozenset(collected)))

        return self._once("comparison", work)

    def _uncleared_data(self) -> list[Finding]:
        def survey(tree: Tree) -> dict[str, str] | None:
            parameters: dict[str, str] = {}
            for check in self._commands:
                if self._reference(check, self._snapshot).manifest().heard.sessions:
                    heard = self._runs.witness(tree, check, Plan(survey=True, persevere=True, parameters=True)).heard
                    if heard.fault or heard.failed:
                        return None
                    parameters |= heard.parameters
            return parameters

        provisional = self._comparison().provisional
        return uncleared(provisional, self._replay_tree(), self._candidate, survey) if provisional else []

    def _replay_tree(self) -> Tree:
        changes = self._comparison().replay
        return self._once("replay tree", lambda: self._candidate.overlay(changes) if changes else self._candidate)

    def _approved_tree(self) -> Tree:
        """The candidate's suite on the snapshot's source."""
        changes = {path: self._candidate.entries.get(path) for path in self._comparison().replay}
        return self._once("approved tree", lambda: self._snapshot.overlay(changes) if changes else self._snapshot)

    def _hearing(self, check: Check, *, approved: bool, blocked: bool) -> Hearing:
        replays = bool(self._comparison().replay) and not approved
        return Hearing(
            runs=self._runs,
            snapshot=self._reference(check, self._snapshot),
            reference=self._reference(check, self._approved_tree() if approved else self._snapshot),
            comparison=self._comparison(),
            candidate=self._candidate,
            shard=self._shards.get(check.id),
            own=partial(self._own, check),
            replay=partial(self._replay, check) if replays else None,
            approved=approved,
            blocked=blocked,
        )

    def _reference(self, check: Check, tree: Tree) -> Reference:
        name = ("reference", check.id, tree is self._snapshot)
        return self._once(name, lambda: Reference(tree, check, self._runs, self._shards.get(check.id)))

    def _own(self, check: Check, attempt: int) -> Observed:
        return self._once(("own", check.id, attempt), lambda: self._run(self._candidate, check, persevere=False))

    def _replay(self, check: Check, attempt: int) -> Observed:
        return self._once(("replay", check.id, attempt), lambda: self._run(self._replay_tree(), check, persevere=True))

    def _run(self, tree: Tree, check: Check, *, persevere: bool) -> Observed:
        code = self._reference(check, self._snapshot).code()
        return self._runs.witness(tree, check, Plan(shard=self._shards.get(check.id), persevere=persevere), code)
