"""A module or a class body as a list of statements, and the names that they bind."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from pytest_sdd.suite.comparison.python.syntax import (
    FUNCTIONS,
    bound_names,
    decorators_of,
    imports_of,
    is_docstring,
    run_on_import,
)

Guard = tuple[ast.expr, bool]
"""The condition of an enclosing `if`, and whether it must hold."""

RUN_AS_SCRIPT = "__name__ == '__main__'"

_STARTS_THE_RUNNER = re.compile(r"(\s+(import \w+|(sys\.exit\()?(unittest\.main|pytest\.main|doctest\.testmod)\(.*))+")
_WORD = re.compile(r"\w+")
_BINDING_ONLY = (ast.Import, ast.ImportFrom, ast.Pass, ast.Try, ast.Assign, *FUNCTIONS)


class Statement:
    """One definition, assignment, imported name or other statement. `if` blocks are opened up, and leave guards."""

    def __init__(
        self, node: ast.stmt, block: Block, guards: tuple[Guard, ...], imported: tuple[str, str] | None
    ) -> None:
        self.node = node
        self.block = block
        self.module = block.module
        self.guards = guards
        self.imported = imported[1] if imported else None
        """The dotted name that is imported."""
        self.names = (imported[0],) if imported else tuple(dict.fromkeys(bound_names([node])))
        self.normal_form: ast.AST | None = None
        self.header_form: ast.AST | None = None

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def subject(self) -> str:
        owner = self.block.owner
        return f"{owner.subject}::{self.name}".removesuffix("::") if owner else self.name

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom) and bool(self.node.is_lazy)

    @property
    def only_annotates(self) -> bool:
        return isinstance(self.node, ast.AnnAssign) and self.node.value is None

    @cached_property
    def is_effect(self) -> bool:
        """Whether it is there to do something, and not only to give a name a value."""
        match self.node:
            case ast.Import() | ast.ImportFrom():
                return self.name == "*"
            case ast.Assign(targets=targets):
                return not all(isinstance(n, ast.Name | ast.Tuple | ast.Store) for t in targets for n in ast.walk(t))
            case ast.AnnAssign(target=target):
                return not isinstance(target, ast.Name)
            case ast.Try():
                inner = (node for node in run_on_import(self.node) if isinstance(node, ast.stmt))
                return not (self.names and all(isinstance(node, _BINDING_ONLY) for node in inner))
        return not (self.is_function or self.is_class)

    @cached_property
    def text(self) -> str:
        """With its guards, so that equal text is equal code."""
        guards = [f"if {'' if holds else 'not '}{self.module.text_of(test)}:" for test, holds in self.guards]
        return "\n".join([*guards, self.module.text_of(self.node)])

    @cached_property
    def words(self) -> frozenset[str]:
        return words_in(self.text)

    @cached_property
    def members(self) -> Block:
        return Block(self.node.body if isinstance(self.node, ast.ClassDef) else [], self.module, self)

    @property
    def is_mentioned(self) -> bool:
        return any(each is not self for name in self.names for each in self.module.mentions(name))

    @property
    def history(self) -> int:
        """How many earlier statements rebind or act on what this one evaluates as it is defined."""
        return self.block.histories.get(self, 0)


class Block:
    def __init__(self, body: list[ast.stmt], module: Module, owner: Statement | None = None) -> None:
        self.module = module
        self.owner = owner
        self.statements = list(self._open(body, ()))
        self.effects = [statement for statement in self.statements if statement.is_effect]
        self.bindings: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.names if statement.name != "*" else ():
                self.bindings.setdefault(name, []).append(statement)

    @cached_property
    def histories(self) -> dict[Statement, int]:
        rebound = {name for name, each in self.bindings.items() if len(each) > 1 and not each[0].imported}
        touches: Counter[str] = Counter()
        histories = {}
        for statement in self.statements if self.effects or rebound else ():
            used = {node.id for node in run_on_import(statement.node) if isinstance(node, ast.Name)}
            used.difference_update(("pytest", "sys"))
            histories[statement] = sum(touches[name] for name in used)
            touches.update(used if statement.is_effect else rebound.intersection(statement.names))
        return histories

    @staticmethod
    def _main_block(node: ast.If) -> str:
        return ast.unparse(node).partition("\n")[2] if ast.unparse(node.test) == RUN_AS_SCRIPT else ""

    def _open(self, body: Iterable[ast.stmt], guards: tuple[Guard, ...]) -> Iterator[Statement]:
        for node in body:
            if isinstance(node, ast.If) and _STARTS_THE_RUNNER.fullmatch(self._main_block(node)):
                continue
            if isinstance(node, ast.If) and not any(bound_names([node.test])):
                yield from self._open(node.body, (*guards, (node.test, True)))
                yield from self._open(node.orelse, (*guards, (node.test, False)))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for name, dotted in imports_of(node):
                    listed = self.module.star_names(dotted.removesuffix("*")) if name == "*" else None
                    each = [(name, dotted)] if listed is None else [(n, dotted.removesuffix("*") + n) for n in listed]
                    yield from (Statement(node, self, guards, imported) for imported in each)
            elif guards or not (isinstance(node, ast.Pass) or is_docstring(node)):
                yield Statement(node, self, guards, None)


class Module:
    def __init__(
        self, path: str, text: str, body: list[ast.stmt], star_names: Callable[[str], list[str] | None]
    ) -> None:
        self.path = path
        self.text = text
        self.body = body
        self.star_names = star_names
        """List what `from x import *` binds, where x is one of the suite's modules."""
        self.block = Block(body, self)
        self.bindings = self.block.bindings

    @cached_property
    def words(self) -> frozenset[str]:
        return words_in(self.text)

    def mentions(self, word: str) -> list[Statement]:
        return self._mentions.get(word, []) if word in self.words else []

    def text_of(self, node: ast.stmt | ast.expr) -> str:
        decorators = decorators_of(node)
        first = decorators[0].lineno if decorators else node.lineno
        lines = self._lines[first - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0].lstrip() if decorators else lines[0][node.col_offset :]
        return b"\n".join(lines).decode(errors="replace")

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.text.encode(errors="replace").split(b"\n")

    @cached_property
    def _mentions(self) -> dict[str, list[Statement]]:
        mentions: dict[str, list[Statement]] = {}
        for statement in self.block.statements:
            for word in statement.words if not statement.imported else ():
                mentions.setdefault(word, []).append(statement)
        return mentions


def words_in(text: str) -> frozenset[str]:
    # Python reads a name in full-width letters as the plain one.
    return frozenset(_WORD.findall(unicodedata.normalize("NFKC", text)))
