"""Doctests. In a source module the examples are tests, and the rest is source."""

import ast
import doctest
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.layout import Layout
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.python.syntax import FUNCTIONS, bound_names, last_name, parse, walk
from pytest_sdd.suite.comparison.result import finding
from pytest_sdd.suite.comparison.text import file_name, read_text


class Example(NamedTuple):
    meaning: tuple[object, ...]
    text: str
    line: int
    code: list[ast.stmt]


Doctests = dict[str, list[Example]]
"""By test id."""


def compare_examples(ledger: Ledger, paths: list[str]) -> None:
    old: Doctests = {}
    new: Doctests = {}
    for path in paths:
        before, after = doctests_in(ledger.old, path), doctests_in(ledger.new, path)
        old |= before
        new |= after
        texts = {
            test: [[each.text for each in side.get(test, [])] for side in (before, after)]
            for test in sorted({*before, *after})
        }
        if edit := [(test, text_edit(was, now)) for test, (was, now) in texts.items() if was != now]:
            ledger.record(path, edit, replay=not path.endswith(".py"))
    findings, renames = compare_doctests(old, new)
    ledger.findings += findings
    ledger.renames |= renames


def doctests_in(layout: Layout, path: str) -> Doctests:
    text = read_text(layout.tree, path)
    if ">>>" not in text:
        return {}
    if not path.endswith(".py"):
        return {f"{path}::{file_name(path)}": _examples(text, 1)}
    try:
        body = parse(layout.tree.read(path))[1]
    except SyntaxError:
        return {}
    base = layout.import_path.base(path)
    module = path.removeprefix(base).removesuffix(".py").removesuffix("/__init__").strip("/").replace("/", ".")
    found = {
        name: _examples(node.value, node.lineno)
        for name, node in _docstrings(body, module)
        if isinstance(node.value, str)
    }
    return {f"{path}::{name}": examples for name, examples in found.items() if examples}


def compare_doctests(old: Doctests, new: Doctests) -> tuple[list[Finding], dict[str, str]]:
    """Give the findings, and the renames of doctests that moved with what they document."""
    findings, renames = [], {}
    arrived = {_meanings(examples): test for test, examples in new.items() if test not in old}
    for test, examples in old.items():
        if test not in new and (successor := arrived.pop(_meanings(examples), None)):
            renames[test] = successor
        elif problem := _compare(test, examples, new.get(test, [])):
            findings.append(problem)
    for test in new.keys() - old.keys() - set(renames.values()):
        findings += filter(None, [_compare(test, [], new[test])])
    return sorted(findings, key=lambda each: each.subject), renames


def added_example(example: Example, earlier: list[Example], later: list[Example]) -> bool:
    """An example changes nothing for the old ones if it patches nothing, and leaves alone the names that they use."""
    own = set(
        bound_names(
            each
            for other in (*earlier, example)
            for each in other.code
            if not isinstance(each, ast.Import | ast.ImportFrom)
        )
    )
    for node in walk(example.code):
        stored = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if (stored and not own & _names([node])) or last_name(node) in (
            "setattr",
            "exec",
            "globals",
            "skip",
            "exit",
            "importorskip",
        ):
            return False
    used_later = _names(each for other in later for each in other.code)
    return used_later.isdisjoint(bound_names(example.code)) and used_later.isdisjoint(own & _names(example.code))


def _compare(test: str, old: list[Example], new: list[Example]) -> Finding | None:
    path, _, subject = test.partition("::")
    waiting = list(old)
    for index, example in enumerate(new):
        if waiting and example.meaning == waiting[0].meaning:
            del waiting[0]
        elif waiting and all(each.meaning != waiting[0].meaning for each in new[index:]):
            replaced = all(each.meaning != example.meaning for each in waiting)
            cause, after = ("example changed", example.text) if replaced else ("example removed", "")
            return finding(
                cause, path, line=example.line, subject=subject, tests=[test], old=waiting[0].text, new=after
            )
        elif not added_example(example, new[:index], waiting):
            return finding(
                "example added that could change the others",
                path,
                line=example.line,
                subject=subject,
                tests=[test],
                new=example.text,
            )
    if waiting:
        return finding(
            "example removed", path, line=waiting[0].line, subject=subject, tests=[test], old=waiting[0].text
        )
    return None


def _examples(text: str, line: int) -> list[Example]:
    try:
        parsed = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return [Example((text,), text, line, [])]
    examples = []
    for each in parsed:
        try:
            code = parse(each.source.encode(errors="replace"))[1]
        except SyntaxError:
            code = []
        meaning = (tuple(map(ast.dump, code)) or each.source, each.want, *sorted(each.options.items()))
        examples.append(Example(meaning, f">>> {each.source}{each.want}".rstrip(), line + each.lineno, code))
    return examples


def _docstrings(body: list[ast.stmt], name: str) -> Iterator[tuple[str, ast.Constant]]:
    if body and isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant):
        yield name, body[0].value
    pending: list[ast.AST] = [*reversed(body)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ClassDef):
            yield from _docstrings(node.body, f"{name}.{node.name}")
        elif isinstance(node, FUNCTIONS):
            # A later definition takes the name, and the examples of the first are then never run.
            overloaded = any(last_name(each) in ("overload", "setter", "deleter") for each in node.decorator_list)
            first = node.body[0].value if isinstance(node.body[0], ast.Expr) else None
            if not overloaded:
                yield (
                    f"{name}.{node.name}",
                    first if isinstance(first, ast.Constant) else ast.Constant("", lineno=node.lineno),
                )
        else:
            pending += [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt | ast.ExceptHandler)][
                ::-1
            ]


def _meanings(examples: list[Example]) -> object:
    return tuple(each.meaning for each in examples)


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in walk(nodes) if isinstance(node, ast.Name)}
