"""Whatever goes wrong, the verdict is right or INCONCLUSIVE, and nothing stays behind."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.contracts import CALCULATOR, TESTS, contract, verifier, with_verifiers
from support.projects import BIN, Outcome, Project

WEAKENED = {"tests/test_double.py": "def test_double():\n    pass\n"}


def processes_naming(word):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [int(file.parent.name)] * (word.encode() in file.read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def temporary():
    """A TMPDIR that PostgreSQL's user can enter."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def stalled(tmp_path, temporary):
    """A judge with a server, a command and a verifier all running."""
    seconds = f"600.{os.urandom(4).hex().translate(str.maketrans('abcdef', '123456'))}"
    source = f"@pytest.fixture\ndef waits(sdd_candidate): sdd_candidate.run('sleep {seconds}2')"
    checks = (f"{{id: slow, command: 'setsid sleep {seconds}1 & wait'}}", verifier("waits"))
    project = Project.create(tmp_path / "repo", with_verifiers(source, *checks, rest="database: {setup: []}"))
    folder = project.evidence_folder()
    folder.mkdir()
    (folder / "evidence.json").write_text("an earlier PASS")
    words = [BIN / "pytest", "--sdd-contract=task.yaml", f"--sdd-evidence={folder}", f"--junitxml={folder}/junit.xml"]
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(words, cwd=project.path, env=env, stdout=subprocess.DEVNULL, process_group=0) as judge:
        wait_until(lambda: all(processes_naming(f"sleep\0{seconds}{last}") for last in "12"))
        yield project, judge, folder, lambda: processes_naming(seconds) + processes_naming(str(temporary))
        judge.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_evidence_with_not_run(stalled, temporary, number):
    _, judge, folder, survivors = stalled
    os.killpg(judge.pid, number)
    outcome = Outcome(judge.wait(), "", folder)
    assert (outcome.exit, outcome.verdict, set(outcome.statuses.values())) == (1, "INCONCLUSIVE", {"NOT_RUN"})
    assert (folder / "junit.xml").read_text().count("<error") == 3
    assert (survivors(), list(temporary.iterdir())) == ([], [])


def test_after_sigkill_nothing_lives_on_and_the_next_run_clears_the_files(stalled, temporary):
    project, judge, folder, survivors = stalled
    judge.kill()
    wait_until(lambda: not survivors())
    assert not (folder / "evidence.json").exists()
    assert list(temporary.iterdir())
    project.gate("-k", "scope", env={"TMPDIR": str(temporary)})
    assert not list(temporary.iterdir())


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "repo", CALCULATOR | {"task.yaml": contract(TESTS)})
    project.branch({"notes.txt": "text"}, "honest")
    project.branch(WEAKENED, "weakened")
    return project


def test_eight_runs_at_once_and_then_a_damaged_cache(project, tmp_path):
    def verdict(job):
        number, candidate = job
        folder, cache = tmp_path / f"evidence-{number}", {"SDD_CACHE_DIR": str(tmp_path / "cache")}
        words = ("verify", "task.yaml", f"--candidate={candidate}", f"--evidence={folder}")
        return project.sdd(*words, folder=folder, env=cache).verdict

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(verdict, enumerate(["honest", "weakened"] * 4))) == ["PASS", "FAIL"] * 4
    entries = [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    assert entries
    for file in entries:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert list(map(verdict, enumerate(["honest", "weakened"]))) == ["PASS", "FAIL"]


@pytest.mark.parametrize("kilobytes", [4, 24, 64, 160])
def test_a_full_disk_gives_no_wrong_verdict(project, temporary, kilobytes):
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(kilobytes * 1024), "--tmpfs", temporary]
    if subprocess.run([*small_disk, "true"], check=False).returncode:
        pytest.skip("this bubblewrap cannot make a small disk")
    words = [BIN / "sdd", "verify", "task.yaml", "--candidate=honest"]
    env = os.environ | {"TMPDIR": str(temporary), "SDD_CACHE_DIR": str(temporary / "cache")}
    done = subprocess.run([*small_disk, *words], cwd=project.path, env=env, capture_output=True, text=True, check=False)
    assert "verdict: FAIL" not in done.stdout
    assert "Traceback" not in done.stderr
    assert (done.returncode == 0) == ("verdict: PASS" in done.stdout)
    assert kilobytes > 4 or done.returncode


def test_a_very_deep_or_locked_folder_is_cleared(tmp_path, temporary):
    dig = "import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')\nos.chmod('..', 0)"
    files = {"task.yaml": contract("{id: dig, command: python dig.py}"), "dig.py": dig}
    assert Project.create(tmp_path / "repo", files).gate(env={"TMPDIR": str(temporary)}).exit == 0
    assert not list(temporary.iterdir())
