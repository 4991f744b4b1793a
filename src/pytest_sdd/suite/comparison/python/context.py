"""What the stages of one comparison share."""

import ast
import math
from collections.abc import Iterable

from pytest_sdd.suite.comparison.python.fixtures import Fixtures
from pytest_sdd.suite.comparison.python.functions import Functions
from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.module import Statement
from pytest_sdd.suite.comparison.python.report import Difference, Report
from pytest_sdd.suite.comparison.python.selection import Selection
from pytest_sdd.suite.comparison.python.users import Users


class Context:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.old_fixtures = Fixtures(sides.old)
        self.new_fixtures = Fixtures(sides.new)
        self.selection = Selection(sides.old.layout, sides.new)
        self.functions = Functions(sides, self.selection)
        self.users = Users(sides.old)
        self.report = Report()
        self.renames: dict[str, str] = {}
        self.reshaped: set[str] = set()
        self.judged: set[Statement] = set()
        """Statements of both sides that have been compared with a counterpart, or reported."""
        self.added: dict[Statement, list[ast.AST]] = {}
        """The code that rules let into the candidate's versions of old definitions."""

    def blame(self, cause: str, old: Statement | None, new: Statement | None, at: Difference | None = None) -> None:
        """Report a definition, with the old tests that it reaches."""
        where = old or new
        assert where
        path = old.module.path if old else self.sides.origin(where.module.path)
        self.judged.update(filter(None, (old, new)))
        self.report.add(cause, old, new, self.users.of(where, path), at=at)

    def accept(self, old: Statement, new: Statement, added: Iterable[ast.AST] = (), *, reshaped: bool = False) -> None:
        self.judged.update((old, new))
        if added:
            self.added.setdefault(new, []).extend(added)
        if reshaped:
            self.reshaped.update(self.users.of(old, old.module.path, limit=math.inf))
