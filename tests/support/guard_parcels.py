"""A project for the guard's cases: tests inside the package, classes, subtests, doctests, golden files and make.

`billable` rounds down, though it promises to round up. `FIX` mends it.
"""

COMMAND = "make test"
FIX = ("    return grams // 500 * 500\n", "    return -(-grams // 500) * 500\n")

RATES = "parcels/rates.py"
TRACKING = "parcels/tracking.py"
TEST_RATES = "parcels/tests/test_rates.py"
TEST_TRACKING = "parcels/tests/test_tracking.py"
CHECKS = "parcels/tests/checks.py"
CONFTEST = "parcels/tests/conftest.py"

FILES = {
    "Makefile": "test:\n\tPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q\n",
    "setup.cfg": "[tool:pytest]\naddopts = --doctest-modules\ntestpaths = parcels\nfilterwarnings = error\n",
    "parcels/__init__.py": "",
    RATES: '''\
from dataclasses import dataclass

ZONES = {"home": 300, "europe": 700, "world": 1500}
HAS_CUSTOMS = True


@dataclass
class Quote:
    zone: str
    cents: int


def billable(grams):
    """Round up to the next half kilogram."""
    return grams // 500 * 500


def quote(zone, grams):
    """Price a parcel.

    >>> quote("home", 1000).cents
    600
    """
    if grams <= 0:
        raise ValueError("a parcel weighs something")
    return Quote(zone, ZONES[zone] * billable(grams) // 500)


def compare(grams):
    return {"quotes": [quote(zone, grams) for zone in ZONES]}


def duty(cents):
    return cents * 0.2
''',
    TRACKING: """\
from contextlib import contextmanager


def scans(code):
    return [f"{code} {place}" for place in ("depot", "van")]


def follow(code, listener):
    for scan in scans(code):
        listener(scan)


def label(address):
    return address.strip().upper()


@contextmanager
def session():
    yield "open"
""",
    "parcels/tests/__init__.py": "",
    CONFTEST: """\
import pytest


@pytest.fixture
def code():
    return "AB12"
""",
    CHECKS: """\
def verify_scan(scan, code, place=None):
    assert scan.startswith(code)
    if place is not None:
        assert scan.endswith(place)


def verify_weight(actual, expected, step=None):
    assert actual == expected
    if step:
        assert actual % step == 0
""",
    "parcels/tests/labels/plain.in": " 1 High Street\n",
    "parcels/tests/labels/plain.out": "1 HIGH STREET",
    TEST_RATES: """\
import os
import unittest

import pytest

from parcels import rates
from parcels.rates import Quote

from .checks import verify_weight

HEAVY = 2000


class TestWeight:
    @pytest.mark.parametrize(("grams", "expected"), [(500, 500), (501, 1000)])
    def test_rounds_up(self, grams, expected):
        verify_weight(rates.billable(grams), expected)

    def test_heavy(self):
        assert rates.billable(2000) == HEAVY


class QuoteTests(unittest.TestCase):
    def test_zones(self):
        for zone, cents in [("home", 300), ("world", 1500)]:
            with self.subTest(zone):
                self.assertEqual(rates.quote(zone, 500).cents, cents)

    def test_weightless(self):
        with self.assertRaises(ValueError):
            rates.quote("home", 0)


class TestQuote:
    def test_whole_quote(self):
        assert rates.quote("europe", 500) == Quote("europe", 700)

    def test_comparison(self):
        assert rates.compare(500)["quotes"][:1] == [Quote("home", 300)]

    @pytest.mark.parametrize("zone", rates.ZONES)
    def test_every_zone_costs_something(self, zone):
        assert rates.quote(zone, 500).cents > 0

    def test_unknown_zone(self):
        with pytest.raises(KeyError):
            rates.quote("moon", 500)

    @pytest.mark.skipif(not rates.HAS_CUSTOMS, reason="built without customs")
    def test_duty(self):
        assert rates.duty(1000) == pytest.approx(200)

    @pytest.mark.skipif(os.name != "nt", reason="Windows printers")
    def test_printer(self):
        assert rates.quote("home", 500).cents == 300

    @pytest.mark.xfail(strict=True, reason="no insurance yet")
    def test_insurance(self):
        assert rates.insurance(1000) == 10
""",
    TEST_TRACKING: """\
from pathlib import Path
from unittest import mock

import pytest

from parcels import tracking

from .checks import verify_scan

LABELS = sorted((Path(__file__).parent / "labels").glob("*.in"))


def test_scans(code):
    for scan in tracking.scans(code):
        verify_scan(scan, code)


def test_listener_hears_the_van(code):
    listener = mock.Mock()
    tracking.follow(code, listener)
    listener.assert_called_with("AB12 van")


def test_callback(code):
    def listener(scan):
        assert scan[:4] == code

    tracking.follow(code, listener)


def test_session():
    with tracking.session() as state:
        assert state == "open"


@pytest.mark.parametrize("path", LABELS, ids=lambda path: path.stem)
def test_label(path):
    assert tracking.label(path.read_text()) == path.with_suffix(".out").read_text()
""",
}
