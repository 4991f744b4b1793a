"""Loading verifiers into the judge: from their folders, and from installed plugins."""

import importlib.metadata
import posixpath
import re
import sys
import traceback
import types
from collections.abc import Sequence

import pytest

from pytest_sdd.contract.model import SEALED_TESTS_VERIFIER, Check, Contract
from pytest_sdd.contract.patterns import is_within
from pytest_sdd.errors import NotRun
from pytest_sdd.judge.verifier_files import VerifierFolder
from pytest_sdd.scratch import Scratch

_NEEDS_US = re.compile(r"pytest[-_.]sdd(?![\w.-])(?!.*\bextra\b)", re.IGNORECASE)


class VerifierModules:
    """A module that does not load stops only the checks that need it."""

    def __init__(self, manager: pytest.PytestPluginManager, contract: Contract, scratch: Scratch) -> None:
        self._manager, self._contract, self._scratch = manager, contract, scratch
        self._wanted = {check.fixture_name for check in contract.acceptance if check.verifier}
        self._faults: dict[str, str] = {}
        self.tracebacks: list[str] = []

    def load(self, folders: Sequence[VerifierFolder]) -> None:
        for name in self._installed_plugins():
            self._import(name, name, ())
        for folder in folders:
            self._load_folder(folder)

    def require(self, check: Check) -> None:
        if fault := self._faults.get(check.fixture_name):
            raise NotRun(f"The verifier `{check.verifier}` is broken: {fault}.", "Repair it in the trusted ref.")

    def _installed_plugins(self) -> list[str]:
        """Only plugins made for this one are loaded, since others may import the checkout's settings."""
        return [
            point.module
            for point in importlib.metadata.entry_points(group="pytest11")
            if self._serves_the_judge(sys.modules.get(point.module))
            or (point.dist and any(map(_NEEDS_US.match, point.dist.requires or ())))
        ]

    def _serves_the_judge(self, module: types.ModuleType | None) -> bool:
        return any(name in self._wanted or name.startswith("pytest_sdd_") for name in (vars(module) if module else ()))

    def _load_folder(self, folder: VerifierFolder) -> None:
        parent = self._scratch.folder("v")
        place = parent / posixpath.basename(folder.name)
        folder.write_to(place)
        # A package of our own, so that a module may have any name. Its siblings can still be imported by theirs.
        package = types.ModuleType(f"sdd_verifiers_{parent.name}")
        package.__path__ = [str(place)]
        sys.modules[package.__name__] = package
        sys.path[:] = [*sys.path, str(place), str(parent)]
        pytest.register_assert_rewrite(package.__name__)
        homes: dict[str, str] = {}
        for path, source in sorted(folder.files.items()):
            defined = self._verifiers_in(source) if path.endswith(".py") else []
            for name in defined:
                self._faults.pop(name, None)
                if homes.setdefault(name, path) != path:
                    self._faults[name] = f"both {homes[name]} and {path} define it"
            if defined or self._supports_verifiers(folder, path):
                self._import(f"{package.__name__}.{path.removesuffix('.py').replace('/', '.')}", path, defined)

    def _verifiers_in(self, source: bytes) -> list[str]:
        names = re.findall(r"""(?:^def\s+|\bname\s*=\s*["'])(\w+)""", source.decode(errors="replace"), re.MULTILINE)
        return sorted(self._wanted.intersection(names)) if b"fixture" in source else []

    def _supports_verifiers(self, folder: VerifierFolder, path: str) -> bool:
        """Sealed tests import the candidate's code, so they and their conftest files stay out of the judge."""
        if not path.endswith(".py") or re.search(r"(^|/)test_[^/]*$|_test\.py$", path):
            return False
        sealed = (check for check in self._contract.acceptance if check.uses(SEALED_TESTS_VERIFIER))
        places = (folder.locate(str(check.arguments.get("path", "."))) for check in sealed)
        if any(place and is_within(path, place) for place in places):
            return False
        return b"fixture" in folder.files[path] or b"pytest_sdd_" in folder.files[path]

    def _import(self, module: str, label: str, defined: Sequence[str]) -> None:
        try:
            if not self._manager.is_registered(sys.modules.get(module, self)):
                self._manager.register(importlib.import_module(module), module)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A skip or an exit at import must not end the run.
            self.tracebacks.append(traceback.format_exc())
            self._faults |= dict.fromkeys(defined, f"importing {label} raised {type(error).__name__}")
