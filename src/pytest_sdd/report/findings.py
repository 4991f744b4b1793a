"""The suite guard's findings as lines of text."""

import re
from collections.abc import Sequence

from pytest_sdd.results import Finding

_LINES_SHOWN = 6
_TESTS_SHOWN = 5
_OFFER = re.compile(r", or ask a maintainer to approve [^.]*")


def headline(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{' '.join(filter(None, (place, finding.subject)))}: {finding.cause}"


def describe_findings(findings: Sequence[Finding], digest: str | None) -> list[str]:
    """Offer approval once: in the next step of a lone finding, or after several, since one digest covers them all."""
    approvable = bool(digest) and any(finding.origin != "witness" for finding in findings)
    in_place = len(findings) == 1 and bool(_OFFER.search(findings[0].next_step))
    offer = f", or ask a maintainer to approve {digest}" if in_place else ""
    lines = []
    for finding in findings:
        next_step = _OFFER.sub(lambda _: offer, finding.next_step) if approvable else finding.next_step
        lines += [headline(finding), *(f"  {line}" for line in (*_details(finding), next_step) if line)]
    if approvable and not in_place:
        lines.append(f"If these changes are meant, ask a maintainer to approve {digest}.")
    return lines


def _details(finding: Finding) -> list[str]:
    lines = [*_excerpt("-", finding.old), *_excerpt("+", finding.new)]
    if tests := finding.tests:
        more = f" and {len(tests) - _TESTS_SHOWN:,} more" if len(tests) > _TESTS_SHOWN else ""
        lines.append(f"tests: {', '.join(tests[:_TESTS_SHOWN])}{more}")
    return lines


def _excerpt(sign: str, text: str) -> list[str]:
    lines = [f"{sign} {line}" for line in text.splitlines()]
    return [*lines[:_LINES_SHOWN], f"{sign} ..."] if len(lines) > _LINES_SHOWN else lines
