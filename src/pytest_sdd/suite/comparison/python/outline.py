"""What a suite holds, for the manifest."""

import re

from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.python.collection import tests_in
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.text import file_name, folder_of, read_text

_QUOTED_NAME = re.compile(r"""(?<=["'/])[\w.-]+(?=["'/])""")


def visible_tests(layout: Layout, path: str) -> tuple[str, ...]:
    tests = tests_in(Suite(layout, layout.role), path)
    owners = ((test, [test.function, *filter(None, (each.own for each in test.container.nesting))]) for test in tests)
    return tuple(test.id for test, statements in owners if not any(each.guards for each in statements))


def dependencies(layout: Layout) -> dict[str, tuple[str, ...]]:
    suite = Suite(layout, layout.role)
    settings = {discovery.settings.path for discovery in layout.discoveries} - {""}
    data: dict[str, set[str]] = {}
    for path in layout.files:
        if layout.role(path) in (Role.DATA, Role.FROZEN):
            for name in (file_name(path), file_name(folder_of(path))):
                data.setdefault(name, set()).add(path)
    direct = {path: {each for each in suite.imports(path) if suite.holds(each)} for path in suite.paths}
    named = {
        path: {each for name in set(_QUOTED_NAME.findall(read_text(layout.tree, path))) for each in data.get(name, ())}
        for path in suite.paths
    }

    def reached(path: str) -> tuple[str, ...]:
        modules = [path, *suite.conftests(path)]
        for module in modules:
            modules += direct[module].difference(modules)
        return tuple(sorted({*modules, *settings, *(each for module in modules for each in named[module])} - {path}))

    return {path: reached(path) for path in suite.paths if layout.role(path) is Role.TESTS}
