"""Trying each thing that the gate needs, and saying how to get what is missing on this system."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator

from msgspec import Struct

from pytest_sdd.candidate import sandboxes
from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.contract.model import Contract
from pytest_sdd.database.sources import try_sources
from pytest_sdd.errors import UsageError
from pytest_sdd.judge.case import open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import read_terms
from pytest_sdd.scratch import Scratch

OLDEST_GIT = (2, 36)
"""The first with `git worktree list -z`."""

_INSTALLERS = {
    "apt-get": ("install", {"ssh-keygen": "openssh-client"}),
    "dnf": ("install", {"postgresql": "postgresql-server", "ssh-keygen": "openssh"}),
    "zypper": ("install", {"postgresql": "postgresql-server", "ssh-keygen": "openssh"}),
    "pacman": ("-S", {"ssh-keygen": "openssh"}),
    "apk": ("add", {"ssh-keygen": "openssh-keygen"}),
    "brew": ("install", {"ssh-keygen": "openssh"}),
}


class Diagnosis(Struct, frozen=True):
    subject: str
    works: bool
    detail: str
    remedy: str = ""
    needed: bool = True
    """False where the gate can do without it, or has another way."""


def diagnose(options: Options) -> Iterator[Diagnosis]:
    git, contract = _git(), None
    yield git
    if git.works:
        found, contract = _repository(options)
        yield from found
    yield from _sandboxes()
    yield from _databases(options.postgres, wanted=bool(contract and contract.database))
    if contract and contract.authorities:
        program = shutil.which("ssh-keygen")
        remedy = "" if program else install_advice("ssh-keygen")
        yield Diagnosis("ssh-keygen", bool(program), program or "It checks signatures, and is not installed.", remedy)


def install_advice(package: str) -> str:
    for program, (verb, names) in _INSTALLERS.items():
        if shutil.which(program):
            sudo = "sudo " if os.geteuid() and program != "brew" else ""
            return f"Run: {sudo}{program} {verb} {names.get(package, package)}"
    return f"Install {package} with this system's package manager."


def _git() -> Diagnosis:
    if not shutil.which("git"):
        return Diagnosis("git", False, "It is not installed.", install_advice("git"))
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        return Diagnosis("git", False, f"{said} is too old.", "Install git {}.{} or later.".format(*OLDEST_GIT))
    return Diagnosis("git", True, said)


def _repository(options: Options) -> tuple[list[Diagnosis], Contract | None]:
    found, subject = [], "repository"
    try:
        with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
            found.append(Diagnosis(subject, True, str(repository.top)))
            if (repository.git_folder / "shallow").exists():
                remedy = "Run: git fetch --unshallow"
                found.append(Diagnosis("history", False, "The clone is shallow.", remedy, needed=False))
            subject, refs = "trusted ref", Refs(repository, detect_pipeline(os.environ))
            trusted = refs.trusted(options.trusted)
            found.append(Diagnosis(subject, True, f"{trusted.label} at {trusted.commit[:12]}"))
            subject = "contract"
            terms = read_terms(options.contract, repository.checkouts, repository.tree(trusted.commit), trusted.label)
            refs.snapshot(terms.contract.specification.revision, trusted)
    except UsageError as error:
        # Someone who has not begun yet lacks nothing.
        needed = subject != "contract" or options.contract.exists()
        return [*found, Diagnosis(subject, False, error.cause, error.next_step, needed)], None
    if terms.draft:
        cause = f"{terms.name} is a draft: it is not in {trusted.label}."
        found.append(Diagnosis(subject, False, cause, "Commit it and merge it there.", needed=False))
    else:
        found.append(Diagnosis(subject, True, terms.name))
    return found, terms.contract


def _sandboxes() -> Iterator[Diagnosis]:
    tried = sandboxes.survey()
    none_works = all(support.problem or support.left_open for support in tried)
    for support in tried:
        detail, remedy = support.problem, support.remedy
        if support.left_open:
            detail, remedy = f"On this kernel the candidate could {support.left_open}.", "Use namespaces."
        elif support.isolation == sandboxes.NAMESPACES and sys.platform == "linux" and not shutil.which("bwrap"):
            remedy = install_advice("bubblewrap")
        yield Diagnosis(f"sandbox: {support.isolation}", not detail, detail or "works", remedy, needed=none_works)


def _databases(source: str | None, *, wanted: bool) -> Iterator[Diagnosis]:
    tried = try_sources(source if source not in ("local", "container") else None)
    none_works = not any(report.works for report in tried)
    for report in tried:
        needed = report.source in (source, "url") if source else wanted and none_works
        remedy = install_advice("postgresql") if "apt-get install" in report.remedy else report.remedy
        yield Diagnosis(f"PostgreSQL: {report.source}", report.works, report.detail, remedy, needed)
