"""Whether two pieces of code, one from each tree, mean the same."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_sdd.suite.comparison.python.module import Module, Statement
from pytest_sdd.suite.comparison.python.names import IMMUTABLE_TYPES, Global, builtin_name, is_local, split_attributes
from pytest_sdd.suite.comparison.python.normal import normal, normal_guards
from pytest_sdd.suite.comparison.python.prose import without_prose
from pytest_sdd.suite.comparison.python.standard import decimal_digits, usual_name
from pytest_sdd.suite.comparison.python.suite import Suite, Target
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, bound_names, is_literal, last_name, replaced, walk
from pytest_sdd.suite.comparison.text import folder_of

_SEES_LOCALS = frozenset({"locals", "vars", "eval", "exec", "f_locals"})
_NAMING = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.MatchAs, ast.MatchStar, ast.MatchMapping)


class Sides:
    """The two suites, and which definition of one stands for which of the other."""

    def __init__(self, old: Suite, new: Suite, moved: dict[str, str]) -> None:
        self.old = old
        self.new = new
        self.moved = moved
        """Modules that have another path now."""
        self._origins = {after: before for before, after in moved.items()}
        self.settled: set[tuple[str, str]] = set()
        """Old modules' names that are judged where they are bound, so that their uses need not be."""
        self.renamed_fixtures: dict[str, str] = {}
        self.renamed_methods: dict[str, str] = {}
        self.carried: set[Statement] = set()
        """Statements of both sides that were found again under another name or in another module."""
        self.successors: set[Statement] = set()
        """The candidate's functions and classes that hold old tests."""
        self._known: dict[tuple[Statement, Statement], bool] = {}
        self._counterparts: dict[tuple[str, str], Statement] = {}

    def place(self, old_path: str) -> str:
        return self.moved.get(old_path, old_path)

    def origin(self, new_path: str) -> str:
        return self._origins.get(new_path, new_path)

    def same_place(self, old: Statement, new: Statement) -> bool:
        return self.place(old.module.path) == new.module.path and old.subject == new.subject

    def unchanged(self, old: Statement, new: Statement) -> bool:
        """The quick test. A name in such a statement that now means something else is reported where it is bound."""
        stays = self.place(old.module.path) == new.module.path and self.same_folder(old.module, new.module, old.text)
        return stays and (old.imported, old.history) == (new.imported, new.history) and old.text == new.text

    def same_folder(self, old: Module, new: Module, text: str) -> bool:
        return folder_of(old.path) == folder_of(new.path) or not ("__file__" in text or "import " in text)

    def is_new(self, statement: Statement) -> bool:
        """Whether the candidate's statement has nothing by its name in the snapshot."""
        return not self._is_in(self.old, self.origin(statement.module.path), statement)

    def is_brand_new(self, statement: Statement) -> bool:
        """Whether it is new, and no old definition under another name either."""
        return self.is_new(statement) and statement not in self.carried and statement not in self.successors

    def is_gone(self, statement: Statement) -> bool:
        return not self._is_in(self.new, self.place(statement.module.path), statement)

    def same_target(self, old: Target, new: Target) -> bool:
        if old.module is None or new.module is None:
            return old.module is new.module and (old.name == new.name or self._same_object(old.name, new.name))
        if old.attributes != new.attributes:
            return False
        if (self.place(old.module.path), old.name) == (new.module.path, new.name):
            return True
        if not (old.statements and self.same_statements(old.statements, new.statements)):
            return False
        # Two copies of something with state are not the one that helpers and tests used to share.
        return not _is_shared_state(old) or (
            self.is_gone(old.statements[0])
            and self._counterparts.setdefault((old.module.path, old.name), new.statements[0]) is new.statements[0]
        )

    def same_statements(self, old: Sequence[Statement], new: Sequence[Statement]) -> bool:
        return len(old) == len(new) and all(map(self.same_statement, old, new, strict=True))

    def same_statement(self, old: Statement, new: Statement) -> bool:
        """Compare whole definitions, apart from their own names."""
        if (old, new) not in self._known:
            assumed = len(self._known)
            self._known[old, new] = True  # A definition that refers to itself is the same unless the rest differs.
            if not (self.unchanged(old, new) or self._same_statement(old, new)):
                for pair in list(self._known)[assumed:] if len(self._known) > assumed + 1 else ():
                    del self._known[pair]
                self._known[old, new] = False
            else:
                self.carried.update((old, new))
        return self._known[old, new]

    def same_guards(self, old: Statement, new: Statement) -> bool:
        return old.history == new.history and Matcher(self).same(normal_guards(old), normal_guards(new))

    def _same_statement(self, old: Statement, new: Statement) -> bool:
        if not self.same_guards(old, new):
            return False
        if old.imported or new.imported:
            return old.imported == new.imported
        before, after = without_prose(self.old, old), without_prose(self.new, new)
        matcher = Matcher(self, old, new)
        match before, after:
            case ast.Assign(targets=[ast.Name()]), ast.Assign(targets=[ast.Name()]):
                return matcher.same(before.value, after.value)
        if old.is_function or old.is_class:
            # A decorator may register a definition under its name, and a class shows its name in many ways.
            decorators = [self.old.dotted(each) for each in before.decorator_list]
            if old.name != new.name and not all(name.startswith(("pytest", "contextlib.")) for name in decorators):
                return False
            return type(before) is type(after) and matcher.same(replaced(before, name=""), replaced(after, name=""))
        return matcher.same(before, after)

    def _same_object(self, old: str, new: str) -> bool:
        """An import may follow a definition to its new home, if the old name still leads there."""
        return self.new.locate(usual_name(old)) == self.new.locate(usual_name(new))

    @staticmethod
    def _is_in(suite: Suite, path: str, statement: Statement) -> bool:
        if not suite.holds(path):
            return False
        block = suite.module(path).block
        *owners, name = statement.subject.split("::")
        for owner in owners:
            if owner not in block.bindings:
                return False
            block = block.bindings[owner][-1].members
        return name in block.bindings


class Matcher:
    """Walks two normal forms side by side. Local variables may differ in name, one for one."""

    def __init__(self, sides: Sides, *statements: Statement) -> None:
        self.sides = sides
        self.renamed: dict[Any, Any] = {}
        """Each old local's new name."""
        self.taken: dict[Any, Any] = {}
        self._may_rename = all(_SEES_LOCALS.isdisjoint(statement.words) for statement in statements)

    def attempt(self, old: object, new: object) -> bool:
        """Compare, and forget the names that were paired if the two differ."""
        mark = self.mark()
        return self.same(old, new) or self.forget(mark)

    def mark(self) -> int:
        return len(self.renamed)

    def forget(self, mark: int) -> bool:
        while len(self.renamed) > mark:
            del self.taken[self.renamed.popitem()[1]]
        return False

    def pair(self, old: object, new: object) -> bool:
        if old in self.renamed or new in self.taken:
            return bool(self.renamed.get(old) == new)
        if old != new and not self._may_rename:
            return False
        self.renamed[old], self.taken[new] = new, old
        return True

    def pair_with_nothing(self, old: str | None, new: str | None) -> bool:
        """Claim a local that only one side has, so that no code that both share can use it."""
        return self.pair(old or ("nothing", new), new or ("nothing", old))

    def same(self, old: Any, new: Any) -> bool:
        if isinstance(old, list):
            return isinstance(new, list) and len(old) == len(new) and all(map(self.same, old, new, strict=True))
        if not (isinstance(old, ast.AST) and isinstance(new, ast.AST)):
            return type(old) is type(new) and old == new
        referring = isinstance(old, Global | ast.Attribute) or isinstance(new, Global | ast.Attribute)
        if referring and (same := self._same_reference(old, new)) is not None:
            return same
        if type(old) is not type(new):
            return False
        if isinstance(old, ast.Constant):
            return self.same(old.value, new.value)  # type: ignore[attr-defined]
        if (digits := decimal_digits(self.sides.old, old)) and digits == decimal_digits(self.sides.new, new):
            return True
        return self._same_fields(old, new)

    def _same_fields(self, old: Any, new: Any) -> bool:
        if is_local(old):
            return type(old.ctx) is type(new.ctx) and self.pair(old.id, new.id)
        if isinstance(old, ast.Attribute) and self.sides.renamed_methods.get(old.attr) == new.attr:
            return is_local(old.value) and last_name(old.value) == "self" and self.same(old.value, new.value)
        if isinstance(old, ast.ExceptHandler) and old.name and new.name:
            return self.pair(old.name, new.name) and self.same([old.type, old.body], [new.type, new.body])
        if not all(self.pair(name, name) for name in _fixed_names(old)):
            return False
        return all(self.same(getattr(old, name, None), getattr(new, name, None)) for name in old._fields)

    def _same_reference(self, old: ast.AST, new: ast.AST) -> bool | None:
        """Give None unless one of them is a global name, or an attribute of one."""
        (before, old_attributes), (after, new_attributes) = split_attributes(old), split_attributes(new)
        if not (isinstance(before, Global) or isinstance(after, Global)):
            return None
        if isinstance(before, Global) and isinstance(after, Global):
            if type(getattr(old, "ctx", None)) is not type(getattr(new, "ctx", None)):
                return False
            if builtin_name(before) == "__file__" and folder_of(before.module.path) != folder_of(after.module.path):
                return False
            spelt_alike = (before.id, old_attributes) == (after.id, new_attributes) and not (
                before.imported or after.imported
            )
            in_place = self.sides.place(before.module.path) == after.module.path
            if spelt_alike and in_place and (before.module.path, before.id) in self.sides.settled:
                return True
        old_target, new_target = self.sides.old.resolve(old), self.sides.new.resolve(new)
        if old_target and new_target:
            return self.sides.same_target(old_target, new_target)
        # Attributes of a named constant are compared one by one, down to the name.
        both_attributes = isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute)
        return self._named_constant(old, new, old_target, new_target) or (None if both_attributes else False)

    def _named_constant(self, old: ast.AST, new: ast.AST, old_target: Target | None, new_target: Target | None) -> bool:
        """A literal that cannot be changed is the same with or without a name."""
        target = old_target or new_target
        suite = self.sides.old if old_target else self.sides.new
        if not (
            target and target.statement and (value := target.value) and _is_constant(suite, target.statement, value)
        ):
            return False
        return self.same(value, new) if old_target else self.same(old, value)


def _fixed_names(node: ast.AST) -> Iterable[str]:
    """Give the names that can be seen from outside a function, or are not held in a Name node."""
    if isinstance(node, ast.arg):
        return [node.arg]
    return node.names if isinstance(node, ast.Nonlocal) else bound_names([node]) if isinstance(node, _NAMING) else ()


def _is_constant(suite: Suite, statement: Statement, value: ast.expr) -> bool:
    """Whether a name keeps this literal value: it is immutable, or is only ever compared with."""
    module, name = statement.module, statement.name
    if "global" in module.words:
        return False
    if _is_immutable(suite, value):
        return True
    if not is_literal(value):
        return False
    nodes = list(walk(normal(each) for each in module.mentions(name) if each is not statement))
    compared = {side for node in nodes if isinstance(node, ast.Compare) for side in (node.left, *node.comparators)}
    return not suite.is_taken_elsewhere(statement) and all(
        node in compared for node in nodes if isinstance(node, Global) and node.id == name
    )


def _is_immutable(suite: Suite, value: ast.expr) -> bool:
    """Whether it is an immutable literal, or a number, a date or a path that is built from such."""
    match value:
        case (
            ast.Call(func=ast.Attribute(value=path, attr="resolve"), args=[]) | ast.Attribute(value=path, attr="parent")
        ):
            return _is_immutable(suite, path)
        case ast.Call(func=function, args=given, keywords=[]):
            built = suite.dotted(function) in (*IMMUTABLE_TYPES, "os.path.join", "os.path.dirname")
            return built and all(_is_immutable(suite, each) for each in given)
        case ast.BinOp(left=left, right=right):
            return _is_immutable(suite, left) and _is_immutable(suite, right)
    return builtin_name(value) == "__file__" or is_literal(value, immutable=True)


def _is_shared_state(target: Target) -> bool:
    assert target.module
    statement = target.statements[0]
    if (
        statement.is_function
        or statement.is_class
        or not any(isinstance(n, ast.List | ast.Dict | ast.Set | ast.Call) for n in ast.walk(statement.node))
    ):
        return False
    users = (each for each in target.module.mentions(target.name) if each is not statement)
    writers = (each for each in users if each.is_function and not each.name.startswith("test"))
    return any(_may_change(each, target.name) for each in writers)


def _may_change(function: Statement, name: str) -> bool:
    for node in ast.walk(function.node):
        match node:
            case ast.Attribute(value=ast.Name(id=used)) | ast.Subscript(value=ast.Name(id=used), ctx=ast.Store()) if (
                used == name
            ):
                return True
            case ast.Return(value=ast.Name(id=used)) | ast.Yield(value=ast.Name(id=used)) if used == name:
                return True
    return False
