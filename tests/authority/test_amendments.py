import json
import shlex
import subprocess
import sys

import pytest
from support.signing import load, must, printed_json, public_key, rewrite, sdd


def draft(world, *arguments, file="a.json", author="agent"):
    arguments = arguments or ("--allow-write=extra.txt",)
    must(world.project, "amend", "task.yaml", *arguments, "--reason=needed", f"--author={author}", "-o", f"../{file}")
    return load(world.folder / file)


def check(world, *files):
    return sdd(world.project, "check", "task.yaml", *(f"--amendment=../{file}" for file in files))


def out_of_scope(world, *files):
    given = (f"--amendment=../{file}" for file in files)
    return printed_json(sdd(world.project, "check", "task.yaml", "--json", *given))["out_of_scope"]


def refusal(world, *files):
    done = check(world, *files)
    assert done.exit == 4, done.output
    return done.output


def edited_copy(world, old, new):
    text = (world.project.path / "task.yaml").read_text()
    assert old in text
    (world.folder / "copy.yaml").write_text(text.replace(old, new))
    return "--edited=../copy.yaml"


def test_a_chain_is_followed_in_any_order_under_pytest_too(world):
    world.project.write({"third.txt": ""})
    draft(world)
    world.sign("a.json", "owner")
    assert out_of_scope(world, "a.json") == ["third.txt"]
    draft(world, "--amendment=../a.json", "--allow-write=third.txt", file="b.json")
    world.sign("b.json", "deputy")
    assert "stale" in refusal(world, "b.json")
    done = world.project.gate("--sdd-amendment=../b.json", "--sdd-amendment", "../a.json")
    assert (done.verdict, done.evidence["task"]["contract_version"]) == ("PASS", "v3")
    assert [step["signed_by"] for step in done.evidence["lineage"]["amendments"]] == [["owner"], ["deputy"]]


@pytest.mark.parametrize(
    ("signers", "changes", "message"),
    [
        ([], {}, "is not signed"),
        (["stranger"], {}, "revoked or never listed"),
        (["ci"], {}, "whose role is `gate`"),
        (["owner"], {"author": "OWNER"}, "signed by its own author"),
        (["ci"], {"required_authority": "gate"}, "chooses `gate` as its authority"),
        (["owner"], {"widens": []}, "misstates what it widens"),
        (["owner"], {"task_id": "TASK-2"}, "another task"),
        (["owner"], {"to": "v1"}, "keeps the label"),
        (["owner"], {"change": {"fields": {"authorities": {}}}}, "cannot change `authorities`"),
        (["owner"], {"change": {"fields": {"task.budgets": {}}}}, "Did you mean `budget`?"),
    ],
)
def test_an_amendment_that_does_not_count(world, signers, changes, message):
    draft(world)
    world.sign("a.json", *signers, **changes)
    assert message in refusal(world, "a.json")


def test_an_edit_after_signing(world):
    draft(world)
    world.sign("a.json", "owner")
    rewrite(world.folder / "a.json", change={"allowed_writes_add": ["**"]})
    assert "was edited after owner signed it" in refusal(world, "a.json")


def test_two_amendments_of_one_version(world):
    draft(world)
    draft(world, "--allow-write=other.txt", file="b.json")
    world.sign("a.json", "owner")
    world.sign("b.json", "owner")
    assert "b.json is stale" in refusal(world, "a.json", "b.json")


def test_keys_come_from_the_trusted_ref_at_the_time_of_use(world):
    draft(world)
    world.sign("a.json", "stranger")
    world.project.replace("task.yaml", public_key(world.keys, "owner"), public_key(world.keys, "stranger"))
    assert "revoked or never listed" in refusal(world, "a.json")
    world.sign("a.json", "owner")
    world.project.git("commit", "-m", "Revoke", "task.yaml")
    assert "revoked or never listed" in refusal(world, "a.json")


def test_a_draft_from_an_edited_copy_gives_exactly_that_contract(world):
    text = (world.project.path / "task.yaml").read_text()
    text = text.replace("max_actions: 2", "max_actions: 9").replace("grep -qx 42", "grep -q 4").replace("v1", "v2")
    (world.folder / "copy.yaml").write_text(text)
    amendment = draft(world, "--edited=../copy.yaml")
    assert (amendment["widens"], amendment["lowers"]) == (["task.budget"], ["acceptance.answer"])
    world.sign("a.json", "owner")
    amended = printed_json(sdd(world.project, "brief", "task.yaml", "--amendment=../a.json", "--json"))
    copied = printed_json(sdd(world.project, "brief", "../copy.yaml", "--json"))
    assert amended["contract_digest"] == copied["contract_digest"]


def test_an_amended_snapshot_is_the_one_judged_from(world):
    first = world.project.git("rev-parse", "HEAD")
    world.project.git("commit", "--allow-empty", "-m", "Later")
    assert draft(world, edited_copy(world, "git:main", f"git:{first}"))["lowers"] == ["specification.snapshot"]
    world.sign("a.json", "owner")
    assert world.judge("pinned", "--amendment=../a.json").evidence["candidate"]["snapshot"] == first


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("    ci:", "    robot:", "cannot change `authorities`"), ("v1", "v9", "would change nothing")],
)
def test_what_cannot_be_drafted(world, old, new, message):
    done = sdd(world.project, "amend", "task.yaml", edited_copy(world, old, new), "--reason=r", "--author=a")
    assert (done.exit, message in done.output) == (4, True)


def test_the_line_that_a_scope_failure_prints_allows_just_those_paths(world):
    awkward = ["**", "*.txt", "[id] $(touch x).py", "!bang", "a, {b,c}", "-dash", "it's é", "back\\slash", "end ", "#1"]
    world.project.write(dict.fromkeys(awkward, ""))
    line = world.judge("refused").checks["scope_guard"]["details"][-1].partition(": ")[2]
    must(world.project, *shlex.split(line)[1:])
    world.sign("project/.sdd/amendment-1.json", "owner")
    world.project.write({"other.txt": "", "i $(touch x).py": ""})
    assert out_of_scope(world, "project/.sdd/amendment-1.json") == ["i $(touch x).py", "other.txt"]


def test_an_edit_to_a_trusted_file_takes_a_signed_amendment(world):
    world.project.write({"extra.txt": None})
    world.project.replace("task.yaml", "max_actions: 2", "max_actions: 3")
    digest = printed_json(sdd(world.project, "check", "task.yaml", "--json"))["approval_digest"]
    named = world.judge("named", f"--approved={digest}", "--approved-by=owner")
    assert (named.verdict, named.evidence["approvals"]) == ("FAIL", [])
    assert f"sdd amend task.yaml --approve={digest}" in named.output
    draft(world, f"--approve={digest}")
    world.sign("a.json", "owner")
    assert check(world, "a.json").exit == 0
    world.project.replace("task.yaml", "max_actions: 3", "max_actions: 4")
    assert check(world, "a.json").exit == 1


def test_a_team_with_no_authorities_neither_hears_of_this_nor_loads_it(world):
    text = (world.project.path / "task.yaml").read_text().partition("authorities:")[0]
    world.project.write({"task.yaml": text})
    world.project.git("commit", "-m", "No keys", "task.yaml")
    for command in ("check", "verify"):
        script = "import json, sys, pytest_sdd.cli as c; c.main(sys.argv[1:]); print(json.dumps([*sys.modules]))"
        words = [sys.executable, "-I", "-c", script, command, "task.yaml"]
        *output, modules = subprocess.check_output(words, cwd=world.project.path, text=True).splitlines()
        assert "extra.txt: outside allowed_writes" in "".join(output)
        assert "amend" not in "".join(output).replace(str(world.top), "")
        assert not [name for name in json.loads(modules) if name.startswith(("pytest_sdd.auth", "pytest_sdd.release"))]
    assert "Nobody could sign" in sdd(world.project, "amend", "task.yaml", "--reason=r", "--author=a").output
