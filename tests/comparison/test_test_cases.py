"""Edits to tests that are written with unittest."""

import pytest
from support.comparing import Case

FILE = "tests/test_case.py"
MODULE = """
    import unittest

    import pytest
    from shop.prices import gross

    ROWS = [(0, 0), (10, 12)]

    class Base(unittest.TestCase):
        def setUp(self):
            super(Base, self).setUp()
            self.net = 100

        def read(self, name):
            with open(name) as file:
                return file.read()

    class Prices(Base):
        rate = 20

        def test_text(self):
            self.assertRaises(TypeError, gross, "1")

        def test_type(self):
            self.assertTrue(isinstance(gross(self.net), int))

        def test_file(self):
            self.assertMultiLineEqual(self.read("a"), "b")

        def test_rows(self):
            for net, expected in ROWS:
                with self.subTest(net=net):
                    self.assertEqual(gross(net), expected)
"""
RAISES = 'self.assertRaises(TypeError, gross, "1")'
NET = "self.net = 100\n"
RATE = "    rate = 20\n"
ROW = "self.assertEqual(gross(net), expected)"


def edit(*changes, given=()):
    return Case(*((FILE, *each) for each in changes), given=[(FILE, MODULE), *((FILE, *each) for each in given)])


def expecting(context, call='gross("1")', **options):
    return edit((RAISES, f"with {context}:\n            {call}"), **options)


HARMLESS = {
    "bare super": edit(("super(Base, self)", "super()")),
    "more specific method": edit(("True(isinstance(gross(self.net), int))", "IsInstance(gross(self.net), int)")),
    "raises as a context": expecting("self.assertRaises(TypeError)"),
    "raises with a pattern": expecting("self.assertRaisesRegex(TypeError, 'str')"),
    "raises from pytest": expecting("pytest.raises(TypeError)"),
    "message": edit(('"b")', '"b", "differs")')),
    "longer reports": edit((RATE, RATE + "    maxDiff = None\n"), (NET, NET + "        self.maxDiff = None\n")),
    "annotations": edit((RATE, "    net: int\n    rate: int = 20\n"), (NET, "self.net: int = 100\n")),
    "attribute for new tests": edit((NET, NET + "        self.large = 10**6\n")),
    "helper renamed": edit(("def read", "def load"), ("self.read", "self.load")),
    "rows in a named list": edit(("(10, 12)]", "(5, 6), (10, 12), (20, 24)]")),
}

NEAR_MISSES = {
    "super that passes over a class": edit(("super(Base, self)", "super()"), given=[("class Base", "class Other")]),
    "wider error": expecting("pytest.raises(Exception)"),
    "argument moved inside the context": edit(
        (
            "self.assertRaises(TypeError, gross, len(1))",
            "with self.assertRaises(TypeError):\n            gross(len(1))",
        ),
        given=[('"1"', "len(1)")],
    ),
    "pattern dropped": edit(
        ("Regex(TypeError, 'str',", "(TypeError,"), given=[("(TypeError,", "Regex(TypeError, 'str',")]
    ),
    "attribute that old code reads": edit((NET, NET + "        self.rate = 0\n"), given=[("self.net)", "self.rate)")]),
    "attribute that unittest reads": edit((NET, NET + "        self.failureException = OSError\n")),
    "attribute with a setter": edit((NET, NET + "        self.mode = 1\n\n    mode = property(id, print)\n")),
    "annotation after an autouse fixture": edit(
        (RATE, RATE + "    @pytest.fixture(autouse=True)\n    def free(self): ...\n    free: int\n")
    ),
    "helper renamed and changed": edit(("def read", "def load"), ("self.read", "self.load"), (".read()", ".read(1)")),
    "helper renamed past its override": edit(
        ("def read(self, name)", "def load(self, name)"),
        ("self.read", "self.load"),
        given=[(RATE, RATE + "    def read(self, other): ...\n")],
    ),
    "row dropped from a named list": edit(("(0, 0), ", "")),
    "earlier row that ends the loop": edit(
        ("[(0, 0)", "[(None, 0), (0, 0)"), given=[(ROW, f"if net is None: return\n                {ROW}")]
    ),
    "list that is also an allow-list": edit(
        ("(10, 12)]", "(10, 12), (1, 9)]"), given=[(RAISES, "self.assertIn((1, gross(1)), ROWS)")]
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
