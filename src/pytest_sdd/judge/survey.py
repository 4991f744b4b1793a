"""Looking at the working tree for what a contract names. Nothing of the project's is imported or run."""

import importlib.metadata
import os
import posixpath
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.contract.lint import Surroundings
from pytest_sdd.contract.model import Contract
from pytest_sdd.contract.patterns import from_root
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import path_in_repository

_FIXTURE_NAME = re.compile(r"""(?:^def\s+|\bname\s*=\s*["'])(\w+)""", re.MULTILINE)
_RULE = re.compile(r"^([^\t#:=\n][^:=\n]*):(?!:?=)", re.MULTILINE)


def survey(contract: Contract, options: Options, repository: Repository) -> Surroundings:
    listed = repository.records("ls-files", "--cached", "--others", "--exclude-standard", "-z")
    paths = sorted({path for path in listed if os.path.lexists(repository.top / path)})
    inside, here = (path_in_repository(place, (repository.top,)) for place in (options.contract, Path.cwd()))
    root = project_root(set(paths), posixpath.dirname(inside) if inside else here or "")
    folder = repository.top / root
    programs = os.pathsep.join([str(Path(options.python or sys.executable).parent), *os.get_exec_path()])
    homes = filter(None, (folder / contract.suite.verifiers if contract.suite.verifiers else None, options.verifiers))
    sources = [
        Path(__file__).with_name("builtin_verifiers.py"),
        *(file for home in homes for file in home.rglob("*.py")),
    ]
    verifiers = set(_fixtures_in(sources))
    checks = (*contract.acceptance, *contract.post_commit_checks)
    if any(check.verifier and check.fixture_name not in verifiers for check in checks):
        verifiers.update(_fixtures_in(_files_of_plugins()))
    return Surroundings(
        files=[from_root(root, path) for path in paths],
        has_program=lambda name: shutil.which(name, path=programs) is not None,
        make_targets=_make_targets(folder),
        verifiers=verifiers,
        snapshot_fault=_snapshot_fault(contract, options, repository),
    )


def _fixtures_in(files: list[Path]) -> Iterator[str]:
    for file in filter(Path.is_file, files):
        if "fixture" in (source := file.read_text(encoding="utf-8-sig", errors="replace")):
            yield from _FIXTURE_NAME.findall(source)


def _files_of_plugins() -> list[Path]:
    points = (point for point in importlib.metadata.entry_points(group="pytest11") if point.dist)
    places = (Path(folder, *point.module.split(".")) for point in points for folder in filter(None, sys.path))
    return [file for place in places for file in (place.with_suffix(".py"), *place.glob("*.py"))]


def _make_targets(folder: Path) -> set[str] | None:
    file = next(filter(Path.is_file, (folder / name for name in ("GNUmakefile", "makefile", "Makefile"))), None)
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file else ""
    targets = {word for rule in _RULE.findall(text) for word in rule.split()}
    computed = re.search(r"^[-s]?include\s|\$\(eval", text, re.MULTILINE) or re.search(r"[%$]", " ".join(targets))
    return None if computed else targets


def _snapshot_fault(contract: Contract, options: Options, repository: Repository) -> str | None:
    try:
        refs = Refs(repository, detect_pipeline(os.environ))
        refs.snapshot(contract.specification.revision, refs.trusted(options.trusted))
    except UsageError as error:
        return str(error)
    return None
