"""The rule for `pytest_plugins`."""

import ast

from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.normal import value_of
from pytest_sdd.suite.comparison.python.syntax import is_literal, strings_in
from pytest_sdd.suite.comparison.text import is_subsequence, read_text


def other_plugins(context: Context, before: list[Statement], after: list[Statement]) -> bool:
    """The list may gain a new module of the suite, or lose a deleted one. What those hold is judged where it stands."""
    was, now = _listed(before), _listed(after)
    if was is None or now is None or not is_subsequence([each for each in was if each in now], now):
        return False
    old, new = context.sides.old, context.sides.new
    dropped = (old.find(name, before[0].module.path) for name in was if name not in now)
    added = (new.find(name, after[0].module.path) for name in now if name not in was)
    return all(path and old.holds(path) and path not in new.tree for path in dropped) and all(
        path and path not in old.tree and _overrides_nothing(context, path, after[0].module.path) for path in added
    )


def _listed(statements: list[Statement]) -> list[str] | None:
    values = list(map(value_of, statements))
    match values:
        case []:
            return []
        case [ast.List() | ast.Tuple() as names] if is_literal(names):
            return strings_in(names)
    return None


def _overrides_nothing(context: Context, plugin: str, conftest: str) -> bool:
    """Each fixture has a name that the old suite does not know, or has moved here from the conftest."""
    old, new = context.sides.old, context.sides.new
    if not new.holds(plugin) or plugin not in new.layout.plugins.named or plugin in context.sides.moved.values():
        return False
    moved = context.old_fixtures.in_module(conftest).keys() - context.new_fixtures.in_module(conftest).keys()
    return all(
        name in moved or not (fixture.autouse or any(name in read_text(old.tree, path) for path in old.paths))
        for name, fixture in context.new_fixtures.in_module(plugin).items()
    )
