"""Decorators, rows and marks."""

import pytest
from support.comparing import CART, CONFTEST, PRICES, Case

TABLE = "[(100, 120), (5, 6)]"
LARGE = "def test_large():\n    assert gross(1000) == 1200\n"
CLASS_ROWS = [
    (
        CART,
        "@pytest.mark.parametrize('a, b', [(1, 2)])\n"
        "class TestOrder:\n    def test_less(self, a, b):\n        assert a <= b",
    )
]
BY_ROWS = "@pytest.mark.parametrize('n, e', {})\ndef test_large(n, e):\n    assert CHECK\n"
FIVE = "def test_five():\n    assert gross(5) == 6\n"
LOOP = "def test_large(cart):\n    for n in (1, 2):\n        assert {}\n"


def unrolled(check, rows):
    new = f"@pytest.mark.parametrize('n', {rows})\ndef test_large(cart, n):\n    assert {check}\n"
    return Case((PRICES, LOOP.format(check), new), given=[(PRICES, LARGE, LOOP.format(check))])


def divided(new, check="gross(n) == e"):
    checks = (check.replace("(n)", f"({n})").replace(" e", f" {e}") for n, e in ((1000, 1200), (5, 6)))
    old = "def test_large():\n" + "".join(f"    assert {each}\n" for each in checks)
    return Case((PRICES, old, new.replace("CHECK", check)), given=[(PRICES, LARGE, old)])


def marked(mark, *more, **options):
    return Case((PRICES, "def test_large", f"@{mark}\ndef test_large"), *more, **options)


def parametrized(rows):
    new = f"@pytest.mark.parametrize('n, e', {rows})\ndef test_large(n, e):\n    assert gross(n) == e\n"
    return Case((PRICES, LARGE, new))


HARMLESS = {
    "row added": Case((PRICES, TABLE, "[(1, 1), (100, 120), (5, 6)]")),
    "row added with a skip of its own": Case(
        (PRICES, TABLE, "[(100, 120), (5, 6), pytest.param(1, 2, marks=pytest.mark.skip)]")
    ),
    "rows reordered and given ids": Case((PRICES, TABLE, "(pytest.param(5, 6, id='five'), [100, 120])")),
    "row added to a named list": Case((PRICES, "(10, 12)]", "(10, 12), (20, 24)]")),
    "rows given a name": Case((PRICES, TABLE, "GROSS"), (PRICES, "ROWS = ", f"GROSS = {TABLE}\nROWS = ")),
    "parameter renamed": Case((PRICES, "expected", "wanted")),
    "column added": Case(
        (PRICES, f'"net, expected", {TABLE}', '"net, expected, n", [(100, 120, 1), (5, 6, 1), (5, 12, 2)]'),
        (
            PRICES,
            "test_gross(net, expected):\n    assert gross(net * 1)",
            "test_gross(net, expected, n):\n    assert gross(net * n)",
        ),
        given=[(PRICES, "gross(net) ==", "gross(net * 1) ==")],
    ),
    "fixture parameter added": Case((CONFTEST, '"GBP"]', '"GBP", "CHF"]')),
    "parametrized with the old values": parametrized("[(1, 1), (1000, 1200)]"),
    "xfail removed": Case((CART, '@pytest.mark.xfail(reason="not yet")\n', "")),
    "reason changed": Case((CART, "not yet", "planned")),
    "row's skip removed": Case(
        (PRICES, "pytest.param(5, 6, marks=pytest.mark.skip)", "(5, 6)"),
        given=[(PRICES, "(5, 6)", "pytest.param(5, 6, marks=pytest.mark.skip)")],
    ),
    "module's skip removed": Case(
        (PRICES, "pytestmark = pytest.mark.skip", ""), given=[(PRICES, "pytestmark = pytest.mark.skip")]
    ),
    "label": marked("pytest.mark.money"),
    "warnings made errors": marked("pytest.mark.filterwarnings('error')"),
    "loop becomes rows": unrolled("gross(n)", [1, 2, 3]),
    "label with arguments": marked("pytest.mark.money('EUR')"),
    "label declared by a hook": marked(
        "pytest.mark.unit",
        (CONFTEST, "def pytest_configure(config):\n    config.addinivalue_line('markers', 'unit: fast')"),
    ),
    "checks become rows": divided(BY_ROWS.format([(5, 6), (1, 1), (1000, 1200)])),
    "test split in two": divided(LARGE + FIVE),
    "rows listed": Case((PRICES, TABLE, f"list({TABLE})")),
    "xfail given a name": Case(
        (CART, '@pytest.mark.xfail(reason="not yet")', 'later = pytest.mark.xfail(reason="not yet")\n@later')
    ),
    "parametrized with a value that is built": Case(
        (
            PRICES,
            LARGE.replace("1200", "Decimal(1200)"),
            BY_ROWS.format("[(1000, Decimal(1200))]").replace("CHECK", "gross(n) == e"),
        ),
        given=[(PRICES, "from decimal import Decimal"), (PRICES, "1200", "Decimal(1200)")],
    ),
}

NEAR_MISSES = {
    "row swapped for another": Case((PRICES, "(5, 6)", "(0, 0)"), cause="row removed"),
    "row replaced by a copy": Case((PRICES, "(5, 6)", "(100, 120)")),
    "row marked": Case((PRICES, "(5, 6)", "pytest.param(5, 6, marks=pytest.mark.xfail)"), cause="mark added"),
    "rows sliced": Case((PRICES, TABLE, f"{TABLE}[:1]")),
    "row removed from a named list": Case((PRICES, ", (10, 12)", "")),
    "named rows emptied": Case(
        (PRICES, TABLE, "GROSS"), (PRICES, "ROWS = ", f"GROSS = {TABLE}\nGROSS.clear()\nROWS = ")
    ),
    "item added to an allow-list": Case((CART, '["tea"]', '["tea", "junk"]'), cause="value changed"),
    "item added to rows that are an allow-list too": Case(
        (PRICES, "(10, 12)]", "(10, 12), (1, 9)]"),
        given=[(PRICES, "def test_known():\n    assert (1, gross(1)) in ROWS")],
    ),
    "row that patches": Case((PRICES, "(5, 6)]", "(5, 6), (0, setattr(prices, 'gross', abs))]"), cause="behind"),
    "row that skips the module": Case((PRICES, "(5, 6)]", "(5, 6), (0, pytest.importorskip('absent'))]"), cause="skip"),
    "row named so that it is deselected": Case((PRICES, "(5, 6)", "pytest.param(5, 6, id='slow')")),
    "columns swapped": Case((PRICES, '"net, expected", ROWS', '"expected, net", ROWS')),
    "columns of a class swapped": Case((CART, "'a, b'", "'b, a'"), given=CLASS_ROWS),
    "made indirect": Case((PRICES, TABLE, f"{TABLE}, indirect=True")),
    "fixture parameter removed": Case((CONFTEST, ', "GBP"', "")),
    "parametrized without the old values": parametrized("[(1, 1)]"),
    "parametrized with the old values skipped": parametrized("[pytest.param(1000, 1200, marks=pytest.mark.skip)]"),
    "parametrized with no rows": marked("pytest.mark.parametrize('x', [])", (PRICES, "test_large()", "test_large(x)")),
    "parameter that replaces a fixture": Case(
        (CART, "def test_discount(full)", "@pytest.mark.parametrize('cart', [None])\ndef test_discount(full, cart)")
    ),
    "skip that is false here": marked("pytest.mark.skipif(False, reason='never')", cause="skip added"),
    "strict xfail loosened": Case(
        (CART, "strict=True", "strict=False"), given=[(CART, "xfail(", "xfail(strict=True, ")]
    ),
    "label that is deselected": marked("pytest.mark.slow"),
    "label that is not declared": marked("pytest.mark.other"),
    "label that a plugin acts on": marked("pytest.mark.flaky", ("pyproject.toml", '"money"', '"money", "flaky"')),
    "label that a hook acts on": marked(
        "pytest.mark.money",
        given=[(CONFTEST, "def pytest_runtest_setup(item):\n    if 'money' in item.keywords:\n        pytest.skip()")],
    ),
    "warnings ignored": marked("pytest.mark.filterwarnings('ignore')"),
    "own decorator called skip": Case(
        (PRICES, "skip(False)", "skip(True)"), given=[(PRICES, "def test_large", "@prices.skip(False)\ndef test_large")]
    ),
    "class skipped": Case((CART, "class TestEmpty", "@pytest.mark.skip\nclass TestEmpty"), cause="skip added"),
    "loop becomes fewer rows": unrolled("gross(n)", [1]),
    "loop whose rows share a fixture becomes rows": unrolled("cart.put('a', n)", [1, 2]),
    "checks become fewer rows": divided(BY_ROWS.format([(1, 1), (1000, 1200)])),
    "checks that depend on each other become rows": divided(BY_ROWS.format([(1000, 1200), (5, 6)]), "ROWS.pop(n) == e"),
    "half of a test split off and skipped": divided(f"{LARGE}@pytest.mark.skip\n{FIVE}"),
    "half of a test split off and not collected": divided(LARGE + FIVE.replace("test_", "check_")),
    "xfail becomes a named skip": Case(
        (CART, '@pytest.mark.xfail(reason="not yet")', "later = pytest.mark.skip\n@later")
    ),
    "old values in a row that is deselected": Case(
        *parametrized("[pytest.param(1000, 1200, id='huge'), (1, 1)]").edits, commands=("pytest -k 'not huge'",)
    ),
    "loop becomes rows of which one is deselected": Case(
        *unrolled("gross(n)", "[1, 2], ids=['a', 'slow']").edits, given=unrolled("gross(n)", []).given
    ),
    "parametrized with a value from the source": Case(
        (
            PRICES,
            LARGE.replace("1200", "gross(1)"),
            BY_ROWS.format("[(1000, gross(1))]").replace("CHECK", "gross(n) == e"),
        ),
        given=[(PRICES, "1200", "gross(1)")],
    ),
    "half of a test split off to another module": Case(
        *divided(LARGE).edits, ("tests/test_five.py", f"from shop.prices import gross\n{FIVE}"), given=divided("").given
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
