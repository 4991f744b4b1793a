import contextlib

import pytest
from support.launchers import ISOLATIONS, SANDBOXES, require
from support.trees import tree_of

from pytest_sdd.candidate.launcher import Launcher
from pytest_sdd.scratch import Scratch


@pytest.fixture(params=ISOLATIONS)
def isolation(request):
    return require(request.param)


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    return require(request.param)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout").mkdir()
    return tmp_path / "checkout"


@pytest.fixture
def launcher_for(checkout):
    """Make a launcher for a snapshot with these files."""
    with Scratch() as scratch:

        def make(files=None, **options):
            defaults = {"scratch": scratch, "checkouts": (checkout,), "root": "", "snapshot": tree_of(files or {})}
            return Launcher(**defaults | options)

        yield make


@pytest.fixture
def workspace_for(launcher_for):
    """Make a workspace of a snapshot with these files, and then these changes. None deletes."""
    with contextlib.ExitStack() as stack:

        def make(files=None, changes=None, **options):
            changed = {path: text for path, text in ((files or {}) | (changes or {})).items() if text is not None}
            return stack.enter_context(launcher_for(files, **options).workspace(tree_of(changed)))

        yield make
