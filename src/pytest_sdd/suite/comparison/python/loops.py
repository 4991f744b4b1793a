"""Loops that run a test's checks once for each row."""

import ast

from pytest_sdd.suite.comparison.python.collection import names_test
from pytest_sdd.suite.comparison.python.mark_rules import PARAMETRIZE
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.names import Global, is_local, outside_name
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.observers import Observers
from pytest_sdd.suite.comparison.python.reach import find_stop
from pytest_sdd.suite.comparison.python.spelling import is_plain
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import (
    Function,
    bound_names,
    is_check,
    last_name,
    parameters,
    replaced,
    walk,
)


def more_loop_rows(matcher: Matcher, old: ast.expr | None, new: ast.expr | None, *, anywhere: bool) -> bool:
    """In a loop that ends a test, rows after the old ones run later. Rows that stand alone may come `anywhere`."""
    if not (isinstance(old, ast.List | ast.Tuple) and isinstance(new, ast.List | ast.Tuple)):
        return False
    waiting = list(old.elts)
    for row in new.elts:
        if waiting and matcher.attempt(waiting[0], row):
            del waiting[0]
        elif (waiting and not anywhere) or not is_plain(row):
            return False
    return not waiting


def rows_stand_alone(suite: Suite, module: Module, loop: ast.For) -> bool:
    """Whether no row can end the loop, or leave anything for the next."""
    observers, body = Observers(suite, module), _without_subtest(loop.body)
    unbound = set(bound_names(body))
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                reads = list(ast.walk(value))
            case _ if is_check(statement) and not isinstance(statement, ast.With):
                name, reads = "", list(ast.walk(statement))
            case _:
                return False
        if not observers.only_looks(statement) or any(is_local(each) and last_name(each) in unbound for each in reads):
            return False
        unbound.discard(name)
    return not find_stop(suite, walk(body))


def loops_fed_by(suite: Suite, table: Statement) -> list[ast.For]:
    """Give none unless each use of the list is a loop that ends a test, and checks something."""
    holders = [each for each in table.module.mentions(table.name) if each is not table]
    nodes = walk(map(normal, holders))
    uses = sum(isinstance(node, Global) and node.id == table.name for node in nodes)
    functions = (each for holder in holders for each in (holder.members.statements if holder.is_class else [holder]))
    ends = [
        end for each in functions if each.is_function and names_test(suite, each.name) for end in normal(each).body[-1:]
    ]
    loops = [
        each
        for each in ends
        if isinstance(each, ast.For) and isinstance(each.iter, Global) and each.iter.id == table.name
        if not each.orelse and any(map(is_check, walk(each.body))) and not find_stop(suite, walk(each.body))
    ]
    return loops if len(loops) == uses and not table.block.owner and not suite.is_taken_elsewhere(table) else []


def loop_as_parametrization(module: Module, test: Function) -> Function | None:
    """A test that is one loop, whose rows share no fixture, checks what a test for each row does."""
    match test.body:
        case [ast.For(target=target, iter=ast.List() | ast.Tuple() | Global() as table, body=body, orelse=[])]:
            body = _without_subtest(body)
            columns = target.elts if isinstance(target, ast.Tuple) else [target]
            shared = {each.arg for each in parameters(test.args)}
            if all(map(is_local, columns)) and not any(is_local(n) and last_name(n) in shared for n in walk(body)):
                names = list(map(last_name, columns))
                mark = ast.Call(outside_name(module, PARAMETRIZE), [ast.Constant(",".join(names)), table], [])
                signature = replaced(test.args, args=[*test.args.args, *(ast.arg(name, None) for name in names)])
                return replaced(test, args=signature, body=body, decorator_list=[*test.decorator_list, mark])
    return None


def _without_subtest(body: list[ast.stmt]) -> list[ast.stmt]:
    match body:
        case [
            ast.With(items=[ast.withitem(context_expr=ast.Call(args=given, keywords=named) as call), *rest]) as block
        ]:
            if last_name(call) == "subTest" and all(map(is_plain, (*given, *named))):
                return [replaced(block, items=rest)] if rest else block.body
    return body
