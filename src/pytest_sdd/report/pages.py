"""HTML pages. Each is one file with no script, and asks nothing of the network."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2
from msgspec import Struct

from pytest_sdd.contract.model import TABLE_HASH_VERIFIER, Contract
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.coverage import promises_of
from pytest_sdd.report.differences import side_by_side, table_differences
from pytest_sdd.report.disclosure import disclosed
from pytest_sdd.report.findings import describe_findings
from pytest_sdd.report.matrix import Row, columns_of, differing_cells, number_of_cells
from pytest_sdd.report.problems import digest_to_approve, paths_out_of_scope, problems_of
from pytest_sdd.report.text import count, printable_lines
from pytest_sdd.results import CheckResult, Status

_WORST_FIRST = (Status.FAIL, Status.NOT_RUN, Status.PASS)


class MetricRow(Struct, frozen=True, kw_only=True):
    """One rate for one group. Rows of the same name share a chart."""

    name: str
    group: str
    numerator: float
    denominator: float
    window: str

    @property
    def rate(self) -> float | None:
        return self.numerator / self.denominator if self.denominator else None


def render_evidence(evidence: Evidence, contract: Contract, logs: Mapping[str, str]) -> str:
    evidence = disclosed(evidence)
    checks = evidence.verification.checks
    return _render(
        "evidence.html",
        evidence=evidence,
        contract=contract,
        logs=logs,
        checks=sorted(checks, key=lambda check: (_WORST_FIRST.index(check.status), not check.required)),
        anchors={check.id: f"check-{position}" for position, check in enumerate(checks, 1)},
        terms={check.id: check for check in contract.acceptance},
        table_checks={check.id for check in contract.acceptance if check.uses(TABLE_HASH_VERIFIER)},
        problems=problems_of(evidence, logs),
        promises=promises_of(contract, checks),
        refused={path for check in checks for path in paths_out_of_scope(check, evidence)},
        duration=max(evidence.attempt.seconds, 0.001, *(check.started + check.seconds for check in checks)),
        started=datetime.fromisoformat(evidence.attempt.started_at).strftime("%Y-%m-%d %H:%M %Z"),
    )


def render_matrix(rows: Sequence[Row]) -> str:
    differing, total = differing_cells(rows), number_of_cells(rows)
    return _render("matrix.html", rows=rows, columns=columns_of(rows), total=total, differing=differing)


def render_metrics(rows: Sequence[MetricRow]) -> str:
    charts: dict[str, list[MetricRow]] = {}
    for row in rows:
        charts.setdefault(row.name, []).append(row)
    return _render("metrics.html", charts=charts)


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        count=count,
        side_by_side=side_by_side,
        table_differences=table_differences,
        remarks_of=_remarks_of,
        digest_to_approve=digest_to_approve,
    )
    return environment


def _visible(value: object) -> object:
    """A character that reverses or hides text would let a page show other code than was judged."""
    return printable_lines(value) if type(value) is str else value


def _remarks_of(check: CheckResult) -> list[str]:
    """Give the details that do not merely repeat the findings."""
    repeated = set(describe_findings(check.findings or (), check.approval_digest))
    return [line for line in check.details if line not in repeated]
