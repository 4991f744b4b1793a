import io
import json

import pytest
from support.adopting import ADOPTED, CONTRACT, WEAKENED
from support.projects import Project

from pytest_sdd.cli import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "project", ADOPTED)
    monkeypatch.chdir(project.path / "src")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    return project


@pytest.fixture
def send(project, monkeypatch, capsys):
    def hook(name, *options, **fields):
        event = {"hook_event_name": name, "session_id": "1", "cwd": str(project.path)} | fields
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        assert main(["hook", "task.yaml", *options]) == 0
        return json.loads(capsys.readouterr().out or "null")

    return hook


def refusal(send, path, tool="Write", key="file_path"):
    reply = send("PreToolUse", tool_name=tool, tool_input={key: str(path)})
    if reply is None:
        return ""
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    return reply["hookSpecificOutput"]["permissionDecisionReason"]


def test_a_write_is_judged_by_where_it_lands(project, send, tmp_path):
    (tmp_path / "alias").symlink_to(project.path)
    links = {"src/to_docs": "../docs", "src/contract": "../task.yaml", "src/out": tmp_path, "src/dangling": "../new"}
    for name, target in (links | {"src/deep": "shop/a/b", "docs/to_shop": "../src/shop"}).items():
        (project.path / name).symlink_to(target)
    for path in (
        "src/new/a.py",
        "docs/../tests/a.py",
        "docs/to_shop/a.py",
        "../alias/src/a.py",
        "../claude/plans/a.md",
    ):
        assert refusal(send, project.path / path) == "", path
    outside = ["docs/a.md", "src/../a.py", "src/to_docs/a", "src/to_docs/../a", "src/deep/../../a", "src/dangling"]
    for path in (*outside, "src/out/a", "../a", "src/.git/config", "../claude/settings.json"):
        assert "outside allowed_writes" in refusal(send, project.path / path), path
    for path in ("task.yaml", "src/contract", "acceptance/new.py"):
        assert "trusted file" in refusal(send, path, "Edit"), path
    assert "outside allowed_writes" in refusal(send, "a.ipynb", "NotebookEdit", "notebook_path")
    assert refusal(send, "docs/index.md", "Read") == ""


def test_an_edited_contract_allows_nothing_more(project, send):
    project.write({"task.yaml": CONTRACT.replace("src/**", "'**'")})
    assert "outside allowed_writes" in refusal(send, "docs/a.md")


def test_a_stop_gets_the_findings_once_and_nothing_sealed(project, send):
    assert send("Stop") is None
    project.write(WEAKENED | {"docs/new.md": "", "acceptance/sealed.py": "HIDDEN = 'other'\n"})
    reply = send("Stop", stop_hook_active=False)
    assert reply["decision"] == "block"
    for part in ("tests/test_shop.py:4", "docs/new.md: outside allowed_writes", "acceptance/sealed.py", "Restore it"):
        assert part in reply["reason"]
    assert "sealed-text" not in reply["reason"]
    assert list(send("Stop", stop_hook_active=True)) == ["systemMessage"]


def test_a_stop_in_another_work_tree_judges_that_one(project, send, tmp_path):
    project.git("worktree", "add", str(tmp_path / "other"))
    Project(tmp_path / "other").write(WEAKENED)
    assert send("SubagentStop", cwd=str(tmp_path / "other/src"))["decision"] == "block"
    assert refusal(send, tmp_path / "other/src/a.py") == ""


def test_a_public_stop_runs_the_tests(project, send):
    project.write({"src/shop/__init__.py": "def total():\n    return 4\n"})
    assert send("Stop") is None
    assert "assert 4 == 3" in send("Stop", "--public")["reason"]


def test_input_that_is_no_event_is_an_error_that_blocks_nothing(project, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"[]")))
    assert main(["hook"]) == 4
