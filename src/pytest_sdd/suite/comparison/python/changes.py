"""Compares the suite's Python modules, stage by stage."""

from collections import Counter
from collections.abc import Collection, Sequence

from pytest_sdd.candidate.tree import parents
from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python.additions import Additions
from pytest_sdd.suite.comparison.python.bindings import find_renamed_fixtures, settle_names
from pytest_sdd.suite.comparison.python.collection import is_fixture, names_test, tests_in
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.definitions import Definitions, report_removals
from pytest_sdd.suite.comparison.python.fixtures import requested_by
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.module import Block, Module
from pytest_sdd.suite.comparison.python.pairing import Pairing
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.text import file_name, folder_of, read_text

_APPLIED_BY_PLACE = ("conftest.py", "__init__.py")


def compare_modules(old: Suite, new: Suite, changed: Sequence[str]) -> Context:
    context = Context(Sides(old, new, _moved(old, new, changed)))
    sides = context.sides
    readable = [path for path in changed if _is_readable(context, path)]
    origins = dict.fromkeys(sides.origin(path) for path in readable)
    dependents = _dependents(context, origins)
    rewired = _rewired(context, [*origins, *dependents])
    paths = [
        path
        for path in {**origins, **dict.fromkeys(sorted(dependents | rewired))}
        if sides.place(path) not in new.errors
    ]
    pairs = [(old.module(path), new.module(sides.place(path))) for path in paths if old.holds(path)]

    for before, after in pairs:
        settle_names(context, before, after)
        find_renamed_fixtures(context, before, after)
    old_tests = [test for path in paths for test in context.users.tests(path)]
    pairing = Pairing(context, old_tests, [test for path in paths for test in tests_in(new, sides.place(path))])
    pairing.pair()
    functions = {test.function for test in old_tests}
    for before, after in pairs:
        Definitions(context, functions).compare(before.block, after.block)
    pairing.compare_fixtures(rewired)
    for before, after in pairs:
        _report_removals(context, before, after, functions)
    for path in filter(new.holds, map(sides.place, paths)):
        Additions(context, new.module(path)).check(new.module(path).block)
    return context


def _is_readable(context: Context, path: str) -> bool:
    """Report a module that cannot be parsed on either side: nothing can be shown about its change."""
    for suite, which in ((context.sides.new, "the file"), (context.sides.old, "the snapshot's version")):
        suite.module(path)
        if error := suite.errors.get(path):
            tests = [test.id for test in context.users.tests(path)]
            next_step = "Correct it or, if it is meant to be so, ask a maintainer to approve the change."
            context.report.add_text(
                f"{which} cannot be parsed: {error.msg}", path, "", tests, line=error.lineno, next_step=next_step
            )
            return False
    return True


def _moved(old: Suite, new: Suite, changed: Sequence[str]) -> dict[str, str]:
    """Pair each removed module with the added one that has its content, or most of its definitions."""
    removed = [path for path in changed if path not in new.tree and old.holds(path)]
    added = [path for path in changed if path not in old.tree and new.holds(path)] if removed else []
    holders: dict[object, list[str]] = {}
    for path in added:
        for mark in _marks(new, path):
            holders.setdefault(mark, []).append(path)
    moved: dict[str, str] = {}
    taken: set[str] = set()
    for path in removed:
        # A conftest acts through its place, so it only moves with its whole folder.
        if file_name(path) in _APPLIED_BY_PLACE and folder_of(path) in new.layout.folders.all:
            continue
        marks = _marks(old, path)
        votes = Counter(each for mark in marks if len(holders.get(mark, ())) < 20 for each in holders.get(mark, ()))
        for successor, count in votes.most_common():
            by_place = {file_name(path), file_name(successor)} & set(_APPLIED_BY_PLACE)
            same_part = old.role(path) is new.role(successor) and (
                not by_place or file_name(path) == file_name(successor)
            )
            if successor not in taken and same_part and count * 2 > len(marks) - 2 and count > 1:
                moved[path] = successor
                taken.add(successor)
                break
    return moved


def _marks(suite: Suite, path: str) -> list[object]:
    defined = {each.name: None for each in suite.module(path).block.statements if each.names and not each.imported}
    return [suite.tree.entries[path].oid, (file_name(path),), *defined]


def _dependents(context: Context, origins: Collection[str]) -> set[str]:
    """Give the unchanged modules that inherit from, or take fixtures or names from, a changed one."""
    old, new = context.sides.old, context.sides.new
    exporting = [
        path
        for path in origins
        if old.holds(path) and _exports(old, old.module(path)) != _exports(new, new.module(context.sides.place(path)))
    ]
    return old.importers(exporting).difference(origins) if exporting else set()


def _exports(suite: Suite, module: Module) -> object:
    is_helper = module.path not in suite.tree or suite.role(module.path) is not Role.TESTS
    shared = (
        each for each in module.block.statements if is_helper or not (each.imported or names_test(suite, each.name))
    )
    return [
        (each.name, each.imported, each.text if each.is_class or each.name == "__all__" else "") for each in shared
    ], _wiring(module.block, with_imports=False)


def _wiring(block: Block, *, with_imports: bool = True) -> set[object]:
    """Give all in a module that bears on which fixtures a test gets."""
    wiring: set[object] = set()
    for each in block.statements:
        if each.imported:
            wiring.update([(each.name, each.imported)] if with_imports else [])
        elif each.is_class:
            wiring |= _wiring(each.members) | {(each.subject, *map(each.module.text_of, each.node.bases))}  # type: ignore[attr-defined]
        elif is_fixture(each) or "fixture" in each.text.partition("(")[0]:
            decorators = map(each.module.text_of, getattr(each.node, "decorator_list", ()))
            wiring.add((each.subject, *decorators, *requested_by(each)))
        elif not each.is_function or not each.name.startswith("test"):
            wiring.add(each.subject)
    return wiring


def _rewired(context: Context, origins: Collection[str]) -> set[str]:
    """Give the old modules whose tests may now get other fixtures."""
    old, new = context.sides.old, context.sides.new
    rewired: set[str] = set()
    for path in origins:
        place = context.sides.place(path)
        if path != place:
            rewired.update(context.users.region(path), context.users.region(place))
        elif file_name(path) != "conftest.py" and path not in old.layout.plugins.named:
            same = old.tree.entries.get(path) != new.tree.entries.get(path) and _wiring(
                old.module(path).block
            ) == _wiring(new.module(path).block)
            rewired.update([] if same else [path])
        else:
            rewired.update(_reached_by_fixtures(context, path))
    return {path for path in rewired if old.holds(path)}


def _reached_by_fixtures(context: Context, conftest: str) -> list[str]:
    """Spare the modules that cannot be asking for a fixture that a conftest gained or lost."""
    before, after = context.old_fixtures.in_module(conftest), context.new_fixtures.in_module(conftest)

    def outline(name: str, table: dict[str, object]) -> object:
        fixture = table.get(name)
        return fixture and (fixture.autouse, fixture.statement.module.path, fixture.statement.name)  # type: ignore[attr-defined]

    names = [name for name in {**before, **after} if outline(name, dict(before)) != outline(name, dict(after))]
    region = context.users.region(conftest) if names else []
    if any(table[name].autouse for table in (before, after) for name in names if name in table):
        return region
    suite = context.sides.old
    near = (
        {
            *region,
            *(
                path
                for path in suite.paths
                if folder_of(path) in parents(conftest) or suite.role(path) is not Role.TESTS
            ),
        }
        if names
        else set()
    )
    mentioning = [
        path for path in near if (text := read_text(suite.tree, path)) and any(name in text for name in names)
    ]
    indirect = any(suite.role(path) is not Role.TESTS or suite.importers([path]) for path in mentioning)
    return region if indirect else [path for path in region if path in set(mentioning)]


def _report_removals(context: Context, before: Module, after: Module, functions: Collection[object]) -> None:
    old = context.sides.old
    deleted = not context.sides.new.holds(after.path)
    unimported = old.role(before.path) is not Role.TESTS and file_name(before.path) not in _APPLIED_BY_PLACE
    if deleted and unimported and before.block.statements and not old.importers([before.path]):
        context.report.add_text("file removed", before.path, "", ())
    else:
        report_removals(context, before.block, functions, deleted=deleted)  # type: ignore[arg-type]
