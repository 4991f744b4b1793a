"""What added code does that outlasts it, and so could reach the old tests."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.names import Global, spelt, split_attributes
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.observers import MUTATORS
from pytest_sdd.suite.comparison.python.sharing import INTERNALS, Sharing
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, last_name, parameters, replaced, walk
from pytest_sdd.suite.comparison.python.takeovers import Takeovers

_WRITING_FUNCTIONS = ("builtins.setattr", "builtins.delattr", "operator.setitem", "operator.delitem")


class Write(NamedTuple):
    owner: ast.AST
    attribute: str = ""

    @property
    def place(self) -> str:
        return f"{spelt(self.owner)}.{self.attribute}".removesuffix(".")


class Effects:
    """Looks for writes to what outlives one function, or one statement of a module."""

    def __init__(
        self, sides: Sides, scope: ast.AST, shared_locals: Iterable[str] = (), undoing: Sequence[ast.AST] = ()
    ) -> None:
        """`undoing` is code that runs afterwards, such as an old autouse fixture."""
        self._sides = sides
        self._suite = sides.new
        self._scope = scope
        self._nodes = list(ast.walk(scope))
        self._undoing = list(walk(undoing))
        self._nested = {each.name: each for each in self._nodes if isinstance(each, FUNCTIONS)}
        self._sharing = Sharing(sides, self._nodes, shared_locals)
        self._takeovers = Takeovers(sides, self._sharing, self._nodes + self._undoing)

    def lasting(self, added: Iterable[ast.AST]) -> ast.AST | None:
        for node in walk(added):
            write = self.write_of(node)
            if self._takeovers.is_one(node) or (
                write and self._sharing.is_shared(write.owner) and not self._is_undone(write)
            ):
                return node
        return None

    def writes_shared(self) -> bool:
        """Whether anything shared is changed, even for a while."""
        return any(self._sharing.is_shared(write.owner) for write in filter(None, map(self.write_of, self._nodes)))

    def gives_shared(self) -> bool:
        """Whether the function returns or yields one of the suite's own constants."""
        results = (each.value for each in self._nodes if isinstance(each, ast.Return | ast.Yield) and each.value)
        own = (each for each in results if (target := self._suite.resolve(each)) and target.module)
        return any(map(self._sharing.is_shared, own))

    def write_of(self, node: ast.AST) -> Write | None:
        match node:
            case Global(ctx=ast.Store() | ast.Del()) if isinstance(self._scope, FUNCTIONS):
                return Write(node)
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store() | ast.Del()):
                return Write(node) if name in INTERNALS else Write(owner, name)
            case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()):
                return Write(owner)
            case ast.AugAssign(target=ast.Name() as owner, value=value):
                return None if isinstance(value, ast.Constant | ast.JoinedStr) else Write(owner)
            case (
                ast.Attribute(value=owner, attr=method)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(method))])
            ):
                changes = method in MUTATORS and not method.startswith("__") and self._sharing.is_container(owner)
                return Write(owner) if changes else None
        return self._write_by_call(node) if isinstance(node, ast.Call) else None

    def _write_by_call(self, call: ast.Call) -> Write | None:
        name, method = self._suite.dotted(call.func), last_name(call)
        if call.args and (name in _WRITING_FUNCTIONS or (name.startswith("builtins.") and method in MUTATORS)):
            named = call.args[1] if name.endswith("attr") and call.args[1:] else None
            return Write(call.args[0], str(named.value) if isinstance(named, ast.Constant) else "")
        if isinstance(call.func, ast.Attribute) and method in MUTATORS and method.startswith("__"):
            return Write(call.func.value)
        return next(map(Write, filter(self._sharing.is_shared, self._changed_arguments(call))), None)

    def _changed_arguments(self, call: ast.Call) -> Iterator[ast.expr]:
        """Give the arguments that a new helper writes to. An old one is trusted, as the source is."""
        target = self._suite.resolve(call.func)
        if target and target.statement and target.statement.is_function and self._sides.is_new(target.statement):
            helper = normal(target.statement)
        elif isinstance(call.func, ast.Lambda):
            helper = replaced(call.func, body=[call.func.body])
        elif (helper := self._nested.get(last_name(call))) is None:
            return
        owners = filter(None, map(_plainly_written, walk(helper.body)))
        changed = {last_name(split_attributes(owner)[0]) for owner in owners}
        names = [each.arg for each in parameters(helper.args) if each.arg != "self"]
        names += names[-1:] * len(call.args)  # The last may be `*args`.
        yield from (value for name, value in zip(names, call.args, strict=False) if name in changed)
        yield from (each.value for each in call.keywords if each.arg in changed)

    def _is_undone(self, write: Write) -> bool:
        """Whether the last write puts back what was saved, or other code restores the place afterwards."""
        place = write.place
        calls = (each for each in self._nodes if isinstance(each, ast.Call))
        if self._writes_to(self._undoing, place) or any(self._is_put_back_by(call, place) for call in calls):
            return True
        saved: set[str] = set()
        last: ast.AST | None = None
        for statement in _in_order(self._scope) if isinstance(self._scope, FUNCTIONS) else ():
            if self._writes_to(ast.walk(statement), place):
                last = statement
            elif isinstance(statement, ast.Assign) and last is None and place in spelt(statement.value):
                saved.update(map(last_name, statement.targets))
        if last is None:
            return False
        value = getattr(last, "value", last)
        restores = any(last_name(each) in saved - {""} for each in ast.walk(value) if not isinstance(each, Global))
        removes = isinstance(last, ast.Delete) or last_name(value) in ("pop", "remove", "delattr")
        return restores or (
            removes and any(last in walk(each.finalbody) for each in self._nodes if isinstance(each, ast.Try))
        )

    def _writes_to(self, nodes: Iterable[ast.AST], place: str) -> bool:
        return any(write.place == place for write in filter(None, map(self.write_of, nodes)))

    def _is_put_back_by(self, call: ast.Call, place: str) -> bool:
        """Whether this call has the place restored when the test ends."""
        owner, _, name = place.rpartition(".")
        if last_name(call) in ("addCleanup", "addfinalizer"):
            return place in spelt(call) or f"{owner}, {name!r}" in spelt(call)
        if self._suite.dotted(call).endswith("patch.dict"):
            return any(place in spelt(each) for each in call.args[:1])
        if last_name(call) == "setenv" and place == "os.environ":
            items = (each for each in self._nodes if isinstance(each, ast.Subscript) and self._writes_to([each], place))
            return {spelt(each.slice) for each in items} == set(map(spelt, call.args[:1]))
        return spelt(call).startswith(f"monkeypatch.setattr({owner}, {name!r}")


def _plainly_written(node: ast.AST) -> ast.AST | None:
    match node:
        case (
            ast.Attribute(value=owner, ctx=ast.Store() | ast.Del())
            | ast.Subscript(value=owner, ctx=ast.Store() | ast.Del())
            | ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[owner, *_])
            | ast.Call(func=ast.Attribute(value=owner, attr="clear" | "pop" | "remove" | "update"))
        ):
            return owner
    return None


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    """Give the simple statements and the heads of the others, in the order of the text."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler) and hasattr(child, "body"):
            yield from _in_order(child)
        elif isinstance(child, ast.stmt | ast.withitem | ast.expr):
            yield child
