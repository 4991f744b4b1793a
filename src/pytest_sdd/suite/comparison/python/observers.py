"""Whether added code only looks at things, so that the old code after it runs as it did."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from pytest_sdd.suite.comparison.python.collection import header_of
from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.names import IMMUTABLE_TYPES, builtin_name, is_local
from pytest_sdd.suite.comparison.python.normal import normal
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import COMPREHENSIONS, decorators_of, keyword, last_name, replaced, walk

MAX_SOURCE_MODULES = 60
"""How many modules are searched for a method's definitions. If a test reaches more, no method is known to be safe."""

_PURE_FUNCTIONS = re.compile(
    r"builtins\.(abs|bin|bool|bytes|callable|chr|complex|dir|divmod|float|format|getattr|hasattr|hash|hex|id|int"
    r"|isinstance|issubclass|len|object|ord|pow|range|repr|round|slice|str|super|type|\w+(Error|Exception|Warning))"
    r"|pytest\.(approx|raises|warns|fail)|(math|datetime|decimal|fractions|os\.path|textwrap|copy|inspect)\..*"
    r"|re\.(compile|escape|findall|fullmatch|match|search|split|sub)|json\.(loads|dumps)|pathlib\.\w*Path|(unittest\.)?mock\.call"
    r"|(unicodedata|statistics|string|base64|hashlib|html|urllib\.parse|calendar)\.\w+|operator\.(item|attr)getter"
    r"|dataclasses\.(replace|asdict|astuple|fields|is_dataclass)"
    r"|collections\.(Counter|OrderedDict|defaultdict|deque)|typing\.cast|os\.(getenv|environ\.get)"
)
_ITERATING = frozenset(
    {
        "all",
        "any",
        "dict",
        "enumerate",
        "frozenset",
        "filter",
        "list",
        "map",
        "max",
        "min",
        "reversed",
        "set",
        "sorted",
        "sum",
        "tuple",
        "zip",
    }
)
_PURE_METHODS = re.compile(
    r"(starts|ends)with|[lr]?(strip|split|find|index|partition)|splitlines|lower|upper|casefold|title|count|(en|de)code|format"
    r"|group(s|dict)?|keys|values|items|copy|getvalue|exists|read_(text|bytes)|is_(file|dir)|issu(b|per)set|isdisjoint"
    r"|is(alpha|alnum|digit|lower|upper|space)|isoformat|total_seconds|assert_(not_)?(called|awaited|any|has)\w*"
    r"|remove(pre|suf)fix|capitalize|zfill|[lr]just|quantize|strftime|(iso)?weekday|hexdigest|most_common"
)
# These only read if they are Python's own, and the project defines none of that name.
_COMMON_METHODS = frozenset({"get", "replace", "join", "match", "fullmatch", "search", "findall", "translate"})
# Output changes nothing, unless the tests read it.
_READ_OUTPUT = frozenset({"capsys", "capfd", "capsysbinary", "capfdbinary", "stdout", "redirect_stdout"})
_READ_LOGS = frozenset({"caplog", "assertLogs", "assertNoLogs", "logging", "logger", "log"})
_LOGS = re.compile(r"_?log(ger|ging)?\.(debug|info|warning|error|exception)", re.IGNORECASE)
_GETTERS = ("operator.itemgetter", "operator.attrgetter")
_SELECT = re.compile(r"\s*select\s((count|sum|min|max|coalesce)\(|(?!\binto\b)[^(;])*", re.IGNORECASE)
_TEST_CASE_CHECK = re.compile(
    r"assert(Not)?((MultiLine|Sequence|List|Tuple|Set|Dict)?Equal|True|False|Is\w*|In|Almost\w+|Less\w*|Greater\w*"
    r"|Regex|Raises\w*)|fail"
)
MUTATORS = frozenset(
    {
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "popitem",
        "remove",
        "reverse",
        "setdefault",
        "sort",
    }
    | {"update", "__setitem__", "__delitem__", "__setattr__", "__delattr__", "__iadd__", "__ior__"}
)


class Observers:
    """Judges code for one test module. A call is safe if it is known to be, or if its definition changes nothing."""

    def __init__(self, suite: Suite, module: Module) -> None:
        self._suite = suite
        self._module = module
        self._verdicts: dict[Statement, bool] = {}

    def only_looks(self, node: ast.AST, reiterable: frozenset[str] = frozenset()) -> bool:
        """`reiterable` names the locals that iterating does not use up."""
        callbacks = [each for call in ast.walk(node) if isinstance(call, ast.Call) for each in _callbacks(call)]
        for each in ast.walk(node):
            if isinstance(each, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
                return False
            if isinstance(each, ast.Lambda) and each not in callbacks:
                return False
            if isinstance(each, ast.Attribute) and self._is_writing_property(each.attr):
                return False
            if isinstance(each, ast.Call) and not self._is_safe(each):
                return False
            if any(is_local(source) and last_name(source) not in reiterable for source in _iterated(each)):
                return False
        return True

    def is_timeless(self, value: ast.expr) -> bool:
        """Whether it is built from literals, as `Decimal("1.5")` is, and so is the same whenever it is built."""
        calls = [node for node in ast.walk(value) if isinstance(node, ast.Call)]
        functions = set(walk(call.func for call in calls))
        return (
            all(map(self._builds_a_value, calls))
            and all(node in functions for node in ast.walk(value) if isinstance(node, ast.Name))
            and self.only_looks(value)
        )

    def only_builds(self, fixture: Statement) -> bool:
        """Whether a fixture makes its value and changes nothing else."""
        node = normal(fixture)
        plain = len(node.decorator_list) == 1 and not keyword(node.decorator_list[0], "params")
        return plain and self._body_changes_nothing(replaced(node, decorator_list=[]))

    def _builds_a_value(self, call: ast.Call) -> bool:
        target = self._suite.resolve(call.func, into_source=True)
        own_class = bool(target and target.statement and target.statement.is_class)
        return own_class or self._suite.dotted(call.func) in (*IMMUTABLE_TYPES, "pytest.approx")

    def _is_safe(self, call: ast.Call) -> bool:
        if not all(map(self._is_safe_callback, _callbacks(call))):
            return False
        if _is_query(call) or self._is_unread_output(call):
            return True
        name = self._suite.dotted(call.func) if not isinstance(call.func, ast.Call) else ""
        if _PURE_FUNCTIONS.fullmatch(name) or builtin_name(call.func) in _ITERATING:
            return not name.startswith("pytest.") or len(call.args) < 2 or name == "pytest.approx"
        target = self._suite.resolve(call.func, into_source=True)
        if target and target.statement and (target.statement.is_function or target.statement.is_class):
            return self._changes_nothing(target.statement)
        if not isinstance(call.func, ast.Attribute) or (target and not target.module):
            return False
        method = call.func.attr
        if method in MUTATORS:
            return False
        known = _PURE_METHODS.fullmatch(method) or _TEST_CASE_CHECK.fullmatch(method)
        if known and not (method.startswith("assertRaises") and len(call.args) > 1 + method.endswith("Regex")):
            return True
        definitions = self._methods(method)
        if not definitions:
            # `client.get(url)` is no look-up in a mapping.
            return method in _COMMON_METHODS and not re.search(r"client|session|queue|'/", ast.dump(call).lower())
        return all(map(self._changes_nothing, definitions))

    def _is_safe_callback(self, node: ast.expr) -> bool:
        """The calls in a lambda are judged where they stand."""
        if isinstance(node, ast.Lambda | ast.Constant) or self._suite.dotted(node) in _GETTERS:
            return True
        return self._suite.dotted(node).startswith("builtins.str.") or self._is_safe(ast.Call(node, [], []))

    def _is_unread_output(self, call: ast.Call) -> bool:
        if builtin_name(call.func) == "print":
            readers = _READ_OUTPUT
        elif _LOGS.fullmatch(f"{last_name(getattr(call.func, 'value', call))}.{last_name(call)}"):
            readers = _READ_LOGS
        else:
            return False
        paths = (self._module.path, *self._suite.conftests(self._module.path))
        return not keyword(call, "file") and all(readers.isdisjoint(self._suite.module(each).words) for each in paths)

    def _is_writing_property(self, name: str) -> bool:
        for method in self._methods(name):
            if any(last_name(each) == "property" for each in decorators_of(method.node)):
                body = normal(method).body
                own = fresh_containers(body)
                writes = (
                    node
                    for node in walk(body)
                    if isinstance(node, ast.Attribute | ast.Subscript)
                    and (not isinstance(node.ctx, ast.Load) or last_name(node) in MUTATORS)
                )
                if any(last_name(node.value) not in own or not is_local(node.value) for node in writes):
                    return True
        return False

    def _changes_nothing(self, definition: Statement) -> bool:
        if definition not in self._verdicts:
            self._verdicts[definition] = False  # Recursion proves nothing.
            if definition.is_class:
                builders = [each for each in definition.members.statements if re.search(r"init__|__new__", each.name)]
                self._verdicts[definition] = all(map(self._changes_nothing, builders))
            else:
                self._verdicts[definition] = self._body_changes_nothing(normal(definition), definition.block.owner)
        return self._verdicts[definition]

    def _body_changes_nothing(self, function: ast.AST, owner_class: Statement | None = None) -> bool:
        if not isinstance(function, ast.FunctionDef):
            return False
        if not all(last_name(each) in ("staticmethod", "classmethod") for each in function.decorator_list):
            return False
        own = fresh_containers(function.body) | ({"self"} if function.name.endswith("init__") else set())
        for node in walk(function.body):
            match node:
                case ast.Global() | ast.Nonlocal() | ast.Await() | ast.With() | ast.Import() | ast.ImportFrom():
                    return False
                case (
                    ast.Attribute(value=owner, ctx=ast.Store() | ast.Del())
                    | ast.Subscript(value=owner, ctx=ast.Store() | ast.Del())
                ):
                    if not (is_local(owner) and last_name(owner) in own):
                        return False
                case ast.Call(func=ast.Attribute(value=ast.Name(id=owner))) if owner in own - {"self"}:
                    pass
                case ast.Call(func=ast.Name(id="cls")) if owner_class:
                    if not self._changes_nothing(owner_class):
                        return False
                case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr="__init__")) if (
                    owner_class and self._bases_change_nothing(owner_class)
                ):
                    pass
                case ast.Call(func=ast.Name(id="next"), args=[ast.GeneratorExp(), *_]):
                    pass
                case ast.Call() if not self._is_safe(node):
                    return False
        return True

    def _bases_change_nothing(self, definition: Statement) -> bool:
        return all(self._is_safe(ast.Call(base, [], [])) for base in header_of(definition).bases)

    def _methods(self, name: str) -> list[Statement]:
        """Find every method of this name in the modules that the test can reach."""
        holders = (
            self._suite.module(path) for path in self._reached if f"def {name}".encode() in self._suite.tree.read(path)
        )
        classes = (each for module in holders for each in module.block.statements if each.is_class)
        return [method for each in classes for method in each.members.bindings.get(name, ())]

    @cached_property
    def _reached(self) -> list[str]:
        paths = [self._module.path, *self._suite.conftests(self._module.path)]
        for path in paths:
            paths += sorted(self._suite.imports(path).difference(paths))
            if len(paths) > MAX_SOURCE_MODULES:
                return []
        return paths


def _callbacks(call: ast.Call) -> list[ast.expr]:
    """Give the functions that a call is handed and calls, as it does a sort key."""
    named = ("key", "object_hook", "cls", *(["default"] if last_name(call) == "dumps" else []))
    first = call.args[:1] if builtin_name(call.func) in ("map", "filter") else []
    return [*first, *(each.value for each in call.keywords if each.arg in named)]


def _is_query(node: ast.AST) -> bool:
    """Whether it runs an SQL `SELECT` that calls no function but a plain aggregate, or fetches that one's rows."""
    match node:
        case ast.Call(func=ast.Attribute(value=cursor, attr="fetchone" | "fetchall")):
            return _is_query(cursor)
        case ast.Call(func=ast.Attribute(value=owner, attr="execute"), args=[ast.Constant(value=str(text)), *_]):
            # A cursor that runs a new query forgets the rows of its last.
            return bool(re.search(r"db|conn", last_name(owner))) and bool(_SELECT.fullmatch(text))
    return False


def fresh_containers(body: Iterable[ast.AST]) -> set[str]:
    """Name the locals that only ever hold a list, dict, set or tuple that was built on the spot."""
    built = (ast.List, ast.Dict, ast.Set, ast.Tuple, *COMPREHENSIONS[:3])
    fresh = {
        id(node.targets[0])
        for node in walk(body)
        if isinstance(node, ast.Assign)
        and (
            isinstance(node.value, built)
            or last_name(node.value) in ("list", "sorted", "dict", "set", "split", "splitlines", "Counter", "deque")
        )
    }
    stores = [node for node in walk(body) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return {node.id for node in stores} - {node.id for node in stores if id(node) not in fresh}


def _iterated(node: ast.AST) -> Iterator[ast.AST]:
    """Give what this node iterates over, which uses up an iterator."""
    match node:
        case ast.comprehension(iter=source) | ast.For(iter=source) | ast.Starred(value=source):
            yield source
        case ast.Assign(targets=[ast.Tuple() | ast.List()], value=source):
            yield source
        case ast.Call(args=given) if last_name(node) in _ITERATING or last_name(node) == "join":
            yield from given
        case ast.Compare(ops=operators, comparators=sides):
            yield from (
                side for each, side in zip(operators, sides, strict=True) if isinstance(each, ast.In | ast.NotIn)
            )


def reiterable(old: list[ast.stmt]) -> frozenset[str]:
    """Name the locals that the old test shows to be no iterators: it builds, measures, indexes or compares them."""
    names = fresh_containers(old)
    searched: list[str] = []
    for node in walk(old):
        match node:
            case ast.Subscript(value=ast.Name(id=name)) | ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]):
                names.add(name)
            case ast.Compare(left=ast.Name(id=name), ops=[ast.Eq()]):
                names.add(name)
            case ast.Compare(
                left=ast.Constant(value=str()), ops=[ast.In() | ast.NotIn()], comparators=[ast.Name(id=name)]
            ):
                searched.append(name)
    iterated = {
        last_name(source) for node in walk(old) if not isinstance(node, ast.Compare) for source in _iterated(node)
    }
    return frozenset(names | (set(searched) - iterated))
