"""Spellings that the standard library makes equal."""

import pytest
from support.comparing import Case

MONEY = "tests/test_money.py"
FILE = """
    import datetime as dt
    from decimal import Decimal
    import pytest
    from shop import prices

    @pytest.mark.parametrize("zone", [dt.timezone.utc, None])
    def test_money(zone):
        assert prices.gross(Decimal("10"), zone) == prices.Decimal("12")
        with pytest.raises(IOError):
            prices.load()
"""


def respelt(old, new, *more):
    return Case((MONEY, old, new), *more, given=[(MONEY, FILE)])


HARMLESS = {
    "UTC": respelt("dt.timezone.utc", "dt.UTC"),
    "OSError": respelt("IOError", "OSError"),
    "a whole Decimal": respelt('Decimal("10")', "Decimal(10)"),
}
NEAR_MISSES = {
    "another zone": respelt("dt.timezone.utc", "dt.timezone.max"),
    "a wider error": respelt("IOError", "Exception"),
    "a name of the test's own": respelt("IOError", "OSError", (MONEY, "OSError = Exception")),
    "a float": respelt('Decimal("10")', "Decimal(10.0)"),
    "another exponent": respelt('Decimal("10")', 'Decimal("10.0")'),
    "the source's Decimal": respelt('Decimal("12")', "Decimal(12)"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
