"""What runs is the candidate, however the project is installed."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pluggy
import pytest
from support.environments import Environment
from support.launchers import require
from support.projects import Project
from support.trees import tree_of

from pytest_sdd.candidate.launch import Attachment
from pytest_sdd.errors import NotRun

PYPROJECT = {"pyproject.toml": "[project]\nname = 'Shop'\n"}
OLD, NEW = "WHO = 'old'", "WHO = 'new'"
SHOW = """
import importlib, sys
for name in sys.argv[1:]:
    try:
        print(importlib.import_module(name).WHO, end=" ")
    except ModuleNotFoundError:
        print("absent", end=" ")
"""


def who(workspace, *names, flags=(), attachment=None):
    return workspace.run(["python", *flags, "-P", "-c", SHOW, *names], attachment or Attachment()).output.strip()


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "env")


@pytest.mark.parametrize("folder", ["src/", ""], ids=["src", "flat"])
@pytest.mark.parametrize("install", ["normal", "path", "hook", "other clone", "none"])
def test_the_candidate_is_imported(workspace_for, checkout, environment, isolation, install, folder):
    modules = dict.fromkeys(["shop/__init__.py", "shop/gone.py", "legacy/__init__.py"], OLD)
    files = PYPROJECT | {folder + path: text for path, text in modules.items()}
    source = checkout.with_name("clone") if install == "other clone" else checkout
    Project(source).write(files)
    if install == "normal":
        environment.install("shop", files=modules)
    elif install == "hook":
        environment.install_editable("shop", source, mapping={n: source / folder / n for n in ("shop", "legacy")})
    elif install != "none":
        environment.install_editable("shop", source, path=source / folder)
    changes = {"shop/__init__.py": NEW, "added.py": NEW, "shop/gone.py": None, "legacy/__init__.py": None}
    changes = {folder + path: text for path, text in changes.items()}
    workspace = workspace_for(files, changes, python=environment.python, isolation=isolation)
    assert who(workspace, "shop", "added", "shop.gone", "legacy") == "new new absent absent"
    if isolation != "none":
        isolated = who(workspace, "shop", flags=["-I"])
        assert "old" not in isolated.split()
        assert isolated == "new" or isolation == "landlock" or install in ("none", "other clone")


def test_a_renamed_project_is_still_its_own(workspace_for, environment):
    environment.install("shop", files={"shop.py": OLD})
    changes = {"pyproject.toml": "[project]\nname = 'other'", "shop.py": None, "src/shop.py": NEW}
    assert who(workspace_for(PYPROJECT | {"shop.py": OLD}, changes, python=environment.python), "shop") == "new"


def test_a_covered_module_still_runs_as_a_script(workspace_for, environment):
    environment.install("shop", files={"shop.py": OLD})
    files = PYPROJECT | {"src/shop.py": "print(__name__)"}
    workspace = workspace_for(files, python=environment.python, isolation=require("namespaces"))
    assert workspace.run("python -I -m shop").output == "__main__\n"


def test_a_namespace_package_is_shared(workspace_for, environment, isolation):
    environment.install("shop", files={"acme/shop/__init__.py": OLD}).install("other", files={"acme/other.py": OLD})
    changes = {"src/acme/shop/__init__.py": NEW, "src/acme/added.py": NEW}
    files = PYPROJECT | {"src/acme/shop/__init__.py": OLD}
    workspace = workspace_for(files, changes, python=environment.python, isolation=isolation)
    assert who(workspace, "acme.shop", "acme.added", "acme.other") == "new new old"


def test_a_library_is_not_displaced_by_a_folder_or_file_of_its_name(workspace_for, environment):
    environment.install("alembic", files={"alembic/__init__.py": OLD}).install("yaml", files={"yaml.py": OLD})
    files = PYPROJECT | {"alembic/__init__.py": NEW, "alembic/env.py": ""}
    assert who(workspace_for(files, {"src/yaml.py": NEW}, python=environment.python), "alembic", "yaml") == "old old"


def test_a_project_without_a_name_is_known_by_its_files(workspace_for, environment):
    modules = {"shop/__init__.py": OLD, "shop/cart.py": OLD}
    environment.install("anything", files=modules)
    assert who(workspace_for(modules, {"shop/cart.py": NEW}, python=environment.python), "shop.cart") == "new"


@pytest.mark.parametrize("install", ["normal", "editable", "none"])
def test_siblings_come_from_the_candidate(workspace_for, checkout, environment, isolation, install):
    files = {
        "services/a/pyproject.toml": "[project]\nname = 'a'\ndependencies = ['common']",
        "libs/shared/pyproject.toml": "[project]\nname = 'common'",
        "libs/shared/src/common/__init__.py": OLD,
    }
    Project(checkout).write(files)
    if install == "normal":
        environment.install("common", files={"common/__init__.py": OLD})
    elif install == "editable":
        environment.install_editable("common", checkout / "libs/shared", path=checkout / "libs/shared/src")
    changes = {"libs/shared/src/common/__init__.py": NEW}
    workspace = workspace_for(files, changes, root="services/a", python=environment.python, isolation=isolation)
    assert who(workspace, "common") == "new"


@pytest.mark.parametrize("linked", [False, True], ids=["main work tree", "linked work tree"])
def test_the_environment_may_live_in_the_checkout(workspace_for, checkout, isolation, linked):
    files = PYPROJECT | {"src/shop.py": OLD}
    Project(checkout).write(files | {".env": "hush"})
    environment = Environment(checkout / ".venv").install_editable("shop", checkout, path=checkout / "src")
    checkouts = (checkout / ".worktrees/x", checkout) if linked else (checkout,)
    changes = {"src/shop.py": NEW, ".venv": "in the way"}
    workspace = workspace_for(files, changes, checkouts=checkouts, python=environment.python, isolation=isolation)
    assert who(workspace, "shop") == "new"
    assert linked or workspace.run(".venv/bin/python -c 'import shop; print(shop.WHO)'").output == "new\n"
    assert isolation == "none" or workspace.run(f"cat {checkout}/.env").returncode


def test_an_environment_that_would_cover_the_candidate_is_refused(workspace_for, checkout):
    with pytest.raises(NotRun, match="folder of its own"):
        workspace_for({"lib/shop.py": NEW}, python=Environment(checkout).python)


def test_another_projects_editable_install_is_readable(workspace_for, environment, tmp_path, sandbox):
    Project(tmp_path / "library").write({"src/library.py": OLD, ".env": "hush"})
    environment.install_editable("library", tmp_path / "library", path=tmp_path / "library/src")
    workspace = workspace_for(python=environment.python, isolation=sandbox)
    assert who(workspace, "library") == "old"
    assert workspace.run(f"cat {tmp_path}/library/.env").returncode


def test_an_editable_library_that_git_ignores_is_part_of_the_environment(
    launcher_for, checkout, environment, isolation
):
    Project(checkout).write({"vendor/library.py": OLD})
    environment.install_editable("library", checkout / "vendor", path=checkout / "vendor")
    launcher = launcher_for(python=environment.python, isolation=isolation)
    with launcher.workspace(tree_of({})) as workspace:
        assert who(workspace, "library") == "old"
    before = launcher.environment_key
    os.utime(checkout / "vendor/library.py", (1, 1))
    assert launcher_for(python=environment.python, isolation=isolation).environment_key != before


def test_in_place_imports_the_working_tree(launcher_for, checkout, isolation):
    Project(checkout).write(files := PYPROJECT | {"src/shop.py": NEW})
    environment = Environment(checkout / ".venv").install("shop", files={"shop.py": OLD})
    with launcher_for(files, python=environment.python, isolation=isolation).in_place(tree_of(files)) as workspace:
        assert who(workspace, "shop") == "new"


def test_a_new_project_is_its_own_unless_an_index_supplied_its_namesake(workspace_for, environment, tmp_path):
    changes = PYPROJECT | {"src/shop.py": NEW}
    environment.install("shop", files={"shop.py": OLD})
    assert who(workspace_for({}, changes, python=environment.python), "shop") == "old"
    environment.install("shop", files={"shop.py": OLD}, origin={"url": (tmp_path / "build").as_uri(), "dir_info": {}})
    assert who(workspace_for({}, changes, python=environment.python), "shop") == "new"


def test_an_installed_script_that_the_candidate_changed_is_not_run(workspace_for, environment):
    def declaring(*lines):
        return {"pyproject.toml": "\n".join([PYPROJECT["pyproject.toml"], "[project.scripts]", *lines])}

    installed = {"shop.py": "", "../../../bin/tool": "#!python\nold"}
    environment.install("shop", files=installed, entry_points="[console_scripts]\nshop = shop:main\n")
    files = declaring("shop = 'shop:main'") | {"shop.py": "", "scripts/tool": "#!/usr/bin/env python\nold"}
    workspace_for(files, declaring('"shop"="shop:main"', "more = 'shop:more'"), python=environment.python)
    with pytest.raises(NotRun, match="entry point shop"):
        workspace_for(files, declaring("shop = 'shop:other'"), python=environment.python)
    with pytest.raises(NotRun, match="script scripts/tool"):
        workspace_for(files, {"scripts/tool": "#!python\nnew"}, python=environment.python)


@pytest.mark.parametrize("install", ["normal", "develop"])
def test_installed_metadata_stays_readable(workspace_for, checkout, environment, sandbox, install):
    if install == "normal":
        environment.install("shop", "3.1", {"shop.py": OLD})
    else:
        Project(checkout).write({"src/shop.py": OLD, "src/shop.egg-info/PKG-INFO": "Name: shop\nVersion: 3.1\n"})
        Project(environment.site).write(
            {"shop.egg-link": f"{checkout}/src\n../", "easy-install.pth": f"{checkout}/src"}
        )
    workspace = workspace_for(PYPROJECT | {"src/shop.py": NEW}, python=environment.python, isolation=sandbox)
    code = "import importlib.metadata as m, shop; print(m.version('shop'), shop.WHO)"
    assert workspace.run(["python", "-c", code]).output == "3.1 new\n"


def test_pytest_itself_can_run_on_the_candidate(workspace_for, isolation):
    files = {f"src/pluggy/{path.name}": path.read_text() for path in Path(pluggy.__file__).parent.glob("*.py")}
    files |= {"pyproject.toml": "[project]\nname = 'pluggy'", "test_it.py": "import pluggy\ndef test(): pluggy.WHO"}
    workspace = workspace_for(
        files, {"src/pluggy/__init__.py": files["src/pluggy/__init__.py"] + NEW}, isolation=isolation
    )
    done = workspace.run("pytest -q", Attachment(env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}))
    assert "1 passed" in done.stdout, done.output


def test_a_project_that_is_a_pytest_plugin_is_loaded_from_the_copy(workspace_for, tmp_path):
    environment = Environment(tmp_path / "env", with_pytest=True)
    environment.install("shop", files={"shop.py": "print('old')"})
    files = PYPROJECT | {"src/shop.py": "print('new')"}
    workspace = workspace_for(files, python=environment.python, isolation="none")
    assert workspace.run("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -sq -p shop").stdout.startswith("new\n")


def test_attached_modules_cannot_be_displaced(workspace_for, tmp_path, isolation):
    Project(tmp_path / "given").write({"probe.py": "WHO = 'judge'"})
    attachment = Attachment(import_folders=(tmp_path / "given",))
    workspace = workspace_for({"probe.py": NEW, "sitecustomize.py": "print('ran')"}, isolation=isolation)
    show = "python -c 'import probe; print(probe.WHO)'"
    assert workspace.run(f"{show}; PYTHONPATH=. {show}", attachment).output == "judge\njudge\n"


def test_the_environments_own_sitecustomize_still_runs(workspace_for, tmp_path):
    environment = Environment(tmp_path / "env").install("tuning", files={"sitecustomize.py": "print('tuned')"})
    plain = subprocess.check_output([environment.python, "-c", ""], text=True)  # Debian's own comes first.
    assert workspace_for(python=environment.python).run("python -c ''").output == plain


def test_python_and_pytest_are_the_chosen_environments(workspace_for, environment):
    workspace = workspace_for(python=environment.python)
    code = "import os, sys; print(sys.executable, os.get_exec_path()[0])"
    assert workspace.run(["python", "-c", code]).stdout.split() == [
        str(environment.python),
        str(environment.path / "bin"),
    ]
    assert workspace.run("pytest").returncode == 127


def test_an_installed_library_has_no_say_in_the_probe(launcher_for, environment):
    environment.install("library", files={"library.pth": "import platform; platform.python_version = lambda: '9.9'"})
    assert launcher_for(python=environment.python).describe()["python"].endswith(platform.python_version())


def test_an_import_path_does_not_open_a_private_folder(workspace_for, environment, tmp_path, sandbox):
    Project(tmp_path / "verifiers").write({"inner/sealed.py": OLD})
    environment.install("library", files={"library.pth": str(tmp_path / "verifiers/inner")})
    workspace = workspace_for(python=environment.python, private=(tmp_path / "verifiers",), isolation=sandbox)
    assert who(workspace, "sealed") == "absent"


def test_installing_changes_the_environment_key(launcher_for, environment):
    before = launcher_for(python=environment.python).environment_key
    assert launcher_for(python=environment.python).environment_key == before
    environment.install("library")
    assert launcher_for(python=environment.python).environment_key != before


@pytest.mark.parametrize("install", ["normal", "editable"])
def test_a_compiled_module_has_to_be_built(workspace_for, checkout, environment, install):
    files = PYPROJECT | {"src/shop/__init__.py": "", "src/shop/_fast.c": ""}
    if install == "normal":
        environment.install("shop", files={"shop/__init__.py": "", "shop/_fast.abi3.so": ""})
    else:
        Project(checkout).write(files | {"src/shop/_fast.abi3.so": ""})
        environment.install_editable("shop", checkout, path=checkout / "src")
    with pytest.raises(NotRun, match=r"shop\._fast .*suite\.prepare"):
        workspace_for(files, python=environment.python)
    assert (
        who(workspace_for(files, python=environment.python, prepare=f'echo "{NEW}" > src/shop/_fast.py'), "shop._fast")
        == "new"
    )


def test_a_module_that_cannot_be_traced_to_the_tree_is_named(workspace_for, environment):
    environment.install("shop", files={"shop/__init__.py": OLD})
    with pytest.raises(NotRun, match="module shop "):
        workspace_for(PYPROJECT | {"lib/__init__.py": NEW}, python=environment.python)


VERSIONED = {"pyproject.toml": "[tool.setuptools_scm]\nversion_file = 'shop/_version.py'", "shop/__init__.py": ""}


@pytest.mark.parametrize(("content", "seen"), [("WHO: str = '1.2'", "1.2"), ("import os\nWHO = '1.2'", "absent")])
def test_a_generated_version_file_is_carried_over_if_it_only_holds_values(workspace_for, checkout, content, seen):
    Project(checkout).write({"shop/_version.py": content})
    assert who(workspace_for(VERSIONED), "shop._version") == seen


def test_a_candidate_cannot_name_a_file_to_carry_over(workspace_for, checkout):
    Project(checkout).write({"shop/_version.py": "WHO = 'hush'"})
    assert who(workspace_for({}, VERSIONED), "shop._version") == "absent"


LARGE = "".join(f"a{number} = {number}\n" for number in range(6000))


def test_a_copy_is_seeded_with_bytecode_that_follows_its_source(workspace_for):
    files = {"shop.py": LARGE + OLD, "broken.py": "def", "warns.py": "WHO = 1 is 1"}
    for _ in ("compiled", "cached"):
        workspace = workspace_for(files)
        assert os.listdir(workspace.top / "__pycache__") == [f"shop.{sys.implementation.cache_tag}.pyc"]
    assert "code object from" in workspace.run("python -v -c 'import shop' 2>&1 | grep '__pycache__/shop'").stdout
    workspace.run("cp -p shop.py before; sed -i s/old/new/ shop.py; touch -r before shop.py")
    assert who(workspace, "shop") == "new"


def test_libraries_are_compiled_once(workspace_for, environment, sandbox, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    environment.install("library", files={"used.py": OLD, "unused.py": OLD})
    with workspace_for(python=environment.python, isolation=sandbox) as workspace:
        assert who(workspace, "used") == "old"
    assert os.listdir(environment.site / "__pycache__") == [f"used.{sys.implementation.cache_tag}.pyc"]
