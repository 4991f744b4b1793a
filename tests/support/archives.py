"""Folders of evidence written as plain JSON, with the figures that they should give counted as they are written."""

import hashlib
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

START = datetime(2020, 1, 1, tzinfo=UTC)
_CHECKS = ("tests", "style", "scope_guard")


def day(number):
    return (START + timedelta(days=number)).isoformat()


def write(file, document):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(document, indent=2))


def terms(task, label="v1", *, commits=False, writes="src", key="A"):
    """A contract with five fields that evidence can cover: the scope, two invariants, an action and a limit."""
    return {
        "specification": {"id": "S", "owner": "o", "snapshot": "git:main", "invariant": ["covered", "bare"]},
        "task": {
            "task_id": task,
            "contract_version": label,
            "deliverables": ["merged_commit" if commits else "sealed_patch"],
            "allowed_writes": [writes],
            "forbidden_actions": ["send"],
            "budget": {"wall_minutes": 5},
            "commit_authority": "o",
        },
        "acceptance": [
            {"id": "tests", "command": "true", "covers": ["covered"]},
            {"id": "style", "command": "true", "waivable": True},
            {"id": "scope_guard", "verifier": "changed-path-policy", "expect": "x subset_of allowed_writes"},
        ],
        "authorities": {"o": {"n": key}},
    }


def digest(contract):
    return "sha256:" + hashlib.sha256(json.dumps(contract).encode()).hexdigest()


def write_attempt(folder, contract, when, statuses=("PASS",) * 3, *, amends=None, measured=False, **attempt):
    task = contract["task"]
    verdict = "FAIL" if "FAIL" in statuses else "INCONCLUSIVE" if "NOT_RUN" in statuses else "PASS"
    step = {"amendment": "AM", "digest": "", "from_version": "v1", "from_digest": digest(amends), "signed_by": ["n"]}
    checks = [
        {"id": name, "status": each, "required": True, "reason": ""}
        for name, each in zip(_CHECKS, statuses, strict=True)
    ]
    blank = dict.fromkeys
    evidence = {
        "schema_version": "evidence-package/v1",
        "package_id": folder.name,
        "task": {
            "task_id": task["task_id"],
            "contract_version": task["contract_version"],
            "contract_digest": digest(contract),
        },
        "attempt": blank(("attempt_id", "runtime", "runtime_version"), "")
        | {"harness_profile": "gate", "started_at": day(when), "seconds": 1}
        | ({"usage": {"not_measured": []}} if measured else {})
        | attempt,
        "inputs": [],
        "candidate": blank(("uri", "hash", "label", "tree", "commit", "snapshot"), "")
        | {"empty": False, "changed_paths": []},
        "policy_decisions": {"artifact_ref": ""},
        "lineage": {
            "trusted": blank(("ref", "commit", "contract_path", "root"), "") | {"draft": False},
            "amendments": [step] if amends else [],
        },
        "verification": blank(("verifier_version", "environment_ref"), "")
        | {"environment": {}, "status": verdict, "checks": checks, "doubts": [], "notes": []},
    }
    write(folder / "evidence.json", evidence)
    write(folder / "contract.json", contract)


def write_waiver(file, task, created, expires, *, signed=True):
    texts = (
        "contract_version",
        "contract_digest",
        "candidate_tree",
        "failure",
        "risk_owner",
        "remedy",
        "scope",
        "author",
    )
    times = {"created_at": day(created), "expires_at": day(expires)}
    signatures = [{"key": "k", "signature": "s"}] * signed
    own = {"schema_version": "waiver/v1", "task_id": task, "check": "style", "signatures": signatures}
    write(file, dict.fromkeys(texts, "x") | times | own)


def write_confirmation(file, task, state, when):
    own = {"schema_version": "confirmation/v1", "task_id": task, "package_id": "p", "target": "main"}
    write(file, own | {"state": state, "history": [{"state": state, "at": day(when)}]})


def write_gap(file, task, when):
    own = {"schema_version": "gap/v1", "task_id": task, "package_id": "p", "found_at": day(when)}
    write(file, own | {"invariant": "bare", "description": "broken"})


def write_archive(top, tasks, seed=0):
    """Write two attempts at each task. Give the expected {(group, metric): (numerator, denominator)}."""
    chance, over, under = random.Random(seed), Counter(), Counter()
    for number in range(tasks):
        task, commits = f"T{number}", chance.random() < 0.4
        group = "committing" if commits else "patch-only"
        revision = chance.choice(["none", "keys", "signed", "relabelled", "unregistered"])
        old = terms(task, commits=commits)
        label = "v2" if revision in ("signed", "relabelled") else "v1"
        edits = {"none": {}, "keys": {"key": "B"}}.get(revision, {"writes": "lib"})
        first, last = (chance.choices(["PASS", "FAIL", "NOT_RUN"], [6, 1, 1], k=3) for _ in range(2))
        measured, folder = chance.random() < 0.5, top / f"{number % 50}" / f"{task}-2"
        write_attempt(folder.with_name(f"{task}-1"), old, 1, first)
        new = terms(task, label, commits=commits, **edits)
        write_attempt(folder, new, 3, last, amends=old if revision == "signed" else None, measured=measured)
        done = ["PASS"] * 3 in (first, last)
        if commits:
            done = done and chance.random() < 0.7
            write_confirmation(folder / "confirmation.json", task, "COMPLETED" if done else "NOT_COMMITTED", 4)
        if gap := chance.random() < 0.2:
            write_gap(folder / "gap-1.json", task, 9)
        lapsed = chance.random() < 0.5
        if waived := first[1] == "FAIL":
            write_waiver(top / "waivers" / f"{task}.json", task, 2, 5 if lapsed else 90_000)
        for metric, (numerator, denominator) in {
            "material_amendments": (revision not in ("none", "keys"), 1),
            "unregistered_amendments": (revision == "unregistered", 1),
            "checks_not_run": ((first + last).count("NOT_RUN"), 6),
            "completed_tasks": (done, 1),
            "invariant_gaps": (done and gap, done),
            "overdue_waivers": (waived and lapsed and last[1] != "PASS", waived),
            "field_coverage": ((last[0] != "NOT_RUN") + (last[2] != "NOT_RUN") + 2 * measured, 5),
        }.items():
            over[group, metric] += numerator
            under[group, metric] += denominator
    return {key: (over[key], under[key]) for key in under}


def figures_of(report):
    return {(each["group"], each["name"]): (each["numerator"], each["denominator"]) for each in report["metrics"]}
