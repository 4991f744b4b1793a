import subprocess

import pytest

from pytest_sdd.adoption.ci.building import build_environment
from pytest_sdd.adoption.ci.installers import install_script
from pytest_sdd.candidate.tree import FILE, Entry, Tree
from pytest_sdd.errors import CandidateFailed, UsageError

SITE = 'site=$(echo "$VIRTUAL_ENV"/lib/*/site-packages)\n'
PYPROJECT = '[project]\nname = "a"\noptional-dependencies = {docs = [], test = []}\n[dependency-groups]\ndev = []\n'


def tree_of(files):
    return Tree({path: Entry(FILE, path) for path in files}, lambda path: files[path].encode())


def test_a_build_has_its_copy_and_nothing_of_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("SDD_TOKEN", "secret")
    (tmp_path / "private").write_text("private")
    script = f"""{SITE}set -e
        test -z "$SDD_TOKEN"; test ! -e acceptance/a.py; test -d .git
        if cat {tmp_path}/private; then exit 1; fi
        echo changed >{tmp_path}/private || true
        cp library.py "$site"
    """
    tree = tree_of({"library.py": "print('installed')", "acceptance/a.py": ""})
    python = build_environment(tree, "", ("acceptance",), script, tmp_path / "build")
    assert subprocess.check_output([python, "-I", "-c", "import library"]) == b"installed\n"
    assert (tmp_path / "private").read_text() == "private"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exit 3", "status 3"),
        ('ln -s {outside} "$site/a"', "the link"),
        ('echo {outside} >"$site/a.pth"', "imports from"),
        ('ln -s {outside} a; echo "$PWD/a" >"$site/a.pth"', "imports from"),
        ('echo "home = {outside}" >"$VIRTUAL_ENV/pyvenv.cfg"', "was replaced"),
        ('echo "home = {outside}" >"$VIRTUAL_ENV/bin/pyvenv.cfg"', "another pyvenv.cfg"),
    ],
)
def test_an_environment_that_points_outside_is_refused(tmp_path, script, cause):
    with pytest.raises(CandidateFailed, match=cause):
        build_environment(tree_of({}), "", (), SITE + script.format(outside=tmp_path), tmp_path / "build")


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"uv.lock": "", "a/pyproject.toml": PYPROJECT}, "sync --active --locked --extra=test --group=dev"),
        ({"uv.lock": "", "a/poetry.lock": ""}, 'poetry" install --no-interaction --all-extras --all-groups'),
        ({"a/pyproject.toml": PYPROJECT}, "install pytest --group=dev '--editable=.[test]'"),
        ({"a/requirements.txt": "", "a/requirements/docs.txt": ""}, "install pytest --requirements=requirements.txt"),
    ],
)
def test_the_nearest_lock_file_decides(files, ending):
    assert install_script(tree_of(files), "a", None).endswith(ending)


def test_a_lock_file_is_never_passed_over():
    with pytest.raises(UsageError, match=r"pdm\.lock"):
        install_script(tree_of({"pdm.lock": ""}), "", None)
