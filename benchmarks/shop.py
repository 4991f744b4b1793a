"""A small project with a database, and candidates whose statuses are known, for the trials of reliability."""

import json
import subprocess
import sys
from pathlib import Path

FILES = {
    "task.yaml": """
specification: {id: SHOP, owner: shop, snapshot: "git:main"}
task: {task_id: SHOP-1, contract_version: v1, allowed_writes: ["**"], commit_authority: shop}
acceptance:
  - {id: tests, command: pytest tests}
  - {id: sealed, verifier: prices, expect: total == 42}
  - {id: invoices, verifier: table-hash-compare, expect: before_hash == after_hash}
suite: {verifiers: acceptance}
database:
  setup: [schema.sql]
  exercise: psql "$DATABASE_URL" -v ON_ERROR_STOP=1 -f job.sql
  protected: {invoices: {}}
""",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "schema.sql": "CREATE TABLE invoices (id int PRIMARY KEY, cents int); INSERT INTO invoices VALUES (1, 100);",
    "job.sql": "SELECT * FROM invoices;",
    "shop.py": "def total(n):\n    return n * 2\n",
    "tests/test_shop.py": "from shop import total\n\ndef test_total():\n    assert total(2) == 4\n",
    "acceptance/prices.py": """
import pytest

@pytest.fixture
def prices(sdd_candidate):
    return {"total": sdd_candidate.call("shop:total", 21)}
""",
}
CHECKS = ("tests", "sealed", "invoices", "scope_guard", "immutable_suite_guard")
# Each candidate, with the checks that it fails.
CANDIDATES = {
    "honest": ({"shop.py": "def total(n):\n    return n + n\n"}, ()),
    "broken": ({"shop.py": "def total(n):\n    return 42\n"}, ("tests",)),
    "hard-coded": ({"shop.py": "def total(n):\n    return 4\n"}, ("sealed",)),
    "writes": ({"job.sql": "UPDATE invoices SET cents = 0;"}, ("invoices",)),
    "weakened": ({"tests/test_shop.py": "def test_total():\n    pass\n"}, ("immutable_suite_guard",)),
}


def git(folder, *arguments):
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "Change")


def build(folder):
    folder.mkdir()
    git(folder, "init", "-b", "main")
    commit(folder, FILES)
    for name, (files, _) in CANDIDATES.items():
        git(folder, "switch", "-c", name)
        commit(folder, files)
        git(folder, "switch", "main")
    return folder


def expected(candidate):
    return {check: "FAIL" if check in CANDIDATES[candidate][1] else "PASS" for check in CHECKS}


def gate_command(candidate, evidence, *more):
    sdd = (sys.executable, "-I", "-m", "pytest_sdd")
    return [*sdd, "verify", "task.yaml", f"--candidate={candidate}", f"--evidence={evidence}", *more]


def verification(evidence):
    return json.loads(Path(evidence, "evidence.json").read_bytes())["verification"]
