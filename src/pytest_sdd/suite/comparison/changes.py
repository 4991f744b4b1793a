"""Sorts the changed paths by their part in the suite, and has each kind compared.

The code for a kind is imported only if such a file changed, so that a change to source alone costs next to nothing.
"""

import re

from pytest_sdd.candidate.tree import SUBMODULE, SYMLINK, Tree
from pytest_sdd.suite.comparison.layout import Role
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.plugins import PACKAGING_FILES, entry_points, hooks_in
from pytest_sdd.suite.comparison.result import Comparison, finding
from pytest_sdd.suite.comparison.text import joined, read_text
from pytest_sdd.suite.spec import SuiteSpec
lazy from pytest_sdd.suite.comparison.command_rules import compare_commands
lazy from pytest_sdd.suite.comparison.data_rules import compare_data
lazy from pytest_sdd.suite.comparison.examples import compare_examples
lazy from pytest_sdd.suite.comparison.python.changes import compare_modules
lazy from pytest_sdd.suite.comparison.python.edits import module_edit
lazy from pytest_sdd.suite.comparison.python.suite import Suite
lazy from pytest_sdd.suite.comparison.setting_rules import compare_settings_files
lazy from pytest_sdd.suite.comparison.shadows import Shadows

_SAMPLE = re.compile(
    r"(^|/)(\w*(data|cases|samples?|inputs?|outputs?)|fixtures|goldens?|resources|expected|\w*snapshots\w*)/"
)


def compare(snapshot: Tree, candidate: Tree, spec: SuiteSpec) -> Comparison:
    if not (changed := candidate.changed_from(snapshot)):
        return Comparison()
    ledger = Ledger(snapshot, candidate, spec)
    paths = [path for path in changed if not ledger.old.is_trusted(path)]
    shadowing = _report_shadows(ledger, [path for path in paths if path not in snapshot])
    by_role: dict[Role, list[str]] = {role: [] for role in Role}
    for path in paths:
        if path not in shadowing and not _report_link(ledger, path):
            by_role[ledger.role(path)].append(path)

    _compare_plugins(ledger, paths, by_role[Role.SOURCE])
    if by_role[Role.SETTINGS]:
        compare_settings_files(ledger, by_role[Role.SETTINGS])
    if by_role[Role.SETTINGS] or by_role[Role.COMMAND] or by_role[Role.CI]:
        compare_commands(ledger, by_role[Role.SETTINGS], by_role[Role.COMMAND], by_role[Role.CI])
    if documents := [path for path in paths if _has_examples(ledger, path)]:
        compare_examples(ledger, documents)
    modules = sorted(by_role[Role.TESTS] + by_role[Role.SUPPORT])
    samples = _compare_modules(ledger, modules) if modules else []
    if data := by_role[Role.DATA] + by_role[Role.FROZEN] + samples:
        compare_data(ledger, data)
    return ledger.close()


def _report_shadows(ledger: Ledger, added: list[str]) -> set[str]:
    if not added:
        return set()
    shadows = Shadows(ledger.old, ledger.new)
    hiding = {path: cause for path in added if (cause := shadows.hidden_by(path))}
    for path, cause in hiding.items():
        next_step = "Rename or remove it, or ask a maintainer to approve the change."
        ledger.findings.append(finding(f"added file {cause}", path, next_step=next_step))
        ledger.record(path, ledger.candidate.entries[path])
    return set(hiding)


def _report_link(ledger: Ledger, path: str) -> bool:
    """Report a suite file that is or was a link or a submodule. What it stands for cannot be compared."""
    links = [path in tree and tree.entries[path].mode in (SYMLINK, SUBMODULE) for tree in ledger.trees]
    if not any(links) or ledger.role(path) is Role.SOURCE:
        return False
    old, new = (read_text(tree, path) if link else "" for tree, link in zip(ledger.trees, links, strict=True))
    cause = "link or submodule changed" if links[0] else "link or submodule added"
    ledger.findings.append(finding(cause, path, old=old, new=new))
    ledger.record(path, ledger.candidate.entries.get(path))
    return True


def _compare_plugins(ledger: Ledger, paths: list[str], source: list[str]) -> None:
    for path in {joined(ledger.old.spec.root, name) for name in PACKAGING_FILES}.intersection(paths):
        old, new = (entry_points(tree, path) for tree in ledger.trees)
        ledger.compare_lines("pytest11 entry points changed", path, old, new)
    for path in (path for path in source if path.endswith(".py") and path in ledger.snapshot):
        published = path in ledger.old.plugins.published
        if published or ("pytest" in read_text(ledger.candidate, path) and ledger.new.plugins.is_local(path)):
            old, new = (hooks_in(tree, path) for tree in ledger.trees)
            ledger.compare_lines("plugin's hook changed", path, old, new, replay=False)


def _has_examples(ledger: Ledger, path: str) -> bool:
    return ledger.old.reads_examples(path) and any(">>>" in read_text(tree, path) for tree in ledger.trees)


def _compare_modules(ledger: Ledger, paths: list[str]) -> list[str]:
    """Give back the files that are only samples for tests to read. Their every byte may matter."""
    old, new = Suite(ledger.old, ledger.old.role), Suite(ledger.new, ledger.role)
    samples = {path for path in paths if _SAMPLE.search(path) and not any(each.is_loaded(path) for each in (old, new))}
    paths = [path for path in paths if path not in samples]
    try:
        context = compare_modules(old, new, paths)
        edits = {path: module_edit(old.module(path), new.module(path)) for path in paths}
    except RecursionError:
        ledger.findings += [finding("changed, and some code is nested too deeply to compare", path) for path in paths]
        edits = {}
    else:
        ledger.findings += context.report.findings()
        ledger.renames |= context.renames
        ledger.reshaped |= context.reshaped
    for path in paths:
        parsed = path in edits and path not in old.errors and path not in new.errors
        ledger.record(path, edits[path] if parsed else ledger.candidate.entries.get(path))
    return sorted(samples)
