"""Whether one file may be written, decided from the trusted ref alone, so that it takes no time."""

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_sdd.candidate.pipeline import detect_pipeline
from pytest_sdd.candidate.refs import Refs
from pytest_sdd.contract.patterns import Patterns, from_root
from pytest_sdd.judge.case import open_repository
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.terms import Terms, path_in_repository, read_terms
from pytest_sdd.judge.trusted_edits import guarded_paths, is_guarded
from pytest_sdd.scratch import Scratch
lazy from pytest_sdd.judge.papers import Papers


def refusal_to_write(options: Options, file: Path) -> str | None:
    """Say why the absolute path `file` may not be written, or give None."""
    with Scratch() as scratch, open_repository(options.contract, scratch) as repository:
        checkouts, trusted = (
            repository.checkouts,
            Refs(repository, detect_pipeline(os.environ)).trusted(options.trusted),
        )
        terms = read_terms(options.contract, checkouts, repository.tree(trusted.commit), trusted.label)
        patterns = terms.contract.task.allowed_writes
        if options.papers:
            patterns = Papers(options, terms).amended.contract.task.allowed_writes
        refusals = (_refusal(terms, patterns, place, path_in_repository(place, checkouts)) for place in places_of(file))
        return next(filter(None, refusals), None)


def places_of(file: Path) -> list[Path]:
    """List where a write could land. After a link, `..` leads elsewhere for a tool that tidies the path first."""
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in (str(file), os.path.normpath(file))))


def _refusal(terms: Terms, patterns: Sequence[str], place: Path, path: str | None) -> str | None:
    advice = f"Change only {', '.join(patterns) or 'nothing'}. If the task needs more, stop and say so."
    if path is None or ".git" in path.lower().split("/"):
        return f"{place} is not a file of the project, so it is outside allowed_writes. {advice}"
    if is_guarded(path, guarded_paths(terms, terms.tree, [path])):
        if terms.draft and path not in terms.tree:
            return None
        return f"{path} is a trusted file: the gate ignores an edit to it, and blocks the change. Leave it as it is."
    if not Patterns(patterns).matches(from_root(terms.root, path)):
        return f"{path} is outside allowed_writes in {terms.name}. {advice}"
    return None
