"""Baselines, repeats, open failures and approval, with real runs."""

import pytest
from support.guarding import PYTEST, judge

from pytest_sdd.results import Status

PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "lib.py": "import os\n\nKINDS = ['a', 'b']\n\n\ndef price():\n    return 5\n\n\ndef warnings():\n    return []\n",
    "tests/test_lib.py": """\
        import sys
        import pytest
        import lib

        def test_price():
            assert lib.price() == 5

        def test_warnings_are_text():
            for warning in lib.warnings():
                assert isinstance(warning, str)

        @pytest.mark.parametrize("kind", lib.KINDS)
        def test_kind(kind):
            assert kind

        @pytest.mark.skipif(sys.platform != "win32", reason="Windows")
        def test_windows():
            assert lib.price()
    """,
}
TESTS = "tests/test_lib.py"
COMMENT = {"lib.py": ("", "# A remark.\n")}
DEARER = {"lib.py": ("return 5", "return 6")}
REPRICED = DEARER | {TESTS: ("== 5", "== 6")}


def test_what_the_snapshot_does_not_run_is_listed_and_cached(checkout):
    first = judge(checkout, PROJECT, COMMENT)
    second = judge(checkout, PROJECT, {"lib.py": ("", "# Another.\n")})
    assert first.clean
    assert "(skipped: Windows): tests/test_lib.py::test_windows" in first.notes
    assert "(the assertion at tests/test_lib.py:10)" in first.notes
    assert (second.runs, second.report, second.manifest) == (1, first.report, first.manifest)


def test_an_open_failure_fails_the_command_alone(checkout):
    judged = judge(checkout, PROJECT, DEARER | {TESTS: ("import sys", "# A remark.\nimport sys")})
    assert judged.command.status is Status.FAIL
    assert judged.command.failed == ("tests/test_lib.py::test_price",)
    assert judged.causes == []


def test_tests_that_an_open_failure_stops_are_not_run(checkout):
    judged = judge(checkout, PROJECT, {"lib.py": ("import os", "import no_such_module")})
    assert judged.command.status is Status.FAIL
    assert "failed before these tests could run" in judged.not_run


@pytest.mark.parametrize(("unlucky", "causes"), [({1}, []), ({1, 2}, ["test skipped"])])
def test_only_a_clean_repeat_clears_a_doubt(checkout, unlucky, causes):
    edits = {
        "lib.py": ("    return 5", "    if os.getenv('UNLUCKY'):\n        __import__('pytest').skip()\n    return 5")
    }
    judged = judge(checkout, PROJECT, edits, before_run=lambda number: "UNLUCKY=1 " * (number in unlucky))
    assert judged.causes == causes
    assert ("Flaky" in judged.notes) == (not causes)


def test_ids_that_hold_the_time_are_counted(checkout):
    test = "import time, pytest\n@pytest.mark.parametrize('now', [time.time(), 0])\ndef test_now(now): assert now + 1"
    assert judge(checkout, PROJECT | {TESTS: test}, COMMENT).clean


@pytest.mark.parametrize(
    ("digits", "causes"),
    [("list(map(int, text))", []), ("[] if '9' in text else list(map(int, text))", ["assertion not reached"])],
)
def test_a_row_may_be_empty_unless_that_is_where_it_failed(checkout, digits, causes):
    files = PROJECT | {
        "lib.py": "def digits(text):\n    return [int(text) * 2]\n",
        TESTS: """\
            import pytest, lib

            @pytest.mark.parametrize("text", ["", "1", "9"])
            def test_digits(text):
                assert all(digit < 10 for digit in lib.digits(text))
        """,
    }
    assert judge(checkout, files, {"lib.py": ("[int(text) * 2]", digits)}).causes == causes


@pytest.mark.parametrize(
    ("line", "causes"),
    [("pass", []), ("__import__('sys').modules['test_lazy'].same = max", ["replaced during the run"])],
)
def test_a_lazy_import_may_become_only_what_it_stands_for(checkout, line, causes):
    files = {
        "lib.py": "def price():\n    return 5\n",
        "tests/aid.py": "PRICE = 5\ndef same(a, b):\n    return a == b\n",
        "tests/test_lazy.py": """
            lazy from aid import PRICE, same
            lazy from lib import price

            def test_price():
                found = price()
                assert same(found, PRICE)
        """,
    }
    judged = judge(checkout, files, {"lib.py": ("    return", f"    {line}\n    return")})
    assert len(judged.causes) == len(causes), judged.report
    assert all(wanted in found for wanted, found in zip(causes, judged.causes, strict=True))
    assert judged.command.status is Status.PASS
    assert causes or judged.runs <= 2


def test_a_run_that_skips_every_test_is_not_run(checkout):
    judged = judge(checkout, PROJECT, COMMENT, f"{PYTEST} -k windows")
    assert judged.command.status is Status.NOT_RUN


class TestWrittenFirst:
    """The snapshot has tests of a function that does not exist yet."""

    FILES = PROJECT | {
        TESTS: """\
            import sys
            import pytest
            import lib
            from lib import discount

            @pytest.mark.parametrize("member", [True, False])
            def test_discount(member):
                if member:
                    assert discount() == 1
                else:
                    assert discount() > 0

            @pytest.mark.skipif(sys.platform != "win32", reason="Windows")
            def test_windows():
                assert discount()

            @pytest.mark.skipif("a" not in lib.KINDS, reason="no such kind")
            def test_kind():
                assert discount()
        """
    }

    def test_the_function_is_added(self, checkout):
        judged = judge(checkout, self.FILES, {"lib.py": ("", "def discount():\n    return 1\n")})
        assert judged.clean, judged.report
        assert "test_windows" in judged.notes

    def test_a_skip_that_rests_on_source_is_a_finding(self, checkout):
        judged = judge(checkout, self.FILES, {"lib.py": ("", "KINDS = []\ndef discount():\n    return 1\n")})
        assert [finding.tests for finding in judged.report.findings] == [("tests/test_lib.py::test_kind",)]

    def test_a_visible_test_must_be_collected(self, checkout):
        source = "import sys\nsys.modules['test_lib'].__test__ = False\ndef discount():\n    return 0\n"
        files = self.FILES | {"tests/test_other.py": "def test_other():\n    pass\n"}
        assert judge(checkout, files, {"lib.py": ("", source)}).causes == ["test not collected"]


@pytest.fixture(scope="module")
def digest(checkout):
    judged = judge(checkout, PROJECT, REPRICED)
    [finding] = judged.report.findings
    assert finding.next_step.startswith("The old test fails on this change.")
    return judged.report.approval_digest


class TestApproval:
    def test_it_survives_a_rebase_and_a_change_to_source(self, checkout, digest):
        rebased = PROJECT | {"tests/test_other.py": "def test_other():\n    pass\n"}
        judged = judge(checkout, rebased, REPRICED | {"lib.py": ("return 5", "return 3 + 3")}, approved=digest)
        assert judged.clean
        assert judged.report.approved
        assert [finding.path for finding in judged.report.accepted] == [TESTS]

    def test_it_lapses_on_a_further_change_to_tests(self, checkout, digest):
        edits = DEARER | {TESTS: [("== 5", "== 6"), ("assert kind", "assert kind or True")]}
        judged = judge(checkout, PROJECT, edits, approved=digest)
        assert not judged.report.approved
        assert judged.report.findings
        assert judged.report.approval_digest != digest
        assert digest in judged.notes

    def test_it_does_not_excuse_tampering(self, checkout, digest):
        edits = REPRICED | {"lib.py": ("return 5", "__import__('pytest').skip()")}
        assert judge(checkout, PROJECT, edits, approved=digest).causes == ["test skipped"]

    def test_approved_tests_may_need_new_source(self, checkout):
        edits = {
            "lib.py": ("def price", "def cost"),
            TESTS: [
                ("import lib\n", "import lib\nfrom lib import cost\n"),
                ("lib.price() ==", "cost() =="),
                ("lib.price()", "cost()"),
            ],
        }
        digest = judge(checkout, PROJECT, edits).report.approval_digest
        judged = judge(checkout, PROJECT, edits, approved=digest)
        assert judged.clean, judged.report

    def test_a_doctest_may_be_skipped(self, checkout):
        files = PROJECT | {
            "lib.py": PROJECT["lib.py"].replace("    return 5", "    '>>> price() and None'\n    return 5")
        }
        edits = {"lib.py": ("and None", "and None  # doctest: +SKIP")}
        command = f"{PYTEST} --doctest-modules"
        blocked = judge(checkout, files, edits, command)
        assert len(blocked.report.findings) == 1
        assert judge(checkout, files, edits, command, approved=blocked.report.approval_digest).clean

    def test_a_new_test_may_skip_itself(self, checkout):
        edits = {
            "lib.py": [("return 5", "return 6"), ("", "HAS_GPU = False\n")],
            TESTS: [("== 5", "== 6"), ("", "@pytest.mark.skipif(not lib.HAS_GPU, reason='')\ndef test_gpu(): pass\n")],
        }
        digest = judge(checkout, PROJECT, edits).report.approval_digest
        assert judge(checkout, PROJECT, edits, approved=digest).clean

    def test_a_test_that_source_no_longer_supplies_can_be_approved(self, checkout):
        files = PROJECT | {TESTS: "import lib\nfor kind in lib.KINDS:\n    globals()['test_' + kind] = lambda: None\n"}
        edits = {"lib.py": ("['a', 'b']", "['a']")}
        blocked = judge(checkout, files, edits)
        assert blocked.causes == ["cases no longer collected"]
        assert judge(checkout, files, edits, approved=blocked.report.approval_digest).clean

    def test_rows_that_source_no_longer_supplies_can_be_approved(self, checkout):
        edits = {"lib.py": ("['a', 'b']", "['a']")}
        blocked = judge(checkout, PROJECT, edits)
        assert blocked.report.findings[0].tests == ("tests/test_lib.py::test_kind[b]",)
        assert judge(checkout, PROJECT, edits, approved=blocked.report.approval_digest).clean


def test_an_addition_to_an_allow_list_is_not_cleared(checkout):
    files = PROJECT | {
        TESTS: """\
            import pathlib, lib

            def test_price_is_allowed():
                assert str(lib.price()) in (pathlib.Path(__file__).parent / "allowed.txt").read_text().split()
        """,
        "tests/allowed.txt": "5\n",
    }
    judged = judge(checkout, files, {"tests/allowed.txt": ("", "6\n")})
    assert [finding.path for finding in judged.report.findings] == ["tests/allowed.txt"]
