"""The frozen suite, described for people to read."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.contract.model import Check
from pytest_sdd.suite.comparison import dependencies, suite_files
from pytest_sdd.suite.sdd_witness.plan import file_of
from pytest_sdd.suite.spec import SuiteSpec
from pytest_sdd.suite.stream import Transcript


class FrozenFile(Struct, frozen=True, kw_only=True):
    path: str
    depends_on: tuple[str, ...]
    tests: dict[str, str]
    """Each name, with what became of it on the snapshot."""
    uncollected: str = ""


class FrozenCommand(Struct, frozen=True, kw_only=True):
    id: str
    command: str
    files: tuple[FrozenFile, ...]


class FrozenSuite(Struct, frozen=True, kw_only=True):
    snapshot: str
    commands: tuple[FrozenCommand, ...]
    suite_files: tuple[str, ...]

    def lines(self) -> list[str]:
        lines = [f"The frozen suite of {self.snapshot}"]
        for command in self.commands:
            lines += ["", f"{command.id}: {command.command}"]
            for file in command.files:
                lines.append(f"  {file.path}" + (f"  ({file.uncollected})" if file.uncollected else ""))
                lines += [f"    depends on {', '.join(file.depends_on)}"] if file.depends_on else []
                lines += [f"    {name}" + f"  ({fate})" * (fate != "passed") for name, fate in file.tests.items()]
        return [*lines, "", "Suite files:", *(f"  {path}" for path in self.suite_files)]


def describe(
    commit: str, tree: Tree, spec: SuiteSpec, commands: Sequence[Check], runs: Mapping[str, Transcript]
) -> FrozenSuite:
    """`runs` holds, by check, a whole run on the snapshot of each command that starts pytest."""
    collected = frozenset(file_of(test) for heard in runs.values() for test in heard.tests if file_of(test) in tree)
    spec = replace(spec, collected=collected)
    needs = dependencies(tree, spec)
    return FrozenSuite(
        snapshot=commit,
        commands=tuple(
            FrozenCommand(id=check.id, command=check.command or "", files=_files(runs[check.id], needs))
            for check in commands
            if check.id in runs
        ),
        suite_files=tuple(sorted(suite_files(tree, spec))),
    )


def _files(heard: Transcript, needs: Mapping[str, tuple[str, ...]]) -> tuple[FrozenFile, ...]:
    tests: dict[str, dict[str, str]] = {file_of(node): {} for node in heard.uncollected}
    for test in heard.tests:
        fates = [": ".join(filter(None, (each.outcome, each.message))) for each in heard.results.get(test, ())]
        tests.setdefault(file_of(test), {})[test.partition("::")[2]] = "; ".join(dict.fromkeys(fates)) or "no result"
    causes = {
        file_of(node): f"{'skipped' if record.skipped else 'not collected'}: {record.message}"
        for node, record in heard.uncollected.items()
    }
    return tuple(
        FrozenFile(path=path, depends_on=tuple(needs.get(path, ())), tests=names, uncollected=causes.get(path, ""))
        for path, names in sorted(tests.items())
    )
