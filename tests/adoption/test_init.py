import json
import shutil

import pytest
import yaml
from support.adopting import ADOPTED, SHOP, TEST, WEAKENED
from support.projects import Project

from pytest_sdd.adoption.diagnosis import install_advice
from pytest_sdd.cli import main
from pytest_sdd.contract.loader import load_contract

DJANGO = {"manage.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'web.settings')", "shop/test_a.py": TEST}


@pytest.fixture
def start(tmp_path, monkeypatch):
    def create(files):
        project = Project.create(tmp_path / "project", files)
        monkeypatch.chdir(project.path)
        return project

    return create


def written(project, name="task.yaml"):
    return load_contract((project.path / name).read_bytes(), name)


def test_from_init_to_a_blocked_change(start):
    project = start(SHOP)
    project.git("switch", "-c", "adopt")
    assert main(["init", "--verifier"]) == 0
    project.commit()
    assert project.gate("--sdd-trusted=HEAD").verdict == "PASS"
    project.git("branch", "-f", "main")
    project.write(WEAKENED)
    assert main(["check", "task.yaml"]) == 1


@pytest.mark.parametrize(
    ("extra", "options"),
    [
        ({}, []),
        ({}, ["--verifier", "--database"]),
        ({"db/schema.sql": "CREATE TABLE invoices (id int PRIMARY KEY);"}, ["--database", "invoices", "--ci"]),
        (DJANGO, ["--database", "invoices", "audit.No", "--ci", "gitlab"]),
    ],
)
def test_the_contract_lints_clean(start, extra, options, capsys):
    start(SHOP | extra)
    assert main(["init", *options]) == 0
    assert main(["lint", "task.yaml"]) == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pytest.ini": "[pytest]\ntestpaths = checks\n", "checks/test_a.py": TEST}, "pytest"),
        ({"tests/test_a.py": TEST, "examples/test_b.py": TEST, "benchmarks/test_c.py": TEST}, "pytest tests"),
        ({"pkg/tests/test_a.py": TEST, "my tests/a_test.py": TEST}, "pytest 'my tests' pkg"),
        ({"tox.ini": "[pytest]\npython_files = check_*.py\n", "qa/check_a.py": TEST}, "pytest qa"),
        ({"test_a.py": TEST, "a.py": ""}, "pytest"),
        ({"tests.py": TEST, "app/tests.py": "# none yet\n"}, "pytest tests.py"),
        (DJANGO, "pytest --ds=web.settings"),
        ({f"src/{path}": text for path, text in DJANGO.items()}, "pytest --ds=web.settings"),
        (DJANGO | {"blog/tests.py": TEST}, "pytest --ds=web.settings -o 'python_files=test*.py *_test.py'"),
        (DJANGO | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = web.testing\n"}, "pytest"),
        (DJANGO | {"conftest.py": "django.setup()"}, "pytest"),
        (DJANGO | {"manage.py": "import flask"}, "pytest shop"),
    ],
)
def test_it_finds_the_tests(start, files, command):
    project = start(files)
    assert main(["init"]) == 0
    assert written(project).acceptance[0].command == command


@pytest.mark.parametrize(
    ("files", "prepare"),
    [
        ({"setup.py": "setup(ext_modules=[Extension('shop._fast', ['fast.c'])])"}, "python setup.py build_ext"),
        ({"pyproject.toml": "[[tool.setuptools.ext-modules]]\nname = 'fast'"}, "setuptools.setup()' build_ext"),
    ],
)
def test_extension_modules_are_built_in_each_copy(start, files, prepare, capsys):
    project = start(SHOP | files)
    assert main(["init", "--verifier"]) == 0
    assert prepare in written(project).suite.prepare
    assert "needs setuptools" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "migrate"),
    [
        ({"alembic.ini": ""}, "alembic upgrade head"),
        ({"migrations/alembic.ini": "", "migrations/env.py": "import flask"}, "flask db upgrade"),
        ({"src/manage.py": DJANGO["manage.py"]}, "python src/manage.py migrate"),
    ],
)
def test_it_finds_the_migrations(start, files, migrate):
    project = start(SHOP | files)
    assert main(["init", "--database", "no"]) == 0
    database = written(project).database
    assert (database.migrate, list(database.protected)) == (migrate, ["no"])


@pytest.mark.parametrize(
    ("files", "gate"),
    [
        ({"pytest.ini": "[pytest]\nfilterwarnings = ignore::shop.Stale\n"}, "sdd verify task.yaml --trusted"),
        ({"pytest.ini": "[pytest]\naddopts = -p shop.fixtures\n"}, "sdd verify task.yaml --trusted"),
        ({"setup.cfg": "[options.entry_points]\npytest11 = shop = shop\n"}, "sdd verify task.yaml --trusted"),
        ({"pytest.ini": "[pytest]\nfilterwarnings = error:::shop.tax\n"}, "pytest --sdd-contract=task.yaml"),
    ],
)
def test_a_project_that_pytest_imports_is_sent_to_sdd_verify(start, files, gate, capsys):
    start(SHOP | files)
    assert main(["init"]) == 0
    assert f"2. {gate}" in capsys.readouterr().out


def test_it_finds_the_remotes_default_branch_and_the_project(start, monkeypatch, capsys):
    project = start({f"services/é: #1/{path}": text for path, text in SHOP.items()})
    project.git("remote", "add", "origin", ".")
    project.git("update-ref", "refs/remotes/origin/release/next", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/next")
    monkeypatch.chdir("services/é: #1/src")
    assert main(["init", "--ci", "--source", "git+https://me:secret@example.com/team/sdd.git@v1"]) == 0
    assert written(project, "services/é: #1/task.yaml").specification.snapshot == "git:release/next"
    step = yaml.safe_load((project.path / ".github/workflows/sdd.yml").read_bytes())["jobs"]["sdd"]["steps"][-1]
    assert step == {"uses": "team/sdd@v1", "with": {"contract": "services/é: #1/task.yaml"}}
    said = capsys.readouterr().out
    assert "pushed to release/next" in said and "allow pull_request_target" in said


def test_it_works_before_the_first_commit(start, capsys):
    project = start({})
    project.git("switch", "--orphan", "trunk")
    project.git("branch", "-D", "main")
    assert main(["init"]) == 0
    assert written(project).specification.snapshot == "git:trunk"
    said = capsys.readouterr().out
    assert "No tests were found" in said and "--sdd-trusted=trunk" in said


def test_it_never_overwrites(start):
    project = start(SHOP | {"task.yaml": "database: {}"})
    assert main(["init"]) == main(["init", "--verifier", "--ci"]) == 4
    assert project.git("status", "--porcelain") == ""
    assert main(["init", "--ci", "gitlab", "--source", "https://me:secret@example.com/sdd@v1"]) == 0
    assert project.git("status", "--porcelain") == "?? .gitlab/"
    pipeline = (project.path / ".gitlab/sdd.yml").read_text()
    assert "'git+https://example.com/sdd@v1'" in pipeline and "bubblewrap postgresql" in pipeline


def test_doctor_tells_a_lack_from_a_note(start, capsys):
    start(ADOPTED)
    assert main(["doctor", "--json", "--trusted=gone"]) == 1
    found = {each["subject"]: each for each in json.loads(capsys.readouterr().out)["diagnoses"]}
    assert [name for name, each in found.items() if each["needed"] and not each["works"]] == ["trusted ref"]
    assert "git fetch origin" in found["trusted ref"]["remedy"]
    assert "DOCKER_HOST" in found["PostgreSQL: container"]["remedy"]
    assert main(["doctor"]) == 0
    assert "main at " in capsys.readouterr().out


def test_a_remedy_names_this_systems_installer(tmp_path, monkeypatch):
    (tmp_path / "dnf").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install_advice("postgresql").endswith("dnf install postgresql-server")
