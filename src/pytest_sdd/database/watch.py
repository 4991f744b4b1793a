"""The protected tables before and after the candidate's code has run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
lazy import psycopg
lazy from psycopg.errors import InsufficientPrivilege, UndefinedFunction

from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.database.layout import Layout, find_layout, layout_now
from pytest_sdd.database.sql import Connection, first_line, needed_to
from pytest_sdd.database.table_diff import column_changes, counted_rows, row_changes
from pytest_sdd.database.table_hash import TableHash, hash_table, snapshot
from pytest_sdd.digest import digest_document
from pytest_sdd.errors import NotRun
from pytest_sdd.files import remove_tree


class TableReport(Struct, frozen=True):
    observations: dict[str, Any]
    details: tuple[str, ...]
    """Empty if nothing changed."""


class _Before(Struct, frozen=True):
    layout: Layout
    hash: TableHash
    rows_file: Path


class _After(Struct, frozen=True):
    layout: Layout | None = None
    """None if the rows cannot be read by their earlier key."""
    hash: TableHash = TableHash("", 0)
    fault: str = ""
    """What happened to the table as a whole."""

    @property
    def digest(self) -> str:
        return digest_document([self.hash.digest, self.fault]) if self.fault else self.hash.digest


class Watch:
    def __init__(
        self,
        protected: Mapping[str, ProtectedTable],
        connect: Callable[[], Connection],
        end_candidate_sessions: Callable[[], None],
        folder: Path,
    ) -> None:
        if not protected:
            raise NotRun("The contract protects no table.", "List the tables under `database.protected`.")
        self._connect = connect
        self._end_candidate_sessions = end_candidate_sessions
        self._folder = folder
        self._before: dict[str, _Before] = {}
        with needed_to("hash the protected tables"), connect() as session, snapshot(session):
            for number, (name, table) in enumerate(protected.items()):
                layout = find_layout(session, name, table.exclude)
                with (folder / str(number)).open("wb") as rows:
                    self._before[name] = _Before(layout, hash_table(session, layout, rows), folder / str(number))

    def finish(self) -> TableReport:
        """End the candidate's sessions, hash the tables again, and say what differs."""
        with needed_to("hash the protected tables again"):
            self._end_candidate_sessions()
            with self._connect() as session:
                with snapshot(session):
                    after = {name: _read_again(session, before.layout) for name, before in self._before.items()}
                changed = [name for name, before in self._before.items() if before.hash.digest != after[name].digest]
                explained = [_explain(session, name, self._before[name], after[name]) for name in changed]
        remove_tree(self._folder)
        observations = {
            "before_hash": digest_document({name: before.hash.digest for name, before in self._before.items()}),
            "after_hash": digest_document({name: table.digest for name, table in after.items()}),
            "before_rows": sum(before.hash.rows for before in self._before.values()),
            "after_rows": sum(table.hash.rows for table in after.values()),
            "row_counts_equal": all(before.hash.rows == after[name].hash.rows for name, before in self._before.items()),
            "key_sets_equal": all(keys_equal for keys_equal, _ in explained),
            "changed_tables": changed,
        }
        return TableReport(observations, tuple(line for _, lines in explained for line in lines))


def _read_again(session: Connection, earlier: Layout) -> _After:
    layout = layout_now(session, earlier)
    if layout is None:
        return _After(fault="the table was dropped, renamed or replaced by a view")
    if len(layout.key) != len(earlier.key):
        return _After(fault="a column of the primary key was dropped or renamed")
    try:
        with session.transaction():
            hashed = hash_table(session, layout)
    except (InsufficientPrivilege, UndefinedFunction) as error:  # It could be read before, so this is no fault of ours.
        return _After(fault=f"the table can no longer be read: {error.diag.message_primary}")
    return _After(layout, hashed, "" if layout.oid == earlier.oid else "the table was replaced by another")


def _explain(session: Connection, name: str, before: _Before, after: _After) -> tuple[bool, list[str]]:
    """Tell whether the keys were shown to be the same, and give lines that describe the change."""
    if after.layout is None:
        return False, [f"{name}: {after.fault}; it had {counted_rows(before.hash.rows)}"]
    keys_equal = False
    lines = ([after.fault] if after.fault else []) + column_changes(before.layout, after.layout)
    try:
        with before.rows_file.open("rb") as earlier_rows:
            rows = row_changes(session, before.layout, after.layout, earlier_rows)
        keys_equal = rows.keys_equal
        lines += rows.lines
    except psycopg.Error as error:
        lines.append(f"the rows could not be compared one by one: {first_line(error)}")
    counts = f"{name}: {counted_rows(before.hash.rows)} before, {after.hash.rows} after"
    return keys_equal, [counts, *(f"  {line}" for line in lines)]
