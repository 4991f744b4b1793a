"""Imports, and the other ways in which a name in unchanged code can come to mean something else."""

import ast
import re
import sys
from collections.abc import Iterator

from pytest_sdd.suite.comparison.python.collection import Container, may_name_tests
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import fixture_of
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.members import renamed_helpers
from pytest_sdd.suite.comparison.python.module import Block, Module, Statement
from pytest_sdd.suite.comparison.python.names import Global
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import replaced, walk
from pytest_sdd.suite.comparison.text import file_name, read_text


def settle_names(context: Context, old: Module, new: Module) -> None:
    """Report each name that now stands for something else, once and where it is bound.

    A name whose every use was edited too is left alone: those uses are compared by what they resolve to.
    """
    sides = context.sides
    kept = {each.text for each in _with_members(new.block)}
    for name in {**old.bindings, **new.bindings}:
        before, after = old.bindings.get(name, []), new.bindings.get(name, [])
        if before and after and _is_bound_alike(context, before, after):
            sides.settled.add((old.path, name))
            continue
        if before and after:
            taken = sides.new.is_taken_elsewhere(after[-1]) or is_special(name) or may_name_tests(sides.old, name)
        else:
            taken = bool(before) and _is_wanted_elsewhere(context, new, name)
        if not (
            taken
            or any(each.text in kept and _uses(each, name) for user in old.mentions(name) for each in _parts(user))
        ):
            continue
        was, now = sides.old.lookup(old, name), sides.new.lookup(new, name)
        if was.module is old and now.module is new:
            continue  # Bound here more than once, and compared as a definition.
        if not sides.same_target(was, now):
            sides.settled.add((old.path, name))
            context.judged.update(before + after)
            cause = "now stands for something else" if before else "hides another name"
            context.blame(
                cause if after else "removed, but still used",
                before[-1] if before else None,
                after[-1] if after else None,
            )


def report_deferred_imports(context: Context, old: Module, new: Module) -> None:
    """Until its name is used, a lazy import runs nothing, and pytest finds no test or fixture in it."""
    for after in (each for each in new.block.statements if each.is_lazy):
        eager = [each for each in old.bindings.get(after.name, ()) if not each.is_lazy]
        if eager and not lazy_import_in_use(context.sides.new, after):
            context.blame("import made lazy", eager[-1], after)


def lazy_import_in_use(suite: Suite, statement: Statement) -> bool:
    """It is still loaded when it is used, and it is nothing that pytest would have acted on."""
    if (statement.imported or "").partition(".")[0] in sys.stdlib_module_names:
        return True
    if not statement.is_mentioned or is_special(statement.name) or may_name_tests(suite, statement.name):
        return False
    if isinstance(statement.node, ast.Import):
        return not any("." in alias.name for alias in statement.node.names)
    definition = suite.lookup(statement.module, statement.name, into_source=True).statement
    match definition and definition.node:
        case ast.FunctionDef(decorator_list=[]) | ast.ClassDef(decorator_list=[], bases=[]):
            return True
    return False


def find_renamed_fixtures(context: Context, old: Module, new: Module) -> None:
    sides = context.sides
    gone = [each for each in old.block.statements if each.name not in new.bindings and fixture_of(each)]
    added = (
        [each for each in new.block.statements if each.name not in old.bindings and fixture_of(each)] if gone else []
    )
    for before in gone:
        nameless = replaced(without_prose(sides.old, before), name="")
        for after in added:
            if Matcher(sides).same(nameless, replaced(without_prose(sides.new, after), name="")):
                sides.renamed_fixtures[before.name] = after.name
                added.remove(after)
                break


def find_renamed_methods(context: Context, old: Module, new: Module) -> None:
    sides = context.sides
    for before in (each for each in old.block.statements if each.is_class):
        for after in (each for each in new.bindings.get(before.name, ()) if each.is_class and each.text != before.text):
            for was, now in renamed_helpers(sides, Container(sides.old, old, before), Container(sides.new, new, after)):
                sides.renamed_methods[was.name] = now.name
                sides.carried.update((was, now))
                context.accept(was, now)


def _is_bound_alike(context: Context, before: list[Statement], after: list[Statement]) -> bool:
    """Whether both sides define the name themselves, or both import it from the same files."""
    old, new = ([each.imported for each in side if each.imported] for side in (before, after))
    if old != new or (old and len(before) != len(after)):
        return False
    sides = context.sides
    was = [path and sides.place(path) for each in old for path in sides.old.files_behind(each, before[0].module.path)]
    return was == [path for each in new for path in sides.new.files_behind(each, after[0].module.path)]


def _with_members(block: Block) -> Iterator[Statement]:
    for statement in block.statements:
        yield from _parts(statement)


def _parts(statement: Statement) -> Iterator[Statement]:
    yield statement
    if statement.is_class:
        yield from _with_members(statement.members)


def _uses(statement: Statement, name: str) -> bool:
    if name not in statement.words:
        return False
    if re.search(rf"""(skipif|xfail)\(\s*["'].*\b{name}\b""", statement.text):
        return True  # pytest evaluates such a condition in the module's globals.
    nodes = walk([normal(statement), *normal_guards(statement)])
    loads = (node for node in nodes if isinstance(node, Global) and isinstance(node.ctx, ast.Load))
    return any(node.id == name and not node.imported for node in loads)


def _is_wanted_elsewhere(context: Context, module: Module, name: str) -> bool:
    """Whether another of the candidate's modules takes this name from this one."""
    suite = context.sides.new
    stem = file_name(module.path.removesuffix(".py").removesuffix("/__init__"))
    for path in suite.importers([module.path]):
        text = read_text(suite.tree, path)
        if name not in text:
            continue
        importer = suite.module(path)
        aliases = [stem, *(each.name for each in importer.block.statements if (each.imported or "").endswith(stem))]
        if re.search(rf"\b({'|'.join(map(re.escape, aliases))})(\.|, *[\"']| import [^\n]*\b){name}\b", text):
            return True
        if any(f".{each.imported}".endswith((f".{stem}.{name}", f"..{name}")) for each in importer.block.statements):
            return True
    return False
