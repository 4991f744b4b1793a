"""Writes what `standalone/sitecustomize.py` needs in order to steer a workspace's imports."""

import os
import shutil
from pathlib import Path

from pytest_sdd.candidate.interpreter import Interpreter
from pytest_sdd.candidate.ownership import Ownership
from pytest_sdd.candidate.process import STANDALONE

_STAND_IN = """\
_steering = {{"__name__": "sdd_steering", "__file__": {script!a}}}
with open({script!a}, "rb") as _source:
    exec(_source.read(), _steering)
_steering["stand_in"]({name!a}, __name__)
"""


def write_steering(
    folder: Path, ownership: Ownership, interpreter: Interpreter, *, top: Path, wrappers: Path, uncompiled: Path
) -> None:
    """Fill the folder that leads PYTHONPATH. `top` is where the processes see the copy."""
    folder.mkdir()
    shutil.copy(STANDALONE / "sitecustomize.py", folder)
    plan = {
        "owned": {name: str(top / location) for name, location in ownership.owned.items()},
        "roots": [str(top / root) for root in ownership.roots],
        "moved": {str(old): None if new is None else str(top / new) for old, new in ownership.moved.items()},
        "hooks": [hook for distribution in ownership.distributions for hook in distribution.hooks],
        "sites": tuple(f"{site}{os.sep}" for site in interpreter.site_folders),
        "libraries": tuple(f"{library}{os.sep}" for library in interpreter.libraries),
        "wrappers": str(wrappers),
        "uncompiled": str(uncompiled),
    }
    (folder / "imports.txt").write_text(ascii(plan), "ascii")
    for distribution in ownership.distributions:
        if distribution.linked:  # Its metadata lies in the checkout, which is out of sight.
            shutil.copytree(distribution.metadata, folder / distribution.metadata.name, symlinks=True)


def write_stand_ins(folder: Path, ownership: Ownership, steering: Path) -> dict[Path, Path]:
    """Give covers for the project's installed modules, which serve even a Python that ignores PYTHONPATH."""
    folder.mkdir()
    covers = {}
    for name, installed in ownership.installed.items():
        if installed.is_symlink() or not (installed.is_dir() or installed.is_file()):
            continue
        cover = covers[installed] = folder / name
        if installed.is_dir():
            cover.mkdir()
            cover /= "__init__.py"
        cover.write_text(_STAND_IN.format(script=str(steering / "sitecustomize.py"), name=name), "ascii")
    return covers
