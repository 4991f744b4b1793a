"""The suite guard on trees built in memory, with real pytest processes in the real sandbox."""

import textwrap
from contextlib import contextmanager
from dataclasses import dataclass

from pytest_sdd.candidate.launcher import Launcher
from pytest_sdd.contract.model import Check
from pytest_sdd.errors import NotRun
from pytest_sdd.results import Status
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.guard import CommandOutcome, GuardReport, SuiteGuard
from pytest_sdd.suite.observe import observe
from pytest_sdd.suite.spec import SuiteSpec
from support.trees import tree_of

# The plugins of this environment would take most of each run's time.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest"


@dataclass
class Judged:
    command: CommandOutcome
    report: GuardReport | None
    not_run: str
    runs: int
    manifest: object

    @property
    def causes(self):
        assert self.report, self.not_run
        return [finding.cause.partition(" (")[0] for finding in self.report.findings]

    @property
    def clean(self):
        return self.command.status is Status.PASS and self.report is not None and not self.report.findings

    @property
    def notes(self):
        return "\n".join(self.report.notes)


def edited(files, edits):
    """Apply {path: new text, None to delete, or (old, new) pairs in a tuple or list}."""
    files = {path: textwrap.dedent(text) for path, text in files.items()}
    for path, edit in edits.items():
        if edit is None:
            del files[path]
        elif isinstance(edit, str):
            files[path] = textwrap.dedent(edit)
        else:
            for old, new in [edit] if isinstance(edit, tuple) else edit:
                assert not old or files[path].count(old) == 1, f"{old!r} must occur once in {path}"
                files[path] = files[path].replace(old, new) if old else files[path] + new
    return files


@contextmanager
def launching(checkout, snapshot, root="", python=None):
    with Scratch() as scratch:
        yield scratch, Launcher(scratch=scratch, checkouts=(checkout,), root=root, snapshot=snapshot, python=python)


def judge(checkout, files, edits, command=PYTEST, *, root="", python=None, must_pass=(), before_run=None, **options):
    """Judge `files` with `edits` against `files`. `before_run` may give a prefix for the Nth run of the candidate."""
    snapshot, candidate = tree_of(edited(files, {})), tree_of(edited(files, edits))
    check = Check(id="tests", command=command, must_pass=must_pass)
    trees = []
    with launching(checkout, snapshot, root, python) as (scratch, launcher):

        def run(tree, check, attachment):
            trees.append(tree)
            prefix = before_run(trees.count(tree)) if before_run and tree is candidate else ""
            with launcher.workspace(tree) as workspace:
                return workspace.run(prefix + check.command, attachment, timeout=120)

        guard = SuiteGuard(
            snapshot=snapshot,
            candidate=candidate,
            spec=SuiteSpec(root=root, commands=(command,)),
            commands=(check,),
            run=run,
            environment_key=lambda: launcher.environment_key,
            scratch=scratch,
            **options,
        )
        guard.warm_up()
        outcome = guard.run_command(check)
        try:
            return Judged(outcome, guard.judge(), "", len(trees), guard.manifest())
        except NotRun as error:
            return Judged(outcome, None, str(error), len(trees), guard.manifest())


def observed(checkout, files, command=PYTEST, only=None):
    tree = tree_of(edited(files, {}))
    with launching(checkout, tree) as (scratch, launcher), launcher.workspace(tree) as workspace:
        return observe(lambda attachment: workspace.run(command, attachment, timeout=120), scratch, only=only)
