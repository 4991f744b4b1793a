"""Finds each old test's successor, under its own id or another."""

import ast
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from pytest_sdd.suite.comparison.python.collection import Test
from pytest_sdd.suite.comparison.python.context import Context
from pytest_sdd.suite.comparison.python.fixtures import requested_by
from pytest_sdd.suite.comparison.python.freedom import Freedom
from pytest_sdd.suite.comparison.python.functions import Outcome, Side
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.parts import independent_parts
from pytest_sdd.suite.comparison.python.surroundings import Surroundings
from pytest_sdd.suite.comparison.python.syntax import decorators_of, is_docstring, last_name, walk

MAX_CANDIDATES = 24
"""How many new tests, of each kind of likeness, are tried as the successor of an old one."""


class Pairing:
    def __init__(self, context: Context, old: Sequence[Test], new: Sequence[Test]) -> None:
        self._context = context
        self._sides = context.sides
        self._surroundings = Surroundings(context)
        self._old = old
        self._old_ids = set(map(self._placed_id, old))
        self._free = {test.id: test for test in new}
        self._alike: dict[object, deque[Test]] = {}
        self._pairs: list[tuple[Test, Test, Outcome]] = []

    def pair(self) -> None:
        pending = [test for test in self._old if not self._try(test, self._free.get(self._placed_id(test)))]
        for test in self._free.values() if pending else ():
            likenesses = _likenesses(test, test.container.module.path)
            # One that has an old test's id is most likely that test, so only the same body suggests otherwise.
            for likeness in likenesses[:3] if test.id in self._old_ids else likenesses:
                self._alike.setdefault(likeness, deque()).append(test)
        lost = [test for test in pending if not any(self._try(test, each) for each in self._candidates(test))]
        lost = [test for test in lost if not self._try_in_parts(test)]
        self._report_removed([test for test in lost if not self._report_changed(test)])

    def compare_fixtures(self, rewired: Collection[str]) -> None:
        """`rewired` lists the old modules for which some fixture was added, removed or redeclared."""
        report = self._context.report
        explained = set(report.blamed)
        for old, new, outcome in self._pairs:
            same_requests = old.function.text == new.function.text or requested_by(old.function) == requested_by(
                new.function
            )
            if old.id == new.id and same_requests and old.container.module.path not in rewired:
                continue
            change = self._surroundings.fixture_change(old, new, outcome.inlined_fixtures)
            if change and not self._is_explained(old, new, explained):
                self._context.judged.update(filter(None, (change.old, change.new)))
                report.add(change.cause, change.old, change.new, [old.id])

    def _is_explained(self, old: Test, new: Test, blamed: Collection[object]) -> bool:
        """Whether one of the test's fixtures is reported already. The rest follows from that."""
        closures = (self._context.old_fixtures.closure(old), self._context.new_fixtures.closure(new))
        return any(
            each.statement in blamed for closure in closures for stack in closure.values() for each in stack or ()
        )

    def _try(self, old: Test, new: Test | None) -> bool:
        if new is None or (outcome := self._match(old, new)) is None:
            return False
        self._accept(old, new, outcome)
        return True

    def _try_in_parts(self, old: Test) -> bool:
        """A test may be split, or its checks may become rows, if each independent part is found again."""
        same = self._free.get(self._placed_id(old))
        others = [each for each in self._candidates(old) if each.id not in self._old_ids]
        if not (others or (same and decorators_of(same.function.node))):
            return False
        found: dict[str, tuple[Test, Outcome]] = {}
        for part in independent_parts(self._sides.old, old.function):
            for new in filter(None, (same, *others)):
                if (outcome := self._match(old, new, part)) is not None:
                    earlier = found[new.id][1].added if new.id in found else ()
                    found[new.id] = new, outcome._replace(added=earlier + outcome.added)
                    break
            else:
                return False
        # The run must report only the last one accepted, so the others have to be collected with it.
        if len({new.container.id for new, _ in found.values()}) != 1:
            return False
        for new, outcome in sorted(found.values(), key=lambda each: each[0] is same):
            self._context.renames.pop(old.id, None)
            self._accept(old, new, outcome)
        return True

    def _match(self, old: Test, new: Test, part: list[ast.stmt] | None = None) -> Outcome | None:
        if (outcome := self._compare(old, new, part)).difference:
            return None
        return None if old.id != new.id and self._surroundings.obstacle_to_move(old, new) else outcome

    def _accept(self, old: Test, new: Test, outcome: Outcome) -> None:
        self._context.accept(old.function, new.function, outcome.added)
        self._pairs.append((old, new, outcome))
        if old.id != new.id:
            self._context.renames[old.id] = new.id
            self._sides.successors.update([new.function], *(each.classes for each in new.container.nesting))
        if outcome.reshaped:
            self._context.reshaped.add(old.id)
        if not outcome.parametrized:
            del self._free[new.id]

    def _compare(self, old: Test, new: Test, part: list[ast.stmt] | None = None) -> Outcome:
        if self._sides.unchanged(old.function, new.function):
            return Outcome()
        before, after = Side(old.function, old.container, part=part), Side(new.function, new.container)
        if set(requested_by(new.function)) - set(requested_by(old.function)):
            fixtures = {name: stack[0] for name, stack in self._context.new_fixtures.closure(new).items() if stack}
            after = after._replace(fixtures=fixtures, inert=self._surroundings.inert_fixtures(old, new))
        if set(requested_by(old.function)) - set(requested_by(new.function)):
            before = before._replace(inert=self._surroundings.unneeded_fixtures(old))
        outcome = self._context.functions.compare(before, after, Freedom.TEST)
        if any(isinstance(each, ast.stmt) for each in outcome.added) and self._surroundings.checks_afterwards(old):
            return self._context.functions.compare(before, after._replace(checked_afterwards=True), Freedom.TEST)
        return outcome

    def _candidates(self, old: Test) -> Iterator[Test]:
        tried = {self._placed_id(old)}
        for likeness in _likenesses(old, self._sides.place(old.container.module.path)):
            alike = self._alike.get(likeness, deque())
            while alike and alike[0].id not in self._free:
                alike.popleft()
            for test in list(islice((each for each in alike if each.id in self._free), MAX_CANDIDATES)):
                if test.id not in tried:
                    tried.add(test.id)
                    yield test

    def _placed_id(self, test: Test) -> str:
        path = test.container.module.path
        return self._sides.place(path) + test.id.removeprefix(path)

    def _report_changed(self, old: Test) -> bool:
        """Explain the difference from the test that has its id, its name or, failing those, its body."""
        context = self._context
        named = (
            each
            for each in self._candidates(old)
            if each.function.name == old.function.name and each.id not in self._old_ids
        )
        same = (each for each in self._candidates(old) if not self._compare(old, each).difference)
        new = self._free.get(self._placed_id(old)) or next(named, None) or next(same, None)
        if new is None:
            return False
        del self._free[new.id]
        context.judged.update((old.function, new.function))
        if old.id != new.id:
            context.renames[old.id] = new.id
        if (difference := self._compare(old, new).difference) is None:
            cause = self._surroundings.obstacle_to_move(old, new)
            context.report.add_text(
                cause,
                new.container.module.path,
                "::".join(new.container.id.split("::")[1:]),
                [old.id],
                old=old.container.id,
                new=new.container.id,
            )
            return True
        cause = difference.cause or "test changed"
        if len(new.function.block.bindings[new.function.name]) > len(old.function.block.bindings[old.function.name]):
            cause = "replaced by a second test of the same name"
        context.report.add(cause, old.function, new.function, [old.id], at=difference)
        return True

    def _report_removed(self, tests: list[Test]) -> None:
        """A module or a class that lost all of its tests is one finding."""
        report = self._context.report
        gone = {test.id for test in tests}
        surviving = {each.id for test in self._old if test.id not in gone for each in test.container.nesting}
        for test in tests:
            self._context.judged.add(test.function)
            path = self._sides.place(test.container.module.path)
            emptied = [each for each in test.container.nesting if each.id not in surviving]
            if not self._sides.new.holds(path):
                report.add_text("test file removed", path, "", [test.id])
            elif not self._sides.is_gone(test.function) and test.function.block.owner in (None, test.container.own):
                owner = test.container.own
                if switch := self._opt_out(path, owner):
                    self._context.judged.add(switch)
                    report.add("switches tests off", None, switch, [test.id])
                else:
                    report.add_text("no longer collected", path, owner.subject if owner else "", [test.id])
            elif owner := next(
                (each.own for each in reversed(emptied) if each.own and self._sides.is_gone(each.own)), None
            ):
                report.add("test class removed", owner, None, [test.id])
            else:
                report.add("test removed", test.function, None, [test.id])

    def _opt_out(self, path: str, owner: Statement | None) -> Statement | None:
        block = self._sides.new.module(path).block
        blocks = [block, *(each.members for each in block.bindings.get(owner.name if owner else "", ()))]
        return next((each.bindings["__test__"][-1] for each in blocks if "__test__" in each.bindings), None)


def _likenesses(test: Test, path: str) -> list[object]:
    """Give keys under which a successor may be found, the most telling first."""
    body = [each for each in getattr(test.function.node, "body", ()) if not is_docstring(each)]
    values = [tuple(repr(node.value) for node in ast.walk(each) if isinstance(node, ast.Constant)) for each in body]
    calls = tuple(last_name(node) for node in walk(body) if isinstance(node, ast.Call))
    whole, name = hash((*values, calls)), test.function.name
    return [
        ("all", name, whole),
        ("body here", path, whole),
        ("body", whole),
        ("name", name),
        ("start", path, tuple(values[:1]), calls[:1]),
        ("calls", path, calls),
        ("module", path),
    ]
