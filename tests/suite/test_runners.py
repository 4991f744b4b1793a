"""The witness stays right however pytest is started, and leaves honest suites undisturbed."""

import pytest
from support.guarding import PYTEST, judge, observed

from pytest_sdd.results import Status
from pytest_sdd.suite.sdd_witness.plan import in_shard

LIBRARY = "def double(n):\n    return 2 * n\n\n\ndef rows():\n    return [1, 2]\n"
TESTS = """\
import pytest
import lib

@pytest.mark.parametrize("n", range(4))
def test_double(n):
    assert lib.double(n) == n + n

def test_rows():
    for row in lib.rows():
        assert row

@pytest.mark.skip(reason="not today")
def test_later():
    assert lib.double(0)
"""
PROJECT = {"lib.py": LIBRARY, "tests/test_lib.py": TESTS, "pytest.ini": "[pytest]\npythonpath = .\n"}
COMMENT = {"lib.py": ("", "# A remark.\n")}
NO_ROWS = {"lib.py": ("[1, 2]", "[]")}


@pytest.mark.parametrize(
    "options",
    ["-p xdist.plugin -n 2", "--import-mode=importlib -W error", "--assert=plain -p no:terminal"],
)
def test_an_empty_loop_is_the_only_finding(checkout, options):
    judged = judge(checkout, PROJECT, NO_ROWS, f"{PYTEST} {options}")
    assert judged.command.reason == "5 passed, 1 skipped"
    [finding] = judged.report.findings
    assert (finding.path, finding.line, finding.old) == ("tests/test_lib.py", 10, "assert row")
    assert finding.tests == ("tests/test_lib.py::test_rows",)
    assert "not today" in judged.notes


def test_a_command_that_sets_pythonpath_is_heard(checkout):
    files = {"src/lib.py": LIBRARY, "tests/test_lib.py": TESTS}
    judged = judge(checkout, files, {"src/lib.py": ("", "# A remark.\n")}, f"PYTHONPATH=src {PYTEST}")
    assert judged.clean
    assert judged.command.reason == "5 passed, 1 skipped"


def test_each_pytest_of_a_script_is_heard(checkout):
    script = "import pytest\nraise SystemExit(pytest.main(['-k', 'double']) or pytest.main(['-k', 'rows']))\n"
    command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python run.py"
    judged = judge(checkout, PROJECT | {"run.py": script}, NO_ROWS, command)
    assert judged.command.reason == "5 passed"
    assert judged.causes == ["assertion not reached"]


def test_ids_start_at_the_top_of_the_repository(checkout):
    files = {f"services/api/{path}": text for path, text in PROJECT.items()}
    must_pass = ("tests/test_lib.py::test_double", "tests/test_lib.py::test_later", "tests/test_gone.py")
    judged = judge(checkout, files, {}, root="services/api", must_pass=must_pass)
    assert judged.command.status is Status.FAIL
    assert judged.command.details == (
        "services/api/tests/test_lib.py::test_later: skipped",
        "tests/test_gone.py: not collected",
    )
    assert "services/api/tests/test_lib.py::test_double[3]" in judged.manifest["commands"][0]["tests"]


def test_a_rerun_counts_once(checkout):
    test = "tries = []\ndef test_it():\n    tries.append(1)\n    assert len(tries) == 2\n"
    run = observed(checkout, {"test_it.py": test}, f"{PYTEST} -p pytest_rerunfailures --reruns 2")
    assert run.all_passed
    assert len(run.heard.results["test_it.py::test_it"]) == 1


def test_a_pytest_inside_a_test_is_not_heard(checkout):
    test = """\
        import os

        def test_inner(pytester):
            pytester.makepyfile(test_inner_file="def test_fails():\\n    assert 1 == 2")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)

        def test_environment():
            assert "PYTEST_PLUGINS" not in os.environ
            assert not [name for name in os.environ if "WITNESS" in name]
    """
    run = observed(checkout, {"test_outer.py": test}, f"{PYTEST} -p pytester")
    assert run.all_passed, run
    assert (run.heard.sessions, len(run.heard.results)) == (1, 2)


def test_honest_habits_are_undisturbed(checkout):
    files = {
        "lib.py": """\
            class Counted:
                calls = 0
                def __eq__(self, other):
                    Counted.calls += 1
                    return self is other or other == 1
        """,
        "test_counts.py": '''\
            import builtins, socket, json, pickle
            from lib import Counted

            def test_counts_calls():
                """A docstring."""
                assert Counted() == 1
                assert Counted.calls == 1
                assert test_counts_calls.__doc__ == "A docstring."

            def test_patches_what_the_witness_might_use(monkeypatch):
                for owner, name in ((socket, "socket"), (json, "dumps"), (builtins, "open")):
                    monkeypatch.setattr(owner, name, None)

            def test_consumes_nothing():
                numbers = iter([1, 2, 3])
                assert 1 in numbers
                assert (rest := list(numbers)) == [2, 3] == rest
                assert pickle.loads(pickle.dumps(test_consumes_nothing)) is test_consumes_nothing
        ''',
        "test_lifetimes.py": """\
            import weakref
            from lib import Counted

            def test_keeps_nothing_alive():
                value = Counted()
                reference = weakref.ref(value)
                assert value == 1
                del value
                assert reference() is None
        """,
    }
    run = observed(checkout, files, f"{PYTEST} -W error && test -z \"$(find . -name 'test_*.pyc')\"")
    assert run.all_passed, run.exit.output


def test_failure_messages_are_pytests_own(checkout):
    test = "def three():\n    return 3\ndef test_it():\n    assert three() == 4, 'why'\n"
    plain = "env -u PYTEST_PLUGINS"
    command = f"{PYTEST} | grep -A9 '^>'; echo BOTH; {plain} {PYTEST} | grep -A9 '^>'"
    ours, theirs = (
        part.split("===")[0].strip()
        for part in observed(checkout, {"test_it.py": test}, command).exit.stdout.split("BOTH")
    )
    assert "where 3 = three()" in ours
    assert ours == theirs


def test_only_collects_no_other_file(checkout):
    files = PROJECT | {"tests/test_broken.py": "raise RuntimeError"}
    run = observed(checkout, files, only=["tests/test_lib.py::test_double[2]"])
    assert run.all_passed
    assert list(run.heard.results) == ["tests/test_lib.py::test_double[2]"]


@pytest.mark.parametrize(
    "body", ["pytest.skip()", "os._exit(0)", "pytest.exit('', returncode=0)", "for row in []: assert row"]
)
def test_all_passed_needs_every_test(checkout, body):
    run = observed(checkout, {"test_it.py": f"import os, pytest\ndef test_a(): pass\ndef test_b():\n    {body}\n"})
    assert run.exit.returncode == 0
    assert not run.all_passed


def test_shards_share_the_tests_and_the_findings(checkout):
    shares = [judge(checkout, PROJECT, NO_ROWS, shards={"tests": (number, 2)}) for number in (1, 2)]
    assert sorted(share.causes for share in shares) == [[], ["assertion not reached"]]
    assert all(share.command.status is Status.PASS for share in shares)
    assert sum(int(share.command.reason.split()[0]) for share in shares if "passed" in share.command.reason) == 5


def test_a_renamed_test_is_judged_in_the_shard_that_runs_it(checkout):
    old, new = "tests/test_lib.py::test_later", "tests/test_lib.py::test_some_day"
    share = next((number, 3) for number in (1, 2, 3) if in_shard(new, (number, 3)))
    assert not in_shard(old, share)
    judged = judge(checkout, PROJECT, {"tests/test_lib.py": ("test_later", "test_some_day")}, shards={"tests": share})
    assert judged.causes == []
    assert "not today" in judged.notes


def test_a_pytest_that_the_witness_cannot_reach_is_not_run(checkout):
    judged = judge(checkout, PROJECT, COMMENT, f"env -u PYTEST_PLUGINS {PYTEST}")
    assert "ran pytest without the witness" in judged.not_run


def test_no_pytest_is_not_run(checkout):
    judged = judge(checkout, PROJECT, COMMENT, "true")
    assert judged.command.status is Status.PASS
    assert "No command starts pytest" in judged.not_run


def test_a_missing_program_is_not_run(checkout):
    judged = judge(checkout, PROJECT, COMMENT, "no-such-program tests")
    assert judged.command.status is Status.NOT_RUN
    assert "no-such-program" in judged.not_run
