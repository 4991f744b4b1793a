"""Files that a build writes into the source and git ignores."""

import ast
from pathlib import Path

from pytest_sdd.candidate.distributions import EXTENSION_SUFFIXES
from pytest_sdd.candidate.ownership import Ownership
from pytest_sdd.candidate.projects import Project
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.errors import NotRun

MAX_VERSION_FILE_BYTES = 16 * 1024

_INERT = (
    ast.Module, ast.Assign, ast.AnnAssign, ast.Expr, ast.If, ast.Pass, ast.Name, ast.Constant, ast.Tuple, ast.List,
    ast.Subscript, ast.BinOp, ast.BitOr, ast.Load, ast.Store, ast.alias, ast.ImportFrom,
)  # fmt: skip


def version_files(snapshot: Tree, ownership: Ownership, checkouts: tuple[Path, ...]) -> dict[str, bytes]:
    """Find the version files that the snapshot's build backends declare, in the install or in a checkout."""
    found = {}
    for path in (path for folder in ownership.projects for path in Project(snapshot, folder).version_files):
        stem = path.removesuffix(".py")
        installed = [
            source / path.removeprefix(f"{ownership.owned[name]}/") if source.is_dir() else source
            for name, source in ownership.installed.items()
            if f"{stem}/".startswith(f"{ownership.owned[name]}/")
        ]
        edited = [
            source / path.removeprefix(location).lstrip("/")
            for source, location in ownership.moved.items()
            if location is not None and path.startswith(location)
        ]
        for source in (*installed, *edited, *(checkout / path for checkout in checkouts)):
            if path not in snapshot and (content := _read_version_file(source)) is not None:
                found[path] = content
                break
    return found


def _read_version_file(path: Path) -> bytes | None:
    """Such a file is no part of the sealed candidate, so it may hold values but no behaviour."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_VERSION_FILE_BYTES:
        return None
    content = path.read_bytes()
    if path.suffix != ".py":
        return content if len(content.split()) == 1 else None
    try:
        return content if all(map(_is_inert, ast.walk(ast.parse(content)))) else None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None


def _is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module in ("typing", "__future__") and not node.level
    return isinstance(node, _INERT) and not (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))


def require_built(ownership: Ownership, top: Path) -> None:
    """Raise NotRun if the environment has a module of the project that the copy cannot supply."""
    for name, location in sorted(ownership.built.items()):
        place = top / location
        files = place.parent.glob(f"{place.name}.*") if place.parent.is_dir() else ()
        if not place.is_dir() and not any(file.name.endswith((".py", *EXTENSION_SUFFIXES)) for file in files):
            raise NotRun(
                f"The module {name} exists only in the Python environment, so what would run is not the candidate.",
                f"Build it at {location} with suite.prepare, or by hand for a public run.",
            )
