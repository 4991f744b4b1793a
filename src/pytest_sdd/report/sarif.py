"""The result as SARIF 2.1.0, for code scanning services and editors."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from pytest_sdd.digest import digest_key
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.report.problems import VERDICT, Problem, problems_of
from pytest_sdd.report.text import printable_lines
from pytest_sdd.results import Verdict

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render_sarif(evidence: Evidence, logs: Mapping[str, str]) -> str:
    verification = evidence.verification
    rules = {check.id: f"The contract's check {check.id}" for check in verification.checks}
    rules.setdefault(VERDICT, "A reason, outside any one check, why the verdict cannot be PASS")
    driver = {
        "name": evidence.attempt.runtime,
        "version": evidence.attempt.runtime_version,
        "rules": [{"id": name, "shortDescription": _message(text)} for name, text in rules.items()],
    }
    # GitHub shows no result without a place, so what has none of its own stands on the contract.
    contract = evidence.lineage.trusted.contract_path
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"{evidence.task.task_id}/{evidence.attempt.attempt_id}"},
        "invocations": [{"executionSuccessful": verification.status is not Verdict.INCONCLUSIVE}],
        "results": [_result(problem, contract) for problem in problems_of(evidence, logs)],
        "properties": {"verdict": verification.status, "tree": evidence.candidate.tree},
    }
    return encode({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}).decode()


def _result(problem: Problem, contract: str | None) -> dict[str, Any]:
    path = problem.path or contract
    place = {
        "artifactLocation": {"uri": quote(path or "", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": problem.line or 1},
    }
    return {
        "ruleId": problem.check,
        "level": problem.level,
        "message": _message("\n".join((problem.summary, *problem.details))),
        "locations": [{"physicalLocation": place}] if path else [],
        "partialFingerprints": {"cause/v1": problem.fingerprint or digest_key(problem.check, path, problem.summary)},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, braces mark a placeholder and `[text](target)` is a link."""
    doubled = printable_lines(text).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"\](?=\()", "] ", doubled)}
