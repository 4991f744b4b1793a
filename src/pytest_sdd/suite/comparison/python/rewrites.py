"""Ways to rewrite a function that keep its meaning. One of them may turn the new version back into the old."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pytest_sdd.suite.comparison.python.fixtures import Fixture
from pytest_sdd.suite.comparison.python.inlining import inlined, may_substitute, substituted
from pytest_sdd.suite.comparison.python.mark_rules import PARAMETRIZE
from pytest_sdd.suite.comparison.python.names import is_local, spelt
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.rows import Row, columns_of, is_unpacked, rows_of, table_of
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    is_literal,
    last_name,
    parameters,
    replaced,
    rewritten,
    walk,
)

MAX_ROWS_TRIED = 200
"""How many rows of a new parametrization are tried as the old test."""


class Rewrite(NamedTuple):
    function: Function
    parametrization: ast.expr | None = None
    """The mark that was narrowed to one of its values."""
    inlined_fixtures: tuple[str, ...] = ()


def extracted_fixture(suite: Suite, fixtures: Mapping[str, Fixture], old: Function, new: Function) -> Iterator[Rewrite]:
    """A fixture that only builds a value, afresh for each test, does what the test's first lines did."""
    asked, had = [each.arg for each in new.args.args], _names(old)
    builders = {
        name: without_prose(suite, fixtures[name].statement) for name in asked if name in fixtures and name not in had
    }
    for name, node in builders.items():
        match node:
            case ast.FunctionDef(decorator_list=[mark]) if suite.dotted(mark) == "pytest.fixture":
                direct = (target := suite.resolve(getattr(mark, "func", mark))) and target.module is None
                if direct and not getattr(mark, "keywords", ()) and not fixtures[name].statement.guards:
                    continue
        return
    helpers = {f"fixture {name}": replaced(node, decorator_list=[]) for name, node in builders.items()}
    lines: list[ast.stmt] = []
    for name, node in builders.items():
        needs: list[ast.expr] = [ast.Name(each, ast.Load()) for each in _names(node)]
        lines.append(
            ast.Assign([ast.Name(name, ast.Store())], ast.Call(ast.Name(f"fixture {name}", ast.Load()), needs, []))
        )
        asked += _names(node)
    if builders:
        signature = replaced(new.args, args=[ast.arg(name) for name in dict.fromkeys(asked) if name not in builders])
        function = inlined(
            replaced(new, args=signature, body=lines + new.body), lambda node: helpers.get(last_name(node))
        )
        yield Rewrite(function, inlined_fixtures=tuple(builders))


def parametrized_with_old_values(suite: Suite, observers: Observers, old: Function, new: Function) -> Iterator[Rewrite]:
    """With the values of one row written into the body, new parameters give the old test."""
    uses = Counter(last_name(node) for node in walk(new.body) if is_local(node))
    for mark in new.decorator_list:
        if not (isinstance(mark, ast.Call) and suite.dotted(mark.func) == PARAMETRIZE) or mark.args[2:]:
            continue
        columns = columns_of(mark) or []
        added = [name for name in columns if name not in _names(old)]
        if not added or any(each.arg not in ("argnames", "argvalues", "ids") for each in mark.keywords):
            continue
        rows = [
            row
            for row in rows_of(suite, table_of(mark), unpacked=is_unpacked(mark)) or ()
            if len(row.values) == len(columns)
        ]
        groups: dict[object, list[Row]] = {}
        for row in (row for row in rows if not row.marks):
            groups.setdefault(tuple(ast.dump(row.values[columns.index(name)]) for name in added), []).append(row)
        for group in list(groups.values())[:MAX_ROWS_TRIED]:
            values = {name: group[0].values[columns.index(name)] for name in added}
            marks = [each for each in new.decorator_list if each is not mark] + _without_columns(
                mark, columns, added, group
            )
            rest = replaced(new, args=_without(new.args, added), decorator_list=marks)
            # A row's values are made when the module is imported, so they must be the same at any time.
            built = {name for name, value in values.items() if not (is_literal(value) or suite.resolve(value))}
            if all(observers.is_timeless(values[name]) for name in built):
                used_once = {name: ast.Constant(0) for name in built if uses[name] == 1}
                if may_substitute(new.body, values | used_once):
                    yield Rewrite(replaced(rest, body=[substituted(each, values) for each in new.body]), mark)
                lines = [ast.Assign([ast.Name(name, ast.Store())], value) for name, value in values.items()]
                yield Rewrite(replaced(rest, body=lines + new.body), mark)


def optional_parameter(old: Function, new: Function) -> Iterator[Rewrite]:
    """The old callers leave new last parameters at their defaults, and with those the helper does what it did."""
    was, now = old.args, new.args
    count, named = len(now.args) - len(was.args), len(was.kwonlyargs)
    if not 0 <= count <= len(now.defaults) or (count and was.vararg) or was.kwarg or new.decorator_list:
        return
    kept = len(now.defaults) - count
    added = zip(
        (*now.args[len(was.args) :], *now.kwonlyargs[named:]),
        (*now.defaults[kept:], *now.kw_defaults[named:]),
        strict=True,
    )
    values = {each.arg: value for each, value in added if value and is_literal(value, immutable=True)}
    if values and len(values) == len(parameters(now)) - len(parameters(was)) and may_substitute(new.body, values):
        signature = replaced(
            now,
            args=now.args[: len(was.args)],
            defaults=now.defaults[:kept],
            kwonlyargs=now.kwonlyargs[:named],
            kw_defaults=now.kw_defaults[:named],
        )
        function = replaced(new, args=signature, body=[substituted(each, values) for each in new.body])
        yield Rewrite(function)
        if not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in walk(new.body)):
            yield Rewrite(_without_dead_branches(function))


def message_as_pattern(suite: Suite, function: Function) -> Function:
    """`assert "text" in str(error.value)` after `pytest.raises` demands what `match="text"` does."""
    body: list[ast.stmt] = []
    for statement in function.body:
        match body[-1:], statement:
            case [
                ast.With(items=[ast.withitem(context_expr=ast.Call(keywords=[]) as call) as item]) as block
            ], ast.Assert(
                test=ast.Compare(left=ast.Constant(value=str(text)), ops=[ast.In()], comparators=[shown]), msg=None
            ) if suite.dotted(call) == "pytest.raises" and re.fullmatch(r"[\w ,:'=/-]+", text):
                if item.optional_vars and spelt(shown) == f"str({spelt(item.optional_vars)}.value)":
                    matching = replaced(call, keywords=[ast.keyword("match", ast.Constant(text))])
                    body[-1] = replaced(block, items=[replaced(item, context_expr=matching)])
                    continue
        body.append(statement)
    return replaced(function, body=body)


def plain_tear_down(fixture: Function) -> Function:
    """pytest resumes a fixture whatever the test did, so `try` and `finally` around its `yield` add nothing."""
    match fixture.body[-1:]:
        case [ast.Try(body=[ast.Expr(value=ast.Yield(value=None | ast.Name())) as pause], handlers=[], finalbody=rest)]:
            return replaced(fixture, body=[*fixture.body[:-1], pause, *rest])
    return fixture


def _without_dead_branches(node: Any) -> Any:
    node = rewritten(node, _without_dead_branches)
    match node:
        case ast.Compare(
            left=ast.Constant(value=None), ops=[ast.Is() | ast.IsNot() as test], comparators=[ast.Constant(value=None)]
        ):
            return ast.Constant(isinstance(test, ast.Is))
        case ast.If(test=ast.Constant(value=holds)) | ast.IfExp(test=ast.Constant(value=holds)):
            return node.body if holds else node.orelse
    return node


def _without_columns(mark: ast.Call, columns: list[str], dropped: list[str], rows: list[Row]) -> list[ast.expr]:
    kept = [index for index, name in enumerate(columns) if name not in dropped]
    names = ast.Tuple([ast.Constant(columns[index]) for index in kept], ast.Load())
    table = ast.List([ast.Tuple([row.values[index] for index in kept], ast.Load()) for row in rows], ast.Load())
    return [ast.Call(mark.func, [names, table], [])] if kept else []


def _names(function: Function) -> list[str]:
    return [each.arg for each in parameters(function.args)]


def _without(signature: ast.arguments, names: list[str]) -> ast.arguments:
    return replaced(signature, args=[each for each in signature.args if each.arg not in names])
