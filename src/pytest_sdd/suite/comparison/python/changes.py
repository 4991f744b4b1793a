"""Compares the suite's Python modules, stage by stage."""

from collections.abc import Sequence

from pytest_sdd.suite.comparison.python import scope
from pytest_sdd.suite.comparison.python.additions import Additions
from pytest_sdd.suite.comparison.python.bindings import (
    find_renamed_fixtures,
    find_renamed_methods,
    report_deferred_imports,
    settle_names,
)
from pytest_sdd.suite.comparison.python.collection import tests_in
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.definitions import Definitions
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.pairing import Pairing
from pytest_sdd.suite.comparison.python.removals import report_removals
from pytest_sdd.suite.comparison.python.suite import Suite

_CORRECT_IT = "Correct it, or ask a maintainer to approve the change."


def compare_modules(old: Suite, new: Suite, changed: Sequence[str]) -> Context:
    sides = Sides(old, new, scope.moved_modules(old, new, changed))
    context = Context(sides)
    unreadable = {sides.origin(path) for path in changed if not _is_readable(context, path)}
    origins = set(map(sides.origin, changed)) - unreadable
    dependents = scope.dependents(context, origins) - unreadable
    rewired = scope.rewired(context, origins | dependents) - unreadable
    paths = sorted(origins | dependents | rewired)
    pairs = [(old.module(path), new.module(sides.place(path))) for path in paths if old.holds(path)]

    # What do the names mean now?
    for before, after in pairs:
        settle_names(context, before, after)
        report_deferred_imports(context, before, after)
        find_renamed_fixtures(context, before, after)
        find_renamed_methods(context, before, after)

    # Is each old test still there, and all that it depends on?
    old_tests = [test for path in paths for test in context.users.tests(path)]
    pairing = Pairing(context, old_tests, [test for path in paths for test in tests_in(new, sides.place(path))])
    pairing.pair()
    functions = {test.function for test in old_tests}
    for before, after in pairs:
        if new.holds(after.path):
            Definitions(context, functions).compare(before.block, after.block)
    pairing.compare_fixtures(rewired)
    for before, _ in pairs:
        report_removals(context, before, functions)

    # Can anything new reach them?
    for module in map(new.module, filter(new.holds, map(sides.place, paths))):
        Additions(context, module).check(module.block)
    return context


def _is_readable(context: Context, path: str) -> bool:
    """Report a module that cannot be parsed on either side: nothing can be shown about its change."""
    for suite, which in ((context.sides.new, "the file"), (context.sides.old, "the snapshot's version")):
        suite.module(path)
        if error := suite.errors.get(path):
            tests = [test.id for test in context.users.tests(path)]
            cause = f"{which} cannot be parsed: {error.msg}"
            context.report.add_text(cause, path, "", tests, line=error.lineno, next_step=_CORRECT_IT)
            return False
    return True
