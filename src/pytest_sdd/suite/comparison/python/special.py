"""Names that pytest, unittest or Python act on without any test mentioning them."""

import re

_SPECIAL = re.compile(
    r"pytest_\w+|pytestmark|collect_ignore(_glob)?|load_tests|__\w+__|_?(async)?(set_?up|tear_?down)_?(module|class|method|function|testdata)?",
    re.IGNORECASE,
)
_INERT = frozenset({"__author__", "__version__", "__copyright__", "__license__", "__all__"})

# Fixtures that pytest or a well-known plugin asks for by itself, so that defining one overrides theirs.
_IMPLICIT_FIXTURE = re.compile(
    r"_\w+|(django|celery|anyio|vcr|browser)_\w+|event_loop(_policy)?|record_mode|(chrome|firefox)_options"
    r"|doctest_namespace|pytestconfig|tmp_path_factory|tmpdir_factory|request|subtests"
)


def is_special(name: str) -> bool:
    return bool(_SPECIAL.fullmatch(name)) and name not in _INERT


def is_implicit_fixture(name: str) -> bool:
    return bool(_IMPLICIT_FIXTURE.fullmatch(name))
