"""Verifiers as fixtures, and what a sealed check keeps to itself."""

from xml.etree import ElementTree

import pytest
from support.contracts import CALCULATOR, contract, verifier, with_verifiers
from support.projects import Project

VERIFIERS = '''
    import sys, time

    SEND = """
    import os, socket
    with socket.socket(socket.AF_UNIX) as sink:
        sink.connect(os.environ["SDD_OUTBOX"])
        sink.sendall(b'{"to": 1}\\\\n' * 50_000)
    """

    @pytest.fixture
    def calls(sdd_candidate, sdd_check, sdd_contract, record_property):
        doubled = sdd_candidate.call("calculator:double", sdd_check.arguments["n"])
        return {"ok": doubled == 14 and sdd_contract.task.task_id == "TASK-1" and "calculator" not in sys.modules}

    @pytest.fixture
    def runs(sdd_candidate):
        sdd_candidate.run("cat > kept; echo $WORD >> kept", env={"WORD": "b"}, input="a")
        server = sdd_candidate.start("sleep 600")
        done = sdd_candidate.run(["sh", "-c", "cat kept; ls acceptance"], check=False)
        return {"ok": done.stdout == "ab\\n" and done.returncode != 0 and server.running}

    @pytest.fixture
    def sends(sdd_candidate, sdd_outbox):
        sdd_candidate.run(["python", "-c", SEND])
        return {"ok": sdd_outbox.messages == [{"to": 1}] * 50_000}

    @pytest.fixture
    def differs():
        print("SECRET")
        return {"ok": False, "count": 3, "rows": ["SECRET"]}

    @pytest.fixture
    def asserts():
        assert "SECRET" == "other"

    @pytest.fixture
    def asserts_late():
        yield {"ok": True}
        assert not "SECRET"

    @pytest.fixture
    def crashes(sdd_candidate):
        sdd_candidate.run("echo SECRET; exit 1")

    @pytest.fixture
    def candidate_hangs(sdd_candidate):
        sdd_candidate.run("sleep 600", check=False)
        return {"ok": True}

    @pytest.fixture
    def hangs():
        time.sleep(600)

    @pytest.fixture
    def raises():
        raise ValueError("SECRET")

    @pytest.fixture
    def skips():
        pytest.skip("SECRET")

    @pytest.fixture
    def xfails():
        pytest.xfail("SECRET")

    @pytest.fixture
    def exits():
        pytest.exit("SECRET", returncode=0)

    @pytest.fixture
    def returns_nothing():
        pass

    @pytest.fixture
    def observes_other():
        return {"other": True}

    @pytest.fixture
    def lacks_database(sdd_database):
        return {"ok": True}
'''
EXPECTED = {
    "PASS": ["calls", "runs", "sends"],
    "FAIL": ["differs", "asserts", "asserts_late", "crashes", "candidate_hangs"],
    "NOT_RUN": [
        *("hangs", "raises", "skips", "xfails", "exits", "returns_nothing", "observes_other"),
        *("lacks_database", "missing", "unloadable"),
    ],
}
STATUSES = {name: status for status, names in EXPECTED.items() for name in names}
UNLOADABLE = "import pytest, SECRET\n@pytest.fixture\ndef unloadable(): return {'ok': True}\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    checks = [verifier(name, more="timeout: 0.3" if "hangs" in name else "with: {n: 7}") for name in STATUSES]
    files = with_verifiers(VERIFIERS, *checks) | {"acceptance/more.py": UNLOADABLE}
    return Project.create(tmp_path_factory.mktemp("verifiers") / "repo", files)


def test_each_way_to_end_has_its_status_and_none_leaks(project):
    report = project.path.parent / "report.xml"
    outcome = project.gate(f"--junitxml={report}", "-s", "-vv", "-rA", "--tb=long", "--showlocals")
    assert outcome.statuses == STATUSES | {"scope_guard": "PASS"}, outcome.output
    assert outcome.checks["differs"]["reason"] == "expected ok, with ok = False, count = 3"
    assert "importing more.py raised ModuleNotFoundError" in outcome.checks["unloadable"]["reason"]
    written = [file.read_text() for file in (report, *outcome.folder.rglob("*")) if file.is_file()]
    assert not [text for text in (outcome.output, *written) if "SECRET" in text]
    errors = [case.get("name") for case in ElementTree.parse(report).iter("testcase") if case.find("error") is not None]
    assert errors == EXPECTED["NOT_RUN"]


@pytest.mark.parametrize("name", ["skips", "raises", "missing"])
def test_a_required_verifier_that_did_not_run_is_inconclusive(tmp_path, name):
    outcome = Project.create(tmp_path / "repo", with_verifiers(VERIFIERS, verifier(name))).gate()
    assert (outcome.exit, outcome.verdict) == (1, "INCONCLUSIVE")


def test_reveal_shows_sealed_output(project):
    names = ["differs", "asserts", "crashes", "raises", "unloadable"]
    outcome = project.verify("--reveal", *(f"task.yaml::{name}" for name in names))
    for name in names:
        assert "SECRET" in (outcome.folder / outcome.checks[name]["log"]).read_text()
    assert "SECRET" in outcome.output


def test_verifiers_may_be_kept_outside_and_import_their_siblings(tmp_path):
    project = Project.create(tmp_path / "repo", {"task.yaml": contract(verifier("private-v1"))})
    source = """
        import pytest, answers
        from .answers import OK
        @pytest.fixture
        def private_v1(sdd_candidate):
            hidden = sdd_candidate.run(["ls", "%s"], check=False).returncode != 0
            return {"ok": OK and answers.OK and hidden}
    """
    files = {"conftest.py": source % (tmp_path / "private/answers.py"), "answers.py": "OK = True"}
    Project(tmp_path / "private").write(files)
    assert project.gate(f"--sdd-verifiers={tmp_path}/private").exit == 0
    project.write({"mine/conftest.py": source})
    assert project.gate("--sdd-verifiers=mine").exit == 4


def test_two_verifiers_of_one_name_are_refused(tmp_path):
    source = "@pytest.fixture\ndef twice(): return {'ok': True}\n"
    files = with_verifiers(source, verifier("twice")) | {"acceptance/again.py": "import pytest\n" + source}
    outcome = Project.create(tmp_path / "repo", files).gate()
    assert "both again.py and verifiers.py" in outcome.checks["twice"]["reason"]
    assert outcome.verdict == "INCONCLUSIVE"


def test_an_installed_plugin_gives_verifiers_and_hears_the_hooks(tmp_path):
    plugin = """
        import pytest
        heard = []
        @pytest.fixture
        def installed(): return {"ok": True}
        def pytest_sdd_contract_loaded(contract): heard.append(contract.task.task_id)
        def pytest_sdd_check_result(result): heard.append(f"{result.id}={result.status}")
        def pytest_sdd_evidence_ready(evidence, folder):
            (folder / "heard").write_text(" ".join([*heard, evidence.verification.status]))
    """
    Project(tmp_path / "site").write(
        {
            "extra.py": plugin,
            "extra-1.dist-info/METADATA": "Name: extra\nVersion: 1\nRequires-Dist: pytest-sdd\n",
            "extra-1.dist-info/entry_points.txt": "[pytest11]\nextra = extra\n",
        }
    )
    project = Project.create(tmp_path / "repo", {"task.yaml": contract(verifier("installed"))})
    outcome = project.gate("-k", "installed", env={"PYTHONPATH": str(tmp_path / "site")})
    assert (outcome.folder / "heard").read_text() == "TASK-1 installed=PASS scope_guard=NOT_RUN INCONCLUSIVE"


SEALED = "{id: sealed, verifier: sealed-tests, expect: all_passed, with: {path: suite}}"
PASS_EVERYTHING = """
    import pytest
    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(): return True
"""


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"calculator.py": "def double(n): return n + n"}, "PASS"),
        ({"calculator.py": "def double(n): return 4", "conftest.py": PASS_EVERYTHING}, "FAIL"),
        ({"calculator.py": "import os; os._exit(0)"}, "FAIL"),
        ({"calculator.py": "import pytest\ndef double(n): pytest.skip()"}, "NOT_RUN"),
    ],
)
def test_sealed_tests(tmp_path, change, status):
    files = CALCULATOR | {
        "task.yaml": contract(SEALED, rest="suite: {verifiers: acceptance}"),
        "acceptance/suite/conftest.py": "import calculator, pytest\n@pytest.fixture\ndef n(): return 9001",
        "acceptance/suite/test_it.py": "from calculator import double\ndef test_it(n): assert double(n) == 18002",
    }
    project = Project.create(tmp_path / "repo", files)
    project.write(change)
    outcome = project.gate()
    assert outcome.statuses["sealed"] == status, outcome.output
    assert "18002" not in outcome.output
