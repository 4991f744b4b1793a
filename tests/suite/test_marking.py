"""Which statements are assertions, and which of them a passing test may go round."""

import ast
import textwrap
from pathlib import Path

import pytest
from _pytest.assertion import rewrite

from pytest_sdd.suite import sdd_witness
from pytest_sdd.suite.sdd_witness import rewriting
from pytest_sdd.suite.sdd_witness.marking import Marker

CASES = {
    "plain": "assert a  # certain\nself.assertEqual(a, b)  # certain\nmock.assert_called()  # certain",
    "not assertions": "print(a)\nassert False\npytest.fail()",
    "raises": "with pytest.raises(E):  # certain\n    assert f()\n    assert g()",
    "inside another with": "with open(a):\n    assert b  # certain",
    "by hand": "if a != b:  # certain\n    raise AssertionError(a)\nif c:  # certain\n    pytest.fail()",
    "arms": "if a:\n    assert b  # optional\nelse:\n    assert c  # optional\nassert d  # certain",
    "after a return": "assert a  # certain\nif b:\n    return\nassert c  # optional",
    "loop over a result": "for row in f():\n    assert row  # certain",
    "loop over an argument": "for key, row in given.items():\n    assert row  # optional",
    "loop over a fixture's attribute": "for row in given.rows:\n    assert row  # certain",
    "loop with only branches": "for row in f():  # certain\n    if row:\n        assert row  # optional",
    "break leaves only the loop": "for row in f():\n    break\nassert a  # certain",
    "handlers": "try:\n    assert a  # optional\nexcept E:\n    assert b  # optional",
    "finally": "try:\n    assert a  # certain\nfinally:\n    assert b  # certain",
    "callback": "def callback():\n    assert a  # optional\n    return 1\nassert b  # certain",
    "inside a hand-made raises": "with assert_fails():  # certain\n    assert a  # optional",
    "all": "assert all(f())  # certain\nassert all(row for row in given)  # optional",
    "match": "match a:\n    case 1:\n        assert b  # optional",
}


@pytest.mark.parametrize("name", CASES)
def test_sites(name):
    source = "def test_it(given):\n" + textwrap.indent(CASES[name], "    ")
    labelled = {
        f"t.py:{number}": line.endswith("optional") for number, line in enumerate(source.split("\n"), 1) if "#" in line
    }
    tree = ast.parse(source)
    [function] = Marker("t.py", tree).functions.values()
    assert {site.name: site.optional for site in function.sites if not site.callee} == labelled
    compile(tree, "t.py", "exec")


def test_a_shared_fixture_is_left_alone():
    source = "@pytest.fixture(scope='session')\ndef server():\n    yield\n    assert stopped()"
    assert Marker("t.py", ast.parse(source)).functions == {}


def test_the_private_parts_of_pytest_7_to_9(pytestconfig):
    assert 7 <= pytest.version_tuple[0] <= 9, "Check sdd_witness/rewriting.py against this version."
    hook = rewrite.AssertionRewritingHook(pytestconfig)
    assert rewriting.claim(hook, "module", "module.py") is pytestconfig
    tree = ast.parse("assert 1 == len([])")
    rewriting.rewrite_asserts(tree, b"", "module.py", pytestconfig)
    with pytest.raises(AssertionError, match="where 0 = len"):
        exec(compile(tree, "module.py", "exec"), {})


@pytest.mark.parametrize("path", sorted(Path(sdd_witness.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_the_witness_stands_alone_on_python_3_8(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 8))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [line for line in imports if "pytest_sdd" in line or "msgspec" in line]
