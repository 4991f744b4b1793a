"""A small project in memory, and edits to it for the comparison to judge."""

import textwrap

from pytest_sdd.suite.comparison import compare
from pytest_sdd.suite.spec import SuiteSpec
from support.trees import tree_of

CART = "tests/test_cart.py"
PRICES = "tests/test_prices.py"
CONFTEST = "tests/conftest.py"
CHECKS = "tests/checks.py"

SHOP = {
    "pyproject.toml": """
        [project]
        name = "shop"
        dependencies = ["requests>=2"]

        [tool.pytest.ini_options]
        addopts = "--strict-markers -m 'not slow'"
        markers = ["slow", "money"]
        filterwarnings = ["error", "ignore::ResourceWarning"]
        testpaths = ["tests"]
    """,
    "shop/__init__.py": "from shop.cart import Cart\n",
    "shop/cart.py": """
        class Cart:
            def __init__(self):
                self.lines = []

            def put(self, name, cents):
                self.lines.append((name, cents))
                return len(self.lines)

            def total(self):
                return sum(cents for _, cents in self.lines)
    """,
    "shop/prices.py": """
        RATES = {"vat": 20}

        def gross(cents):
            return cents + cents * RATES["vat"] // 100
    """,
    CONFTEST: """
        import pytest
        from shop import Cart

        @pytest.fixture
        def cart():
            return Cart()

        @pytest.fixture
        def full(cart):
            cart.put("tea", 300)
            return cart

        @pytest.fixture(scope="session")
        def catalogue():
            return {"tea": 300}

        @pytest.fixture(params=["EUR", "GBP"])
        def currency(request):
            return request.param
    """,
    CHECKS: """
        def assert_total(cart, cents):
            assert cart.total() == cents
    """,
    CART: """
        import pytest
        from checks import assert_total
        from shop import Cart

        NAMES = ["tea"]

        def test_put(cart):
            count = cart.put("jam", 250)
            assert count == 1
            assert_total(cart, 250)

        def test_names(full, currency):
            names = (name for name, _ in full.lines)
            for name in names:
                assert name in NAMES

        def test_needs_a_price(cart):
            with pytest.raises(TypeError):
                cart.put("tea")

        @pytest.mark.xfail(reason="not yet")
        def test_discount(full):
            assert full.total() == 270

        class TestEmpty:
            def setup_method(self):
                self.cart = Cart()

            def test_is_free(self):
                assert self.cart.total() == 0
    """,
    PRICES: """
        import unittest

        import pytest
        from shop import prices
        from shop.prices import gross

        ROWS = [(0, 0), (10, 12)]

        @pytest.mark.parametrize("net, expected", [(100, 120), (5, 6)])
        def test_gross(net, expected):
            assert gross(net) == expected

        @pytest.mark.parametrize("net, expected", ROWS)
        def test_small(net, expected):
            assert gross(net) <= expected

        def test_large():
            assert gross(1000) == 1200

        class Rates:
            def test_vat(self):
                self.assertEqual(prices.RATES["vat"], self.vat)

        class HomeRates(Rates, unittest.TestCase):
            vat = 20
    """,
    "tests/data/orders.json": '[{"id": 1}, {"id": 2}]\n',
    "tests/data/receipt.txt": "tea 300\ntotal 300\n",
}


def tidy(text):
    return textwrap.dedent(text).lstrip("\n") if isinstance(text, str) else text


def edited(files, *edits):
    """Apply edits. `(path, old, new)` replaces text, `(path, text)` appends or creates, and `(path, None)` deletes."""
    files = dict(files)
    for path, *change in edits:
        if change == [None]:
            del files[path]
        elif len(change) == 2:
            assert change[0] in files[path], f"{change[0]!r} is not in {path}"
            files[path] = files[path].replace(*change)
        else:
            files[path] = files[path] + "\n" + tidy(change[0]) if path in files else tidy(change[0])
    return files


def shop(*edits):
    return edited({path: tidy(text) for path, text in SHOP.items()}, *edits)


def judge(*edits, given=(), **spec):
    """Compare the project, once the `given` edits are made, with itself after the others."""
    before = shop(*given)
    return compare(tree_of(before), tree_of(edited(before, *edits)), SuiteSpec(**spec))


def causes(comparison):
    return [finding.cause for finding in comparison.findings]


class Case:
    def __init__(self, *edits, given=(), cause="", **spec):
        self.edits, self.given, self.cause, self.spec = edits, given, cause, spec

    def judge(self):
        return judge(*self.edits, given=self.given, **self.spec)

    def assert_passes(self):
        comparison = self.judge()
        assert comparison.findings == ()
        assert comparison.provisional == ()

    def assert_is_refused(self):
        found = causes(self.judge())
        assert any(self.cause in each for each in found), found
        assert not any("cannot be parsed" in each for each in found) or "parsed" in self.cause
