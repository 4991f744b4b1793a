"""Keeping the candidate's code out of the judge's own process, and noticing where that came too late."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from pytest_sdd.judge.case import Case
from pytest_sdd.judge.import_path import is_installed


class ImportGuard:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._tops = sorted((f"{top}/" for top in case.checkouts), key=len, reverse=True)

    @contextmanager
    def installed(self) -> Iterator[None]:
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Ask the finders behind this one, and refuse what they find in the candidate's files."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if file := self._untrusted_file(spec):
                    raise ImportError(f"{file} is the candidate's. Run it through sdd_candidate.", name=name)
                return spec
        return None

    def doubts(self) -> list[str]:
        specs = (getattr(module, "__dict__", {}).get("__spec__") for module in list(sys.modules.values()))
        files = sorted({self._untrusted_file(spec) or "" for spec in specs if isinstance(spec, ModuleSpec)} - {""})
        if not files:
            return []
        return [
            f"The judge itself has loaded {', '.join(files[:5])} from the candidate's tree. "
            "Use `sdd verify`, or run from the trusted branch with --sdd-candidate. If the judge needs this project "
            "as a library, install the judge in an environment of its own and name yours with --sdd-python."
        ]

    def _untrusted_file(self, spec: ModuleSpec) -> str | None:
        if not spec.has_location or not spec.origin:
            return None
        origin = spec.origin if is_installed(Path(spec.origin)) else str(Path(spec.origin).resolve())
        top = next((top for top in self._tops if origin.startswith(top)), None)
        if top is None:
            return None
        path, candidate, trusted = origin.removeprefix(top), self._case.candidate, self._case.trusted_tree
        # Committed bytecode can stand in for an honest source file.
        bytecode = (spec.cached or "").removeprefix(top)
        if bytecode in candidate and bytecode not in trusted and Path(top, bytecode).exists():
            return bytecode
        if is_installed(Path(origin)) and path not in candidate:
            return None
        same = path in trusted and Path(origin).is_file() and Path(origin).read_bytes() == trusted.read(path)
        return None if same else path
