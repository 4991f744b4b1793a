"""Measure the quality of your specifications over a folder of evidence.

Each rate comes with its window, numerator and denominator. Patch-only and committing tasks are counted apart.
Exit 1 means that a file could not be read, so the figures may be short.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pytest_sdd.cli._drafts import moment, moment_or_days, print_json, say
from pytest_sdd.errors import UsageError
from pytest_sdd.release.archive import read_archive
from pytest_sdd.release.metrics import Metric, Window, measure
from pytest_sdd.report.text import count
lazy from pytest_sdd.report.pages import MetricRow, render_metrics
lazy from pytest_sdd.report.saving import save

EXAMPLE = "sdd metrics .sdd --since 30d --html metrics.html"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="holds evidence folders, at any depth")
    add("--since", type=moment_or_days, metavar="WHEN", help="a date or time in UTC, or days before the end: 30d")
    add("--until", type=moment, metavar="WHEN", help="the window ends just before this (default: now)")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--html", type=Path, metavar="FILE", help="also write them as a page")


def run(arguments: Namespace) -> int:
    until = arguments.until or datetime.now(UTC)
    window = Window(until - arguments.since if isinstance(arguments.since, timedelta) else arguments.since, until)
    if window.since and window.since >= until:
        raise UsageError(f"The window from {window} is empty.", "Give a --since before --until.")
    archive = read_archive(arguments.folder)
    metrics = measure(archive, window)
    attempts = sum(each.started_at in window for each in archive.runs.values())
    if arguments.html:
        _write_page(arguments.html, metrics)
    if arguments.json:
        counts = {"attempts": attempts, "left_out": archive.left_out, "unreadable": archive.unreadable}
        print_json({"window": window, **counts, "metrics": metrics})
    else:
        left_out = f" Left out as public runs, drafts or shards: {archive.left_out:,}." * bool(archive.left_out)
        say([f"{count(attempts, 'attempt')} from {window}.{left_out}", *_table(metrics)])
        say([f"cannot read {line}" for line in archive.unreadable])
    return 1 if archive.unreadable else 0


def _table(metrics: Sequence[Metric]) -> list[str]:
    lines = []
    for group in dict.fromkeys(metric.group for metric in metrics):
        rows = [metric for metric in metrics if metric.group == group]
        counted = any(metric.denominator for metric in rows)
        lines.append(f"{group} tasks" if counted else f"{group} tasks: none")
        for metric in rows if counted else ():
            rate = "-" if metric.rate is None else f"{metric.rate:.1%}"
            lines.append(
                f"  {metric.name:24} {rate:>6}  {metric.numerator:,} of {metric.denominator:,} {metric.counts}"
            )
    return lines


def _write_page(file: Path, metrics: Sequence[Metric]) -> None:
    rows = [
        MetricRow(
            name=f"{each.name.replace('_', ' ').capitalize()}, of {each.counts}",
            group=each.group,
            numerator=each.numerator,
            denominator=each.denominator,
            window=str(each.window),
        )
        for each in metrics
    ]
    save(file, render_metrics(rows))
