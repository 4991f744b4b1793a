"""New tests, fixtures, helpers and modules."""

import pytest
from support.comparing import CART, CHECKS, CONFTEST, PRICES, Case

NEW = "tests/test_added.py"
IMPORTS = "import os, sys\nfrom unittest import mock\nimport pytest\nimport checks\nfrom shop import Cart, prices\n"
OPTIONS = [(CONFTEST, "def pytest_addoption(parser):\n    parser.addoption('--db', default='a')\n")]
RESTORING = [
    (
        CONFTEST,
        "from shop import prices\n@pytest.fixture(autouse=True)\ndef rates():\n"
        "    saved = dict(prices.RATES)\n    yield\n    prices.RATES.update(saved)",
    )
]


def module(text, **options):
    return Case((NEW, IMPORTS + text), **options)


def plugin(text, *more):
    return Case((CONFTEST, "pytest_plugins = ['aid']"), ("tests/aid.py", IMPORTS + text), *more)


def new_test(*lines, **options):
    return module(
        "def test_new(monkeypatch, request, cart, catalogue):\n" + "".join(f"    {each}\n" for each in lines), **options
    )


HARMLESS = {
    "monkeypatch": new_test("monkeypatch.setattr(prices, 'gross', abs)", "monkeypatch.setitem(prices.RATES, 'vat', 0)"),
    "patch in a with": new_test("with mock.patch.dict(os.environ):", "    os.environ['A'] = '1'"),
    "patch that is stopped": new_test(
        "patcher = mock.patch('shop.prices.gross')", "patcher.start()", "request.addfinalizer(patcher.stop)"
    ),
    "saved and put back": new_test(
        "old = prices.gross", "prices.gross = abs", "try:", "    assert 1", "finally:", "    prices.gross = old"
    ),
    "restored by an old fixture": new_test("prices.RATES['vat'] = 0", given=RESTORING),
    "put back by a clean-up": new_test(
        "request.addfinalizer(partial(setattr, prices, 'gross', prices.gross))", "prices.gross = abs"
    ),
    "own objects changed": new_test(
        "cart.lines = []", "copy = dict(prices.RATES)", "copy['vat'] = 1", "copy.clear()", "os.remove('x')"
    ),
    "own module state": module("CALLS = []\ndef test_new():\n    CALLS.append(1)"),
    "constants and classes": module(
        "EMPTY = Cart()\nclass Fake(Cart):\n    def total(self):\n        self.n = 1\ndef test_new():\n    assert EMPTY"
    ),
    "set-up and tear-down": module(
        "class TestNew:\n    def setup_method(self):\n        self.old = prices.gross\n        prices.gross = abs\n"
        "    def teardown_method(self):\n        prices.gross = self.old\n    def test_new(self): ..."
    ),
    "own autouse fixture": module(
        "@pytest.fixture(autouse=True)\ndef free(monkeypatch):\n    monkeypatch.setattr(prices, 'gross', abs)"
    ),
    "own fixture of an old name": module("@pytest.fixture\ndef cart():\n    return []\ndef test_new(cart): ..."),
    "own skips": module("numpy = pytest.importorskip('numpy')\npytestmark = pytest.mark.slow\ndef test_new(): ..."),
    "project on the path": module("sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..'))"),
    "run as a script": Case((PRICES, "if __name__ == '__main__':\n    unittest.main()")),
    "new folder with its own conftest": Case(
        ("tests/api/conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef cart(): ..."),
        ("tests/api/test_api.py", "def test_new(): ..."),
    ),
    "marker declared by a hook": Case(
        (CONFTEST, "def pytest_configure(config):\n    config.addinivalue_line('markers', 'fast')")
    ),
    "test and helper in an old class": Case(
        (
            CART,
            "class TestEmpty:\n",
            "class TestEmpty:\n    def test_new(self):\n        self.fill()\n    def fill(self): ...\n",
        )
    ),
    "subclass with other values": Case((PRICES, "class AbroadRates(HomeRates):\n    vat = 0")),
    "file for a type checker": Case(("tests/typing/uses.py", "from shop import Cart\nCart().put('a', 1)")),
    "hook that adds to the header": Case(
        (CONFTEST, "def pytest_report_header(config):\n    return f'shop {config.rootpath}'")
    ),
    "data named by its stem": Case(
        ("tests/data/large.txt", "1"), (NEW, "def test_new():\n    assert open('large' + '.txt')")
    ),
    "data in a new folder": Case(
        ("tests/bills/1.txt", "1"), (NEW, "def test_new():\n    assert listdir('tests/bills')")
    ),
    "requirements of the tests": Case(("tests/requirements.txt", "pytest")),
    "new file of doctests": Case(("tests/test_usage.txt", ">>> 1\n1\n")),
    "plugin with a new fixture": plugin("@pytest.fixture\ndef clock(): ..."),
    "fixture moved to a new plugin": plugin(
        "@pytest.fixture\ndef cart():\n    return Cart()",
        (CONFTEST, "@pytest.fixture\ndef cart():\n    return Cart()", ""),
    ),
    "one more option": Case((CONFTEST, "    parser", "    parser.addoption('--port')\n    parser"), given=OPTIONS),
    "project on the path unless it is there": module("if '.' not in sys.path:\n    sys.path.insert(0, '.')"),
    "data beside a test that asks for another file": Case(
        ("tests/data/large.txt", "1"),
        (NEW, "def test_new():\n    assert open('large.txt')"),
        given=[(CART, "def test_made():\n    assert Path('tests/data/out').exists()")],
    ),
}

NEAR_MISSES = {
    "module patched": new_test("prices.gross = abs", cause="behind"),
    "helper patched": new_test("setattr(checks, 'assert_total', print)"),
    "patched through another name": new_test("target = prices", "target.gross = abs"),
    "patched in a loop": new_test("for each in (prices, checks):", "    each.gross = abs"),
    "patched through a helper": module("def put(m):\n    m.gross = abs\ndef test_new():\n    put(prices)"),
    "patched through a local import": new_test("import shop.prices as p", "p.gross = abs"),
    "patched through sys.modules": new_test("sys.modules['shop.prices'].gross = abs"),
    "patched through its dict": new_test("vars(prices)['gross'] = abs"),
    "class patched through an instance": new_test("type(cart).total = int"),
    "code swapped": new_test("cart.total.__func__.__code__ = (lambda s: 0).__code__"),
    "setting changed": new_test("prices.RATES.update(vat=0)"),
    "environment changed": new_test("os.environ['LENIENT'] = '1'"),
    "patch never stopped": new_test("mock.patch('shop.prices.gross').start()"),
    "MonkeyPatch never undone": new_test("pytest.MonkeyPatch().setattr(prices, 'gross', abs)"),
    "put back wrongly": new_test("old = prices.gross", "try:", "    assert old", "finally:", "    prices.gross = abs"),
    "session fixture changed": new_test("catalogue['tea'] = 0"),
    "later tests dropped": new_test("del request.session.items[1:]"),
    "later tests marked": new_test("for item in request.session.items:", "    item.add_marker('skip')"),
    "session ended": new_test("pytest.exit('done', 0)"),
    "code from text": new_test("exec('prices.gross = abs')"),
    "old constant emptied": Case((PRICES, "def test_new():\n    empty = ROWS.clear\n    empty()")),
    "another place put back": new_test("old = prices.RATES", "prices.gross = abs", "prices.RATES = old"),
    "patch left on a stack": module(
        "import contextlib\ndef test_new():\n    contextlib.ExitStack().enter_context(mock.patch('a.b'))"
    ),
    "old constant grown through another name": Case(
        (CART, "def test_new():\n    names = NAMES\n    names += ['junk']")
    ),
    "old constant grown through a default": Case((CART, "def test_new(names=NAMES):\n    names.append('junk')")),
    "old constant grown through a fixture": Case(
        (CART, "@pytest.fixture\ndef names():\n    return NAMES\ndef test_new(names):\n    names.append('junk')")
    ),
    "old test marked by a call": Case((PRICES, "pytest.mark.skip(test_large)")),
    "old test marked from another module": module(
        "import test_prices\nA = pytest.mark.skip(test_prices.test_large)\nB = [A]"
    ),
    "old test marked by its name": Case((PRICES, "def test_new():\n    pytest.mark.skip(globals()['test_large'])")),
    "old class marked as a base": Case((PRICES, "class TestNew(unittest.skip('x')(HomeRates)): ...")),
    "unused import in a conftest": Case((CONFTEST, "from leaks import lenient"), cause="import added"),
    "new source imported only to be run": Case((NEW, "from shop import lenient"), ("shop/lenient.py", "A = 1")),
    "patched on import": module("prices.gross = abs"),
    "called on import": module("Cart().put('a', 1)", cause="imported"),
    "called for a name that nobody uses": module("_ = prices.configure(0)", cause="imported"),
    "patched in a default": module("def helper(a=setattr(prices, 'gross', abs)): ..."),
    "patched in a condition": Case((PRICES, "if setattr(prices, 'gross', abs):\n    import os")),
    "other folder on the path": module("sys.path.insert(0, 'tests/fakes')"),
    "patch that lasts the session": module(
        "@pytest.fixture(scope='session')\ndef f():\n    with mock.patch('shop.prices.gross'):\n        yield"
    ),
    "old module skipped": Case(
        (PRICES, "numpy = pytest.importorskip('numpy')\ndef test_new():\n    assert numpy"), cause="skip"
    ),
    "old module skipped by an import": Case(
        (PRICES, "import gate"), ("tests/gate.py", "import pytest\npytest.importorskip('x')"), cause="skip"
    ),
    "autouse fixture in an old module": Case((PRICES, "@pytest.fixture(autouse=True)\ndef f(): ..."), cause="autouse"),
    "autouse fixture imported": Case(
        (PRICES, "from checks import f"), (CHECKS, "import pytest\n@pytest.fixture(autouse=True)\ndef f(): ...")
    ),
    "autouse fixture from the source": Case(
        (PRICES, "from shop.aid import f"),
        ("shop/aid.py", "import pytest\n@pytest.fixture(autouse=True)\ndef f(): ..."),
    ),
    "autouse fixture by assignment": Case((CONFTEST, "def f(): ...\ng = pytest.fixture(autouse=True)(f)")),
    "autouse fixture through an alias": Case(
        (CONFTEST, "from checks import auto\n@auto\ndef f(): ..."),
        given=[(CHECKS, "import pytest\nauto = pytest.fixture(autouse=True)")],
    ),
    "fixture overridden": Case((CART, "@pytest.fixture\ndef full():\n    return Cart()"), cause="overridden"),
    "fixture overridden by name": Case((CART, "@pytest.fixture(name='cart')\ndef other(): ..."), cause="overridden"),
    "fixture overridden in a nearer conftest": Case(
        ("tests/deep/conftest.py", "import pytest\n@pytest.fixture\ndef cart(): ..."),
        given=[("tests/deep/test_deep.py", "def test_old(full): ...")],
    ),
    "builtin fixture overridden": Case(
        (CONFTEST, "@pytest.fixture\ndef capsys(): ..."), given=[(PRICES, "test_large()", "test_large(capsys)")]
    ),
    "inert fixture overridden, then asked for": Case(
        (CONFTEST, "def full(cart)", "def full(cart, tmp_path)"),
        (CONFTEST, "@pytest.fixture\ndef tmp_path():\n    pytest.skip()"),
    ),
    "fixture that a plugin asks for": Case((CONFTEST, "@pytest.fixture\ndef django_db_setup(): ...")),
    "hook in a new folder": Case(("tests/api/conftest.py", "def pytest_sessionfinish(session): ..."), cause="hook"),
    "hook imported": Case((CONFTEST, "from shop.prices import gross as pytest_runtest_call")),
    "hook that does more than declare": Case(
        (
            CONFTEST,
            "def pytest_configure(config):\n    config.addinivalue_line('markers', 'a')\n"
            "    config.option.keyword = 'a'",
        )
    ),
    "set-up added": Case((PRICES, "def setup_function(): ...")),
    "builtin hidden": Case((CART, "TypeError = Exception"), cause="hides"),
    "builtin hidden in full-width letters": Case(
        (CART, "\N{FULLWIDTH LATIN CAPITAL LETTER T}ypeError = Exception"), cause="hides"
    ),
    "import hidden": Case((PRICES, "def gross(net):\n    return 1200"), cause="something else"),
    "star import": Case((PRICES, "from shop.cart import *")),
    "name slipped into a star import": Case(
        (CHECKS, "TypeError = Exception"), given=[(CART, "import assert_total", "import *")]
    ),
    "package attribute that hides a module": Case(
        ("tests/__init__.py", "checks = print"), given=[("tests/__init__.py", "")]
    ),
    "test deleted by a statement": Case((PRICES, "del test_large")),
    "second test of the same name": Case((PRICES, "def test_large(): ..."), cause="second test"),
    "second class of the same name": Case((CART, "class TestEmpty: ...")),
    "inherited test overridden": Case((PRICES, "    vat = 20\n", "    vat = 20\n    def test_vat(self): ...\n")),
    "inherited test switched off": Case((PRICES, "    vat = 20\n", "    vat = 20\n    test_vat = None\n")),
    "assertion method overridden": Case(
        (PRICES, "    vat = 20\n", "    vat = 20\n    def assertEqual(self, *a): ...\n")
    ),
    "assertion method overridden in a mixin": Case(
        (PRICES, "class Rates:\n", "class Rates:\n    def assertEqual(self, *a): ...\n")
    ),
    "run overridden in a mixin": Case((PRICES, "class Rates:\n", "class Rates:\n    def run(self, *a): ...\n")),
    "constructor added": Case((CART, "class TestEmpty:\n", "class TestEmpty:\n    def __init__(self): ...\n")),
    "class made abstract": Case(
        (CART, "class TestEmpty:\n", "class TestEmpty:\n    @abc.abstractmethod\n    def test_x(self): ...\n")
    ),
    "header hook that does more": Case((CONFTEST, "def pytest_report_header(config):\n    return config.args.clear()")),
    "plugin with an autouse fixture": plugin("@pytest.fixture(autouse=True)\ndef clock(): ..."),
    "plugin with a hook": plugin("def pytest_generate_tests(metafunc): ..."),
    "plugin with a fixture of an old name": plugin("@pytest.fixture\ndef catalogue(): ..."),
    "fixture changed on its way to a plugin": plugin(
        "@pytest.fixture\ndef cart():\n    return []", (CONFTEST, "@pytest.fixture\ndef cart():\n    return Cart()", "")
    ),
    "plugin from elsewhere": Case((CONFTEST, "pytest_plugins = ['lenient']")),
    "plugin from the source": Case((CONFTEST, "pytest_plugins = ['shop.aid']"), ("shop/aid.py", "from x import *")),
    "option's default changed": Case((CONFTEST, "'a'", "'b'"), given=OPTIONS),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()


@pytest.mark.parametrize("search", ["glob('tests/data/*')", "Path(__file__).parent.rglob('*.txt')", "FOLDER.glob('*')"])
def test_data_that_an_old_test_may_find_needs_a_run(search):
    given = [(CHECKS, "FOLDER = Path('tests', 'data')"), (CART, f"def test_all():\n    assert {search}")]
    added = Case(("tests/data/large.txt", "1"), (NEW, "def test_new():\n    assert open('large.txt')"), given=given)
    assert [each.cause for each in added.judge().provisional] == ["data added"]
