"""Which expressions stand for objects that outlive one test: modules, classes, old constants, pytest's session."""

import ast
from collections.abc import Iterable, Iterator

from pytest_sdd.suite.comparison.python.matching import Sides
from pytest_sdd.suite.comparison.python.names import Global, builtin_name, split_attributes
from pytest_sdd.suite.comparison.python.syntax import bound_names, last_name

MAX_ALIASES = 5
"""How many names in a row are followed to see what a new one stands for. Past that, it counts as shared."""

INTERNALS = frozenset({"__globals__", "__func__", "__code__", "__defaults__", "f_globals"})
_FINDING = frozenset(
    {"globals", "__import__", "import_module", "importorskip", "getmodule", "_getframe", "currentframe"}
)
_PASSING_ON = frozenset({"getattr", "vars", "next", "iter", "reload", "nullcontext"})
_SESSION = frozenset({"session", "config", "module", "cls", "parent"})
_CONTAINERS = frozenset({"dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Counter"})


class Sharing:
    """Answers for one function, or one statement of a module."""

    def __init__(self, sides: Sides, nodes: list[ast.AST], shared_locals: Iterable[str]) -> None:
        self._sides = sides
        self._suite = sides.new
        self._locals = set(shared_locals)
        while aliases := {name for node in nodes for name in self._aliases(node)} - self._locals:
            self._locals |= aliases

    def is_shared(self, node: ast.AST, depth: int = 0) -> bool:
        match node:
            case Global():
                return self._is_shared_global(node, depth)
            case ast.Name(id=name):
                return name in self._locals
            case ast.Attribute(value=owner, attr="__class__") | ast.Call(func=ast.Name(id="type"), args=[owner]):
                return last_name(owner) != "self" or "cls" in self._locals
            case ast.Attribute(value=owner, attr=name):
                of_request = name in _SESSION and last_name(split_attributes(owner)[0]) in ("request", "item")
                return (
                    name in INTERNALS or of_request or last_name(owner) == "monkeypatch" or self.is_shared(owner, depth)
                )
            case ast.Subscript(slice=ast.Slice()):
                return False
            case ast.Subscript(value=owner) | ast.Starred(value=owner) | ast.NamedExpr(value=owner):
                return self._holds_shared(owner, depth)
            case ast.IfExp() | ast.BoolOp():
                return any(self.is_shared(each, depth) for each in ast.iter_child_nodes(node))
            case ast.Call(func=ast.Attribute(value=owner, attr="get" | "values" | "items" | "setdefault")):
                return self.is_container(owner) and self.is_shared(owner, depth)
            case ast.Call(args=[first, *_]) if last_name(node) in _PASSING_ON:
                return self.is_shared(first, depth)
            case ast.Call(args=[_, value]) if last_name(node) == "cast":
                return self.is_shared(value, depth)
        return isinstance(node, ast.Call) and last_name(node) in _FINDING

    def is_container(self, owner: ast.AST) -> bool:
        """Tell `settings.update(...)` from a function that happens to be called `update`, or a database session."""
        target = self._suite.resolve(owner, into_source=True)
        if target is None:
            return True
        if target.module is None:
            return target.name.startswith(("sys.", "os.environ")) or "__dict__" in target.name
        values = [value for each in target.statements if (value := getattr(each.node, "value", None))]
        built = any(not isinstance(each, ast.Call) or last_name(each) in _CONTAINERS for each in values)
        private = any(each.startswith("_") for each in target.attributes)
        return built or private or (bool(values) and self._suite.holds(target.module.path))

    def _is_shared_global(self, node: Global, depth: int) -> bool:
        target = self._suite.resolve(node)
        if not (target and target.statements and self._sides.is_brand_new(target.statements[0])):
            return True
        if target.statements[0].is_function:
            return not isinstance(node.ctx, ast.Load)  # It may be an extracted helper, which old tests now call.
        return target.value is not None and (depth > MAX_ALIASES or self.is_shared(target.value, depth + 1))

    def _holds_shared(self, node: ast.AST, depth: int = 0) -> bool:
        if isinstance(node, ast.Call) and builtin_name(node.func) == "list":
            return any(self._holds_shared(each, depth) for each in node.args)
        return any(
            self.is_shared(each, depth) for each in (node.elts if isinstance(node, ast.List | ast.Tuple) else [node])
        )

    def _aliases(self, node: ast.AST) -> Iterator[str]:
        """Give the locals that this node binds to something shared."""
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from bound_names([node])
            case (
                ast.Assign(targets=[ast.Tuple() as target], value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
            ) if self._holds_shared(value):
                yield from bound_names([target])
            case ast.Assign(targets=targets, value=value) if self.is_shared(value):
                yield from bound_names(targets)
            case (
                ast.NamedExpr(target=ast.Name(id=name), value=value)
                | ast.withitem(optional_vars=ast.Name(id=name), context_expr=value)
            ) if self.is_shared(value):
                yield name
            case ast.arguments(args=names, defaults=values):
                pairs = zip(reversed(names), reversed(values), strict=False)
                yield from (each.arg for each, value in pairs if self.is_shared(value))
