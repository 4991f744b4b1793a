"""Which modules a change can reach, so that no other is parsed."""

from collections import Counter
from collections.abc import Collection, Sequence

from pytest_sdd.candidate.tree import parents
from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.python.collection import is_fixture, names_test
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import Fixture, requested_by
from pytest_sdd.suite.comparison.python.module import Block, Module
from pytest_sdd.suite.comparison.python.suite import APPLIED_BY_PLACE, Suite
from pytest_sdd.suite.comparison.python.syntax import decorators_of
from pytest_sdd.suite.comparison.text import file_name, folder_of, read_text

MAX_NAMESAKES = 20
"""A name that more new modules than this define says nothing about where an old module went."""


def moved_modules(old: Suite, new: Suite, changed: Sequence[str]) -> dict[str, str]:
    """Pair each removed module with the added one that has most of its definitions."""
    removed = [path for path in changed if path not in new.tree and old.holds(path)]
    holders: dict[object, list[str]] = {}
    for path in (path for path in changed if removed and path not in old.tree and new.holds(path)):
        for trait in _traits(new, path):
            holders.setdefault(trait, []).append(path)
    origins: dict[str, str] = {}
    for path in removed:
        by_place = file_name(path) in APPLIED_BY_PLACE
        if by_place and folder_of(path) in new.layout.folders.all:
            continue  # It acts through its place, so it only moves with its whole folder.
        traits = _traits(old, path)
        votes = Counter(
            each for trait in traits if len(holders.get(trait, ())) <= MAX_NAMESAKES for each in holders.get(trait, ())
        )
        for successor, count in votes.most_common():
            alike = file_name(path) == file_name(successor) or not (
                by_place or file_name(successor) in APPLIED_BY_PLACE
            )
            if (
                alike
                and successor not in origins
                and old.role(path) is new.role(successor)
                and count * 2 >= max(len(traits) - 1, 3)
            ):
                origins[successor] = path
                break
    return {path: successor for successor, path in origins.items()}


def dependents(context: Context, paths: Collection[str]) -> set[str]:
    """Give the unchanged modules that may inherit from, or take fixtures or names from, a changed one."""
    old, new, place = context.sides.old, context.sides.new, context.sides.place
    exporting = [
        path
        for path in paths
        if old.holds(path)
        and (path not in new.tree or _exports(old, old.module(path)) != _exports(new, new.module(place(path))))
    ]
    return old.importers(exporting).difference(paths) if exporting else set()


def rewired(context: Context, paths: Collection[str]) -> set[str]:
    """Give the old modules whose tests may now get other fixtures."""
    old, new = context.sides.old, context.sides.new
    found: set[str] = set()
    for path in paths:
        if (place := context.sides.place(path)) != path:
            found.update(context.users.region(path), context.users.region(place))
        elif file_name(path) == "conftest.py" or path in old.layout.plugins.named:
            found.update(_asking_for_changed_fixtures(context, path))
        elif old.tree.entries.get(path) == new.tree.entries.get(path) or _declarations(old, path) != _declarations(
            new, path
        ):
            found.add(path)
    return set(filter(old.holds, found))


def _traits(suite: Suite, path: str) -> list[object]:
    defined = {each.name: None for each in suite.module(path).block.statements if each.names and not each.imported}
    return [suite.tree.entries[path].oid, ("file", file_name(path)), *defined]


def _exports(suite: Suite, module: Module) -> object:
    is_helper = suite.role(module.path) is not Role.TESTS
    shared = (each for each in module.block.statements if is_helper or not names_test(suite, each.name))
    names = [
        (each.name, each.imported, each.text if each.is_class or each.name == "__all__" else "") for each in shared
    ]
    return names, _fixture_declarations(module.block)


def _declarations(suite: Suite, path: str) -> object:
    """Give all in a module that bears on which fixtures its tests get."""
    block = suite.module(path).block
    return {(each.name, each.imported) for each in block.statements if each.imported}, _fixture_declarations(block)


def _fixture_declarations(block: Block) -> set[object]:
    declarations: set[object] = set()
    for each in block.statements:
        if each.is_class:
            declarations |= _fixture_declarations(each.members)
        elif is_fixture(each):
            declarations.add((each.subject, *map(each.module.text_of, decorators_of(each.node)), *requested_by(each)))
    return declarations


def _asking_for_changed_fixtures(context: Context, conftest: str) -> list[str]:
    """Spare the modules that cannot be asking for a fixture that a conftest gained, lost or redeclared."""
    before, after = context.old_fixtures.in_module(conftest), context.new_fixtures.in_module(conftest)
    names = [name for name in {**before, **after} if _outline(before.get(name)) != _outline(after.get(name))]
    region = context.users.region(conftest) if names else []
    if not names or any(table[name].autouse for table in (before, after) for name in names if name in table):
        return region
    suite = context.sides.old
    helpers = (
        path for path in suite.paths if folder_of(path) in parents(conftest) or suite.role(path) is not Role.TESTS
    )
    texts = ((path, read_text(suite.tree, path)) for path in {*region, *helpers})
    mentioning = {path for path, text in texts if any(name in text for name in names)}
    passed_on = any(suite.role(path) is not Role.TESTS or suite.importers([path]) for path in mentioning)
    return region if passed_on else [path for path in region if path in mentioning]


def _outline(fixture: Fixture | None) -> object:
    if fixture is None:
        return None
    return fixture.autouse, fixture.statement.module.path, fixture.statement.name, requested_by(fixture.statement)
