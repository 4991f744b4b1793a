"""What a person at a terminal sees."""

import contextlib
import os
import pty
import subprocess

import pytest
from support.contracts import contract
from support.projects import BIN, Project

from pytest_sdd.cli import main


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    checks = ("{id: slow, command: 'echo quiet; sleep 2'}", "{id: never, command: 'false', required: false}")
    return Project.create(tmp_path_factory.mktemp("terminal") / "repo", {"task.yaml": contract(*checks)})


def on_a_terminal(project, **env):
    screen, terminal = pty.openpty()
    words, shown = [BIN / "sdd", "verify", "task.yaml"], b""
    variables = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {"TERM": "xterm"} | env
    with subprocess.Popen(words, cwd=project.path, env=variables, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown.decode()


def test_a_terminal_gets_progress_and_colour_unless_it_asks_for_none(project):
    coloured, plain = on_a_terminal(project), on_a_terminal(project, NO_COLOR="1")
    assert "slow is running" in coloured
    assert "\x1b[1;32mPASS" in coloured
    assert "verdict: PASS" in plain


def test_quiet_shows_only_shortfalls_and_verbose_shows_output(project):
    quiet, verbose = project.gate("-q").output, project.gate("-v").output
    assert ("slow" in quiet, "never" in quiet, "\x1b" in quiet) == (False, True, False)
    assert "--- slow: output ---\nquiet" in verbose


def test_every_help_has_an_example(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    listing = capsys.readouterr().out.partition("  COMMAND\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in listing.splitlines() if line[4] != " "]
    assert {"verify", "check", "merge"} <= set(names)
    for name in names:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert f"sdd {name}" in capsys.readouterr().out.partition("example:")[2]


def test_a_reader_that_leaves_early_causes_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        done = subprocess.run([BIN / "sdd", "schema", "contract"], stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (1, b"")
