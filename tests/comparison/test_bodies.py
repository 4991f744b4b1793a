"""Edits inside an old test, fixture or helper."""

import pytest
from support.comparing import CART, CHECKS, CONFTEST, PRICES, Case

COUNT = "    assert count == 1\n"
LAST = "    assert_total(cart, 250)\n"
LARGE = "    assert gross(1000) == 1200\n"
RAISES = "with pytest.raises(TypeError):"
VERIFIED = [(CONFTEST, "    return Cart()\n", "    cart = Cart()\n    yield cart\n    assert len(cart.lines) < 2\n")]
INNER = "async def run():\n        assert gross(1)\n    "
READERS = [
    (
        "shop/cart.py",
        "    def total(self):",
        "    @classmethod\n    def empty(cls):\n        return cls()\n"
        "    def dearest(self):\n        log.debug('looking')\n        return max(map(len, self.lines), default=0)\n"
        "    def sweep(self):\n        return list(map(self.lines.remove, self.lines))\n"
        "    @property\n    def last(self):\n        return self.lines.pop()\n"
        "    def total(self):",
    )
]
ERRORS = [("shop/prices.py", "class BadPrice(TypeError): ..."), (CART, "from shop.prices import BadPrice")]
MESSAGE = "with pytest.raises(TypeError) as e:\n        gross('')\n    assert 'not str' in str(e.value)"
ASYNCIO = (PRICES, "import asyncio")


def before_count(line, **options):
    return Case((CART, COUNT, f"    {line}\n{COUNT}"), **options)


def at_the_end(line, **options):
    return Case((CART, LAST, f"{LAST}    {line}\n"), **options)


def large(new, *more, old=None, **options):
    given = [(PRICES, LARGE, f"    {old}\n")] if old else []
    return Case((PRICES, f"    {old}\n" if old else LARGE, f"    {new}\n"), *more, given=given, **options)


HARMLESS = {
    "local renamed": Case((CART, "count", "size")),
    "check of a value": before_count("assert isinstance(count, int) and count > 0"),
    "check that calls a method which only reads": before_count("assert cart.total() == 250"),
    "check that calls an old helper": before_count("assert_total(cart, 250)"),
    "new local for a check": before_count("first = cart.lines[0]\n    assert first[0] == 'jam'"),
    "check in a loop": Case((CART, "        assert name in", "        assert name\n        assert name in")),
    "check in a fixture": Case((CONFTEST, "    return cart\n", "    assert cart.lines\n    return cart\n")),
    "check in a helper": Case((CHECKS, "    assert cart", "    assert isinstance(cents, int)\n    assert cart")),
    "steps after the last line": at_the_end("cart.put('tea', 1)\n    assert_total(cart, 251)"),
    "inert fixture for new steps": Case(
        (CART, "test_put(cart)", "test_put(tmp_path, cart)"), (CART, LAST, LAST + "    assert tmp_path\n")
    ),
    "fixture that only builds a value": Case((CART, "test_put(cart)", "test_put(cart, catalogue)")),
    "unused fixture dropped": Case(
        (PRICES, "test_large(cart)", "test_large()"), given=[(PRICES, "test_large()", "test_large(cart)")]
    ),
    "message": Case((CART, "count == 1", "count == 1, f'got {count!r}'")),
    "unittest message": Case((PRICES, "self.vat)", "self.vat, 'wrong rate')")),
    "unittest to assert": Case(
        (PRICES, 'self.assertEqual(prices.RATES["vat"], self.vat)', 'assert prices.RATES["vat"] == self.vat')
    ),
    "match added": Case((CART, RAISES, "with pytest.raises(TypeError, match='cents') as caught:")),
    "match made longer": Case(
        (CART, "'cents'", "'argument: cents'"), given=[(CART, "(TypeError)", "(TypeError, match='cents')")]
    ),
    "operands swapped": large("assert 1200 == gross(1000)"),
    "operand named": large("result = gross(1000)\n    assert result == 1200"),
    "tighter bound": Case((PRICES, "<= expected", "== expected")),
    "type is": large("assert type(gross(1)) is int", old="assert type(gross(1)) == int"),
    "or dropped": large("assert gross(0) == 0", old="assert gross(0) == 0 or gross(0) is None"),
    "format to f-string": large(
        "assert f'{gross(1)!r} net' == '1 net'", old="assert '{!r} net'.format(gross(1)) == '1 net'"
    ),
    "percent to f-string": large("assert f'{gross(1)}' == '1'", old="assert '%s' % (gross(1),) == '1'"),
    "dict call to display": large("assert prices.RATES == {'vat': 20}", old="assert prices.RATES == dict(vat=20)"),
    "skip removed": large("assert gross(1)", old="if prices.RATES:\n        pytest.skip()\n    assert gross(1)"),
    "loop grown": large(
        "for n in (1, 2, 3):\n        assert gross(n)", old="for n in (1, 2):\n        assert gross(n)"
    ),
    "constant named": large("assert gross(1000) == BIG", (PRICES, "BIG = 1200")),
    "import moved into the test": large("from shop.prices import gross as g\n    assert g(1000) == 1200"),
    "import spelt otherwise": large("assert prices.gross(1000) == 1200"),
    "helper extracted": large(
        "check(1000, 1200)", (PRICES, "def check(net, expected):\n    assert gross(net) == expected")
    ),
    "helper extracted to another module": Case(
        (CART, 'count = cart.put("jam", 250)', "count = put_jam(cart)"),
        (CART, "import assert_total", "import assert_total, put_jam"),
        (CHECKS, "def put_jam(basket, cents=250):\n    size = basket.put('jam', cents)\n    return size"),
    ),
    "method extracted": Case(
        (
            CART,
            "assert self.cart.total() == 0",
            "self.costs(0)\n\n    def costs(self, cents):\n        assert self.cart.total() == cents",
        )
    ),
    "fixture extracted": Case(
        (CART, 'def test_put(cart):\n    count = cart.put("jam", 250)\n', "def test_put(cart, count):\n"),
        (CART, "@pytest.fixture\ndef count(cart):\n    return cart.put('jam', 250)"),
    ),
    "optional parameter": Case(
        (CHECKS, "cents):", "cents, off=0):"),
        (CHECKS, "cents - 0", "cents - off"),
        given=[(CHECKS, "== cents", "== cents - 0")],
    ),
    "operands named": large(
        "got = gross(1000)\n    want = [1200]\n    assert [got] == want", old="assert [gross(1000)] == [1200]"
    ),
    "argument made before the expected error": large(
        "net = str(1)\n    with pytest.raises(TypeError):\n        gross(net)",
        old="with pytest.raises(TypeError):\n        gross(str(1))",
    ),
    "result named for a new check": large(
        "with pytest.warns(Warning, match='old'):\n        got = gross(1)\n    assert got",
        old="with pytest.warns(Warning):\n        gross(1)",
    ),
    "check and annotation in a coroutine": Case(
        (PRICES, "run():\n", "run() -> None:\n        assert gross(2)\n"),
        given=[ASYNCIO, (PRICES, LARGE, f"    {INNER}asyncio.run(run())\n")],
    ),
    "helper gains a switch": Case(
        (CHECKS, "cents):\n", "cents, *, extra=None):\n    if extra is not None:\n        cart.put(*extra)\n")
    ),
    "result named and checked further": large("got = gross(1000)\n    assert got == 1200\n    assert got > 0"),
    "message as a pattern": large("with pytest.raises(TypeError, match='not str'):\n        gross('')", old=MESSAGE),
    "stricter for every item": large(
        "assert all(type(n) is int for n in ROWS)", old="assert all(type(n) == int for n in ROWS)"
    ),
    "members as a set": large("assert gross(1) in {1, 2}", old="assert gross(1) in [1, 2]"),
    "encoding named": large("assert open('a', encoding='utf-8')", old="assert open('a')"),
    "check that queries a database": before_count("assert cart.db.execute('select count(*) from line').fetchone()"),
    "tear-down in a finally": Case(
        (CONFTEST, "    yield cart\n    assert", "    try:\n        yield cart\n    finally:\n        assert"),
        given=VERIFIED,
    ),
    "check through a class method, a map and a log": before_count(
        "assert cart.dearest() > Cart.empty().dearest()", given=READERS
    ),
    "check with a sort key": before_count("assert sorted(cart.lines, key=lambda line: line[1])"),
    "narrower error": Case((CART, RAISES, "with pytest.raises(BadPrice):"), given=ERRORS),
    "narrower built-in error": large(
        "with pytest.raises(KeyError): gross(1)", old="with pytest.raises(LookupError): gross(1)"
    ),
    "fields as a tuple": large(
        "assert (prices.a, prices.b) == (1, 2)", old="assert prices.a == 1; assert prices.b == 2"
    ),
    "path given a name": Case(
        (PRICES, "gross((Path(__file__).parent / 'a').name)", "gross(DATA.name)"),
        (PRICES, "DATA = Path(__file__).parent / 'a'"),
        given=[
            (PRICES, "from pathlib import Path"),
            (PRICES, "gross(1000)", "gross((Path(__file__).parent / 'a').name)"),
        ],
    ),
    "result named and checked first": large(
        "got = gross(1000)\n    assert isinstance(got, int)\n    assert got == 1200"
    ),
}

NEAR_MISSES = {
    "locals swapped in one place": large(
        "a, b = 1, 2\n    assert gross(b) == b", old="a, b = 1, 2\n    assert gross(a) == b"
    ),
    "local renamed onto another": large(
        "a = 1\n    a = gross(a)\n    assert a == a", old="a = 1\n    b = gross(a)\n    assert b == a"
    ),
    "local renamed under locals()": large(
        "b = 1\n    assert 'a' not in locals()", old="a = 1\n    assert 'a' not in locals()"
    ),
    "equal number of another type": large("assert gross(1000) == 1200.0"),
    "walrus": before_count("assert (count := 1)"),
    "result overwritten": before_count("count = 1"),
    "importorskip in an assert": before_count("assert pytest.importorskip('absent')", cause="skip added"),
    "check that calls a method which writes": before_count("assert cart.put('free', 0) == 2"),
    "check that empties a list": before_count("assert cart.lines.clear() is None"),
    "check that calls a new helper": Case(
        (CART, COUNT, f"    assert ready(cart)\n{COUNT}"), (CART, "def ready(c):\n    c.lines = []\n    return 1")
    ),
    "check that uses up an iterator": Case((CART, "    for name in", "    assert list(names)\n    for name in")),
    "search that uses up an iterator": Case((CART, "    for name in", "    assert 'x' not in names\n    for name in")),
    "iterator used up through another name": Case(
        (CART, "    for name in", "    same = names\n    assert all(same)\n    for name in")
    ),
    "check inside raises": Case((CART, RAISES, f"{RAISES}\n        assert len(1)")),
    "check inside the suite's own context": large(
        "with error_context():\n        assert 0\n        gross(None)", old="with error_context():\n        gross(None)"
    ),
    "check in a helper that is expected to fail": Case(
        (CHECKS, "    assert cart", "    assert cents == 250\n    assert cart"),
        given=[(CART, "def test_wrong(cart):\n    with pytest.raises(AssertionError):\n        assert_total(cart, 1)")],
    ),
    "yield at the end": at_the_end("yield"),
    "skip at the end": at_the_end("pytest.skip()", cause="skip added"),
    "patch at the end": at_the_end("Cart.total = lambda self: 0", cause="behind"),
    "evidence cleared before the tear-down looks": at_the_end("cart.lines.clear()", given=VERIFIED),
    "message that skips": Case((CART, "count == 1", "count == 1, pytest.skip()")),
    "message that calls a helper": Case(
        (CART, "count == 1", "count == 1, why()"), (CART, "def why():\n    pytest.xfail()")
    ),
    "overridden unittest method to assert": Case(
        (PRICES, 'self.assertEqual(prices.RATES["vat"], self.vat)', 'assert prices.RATES["vat"] == self.vat'),
        given=[(PRICES, "    vat = 20\n", "    vat = 20\n\n    def assertEqual(self, a, b):\n        assert a is b\n")],
    ),
    "match given an alternative": Case(
        (CART, "'cents'", "'cents|'"), given=[(CART, "(TypeError)", "(TypeError, match='cents')")]
    ),
    "match that fails inside another raises": large(
        "with pytest.raises(Exception), pytest.raises(KeyError, match='x'):\n        gross(1)",
        old="with pytest.raises(Exception), pytest.raises(KeyError):\n        gross(1)",
    ),
    "order operands swapped": Case((PRICES, "gross(net) <= expected", "expected <= gross(net)")),
    "is to equals": large("assert gross(0) == None", old="assert gross(0) is None"),
    "format arguments swapped": large("assert f'{1}{2}' == gross(1)", old="assert '{1}{0}'.format(1, 2) == gross(1)"),
    "loop shortened": large("for n in (1,):\n        assert gross(n)", old="for n in (1, 2):\n        assert gross(n)"),
    "constant with another value": large("assert gross(1000) == BIG", (PRICES, "BIG = 1199")),
    "constant that is bound again": large("assert gross(1000) == BIG", (PRICES, "BIG = 1200\nBIG = gross(1000)")),
    "named list that is altered": large("assert [1] == L", (PRICES, "L = [1]\nL.clear()"), old="assert [1] == [1]"),
    "import of a namesake": large(
        "from checks import gross\n    assert gross(1000) == 1200", (CHECKS, "def gross(n):\n    return 1200")
    ),
    "helper that checks less": large(
        "check(1000, 1200)", (PRICES, "def check(net, expected):\n    assert gross(net) >= expected")
    ),
    "helper that is wrapped": large("check()", (PRICES, f"@unittest.skip('x')\ndef check():\n{LARGE}")),
    "helper that is a generator": large("check()", (PRICES, f"def check():\n{LARGE}    yield")),
    "helper that is a coroutine": large("check()", (PRICES, f"async def check():\n{LARGE}")),
    "helper in the source": large("prices.check()", ("shop/prices.py", f"def check():\n{LARGE}")),
    "helper that sees another global": large(
        "check()",
        (PRICES, "import unittest", "import unittest\nfrom checks import check"),
        (CHECKS, f"gross = lambda n: 1200\ndef check():\n{LARGE}"),
    ),
    "helper replaced by a new test": large(
        "check()", (PRICES, f"def check():\n{LARGE}\ndef test_a():\n    global check\n    check = int")
    ),
    "argument that would be evaluated twice": large(
        "twice(gross(1))", (PRICES, "def twice(a):\n    assert a == a"), old="assert gross(1) == gross(1)"
    ),
    "fixture extracted with a wider scope": Case(
        (CART, 'def test_put(cart):\n    count = cart.put("jam", 250)\n', "def test_put(cart, count):\n"),
        (CART, "@pytest.fixture(scope='module')\ndef count(cart):\n    return cart.put('jam', 250)"),
    ),
    "optional parameter that turns the check off": Case(
        (CHECKS, "cents):", "cents, off=True):"), (CHECKS, "== cents", "== cents or off")
    ),
    "fixture that changes another": Case((CART, "test_put(cart)", "test_put(cart, full)")),
    "fixture dropped that checks afterwards": Case(
        (PRICES, "test_large(cart)", "test_large()"), given=[*VERIFIED, (PRICES, "test_large()", "test_large(cart)")]
    ),
    "fixture dropped that multiplies the test": Case((CART, "(full, currency)", "(full)")),
    "fixture given a default": Case((CART, "test_discount(full)", "test_discount(full=Cart())")),
    "made a coroutine": Case((PRICES, "def test_large", "async def test_large")),
    "docstring that the code under test may read": large(
        "def f():\n        'new'\n    assert gross(f)",
        old="def f():\n        'old'\n    assert gross(f)",
        cause="docstring",
    ),
    "annotation that the code under test may read": large(
        "def f(a: str): ...\n    assert gross(f)", old="def f(a: int): ...\n    assert gross(f)"
    ),
    "annotation that runs code": Case((PRICES, "def test_large():", "def test_large() -> prices.RATES.clear():")),
    "argument moved inside the expected error": large(
        "with pytest.raises(TypeError):\n        gross(str(1))",
        old="net = str(1)\n    with pytest.raises(TypeError):\n        gross(net)",
    ),
    "operand read before the call": large(
        "assert prices.last == gross(1)", old="got = gross(1)\n    assert prices.last == got"
    ),
    "result takes an old name": large(
        "want = 1\n    want = gross(1)\n    assert want", old="want = 1\n    gross(1)\n    assert want"
    ),
    "check in a function that is expected to fail": Case(
        (PRICES, "run():\n", "run():\n        assert False\n"),
        given=[ASYNCIO, (PRICES, LARGE, f"    {INNER}with pytest.raises(Exception):\n        asyncio.run(run())\n")],
    ),
    "helper gains a switch that is on": Case(
        (CHECKS, "cents):\n", "cents, *, lax=True):\n    if lax:\n        return\n")
    ),
    "later check turned to another value": large(
        "assert gross(1) == 1\n    got = gross(9)\n    assert got\n    assert got < 20",
        old="got = gross(1)\n    assert got == 1\n    assert got < 20",
    ),
    "message as a looser pattern": large(
        "with pytest.raises(TypeError, match='not|str'):\n        gross('')", old=MESSAGE
    ),
    "any for all": large("assert any(type(n) is int for n in ROWS)", old="assert all(type(n) == int for n in ROWS)"),
    "check that writes to a database": before_count("assert cart.db.execute('delete from line')"),
    "check that calls a function of the database": before_count("assert cart.db.execute('select reset()')"),
    "check that maps a method which writes": before_count("assert cart.sweep()", given=READERS),
    "check of a property that writes": before_count("assert cart.last", given=READERS),
    "sort key that writes": before_count("assert sorted([1], key=lambda n: cart.put('a', n))"),
    "output that the test reads": before_count(
        "print('done')", given=[(CART, "test_put(cart)", "test_put(cart, capsys)")]
    ),
    "base of the old error": Case(
        (CART, "(BadPrice)", "(TypeError)"), given=[*ERRORS, (CART, "(TypeError)", "(BadPrice)")]
    ),
    "fewer fields as a tuple": large("assert (prices.a,) == (1,)", old="assert prices.a == 1; assert prices.b == 2"),
    "result named and changed first": large("got = gross(1000)\n    assert got.pop()\n    assert got == 1200"),
}


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ("X > 0", "X == 3"),
        ("X >= 1", "X > 2"),
        ("X < 9", "X <= 8"),
        ("X != 0", "X == 3"),
        ("X is not None", "X == []"),
        ("X", "X == [0]"),
        ("X in (3, 4)", "X == 3"),
        ("'a' in X", "X == 'ab'"),
        ("X == pytest.approx(3)", "X == 3"),
        ("X == pytest.approx(3, abs=1)", "X == pytest.approx(3, abs=0.1)"),
    ],
)
def test_a_bound_may_be_tightened_and_not_loosened(loose, tight):
    loose, tight = (f"assert {each}".replace("X", "gross(1)") for each in (loose, tight))
    large(tight, old=loose).assert_passes()
    large(loose, old=tight).assert_is_refused()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("X > 0", "X == 0"),
        ("X > 0", "X >= 0"),
        ("X > 0", "X < 5"),
        ("X > 0", "gross(2) == 3"),
        ("X", "X == 0"),
        ("X is not None", "X == None"),
        ("'a' in X", "X == 'b'"),
        ("X == pytest.approx(3)", "X == 4"),
        ("X == pytest.approx(3, abs=1)", "X == pytest.approx(3, rel=1)"),
    ],
)
def test_another_bound_is_no_tighter(old, new):
    old, new = (f"assert {each}".replace("X", "gross(1)") for each in (old, new))
    large(new, old=old).assert_is_refused()


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
