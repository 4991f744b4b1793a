"""The quality of specifications, as rates over a window. Patch-only and committing tasks are counted apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.contract.model import Contract
from pytest_sdd.release.archive import Archive, Run
from pytest_sdd.release.records import State, Waiver
from pytest_sdd.results import Status

GROUPS = {False: "patch-only", True: "committing"}


class Window(Struct, frozen=True):
    since: datetime | None
    until: datetime

    def __contains__(self, moment: datetime) -> bool:
        return (self.since is None or self.since <= moment) and moment < self.until

    def __str__(self) -> str:
        ends = (f"{end:%Y-%m-%d %H:%M}" if end else "the start" for end in (self.since, self.until))
        return " to ".join(ends) + " UTC"


class Metric(Struct, frozen=True, kw_only=True):
    name: str
    group: str
    window: Window
    numerator: int
    denominator: int
    rate: float | None
    counts: str
    """What the denominator counts."""


def measure(archive: Archive, window: Window) -> list[Metric]:
    history: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(archive.runs.values(), key=lambda run: (run.started_at, run.package_id)):
        if run.started_at < window.until:
            history[run.task_id].append(run)
    metrics = []
    for commits, group in GROUPS.items():
        tasks = {task: runs for task, runs in history.items() if archive.contracts[runs[-1].digest].commits == commits}
        for name, numerator, denominator, counts in _figures(archive, tasks, window, commits=commits):
            rate = numerator / denominator if denominator else None
            metrics.append(
                Metric(
                    name=name,
                    group=group,
                    window=window,
                    numerator=numerator,
                    denominator=denominator,
                    rate=rate,
                    counts=counts,
                )
            )
    return metrics


def _figures(
    archive: Archive, history: Mapping[str, list[Run]], window: Window, *, commits: bool
) -> Iterator[tuple[str, int, int, str]]:
    tasks = {task: within for task, runs in history.items() if (within := [r for r in runs if r.started_at in window])}
    # A new or revoked key changes a contract's digest, but nothing that the task must do.
    terms = {digest: repr(replace(contract, authorities={})) for digest, contract in archive.contracts.items()}
    revised = [_revisions(runs, terms) for runs in tasks.values()]
    yield "material_amendments", sum(material for material, _ in revised), len(tasks), "tasks"
    yield "unregistered_amendments", sum(unregistered for _, unregistered in revised), len(tasks), "tasks"

    statuses = [status for runs in tasks.values() for run in runs for status in run.statuses.values()]
    yield "checks_not_run", statuses.count(Status.NOT_RUN), len(statuses), "check results"

    completed = _completions(archive, tasks, window, commits=commits)
    yield "completed_tasks", len(completed), len(tasks), "tasks"
    with_gaps = {
        gap.task_id for gap in archive.gaps if completed.get(gap.task_id, window.until) <= gap.found_at < window.until
    }
    yield "invariant_gaps", len(with_gaps), len(completed), "completed tasks"

    signed = {replace(each, signatures=()) for each in archive.waivers if each.signatures}
    waivers = [each for each in signed if each.task_id in history and each.created_at in window]
    last_pass = {
        (task, check): run.started_at
        for task in {waiver.task_id for waiver in waivers}
        for run in history[task]
        for check, status in run.statuses.items()
        if status is Status.PASS
    }
    overdue = sum(_is_overdue(each, last_pass.get((each.task_id, each.check)), window) for each in waivers)
    yield "overdue_waivers", overdue, len(waivers), "signed waivers"

    fields = [each for runs in tasks.values() for each in _coverage(archive.contracts[runs[-1].digest], runs[-1])]
    yield "field_coverage", sum(fields), len(fields), "contract fields"


def _revisions(runs: Sequence[Run], terms: Mapping[str, str]) -> tuple[bool, bool]:
    """Whether the task's terms changed, and whether they did so under an old label."""
    trusted = (run.amended_from or (run.label, run.digest) for run in runs)
    versions = {(label, terms.get(digest, digest)) for label, digest in trusted}
    return len(versions) > 1 or any(run.amended_from for run in runs), len(versions) > len(dict(versions))


def _completions(
    archive: Archive, tasks: Mapping[str, list[Run]], window: Window, *, commits: bool
) -> dict[str, datetime]:
    if commits:
        steps = ((each.task_id, step) for each in archive.confirmations for step in each.history)
        ends = [(step.at, task) for task, step in steps if step.state is State.COMPLETED and task in tasks]
    else:
        ends = [(run.started_at, task) for task, runs in tasks.items() for run in runs if run.passed]
    return {task: at for at, task in sorted(ends, reverse=True) if at < window.until}


def _is_overdue(waiver: Waiver, last_pass: datetime | None, window: Window) -> bool:
    remedied = last_pass is not None and last_pass > waiver.created_at
    return waiver.expires_at <= window.until and not remedied


def _coverage(contract: Contract, run: Run) -> list[bool]:
    """For each field that evidence could bear on, whether some of this run's does."""
    ran = [check for check in contract.acceptance if run.statuses.get(check.id, Status.NOT_RUN) is not Status.NOT_RUN]
    covered = {name for check in ran for name in check.evidence_for}
    limits = (name.replace("minutes", "seconds") for name in msgspec.to_builtins(contract.task.budget))
    return [
        any(check.guards_scope for check in ran),
        *(name in covered for name in contract.specification.invariant),
        *(name in covered or "forbidden_actions" not in run.not_measured for name in contract.task.forbidden_actions),
        *(name not in run.not_measured for name in limits),
    ]
