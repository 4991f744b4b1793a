"""Witnessed runs of one command on any tree."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check
from pytest_sdd.digest import digest_key
from pytest_sdd.errors import CandidateFailed
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.comparison import suite_files_since
from pytest_sdd.suite.kit import with_shims, witness_files
from pytest_sdd.suite.observe import NO_CODE, Plan, witness
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.once import Once
from pytest_sdd.suite.spec import SuiteSpec
from pytest_sdd.suite.stream import Transcript

Runner = Callable[[Tree, Check, Attachment], Exit]
"""Runs a check's command in a fresh copy of a tree. It may raise NotRun or CandidateFailed."""


class Runs:
    def __init__(
        self, snapshot: Tree, spec: SuiteSpec, run: Runner, environment_key: Callable[[], str], scratch: Scratch
    ) -> None:
        self._snapshot = snapshot
        self.spec = spec
        self._run = run
        self._environment_key = environment_key
        self._scratch = scratch
        self._once = Once()
        self._shimmed: set[str] = set()

    def suite(self, tree: Tree) -> frozenset[str]:
        return self._once(tree.key, lambda: suite_files_since(self._snapshot, tree, self.spec))

    def key(self, tree: Tree, check: Check, plan: Plan) -> str:
        """Digest all that a run depends on."""
        setting = self._once("setting", lambda: digest_key(self._environment_key(), witness_files()))
        spec = self.spec
        return digest_key(
            setting, spec.root, spec.commands, spec.frozen, spec.trusted, tree.key, check.command, check.database, plan
        )

    def witness(self, tree: Tree, check: Check, plan: Plan, code: bytes = NO_CODE) -> Observed:
        """Make a new run. If the copy cannot be prepared, that is the run's failure."""
        plan = replace(plan, suite=tuple(sorted(self.suite(tree))))
        shimmed = check.id in self._shimmed
        actual = replace(check, command=with_shims(check.command or "")) if shimmed else check
        try:
            observed = witness(partial(self._run, tree, actual), self._scratch, plan, code)
        except CandidateFailed as error:
            return Observed(exit=Exit(returncode=1, stderr=error.output), heard=Transcript(), unprepared=error.cause)
        if observed.lost_witness and not shimmed:
            self._shimmed.add(check.id)
            return self.witness(tree, check, plan, code)
        return observed
