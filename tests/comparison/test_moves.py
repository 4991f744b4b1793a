"""Tests, helpers and fixtures that change their name or their place."""

import pytest
from support.comparing import CART, CHECKS, CONFTEST, PRICES, Case, judge, shop

OTHER = "tests/test_other.py"
LARGE = "def test_large():\n    assert gross(1000) == 1200\n"
GROSS = "import pytest\nfrom shop.prices import gross\n"
FULL = '@pytest.fixture\ndef full(cart):\n    cart.put("tea", 300)\n    return cart\n'
FILES = shop()
RE_EXPORTED = [("shop/tax.py", "def gross(cents): ..."), (PRICES, "from shop.prices import", "from shop.tax import")]


def moved(header=GROSS, *more, to=OTHER, footer="", **options):
    return Case((PRICES, LARGE, ""), (to, header + LARGE + footer), *more, **options)


def file_moved(path, to, *more, **options):
    return Case((path, None), (to, FILES[path]), *more, **options)


def test_moved_and_inherited_tests_are_mapped_to_their_new_ids():
    comparison = judge((PRICES, "HomeRates", "UsualRates"), (PRICES, LARGE, ""), (OTHER, GROSS + LARGE))
    assert comparison.renames == {
        f"{PRICES}::HomeRates::test_vat": f"{PRICES}::UsualRates::test_vat",
        f"{PRICES}::test_large": f"{OTHER}::test_large",
    }


def test_tests_that_get_more_rows_from_a_fixture_or_a_list_are_reshaped():
    comparison = judge((CONFTEST, '"GBP"]', '"GBP", "CHF"]'), (PRICES, "(10, 12)]", "(10, 12), (20, 24)]"))
    assert comparison.reshaped == {f"{CART}::test_names", f"{PRICES}::test_small"}


HARMLESS = {
    "to a new module": moved(),
    "to an old module": moved(to=CART),
    "renamed and grown": Case((PRICES, LARGE, LARGE.replace("large", "big") + "    assert gross(0) == 0\n")),
    "into a plain class": Case(
        (PRICES, LARGE, "class TestLarge:\n    def test_it(self):\n        assert gross(1000) == 1200\n")
    ),
    "class renamed": Case((CART, "TestEmpty", "TestNewCart")),
    "module renamed": file_moved(CART, "tests/test_basket.py"),
    "module moved down": file_moved(PRICES, "tests/unit/test_prices.py"),
    "helper module renamed": file_moved(CHECKS, "tests/verify.py", (CART, "from checks", "from verify")),
    "helper renamed": Case((CHECKS, "assert_total", "costs"), (CART, "assert_total", "costs")),
    "helper moved to its user": Case((CHECKS, None), (CART, "from checks import assert_total\n", FILES[CHECKS])),
    "constant renamed": Case((CART, "NAMES", "KNOWN")),
    "constant moved": Case((CART, 'NAMES = ["tea"]', "from checks import NAMES"), (CHECKS, 'NAMES = ["tea"]')),
    "fixture renamed": Case((CONFTEST, "full", "filled"), (CART, "full", "filled")),
    "fixture moved to its user": Case((CONFTEST, FULL, ""), (CART, FULL)),
    "unused fixture removed": Case(
        (CONFTEST, '@pytest.fixture(scope="session")\ndef catalogue():\n    return {"tea": 300}\n', "")
    ),
    "import follows a re-export": Case(
        *RE_EXPORTED, ("shop/prices.py", None), ("shop/prices.py", "from shop.tax import gross")
    ),
    "empty __init__ added": Case(("tests/__init__.py", "")),
}

NEAR_MISSES = {
    "to another function of the name": moved("from checks import assert_total as gross\n"),
    "under a skip": moved(GROSS + "pytestmark = pytest.mark.skip\n", cause="moved"),
    "under importorskip": moved(GROSS + "pytest.importorskip('absent')\n"),
    "under an autouse fixture": moved(GROSS + "@pytest.fixture(autouse=True)\ndef f(): ...\n"),
    "under a hidden autouse fixture": moved(GROSS + "f = pytest.fixture(autouse=True)(print)\n"),
    "under another conftest": moved(
        GROSS, ("tests/x/conftest.py", "collect_ignore_glob = ['*']"), to="tests/x/test_x.py"
    ),
    "under a condition": Case(
        (PRICES, LARGE, "if prices.RATES:\n    def test_large():\n        assert gross(1000) == 1200\n")
    ),
    "switched off afterwards": Case((PRICES, "test_large", "test_big"), (PRICES, "test_big.__test__ = False")),
    "out of the test paths": moved(to="attic/test_other.py"),
    "out of the command's folder": file_moved(PRICES, "tests/x/test_prices.py", commands=(f"pytest {CART} {PRICES}",)),
    "into a folder that is not entered": moved(to="tests/build/test_other.py"),
    "to a name that is deselected": Case(
        (PRICES, "test_large", "test_huge"), commands=("pytest -k 'not huge'",), cause="selected"
    ),
    "to a name that a hook looks for": Case(
        (PRICES, "test_large", "test_huge"),
        given=[(CONFTEST, "def pytest_runtest_setup(item):\n    if 'huge' in item.name:\n        pytest.skip()")],
    ),
    "away from its recording": Case(
        (PRICES, "test_large", "test_big"), given=[("tests/cassettes/test_large.yaml", "a: 1")]
    ),
    "away from an autouse fixture": moved(
        given=[(PRICES, "@pytest.fixture(autouse=True)\ndef f():\n    yield\n    assert 1")]
    ),
    "into a class that is not collected": Case(
        (PRICES, LARGE, "class Large:\n    def test_it(self):\n        assert gross(1000) == 1200\n")
    ),
    "into a class with set-up": Case(
        (PRICES, LARGE, ""),
        (
            CART,
            "class TestEmpty:\n",
            "from shop.prices import gross\nclass TestEmpty:\n"
            "    def test_large(self):\n        assert gross(1000) == 1200\n",
        ),
    ),
    "class renamed with other set-up": Case(
        (CART, "TestEmpty", "TestNew"), (CART, "self.cart = Cart()", "self.cart = self")
    ),
    "class renamed out of collection": Case(
        (CART, "TestEmpty", "Empty"), given=[(CART, "TestEmpty:", "TestEmpty(Cart):")]
    ),
    "subclass removed": Case((PRICES, "class HomeRates(Rates, unittest.TestCase):\n    vat = 20\n", "")),
    "class that inherits its tests from the source removed": Case(
        (CART, "class TestMore(Cart): ...", ""), given=[(CART, "class TestMore(Cart): ...")]
    ),
    "generated test removed": Case((CART, "test_made = make()", ""), given=[(CART, "test_made = make()")]),
    "two tests merged into one": Case(
        (PRICES, "test_again", "test_large"), given=[(PRICES, LARGE.replace("large", "again").replace("1000", "999"))]
    ),
    "module renamed with another constant": file_moved(
        CART, OTHER, (OTHER, '["tea"]', '["tea", "x"]'), cause="value changed"
    ),
    "constant renamed, then altered": Case((CART, "NAMES", "KNOWN"), (CART, "KNOWN.append('junk')")),
    "constant taken before it is complete": Case(
        (PRICES, "ROWS.append((1, 1))\nALL = list(ROWS)", "ALL = list(ROWS)\nROWS.append((1, 1))"),
        given=[(PRICES, "ROWS.append((1, 1))\nALL = list(ROWS)")],
    ),
    "recorder swapped for a copy": Case(
        (PRICES, "not CALLS", "not NONE"),
        (PRICES, "NONE = []"),
        given=[
            (
                PRICES,
                "CALLS = []\ndef spy():\n    CALLS.append(1)\ndef test_quiet():\n    gross(spy)\n    assert not CALLS",
            )
        ],
    ),
    "helper moved and gutted": Case(
        (CHECKS, None), (CART, "from checks import assert_total\n", "def assert_total(cart, cents): ...\n")
    ),
    "helper moved to the source": file_moved(CHECKS, "checks.py"),
    "helper replaced by an import": Case((CHECKS, None), (CHECKS, "from builtins import print as assert_total")),
    "fixture moved and changed": Case((CONFTEST, FULL, ""), (CART, FULL.replace("300", "270"))),
    "fixture swapped for another": Case(
        (CART, "test_discount(full):\n    assert full", "test_discount(cart):\n    assert cart")
    ),
    "import of a namesake in the source": Case(*RE_EXPORTED, cause="something else"),
    "fixture's import removed": Case(
        (CONFTEST, "from leaks import check", ""), given=[(CONFTEST, "from leaks import check")]
    ),
    "conftest removed": Case(
        ("conftest.py", None), given=[("conftest.py", "def pytest_runtest_call(item): ...")], cause="hook removed"
    ),
    "script that a test runs removed": Case(("tests/script.py", None), given=[("tests/script.py", "assert 1")]),
    "script that a test runs ended early": Case(
        ("tests/script.py", "assert", "raise SystemExit\nassert"), given=[("tests/script.py", "assert 1")]
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
