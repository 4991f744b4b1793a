import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.launchers import eventually, is_alive, require, sleeper
from support.projects import Project
from support.trees import tree_of

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.candidate.output import MAX_OUTPUT_BYTES
from pytest_sdd.contract.model import SandboxSettings
from pytest_sdd.errors import CandidateFailed, NotRun


def test_a_command_gets_its_input_and_gives_its_output(workspace_for, isolation):
    workspace = workspace_for({"svc/name": "here\n"}, root="svc", isolation=isolation)
    large = b"x" * 300_000
    done = workspace.run('cat name "$SDD_COPY/svc/name" -; echo oops >&2; exit 3', input=large)
    assert (done.returncode, done.stdout, done.stderr) == (3, "here\nhere\n" + large.decode(), "oops\n")
    assert workspace.run(["echo", "$HOME; x"], input=large).stdout == "$HOME; x\n"
    assert workspace.run(["no-such-program"]).returncode == 127
    assert workspace.run("kill -9 $$").returncode == 137
    assert workspace.run("yes | head -1").output == "y\n"


def test_nothing_outlives_its_command(workspace_for, isolation):
    stray = sleeper()
    workspace = workspace_for(isolation=isolation)
    process = workspace.start(f"(setsid {stray} &); until [ -e go ]; do sleep 0.02; done")
    eventually(lambda: is_alive(stray))
    workspace.run("touch go")
    assert process.wait().returncode == 0
    assert not is_alive(stray)


def test_a_timeout_is_an_exit(workspace_for, isolation):
    done = workspace_for(isolation=isolation).run("trap '' TERM; sleep 600", timeout=0.1)
    assert done.timed_out
    assert done.returncode


def test_a_process_can_be_watched_and_stopped(workspace_for):
    workspace = workspace_for()
    process = workspace.start("echo ready; sleep 600")
    eventually(lambda: process.output_so_far == "ready\n")
    assert process.running
    assert process.stop() is process.wait()
    assert (process.running, process.wait().timed_out) == (False, False)


def test_closing_kills_and_removes(workspace_for):
    workspace, command = workspace_for(), sleeper()
    workspace.start(f"mkdir -p a/b; chmod 0 a; {command}")
    eventually(lambda: is_alive(command))
    workspace.close()
    assert not is_alive(command)
    assert not workspace.top.exists()
    with pytest.raises(NotRun):
        workspace.run(":")


def test_a_process_outlives_the_thread_that_started_it(workspace_for):
    workspace = workspace_for()
    with ThreadPoolExecutor(1) as pool:
        process = pool.submit(workspace.start, "echo ready; until [ -e go ]; do sleep 0.02; done").result()
        eventually(lambda: process.output_so_far)
    workspace.run("touch go")
    assert process.wait().returncode == 0


def test_the_deadline_ends_what_runs_and_admits_nothing_more(workspace_for):
    workspace = workspace_for(isolation="none", deadline=time.monotonic() + 1.5)
    assert workspace.run("sleep 600", timeout=600).timed_out
    with pytest.raises(NotRun, match="wall_seconds"):
        workspace.run(":")


def test_stop_all_interrupts(launcher_for):
    launcher = launcher_for()
    with launcher.workspace(tree_of({})) as workspace:
        process = workspace.start("sleep 600")
        launcher.stop_all()
        for step in (process.wait, lambda: workspace.run(":"), lambda: launcher.workspace(tree_of({}))):
            with pytest.raises(NotRun, match="interrupted"):
                step()


def test_a_killed_warden_is_not_a_failure_of_the_candidate(workspace_for, isolation):
    command = sleeper()
    process = workspace_for(isolation=isolation).start(f"{command}; :")
    eventually(lambda: is_alive(command))
    os.kill(process._warden.pid, signal.SIGKILL)
    with pytest.raises(NotRun, match="killed from outside"):
        process.wait()
    eventually(lambda: not is_alive(command))


def test_a_sandbox_that_cannot_start_is_not_a_failure_of_the_candidate(workspace_for, isolation):
    with pytest.raises(NotRun, match="did not start"):
        workspace_for(root="absent", isolation=isolation).run(":")


JUDGE = """
import sys
from pathlib import Path
from pytest_sdd.candidate.launcher import Launcher, Scratch, Tree
folder, isolation, command = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
tree = Tree({}, None)
launcher = Launcher(scratch=Scratch(folder), checkouts=(folder / "top",), root="", snapshot=tree, isolation=isolation)
launcher.workspace(tree).run(command)
"""


def test_nothing_outlives_a_killed_judge(tmp_path, isolation):
    stray = sleeper()
    with subprocess.Popen(
        [sys.executable, "-c", JUDGE, tmp_path, isolation, f"(setsid {stray} &); sleep 600"]
    ) as judge:
        try:
            eventually(lambda: is_alive(stray))
        finally:
            judge.kill()
    eventually(lambda: not is_alive(stray))


def test_a_flood_loses_its_middle(workspace_for):
    done = workspace_for().run("echo first; head -c 50000000 /dev/zero; echo last")
    assert len(done.stdout) < MAX_OUTPUT_BYTES + 100
    assert (done.stdout[:6], done.stdout[-5:]) == ("first\n", "last\n")


def test_a_file_that_is_put_back_still_counts_as_disturbed(workspace_for, isolation):
    files = dict.fromkeys(["read", "restored", "replaced", "removed", "swapped/test", "busy/test"], "x")
    command = """
        cat read; cp -p restored kept; echo y > restored; cp -p kept restored; cp -p replaced new; mv new replaced
        rm removed; mv swapped aside; mkdir swapped; rmdir swapped; mv aside swapped; mkdir busy/__pycache__
    """
    done = workspace_for(files, isolation=isolation).run(command, Attachment(watched=tuple(files)))
    assert (done.stderr, done.disturbed) == ("", ("restored", "replaced", "removed", "swapped/test"))


def test_a_file_that_an_earlier_command_rewrote_counts_as_disturbed(workspace_for):
    files = dict.fromkeys(["regenerated", "rewritten", "removed", "pipe", "linked/test", "other/test"], "x")
    prepare = "printf x > regenerated; printf y > rewritten; rm -r removed pipe linked; mkfifo pipe; ln -s other linked"
    done = workspace_for(files, prepare=prepare).run("true", Attachment(watched=tuple(files)))
    assert done.disturbed == ("rewritten", "removed", "pipe", "linked/test")


def test_prepare_runs_first(workspace_for):
    assert workspace_for(prepare="echo made > file").run("cat file").stdout == "made\n"
    with pytest.raises(CandidateFailed, match="status 2") as failure:
        workspace_for(prepare="echo why; exit 2")
    assert failure.value.output == "why\n"


def test_git_sees_the_candidate_as_one_clean_commit(workspace_for, isolation):
    workspace = workspace_for({"a": "1", "b/c": "2", "checks/v.py": ""}, hidden=("checks",), isolation=isolation)
    done = workspace.run("git ls-files && git status --porcelain && git rev-list --count HEAD")
    assert done.output == "a\nb/c\n1\n"
    assert workspace.run('cd "$TMPDIR" && git init -q && git commit --allow-empty -m x').returncode == 0


def test_git_sees_a_change_made_before_its_first_use(workspace_for):
    assert workspace_for({"a": "1"}).run("echo 2 > a; git diff --exit-code").returncode


def test_in_place_uses_the_working_tree(launcher_for, checkout, isolation):
    Project.create(checkout, {"a": "kept"})
    with launcher_for(isolation=isolation).in_place(tree_of({})) as workspace:
        assert workspace.run("cat a; echo new > b; git status --short").output == "kept?? b\n"
    assert sorted(os.listdir(checkout)) == [".git", "a", "b"]


def test_in_place_keeps_git_and_the_verifiers_out_of_reach(launcher_for, checkout):
    Project.create(checkout, {"checks/v.py": "sealed"})
    with launcher_for(isolation=require("namespaces"), hidden=("checks",)).in_place(tree_of({})) as workspace:
        assert workspace.run("touch .git/x").returncode
        assert workspace.run("cat checks/v.py").returncode


def test_the_environment_key_follows_what_a_run_depends_on(launcher_for, monkeypatch):
    passing = SandboxSettings(env=("SOME_SETTING",))
    key = launcher_for(isolation="none", settings=passing).environment_key
    monkeypatch.setenv("OTHER_SETTING", "1")
    assert launcher_for(isolation="none", settings=passing).environment_key == key
    others = [{"prepare": "make"}, {"settings": SandboxSettings(network=True)}, {"isolation": None}]
    keys = {launcher_for(**{"isolation": "none"} | options).environment_key for options in others}
    monkeypatch.setenv("SOME_SETTING", "1")
    assert len({key, *keys, launcher_for(isolation="none", settings=passing).environment_key}) == 5


def test_a_missing_interpreter_is_named(launcher_for):
    launcher = launcher_for(python=Path("/no/such/python"))
    with pytest.raises(NotRun, match="/no/such/python"):
        launcher.workspace(tree_of({}))
    assert "python" not in launcher.describe()
