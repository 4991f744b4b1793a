"""The suite guard's findings as lines of text."""

from collections.abc import Sequence

from pytest_sdd.results import Finding

_LINES_SHOWN = 6
_TESTS_SHOWN = 5


def headline(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{' '.join(filter(None, (place, finding.subject)))}: {finding.cause}"


def finding_lines(finding: Finding) -> list[str]:
    """Give what stands under a finding's headline."""
    lines = [*_excerpt("-", finding.old), *_excerpt("+", finding.new)]
    if tests := finding.tests:
        more = f" and {len(tests) - _TESTS_SHOWN:,} more" if len(tests) > _TESTS_SHOWN else ""
        lines.append(f"tests: {', '.join(tests[:_TESTS_SHOWN])}{more}")
    return [*lines, finding.next_step] if finding.next_step else lines


def describe_findings(findings: Sequence[Finding], digest: str | None) -> list[str]:
    lines = []
    for finding in findings:
        lines += [headline(finding), *(f"  {line}" for line in finding_lines(finding))]
    if digest and any(finding.origin != "witness" for finding in findings):
        lines.append(f"If these changes are meant, ask a maintainer to approve {digest}.")
    return lines


def _excerpt(sign: str, text: str) -> list[str]:
    lines = [f"{sign} {line}" for line in text.splitlines()]
    return [*lines[:_LINES_SHOWN], f"{sign} ..."] if len(lines) > _LINES_SHOWN else lines
