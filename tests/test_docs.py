"""The manual's examples, run as they stand."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.contracts import CALCULATOR, HEAD
from support.projects import BIN, Project

from pytest_sdd.contract.loader import load_contract
from pytest_sdd.flags import FLAGS

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (TOP / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_quick_start_gives_what_the_readme_shows(tmp_path):
    who = {f"GIT_{role}_{part}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    env = os.environ | who | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    script = "".join(blocks("docs/quickstart.md", "sh"))
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    told = re.findall(r"^(?:verdict: \w+|blocked$)", done.stdout, re.MULTILINE)
    assert told == ["verdict: PASS", "blocked", "verdict: FAIL", "blocked", "verdict: PASS"]
    finding = [line for line in blocks("README.md", "text")[0].splitlines() if line.startswith("    ")]
    assert "\n".join(finding[:-1]).replace(":5 ", ":4 ") in done.stdout


def test_the_readmes_contract_and_verifier(tmp_path):
    files = {"task.yaml": blocks("README.md", "yaml")[0], "acceptance/negatives.py": blocks("README.md", "python")[0]}
    project = Project.create(tmp_path / "repo", CALCULATOR | files)
    project.write({"calculator.py": "def double(n):\n    return abs(n) * 2\n"})
    assert [name for name, status in project.gate().statuses.items() if status != "PASS"] == ["negatives"]


def test_the_verifier_and_its_matrix(tmp_path):
    checks, matrix = blocks("docs/verifiers.md", "yaml")
    head = HEAD.format(snapshot="main", writes="[calculator.py]").removesuffix("acceptance:\n")
    files = {"task.yaml": head + checks, "acceptance/doubling.py": blocks("docs/verifiers.md", "python")[0]}
    project = Project.create(tmp_path / "repo", CALCULATOR | files | {"matrix.yaml": matrix})
    for name, body in (("fixed", "n + n"), ("returns_4", "4")):
        project.write({"calculator.py": f"def double(n):\n    return {body}\n"})
        project.write({f"candidates/{name}.patch": (project.git("diff") + "\n").encode()})
    outcome = project.sdd("matrix", "matrix.yaml")
    assert outcome.exit == 0, outcome.output


def test_the_reference_contract_loads():
    contract = load_contract(blocks("docs/contract.md", "yaml")[0].encode(), "task.yaml")
    assert [check.id for check in contract.acceptance][-2:] == ["scope_guard", "immutable_suite_guard"]


def test_every_option_is_described():
    described = set(re.findall(r"`--sdd-([a-z-]+)`", (TOP / "docs/running.md").read_text()))
    assert set(FLAGS) <= described


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
