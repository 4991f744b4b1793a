"""Repositories as they really are."""

import json
import os

import pytest
from support.contracts import contract
from support.projects import Project


def command(text):
    return f"id: it\n    command: {text}"


def changed(outcome):
    return outcome.evidence["candidate"]["changed_paths"]


@pytest.fixture
def project(tmp_path):
    files = {"task.yaml": contract(), "answer.txt": "41\n", "docs/a.txt": "a", "docs/b.txt": "b"}
    return Project.create(tmp_path / "repo", files)


def test_the_working_tree_is_sealed_as_it_is_on_disk(project):
    project.commit({"kept.log": "tracked, then ignored"})
    project.commit({".gitignore": "*.log\n"})
    project.git("update-index", "--assume-unchanged", "answer.txt")
    project.git("update-index", "--skip-worktree", "docs/a.txt")
    project.write(
        {"answer.txt": "42\n", "docs/a.txt": "edited", "docs/b.txt": None, "ignored.log": "", "forced.log": ""}
    )
    project.write({"docs/b.txt/now-a-folder": "", "__pycache__/x.pyc": ""})
    project.git("add", "--force", "forced.log")
    outcome = project.verify()
    assert outcome.exit == 0, outcome.output
    assert changed(outcome) == ["answer.txt", "docs/a.txt", "docs/b.txt", "docs/b.txt/now-a-folder", "forced.log"]


def test_files_left_out_of_a_sparse_checkout_are_not_deleted(project):
    project.commit({"task.yaml": contract(command("test -f docs/a.txt"))})
    project.git("sparse-checkout", "set", "--sparse-index", "other")
    assert not (project.path / "docs").exists()
    project.write({"answer.txt": "42\n"})
    outcome = project.verify()
    assert (outcome.exit, changed(outcome)) == (0, ["answer.txt"])


def test_a_linked_worktree_is_judged_from_any_folder(project, tmp_path):
    project.git("worktree", "add", "-b", "work", str(tmp_path / "linked"))
    linked = Project(tmp_path / "linked")
    linked.write({"answer.txt": "42\n"})
    assert linked.verify(contract="../task.yaml", cwd="docs").exit == 0
    linked.write({"task.yaml": contract(command("'true'"))})
    assert project.verify(contract=linked.path / "task.yaml").statuses["answer"] == "FAIL"


def test_odd_names_modes_links_and_bytes_survive_the_patch(project, tmp_path):
    names = ["a b", 'q"uote', "new\nline", "日本語", "-dash", ":(glob)*", os.fsdecode(b"caf\xe9")]
    check = "./run && test -L link && ! cat link && test $(ls -q odd | wc -l) = 7 && test $(wc -c < crlf.txt) = 3"
    project.commit({"task.yaml": contract(command(check)), "run": "#!/bin/sh\n"})
    (tmp_path / "secret").write_text("text")
    (project.path / "link").symlink_to(tmp_path / "secret")
    (project.path / "run").chmod(0o755)
    project.write({f"odd/{name}": b"\0\xff" for name in names} | {"crlf.txt": b"a\r\n"})
    sealed = project.verify()
    assert sealed.exit == 0, sealed.output
    patched = project.verify(f"--candidate={sealed.folder}/candidate.patch")
    assert (patched.exit, patched.evidence["candidate"]["tree"]) == (0, sealed.evidence["candidate"]["tree"])


def test_attributes_do_not_touch_the_copy(project):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"
    attributes = "* export-ignore\n*.txt eol=crlf\n*.bin filter=lfs -text\n"
    project.commit({"task.yaml": contract(command("grep -qx 42 answer.txt && grep -q git-lfs big.bin"))})
    project.branch({".gitattributes": attributes, "answer.txt": "42\n", "big.bin": pointer})
    project.git("config", "filter.lfs.smudge", "false")
    assert project.verify("--candidate=candidate").exit == 0


def new_file(path, mode="100644", line="text"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"


@pytest.mark.parametrize("way", ["dots", "link", "git"])
def test_a_patch_cannot_write_outside_the_copy(project, tmp_path, way):
    patch = {
        "dots": new_file("../escaped"),
        "link": new_file("out", "120000", tmp_path) + new_file("out/escaped"),
        "git": new_file(".git/escaped"),
    }
    (tmp_path / "change.patch").write_text(patch[way])
    assert project.verify(f"--candidate={tmp_path}/change.patch").exit == 4
    assert not list(tmp_path.rglob("escaped"))


def test_a_submodule_is_run_at_the_commit_that_the_candidate_names(project, tmp_path):
    library = Project.create(tmp_path / "library", {"answer.txt": "41\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "vendor")
    project.commit({"task.yaml": contract(command("grep -qx 42 vendor/answer.txt"))})
    Project(project.path / "vendor").commit({"answer.txt": "42\n"})
    bumped = project.verify()
    assert (bumped.exit, changed(bumped)) == (0, ["vendor"])
    assert project.verify("--candidate=main").statuses["it"] == "FAIL"


def service(name):
    run = command(f'PYTHONPATH=../../shared python -c "import rates, {name}; assert rates.RATE == {name}.EXPECTED"')
    return {
        f"services/{name}/pyproject.toml": "",
        f"services/{name}/{name}.py": "EXPECTED = 1",
        f"services/{name}/tasks/task.yaml": contract(run, writes='["**", "../../shared/**"]'),
    }


@pytest.mark.parametrize(
    ("change", "billing", "shipping"),
    [
        ({}, ("PASS", "PASS"), ("PASS", "PASS")),
        ({"services/billing/billing.py": "EXPECTED = 2"}, ("FAIL", "PASS"), ("PASS", "FAIL")),
        ({"shared/rates.py": "RATE = 2"}, ("FAIL", "PASS"), ("FAIL", "PASS")),
    ],
    ids=["neither", "one", "both"],
)
def test_each_service_judges_a_change_by_its_own_contract(tmp_path, change, billing, shipping):
    files = service("billing") | service("shipping") | {"shared/rates.py": "RATE = 1"}
    project = Project.create(tmp_path / "repo", files)
    project.branch(change)
    for name, expected in (("billing", billing), ("shipping", shipping)):
        outcome = project.verify("--candidate=candidate", contract=f"services/{name}/tasks/task.yaml")
        assert (outcome.statuses["it"], outcome.statuses["scope_guard"]) == expected


def test_outside_a_repository_the_cause_is_named(tmp_path):
    Project(tmp_path).write({"task.yaml": contract()})
    outcome = Project(tmp_path).sdd("check", "task.yaml")
    assert outcome.exit == 4
    assert "not in a git checkout" in outcome.output


def test_a_document_handed_to_the_run_is_no_part_of_the_change(project):
    usage = {"task_id": "TASK-1", "contract_version": "v1", "wall_seconds": 1, "actions": [], "effects": []}
    project.write({"answer.txt": "42\n", "usage.json": json.dumps(usage)})
    assert changed(project.verify("--usage=usage.json")) == ["answer.txt"]
