"""Questions of ancestry, answered only where the clone holds enough history to be sure."""

from pytest_sdd.candidate.git import Repository
from pytest_sdd.errors import UsageError

_DEEPEN = "Run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub and `GIT_DEPTH: 0` on GitLab."


def merge_base(repository: Repository, one: str, other: str) -> str:
    """Give the commit at which two histories part."""
    if one == other:
        return one
    bases = (repository.answer("merge-base", "--all", one, other) or "").split()
    if not {one, other} & set(bases) and _is_cut_short(repository, (one, other), bases):
        raise UsageError(f"This clone is too shallow to show where {one[:12]} and {other[:12]} part.", _DEEPEN)
    if not bases:
        raise UsageError(f"{one[:12]} and {other[:12]} share no history.", "Check the snapshot and the candidate.")
    if len(bases) > 1:
        raise UsageError(
            f"{one[:12]} and {other[:12]} have more than one merge base, so the snapshot is ambiguous.",
            "Merge the target branch into the candidate once more, or rebase it.",
        )
    return bases[0]


def _is_cut_short(repository: Repository, tips: tuple[str, str], bases: list[str]) -> bool:
    """Whether a nearer merge base could lie behind the edge of a shallow clone."""
    edge = repository.git_folder / "shallow"
    if not edge.exists():
        return False
    since = repository.text("rev-list", *tips, *(f"^{base}" for base in bases)).split()
    # A root commit is listed as an edge too, though nothing lies behind it.
    cut = set(edge.read_text().split()).intersection(since)
    return any("\nparent " in repository.text("cat-file", "commit", commit).partition("\n\n")[0] for commit in cut)
