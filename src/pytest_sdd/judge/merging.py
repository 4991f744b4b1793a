"""Joining the evidence of all shards into one verdict. No I/O happens here."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pytest_sdd.digest import digest_key
from pytest_sdd.evidence import package
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.evidence.model import SHARD_DOUBT, Evidence
from pytest_sdd.judge.sharding import is_left_to_another
from pytest_sdd.report.findings import describe_findings
from pytest_sdd.report.text import count
from pytest_sdd.results import CheckResult, Finding, Status, decide

_WORST_FIRST = (Status.FAIL, Status.NOT_RUN, Status.PASS)
_PAPERS = (f"file:{package.USAGE}", f"file:{package.REVIEWS}/")


class Package(NamedTuple):
    evidence: Evidence
    files: Mapping[str, bytes]


def merge(packages: Sequence[Package], unreadable: Sequence[str] = ()) -> Package:
    """`unreadable` says what was wrong with the folders that gave no package."""
    packages = sorted(packages, key=lambda each: _position(each.evidence))
    shards = [each.evidence for each in packages]
    first = shards[0]
    if faults := [*unreadable, *_faults(shards)]:
        reason = "The shards are not one whole run."
        checks = tuple(
            CheckResult(id=check.id, status=Status.NOT_RUN, required=check.required, reason=reason, sealed=check.sealed)
            for check in first.verification.checks
        )
        files = dict(packages[0].files)
    else:
        checks = tuple(map(_join_results, zip(*(shard.verification.checks for shard in shards), strict=True)))
        files = _join_files(packages)
    inherited = (doubt for shard in shards for doubt in shard.verification.doubts if doubt != SHARD_DOUBT)
    doubts = tuple(dict.fromkeys((*faults, *inherited)))
    parents = tuple(shard.package_id for shard in shards)
    attempt_id = f"merge-{digest_key(*parents)[:16]}"
    bound = package.bind({name: content for name, content in files.items() if name != package.PATCH})
    merged = replace(
        first,
        package_id=f"evidence-{attempt_id}",
        attempt=replace(
            first.attempt, attempt_id=attempt_id, shard=None, seconds=max(shard.attempt.seconds for shard in shards)
        ),
        inputs=(*(item for item in first.inputs if not item.uri.startswith("file:")), *bound),
        approvals=tuple(dict.fromkeys(approval for shard in shards for approval in shard.approvals)),
        lineage=replace(first.lineage, parents=parents),
        verification=replace(first.verification, status=decide(checks, doubts), checks=checks, doubts=doubts),
    )
    return Package(merged, files)


def _position(evidence: Evidence) -> tuple[int, str]:
    return len(evidence.attempt.shard or ""), evidence.attempt.shard or ""


def _faults(shards: Sequence[Evidence]) -> Iterator[str]:
    facets = [_facets(shard) for shard in shards]
    yield from (f"The shards differ in their {name}." for name in facets[0] if len({each[name] for each in facets}) > 1)
    seen = Counter(shard.attempt.shard or "" for shard in shards)
    if "" in seen:
        yield "One package is not a shard."
    yield from (f"Shard {name} is given more than once." for name, times in seen.items() if name and times > 1)
    total = max(seen).partition("/")[2]
    wanted = (f"{number}/{total}" for number in range(1, int(total[:4]) + 1 if total.isdecimal() else 0))
    yield from (f"Shard {name} is missing." for name in wanted if name not in seen)


def _facets(shard: Evidence) -> dict[str, object]:
    return {
        "number": (shard.attempt.shard or "").partition("/")[2],
        "candidate": shard.candidate.tree,
        "snapshot": shard.candidate.snapshot,
        "contract": shard.task,
        "checks": tuple((check.id, check.required) for check in shard.verification.checks),
        "verifiers": shard.verification.verifier_version,
        "database set-up": tuple(item for item in shard.inputs if item.uri.startswith("setup:")),
        "usage record or reviews": tuple(item for item in shard.inputs if item.uri.startswith(_PAPERS)),
    }


def _join_results(results: Sequence[CheckResult]) -> CheckResult:
    parts = [result for result in results if not is_left_to_another(result)] or results
    worst = min(parts, key=lambda result: _WORST_FIRST.index(result.status))
    joined = replace(
        worst,
        reason=" | ".join(dict.fromkeys(part.reason for part in parts if part.status is worst.status)),
        details=tuple(dict.fromkeys(line for part in parts for line in part.details)),
        seconds=max(part.seconds for part in parts),
        log=next((part.log for part in parts if part.log), None),
    )
    if all(part.findings is None for part in parts):
        return joined
    findings = _join_findings([finding for part in parts for finding in part.findings or ()])
    digest = next((part.approval_digest for part in (worst, *parts) if part.approval_digest), None)
    described = {line for part in parts for line in describe_findings(part.findings or (), part.approval_digest)}
    return replace(
        joined,
        reason=count(len(findings), "finding") if findings else joined.reason,
        details=(*describe_findings(findings, digest), *(line for line in joined.details if line not in described)),
        findings=findings,
        approval_digest=digest,
    )


def _join_findings(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """One cause stays one finding, though each shard saw it in other tests."""
    causes: dict[Finding, list[Finding]] = {}
    for finding in findings:
        # A run names the test as the subject only where it saw no other.
        incidental = finding.line and finding.origin != "comparison" and finding.subject in "".join(finding.tests)
        cause = replace(finding, subject="" if incidental else finding.subject, tests=(), next_step="")
        causes.setdefault(cause, []).append(finding)
    return tuple(
        replace(
            cause,
            subject=views[0].subject if len({view.subject for view in views}) == 1 else "",
            tests=tuple(dict.fromkeys(test for view in views for test in view.tests)),
            next_step=max((view.next_step for view in views), key=len),
        )
        for cause, views in causes.items()
    )


def _join_files(packages: Sequence[Package]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    commands: dict[str, dict[str, list[object]]] = {}
    for evidence, own in packages:
        for name, content in own.items():
            if name.startswith("logs/"):
                files[name] = files.get(name, b"") + f"shard {evidence.attempt.shard}\n".encode() + content
            else:
                files.setdefault(name, content)
        for command in json.loads(own[package.MANIFEST]).get("commands", ()):
            listed = commands.setdefault(command["id"], command)["not_run"]
            listed += [test for test in command["not_run"] if test not in listed]
    return files | {package.MANIFEST: encode({"commands": list(commands.values())})}
