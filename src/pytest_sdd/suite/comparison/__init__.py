"""The static half of the suite guard: is the candidate's suite at least as strong as the snapshot's?

Nothing here runs the candidate's code or imports pytest. A difference is a finding unless a named rule
shows it to be harmless.
"""

from collections.abc import Mapping

from pytest_sdd.candidate.tree import Tree
from pytest_sdd.suite.comparison.changes import compare
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.ledger import Ledger
from pytest_sdd.suite.comparison.result import Comparison
from pytest_sdd.suite.spec import SuiteSpec
lazy from pytest_sdd.suite.comparison.python import outline

__all__ = ["Comparison", "compare", "dependencies", "suite_files", "suite_files_since", "visible_tests"]


def suite_files(tree: Tree, spec: SuiteSpec) -> frozenset[str]:
    """List the files that are the suite. Of a module with doctests, only the examples are, so it is left out."""
    return Layout(tree, spec).files


def suite_files_since(snapshot: Tree, tree: Tree, spec: SuiteSpec) -> frozenset[str]:
    """Like `suite_files`, but what the snapshot calls source stays source, even if it now imports pytest."""
    ledger = Ledger(snapshot, tree, spec)
    changed = ledger.new.files.intersection(tree.changed_from(snapshot))
    return ledger.new.files - {path for path in changed if ledger.role(path) is Role.SOURCE}


def visible_tests(tree: Tree, path: str, spec: SuiteSpec) -> tuple[str, ...]:
    """List the ids, without parameters, of the tests that a file defines whatever the platform."""
    return outline.visible_tests(Layout(tree, spec), path)


def dependencies(tree: Tree, spec: SuiteSpec) -> Mapping[str, tuple[str, ...]]:
    """Map each test module to the other suite files that it is seen to depend on."""
    return outline.dependencies(Layout(tree, spec))
