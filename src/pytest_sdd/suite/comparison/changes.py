"""Sorts the changed paths by their part in the suite, and has each kind compared."""

import re
from collections.abc import Callable
from functools import cached_property

import msgspec

from pytest_sdd.candidate.tree import EXECUTABLE, FILE, Entry, Tree
from pytest_sdd.digest import digest_key
from pytest_sdd.results import Finding
from pytest_sdd.suite.comparison.edits import text_edit
from pytest_sdd.suite.comparison.layout import Layout, Role
from pytest_sdd.suite.comparison.plugins import PACKAGING_FILES, entry_points, hooks_in
from pytest_sdd.suite.comparison.result import REMOVE, Comparison, finding
from pytest_sdd.suite.comparison.text import differing_lines, file_name, folder_of, joined, read_text
from pytest_sdd.suite.spec import SuiteSpec

_NEEDS_A_RUN = "Run the gate, which can show that the old tests keep their parameters."


def compare(snapshot: Tree, candidate: Tree, spec: SuiteSpec) -> Comparison:
    paths = candidate.changed_from(snapshot)
    return _Changes(snapshot, candidate, spec).compare(paths) if paths else Comparison()


class _Changes:
    def __init__(self, snapshot: Tree, candidate: Tree, spec: SuiteSpec) -> None:
        self._snapshot = snapshot
        self._candidate = candidate
        self._old = Layout(snapshot, spec)
        self._findings: list[Finding] = []
        self._provisional: list[Finding] = []
        self._renames: dict[str, str] = {}
        self._reshaped: frozenset[str] = frozenset()
        self._replay: dict[str, Entry | None] = {}
        self._edits: dict[str, list[object]] = {}

    def compare(self, paths: list[str]) -> Comparison:
        paths = [path for path in paths if not self._old.is_trusted(path)]
        self._compare_examples(paths)
        shadowing = self._compare_shadows([path for path in paths if path not in self._snapshot])
        by_role: dict[Role, list[str]] = {role: [] for role in Role}
        for path in paths:
            if path not in shadowing and not self._changed_kind(path):
                by_role[self._role(path)].append(path)
        self._compare_settings(by_role[Role.SETTINGS])
        self._compare_plugins(paths, by_role[Role.SOURCE])
        self._compare_commands(by_role[Role.COMMAND], by_role[Role.CI])
        self._compare_data(by_role[Role.DATA] + by_role[Role.FROZEN])
        self._compare_modules(sorted(by_role[Role.TESTS] + by_role[Role.SUPPORT]))
        return Comparison(
            findings=tuple(sorted(set(self._findings), key=lambda each: (each.path, each.line or 0, each.fingerprint))),
            provisional=tuple(self._provisional),
            changed=tuple(sorted(self._edits)),
            renames=self._renames,
            reshaped=self._reshaped,
            replay=self._replay,
            edits=tuple(digest_key(path, self._edits[path]) for path in sorted(self._edits)),
        )

    @cached_property
    def _new(self) -> Layout:
        return Layout(self._candidate, self._old.spec)

    def _role(self, path: str) -> Role:
        """The snapshot decides. The candidate can add to the suite, but cannot turn source into suite or back."""
        role = self._old.role(path)
        if path in self._snapshot or role is not Role.SOURCE:
            return role
        folder = self._new.folders.test_folder(folder_of(path), self._old.spec.root)
        role = self._new.role(path)
        return Role.SOURCE if role in (Role.SUPPORT, Role.DATA) and folder in self._old.folders.all else role

    def _record(self, path: str, edit: object, *, replay: bool = True) -> None:
        modes = [
            entry and entry.mode for tree in (self._snapshot, self._candidate) for entry in [tree.entries.get(path)]
        ]
        self._edits.setdefault(path, modes if replay else []).append(edit)  # type: ignore[arg-type]
        if replay:
            self._replay[path] = self._snapshot.entries.get(path)

    def _compare_lines(self, cause: str, path: str, lines: Callable[[Tree], list[str]], *, replay: bool = True) -> None:
        old, new = lines(self._snapshot), lines(self._candidate)
        if old != new:
            _, before, after = differing_lines(old, new)
            text = read_text(self._candidate, path)
            position = text.find(after.partition("\n")[0].strip()) if after else -1
            line = text.count("\n", 0, position) + 1 if position >= 0 else None
            self._record(path, text_edit(old, new), replay=replay)
            self._findings.append(_without_fingerprint(finding(cause, path, line=line, old=before, new=after)))

    def _changed_kind(self, path: str) -> bool:
        """Report a suite file that is or was a link or a submodule. What it stands for cannot be compared."""
        entries = [tree.entries.get(path) for tree in (self._snapshot, self._candidate)]
        if (
            all(entry is None or entry.mode in (FILE, EXECUTABLE) for entry in entries)
            or self._role(path) is Role.SOURCE
        ):
            return False
        old, new = (
            read_text(tree, path) if entry and entry.mode not in (FILE, EXECUTABLE) else ""
            for tree, entry in zip((self._snapshot, self._candidate), entries, strict=True)
        )
        self._findings.append(
            finding("link or submodule changed" if entries[0] else "link or submodule added", path, old=old, new=new)
        )
        self._record(path, entries[1])
        return True

    def _compare_shadows(self, added: list[str]) -> set[str]:
        if not added:
            return set()
        from pytest_sdd.suite.comparison.shadows import Shadows

        shadows = Shadows(self._old, self._new)
        hiding = {path: cause for path in added if (cause := shadows.hidden_by(path))}
        for path, cause in hiding.items():
            self._findings.append(
                finding(f"added file {cause}", path, next_step=REMOVE.replace("Remove", "Rename or remove"))
            )
            self._record(path, self._candidate.entries[path])
        return set(hiding)

    def _compare_settings(self, paths: list[str]) -> None:
        if not paths:
            return
        from pytest_sdd.suite.comparison.command_rules import tool_lines
        from pytest_sdd.suite.comparison.setting_rules import compare_settings

        for discovery in self._old.discoveries:
            old, new = discovery.settings, discovery.settings_in(self._candidate)
            if old != new:
                self._findings += compare_settings(old, new)
                keys = sorted(key for key in {*old.values, *new.values} if old.values.get(key) != new.values.get(key))
                for path in {old.path, new.path}.intersection(paths):
                    self._record(
                        path, [(key, text_edit(old.values.get(key, ()), new.values.get(key, ()))) for key in keys]
                    )
        for path in paths:
            self._compare_lines(
                "settings of a check's program changed",
                path,
                lambda tree, path=path: tool_lines(tree, path, self._old.reach),
            )  # type: ignore[misc]

    def _compare_plugins(self, paths: list[str], source: list[str]) -> None:
        for path in {joined(self._old.spec.root, name) for name in PACKAGING_FILES}.intersection(paths):
            self._compare_lines("pytest11 entry points changed", path, lambda tree, path=path: entry_points(tree, path))  # type: ignore[misc]
        for path in source:
            if (
                path.endswith(".py")
                and path in self._snapshot
                and "pytest" in read_text(self._candidate, path) + read_text(self._snapshot, path)
            ):
                if path in self._old.plugins.published or self._new.plugins.is_local(path):
                    self._compare_lines(
                        "plugin's hook changed", path, lambda tree, path=path: hooks_in(tree, path), replay=False
                    )  # type: ignore[misc]

    def _compare_commands(self, scripts: list[str], workflows: list[str]) -> None:
        if not (scripts or workflows):
            return
        from pytest_sdd.suite.comparison.command_rules import command_lines, gate_lines

        for path in scripts:
            reach = self._old.reach if self._old.role(path) is Role.COMMAND else self._new.reach
            self._compare_lines(
                "a check's command changed", path, lambda tree, path=path, reach=reach: command_lines(tree, path, reach)
            )  # type: ignore[misc]
        for path in filter(self._snapshot.__contains__, workflows):
            self._compare_lines(
                "CI that runs the gate changed", path, lambda tree, path=path: gate_lines(tree, path), replay=False
            )  # type: ignore[misc]

    def _compare_examples(self, paths: list[str]) -> None:
        trees = (self._snapshot, self._candidate)
        paths = [
            path
            for path in paths
            if self._old.reads_examples(path) and any(">>>" in read_text(tree, path) for tree in trees)
        ]
        if not paths:
            return
        from pytest_sdd.suite.comparison.examples import compare_doctests, doctests_in

        old, new = ({path: doctests_in(layout, path) for path in paths} for layout in (self._old, self._new))
        findings, renames = compare_doctests(
            *({test: each for found in side.values() for test, each in found.items()} for side in (old, new))
        )
        self._findings += findings
        self._renames |= renames
        for path in paths:
            texts = [
                {test: [each.text for each in examples] for test, examples in side[path].items()} for side in (old, new)
            ]
            if changed := [test for test in sorted({*texts[0], *texts[1]}) if texts[0].get(test) != texts[1].get(test)]:
                edit = [(test, text_edit(texts[0].get(test, []), texts[1].get(test, []))) for test in changed]
                self._record(path, edit, replay=not path.endswith(".py"))

    def _compare_data(self, paths: list[str]) -> None:
        if not paths:
            return
        from pytest_sdd.suite.comparison.data_rules import Change, judge_data

        for path in paths:
            old, new = (read_text(tree, path).split("\n") for tree in (self._snapshot, self._candidate))
            line, before, after = differing_lines(old, new)
            if "\0" in before + after:
                before = after = ""
            self._record(path, text_edit(old, new) if old != new else self._candidate.entries.get(path))
            frozen = self._old.role(path) is Role.FROZEN or self._old.is_frozen(path)
            if path not in self._candidate:
                self._findings.append(finding("data removed", path, tests=self._readers(path)))
            elif path not in self._snapshot:
                self._provisional.append(finding("data added", path, next_step=_NEEDS_A_RUN))
            elif self._snapshot.entries[path].oid != self._candidate.entries[path].oid:
                change = judge_data(path, self._snapshot.read(path), self._candidate.read(path))
                if change is Change.ONLY_ADDED and not (frozen and path.endswith(".py")):
                    self._provisional.append(
                        finding("rows added to data", path, line=line, new=after, next_step=_NEEDS_A_RUN)
                    )
                elif change is not Change.HARMLESS:
                    cause = "frozen file changed" if frozen else "data changed"
                    self._findings.append(
                        _without_fingerprint(
                            finding(cause, path, line=line, tests=self._readers(path), old=before, new=after)
                        )
                    )

    def _readers(self, path: str) -> list[str]:
        """Name the test modules that mention a file."""
        return self._mentions.get(file_name(path), [])

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        mentions: dict[str, list[str]] = {}
        for module in self._old.modules:
            for name in set(re.findall(r"""[\w.-]+\.\w+(?=["'])""", read_text(self._snapshot, module))):
                mentions.setdefault(name, []).append(module)
        return mentions

    def _compare_modules(self, paths: list[str]) -> None:
        if not paths:
            return
        from pytest_sdd.suite.comparison.python.changes import compare_modules
        from pytest_sdd.suite.comparison.python.edits import module_edit
        from pytest_sdd.suite.comparison.python.suite import Suite

        old, new = Suite(self._old, self._old.role), Suite(self._new, self._role)
        try:
            context = compare_modules(old, new, paths)
        except RecursionError:
            self._findings += [
                finding("changed, and some of the code is nested too deeply to compare", path) for path in paths
            ]
        else:
            self._findings += context.report.findings()
            self._renames |= context.renames
            self._reshaped = frozenset(context.reshaped)
        for path in paths:
            parsed = old.module(path), new.module(path)
            self._record(
                path, self._candidate.entries.get(path) if path in old.errors | new.errors else module_edit(*parsed)
            )


def _without_fingerprint(found: Finding) -> Finding:
    """The text shown may span lines that others go on to change. The file's edit binds the approval instead."""
    return msgspec.structs.replace(found, fingerprint=digest_key(found.cause, found.path))
