"""Sorts the changed paths by their part in the suite, and has each kind compared."""

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.digest import digest_key
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.result import Comparison, finding
from pytest_sdd.suite.comparison.text import differing_lines, read_text
from pytest_sdd.suite.spec import SuiteSpec


def compare(snapshot: Tree, candidate: Tree, spec: SuiteSpec) -> Comparison:
    old = Layout(snapshot, spec)
    same_settings = all(each.settings == each.settings_in(candidate) for each in old.discoveries)
    ignored = (Role.SOURCE, Role.SETTINGS) if same_settings else (Role.SOURCE,)
    changed = tuple(path for path in candidate.changed_from(snapshot) if old.role(path) not in ignored)
    findings = []
    for path in changed:
        line, before, after = differing_lines(*(read_text(tree, path).split("\n") for tree in (snapshot, candidate)))
        findings.append(finding("suite file changed", path, line=line, old=before, new=after))
    return Comparison(
        findings=tuple(findings),
        changed=changed,
        replay={path: snapshot.entries.get(path) for path in changed},
        edits=tuple(digest_key(path, candidate.entries.get(path)) for path in changed),
    )
