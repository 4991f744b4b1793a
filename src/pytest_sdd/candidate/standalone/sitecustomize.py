"""Makes the project's names resolve in the candidate's copy, however the project is installed.

A workspace puts this file first on PYTHONPATH, beside an `imports.txt` from the judge. It steers the finders of
single folders, because pytest's assertion rewriting asks those directly and skips `sys.meta_path`. It may run on an
older Python than the judge's, and it starts with every Python process, so it imports little.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_HERE = os.path.dirname(__file__)
_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)

with open(os.path.join(_HERE, "imports.txt"), encoding="ascii") as _file:
    _plan: dict[str, Any] = eval(_file.read())  # The judge's own literal. Importing json would cost more than all else.

_attached = {
    name.partition(".")[0]: folder
    for folder in os.environ.get("SDD_PYTHONPATH", "").split(os.pathsep)[1:]
    if os.path.isdir(folder)
    for name in os.listdir(folder)
    if name.endswith(".py") or os.path.exists(os.path.join(folder, name, "__init__.py"))
}


def _spec_at(name: str, location: str) -> machinery.ModuleSpec | None:
    """Find a module at a path without a suffix."""
    folder, stem = os.path.split(location)
    if stem == name.rpartition(".")[2]:
        return machinery.FileFinder(folder, *_LOADERS).find_spec(name)
    from importlib.util import spec_from_file_location

    source = os.path.join(location, "__init__.py")
    return spec_from_file_location(name, source) if os.path.exists(source) else None


class FolderFinder(machinery.FileFinder):
    """Gives the candidate's module in place of an installed one, and the judge's in place of any other."""

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        if fullname in _attached:
            return _spec_at(fullname, os.path.join(_attached[fullname], fullname))
        if fullname in _plan["owned"] and (self.path + os.sep).startswith(_plan["sites"]):
            return _spec_at(fullname, _plan["owned"][fullname])
        return super().find_spec(fullname, target)


class LastFinder:
    """Finds what is not installed at all, and keeps a deleted module from being found by an editable install."""

    def find_spec(self, fullname: str, *_: object) -> machinery.ModuleSpec | None:
        if fullname in _plan["owned"]:
            if spec := _spec_at(fullname, _plan["owned"][fullname]):
                return spec
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
        *parents, name = fullname.split(".")
        if name == "usercustomize" or getattr(sys.modules.get(".".join(parents)), "__file__", None):
            return None
        return machinery.PathFinder.find_spec(fullname, [os.path.join(root, *parents) for root in _plan["roots"]])


def steer() -> None:
    moved = (_plan["moved"].get(entry, entry) for entry in sys.path)
    sys.path[:] = [entry for entry in moved if entry is not None]
    sys.path_hooks.insert(0, FolderFinder.path_hook(*_LOADERS))
    sys.path_importer_cache.clear()
    sys.meta_path[:] = [finder for finder in sys.meta_path if getattr(finder, "__module__", "") not in _plan["hooks"]]
    sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder) + 1, LastFinder())


def stand_in(name: str, run_as: str) -> None:
    """Do the work of an installed module that the sandbox has covered, in a Python that ignored PYTHONPATH."""
    steer()
    if run_as == "__main__":
        import runpy

        runpy.run_module(name, run_name=run_as, alter_sys=True)
    else:
        del sys.modules[name]
        __import__(name)


def _forget_early_imports() -> None:
    """A `.pth` file may have imported the installed project already."""
    packages = tuple(name + "." for name in _plan["owned"])
    for name in [name for name in sys.modules if (name + ".").startswith(packages)]:
        del sys.modules[name]


def _run_displaced_customization() -> None:
    folders = [folder for folder in sys.path if (folder + os.sep).startswith(_plan["libraries"])]
    spec = machinery.PathFinder.find_spec("sitecustomize", folders)
    if spec and spec.origin:
        with open(spec.origin, "rb") as source:
            exec(compile(source.read(), spec.origin, "exec"), {"__name__": spec.name, "__file__": spec.origin})


def _report_uncompiled() -> None:
    """The environment is read-only here, so ask the judge to compile what had no bytecode."""
    try:
        specs = (vars(module).get("__spec__") for module in list(sys.modules.values()) if type(module) is type(sys))
        wanted = [
            spec.origin
            for spec in specs
            if spec and str(spec.cached).startswith(_plan["libraries"]) and not os.path.exists(spec.cached)
        ]
        if wanted:
            with open(_plan["uncompiled"], "ab") as report:
                report.write(os.fsencode("\n".join(wanted) + "\n"))
    except Exception:  # Tests patch anything, and this only saves time.
        return


if __name__ == "sitecustomize":
    # The wrappers that brought us back after a `PYTHONPATH=...` have done their job.
    if "PATH" in os.environ:
        os.environ["PATH"] = os.environ["PATH"].replace(_plan["wrappers"] + os.pathsep, "")
    _forget_early_imports()
    steer()
    atexit.register(_report_uncompiled)
    _run_displaced_customization()
