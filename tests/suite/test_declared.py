"""A skip in a file with no baseline is excused only if the project's source has no part in it."""

import pytest

from pytest_sdd.suite.declared import call_is_independent, marker_is_independent

HEADER = """\
import sys, pytest, lib
from lib.flags import FAST
on_windows = pytest.mark.skipif(sys.platform == "win32", reason="")
when_slow = pytest.mark.skipif(not FAST, reason="")
try:
    import lib.extra
    HAS_EXTRA = True
except ImportError:
    HAS_EXTRA = False
"""


def is_source(module):
    return module.partition(".")[0] in ("lib", "")


@pytest.mark.parametrize(
    ("decorators", "independent"),
    [
        ("@pytest.mark.skip", True),
        ("@pytest.mark.xfail(sys.version_info < (3, 12), reason='')", True),
        ("@on_windows", True),
        ("@pytest.mark.parametrize('x', [lib.A, pytest.param(1, marks=pytest.mark.skip)])", True),
        ("", False),
        ("@when_slow", False),
        ("@on_windows\n@pytest.mark.skipif(lib.OFF, reason='')", False),
        ("@pytest.mark.skipif(not HAS_EXTRA, reason='')", False),
        ("@pytest.mark.skipif('lib.OFF')", False),
        ("@pytest.mark.parametrize('x', [pytest.param(1, marks=() if FAST else pytest.mark.skip)])", False),
    ],
)
def test_markers(decorators, independent):
    source = f"{HEADER}{decorators}\ndef test_it(): lib.run()\n".encode()
    assert marker_is_independent(source, ["test_it"], is_source) is independent


@pytest.mark.parametrize(
    ("body", "independent"),
    [
        ("pytest.importorskip('numpy')", True),
        ("lib.run()\n    if sys.platform == 'win32':\n        pytest.skip()", True),
        ("pytest.importorskip('lib.extra')", False),
        ("result = lib.run()\n    if result is None:\n        pytest.skip()", False),
        ("try:\n        lib.run()\n    except OSError:\n        pytest.skip()", False),
        ("if client.is_off():\n        pytest.skip()", False),
        ("if lib.ON:\n        return\n    pytest.skip()", False),
    ],
)
def test_calls(body, independent):
    source = f"{HEADER}def test_it(client):\n    {body}"
    assert call_is_independent(source.encode(), source.count("\n") + 1, is_source) is independent
