"""What added code does that outlasts it, and so could reach the old tests."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.names import Global, builtin_name, spelt, split_attributes
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.observers import MUTATORS
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, bound_names, last_name, parameters, walk

_TAKES_OVER = re.compile(
    r"pytest\.exit|os\.(_exit|putenv|unsetenv|exec\w+)|atexit\.register|gc\.get_(objects|referrers)"
    r"|sys\.(settrace|setprofile|addaudithook)|threading\.set(trace|profile)"
)
_FINDS_SHARED = frozenset(
    {"type", "globals", "__import__", "import_module", "importorskip", "getmodule", "_getframe", "currentframe"}
)
_PASSES_ON = frozenset({"getattr", "vars", "get", "values", "items", "list", "next", "iter", "cast", "reload"})
_SHARED_ATTRIBUTES = frozenset({"__class__", "__globals__", "__func__", "__code__", "__defaults__", "f_globals"})
_SESSION = frozenset({"session", "config", "module", "cls", "parent"})
_CONTAINERS = frozenset({"dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Counter"})


class Effects:
    """Looks for writes to what outlives one function, or one statement of a module."""

    def __init__(
        self, sides: Sides, scope: ast.AST, shared_locals: Iterable[str] = (), undoing: Sequence[ast.AST] = ()
    ) -> None:
        """`undoing` is code that runs afterwards, such as a tearDown or an old autouse fixture."""
        self._sides = sides
        self._suite = sides.new
        self._nodes = list(ast.walk(scope))
        self._scope = scope
        self._nested = {each.name: each for each in self._nodes if isinstance(each, FUNCTIONS)}
        self._undoing = undoing
        self._shared = set(shared_locals)
        self._names = {last_name(node) for node in (*self._nodes, *walk(undoing))}
        while self._spread():
            pass

    def lasting(self, added: Iterable[ast.AST]) -> ast.AST | None:
        for node in walk(added):
            written = self.written(node)
            if self._takes_over(node) or (
                written is not None and self._is_shared(written) and not self._is_undone(written)
            ):
                return node
        return None

    def writes_shared(self) -> bool:
        """Whether anything shared is changed, even for a while."""
        return any(map(self._is_shared, self._writes(self._nodes)))

    def written(self, node: ast.AST) -> ast.AST | None:
        """Give the object that this node changes."""
        match node:
            case Global(ctx=ast.Store() | ast.Del()) if isinstance(self._scope, FUNCTIONS):
                return node
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                return node if node.attr in _SHARED_ATTRIBUTES - {"__class__"} else node.value
            case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()):
                return owner
            case ast.AugAssign(target=ast.Name() as owner, value=ast.List() | ast.Dict() | ast.Set()):
                return owner
            case ast.Call(func=function, args=[owner, *_]) if self._writes_first_argument(function):
                return owner
            case (
                ast.Attribute(value=owner, attr=method)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(method))])
            ) if method in MUTATORS and not method.startswith("__") and self._is_container(owner):
                return owner
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in MUTATORS and method.startswith(
                "__"
            ):
                return owner
            case ast.Call():
                return next(filter(self._is_shared, self._changed_arguments(node)), None)
        return None

    def _writes_first_argument(self, function: ast.expr) -> bool:
        name = self._suite.dotted(function)
        unbound = name.startswith(("builtins.", "operator.")) and (
            last_name(function) in MUTATORS or name.endswith(("setitem", "delitem"))
        )
        return name in ("builtins.setattr", "builtins.delattr") or unbound

    def _changed_arguments(self, call: ast.Call) -> Iterator[ast.expr]:
        """Give the arguments that a new helper writes to. An old one is trusted, as the source is."""
        target = self._suite.resolve(call.func)
        if target and target.statement and target.statement.is_function and self._sides.is_new(target.statement):
            helper = normal(target.statement)
        elif (helper := self._nested.get(last_name(call))) is None:
            return
        changed = {
            last_name(split_attributes(owner)[0]) for owner in filter(None, map(_plainly_written, walk(helper.body)))
        }
        names = [each.arg for each in parameters(helper.args) if each.arg != "self"]
        for index, value in enumerate(call.args):
            if not changed.isdisjoint(names[min(index, len(names) - 1) :][:1]):
                yield value
        yield from (each.value for each in call.keywords if each.arg in changed)

    def _is_container(self, owner: ast.AST) -> bool:
        """Tell `settings.update(...)` from a function that happens to be called `update`, or a database session."""
        target = self._suite.resolve(owner, into_source=True)
        if target is None:
            return True
        if target.module is None:
            return target.name.startswith(("sys.", "os.environ")) or "__dict__" in target.name
        values = [getattr(each.node, "value", None) for each in target.statements]
        built = any(not isinstance(each, ast.Call) or last_name(each) in _CONTAINERS for each in values if each)
        return (
            built
            or any(each.startswith("_") for each in target.attributes)
            or bool(values and self._suite.holds(target.module.path))
        )

    def _is_shared(self, node: ast.AST, depth: int = 0) -> bool:
        match node:
            case (
                ast.Attribute(value=ast.Name(id="self"), attr="__class__")
                | ast.Call(func=ast.Name(id="type"), args=[ast.Name(id="self")])
            ):
                return "cls" in self._shared
            case Global():
                target = self._suite.resolve(node)
                first = target.statements[0] if target and target.statements else None
                # A new function may be an extracted helper, which old tests now call.
                if not (target and first and self._sides.is_brand_new(first)) or (
                    first.is_function and not isinstance(node.ctx, ast.Load)
                ):
                    return True
                return depth < 5 and target.value is not None and self._is_shared(target.value, depth + 1)
            case ast.Name(id=name):
                return name in self._shared
            case ast.Attribute(value=owner, attr=name):
                of_request = name in _SESSION and last_name(split_attributes(owner)[0]) in ("request", "item")
                private = last_name(owner) == "monkeypatch"
                return name in _SHARED_ATTRIBUTES or of_request or private or self._is_shared(owner, depth)
            case ast.Subscript(value=owner) | ast.Starred(value=owner) | ast.NamedExpr(value=owner):
                literal = owner.elts if isinstance(owner, ast.List | ast.Tuple) else [owner]
                copied = isinstance(getattr(node, "slice", None), ast.Slice)
                return not copied and any(self._is_shared(each, depth) for each in literal)
            case ast.IfExp() | ast.BoolOp():
                return any(self._is_shared(each, depth) for each in ast.iter_child_nodes(node))
            case ast.Call(func=function, args=given) if last_name(function) in _PASSES_ON - {"list"}:
                owners = (
                    [function.value]
                    if isinstance(function, ast.Attribute) and not given[1:] and last_name(function) != "reload"
                    else given[:1]
                )
                return any(self._is_container(each) and self._is_shared(each, depth) for each in owners) or (
                    builtin_name(function) in ("getattr", "vars")
                    and any(self._is_shared(each, depth) for each in given[:1])
                )
            case ast.Call(func=function, args=given):
                return last_name(function) in _FINDS_SHARED and not (last_name(function) == "type" and given[1:])
        return False

    def _spread(self) -> bool:
        """Mark the locals that are other names for something shared."""
        before = len(self._shared)
        for node in self._nodes:
            match node:
                case ast.Import() | ast.ImportFrom():
                    self._shared.update(bound_names([node]))
                case ast.Assign(targets=targets, value=value):
                    for target in targets:
                        unpacked = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
                        if any(map(self._is_shared, value.elts if unpacked else [value])):  # type: ignore[attr-defined]
                            self._shared.update(bound_names([target]))
                case ast.NamedExpr(target=target, value=value) if self._is_shared(value):
                    self._shared.add(target.id)
                case ast.For(target=target, iter=source) | ast.comprehension(target=target, iter=source):
                    listed = (
                        source.args
                        if isinstance(source, ast.Call) and builtin_name(source.func) == "list"
                        else [source]
                    )
                    if any(self._is_shared(ast.Subscript(each, ast.Constant(0))) for each in listed):
                        self._shared.update(bound_names([target]))
        return len(self._shared) > before

    def _takes_over(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute) and node.attr in ("pluginmanager", "add_marker", "addinivalue_line"):
            return self._is_shared(node.value)
        if not isinstance(node, ast.Call):
            return False
        name = self._suite.dotted(node.func)
        if name == "builtins.exec":
            return len(node.args) == 1 or self._is_shared(node.args[-1])
        if name == "os.chdir":
            return sum(last_name(each) == "chdir" for each in (*self._nodes, *walk(self._undoing))) < 3
        if name.endswith(".MonkeyPatch") and not isinstance(node.func, ast.Call):
            return self._names.isdisjoint(("undo", "context"))
        if last_name(node) in ("start", "__enter__") and isinstance(node.func, ast.Attribute):
            return self._is_patcher(node.func.value) and self._names.isdisjoint(("stop", "stopall", "__exit__"))
        return bool(_TAKES_OVER.fullmatch(name))

    def _is_patcher(self, node: ast.AST) -> bool:
        assigned = (
            each.value
            for each in self._nodes
            if isinstance(each, ast.Assign) and last_name(each.targets[0]) == last_name(node)
        )
        return any(re.search(r"\b(patch|freeze_time)\b", self._suite.dotted(each)) for each in (node, *assigned))

    def _is_undone(self, written: ast.AST) -> bool:
        """Whether the last write puts back what was saved, or other code restores the object afterwards."""
        path = spelt(written)
        if any(spelt(each) == path for each in self._writes(walk(self._undoing))):
            return True
        saved: set[str] = set()
        last: ast.AST | None = None
        for statement in _in_order(self._scope):
            if any(self._patches(each, path) for each in ast.walk(statement) if isinstance(each, ast.Call)):
                return True
            if any(spelt(each) == path for each in self._writes(ast.walk(statement))):
                last = statement
            elif isinstance(statement, ast.Assign) and path in spelt(statement.value) and last is None:
                saved.update(last_name(each) for each in walk(statement.targets))
        if last is None or not isinstance(self._scope, FUNCTIONS):
            return False
        used = {last_name(each) for each in ast.walk(getattr(last, "value", last)) if not isinstance(each, Global)} - {
            "",
            "self",
        }
        finals = [each for node in self._nodes if isinstance(node, ast.Try) for each in walk(node.finalbody)]
        removes = isinstance(last, ast.Delete) or last_name(getattr(last, "value", last)) in (
            "pop",
            "remove",
            "delattr",
        )
        return bool(saved & used) or (removes and last in finals)

    def _writes(self, nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
        return (written for node in nodes if (written := self.written(node)) is not None)

    def _patches(self, call: ast.Call, path: str) -> bool:
        """Whether this call has the whole object put back when the test ends."""
        if last_name(call) in ("addCleanup", "addfinalizer"):
            return path in spelt(call)
        if self._suite.dotted(call).endswith("patch.dict"):
            return any(path in spelt(each) for each in call.args[:1])
        if path == "os.environ":
            keys = (
                each.slice
                for each in self._nodes
                if isinstance(each, ast.Subscript) and self.written(each) and spelt(each.value) == path
            )
            return spelt(call).startswith("monkeypatch.setenv(") and {spelt(key) for key in keys} == {
                spelt(each) for each in call.args[:1]
            }
        owner, _, name = path.rpartition(".")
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
    """Give the simple statements and the `with` items, in the order of the text."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler) and hasattr(child, "body"):
            yield from _in_order(child)
        elif isinstance(child, ast.stmt | ast.withitem | ast.expr):
            yield child
