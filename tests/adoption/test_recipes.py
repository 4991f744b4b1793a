"""The CI recipes' own steps, against simulated requests. They use a ready environment, since no index is at hand."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from support.adopting import ADOPTED, TEST, WEAKENED
from support.hosting import ROOT, TOKEN, GitHub, run_shell
from support.projects import BIN, Outcome, Project

from pytest_sdd.cli import main

READY = {"python": sys.executable}
ACTIONS = (ROOT / "action.yml", ROOT / "ci/merge/action.yml")


def test_a_maintainers_approval_carries_into_the_merge_queue(tmp_path):
    github = GitHub(tmp_path, ADOPTED | {"tests/test_other.py": TEST})
    blocked = github.run_action(github.pull_request(WEAKENED), READY)
    assert (blocked.exit, blocked.verdict) == (1, "FAIL")
    assert "::error file=tests/test_shop.py,line=4," in blocked.output
    assert "❌ FAIL" in (blocked.folder.parent / "summary.md").read_text()
    assert {"report.html", "results.sarif", "junit.xml"} <= set(os.listdir(blocked.folder))
    assert TOKEN not in blocked.output

    github.comment("keeper", re.search(r"/sdd approve \w+", blocked.output)[0])
    queued = github.run_action(github.merge_group({"tests/test_other.py": None}, WEAKENED), READY)
    assert (queued.exit, queued.verdict) == (0, "PASS"), queued.output
    assert queued.evidence["approvals"][0]["approved_by"] == "keeper"


def test_shards_are_joined_and_a_missing_one_blocks(tmp_path):
    github = GitHub(tmp_path, ADOPTED)
    event = github.pull_request({"src/shop/more.py": ""})
    shards = [github.run_action(event, READY | {"shard": f"{n}/2", "artifact": f"sdd-shard-{n}"}) for n in (1, 2)]
    whole, part = (github.run_action(event, {}, action=ROOT / "ci/merge", shards=some) for some in (shards, shards[:1]))
    assert (whole.exit, whole.verdict, part.exit, part.verdict) == (0, "PASS", 1, "INCONCLUSIVE"), whole.output


def test_the_gitlab_job_imports_nothing_from_the_change(tmp_path, monkeypatch):
    origin = Project.create(tmp_path / "origin", ADOPTED)
    monkeypatch.chdir(origin.path)
    assert main(["init", "--ci", "gitlab"]) == 0
    script = yaml.safe_load((origin.path / ".gitlab/sdd.yml").read_bytes())["sdd"]["script"]
    assert all("python -I " in line for line in script if "python" in line)
    origin.commit()
    origin.branch(WEAKENED | {"pytest_sdd.py": ""})
    origin.git("clone", "--single-branch", "--branch=candidate", origin.path.as_uri(), str(tmp_path / "build"))
    variables = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_MERGE_REQUEST_IID": "7"}
    variables["CI_COMMIT_SHA"] = origin.git("rev-parse", "candidate")
    line = script[-1].replace("/opt/sdd/bin", str(BIN))
    outcome = Outcome(0, "", tmp_path / "build/sdd-evidence")
    run_shell(f"{line} --python {sys.executable}", tmp_path / "build", os.environ | variables, outcome)
    assert (outcome.exit, outcome.statuses["immutable_suite_guard"]) == (1, "FAIL")


@pytest.mark.parametrize(("runner", "calls"), [("github-hosted", 1), ("self-hosted", 0)])
def test_only_a_hosted_runner_has_its_namespaces_switched_on(tmp_path, runner, calls):
    stubs = {"bwrap": "", "id": "echo 1000", "sysctl": "echo 1", "sudo": f'echo "$@" >>{tmp_path}/calls'}
    for name, body in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()
    variables = {"PATH": str(tmp_path), "RUNNER_ENVIRONMENT": runner}
    subprocess.run([shutil.which("bash"), ROOT / "ci/allow-sandbox"], env=variables, check=True)
    assert (tmp_path / "calls").read_text() == "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n" * calls


@pytest.mark.parametrize("file", ACTIONS)
def test_no_expression_is_pasted_into_a_shell(file):
    scripts = [step["run"] for step in yaml.safe_load(file.read_bytes())["runs"]["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint(tmp_path, monkeypatch):
    project = Project.create(tmp_path, ADOPTED | {str(file.relative_to(ROOT)): file.read_bytes() for file in ACTIONS})
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--ci"]) == 0
    generated = (tmp_path / ".github/workflows/sdd.yml").read_text()
    documented = re.findall(r"```yaml\n(jobs:.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    assert documented
    workflows = [generated, *(generated.partition("jobs:")[0] + jobs for jobs in documented)]
    # With a local path, actionlint checks the inputs. It reads an action's steps only as those of a workflow.
    workflows = [re.sub(r"YOUR_ORG/pytest-sdd/?(\S*)@COMMIT", r"./\1", text) for text in workflows]
    for action in (yaml.safe_load(file.read_bytes()) for file in ACTIONS):
        trigger = {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}}
        job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
        workflows.append(yaml.safe_dump({"on": trigger, "jobs": {"action": job}}))
    project.write({f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)})
    done = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_pre_commit_hook_blocks_a_weakened_test(tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    project = Project.create(tmp_path, ADOPTED)
    project.write(WEAKENED)
    outcome = project.run(*hook["entry"].split(), *hook["args"])
    assert outcome.exit == 1 and "tests/test_shop.py:4" in outcome.output
