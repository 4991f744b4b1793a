"""Imports, and the other ways in which a name in unchanged code can come to mean something else."""

import ast
import re
from collections.abc import Iterator

from pytest_sdd.suite.comparison.python.collection import names_test, names_test_class
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import fixture_of
from pytest_sdd.suite.comparison.python.matching import Matcher
from pytest_sdd.suite.comparison.python.module import Block, Module, Statement
from pytest_sdd.suite.comparison.python.names import Global
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.special import is_special
from pytest_sdd.suite.comparison.python.syntax import replaced, walk
from pytest_sdd.suite.comparison.text import file_name, folder_of, read_text


def settle_names(context: Context, old: Module, new: Module) -> None:
    """Report each name that now stands for something else, once and where it is bound.

    A name whose every use was edited too is left alone: those uses are compared by what they resolve to.
    """
    sides = context.sides
    kept = {each.text for each in _with_members(new.block)}
    for name in {**old.bindings, **new.bindings}:
        before, after = old.bindings.get(name, []), new.bindings.get(name, [])
        imports = [[each.imported for each in statements] for statements in (before, after)]
        same_imports = imports[0] == imports[1] and folder_of(old.path) == folder_of(new.path)
        if before and after and (same_imports or not any(imports[0] + imports[1])):
            sides.settled.add((old.path, name))
            continue
        used = any(each.text in kept and _uses(each, name) for user in old.mentions(name) for each in _parts(user))
        acted_on = bool(before and after) and (
            is_special(name) or names_test(sides.old, name) or names_test_class(sides.old, name)
        )
        if not (used or acted_on or (before and _is_wanted_elsewhere(context, new, name))):
            continue
        was, now = sides.old.lookup(old, name), sides.new.lookup(new, name)
        same_place = (
            was.module and now.module and sides.place(was.module.path) == now.module.path and was.name == now.name
        )
        if (same_place and (was.module is old or now.module is new)) or not sides.same_target(was, now):
            sides.settled.add((old.path, name))
            cause = (
                "removed, but still used"
                if not after
                else "now stands for something else"
                if before
                else "hides another name"
            )
            context.judged.update(before + after)
            context.blame(cause, before[-1] if before else None, after[-1] if after else None)
        else:
            context.judged.update(each for each in before + after if each.imported)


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
        if any(f".{each.imported}".endswith(f".{stem}.{name}") for each in importer.block.statements):
            return True
    return False
