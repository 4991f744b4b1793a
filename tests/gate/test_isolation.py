"""The sandboxes, through the real command. Every file and socket here is the test's own."""

import os
import shutil
import socket
import subprocess

import pytest
from support.contracts import contract, verifier, with_verifiers
from support.launchers import SANDBOXES, eventually, is_alive, require, sleeper
from support.projects import BIN, Project


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    return f"--isolation={require(request.param)}"


@pytest.fixture
def without_bubblewrap(tmp_path):
    require("landlock")
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return {"PATH": str(folder)}


def test_a_candidate_sees_and_changes_only_its_copy(tmp_path, sandbox):
    (note := tmp_path / "note").write_text("hush")
    cache, evidence, stray = tmp_path / "cache", tmp_path / "evidence", sleeper()
    cache.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        scripts = {
            "variable": '[ -z "$SOME_TOKEN" ] && [ "$SOME_ZONE" = Paris ]',
            "file": f"! cat {note} && ! cat outside && ! cat {tmp_path}/project/.env",
            "verifiers": f"! ls acceptance && ! cat {tmp_path}/project/acceptance/verifiers.py",
            "history": "! git show HEAD:acceptance/verifiers.py",
            "writes": f"! touch {cache}/planted && ! touch {evidence}/planted",
            "first": f"set -C; : > mark && : > $HOME/mark && : > $TMPDIR/mark && (setsid {stray} &)",
            "second": "set -C; : > mark && : > $HOME/mark && : > $TMPDIR/mark",
        }
        port = server.getsockname()[1]
        scripts["socket"] = f"""python -c 'import socket; assert socket.socket().connect_ex(("127.0.0.1", {port}))'"""
        checks = (f"{{id: {name}, command: sh {name}.sh}}" for name in scripts)
        files = with_verifiers("", *checks, rest="sandbox: {env: [SOME_ZONE]}") | {".gitignore": ".env"}
        project = Project.create(tmp_path / "project", files | {f"{name}.sh": text for name, text in scripts.items()})
        project.write({".env": "hush"})
        (project.path / "outside").symlink_to(note)
        env = {"SOME_TOKEN": "hush", "SOME_ZONE": "Paris", "SDD_CACHE_DIR": str(cache)}
        outcome = project.run("sdd", "verify", "task.yaml", sandbox, f"--evidence={evidence}", env=env, folder=evidence)

    assert outcome.statuses == dict.fromkeys([*scripts, "scope_guard"], "PASS"), outcome.output
    assert sandbox.partition("=")[2] in (evidence / "evidence.json").read_text()
    assert not is_alive(stray)


def test_a_verifier_can_start_a_server_and_run_a_client(tmp_path, sandbox):
    source = """
        import time

        @pytest.fixture
        def served(sdd_candidate):
            server = sdd_candidate.start("python server.py")
            while server.running and not server.output.endswith("\\n"):
                time.sleep(0.02)
            return {"ok": sdd_candidate.call("client:ask", int(server.output)) == "hello"}
    """
    programs = {
        "server.py": """
            import socket
            server = socket.create_server(("127.0.0.1", 0))
            print(server.getsockname()[1], flush=True)
            server.accept()[0].send(b"hello")
        """,
        "client.py": """
            import socket
            def ask(port): return socket.create_connection(("localhost", port)).recv(5).decode()
        """,
    }
    outcome = Project.create(tmp_path / "project", with_verifiers(source, verifier("served")) | programs).verify(
        sandbox
    )
    assert outcome.verdict == "PASS", outcome.output


def test_nothing_outlives_a_killed_gate(tmp_path, sandbox):
    stray = sleeper()
    files = {"task.yaml": contract(f"{{id: slow, command: '(setsid {stray} &); sleep 600'}}")}
    project = Project.create(tmp_path / "project", files)
    command, env = [BIN / "sdd", "verify", "task.yaml", sandbox], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=project.path, env=env, stdout=subprocess.DEVNULL) as gate:
        try:
            eventually(lambda: is_alive(stray))
        finally:
            gate.kill()
    eventually(lambda: not is_alive(stray))


@pytest.mark.parametrize(
    ("abi", "options", "verdict", "said"),
    [
        ("", [], "PASS", ""),
        ("4", [], "INCONCLUSIVE", "--sdd-isolation=landlock"),
        ("4", ["--isolation=landlock"], "PASS", ""),
        ("0", [], "INCONCLUSIVE", "--sdd-isolation=none"),
        ("0", ["--isolation=none"], "PASS", ""),
    ],
)
def test_a_weaker_sandbox_has_to_be_asked_for(tmp_path, without_bubblewrap, abi, options, verdict, said):
    project = Project.create(tmp_path / "project", {"task.yaml": contract(), "answer.txt": "42\n"})
    outcome = project.verify(*options, env=without_bubblewrap | {"SDD_LANDLOCK_ABI": abi})
    assert outcome.verdict == verdict, outcome.output
    assert said in outcome.checks["answer"]["reason"]
