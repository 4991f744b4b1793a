"""What a sandbox keeps from the candidate. Every file, socket and process here is the test's own."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.environments import Environment
from support.launchers import eventually, require
from support.trees import tree_of

from pytest_sdd.candidate import sandboxes
from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.contract.model import SandboxSettings
from pytest_sdd.errors import NotRun

CONNECT = """
import socket, sys
try:
    with socket.socket(socket.{family}, socket.{kind}) as client:
        client.connect({address!r})
        client.send(b"hello")
except OSError as error:
    print(error)
"""


def reaches(workspace, server, attachment=None):
    code = CONNECT.format(family=server.family.name, kind=server.type.name, address=server.getsockname())
    assert workspace.run(["python", "-c", code], attachment or Attachment()).returncode == 0
    server.setblocking(False)
    try:
        server.accept()[0].close() if server.type == socket.SOCK_STREAM else server.recv(5)
    except BlockingIOError:
        return False
    return True


@pytest.fixture
def socket_folder():
    with tempfile.TemporaryDirectory() as folder:  # tmp_path can be too long for a socket.
        yield Path(folder)


@pytest.fixture(params=["tcp", "udp", "unix", "abstract"])
def server(request, socket_folder):
    family, kind, address = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "unix": (socket.AF_UNIX, socket.SOCK_STREAM, str(socket_folder / "s")),
        "abstract": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{socket_folder}"),
    }[request.param]
    with socket.socket(family, kind) as made:
        made.bind(address)
        if kind == socket.SOCK_STREAM:
            made.listen()
        yield made


def test_the_environment_is_scrubbed(workspace_for, isolation, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hush")
    monkeypatch.setenv("SOME_ZONE", "Paris")
    workspace = workspace_for(isolation=isolation, settings=SandboxSettings(env=("SOME_ZONE",)))
    shown = workspace.run('env; touch "$HOME/x" "$TMPDIR/x"', Attachment(env={"GIVEN": "1"}))
    assert shown.returncode == 0
    assert {"SOME_ZONE=Paris", "GIVEN=1"} <= set(shown.stdout.splitlines())
    assert "hush" not in shown.stdout
    assert f"HOME={Path.home()}" not in shown.stdout.splitlines()


def test_host_files_are_out_of_reach(workspace_for, sandbox, tmp_path, checkout):
    for path in (tmp_path / "note", checkout / ".env"):
        path.write_text("hush")
    before = (tmp_path / "note").stat()
    other = workspace_for({"theirs": "hush"}, isolation=sandbox)
    workspace = workspace_for(isolation=sandbox)
    for path in (tmp_path / "note", checkout / ".env", other.top / "theirs"):
        assert "hush" not in workspace.run(f"cat {path}; ln -sf {path} link; cat link; ln {path} hard; cat hard").stdout
    workspace.run(
        f"ln -sf {tmp_path}/note link; for f in link {tmp_path}/note; do chmod 0 $f; touch -c $f; rm $f; done"
    )
    workspace.run(f"echo x > {tmp_path}/note; echo x > {checkout}/new")
    assert (tmp_path / "note").stat().st_ctime_ns == before.st_ctime_ns
    assert os.listdir(checkout) == [".env"]


def test_what_is_attached_is_read_only_and_only_for_that_process(workspace_for, sandbox, tmp_path):
    (given := tmp_path / "given").mkdir()
    (given / "file").write_text("shown")
    before = (given / "file").stat()
    workspace = workspace_for(isolation=sandbox)
    command = f"cd {given}; cat file; echo x >> file; touch new file; chmod 777 file"
    assert workspace.run(command, Attachment(readable=(given,))).stdout == "shown"
    assert ((given / "file").stat().st_ctime_ns, os.listdir(given)) == (before.st_ctime_ns, ["file"])
    assert workspace.run(f"cat {given}/file").returncode


def test_a_private_folder_is_masked_inside_the_environment(workspace_for, sandbox, tmp_path):
    environment = Environment(tmp_path / "env")
    (private := environment.path / "lib" / "evidence").mkdir()
    (private / "file").write_text("hush")
    workspace = workspace_for(isolation=sandbox, python=environment.python, private=(private,))
    done = workspace.run(f"cat {environment.path}/lib*/evidence/file; ls {private}; python -c 'print(1)'")
    assert done.stdout == "1\n"
    assert workspace.run(f"touch {environment.site}/x.pth").returncode


def test_modes_and_times_can_be_set_in_the_copy(workspace_for, sandbox):
    code = """if True:
        import os, shutil, tarfile
        os.chmod("a", 0o640); os.utime("a", (5, 7)); shutil.copy2("a", "b")
        os.symlink("absent", "link"); os.utime("link", (1, 2), follow_symlinks=False)
        with open("c", "w") as file: os.fchmod(file.fileno(), 0o600); os.utime(file.fileno(), (3, 4))
        print([(oct(s.st_mode)[-3:], s.st_mtime) for s in map(os.lstat, ["b", "link", "c"])])
    """
    done = workspace_for({"a": ""}, isolation=sandbox).run(["python", "-c", code])
    assert done.output == "[('640', 7.0), ('777', 2.0), ('600', 4.0)]\n"


def test_host_processes_are_out_of_reach(workspace_for, sandbox):
    with subprocess.Popen(["sleep", "600"], env={"SOME_TOKEN": "hush"}) as other:
        try:
            workspace = workspace_for(isolation=sandbox)
            assert workspace.run(f"cat /proc/{other.pid}/environ /proc/{other.pid}/cmdline").stdout == ""
            assert workspace.run(f"kill -0 {other.pid}").returncode
        finally:
            other.kill()


def test_a_command_has_no_capabilities(workspace_for, sandbox):
    assert workspace_for({"a": "x"}, isolation=sandbox).run("chmod 0 a && ! cat a").returncode == 0


def test_a_command_inherits_no_descriptor(workspace_for, isolation):
    code = "import os; print([n for n in range(3, 1024) if os.path.exists(f'/proc/self/fd/{n}')])"
    assert workspace_for(isolation=isolation).run(["python", "-c", code]).output == "[]\n"


def test_the_kernels_settings_are_read_only(workspace_for):
    assert workspace_for(isolation=require("namespaces")).run("test -w /proc/sys/kernel/core_pattern").returncode


def test_host_sockets_are_out_of_reach(workspace_for, sandbox, server):
    assert not reaches(workspace_for(isolation=sandbox), server)


def test_those_sockets_are_in_reach_without_a_sandbox(workspace_for, server):
    assert reaches(workspace_for(isolation="none"), server)


@pytest.mark.parametrize("server", ["unix"], indirect=True)
def test_an_attached_socket_is_in_reach(workspace_for, sandbox, server, socket_folder):
    assert reaches(workspace_for(isolation=sandbox), server, Attachment(socket_folders=(socket_folder,)))


@pytest.mark.parametrize("server", ["tcp"], indirect=True)
def test_the_network_is_an_opt_in(workspace_for, sandbox, server):
    assert reaches(workspace_for(isolation=sandbox, settings=SandboxSettings(network=True)), server)


def test_a_workspace_has_one_loopback_to_itself(workspace_for, sandbox):
    serve = """if True:
        import socket
        server = socket.create_server(("127.0.0.1", 0))
        print(server.getsockname()[1], flush=True)
        while True: server.accept()[0].send(b"hello")
    """
    workspace = workspace_for(isolation=sandbox)
    server = workspace.start(["python", "-c", serve])
    eventually(lambda: server.output_so_far.endswith("\n"))
    ask = f"import socket; print(socket.create_connection(('127.0.0.1', {int(server.output_so_far)}), 30).recv(5))"
    assert workspace.run(["python", "-c", ask]).output == "b'hello'\n"
    assert "ConnectionRefusedError" in workspace_for(isolation=sandbox).run(["python", "-c", ask]).stderr


@pytest.mark.parametrize(
    ("code", "need"),
    [
        ("import socket; socket.socket(type=socket.SOCK_DGRAM)", "network socket"),
        ("import multiprocessing; multiprocessing.Lock()", "shared memory"),
        ("import socket; socket.create_server({address})", "port that is in use"),
    ],
)
def test_what_landlock_cannot_isolate_is_not_run(workspace_for, code, need):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = ["python", "-c", code.format(address=taken.getsockname())]
        assert workspace_for(isolation=require("namespaces")).run(command).returncode == 0
        with pytest.raises(NotRun, match=need):
            workspace_for(isolation=require("landlock")).run(command)


@pytest.fixture
def without_bubblewrap(monkeypatch, tmp_path):
    require("landlock")
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_full_landlock_is_the_second_choice(launcher_for, without_bubblewrap):
    assert launcher_for().isolation == "landlock"
    with pytest.raises(NotRun, match="install bubblewrap"):
        launcher_for(isolation="namespaces").workspace(tree_of({}))


def test_an_older_landlock_has_to_be_asked_for(launcher_for, without_bubblewrap, monkeypatch):
    monkeypatch.setenv("SDD_LANDLOCK_ABI", "4")
    with pytest.raises(NotRun, match=r"install bubblewrap.*--sdd-isolation=landlock.*unix sockets"):
        launcher_for().workspace(tree_of({}))
    assert launcher_for().describe()["isolation"] == "unavailable"
    assert "unix sockets" in launcher_for(isolation="landlock").describe()["left_open"]


def test_an_older_landlock_leaves_open_only_what_it_says(workspace_for, server, tmp_path, monkeypatch):
    require("landlock")
    monkeypatch.setenv("SDD_LANDLOCK_ABI", "4")
    (tmp_path / "note").write_text("hush")
    workspace = workspace_for(isolation="landlock")
    assert workspace.run(f"cat {tmp_path}/note").returncode
    assert reaches(workspace, server) == (server.family == socket.AF_UNIX)


def test_with_no_sandbox_only_the_working_tree_runs(launcher_for, without_bubblewrap, monkeypatch):
    monkeypatch.setenv("SDD_LANDLOCK_ABI", "0")
    launcher = launcher_for()
    with launcher.in_place(tree_of({})) as workspace:
        assert workspace.run("echo ran").stdout == "ran\n"
    assert launcher.describe()["isolation"] == "none"
    with pytest.raises(NotRun, match=r"No sandbox works.*--sdd-isolation=none"):
        launcher.workspace(tree_of({}))


def test_macos_is_told_what_none_gives_up(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(NotRun, match=r"darwin.*--sdd-isolation=none the candidate could read"):
        sandboxes.choose(None)
    assert all(support.problem and "Linux" in support.remedy for support in sandboxes.survey())
