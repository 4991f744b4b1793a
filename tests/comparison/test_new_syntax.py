"""Lazy imports, and the other syntax of the latest Python."""

import pytest
from support.comparing import CART, CONFTEST, PRICES, Case

OTHER = "tests/test_other.py"
NO_LEAK = "import pytest\n@pytest.fixture(autouse=True)\ndef no_leak():\n    yield\n    assert 1\n"
STRICT = [("tests/strict.py", NO_LEAK), (OTHER, "from strict import no_leak\ndef test_it():\n    assert 2\n")]
MODERN = """
    type Row = int
    def test_modern[T](full):
        cells = [*line for line in full.lines]
        assert t"{cells!r:>{3}}" and {**each for each in [{}]} == {}
"""


def made_lazy(path, statement, **options):
    return Case((path, statement, f"lazy {statement}"), **{"cause": "import made lazy"} | options)


HARMLESS = {
    "a class of the source": made_lazy(CART, "from shop import Cart"),
    "a helper": made_lazy(CART, "from checks import assert_total"),
    "the standard library": made_lazy(PRICES, "import unittest"),
    "a module in use": made_lazy(CART, "import pytest"),
    "a new test": Case((CART, MODERN)),
    "an added assertion": Case((CART, "== {}\n", "== {}\n    assert cells\n"), given=[(CART, MODERN)]),
}
NEAR_MISSES = {
    "an import for its effect": made_lazy(CONFTEST, "import shop.prices", given=[(CONFTEST, "import shop.prices")]),
    "a fixture": made_lazy(OTHER, "from strict", given=STRICT),
    "a fixture in use": made_lazy(OTHER, "from strict", given=[*STRICT, (OTHER, "def test_more(no_leak): ...")]),
    "a fixture bound again": Case((OTHER, "lazy from strict import no_leak"), given=STRICT),
    "a test case": made_lazy(
        OTHER, "from test_prices", given=[(OTHER, "from test_prices import HomeRates\nALL = [HomeRates]")]
    ),
    "a test moved away from its fixture": Case(
        (OTHER, "def test_it():\n    assert 2\n", ""),
        ("tests/test_next.py", "lazy from strict import no_leak\ndef test_it():\n    assert 2\n"),
        given=STRICT,
    ),
    "lazy by name": Case((OTHER, "from strict", "__lazy_modules__ = ['strict']\nfrom strict"), given=STRICT),
    "a helper outside the tests": Case(
        ("shop/verify.py", "n == 1", "n"),
        given=[
            ("shop/verify.py", "lazy import pytest\ndef one(n):\n    assert n == 1"),
            (CART, "lazy import shop.verify"),
        ],
    ),
    "a template made a string": Case((CART, 't"{', 'f"{'), given=[(CART, MODERN)]),
    "an unpacking dropped": Case((CART, "[*line", "[line"), given=[(CART, MODERN)]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
