import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from support.environments import Environment
from support.trees import tree_of

from pytest_sdd.candidate import declarations
from pytest_sdd.candidate.distributions import installed_in
from pytest_sdd.candidate.interpreter import Facts
from pytest_sdd.candidate.projects import changed_declarations
from pytest_sdd.candidate.requirements import require_met
from pytest_sdd.candidate.standalone.facts import facts
from pytest_sdd.candidate.supply import Supply
from pytest_sdd.errors import NotRun

COMMIT = "0123456789" * 4
REPOSITORY = "https://example.com/team/forked.git"


@pytest.fixture(scope="module")
def unmet(tmp_path_factory):
    """Give the cause for which a change is refused, or None."""
    environment = Environment(tmp_path_factory.mktemp("env"))
    environment.install("Some_Lib", "1.4", requires=["absent; extra == 'fast'", "early; extra == 'slow'"])
    environment.install("early", "2.0rc1").install("torch", "2.1+cpu")
    commit = {"vcs": "git", "commit_id": COMMIT, "requested_revision": "v1"}
    environment.install("forked", origin={"url": REPOSITORY, "vcs_info": commit})
    supply = Supply(installed_in((environment.site,)), msgspec.convert(facts(), Facts), {"shop"})

    def check(before, changes, root="", folders=()):
        snapshot, tree = tree_of(before), tree_of(before | changes)
        try:
            require_met(tree, snapshot, changed_declarations(tree, snapshot, root, [root, *folders]), supply)
        except NotRun as error:
            return error.cause
        return None

    return check


FORMS = {
    "pyproject.toml": lambda line: f'[project]\ndependencies = ["{line}"]',
    "setup.cfg": lambda line: f"[options]\ninstall_requires =\n    {line}",
    "setup.py": lambda line: f"NEEDS = [{line!r}]\nsetup(install_requires=NEEDS + [])",
    "requirements.txt": lambda line: f"\ufeff# Pinned\r\n-e .\r\n{line} \\\r\n  --hash=sha256:00  # via x\r\n",
    "requirements/base.txt": lambda line: line.encode("utf-16"),
}


@pytest.mark.parametrize("path", FORMS)
@pytest.mark.parametrize(
    ("line", "had"),
    [
        ("some-lib>=2", "some-lib 1.4"),
        ("some.lib<1.4", "some-lib 1.4"),
        ("SOME_LIB>=1.2", None),
        ("absent", "no absent"),
        ("absent; python_version < '3'", None),
        ("absent; python_version >= '3'", "no absent"),
        ("some-lib[fast]", "no absent"),
        ("some-lib[slow]", None),
        ("early>=1", None),
        ("torch==2.1", None),
        ("shop[all]>=9", None),
        (f"forked @ git+{REPOSITORY}@v1", None),
        (f"forked @ git+{REPOSITORY}@{COMMIT[:9]}", None),
        (f"forked @ git+{REPOSITORY}@v2", "forked 1.0 from another source"),
    ],
)
def test_a_changed_requirement_has_to_be_met(unmet, path, line, had):
    cause = unmet({path: FORMS[path]("some-lib")}, {path: FORMS[path](line)})
    assert cause == (had and f"{path} asks for {line}, and the environment has {had}.")


def test_what_the_snapshot_asked_for_does_not_count(unmet):
    before = {"requirements.txt": "absent>=1,<2\nsome-lib==9\nnot a requirement"}
    assert not unmet(before, {"requirements.txt": "some_lib == 9\nnot a requirement\nAbsent <2, >=1\nearly"})


def test_moving_or_splitting_a_file_changes_nothing(unmet):
    before = {"requirements.txt": "some-lib==9"}
    assert not unmet(before, {"requirements.txt": "-r more/pins.txt", "more/pins.txt": "some-lib==9"})


def test_included_files_count(unmet):
    before = {"requirements.txt": "-r deps/a.txt\n-c limits.txt", "deps/a.txt": "-r ../requirements.txt"}
    assert unmet(before, {"deps/a.txt": "absent"})
    assert unmet(before, {"limits.txt": "some-lib==2"})
    assert not unmet(before, {"limits.txt": "absent==2"})


def test_a_bare_url_counts(unmet):
    assert not unmet({}, {"requirements.txt": f"-e git+{REPOSITORY}@v1#egg=forked\n./local\nlibs/local"})
    assert unmet({}, {"requirements.txt": f"git+{REPOSITORY}@v2"})


@pytest.mark.parametrize("table", ["project.optional-dependencies", "dependency-groups"])
@pytest.mark.parametrize(
    ("group", "before", "after", "refused"),
    [
        ("docs", ["sphinx"], ["sphinx", "absent"], False),
        ("docs", [], ["absent"], False),
        ("docs", ["sphinx"], ["sphinx", "some-lib>=2"], True),
        ("db", ["some-lib"], ["some-lib", "absent"], True),
        ("tests", [], ["absent"], True),
    ],
)
def test_a_missing_library_counts_only_in_a_group_in_use(unmet, table, group, before, after, refused):
    files = [{"pyproject.toml": f"[{table}]\n{group} = {lines}"} for lines in (before, after)]
    assert bool(unmet(*files)) == refused


def test_a_newer_python_counts(unmet):
    assert "python 3." in unmet({}, {"pyproject.toml": "[project]\nrequires-python = '>=4'"})
    assert not unmet({}, {"pyproject.toml": "[project]\nrequires-python = '>=3.9'"})


@pytest.mark.parametrize(
    ("declared", "refused"),
    [
        ("some-lib = '^1.2'", False),
        ("some-lib = '^2.0'", True),
        ("some-lib = '~1.2'", True),
        ("some-lib = '1.4'", False),
        ("some-lib = '1.*'", False),
        ("some-lib = '^0.9 || ^1.0'", False),
        ("some-lib = '^0.9 || ^2.0'", True),
        ("some-lib = {version = '*', extras = ['fast']}", True),
        ("some-lib = [{version = '^2', python = '<3.8'}, {version = '^1', python = '^3.8'}]", False),
        ("absent = {version = '^1', optional = true}", False),
        ("absent = '*'", True),
        ("python = '^3.9'", False),
        (f"forked = {{git = '{REPOSITORY}', tag = 'v2'}}", True),
    ],
)
def test_poetrys_own_table_counts(unmet, declared, refused):
    assert bool(unmet({}, {"pyproject.toml": f"[tool.poetry.dependencies]\n{declared}"})) == refused


@given(st.sampled_from("^~"), st.lists(st.integers(0, 30), min_size=1, max_size=3))
def test_a_poetry_range_holds_its_own_version_and_not_the_next_major(sign, numbers):
    version = ".".join(map(str, numbers))
    [line] = declarations.from_pyproject(f"[tool.poetry.dependencies]\na = '{sign}{version}'")[""]
    assert version in Requirement(line).specifier
    assert str(numbers[0] + 1) not in Requirement(line).specifier


def lock(*packages):
    return "".join(f"[[package]]\nname = '{name}'\nversion = '{version}'\n{rest}\n" for name, version, rest in packages)


@pytest.mark.parametrize("path", ["uv.lock", "poetry.lock"])
def test_a_changed_pin_has_to_be_met(unmet, path):
    before = {path: lock(("some-lib", "1.0", ""), ("early", "1", ""))}
    assert "some-lib==1.5" in unmet(before, {path: lock(("some-lib", "1.5", ""), ("early", "1", ""))})
    assert not unmet(before, {path: lock(("some-lib", "1.4.0", ""), ("early", "1", ""), ("torch", "2.1", ""))})


@pytest.mark.parametrize(
    ("path", "needs", "refused"),
    [
        ("uv.lock", "dependencies = [{name = 'absent'}]", True),
        ("uv.lock", "dependencies = [{name = 'absent', marker = \"sys_platform == 'win32'\"}]", False),
        ("uv.lock", "[package.dev-dependencies]\ndocs = [{name = 'absent'}]", False),
        ("poetry.lock", "[package.dependencies]\nabsent = '*'", True),
        ("poetry.lock", "[package.dependencies]\nabsent = {version = '*', optional = true}", False),
    ],
)
def test_a_new_pin_has_to_be_installed_if_something_here_needs_it(unmet, path, needs, refused):
    assert bool(unmet({}, {path: lock(("some-lib", "1.4", needs), ("absent", "1", ""))})) == refused


def test_a_pin_for_another_python_does_not_count(unmet):
    old, new = (f"resolution-markers = [\"python_full_version {sign} '3.9'\"]" for sign in ("<", ">="))
    assert not unmet({}, {"uv.lock": lock(("some-lib", "1.0", old), ("some-lib", "1.4", new))})
    assert unmet({}, {"uv.lock": lock(("some-lib", "1.4", old), ("some-lib", "2.0", new))})


def test_a_pinned_commit_counts(unmet):
    assert not unmet({}, {"uv.lock": lock(("forked", "1.0", f"source = {{git = '{REPOSITORY}#{COMMIT}'}}"))})
    assert unmet({}, {"uv.lock": lock(("forked", "1.0", f"source = {{git = '{REPOSITORY}#{'f' * 40}'}}"))})


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("services/a/requirements.txt", True),
        ("services/a/tests/requirements.txt", True),
        ("requirements.txt", True),
        ("shared/requirements.txt", True),
        ("services/b/requirements.txt", False),
        ("services/a/docs/requirements.txt", False),
        ("services/a/tests/data/requirements.txt", False),
    ],
)
def test_only_the_files_of_this_project_and_what_it_imports_count(unmet, path, refused):
    assert bool(unmet({}, {path: "some-lib==2"}, "services/a", ["shared"])) == refused


@pytest.mark.parametrize("changes", [{"uv.lock": "<<<<<<< HEAD"}, {"requirements.txt": "some-lib=2"}])
def test_a_file_that_cannot_be_read_is_named(unmet, changes):
    assert f"{next(iter(changes))} cannot be read" in unmet({}, changes)


@given(st.text("ab-er c=<>[];@:/.#\\\n'1", max_size=40))
def test_any_requirements_file_is_met_or_refused(unmet, text):
    assert unmet({"requirements.txt": text}, {"requirements.txt": text + "\n\n# A comment"}) is None
    cause = unmet({}, {"requirements.txt": text})
    assert cause is None or "requirements.txt" in cause
