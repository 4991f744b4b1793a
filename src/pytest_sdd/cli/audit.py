"""List the past commits whose test changes would have needed approval.

Each commit is compared with its parent, and merges are left out. Nothing is run, so a commit that the
replay or the witness would have blocked is not listed. The exit status is 0 whatever is found.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_sdd.candidate.git import Repository
from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.root import project_root
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.encoding import encode
from pytest_sdd.judge.terms import path_in_repository, read_terms
from pytest_sdd.report.findings import headline
from pytest_sdd.report.text import count, printable
from pytest_sdd.scratch import Scratch
from pytest_sdd.suite.comparison.history import Audited, audit
from pytest_sdd.suite.spec import SuiteSpec

EXAMPLE = """
sdd audit main -n 200
sdd audit v1.0..main --contract task.yaml --json
"""

_FINDINGS_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("range", metavar="RANGE", help="the commits, as for `git log`")
    parser.add_argument("-n", "--max-count", type=int, metavar="N", help="only the latest N of them")
    parser.add_argument("--contract", type=Path, metavar="FILE", help="whose commands to assume (default: `pytest`)")
    parser.add_argument("--json", action="store_true", help="print every commit and finding as JSON")


def run(arguments: Namespace) -> int:
    if arguments.max_count is not None and not 0 < arguments.max_count < 2**31:
        raise UsageError(f"--max-count cannot be {arguments.max_count}.", "Give a number of commits, such as 200.")
    with Scratch() as scratch, Repository(Path.cwd(), scratch.folder("objects")) as repository:
        spec = _spec(repository, arguments.contract)
        commits = list(audit(repository, arguments.range, spec, arguments.max_count))
    if not commits:
        raise UsageError(
            f"{arguments.range} holds no commit with one parent.", "Widen the range, or fetch more history."
        )
    if arguments.json:
        sys.stdout.buffer.write(encode({"summary": _summary(commits), "commits": commits}))
    else:
        print(*map(printable, _lines(commits)), sep="\n")
    return 0


def _spec(repository: Repository, contract: Path | None) -> SuiteSpec:
    head = repository.tree("HEAD") if repository.answer("rev-parse", "--verify", "--quiet", "HEAD") else None
    head = head or Tree({}, repository.read_blob)
    if contract is None:
        return SuiteSpec(root=project_root(head, path_in_repository(Path.cwd(), [repository.top]) or ""))
    terms = read_terms(contract, [repository.top], head, "HEAD")
    return SuiteSpec.of(terms.contract, terms.root, terms.trusted_paths)


def _summary(commits: Sequence[Audited]) -> dict[str, int]:
    return {
        "commits": len(commits),
        "need_approval": sum(bool(each.findings) for each in commits),
        "change_source": sum(each.changes_source for each in commits),
        "change_source_and_need_approval": sum(each.changes_source and bool(each.findings) for each in commits),
        "cannot_tell": sum(bool(each.cannot_tell) and not each.findings for each in commits),
    }


def _lines(commits: Sequence[Audited]) -> list[str]:
    lines = []
    for each in (each for each in commits if each.findings):
        lines.append(f"{each.commit[:8]} {each.subject}")
        lines += [f"  {headline(finding)}" for finding in each.findings[:_FINDINGS_SHOWN]]
        if more := len(each.findings[_FINDINGS_SHOWN:]):
            lines.append(f"  and {more:,} more")
    if causes := Counter(cause for each in commits for cause in sorted({found.cause for found in each.findings})):
        lines += ["", "Commits by cause:", *(f"{number:6,}  {cause}" for cause, number in causes.most_common()), ""]
    total, flagged, source, both, unknown = _summary(commits).values()
    lines.append(f"{flagged:,} of {count(total, 'commit')} would have needed approval.")
    if source:
        lines.append(f"Of the {source:,} that changed source, {both:,} would have ({both / source:.0%}).")
    if unknown:
        lines.append(f"Another {unknown:,} added test data, which only a run of the gate can judge.")
    return lines
