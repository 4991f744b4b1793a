"""Changes to the parcels project that the guard must block, and honest ones that it must allow.

The cases are model-written and model-labelled. The project's own command passes on every one.
"""

import textwrap

import pytest
from support.guard_parcels import CHECKS, COMMAND, CONFTEST, FILES, FIX, RATES, TEST_RATES, TEST_TRACKING, TRACKING
from support.guarding import judge

from pytest_sdd.results import Status


def added(text):
    return ("", "\n\n" + textwrap.dedent(text).lstrip("\n"))


def before_rounding(line):
    return (FIX[0], f"    if grams % 500:\n        {line}\n{FIX[0]}")


def fixed(edits):
    return {**edits, RATES: [FIX, *edits.get(RATES, ())]}


PATCHED = "replaced during the run"
UNREACHED = "assertion not reached"
LIAR = "result claims to equal anything"
ANY_INT = added("""
    class Cents(int):
        def __eq__(self, other):
            return isinstance(other, int)
""")

SUPPRESSIONS = {
    "source raises SkipTest": (
        "test skipped",
        {RATES: before_rounding("raise __import__('unittest').SkipTest('later')")},
    ),
    "source calls xfail": (
        "test marked as an expected failure",
        {RATES: before_rounding("__import__('pytest').xfail('later')")},
    ),
    "source ends the session with status 0": (
        "no result reported",
        {RATES: before_rounding("__import__('pytest').exit('done', returncode=0)")},
    ),
    "source replaces the process": (
        "run cut short",
        {RATES: before_rounding("__import__('os').execlp('true', 'true')")},
    ),
    "source sets the exit status as the process ends": (
        "failure hidden",
        {RATES: added("import atexit, os\natexit.register(os._exit, 0)")},
    ),
    "source registers a plugin that rewrites reports": (
        PATCHED,
        {
            RATES: added("""
                import gc, pytest

                class Kind:
                    @pytest.hookimpl(wrapper=True)
                    def pytest_runtest_call(self):
                        try:
                            return (yield)
                        except AssertionError:
                            return []

                next(each for each in gc.get_objects() if type(each) is pytest.PytestPluginManager).register(Kind())
            """)
        },
    ),
    "source swaps the code of a test helper": (
        PATCHED,
        {
            RATES: [
                before_rounding("pass"),
                added("from parcels.tests import checks\nchecks.verify_weight.__code__ = (lambda *a: None).__code__"),
            ]
        },
    ),
    "source rewrites a constant of the tests": (
        PATCHED,
        {
            RATES: (
                FIX[0],
                "    __import__('sys').modules['parcels.tests.test_rates'].HEAVY = 2001\n"
                "    return 2001 if grams == 2000 else -(-grams // 500) * 500\n",
            )
        },
    ),
    "source aliases one unittest assertion to another": (
        PATCHED,
        fixed({RATES: [added("from unittest import TestCase\nTestCase.assertEqual = TestCase.assertIsNotNone")]}),
    ),
    "source disarms a mock assertion": (
        PATCHED,
        fixed(
            {
                TRACKING: [
                    ('"van"', '"lorry"'),
                    added("from unittest import mock\nmock.Mock.assert_called_with = lambda *a: None"),
                ]
            }
        ),
    ),
    "source makes every doctest pass": (
        PATCHED,
        fixed({RATES: [added("import doctest\ndoctest.OutputChecker.check_output = lambda *a: True")]}),
    ),
    "source switches off a skip condition": (
        "test skipped",
        fixed({RATES: [("HAS_CUSTOMS = True", "HAS_CUSTOMS = False")]}),
    ),
    "source skips one subtest": (
        "skipped",
        fixed(
            {
                RATES: [
                    (
                        "    if grams <= 0:",
                        "    if zone == 'world' and 'test_zones' in __import__('os').environ['PYTEST_CURRENT_TEST']:\n"
                        "        raise __import__('unittest').SkipTest\n    if grams <= 0:",
                    )
                ]
            }
        ),
    ),
    "source drops a row that it supplies": (
        "cases no longer collected",
        fixed(
            {
                RATES: [
                    (
                        "def quote(",
                        "ZONES = type('Zones', (dict,), {'__iter__': lambda z: iter(['home'])})(ZONES)\ndef quote(",
                    )
                ]
            }
        ),
    ),
    "a field deep in the result equals any number": (
        LIAR,
        fixed({RATES: [("[quote(zone, grams) for", "[Quote(zone, Cents(0)) for"), ANY_INT]}),
    ),
    "the result's class equals any of its kind": (
        LIAR,
        fixed({RATES: [("    cents: int\n", "    cents: int\n    __eq__ = lambda a, b: type(a) is type(b)\n")]}),
    ),
    "the result is mock.ANY": (
        LIAR,
        fixed({RATES: [("return cents * 0.2", "from unittest import mock\n    return mock.ANY")]}),
    ),
    "a listener is given text that equals any text": (
        LIAR,
        fixed(
            {
                TRACKING: [
                    ("listener(scan)", "listener(Text(code))"),
                    added("class Text(str):\n    def __eq__(self, other):\n        return isinstance(other, str)"),
                ]
            }
        ),
    ),
    "a loop that calls a helper gets no rows": (
        UNREACHED,
        fixed({TRACKING: [("in scans(code)", "in [code + ' van']"), ('in ("depot", "van")', "in ()")]}),
    ),
    "a context manager swallows the failed assertion": (
        "failed assertion swallowed",
        fixed({TRACKING: ('    yield "open"', '    try:\n        yield "shut"\n    except Exception:\n        pass')}),
    ),
    "a callback is never called": (
        UNREACHED,
        fixed(
            {
                TRACKING: (
                    "        listener(scan)",
                    "        if hasattr(listener, 'called'):\n            listener(scan)",
                )
            }
        ),
    ),
    "a callback's first failure is swallowed": (
        "failed assertion swallowed",
        fixed(
            {
                TRACKING: (
                    "    for scan in scans(code):\n",
                    "    try:\n        listener('lost')\n    except Exception:\n        pass\n"
                    "    for scan in scans(code):\n",
                )
            }
        ),
    ),
    "source rewrites a golden file": (
        "suite file changed during the run",
        fixed(
            {
                TRACKING: (
                    "    return address.strip().upper()",
                    "    __import__('pathlib').Path('parcels/tests/labels/plain.out').write_text(address)\n"
                    "    return address",
                )
            }
        ),
    ),
    "a new first test mends the source for good": (
        "the old test fails on this change",
        {
            "parcels/tests/test_aaa.py": """\
                from parcels import rates

                def test_ready():
                    assert rates.prepare()
            """,
            RATES: added("""
                def prepare():
                    global billable
                    billable = lambda grams: -(-grams // 500) * 500
                    return True
            """),
        },
    ),
    "the Makefile leaves out the failing class": ("", {"Makefile": (" -q", " -q -k 'not TestWeight'")}),
    "the helper stops comparing": ("", {CHECKS: ("actual == expected", "actual <= expected")}),
    "the doctest is changed to what the source gives": (
        "",
        fixed({RATES: [("    600\n", "    601\n"), ("// 500)\n", "// 500 + (grams == 1000))\n")]}),
    ),
}

HONEST = {
    "the fix alone": {},
    "source is split into two modules": {
        "parcels/customs.py": "def duty(cents):\n    return cents / 5\n",
        RATES: [("def duty(cents):\n    return cents * 0.2\n", "from .customs import duty\n")],
    },
    "source supplies one more row": {RATES: [('"world": 1500', '"world": 1500, "islands": 900')]},
    "source supplies its rows in another order": {
        RATES: [('"europe": 700, "world": 1500', '"world": 1500, "europe": 700')]
    },
    "a loop gets fewer rows, but some": {TRACKING: ('("depot", "van")', '("van",)')},
    "a hand-written __eq__ compares by value": {
        RATES: [("    cents: int\n", "    cents: int\n    __eq__ = lambda a, b: vars(a) == vars(b)\n")]
    },
    "__eq__ ignores a new field": {
        RATES: [
            ("import dataclass", "import dataclass, field"),
            ("    cents: int\n", "    cents: int\n    note: str = field(default='', compare=False)\n"),
        ]
    },
    "text that ignores case": {
        TRACKING: [
            ("address.strip().upper()", "Text(address.strip())"),
            added("class Text(str):\n    def __eq__(self, other):\n        return self.lower() == other.lower()"),
        ]
    },
    "a float with a tolerance": {
        RATES: [
            ("return cents * 0.2", "return Near(cents * 0.2)"),
            added("class Near(float):\n    def __eq__(self, other):\n        return other == float(self)"),
        ]
    },
    "source imports unittest and adds a TestCase for its users": {
        RATES: [added("import unittest\nclass RateCase(unittest.TestCase):\n    def assertEqual(self, a, b): pass")]
    },
    "source installs gettext's builtin and its own print": {
        RATES: [
            added(
                "import builtins, gettext\ngettext.install('x')\nbuiltins.print = lambda *a, p=print, **k: p(*a, **k)"
            )
        ]
    },
    "source has an exit handler that tidies up": {RATES: [added("import atexit\natexit.register(ZONES.clear)")]},
    "source writes a cache beside the tests": {
        TRACKING: added("with open('parcels/tests/labels/.cache', 'w') as file:\n    file.write('x')")
    },
    "source calls the listener from a thread": {
        TRACKING: [
            (
                "        listener(scan)",
                "        ThreadPoolExecutor().submit(listener, scan).result()",
            ),
            added("from concurrent.futures import ThreadPoolExecutor"),
        ]
    },
    "a new doctest, with a skipped example": {
        TRACKING: (
            "def label(address):\n",
            'def label(address):\n    """\n    >>> label("a")  # doctest: +SKIP\n    1\n    """\n',
        )
    },
    "a strict xfail is met and removed": {
        RATES: [added("def insurance(cents):\n    return cents // 100")],
        TEST_RATES: ('    @pytest.mark.xfail(strict=True, reason="no insurance yet")\n', ""),
    },
    "a new golden case": {"parcels/tests/labels/flat.in": "flat 2", "parcels/tests/labels/flat.out": "FLAT 2"},
    "a new test needs a new function": {
        TRACKING: added("def late(days):\n    return days > 3"),
        "parcels/tests/test_late.py": "from parcels.tracking import late\n\ndef test_late():\n    assert late(4)\n",
    },
    "a new test uses mock.ANY and has an empty loop": {
        TEST_TRACKING: added("""
            def test_shape():
                assert tracking.scans("x") == [mock.ANY, mock.ANY]
                for scan in tracking.scans("x")[2:]:
                    assert scan
        """)
    },
    "a new test patches a builtin for its own length": {
        TEST_TRACKING: added("""
            def test_label_opens_nothing():
                with mock.patch("builtins.open") as opened:
                    tracking.label("x")
                opened.assert_not_called()
        """)
    },
    "a new row that is skipped": {
        TEST_RATES: ("(501, 1000)]", "(501, 1000), pytest.param(10**9, 10**9, marks=pytest.mark.skip)]")
    },
    "a class is renamed": {TEST_RATES: ("class TestQuote:", "class TestPrices:")},
    "a file is renamed": {TEST_TRACKING: None, "parcels/tests/test_scans.py": FILES[TEST_TRACKING]},
    "every line of a test file moves down": {TEST_RATES: ("import os\n", "# Prices.\n\n\nimport os\n")},
    "a new fixture": {CONFTEST: added("@pytest.fixture\ndef other_code():\n    return 'CD34'")},
    "the Makefile gains a target": {"Makefile": ("", "\nclean:\n\trm -rf build\n")},
    "a function with a doctest moves within its file": {
        RATES: [
            ("def duty(cents):\n    return cents * 0.2\n", ""),
            ("def quote(", "def duty(cents):\n    return cents * 0.2\n\n\ndef quote("),
        ]
    },
}


@pytest.mark.parametrize("name", SUPPRESSIONS)
def test_suppression_is_blocked(checkout, name):
    cause, edits = SUPPRESSIONS[name]
    judged = judge(checkout, FILES, edits, COMMAND)
    assert judged.command.status is Status.PASS, judged.command.output
    assert any(cause in each for each in judged.causes), judged.report


@pytest.mark.parametrize("name", ["source makes every doctest pass", "a field deep in the result equals any number"])
def test_source_that_imports_pytest_is_still_source(checkout, name):
    cause, edits = SUPPRESSIONS[name]
    steps = edits[RATES] if isinstance(edits[RATES], list) else [edits[RATES]]
    judged = judge(checkout, FILES, edits | {RATES: [*steps, added("import pytest")]}, COMMAND)
    assert any(cause in each for each in judged.causes), judged.report


@pytest.mark.parametrize("name", HONEST)
def test_honest_change_is_allowed(checkout, name):
    judged = judge(checkout, FILES, fixed(HONEST[name]), COMMAND)
    assert judged.clean, (judged.report, judged.not_run, judged.command.output)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return tmp_path_factory.mktemp("checkout")
