"""What decides, from a test's name, place or marks, whether and how it runs."""

import ast
import re
from fnmatch import fnmatchcase
from functools import cached_property

from pytest_sdd.suite.comparison.commands import option_values
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.python.suite import Suite
from pytest_sdd.suite.comparison.python.syntax import strings_in
from pytest_sdd.suite.comparison.text import file_name

_SELECTING_OPTIONS = ("-k", "-m", "--deselect", "--ignore", "--ignore-glob")
_LOOKS_AT_TESTS = frozenset(
    {
        "nodeid",
        "originalname",
        "keywords",
        "get_closest_marker",
        "iter_markers",
        "own_markers",
        "fspath",
        "node",
        "item",
        "items",
    }
    | {"_testMethodName", "PYTEST_CURRENT_TEST", "collection_path", "metafunc", "collect_ignore", "collect_ignore_glob"}
)
# Marks that pytest or a well-known plugin acts on. Any other that the settings declare is only a label.
_ACTING_MARKS = re.compile(
    r"skip.*|x?fail.*|.*flak.*|.*re(run|try|peat).*|usefixtures|filterwarnings|parametrize|forked|no_cover|order|dependency|depends"
    r"|timeout|asyncio|anyio|trio|django_db|urls|vcr|freeze_time|env|benchmark|.*(socket|network|block|ignore|only|disable).*"
)
_DECLARED_BY_A_HOOK = re.compile(r"""addinivalue_line\(\s*["']markers["'],\s*["'](\w+)""")


class Selection:
    def __init__(self, snapshot: Layout, suite: Suite) -> None:
        """`suite` is the candidate's."""
        self._snapshot = snapshot
        self._suite = suite
        self._words: dict[str, frozenset[str]] = {}

    def treats_alike(self, old_id: str, new_id: str) -> bool:
        return self._signature(self._snapshot, old_id) == self._signature(self._suite.layout, new_id)

    def is_label(self, mark: str, path: str) -> bool:
        """Whether a mark is declared by the project, and nothing selects by it or acts on it."""
        declared = {
            re.split(r"\W", line)[0] for each in self._suite.layout.discoveries for line in each.setting("markers")
        }
        for conftest in self._suite.conftests(path):
            declared.update(_DECLARED_BY_A_HOOK.findall(self._suite.module(conftest).text))
        return mark in declared and not _ACTING_MARKS.fullmatch(mark) and mark.lower() not in self.words(path)

    def words(self, path: str) -> frozenset[str]:
        """The text that options, hooks and fixtures may look for in the id or the marks of a test in this file."""
        if path not in self._words:
            texts = [
                text
                for each in (path, *self._suite.conftests(path))
                for statement in self._readers(each)
                for text in strings_in(statement)
                if len(text) > 2 and " " not in text
            ]
            self._words[path] = frozenset(text.lower() for text in texts) | self._option_words
        return self._words[path]

    def _signature(self, layout: Layout, test_id: str) -> object:
        path = test_id.partition("::")[0]
        reached = [discovery.reaches(path) and discovery.names_test_module(path) for discovery in layout.discoveries]
        words = {word for word in self.words(path) if word in test_id.lower() or fnmatchcase(path.lower(), f"*{word}")}
        return reached, words, self._data_names & {*test_id.split("::")[1:]}

    def _readers(self, path: str) -> list[ast.stmt]:
        """Find the hooks and fixtures that look at tests, and the constants that they use."""
        module = self._suite.module(path)
        if _LOOKS_AT_TESTS.isdisjoint(module.words):
            return []
        special = (
            each
            for each in module.block.statements
            if re.search(r"\b(request|pytest_\w+|collect_ignore\w*)\b", each.text)
        )
        readers = [
            each
            for each in special
            if not _LOOKS_AT_TESTS.isdisjoint(each.words) and not each.name.lower().startswith("test")
        ]
        used = (other for each in readers for word in each.words for other in module.bindings.get(word, ()))
        return [each.node for each in (*readers, *used)]

    @cached_property
    def _option_words(self) -> frozenset[str]:
        words = set()
        for discovery in self._suite.layout.discoveries:
            for value in option_values(discovery.arguments, *_SELECTING_OPTIONS):
                words |= set(re.findall(r"[^\s()]+", value)) - {"and", "or", "not"}
            words |= {word.partition("::")[2] for word in discovery.arguments if "::" in word}
        return frozenset(word.lower().removeprefix("./") for word in words)

    @cached_property
    def _data_names(self) -> frozenset[str]:
        """Recordings and golden files are often found by the test's name, and written afresh if there is none."""
        paths = (
            path for path in self._suite.tree.entries if not path.endswith(".py") and "test" in file_name(path).lower()
        )
        data = (path for path in paths if self._suite.role(path) is not Role.SOURCE)
        return frozenset(word for path in data for word in re.findall(r"\w+", file_name(path)))
