"""The commands that build, test and migrate a project, as its files suggest them."""

import fnmatch
import re
import shlex
from functools import cached_property

from msgspec import Struct

from pytest_sdd.candidate.projects import Project, is_sample
from pytest_sdd.contract.patterns import from_root
from pytest_sdd.suite.comparison.settings import find_settings
from pytest_sdd.suite.comparison.text import file_name, folder_of

_USUAL_TEST_FILES = ("test_*.py", "*_test.py")
_LONE_TEST_FILES = ("tests.py", "test.py")
_DJANGO_TEST_FILES = ("test*.py", "*_test.py")
_NOT_OWN = re.compile(r"\.|(bench\w*|scripts?|tools|vendor|third_party|node_modules|site-packages)$")
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE['"]\]?\s*[,=]\s*['"]([\w.]+)['"]""")
_STARTS_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|django\.setup\(|settings\.configure\(")
_EXTENSION = re.compile(r"\w*Extension\(|\bcythonize\(")


class Command(Struct, frozen=True):
    line: str
    needs: str | None = None
    """A library that it takes, and that the project may not yet have in its environment."""


class Commands:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._settings = find_settings(project.tree, project.folder)
        paths = sorted(from_root(project.folder, path) for path in project.tree.under(project.folder))
        self._files = list(filter(_is_own, paths))

    def test(self) -> Command | None:
        """Give None if there are no tests."""
        django = self._django_settings()
        options = [f"--ds={django}"] if django else []
        patterns = self._settings.values.get("python_files")
        if self._manage and not patterns and self._lone_test_files:
            # Each Django app starts with a tests.py, which pytest passes over.
            patterns = _DJANGO_TEST_FILES
            options += ["-o", f"python_files={' '.join(patterns)}"]
        paths = self._test_paths(patterns or _USUAL_TEST_FILES)
        if paths is None:
            return None
        return Command(shlex.join(["pytest", *options, *paths]), "pytest-django" if django else None)

    def build(self) -> Command | None:
        """Give what compiles extension modules beside their source, since a clean copy has none."""
        if _EXTENSION.search(self._project.text("setup.py")):
            return Command("python setup.py build_ext --inplace", "setuptools")
        if re.search(r"\bext-modules\b", self._project.text("pyproject.toml")):
            return Command("python -c 'import setuptools; setuptools.setup()' build_ext --inplace", "setuptools")
        return None

    def migrate(self) -> str | None:
        if "alembic.ini" in self._files:
            return "alembic upgrade head"
        if "migrations/alembic.ini" in self._files and "flask" in self._project.text("migrations/env.py"):
            return "flask db upgrade"
        return shlex.join(["python", self._manage, "migrate"]) if self._manage else None

    @cached_property
    def _manage(self) -> str | None:
        """Django's script, in the project root or just below it."""
        named = (path for path in self._files if file_name(path) == "manage.py" and path.count("/") <= 1)
        return min((path for path in named if "django" in self._project.text(path).lower()), key=len, default=None)

    def _django_settings(self) -> str | None:
        """Give the module that pytest must be told of, unless the project's own set-up sees to that."""
        found = _DJANGO_SETTINGS.search(self._project.text(self._manage)) if self._manage else None
        if not found:
            return None
        conftests = (self._project.text(path) for path in self._files if file_name(path) == "conftest.py")
        return None if any(map(_STARTS_DJANGO.search, (str(self._settings.values), *conftests))) else found[1]

    @cached_property
    def _lone_test_files(self) -> list[str]:
        """pytest collects a file of such a name only when it is given that file."""
        named = (path for path in self._files if file_name(path) in _LONE_TEST_FILES)
        return [path for path in named if re.search(r"^ *(async )?def test", self._project.text(path), re.MULTILINE)]

    def _test_paths(self, patterns: tuple[str, ...]) -> list[str] | None:
        if self._settings.values.get("testpaths") and folder_of(self._settings.path) == self._project.folder:
            return []
        found = [path for path in self._files if any(fnmatch.fnmatch(file_name(path), each) for each in patterns)]
        if found and (self._manage or not any("/" in path for path in found)):
            return []  # Naming each file, or each Django app, would leave out the next one that is written.
        return sorted({path.partition("/")[0] for path in found}) or self._lone_test_files or None


def _is_own(path: str) -> bool:
    return not is_sample(path.partition("/")[0], "") and not any(map(_NOT_OWN.match, path.split("/")[:-1]))
