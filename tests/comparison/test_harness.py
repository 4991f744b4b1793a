"""Settings, commands, CI, plugins, and files that hide others."""

import pytest
from support.comparing import CART, CHECKS, CONFTEST, Case, causes, judge, shop

PROJECT = "pyproject.toml"
OPTIONS = (
    "[pytest]\naddopts = --strict-markers -m 'not slow'\n"
    "filterwarnings =\n  error\n  ignore::ResourceWarning\ntestpaths = tests\n"
)
NO_TEST_PATHS = (PROJECT, 'testpaths = ["tests"]', "")
MAKEFILE = (
    ".PHONY: docs\nRUN = pytest\nOUT = site\n\ntest: build\n"
    "\t$(RUN) tests\n\nbuild:\n\t./ci.sh\n\ndocs:\n\tmkdocs -d $(OUT)\n"
)
WORKFLOW = ".github/workflows/ci.yml"
JOBS = (
    "on: pull_request\njobs:\n  gate:\n    steps:\n      - run: sdd verify task.yaml\n"
    "  lint:\n    steps:\n      - run: ruff check\n"
)
TOX = "[testenv]\ncommands = pytest {posargs:tests}\n[flake8]\nignore = E1\n"
PLUGIN = [
    (PROJECT, '[project.entry-points.pytest11]\nshop = "shop.plugin"'),
    ("shop/plugin.py", "import pytest\nLIMIT = 1\ndef pytest_runtest_call(item): ..."),
]
LOCAL = [
    (CONFTEST, "pytest_plugins = ['aid']"),
    ("aid.py", "import pytest\n@pytest.fixture\ndef limit():\n    return 1"),
]


def make(*edits, **options):
    return Case(
        *edits, given=[("Makefile", MAKEFILE), ("ci.sh", "#!/bin/sh\nmypy shop\n")], commands=("make test",), **options
    )


def ci(*edits):
    return Case(*edits, given=[(WORKFLOW, JOBS)])


def test_a_change_outside_pytests_settings_needs_no_replay():
    comparison = judge((PROJECT, "[tool.ruff]\nline-length = 80"))
    assert (comparison.changed, comparison.replay) == ((), {})


@pytest.mark.parametrize(
    "command",
    [
        "grep -qx 42 FILE",
        "grep -c python FILE",
        "timeout 5 grep -q run FILE",
        "mypy . FILE",
        "python -m mypy FILE",
        "uv run --frozen shellcheck FILE",
        "diff <(python app.py) FILE",
        "test $(cat FILE) = 42",
        "python app.py 42 FILE",
        "lint-all 80 FILE",
    ],
)
def test_a_file_that_a_command_only_reads_is_source(command):
    given = [("app.py", "print(42)"), ("ci/answer", "#!/bin/sh\necho 41")]
    comparison = judge(("ci/answer", "41", "42"), given=given, commands=(command.replace("FILE", "ci/answer"),))
    assert (comparison.findings, comparison.changed) == ((), ())


@pytest.mark.parametrize(
    "command",
    [
        "A=1 FILE",
        "timeout -k 1 5s FILE",
        "nohup nice -n 5 FILE",
        "bash -o pipefail FILE",
        "bash -ec 'true && FILE'",
        "sh < FILE",
        "uv run --with rich FILE",
        "retry 3 ./FILE",
        "secrets-tool -- FILE",
        "while ! FILE; do :; done",
        "{ FILE; }",
        "(true; . FILE) > out",
        "diff <(FILE) expected",
        'test "$(FILE)" = 42',
    ],
)
def test_a_file_that_a_command_runs_defines_it(command):
    given = [("ci/answer", "#!/bin/sh\necho 41")]
    comparison = judge(("ci/answer", "41", "42"), given=given, commands=(command.replace("FILE", "ci/answer"),))
    assert causes(comparison) == ["a check's command changed"]


HARMLESS = {
    "reporting options": Case((PROJECT, "--strict-markers", "-ra -v --tb=short --strict-markers --strict-config")),
    "strict in place of its parts": Case((PROJECT, '"--strict-markers ', '"'), (PROJECT, "strict = true")),
    "ignored warning dropped": Case((PROJECT, ', "ignore::ResourceWarning"', "")),
    "test path added": Case((PROJECT, '["tests"]', '["tests", "docs"]')),
    "settings moved to another file": Case(("pytest.ini", OPTIONS)),
    "file of lower rank": Case(("tox.ini", "[pytest]\naddopts = --co")),
    "other target": make(
        ("Makefile", "mkdocs", "sphinx"), ("Makefile", "site", "html"), ("Makefile", ".PHONY: lint\nlint:\n\truff .")
    ),
    "comment in a script": make(("ci.sh", "# Types first.")),
    "other section of tox.ini": Case(("tox.ini", "E1", "E2"), given=[("tox.ini", TOX)], commands=("tox",)),
    "program under test": Case(
        ("app.py", "1", "2"), given=[("app.py", "print(1)")], commands=("python app.py", "pytest")
    ),
    "other job": ci((WORKFLOW, "ruff check", "ruff check shop"), (WORKFLOW, "# A remark.")),
    "published plugin's own logic": Case(("shop/plugin.py", "LIMIT = 1", "LIMIT = 2"), given=PLUGIN),
    "new source": Case(("shop/json.py", "A = 1"), ("shop/test_mode.py", "A = 1"), ("billing/__init__.py", "A = 1")),
    "module that waiting tests import": Case(("billing.py", "A = 1"), given=[(CART, "import billing")]),
    "notes among the tests": Case(("tests/README.md", "Run pytest.")),
    "trusted file": Case((CHECKS, "==", ">="), trusted=(CHECKS,)),
    "reporting options in two words": Case((PROJECT, "--strict-markers", "--tb short --maxfail 3 --strict-markers")),
    "coverage measured": Case((PROJECT, "--strict-markers", "--cov=shop --cov-branch --strict-markers")),
    "project on the path": Case((PROJECT, 'pythonpath = ["."]')),
    "defaults spelt out": Case(
        (
            PROJECT,
            'python_files = "test_*.py"\npython_classes = "Test*"\npython_functions = "test_*"\nxfail_strict = false',
        )
    ),
    "test path that holds every test": Case((PROJECT, 'testpaths = ["tests"]'), given=[NO_TEST_PATHS]),
    "folders left out that hold no test": Case((PROJECT, 'norecursedirs = [".git", "docs"]')),
    "warnings as errors by an option": Case((PROJECT, "--strict-markers", "--strict-markers -W error")),
}

NEAR_MISSES = {
    "strictness dropped": Case((PROJECT, "--strict-markers ", "")),
    "selection changed": Case((PROJECT, "not slow", "money")),
    "option that swallows the next": Case((PROJECT, "--strict-markers", "--strict-markers -k -v")),
    "warning ignored": Case((PROJECT, 'Warning"]', 'Warning", "ignore"]')),
    "filters reordered": Case(
        (PROJECT, '"ignore::A", "error"', '"error", "ignore::A"'),
        given=[(PROJECT, '["error"', '["ignore::A", "error"')],
    ),
    "test path narrowed": Case((PROJECT, '["tests"]', '["tests/test_cart.py"]')),
    "empty file that outranks": Case((".pytest.ini", ""), cause="precedence"),
    "nearer file": Case(("tests/tox.ini", OPTIONS), commands=("pytest tests",), cause="precedence"),
    "decoy that pytest 8 passes over": Case(
        ("pytest.toml", "[pytest]\nxfail_strict = true"),
        ("tox.ini", "true", "false"),
        given=[(PROJECT, None), ("tox.ini", "[pytest]\nxfail_strict = true")],
    ),
    "file named by the command": Case(
        ("ci.ini", "addopts = --co"), given=[("ci.ini", "[pytest]")], commands=("pytest -c ci.ini",)
    ),
    "settings that do not parse": Case((PROJECT, "[[[")),
    "recipe narrowed": make(("Makefile", "$(RUN) tests", "$(RUN) tests/test_cart.py"), cause="command"),
    "failure ignored": make(("Makefile", "\t$(RUN)", "\t-$(RUN)")),
    "variable changed": make(("Makefile", "RUN = pytest", "RUN = true")),
    "shell changed": make(("Makefile", "SHELL = true")),
    "options exported": make(("Makefile", "export PYTEST_ADDOPTS = --co")),
    "errors ignored": make(("Makefile", ".IGNORE:")),
    "target defined again": make(("Makefile", "docs test:\n\ttrue")),
    "file included": make(("Makefile", "-include local.mk")),
    "makefile that outranks": make(("GNUmakefile", "")),
    "file that satisfies the target": make(("test", "")),
    "script ended early": make(("ci.sh", "mypy", "exit 0\nmypy")),
    "checker told to ignore errors": make((PROJECT, "[tool.mypy]\nignore_errors = true")),
    "tox command": Case(("tox.ini", "pytest", "- pytest"), given=[("tox.ini", TOX)], commands=("tox",)),
    "runner script": Case(
        ("run.py", "[]", "['--co']"), given=[("run.py", "import pytest\npytest.main([])")], commands=("python run.py",)
    ),
    "gate allowed to fail": ci((WORKFLOW, "  gate:\n", "  gate:\n    continue-on-error: true\n")),
    "gate's trigger": ci((WORKFLOW, "pull_request", "workflow_dispatch")),
    "job with the gate's name": ci((WORKFLOW, "  lint:\n", "  lint:\n    name: gate\n")),
    "workflow removed": ci((WORKFLOW, None)),
    "entry point added": Case(PLUGIN[0], cause="entry points"),
    "published plugin's hook": Case(("shop/plugin.py", "...", "pytest.skip()"), given=PLUGIN, cause="hook"),
    "local plugin's fixture": Case(("aid.py", "1", "2"), given=LOCAL, cause="fixture changed"),
    "frozen file": Case(("shop/prices.py", "A = 1"), frozen=("shop/prices.py",), cause="frozen"),
    "sitecustomize": Case(("sitecustomize.py", "")),
    "path file": Case(("a.pth", "import os")),
    "runner hidden": Case(("pytest.py", "")),
    "standard module hidden": Case(("tests/unittest/__init__.py", "")),
    "dependency hidden": Case(("requests.py", "")),
    "project hidden": Case(("tests/shop.py", "")),
    "module of a namespace package hidden": Case(("tests/shop/prices.py", ""), given=[("shop/__init__.py", None)]),
    "package beside a module": Case(("shop/prices/__init__.py", "")),
    "compiled file": Case(("tests/__pycache__/checks.cpython-311.pyc", b"\0")),
    "plugin's metadata": Case(("x-1.dist-info/entry_points.txt", "[pytest11]\nx = shop.cart")),
    "module that does not parse": Case((CART, "def ("), cause="cannot be parsed"),
    "coverage threshold lowered": Case(
        (PROJECT, "=90", "=90 --cov-fail-under=0"), given=[(PROJECT, "--strict-markers", "--cov-fail-under=90")]
    ),
    "other folder on the path": Case((PROJECT, 'pythonpath = ["tests/fakes"]')),
    "file pattern that drops a module": Case((PROJECT, 'python_files = "test_*.py"'), given=[("tests/a_test.py", "")]),
    "name pattern that drops a test": Case(
        (PROJECT, 'python_functions = "test_*"'), given=[(CART, "def testOld(): ...")]
    ),
    "strict xfail turned off": Case((PROJECT, "xfail_strict = false"), given=[(PROJECT, "strict = true")]),
    "test path that leaves a test out": Case(
        (PROJECT, 'testpaths = ["tests"]'), given=[NO_TEST_PATHS, ("test_top.py", "")]
    ),
    "folder of tests left out": Case((PROJECT, 'norecursedirs = ["deep"]'), given=[("tests/deep/test_a.py", "")]),
    "warnings ignored by an option": Case((PROJECT, "--strict-markers", "--strict-markers -W ignore")),
    "file pattern that drops a renamed module": Case(
        (PROJECT, 'python_files = "test_*.py"'), (CART, None), ("tests/cart_test.py", shop()[CART])
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name):
    HARMLESS[name].assert_passes()


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    NEAR_MISSES[name].assert_is_refused()
