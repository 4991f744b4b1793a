"""Tells whether a skip rests on the project's source.

A file that cannot be imported on the snapshot has no baseline, so this is how its skips are judged.
"""

import ast
import re
from collections.abc import Callable, Iterator

_SKIPPING = ("skip", "xfail", "expectedFailure")
_HARMLESS_ARGUMENTS = {"self", "cls", "request", "config", "pytestconfig", "item"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def marker_is_independent(source: bytes, names: list[str], is_source: Callable[[str], bool]) -> bool:
    """Say whether a test, given by its classes and its name, has a skip or xfail marker and none that reads source."""
    module = _Module(source, is_source)
    scope: list[ast.stmt] = module.tree.body
    markers: list[ast.AST] = list(module.values.get("pytestmark", ()))
    for name in names:
        found = [node for node in scope if isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and node.name == name]
        if found:
            markers += found[-1].decorator_list
            scope = found[-1].body
    skips = [skip for marker in markers for skip in module.skips_in(marker, set())]
    return bool(skips) and not any(module.reads_source(skip, set()) for skip in skips)


def call_is_independent(source: bytes, line: int, is_source: Callable[[str], bool]) -> bool:
    """Say whether the skip at a line, and the conditions that lead to it, leave the source out."""
    module = _Module(source, is_source)
    causes: list[ast.AST] = []
    for node in ast.walk(module.tree):
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or line):
            if isinstance(node, _FUNCTIONS):
                causes += [each for each in node.body if each.lineno < line and _returns(each)]
                # A fixture may hand over anything, so asking it something counts as asking the source.
                module.unknown |= {argument.arg for argument in node.args.args} - _HARMLESS_ARGUMENTS
            elif isinstance(node, (ast.If, ast.While)):
                causes.append(node.test)
            elif isinstance(node, ast.Try):
                causes += node.body
            elif isinstance(node, ast.Match):
                causes.append(node.subject)
            elif not hasattr(node, "body"):
                causes.append(node)
    return bool(causes) and not any(module.reads_source(cause, set()) for cause in causes)


class _Module:
    def __init__(self, source: bytes, is_source: Callable[[str], bool]) -> None:
        try:
            self.tree = ast.parse(source)
        except SyntaxError, ValueError, RecursionError:
            self.tree = ast.Module([], [])
        self._is_source = is_source
        self.unknown: set[str] = set()
        self.values: dict[str, list[ast.AST]] = {}
        """All that each name is ever bound to, in any scope."""
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    alone = ast.Import([alias]) if isinstance(node, ast.Import) else node
                    self._bind(alias.asname or alias.name.partition(".")[0], alone)
            elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                self._bind(node.name, node)
            elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.withitem, ast.Try, ast.If)):
                # What is set under a condition depends on it, as in `try: import x; HAS_X = True`.
                for name in ast.walk(node):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        self._bind(name.id, node)

    def _bind(self, name: str, value: ast.AST) -> None:
        self.values.setdefault(name, []).append(value)

    def skips_in(self, marker: ast.AST, seen: set[str]) -> Iterator[ast.AST]:
        """Find the skip markers in an expression, through the names that it uses."""
        arms = (marker.body, marker.orelse) if isinstance(marker, ast.IfExp) else ()
        chosen = any(any(self.skips_in(arm, set(seen))) for arm in arms)
        if chosen or _last_name(getattr(marker, "func", marker)).startswith(_SKIPPING):
            yield marker
        elif isinstance(marker, ast.Name):
            if marker.id not in seen:
                seen.add(marker.id)
                for value in self.values.get(marker.id, ()):
                    yield from self.skips_in(value, seen)
        else:
            for child in ast.iter_child_nodes(marker):
                yield from self.skips_in(child, seen)

    def reads_source(self, expression: ast.AST, seen: set[str]) -> bool:
        for node in ast.walk(expression):
            if isinstance(node, ast.Import) and any(self._is_source(alias.name) for alias in node.names):
                return True
            if isinstance(node, ast.ImportFrom) and self._is_source(node.module or "."):
                return True
            if isinstance(node, ast.Call) and _last_name(node.func) in ("importorskip", "find_spec", "import_module"):
                names = [each.value for each in node.args[:1] if isinstance(each, ast.Constant)]
                if not names or self._is_source(str(names[0])):
                    return True
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in self.unknown:
                return True
            if isinstance(node, ast.Call) and _last_name(node.func) == "skipif" and node.args:
                # pytest evaluates a condition that is given as text.
                words = re.findall(r"\w+", str(getattr(node.args[0], "value", "")))
                if isinstance(node.args[0], ast.Constant) and self.reads_source(_names(words), seen):
                    return True
            if isinstance(node, ast.Name) and node.id not in seen:
                seen.add(node.id)
                if any(self.reads_source(value, seen) for value in self.values.get(node.id, ())):
                    return True
        return False


def _names(words: list[str]) -> ast.AST:
    return ast.Tuple([ast.Name(word) for word in words])


def _returns(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Return) for node in ast.walk(statement))


def _last_name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")
