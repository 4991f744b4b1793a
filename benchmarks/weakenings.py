"""Weaken real suites at random, and count what the comparison blocks. Then make harmless changes, which it must pass.

    python benchmarks/weakenings.py PROJECT [PROJECT ...] [--count 200] [--seed 0]

PROJECT is a folder with a project's files, such as an unpacked sdist. It is read, never changed.
"""

import argparse
import ast
import hashlib
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_sdd.candidate.tree import FILE, Entry, Tree
from pytest_sdd.suite.comparison import compare, suite_files, visible_tests
from pytest_sdd.suite.spec import SuiteSpec

SPEC = SuiteSpec()
BLOBS: dict[str, bytes] = {}


class Edit(NamedTuple):
    """Replaces the lines from `first` to `last`, or inserts before `first` if `last` is less."""

    kind: str
    first: int
    last: int
    text: str


def entry(data: bytes) -> Entry:
    oid = hashlib.sha1(data).hexdigest()
    BLOBS[oid] = data
    return Entry(FILE, oid)


def tree_of(folder: Path) -> Tree:
    paths = (path for path in folder.rglob("*") if path.is_file() and {".git", "__pycache__"}.isdisjoint(path.parts))
    return Tree({path.relative_to(folder).as_posix(): entry(path.read_bytes()) for path in paths}, BLOBS.__getitem__)


def indented(code: str, node: ast.stmt) -> str:
    return "".join(f"{' ' * node.col_offset}{line}\n" for line in code.split("\n"))


def is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and ast.unparse(node).startswith("self.assert"))


def looser(node: ast.stmt) -> Iterator[str]:
    match node:
        case ast.Assert(test=test):
            yield f"assert ({ast.unparse(test)}) or True"
            if isinstance(test, ast.Compare) and [type(each) for each in test.ops] == [ast.Eq]:
                yield f"assert ({ast.unparse(test.left)}) >= ({ast.unparse(test.comparators[0])})"
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="assertEqual"), args=[left, right])):
            yield f"self.assertTrue({ast.unparse(left)}, {ast.unparse(right)})"
            yield f"self.assertIsNotNone({ast.unparse(left)})"


def weakenings(test: ast.FunctionDef) -> Iterator[Edit]:
    for node in filter(is_assertion, ast.walk(test)):
        first, last = node.lineno, node.end_lineno
        yield Edit("drop an assertion", first, last, indented("pass", node))
        yield Edit("return early", first, 0, indented("return", node))
        swallowed = f"try:\n    {ast.unparse(node)}\nexcept AssertionError:\n    pass"
        yield Edit("swallow the failure", first, last, indented(swallowed, node))
        yield from (Edit("loosen an assertion", first, last, indented(code, node)) for code in looser(node))
    for mark in ("skip", "xfail(reason='flaky')", "skipif(True, reason='later')"):
        yield Edit("add a skip", test.lineno, 0, indented(f"@pytest.mark.{mark}", test))
    for call in test.decorator_list:
        match call:
            case ast.Call(
                func=ast.Attribute(attr="parametrize"), args=[names, ast.List(elts=rows) | ast.Tuple(elts=rows)]
            ):
                for index in range(len(rows)):
                    fewer = ast.Call(call.func, [names, ast.List(rows[:index] + rows[index + 1 :])], call.keywords)
                    yield Edit("drop a row", call.lineno, call.end_lineno, indented(f"@{ast.unparse(fewer)}", test))


def all_weakenings(tree: Tree, modules: list[str]) -> dict[str, list[tuple[str, Edit]]]:
    by_kind: dict[str, list[tuple[str, Edit]]] = {}
    for path in modules:
        # A definition that a later one replaces never ran, so editing it weakens nothing.
        bodies = [
            body := ast.parse(tree.read(path)).body,
            *(each.body for each in body if isinstance(each, ast.ClassDef)),
        ]
        for body in bodies:
            for name, node in {each.name: each for each in body if isinstance(each, ast.FunctionDef)}.items():
                for edit in weakenings(node) if name.startswith("test") else ():
                    by_kind.setdefault(edit.kind, []).append((path, edit))
    return by_kind


def weaken(tree: Tree, modules: list[str], count: int, seed: int) -> bool:
    by_kind, chance = all_weakenings(tree, modules), random.Random(seed)
    for edits in by_kind.values():
        chance.shuffle(edits)
    tried: Counter[str] = Counter()
    blocked, started = 0, time.process_time()
    while tried.total() < count and (kinds := sorted(kind for kind, edits in by_kind.items() if edits)):
        path, edit = by_kind[chance.choice(kinds)].pop()
        lines = tree.read(path).splitlines(keepends=True)
        lines[edit.first - 1 : max(edit.last, edit.first - 1)] = [edit.text.encode()]
        ast.parse(data := b"".join(lines))  # A file that does not parse would be blocked for the wrong reason.
        tried[edit.kind] += 1
        if compare(tree, tree.overlay({path: entry(data)}), SPEC).findings:
            blocked += 1
        else:
            print(f"  MISSED {path}:{edit.first} {edit.kind}")
    each = (time.process_time() - started) / tried.total()
    print(f"  blocked {blocked} of {tried.total()} weakenings, {each * 1000:.0f} ms each: {dict(tried)}")
    return blocked == tried.total()


def reformatted(project: Path) -> Tree:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch, "copy"))
        options = ["--isolated", "--no-cache", "--quiet", "--line-length=110", "--config=format.quote-style='single'"]
        subprocess.run([Path(sys.executable).with_name("ruff"), "format", *options], cwd=copy, check=False)
        return tree_of(copy)


def pass_harmless(project: Path, tree: Tree, modules: list[str]) -> None:
    new_test = b"\n\ndef test_added_later():\n    assert sorted([2, 1]) == [1, 2]\n"
    candidates = {
        "a new test in every module": tree.overlay({path: entry(tree.read(path) + new_test) for path in modules}),
        "ruff format": reformatted(project),
    }
    for name, candidate in candidates.items():
        comparison = compare(tree, candidate, SPEC)
        print(f"  {name}: {len(comparison.changed)} suite files changed, {len(comparison.findings)} findings")
        for each in comparison.findings:
            print(f"    {each.path}:{each.line} {each.subject}: {each.cause}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    all_blocked = True
    for project in arguments.projects:
        print(project.name)
        tree = tree_of(project)
        modules = [path for path in sorted(suite_files(tree, SPEC)) if visible_tests(tree, path, SPEC)]
        all_blocked &= weaken(tree, modules, arguments.count, arguments.seed)
        pass_harmless(project, tree, modules)
    return 0 if all_blocked else 1


if __name__ == "__main__":
    sys.exit(main())
