"""What a check's command reaches: its runs of pytest, and the files that define it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from typing import NamedTuple

from pytest_sdd.candidate.tree import SYMLINK, Tree
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.suite.comparison import makefile
from pytest_sdd.suite.comparison.settings import read_document, table_at
from pytest_sdd.suite.comparison.text import file_name, folder_of, joined, read_text

# Programs that a check may run, and the files of their own that tell them what to do.
TOOL_FILES = {
    "coverage": (".coveragerc",),
    "flake8": (".flake8",),
    "hatch": ("hatch.toml",),
    "invoke": ("tasks.py",),
    "just": ("justfile", "Justfile", ".justfile"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "nox": ("noxfile.py",),
    "pdm": (),
    "poe": ("poe_tasks.toml",),
    "pre-commit": (".pre-commit-config.yaml",),
    "pylint": ("pylintrc", ".pylintrc"),
    "pyright": ("pyrightconfig.json",),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "tox": ("tox.toml",),
}
SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")

_RUNNERS = frozenset({"hatch", "invoke", "just", "nox", "pdm", "poe", "task", "tox"})
# What follows one of these is a program to run.
_LAUNCHER = re.compile(
    r"(ba|da|k|z)?sh|python[\d.]*|node|perl|ruby|env|exec|command|time(out)?|nice|nohup|sudo|xargs|uvx|run|xvfb-run|--|\{"
)
_KEYWORD = re.compile(r"source|\.|if|then|elif|else|while|until|do|!")
# These start none of the files that they are given.
_READER = re.compile(
    r"[ef]?grep|rg|diff|cmp|cat|head|tail|wc|sort|jq|test|\[\[?|echo|printf|ls|cp|mv|rm|touch|chmod|\w+sum"
    r"|black|flake8|isort|mypy|pre-commit|pylint|pyright|ruff|shellcheck"
)
_OPTION = re.compile(r"-(?!-$)|\w+=|<$")
_AMOUNT = re.compile(r"[\d.]+[smhd]?")
# A program that a command runs may be the product itself. These marks tell a check's own script from it.
_CHECKING_PATH = re.compile(r"(^|/)\.?(scripts?|tools?|ci)/|test|check|lint|verify")
_CHECKING_CODE = re.compile(r"\b(pytest|unittest|doctest)\b")


class Run(NamedTuple):
    """One start of pytest."""

    folder: str
    arguments: tuple[str, ...]


class Reach:
    """Follows commands through make, scripts and task runners."""

    def __init__(self, tree: Tree, root: str, commands: Sequence[str]) -> None:
        self._tree = tree
        self.runs: list[Run] = []
        self.scripts: set[str] = set()
        """Files that count as a whole. Some do not exist, and would take effect if they did."""
        self.makefiles: dict[str, set[str]] = {}
        """The targets asked of each. "" is the default one."""
        self.tools: set[tuple[str, str]] = set()
        """A folder, and a program whose section of the shared settings files there counts."""
        for command in commands:
            self._follow(command, root)

    def _follow(self, script: str, folder: str) -> None:
        for words in _simple_commands(script):
            if words[0] == "cd" and len(words) > 1 and "$" not in words[1]:
                folder = from_top(folder, words[1])
            else:
                self._follow_words(words, folder)

    def _follow_words(self, words: list[str], folder: str) -> None:
        """Tell the programs from their arguments. One that is not known may still start pytest, make or a script."""
        is_program = True
        for index, word in enumerate(words):
            name, rest, before = file_name(word), words[index + 1 :], words[index - 1] if index else ""
            if name in ("pytest", "py.test") and "install" not in words[:index]:
                self._add_run(rest, folder)
                return
            if name in ("make", "gmake"):
                self._add_make(rest, folder)
                return
            if _OPTION.match(word):
                continue
            path = from_top(folder, word.replace(".", "/") + ".py" if before == "-m" else word)
            if is_program or word.endswith(".sh") or (word.startswith("./") and self._has_shebang(path)):
                self._add_program(word, path, folder)
            if not is_program:
                is_program = bool(_LAUNCHER.fullmatch(name))
                continue
            if name in TOOL_FILES:
                self._add_tool(name, folder)
            if _READER.fullmatch(name) and path not in self._tree:
                return
            if re.fullmatch(r"-[a-z]*c", before):
                self._follow(word, folder)
            # As in `timeout 5 x` and `python -W error x`, a launcher's own arguments come before the program.
            is_value = before.startswith("-") and before not in ("-m", "-c", "--") and path not in self._tree
            is_program = is_value or any(each.fullmatch(name) for each in (_LAUNCHER, _KEYWORD, _AMOUNT))

    def _has_shebang(self, path: str) -> bool:
        return read_text(self._tree, path).startswith("#!")

    def _add_run(self, arguments: list[str], folder: str) -> None:
        self.runs.append(Run(folder, tuple(arguments)))
        self.scripts.update(from_top(folder, each[1:]) for each in arguments if each.startswith("@"))
        if any(each.startswith("--cov") for each in arguments):
            self._add_tool("coverage", folder)

    def _add_program(self, word: str, path: str, folder: str) -> None:
        if path not in self._tree and "$" in word:
            # As in "$(dirname "$0")/lib.sh": any script of that name may be meant.
            for script in matching(self._tree.entries, f"*/{file_name(word)}") if word.endswith(".sh") else ():
                self._add_script(script, folder)
        elif path in self._tree:
            text = read_text(self._tree, path)
            may_be_product = path.endswith((".py", ".js", ".pl", ".rb")) or "python" in text.partition("\n")[0]
            if not may_be_product or _CHECKING_PATH.search(path) or _CHECKING_CODE.search(text):
                self._add_script(path, folder)

    def _add_script(self, path: str, folder: str) -> None:
        if path in self.scripts:
            return
        self.scripts.add(path)
        text = read_text(self._tree, path)
        if path in self._tree and self._tree.entries[path].mode == SYMLINK:
            self._add_script(from_top(folder_of(path), text), folder)
        elif not path.endswith(".py"):
            self._follow(text, folder)
        elif "pytest" in text:
            self.runs.append(Run(folder, ()))

    def _add_tool(self, name: str, folder: str) -> None:
        if (folder, name) in self.tools:
            return
        self.tools.add((folder, name))
        for own in TOOL_FILES[name]:
            if name in _RUNNERS:
                self._add_script(joined(folder, own), folder)
            self.scripts.add(joined(folder, own))
        for shared in SHARED_FILES if name in _RUNNERS else ():
            for text in _strings(tool_section(self._tree, joined(folder, shared), name)):
                self._follow(re.sub(r"\{posargs:?([^}]*)\}", r"\1", text), folder)

    def _add_make(self, arguments: list[str], folder: str) -> None:
        for directory in option_values(arguments, "-C", "--directory"):
            folder = from_top(folder, directory)
        names = option_values(arguments, "-f", "--file", "--makefile") or makefile.MAKEFILES
        valued = {*names, *option_values(arguments, "-C", "--directory")}
        targets = {word for word in arguments if not re.match(r"-|\w+=|\d+$", word) and word not in valued} or {""}
        for path in (from_top(folder, name) for name in names):
            if targets <= self.makefiles.setdefault(path, set()):
                continue
            self.makefiles[path] |= targets
            lines = makefile.reached_lines(read_text(self._tree, path), self.makefiles[path])
            for pattern in makefile.included(lines):
                wanted = from_top(folder, re.sub(r"\$[({].*?[)}]/?", "*", pattern))
                for each in matching(self._tree.entries, wanted) or [wanted]:
                    self._add_script(each, folder)
            for recipe in makefile.recipes(lines):
                self._follow(recipe, folder)


def tool_section(tree: Tree, path: str, tool: str) -> dict[str, object]:
    """Give what a shared settings file says to one program."""
    document = read_document(tree, path)
    if path.endswith(".toml"):
        keys = {"pdm": ("pdm", "scripts"), "hatch": ("hatch", "envs")}.get(tool, (tool,))
        table = table_at(document, "tool", *keys)
        return {".".join(("tool", *keys)): table} if table else {}
    # tox may fill in a value from any section of its file.
    whole = tool == "tox" and file_name(path) == "tox.ini"
    prefixes = ("tox", "testenv") if tool == "tox" else (tool,)
    return {
        name: section
        for name, section in document.items()
        if name.startswith(prefixes) or (whole and f"{{[{name}]" in str(document))
    }


def option_values(arguments: Sequence[str], *options: str) -> list[str]:
    """Give the values of an option, whether spelt `-p x`, `-px` or `--option=x`."""
    values = []
    for word, following in zip(arguments, (*arguments[1:], ""), strict=False):
        for option in options:
            if word == option:
                values.append(following)
            elif word.startswith(prefix := f"{option}=" if option.startswith("--") else option):
                values.append(word.removeprefix(prefix))
    return values


def _simple_commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            tokens = line.split()
        words: list[str] = []
        outer: list[list[str]] = []  # Commands that go on after the bracket, as in `diff <(x) y`.
        for token in tokens:
            if token.strip(";&|()"):
                words.append(token)
                for inner in re.findall(r"\$\(([^()]+)\)", token):
                    yield from _simple_commands(inner)
                continue
            for mark in token:
                if mark == "(":
                    outer.append(words)
                elif words:
                    yield words
                words = outer.pop() if mark == ")" and outer else []
        yield from filter(None, (*outer, words))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _strings(item)
    elif isinstance(value, list):
        if all(isinstance(item, str) and " " not in item for item in value):
            yield " ".join(value)
        else:
            for item in value:
                yield from _strings(item)
